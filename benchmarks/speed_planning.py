"""Planning and confirming."""

import numpy as np
import pandas as pd
from scipy import stats
from statsmodels.stats.power import TTestPower

import receiptstats as rs
from benchmarks.harness import DATA, Case

STUDIES = 3000  # as many as a plan simulates


def simulated_pilot(n_tasks, runs, seed=0):
    rng = np.random.default_rng(seed)
    chance = np.repeat(rng.beta(1, 1, n_tasks), runs)
    keys = {"task": np.repeat([f"s{seed}-{i}" for i in range(n_tasks)], runs)}
    arms = [
        pd.DataFrame({"arm": arm, **keys, "verified": rng.random(len(chance)) < chance})
        for arm in "ab"
    ]
    return rs.effects(pd.concat(arms), "a", "b", "verified")


def bootstraps(values):
    """What a plan for up to 1,000 tasks may cost, a tenth at a time."""
    return [stats.bootstrap((values,), np.mean, rng=seed) for seed in range(10)]


def power_by_hand(values, effect, n_tasks):
    """The simulation a user would write: shift the pilot, resample it, and run a t test."""
    studies = np.random.default_rng(0).choice(values - values.mean() + effect, (STUDIES, n_tasks))
    return np.mean(stats.ttest_1samp(studies, 0, axis=1).pvalue < 0.05)


def size_by_hand(values, effect):
    low, high = 2, 64
    while power_by_hand(values, effect, high) < 0.8:
        low, high = high, 2 * high
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (
            (low, middle) if power_by_hand(values, effect, middle) >= 0.8 else (middle, high)
        )
    return high


def effect_by_hand(values, n_tasks):
    low, high = 0.0, values.std()
    for _ in range(8):
        middle = (low + high) / 2
        low, high = (
            (low, middle) if power_by_hand(values, middle, n_tasks) >= 0.8 else (middle, high)
        )
    return high


def confirm_by_hand(table, plan):
    assert len(table) >= 30
    assert table["task"].is_unique
    assert not table["task"].isin(plan.pilot_tasks).any()
    test = stats.ttest_1samp(table["effect"], 0)
    low, high = test.confidence_interval()
    row = {"estimate": table["effect"].mean(), "low": low, "high": high, "p_value": test.pvalue}
    return pd.DataFrame([row | {"significant": test.pvalue < 0.05}])


def same_test(ours, theirs):
    pd.testing.assert_frame_equal(
        ours[["estimate", "low", "high"]], theirs[["estimate", "low", "high"]]
    )


def same_size(ours, theirs):
    np.testing.assert_allclose(ours.n_required, theirs, rtol=0.06)


def against_bootstraps(name, pilot, effect, **options):
    values = np.asarray(pilot["effect"] if isinstance(pilot, pd.DataFrame) else pilot)
    size = rs.stats.plan(pilot, effect=effect, **options).n_required
    return Case(
        f"`plan`, {name}, {size:,} tasks",
        lambda: rs.stats.plan(pilot, effect=effect, **options),
        "10 × `scipy.stats.bootstrap`",
        lambda: bootstraps(values),
        None,
        target=0.1,
    )


def plan_cases(pilot):
    normal = np.random.default_rng(0).normal(size=25)
    yield against_bootstraps("continuous pilot of 25", normal, 0.085)
    yield against_bootstraps("bounded pilot of 25", normal / 5, 0.017, bounds=(-1, 1))
    yield against_bootstraps("yes/no pilot of 25 × 1 run", simulated_pilot(25, 1), 0.055)
    yield against_bootstraps("yes/no pilot of 40 × 4 runs", pilot, 0.028)
    yield against_bootstraps("the same pilot", pilot, 0.004)
    if DATA:
        telecom = rs.read(DATA / "tau2_telecom").receipts.predicates()
        a, b = sorted(telecom["arm"].unique())[:2]
        yield against_bootstraps("tau2 telecom", rs.effects(telecom, a, b, "verified"), 0.05)
    yield Case(
        "`plan`, pilot of 4,000 tasks",
        lambda large=simulated_pilot(4000, 4): rs.stats.plan(large, effect=0.03),  # noqa: B008
        "the same, pilot of 400",
        lambda usual=simulated_pilot(400, 4): rs.stats.plan(usual, effect=0.03),  # noqa: B008
        None,
        target=1 / 12,
    )
    yield Case(
        "`plan`, known spread",
        lambda: rs.stats.plan(sd=1, effect=0.2),
        "statsmodels' formula, which simulates nothing",
        lambda: TTestPower().solve_power(0.2, power=0.8, alpha=0.05),
        same_size,
    )


def cases():
    pilot = simulated_pilot(40, 4)
    values = pilot["effect"].to_numpy()
    yield from plan_cases(pilot)
    sizes, parts = [50, 100, 200, 400, 800], {"between": 0.02, "within_a": 0.17, "within_b": 0.17}
    unit = (values - values.mean()) / values.std()
    # These simulations by hand take the spread as known, so their answers differ from ours.
    for work, ours, theirs in [
        ("`plan`", lambda: rs.stats.plan(pilot, effect=0.05), lambda: size_by_hand(values, 0.05)),
        (
            "`power` at 5 sizes",
            lambda: rs.stats.power(pilot, n_tasks=sizes, effect=0.05),
            lambda: [power_by_hand(values, 0.05, n) for n in sizes],
        ),
        (
            "`detectable_effect`",
            lambda: rs.stats.detectable_effect(pilot, n_tasks=200),
            lambda: effect_by_hand(values, 200),
        ),
        (
            "`budget` for 3 repeats",
            lambda: rs.stats.budget(parts, effect=0.07, repeats=[1, 4, 16]),
            lambda: [size_by_hand(unit * np.sqrt(0.02 + 0.34 / k), 0.07) for k in (1, 4, 16)],
        ),
    ]:
        yield Case(
            f"{work}, pilot of 40 × 4 runs",
            ours,
            "NumPy and SciPy simulation",
            theirs,
            None,
            target=1,
        )
    plan = rs.stats.plan(pilot, effect=0.05, method="t")
    for n_tasks in (40, 1000, 10_000):
        study = simulated_pilot(n_tasks, 4, seed=1)
        yield Case(
            f"`confirm`, {n_tasks:,} tasks",
            lambda study=study: rs.confirm(study, plan),
            "pandas and `ttest_1samp`",
            lambda study=study: confirm_by_hand(study, plan),
            same_test,
            target=1 if n_tasks == 40 else None,
        )
