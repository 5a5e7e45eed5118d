"""When two labels are the same label."""

import re
from collections.abc import Iterable
from typing import Any

from receiptstats.errors import show

_PUNCTUATION = re.compile(r"[\W_]+")


def as_text(label: object) -> str:
    """A label's text. Whole floats read as integers: a blank turns an integer column to floats."""
    return str(int(label) if isinstance(label, float) and label.is_integer() else label)


def task_stem(label: object) -> str:
    """A task's name without its folder-like prefix, letter case or choice of punctuation."""
    return _PUNCTUATION.sub("-", str(label).rpartition("/")[2].casefold()).strip("-")


def task_prefix(label: object) -> str:
    """What a task's name has before its last "/"."""
    return str(label).rpartition("/")[0].casefold()


def respelt(labels: Iterable[Any], others: Iterable[Any]) -> list[tuple[Any, Any]]:
    """Pairs of a label and another that differ only in case, punctuation or an added prefix.

    Two different prefixes, as in "airline/1" and "retail/1", make two different tasks.
    """
    known: dict[str, list[Any]] = {}
    for other in others:
        known.setdefault(task_stem(other), []).append(other)
    known.pop("", None)
    return [
        (label, other)
        for label in (labels if known else ())
        for other in known.get(task_stem(label), ())
        if other != label and len({task_prefix(label), task_prefix(other)} - {""}) < 2
    ]


def spelling_hint(labels: Iterable[object], others: Iterable[object]) -> str:
    """Sentences, with a space after them, if some tasks look like other spellings of `others`."""
    pairs = [f"{show(label)} and {show(other)}" for label, other in respelt(labels, others)[:3]]
    if not pairs:
        return ""
    return (
        f"Some tasks look like other spellings of each other: {'; '.join(pairs)}. If they are the "
        "same, merge them first with .receipts.merge_tasks() (--merge-tasks on the command line). "
    )
