"""The chance that any, or all, of k runs of a task succeed."""

from collections.abc import Iterable
from math import comb
from numbers import Integral
from typing import Literal

import numpy as np
import pandas as pd

from receiptstats.arrays import Floats
from receiptstats.errors import ReceiptsError, check_choice, counted, listed, show, some
from receiptstats.runs.cells import Cells
from receiptstats.runs.table import read_metric, read_runs, refuse_runs_with_no_task
from receiptstats.stats.analysis import MEAN_METHODS, Analysis, Method, Missing, Rng
from receiptstats.stats.means import estimate_means
from receiptstats.stats.sample import Sample
from receiptstats.tables import result_table


def pass_at_k(
    runs: pd.DataFrame,
    k: int | Iterable[int],
    metric: str = "verified",
    kind: Literal["any", "all"] = "any",
    *,
    level: float = 0.95,
    method: Method = "calibrated",
    missing: Missing = None,
    rng: Rng = None,
) -> pd.DataFrame:
    """pass@k for each arm and k, without bias; `kind="all"` gives pass^k.

    A task with fewer than k runs is refused, unless `missing="drop"`.
    """
    check_choice("kind", kind, ("any", "all"))
    check_choice("method", method, MEAN_METHODS)
    analysis = Analysis(method, level, rng=rng)
    sizes = _sizes(k)
    checked = read_runs(runs)
    refuse_runs_with_no_task(checked.arm, checked.task)
    values = read_metric(checked, metric, missing)
    if not values.is_yes_no:
        raise ReceiptsError(
            f"pass@k needs a yes/no metric, and column {metric!r} has other values than 0 and 1. "
            f"Say what a success is: runs.assign(success=runs[{metric!r}] >= 1)."
        )
    cells = Cells.packed(checked.arm, checked.task)
    n, successes = cells.summary(values.values).n, cells.total(values.values == 1)
    short = (cells.n_runs > 0) & (n < sizes[-1])
    if (short.any() and missing != "drop") or (n < sizes[-1]).all():
        tasks = cells.tasks_at(short, checked.task)
        or_drop = "" if (n < sizes[-1]).all() else ', or pass missing="drop" to leave them out'
        raise ReceiptsError(
            f"k={sizes[-1]} needs that many runs of each task, but some arm has fewer for "
            f"{counted(len(tasks), 'task')}: {some(tasks)}. Lower k{or_drop}."
        )
    chances = np.stack([_chance(n, successes, size, kind) for size in sizes], axis=1)
    used = ~np.isnan(chances)
    logged = cells.n_runs[:, None]
    sample = Sample(chances.reshape(-1, n.shape[1]), (0.0, 1.0), is_rate=True)
    estimate, low, high, _ = estimate_means(sample, analysis)
    columns = {
        "arm": checked.arm.labels.array.repeat(len(sizes)),
        "k": np.tile(sizes, checked.arm.size),
        "estimate": estimate,
        "low": low,
        "high": high,
        "n_tasks": used.sum(axis=2).ravel(),
        "n_dropped": np.where(used, logged - n[:, None], logged > 0).sum(axis=2, dtype=int).ravel(),
    }
    settings = {"metric": metric, "kind": kind, "method": method, "level": level, "scope": "family"}
    return result_table(columns | settings)


def _sizes(k: int | Iterable[int]) -> list[int]:
    sizes = listed("k", k)
    for size in sizes:
        if isinstance(size, bool) or not isinstance(size, Integral) or int(size) < 1:
            raise ReceiptsError(f"k={show(size)} must be a whole number, 1 or more.")
    return sorted(map(int, sizes))


def _chance(n: Floats, successes: Floats, k: int, kind: str) -> Floats:
    """In whole numbers, once for each distinct (runs, successes); NaN below k runs."""
    base = int(n.max()) + 1
    pool = successes if kind == "all" else n - successes
    cell, distinct = pd.factorize((n * base + pool).astype(np.int64).ravel())
    pairs = (divmod(code, base) for code in distinct.tolist())
    only_pool = np.array([comb(m, k) / comb(runs, k) if runs >= k else np.nan for runs, m in pairs])
    return (only_pool if kind == "all" else 1 - only_pool)[cell].reshape(n.shape)
