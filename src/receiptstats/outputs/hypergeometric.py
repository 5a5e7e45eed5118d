"""Draws without replacement, for many clusters at once."""

from collections.abc import Callable

import numpy as np

from receiptstats.arrays import Floats, Ints


def chance(hits: Ints, total: Ints, marked: Ints, draws: Ints) -> Floats:
    """The chance that `draws` of `total` outputs include exactly `hits` of the `marked` ones."""
    from scipy.special import gammaln

    log_factorial = gammaln(np.arange(1, total.max(initial=0) + 2))

    def log_choose(n: Ints, k: Ints) -> Floats:
        return log_factorial[n] - log_factorial[k] - log_factorial[n - k]

    possible = np.clip(hits, *_support(total, marked, draws))
    log_ways = log_choose(marked, possible) + log_choose(total - marked, draws - possible)
    return np.exp(log_ways - log_choose(total, draws)) * (hits == possible)


def mean_over_subsamples(
    value: Callable[[Ints, Ints], Ints], total: Ints, marked: Ints, draws: Ints
) -> Floats:
    """Each cluster's mean of `value(cluster, hits)` over all subsamples of `draws` outputs."""
    least, most = _support(total, marked, draws)
    lengths = most - least + 1
    starts = np.cumsum(lengths) - lengths
    cluster = np.repeat(np.arange(len(marked)), lengths)
    hits = np.arange(len(cluster)) + (least - starts)[cluster]
    weight = chance(hits, total[cluster], marked[cluster], draws[cluster])
    return np.add.reduceat(weight * value(cluster, hits), starts) / np.add.reduceat(weight, starts)


def _support(total: Ints, marked: Ints, draws: Ints) -> tuple[Ints, Ints]:
    return np.maximum(draws + marked - total, 0), np.minimum(marked, draws)
