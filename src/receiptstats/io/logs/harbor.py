"""Harbor jobs (Terminal-Bench): <job>/<trial>/result.json, with agent/trajectory.json if any."""

import glob
import re
from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import Any

import msgspec

from receiptstats.errors import ReceiptsError
from receiptstats.io.document import Document, canonical
from receiptstats.io.frame import AGENT_TIMEOUT
from receiptstats.io.logs import atif
from receiptstats.io.logs.model import Arm, Run, total, unnamed_missing
from receiptstats.io.logs.scores import rewards
from receiptstats.io.logs.steps import Step
from receiptstats.io.request import JOINER, Request
from receiptstats.io.sources import Source, path_names

# The leaderboard keeps the jobs of one submission in a folder named <agent>__<model>.
_SUBMISSION = re.compile(r"(?!\d{4}-\d\d-\d\d)[^_].*__[A-Za-z].*")


class _Model(msgspec.Struct, gc=False):
    name: str


class _Agent(msgspec.Struct, gc=False):
    name: str
    model_info: _Model | None = None


class _Usage(msgspec.Struct, gc=False):
    n_input_tokens: float | None = None
    n_output_tokens: float | None = None
    cost_usd: float | None = None


class _Verdict(msgspec.Struct, gc=False):
    rewards: dict[str, float | None] | None = None


class _Exception(msgspec.Struct, gc=False):
    exception_type: str


class _Stage(msgspec.Struct, gc=False):
    step_name: str = ""
    agent_result: _Usage | None = None
    exception_info: _Exception | None = None


class _Config(msgspec.Struct, gc=False):
    agent: Any = None


class _Result(_Stage, kw_only=True, gc=False):
    task_name: str
    trial_name: str
    agent_info: _Agent
    config: _Config | None = None
    source: str | None = None
    verifier_result: _Verdict | None = None
    reward_valid: bool = True
    started_at: datetime | None = None
    finished_at: datetime | None = None
    step_results: list[_Stage] | None = None


class _JobResult(msgspec.Struct):
    n_total_trials: int


@dataclass(slots=True)
class _Trial:
    source: Source
    job: Path
    run: Run
    scores: dict[str, float | None]
    agent: str
    settings: str
    stages: list[str]  # the steps of a task that has several


@dataclass(slots=True)
class _Job:
    source: Source
    declared: int


@dataclass(slots=True)
class _Started:
    """A trial's config.json, which is written before the trial runs."""

    source: Source


def parse(source: Source, document: Document, request: Request) -> Any:
    if "steps" in document.keys:
        return atif.parse(source, document)
    if "n_total_trials" in document.keys:
        return _Job(source, document.whole(_JobResult).n_total_trials)
    if "agent_info" not in document.keys and "task" in document.keys:
        return _Started(source)
    return _trial(source, document.whole(_Result))


def join(files: list[Any], request: Request) -> list[Arm]:
    files = sorted(files, key=lambda file: file.source.path.parts)
    trials = [file for file in files if isinstance(file, _Trial)]
    jobs = {file.source.path.parent: file for file in files if isinstance(file, _Job)}
    trajectories = {file.key: file for file in files if isinstance(file, atif.Trajectory)}
    groups = defaultdict(list)
    by_job = defaultdict(list)
    for trial in trials:
        by_job[trial.job].append(trial)
        trial.run.steps = _steps(trial, trajectories)
        groups[_identity(trial)].append(trial)
    arms = {identity: _arm(identity[0], group, request) for identity, group in groups.items()}
    for folder, started in _started(files).items():
        if folder not in jobs and folder in by_job:  # With no summary, its folders declare it.
            jobs[folder] = _Job(by_job[folder][0].source, len(started))
    for folder, job in jobs.items():
        _add_missing(job, by_job[folder], arms)
    # What remains in a job belongs to a trial that never finished, or to a subagent.
    taken = {*jobs, *(trial.job for trial in trials if trial.source.stem == "result")}
    loose = {key: file for key, file in trajectories.items() if taken.isdisjoint(key.parents[2:5])}
    return [*arms.values(), *_without_results(loose)]


def _started(files: list[Any]) -> dict[Path, set[str]]:
    """The trial folders of each job, finished or not."""
    started = defaultdict(set)
    for file in files:
        parts = file.source.path.parts
        if isinstance(file, atif.Trajectory) and parts[-2] == "agent":
            started[_folder(parts[:-3])].add(parts[-3])
        elif isinstance(file, _Trial | _Started):
            started[_folder(parts[:-2])].add(parts[-2])
    return started


def _trial(source: Source, result: _Result) -> _Trial:
    stages = [result, *(result.step_results or ())]
    raised = [stage.exception_info.exception_type for stage in stages if stage.exception_info]
    usages = [stage.agent_result for stage in stages if stage.agent_result]
    usages = usages[:1] if result.agent_result else usages
    start, end = result.started_at, result.finished_at
    job = _folder(source.path.parts[: -2 if source.stem in ("result", "results") else -1])
    agent, model = result.agent_info.name, result.agent_info.model_info
    run = Run(
        result.task_name,
        # Trials have no repeat index, and their names are unique only within a job.
        f"{job.name}{JOINER}{result.trial_name}",
        timeout=AGENT_TIMEOUT in raised,
        error=next((name for name in raised if name != AGENT_TIMEOUT), None),
        cost=total(usage.cost_usd for usage in usages),
        tokens=total(n for usage in usages for n in (usage.n_input_tokens, usage.n_output_tokens)),
        seconds=end.timestamp() - start.timestamp() if start and end else None,
        stop_reason=raised[0] if raised else None,
        labels=_labels(job, agent, model.name if model else None, result.source),
    )
    verdict = result.verifier_result if result.reward_valid else None
    return _Trial(
        source,
        job,
        run,
        (verdict and verdict.rewards) or {},
        f"{agent}{JOINER}{model.name}" if model else agent,
        canonical(result.config and result.config.agent),
        [stage.step_name for stage in stages[1:]],
    )


@lru_cache
def _folder(parts: tuple[str, ...]) -> Path:
    """One object for all the trials of a job: paths are slow to make and to compare."""
    return Path(*parts)


@lru_cache
def _labels(job: Path, agent: str, model: str | None, dataset: str | None) -> dict[str, str | None]:
    folders = {"job": job.name, "folder": job.parent.name}
    return {"agent": agent, "model": model, "dataset": dataset, **folders}


def _identity(trial: _Trial) -> tuple[Path, str, str]:
    """What the trials of one arm share. Two jobs are one arm only within a submission."""
    above = _folder(trial.job.parts[:-1])
    if _SUBMISSION.fullmatch(above.name):
        return above, trial.agent, ""
    return trial.job, trial.agent, trial.settings


def _arm(folder: Path, trials: list[_Trial], request: Request) -> Arm:
    for trial, reward in zip(
        trials, rewards(folder, [trial.scores for trial in trials], request), strict=True
    ):
        trial.run.reward = reward
    names = (folder.name, f"{folder.name}{JOINER}{trials[0].agent}", *path_names(folder))
    return Arm(trials[0].source, names, [trial.run for trial in trials])


def _steps(trial: _Trial, known: dict[Path, atif.Trajectory]) -> list[Step] | None:
    if not known and not trial.source.named:
        return None
    steps = []
    for folder in [f"steps/{Path(stage).name}/agent" for stage in trial.stages] or ["agent"]:
        first = known.get(trial.source.path.parent / folder / "trajectory")
        for source in [] if first else trial.source.near(f"{glob.escape(folder)}/trajectory.json*"):
            if (document := Document(source)).keys >= atif.KEYS:
                first = atif.parse(source, document)
        if first is None:
            return None
        steps += [step for part in atif.chain(first, known) for step in part.steps]
    return steps


def _add_missing(job: _Job, trials: list[_Trial], arms: dict[Any, Arm]) -> None:
    if not trials:
        raise ReceiptsError(
            f"{job.source} sums up a Harbor job, but none of its trials was found. Read the job's "
            "whole folder, or leave the job out if it never started."
        )
    if len(trials) >= job.declared:
        return
    by_agent = defaultdict(list)
    for trial in trials:
        by_agent[_identity(trial)].append(trial)
    share, left = divmod(job.declared, len(by_agent))  # Each agent of a job runs every task.
    for identity, own in by_agent.items():
        if left or len(own) > share:
            raise ReceiptsError(
                f"{trials[0].job} declares {job.declared} trials and has {len(trials)}, but does "
                "not say whose the others are. Finish the job, or name the trials' folders."
            )
        for run in unnamed_missing(job.source, share - len(own)):
            run.labels = own[0].run.labels
            arms[identity].runs.append(run)


def _without_results(files: dict[Path, atif.Trajectory]) -> list[Arm]:
    """Trajectories on their own: each is a run of a task that is named after its file."""
    parts = {
        key
        for file in files.values()
        for reference in [*file.subagents, file.continuation or ""]
        for key in atif.referred_to(file, reference)
    }
    arms: dict[tuple[Path, atif.Agent], Arm] = {}
    for key, file in files.items():
        chain = atif.chain(file, files)  # of every file, so that a loop is reported
        if key in parts:
            continue
        folder, task, agent = key.parent, key.name.removesuffix(".trajectory"), file.agent
        if task == "trajectory":
            trial = folder.parent if folder.name == "agent" else folder
            # Harbor names a trial's folder <task>__<seven random characters>.
            folder, task = trial.parent, re.sub(r"__\w{7}$", "", trial.name)
        name = f"{agent.name}{JOINER}{agent.model_name}" if agent.model_name else agent.name
        names = (name, *(f"{place}{JOINER}{name}" for place in path_names(folder)))
        labels = {"agent": agent.name, "model": agent.model_name}
        arm = arms.setdefault((folder, agent), Arm(file.source, names, [], labels))
        arm.runs.append(atif.to_run(task, chain))
    return list(arms.values())
