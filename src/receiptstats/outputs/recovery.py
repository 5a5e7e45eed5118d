"""Whether a probe brings back lost mass better than a neutral re-read does."""

from collections import Counter

import numpy as np
import pandas as pd

from receiptstats.arrays import Floats, Ints
from receiptstats.outputs.counts import Counts, count_arms, sum_by
from receiptstats.outputs.floors import (
    A,
    B,
    permutation_floor,
    refuse_small_replicate,
    stand_in,
    with_floor,
)
from receiptstats.outputs.pairs import CONTROL, RECOVERY, Pairs, match_pairs
from receiptstats.outputs.swaps import NOWHERE, Swaps, swap_p_value
from receiptstats.outputs.table import (
    Drop,
    Outputs,
    Uncertain,
    check_drop,
    read_outputs,
    role_columns,
)
from receiptstats.stats.analysis import N_RESAMPLES, Analysis, Rng, generator
from receiptstats.tables import numbers, require, result_table

_REPLICATE = 4


def recovery_lift(
    outputs: pd.DataFrame,
    a: object,
    b: object,
    recovery: object,
    control: object,
    replicate: object = None,
    *,
    uncertain: Uncertain = None,
    missing: Drop = None,
    p_values: bool = True,
    n_resamples: int = N_RESAMPLES,
    rng: Rng = None,
) -> pd.DataFrame:
    """How much more of the deficit from `a` to `b` a probe refills than a control, per task.

    Each output of `b` is continued by the arm `recovery` and by the arm `control`; both rows carry
    their parent's `sample`. `lift` is `recovery_mass` − `control_mass`. It shows that the probe
    beats the control, not that anything was lost: read it with `deficit_excess`, as `infer` does.
    The `_changed` and `_tokens` columns show whether the two made a like effort.

    Args:
        replicate: an independent rerun of `b`, at least as large as `a`. Adds `lift_floor`, the
            lift with that rerun in a's place, and `lift_excess`.
        uncertain: as in `shift`; "exclude" leaves out an uncertain output's whole pair and parent.
        missing: "drop" leaves out half pairs with their parents (`n_broken_pairs`), and tasks that
            an arm lacks. `n_dropped` is the table's total of such pairs and tasks.
        p_values: False skips the per-task tests, which `infer` does not need.
        n_resamples, rng: for tasks too large to test exactly; `p_method` says which they are.
    """
    check_drop(missing)
    Analysis(rng=rng, n_resamples=n_resamples)  # checks both
    roles = {"a": a, "b": b, "recovery": recovery, "control": control}
    roles |= {} if replicate is None else {"replicate": replicate}
    read = read_outputs(outputs, uncertain, roles)
    require(read.table, ["sample"], "outputs")
    pairs = match_pairs(read, missing)
    counts = count_arms(read, pairs.usable, pairs.kept)
    n_tasks, scale = len(counts.tasks), counts.size[A] * counts.size[B]

    lost = np.maximum(counts.gap(A, B), 0)
    by_probe, by_control = (
        counts.per_task(_refilled(counts, slice(None), counts.count[arm], lost))
        for arm in (RECOVERY, CONTROL)
    )
    lift = by_probe - by_control
    lifts = {"lift": lift / scale}
    if replicate is not None:
        refuse_small_replicate(counts, _REPLICATE, A, read.arm)
        lifts = with_floor("lift", lift / scale, _lift_floor(counts))
    n_broken = pairs.n_broken[pairs.kept]
    columns = {
        "task": counts.tasks,
        **role_columns(read, roles, n_tasks),
        **with_floor("deficit", counts.per_task(lost) / scale, permutation_floor(counts)),
        "recovery_mass": by_probe / scale,
        "control_mass": by_control / scale,
        **lifts,
        **(_p_values(counts, pairs, lost, lift, generator(rng), n_resamples) if p_values else {}),
        **_effort(read, pairs),
        "n_a": counts.size[A],
        "n_pairs": counts.size[B],
        "n_broken_pairs": n_broken,
        **read.pending_columns(pairs.kept),
        "n_dropped": np.full(n_tasks, np.count_nonzero(~pairs.kept) + n_broken.sum()),
    }
    return result_table(columns)


def _refilled(counts: Counts, entry: Ints | slice, count: Ints, lost: Ints) -> Ints:
    """The part of the lost mass that a probe with this count brings back, times n_a × n_b."""
    gained = (count - counts.count[B, entry]) * counts.size[A, counts.task[entry]]
    return np.minimum(np.maximum(gained, 0), lost)


def _lift_floor(counts: Counts) -> Floats:
    def lift(entry: Ints, count_a: Ints) -> Ints:
        size, count = counts.size[:2, counts.task[entry]], counts.count[:, entry]
        lost = np.maximum(count_a * size[B] - count[B] * size[A], 0)
        by_probe = _refilled(counts, entry, count[RECOVERY], lost)
        return by_probe - _refilled(counts, entry, count[CONTROL], lost)

    return stand_in(counts, _REPLICATE, A, lift)


def _p_values(
    counts: Counts, pairs: Pairs, lost: Ints, lift: Floats, rng: np.random.Generator, n_draws: int
) -> dict[str, object]:
    ends = counts.entry_of_row[np.array([pairs.probe, pairs.control])]
    ends = ends[:, ends[0] != ends[1]]
    # A cluster's count in the probe is `fixed`, plus between 0 and `free` from the swaps.
    free = np.bincount(ends[ends >= 0], minlength=len(lost))
    fixed = (counts.count[RECOVERY] + counts.count[CONTROL] - free) // 2
    starts = np.cumsum(free + 1) - (free + 1)
    entry = np.repeat(np.arange(len(lost)), free + 1)
    won = np.arange(len(entry)) - starts[entry]
    refilled = _refilled(counts, entry, fixed[entry] + won, lost[entry])
    lifts = refilled - refilled[(starts + free)[entry] - won]

    matters = np.append(lifts[starts] != 0, False)
    ends = np.sort(np.where(matters[ends], ends, NOWHERE), axis=0)
    bundles: list[Counter[tuple[int, int]]] = [Counter() for _ in range(len(lift))]
    task = counts.task.tolist()
    for labels, n in Counter(zip(*ends[:, ends[1] != NOWHERE].tolist(), strict=True)).items():
        bundles[task[labels[1]]][labels] = n
    tests = [
        swap_p_value(Swaps(of_task, lifts, starts), int(observed), rng, n_draws)
        for of_task, observed in zip(bundles, lift, strict=True)
    ]
    return {"p_value": [p for p, _ in tests], "p_method": [method for _, method in tests]}


def _effort(outputs: Outputs, pairs: Pairs) -> dict[str, Floats]:
    """Each probe's share of labels unlike the parent's, and its mean tokens if all are known."""
    task, label = outputs.task.codes[pairs.parent], outputs.cluster.codes
    n_pairs = np.bincount(task, minlength=outputs.task.size)[pairs.kept]
    tokens = np.full(len(label), np.nan)
    if "output_tokens" in outputs.table:
        tokens = numbers(outputs.table, "output_tokens")
    per_pair = {
        "recovery_changed": label[pairs.probe] != label[pairs.parent],
        "control_changed": label[pairs.control] != label[pairs.parent],
        "recovery_tokens": tokens[pairs.probe],
        "control_tokens": tokens[pairs.control],
    }
    return {
        name: sum_by(task, values, outputs.task.size)[pairs.kept] / n_pairs
        for name, values in per_pair.items()
    }
