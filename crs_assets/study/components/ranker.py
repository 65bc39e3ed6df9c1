"""The base class of rankers, the systems on the leaderboard, and the cell in which one runs."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any, ClassVar, NamedTuple, Protocol, Self

from pydantic import AfterValidator, Field

from crs_assets.core.needs import Inputs, Need, Requirements
from crs_assets.core.settings.document import Location
from crs_assets.core.settings.fields import (
    Amount,
    Key,
    Keys,
    Labelled,
    Positive,
    Section,
    Seed,
    Weights,
    distinct,
)
from crs_assets.study.components.component import AnyStudy, Component
from crs_assets.study.components.queries import Query
from crs_assets.study.components.retriever import Retriever, RetrieverSpec

Problems = Iterator[tuple[Location, str]]
"""What is wrong in a study file: the place of each problem, and a message with the cure."""


@dataclass(frozen=True)
class Repeats:
    """The temperature and the number of trials with which stability is measured."""

    temperature: float
    trials: int


class Answer(NamedTuple):
    """One answer to one query: text that is still to be parsed, or ranked `item_ids`."""

    case_index: int
    trial: int
    status: str
    text: str | None = None
    item_ids: list[str] | None = None
    error: str | None = None
    cost: float | None = None
    call_key: str | None = None
    steps: list[dict[str, Any]] | None = None
    step_details: list[dict[str, Any]] | None = None
    target_ranks: list[dict[str, Any]] | None = None
    """In place of a text or ids, from an archive that has kept only where the targets were."""


class Ranker(Protocol):
    """A system that is ready to answer queries with rankings."""

    def rank(self, queries: Sequence[Query], repeats: Repeats | None = None) -> list[Answer]:
        """One answer for each query and trial, in that order. Raises Skipped if there are none."""


class Member(Section):
    """One of the models whose answers a fusion combines."""

    model: Key
    pool: Key | None = None
    """The member's pool, which is by default that of the cell that is being made."""
    weight: Positive = 1.0


class RankerSpec(Component, Labelled):
    """An entry of a study's `models`. A subclass adds its keys, its `needs` and `build`."""

    operational: ClassVar[set[str]] = {"pools", "max_temperature", "seeds", "label"}
    is_language_model: ClassVar[bool] = False
    """Whether the model's answers have a temperature, so that their stability can be measured."""
    calls_a_model: ClassVar[bool] = False
    """Whether answering calls a language model, through the ledger."""
    calls_a_server: ClassVar[bool] = False
    runs_users_code: ClassVar[bool] = False
    is_stored: ClassVar[bool] = False
    """Whether the ranker only reads earlier answers, and so cannot serve a chat."""
    works_like_a_retriever: ClassVar[bool] = False
    """Whether a chat gives the ranker only the seeker's preferences, and a pool in ranked order."""

    backend: str
    pools: Keys | None = None
    max_temperature: Amount | None = None
    seeds: Annotated[list[Seed], Field(min_length=1), AfterValidator(distinct)] | None = None
    """The seeds to train with. `needs` names the first seed's weights; see `with_seed`."""

    @classmethod
    def known_keys(cls) -> list[str]:
        return [*super().known_keys(), "sweep"]  # Loading expands it, before any validation.

    @abstractmethod
    def needs(self, cell: "Cell") -> Sequence[Need[Any]]: ...

    @abstractmethod
    def build(self, inputs: Inputs, cell: "Cell") -> Ranker: ...

    @property
    def own_weights(self) -> str | None:
        """The entry of `baselines` that is the model itself, and not something that it uses."""
        return None

    def searcher(self, seeds: Sequence[int] | None) -> Need[Retriever] | None:
        """The need for the model as a retriever of any query, for `uses`, if it can be one.

        Given `seeds`, the first of them replaces the model's own.
        """
        return None

    def unsupported(self, cell: "Cell", study: AnyStudy) -> str | None:
        """Say why the model cannot run on the cell's pool, or return None if it can."""
        return None

    def problems(self, key: str, study: AnyStudy) -> Problems:
        """Yield the conflicts between the model's settings and the rest of the study."""
        return iter(())

    def unused_keys(self, cell: "Cell") -> set[str]:
        """The keys that do not affect this cell's answers."""
        return set()

    def with_seed(self, seed: int) -> Self:
        return self.model_copy(update={"seeds": [seed]})

    def with_each_seed(self) -> list[Self]:
        return [self.with_seed(seed) for seed in self.seeds] if self.seeds else [self]

    def why_deterministic(self, study: AnyStudy) -> str | None:
        """Why no seed can change the model, or None if it is trained at random."""
        return "nothing of this model is trained"

    def sees_order_of(self, pool: RetrieverSpec) -> bool:
        """Whether a language model was shown the candidates in the order that the pool stores."""
        return False

    @property
    def kind(self) -> str:
        return self.backend

    @property
    def members(self) -> Sequence[Member]:
        return ()

    @property
    def has_only_ranks(self) -> bool:
        """Whether the model's lists are lost, and only the ranks of the targets are known."""
        return False

    @property
    def uses_batches(self) -> bool:
        """Whether the model's calls go to a provider's batch interface, to be collected later."""
        return False

    @property
    def is_local(self) -> bool:
        """Whether a language model's weights are loaded on this machine."""
        return False

    @property
    def adapter_weights(self) -> Weights | None:
        return None

    @property
    def preview_ranker(self) -> "RankerSpec | None":
        """For a slow ranker, a quick one whose list a chat shows in the meantime."""
        return None


@dataclass(frozen=True)
class Cell(Need[Ranker]):
    """One model on one pool, either once for each case or repeatedly at one temperature."""

    model_key: str
    model: RankerSpec
    pool_key: str
    pool: RetrieverSpec
    repeats: Repeats | None = None

    def with_seed(self, seed: int) -> "Cell":
        return replace(self, model=self.model.with_seed(seed))

    def declare(self, requirements: Requirements) -> None:
        self.model.declare_settings(requirements, self.model.unused_keys(self))
        requirements.add_setting("cell", [self.pool_key, self.repeats and self.repeats.trials])
        requirements.add(*self.model.needs(self))

    def build(self, inputs: Inputs) -> Ranker:
        return self.model.build(inputs, self)
