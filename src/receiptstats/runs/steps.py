"""The steps of an events table, and the first and last times in each run."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from receiptstats.arrays import Bools, Floats, Ints
from receiptstats.errors import ReceiptsError, show
from receiptstats.runs.grouping import Grouping, duplicate_rows
from receiptstats.tables import name_rows, numbers

# Given row positions and their runs, which of those rows count.
RowFilter: TypeAlias = Callable[[Ints, Ints], Bools]

_BLOCK_ROWS = 1 << 18  # Scratch arrays of this size stay in the processor's cache.
_LATEST = 2**53  # Floats tell whole numbers apart up to here.


class Steps:
    """Checked times, with no two rows of a run at the same one."""

    def __init__(self, events: pd.DataFrame, grouping: Grouping, time: NDArray[Any]) -> None:
        self.run = grouping.run_of_row
        self.n_runs = grouping.n_runs
        self.time = time
        self.last = self._last_if_in_order(grouping.starts)
        if not len(self.last):
            last = np.zeros(self.n_runs, dtype=time.dtype)
            np.maximum.at(last, self.run, time)
            self.last = last.astype(np.float64)
            self._refuse_duplicates(events)

    def first(self, on: Bools, only: RowFilter | None = None) -> Floats:
        """Each run's first time among the rows that are `on`; inf for never."""
        never = np.iinfo(self.time.dtype).max
        first = np.full(self.n_runs, never, dtype=self.time.dtype)
        for start in range(0, len(on), _BLOCK_ROWS):
            rows = np.flatnonzero(on[start : start + _BLOCK_ROWS])
            rows += start
            runs = self.run.take(rows)
            if only is not None:
                counts = np.flatnonzero(only(rows, runs))
                rows, runs = rows.take(counts), runs.take(counts)
            np.minimum.at(first, runs, self.time.take(rows))
        return np.where(first == never, np.inf, first)

    def _last_if_in_order(self, starts: Ints | None) -> Floats:
        """Last times if each run is one stretch of rising times, which rules out duplicates."""
        if starts is None or len(starts) != self.n_runs:
            return np.empty(0)
        ends = np.append(starts[1:], len(self.time)) - 1
        rising = self.time[1:] > self.time[:-1]
        rising[ends[:-1]] = True
        if not rising.all():
            return np.empty(0)
        last = np.empty(self.n_runs)
        last[self.run[ends]] = self.time[ends]
        return last

    def _refuse_duplicates(self, events: pd.DataFrame) -> None:
        spans = self.last + 1
        if spans.sum() <= 8 * len(self.time):
            # Give each (run, time) a cell of its own, and count the cells that are hit.
            first_cell = (np.cumsum(spans) - spans).astype(np.intp)
            hit = np.zeros(int(spans.sum()), dtype=bool)
            for start in range(0, len(self.time), _BLOCK_ROWS):
                block = slice(start, start + _BLOCK_ROWS)
                hit[first_cell.take(self.run[block]) + self.time[block]] = True
            if np.count_nonzero(hit) == len(self.time):
                return
        elif spans.max() * self.n_runs < 2**62:
            cells = self.run * np.int64(spans.max()) + self.time
            cells.sort()
            if (cells[1:] != cells[:-1]).all():
                return
        repeats = np.flatnonzero(pd.DataFrame({"run": self.run, "time": self.time}).duplicated())
        if len(repeats):
            raise duplicate_rows(events, repeats)


def whole_times(events: pd.DataFrame) -> NDArray[Any]:
    """The `time` column in the narrowest integers that hold it, which are faster to scan."""
    column = events["time"]
    if column.dtype.kind in "bmM":
        raise ReceiptsError(
            f"Column 'time' must count steps from 0, but holds {column.dtype} values. Number each "
            "run's steps in order: sort by time, then groupby(['arm', 'task', 'run']).cumcount()."
        )
    if column.dtype.kind in "iu" and not column.hasnans:
        time = column.to_numpy()
    else:
        time = numbers(events, "time", "whole numbers")
        _refuse_times(events, np.isnan(time), "is blank")
        _refuse_times(events, time != np.floor(time), "is fractional")
    if time.min() < 0:
        _refuse_times(events, time < 0, "is negative")
    latest = time.max()
    if latest >= _LATEST:
        _refuse_times(events, time >= _LATEST, "is too large")
    narrowest = next(t for t in (np.int16, np.int32, np.int64) if latest < np.iinfo(t).max)
    return time.astype(narrowest, copy=False)


def _refuse_times(events: pd.DataFrame, wrong: Bools, fault: str) -> None:
    if wrong.any():
        rows = np.flatnonzero(wrong)
        raise ReceiptsError(
            f"Column 'time' {fault} ({show(events['time'].iloc[rows[0]])}) at "
            f"{name_rows(events, rows)}. Times are whole numbers from 0: number each run's steps."
        )
