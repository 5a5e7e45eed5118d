"""Result tables as figures. matplotlib is imported when the first one is drawn."""

from receiptstats.plot.by_arm import coverage, diversity, ranks, rates
from receiptstats.plot.choice import auto
from receiptstats.plot.clusters import masses, movers
from receiptstats.plot.curves import first_events, horizons, pass_at_k
from receiptstats.plot.differences import forest
from receiptstats.plot.pair_grid import matrix
from receiptstats.plot.planning import budget, power, variance
from receiptstats.plot.sheet import subplots
from receiptstats.plot.single_runs import timeline
from receiptstats.plot.task_clouds import lift, representation, shift
from receiptstats.plot.task_effects import effects

__all__ = [
    "auto",
    "budget",
    "coverage",
    "diversity",
    "effects",
    "first_events",
    "forest",
    "horizons",
    "lift",
    "masses",
    "matrix",
    "movers",
    "pass_at_k",
    "power",
    "ranks",
    "rates",
    "representation",
    "shift",
    "subplots",
    "timeline",
    "variance",
]
