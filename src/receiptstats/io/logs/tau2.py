"""tau2-bench results: one file, or results.json with a folder of simulations beside it."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import msgspec

from receiptstats.errors import ReceiptsError
from receiptstats.io.document import Document
from receiptstats.io.logs.model import Arm, Run, never_finished, total
from receiptstats.io.logs.scores import choose
from receiptstats.io.logs.steps import Message, to_steps
from receiptstats.io.request import Request
from receiptstats.io.sources import Source, path_names

_LIMITS = ("max_steps", "timeout", "context_window_exceeded")


class _Usage(msgspec.Struct, gc=False):
    prompt_tokens: float | None = None
    completion_tokens: float | None = None


class _Message(Message, gc=False):
    requestor: str | None = None
    usage: _Usage | None = None
    tool_messages: "list[_Message] | None" = None


class _Reward(msgspec.Struct):
    reward: float | None = None


class _Simulation(msgspec.Struct):
    task_id: str | int
    trial: int | None = None
    termination_reason: str | None = None
    duration: float | None = None
    agent_cost: float | None = None
    reward_info: _Reward | None = None
    messages: list[_Message] | None = None


class _Agent(msgspec.Struct):
    llm: str | None = None


class _Environment(msgspec.Struct):
    domain_name: str | None = None


class _Info(msgspec.Struct):
    num_trials: int = 1
    agent_info: _Agent = msgspec.field(default_factory=_Agent)
    environment_info: _Environment = msgspec.field(default_factory=_Environment)


class _Task(msgspec.Struct):
    id: str | int


class _Results(msgspec.Struct):
    info: _Info = msgspec.field(default_factory=_Info)
    tasks: list[_Task] | None = None
    simulations: list[_Simulation] | None = None
    simulation_index: list[_Task] | None = None


@dataclass
class _File:
    source: Source
    runs: list[Run]
    header: _Results | None  # None in the file of one simulation


def parse(source: Source, document: Document, request: Request) -> _File:
    choose(source, ["reward"], request)
    if "task_id" in document.keys:
        return _File(source, [_run(source, run) for _, run in document.records(_Simulation)], None)
    results = document.whole(_Results)
    runs = [_run(source, simulation) for simulation in results.simulations or ()]
    results.simulations = None
    return _File(source, runs, results)


def join(files: list[_File], request: Request) -> list[Arm]:
    loose = defaultdict(list)
    for file in files:
        if file.header is None:
            loose[file.source.path.parent].append(file)
    arms = []
    for file in files:
        if file.header is None:
            continue
        source, runs, names = file.source, file.runs, file.source.arm_names()
        if not runs:
            simulations = loose.pop(source.path.parent / "simulations", None) or [
                parse(near, Document(near), request) for near in source.near("simulations/*.json*")
            ]
            runs = [run for simulation in simulations for run in simulation.runs]
            names = path_names(source.path.parent) if runs else names
        if len(runs) < len(file.header.simulation_index or ()):
            raise ReceiptsError(
                f"{source} lists {len(file.header.simulation_index or ())} finished simulations, "
                f"but {len(runs)} were found. Restore the simulations folder beside it."
            )
        arms.append(_arm(source, names, runs, file.header))
    for orphans in loose.values():
        raise ReceiptsError(
            f"{orphans[0].source} is a tau2 simulation without its results.json. Read the folder "
            "that holds results.json and simulations/."
        )
    return arms


def _arm(source: Source, names: tuple[str, ...], runs: list[Run], header: _Results) -> Arm:
    seen: Counter[str | None] = Counter()
    for run in runs:
        if run.run is None and header.info.num_trials == 1:
            run.run = seen[run.task]
            seen[run.task] += 1
    tasks = [str(task.id) for task in header.tasks or ()] or [str(run.task) for run in runs]
    missing = never_finished(source, runs, tasks, range(header.info.num_trials))
    # Runs with no trial number still fill their task's declared places.
    unnumbered = Counter(run.task for run in runs if run.run is None)
    for run in missing:
        unnumbered[run.task] -= 1
        if unnumbered[run.task] < 0:
            runs.append(run)
    domain = header.info.environment_info.domain_name
    labels = {"model": header.info.agent_info.llm, "domain": domain}
    # Variants of a domain, such as telecom-workflow, have its tasks.
    return Arm(source, names, runs, labels, benchmark=domain and re.split("[-_]", domain)[0])


def _run(source: Source, simulation: _Simulation) -> Run:
    reason = simulation.termination_reason or None
    messages = simulation.messages or []
    usages = [m.usage for m in messages if m.usage and m.role == "assistant"]
    return Run(
        str(simulation.task_id),
        simulation.trial,
        to_steps(_agents_side(messages), source) if messages else None,
        reward=simulation.reward_info.reward if simulation.reward_info else None,
        timeout=reason in _LIMITS,
        error=reason if reason and "error" in reason else None,
        cost=simulation.agent_cost,
        tokens=total(n for usage in usages for n in (usage.prompt_tokens, usage.completion_tokens)),
        seconds=simulation.duration,
        stop_reason=reason,
    )


def _agents_side(messages: list[_Message]) -> Iterator[Message]:
    """The simulated user has tools too; their results answer none of the agent's calls."""
    for message in messages:
        if message.tool_messages:
            yield from _agents_side(message.tool_messages)
        elif message.role != "user" and message.requestor != "user":
            message.tool_call_id = message.id or None
            yield message
