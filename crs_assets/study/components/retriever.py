"""The base class of retrievers, which fill a pool with the candidates for each conversation."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Self

from pydantic import model_validator

from crs_assets.catalog.ties import TieOrder
from crs_assets.core.needs import Inputs, Need, Requirements
from crs_assets.core.settings.fields import Count, Index, Labelled
from crs_assets.study.components.assets import TIE_ORDER
from crs_assets.study.components.component import AnyStudy, Component
from crs_assets.study.components.queries import Query


class Retriever(ABC):
    """Finds the candidates for conversations, once it is built from its `RetrieverSpec`."""

    @abstractmethod
    def retrieve(self, queries: Sequence[Query], size: int) -> list[list[int]]:
        """For each query, the catalogue positions of the best `size` items that are not `known`.

        A query's list does not depend on the queries after it, so `limit` never changes a prompt.
        """

    def index_recall(self, queries: Sequence[Query], lists: list[list[int]]) -> list[float | None]:
        """Measure the share of an exact search's list in each list of an approximate search."""
        return [None] * len(queries)

    def with_ties(self, ties: TieOrder | None) -> "Retriever":
        """Give the retriever that lists equal scores in this order. One without scores stays."""
        return self


class RetrieverSpec(Component, Labelled, Need[Retriever]):
    """An entry of a study's `pools`. A subclass adds its keys, its `needs` and `build`.

    Example:
        >>> import numpy as np
        >>> class ByYear:
        ...     def __init__(self, years):
        ...         self.row = np.array([year or 0 for year in years], np.float32)
        ...
        ...     def scores(self, queries):
        ...         return np.tile(self.row, (len(queries), 1))
        >>> class Newest(RetrieverSpec):
        ...     def needs(self):
        ...         return [CATALOG]
        ...
        ...     def build(self, inputs):
        ...         catalog = inputs.get(CATALOG)
        ...         return ScoringRetriever(catalog, ByYear(catalog.years))
    """

    operational: ClassVar[set[str]] = {"size", "order", "seed", "label"}
    is_shortlist: ClassVar[bool] = True
    """Whether a retriever fills the pool, unlike no candidates and the whole catalogue."""
    shuffles_by_default: ClassVar[bool] = False
    is_unsupervised: ClassVar[bool] = False
    """Whether the retriever has seen no targets, so that adapters may be trained on its pools."""
    is_stored: ClassVar[bool] = False
    """Whether the retriever only reads earlier lists, and so cannot serve a chat."""
    takes_tie_order: ClassVar[bool] = True
    """Whether what `build` returns is given the study's order of ties, and so depends on it."""
    needs_size: ClassVar[bool] = True
    runs_users_code: ClassVar[bool] = False

    retriever: str | None = None
    size: Count | None = None
    order: Literal["shuffled", "ranked"] | None = None
    seed: Index = 42

    @abstractmethod
    def build(self, inputs: Inputs) -> Retriever:
        """Make the retriever.

        Args:
            inputs: gives the value of each need that `needs` lists.
        """

    @property
    def as_used(self) -> Need[Retriever]:
        """The need for the retriever as a study uses it, with the study's order of ties."""
        return _WithTies(self) if self.takes_tie_order else self

    def searcher(self, seeds: Sequence[int] | None) -> Need[Retriever] | None:
        """The need for the retriever of any query, for `uses`, if it can serve new ones.

        Given `seeds`, a retriever that is trained at random takes the first of them.
        """
        return self.as_used if self.is_shortlist and not self.is_stored else None

    def declare(self, requirements: Requirements) -> None:
        self.declare_settings(requirements)
        requirements.add(*self.needs())

    def why_deterministic(self, study: AnyStudy) -> str | None:
        """Why no seed can change the retriever, or None if it is trained at random."""
        is_random = any(trainable.is_trained_at_random for trainable in study.trainables_of(self))
        return None if is_random else "nothing of this pool is trained at random"

    @property
    def kind(self) -> str:
        return self.retriever or "no retriever"

    @property
    def is_shuffled(self) -> bool:
        return self.order == "shuffled" if self.order else self.shuffles_by_default

    @model_validator(mode="after")
    def _has_a_size(self) -> Self:
        if self.needs_size and self.size is None:
            raise ValueError("add `size`, the number of candidates")
        return self


@dataclass(frozen=True)
class _WithTies(Need[Retriever]):
    spec: RetrieverSpec

    def needs(self) -> list[Need[Any]]:
        return [self.spec, TIE_ORDER]

    def build(self, inputs: Inputs) -> Retriever:
        return inputs.get(self.spec).with_ties(inputs.get(TIE_ORDER))


class NoCandidates(RetrieverSpec):
    """The pool without a retriever: a model is shown no candidates, and may answer anything."""

    is_shortlist = needs_size = takes_tie_order = False
    shuffles_by_default = True

    @classmethod
    def known_keys(cls) -> list[str]:
        return ["retriever", "label"]

    def build(self, inputs: Inputs) -> Retriever:
        raise TypeError("Only a shortlist has a retriever.")
