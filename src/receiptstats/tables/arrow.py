"""Shortcuts for columns that Arrow holds, as pandas 3 holds text. None copies the whole column."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from receiptstats.arrays import Bools, Ints

_BLOCK_ROWS = 1 << 18


def is_text(values: Any) -> bool:
    """Whether a pandas array is text held by Arrow."""
    return isinstance(values, pd.arrays.ArrowExtensionArray) and values.dtype.type is str


def text_codes(values: Any) -> tuple[Ints, pa.Array]:
    """Each row's position in the distinct texts, and those; a blank is one past their end."""
    encoded = pc.dictionary_encode(values.__arrow_array__())
    if not encoded.num_chunks:
        return np.empty(0, dtype=np.int32), pa.array([], encoded.type.value_type)
    distinct = encoded.chunks[-1].dictionary  # The chunks share one.
    codes = pa.chunked_array([chunk.indices for chunk in encoded.chunks])
    return (codes.fill_null(len(distinct)) if codes.null_count else codes).to_numpy(), distinct


def text_changes(values: Any) -> Bools:
    """Where a row is blank, follows a blank, or differs from the row before. True at the first."""
    text = values.__arrow_array__()
    parts = [pa.array([True])]
    for start in range(0, len(text) - 1, _BLOCK_ROWS):
        after = text[start + 1 : start + 1 + _BLOCK_ROWS]
        before = text[start : start + len(after)]
        # An arm seldom changes, and whole blocks compare several times as fast as their rows.
        if not after.null_count and after.equals(before):
            parts.append(pa.repeat(False, len(after)))
        else:
            differs = pc.not_equal(after, before)
            parts += (differs.fill_null(True) if differs.null_count else differs).chunks
    bits = pa.concat_arrays(parts).buffers()[1]
    # Ten times as fast as Arrow's own conversion of bits to bytes.
    return np.unpackbits(np.frombuffer(bits, np.uint8), count=len(text), bitorder="little").view(
        bool
    )


def take_rows(values: Any, rows: Ints) -> Any:
    """A pandas array at these positions. Arrow would first join the chunks of the column."""
    chunks = values.__arrow_array__().chunks if is_text(values) else ()
    if len(chunks) < 2:
        return values.take(rows)
    order = np.argsort(rows, kind="stable")
    firsts = np.cumsum([0, *map(len, chunks)])
    parts = np.split(rows[order], np.searchsorted(rows[order], firsts[1:-1]))
    taken = [
        chunk.take(part - first) for chunk, part, first in zip(chunks, parts, firsts, strict=False)
    ]
    return pd.array(
        pa.concat_arrays(taken).take(np.argsort(order, kind="stable")), dtype=values.dtype
    )
