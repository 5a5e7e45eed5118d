"""One table file, with our names and types."""

from collections import Counter
from functools import reduce
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from receiptstats.errors import ReceiptsError, did_you_mean, show, some
from receiptstats.io.document import Document
from receiptstats.io.frame import AGENT_TIMEOUT, TEXT, Columns, Part
from receiptstats.io.request import JOINER, NO_SCORE, Request, column_option
from receiptstats.io.sources import Source
from receiptstats.io.tabular import checks, typed
from receiptstats.io.tabular.delimited import Delimited
from receiptstats.io.tabular.header import expected_names
from receiptstats.io.tabular.names import EXCEPTIONS, KEYS, KNOWN, NUMBERS, plain
from receiptstats.io.tabular.values import Origin, key, takes_points, with_types


def read_table(
    source: Source, format: str, document: Document | None, request: Request
) -> tuple[Part | None, list[str]]:
    """The file's rows, or None if it is in a folder and no table of tasks; and its header."""
    origin = Origin(source, is_typed=format != "xlsx", decimal=request.decimal)
    if document is not None:
        if not _is_wanted(source, list(document.keys), request):
            return None, []
        header, arrays = typed.records(document)
    elif format in ("csv", "tsv"):
        file = Delimited(source, expected_names(request))
        if not _is_wanted(source, file.header, request):
            return None, file.header
        origin = Origin(source, delimiter=file.delimiter, decimal=request.decimal)
        mapped = {plain(name) for names in request.columns.values() for name in names}
        header, arrays = file.header, file.columns(mapped if takes_points(origin) else None)
    else:
        is_parquet = format == "parquet"
        expected = expected_names(request)
        header, arrays = (
            typed.parquet(source) if is_parquet else typed.workbook(source, expected, request.sheet)
        )
        if not _is_wanted(source, header, request):
            return None, header
    columns = _named(source, header, _without_padding(header, arrays))
    if not columns or not len(next(iter(columns.values()))):
        raise ReceiptsError(f"{source} has no rows. Check the program or the filter that wrote it.")
    columns, parts = _mapped(columns, source, origin, request)
    checks.refuse_misnamed_task(source, columns)
    columns = with_types(_with_error(source, columns), origin, keep_text=parts)
    checks.refuse_totals(source, columns, request)
    checks.refuse_durations(source, columns, request)
    return Part(_with_timeout(columns), source, source.named), header


def _is_wanted(source: Source, header: list[str], request: Request) -> bool:
    if source.named or (not header and source.suffix in (".csv", ".tsv")):
        return True  # An empty file may be a table that was never written.
    names = {plain(name) for name in header}
    task = plain(request.columns.get("task", ("task",))[0])
    return not names.isdisjoint({"task", task, task.partition(".")[0]})


def _without_padding(header: list[str], arrays: list[Any]) -> list[Any]:
    """Without empty rows, and without the headers that joining files leaves among the rows."""
    if arrays and all(array.null_count for array in arrays):
        filled = reduce(pc.or_, map(pc.is_valid, arrays))
        arrays = [array.filter(filled) for array in arrays]
    if len(header) < 2 or any(array.type != TEXT for array in arrays):
        return arrays
    repeated = None
    for name, array in zip(header, arrays, strict=True):
        if name:
            same = pc.equal(array, pa.scalar(name, TEXT))
            repeated = same if repeated is None else pc.and_(repeated, same)
            if not pc.any(repeated).as_py():
                return arrays
    if repeated is None:
        return arrays
    return [array.filter(pc.invert(repeated.fill_null(False))) for array in arrays]


def _named(source: Source, header: list[str], arrays: list[Any]) -> Columns:
    names = [plain(name) for name in header]
    counts = Counter(names)
    columns = {}
    for at, (name, array) in enumerate(zip(names, arrays, strict=True)):
        if not name:
            # A first column with no name is the index that pandas and R write.
            if at == 0 or array.null_count == len(array):
                continue
            name = f"column_{at + 1}"
        elif counts[name] > 1 and name not in KNOWN:
            name = header[at].strip()  # such as n and N
        if name in columns:
            raise ReceiptsError(f"{source} has two columns named {show(name)}. Rename or drop one.")
        columns[name] = array
    return columns


def _mapped(
    columns: Columns, source: Source, origin: Origin, request: Request
) -> tuple[Columns, set[str]]:
    """The columns under our names; and those that are parts of a key."""
    mapping = dict(request.columns)
    if request.scores and request.scores != (NO_SCORE,):
        present = [name for name in request.scores if plain(name) in columns]
        mapping.setdefault("reward", tuple(present or request.scores)[:1])
    made: Columns = {}
    renamed: dict[str, str] = {}
    parts: set[str] = set()
    for ours, theirs in mapping.items():
        names = [name if name in columns else plain(name) for name in theirs]
        arrays = [_column(columns, name, ours, source) for name in names]
        if len(names) > 1:
            made[ours] = _joined(ours, names, arrays, origin)
            parts.update(set(names) - KNOWN)
        else:
            made[ours] = arrays[0]
            if names[0] not in NUMBERS or ours not in KNOWN or ours in (*NUMBERS, *KEYS):
                renamed.setdefault(names[0], ours)
    result: Columns = {}
    for name, column in columns.items():
        if name in renamed:
            result[renamed[name]] = None  # The new column stands where the old one stood.
        else:
            result[f"{name}_original" if name in made else name] = column
    return result | made, parts


def _column(columns: Columns, name: str, ours: str, source: Source) -> Any:
    if name in columns:
        return columns[name]
    if name in ("file", "folder"):
        label = source.stem if name == "file" else source.path.parent.name
        return pa.repeat(pa.scalar(label, TEXT), len(next(iter(columns.values()))))
    reverse = f" Our name comes first: {column_option(name, ours)}." if ours in columns else ""
    raise ReceiptsError(
        f"{source} has no column {show(name)} to take {ours!r} from."
        f"{reverse if name in KNOWN and reverse else did_you_mean(name, columns)} "
        f"Its columns are {some(columns, limit=25)}."
    )


def _joined(ours: str, names: list[str], arrays: list[Any], origin: Origin) -> Any:
    if ours not in KEYS and ours in KNOWN - {"strategy"}:
        raise ReceiptsError(f"Only a key can be made of several columns, and {ours!r} is none.")
    # Escaped, so that ("a:b", "c") and ("a", "b:c") stay two labels.
    texts = [
        pc.replace_substring(key("task", array, origin), JOINER, f"\\{JOINER}") for array in arrays
    ]
    return pc.binary_join_element_wise(*texts, pa.scalar(JOINER, TEXT))


def _with_error(source: Source, columns: Columns) -> Columns:
    """Crashes under another name would otherwise count as runs that completed."""
    found = [] if "error" in columns else [name for name in EXCEPTIONS if name in columns]
    if len(found) > 1:
        raise ReceiptsError(
            f"{source} has no column 'error', and {some(found)} may each say which runs crashed. "
            f"Choose one, such as {column_option('error', found[0])}."
        )
    return columns | {"error": columns[found[0]]} if found else columns


def _with_timeout(columns: Columns) -> Columns:
    if "error" in columns and "timeout" not in columns:
        timeout = pc.equal(columns["error"], pa.scalar(AGENT_TIMEOUT, TEXT))
        if pc.any(timeout).as_py():
            columns["timeout"] = timeout if "time" in columns else timeout.fill_null(False)
    return columns
