"""Each cluster's share of an arm's outputs, and the clusters whose share moved."""

import numpy as np
import pandas as pd

from receiptstats.errors import ReceiptsError
from receiptstats.outputs.counts import count_arms, count_cells, shared_tasks, sum_by
from receiptstats.outputs.floors import A, B
from receiptstats.outputs.labels import UNMAPPED, UNRESOLVED, cluster_names
from receiptstats.outputs.table import (
    Drop,
    Uncertain,
    check_drop,
    name_tasks,
    read_outputs,
    role_columns,
)
from receiptstats.tables import result_table


def masses(
    outputs: pd.DataFrame, *, uncertain: Uncertain = None, missing: Drop = None
) -> pd.DataFrame:
    """Each label's `count` and `mass` (its share of the finalised outputs), per task and arm.

    `UNMAPPED` and `UNRESOLVED` are in the denominator and have rows of their own; `kind` tells them
    from the `semantic` clusters. Blank or `uncertain` labels are refused unless `uncertain` is
    "unresolved" or "exclude". Excluded outputs are counted in `n_pending`, per task and arm. An arm
    with nothing else in a task is refused unless `missing="drop"`.
    """
    check_drop(missing)
    read = read_outputs(outputs, uncertain)
    cells = count_cells(read)
    size = sum_by(cells.cell, cells.counts, len(cells.task))
    empty = size == 0
    if empty.all() or (empty.any() and missing is None):
        raise ReceiptsError(
            f"An arm has only uncertain outputs in {name_tasks(read.task, cells.task[empty])}, and "
            'so no masses. Adjudicate them, or pass missing="drop" if other outputs are finalised.'
        )
    kind = (cells.cluster == UNMAPPED) + 2 * (cells.cluster == UNRESOLVED)
    columns = {
        "task": read.task.labels.take(cells.task[cells.cell]),
        "arm": read.arm.labels.take(cells.arm[cells.cell]),
        "cluster": cluster_names(cells.cluster, read.cluster.labels),
        "count": cells.counts,
        "mass": cells.counts / size[cells.cell],
        "kind": pd.Index(["semantic", "unmapped", "unresolved"]).take(kind),
        "n_pending": cells.n_pending[cells.cell],
        "n_dropped": np.full(len(kind), empty.sum()),
    }
    return result_table(columns)


def movers(
    outputs: pd.DataFrame,
    a: object,
    b: object,
    *,
    uncertain: Uncertain = None,
    missing: Drop = None,
) -> pd.DataFrame:
    """The clusters behind a shift: `difference` = `mass_a` − `mass_b`, largest in size first.

    A task's positive differences add up to its deficit, and its negative ones to minus its
    expansion. The list describes and does not test: two samples of one model have movers too.
    `uncertain` and `missing` work as in `shift`.
    """
    check_drop(missing)
    roles = {"a": a, "b": b}
    read = read_outputs(outputs, uncertain, roles)
    kept = shared_tasks(read, ~read.is_pending, missing)
    counts = count_arms(read, ~read.is_pending, kept)
    difference = counts.gap(A, B) / (counts.size[A] * counts.size[B])[counts.task]
    order = np.argsort(-abs(difference), kind="stable")
    task, count = counts.task[order], counts.count[:, order]
    columns = {
        "task": counts.tasks.take(task),
        "cluster": read.cluster.labels.take(counts.cluster[order]),
        **role_columns(read, roles, len(order)),
        "mass_a": count[A] / counts.size[A, task],
        "mass_b": count[B] / counts.size[B, task],
        "difference": difference[order],
        "count_a": count[A],
        "count_b": count[B],
        "n_pending": read.n_pending[kept][task],
        "n_dropped": np.full(len(order), np.count_nonzero(~kept)),
    }
    return result_table(columns)
