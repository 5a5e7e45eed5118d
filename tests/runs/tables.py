"""Small tables of runs, written as text."""

import numpy as np
import pandas as pd

import receiptstats as rs


def runs_of(**arms):
    """Each word is a task and each letter a run: 1, 0, T for a timeout or E for a crash."""
    rows = [
        {"arm": arm, "task": task, "run": run, "verified": letter == "1"}
        | {"timeout": letter == "T", "error": "crash" if letter == "E" else None, "outcome": 1}
        for arm, text in arms.items()
        for task, word in enumerate(text.split())
        for run, letter in enumerate(word)
    ]
    return rs.predicates(pd.DataFrame(rows))


def random_runs(seed, n_arms=4, n_tasks=25):
    """Shuffled, with two to five runs of each task, a yes/no metric and a continuous one."""
    random = np.random.default_rng(seed)
    ease = random.random(n_tasks)
    rows = [
        (
            f"arm{arm}",
            f"t{task:02}",
            run,
            random.random() < ease[task] + arm / 8,
            random.normal(arm),
        )
        for arm in range(n_arms)
        for task in range(n_tasks)
        for run in range(random.integers(2, 6))
    ]
    table = pd.DataFrame(rows, columns=["arm", "task", "run", "verified", "score"])
    return table.sample(frac=1, random_state=seed)


def task_means(runs, metric):
    return runs.pivot_table(metric, "task", "arm", observed=True)
