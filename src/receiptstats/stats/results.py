"""The columns that every result of task-level inference has."""

from numpy.typing import ArrayLike

from receiptstats.stats.analysis import Analysis
from receiptstats.stats.sample import Estimates


def estimate_columns(
    estimates: Estimates, analysis: Analysis, n_tasks: ArrayLike, n_dropped: ArrayLike
) -> dict[str, ArrayLike]:
    """The standard columns, in order, for `pd.DataFrame`. A count may be a single number."""
    return {
        **estimates._asdict(),
        "n_tasks": n_tasks,
        "n_dropped": n_dropped,
        "method": analysis.method,
        "level": float(analysis.level),
        "scope": analysis.scope,
        "alternative": analysis.alternative,
    }
