from itertools import combinations

import numpy as np
import pytest
from pytest import approx
from scipy import stats

from receiptstats import ReceiptsError
from receiptstats.outputs import diversity
from tests.outputs import reference as ref
from tests.outputs.reference import study, table


def from_counts(counts):
    return table(a=np.repeat(np.arange(len(counts)), counts))


@pytest.mark.parametrize(("k", "distinct"), [(10, 6.479), (19, 9.450)])
def test_rarefaction_against_inext_girdled_spiders(k, distinct):
    spiders = from_counts([46, 22, 17, 15, 15, 9, 8, 6, 6, 4] + [2] * 4 + [1] * 12)
    assert diversity(spiders, k).distinct.item() == approx(distinct, abs=5e-4)


def test_measures_of_a_scikit_bio_sample():
    row = diversity(from_counts([1, 0, 2, 5, 2])).iloc[0]
    assert (row.diversity, row.effective_clusters) == approx((11 / 15, 15 / 4))
    assert (row.n_clusters, row.distinct, row.k, row.sample_coverage) == (4, 4, 10, 0.9)
    assert row.entropy == approx(stats.entropy([1, 2, 5, 2]))


def test_agrees_with_full_enumeration():
    rng = np.random.default_rng(7)
    samples = ["xyx" + ref.random_labels(rng, rng.integers(8)) for _ in range(50)]
    result = diversity(study([{"a": labels} for labels in samples]), 3)
    for labels, row in zip(samples, result.itertuples(), strict=True):
        semantic = [label for label in labels if label not in ref.RESERVED]
        distinct = ref.mean(len(set(part)) for part in combinations(semantic, 3))
        assert row.distinct == approx(float(distinct))
        assert row.diversity == float(ref.diversity(labels))
        assert (row.n, row.n_semantic) == (len(labels), len(semantic))


def test_arms_are_compared_at_the_size_of_the_smallest():
    result = diversity(study([{"a": "wxyz", "b": "xy?", "c": "??"}, {"a": "xyz"}, {"a": "?"}]))
    assert result.k.tolist() == [2, 2, 2, 3, 0]
    assert result.distinct.tolist() == approx([2, 2, np.nan, 3, np.nan], nan_ok=True)


def test_undefined_values_are_blank():
    result = diversity(table(a="x?", b="xy", c="xx", d="~"), uncertain="exclude")
    assert result.diversity.tolist() == approx([np.nan, 1, 0, np.nan], nan_ok=True)
    assert result.effective_clusters.tolist() == approx([np.nan, np.inf, 1, np.nan], nan_ok=True)
    assert result.n_pending.tolist() == [0, 0, 0, 1]


def test_too_few_outputs_for_k_are_refused_or_dropped():
    outputs = study([{"a": "xyz"}, {"a": "xy?"}])
    with pytest.raises(ReceiptsError, match=r"fewer than k=3 .* task 1 \(the fewest is 2"):
        diversity(outputs, 3)
    kept = diversity(outputs, 3, missing="drop")
    assert kept[["task", "distinct", "n_dropped"]].to_numpy().tolist() == [[0, 3, 1]]


@pytest.mark.parametrize("k", [0, 2.5, "3", True, [1, 2]])
def test_k_must_be_a_count(k):
    with pytest.raises(ReceiptsError, match="whole number"):
        diversity(table(a="xyz"), k)
