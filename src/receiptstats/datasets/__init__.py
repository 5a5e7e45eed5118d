"""Simulated studies with a known truth, for learning the package and for testing it."""

from receiptstats.datasets.outputs import simulated_judgments, simulated_outputs, simulated_probes
from receiptstats.datasets.study import (
    simulated_events,
    simulated_protocol,
    simulated_runs,
    simulated_true_rates,
)

__all__ = [
    "simulated_events",
    "simulated_judgments",
    "simulated_outputs",
    "simulated_probes",
    "simulated_protocol",
    "simulated_runs",
    "simulated_true_rates",
]
