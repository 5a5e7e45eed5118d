"""The public `read`."""

from collections.abc import Iterable, Mapping, Sequence
from io import IOBase
from os import PathLike
from typing import Any

import pandas as pd

from receiptstats.errors import ReceiptsError, check_choice, show
from receiptstats.io.request import FORMATS, Request, column_names, names


def read(
    path: str | PathLike[str] | Iterable[str | PathLike[str]],
    format: str | None = None,
    columns: Mapping[str, str | Sequence[str]] | None = None,
    *,
    score: str | Sequence[str] | None = None,
    encoding: str = "utf-8",
    decimal: str | None = None,
    sheet: str | None = None,
    progress: bool = True,
) -> pd.DataFrame:
    """Read logs or tables into one table.

    Logs become events: a row for each tool call or message of the agent, then an `end` row with
    the run's facts. Logs that record no steps become one row per run. Tables keep their rows.

    Args:
        path: A file, a folder, a tar or zip archive, or a list of them. Files may be compressed
            (.gz, .bz2, .xz, .zst). What a folder holds besides logs and tables is skipped,
            unless it resembles them.
        format: "tau-bench", "tau2", "harbor", "inspect", "lm-eval", "chat", "csv", "tsv",
            "parquet", "jsonl" or "xlsx"; recognised if left out. Of a folder, only the files in
            this format are read.
        columns: Our names mapped to the file's: `{"arm": "model", "run": ["job", "trial"]}`.
        score: Which score becomes `reward`, where a file offers several. Of a list, each file
            uses the first that it has. "none" reads logs without their scores.
        encoding: The encoding of text files.
        decimal: "." or ",", for a table whose numbers could be read either way.
        sheet: The sheet to read, where a workbook has several tables.
        progress: Whether a long read shows a bar on a terminal or in a notebook.

    Raises:
        ReceiptsError: If any log cannot be read, or can be read in more than one way.
    """
    # The parsers load on first use, to keep `import receiptstats` quick.
    from receiptstats.io.gather import gather

    if format is not None:
        check_choice("format", format, FORMATS)
    check_choice("decimal", decimal, (None, ".", ","))
    scores = () if score is None else names(score, "score")
    request = Request(format, column_names(columns), scores, decimal, sheet)
    if scores and "reward" in request.columns:
        raise ReceiptsError("score and columns both say which is the reward. Leave one out.")
    return gather(_paths(path), request, encoding, progress)


def _paths(path: Any) -> list[str | PathLike[str]]:
    is_one = isinstance(path, str | bytes | pd.DataFrame | IOBase) or not isinstance(path, Iterable)
    paths = [path] if is_one else list(path)
    if not paths:
        raise ReceiptsError("The list of paths is empty. Check the pattern that made it.")
    for item in paths:
        if not isinstance(item, str | PathLike) or item == "":
            what = show(item) if isinstance(item, str) else f"a {type(item).__name__}"
            raise ReceiptsError(f"read takes the path of a file or a folder, not {what}.")
    return paths
