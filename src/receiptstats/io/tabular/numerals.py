"""Numbers as people write them: 1,5 and 1 234.5 and 45%."""

import re
from decimal import Decimal
from typing import Any

from receiptstats.errors import ReceiptsError, show
from receiptstats.io.request import option

# What stands for "no value" outside the key columns.
BLANKS = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "-", "–", "—"})

_DECORATION = re.compile(r"^[$€£]\s?|(?<=^-)[$€£]|\s?[$€£]$")
_SPACING = re.compile(r"(?<=\d)[\s'’](?=\d{3}(?!\d))")
_INFINITE = re.compile(r"[-+]?inf(inity)?", re.IGNORECASE)
_NUMERAL = {
    mark: re.compile(
        rf"[-+]?((\d+|[1-9]\d{{0,2}}(\{group}\d{{3}})+)(\{mark}\d*)?|\{mark}\d+)([eE][-+]?\d{{1,3}})?",
        re.ASCII,
    )
    for mark, group in (".,", ",.")
}


def to_number(text: str, mark: str) -> float | None:
    """The value of a numeral whose decimal mark is `mark`; None if it is no such numeral."""
    text = _SPACING.sub("", _DECORATION.sub("", text.strip().replace("−", "-")))
    if _INFINITE.fullmatch(text):
        return float(text)
    digits = text.removesuffix("%").rstrip()
    if not _NUMERAL[mark].fullmatch(digits):
        return None
    bare = digits.replace("," if mark == "." else ".", "").replace(",", ".")
    if digits != text:
        return float(Decimal(bare) / 100)
    return int(bare) if len(bare) < 16 and bare.lstrip("+-").isdigit() else float(bare)


def is_numeral(text: str) -> bool:
    return to_number(text, ".") is not None or to_number(text, ",") is not None


def decimal_mark(
    columns: dict[str, Any], numerals: dict[str, list[str]], delimiter: str, where: object
) -> str:
    """The mark that the file's numbers show; refused if they show both, or could be either."""
    shown: dict[str, tuple[str, str]] = {}
    doubtful: tuple[str, str] | None = None
    for name, values in numerals.items():
        for value in values:
            if "," not in value and "." not in value:
                continue
            point, comma = to_number(value, "."), to_number(value, ",")
            if point is None or comma is None:
                shown.setdefault("." if comma is None else ",", (name, value))
            elif "," in value or delimiter == ";":
                doubtful = doubtful or (name, value)
    way_out = f"Say which is the decimal mark, with {option('decimal', ',')} or decimal='.'."
    if len(shown) == 2:
        point_example, comma_example = (f"{show(v)} in {n!r}" for n, v in (shown["."], shown[","]))
        raise ReceiptsError(f"{where} has both {point_example} and {comma_example}. {way_out}")
    if doubtful and not shown:
        name, value = doubtful
        row = columns[name].to_pylist().index(value) + 1
        raise ReceiptsError(
            f"In {where}, {show(value)} (column {name!r}, data row {row}) may be "
            f"{to_number(value, '.')} or {to_number(value, ',')}. {way_out}"
        )
    return next(iter(shown), ".")
