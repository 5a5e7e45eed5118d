"""Conversations in the OpenAI and Anthropic shapes, one on each line."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import msgspec

from receiptstats.errors import ReceiptsError, some
from receiptstats.io.document import Document
from receiptstats.io.logs.model import Arm, Run
from receiptstats.io.logs.scores import flat, rewards
from receiptstats.io.logs.steps import Message, to_steps
from receiptstats.io.request import JOINER, Request, column_option
from receiptstats.io.sources import Source

# Our names, and the fields that give them: the first that a line has.
_KEYS = {
    "task": (
        *("task", "task_id", "instance_id", "problem_id", "question_id"),
        *("sample_id", "example_id", "env_index", "id"),
    ),
    "run": ("run", "trial", "epoch", "repeat", "attempt"),
}
_SCORES = ("verified", "reward", "score", "scores", "success", "correct", "passed", "resolved")
_FACTS = ("timeout", "error", "cost", "tokens", "seconds", "stop_reason")
_MAPPABLE = ("arm", "task", "run", "messages", "reward", "verified", *_FACTS)


class _Facts(msgspec.Struct, gc=False):
    messages: list[Message] | None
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
    for ours in request.columns.keys() - _MAPPABLE:
        raise ReceiptsError(
            f"Of a conversation, columns can set {some(_MAPPABLE, limit=12)}; not {ours!r}."
        )
    lines = [_line(source, n, record, request) for n, record in document.records(dict[str, Any])]
    nameless = [line for line in lines if line.run.task is None]
    if 0 < len(nameless) < len(lines):
        raise ReceiptsError(f"Line {nameless[0].number} of {source} names no task. Fill it in.")
    lines = _without_snapshots(source, lines)
    by_model = defaultdict(list)
    for line, reward in zip(
        lines, rewards(source, [line.scores for line in lines], request), strict=True
    ):
        line.run.reward, line.run.labels = reward, line.fields
        if nameless:
            line.run.task = str(line.number)
        by_model[line.fields.get("model")].append(line.run)
    if None in by_model and len(by_model) == 2:  # A crashed run often names no model.
        by_model = {None: [line.run for line in lines]}  # type: ignore[assignment]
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


def _line(source: Source, number: int, record: dict[str, Any], request: Request) -> _Line:
    record = flat(record) | record  # so that metadata.task can be named
    mapped = {
        ours: record.get(theirs[0])
        for ours, theirs in request.columns.items()
        if ours not in ("arm", "task", "run")
    }
    try:
        facts = msgspec.convert(record | mapped, _Facts, strict=False)
    except msgspec.ValidationError as error:
        raise ReceiptsError(f"Line {number} of {source} is no conversation: {error}.") from error
    messages = facts.messages or []
    fields = {
        name: _label(value) for name, value in record.items() if not isinstance(value, list | dict)
    }
    fields = {"line": str(number)} | fields
    task, run = (_key(name, fields, request) for name in _KEYS)
    if "task" in request.columns and task is None:
        raise ReceiptsError(
            f"Line {number} of {source} has no {some(request.columns['task'])} to take its task "
            f"from. It has {some(fields, limit=20)}."
        )
    asked = {name: value for name, value in mapped.items() if name in ("reward", "verified")}
    scores = flat({name: record[name] for name in _SCORES if name in record})
    scores |= {name: record[name] for name in request.scores if name in fields}
    return _Line(number, _run(source, task, run, facts), messages, asked or scores, fields)


def _label(value: Any) -> str | None:
    is_whole = isinstance(value, float) and value.is_integer()
    return None if value is None else str(int(value) if is_whole else value)


def _key(ours: str, fields: dict[str, str | None], request: Request) -> str | None:
    if ours in request.columns:
        parts = [
            fields.get(name) for name in request.columns[ours] if name not in ("file", "folder")
        ]
        return None if None in parts else JOINER.join(map(str, parts))
    return next((fields[name] for name in _KEYS[ours] if fields.get(name) is not None), None)


def _run(source: Source, task: str | None, run: str | None, facts: _Facts) -> Run:
    return Run(
        task,
        int(run) if run and run.isdecimal() and len(run) < 19 and run == str(int(run)) else run,
        to_steps(facts.messages, source) if facts.messages else None,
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
