"""From events to runs, and from runs to rates, coverage and comparisons."""
