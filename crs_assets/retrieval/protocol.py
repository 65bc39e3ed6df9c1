"""What every retriever provides."""

from collections.abc import Sequence
from typing import Protocol

from crs_assets.datasets.cases import Case


class Retriever(Protocol):
    def retrieve(self, cases: Sequence[Case], size: int) -> list[list[int]]:
        """For each case, the catalogue positions of the best `size` items that it has not seen.

        A case's list does not depend on the other cases, so `limit` never changes a prompt.
        """
