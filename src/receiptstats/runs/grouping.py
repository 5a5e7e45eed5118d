"""Which run each row of an events table belongs to, found without sorting the rows."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from receiptstats.arrays import Bools, Ints
from receiptstats.errors import ReceiptsError
from receiptstats.runs.threads import run_all
from receiptstats.tables import Key, arm_key, combine, encode, name_rows, yes_no

_PROBE_ROWS = 2048


@dataclass(frozen=True)
class Grouping:
    """The runs of an events table, numbered in the order of their sorted keys."""

    keys: dict[str, Key]  # arm, task and, if runs have labels, run; one entry per run
    run_of_row: Ints
    # The first row of each stretch of rows of one run. None if the rows are scattered.
    starts: Ints | None

    @property
    def n_runs(self) -> int:
        return len(self.keys["arm"].codes)


def group_rows(events: pd.DataFrame) -> Grouping:
    """Number the runs. A run's steps lie together, so keys are read only where they change."""
    names = [name for name in ("arm", "task", "run") if name in events]
    starts = _stretch_starts(events, names) if "time" in events else None
    keys = run_all({name: partial(_key, events, name, starts) for name in names}, len(events))
    n_heads = len(keys["task"].codes)
    keys = {"arm": keys.get("arm") or arm_key(pd.DataFrame(index=range(n_heads))), **keys}
    if "time" in events and "run" not in keys:
        keys["run"] = Key(np.zeros(n_heads, dtype=np.intp), pd.Index([0]))
    ids, n_runs = _number_runs(events, keys)
    head_of_run = np.empty(n_runs, dtype=np.intp)
    head_of_run[ids] = np.arange(n_heads)
    run_of_row = ids.astype(np.int32)
    if starts is not None:
        run_of_row = np.repeat(run_of_row, np.diff(starts, append=len(events)))
    keys = {name: Key(key.codes[head_of_run], key.labels) for name, key in keys.items()}
    return Grouping(keys, run_of_row, starts)


def changes(column: pd.Series) -> Bools:
    """Where a row may differ from the one before it. True at the first row."""
    values: Any = column.array
    if isinstance(column.dtype, pd.CategoricalDtype):
        values = values.codes
    elif column.dtype == object:
        values = comparable(column)
    elif isinstance(column.dtype, np.dtype):
        values = column.to_numpy()
    differs = values[1:] != values[:-1]
    if not isinstance(differs, np.ndarray):
        differs = differs.to_numpy(dtype=bool, na_value=True)
    return np.concatenate(([True], differs))


def comparable(column: pd.Series) -> Ints:
    """Integers that are equal where the column's values are; dicts and lists included."""
    try:
        return pd.factorize(column)[0]
    except (TypeError, NotImplementedError):
        return pd.factorize(np.array([repr(value) for value in column], dtype=object))[0]


def _stretch_starts(events: pd.DataFrame, names: list[str]) -> Ints | None:
    if len(events) > 8 * _PROBE_ROWS:
        middle = slice(len(events) // 2, len(events) // 2 + _PROBE_ROWS)
        probe = np.logical_or.reduce([changes(events[name].iloc[middle]) for name in names])
        if probe.mean() > 0.7:
            return None
    jobs = {name: partial(changes, events[name]) for name in names}
    changed, *others = run_all(jobs, len(events)).values()
    for other in others:
        changed |= other
    return np.flatnonzero(changed)


def _key(events: pd.DataFrame, name: str, rows: Ints | None) -> Key:
    """Only a run that its log declares as missing may lack a task or a label."""
    key = encode(events, name, rows=rows, blank_ok=name != "arm" and "missing" in events)
    if key.codes.min() < 0:
        blank = np.flatnonzero(key.codes < 0)
        blank = blank if rows is None else rows[blank]
        encode(events, name, rows=blank[~yes_no(events, "missing")[0][blank]])
    return key


def _number_runs(events: pd.DataFrame, keys: dict[str, Key]) -> tuple[Ints, int]:
    parts = list(keys.values())
    nameless = np.logical_or.reduce([key.codes < 0 for key in parts])
    if "run" not in keys or nameless.any():
        # Each row that has no full key is a run of its own.
        own = np.cumsum(nameless | ("run" not in keys)) * (nameless | ("run" not in keys))
        parts = [key.with_blank_last() for key in parts]
        parts.append(Key(own, pd.RangeIndex(len(own) + 1)))
    ids, n_runs = combine(parts)
    if "time" not in events and n_runs < len(ids):
        raise duplicate_rows(events, np.flatnonzero(pd.Index(ids).duplicated()))
    return ids, n_runs


def duplicate_rows(events: pd.DataFrame, rows: Ints) -> ReceiptsError:
    """The error for rows that repeat an earlier row's full key."""
    names = [name for name in ("arm", "task", "run", "time") if name in events]
    steps = "" if "time" in events else " If they are steps, number them in a 'time' column."
    return ReceiptsError(
        f"Duplicate rows have the same {', '.join(names)}: {name_rows(events, rows)}. That "
        "usually means a retry or a bad join. Drop the extra rows, or give each attempt its own "
        f"label in the 'run' column.{steps}"
    )
