"""Events as an xarray Dataset over arm × run × time."""

from receiptstats.cube.build import to_xarray
from receiptstats.cube.over_time import horizons, over_time
from receiptstats.cube.predicates import predicates
from receiptstats.cube.tables import to_events, to_runs

__all__ = ["horizons", "over_time", "predicates", "to_events", "to_runs", "to_xarray"]
