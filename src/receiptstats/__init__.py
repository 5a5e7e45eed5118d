"""Rates, contrasts, diversity and power for evaluations of agents and language models."""

from receiptstats.errors import ReceiptsError

__all__ = ["ReceiptsError"]
