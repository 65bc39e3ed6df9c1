from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crs_assets.evaluation.pass_k import pass_k

_REPEATS = st.lists(st.booleans(), min_size=4, max_size=4)


@given(st.lists(_REPEATS, min_size=2, max_size=8), st.integers(1, 4))
def test_pass_k_is_the_share_of_choices_of_k_repeats_that_all_succeed(cases, k):
    by_counting = np.mean([all(chosen) for case in cases for chosen in combinations(case, k)])
    found = pass_k(list(map(sum, cases)), 4, k).columns("p")
    assert found["p"] == pytest.approx(by_counting)
    assert 0 <= found["p_low"] <= found["p"] + 1e-12 <= found["p_high"] + 2e-12 <= 1 + 2e-12


def test_a_case_with_too_few_repeats_is_left_out():
    assert pass_k([1, 2, 0], [1, 2, 2], 2).estimate.value == 0.5
    assert pass_k([1], 1, 2).estimate is None
