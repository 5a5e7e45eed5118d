"""`python -m receiptstats` is the `receipts` command."""

from receiptstats_cli import main

main()
