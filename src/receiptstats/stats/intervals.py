"""Intervals in closed form, each with the p-values that invert it."""

import numpy as np

from receiptstats.arrays import Floats
from receiptstats.stats.analysis import Bounds
from receiptstats.stats.sample import Tails


def student(
    mean: Floats, error: Floats, df: Floats, tail: float, null: float, skew: Floats | None = None
) -> Tails:
    """The t interval; with `skew`, its end on the skewed side reaches further.

    On that side a true mean μ is judged by the squared error it would bring with it,
    error² + skew × (μ − mean), as Wilson's interval does for a proportion.
    """
    q = _critical(df, tail)
    reach, gap = q * error, mean - null
    if skew is None:
        return Tails(mean - reach, mean + reach, *_p_values(gap / error, df))
    shift = q * q / 2 * np.abs(skew)
    further = shift + np.hypot(shift, reach)
    # Roots are taken before products, which could overflow.
    growth = np.sqrt(np.maximum(-skew * np.sign(gap), 0)) * np.sqrt(np.abs(gap))
    return Tails(
        mean - np.where(skew < 0, further, reach),
        mean + np.where(skew > 0, further, reach),
        *_p_values(gap / np.hypot(error, growth), df),
    )


def wilson(rate: Floats, size: Floats, df: Floats, tail: float, null: float) -> Tails:
    """Wilson's score interval for a rate seen in `size` independent runs, with t for z."""
    k = _critical(df, tail) ** 2 / size
    centre, reach = rate + k / 2, np.sqrt(k * rate * (1 - rate) + k * k / 4)
    low = np.where(rate == 0, 0.0, (centre - reach) / (1 + k))
    high = np.where(rate == 1, 1.0, (centre + reach) / (1 + k))
    score = (rate - null) / np.sqrt(max(null * (1 - null), 0.0) / size)
    return Tails(low, high, *_p_values(np.where(rate == null, 0.0, score), df))


def unseen(
    mean: Floats, size: Floats, bounds: Bounds, weight: Floats | float, tail: float, null: float
) -> Tails:
    """How far the mean may be off because all `size` draws missed a share that sits at a bound.

    That share is 1 − tail^(1/size). `weight`, from 0 to 1, scales the distance to the bound.
    """
    share = -np.expm1(np.log(tail) / size)
    down, up = weight * (mean - bounds[0]), weight * (bounds[1] - mean)
    gap = mean - null
    chance = np.maximum(1 - np.abs(gap) / np.where(gap > 0, down, up), 0) ** size
    applies = np.greater(weight, 0)
    return Tails(
        mean - share * down,
        mean + share * up,
        np.where(gap > 0, chance, applies),
        np.where(gap < 0, chance, applies),
    )


def tie_weight(share: Floats) -> Floats:
    """How much of `unseen` applies when this share of the tasks shows no variation.

    Where most tasks tie, the spread comes from a handful of them and says little of the rest.
    """
    return np.minimum(np.maximum(4 * share - 1, 0), 1)


def widest(one: Tails, other: Tails) -> Tails:
    """The interval that holds both; where either is undefined, the other."""
    return Tails(np.fmin(one.low, other.low), *map(np.fmax, one[1:], other[1:]))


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
