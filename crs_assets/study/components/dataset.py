"""The base class of datasets: a study's `dataset` section, and the tables that it gives."""

import re
from abc import abstractmethod
from collections.abc import Iterable
from itertools import islice
from typing import Annotated, Any, ClassVar, Literal, Self

import polars as pl
from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from crs_assets.catalog.dialogues import DIALOGUES, HeldOut, opinions_from_labels
from crs_assets.catalog.graph import DECADE, Edge
from crs_assets.catalog.interactions import (
    drawn_validation,
    given_validation,
    interactions_from_labels,
)
from crs_assets.catalog.items import Catalog, metadata_table
from crs_assets.core.needs import Given, Need
from crs_assets.core.settings.encodings import NamesTextFiles
from crs_assets.core.settings.fields import (
    Address,
    Amount,
    Count,
    DataFile,
    Index,
    Locate,
    Positive,
    Section,
    SourceFile,
    files_in,
    invalid_at,
    named_after_themselves,
)
from crs_assets.study.components.component import Component

TMDB_NOTICE = "This product uses the TMDB API but is not endorsed or certified by TMDB."
ANY_ITEM = "title"
"""The `item_word` of a catalogue whose items may be anything."""
ItemWord = Annotated[str, Field(pattern=r"^[^\W\d][\w -]{0,29}$")]
_DIALOGUES_AT_ONCE = 5000
_Text = Annotated[str, BeforeValidator(str)]


class TmdbSpec(Section):
    """How the items' metadata is fetched from TMDB."""

    api_base: Address = "https://api.themoviedb.org/3"
    language: str = "en-US"
    snapshot: _Text = ""
    ids: dict[_Text, Count] = Field(default={})
    requests_per_second: Positive = 30.0
    retries: Index = 5

    @property
    def what_is_fetched(self) -> Any:
        return self.api_base, self.language, self.snapshot, self.ids


class GraphFiles(NamesTextFiles):
    """A knowledge graph's files: a table of edges, or the numbered form that KBRD introduced."""

    edges: DataFile
    entities: DataFile | None = None
    relations: DataFile | None = None
    items: DataFile | None = None
    """Each item's entity: a JSON object for a numbered graph, or else a table such as a `.link`."""
    item_at: dict[str, Literal["head", "tail", "both", "neither"]] = Field(default={})
    """For some relations, the end at which an id or a title stands for an item."""

    @model_validator(mode="after")
    def _keys_fit_the_form(self) -> Self:
        if self.relations and not self.entities:
            raise ValueError("`relations` is for a numbered graph. Add `entities`")
        if self.item_at and (self.entities or self.items):
            raise invalid_at(("item_at",), "`entities` or `items` says what is an item. Remove it")
        return self


class RelationSource(NamesTextFiles):
    """Where a relation's values are: in a column, among the edges of `dataset.graph`, or both."""

    column: _Text | None = None
    file: DataFile | None = None
    """The table that has the column, with a row for each item's id. By default, the catalogue."""
    edge: _Text | None = None

    @model_validator(mode="before")
    @classmethod
    def _a_name_is_a_column(cls, data: Any) -> Any:
        return {"column": data} if isinstance(data, str) else {} if data is None else data

    @property
    def is_in_a_column(self) -> bool:
        return bool(self.column or self.file or not self.edge)


def _relation_name(written: str) -> str:
    if not re.fullmatch(r"[^\W\d_][\w ]{0,39}", name := written.strip().lower().replace("_", " ")):
        raise ValueError(
            "a relation's name is a noun by which people ask for it, such as publisher"
        )
    if name in (DECADE, "years"):
        raise ValueError("years come from the catalogue. Choose another name")
    return name


_Relations = Annotated[
    dict[Annotated[str, AfterValidator(_relation_name)], RelationSource],
    BeforeValidator(named_after_themselves),
]


class DatasetSpec(Component):
    """A study's `dataset` section. Each `read_` method returns the table of its name.

    A subclass's fields are its keys in a study file, where it is named as the `format`.
    """

    caveat: ClassVar[str | None] = None
    has_order: ClassVar[bool] = False
    """Whether a user's rows are in the order of time."""
    has_cases: ClassVar[bool] = True
    """False for conversations that come without a catalogue, so that nothing can be ranked."""
    cases_need_likes: ClassVar[bool] = True
    may_have_strategies: ClassVar[bool] = False
    """Whether the dataset's dialogues can have labels for strategies and outcomes."""
    may_pass_over: ClassVar[bool] = False
    """Whether it reads a catalogue that has faulty rows, and lists those in `passed_over`."""
    only_protocol: ClassVar[tuple[str, str] | None] = None
    """The name of the only protocol that the dataset allows, if any, and the reason."""

    format: str
    item_word: ItemWord = "film"
    """What people call one of its items."""
    validation_share: Annotated[Amount, Field(lt=1)] = 0.2
    validate_on: HeldOut = "random"
    tmdb: TmdbSpec | None = None
    graph: GraphFiles | None = None
    word_graph: DataFile | None = None
    relations: _Relations = Field(default={})

    @abstractmethod
    def read_catalog(self, locate: Locate) -> pl.DataFrame:
        """Read the items, and return what `catalog_table` makes of them.

        Args:
            locate: gives the path of a key of the type `File`.
        """

    def read_metadata(self, locate: Locate, catalog: Catalog) -> pl.DataFrame:
        """Read the items' attributes for `metadata_table`. By default, nothing is known of them.

        Args:
            locate: gives the path of a key of the type `File`.
            catalog: the items that `read_catalog` has read.
        """
        return metadata_table(catalog, {})

    @abstractmethod
    def read_dialogues(self, locate: Locate, catalog: Catalog) -> pl.DataFrame:
        """Read the dialogues of all splits, and return what `dialogues_from` makes of them.

        Args:
            locate: gives the path of a key of the type `File`.
            catalog: the items that `read_catalog` has read.
        """

    def read_interactions(
        self, locate: Locate, catalog: Catalog, dialogues: pl.DataFrame
    ) -> pl.DataFrame:
        return interactions_from_labels(dialogues)

    def read_validation(
        self, locate: Locate, catalog: Catalog, dialogues: pl.DataFrame, interactions: pl.DataFrame
    ) -> pl.DataFrame:
        if (given := dialogues.filter(split="valid")).height:
            return given_validation(given)
        return drawn_validation(interactions, dialogues, *self.held_out)

    def read_opinions(
        self, locate: Locate, catalog: Catalog, dialogues: pl.DataFrame
    ) -> pl.DataFrame:
        return opinions_from_labels(dialogues)

    def read_facts(self, locate: Locate) -> Iterable[Edge]:
        """Read the knowledge graph's edges that do not come from the items' metadata."""
        return ()

    @classmethod
    def as_further_corpus(cls) -> type["DatasetSpec"]:
        """The class for an entry of `also_learn_from`, which needs no test dialogues."""
        return cls

    @property
    def has_facts_in_its_catalog(self) -> bool:
        """Whether the knowledge graph takes more from the catalogue's file than the metadata."""
        return any(not source.file for source in self.relations.values())

    @property
    def graph_of_relations(self) -> GraphFiles | None:
        """The files of `graph`, if one of `relations` is among their edges."""
        return self.graph if any(source.edge for source in self.relations.values()) else None

    def without_labels(self, locate: Locate) -> list[str]:
        """List where the files have dialogues without labels, which are then guessed from text."""
        return []

    def passed_over(self, locate: Locate) -> dict[str, list[str]]:
        """List where the catalogue's file has something that is not read, by the kind of fault."""
        return {}

    @property
    def held_out(self) -> tuple[float, HeldOut]:
        """The share of training dialogues that is for validation, and how they are chosen."""
        return self.validation_share, self.validate_on

    @property
    def has_own_rows(self) -> bool:
        """Whether the training interactions come from other files than the dialogues."""
        return False

    @property
    def training_files(self) -> list[SourceFile]:
        """The files that hold what models learn from."""
        return list(dict.fromkeys(files_in(self.settings_for("dialogues"))))

    def settings_for(self, table: str) -> Any:
        """The settings and files on which one of the tables depends. By default, all."""
        return self

    def as_need(self, fact: Any) -> Need[Self]:
        """The need for the dataset, for a table that is stale when `fact` or a user's code is."""
        return Given("dataset", self, [fact, self.version] if self.defined_by else fact)

    def atomic_files(self, family: str) -> tuple[SourceFile, ...]:
        """RecBole's training, validation and test file, if the study brings its own."""
        return ()

    def demographics(self) -> dict[str, dict[str, str]]:
        """What is known of each seeker, such as their age, by the id of their dialogue."""
        return {}

    @model_validator(mode="after")
    def _relations_have_their_files(self) -> Self:
        for name, source in self.relations.items():
            place = "relations", name
            if source.edge and not self.graph:
                raise invalid_at((*place, "edge"), "it needs a file of edges. Add `graph`")
            if source.is_in_a_column and not (source.file or hasattr(self, "catalog")):
                raise invalid_at(place, "add the `file` that has this column")
        return self

    @property
    def kind(self) -> str:
        return self.format

    @property
    def item_kind(self) -> str | None:
        """The word by which prompts call the dataset's items, such as "film", if it is known."""
        return None if self.item_word == ANY_ITEM else self.item_word

    @property
    def notice(self) -> str | None:
        """The sentences about this data that every output must carry."""
        return " ".join(filter(None, [self.caveat, TMDB_NOTICE if self.tmdb else None])) or None


def dialogues_table(rows: Iterable[dict[str, Any]]) -> pl.DataFrame:
    """The table of these dialogues. Columns that only some datasets have may be left out."""
    unknown = dict.fromkeys(("strategies", "outcome", *DIALOGUES.optional))
    optional = {"oddities": list[str](), **unknown}
    filled = (optional | row for row in rows)
    # In batches, since a row takes ten times the memory in Python that it takes in a table.
    batches = iter(lambda: list(islice(filled, _DIALOGUES_AT_ONCE)), [])
    return pl.concat([*map(DIALOGUES.frame, batches)] or [DIALOGUES.frame([])], how="diagonal")
