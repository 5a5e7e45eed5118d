"""The `.receipts` accessors. Importing this package registers them."""

from importlib import import_module

from receiptstats.accessors import dataset, frame
from receiptstats.accessors.after_import import after_import

__all__ = ["dataset", "frame"]


def _register_with_dask() -> None:
    from dask.dataframe.extensions import register_dataframe_accessor

    register_dataframe_accessor("receipts")(_dask_accessor)  # type: ignore[no-untyped-call]


def _dask_accessor(table: object) -> object:
    return import_module("receiptstats.accessors.dask_frame").DaskAccessor(table)


# Dask has a registry of its own, no hook for plugins, and takes as long to import as pandas.
after_import("dask.dataframe", _register_with_dask)
