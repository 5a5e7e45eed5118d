"""The arguments of the `receipts` command.

This is a package of its own because importing `receiptstats` loads pandas and xarray, which
`receipts --help` should not wait for. The commands' work is in `receiptstats.cli`.
"""

from receiptstats_cli.commands import app, main

__all__ = ["app", "main"]
