"""What the caller of `read` asked for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from receiptstats.errors import ReceiptsError, did_you_mean, show
from receiptstats.io.tabular.names import KNOWN, plain

LOG_FORMATS = ("tau-bench", "tau2", "harbor", "inspect", "lm-eval", "chat")
TABLE_FORMATS = ("csv", "tsv", "parquet", "jsonl", "xlsx")
FORMATS = (*LOG_FORMATS, *TABLE_FORMATS)

# Joins the parts of a key. Not "/", since `merge_tasks` ignores what stands before one.
JOINER = ":"
NO_SCORE = "none"
_OURS = KNOWN | {"outcome", "messages"}


@dataclass(frozen=True)
class Request:
    format: str | None
    columns: dict[str, tuple[str, ...]]  # our name: the file's
    scores: tuple[str, ...]
    decimal: str | None
    sheet: str | None


def names(given: str | Sequence[str], argument: str) -> tuple[str, ...]:
    """One name or several, as a tuple."""
    listed = tuple(given) if isinstance(given, list | tuple) else (given,)
    if not listed or not all(isinstance(name, str) and name.strip() for name in listed):
        raise ReceiptsError(f"{argument} takes a name or a list of names, not {show(given)}.")
    return tuple(map(str, listed))


def column_names(columns: Mapping[str, str | Sequence[str]] | None) -> dict[str, tuple[str, ...]]:
    """The `columns` argument, checked."""
    if columns is None:
        return {}
    if not isinstance(columns, Mapping):
        raise ReceiptsError(
            f"columns takes a mapping from our names to the file's, such as "
            f"{{'arm': 'model'}}, not {show(columns)}."
        )
    checked = {str(ours): names(theirs, f"columns[{ours!r}]") for ours, theirs in columns.items()}
    for ours in checked.keys() - _OURS:
        # A field that keeps its name is no slip of the hand, unless it is ours in another case.
        is_kept = checked[ours] == (ours,) and plain(ours) not in _OURS
        alike = sorted(name for name in _OURS if abs(len(name) - len(ours.strip())) <= 2)
        if not is_kept and (hint := did_you_mean(ours, alike)):
            raise ReceiptsError(
                f"columns sets {ours!r}, which is nearly one of our names.{hint} For a column of "
                f"your own, choose a name that is further from it, such as {'my_' + ours!r}."
            )
    return checked


def option(name: str, value: str) -> str:
    """An argument as it is typed in Python and on the command line."""
    return f"{name}={value!r} (--{name} {value} on the command line)"


def column_option(ours: str, theirs: str) -> str:
    """One entry of `columns` as it is typed in Python and on the command line."""
    value = theirs.split("+") if "+" in theirs else theirs
    return f"columns={{{ours!r}: {value!r}}} (--column {ours}={theirs} on the command line)"
