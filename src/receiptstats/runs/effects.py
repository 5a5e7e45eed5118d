"""The difference between two arms in each task, and where its variance comes from."""

import numpy as np
import pandas as pd

from receiptstats.errors import ReceiptsError, show
from receiptstats.runs.table import read_runs
from receiptstats.runs.task_means import task_means
from receiptstats.stats.analysis import Bounds, Missing
from receiptstats.tables import result_table


def effects(
    runs: pd.DataFrame,
    a: object,
    b: object,
    metric: str = "verified",
    *,
    missing: Missing = None,
    bounds: Bounds | None = None,
) -> pd.DataFrame:
    """One row per task: each arm's mean over all its runs, admitted or not, and `effect` = a − b.

    The result carries what `infer`, `rs.stats.plan` and `confirm` need. `n_lost_a` and `n_lost_b`
    count errors and missing runs. A blank metric, or a task that only one arm has, is refused
    unless `missing` says what to do. With "drop", `n_lost_a_dropped` and `n_lost_b_dropped` give
    the lost runs of the dropped tasks. `bounds` are those of a metric that is not yes/no.
    """
    checked = read_runs(runs)
    means = task_means(checked, checked.two_arms(a, b), metric, missing, bounds, with_variance=True)
    shared = means.shared()
    mean, variance = means.mean[:, shared], means.variance[:, shared]
    n, n_lost = means.n[:, shared].astype(int), means.n_lost[:, shared].astype(int)
    bound_low, bound_high = means.bounds_of(np.array([1.0, -1.0])) or (-np.inf, np.inf)
    columns = {
        "task": checked.task.labels.array[shared],
        "mean_a": mean[0],
        "mean_b": mean[1],
        "effect": mean[0] - mean[1],
        "n_a": n[0],
        "n_b": n[1],
        "n_lost_a": n_lost[0],
        "n_lost_b": n_lost[1],
        "var_a": variance[0],
        "var_b": variance[1],
        "n_blank": means.n_blank[:, shared].sum(axis=0).astype(int),
        "n_dropped": means.n_dropped(),
        "a": means.arms[0],
        "b": means.arms[1],
        "measure": metric,
        "yes_no": means.metric.is_yes_no,
        "bound_low": bound_low,
        "bound_high": bound_high,
    }
    if missing == "drop":
        elsewhere = means.n_lost_in_all - n_lost.sum(axis=1)
        columns |= {"n_lost_a_dropped": elsewhere[0], "n_lost_b_dropped": elsewhere[1]}
    return result_table(columns)


def variance(
    runs: pd.DataFrame, a: object, b: object, metric: str = "verified", *, missing: Missing = None
) -> pd.DataFrame:
    """The variance of a task's true effect (`between`), and of one run of a task in each arm.

    With k runs of each task, an observed effect has the variance
    `between + (within_a + within_b) / k`; `noise` is what the runs added in this table.
    `rs.stats.budget` takes the result.
    """
    checked = read_runs(runs)
    means = task_means(checked, checked.two_arms(a, b), metric, missing, with_variance=True)
    shared = means.shared()
    mean, n, spread = means.mean[:, shared], means.n[:, shared], means.variance[:, shared]
    for arm, most_runs in zip(means.arms, n.max(axis=1), strict=True):
        if most_runs < 2:
            raise ReceiptsError(
                f"Arm {show(arm)} has one run of each task, so the variance within tasks cannot "
                "be told from that between them. Run some tasks at least twice."
            )
    if mean.shape[1] < 2:
        raise ReceiptsError("The variance between tasks needs at least two tasks.")
    within = np.nanmean(spread, axis=1)
    noise = (np.where(n > 1, spread, within[:, None]) / n).mean(axis=1).sum()
    columns = {
        "a": means.arms[0],
        "b": means.arms[1],
        "measure": metric,
        # Noise can exceed the spread seen, but a variance is not negative.
        "between": max(0.0, np.var(mean[0] - mean[1], ddof=1) - noise),
        "within_a": within[0],
        "within_b": within[1],
        "noise": noise,
        "n_tasks": mean.shape[1],
        "n_dropped": means.n_dropped(),
        "yes_no": means.metric.is_yes_no,
    }
    return result_table(columns)
