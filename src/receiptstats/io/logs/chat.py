"""Conversations in the OpenAI and Anthropic shapes, one on each line."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import msgspec

from receiptstats.errors import ReceiptsError, show, some
from receiptstats.io.document import Document
from receiptstats.io.logs.model import Arm, Run
from receiptstats.io.logs.scores import flat, number, rewards
from receiptstats.io.logs.steps import Message, to_steps
from receiptstats.io.request import JOINER, Request, column_option
from receiptstats.io.sources import Source
from receiptstats.io.tabular.names import KNOWN, SCORES, TASK_FIELDS
from receiptstats.tables import as_text

# Our names, and the fields that give them: the first that a line has.
_KEYS = {"task": TASK_FIELDS, "run": ("run", "trial", "epoch", "repeat", "attempt")}
_FACTS = ("timeout", "error", "cost", "tokens", "seconds", "stop_reason")
_MAPPABLE = ("arm", "task", "run", "messages", "reward", "verified", *_FACTS)
_RESERVED = KNOWN - {*_MAPPABLE, "strategy"}


class _Facts(msgspec.Struct, gc=False):
    messages: list[Message] | None = None
    verified: bool | None = None
    timeout: bool | None = None
    error: Any = None
    cost: float | None = None
    tokens: Any = None
    seconds: float | None = None
    stop_reason: str | None = None


@dataclass(slots=True)
class _Line:
    number: int
    run: Run
    messages: list[Message]
    scores: dict[str, Any]
    fields: dict[str, str | None]


def parse(source: Source, document: Document, request: Request) -> list[Arm]:
    for ours, theirs in request.columns.items():
        if ours in _RESERVED:
            raise ReceiptsError(
                f"Of a conversation, columns can set {some(_MAPPABLE, limit=12)} and names of "
                f"your own; not {ours!r}."
            )
        if len(theirs) > 1 and ours not in ("arm", *_KEYS):
            raise ReceiptsError(f"Only a key can be made of several fields, and {ours!r} is none.")
    lines = [_line(source, n, record, request) for n, record in document.records(dict[str, Any])]
    for ours in request.columns.keys() - {"arm", *_KEYS, "messages"}:
        name = request.columns[ours][0]
        if lines and not any(name in line.fields for line in lines):
            raise ReceiptsError(f"No line of {source} has {show(name)} to take its {ours} from.")
    nameless = [line for line in lines if line.run.task is None]
    if 0 < len(nameless) < len(lines):
        raise ReceiptsError(f"Line {nameless[0].number} of {source} names no task. Fill it in.")
    lines = _without_snapshots(source, lines)
    if any(line.run.verified is not None for line in lines):  # Then a blank verdict is a no.
        for line in lines:
            line.run.verified = bool(line.run.verified)
    by_model = defaultdict(list)
    for line, reward in zip(
        lines, rewards(source, [line.scores for line in lines], request), strict=True
    ):
        line.run.reward, line.run.labels = reward, line.fields
        if nameless:
            line.run.task = str(line.number)
        by_model[line.fields.get("model")].append(line.run)
    if None in by_model and len(by_model) == 2:  # A crashed run often names no model.
        by_model.clear()
        by_model[None] = [line.run for line in lines]
    names = source.arm_names()
    # The lines of two files are not the same tasks just because they have the same numbers.
    benchmark = source.stem if nameless else None
    return [
        Arm(source, (source.stem, f"{source.stem}{JOINER}{model}", *names), runs, {}, benchmark)
        if len(by_model) > 1
        else Arm(source, names, runs, {}, benchmark)
        for model, runs in by_model.items()
    ] or [Arm(source, names, [])]


def join(files: list[list[Arm]], request: Request) -> list[Arm]:
    return [arm for arms in files for arm in arms]


def _line(source: Source, line: int, record: dict[str, Any], request: Request) -> _Line:
    record = flat(record) | record  # so that metadata.task can be named
    fields = _fields(source, line, record, request)
    mapped = {
        ours: record.get(theirs[0], fields.get(theirs[0]))
        for ours, theirs in request.columns.items()
        if ours not in ("arm", *_KEYS)
    }
    stated = record | mapped
    if isinstance(word := stated.get("verified"), str) and number(word) in (0, 1):
        stated["verified"] = number(word) == 1
    try:
        facts = msgspec.convert(stated, _Facts, strict=False)
    except msgspec.ValidationError as error:
        raise ReceiptsError(f"Line {line} of {source} is no conversation: {error}.") from error
    scores = flat({name: record[name] for name in (*SCORES, *request.scores) if name in record})
    if "reward" in mapped or "verified" in mapped:
        scores = {"reward": mapped.get("reward", record.get("reward"))}
    if all(value is None for value in scores.values()) and facts.verified is not None:
        scores = {"verified": facts.verified}
    task, index = (_key(ours, fields, request, source) for ours in _KEYS)
    run = _run(source, task, index, facts)
    run.carried = {ours: value for ours, value in mapped.items() if ours not in _MAPPABLE}
    return _Line(line, run, facts.messages or [], scores, fields)


def _fields(
    source: Source, number: int, record: dict[str, Any], request: Request
) -> dict[str, str | None]:
    """What `columns` can name, as text."""
    fields: dict[str, str | None] = {"line": str(number), "file": source.stem}
    fields["folder"] = source.path.parts[-2]
    fields |= {name: _label(v) for name, v in record.items() if not isinstance(v, list | dict)}
    for ours, names in _KEYS.items():
        fields[ours] = next((fields[name] for name in names if fields.get(name) is not None), None)
    return fields


def _key(ours: str, fields: dict[str, str | None], request: Request, source: Source) -> str | None:
    for name in request.columns.get(ours, ()):
        if fields.get(name) is None:
            known = [field for field, value in fields.items() if value is not None]
            raise ReceiptsError(
                f"Line {fields['line']} of {source} has no {show(name)} to take its {ours} from. "
                f"It has {some(known, limit=20)}."
            )
    parts = [fields[name] for name in request.columns.get(ours, (ours,))]
    return None if None in parts else JOINER.join(map(str, parts))


def _label(value: Any) -> str | None:
    return None if value is None else as_text(value)


def _run(source: Source, task: str | None, run: str | None, facts: _Facts) -> Run:
    return Run(
        task,
        run,
        to_steps(facts.messages, source) if facts.messages else None,
        verified=facts.verified,
        timeout=facts.timeout,
        error=str(facts.error) if facts.error else None,
        cost=facts.cost,
        # Some harnesses keep the tokens themselves under this name.
        tokens=facts.tokens if isinstance(facts.tokens, int | float) else None,
        seconds=facts.seconds,
        stop_reason=facts.stop_reason,
    )


def _without_snapshots(source: Source, lines: list[_Line]) -> list[_Line]:
    """Recorders write the conversation so far at every step. Only its last state is a run."""
    latest: dict[object, _Line] = {}
    superseded = set()
    for line in lines:
        fields, run = line.fields, line.run
        opening = None if run.task else str([message.content for message in line.messages[:2]])
        key = (fields.get("arm"), fields.get("model"), run.task, run.run, opening)
        earlier, latest[key] = latest.get(key), line
        if earlier is None or not 0 < len(earlier.messages) < len(line.messages):
            continue
        if earlier.messages != line.messages[: len(earlier.messages)]:
            continue
        if run.task and "step" in fields:
            superseded.add(earlier.number)
        elif not earlier.scores and run.run is None:
            raise ReceiptsError(
                f"Line {line.number} of {source} continues line {earlier.number}, so they may be "
                "snapshots of one run. If so, keep only each run's last line; if they are runs of "
                f"their own, say so with {column_option('run', 'line')}."
            )
    return [line for line in lines if line.number not in superseded]
