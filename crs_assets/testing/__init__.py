"""The contract tests, which say what every component of a kind must do. They need pytest.

Subclass one in a test file of your own, and name your component as a study file would:

    class TestMine(RetrieverContract):
        component = "mine:SharedFacts"
        settings = {"decade_weight": 1}
"""

import pytest

# So that a failed `assert` shows its values.
pytest.register_assert_rewrite(
    *(
        f"{__name__}.{module}"
        for module in ("conversations", "datasets", "metrics", "retrievers", "trainables")
    )
)

from crs_assets.testing.conversations import SystemContract, UserContract  # noqa: E402
from crs_assets.testing.datasets import DatasetContract  # noqa: E402
from crs_assets.testing.metrics import MetricContract  # noqa: E402
from crs_assets.testing.retrievers import RetrieverContract  # noqa: E402
from crs_assets.testing.trainables import TrainableContract  # noqa: E402

__all__ = [
    "DatasetContract",
    "MetricContract",
    "RetrieverContract",
    "SystemContract",
    "TrainableContract",
    "UserContract",
]
