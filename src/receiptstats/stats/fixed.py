"""Intervals for a rerun of these very tasks: only the runs vary."""

from typing import NamedTuple

import numpy as np

from receiptstats.arrays import Bools, Floats
from receiptstats.errors import ReceiptsError
from receiptstats.stats.analysis import Analysis
from receiptstats.stats.intervals import (
    replaced,
    room_within,
    skewed,
    student,
    unseen,
    widest,
)
from receiptstats.stats.moments import resolution
from receiptstats.stats.sample import Sample, Tails

_NORMAL_DF = 1e9  # as good as infinite, which not every SciPy accepts


class RunError(NamedTuple):
    """What run-to-run noise does to the mean of each quantity."""

    error: Floats  # its standard error
    df: Floats  # Welch and Satterthwaite's degrees of freedom
    n_runs: Floats  # of the arm with fewest, counted as if the tasks had equal weights
    parts: Floats  # quantities × tasks: each task's share of the squared error


def these_tasks(sample: Sample, mean: Floats, analysis: Analysis, null: float) -> Tails:
    """Welch's interval; the calibrated method widens it for a bounded metric that seldom varies."""
    runs, tail = _run_error(sample), analysis.tail
    tails = student(mean, runs.error, runs.df, tail, null)
    if analysis.method == "calibrated" and _arm_range(sample) < np.inf:
        tails = widest(tails, _rare_runs(sample, mean, runs, tail, null))
    flat = runs.error * np.sqrt(runs.n_runs) <= resolution(sample, mean)
    if flat.any() and not np.isinf(sample.limits).all():
        return replaced(flat, tails, _unseen_runs(sample, mean, runs, 1.0, tail, null))
    return replaced(flat, tails)


def _run_error(sample: Sample) -> RunError:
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
    return RunError(np.sqrt(total[:, 0]), np.reciprocal(inverse_df), n_runs, by_task / total)


def _rare_runs(sample: Sample, mean: Floats, runs: RunError, tail: float, null: float) -> Tails:
    """For where few tasks vary, so that Welch's interval rests on a handful of odd runs."""
    values, parts = sample.values, runs.parts
    varying = np.count_nonzero(parts > 0, axis=1) / np.count_nonzero(values == values, axis=1)
    weight = np.clip(3 - 8 * varying, 0, 1)  # all of it up to a quarter, none from three eighths
    if sample.is_rate:
        # A task's odd runs point away from its usual result; an evenly split task hides which way.
        lean = np.vecdot(parts, values < 0.5) - np.vecdot(parts, values > 0.5)
        split = np.vecdot(parts, values == 0.5)
        lean += (1 - weight) * split * (1 - 2 * mean)
        leans, weight = (weight * split - lean, weight * split + lean), np.ones_like(mean)
    else:
        lean = weight * (np.vecdot(parts, values > 0) - np.vecdot(parts, values < 0))
        leans = (-lean, lean)
    one_run = _arm_range(sample) / runs.n_runs
    growth = (leans[0] * one_run, leans[1] * one_run)
    # A count's variance follows from its mean, so it spends no degrees of freedom.
    counts = skewed(mean, runs.error, np.full_like(mean, _NORMAL_DF), growth, tail, null)
    return widest(counts, _unseen_runs(sample, mean, runs, weight, tail, null))


def _unseen_runs(
    sample: Sample, mean: Floats, runs: RunError, weight: Floats | float, tail: float, null: float
) -> Tails:
    """Only a run that succeeded can fail next time, so each end rests on its share of the runs."""
    down, up = room_within(sample.limits, mean)
    draws = runs.n_runs, runs.n_runs
    if (span := _arm_range(sample)) < np.inf:
        draws = runs.n_runs * down / span, runs.n_runs * up / span
    return unseen(mean, (weight * down, weight * up), draws, tail, null)


def _arm_range(sample: Sample) -> float:
    floor, ceiling = sample.limits
    return (ceiling - floor) / len(sample.noise)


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
