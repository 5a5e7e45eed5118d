"""The one way from per-task values to an estimate, an interval and a p-value."""

import numpy as np

from receiptstats.arrays import Floats, Ints
from receiptstats.errors import ReceiptsError
from receiptstats.stats.analysis import Analysis
from receiptstats.stats.bootstrap import bca, percentile
from receiptstats.stats.fixed import these_tasks
from receiptstats.stats.intervals import (
    replaced,
    room_within,
    skewed,
    student,
    tie_weight,
    unseen,
    widest,
    wilson,
)
from receiptstats.stats.moments import ROUNDING, Moments, effective_tasks, moments, resolution
from receiptstats.stats.permutation import sign_flips
from receiptstats.stats.resampling import resample
from receiptstats.stats.sample import Estimates, Sample, Tails

_RESAMPLERS = {"bootstrap": percentile, "bca": bca, "permutation": sign_flips}


def estimate_means(sample: Sample, analysis: Analysis, null: float = 0.0) -> Estimates:
    """The mean of each quantity, its interval, and the p-value against a true mean of `null`.

    The p-value is below 1 − level just when the interval leaves `null` out.
    """
    _check_method(sample, analysis)
    with np.errstate(all="ignore"):
        seen = moments(sample)
        if analysis.scope == "fixed":
            tails = these_tasks(sample, seen.mean, analysis, null)
        elif analysis.method == "wilson":
            tails = _korn_graubard(sample, seen, analysis.tail, null)
        else:
            tails = _family(sample, seen, analysis, null)
        return _estimates(seen.mean, tails, sample, analysis, null)


def _check_method(sample: Sample, analysis: Analysis) -> None:
    if analysis.method == "wilson" and not sample.is_rate:
        raise ReceiptsError(
            'method="wilson" is for the rate of a yes/no metric, not for a difference or a '
            'score. Use method="calibrated".'
        )
    if analysis.method == "permutation" and not sample.limits[0] < 0 < sample.limits[1]:
        raise ReceiptsError(
            'method="permutation" flips the signs of differences between arms, and this metric '
            'can have only one sign. Use method="calibrated" or "bootstrap".'
        )


def _family(sample: Sample, seen: Moments, analysis: Analysis, null: float) -> Tails:
    n_tasks, mean, error, _ = seen
    size, tail = effective_tasks(sample, n_tasks), analysis.tail
    rounding = resolution(sample, mean)
    flat = error * np.sqrt(n_tasks) <= rounding
    if analysis.method == "t":
        tails = student(mean, error, n_tasks - 1, tail, null)
    elif analysis.method == "calibrated":
        tails = _calibrated(sample, seen, size, analysis, null)
    else:
        tails = resample(sample, analysis, null, _RESAMPLERS[analysis.method])
        flat |= tails.high - tails.low <= rounding / n_tasks
    # Where all tasks agree, only the bounds can say how far off the mean may be.
    if flat.any() and not np.isinf(sample.limits).all():
        from_bounds = unseen(mean, room_within(sample.limits, mean), (size, size), tail, null)
        return replaced(n_tasks < 2, replaced(flat, tails, from_bounds))
    return replaced(flat | (n_tasks < 2), tails)


def _calibrated(
    sample: Sample, seen: Moments, size: Floats, analysis: Analysis, null: float
) -> Tails:
    (n_tasks, mean, error, skew), tail = seen, analysis.tail
    if sample.weights is not None:
        # Heavy tasks pull the mean towards themselves, and so understate their own deviations.
        error = error * np.sqrt((1 - 1 / n_tasks) / (1 - 1 / size))
    floor, ceiling = sample.limits
    if ceiling - floor == np.inf:
        return skewed(mean, error, size - 1, (-skew, skew), tail, null)
    weight: Floats | float = 1.0
    if not sample.is_rate:
        tied = _ties(sample) / n_tasks
        weight = 1.0 if analysis.cautious else tie_weight(tied)
        if floor < 0 < ceiling:
            # A few gains and losses cancel each other's skew: allow for one more such task.
            error = np.hypot(error, tied**2 * (ceiling - floor) / 2 / size)
    tails = skewed(mean, error, size - 1, (-skew, skew), tail, null)
    room = room_within(sample.limits, mean, weight)
    return widest(tails, unseen(mean, room, (size, size), tail, null))


def _ties(sample: Sample) -> Ints:
    """How many tasks show no difference; or, for a metric of one sign, sit at a bound."""
    floor, ceiling = sample.limits
    values, rounding = sample.values, ROUNDING * min(ceiling - floor, 1.0)
    if floor < 0 < ceiling:
        tied = (values >= -rounding) & (values <= rounding)
    else:
        tied = (values <= floor + rounding) | (values >= ceiling - rounding)
    return np.add.reduce(tied, axis=1, dtype=np.int32)


def _korn_graubard(sample: Sample, seen: Moments, tail: float, null: float) -> Tails:
    """Wilson's interval at the number of independent runs that would give the error seen."""
    n_tasks, rate, error, _ = seen
    n_runs = sample.n_runs
    if n_runs is None:
        weights = 1.0 if sample.weights is None else sample.weights
        n_runs = np.where(np.isnan(sample.values), 0.0, weights).sum(axis=1)
    size = np.fmin(
        np.where(error > resolution(sample, rate), rate * (1 - rate) / error**2, np.nan), n_runs
    )
    return replaced(n_tasks < 2, wilson(rate, size, n_tasks - 1, tail, null))


def _estimates(
    mean: Floats, tails: Tails, sample: Sample, analysis: Analysis, null: float
) -> Estimates:
    """The tails that the alternative asks for, kept within the bounds."""
    floor, ceiling = sample.limits
    low, high = np.maximum(tails.low, floor), np.minimum(tails.high, ceiling)
    undefined = np.isnan(low)
    # A null beyond a bound is impossible, whatever the tasks show.
    p_greater = np.where(undefined, np.nan, 0.0 if null < floor else tails.p_greater)
    p_less = np.where(undefined, np.nan, 0.0 if null > ceiling else tails.p_less)
    if analysis.alternative == "greater":
        high, p_value = np.where(undefined, np.nan, ceiling), p_greater
    elif analysis.alternative == "less":
        low, p_value = np.where(undefined, np.nan, floor), p_less
    else:
        p_value = 2 * np.minimum(p_greater, p_less)
    return Estimates(mean, low, high, np.minimum(p_value, 1.0))
