"""Task-level inference, resampling, multiplicity and planning, on arrays and per-task tables."""

from receiptstats.stats.infer import infer
from receiptstats.stats.planning import Plan, budget, confirm, detectable_effect, plan, power

__all__ = ["Plan", "budget", "confirm", "detectable_effect", "infer", "plan", "power"]
