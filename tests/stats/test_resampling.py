import itertools
import tracemalloc
from fractions import Fraction

import numpy as np
import pytest
from scipy import stats

from receiptstats.stats.analysis import Analysis
from receiptstats.stats.means import estimate_means
from receiptstats.stats.sample import Estimates, Sample


def one(values, method, weights=None, null=0.0, **options):
    sample = Sample(np.array([values], dtype=float), weights=weights)
    return Estimates(*(x[0] for x in estimate_means(sample, Analysis(method, **options), null)))


@pytest.mark.parametrize(("ours", "theirs"), [("bootstrap", "percentile"), ("bca", "BCa")])
@pytest.mark.parametrize("kind", ["scores", "weighted", "yes/no", "weighted yes/no"])
def test_the_bootstrap_matches_scipy(ours, theirs, kind):
    rng = np.random.default_rng(0)
    x = (rng.random(300) < 0.2) * 1.0 if "yes/no" in kind else rng.lognormal(size=41)
    w = rng.choice([1.0, 5.0], len(x)) if "weighted" in kind else np.ones(len(x))

    def mean(x, w, axis):
        return np.average(x, axis, w)

    expected = stats.bootstrap((x, w), mean, paired=True, method=theirs, rng=1).confidence_interval
    found = one(x, ours, w[None] if "weighted" in kind else None, n_resamples=40_000)
    assert found[1:3] == pytest.approx(expected, abs=0.04 * np.ptp(expected))


def test_the_bootstrap_of_three_tasks_follows_all_27_resamples():
    x = [-1.0, 0.25, 2.0]
    share = np.mean([sum(picks) <= 0 for picks in itertools.product(x, repeat=3)])
    assert one(x, "bootstrap", alternative="greater").p_value == pytest.approx(share, abs=0.015)


@pytest.mark.parametrize("seed", range(8))
def test_sign_flips_match_brute_force_in_exact_fractions(seed):
    rng = np.random.default_rng(seed)
    tenths, runs = rng.integers(-3, 6, 8), rng.integers(1, 2 + seed % 3, 8)
    x = [Fraction(int(n * w), 10) for n, w in zip(tenths, runs, strict=True)]
    sums = [np.dot(signs, x) for signs in itertools.product([1, -1], repeat=8)]
    greater, less = np.mean([s >= sum(x) for s in sums]), np.mean([s <= sum(x) for s in sums])
    expected = {"greater": greater, "less": less, "two-sided": min(1, 2 * min(greater, less))}
    rounded = (tenths * 0.1 + 0.7) - 0.7
    for side, p_value in expected.items():
        assert one(rounded, "permutation", runs[None] * 1.0, alternative=side).p_value == p_value


def test_sign_flips_of_yes_no_differences_are_mcnemars_exact_test():
    found = one([1] * 14 + [-1] * 5 + [0] * 200, "permutation")
    assert found.p_value == pytest.approx(stats.binomtest(14, 19).pvalue)


def test_sampled_sign_flips_approach_the_exact_test():
    for gains, losses, ties in [(60, 42, 100), (560, 500, 4000)]:
        found = one([1] * gains + [-1] * losses + [0] * ties, "permutation", n_resamples=30_000)
        exact = stats.binomtest(gains, gains + losses).pvalue
        assert found.p_value == pytest.approx(exact, abs=0.01)


def test_sampled_sign_flips_of_scores_approach_t():
    x = np.random.default_rng(0).normal(0.1, 1, 101)
    assert one(x, "permutation")[1:] == pytest.approx(one(x, "t")[1:], abs=0.02)


def test_five_tasks_cannot_exclude_anything_by_sign_flips():
    assert one([1, 2, 3, 4, 5], "permutation")[1:] == (-np.inf, np.inf, 1 / 16)


@pytest.mark.parametrize("method", ["bootstrap", "bca", "permutation"])
def test_draws_follow_the_seed_and_not_the_order(method):
    x = np.random.default_rng(0).normal(size=50)
    assert one(x, method)[1:] == one(x[::-1], method)[1:]
    assert one(x, method, rng=1)[1:] != one(x, method)[1:]


@pytest.mark.parametrize("method", ["bootstrap", "bca", "permutation"])
def test_no_p_value_is_finer_than_the_resamples(method):
    assert 2 / 1000 <= one(np.arange(1, 60), method, n_resamples=999).p_value < 3 / 1000


@pytest.mark.parametrize("method", ["bootstrap", "permutation"])
def test_resamples_are_drawn_in_batches(method):
    x = np.random.default_rng(0).normal(size=2000)
    tracemalloc.start()
    one(x, method, n_resamples=2000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2000 * 2000 * 8 / 4
