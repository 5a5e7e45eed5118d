"""An outputs table, checked and turned into codes."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd

from receiptstats.arrays import Bools, Ints
from receiptstats.errors import ReceiptsError, check_choice, counted, show, some
from receiptstats.outputs.labels import UNCERTAIN, UNRESOLVED, encode_clusters
from receiptstats.tables import Key, arm_key, as_table, encode, refuse_duplicates, spelling_hint

Uncertain: TypeAlias = Literal["unresolved", "exclude"] | None
Drop: TypeAlias = Literal["drop"] | None

_COLUMNS = ("task", "arm", "sample", "cluster", "output_tokens")


@dataclass(frozen=True)
class Outputs:
    """The rows of the arms in use. A cluster code of UNCERTAIN marks an output to exclude."""

    table: pd.DataFrame
    task: Key
    arm: Key
    sample: Key | None
    cluster: Key

    @property
    def is_pending(self) -> Bools:
        return self.cluster.codes == UNCERTAIN

    def pending_columns(self, kept: Bools) -> dict[str, object]:
        """`n_pending` for the tasks kept and, if there are any, the total in those dropped."""
        elsewhere = int(self.n_pending[~kept].sum())
        columns: dict[str, object] = {"n_pending": self.n_pending[kept]}
        return columns | ({"n_pending_dropped": elsewhere} if elsewhere else {})

    @property
    def n_pending(self) -> Ints:
        """Each task's excluded outputs."""
        return np.bincount(self.task.codes[self.is_pending], minlength=self.task.size)


def read_outputs(
    table: pd.DataFrame, uncertain: Uncertain, roles: Mapping[str, object] | None = None
) -> Outputs:
    """Check a table. `roles` maps arguments to arms: only those are kept, coded in that order."""
    check_choice("uncertain", uncertain, (None, "unresolved", "exclude"))
    table = as_table(table, ["task", "arm", "cluster"] if roles else ["task", "cluster"], "outputs")
    arm = arm_key(table)
    if roles:
        table, arm = _select_arms(table, arm, roles)
    task = encode(table, "task")
    sample = encode(table, "sample") if "sample" in table else None
    if sample is not None:
        refuse_duplicates(
            table,
            [task, arm, sample],
            ["task", "arm", "sample"],
            "Keep one row for each output, or number the samples anew.",
        )
    cluster = encode_clusters(table["cluster"])
    is_uncertain = cluster.codes == UNCERTAIN
    if uncertain == "unresolved":
        cluster.codes[is_uncertain] = UNRESOLVED
    elif uncertain is None and is_uncertain.any():
        raise ReceiptsError(
            f"Column 'cluster' is blank or 'uncertain' for {counted(is_uncertain.sum(), 'output')}"
            f", in {name_tasks(task, task.codes[is_uncertain])}. Adjudicate them, or pass "
            'uncertain="unresolved" to count them as UNRESOLVED, or uncertain="exclude" to leave '
            "them out for now."
        )
    return Outputs(table, task, arm, sample, cluster)


def name_tasks(task: Key, codes: Ints) -> str:
    """ "task 'a'" or "tasks 'a', 'b' and 7 more", for codes that may repeat."""
    labels = task.labels.take(np.unique(codes))
    return f"task{'' if len(labels) == 1 else 's'} {some(labels, total=len(labels))}"


def check_drop(missing: object) -> None:
    """Refuse a `missing=` other than "drop": no number can stand in for an absent label."""
    check_choice("missing", missing, (None, "drop"))


def complete_tasks(has: Bools, task: Key, arms: pd.Index, missing: Drop, what: str) -> Bools:
    """The tasks that every arm has, given `has` as arms × tasks. Others are refused or dropped."""
    complete = np.asarray(has.all(axis=0))
    if complete.all() or (missing == "drop" and complete.any()):
        return complete
    gaps = [
        f"Arm {show(arms[at])} has no {what} for {name_tasks(task, np.flatnonzero(~has[at]))}."
        for at in np.flatnonzero(~has.all(axis=1))[:3]
    ]
    lacking = task.labels[~complete].tolist()
    way_out = 'Add them, or pass missing="drop" to leave out such tasks.'
    raise ReceiptsError(
        f"{spelling_hint(lacking, lacking)}{' '.join(gaps)} "
        f"{way_out if complete.any() else 'No task has every arm, so nothing can be compared.'}"
    )


def role_columns(outputs: Outputs, roles: Mapping[str, object], n_rows: int) -> dict[str, pd.Index]:
    """A column per role that holds its arm's label, so that figures and reports can name it."""
    return {role: outputs.arm.labels.take(np.full(n_rows, at)) for at, role in enumerate(roles)}


def _select_arms(
    table: pd.DataFrame, arm: Key, roles: Mapping[str, object]
) -> tuple[pd.DataFrame, Key]:
    role_of: dict[int, str] = {}
    for role, label in roles.items():
        first = role_of.setdefault(arm.find(label), role)
        if first != role:
            raise ReceiptsError(
                f"{first}= and {role}= both name the arm {show(label)}. Each needs an arm of its "
                "own, sampled separately."
            )
    chosen = list(role_of)
    position = np.full(arm.size, -1)
    position[chosen] = np.arange(len(chosen))
    codes = position[arm.codes]
    if len(chosen) < arm.size:
        rows = np.flatnonzero(codes >= 0)
        used = [name for name in _COLUMNS if name in table]
        if len(used) < len(table.columns):  # others may hold the outputs' whole text
            table = table[used]
        table, codes = table.take(rows), codes[rows]
    return table, Key(codes, arm.labels.take(chosen))
