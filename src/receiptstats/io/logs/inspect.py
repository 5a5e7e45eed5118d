"""Inspect logs: .json, and .eval, a zip file with a member for each sample."""

import io
from collections.abc import Iterator
from typing import Any

import msgspec

from receiptstats.errors import ReceiptsError
from receiptstats.io.document import Document, decode
from receiptstats.io.logs.model import Arm, Run, never_finished, total, unnamed_missing
from receiptstats.io.logs.scores import flat, rewards
from receiptstats.io.logs.steps import Message, to_steps
from receiptstats.io.request import JOINER, Request
from receiptstats.io.sources import Source, check_size, reading, zipfile

_ATTACHMENT = "attachment://"


class _Score(msgspec.Struct, gc=False):
    value: Any = None


class _Error(msgspec.Struct):
    message: str = ""


class _Limit(msgspec.Struct):
    type: str


class _Usage(msgspec.Struct, gc=False):
    total_tokens: float | None = None
    total_cost: float | None = None


class _Choice(msgspec.Struct, gc=False):
    stop_reason: str | None = None


class _Output(msgspec.Struct, gc=False):
    choices: list[_Choice] | None = None


class _Sample(msgspec.Struct):
    id: int | str
    epoch: int = 1
    messages: list[Message] | None = None
    output: _Output | None = None
    scores: dict[str, _Score] | None = None
    score: _Score | None = None  # the first version of the format
    error: _Error | None = None
    limit: _Limit | None = None
    model_usage: dict[str, _Usage] | None = None
    total_time: float | None = None
    attachments: dict[str, str] | None = None


class _Dataset(msgspec.Struct):
    samples: int | None = None
    sample_ids: list[int | str] | None = None


class _Config(msgspec.Struct):
    epochs: int | None = None
    limit: int | list[int] | None = None
    sample_id: Any = None


class _Spec(msgspec.Struct):
    task: str
    model: str
    dataset: _Dataset = msgspec.field(default_factory=_Dataset)
    config: _Config = msgspec.field(default_factory=_Config)


class _Results(msgspec.Struct):
    total_samples: int = 0
    completed_samples: int = 0


class _Log(msgspec.Struct):
    eval: _Spec
    status: str = "started"
    results: _Results | None = None
    samples: list[_Sample] | None = None


def parse(source: Source, document: Document | None, request: Request) -> Arm:
    if document is None:
        with reading(source), _open(source) as archive:
            log = _header(source, archive)
            read = [_run(source, sample) for sample in _samples(source, archive)]
    else:
        log = document.whole(_Log)
        read = [_run(source, sample) for sample in log.samples or ()]
    if not read and (log.status == "success" or (log.results and log.results.completed_samples)):
        raise ReceiptsError(
            f"{source} has totals but no samples. Leave it out, or run the evaluation again "
            "without --no-log-samples."
        )
    runs = [run for run, _ in read]
    for run, reward in zip(runs, rewards(source, [s for _, s in read], request), strict=True):
        run.reward = reward
    model, task = log.eval.model, log.eval.task
    names = (model, f"{model}{JOINER}{task}", *source.arm_names())
    return Arm(source, names, runs + _missing(source, log, runs), {"model": model}, benchmark=task)


def join(arms: list[Arm], request: Request) -> list[Arm]:
    return arms


def _open(source: Source) -> zipfile.ZipFile:
    # Read in place where possible: an .eval file may be far larger than any of its samples.
    in_place = not source.compression and source.path.is_file()
    return zipfile.ZipFile(source.path if in_place else io.BytesIO(source.content()))


def _member(source: Source, archive: zipfile.ZipFile, name: str, shape: type) -> Any:
    where = f"{name} in {source.path.name}"
    check_size(where, archive.getinfo(name).file_size)
    with archive.open(name) as stream:
        return decode(stream.read(archive.getinfo(name).file_size + 1), shape, where)


def _header(source: Source, archive: zipfile.ZipFile) -> _Log:
    names = set(archive.namelist())
    for name in ("header.json", "_journal/start.json"):  # An unfinished log has only the second.
        if name in names:
            return _member(source, archive, name, _Log)
    raise ReceiptsError(f"{source} is no Inspect log: it has no header.json. Leave it out.")


def _samples(source: Source, archive: zipfile.ZipFile) -> Iterator[_Sample]:
    # A sample that was run again is stored again under its name, and the last one counts.
    names = [
        name
        for name in dict.fromkeys(archive.namelist())
        if name.startswith("samples/") and name.endswith(".json")
    ]
    if any(name.endswith("/sample.json") for name in names):
        raise ReceiptsError(
            f"{source} stores its samples in chunks, which read does not support. Read the log "
            "that it was converted from."
        )
    for done, name in enumerate(names):
        source.report(done / len(names))
        yield _member(source, archive, name, _Sample)


def _run(source: Source, sample: _Sample) -> tuple[Run, dict[str, Any]]:
    for message in sample.messages or ():
        if sample.attachments:
            message.content = _attached(message.content, sample.attachments)
            for call in message.tool_calls or ():
                call.arguments = _attached(call.arguments, sample.attachments)
        if message.role == "tool":
            if isinstance(message.error, dict) and not message.content:
                message.content = message.error.get("message")
            message.error = message.error is not None  # Inspect flags every call that failed.
    usages = (sample.model_usage or {}).values()
    stop_reason = None
    if sample.limit:
        stop_reason = f"{sample.limit.type}_limit"
    elif sample.output and sample.output.choices and not sample.error:
        stop_reason = sample.output.choices[0].stop_reason
    run = Run(
        str(sample.id),
        sample.epoch,
        to_steps(sample.messages, source) if sample.messages else None,
        timeout=sample.limit is not None,
        error=(sample.error.message or "error") if sample.error else None,
        cost=total(usage.total_cost for usage in usages),
        tokens=total(usage.total_tokens for usage in usages),
        seconds=sample.total_time,
        stop_reason=stop_reason,
    )
    scores = sample.scores or ({"score": sample.score} if sample.score else {})
    return run, flat({name: score.value for name, score in scores.items()})


def _attached(value: Any, attachments: dict[str, str]) -> Any:
    """With each reference to a long text replaced by that text, which the sample also holds."""
    if isinstance(value, str) and value.startswith(_ATTACHMENT):
        return attachments.get(value.removeprefix(_ATTACHMENT), value)
    if isinstance(value, list):
        return [_attached(item, attachments) for item in value]
    if isinstance(value, dict):
        return {name: _attached(item, attachments) for name, item in value.items()}
    return value


def _missing(source: Source, log: _Log, runs: list[Run]) -> list[Run]:
    dataset, config = log.eval.dataset, log.eval.config
    epochs = config.epochs or max((int(run.run or 1) for run in runs), default=1)
    ids = list(map(str, dataset.sample_ids or ()))
    if ids and {run.task for run in runs} <= set(ids):
        return never_finished(source, runs, ids, range(1, epochs + 1))
    # Older logs declare only how many samples there are, and vitals lists positions as ids.
    if log.results and log.results.total_samples:
        declared = log.results.total_samples
    elif config.sample_id is not None:
        declared = epochs * (len(config.sample_id) if isinstance(config.sample_id, list) else 1)
    else:
        limit = config.limit if isinstance(config.limit, list) else [0, config.limit]
        declared = epochs * len(range(dataset.samples or 0)[slice(*limit[:2])])
    named = never_finished(source, runs, (str(run.task) for run in runs), range(1, epochs + 1))
    return named + unnamed_missing(source, declared - len(runs) - len(named))
