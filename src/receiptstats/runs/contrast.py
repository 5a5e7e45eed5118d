"""The paired contrast of two arms, over the runs that both had admitted."""

from typing import Any

import numpy as np
import pandas as pd

from receiptstats.arrays import Ints
from receiptstats.errors import ReceiptsError, show, some
from receiptstats.runs.factors import arm_levels, declared_factors
from receiptstats.runs.table import Runs, admitted_runs, read_metric, read_runs
from receiptstats.stats.analysis import Analysis, Bounds, Method, Missing, Rng
from receiptstats.stats.means import estimate_means
from receiptstats.stats.sample import Sample
from receiptstats.tables import Key, combine, result_table, spelling_hint


def contrast(
    runs: pd.DataFrame,
    a: object,
    b: object,
    metric: str = "score",
    *,
    level: float = 0.95,
    method: Method = "calibrated",
    missing: Missing = None,
    bounds: Bounds | None = None,
    rng: Rng = None,
) -> pd.DataFrame:
    """The mean of a − b over the (task, run) pairs in which both runs were admitted.

    The arms must differ in exactly one declared factor, if any are declared. The result speaks
    only of runs that both arms completed, so it counts the pairs left out: `n_only_a`,
    `n_only_b` and `n_neither` say which were admitted, and `n_unmatched_a` and `n_unmatched_b`
    are runs with no partner. For a difference over all runs, use `effects`.

    With one pair there is no variance, and with none no estimate; neither is an error.
    """
    analysis = Analysis(method, level, rng=rng)
    checked = read_runs(runs)
    codes = checked.two_arms(a, b)
    use_effects = f"Use effects({show(a)}, {show(b)}, {metric!r}), which compares all runs by task."
    if metric in ("admitted", "verified"):
        raise ReceiptsError(
            f"A contrast keeps only pairs of admitted runs, so in {metric!r} it is always 0. "
            + use_effects
        )
    factor = _one_factor(checked, codes)
    admitted = admitted_runs(checked)
    rows_a, rows_b = _partners(checked, codes, use_effects)
    in_a, in_b = admitted[rows_a], admitted[rows_b]
    pairs = np.array([rows_a[in_a & in_b], rows_b[in_a & in_b]])
    used = np.zeros(len(admitted), dtype=bool)
    used[pairs] = True
    found = read_metric(checked, metric, missing, bounds, used)
    values = found.values[pairs].astype(np.float64)
    known = ~np.isnan(values).any(axis=0)
    values, tasks = values[:, known], checked.task.codes[pairs[0, known]]
    n_runs = np.bincount(checked.arm.codes)[codes]
    columns = {
        "a": checked.arm.labels[codes[0]],
        "b": checked.arm.labels[codes[1]],
        "metric": metric,
        **_estimate(values, tasks, found.bounds, analysis),
        "factor": factor,
        "n_only_a": np.count_nonzero(in_a & ~in_b),
        "n_only_b": np.count_nonzero(~in_a & in_b),
        "n_neither": np.count_nonzero(~in_a & ~in_b),
        "n_unmatched_a": n_runs[0] - len(rows_a),
        "n_unmatched_b": n_runs[1] - len(rows_b),
        "n_dropped": np.count_nonzero(~known),
        "method": method,
        "level": level,
        "scope": "family",
    }
    return result_table(columns)


def _one_factor(runs: Runs, codes: list[int]) -> str | None:
    levels = {name: arm_levels(runs, name).codes[codes] for name in declared_factors(runs)}
    levels = {name: pair for name, pair in levels.items() if pair.max() >= 0}
    differing = [name for name, pair in levels.items() if pair[0] != pair[1]]
    if levels and len(differing) != 1:
        how = f"the factors {some(differing)}" if differing else "no declared factor"
        raise ReceiptsError(
            f"The arms {some(runs.arm.labels[codes])} differ in {how}, and a contrast needs "
            "exactly one. Choose other arms, correct the protocol's factors, or use effects or "
            "factorial."
        )
    return differing[0] if differing else None


def _partners(runs: Runs, codes: list[int], use_effects: str) -> tuple[Ints, Ints]:
    """The rows of each arm that have a partner in the other, in the order of their keys."""
    if runs.run is None:
        raise ReceiptsError(f"The table has no 'run' column, so no runs pair. {use_effects}")
    slot, n_slots = combine([runs.task.with_blank_last(), runs.run.with_blank_last()])
    named = (runs.task.codes >= 0) & (runs.run.codes >= 0)
    own_rows = [np.flatnonzero((runs.arm.codes == code) & named) for code in codes]
    row_in_slot = np.full((2, n_slots), -1)
    for side, rows in enumerate(own_rows):
        row_in_slot[side, slot[rows]] = rows
    matched = (row_in_slot >= 0).all(axis=0)
    if not matched.any() and all(len(rows) for rows in own_rows):
        tasks_a, tasks_b = (runs.task.labels[np.unique(runs.task.codes[r])] for r in own_rows)
        raise ReceiptsError(
            f"{spelling_hint(tasks_a, tasks_b)}The arms share no run label in any task, so no "
            f"runs pair. {use_effects}"
        )
    return row_in_slot[0, matched], row_in_slot[1, matched]


def _estimate(
    values: Any, tasks: Ints, bounds: Bounds | None, analysis: Analysis
) -> dict[str, Any]:
    """Pairs count alike, and the interval is clustered by task."""
    differences = values[0] - values[1]
    found = dict.fromkeys(("estimate", "pair_variance", "low", "high", "p_value"), np.nan)
    n_tasks = 0
    if len(differences):
        cluster, n_tasks = combine([Key(tasks, pd.RangeIndex(tasks.max() + 1))])
        n = np.bincount(cluster).astype(np.float64)
        sample = Sample(
            (np.bincount(cluster, differences) / n)[None],
            bounds and (bounds[0] - bounds[1], bounds[1] - bounds[0]),
            weights=n[None],
            magnitude=np.abs(values).max(),
        )
        found |= {name: end[0] for name, end in estimate_means(sample, analysis)._asdict().items()}
    if len(differences) > 1:
        found["pair_variance"] = differences.var(ddof=1)
    return found | {"n_pairs": len(differences), "n_tasks": n_tasks}
