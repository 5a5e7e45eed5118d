"""The p-value of a recovery lift, over swaps of the probe's and the control's label in each pair.

Lifts are handled times n_a × n_b, as whole numbers, so that ties are exact.
"""

import math
from collections import Counter
from collections.abc import Callable
from functools import reduce
from typing import NamedTuple

import numpy as np

from receiptstats.arrays import Ints

_MAX_PATTERNS = 2**14  # beyond this, enumerating costs more than sampling
_MAX_CELLS = 2**22  # drawn at one time, which bounds the memory
_WORD = 16  # swaps drawn from one random number

NOWHERE = -1  # stands for every label that cannot add to the lift


class Swaps(NamedTuple):
    """The pairs of one task whose swap can change the lift. Clusters are numbered from 0."""

    # Pairs with the same two labels form a bundle: (lower, higher cluster) -> number of pairs.
    bundles: Counter[tuple[int, int]]
    # Cluster c adds lifts[starts[c] + j] when j of its bundles' pairs have it on the probe's side.
    lifts: Ints
    starts: Ints


def swap_p_value(
    swaps: Swaps, observed: int, rng: np.random.Generator, n_draws: int
) -> tuple[float, str]:
    """The share of swaps with at least this lift, and whether it is exact or sampled."""
    if not swaps.bundles:
        return 1.0, "exact"
    bundles = sorted(swaps.bundles.items())
    sizes = [size for _, size in bundles]
    if math.prod(size + 1 for size in sizes) <= _MAX_PATTERNS:
        patterns = np.indices([size + 1 for size in sizes], dtype=np.int32).reshape(len(sizes), -1)
        chances = reduce(np.multiply.outer, map(_fair_coins, sizes)).ravel()
        reached = _lift_of(swaps, bundles)(patterns) >= observed
        return min(float(chances[reached].sum()), 1.0), "exact"

    words = [(ends, min(n - at, _WORD)) for ends, n in bundles for at in range(0, n, _WORD)]
    masks = np.array([(1 << size) - 1 for _, size in words], dtype=np.uint16)[:, None]
    lift, hits = _lift_of(swaps, words), 0
    step = max(_MAX_CELLS // len(words), 1)
    for done in range(0, n_draws, step):
        bits = rng.integers(2**_WORD, size=(len(words), min(step, n_draws - done)), dtype=np.uint16)
        hits += int(np.count_nonzero(lift(np.bitwise_count(bits & masks)) >= observed))
    return (hits + 1) / (n_draws + 1), "sampled"


def _fair_coins(n: int) -> np.ndarray:
    """The chance of each number of heads in n tosses, from whole numbers."""
    ways = [1]
    for k in range(n):
        ways.append(ways[-1] * (n - k) // (k + 1))
    tosses = 2**n
    return np.array([count / tosses for count in ways])


def _lift_of(
    swaps: Swaps, bundles: list[tuple[tuple[int, int], int]]
) -> Callable[[np.ndarray], Ints]:
    """A function from patterns to lifts.

    A pattern is a column: the pairs of each bundle that have its higher cluster in the probe.
    """
    rising: dict[int, list[int]] = {}
    falling: dict[int, list[int]] = {}
    for at, ((lower, higher), _) in enumerate(bundles):
        rising.setdefault(higher, []).append(at)
        if lower != NOWHERE:
            falling.setdefault(lower, []).append(at)
    clusters = [
        (swaps.starts[c] + sum(bundles[at][1] for at in falling.get(c, [])), c)
        for c in rising.keys() | falling.keys()
    ]

    def lift(patterns: np.ndarray) -> Ints:
        total = np.zeros(patterns.shape[1], dtype=np.int64)
        for start, cluster in clusters:
            position = np.full(patterns.shape[1], start)
            for at in rising.get(cluster, []):
                position += patterns[at]
            for at in falling.get(cluster, []):
                position -= patterns[at]
            total += swaps.lifts.take(position)
        return total

    return lift
