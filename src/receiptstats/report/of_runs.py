"""The report on events or runs."""

from itertools import combinations

import numpy as np
import pandas as pd

from receiptstats.protocol import Protocol
from receiptstats.report import sentences
from receiptstats.report.prepare import as_runs, main_metric
from receiptstats.report.section import Choices, Draft, Section
from receiptstats.runs.breakdown import breakdown
from receiptstats.runs.compare import compare, ranks
from receiptstats.runs.contrast import contrast
from receiptstats.runs.coverage import coverage
from receiptstats.runs.factorial import factorial
from receiptstats.runs.factors import arm_levels, declared_factors
from receiptstats.runs.pass_at_k import pass_at_k
from receiptstats.runs.rates import rates
from receiptstats.runs.table import Runs, read_runs
from receiptstats.tables import arm_key, yes_no
from receiptstats.vocabulary import FIRST_TIMES, PREDICATES, RATES, STATUSES

_MOST_DRAWN_ROWS = 30
_MOST_CONTRASTS = 28
_MOST_K = 5


def draft_runs(draft: Draft, table: pd.DataFrame, protocol: Protocol, choices: Choices) -> None:
    """Rates, comparisons, endings and coverage."""
    runs = read_runs(as_runs(table, protocol, choices.metric))
    metric = main_metric(runs.table, choices.metric)
    if choices.baseline is not None:
        choices = choices._replace(baseline=_as_label(runs, choices.baseline))
    is_rate = _rates(draft, runs, metric, choices)
    if metric is None:
        draft.findings.append("The runs have no verdict or score, so no arm can be called better.")
    elif runs.arm.size > 1:
        _comparisons(draft, runs, metric, is_rate, choices)
    if metric is not None and is_rate:
        _pass_at_k(draft, runs, metric, choices)
    _endings(draft, runs, table)
    _coverage(draft, runs, protocol)
    if "score" in runs.table and "admitted" in runs.table and "outcome" in runs.table:
        _contrasts(draft, runs, choices)
    if "time" in table:
        _undeclared_predicates(draft, runs.table)
    draft.findings.append(sentences.of_scope(choices.scope))


def _as_label(runs: Runs, name: object) -> object:
    label = {str(label): label for label in runs.arm.labels}.get(str(name), name)
    return runs.arm.labels[runs.arm.find(label)]


def _rates(draft: Draft, runs: Runs, metric: str | None, choices: Choices) -> bool:
    """Add the rates, and say whether the main metric is one."""
    table, parts = runs.table, []
    if metric is not None:
        parts.append(rates(table, metric, **choices.inference))
        draft.findings += sentences.of_rates(parts[0])
    others = [name for name in RATES if name in table and name != metric]
    if others:
        if table[others].isna().any(axis=None):
            draft.notes.append(
                "Some runs' logs cannot tell a predicate, as when they hold no steps. Its rate is "
                "over the other runs, and n_dropped counts these."
            )
        with draft.optional("rates of the predicates"):
            parts.append(
                rates(table, others, level=choices.level, scope=choices.scope, missing="drop")
            )
    if metric != "reward" and "reward" in table and not table.reward.dropna().isin([0, 1]).all():
        # Partial credit: the harness publishes its mean, which `verified` does not show.
        with draft.optional("mean reward"):
            parts.append(rates(table, "reward", **choices.inference))
    if not parts:
        return False
    found = pd.concat(parts, ignore_index=True)
    found = found.iloc[np.argsort(pd.factorize(found.arm)[0], kind="stable")].reset_index(drop=True)
    # Many arms are drawn as ranks; different scales cannot share an axis.
    drawn = (found,) if found["count"].notna().all() else tuple(parts)
    caption = (
        "The share of each arm's declared runs, or their mean; count is the runs that say yes."
    )
    hidden = ("n_timeout", "n_error", "n_missing")
    is_few = runs.arm.size <= _MOST_DRAWN_ROWS
    draft.sections.append(
        Section("rates", "Rates", found, caption, hidden, drawn if is_few else ())
    )
    return bool(parts[0]["count"].notna().all())


def _comparisons(draft: Draft, runs: Runs, metric: str, is_rate: bool, choices: Choices) -> None:
    table = runs.table
    with draft.optional("comparison of arms"):
        pairs = compare(table, metric, choices.baseline, **choices.inference)
        draft.findings += sentences.of_pairs(pairs, is_rate)
        caption = (
            "a − b, task by task, over all runs. p_adjusted allows for the number of pairs; "
            "n_lost counts errors and missing runs."
        )
        drawn = (pairs,) if runs.arm.size <= _MOST_DRAWN_ROWS else ()
        draft.sections.append(Section("compare", "Comparison of arms", pairs, caption, (), drawn))
        if runs.arm.size > 2:
            ranked = ranks(table, metric, **choices.inference)
            draft.findings.append(sentences.of_ranks(ranked))
            caption = "Rank 1 is the highest mean. The ranges of ranks hold for all arms at once."
            draft.sections.append(Section("ranks", "Ranks", ranked, caption, (), (ranked,)))
        elif is_rate and runs.status.any():
            parts = breakdown(table, pairs.a[0], pairs.b[0], metric, **choices.inference)
            caption = "The gap a − b split by how the failed runs ended. The parts add up to it."
            if len(parts):
                draft.sections.append(
                    Section("breakdown", "Where the gap comes from", parts, caption, (), (parts,))
                )
    if sum(arm_levels(runs, name).size > 1 for name in declared_factors(runs)) > 1:
        with draft.optional("effects of the factors"):
            terms = factorial(table, metric, **choices.inference)
            caption = "Main effects, averaged over the other factors, and interactions."
            draft.sections.append(Section("factorial", "Factors", terms, caption, (), (terms,)))


def _pass_at_k(draft: Draft, runs: Runs, metric: str, choices: Choices) -> None:
    cells = runs.arm.codes * (runs.task.size + 1) + runs.task.codes + 1
    fewest = np.unique(cells, return_counts=True)[1].min()
    if fewest < 2:
        return
    with draft.optional("pass@k"):
        for kind, title, caption in (
            ("any", "pass@k", "The chance that any of k runs of a task succeeds."),
            ("all", "pass^k", "The chance that all of k runs of a task succeed."),
        ):
            found = pass_at_k(
                runs.table,
                range(1, min(fewest, _MOST_K) + 1),
                metric,
                "any" if kind == "any" else "all",
                level=choices.level,
                missing=choices.missing,
            )
            drawn = (found,) if runs.arm.size <= 8 else ()
            draft.sections.append(Section(f"pass_{kind}", title, found, caption, (), drawn))


def _endings(draft: Draft, runs: Runs, events: pd.DataFrame) -> None:
    counts = np.zeros((runs.arm.size, len(STATUSES)), dtype=int)
    np.add.at(counts, (runs.arm.codes, runs.status), 1)
    endings = pd.DataFrame({"arm": runs.arm.labels, "n_runs": counts.sum(axis=1)})
    endings[list(STATUSES)] = counts
    draft.findings.append(sentences.of_endings(endings))
    caption = "A missing run was declared and never logged."
    draft.sections.append(Section("endings", "How runs ended", endings, caption))
    if (
        "kind" in events
        and (is_call := (events["kind"] == "tool").to_numpy(bool, na_value=False)).any()
    ):
        arm = arm_key(events)
        kinds = {"tool_calls": is_call}
        if "ok" in events:
            ok, blank = yes_no(events, "ok")
            unknown = is_call & (False if blank is None else blank)
            kinds |= {"failed": is_call & ~ok & ~unknown, "n_unknown": unknown}
        calls = {
            name: np.bincount(arm.codes[rows], minlength=arm.size) for name, rows in kinds.items()
        }
        caption = (
            "All logged calls by the agent; n_unknown are those whose result the log does not tell."
        )
        draft.sections.append(
            Section("tool_calls", "Tool calls", pd.DataFrame({"arm": arm.labels} | calls), caption)
        )


def _coverage(draft: Draft, runs: Runs, protocol: Protocol) -> None:
    if all(protocol.for_arm(arm).holdout is None for arm in runs.arm.labels):
        draft.notes.append("No coverage: it needs a protocol that declares the holdout tasks.")
        return
    with draft.optional("coverage"):
        caption = "The share of declared tasks, and of declared strategies, with an admitted run."
        draft.sections.append(
            Section("coverage", "Coverage", coverage(runs.table, protocol), caption)
        )


def _contrasts(draft: Draft, runs: Runs, choices: Choices) -> None:
    levels = [arm_levels(runs, name).codes for name in declared_factors(runs)]
    arms = runs.arm.labels.tolist()
    pairs = [
        (arms[b], arms[a]) if arms[a] == choices.baseline else (arms[a], arms[b])
        for a, b in combinations(range(len(arms)), 2)
        if (not levels or sum(codes[a] != codes[b] for codes in levels) == 1)
        and choices.baseline in (None, arms[a], arms[b])
    ]
    if len(pairs) > _MOST_CONTRASTS and choices.baseline is None:
        draft.notes.append(f"No paired contrasts: there are {len(pairs):,}. Choose with baseline=.")
        return
    found = []
    for a, b in pairs:
        with draft.optional("paired contrast"):
            found.append(contrast(runs.table, a, b, level=choices.level, missing=choices.missing))
    if found:
        caption = (
            "The score of a − b where both runs of a pair were admitted. n_only_a, n_only_b and "
            "n_neither count the other pairs, by which runs were admitted."
        )
        table = pd.concat(found, ignore_index=True)
        draft.sections.append(
            Section("contrasts", "Paired contrasts", table, caption, ("p_value",), (table,))
        )


def _undeclared_predicates(draft: Draft, runs: pd.DataFrame) -> None:
    needs = {
        name: "a saturation threshold, and the signals value and novelty"
        if name == "overrun"
        else ", ".join(s for s in signals if FIRST_TIMES[s] not in runs)
        for name, signals in PREDICATES.items()
        if name not in runs
    }
    if needs:
        listed = "; ".join(f"{name} needs {signals}" for name, signals in needs.items())
        draft.notes.append(f"These predicates need a declaration in a protocol: {listed}.")
