"""Getting from whatever was read to runs, for people who did not write the chain of calls."""

import pandas as pd

from receiptstats.protocol import Protocol
from receiptstats.report.methods import describe_rules
from receiptstats.report.section import Draft
from receiptstats.rules import GENERIC_RULES
from receiptstats.runs.predicates import predicates
from receiptstats.runs.table import default_metrics
from receiptstats.stats.infer import read_together
from receiptstats.tables import arm_key
from receiptstats.vocabulary import RATES, SIGNALS, TIMES


def is_per_task(table: pd.DataFrame) -> bool:
    """Whether this is a result of `effects`, `shift`, `recovery_lift` or `representation`."""
    return "run" not in table and bool(read_together(table))


def as_runs(table: pd.DataFrame, protocol: Protocol, metric: str | None) -> pd.DataFrame:
    """The runs of events or of a flat table, with the metric carried along."""
    if "status" in table and ("t_end" in table or "admitted" in table):
        return table
    computed = {*RATES, *TIMES, *(["score"] if "outcome" in table else [])}
    if "time" not in table:
        if metric is None and "verified" not in table:
            metric = "reward" if "reward" in table else default_metrics(table)[0]
        # With no steps to compute them from, a table's own predicates are metrics like any other.
        computed = {"verified"} | computed - {*RATES}
    return predicates(table, protocol, keep=[] if metric in {None, *computed} else [str(metric)])


def main_metric(runs: pd.DataFrame, metric: str | None) -> str | None:
    """The metric on which to compare arms; None if the runs have no verdict or score."""
    if metric is not None:
        return metric
    known = {"arm", "task", "run", "cost", "tokens", "seconds", *TIMES, *RATES}
    own = [n for n, dtype in runs.dtypes.items() if dtype.kind in "biuf" and n not in known]
    own = [name for name in own if not name.startswith("factor_")]
    named = (name for name in ("verified", "reward", "score") if name in runs)
    return next(named, own[0] if len(own) == 1 else None)


def generic_protocol(draft: Draft, table: pd.DataFrame) -> Protocol:
    """Generic rules for logs that have tool calls and no signals, said aloud in the draft."""
    if not {"kind", "tool", "args", "time"} <= set(table.columns):
        return Protocol()
    calls = table[table["kind"] == "tool"]
    if calls.empty or any(signal in table for signal in SIGNALS[1:]):
        return Protocol()
    rules = dict(GENERIC_RULES)
    tells = "ok" in calls and calls["ok"].notna().groupby(arm_key(calls).codes).any().all()
    if not tells:
        rules = {"evidence": {}, "novelty": rules["novelty"]}
    draft.notes.append(f"With no protocol, generic rules mark the steps: {describe_rules(rules)}.")
    return Protocol(rules=rules)
