"""CSV and its relatives, read as text. The columns get their types afterwards."""

import csv
import io
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import islice, zip_longest
from typing import Any

import pyarrow as pa
import pyarrow.csv

from receiptstats.errors import ReceiptsError, show
from receiptstats.io.frame import TEXT, arrow_reader
from receiptstats.io.request import option
from receiptstats.io.sources import Source
from receiptstats.io.tabular.header import SEARCHED_ROWS, header_row
from receiptstats.io.tabular.names import KNOWN, NUMBERS, YES_NO, plain

_HEAD_BYTES = 2**16
_BLOCK_BYTES = 2**19
_LINE = re.compile(rb"[^\r\n]*(\r\n?|\n)|[^\r\n]+")
_DELIMITERS = ",;\t|"


class Delimited:
    """A file whose header has been found."""

    def __init__(self, source: Source, expected: frozenset[str]) -> None:
        self._source, self._data = source, source.utf8()
        head = self._data[:_HEAD_BYTES]
        if b"\0" in head:
            raise ReceiptsError(
                f"{source} is not {source.encoding} text. If it is text, name its encoding, such "
                f"as {option('encoding', 'utf-16-le')}; if not, name its format."
            )
        lines = [line[0] for line in islice(_LINE.finditer(head), SEARCHED_ROWS)]
        texts = [line.decode(errors="ignore") for line in lines]  # The last may be cut short.
        best = (-1, -1)
        sample = "".join(texts)
        for delimiter in [mark for mark in _DELIMITERS if mark in sample] or [","]:
            likeness, width, at = header_row(_cells(texts, delimiter), expected)
            if (likeness, width) > best:
                best, self.delimiter, self._above = (likeness, width), delimiter, at
        reader = csv.reader(texts[self._above :], delimiter=self.delimiter, skipinitialspace=True)
        self.header = next(reader, [])
        self._above += reader.line_num
        self._first = next(reader, [])
        self._is_spaced = f"{self.delimiter} " in "".join(texts[self._above - 1 : self._above])
        self._start = sum(map(len, lines[: self._above]))

    def columns(self, keep_text: Collection[str] | None = None) -> list[Any]:
        """The columns as text. Given `keep_text`, others that are plain to see get their type."""
        is_quoted = self._data.find(b'"', self._start) >= 0
        # Arrow keeps the space after a delimiter, and lets an unclosed quote swallow rows.
        if self._is_spaced or (is_quoted and self._data.count(b'"', self._start) % 2):
            return self._row_by_row()
        as_text = [TEXT] * len(self.header)
        for types in [as_text] if keep_text is None else [self._types(keep_text), as_text]:
            with suppress(pa.ArrowInvalid):
                return self._by_arrow(types, is_quoted)
        return self._row_by_row()

    def _types(self, keep_text: Collection[str]) -> list[Any]:
        """A guess from the first row, since typing while parsing is quickest. Arrow checks it."""
        types = []
        for name, value in zip_longest(map(plain, self.header), self._first, fillvalue=""):
            is_free = name not in KNOWN and "." in value
            if name in keep_text:
                types.append(TEXT)
            elif name in YES_NO:
                types.append(pa.bool_())
            elif name in NUMBERS and value.isdecimal():
                types.append(None)  # integers or not, as the rest of the column shows
            elif (name in NUMBERS or is_free) and value.lstrip("-").replace(".", "").isdecimal():
                types.append(pa.float64())
            else:
                types.append(TEXT)
        return types[: len(self.header)]

    def _by_arrow(self, types: list[Any], is_quoted: bool) -> list[Any]:
        names = [str(at) for at in range(len(types))]
        table = pyarrow.csv.read_csv(
            arrow_reader(memoryview(self._data)[self._start :]),
            pyarrow.csv.ReadOptions(column_names=names, block_size=_BLOCK_BYTES),
            pyarrow.csv.ParseOptions(delimiter=self.delimiter, newlines_in_values=is_quoted),
            pyarrow.csv.ConvertOptions(
                column_types={name: kind for name, kind in zip(names, types, strict=True) if kind},
                null_values=[""],
                strings_can_be_null=True,
                check_utf8=False,
            ),
        )
        return [
            column.cast(TEXT) if column.type == pa.string() else column for column in table.columns
        ]

    def _row_by_row(self) -> list[Any]:
        """The slow way, for untidy files: it can tell what is wrong, and on which line."""
        limit = csv.field_size_limit(2**31 - 1)
        try:
            rows = list(self._rows())
        finally:
            csv.field_size_limit(limit)
        return [pa.array([row[at] or None for row in rows], TEXT) for at in range(len(self.header))]

    def _rows(self) -> Iterator[list[str]]:
        text = io.StringIO(self._data[self._start :].decode(), newline="")
        reader = csv.reader(text, delimiter=self.delimiter, skipinitialspace=True, strict=True)
        width, line = len(self.header), self._above + 1
        named = max((at + 1 for at, name in enumerate(self.header) if name.strip()), default=0)
        try:
            for row in reader:
                if any(cell.strip() for cell in row):
                    if len(row) < named or any(cell.strip() for cell in islice(row, width, None)):
                        raise ReceiptsError(
                            f"Line {line} of {self._source} has {len(row)} of the header's {named} "
                            f"fields: {show(self.delimiter.join(row))}. Complete or remove the "
                            f"line, and put quotes around values that hold {self.delimiter!r}."
                        )
                    yield row + [""] * (width - len(row))
                line = self._above + reader.line_num + 1
        except csv.Error as error:
            raise ReceiptsError(
                f"Line {line} of {self._source} has a quote that is not closed where its value "
                f"ends ({error}). Close it, and double any quote inside a value."
            ) from error


def _cells(lines: list[str], delimiter: str) -> Iterator[list[str]]:
    for line in lines:
        yield [cell.strip().strip('"') for cell in line.split(delimiter)]
