"""What a valid table is: its columns, its keys and the values that they may hold."""

from receiptstats.tables.columns import as_table, name_rows, numbers, require, yes_no
from receiptstats.tables.keys import (
    ONE_ARM,
    Key,
    arm_key,
    combine,
    encode,
    refuse_duplicates,
    spelling_hint,
)

__all__ = [
    "ONE_ARM",
    "Key",
    "arm_key",
    "as_table",
    "combine",
    "encode",
    "name_rows",
    "numbers",
    "refuse_duplicates",
    "require",
    "spelling_hint",
    "yes_no",
]
