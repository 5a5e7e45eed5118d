"""lm-evaluation-harness: samples_<benchmark>_<time>.jsonl, with results_<time>.json beside it."""

import glob
import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from receiptstats.errors import ReceiptsError, some
from receiptstats.io.document import Document
from receiptstats.io.logs.model import Arm, Run, check_declared, never_finished, unnamed_missing
from receiptstats.io.logs.scores import choose, number
from receiptstats.io.request import JOINER, Request
from receiptstats.io.sources import Source, path_names

_NAME = re.compile(r"(?:samples_|results(?=_))?(.*?)(?:_(\d{4}-\d\d-\d\dT[\d.-]+))?")
# The fields of a line that are not metrics.
_FIELDS = frozenset({"doc_id", "doc", "target", "arguments", "resps", "filtered_resps", "filter"})


class _Count(msgspec.Struct):
    effective: int


class _Results(msgspec.Struct):
    model_name: str | None = None
    counts: dict[str, _Count] = msgspec.field(name="n-samples", default_factory=dict)
    higher_is_better: dict[str, dict[str, bool | None] | None] = {}


@dataclass
class _Samples:
    source: Source
    benchmark: str
    metric: str | None
    rewards: dict[str, float | None]  # by doc_id


def parse(source: Source, document: Document, request: Request) -> Any:
    if "doc_id" not in document.keys and "results" in document.keys:
        return source, document.whole(_Results)
    scores: dict[str, dict[str, float | None]] = defaultdict(dict)
    seen: dict[tuple[str, str], int] = {}
    for line, item in document.records(dict[str, Any]):
        doc, filter = item.get("doc_id"), str(item.get("filter", "none"))
        if doc is None:
            raise ReceiptsError(f"Line {line} of {source} has no doc_id. Repair or remove it.")
        if (first := seen.setdefault((str(doc), filter), line)) != line:
            raise ReceiptsError(
                f"Lines {first} and {line} of {source} both hold doc_id {doc} under one filter. "
                "Remove one. (Old versions log no filter's name: run a newer one.)"
            )
        metrics = item.get("metrics")
        if not isinstance(metrics, list):  # Older versions do not list them.
            metrics = [name for name in item.keys() - _FIELDS if not name.endswith("_hash")]
        for metric in map(str, metrics):
            # Lists are the makings of a corpus-level metric, such as F1: an item has no such score.
            if (value := number(item.get(metric))) is not None:
                scores[f"{metric},{filter}"][str(doc)] = value
    short = {name: name.rpartition(",")[0] for name in scores}
    chosen = choose(source, sorted(scores), request, short)
    rewards = dict.fromkeys(doc for doc, _ in seen) | (scores[chosen] if chosen else {})
    return _Samples(source, _parts(source)[0], chosen and short[chosen], rewards)


def join(files: list[Any], request: Request) -> list[Arm]:
    """An arm for each evaluation: the files in one folder that have one time in their names."""
    results = {_evaluation(file[0]): file for file in files if isinstance(file, tuple)}
    evaluations = defaultdict(list)
    for file in files:
        if isinstance(file, _Samples):
            evaluations[_evaluation(file.source)].append(file)
    for key, (source, _) in results.items():
        if key not in evaluations and (source.named or not evaluations):
            raise ReceiptsError(
                f"{source} has totals but no samples. Read the folder that also holds the "
                "samples_*.jsonl files, which lm_eval writes when it is run with --log_samples."
            )
    return [_arm(key[1], group, results.get(key), request) for key, group in evaluations.items()]


def _parts(source: Source) -> tuple[str, str]:
    """The benchmark and the time in a file's name."""
    match = _NAME.fullmatch(source.stem)
    assert match  # Every part of the pattern is optional.
    return match[1], match[2] or ""


def _evaluation(source: Source) -> tuple[Path, str]:
    return source.path.parent, _parts(source)[1] or source.stem


def _arm(
    time: str, files: list[_Samples], found: tuple[Source, _Results] | None, request: Request
) -> Arm:
    source = files[0].source
    results = found[1] if found else _Results()
    if not found:
        for near in source.near(f"results_{glob.escape(time)}.json*"):
            results = Document(near).whole(_Results)
    absent = results.counts.keys() - {file.benchmark for file in files}
    if absent and found and not source.named:
        raise ReceiptsError(
            f"{found[0]} lists {some(sorted(absent))}, whose samples are not beside it. Restore "
            "them, or name the samples files that you mean to read."
        )
    model = results.model_name or source.path.parent.name
    names = (model, f"{model}{JOINER}{time}", *path_names(source.path.parent / time))
    if not _parts(source)[1]:  # a file that was renamed
        names = source.arm_names()
    directions = [
        (results.higher_is_better.get(f.benchmark) or {}).get(f.metric or "") for f in files
    ]
    runs = [run for file in files for run in _runs(file, results.counts.get(file.benchmark))]
    return Arm(source, names, runs, {"model": model}, higher_is_better=False not in directions)


def _runs(file: _Samples, count: _Count | None) -> list[Run]:
    runs = [Run(doc, 0, reward=reward) for doc, reward in file.rewards.items()]
    if count and len(runs) < count.effective:
        # Items are numbered from 0, unless they were picked with --samples.
        if all(doc.isdecimal() and int(doc) < count.effective for doc in file.rewards):
            check_declared(file.source, count.effective)
            runs += never_finished(file.source, runs, map(str, range(count.effective)), range(1))
        else:
            runs += unnamed_missing(file.source, count.effective - len(runs))
    # doc_id starts again in each benchmark. A renamed file names its arm, not its benchmark.
    prefix = file.benchmark + JOINER if file.source.stem.startswith("samples_") else ""
    for run in runs:
        run.labels = {"benchmark": file.benchmark, "id": run.task}
        run.task = run.task and prefix + run.task
    return runs
