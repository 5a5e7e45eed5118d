"""Arms and their runs as one table."""

import re
from collections import Counter
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from receiptstats.errors import ReceiptsError, did_you_mean, show, some
from receiptstats.io.arms import distinct_names
from receiptstats.io.frame import TEXT, Columns, Part, verdicts
from receiptstats.io.logs.model import Arm, Run
from receiptstats.io.logs.steps import Step
from receiptstats.io.request import JOINER, NO_SCORE, Request, column_option, option
from receiptstats.io.tabular.typed import to_array

_FACTS = {
    "timeout": pa.bool_(),
    "error": TEXT,
    "reward": pa.float64(),
    "cost": pa.float64(),
    "tokens": pa.float64(),
    "seconds": pa.float64(),
    "stop_reason": TEXT,
}
_INTEGER = re.compile("0|[1-9][0-9]{0,17}")
_END = Step(None)


class _Key(NamedTuple):
    arm: str
    task: str | None
    run: int | str | None


def log_table(arms: list[Arm], request: Request) -> Part:
    """Events, or one row per run if no run has steps."""
    arms = sorted(arms, key=lambda arm: arm.source.path)
    for arm in arms:
        if not arm.runs:
            raise ReceiptsError(f"{arm.source} holds no runs. Leave it out.")
    runs = [run for arm in arms for run in arm.runs]
    if request.scores == (NO_SCORE,):
        for run in runs:
            run.reward = run.verified = None
    elif request.scores and all(run.reward is None for run in runs):
        raise ReceiptsError(
            f"No run in {some(str(arm.source) for arm in arms)} has a score "
            f"{some(request.scores)}. Check its name, or leave score out."
        )
    _refuse_unscored(arms)
    keys, facts = _key_columns(_keys(arms, request)), _facts(arms, runs)
    for name in dict.fromkeys(name for run in runs for name in run.carried or ()):
        keys[name] = to_array([(run.carried or {}).get(name) for run in runs])
    has_steps = any(run.steps is not None for run in runs)
    columns = _events(keys, facts, runs) if has_steps else keys | facts
    return Part(columns, arms[0].source, named=True, is_log=True)


def _keys(arms: list[Arm], request: Request) -> list[_Key]:
    mapped = {ours: theirs for ours, theirs in request.columns.items() if ours in _Key._fields}
    qualify = len({arm.benchmark for arm in arms} - {None}) > 1
    owners: dict[_Key, Arm] = {}
    keys = []
    for arm, name in zip(arms, distinct_names([arm.names for arm in arms]), strict=True):
        prefix = f"{arm.benchmark}{JOINER}" if qualify and arm.benchmark else ""
        for run in arm.runs:
            if run.task is not None and not run.task.strip():
                raise ReceiptsError(f"A run in {arm.source} has a blank task. Fill it in.")
            key = _Key(name, run.task and prefix + run.task, run.run)
            if run.labels and (own := run.labels.get("arm")):
                key = key._replace(arm=own)
            if mapped:
                key = _mapped(key, arm, run, mapped)
            if isinstance(key.run, str) and _INTEGER.fullmatch(key.run):
                key = key._replace(run=int(key.run))
            if key.task is not None:
                if key in owners and (key.run is not None or owners[key].source is not arm.source):
                    raise _logged_twice(key, owners[key], arm)
                owners[key] = arm
            keys.append(key)
    return keys


def _mapped(key: _Key, arm: Arm, run: Run, mapped: dict[str, tuple[str, ...]]) -> _Key:
    source = arm.source
    fields = {"file": source.stem, "folder": source.path.parent.name, "id": run.task}
    fields |= {"benchmark": arm.benchmark, **key._asdict(), **arm.labels, **(run.labels or {})}
    changed: dict[str, Any] = {}
    for ours, theirs in mapped.items():
        if run.task is None and ours != "arm":
            continue
        for name in theirs:
            if fields.get(name) is None:
                known = [field for field, value in fields.items() if value is not None]
                raise ReceiptsError(
                    f"A run in {source} has no {show(name)} to take its {ours} from."
                    f"{did_you_mean(name, known)} It has {some(known, limit=20)}."
                )
        changed[ours] = JOINER.join(str(fields[name]) for name in theirs)
    return key._replace(**changed)


def _logged_twice(key: _Key, first: Arm, second: Arm) -> ReceiptsError:
    what = f"task {show(key.task)} in arm {show(key.arm)}"
    what = what if key.run is None else f"run {show(key.run)} of {what}"
    parts = "file+line" if key.run is None else "file+run"
    if first is second:
        return ReceiptsError(
            f"{first.source} holds {what} twice. That usually means a retry: remove one of them."
        )
    return ReceiptsError(
        f"{first.source} and {second.source} both hold {what}. Leave one out or, if the files are "
        f"repeats of each other, say so with {column_option('run', parts)}."
    )


def _key_columns(keys: list[_Key]) -> Columns:
    repeats = Counter(key[:2] for key in keys if key.task is not None)
    is_single = max(repeats.values(), default=1) == 1
    seen: Counter[tuple[Any, ...]] = Counter()
    labels = []
    for arm, task, run in keys:
        if run is None and task is not None:
            # Repeats with no index get labels that no other arm has, so that they pair with none.
            seen[arm, task] += 1
            run = 0 if is_single else f"{arm}#{seen[arm, task]}"
        labels.append(run)
    if all(run is None or (isinstance(run, int) and abs(run) < 2**63) for run in labels):
        runs = pa.array(labels, pa.int64())
    else:
        runs = pa.array([run if run is None else str(run) for run in labels], TEXT)
    return {
        "arm": pa.array([key.arm for key in keys], TEXT),
        "task": pa.array([key.task for key in keys], TEXT),
        "run": runs,
    }


def _refuse_unscored(arms: list[Arm]) -> None:
    """An arm that nobody scored would show as failing every task."""
    unscored = [arm for arm in arms if all(run.reward is None for run in arm.runs)]
    if len(unscored) == len(arms):
        return
    finished = [
        str(arm.source)
        for arm in unscored
        if any(not (run.missing or run.error or run.timeout) for run in arm.runs)
    ]
    if finished:
        raise ReceiptsError(
            f"No run is scored in {some(finished)}, so beside the scored logs they would count as "
            f"failures. Read them apart, or read no scores with {option('score', NO_SCORE)}."
        )


def _facts(arms: list[Arm], runs: list[Run]) -> Columns:
    facts = {}
    for name, kind in _FACTS.items():
        column = pa.array([getattr(run, name) for run in runs], kind, from_pandas=True)
        if column.null_count < len(runs):
            facts[name] = column
    missing = np.array([run.missing for run in runs])
    if "reward" in facts and (verified := _verified(arms, runs)) is not None:
        facts = {"verified": verified} | facts
    if missing.any():
        facts["missing"] = pa.array(missing)
    return facts


def _verified(arms: list[Arm], runs: list[Run]) -> Any:
    if not all(arm.higher_is_better for arm in arms):
        return None
    rewards = [run.reward if run.verified is None else float(run.verified) for run in runs]
    return verdicts(pa.array(rewards, pa.float64()))


def _events(keys: Columns, facts: Columns, runs: list[Run]) -> Columns:
    unknown = [run.steps is None and not run.missing for run in runs]
    if any(unknown):
        facts = facts | {"steps_unknown": pa.array(unknown)}
    steps = [step for run in runs for step in (*(run.steps or ()), _END)]
    lengths = np.array([len(run.steps or ()) + 1 for run in runs])
    owner = np.repeat(np.arange(len(runs)), lengths)
    time = np.arange(len(steps)) - (np.cumsum(lengths) - lengths)[owner]
    is_end = time == lengths[owner] - 1
    tool = pa.array([step.tool for step in steps], TEXT)
    kind = np.where(is_end, 2, tool.is_null().to_numpy(zero_copy_only=False))
    every_row, end_row = pa.array(owner), pa.array(owner, mask=~is_end)
    return {
        **{name: column.take(every_row) for name, column in keys.items()},
        "time": pa.array(time),
        "kind": pa.array(["tool", "message", "end"], TEXT).take(kind),
        "tool": tool,
        "args": pa.array([step.args for step in steps], TEXT),
        "text": pa.array([step.text for step in steps], TEXT),
        "ok": pa.array([step.ok for step in steps], pa.bool_()),
        "terminal": pa.array(is_end & ~np.array([run.missing for run in runs])[owner]),
        **{name: column.take(end_row) for name, column in facts.items()},
    }
