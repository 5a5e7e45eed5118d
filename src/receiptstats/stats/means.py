"""The one way from per-task values to an estimate, an interval and a p-value."""

import numpy as np

from receiptstats.arrays import Bools, Floats
from receiptstats.errors import ReceiptsError
from receiptstats.stats.analysis import Analysis
from receiptstats.stats.bootstrap import bca, percentile
from receiptstats.stats.fixed import allow_for_rare_runs, run_error
from receiptstats.stats.intervals import student, tie_weight, unseen, widest, wilson
from receiptstats.stats.moments import Moments, moments, resolution
from receiptstats.stats.permutation import sign_flips
from receiptstats.stats.resampling import resample
from receiptstats.stats.sample import Estimates, Sample, Tails

_RESAMPLERS = {"bootstrap": percentile, "bca": bca, "permutation": sign_flips}


def estimate_means(sample: Sample, analysis: Analysis, null: float = 0.0) -> Estimates:
    """The mean of each quantity, its interval, and the p-value against a true mean of `null`.

    The p-value is below 1 − level just when the interval leaves `null` out.
    """
    with np.errstate(all="ignore"):
        seen = moments(sample)
        if analysis.scope == "fixed":
            tails = _these_tasks(sample, seen.mean, analysis, null)
        elif analysis.method == "wilson":
            tails = _korn_graubard(sample, seen, analysis.tail, null)
        else:
            tails = _family(sample, seen, analysis, null)
        return _estimates(seen.mean, tails, sample, analysis, null)


def _family(sample: Sample, seen: Moments, analysis: Analysis, null: float) -> Tails:
    n_tasks, mean, error, skew = seen
    tail, (floor, ceiling) = analysis.tail, sample.limits
    rounding = resolution(sample, mean)
    flat = error * np.sqrt(n_tasks) <= rounding
    if analysis.method == "t":
        tails = student(mean, error, n_tasks - 1, tail, null)
    elif analysis.method == "calibrated":
        tails = student(mean, error, n_tasks - 1, tail, null, skew)
        if ceiling - floor < np.inf:
            weight = 1.0 if sample.is_rate else tie_weight(_ties(sample) / n_tasks)
            tails = widest(tails, unseen(mean, n_tasks, sample.limits, weight, tail, null))
    else:
        tails = resample(sample, analysis, null, _RESAMPLERS[analysis.method])
        flat |= tails.high <= tails.low
    tails = _without_spread(flat, tails, sample, mean, n_tasks, tail, null)
    return _replace(n_tasks < 2, tails, None)


def _ties(sample: Sample) -> Floats:
    """How many tasks show no difference; or, for a metric of one sign, sit at a bound."""
    floor, ceiling = sample.limits
    values, rounding = sample.values, float(resolution(sample, np.zeros(1)).max())
    if floor < 0 < ceiling:
        tied = (values >= -rounding) & (values <= rounding)
    else:
        tied = (values <= floor + rounding) | (values >= ceiling - rounding)
    return np.add.reduce(tied, axis=1, dtype=np.int32)


def _these_tasks(sample: Sample, mean: Floats, analysis: Analysis, null: float) -> Tails:
    runs, (floor, ceiling) = run_error(sample), sample.limits
    tails = student(mean, runs.error, runs.df, analysis.tail, null)
    if analysis.method == "calibrated" and ceiling - floor < np.inf:
        tails = allow_for_rare_runs(tails, sample, mean, runs, analysis.tail, null)
    flat = runs.error * np.sqrt(runs.n_runs) <= resolution(sample, mean)
    return _without_spread(flat, tails, sample, mean, runs.n_runs, analysis.tail, null)


def _korn_graubard(sample: Sample, seen: Moments, tail: float, null: float) -> Tails:
    """Wilson's interval at the number of independent runs that would give the error seen."""
    if not sample.is_rate:
        raise ReceiptsError(
            'method="wilson" is for the rate of a yes/no metric, not for a difference or a '
            'score. Use method="calibrated".'
        )
    n_tasks, rate, error, _ = seen
    n_runs = sample.n_runs
    if n_runs is None:
        weights = 1.0 if sample.weights is None else sample.weights
        n_runs = np.where(np.isnan(sample.values), 0.0, weights).sum(axis=1)
    size = np.fmin(
        np.where(error > resolution(sample, rate), rate * (1 - rate) / error**2, np.nan), n_runs
    )
    return _replace(n_tasks < 2, wilson(rate, size, n_tasks - 1, tail, null), None)


def _without_spread(
    flat: Bools, tails: Tails, sample: Sample, mean: Floats, size: Floats, tail: float, null: float
) -> Tails:
    """Where all values agree, only the bounds can say how far off the mean may be."""
    if not flat.any():
        return tails
    if np.isinf(sample.limits).all():
        return _replace(flat, tails, None)
    return _replace(flat, tails, unseen(mean, size, sample.limits, 1.0, tail, null))


def _replace(rows: Bools, tails: Tails, others: Tails | None) -> Tails:
    """`tails`, with these rows taken from `others`, or else undefined."""
    if not rows.any():
        return tails
    return Tails(*np.where(rows, np.nan if others is None else others, tails))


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
