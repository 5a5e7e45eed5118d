"""How varied an arm's outputs are within a task."""

from numbers import Integral

import numpy as np
import pandas as pd

from receiptstats.arrays import Floats, Ints
from receiptstats.errors import ReceiptsError, show
from receiptstats.outputs.counts import count_cells, sum_by
from receiptstats.outputs.hypergeometric import chance
from receiptstats.outputs.table import Drop, Uncertain, check_drop, name_tasks, read_outputs
from receiptstats.tables import result_table


def diversity(
    outputs: pd.DataFrame,
    k: int | None = None,
    *,
    uncertain: Uncertain = None,
    missing: Drop = None,
) -> pd.DataFrame:
    """Diversity per task and arm, among the `n_semantic` outputs that have a semantic cluster.

    - `diversity`: the chance that two different outputs fall in different clusters (the unbiased
      Gini–Simpson index); blank below two outputs.
    - `effective_clusters`: 1 / (1 − diversity); infinite if no cluster was seen twice.
    - `distinct`: the clusters expected in `k` of the outputs (rarefaction). Without `k`, each task
      uses the size of its smallest arm, so that its arms can be compared.
    - `n_clusters`, `entropy` (Shannon's, in nats) and `sample_coverage` (Good's) describe the
      sample at hand, and change with its size.

    An arm with fewer than `k` such outputs in a task is refused unless `missing="drop"`.
    `uncertain` works as in `masses`.
    """
    check_drop(missing)
    if k is not None and (isinstance(k, bool) or not isinstance(k, Integral) or k < 1):
        raise ReceiptsError(f"k={show(k)} must be a whole number of draws, at least 1.")
    read = read_outputs(outputs, uncertain)
    cells = count_cells(read)
    n_cells = len(cells.task)
    semantic = cells.cluster >= 0
    cell, count = cells.cell[semantic], cells.counts[semantic]
    size = sum_by(cell, count, n_cells).astype(np.int64)

    kept = size >= (k or 0)
    if not kept.any() or (missing is None and not kept.all()):
        raise ReceiptsError(
            f"An arm has fewer than k={k} outputs with a semantic cluster in "
            f"{name_tasks(read.task, cells.task[~kept])} (the fewest is {size.min()}). Lower k"
            + (', or pass missing="drop" to leave those out.' if kept.any() else ".")
        )
    draws = _smallest_arm(cells.task, size) if k is None else np.full(n_cells, k)
    unseen = chance(np.zeros_like(count), size[cell], count, np.minimum(draws, size)[cell])
    share = count / size[cell]
    blank_if_empty = np.where(size > 0, 1.0, np.nan)
    spread = gini_simpson(cell, count, n_cells)
    with np.errstate(divide="ignore", invalid="ignore"):
        effective = size * (size - 1) / sum_by(cell, count * (count - 1), n_cells)
        coverage = 1 - sum_by(cell, count == 1, n_cells) / size
    columns = {
        "task": read.task.labels.take(cells.task),
        "arm": read.arm.labels.take(cells.arm),
        "diversity": spread,
        "effective_clusters": effective,
        "distinct": sum_by(cell, 1 - unseen, n_cells) * blank_if_empty,
        "k": draws,
        "n_clusters": np.bincount(cell, minlength=n_cells),
        "entropy": sum_by(cell, share * np.log(1 / share), n_cells) * blank_if_empty,
        "sample_coverage": coverage,
        "n": sum_by(cells.cell, cells.counts, n_cells).astype(np.int64),
        "n_semantic": size,
        "n_pending": cells.n_pending,
        "n_dropped": np.full(n_cells, np.count_nonzero(~kept)),
    }
    result = result_table(columns)
    return result if kept.all() else result[kept].reset_index(drop=True)


def gini_simpson(group: Ints, count: Ints, n_groups: int) -> Floats:
    """Each group's chance that two different outputs differ in cluster; NaN below two outputs."""
    size = sum_by(group, count, n_groups)
    pairs = np.where(size > 1, size * (size - 1), np.nan)
    return (pairs - sum_by(group, count * (count - 1), n_groups)) / pairs


def _smallest_arm(task: Ints, size: Ints) -> Ints:
    """For each cell, the least size among its task's cells that are not empty."""
    starts = np.flatnonzero(np.diff(task, prepend=-1))
    least = np.minimum.reduceat(np.where(size > 0, size, size.max()), starts)
    return np.minimum(least, np.maximum.reduceat(size, starts))[task]
