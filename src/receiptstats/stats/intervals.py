"""Intervals in closed form, each with the p-values that invert it."""

import numpy as np

from receiptstats.arrays import Bools, Floats
from receiptstats.stats.analysis import Bounds
from receiptstats.stats.sample import Tails


def student(mean: Floats, error: Floats, df: Floats, tail: float, null: float) -> Tails:
    """The t interval."""
    reach = _critical(df, tail) * error
    return Tails(mean - reach, mean + reach, *_p_values((mean - null) / error, df))


def skewed(
    mean: Floats, error: Floats, df: Floats, growth: tuple[Floats, Floats], tail: float, null: float
) -> Tails:
    """The t interval, reaching further where the error would grow with the distance.

    A true mean μ is judged by the squared error it would bring, error² + growth × |μ − mean|, as
    in Wilson's interval. `growth` is for below and for above the mean; a negative one counts as 0.
    """
    q, gap = _critical(df, tail), mean - null
    rates = np.maximum(growth, 0)
    shift = q * q / 2 * rates
    down, up = shift + np.hypot(shift, q * error)
    # Roots are taken before the product, which could overflow.
    added = np.sqrt(np.where(gap > 0, rates[0], rates[1])) * np.sqrt(np.abs(gap))
    return Tails(mean - down, mean + up, *_p_values(gap / np.hypot(error, added), df))


def wilson(rate: Floats, size: Floats, df: Floats, tail: float, null: float) -> Tails:
    """Wilson's score interval for a rate seen in `size` independent runs, with t for z."""
    k = _critical(df, tail) ** 2 / size
    centre, reach = rate + k / 2, np.sqrt(k * rate * (1 - rate) + k * k / 4)
    low = np.where(rate == 0, 0.0, (centre - reach) / (1 + k))
    high = np.where(rate == 1, 1.0, (centre + reach) / (1 + k))
    score = (rate - null) / np.sqrt(max(null * (1 - null), 0.0) / size)
    return Tails(low, high, *_p_values(np.where(rate == null, 0.0, score), df))


def unseen(
    mean: Floats,
    room: tuple[Floats, Floats],
    draws: tuple[Floats, Floats],
    tail: float,
    null: float,
) -> Tails:
    """How far the mean may be off because every draw missed a share that behaves otherwise.

    That share is 1 − tail^(1/draws), and it moves the mean by as much of the `room`. Both are
    given for below and for above the mean.
    """
    down, up = -np.expm1(np.log(tail) / np.array(draws)) * room
    gap = mean - null
    is_below = gap > 0
    chance = np.maximum(1 - np.abs(gap) / np.where(is_below, *room), 0) ** np.where(
        is_below, *draws
    )
    applies = room[0] + room[1] > 0
    p_greater, p_less = np.where(is_below, chance, applies), np.where(gap < 0, chance, applies)
    return Tails(mean - down, mean + up, p_greater, p_less)


def room_within(
    bounds: Bounds, mean: Floats, weight: Floats | float = 1.0
) -> tuple[Floats, Floats]:
    """The distances from the mean down and up to its bounds, times a weight."""
    return weight * (mean - bounds[0]), weight * (bounds[1] - mean)


def tie_weight(share: Floats) -> Floats:
    """How much of `unseen` applies when this share of the tasks shows no variation.

    Where many tasks tie, the spread comes from a handful and says little of the rest. The curve,
    0 up to 15% and 1 from 55%, was set by simulation: see the grid and gate parts of
    benchmarks/calibration.py, which pull it in opposite directions.
    """
    return np.sqrt(np.minimum(np.maximum(share - 0.15, 0) / 0.4, 1))


def widest(one: Tails, other: Tails) -> Tails:
    """The interval that holds both; where either is undefined, the other."""
    return Tails(np.fmin(one.low, other.low), *map(np.fmax, one[1:], other[1:]))


def replaced(rows: Bools, tails: Tails, others: Tails | None = None) -> Tails:
    """`tails`, with these rows taken from `others`, or else undefined."""
    if not rows.any():
        return tails
    return Tails(*np.where(rows, np.nan if others is None else others, tails))


def _critical(df: Floats, tail: float) -> Floats:
    from scipy.special import stdtrit

    # The quantile is dear, and rows mostly share their degrees of freedom.
    if (df == df[:1]).all():
        return -stdtrit(df[:1], tail)
    distinct, which = np.unique(df, return_inverse=True)
    return -stdtrit(distinct, tail)[which]


def _p_values(score: Floats, df: Floats) -> tuple[Floats, Floats]:
    from scipy.special import stdtr

    near = stdtr(df, -np.abs(score))
    return np.where(score > 0, near, 1 - near), np.where(score > 0, 1 - near, near)
