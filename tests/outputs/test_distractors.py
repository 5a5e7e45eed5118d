import pandas as pd
import pytest
from pytest import approx

from receiptstats import ReceiptsError
from receiptstats.outputs import mix_distractors, representation
from tests.outputs.reference import study

POOLS = ["abc", "cde", "fg", "hijk"]


@pytest.fixture
def pool():
    return study([{"model": labels + labels[0] + "?"} for labels in POOLS])


def test_each_pool_is_whole_and_its_distractors_come_from_outside(pool):
    key = mix_distractors(pool).key
    for task, rows in key.groupby("task"):
        outside = set(rows.cluster[rows.distractor])
        assert sorted(rows.cluster[~rows.distractor]) == list(POOLS[task])
        assert len(outside) == len(POOLS[task]) == rows.distractor.sum()
        assert outside <= set("".join(POOLS)) - set(POOLS[task])


def test_the_sheet_is_the_same_for_every_aggregator_and_holds_no_key(pool):
    sheet, key = mix_distractors(pool, arms=["short", "long"], n_distractors=2)
    assert list(sheet) == ["task", "arm", "position", "cluster"]
    short, long = (rows.drop(columns="arm").to_numpy().tolist() for _, rows in sheet.groupby("arm"))
    assert short == long
    result = representation(sheet.assign(represented=True).merge(key))
    assert result.n_clusters.tolist() == [3, 3, 3, 3, 2, 2, 4, 4]
    assert set(result.n_distractors) == {2}
    assert set(result.net_coverage) == {0}


def test_position_gives_nothing_away():
    pool = pd.DataFrame({"task": [at // 2 for at in range(4000)], "cluster": range(4000)})
    sheet, key = mix_distractors(pool)
    shares = sheet.merge(key).groupby("position").distractor.mean()
    assert shares.tolist() == approx([0.5] * 4, abs=0.04)


def test_repeats_itself_whatever_the_row_order(pool):
    sheet = mix_distractors(pool).sheet
    pd.testing.assert_frame_equal(sheet, mix_distractors(pool.iloc[::-1]).sheet)
    assert not sheet.equals(mix_distractors(pool, rng=1).sheet)


def test_candidates_may_be_shared_or_per_task():
    pool = study([{"model": "ab"}, {"model": "cd"}])
    own = study([{"codebook": "abx"}, {"codebook": "cy?"}, {"codebook": "z"}])
    drawn = mix_distractors(pool, own).key.query("distractor")
    assert drawn[["task", "cluster"]].to_numpy().tolist() == [[0, "x"], [1, "y"]]
    drawn = mix_distractors(pool, pd.DataFrame({"cluster": ["a", "x"]})).key.query("distractor")
    assert sorted(zip(drawn.task, drawn.cluster, strict=True)) == [(0, "x"), (1, "a"), (1, "x")]


@pytest.mark.parametrize(
    ("pools", "options", "words"),
    [
        (["ab", "a"], {}, "1 distractor from outside the pool in task 0"),
        (["ab", "c"], {"n_distractors": 2}, "2 distractors from outside the pool in task 0"),
        (["ab", "c"], {"n_distractors": 0}, "above 0"),
        (["ab", "c"], {"arms": ["x", "x"]}, "each aggregator once"),
        (["ab", "c~"], {}, "uncertain.*task=1"),
        (["ab", "?"], {}, "no semantic cluster in task 1"),
    ],
)
def test_refusals(pools, options, words):
    with pytest.raises(ReceiptsError, match=words):
        mix_distractors(study([{"model": labels} for labels in pools]), **options)
