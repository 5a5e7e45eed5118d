"""Adjusting p-values for many tests."""

import numpy as np

from receiptstats.arrays import Floats


def holm(p_values: Floats) -> Floats:
    """Holm's step-down adjustment. A test with no p-value counts in the family, and stays NaN.

    statsmodels gives the same values, but runs the garbage collector in every call, which costs
    more than all the rest of a comparison.
    """
    order = np.argsort(p_values)  # NaN sorts last.
    steps = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    adjusted = np.empty(len(order))
    adjusted[order] = np.minimum(steps, 1.0)
    return adjusted
