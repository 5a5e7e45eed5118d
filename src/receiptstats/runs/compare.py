"""Many arms at once: all pairs with one error rate, and the ranks that follow."""

from dataclasses import replace
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd

from receiptstats.errors import ReceiptsError, check_choice, show
from receiptstats.runs.table import Runs, read_runs
from receiptstats.runs.task_means import compare_pairs, task_means
from receiptstats.stats.analysis import (
    N_RESAMPLES,
    Alternative,
    Analysis,
    Bounds,
    Method,
    Missing,
    Rng,
    Scope,
)
from receiptstats.stats.means import estimate_means
from receiptstats.stats.moments import ROUNDING
from receiptstats.stats.multiplicity import holm
from receiptstats.stats.sample import RunNoise, Sample
from receiptstats.tables import result_table

Better: TypeAlias = Literal["higher", "lower"]


def compare(
    runs: pd.DataFrame,
    metric: str = "verified",
    baseline: object = None,
    *,
    level: float = 0.95,
    method: Method = "calibrated",
    alternative: Alternative = "two-sided",
    scope: Scope = "family",
    missing: Missing = None,
    bounds: Bounds | None = None,
    rng: Rng = None,
    n_resamples: int = N_RESAMPLES,
) -> pd.DataFrame:
    """`infer` on the per-task effects a − b of every pair of arms, or of each arm less `baseline`.

    `p_adjusted` is Holm's adjustment over the rows; `low` and `high` are each pair's own. With
    `missing="drop"`, each pair keeps all the tasks that its two arms share.
    """
    analysis = Analysis(method, level, alternative, scope, rng, n_resamples)
    checked = read_runs(runs)
    arms = _all_arms(checked)
    a, b = np.triu_indices(len(arms), 1)
    if baseline is not None:
        a = np.delete(np.arange(len(arms)), base := checked.arm.find(baseline))
        b = np.full(len(a), base)
    means = task_means(checked, arms, metric, missing, bounds, fixed=scope == "fixed")
    found = compare_pairs(means, a, b, analysis)
    columns: dict[str, Any] = {"a": means.arms.array.take(a), "b": means.arms.array.take(b)}
    columns |= {"metric": metric}
    columns |= {name: found.pop(name) for name in ("estimate", "low", "high", "p_value")}
    return result_table(columns | {"p_adjusted": holm(columns["p_value"])} | found)


def ranks(
    runs: pd.DataFrame,
    metric: str = "verified",
    *,
    better: Better = "higher",
    level: float = 0.95,
    method: Method = "calibrated",
    scope: Scope = "family",
    missing: Missing = None,
    bounds: Bounds | None = None,
    rng: Rng = None,
    n_resamples: int = N_RESAMPLES,
) -> pd.DataFrame:
    """Each arm's rank by the mean of its task means, with the best and worst rank it could have.

    `rank_low` is 1 plus the arms that beat it in the Holm-adjusted tests of all pairs, and
    `rank_high` the number of arms less those that it beats; they hold for all arms at once.
    Rank 1 is the highest mean, or the lowest with `better="lower"`. Means on different tasks do
    not rank, so `missing="drop"` keeps only the tasks that every arm has.
    """
    check_choice("better", better, ("higher", "lower"))
    analysis = Analysis(method, level, scope=scope, rng=rng, n_resamples=n_resamples)
    checked = read_runs(runs)
    arms = _all_arms(checked)
    means = task_means(checked, arms, metric, missing, bounds, fixed=scope == "fixed")
    shared, n_dropped = means.shared(), means.n_dropped()
    means = replace(means, n=means.n * shared, mean=np.where(shared, means.mean, np.nan))
    noise = (RunNoise(means.variance, means.n),) if scope == "fixed" else ()
    own = Sample(means.mean, means.metric.bounds, means.metric.is_yes_no, noise=noise)
    # Sign flips test a difference; they give no interval for one arm's mean.
    estimate, low, high, _ = estimate_means(
        own, replace(analysis, method="calibrated") if method == "permutation" else analysis
    )
    a, b = np.triu_indices(len(arms), 1)
    pairs = compare_pairs(means, a, b, analysis)
    lead = pairs["estimate"] * (1 if better == "higher" else -1)
    winner, loser = np.where(lead > 0, a, b), np.where(lead > 0, b, a)
    differs = np.abs(lead) > ROUNDING * means.magnitude
    separated = differs & (holm(pairs["p_value"]) < 1 - level)
    rank = 1 + np.bincount(loser[differs], minlength=len(arms))
    columns = {
        "arm": means.arms.array,
        "estimate": estimate,
        "low": low,
        "high": high,
        "rank": rank,
        "rank_low": 1 + np.bincount(loser[separated], minlength=len(arms)),
        "rank_high": len(arms) - np.bincount(winner[separated], minlength=len(arms)),
        "n_lost": means.n_lost_in_all,
    }
    order = np.argsort(rank, kind="stable")
    settings = {"metric": metric, "n_tasks": int(shared.sum()), "n_dropped": n_dropped}
    settings |= {"method": method, "level": level, "scope": scope}
    return result_table({name: values[order] for name, values in columns.items()} | settings)


def _all_arms(runs: Runs) -> range:
    if runs.arm.size < 2:
        raise ReceiptsError(
            f"The table has one arm, {show(runs.arm.labels[0])}, so there is nothing to compare. "
            "Add the runs of another, told apart by the 'arm' column."
        )
    return range(runs.arm.size)
