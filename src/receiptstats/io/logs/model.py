"""What every reader of logs hands over: arms, each with its runs."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from receiptstats.errors import ReceiptsError
from receiptstats.io.logs.steps import Step
from receiptstats.io.sources import Source

MAX_DECLARED = 10_000_000  # runs that one log may declare


@dataclass(slots=True)
class Run:
    task: str | None
    run: int | str | None  # None where the log has no repeat index
    steps: list[Step] | None = None  # None where the log does not record them
    reward: float | None = None
    verified: bool | None = None  # only where the log has a verdict besides its reward
    timeout: bool | None = None
    error: str | None = None
    cost: float | None = None
    tokens: float | None = None
    seconds: float | None = None
    stop_reason: str | None = None
    missing: bool = False
    labels: Mapping[str, str | None] | None = None  # more fields that `columns` can name
    carried: Mapping[str, object] | None = None  # the user's own columns


@dataclass(slots=True)
class Arm:
    source: Source
    names: tuple[str, ...]  # from the shortest to the most distinct
    runs: list[Run]
    labels: dict[str, str | None] = field(default_factory=dict)  # as a run's, for all of them
    # The set of tasks. Harnesses number each set from the start, so ids alone would pair them.
    benchmark: str | None = None
    higher_is_better: bool = True


def never_finished(
    source: Source, runs: list[Run], tasks: Iterable[str], repeats: range
) -> list[Run]:
    """A placeholder for each declared repeat of each declared task that is not among the runs."""
    declared = dict.fromkeys(tasks)
    check_declared(source, len(declared) * (repeats.stop - repeats.start))
    logged = {(run.task, run.run) for run in runs}
    return [
        Run(task, repeat, missing=True)
        for task in declared
        for repeat in repeats
        if (task, repeat) not in logged
    ]


def unnamed_missing(source: Source, count: int) -> list[Run]:
    """Placeholders for runs that a log declares only by their number."""
    check_declared(source, count)
    return [Run(None, None, missing=True) for _ in range(count)]


def check_declared(source: Source, count: int) -> None:
    if count > MAX_DECLARED:
        raise ReceiptsError(
            f"{source} declares {count:,} runs; the limit is {MAX_DECLARED:,}. Check its header."
        )


def total(values: Iterable[float | None]) -> float | None:
    """The sum of the values that are known; None if none is."""
    known = [value for value in values if value is not None]
    return sum(known) if known else None
