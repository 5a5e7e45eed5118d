"""Finding the header of a table below whatever title a person put above it."""

from collections.abc import Iterable, Sequence

from receiptstats.io.request import Request
from receiptstats.io.tabular.names import KNOWN, plain

SEARCHED_ROWS = 50
LIKELY, SURE = 2, 3


def expected_names(request: Request) -> frozenset[str]:
    """The names that only a header would have."""
    mapped = {plain(name) for names in request.columns.values() for name in names}
    return frozenset({"task", "arm", *mapped})


def header_row(rows: Iterable[Sequence[str]], expected: frozenset[str]) -> tuple[int, int, int]:
    """The first of the rows that are most like a header: its likeness, its width and its place."""
    best = (0, 0, 0)
    for at, row in enumerate(rows):
        names = {plain(cell) for cell in row} - {""}
        if len(names & expected) > 1 or ("task" in names and len(names & KNOWN) > 1):
            return SURE, len(names), at
        # A row of data can hold a word such as "error", but seldom "task".
        likeness = LIKELY if names & expected else int(bool(names & KNOWN - {"a", "b"}))
        if (likeness, len(names)) > best[:2]:
            best = (likeness, len(names), at)
    return best
