"""Outputs and judgments: masses, shift, diversity, recovery lift and representation."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from scipy import stats

from benchmarks.harness import DATA, Case
from receiptstats import outputs as ours
from receiptstats.datasets.outputs import simulated_judgments, simulated_outputs, simulated_probes

ARMS = ("base", "tuned")
PROBES = (*ARMS, "probe", "reread")
RESERVED = ["UNMAPPED", "UNRESOLVED", ""]
SCIPY = "vectorised scipy.stats.permutation_test"


def counts_by_row(codes, n_labels):
    """Label counts along the last axis, with one bincount for all resamples."""
    rows = codes.reshape(-1, codes.shape[-1])
    flat = (rows + n_labels * np.arange(len(rows))[:, None]).ravel()
    return np.bincount(flat, minlength=n_labels * len(rows)).reshape(*codes.shape[:-1], n_labels)


def tasks_as_codes(outputs, arms):
    """For each task: which labels are semantic, and each arm's labels as codes."""
    for _, rows in outputs[outputs.arm.isin(arms)].groupby("task"):
        codes, labels = pd.factorize(rows.cluster)
        yield ~labels.isin(RESERVED), [codes[rows.arm == arm] for arm in arms]


def greater(samples, statistic, kind):
    options = {"vectorized": True, "alternative": "greater", "rng": 0}
    return stats.permutation_test(samples, statistic, permutation_type=kind, **options).pvalue


def scipy_shift(outputs, a, b):
    """The p-value of the deficit alone, which is less than `shift` does."""

    def deficit(x, y, axis, semantic):
        in_a, in_b = counts_by_row(x, len(semantic)), counts_by_row(y, len(semantic))
        return np.maximum(in_a * y.shape[-1] - in_b * x.shape[-1], 0) @ semantic

    return [
        greater(codes, partial(deficit, semantic=semantic), "independent")
        for semantic, codes in tasks_as_codes(outputs, [a, b])
    ]


def scipy_lift(outputs):
    def lift(probe, control, axis, in_a, in_b):
        def refilled(x):
            return np.clip(counts_by_row(x, len(in_b)) - in_b, 0, np.maximum(in_a - in_b, 0))

        return (refilled(probe) - refilled(control)).sum(axis=-1)

    p_values = []
    for semantic, (a, b, *pair) in tasks_as_codes(outputs, PROBES):
        in_a, in_b = counts_by_row(a, len(semantic)), counts_by_row(b, len(semantic))
        p_values.append(greater(pair, partial(lift, in_a=in_a, in_b=in_b), "samples"))
    return p_values


def pandas_masses(outputs):
    counts = outputs.groupby(["task", "arm", "cluster"]).size()
    return (counts / counts.groupby(["task", "arm"]).transform("sum")).reset_index(name="mass")


def pandas_movers(outputs):
    both = outputs[outputs.arm.isin(ARMS)]
    counts = both.groupby(["task", "cluster", "arm"]).size().unstack(fill_value=0)
    mass = counts / counts.groupby("task").transform("sum")
    moved = (mass.base - mass.tuned).sort_values(key=abs, ascending=False)
    return moved.reset_index(name="difference")


def pandas_diversity(outputs):
    """The Gini–Simpson index alone, which is less than `diversity` does."""
    counts = outputs[~outputs.cluster.isin(RESERVED)].groupby(["task", "arm", "cluster"]).size()
    n = counts.groupby(["task", "arm"]).sum()
    alike = (counts * (counts - 1)).groupby(["task", "arm"]).sum()
    return (1 - alike / (n * (n - 1))).reset_index(name="diversity")


def pandas_representation(judgments):
    shares = judgments.groupby(["task", "arm", "distractor"]).represented.mean().unstack()
    return (shares[False] - shares[True]).reset_index(name="net_coverage")


def pandas_sheet(pool):
    sheets = []
    for task, rows in pool.groupby("task"):
        others = pool[pool.task != task].sample(len(rows), random_state=0).assign(task=task)
        mixed = pd.concat([rows.assign(distractor=False), others.assign(distractor=True)])
        sheets.append(mixed.sample(frac=1, random_state=0))
    return pd.concat(sheets)


def same(column):
    def check(mine, theirs):
        values = (np.sort(table[column].dropna()) for table in (mine, theirs))
        np.testing.assert_allclose(*values, atol=1e-12)

    return check


def same_p_values(column):
    # SciPy samples 9,999 times, so its p-values have a standard error of up to 0.005.
    return lambda mine, theirs: np.testing.assert_allclose(mine[column], theirs, atol=0.03)


def same_pools(mine, theirs):
    assert (
        mine.key.groupby(["task", "distractor"])
        .size()
        .equals(theirs.groupby(["task", "distractor"]).size())
    )


def many_clusters(n_tasks, n_samples, n_labels):
    """Two equal arms, with a long tail of labels that belong to one task each."""
    task, arm, sample = np.indices((n_tasks, 2, n_samples)).reshape(3, -1)
    label = (n_labels * np.random.default_rng(0).random(len(task)) ** 3).astype(int)
    cluster = (task * n_labels + label).astype(str)
    columns = {"task": task.astype(str), "arm": np.take(ARMS, arm), "sample": sample}
    return pd.DataFrame(columns | {"cluster": cluster})


def calls(n_tasks, n_samples):
    """Each public call on a simulated study: its name, ours, the alternative, and the check."""
    outputs = simulated_outputs(n_tasks=n_tasks, n_samples=n_samples)
    probes = simulated_probes(n_tasks=n_tasks, n_samples=n_samples)
    judgments = simulated_judgments(n_tasks=n_tasks)
    pool = pd.DataFrame({"task": np.arange(8 * n_tasks) // 8, "cluster": np.arange(8 * n_tasks)})
    for call, table, arms, other, check in [
        (ours.masses, outputs, (), pandas_masses, same("mass")),
        (ours.movers, outputs, ARMS, pandas_movers, same("difference")),
        (ours.diversity, outputs, (), pandas_diversity, same("diversity")),
        (ours.representation, judgments, (), pandas_representation, same("net_coverage")),
        (ours.mix_distractors, pool.astype(str), (), pandas_sheet, same_pools),
        (ours.shift, outputs, ARMS, lambda t: scipy_shift(t, *ARMS), same_p_values("p_deficit")),
        (ours.recovery_lift, probes, PROBES, scipy_lift, same_p_values("p_value")),
    ]:
        yield call.__name__, partial(call, table, *arms), partial(other, table), check


def shift_case(work, outputs, a, b):
    mine = partial(ours.shift, outputs, a, b, uncertain="unresolved")
    theirs = partial(scipy_shift, outputs, a, b)
    return Case(f"shift, {work}", mine, SCIPY, theirs, same_p_values("p_deficit"), 20)


def cases() -> Iterator[Case]:
    tests = {"shift": 20, "recovery_lift": 5}
    for name, mine, theirs, check in calls(40, 4):
        against = SCIPY if name in tests else "pandas"
        yield Case(f"{name}, 40 tasks × 4 outputs", mine, against, theirs, check, 1)
    for (name, mine, theirs, check), larger in zip(calls(50, 80), calls(500, 80), strict=True):
        against = SCIPY if name in tests else "pandas"
        yield Case(f"{name}, 50 × 80", mine, against, theirs, check, tests.get(name, 2))
        yield Case(f"{name}, 500 × 80", larger[1], "a tenth of it", mine, None, 1 / 12)

    yield shift_case("5 × 80, about 70 clusters a task", many_clusters(5, 80, 150), *ARMS)
    for n_tasks, n_samples, n_labels in [(10_000, 10, 20), (1, 50_000, 50_000)]:
        large = partial(ours.shift, many_clusters(n_tasks, n_samples, n_labels), *ARMS)
        work = f"shift, {n_tasks:,} × {n_samples:,}, labels of their own"
        yield Case(work, large, "itself without p-values", partial(large, p_values=False), None)
    if DATA:
        yield from real_cases()


def first_tasks(outputs, n_tasks):
    return outputs[outputs.task.isin(outputs.task.unique()[:n_tasks])]


def real_cases() -> Iterator[Case]:
    """SciPy gets only the first tasks: it would need minutes for all of them."""
    read = partial(pd.read_csv, keep_default_na=False, dtype={"cluster": str})
    aime = read(DATA / "best_of_infinity/aime.csv.gz")
    yield shift_case("AIME, 10 × 80", first_tasks(aime, 10), "Qwen3-4B", "Qwen3-14B")

    crux = read(DATA / "cruxeval_output/samples.csv.gz")
    a, b = (f"deepseek-{kind}-6.7b_T0.8" for kind in ("base", "instruct"))
    yield shift_case("CRUXEval, 30 × 10", first_tasks(crux, 30), a, b)
    whole, tenth = (
        partial(ours.shift, part, a, b, uncertain="unresolved")
        for part in (crux, first_tasks(crux, 80))
    )
    yield Case("shift, CRUXEval, 800 × 10", whole, "a tenth of it", tenth, None, 1 / 12)
    mine = partial(ours.diversity, crux, uncertain="unresolved")
    theirs = partial(pandas_diversity, crux)
    yield Case("diversity, CRUXEval, 24 arms", mine, "pandas", theirs, same("diversity"), 2)
