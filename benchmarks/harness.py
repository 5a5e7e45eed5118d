"""Side-by-side timing. Each `speed_*.py` module has a `cases()` that yields `Case`s."""

import gc
import os
import threading
import time
import tracemalloc
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa

DATA = Path(os.environ["RECEIPTSTATS_DATA"]) if os.environ.get("RECEIPTSTATS_DATA") else None


@dataclass(frozen=True)
class Case:
    """One piece of work, done by us and by an alternative."""

    work: str
    ours: Callable[[], Any]
    against: str
    theirs: Callable[[], Any]
    # Raises unless both sides give the same answer. None only where they do different work.
    check: Callable[[Any, Any], None] | None
    # The least their time / our time should be; 1 / 3 reads "at most three times the cost".
    target: float | None = None


@dataclass(frozen=True)
class Timing:
    ours: float
    theirs: float
    peak_mb: float

    @property
    def ratio(self) -> float:
        return self.theirs / self.ours


def measure(case: Case, seconds: float = 1.0) -> Timing:
    """The best time of each side, taken in turns so that both meet the same machine."""
    answers = case.ours(), case.theirs()
    if case.check:
        case.check(*answers)
    del answers
    ours, theirs = [], []
    start = time.perf_counter()
    while len(ours) < 3 or (time.perf_counter() - start < seconds and len(ours) < 200):
        ours.append(_seconds(case.ours))
        theirs.append(_seconds(case.theirs))
    return Timing(min(ours), min(theirs), peak_mb(case.ours))


def peak_mb(work: Callable[[], Any]) -> float:
    """Peak extra memory: NumPy's and Python's, traced, plus Arrow's, sampled each millisecond."""
    gc.collect()
    arrow = [pa.total_allocated_bytes()]
    done = threading.Event()

    def watch() -> None:
        while not done.wait(0.001):
            arrow.append(pa.total_allocated_bytes())

    watcher = threading.Thread(target=watch)
    watcher.start()
    tracemalloc.start()
    try:
        work()
        traced = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
        done.set()
        watcher.join()
    return (traced + max(arrow) - arrow[0]) / 1e6


def _seconds(work: Callable[[], Any]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start
