"""`receipts plan`."""

import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from receiptstats import stats
from receiptstats.cli.input import Input, scored
from receiptstats.errors import ReceiptsError, counted, show, some
from receiptstats.protocol import as_protocol
from receiptstats.report.prepare import as_runs, is_per_task
from receiptstats.report.record import records
from receiptstats.report.terminal import text_table
from receiptstats.runs.effects import effects
from receiptstats.stats.analysis import Missing
from receiptstats.tables import arm_key


def plan(
    paths: Sequence[Path],
    source: Input,
    arms: tuple[str, str] | None,
    metric: str | None,
    tasks: Sequence[int] | None,
    save: Path | None,
    overwrite: bool,
    as_json: bool,
    **goal: Any,
) -> None:
    """Print the size that a goal needs or, given `tasks`, the smallest effect that they detect."""
    if not paths and goal["sd"] is None:
        raise ReceiptsError(
            "Give the logs of a pilot, or the spread of one task's effect with --sd. For "
            "example: receipts plan --sd 0.3 --effect 0.05"
        )
    pilot = source.table(paths) if paths else None
    if pilot is not None and not is_per_task(pilot):
        pilot, metric = _pilot_effects(pilot, source, arms, metric, goal.pop("missing")), None
    goal["metric"] = metric or "effect"
    if tasks:
        _print_sizes(pilot, tasks, save, as_json, goal)
        return
    made = stats.plan(pilot, **goal)
    if save:
        made.save(save, overwrite=overwrite)
        print(f"Wrote {save}", file=sys.stderr)
    print(made.to_json().rstrip() if as_json else made)


def _pilot_effects(
    table: pd.DataFrame,
    source: Input,
    arms: tuple[str, str] | None,
    metric: str | None,
    missing: Missing,
) -> pd.DataFrame:
    runs = as_runs(table, as_protocol(source.protocol()), metric)
    labels = arm_key(runs).labels.tolist()
    if arms is None and len(labels) != 2:
        raise ReceiptsError(
            f"A pilot compares two arms, and these logs have {counted(len(labels), 'arm')}: "
            f"{some(labels, limit=12)}. Give logs of two, or choose them with --arms A B."
        )
    a, b = arms or labels
    if arms is None:
        print(f"The pilot's effects are {show(a)} less {show(b)}.", file=sys.stderr)
    return effects(runs, a, b, scored(runs, metric), missing=missing)


def _print_sizes(
    pilot: pd.DataFrame | None,
    tasks: Sequence[int],
    save: Path | None,
    as_json: bool,
    goal: dict[str, Any],
) -> None:
    """For given sizes: the power for an effect or a margin, else the smallest effect found."""
    if save or goal.pop("half_width") is not None:
        raise ReceiptsError(
            "--tasks asks what a given size can show, so it takes no --save or --half-width."
        )
    if goal["effect"] is None and goal["margin"] is None:
        del goal["effect"], goal["margin"]
        found = stats.detectable_effect(pilot, n_tasks=tasks, **goal)
        heading = f"The smallest effect that each size finds with a power of {goal['power']:g}:"
    else:
        del goal["power"]
        found, heading = stats.power(pilot, n_tasks=tasks, **goal), "What each size gives:"
    print(json.dumps(records(found), indent=2) if as_json else f"{heading}\n{text_table(found)}")
