"""Building a result. On a small study, pandas' own constructor would be half of a call's time."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd


def result_table(columns: Mapping[str, Any], n_rows: int = 1) -> pd.DataFrame:
    """A table of these arrays, not copied. A single value fills its column, or `n_rows`."""
    n_rows = max((len(values) for values in columns.values() if _is_array(values)), default=n_rows)
    arrays = {
        at: values if _is_array(values) else _filled(values, n_rows)
        for at, values in enumerate(columns.values())
    }
    table = pd.DataFrame(arrays, index=pd.RangeIndex(n_rows), copy=False)
    table.columns = _names(tuple(columns)).copy(deep=True)
    return table


def _is_array(values: Any) -> bool:
    return (
        hasattr(values, "__len__")
        and not isinstance(values, str)
        and getattr(values, "ndim", 1) > 0
    )


def _filled(value: Any, n_rows: int) -> Any:
    if not isinstance(value, str):
        return np.full(n_rows, value)
    # Settings such as "calibrated" recur in every call.
    return _short_text(value, n_rows).copy() if n_rows <= 1000 else value


@lru_cache(maxsize=256)
def _short_text(value: str, n_rows: int) -> Any:
    return pd.Series([value] * n_rows, dtype=pd.Index([value]).dtype).values


@lru_cache(maxsize=256)
def _names(names: tuple[str, ...]) -> pd.Index:
    return pd.Index(names)
