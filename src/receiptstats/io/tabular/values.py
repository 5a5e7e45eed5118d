"""Giving each column of a table its type."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any
from unicodedata import normalize

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from receiptstats.errors import ReceiptsError, show
from receiptstats.io.frame import TEXT, Columns
from receiptstats.io.request import column_option
from receiptstats.io.tabular.names import (
    COUNTERS,
    KEYS,
    NUMBERS,
    TEXTS,
    VERDICT_WORDS,
    VERDICTS,
    YES_NO,
)
from receiptstats.io.tabular.numerals import BLANKS, decimal_mark, is_numeral, to_number

# Excel writes TRUE and FALSE in its user's language.
_YES = ("true", "yes", "wahr", "vrai", "verdadero", "verdadeiro", "vero", "waar")
_NO = ("false", "no", "falsch", "faux", "falso", "onwaar")
_WORDS = dict.fromkeys(_YES, True) | dict.fromkeys(_NO, False)
_FLAGS = (
    _WORDS
    | dict.fromkeys(("1", "1.0", "1,0", "1.00", "1,00", "y", "t"), True)
    | dict.fromkeys(("0", "0.0", "0,0", "0.00", "0,00", "n", "f"), False)
)
_CONVERTED = NUMBERS | VERDICTS  # even where the file says that they are text
_PROBE = 20  # values that show whether a long column is worth trying as numbers


@dataclass(frozen=True)
class Origin:
    """Where the columns came from."""

    name: object
    is_typed: bool = False  # The file knows numbers from text, so its text stays text.
    delimiter: str = ","
    decimal: str | None = None


def with_types(columns: Columns, origin: Origin, keep_text: set[str]) -> Columns:
    typed, numerals = {}, {}
    for name, column in columns.items():
        if name in KEYS or name in keep_text:
            typed[name] = key(name, column, origin)
        elif name == "error":
            typed[name] = _errors(as_text(name, column, origin))
        elif name in YES_NO:
            typed[name] = _yes_no(name, column, origin)
        elif column.type != TEXT or name in TEXTS or (origin.is_typed and name not in _CONVERTED):
            typed[name] = column
        else:
            typed[name] = _plain_numbers(name, column) if takes_points(origin) else None
            if typed[name] is None:
                typed[name], numerals[name] = _spelled_out(name, column, origin)
    return typed | _numbers(columns, {n: found for n, found in numerals.items() if found}, origin)


def as_text(name: str, column: Any, origin: Origin) -> Any:
    if column.type == TEXT:
        return column
    try:
        if pa.types.is_floating(column.type):
            column = pc.if_else(pc.is_nan(column), None, column)
        return column.cast(TEXT)
    except pa.ArrowException as error:
        raise ReceiptsError(
            f"Column {name!r} of {origin.name} must hold one value in each row, not {column.type}."
        ) from error


def key(name: str, column: Any, origin: Origin) -> Any:
    """Labels as text, so that 007 and 7 differ, and NA is a label like any other."""
    if name in COUNTERS and pa.types.is_integer(column.type):
        return column.cast(pa.int64(), safe=False)
    column = _tidy(as_text(name, column, origin))
    if name not in COUNTERS:
        return column
    whole = _integers(column)
    if whole is None and str(column[0].as_py()).endswith(".0"):  # pandas, after a blank
        whole = _integers(pc.replace_substring_regex(column, r"\.0$", ""))
    return column if whole is None else whole


def _buffers(column: Any) -> Iterator[tuple[Any, Any]]:
    """For each chunk of text that is not all blank: where its values start, and their bytes."""
    for chunk in getattr(column, "chunks", [column]):
        _, offsets, data = chunk.buffers()
        if data is not None and data.size:
            starts = np.frombuffer(offsets, np.int64, len(chunk) + 1, 8 * chunk.offset)
            yield starts, np.frombuffer(data, np.uint8)


def _tidy(column: Any) -> Any:
    """Labels without the differences that nobody can see: outer spaces, and accents' encoding."""
    # As signed bytes, all that is not ASCII is negative.
    lowest = min((data.view(np.int8).min() for _, data in _buffers(column)), default=127)
    if lowest < 0:
        labels = column.unique().drop_null().to_pylist()
        return _look_up(column, {label: normalize("NFC", label).strip() for label in labels}, TEXT)
    return pc.ascii_trim_whitespace(column) if lowest <= ord(" ") else column


def takes_points(origin: Origin) -> bool:
    """Whether 1.234 can be taken at its word. Where commas do not separate, it may be 1234."""
    return origin.decimal == "." or (origin.decimal is None and origin.delimiter == ",")


def _cast(column: Any, kind: Any) -> Any:
    """The column as `kind`, or None. A cast that fails is slow, so the first values go first."""
    try:
        if len(column) > 1000:
            column.slice(0, 200).cast(kind)
        return column.cast(kind)
    except pa.ArrowInvalid:
        return None


def _is_padded(column: Any) -> bool:
    """Whether any value goes on after a leading zero, as 007 and 0x1F do."""
    return any(
        ((data.take(starts[:-1], mode="clip") == ord("0")) & (starts[1:] - starts[:-1] > 1)).any()
        for starts, data in _buffers(column)
    )


def _integers(column: Any) -> Any:
    whole = _cast(column, pa.int64())
    return None if whole is None or _is_padded(column) else whole


def _plain_numbers(name: str, column: Any) -> Any:
    """The quick way, for numbers as programs write them; None for anything else."""
    whole = _cast(column, pa.int64())
    if whole is None:
        return _cast(column, pa.float64())
    return column if name not in NUMBERS and _is_padded(column) else whole


def _spelled_out(name: str, column: Any, origin: Origin) -> tuple[Any, list[str]]:
    """A column that is not plain numbers; and its distinct values, if they are numerals."""
    head = _distinct(column.slice(0, _PROBE))
    spelled = _with_verdicts(name, _WORDS)
    if name not in NUMBERS and not all(_fold(v) in spelled or is_numeral(v) for v in head):
        return column, []
    distinct = _distinct(column)
    words = {_fold(value) for value in distinct}
    has_blank_words = len(distinct) < len(column.unique().drop_null())
    # Outcomes and factors are matched as written: "no" and "none" may be their labels.
    is_factor, says_yes_no = name.startswith("factor_"), not words.isdisjoint(("yes", "no"))
    if (is_factor and has_blank_words) or (says_yes_no and (is_factor or name == "outcome")):
        return column, []
    if not distinct:
        is_text = has_blank_words and name not in NUMBERS
        return column if is_text else pa.nulls(len(column), pa.float64()), []
    if words <= {*_FLAGS, *spelled} and not words.isdisjoint(spelled):
        return _yes_no(name, column, origin), []
    wrong = next((value for value in distinct if not is_numeral(value)), None)
    if wrong is None:
        return column, distinct
    if name in NUMBERS:
        raise _bad_value(name, column, wrong, "numbers", origin)
    return column, []


def _numbers(columns: Columns, numerals: dict[str, list[str]], origin: Origin) -> Columns:
    if not numerals:
        return {}
    mark = origin.decimal or decimal_mark(columns, numerals, origin.delimiter, origin.name)
    converted = {}
    for name, distinct in numerals.items():
        is_label = name not in NUMBERS and all(value.isdigit() for value in distinct)
        if is_label and any(value != "0" and value.startswith("0") for value in distinct):
            continue
        values = {value: to_number(value, mark) for value in distinct}
        wrong = next((value for value, number in values.items() if number is None), None)
        if wrong is None:
            is_whole = all(isinstance(number, int) for number in values.values())
            converted[name] = _look_up(
                columns[name], values, pa.int64() if is_whole else pa.float64()
            )
        elif name in NUMBERS:
            expected = f"numbers with the decimal mark {mark!r}"
            raise _bad_value(name, columns[name], wrong, expected, origin)
    return converted


def _yes_no(name: str, column: Any, origin: Origin) -> Any:
    if pa.types.is_boolean(column.type):
        return column
    column = as_text(name, column, origin)
    distinct, flags = _distinct(column), _with_verdicts(name, _FLAGS)
    for value in distinct:
        if _fold(value) not in flags:
            raise _bad_value(name, column, value, "yes/no values (TRUE, yes or 1)", origin)
    return _look_up(column, {value: flags[_fold(value)] for value in distinct}, pa.bool_())


def _with_verdicts(name: str, words: dict[str, bool]) -> dict[str, bool]:
    return words | VERDICT_WORDS if name in VERDICTS else words


def is_value(cell: str) -> bool:
    """Whether a cell is a number or a yes/no, as no header is."""
    return _fold(cell) in _WORDS or cell.upper() in ("PASS", "FAIL") or is_numeral(cell)


def _errors(column: Any) -> Any:
    """Any text counts as a crash, so the ways of writing "no error" must become blanks."""
    if column.null_count == len(column):
        return column
    crashes = [value for value in _distinct(column) if _FLAGS.get(_fold(value), True)]
    return _look_up(column, {value: value for value in crashes}, TEXT)


def _fold(value: str) -> str:
    return value.strip().lower()


def _distinct(column: Any) -> list[str]:
    values = column.unique().to_pylist()
    return [value for value in values if value is not None and _fold(value) not in BLANKS]


def _look_up(column: Any, values: dict[str, Any], kind: Any) -> Any:
    places = pc.index_in(column, value_set=pa.array(list(values), TEXT))
    return pa.array(list(values.values()), kind).take(places)


def _bad_value(name: str, column: Any, value: str, expected: str, origin: Origin) -> ReceiptsError:
    row = pc.index(column, pa.scalar(value, TEXT)).as_py() + 1
    return ReceiptsError(
        f"Column {name!r} of {origin.name} must hold {expected}, but data row {row} has "
        f"{show(value)}. Correct it or, if the column means something else, rename it with "
        f"{column_option(f'my_{name}', name)}."
    )
