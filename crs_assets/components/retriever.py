"""What every retriever provides, and what every fitted recommender does."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from crs_assets.components.queries import Example

Scores = NDArray[np.float32]


class Retriever(Protocol):
    def retrieve(self, cases: Sequence[Example], size: int) -> list[list[int]]:
        """For each case, the catalogue positions of the best `size` items that it has not seen.

        A case's list does not depend on the cases after it, so `limit` never changes a prompt.
        """


class Scorer(Protocol):
    def scores(self, cases: Sequence[Example]) -> Scores:
        """A row for each case and a column for each title. The higher, the better."""
