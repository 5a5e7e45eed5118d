"""Which of a log's scores becomes the reward."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from receiptstats.errors import ReceiptsError, did_you_mean, show, some
from receiptstats.io.request import NO_SCORE, Request, option
from receiptstats.io.tabular.names import VERDICT_WORDS

# Inspect's grades (correct, partly correct, incorrect, no answer), and its other words.
_GRADES = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0}
_WORDS = {"yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0} | VERDICT_WORDS


def choose(
    where: object, offered: Sequence[str], request: Request, short: Mapping[str, str] | None = None
) -> str | None:
    """The score that was asked for, or the only one. `short` gives scores' other names."""
    if not offered or request.scores == (NO_SCORE,):
        return None
    fitting = list(offered)
    for wanted in request.scores:
        fitting = [name for name in offered if wanted in (name, (short or {}).get(name))]
        if fitting:
            break
    if not fitting:
        raise ReceiptsError(
            f"{where} has no score {some(request.scores)}."
            f"{did_you_mean(request.scores[0], offered)} It has {some(offered, limit=20)}. Where "
            "files differ, give a list of scores: each file uses the first that it has."
        )
    if len(fitting) > 1:
        raise ReceiptsError(
            f"{where} has several scores: {some(fitting, limit=20)}. Choose one, such as "
            f"{option('score', fitting[0])}."
        )
    return fitting[0]


def rewards(
    where: object, scores: Sequence[Mapping[str, Any]], request: Request
) -> list[float | None]:
    """The chosen score of each run as a number; None where a run has none."""
    given = [(name, value) for run in scores for name, value in run.items() if value is not None]
    # A score that is never a number, such as a judge's explanation, is not worth asking about.
    usable = [name for name, value in given if number(value) is not None]
    chosen = choose(where, sorted(set(usable or (name for name, _ in given))), request)
    values = [None if chosen is None else run.get(chosen) for run in scores]
    numbers = [number(value) for value in values]
    for value, converted in zip(values, numbers, strict=True):
        if converted is None and value is not None:
            raise ReceiptsError(
                f"The score {show(chosen)} in {where} is {show(value)}, which is no number, yes or "
                f"no, or grade (C, P, I, N). Choose another, or {option('score', NO_SCORE)}."
            )
    return [None if value is None or math.isnan(value) else value for value in numbers]


def flat(scores: Mapping[str, Any]) -> dict[str, Any]:
    """Each part of a score with several parts as a score of its own, `name.part`."""
    result = {}
    for name, value in scores.items():
        if isinstance(value, dict):
            result.update({f"{name}.{part}": inner for part, inner in value.items()})
        elif value == value:  # NaN marks a run as not scored, whatever shape its scores have.
            result[name] = value
    return result


def number(value: Any) -> float | None:
    if isinstance(value, str):
        value = _GRADES.get(value, _WORDS.get(value.lower(), value))
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError):
        return None
