"""Events to runs, on simulated events

Polars and DuckDB work on their own in-memory tables, and check no input.
"""

from functools import partial

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa

import receiptstats as rs
from benchmarks import studies
from benchmarks.harness import DATA, Case, measure, peak_mb

KEYS = ["arm", "task", "run"]
FIRSTS = {
    "terminal": "t_end",
    "evidence": "t_evidence",
    "check_pass": "t_pass",
    "check_fail": "t_fail",
    "recovery": "t_recovery",
}
PROTOCOL = rs.Protocol(saturation=0.9)


def derived(t):
    """The predicates from first times, for any table library. Runs here end at their last step."""
    recovered = (t("t_fail") < t("t_recovery")) & (t("t_recovery") < t("t_end"))
    passed = t("t_pass") < t("t_end")
    settled = (t("t_fail") >= t("t_end")) | recovered
    return {
        "premature": t("t_end") < t("t_evidence"),
        "recovered": recovered,
        "passed": passed,
        "productive": (t("t_evidence") < t("t_end")) & passed & settled,
        "overrun": (t("t_saturation") < t("t_end")) & (t("last_novelty") < t("t_saturation")),
    }


def with_polars(events):
    def time_when(condition):
        return pl.when(condition).then(pl.col("time"))

    firsts = {time: time_when(pl.col(signal)).min() for signal, time in FIRSTS.items()}
    return (
        events.lazy()
        .group_by(KEYS)
        .agg(
            **firsts,
            t_saturation=time_when(pl.col("value") >= 0.9).min(),
            last_novelty=time_when(pl.col("novelty") & ~pl.col("terminal")).max(),
            verified=pl.col("verified").any(),
        )
        .with_columns(pl.col("^t_.*$").fill_null(np.inf), pl.col("last_novelty").fill_null(-1))
        .with_columns(**derived(pl.col))
        .collect()
    )


def with_duckdb(connection):
    conditions = FIRSTS | {"value >= 0.9": "t_saturation"}
    firsts = ", ".join(
        f"coalesce((min(time) filter ({condition}))::double, 'inf') as {time}"
        for condition, time in conditions.items()
    )
    runs = connection.sql(
        f"select arm, task, run, {firsts}, bool_or(verified) as verified, "
        "coalesce(max(time) filter (novelty and not terminal), -1) as last_novelty "
        "from events group by all"
    )
    found = (holds.alias(name) for name, holds in derived(duckdb.ColumnExpression).items())
    return runs.select(duckdb.StarExpression(), *found).to_arrow_table()


def with_pandas(events):
    times = {time: events.time.where(events[signal], np.inf) for signal, time in FIRSTS.items()}
    times["t_saturation"] = events.time.where(events.value >= 0.9, np.inf)
    novel = events.time.where(events.novelty & ~events.terminal, -1)
    groups = events.assign(**times, last_novelty=novel).groupby(KEYS, observed=True)
    runs = groups[list(times)].min().join(groups[["last_novelty", "verified"]].max())
    return runs.assign(**derived(runs.get)).reset_index()


def same_runs(ours, theirs):
    theirs = theirs if isinstance(theirs, pd.DataFrame) else theirs.to_pandas()
    theirs = theirs.drop(columns="last_novelty").astype(dict.fromkeys(KEYS, str))
    ours = ours[theirs.columns].astype(dict.fromkeys(KEYS, str))
    ours, theirs = (table.sort_values(KEYS, ignore_index=True) for table in (ours, theirs))
    pd.testing.assert_frame_equal(ours, theirs, check_dtype=False)


def against_the_faster(work, events, target=None):
    connection = duckdb.connect()
    connection.from_arrow(pa.Table.from_pandas(events, preserve_index=False)).create("events")
    ours = partial(events.receipts.predicates, PROTOCOL)
    size = events.memory_usage(deep=True).sum() / 1e6
    assert peak_mb(ours) < size, "predicates needs more memory than its input"
    work = f"`predicates`, {work} ({size:.0f} MB)"
    rivals = [
        Case(work, ours, "Polars", partial(with_polars, pl.from_pandas(events)), same_runs, target),
        Case(work, ours, "DuckDB", partial(with_duckdb, connection), same_runs, target),
    ]
    return min(rivals, key=lambda case: measure(case, seconds=0).theirs)


def horizons_case(size, events, protocol=PROTOCOL):
    return Case(
        f"`horizons`, 20 values, {size}",
        partial(events.receipts.horizons, range(2, 42, 2), protocol),
        "our `predicates` and `rates`",
        lambda: events.receipts.predicates(protocol).receipts.rates(),
        None,
        1 / 3,
    )


def cases():
    small, usual, large = studies.events(40, 4), studies.events(1000), studies.events(10_000)
    plain = partial(with_pandas, small)
    for interface, call in (
        ("accessor", lambda: small.receipts.predicates(PROTOCOL)),
        ("function", lambda: rs.predicates(small, PROTOCOL)),
    ):
        yield Case(f"`predicates`, 40 tasks, {interface}", call, "pandas", plain, same_runs, 1)
    yield against_the_faster("0.6M events", usual)
    yield against_the_faster("6M events", large, 2)
    yield against_the_faster("6M, shuffled", large.sample(frac=1, random_state=0), 1)
    yield against_the_faster("6M, categorical", large.astype(dict.fromkeys(KEYS, "category")), 2)
    yield against_the_faster("6M in runs of 2–4", studies.events(100_000, steps=(2, 4)))
    yield against_the_faster("6M in runs of 3,000", studies.events(100, steps=(2000, 4000)))
    tenfold = [partial(rs.predicates, events, PROTOCOL) for events in (large, usual)]
    yield Case("`predicates`, 6M events", tenfold[0], "ours, 0.6M", tenfold[1], None, 1 / 12)
    for size, events in (("40 tasks", small), ("0.6M events", usual), ("6M events", large)):
        yield horizons_case(size, events)
    if DATA:
        logs = rs.read(DATA / "tau_bench")
        rules = {"evidence": {"tool": "^get_", "ok": True}, "check_fail": {"ok": False}}

        def by_hand():
            failed = logs.ok.eq(False).fillna(False)
            evidence = logs.tool.str.contains("^get_", na=False) & logs.ok.fillna(False)
            return logs.assign(evidence=evidence, check_fail=failed)

        def same_marks(ours, theirs):
            assert (ours[list(rules)] == theirs[list(rules)]).all(axis=None)

        mark = partial(rs.mark, logs, **rules)
        yield Case("`mark`, tau-bench logs", mark, "pandas", by_hand, same_marks, 1)
        yield horizons_case("tau-bench logs", mark())
