"""Each output of arm B, matched with its probe and its control."""

from typing import NamedTuple

import numpy as np

from receiptstats.arrays import Bools, Ints
from receiptstats.errors import ReceiptsError, counted, show
from receiptstats.outputs.counts import shared_tasks
from receiptstats.outputs.floors import B
from receiptstats.outputs.table import Drop, Outputs, name_tasks
from receiptstats.tables import a_row_of_each, combine, name_rows

RECOVERY, CONTROL = 2, 3  # the positions of the two probes among the arms


class Pairs(NamedTuple):
    """The whole, finalised pairs, sorted by task, as rows of the table."""

    parent: Ints
    probe: Ints
    control: Ints
    usable: Bools  # per row: False for a pending output, and for all three rows of a pair left out
    kept: Bools  # per task
    n_broken: Ints  # per task: parents dropped for lack of a probe or a control


def match_pairs(outputs: Outputs, missing: Drop) -> Pairs:
    """Match on (task, sample). A pair that is left out takes its parent with it."""
    task, arm = outputs.task, outputs.arm
    assert outputs.sample is not None
    shared = shared_tasks(outputs, ~outputs.is_pending, missing)
    ids, n_ids = combine([task, outputs.sample])
    row_of = np.full((arm.size, n_ids), -1)
    row_of[arm.codes, ids] = np.arange(len(ids))
    trios = row_of[[B, RECOVERY, CONTROL]][:, shared[task.codes[a_row_of_each(ids, n_ids)]]]

    has_parent = trios[0] >= 0
    orphans = trios[1:, ~has_parent].max(axis=0)
    _refuse_orphans(outputs, orphans[orphans >= 0])
    is_whole = (trios >= 0).all(axis=0)
    broken = trios[0, has_parent & ~is_whole]
    if missing is None:
        _refuse_broken(outputs, broken)

    trios = trios[:, is_whole]
    trios = trios[:, ~outputs.is_pending[trios].any(axis=0)]
    usable = ~outputs.is_pending & ((arm.codes < B) | (arm.codes > CONTROL))
    usable[trios] = True
    kept = shared_tasks(outputs, usable, missing)
    n_broken = np.bincount(task.codes[broken], minlength=task.size)
    return Pairs(trios[0], trios[1], trios[2], usable, kept, n_broken)


def _refuse_orphans(outputs: Outputs, rows: Ints) -> None:
    if len(rows):
        raise ReceiptsError(
            f"A probe has no parent in arm {show(outputs.arm.labels[B])} in "
            f"{name_tasks(outputs.task, outputs.task.codes[rows])}: "
            f"{name_rows(outputs.table, rows)}. A probe's row must have the `sample` of the output "
            "that it continues. Correct the column, or remove those rows."
        )


def _refuse_broken(outputs: Outputs, rows: Ints) -> None:
    if len(rows):
        arms = outputs.arm.labels
        raise ReceiptsError(
            f"The {show(arms[RECOVERY])} or the {show(arms[CONTROL])} half of the pair is absent "
            f"for {counted(len(rows), 'output')} in "
            f"{name_tasks(outputs.task, outputs.task.codes[rows])}: "
            f'{name_rows(outputs.table, rows)}. Run it, or pass missing="drop" to leave out those '
            "pairs with their parents."
        )
