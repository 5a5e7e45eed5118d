import pandas as pd
import pytest

import receiptstats as rs


def test_spellings_take_the_name_that_most_arms_use():
    table = pd.DataFrame({"arm": list("abcc"), "task": ["x-3.1", "x-3.1", "set/X-3-1", "other"]})
    assert table.receipts.merge_tasks().task.tolist() == ["x-3.1"] * 3 + ["other"]


def test_two_spellings_in_one_arm_need_a_mapping():
    table = pd.DataFrame({"task": ["retail/1", "1"]})
    with pytest.raises(rs.ReceiptsError, match="may not be the same task"):
        rs.merge_tasks(table)
    assert rs.merge_tasks(table, {"retail/1": "r1"}).task.tolist() == ["r1", "1"]
    with pytest.raises(rs.ReceiptsError, match="no task 'retail/2'"):
        rs.merge_tasks(table, {"retail/2": "r2"})


def test_two_prefixes_are_two_tasks():
    table = pd.DataFrame({"arm": list("abc"), "task": ["retail/1", "airline/1", "1"]})
    assert rs.merge_tasks(table[:2]).task.tolist() == ["retail/1", "airline/1"]
    with pytest.raises(rs.ReceiptsError, match="not clear"):
        rs.merge_tasks(table)
