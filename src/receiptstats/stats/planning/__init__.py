"""Choosing the size of a study, and holding the study to that choice."""

from receiptstats.stats.planning.budget import budget
from receiptstats.stats.planning.confirm import confirm
from receiptstats.stats.planning.record import Plan
from receiptstats.stats.planning.settle import tasks_to_settle
from receiptstats.stats.planning.sizes import detectable_effect, plan, power

__all__ = ["Plan", "budget", "confirm", "detectable_effect", "plan", "power", "tasks_to_settle"]
