"""From Parquet to rates on two workers of 2 GB: `python -m benchmarks.hundred_million`.

Times 10 and 100 million simulated events, then the larger again with a worker killed midway. The
files go to a temporary folder (about 1 GB), and runs straddle them. Every result is checked
against counts that pandas made while the files were written.
"""

import argparse
import os
import signal
import sys
import threading
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import dask.dataframe as dd
import pandas as pd
import psutil
from distributed import Client, LocalCluster

import receiptstats as rs
from benchmarks import studies

PROTOCOL = rs.Protocol(horizon=40, saturation=0.9, repeats=5)
FILE_ROWS = 1_000_000
CARRIED_OVER = 7  # Rows that go to the next file, so that each boundary cuts a run.


def write_study(folder: Path, n_files: int) -> pd.DataFrame:
    """Write about a million events a file, and return the counts that rates must give."""
    pool = studies.events(2 * FILE_ROWS // 600)  # 4 arms × 5 runs × 30 steps a task
    codes, tasks = pd.factorize(pool["task"])
    counts, left_over = [], pool.iloc[:0]
    for file in range(n_files):
        # Each file takes another half of the pool's tasks, under names of its own.
        events = pool[(codes + 37 * file) % len(tasks) < len(tasks) // 2]
        events = events.assign(task=events["task"] + f"-{file}")
        rates = rs.predicates(events, PROTOCOL).receipts.rates()
        counts.append(rates.set_index(["arm", "metric"])[["count", "n_runs"]])
        stop = len(events) - (CARRIED_OVER if file < n_files - 1 else 0)
        pd.concat([left_over, events[:stop]]).to_parquet(folder / f"{file:04}.parquet", index=False)
        left_over = events[stop:]
    return sum(counts[1:], counts[0])


def analyse(client: Client, files: list[Path], kill_after: float | None = None) -> tuple:
    """The rates, the seconds taken, and the most memory of any worker and of this process."""
    done, peaks, killed = threading.Event(), [0, 0], []
    nannies = list(client.cluster.workers.values())
    start = time.perf_counter()

    def watch() -> None:
        while not done.wait(0.1):
            if kill_after and not killed and time.perf_counter() - start > kill_after:
                killed.append(nannies[0].pid)
                os.kill(killed[0], signal.SIGKILL)
            peaks[0] = max(peaks[0], *(resident(nanny.pid) for nanny in nannies))
            peaks[1] = max(peaks[1], resident(os.getpid()))

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        rates = dd.read_parquet(files).receipts.predicates(PROTOCOL).receipts.rates()
    finally:
        done.set()
        watcher.join()
    assert killed or not kill_after, "It ended before the worker was lost."
    return rates, time.perf_counter() - start, *peaks


def resident(pid: int | None) -> int:
    try:
        return psutil.Process(pid).memory_info().rss if pid else 0
    except psutil.NoSuchProcess:
        return 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--millions", type=int, default=100, help="the larger study's events")
    millions = parser.parse_args().millions
    options = {"n_workers": 2, "threads_per_worker": 1, "memory_limit": "2GB", "host": "127.0.0.1"}
    pages = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with TemporaryDirectory() as scratch:
        folders = {size: Path(scratch, str(size)) for size in (millions // 10, millions)}
        expected = {}
        for size, folder in folders.items():
            folder.mkdir()
            expected[size] = write_study(folder, size)
        with (
            LocalCluster(dashboard_address=None, scheduler_kwargs=pages, **options) as cluster,
            Client(cluster) as client,
        ):

            def report(size: int, kill_after: float | None = None) -> tuple[pd.DataFrame, float]:
                files = sorted(folders[size].iterdir())
                before = sum(client.run(time.process_time).values())
                rates, seconds, worker, own = analyse(client, files, kill_after)
                busy = sum(client.run(time.process_time).values()) - before
                counts = rates.set_index(["arm", "metric"])[["count", "n_runs"]]
                assert counts.to_dict() == expected[size].to_dict()
                n_events = len(dd.read_parquet(files))
                cells = [f"{n_events:,}", "yes" if kill_after else "no", f"{seconds:.1f}"]
                cells.append("" if kill_after else f"{busy:.1f}")  # A lost worker's is lost too.
                print(f"| {' | '.join(cells)} | {worker / 1e9:.2f} | {own / 1e9:.2f} |", flush=True)
                return rates, seconds

            analyse(client, sorted(folders[millions // 10].iterdir())[:2])  # Workers import here.
            print("| events | worker lost | seconds | workers' CPU | worker GB | client GB |")
            print("| --: | --- | --: | --: | --: | --: |")
            _, first = report(millions // 10)
            rates, large = report(millions)
            small = (first + report(millions // 10)[1]) / 2  # The machine's load may have drifted.
            again, _ = report(millions, kill_after=large / 2)
    pd.testing.assert_frame_equal(again, rates, check_exact=True)
    print(f"\nTen times the events took {large / small:.1f} times as long; the limit is 12.")
    print("The rates are identical with a worker lost.")
    sys.exit(large / small > 12)


if __name__ == "__main__":
    main()
