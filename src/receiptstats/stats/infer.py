"""From one value per task to a claim about the family of tasks."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from receiptstats.errors import ReceiptsError, some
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
from receiptstats.stats.per_task import (
    all_within,
    check_bounds,
    checked_values,
    metric_sample,
    task_order,
)
from receiptstats.stats.results import estimate_columns
from receiptstats.stats.sample import Sample
from receiptstats.tables import as_table, encode, numbers, require, result_table

# The first column that a table has picks the metrics that must be read together.
_READ_TOGETHER = {
    "effect": ("effect",),
    "lift": ("lift", "lift_excess", "deficit_excess"),
    "deficit_excess": (
        "deficit_excess",
        "expansion_excess",
        "diversity_loss",
        "unmapped_gain",
        "unresolved_gain",
    ),
    "net_coverage": ("agg_coverage", "representation_fpr", "net_coverage"),
}
_LABELS = ("a", "b", "measure")
_COUNTS = ("n_lost_a", "n_lost_b", "n_blank", "n_pending")


def infer(
    values: pd.DataFrame | ArrayLike,
    metric: str | Sequence[str] | None = None,
    method: Method = "calibrated",
    bounds: Bounds | None = None,
    *,
    level: float = 0.95,
    alternative: Alternative = "two-sided",
    scope: Scope = "family",
    missing: Missing = None,
    rng: Rng = None,
    n_resamples: int = N_RESAMPLES,
) -> pd.DataFrame:
    """The mean over tasks, with its interval and its p-value against a true mean of 0.

    Args:
        values: A table with one row per task (and arm), such as `effects` and `shift` return;
            or an array, list or Series with one value per task.
        metric: The column, or columns. By default, those that must be read together.
        method: "calibrated" holds its level at 30 tasks and on rare events. Also "t",
            "bootstrap", "bca", "permutation" and, for a rate, "wilson".
        bounds: The lowest and highest possible value. They are known for this package's own
            columns and for booleans. Without them, tasks that all agree have no interval.
        level: The confidence level.
        alternative: "greater" or "less" gives a one-sided test and interval.
        scope: "family" speaks of new tasks like these. "fixed" speaks of a rerun of these very
            tasks, and needs an `effects` table with two runs of each.
        missing: "drop" leaves out tasks with a blank value; a number stands in for the blank.
        rng: A seed or generator for the methods that sample. Without one, they repeat themselves.
        n_resamples: How many resamples those methods draw.

    Returns:
        One row per metric, and per arm if the table has several: `estimate`, `low`, `high`,
        `p_value`, `n_tasks`, `n_dropped`, the choices made, and the table's labels and counts
        of lost runs. Where no interval exists, its ends and the p-value are NaN.
    """
    if not isinstance(values, pd.DataFrame) and bounds is None and _holds_no_name(metric):
        metric, bounds = None, check_bounds(metric)  # infer(values, (0, 1))
    analysis = Analysis(method, level, alternative, scope, rng, n_resamples)
    if not isinstance(values, pd.DataFrame):
        name = _array_name(values, metric)
        sample, n_dropped = _array_sample(values, name, bounds, missing)
        return _as_frame([_row(name, sample, n_dropped, analysis)])
    return infer_table(as_table(values, ["task"], "per-task"), metric, analysis, bounds, missing)


def infer_table(
    table: pd.DataFrame,
    metric: str | Sequence[str] | None,
    analysis: Analysis,
    bounds: Bounds | None,
    missing: Missing,
) -> pd.DataFrame:
    """`infer` on a table that has a `task` column."""
    metrics, rows = _metrics(table, metric), []
    for arm, part in _arms(table):
        order, tasks = task_order(part)
        facts = _facts(part)
        for name in metrics:
            found = metric_sample(part, order, tasks, name, bounds, missing, analysis.scope)
            rows.append(arm | _row(name, found.sample, found.n_dropped, analysis) | facts)
    return _as_frame(rows)


def read_together(table: pd.DataFrame) -> list[str]:
    """The metrics of one of our per-task tables; none for any other table."""
    together = next((names for sign, names in _READ_TOGETHER.items() if sign in table), ())
    return [name for name in together if name in table]


def _metrics(table: pd.DataFrame, metric: str | Sequence[str] | None) -> list[str]:
    if metric is None and (together := read_together(table)):
        return together
    names: list[Any] = (
        list(metric) if isinstance(metric, list | tuple | pd.Index | np.ndarray) else [metric]
    )
    if metric is None or not names:
        raise ReceiptsError(
            f"Say which column to average with metric=. The table has {some(table, limit=25)}. "
            "For a table of runs, call effects or rates instead."
        )
    require(table, names, "per-task")
    return names


def _arms(table: pd.DataFrame) -> Iterator[tuple[dict[str, Any], pd.DataFrame]]:
    """Each arm's rows, with its label as a result column if there are several."""
    arms = encode(table, "arm") if "arm" in table else None
    if arms is None or arms.size == 1:
        yield {}, table
        return
    for code, label in enumerate(arms.labels):
        yield {"arm": label}, table.take(np.flatnonzero(arms.codes == code))


def _facts(table: pd.DataFrame) -> dict[str, Any]:
    """What was compared, and how many runs or outputs were lost on the way."""
    facts = {}
    for name in _LABELS:
        labels = table[name].unique() if name in table else []
        if len(labels) == 1:
            facts[name] = labels[0]
        # In a table of the user's own, numeric columns a and b may well be the two arms' scores.
        elif len(labels) > 1 and ("measure" in table or table[name].dtype.kind not in "biuf"):
            raise ReceiptsError(
                f"The table mixes comparisons: column {name!r} holds {some(labels)}. "
                "Take one at a time."
            )
    for name in _COUNTS:
        if name in table:
            facts[name] = int(np.nansum(numbers(table, name)))
            if f"{name}_dropped" in table:  # The same count in tasks that have no row.
                facts[name] += int(np.nan_to_num(numbers(table, f"{name}_dropped")).max())
    return facts


def _holds_no_name(metric: object) -> bool:
    return isinstance(metric, tuple | list) and not any(isinstance(end, str) for end in metric)


def _array_name(values: ArrayLike, metric: object) -> str:
    name = getattr(values, "name", None) if metric is None else metric
    return name if isinstance(name, str) else "value"


def _array_sample(
    values: ArrayLike, name: str, bounds: Bounds | None, missing: Missing
) -> tuple[Sample, int]:
    """The values as a sample, and how many were dropped."""
    bounds = None if bounds is None else check_bounds(bounds)
    is_plain = type(values) is np.ndarray and values.ndim == 1 and values.dtype == np.float64
    if is_plain and missing is None and all_within(np.asarray(values), bounds):
        return Sample(np.sort(values)[None], bounds), 0
    try:
        column = pd.Series(values, copy=False)
    except (TypeError, ValueError) as error:
        raise ReceiptsError(
            "Expected one value per task, in one dimension. Average each task's runs first."
        ) from error
    if column.empty:
        raise ReceiptsError("There are no values. Check the filter or file they came from.")
    table = column.to_frame(name)
    if "task" in column.index.names:
        table = as_table(table, ["task"], "per-task")
        task_order(table)
    is_rate = bounds is None and column.dtype.kind == "b"
    checked = checked_values(table, name, (0.0, 1.0) if is_rate else bounds, missing)
    kept = np.sort(checked[~np.isnan(checked)])
    return Sample(kept[None], bounds, is_rate), len(checked) - len(kept)


def _row(metric: str, sample: Sample, n_dropped: int, analysis: Analysis) -> dict[str, Any]:
    estimates = estimate_means(sample, analysis)
    columns = estimate_columns(estimates, analysis, sample.values.shape[1], n_dropped)
    return {"metric": metric} | columns | {name: x[0] for name, x in estimates._asdict().items()}


def _as_frame(rows: list[dict[str, Any]]) -> pd.DataFrame:
    if len(rows) == 1:
        return result_table(rows[0])
    names = dict.fromkeys(name for row in rows for name in row)
    cells = {name: [row.get(name) for row in rows] for name in names}
    return result_table(
        {n: own[0] if len(set(own)) == 1 else own for n, own in cells.items()}, len(rows)
    )
