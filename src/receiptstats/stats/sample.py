"""What every inference method takes and gives."""

from dataclasses import dataclass
from typing import NamedTuple

from receiptstats.arrays import Floats
from receiptstats.stats.analysis import Bounds


class RunNoise(NamedTuple):
    """One arm's runs within each task, shaped like the sample's values; for `scope="fixed"`."""

    variance: Floats  # the sample variance of the task's runs
    n_runs: Floats  # at least 2 wherever the task has a value


@dataclass(frozen=True)
class Sample:
    """One value per task, for each of several quantities whose mean is wanted."""

    values: Floats  # quantities × tasks; NaN where a quantity lacks the task
    bounds: Bounds | None = None  # what a value can be; either end may be infinite
    is_rate: bool = False  # the values are shares of runs that say yes
    weights: Floats | None = None  # runs per task, for a mean over runs instead of over tasks
    n_runs: Floats | None = None  # runs behind each quantity, in all; for the Wilson interval
    noise: tuple[RunNoise, ...] = ()  # one for a rate, two for a difference of arms
    # The size of the numbers that the values are differences of: one for all, or one per quantity.
    # It tells what rounding left of 0.1 + 0.2 − 0.3 from an effect that is truly tiny.
    magnitude: Floats | float = 0.0

    @property
    def limits(self) -> Bounds:
        """The bounds, infinite where none are known."""
        return self.bounds or ((0.0, 1.0) if self.is_rate else (-float("inf"), float("inf")))


class Estimates(NamedTuple):
    """One entry per quantity. Where no interval exists, its ends and the p-value are NaN."""

    estimate: Floats
    low: Floats
    high: Floats
    p_value: Floats


class Tails(NamedTuple):
    """Both one-sided answers: `low` is above the null just when `p_greater` is below the tail."""

    low: Floats
    high: Floats
    p_greater: Floats
    p_less: Floats
