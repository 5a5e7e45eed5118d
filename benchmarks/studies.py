"""Simulated tables of a given size, with text keys as readers give them."""

import numpy as np
import pandas as pd
import pyarrow as pa

CHANCES = {"evidence": 0.15, "check_pass": 0.08, "check_fail": 0.05, "recovery": 0.05}


def text(labels, codes):
    return pd.array(pa.array(labels).take(codes), dtype="string[pyarrow]").astype("str")


def keys(n_arms, n_tasks, repeats, of_run=slice(None)):
    arm, task, run = np.indices((n_arms, n_tasks, repeats)).reshape(3, -1)[:, of_run]
    return {
        "arm": text([f"model-{i}" for i in range(n_arms)], arm),
        "task": text([f"task-{i}" for i in range(n_tasks)], task),
        "run": text([str(i) for i in range(repeats)], run),
    }


def events(n_tasks, repeats=5, n_arms=4, steps=(10, 50)):
    """Each run's steps in order, ending in a terminal event."""
    random = np.random.default_rng(0)
    lengths = random.integers(steps[0], steps[1] + 1, n_arms * n_tasks * repeats)
    of_run = np.repeat(np.arange(len(lengths)), lengths)
    time = np.arange(len(of_run)) - (np.cumsum(lengths) - lengths)[of_run]
    return pd.DataFrame(
        keys(n_arms, n_tasks, repeats, of_run)
        | {"time": time, "terminal": time == lengths[of_run] - 1}
        | {name: random.random(len(time)) < chance for name, chance in CHANCES.items()}
        | {
            "novelty": random.random(len(time)) < 0.3,
            "value": time / steps[1] + 0.4 * random.random(len(time)),
            "verified": (random.random(len(lengths)) < 0.5)[of_run],
        }
    )


def runs(n_tasks, repeats=4, n_arms=4):
    """Runs whose arms form a design of two factors."""
    random = np.random.default_rng(0)
    arm, task, _ = np.indices((n_arms, n_tasks, repeats)).reshape(3, -1)
    verified = random.random(len(arm)) < random.beta(2, 2, n_tasks)[task] + 0.1 * arm / n_arms
    status = np.where(verified, 0, random.choice(3, len(arm), p=[0.7, 0.2, 0.1]))
    return pd.DataFrame(
        keys(n_arms, n_tasks, repeats)
        | {
            "status": text(["complete", "timeout", "error"], status),
            "verified": verified,
            "admitted": verified,
            "score": np.where(verified, random.random(len(arm)), np.nan),
            "model": arm // 2,
            "prompt": arm % 2,
        }
    )
