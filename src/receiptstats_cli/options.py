"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

ProtocolFile = Annotated[
    Path | None, Option("--protocol", metavar="FILE", help="The study's protocol, in TOML.")
]
Format = Annotated[
    str | None, Option("--format", metavar="NAME", help="The format, if it is not recognised.")
]
Columns = Annotated[
    list[str] | None,
    Option("--column", metavar="OURS=THEIRS", help="Map a column: arm=model, or run=job+trial."),
]
Score = Annotated[
    list[str] | None, Option(metavar="NAME", help="The score to use, where a file has several.")
]
Encoding = Annotated[str, Option(metavar="NAME", help="The encoding of text files.")]
Decimal = Annotated[
    str | None, Option(metavar="MARK", help="The decimal mark, where it is ambiguous.")
]
Sheet = Annotated[str | None, Option(metavar="NAME", help="The sheet of a workbook.")]
MergeTasks = Annotated[
    bool, Option("--merge-tasks", help="Merge task names that differ only in spelling.")
]

Metric = Annotated[
    str | None, Option(metavar="COLUMN", help="What to compare arms on; verified by default.")
]
Level = Annotated[float, Option(help="The coverage of intervals.")]
Scope = Annotated[
    str,
    Option(
        metavar="family|fixed",
        help="Speak of new tasks like these, or of a rerun of these very tasks.",
    ),
]
Missing = Annotated[
    str | None,
    Option(metavar="drop|NUMBER", help="Leave out absent data, or count blank values as a number."),
]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace the file if it exists.")]
Uncertain = Annotated[
    str | None, Option(metavar="unresolved|exclude", help="What to do with unlabelled outputs.")
]
