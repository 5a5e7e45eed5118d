"""JSON and JSON Lines, decoded into just the fields that a reader needs."""

import json
import re
from collections.abc import Iterator
from functools import cache
from typing import Any, TypeVar

import msgspec

from receiptstats.errors import ReceiptsError
from receiptstats.io.sources import Source

T = TypeVar("T")

_OUTLINE = dict[str, msgspec.Raw] | list[msgspec.Raw] | str | float | bool | None
_SURROGATE = re.compile(rb"\\u[dD][89a-fA-F]")
_FIRST_LINE = re.compile(rb"\s*([^\n]*)")
_WAY_OUT = "Repair the file, or move it away if it is no log."


class Document:
    """A JSON file: one object, or records in a list or on lines.

    `keys` are those of the object or of the first record; they tell the formats apart.
    """

    def __init__(self, source: Source) -> None:
        self.source = source
        self._data = source.utf8()
        self._parsed: Any = None  # set where only the standard library can parse the file
        self._on_lines = False
        first = self._outline()
        self.has_records = self._on_lines or isinstance(first, list)
        if isinstance(first, list) and first:
            first = first[0]
        if isinstance(first, msgspec.Raw):
            first = decode(bytes(first), _OUTLINE, source)
        self.keys = frozenset(first if isinstance(first, dict) else ())

    def whole(self, shape: type[T]) -> T:
        if self._parsed is not None:
            return _convert(self._parsed, shape, self.source)
        return decode(self._data, shape, self.source)

    def records(self, shape: type[T]) -> Iterator[tuple[int, T]]:
        """Each record with its line, or its place in the list, counted from 1."""
        if not self._on_lines:
            listed = self.whole(list[shape]) if self.has_records else [self.whole(shape)]  # type: ignore[valid-type]
            yield from enumerate(listed, 1)
            return
        where = str(self.source)
        for number, line in enumerate(self._data.split(b"\n"), 1):
            if line and not line.isspace():
                yield number, decode(line, shape, f"Line {number} of {where}")

    def _outline(self) -> Any:
        start = _FIRST_LINE.match(self._data)
        assert start  # The pattern matches anything.
        line = start[1].rstrip()
        if not line:
            raise ReceiptsError(f"{self.source} is empty. {_WAY_OUT}")
        has_more = len(self._data) - start.end() > 1
        if line.startswith(b"{") and line.endswith(b"}") and has_more:
            try:
                first = decode(line, _OUTLINE, self.source)
            except ReceiptsError:
                pass  # The object goes on below, or is reported below.
            else:
                self._on_lines = bool(self._data[start.end() :].strip())
                return first
        try:
            return _decoder(_OUTLINE).decode(self._data)
        except (msgspec.DecodeError, RecursionError):
            self._parsed = _python_json(self._data, self.source)
            return self._parsed


def decode(data: bytes, shape: Any, where: object) -> Any:
    """JSON as `shape`; whatever the shape does not name is skipped, not built."""
    try:
        return _decoder(shape).decode(data)
    except (msgspec.DecodeError, RecursionError, UnicodeError):
        return _convert(_python_json(data, where), shape, where)


def canonical(value: Any) -> str:
    """JSON text that is the same for equal values."""
    return _encode_sorted(value).decode()


_encode_sorted = msgspec.json.Encoder(order="sorted").encode


@cache
def _decoder(shape: Any) -> msgspec.json.Decoder[Any]:
    return msgspec.json.Decoder(shape, strict=False)


def _python_json(data: bytes, where: object) -> Any:
    """Harnesses write with Python's `json`, which allows NaN, Infinity and half an emoji."""
    try:
        parsed = json.loads(data.decode())
        if _SURROGATE.search(data):
            parsed = json.loads(json.dumps(parsed, ensure_ascii=False).encode(errors="replace"))
    except RecursionError:
        raise ReceiptsError(f"{where} is nested too deeply to be a log. {_WAY_OUT}") from None
    except ValueError as error:
        raise ReceiptsError(f"{where} is not valid JSON: {error}. {_WAY_OUT}") from error
    return parsed


def _convert(parsed: Any, shape: Any, where: object) -> Any:
    if shape is _OUTLINE:
        return parsed
    try:
        return msgspec.convert(parsed, shape, strict=False)
    except msgspec.ValidationError as error:
        raise ReceiptsError(f"{where} does not fit its format: {error}. {_WAY_OUT}") from error
