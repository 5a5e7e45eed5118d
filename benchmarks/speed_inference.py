"""Inference on one value per task."""

import numpy as np
import pandas as pd
from scipy import stats

from benchmarks.harness import DATA, Case
from receiptstats.stats.analysis import N_RESAMPLES, Analysis
from receiptstats.stats.infer import infer
from receiptstats.stats.means import estimate_means
from receiptstats.stats.sample import Sample


def effects_table(n_tasks, runs=4):
    """A simulated `effects` table of a yes/no metric."""
    rng = np.random.default_rng(0)
    a, b = rng.binomial(runs, rng.beta(2, 2, n_tasks), (2, n_tasks)) / runs
    var_a, var_b = (p * (1 - p) * runs / (runs - 1) for p in (a, b))
    return pd.DataFrame(
        {"task": [f"task-{at:06}" for at in range(n_tasks)], "a": "new", "b": "old"}
        | {"measure": "verified", "mean_a": a, "mean_b": b, "effect": a - b}
        | {"n_a": runs, "n_b": runs, "var_a": var_a, "var_b": var_b}
        | dict.fromkeys(["n_lost_a", "n_lost_b", "n_blank", "n_dropped"], 0)
        | {"bound_low": -1.0, "bound_high": 1.0, "yes_no": True}
    )


def one_row(values, low, high, p_value=np.nan):
    return pd.DataFrame([{"estimate": values.mean(), "low": low, "high": high, "p_value": p_value}])


def plain_t(values):
    test = stats.ttest_1samp(values, 0)
    return one_row(values, *test.confidence_interval(), test.pvalue)


def plain_welch(table):
    parts = pd.concat([table["var_a"] / table["n_a"], table["var_b"] / table["n_b"]])
    df = parts.sum() ** 2 / (parts**2 / (pd.concat([table["n_a"], table["n_b"]]) - 1)).sum()
    mean, error = table["effect"].mean(), np.sqrt(parts.sum()) / len(table)
    ends = stats.t.interval(0.95, df, mean, error)
    return one_row(table["effect"], *ends, 2 * stats.t.sf(abs(mean) / error, df))


def plain_bootstrap(values, method):
    found = stats.bootstrap((values,), np.mean, method=method, batch=200, rng=0)
    return one_row(values, *found.confidence_interval)


def plain_permutation(values):
    options = {"permutation_type": "samples", "n_resamples": N_RESAMPLES, "rng": 0}
    return stats.permutation_test((values,), np.mean, vectorized=True, **options).pvalue


def ends_within(share):
    """A check that both ends agree to this share of the interval's width."""

    def check(ours, theirs):
        ends = theirs[["low", "high"]].to_numpy()
        np.testing.assert_allclose(ours[["low", "high"]], ends, rtol=0, atol=share * np.ptp(ends))

    return check


def closed_forms(n_tasks):
    table, size = effects_table(n_tasks), f"{n_tasks:,} tasks"
    values = table["effect"].to_numpy()
    exact, near = ends_within(1e-9), ends_within(0.1)  # the default is a little wider than t
    yield Case(
        f"infer, array, {size}",
        lambda: infer(values, bounds=(-1, 1)),
        "ttest_1samp",
        lambda: plain_t(values),
        near,
        1,
    )
    yield Case(
        f"infer, table, {size}",
        lambda: infer(table),
        "ttest_1samp",
        lambda: plain_t(table["effect"]),
        near,
        1,
    )
    yield Case(
        f"infer, fixed scope, {size}",
        lambda: infer(table, method="t", scope="fixed"),
        "pandas and SciPy",
        lambda: plain_welch(table),
        exact,
        1,
    )


def bootstrap(name, values, method, target):
    return Case(
        f"{method}, {name}, {len(values):,} tasks",
        lambda: infer(values, method=method),
        "scipy.stats.bootstrap",
        lambda: plain_bootstrap(values, "BCa" if method == "bca" else "percentile"),
        ends_within(0.06),
        target,
    )


def permutation(name, values):
    return Case(
        f"permutation, {name}, {len(values):,} tasks",
        lambda: infer(values, method="permutation"),
        "scipy.stats.permutation_test",
        lambda: plain_permutation(values),
        lambda ours, theirs: np.testing.assert_allclose(ours["p_value"], theirs, atol=0.05),
        2,
    )


def many_means(name, values):
    def plain():
        test = stats.ttest_1samp(values, 0, axis=1)
        return test.confidence_interval().low

    return Case(
        f"{len(values):,} means, {name}",
        lambda: estimate_means(Sample(values, (-1.0, 1.0)), Analysis()),
        "vectorised ttest_1samp",
        plain,
        lambda ours, theirs: np.testing.assert_allclose(ours.low, theirs, atol=0.01),
        1,
    )


def cases():
    rng = np.random.default_rng(0)
    for n_tasks in (40, 500, 5000):
        yield from closed_forms(n_tasks)
    yield bootstrap("yes/no", (rng.random(5000) < 0.3) * 1.0, "bootstrap", 10)
    for n_tasks in (40, 500):
        scores = rng.normal(0.1, 1, n_tasks)
        yield bootstrap("scores", scores, "bootstrap", 2)
        yield bootstrap("scores", scores, "bca", 2)
        yield permutation("scores", scores)
    yield many_means("300 tasks", rng.integers(-4, 5, (1770, 300)) / 4)
    if DATA:
        trials = pd.read_csv(DATA / "terminal_bench_2" / "trials.csv.gz")
        won = (trials["reward"] == 1).groupby([trials["submission"], trials["task"]]).mean()
        shares = won["Terminus2__Claude-Opus-4.6"].to_numpy()
        yield bootstrap("Terminal-Bench", shares, "bootstrap", 2)
