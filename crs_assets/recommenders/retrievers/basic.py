"""The simplest retrievers: the catalogue, a trained model, BM25, a file and a user's class."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

from pydantic import PlainValidator

from crs_assets.catalog.items import Catalog
from crs_assets.core.needs import Inputs, Need
from crs_assets.errors import InputError
from crs_assets.recommenders.embeddings import item_documents
from crs_assets.recommenders.imported_lists import ImportedLists, Key, ListsFile
from crs_assets.recommenders.own_class import OwnClass
from crs_assets.recommenders.ranks import ScoringRetriever, searcher_of
from crs_assets.recommenders.stored_ranks import ranks_by
from crs_assets.study.baseline_settings import UsesBaseline
from crs_assets.study.components.assets import CATALOG, METADATA
from crs_assets.study.components.component import seeded
from crs_assets.study.components.kinds import TRAINABLES
from crs_assets.study.components.queries import Query
from crs_assets.study.components.retriever import NoCandidates, Retriever, RetrieverSpec
from crs_assets.text.bm25 import Bm25


class WholeCatalog(NoCandidates):
    """The pool of all items that the seeker has not seen."""

    @classmethod
    def known_keys(cls) -> list[str]:
        return ["retriever", "seed", "label"]


class Trained(UsesBaseline, RetrieverSpec):
    """Any trainable recommender as a retriever."""

    takes_tie_order = False  # Its stored ranks are in that order.

    retriever: Annotated[str, PlainValidator(TRAINABLES.known_name)]
    leave_out_named: bool = False

    @property
    def baseline(self) -> str:
        return self.kind

    def needs(self) -> list[Need[Any]]:
        return [ranks_by(self.weights_name, self.leave_out_named)]

    def build(self, inputs: Inputs) -> Retriever:
        return inputs.get(ranks_by(self.weights_name, self.leave_out_named))

    def searcher(self, seeds: Sequence[int] | None) -> Need[Retriever]:
        return searcher_of(seeded(self.weights_name, seeds))


class Lexical(RetrieverSpec):
    """Retrieves by BM25 between the conversation and each item's description."""

    citations = ("robertson2009bm25",)
    version = "2"
    is_unsupervised = True

    def needs(self) -> list[Need[Any]]:
        return [CATALOG, METADATA]

    def build(self, inputs: Inputs) -> Retriever:
        return ScoringRetriever(inputs.get(CATALOG), Bm25(item_documents(inputs.get(METADATA))))


class FromFile(RetrieverSpec, ListsFile):
    """The retriever `file`, which reads the candidates that another program retrieved."""

    version = "2"
    is_stored = True
    needs_size = takes_tie_order = False

    def needs(self) -> list[Need[Any]]:
        return [CATALOG, self.lists]

    def build(self, inputs: Inputs) -> Retriever:
        return FileRetriever(*map(inputs.get, self.needs()))


@dataclass(frozen=True)
class FileRetriever(Retriever):
    """Gives the file's lists as they are, even with items that the seeker has seen."""

    catalog: Catalog
    lists: ImportedLists

    def retrieve(self, queries: Sequence[Query], size: int) -> list[list[int]]:
        if any(listed.item_ids is None for listed in self.lists.by_key.values()):
            raise InputError(f"{self.lists.path}: a pool needs `item_ids`, and not text.")
        pool, *others = {key.pool for key in self.lists.by_key} or {None}
        if others:
            raise InputError(
                f"{self.lists.path}: it has more than one `pool`. Make a file of each."
            )
        lists = (self.lists.of(query, Key(query.name, pool)) for query in queries)
        found = (self.catalog.canonical(listed.item_ids or []) for listed in lists)
        return [self.catalog.positions(items[:size]) for items in found]


class FromPlugin(OwnClass, RetrieverSpec):  # type: ignore[override]
    """The retriever `python`, which asks a user's class."""

    operational: ClassVar[set[str]] = RetrieverSpec.operational | {"fit", "cases_at_once"}
    takes_tie_order = False

    def needs(self) -> list[Need[Any]]:
        return [self.recommender]

    def build(self, inputs: Inputs) -> Retriever:
        return self.ready(inputs)
