"""A model's parameters are declared, or counted in its torch modules, or unknown."""

from types import SimpleNamespace

import pytest
import torch

from crs_assets.errors import InputError
from crs_assets.recommenders.parameters import count_parameters


def test_modules_count_once_wherever_a_class_holds_them():
    shared, other = torch.nn.Linear(3, 2), torch.nn.Embedding(5, 4)
    model = SimpleNamespace(net=shared, more=[shared], inner=SimpleNamespace(by_name={"a": other}))
    assert count_parameters(model) == 8 + 20
    assert count_parameters(shared) == 8
    assert count_parameters(SimpleNamespace(weights=[1.0])) is None


@pytest.mark.parametrize(("declared", "count"), [(7e9, 7 * 10**9), (lambda: 3, 3), (None, None)])
def test_a_declared_count_holds(declared, count):
    model = SimpleNamespace(n_parameters=declared, net=torch.nn.Linear(3, 2))
    assert count_parameters(model) == count


@pytest.mark.parametrize("declared", ["7B", -1, True, float("nan"), lambda: 1 / 0])
def test_a_declaration_that_is_no_count_is_refused(declared):
    with pytest.raises(InputError, match=r"SimpleNamespace\.n_parameters"):
        count_parameters(SimpleNamespace(n_parameters=declared))
