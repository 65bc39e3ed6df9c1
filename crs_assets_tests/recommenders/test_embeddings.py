"""The passages in which a conversation is embedded."""

from types import SimpleNamespace

import numpy as np
import pytest

from crs_assets.recommenders.embeddings import passage_vectors
from crs_assets.study.components.queries import Query

LENGTHS = SimpleNamespace(embed=lambda texts: np.array([len(text) for text in texts]))


@pytest.mark.parametrize(
    ("turns", "lengths"),
    [
        (["长夜列车" * 25, "海边的信" * 25], [100, 100]),
        (["长夜列车" * 40], [120, 40]),
        (["film " * 80, "长夜"], [399, 2]),
    ],
)
def test_a_long_conversation_is_split_even_if_its_language_has_no_spaces(turns, lengths):
    (passages,) = passage_vectors([Query(0, "1", turns=turns)], LENGTHS)
    assert passages.tolist() == lengths
