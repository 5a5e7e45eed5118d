"""The task bootstrap: whole tasks are drawn with replacement, each with its weight."""

import numpy as np

from receiptstats.arrays import Floats
from receiptstats.stats.analysis import Analysis, generator
from receiptstats.stats.moments import ROUNDING
from receiptstats.stats.resampling import Reference, Tasks, batches

_COUNT_COST = 16  # drawing how many tasks are of one kind costs about as much as drawing 16 tasks


def percentile(tasks: Tasks, analysis: Analysis) -> Reference:
    """The resampled means as they are. The observed sample counts as one, so no p-value is 0."""
    means = np.sort(_resampled_means(tasks, analysis))
    shares = np.arange(1, len(means) + 2) / (len(means) + 1)
    return Reference(means, shares, shares)


def bca(tasks: Tasks, analysis: Analysis) -> Reference:
    """The percentile method, corrected for bias and for skew (Efron's BCa)."""
    from scipy.special import ndtr, ndtri

    means, shares, _ = percentile(tasks, analysis)
    total, weight = tasks.counts @ tasks.sums()
    mean = total / weight
    # Ties count half: on yes/no values, many resamples have exactly the observed mean.
    below = np.searchsorted(means, [mean - ROUNDING, mean + ROUNDING]).mean()
    bias, acceleration = ndtri((below + 0.5) / (len(means) + 1)), _acceleration(tasks, mean)
    scores = ndtri(shares[:-1])

    def corrected(side: int) -> Floats:
        z = scores - side * bias
        z /= np.maximum(1 + side * acceleration * z, 1e-9)
        # The resamples cannot resolve a tail thinner than one of them.
        return np.append(np.maximum(ndtr(z - side * bias), shares[0]), 1.0)

    return Reference(means, corrected(1), corrected(-1))


def _acceleration(tasks: Tasks, mean: float) -> float:
    """From the jackknife: how far the mean falls when each task is left out."""
    falls = tasks.weights * (tasks.values - mean) / (tasks.counts @ tasks.weights - tasks.weights)
    falls -= tasks.counts @ falls / tasks.size
    squares = tasks.counts @ falls**2
    return float(tasks.counts @ falls**3 / (6 * squares**1.5)) if squares > 0 else 0.0


def _resampled_means(tasks: Tasks, analysis: Analysis) -> Floats:
    rng, size, kinds = generator(analysis.rng), tasks.size, len(tasks.counts)
    means = []
    if (kinds - 1) * _COUNT_COST <= size:
        for n in batches(analysis.n_resamples, kinds):
            sums = rng.multinomial(size, tasks.counts / size, n) @ tasks.sums()
            means.append(sums[:, 0] / sums[:, 1])
        return np.concatenate(means)
    totals, weights = np.repeat(tasks.sums().T, tasks.counts, axis=1)
    ones, is_even = np.ones(size), weights.min() == weights.max()
    for n in batches(analysis.n_resamples, size):
        picks = rng.integers(size, size=(n, size))
        weight = size * weights[0] if is_even else weights.take(picks, mode="wrap") @ ones
        means.append(totals.take(picks, mode="wrap") @ ones / weight)
    return np.concatenate(means)
