"""Drawing a result and saving it as SVG, against the seaborn call that a user would write."""

import io

import matplotlib as mpl
import numpy as np
import pandas as pd

import receiptstats as rs
from benchmarks.harness import DATA, Case

mpl.use("Agg")


def svg(ax):
    from matplotlib import pyplot as plt

    file = io.StringIO()
    with mpl.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(file, format="svg")
    plt.close(ax.figure)
    return file.getvalue()


def seaborn_axes(height):
    from matplotlib import pyplot as plt

    return plt.subplots(figsize=(7, height), layout="constrained")[1]


def seaborn_rates(rates):
    import seaborn as sns

    rates = rates.sort_values("estimate", ascending=False)
    ax = seaborn_axes(1 + len(rates) / 8)
    sns.pointplot(rates, x="estimate", y="arm", order=rates["arm"], linestyle="none", ax=ax)
    ax.hlines(range(len(rates)), rates["low"], rates["high"])
    return ax


def seaborn_effects(effects):
    import seaborn as sns

    ax, mean = seaborn_axes(3), rs.infer(effects).iloc[0]
    sns.scatterplot(x=np.arange(len(effects)), y=np.sort(effects["effect"]), ax=ax)
    ax.axhline(mean["estimate"])
    ax.axhspan(mean["low"], mean["high"], alpha=0.2)
    return ax


def case(work, table, theirs):
    # The two figures differ, so there is no answer to check.
    return Case(work, lambda: svg(rs.plot.auto(table)), "seaborn", lambda: svg(theirs(table)), None)


def cases():
    for n_tasks in (40, 800, 8000):
        runs = rs.datasets.simulated_runs(n_tasks)
        yield case(
            f"plot effects, {n_tasks} tasks", rs.effects(runs, "long", "short"), seaborn_effects
        )
    yield case("plot rates, 3 arms", rs.rates(runs, "verified"), seaborn_rates)
    if DATA:
        trials = pd.read_csv(DATA / "terminal_bench_2/trials.csv.gz")
        runs = trials.assign(arm=trials["submission"], verified=trials["reward"] == 1)
        yield case("plot rates, Terminal-Bench", rs.rates(runs, "verified"), seaborn_rates)
