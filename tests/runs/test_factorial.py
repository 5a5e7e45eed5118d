from itertools import product

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

import receiptstats as rs


@pytest.fixture
def runs():
    rows = product(["base", "tuned"], ["l", "m", "s"], range(20), range(2))
    table = pd.DataFrame(rows, columns=["factor_model", "factor_size", "task", "run"])
    noise = np.random.default_rng(0).normal(size=len(table))
    gain = (table.factor_model == "tuned") * (1 + table.task / 10 + (table.factor_size == "s"))
    return table.assign(arm=table.factor_model + table.factor_size, score=noise + gain)


def test_agrees_with_regression_clustered_by_task(runs):
    # Centred dummies make each coefficient an effect averaged over the other factor.
    data = runs.assign(
        t=(runs.factor_model == "tuned") - 1 / 2,
        m=(runs.factor_size == "m") - 1 / 3,
        s=(runs.factor_size == "s") - 1 / 3,
    )
    clusters = {"groups": data.task, "use_correction": False}
    fit = smf.ols("score ~ t * (m + s)", data).fit(cov_type="cluster", cov_kwds=clusters)
    found = runs.receipts.factorial("score", method="t")
    assert found.term.tolist() == ["model", "size[m]", "size[s]", "model:size[m]", "model:size[s]"]
    assert found.estimate.tolist() == pytest.approx(fit.params[1:].tolist())
    half_width = 2.0930240544 * fit.bse[1:] * np.sqrt(20 / 19)  # t's quantile at 19 degrees
    assert (found.high - found.estimate).tolist() == pytest.approx(half_width.tolist())


@pytest.mark.parametrize("scope", ["family", "fixed"])
def test_one_factor_of_two_levels_is_a_comparison(runs, scope):
    runs = runs.query("factor_size == 'm'")
    found = runs.receipts.factorial("score", reference={"model": "tuned"}, scope=scope)
    expected = runs.receipts.compare("score", scope=scope)
    assert found.contrast.tolist() == ["base − tuned"]
    ends = ["estimate", "low", "high", "p_value"]
    pd.testing.assert_frame_equal(found[ends], expected[ends])


def test_a_factor_left_out_is_averaged_over(runs):
    assert rs.factorial(runs, "score", "model").estimate[0] == pytest.approx(
        rs.factorial(runs, "score").estimate[0]
    )


@pytest.mark.parametrize("factors", [None, "model"])
def test_an_incomplete_design_is_refused(runs, factors):
    with pytest.raises(rs.ReceiptsError, match="no arm has 'model=tuned, size=s'"):
        runs.query("arm != 'tuneds'").receipts.factorial("score", factors)


def test_an_unknown_factor_is_refused(runs):
    with pytest.raises(rs.ReceiptsError, match="no factor 'modle'. Did you mean 'model'"):
        runs.receipts.factorial("score", ["modle"])
