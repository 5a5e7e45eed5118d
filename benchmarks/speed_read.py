"""`read` against the parsers that a user would call by hand. Files are simulated unless "real"."""

import gzip
import json
import tarfile
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import DATA, Case
from receiptstats.io import read

SIZES = {"small": 160, "usual": 20_000, "large": 200_000}  # rows of a table
LOGS = {"small": 160, "usual": 500, "large": 5_000}  # runs of a log
JSON_TARGET = 1 / 1.5


def cases():
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        yield from _tables(folder)
        yield from _simulated_logs(folder)
        if DATA:
            yield from _real_logs(folder)
            yield from _real_tables()
            yield from _inspect()


def _tables(folder):
    for size, n in SIZES.items():
        rng, row = np.random.default_rng(0), np.arange(n)
        table = pd.DataFrame(
            {
                "arm": np.where(row % 2, "long", "short"),
                "task": [f"task-{task}" for task in row // 8],
                "run": row // 2 % 4,
                "verified": rng.random(n) < 0.6,
                "cost": rng.random(n).round(4),
                "tokens": rng.integers(100, 90_000, n),
            }
        )
        path = folder / f"{size}.csv"
        table.to_csv(path, index=False)
        yield _table_case(f"CSV, {n:,} rows", path, {})
    path = folder / "large.parquet"
    table.to_parquet(path)
    yield Case(
        f"Parquet, {n:,} rows",
        lambda: read(path),
        "pandas.read_parquet",
        lambda: pd.read_parquet(path),
        pd.testing.assert_frame_equal,
    )


def _table_case(work, path, columns):
    def check(ours, theirs):
        theirs = theirs.rename(columns={old: new for new, old in columns.items()})
        for name in theirs.select_dtypes(["number", "bool"]).columns.difference(["cluster"]):
            np.testing.assert_allclose(ours[name].astype(float), theirs[name].astype(float))
        assert ours["task"].tolist() == theirs["task"].tolist()

    return Case(
        work,
        lambda: read(path, columns=columns),
        "pandas.read_csv",
        lambda: pd.read_csv(path),
        check,
        target=1,
    )


def _real_tables():
    yield _table_case("real CSV, CRUXEval", DATA / "cruxeval_output/samples.csv.gz", {})
    trials = DATA / "terminal_bench_2/trials.csv.gz"
    yield _table_case("real CSV, Terminal-Bench", trials, {"arm": "submission"})


def _simulated_run(number):
    """A tau-bench run of six tool calls and six messages, with texts as long as real ones."""
    messages = [{"role": "system", "content": "A line of the policy.\n" * 280}]
    for call in range(6):
        function = {"name": "look_up", "arguments": json.dumps({"id": f"{number}-{call}"})}
        result = json.dumps({f"field_{field}": number for field in range(40)})
        messages += [
            {"role": "user", "content": "What the user says. " * 6},
            {"role": "assistant", "tool_calls": [{"id": f"c{call}", "function": function}]},
            {"role": "tool", "tool_call_id": f"c{call}", "content": result},
            {"role": "assistant", "content": "What the agent says. " * 14},
        ]
    info = {"reward_info": {}}
    return dict(task_id=number // 4, trial=number % 4, reward=number % 2, info=info, traj=messages)  # noqa: C408


def _simulated_logs(folder):
    for size, n in LOGS.items():
        path = folder / f"{size}.json"
        path.write_text(json.dumps([_simulated_run(number) for number in range(n)]))
        yield _json_case(f"tau-bench, {n:,} runs", path, [path], n)
    path, n = folder / "chat.jsonl", LOGS["usual"]
    runs = (json.dumps(_simulated_run(number)) for number in range(n))
    path.write_text("\n".join(runs).replace('"traj":', '"messages":'))
    yield _json_case(f"chat, {n:,} runs", path, [path], n)


def _real_logs(scratch):
    """Uncompressed first, so that neither side's time is that of gzip."""
    for name, pattern, n_runs in [
        ("tau-bench", "tau_[bt]*/*.json.gz", 440),
        ("tau2", "tau2_airline/*.json.gz", 400),
        ("Inspect .json", "inspect_ai/tools/*.json.gz", 52),
    ]:
        folder = scratch / name
        folder.mkdir()
        for file in DATA.glob(pattern):
            (folder / file.stem).write_bytes(gzip.decompress(file.read_bytes()))
        yield _json_case(f"real {name}", folder, sorted(folder.iterdir()), n_runs)
    folder = scratch / "harbor"
    with tarfile.open(DATA / "terminal_bench_2/native_2_submissions.tar.gz") as archive:
        archive.extractall(folder, filter="data")
    yield Case(
        "real Harbor, 893 files",
        lambda: read(folder),
        "json.load",
        lambda: [_load(path) for path in folder.rglob("*.json")],
        _has_runs(890),
        JSON_TARGET,
    )
    chat = DATA / "chat_jsonl/openai_tau_airline.jsonl"
    yield _json_case("real chat", chat, [chat], 20)
    folder = DATA / "lm_eval/Qwen__Qwen3-8B"
    yield _json_case("real lm-eval", folder, sorted(folder.iterdir()), 120)


def _json_case(work, path, files, n_runs):
    def load():
        return [_load(file) for file in files]

    return Case(work, lambda: read(path), "json.load", load, _has_runs(n_runs), JSON_TARGET)


def _load(path):
    with path.open(encoding="utf-8") as file:
        return [json.loads(line) for line in file] if path.suffix == ".jsonl" else json.load(file)


def _has_runs(n_runs):
    def check(ours, _):
        assert len(ours.drop_duplicates(["arm", "task", "run"])) == n_runs

    return check


def _inspect():
    from inspect_ai.log import read_eval_log

    def check(ours, logs):
        accuracies = [log.results.scores[0].metrics["accuracy"].value for log in logs]
        assert np.isclose(ours["reward"].mean(), np.mean(accuracies))

    for work, files in [
        ("real Inspect .eval", sorted(DATA.glob("inspect_ai/epochs5/*.eval"))),
        ("real Inspect .json", sorted(DATA.glob("inspect_ai/tools/*arithmetic*.json"))),
    ]:
        yield Case(
            work,
            lambda files=files: read(files),
            "inspect_ai read_eval_log",
            lambda files=files: [read_eval_log(file) for file in files],
            check,
            target=2,
        )
