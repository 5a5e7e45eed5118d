"""Recognising each file, and putting what the files hold into one table."""

import codecs
import re
from collections import defaultdict
from contextlib import ExitStack
from importlib import import_module
from os import PathLike
from types import ModuleType
from typing import Any

import pandas as pd

from receiptstats.errors import ReceiptsError, some
from receiptstats.io.document import Document, too_deep
from receiptstats.io.frame import Part, to_frame
from receiptstats.io.logs.events import log_table
from receiptstats.io.logs.scores import flat
from receiptstats.io.lookalikes import Seen, Shape, refuse_lookalikes, shape_of, shapes_in
from receiptstats.io.progress import bar
from receiptstats.io.request import FORMATS, LOG_FORMATS, Request, column_option, option
from receiptstats.io.sources import Source
from receiptstats.io.tabular.checks import refuse_misnamed_task
from receiptstats.io.tabular.names import plain
from receiptstats.io.tabular.table import read_table
from receiptstats.io.walk import FORMAT_OF_SUFFIX, JSON_SUFFIXES, find

_JSON_START = re.compile(rb'(\xef\xbb\xbf)?[\s\[]*\{\s*"')
# The first format that has all the keys of one of its sets is the file's.
_SIGNATURES = [
    ("tau-bench", {"traj"}),
    ("tau-bench", {"task_id", "trial", "reward", "info"}),
    ("tau2", {"simulations"}),
    ("tau2", {"info", "tasks"}),
    ("tau2", {"termination_reason", "task_id", "start_time", "reward_info"}),
    ("harbor", {"trial_name", "agent_info"}),
    ("harbor", {"trial_name", "task", "agent", "environment"}),
    ("harbor", {"n_total_trials"}),
    ("harbor", {"schema_version", "agent", "steps"}),
    ("inspect", {"eval", "status"}),
    ("inspect", {"eval", "samples"}),
    ("lm-eval", {"doc_id", "filtered_resps"}),
    ("lm-eval", {"doc_id", "metrics", "filter"}),
    ("lm-eval", {"results", "n-samples"}),
]


def gather(
    paths: list[str | PathLike[str]], request: Request, encoding: str, progress: bool
) -> pd.DataFrame:
    pieces: dict[str, list[Any]] = defaultdict(list)
    tables: list[Part] = []
    logs: list[Source] = []
    read: list[Seen] = []
    skipped: list[Seen] = []
    with ExitStack() as stack:
        sources = find(paths, _codec(encoding), stack)
        update = stack.enter_context(bar(len(sources), progress))
        for done, source in enumerate(sources):
            source.report = lambda share, done=done: update(done + share)  # type: ignore[misc]
            source.report(0)
            format, document = _recognise(source, request)
            table, header = None, list[str]()
            if format in LOG_FORMATS:
                pieces[format].append(_parse(source, format, document, request))
                logs.append(source)
            elif format:
                table, header = read_table(source, format, document, request)
                tables += [table] if table else []
            if table or format in LOG_FORMATS:
                # A Harbor job declares its trials, and its other files share their fields.
                if format != "harbor" and (document or table):
                    read.append((source, shape_of(document) if document else Shape(tuple(header))))
            elif document:
                skipped += shapes_in(document)
            elif format:
                skipped.append((source, Shape(tuple(header))))
            del document  # One file's JSON at a time.
        arms = [arm for name in pieces for arm in _reader(name).join(pieces[name], request)]
    refuse_lookalikes(skipped, read)
    if not arms and not tables:
        _refuse_nothing(paths, skipped, request)
    if arms and (strays := [table.name for table in tables if not table.named]):
        raise ReceiptsError(
            f"Found both logs, such as {logs[0]}, and tables of tasks: {some(strays)}. Name the "
            f"files to read, or keep to one kind with {option('format', next(iter(pieces)))}."
        )
    _refuse_unused(list(pieces), tables, request)
    return to_frame(([log_table(arms, request)] if arms else []) + tables)


def _refuse_nothing(paths: list[Any], skipped: list[Seen], request: Request) -> None:
    for source, shape in skipped:
        if not shape.is_object and "task" not in request.columns:
            refuse_misnamed_task(source, [plain(name) for name in shape.fields])
    raise ReceiptsError(
        f"Found no {request.format or 'log or table'} in {some(map(str, paths))}. The formats "
        f"are {', '.join(FORMATS)}. In a folder, a table counts only if it has a task "
        f"column: name yours with {column_option('task', 'NAME')}."
    )


def _refuse_unused(formats: list[str], tables: list[Part], request: Request) -> None:
    """An argument that no file took is a mistake."""
    unused = request.columns.keys() - {"arm", "task", "run"}
    if unused and not tables and "chat" not in formats:
        raise ReceiptsError(
            f"Of {formats[0]} logs, columns can set only arm, task and run, not "
            f"{some(sorted(unused))}. To choose the score, use {option('score', 'NAME')}."
        )
    kinds = {request.format, *(FORMAT_OF_SUFFIX.get(table.source.suffix) for table in tables)}
    if request.sheet and "xlsx" not in kinds:
        raise ReceiptsError(f"sheet={request.sheet!r} is for workbooks, and none was read.")


def _recognise(source: Source, request: Request) -> tuple[str | None, Document | None]:
    """The file's format, or None to skip it; and its JSON, if it is JSON that may hold runs."""
    asked = request.format
    format = FORMAT_OF_SUFFIX.get(source.suffix)
    if source.named and asked:
        is_json = asked in (*LOG_FORMATS, "jsonl") and format != "inspect"
        return asked, Document(source) if is_json else None
    if format:
        return (format if asked in (None, format) else None), None
    # Only a named file, such as runs.txt, gets here with a name that says nothing.
    if source.suffix not in JSON_SUFFIXES and not _JSON_START.match(source.hold()):
        return "csv", None
    if asked not in (None, *LOG_FORMATS, "jsonl"):
        return None, None
    document = Document(source)
    format = next((name for name, keys in _SIGNATURES if keys <= document.keys), None)
    if "traj" not in document.keys and _is_chat(document, request, format):
        format = "chat"
    elif format is None and (document.has_records or source.suffix != ".json"):
        format = "jsonl"
    elif format is None and source.named:
        raise ReceiptsError(
            f"{source} is in no format that read knows ({', '.join(FORMATS)}): it is JSON with "
            f"the keys {some(sorted(document.keys), limit=12)}. Write it as a table, with a row "
            "for each run or step."
        )
    if format == "chat" and asked == "jsonl":
        format = asked
    if asked in (None, format):
        return format, document
    # A log in another format is left out on purpose; other JSON may be a broken log in this one.
    return None, None if format in LOG_FORMATS else document


def _is_chat(document: Document, request: Request, format: str | None) -> bool:
    """Whether any record has a list of messages. The first may be a crash, with none."""
    field = request.columns.get("messages", ("messages",))[0]
    if format not in (None, "tau-bench") or not document.keys:
        return False
    return document.mentions(field.rpartition(".")[2]) and any(
        isinstance(flat(record).get(field), list) for _, record in document.records(dict[str, Any])
    )


def _parse(source: Source, format: str, document: Document | None, request: Request) -> Any:
    try:
        return _reader(format).parse(source, document, request)
    except RecursionError:
        raise too_deep(source) from None


def _reader(format: str) -> ModuleType:
    """A format's module: `parse` takes one file, and `join` makes arms of what it returned."""
    return import_module(f"receiptstats.io.logs.{format.replace('-', '_')}")


def _codec(encoding: str) -> str:
    try:
        "".encode(encoding)  # Unlike a lookup, this refuses codecs that are not for text.
    except (LookupError, TypeError) as error:
        raise ReceiptsError(
            f"encoding={encoding!r} is no text encoding. Try 'utf-8', 'cp1252' or 'utf-16'."
        ) from error
    return codecs.lookup(encoding).name
