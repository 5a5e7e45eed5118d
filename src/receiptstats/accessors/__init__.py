"""The `.receipts` accessors. Importing this package registers them."""

from receiptstats.accessors import frame

__all__ = ["frame"]
