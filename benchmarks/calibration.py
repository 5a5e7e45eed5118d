"""How often intervals cover the truth, on simulated studies.

Run `python -m benchmarks.calibration [PART...]`. The parts are grid, beyond, fixed, gate,
holm and evalstats. Each prints a Markdown table. Missing a pass mark exits with 1.
"""

import itertools
import sys
import warnings

import numpy as np
import pandas as pd

import receiptstats as rs
from benchmarks.designs import BACKGROUNDS, BEYOND, GRID, beta, fixed_designs, regression, reruns
from receiptstats.stats.analysis import Analysis
from receiptstats.stats.means import estimate_means

STUDIES = 20_000
MARGINS = (0.01, 0.02, 0.03, 0.05, 0.08, 0.1)
LEAST_COVERAGE = 0.92
MOST_WIDTH = 1.06  # times t's, in the regular designs


def coverage(sample, truth, method="calibrated", scope="family", n_resamples=999):
    """The share of intervals that hold the truth (an undefined one does not), and their width."""
    rng = np.random.default_rng(1)  # unlike a seed, it gives each study resamples of its own
    found = estimate_means(sample, Analysis(method, scope=scope, rng=rng, n_resamples=n_resamples))
    covered = (found.low <= truth) & (truth <= found.high)
    return covered.mean(), np.nanmean(found.high - found.low)


def studies(design, n_tasks, n_studies=STUDIES):
    return design.draw(np.random.default_rng(n_tasks), (n_studies, n_tasks))


def header(*names):
    row(*names)
    row("---", *["--:"] * (len(names) - 1))


def row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def shown(result):
    return f"{result[0]:.3f} / {result[1]:.3f}"


def grid():
    passed = True
    header("design", "tasks", "calibrated", "width ÷ t's", "t", "bootstrap", "wilson")
    for design, n_tasks in itertools.product(GRID, (30, 100)):
        sample = studies(design, n_tasks)
        ours, t = coverage(sample, design.truth), coverage(sample, design.truth, "t")
        resampled = studies(design, n_tasks, 2000)
        bootstrap = coverage(resampled, design.truth, "bootstrap")
        wilson = shown(coverage(sample, design.truth, "wilson")) if sample.is_rate else ""
        name, ratio = f"**{design.name}**" if design.regular else design.name, ours[1] / t[1]
        row(name, n_tasks, shown(ours), f"{ratio:.3f}", shown(t), shown(bootstrap), wilson)
        passed &= ours[0] >= LEAST_COVERAGE and (ratio <= MOST_WIDTH or not design.regular)
    return passed


def beyond():
    sizes = (10, 20, 30, 100)
    header("design", *(f"{n} tasks" for n in sizes))
    for design in BEYOND + [GRID[at] for at in (0, 5, 9, 12, 15, 16, 17, 18)]:
        samples = [studies(design, n_tasks) for n_tasks in sizes]
        pairs = [[coverage(s, design.truth, m)[0] for m in ("calibrated", "t")] for s in samples]
        row(design.name, *(f"{ours:.3f} ({t:.3f})" for ours, t in pairs))
    return True


def fixed():
    rng, sizes = np.random.default_rng(0), list(itertools.product((10, 30, 100), (2, 5)))
    worst = {}
    for n_tasks, runs in sizes:
        for name, sets in fixed_designs(rng, n_tasks).items():
            drawn = (reruns(rng, chances, runs, 4000) for chances in sets)
            found = [[coverage(*one, m, "fixed")[0] for m in ("calibrated", "t")] for one in drawn]
            worst.setdefault(name, []).append(np.min(found, axis=0))
    header("design", *(f"{n} tasks, K={runs}" for n, runs in sizes))
    for name, cells in worst.items():
        row(name, *(f"{ours:.3f} ({t:.3f})" for ours, t in cells))
    return True


def wrong_passes(design, n_tasks, n_studies):
    sample = studies(design, n_tasks, n_studies)
    analyses = Analysis(cautious=True), Analysis("t")  # The first decides a pass of rs.gate.
    lows = [estimate_means(sample, analysis).low for analysis in analyses]
    return np.mean(np.array(lows) > design.truth, axis=1)


def gate():
    """The worst cell is picked on few studies, then measured on more, to keep luck out of it."""
    passed = True
    header("run noise", "K", "calibrated", "at margin, tasks, offset", "t")
    sizes = (20, 30, 50, 100, 200, 500)
    cells = list(itertools.product(MARGINS, sizes, (0, 0.25)))
    for noise, runs in itertools.product(BACKGROUNDS, (1, 2, 4, 8, 64)):
        if noise == "none" and runs > 1:
            continue

        def measured(cell, n_studies, noise=noise, runs=runs):
            return wrong_passes(regression(cell[0], noise, runs, cell[2]), cell[1], n_studies)

        rough = np.array([measured(cell, 1500) for cell in cells])
        suspects = [cells[at] for at in {*np.argsort(-rough[:, 0])[:4], rough[:, 1].argmax()}]
        fine = np.array([measured(cell, STUDIES) for cell in suspects])
        where = ", ".join(map(str, suspects[fine[:, 0].argmax()]))
        row(noise, runs, f"{fine[:, 0].max():.3f}", where, f"{fine[:, 1].max():.3f}")
        passed &= fine[:, 0].max() <= 0.05
    return passed


def holm():
    """How often `compare` separates any two of several equal arms."""
    passed, n_studies, rng = True, 2000, np.random.default_rng(0)
    header("task chances", "K", "arms", "tasks", "studies with a false difference")
    kinds = [((2, 2), 5), ((0.3, 0.3), 1), ((0.05, 0.95), 8)]
    for (shape, runs), (n_arms, n_tasks) in itertools.product(kinds, [(5, 30), (15, 100)]):
        keys = [range(n_arms), range(n_tasks), range(runs)]
        table = pd.MultiIndex.from_product(keys, names=["arm", "task", "run"]).to_frame(index=False)
        wrong = 0
        for chances in beta(*shape)(rng, (n_studies, n_tasks)):
            table["verified"] = rng.random(len(table)) < chances[table["task"]]
            wrong += (rs.compare(table, "verified")["p_adjusted"] < 0.05).any()
        row(f"Beta{shape}".replace(" ", ""), runs, n_arms, n_tasks, f"{wrong / n_studies:.3f}")
        passed &= wrong / n_studies <= 0.05
    return passed


def as_runs(sample, study, rng):
    """One study in the long form that evalstats reads, each task's runs in a random order."""
    if not sample.arms:
        rows = [("a", task, 0, value) for task, value in enumerate(sample.values[study])]
    else:
        rows = [
            (arm, task, run, float(place < wins[study, task]))
            for arm, (wins, runs) in zip("ab", sample.arms, strict=False)
            for task, n in enumerate(runs[study])
            for run, place in enumerate(rng.permutation(n))
        ]
    return pd.DataFrame(rows, columns=["model", "item", "run", "score"])


def evalstats_interval(table):
    import evalstats

    is_pair = table["model"].nunique() == 2
    if not is_pair:  # it compares at least two arms, and gives each an interval of its own
        table = pd.concat([table, table.assign(model="b")])
    found = evalstats.compare(evalstats.load_from(table), factors="model").to_dict()
    ends = found["pairwise"][0] if is_pair else found["entities"]["a"]
    sign = -1 if is_pair and ends["a"] == "b" else 1
    return sorted([sign * ends["ci_low"], sign * ends["ci_high"]])


def evalstats():
    """Its default interval beside ours on the same studies: few, since it takes one at a time."""
    n_studies, rng = 150, np.random.default_rng(0)
    header("design", "tasks", "calibrated", "evalstats")
    for design, n_tasks in itertools.product(GRID, (30, 100)):
        sample = studies(design, n_tasks, n_studies)
        try:
            with warnings.catch_warnings(action="ignore"):
                ends = [evalstats_interval(as_runs(sample, at, rng)) for at in range(n_studies)]
            low, high = np.array(ends).T
            covered = (low <= design.truth) & (design.truth <= high)
            theirs = shown((covered.mean(), np.mean(high - low)))
        except ValueError as error:
            print(error, file=sys.stderr)
            theirs = "refused"
        row(design.name, n_tasks, shown(coverage(sample, design.truth)), theirs)
    return True


PARTS = {part.__name__: part for part in (grid, beyond, fixed, gate, holm, evalstats)}


def main():
    passed = True
    for name in sys.argv[1:] or PARTS:
        print(f"\n### {name}\n")
        passed &= PARTS[name]()
    sys.exit(0 if passed else 1)


if __name__ == "__main__":
    main()
