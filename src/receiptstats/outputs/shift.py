"""How much mass moved between two arms, against what sampling noise alone would move."""

import numpy as np
import pandas as pd

from receiptstats.outputs.counts import Counts, count_arms, shared_tasks
from receiptstats.outputs.diversity import gini_simpson
from receiptstats.outputs.floors import (
    A,
    B,
    permutation_floor,
    refuse_small_replicate,
    replicate_floors,
    with_floor,
)
from receiptstats.outputs.reassignments import shift_p_values
from receiptstats.outputs.table import Drop, Uncertain, check_drop, read_outputs, role_columns
from receiptstats.stats.analysis import N_RESAMPLES, Analysis, Rng, generator
from receiptstats.tables import result_table

_REPLICATE = 2


def shift(
    outputs: pd.DataFrame,
    a: object,
    b: object,
    replicate: object = None,
    *,
    uncertain: Uncertain = None,
    missing: Drop = None,
    p_values: bool = True,
    n_resamples: int = N_RESAMPLES,
    rng: Rng = None,
) -> pd.DataFrame:
    """The mass that moved from arm `a` to arm `b` in each task. Chain `infer` for all tasks.

    `deficit` is the mass that clusters lost, and `expansion` the mass that they gained. Noise makes
    both positive, so read `deficit_excess` and `expansion_excess`: each less its floor. Neither
    says which arm is narrower; `diversity_loss` (a's diversity less b's) does.

    Args:
        replicate: an independent rerun of `a`, at least as large as `b`, from which the floors are
            measured. Without it they are the mean over all reassignments of outputs to the arms.
        uncertain: "unresolved" counts blank and `uncertain` labels as UNRESOLVED; "exclude" leaves
            them out and counts them in `n_pending`. By default they are refused.
        missing: "drop" leaves out the tasks that an arm lacks, and counts them in `n_dropped`.
        p_values: False skips the per-task tests, which `infer` does not need.
        n_resamples, rng: for tasks too large to test exactly; `p_method` says which they are.
    """
    check_drop(missing)
    Analysis(rng=rng, n_resamples=n_resamples)  # checks both
    roles = {"a": a, "b": b} | ({} if replicate is None else {"replicate": replicate})
    read = read_outputs(outputs, uncertain, roles)
    kept = shared_tasks(read, ~read.is_pending, missing)
    counts = count_arms(read, ~read.is_pending, kept)
    n_tasks = len(counts.tasks)

    if replicate is None:
        deficit_floor = expansion_floor = permutation_floor(counts)
    else:
        refuse_small_replicate(counts, _REPLICATE, B, read.arm)
        deficit_floor, expansion_floor = replicate_floors(counts, _REPLICATE)
    gap, scale = counts.gap(A, B), counts.size[A] * counts.size[B]
    lost, gained = counts.per_task(np.maximum(gap, 0)), counts.per_task(np.maximum(-gap, 0))
    columns = {
        "task": counts.tasks,
        **role_columns(read, roles, n_tasks),
        **with_floor("deficit", lost / scale, deficit_floor),
        **with_floor("expansion", gained / scale, expansion_floor),
        "floor_method": "permutation" if replicate is None else "replicate",
        **(shift_p_values(counts, lost, gained, generator(rng), n_resamples) if p_values else {}),
        **_arm_by_arm(counts),
        **read.pending_columns(kept),
        "n_dropped": np.full(n_tasks, np.count_nonzero(~kept)),
    }
    return result_table(columns)


def _arm_by_arm(counts: Counts) -> dict[str, object]:
    """Each arm's size, reserved masses and diversity, led by how they changed."""
    spread = np.array([gini_simpson(counts.task, row, len(counts.tasks)) for row in counts.count])
    unmapped, unresolved = counts.unmapped / counts.size, counts.unresolved / counts.size
    columns: dict[str, object] = {
        "diversity_loss": spread[A] - spread[B],
        "unmapped_gain": unmapped[B] - unmapped[A],
        "unresolved_gain": unresolved[B] - unresolved[A],
    }
    sides = {"n": counts.size, "unmapped": unmapped, "unresolved": unresolved, "diversity": spread}
    for name, values in sides.items():
        columns |= {f"{name}_a": values[A], f"{name}_b": values[B]}
    return columns
