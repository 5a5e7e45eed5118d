import dataclasses
import pickle

import pandas as pd
import pytest

import receiptstats as rs

TOML = """
horizon = 30
repeats = 4
holdout = [2, 1]
factors = { model = "m" }

[arms.short]
horizon = 10
n_runs = 5
factors = { budget = 10 }
"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_an_arm_overrides_shared_values_and_adds_to_factors(tmp_path, encoding):
    (tmp_path / "p.toml").write_text(TOML, encoding=encoding)
    protocol = rs.Protocol.load(tmp_path / "p.toml")
    assert protocol.for_arm("short") == rs.Protocol(
        horizon=10, n_runs=5, holdout=[1, 2], factors={"model": "m", "budget": 10}
    )
    assert protocol.for_arm("other").horizon == 30
    assert pickle.loads(pickle.dumps(protocol)).for_arm("short").horizon == 10


def test_a_protocol_cannot_change():
    tasks, arms = ["s"], {"a": {"horizon": 1}}
    protocol = rs.Protocol(holdout=tasks, arms=arms)
    tasks.append("t")
    arms["a"]["horizon"] = 2
    assert (protocol.holdout, protocol.arms["a"]["horizon"]) == (("s",), 1)
    with pytest.raises(dataclasses.FrozenInstanceError):
        protocol.horizon = 3


def test_a_column_with_repeats_is_a_holdout():
    assert rs.Protocol(holdout=pd.Series([2, 1, 2])).holdout == (1, 2)


@pytest.mark.parametrize(
    ("declared", "message"),
    [
        ({"horizen": 3}, "Did you mean 'horizon'"),
        ({"arms": {"a": {"repeat": 3}}}, "For arm 'a'.*Did you mean 'repeats'"),
        ({"arms": {"a": 3}}, "mapping"),
        ({"horizon": -1}, "0 or more"),
        ({"horizon": 2.5}, "whole number"),
        ({"horizon": True}, "number"),
        ({"repeats": 0}, "1 or more"),
        ({"repeats": 2, "n_runs": 4}, "not both"),
        ({"saturation": float("nan")}, "finite"),
        ({"holdout": "task"}, "a list"),
        ({"holdout": []}, "empty"),
        ({"holdout": ["a", None]}, "none blank"),
        ({"scalarize": {"good": "high"}}, "finite number"),
        ({"factors": {"x": [1, 2]}}, "one level"),
        ({"rules": {"evidence": {"okay": True}}}, "not a condition"),
    ],
)
def test_bad_declarations_are_refused(declared, message):
    with pytest.raises(rs.ReceiptsError, match=message):
        rs.Protocol(**declared)


@pytest.mark.parametrize(("text", "message"), [(None, "Cannot read"), ("a b", "not TOML.*line 1")])
def test_a_bad_file_is_named(tmp_path, text, message):
    if text:
        (tmp_path / "p.toml").write_text(text)
    with pytest.raises(rs.ReceiptsError, match=message):
        rs.Protocol.load(tmp_path / "p.toml")
