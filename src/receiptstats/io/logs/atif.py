"""Trajectories in ATIF, the Agent Trajectory Interchange Format that Harbor's agents write."""

import glob
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

import msgspec

from receiptstats.errors import ReceiptsError, show
from receiptstats.io.document import Document
from receiptstats.io.logs.model import Run, total
from receiptstats.io.logs.steps import Step, arguments_text, words
from receiptstats.io.sources import Source

KEYS = frozenset({"schema_version", "agent", "steps"})


class _Call(msgspec.Struct, gc=False):
    function_name: str
    tool_call_id: str | None = None
    arguments: Any = None


class _Reference(msgspec.Struct, gc=False):
    trajectory_path: str | None = None


class _Flags(msgspec.Struct, gc=False):
    """ATIF has no field for a failed call; some converters put one under `extra`."""

    is_error: Any = None
    tool_result_is_error: Any = None


class _Result(msgspec.Struct, gc=False):
    source_call_id: str | None = None
    content: Any = None
    subagent_trajectory_ref: list[_Reference] | None = None
    extra: _Flags | None = None


class _Observation(msgspec.Struct, gc=False):
    results: list[_Result] | None = None


class _Metrics(msgspec.Struct, gc=False):
    prompt_tokens: float | None = None
    completion_tokens: float | None = None
    cost_usd: float | None = None


class _Step(msgspec.Struct, gc=False):
    source: str
    message: Any = None
    tool_calls: list[_Call] | None = None
    observation: _Observation | None = None
    metrics: _Metrics | None = None
    is_copied_context: bool | None = None
    extra: _Flags | None = None

    @property
    def results(self) -> list[_Result]:
        return (self.observation and self.observation.results) or []


class _Totals(msgspec.Struct):
    total_prompt_tokens: float | None = None
    total_completion_tokens: float | None = None
    total_cost_usd: float | None = None


class Agent(msgspec.Struct, frozen=True):
    name: str
    version: str | None = None
    model_name: str | None = None


class _File(msgspec.Struct):
    agent: Agent
    steps: list[_Step]
    final_metrics: _Totals | None = None
    continued_trajectory_ref: str | None = None


@dataclass
class Trajectory:
    """One file: a whole run, or a part of one."""

    source: Source
    agent: Agent
    steps: list[Step]
    tokens: float | None  # of this file's steps
    cost: float | None
    totals: _Totals  # of the run so far, its subagents included
    continuation: str | None
    subagents: list[str]

    @property
    def key(self) -> Path:
        return self.source.path.with_name(self.source.stem)


def parse(source: Source, document: Document) -> Trajectory:
    file = document.whole(_File)
    own = [step for step in file.steps if not step.is_copied_context]
    metrics = [step.metrics for step in own if step.metrics]
    references = [
        reference.trajectory_path
        for step in file.steps
        for result in step.results
        for reference in result.subagent_trajectory_ref or ()
    ]
    actions = [action for step in own if step.source == "agent" for action in _actions(step)]
    if any(action.ok is not None for action in actions):  # This agent flags its failures.
        for action in actions:
            if action.ok is None and action.tool is not None and action.text is not None:
                action.ok = True
    return Trajectory(
        source,
        file.agent,
        actions,
        total(count for m in metrics for count in (m.prompt_tokens, m.completion_tokens)),
        total(m.cost_usd for m in metrics),
        file.final_metrics or _Totals(),
        file.continued_trajectory_ref,
        [reference for reference in references if reference],
    )


def _actions(step: _Step) -> list[Step]:
    if not step.tool_calls:
        return [Step(None, text=words(step.message))]
    actions = []
    for call in step.tool_calls:
        # A result that names no call, such as a terminal's screen, comes after all of them.
        ids = (call.tool_call_id, None) if call is step.tool_calls[-1] else (call.tool_call_id,)
        results = [result for result in step.results if result.source_call_id in ids]
        action = Step(call.function_name, arguments_text(call.arguments))
        if results:
            action.text = "\n".join(words(result.content) for result in results)
            extras = [result.extra for result in results]
            extras += [step.extra] if len(step.tool_calls) == 1 else []
            flags = [f for e in extras if e for f in (e.is_error, e.tool_result_is_error)]
            if any(flag is not None for flag in flags):
                action.ok = not any(flags)
        actions.append(action)
    return actions


def referred_to(trajectory: Trajectory, reference: str) -> list[Path]:
    """The keys that a reference may mean. It can name only a file in the same folder."""
    name = PurePosixPath(reference)
    if len(name.parts) != 1 or name.stem in ("", ".."):
        return []
    # Files that were gathered from several trials often got a prefix, and their references not.
    prefix = trajectory.source.stem.rpartition("trajectory")[0]
    return [trajectory.key.with_name(stem) for stem in (prefix + name.stem, name.stem)]


def chain(first: Trajectory, known: dict[Path, Trajectory]) -> list[Trajectory]:
    """A trajectory and its continuations."""
    parts = [first]
    while reference := parts[-1].continuation:
        last = parts[-1]
        following = _find(last, reference, known)
        if following is None or any(following.key == part.key for part in parts):
            raise ReceiptsError(
                f"{last.source} continues in {show(reference)}, which is not another trajectory "
                "in its folder. Put the continuation beside it."
            )
        parts.append(following)
    return parts


def _find(last: Trajectory, reference: str, known: dict[Path, Trajectory]) -> Trajectory | None:
    for key in referred_to(last, reference):
        if key in known:
            is_beside = known[key].source.path.resolve().parent == last.source.path.resolve().parent
            return known[key] if is_beside else None
        for source in last.source.near(f"{glob.escape(key.name)}.json*"):
            return parse(source, Document(source))
    return None


def to_run(task: str, parts: list[Trajectory]) -> Run:
    totals = parts[-1].totals
    tokens = total([totals.total_prompt_tokens, totals.total_completion_tokens])
    cost = totals.total_cost_usd
    return Run(
        task,
        None,
        [step for part in parts for step in part.steps],
        cost=total(part.cost for part in parts) if cost is None else cost,
        tokens=total(part.tokens for part in parts) if tokens is None else tokens,
    )
