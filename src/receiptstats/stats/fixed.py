"""Intervals for a rerun of these very tasks: only the runs vary."""

from typing import NamedTuple

import numpy as np

from receiptstats.arrays import Bools, Floats
from receiptstats.errors import ReceiptsError
from receiptstats.stats.intervals import student, tie_weight, unseen, widest
from receiptstats.stats.sample import Sample, Tails

_NORMAL_DF = 1e9  # as good as infinite, which not every SciPy accepts


class RunError(NamedTuple):
    """What run-to-run noise does to the mean of each quantity."""

    error: Floats  # its standard error
    df: Floats  # Welch and Satterthwaite's degrees of freedom
    n_runs: Floats  # of the arm with fewest, counted as if the tasks had equal weights
    parts: Floats  # quantities × tasks: each task's share of the squared error


def run_error(sample: Sample) -> RunError:
    """The error of each mean, from the variance of each task's runs."""
    if not sample.noise:
        raise ReceiptsError(
            'scope="fixed" needs the runs behind each task, and these values carry none. '
            'Use a table from effects, or scope="family".'
        )
    present = sample.values == sample.values
    weights = present if sample.weights is None else np.where(present, sample.weights, 0.0)
    squared = np.square(weights / weights.sum(axis=1, keepdims=True))
    terms, dfs, inverse_runs = [], [], []
    for variance, n_runs in sample.noise:
        _check(present & ~(np.asarray(n_runs) >= 2), present & ~np.isfinite(variance))
        n_runs = np.where(present, n_runs, 2.0)
        per_run = squared / n_runs
        terms.append(np.where(present, variance, 0.0) * per_run)
        dfs.append(n_runs - 1)
        inverse_runs.append(per_run.sum(axis=1))
    by_task = np.add.reduce(terms)
    total = by_task.sum(axis=1, keepdims=True)
    inverse_df = sum(
        np.vecdot(t / total, t / (total * df)) for t, df in zip(terms, dfs, strict=True)
    )
    n_runs = 1 / np.max(inverse_runs, axis=0)
    return RunError(np.sqrt(total[:, 0]), 1 / inverse_df, n_runs, by_task / total)


def allow_for_rare_runs(
    welch: Tails, sample: Sample, mean: Floats, runs: RunError, tail: float, null: float
) -> Tails:
    """Widen Welch's interval where few tasks vary, so that it rests on a handful of runs."""
    floor, ceiling = sample.limits
    values = sample.values
    if sample.is_rate:
        weight = np.ones_like(mean)
        # A task's odd runs point away from its usual result; a split task goes with the whole.
        direction = np.sign(np.where(values == 0.5, 0.5 - mean[:, None], 0.5 - values))
    else:
        n_tasks = np.count_nonzero(values == values, axis=1)
        varying = np.count_nonzero(runs.parts > 0, axis=1) / n_tasks
        weight = tie_weight(1 - 2 * varying)
        direction = np.sign(values)
    one_run = (ceiling - floor) / len(sample.noise) / runs.n_runs
    skew = weight * one_run * np.nansum(runs.parts * direction, axis=1)
    # A count's variance follows from its mean, so it spends no degrees of freedom.
    counts = student(mean, runs.error, np.full_like(mean, _NORMAL_DF), tail, null, skew)
    missed = unseen(mean, runs.n_runs, sample.limits, weight, tail, null)
    return widest(widest(welch, counts), missed)


def _check(single: Bools, unknown: Bools) -> None:
    if single.any():
        raise ReceiptsError(
            'scope="fixed" needs at least two runs of each task in each arm, to see how runs '
            'vary. Add runs, or use scope="family".'
        )
    if unknown.any():
        raise ReceiptsError(
            'scope="fixed" needs the variance of each task\'s runs, and one is blank or too '
            "large to hold. Rescale the metric if it is huge."
        )
