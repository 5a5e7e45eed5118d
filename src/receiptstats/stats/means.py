"""The one way from per-task values to an estimate, an interval and a p-value."""

import numpy as np

from receiptstats.stats.analysis import Analysis
from receiptstats.stats.sample import Estimates, Sample


def estimate_means(sample: Sample, analysis: Analysis, null: float = 0.0) -> Estimates:
    """The mean of each quantity, its interval, and the p-value against a true mean of `null`."""
    from scipy.special import stdtr, stdtrit

    x = sample.values
    has = ~np.isnan(x)
    tasks = has.sum(axis=1)
    with np.errstate(all="ignore"):
        w = has * (1.0 if sample.weights is None else sample.weights)
        mean = np.nansum(x * w, axis=1) / w.sum(axis=1)
        d = np.where(has, x - mean[:, None], 0) * w / (w.sum(axis=1) / tasks)[:, None]
        squares = (d * d).sum(axis=1)
        s2 = squares / (tasks - 1)
        g = np.where(squares > 0, (d**3).sum(axis=1) / squares, 0)
        if analysis.method == "t":
            g = g * 0
        tail = (1 - analysis.level) / 2
        q2 = stdtrit(tasks - 1, tail) ** 2 / tasks

        def reach(sign: int) -> np.ndarray:
            shift = q2 * np.maximum(sign * g, 0) / 2
            return shift + np.sqrt(shift**2 + q2 * s2)

        low, high = mean - reach(-1), mean + reach(1)
        gap = null - mean
        p = 2 * stdtr(tasks - 1, -abs(gap) * np.sqrt(tasks / (s2 + np.maximum(g * gap, 0))))
        if sample.bounds:
            floor, ceiling = sample.bounds
            u = np.where(sample.is_rate | ~(squares > 0), 1 - tail ** (1 / tasks), 0)
            low = np.maximum(np.fmin(low, mean - u * (mean - floor)), floor)
            high = np.minimum(np.fmax(high, mean + u * (ceiling - mean)), ceiling)
    return Estimates(mean, low, high, p)
