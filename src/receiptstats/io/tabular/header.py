"""Finding the header of a table below whatever title a person put above it."""

from collections.abc import Iterable, Sequence

from receiptstats.io.request import Request
from receiptstats.io.tabular.names import KNOWN, plain

SEARCHED_ROWS = 50


def expected_names(request: Request) -> frozenset[str]:
    return KNOWN | {plain(name) for names in request.columns.values() for name in names}


def header_row(rows: Iterable[Sequence[str]], expected: frozenset[str]) -> tuple[int, int, int]:
    """The row that is most like a header: its count of expected names, its width and its place."""
    best = (0, 0, 0)
    for at, row in enumerate(rows):
        names = {plain(cell) for cell in row} - {""}
        # Arms are often called a and b, which are also columns of a table of effects.
        known = len((names & expected) - {"a", "b"})
        if (known > best[0] and len(names) >= best[1]) or (not best[0] and len(names) > best[1]):
            best = (known, len(names), at)
        if known >= 2 and "task" in names:
            return known, len(names), at
    return best
