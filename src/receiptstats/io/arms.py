"""Names for arms that keep different files apart."""

from collections import defaultdict
from collections.abc import Sequence


def distinct_names(candidates: Sequence[Sequence[str]]) -> list[str]:
    """A name for each arm: the first of its candidates that tells it from the others."""
    chosen = [names[0] for names in candidates]
    for level in range(1, max(map(len, candidates))):
        for group in _clashes(chosen):
            longer = [candidates[at][min(level, len(candidates[at]) - 1)] for at in group]
            if len(set(longer)) > 1:
                for at, name in zip(group, longer, strict=True):
                    chosen[at] = name
    while groups := _clashes(chosen):
        for group in groups:
            for number, at in enumerate(group, 1):
                chosen[at] += f" #{number}"
    return chosen


def _clashes(names: list[str]) -> list[list[int]]:
    places = defaultdict(list)
    for at, name in enumerate(names):
        places[name].append(at)
    return [group for group in places.values() if len(group) > 1]
