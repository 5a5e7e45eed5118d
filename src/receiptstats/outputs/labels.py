"""The `cluster` column as codes: semantic clusters count up from 0, reserved ones are negative."""

import numpy as np
import pandas as pd

from receiptstats.arrays import Ints
from receiptstats.errors import ReceiptsError, some
from receiptstats.tables import Key

UNMAPPED, UNRESOLVED, UNCERTAIN = -3, -2, -1
_RESERVED = {"unmapped": UNMAPPED, "unresolved": UNRESOLVED, "uncertain": UNCERTAIN, "": UNCERTAIN}


def encode_clusters(column: pd.Series) -> Key:
    """Each row's code, and the sorted semantic labels. Numbers may stand beside reserved labels."""
    try:
        codes, distinct = pd.factorize(column)
    except (TypeError, NotImplementedError) as error:
        raise ReceiptsError("Column 'cluster' must hold one label in each row.") from error
    if isinstance(distinct, pd.CategoricalIndex):
        distinct = distinct.categories.take(distinct.codes)
    recode = np.array(
        [
            _RESERVED.get(label.strip().casefold(), 0) if isinstance(label, str) else 0
            for label in distinct.tolist()
        ]
        + [UNCERTAIN]  # a blank has the code -1, and so reads this last entry
    )
    semantic = np.flatnonzero(recode == 0)
    labels = _of_one_type(distinct.take(semantic))
    order = labels.argsort()
    recode[semantic[order]] = np.arange(len(order))
    return Key(recode[codes], labels.take(order))


def cluster_names(codes: Ints, labels: pd.Index) -> pd.Index:
    """The labels of finalised codes, with the reserved ones in capitals."""
    if codes.min(initial=0) >= 0:
        return labels.take(codes)
    names = pd.Index([*labels.tolist(), "UNMAPPED", "UNRESOLVED"])
    return names.take(reserved_last(Key(codes, labels)).codes)


def reserved_last(cluster: Key) -> Key:
    """The same clusters with no negative code, for `combine`: the reserved labels follow them."""
    size = cluster.size - UNMAPPED
    return Key(cluster.codes + size * (cluster.codes < 0), pd.RangeIndex(size))


def _of_one_type(labels: pd.Index) -> pd.Index:
    if labels.dtype == object:
        labels = labels.infer_objects()
    if labels.dtype == object and pd.api.types.infer_dtype(labels).startswith("mixed"):
        examples = {type(label): label for label in labels}
        raise ReceiptsError(
            "Besides the reserved labels, column 'cluster' must hold only text or only integers, "
            f"but has {some(examples.values())}. Convert it with .astype('string')."
        )
    # One blank makes pandas store a column of integers as floats.
    if labels.dtype.kind == "f" and all(x.is_integer() and abs(x) < 2**53 for x in labels):
        return labels.astype(np.int64)
    return labels
