"""Reading the logs and tables that users already have."""

from receiptstats.io.reading import read
from receiptstats.io.request import FORMATS

__all__ = ["FORMATS", "read"]
