"""Start-up and the command line, each in a new process"""

import json
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks import studies
from benchmarks.harness import DATA, Case

RECEIPTS = Path(sys.executable).with_name("receipts")
BY_HAND = """
import sys, pandas as pd
from scipy import stats
new, old = (pd.read_csv(path).groupby("task").verified.mean() for path in sys.argv[1:])
print((new - old).mean(), *stats.ttest_rel(new, old).confidence_interval())
"""
PLAN_BY_HAND = """
from statsmodels.stats.power import TTestPower
print(TTestPower().solve_power(0.05 / 0.3, alpha=0.05, power=0.8))
"""


def run(*command):
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # Users do not compile pandas at each start.
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
    assert done.returncode in (0, 1, 3) and "Traceback" not in done.stderr, done.stderr
    return done.stdout


def python(code, *arguments):
    return partial(run, sys.executable, "-c", code, *arguments)


def receipts(*arguments):
    return partial(run, RECEIPTS, *arguments)


def same_estimate(ours, theirs):
    answer = json.loads(ours)
    row = answer["tables"]["compare"][0] if "tables" in answer else answer
    np.testing.assert_allclose(row["estimate"], float(theirs.split()[0]))


def same_size(ours, theirs):
    np.testing.assert_allclose(json.loads(ours)["n_required"], float(theirs), rtol=0.06)


def cases():
    libraries = "import pandas, xarray"
    yield Case(
        "`import receiptstats`",
        python("import receiptstats"),
        f"`{libraries}`",
        python(libraries),
        None,
        1 / 1.25,
    )
    yield Case(
        "`receipts --help`", receipts("--help"), "`import pandas`", python("import pandas"), None, 1
    )
    plan = receipts("plan", "--sd", 0.3, "--effect", 0.05, "--json")
    yield Case("`receipts plan`", plan, "statsmodels' formula", python(PLAN_BY_HAND), same_size, 1)
    with tempfile.TemporaryDirectory() as folder:
        for n_tasks in (40, 1000, 10_000):
            paths = [Path(folder, f"{name}.csv") for name in ("new", "old")]
            for path, (_, runs) in zip(
                paths, studies.runs(n_tasks, 4, 2).groupby("arm"), strict=True
            ):
                runs[["task", "run", "verified"]].to_csv(path, index=False)
            for name, options in (("gate", ["--margin", 0.02]), ("report", [])):
                ours, theirs = receipts(name, *paths, *options, "--json"), python(BY_HAND, *paths)
                work, target = f"`receipts {name}`, {n_tasks:,} tasks", 1 if n_tasks == 40 else None
                yield Case(work, ours, "a script's one t test", theirs, same_estimate, target)
        if DATA:
            page = Path(folder, "report.html")
            ours = receipts(
                *("report", DATA / "terminal_bench_2" / "trials.csv.gz", "--html", page),
                *("--column", "arm=submission", "--column", "run=job+trial_name"),
                *("--column", "error=exception_type", "--merge-tasks"),
            )
            ours()
            assert page.stat().st_size < 3e6
            work = f"The page for Terminal-Bench, 75 arms ({page.stat().st_size / 1e6:.1f} MB)"
            yield Case(work, ours, "`import seaborn`", python("import seaborn"), None, 1 / 5)
