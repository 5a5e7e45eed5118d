"""The choices that a user makes about an interval, checked once."""

from dataclasses import dataclass
from numbers import Integral, Real
from typing import Literal, TypeAlias, get_args

import numpy as np

from receiptstats.errors import ReceiptsError, check_choice, show

Method: TypeAlias = Literal["calibrated", "t", "bootstrap", "bca", "permutation", "wilson"]
MEAN_METHODS = ("calibrated", "t", "bootstrap", "bca", "wilson")  # for one group's mean
Alternative: TypeAlias = Literal["two-sided", "greater", "less"]
Scope: TypeAlias = Literal["family", "fixed"]
Rng: TypeAlias = int | np.random.Generator | None
Bounds: TypeAlias = tuple[float, float]
Missing: TypeAlias = Literal["drop"] | float | None

N_RESAMPLES = 9999


@dataclass(frozen=True)
class Analysis:
    """How per-task values become an interval and a p-value."""

    method: Method = "calibrated"
    level: float = 0.95
    alternative: Alternative = "two-sided"
    scope: Scope = "family"
    rng: Rng = None
    n_resamples: int = N_RESAMPLES
    # Allow in full for a share of tasks that the study missed, however varied those it saw.
    # A gate needs this: behind many noisy runs, a few broken tasks leave no trace.
    cautious: bool = False

    def __post_init__(self) -> None:
        check_choice("method", self.method, get_args(Method))
        check_choice("alternative", self.alternative, get_args(Alternative))
        check_choice("scope", self.scope, get_args(Scope))
        if not (isinstance(self.level, Real) and 0 < self.level < 1):
            raise ReceiptsError(f"level={show(self.level)} must lie between 0 and 1, like 0.95.")
        if not (isinstance(self.n_resamples, Integral) and self.n_resamples >= 1):
            raise ReceiptsError(f"n_resamples={show(self.n_resamples)} must be a whole number.")
        if self.tail >= 0.5:
            raise ReceiptsError(f"A one-sided level={show(self.level)} must be above 0.5.")
        is_seed = isinstance(self.rng, Integral) and int(self.rng) >= 0
        if not (self.rng is None or is_seed or isinstance(self.rng, np.random.Generator)):
            raise ReceiptsError(
                f"rng={show(self.rng)} must be a whole number from 0 up, or a NumPy Generator."
            )
        if self.scope == "fixed" and self.method not in ("calibrated", "t"):
            raise ReceiptsError(
                f'method={show(self.method)} treats the tasks as a sample, but scope="fixed" '
                'holds them fixed. Use method="calibrated" or "t", or scope="family".'
            )

    @property
    def tail(self) -> float:
        """The chance of a miss that each end of the interval is allowed."""
        # In floats 1 − 0.95 is a little over 0.05, which would tip a p-value of exactly 0.05.
        alpha = float(f"{1 - float(self.level):.12g}")
        return alpha / 2 if self.alternative == "two-sided" else alpha


def generator(rng: Rng) -> np.random.Generator:
    """A random generator that repeats itself unless the user supplied one."""
    return np.random.default_rng(0 if rng is None else rng)


def check_missing(missing: object) -> None:
    """Refuse a `missing=` that is not None, "drop" or a finite number."""
    is_number = isinstance(missing, Real) and np.isfinite(float(missing))
    if not (missing is None or is_number or (isinstance(missing, str) and missing == "drop")):
        raise ReceiptsError(f'missing={show(missing)} must be "drop" or a finite number.')
