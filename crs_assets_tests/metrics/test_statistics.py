import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from crs_assets.metrics.statistics import (
    entropy,
    gini,
    holm,
    means_with_intervals,
    wilcoxon_p,
)

counts = st.lists(st.integers(0, 50), min_size=1, max_size=12).filter(any)


def test_interval_matches_scipys_bootstrap():
    values = np.random.default_rng(1).exponential(size=500)
    expected = stats.bootstrap([values], np.mean, method="percentile", rng=2).confidence_interval
    ours = means_with_intervals(pl.DataFrame({"x": values}))
    assert ours["x"] == pytest.approx(values.mean())
    assert (ours["x_low"], ours["x_high"]) == pytest.approx(tuple(expected), abs=0.008)


def test_wilcoxon_is_one_sided_and_drops_zeros():
    assert wilcoxon_p(np.array([0, 0, 1.0, 2, 3, 4, 5])) == pytest.approx(1 / 32)
    assert wilcoxon_p(-np.arange(6.0)) == 1
    assert wilcoxon_p(np.zeros(4)) == 1


@settings(max_examples=20)
@given(
    st.lists(st.integers(-3, 3).filter(bool), min_size=2, max_size=7),
    st.sampled_from(["greater", "two-sided"]),
)
def test_wilcoxon_of_a_few_tied_differences_is_scipys(values, side):
    expected = stats.wilcoxon(values, alternative=side).pvalue
    assert wilcoxon_p(np.array(values, float), side) == pytest.approx(expected)


@pytest.mark.parametrize("side", ["greater", "two-sided"])
@pytest.mark.parametrize("decimals", [1, 9])
@pytest.mark.parametrize("n", [15, 50, 51, 900])
def test_wilcoxon_of_many_differences_is_scipys(n, decimals, side):
    values = np.random.default_rng(n).normal(0.4, size=n).round(decimals)
    values[values == 0] = 0.1
    expected = stats.wilcoxon(values, alternative=side).pvalue
    assert wilcoxon_p(values, side) == pytest.approx(expected, rel=1e-9, abs=0)


def test_holm_by_hand():
    assert holm([0.04, 0.01, 0.03, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.9])
    assert holm([]) == []


@given(st.lists(st.floats(0, 1), max_size=10))
def test_holm_lies_between_no_correction_and_bonferroni(values):
    for raw, adjusted in zip(values, holm(values), strict=True):
        assert raw <= adjusted <= min(1, raw * len(values))


@given(counts, st.integers(0, 5))
def test_gini_is_half_the_relative_mean_difference(values, n_unlisted):
    everyone = np.array(values + [0] * n_unlisted)
    expected = np.abs(everyone[:, None] - everyone).mean() / (2 * everyone.mean())
    assert gini(values, len(everyone)) == pytest.approx(expected)


@given(counts)
def test_entropy_is_in_nats(values):
    assert entropy(values) == pytest.approx(stats.entropy(values))


def test_nothing_listed_has_no_concentration():
    assert (gini([], 5), entropy([0])) == (None, None)
