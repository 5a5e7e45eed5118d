"""The calls on runs, on simulated runs unless named

The alternatives are plain pandas and SciPy, which check no input and give t intervals. Our side
uses the default interval; the answers are checked with `method="t"`.
"""

from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd
import pingouin
from scipy import special, stats
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.weightstats import DescrStatsW

import receiptstats as rs
from benchmarks import studies
from benchmarks.harness import DATA, Case

A, B = "model-1", "model-0"
ENDS = ["estimate", "low", "high"]


def t_row(values):
    half = stats.t.ppf(0.975, len(values) - 1) * values.std(ddof=1) / np.sqrt(len(values))
    return {"estimate": values.mean(), "low": values.mean() - half, "high": values.mean() + half}


def t_table(columns):
    return pd.DataFrame([t_row(values) for _, values in columns.items()])


def means(runs, metric="verified"):
    return runs.groupby(["task", "arm"], observed=True)[metric].mean().unstack()


def plain_rates(runs):
    return t_table(means(runs))


def plain_effects(runs):
    wide = means(runs)
    return (wide[A] - wide[B]).rename("effect").reset_index()


def plain_compare(runs, test=lambda a, b: stats.ttest_rel(a, b).pvalue):
    wide = means(runs)
    arms = {arm: values.to_numpy() for arm, values in wide.items()}
    pairs = pd.DataFrame(list(combinations(arms, 2)), columns=["a", "b"])
    p_values = [test(arms[a], arms[b]) for a, b in zip(pairs.a, pairs.b, strict=True)]
    return pairs.assign(p_value=p_values, p_adjusted=holm(np.array(p_values)))


def holm(p_values):
    if len(p_values) > 100:
        return multipletests(p_values, method="holm")[1]
    # On a few pairs, statsmodels' garbage collection would be nearly all of the time.
    order = np.argsort(p_values)
    steps = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(steps, 1)[np.argsort(order)]


def plain_ranks(runs):
    mean, pairs = means(runs).mean().round(12), plain_compare(runs).query("p_adjusted < 0.05")
    losers = np.where(mean[pairs.a].to_numpy() < mean[pairs.b].to_numpy(), pairs.a, pairs.b)
    best = 1 + pd.Series(losers).value_counts().reindex(mean.index, fill_value=0)
    ranks = pd.DataFrame({"rank": mean.rank(method="min", ascending=False), "rank_low": best})
    return ranks.sort_values("rank", kind="stable")


def plain_pass_at_k(runs):
    cells = runs.groupby(["task", "arm"], observed=True).verified.agg(["size", "sum"])
    failing = special.comb(cells["size"] - cells["sum"], 2) / special.comb(cells["size"], 2)
    return t_table(pd.Series(1 - failing, cells.index).unstack())


def plain_contrast(runs):
    admitted = runs[runs.admitted]
    pairs = admitted[admitted.arm == A].merge(admitted[admitted.arm == B], on=["task", "run"])
    differences = pairs.score_x - pairs.score_y
    sums = (differences - differences.mean()).groupby(pairs.task).sum()
    row = t_row(differences.mean() + sums * len(sums) / len(pairs))
    return pd.DataFrame([row | {"pair_variance": differences.var()}])


def plain_coverage(runs, holdout):
    admitted = runs[runs.admitted & runs.task.isin(holdout)]
    return (admitted.groupby("arm").task.nunique() / len(holdout)).to_frame("task_coverage")


def plain_variance(runs):
    cells = runs.groupby(["arm", "task"]).verified.agg(["mean", "var", "size"])
    a, b = cells.loc[A], cells.loc[B]
    noise = (a["var"] / a["size"] + b["var"] / b["size"]).mean()
    between = max(0, (a["mean"] - b["mean"]).var() - noise)
    return pd.DataFrame([{"between": between, "within_a": a["var"].mean()}])


def plain_factorial(runs):
    weights = np.array([[-0.5, -0.5, 0.5, 0.5], [-0.5, 0.5, -0.5, 0.5], [1, -1, -1, 1]])
    return t_table(means(runs) @ weights.T)


def plain_breakdown(runs):
    failed = pd.get_dummies(runs.status).mul(~runs.verified, axis=0)
    shares = failed.groupby([runs.arm, runs.task]).mean()
    return t_table(shares.loc[B] - shares.loc[A])


def plain_gate(runs):
    return pd.DataFrame([t_row(plain_effects(runs).effect)])


def calls(runs):
    """Each call's name, arguments and plain alternative."""
    holdout = runs.task.unique().tolist()
    yield "rates", ("verified",), plain_rates
    yield "coverage", (rs.Protocol(holdout=holdout),), partial(plain_coverage, holdout=holdout)
    yield "contrast", (A, B), plain_contrast
    yield "effects", (A, B), plain_effects
    yield "compare", (), plain_compare
    yield "ranks", (), plain_ranks
    yield "pass_at_k", (2,), plain_pass_at_k
    yield "variance", (A, B), plain_variance
    yield "factorial", ("verified", ["model", "prompt"]), plain_factorial
    yield "breakdown", (A, B), plain_breakdown
    yield "gate", (A, B, "verified", 0.02), plain_gate


def agrees(ours):
    """A check that our t intervals, and whatever else both sides give, are the same."""

    def check(found, theirs):
        found = ours(method="t") if "method" in found else found
        for name in theirs.select_dtypes("number"):
            np.testing.assert_allclose(
                found[name], theirs[name], rtol=1e-3 if name in ENDS[1:] else 1e-6, atol=1e-12
            )

    return check


def against(work, ours, rival, theirs, target=None):
    return Case(work, ours, rival, theirs, agrees(ours), target)


def with_pingouin(runs):
    table = runs.assign(verified=runs.verified.astype(float))
    found = pingouin.pairwise_tests(
        table, dv="verified", within="arm", subject="task", padjust="holm", effsize="none"
    )
    return pd.DataFrame({"p_adjusted": found["p_corr"]})


def with_statsmodels(runs):
    return plain_compare(runs, lambda a, b: DescrStatsW(a - b).ttest_mean()[1])


def cases():
    small, usual, large = studies.runs(40), studies.runs(1000, 5), studies.runs(10_000, 5)
    for size, runs in (("40 tasks", small), ("1,000 tasks", usual)):
        for name, arguments, plain in calls(runs):
            ours = partial(getattr(runs.receipts, name), *arguments)
            target = 1 if runs is small else None
            yield against(f"`{name}`, {size}", ours, "pandas, SciPy", partial(plain, runs), target)
    for (name, arguments, _), (_, fewer, _) in zip(calls(large), calls(usual), strict=True):
        ours = partial(getattr(rs, name), large, *arguments)
        tenth = partial(getattr(rs, name), usual, *fewer)
        yield Case(f"`{name}`, 10,000 tasks", ours, "ours, 1,000 tasks", tenth, None, 1 / 12)
    for name, arguments, _ in list(calls(usual))[-3:]:
        ours = partial(getattr(rs, name), usual, *arguments)
        yield Case(
            f"`{name}`, 1,000 tasks", ours, "our `compare`", partial(rs.compare, usual), None, 1
        )

    many = studies.runs(300, 4, 60)
    work, ours = "`compare`, 60 arms × 300 tasks", many.receipts.compare
    yield against(work, ours, "loop over `ttest_rel`", partial(plain_compare, many), 10)
    yield against(work, ours, "statsmodels", partial(with_statsmodels, many), 2)
    yield against(work, ours, "pingouin", partial(with_pingouin, many), 2)
    for form, runs in (
        ("shuffled", many.sample(frac=1, random_state=0)),
        ("categorical", many.astype({"arm": "category", "task": "category", "run": "category"})),
    ):
        yield against(
            f"{work}, {form}",
            runs.receipts.compare,
            "statsmodels",
            partial(with_statsmodels, runs),
            2,
        )
    if DATA:
        columns = {"arm": "submission", "run": ["job", "trial_name"]}
        trials = rs.read(DATA / "terminal_bench_2" / "trials.csv.gz", columns=columns)
        runs = trials.receipts.merge_tasks().receipts.predicates()
        yield against(
            "`compare`, Terminal-Bench",
            runs.receipts.compare,
            "statsmodels",
            partial(with_statsmodels, runs),
            2,
        )
