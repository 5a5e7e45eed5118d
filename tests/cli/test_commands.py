import csv
import io
import json
import subprocess
import sys

import pandas as pd
import pytest
from typer.testing import CliRunner

import receiptstats as rs
from receiptstats_cli import app


def receipts(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)))


@pytest.fixture
def write(tmp_path):
    def written(name, verdicts, **columns):
        table = pd.DataFrame({"task": range(len(verdicts)), "verified": verdicts} | columns)
        (tmp_path / name).parent.mkdir(exist_ok=True)
        table.to_csv(tmp_path / name, index=False)
        return tmp_path / name

    return written


def test_with_no_path_the_report_is_of_the_simulated_study():
    done = receipts("report")
    assert done.exit_code == 0
    for part in ("Simulated", "Rates", "How runs ended", "Coverage", "Paired contrasts"):
        assert part in done.stdout


def test_help_does_not_load_the_library():
    code = "import sys, receiptstats_cli; assert 'pandas' not in sys.modules"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_importing_the_library_loads_nothing_heavy():
    heavy = "{'scipy', 'matplotlib', 'seaborn', 'dask', 'jinja2', 'typer'}"
    code = f"import sys, receiptstats; assert not {heavy} & set(sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_tau_bench_under_a_protocol(data, tmp_path):
    (tmp_path / "p.toml").write_text(
        '[rules]\nevidence = { tool = "^(get|search|list)_", ok = true }'
    )
    done = receipts("report", data / "tau_bench", "--protocol", tmp_path / "p.toml", "--json")
    tables = json.loads(done.stdout)["tables"]
    assert {row["metric"]: row["count"] for row in tables["rates"]}["premature"] == 26
    assert (tables["tool_calls"][0]["tool_calls"], tables["tool_calls"][0]["failed"]) == (1164, 73)
    assert [round(row["estimate"], 3) for row in tables["pass_all"]] == [0.42, 0.273, 0.22, 0.2]


def test_logs_with_no_protocol_get_generic_rules(data):
    text = " ".join(receipts("report", data / "tau_bench").stdout.split())
    assert "generic rules mark the steps: evidence is a tool call that succeeded" in text
    assert "passed needs check_pass" in text


def test_bad_input_exits_2_with_the_way_out_as_an_option(write):
    done = receipts("report", write("a.csv", [1, 0], cost=[1.5, None]), "--metric", "cost")
    assert done.exit_code == 2
    assert "--missing drop" in done.stderr
    assert "Traceback" not in done.stderr


def test_names_are_neither_formulas_nor_terminal_codes(write):
    path = write("a.csv", [1, 0], arm="=1+1\x1b[2J")
    rows = list(csv.DictReader(io.StringIO(receipts("report", path, "--csv").stdout)))
    assert {row["arm"] for row in rows} == {"'=1+1\x1b[2J"}
    assert (rows[0]["estimate"], rows[0]["n_runs"]) == ("0.5", "2")
    assert "\x1b" not in receipts("report", path).stdout


def test_a_page_replaces_an_earlier_report_but_no_other_file(write, tmp_path):
    path, page = write("a.csv", [1, 0]), tmp_path / "page.html"
    assert "Wrote" in receipts("report", path, "--html", page).stderr
    assert "Replaced" in receipts("report", path, "--html", page).stderr
    before = path.read_bytes()
    assert receipts("report", path, "--html", path).exit_code == 2
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    ("new", "code", "verdict", "n_worse"),
    [
        ([1, 0] * 100, 0, "pass", 0),
        ([0] * 200, 1, "fail", 100),
        ([0, 1] * 100, 3, "inconclusive", 100),
    ],
)
def test_gate(write, new, code, verdict, n_worse):
    paths = write("new/runs.csv", new), write("old/runs.csv", [1, 0] * 100)
    done = receipts("gate", *paths, "--margin", 0.05, "--json")
    answer = json.loads(done.stdout)
    assert (done.exit_code, answer["verdict"], len(answer["worse_tasks"])) == (
        code,
        verdict,
        n_worse,
    )
    text = receipts("gate", *paths, "--margin", 0.05).stdout
    assert text.startswith(verdict.upper())
    assert ("would settle it" in text) == (code == 3)


def test_gate_on_two_arms_of_one_file(write):
    path = write(
        "both.csv",
        [1, 1, 0, 0] * 20,
        arm=list("aabb") * 20,
        task=[t // 4 * 2 + t % 2 for t in range(80)],
    )
    assert receipts("gate", "b", "a", "--logs", path, "--margin", 0.1).exit_code == 1
    assert "--logs" in receipts("gate", path, path, "--margin", 0.1).stderr


def test_a_gate_never_passes_against_logs_that_were_not_scored(write, tmp_path):
    pd.DataFrame({"task": range(50), "cost": 1.5}).to_csv(tmp_path / "old.csv", index=False)
    done = receipts("gate", write("new.csv", [1] * 50), tmp_path / "old.csv", "--margin", 0.1)
    assert done.exit_code == 2


def test_a_crash_is_not_a_failed_gate(write, monkeypatch):
    monkeypatch.setattr("receiptstats.cli.input.read", lambda *_, **__: 1 / 0)
    assert receipts("gate", "a", "b", "--margin", 0.1).exit_code == 70


def test_plan_from_a_spread_and_from_a_pilot(write, tmp_path):
    # Miller's normal formula (arXiv:2411.00640) gives 969 tasks.
    done = receipts("plan", "--sd", 1 / 3, "--effect", 0.03, "--json")
    assert json.loads(done.stdout)["n_required"] == pytest.approx(969, rel=0.06)
    pilot = write("a.csv", [1, 0, 1] * 8), write("b.csv", [1, 0] * 12)
    done = receipts("plan", *pilot, "--effect", 0.1, "--save", tmp_path / "plan.json")
    plan = rs.Plan.load(tmp_path / "plan.json")
    assert done.stdout.strip() == str(plan)
    assert len(plan.pilot_tasks) == 24
    assert (
        receipts("plan", *pilot, "--effect", 0.2, "--save", tmp_path / "plan.json").exit_code == 2
    )


def test_plan_for_a_given_size():
    # By the normal formula, 1,000 tasks find (1.96 + 0.8416) / √1000.
    done = receipts("plan", "--sd", 1, "--tasks", 1000, "--json")
    assert json.loads(done.stdout)[0]["effect"] == pytest.approx(0.0886, rel=0.03)


def test_an_arms_own_horizon_holds_for_both_logs_of_that_arm(write, tmp_path):
    steps = {"arm": "m", "terminal": True}
    paths = write("new.csv", [1] * 50, time=8, **steps), write("old.csv", [1] * 50, time=2, **steps)
    (tmp_path / "p.toml").write_text("repeats = 1\n[arms.m]\nhorizon = 5")
    assert (
        receipts("gate", *paths, "--margin", 0.1, "--protocol", tmp_path / "p.toml").exit_code == 1
    )


def test_a_name_that_looks_like_an_argument_is_left_alone(write):
    done = receipts("report", write("a.csv", [1], arm="alpha=0.1"), "--baseline", "alpha=0.2")
    assert "no arm 'alpha=0.2'. Did you mean 'alpha=0.1'?" in done.stderr


def test_plan_from_outputs(tmp_path):
    rs.datasets.simulated_outputs("narrowing").to_csv(tmp_path / "o.csv", index=False)
    done = receipts(
        "plan", tmp_path / "o.csv", "--arms", "base", "tuned", "--effect", 0.03, "--json"
    )
    assert json.loads(done.stdout)["metric"] == "diversity_loss"
