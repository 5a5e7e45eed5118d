"""Running whole-array jobs side by side; NumPy and Arrow release the interpreter's lock."""

import os
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")

_FEWEST_ROWS = 100_000  # Below this, starting threads costs more than it saves.
_MOST_THREADS = 4  # The jobs are bound by memory, and each holds scratch arrays.


def run_all(jobs: Mapping[str, Callable[[], T]], n_rows: int) -> dict[str, T]:
    """Each job's result under its name. Of several errors, the first job's is raised."""
    if n_rows < _FEWEST_ROWS:
        return {name: job() for name, job in jobs.items()}
    with ThreadPoolExecutor(min(_MOST_THREADS, os.cpu_count() or 1)) as pool:
        futures = {name: pool.submit(job) for name, job in jobs.items()}
        return {name: future.result() for name, future in futures.items()}
