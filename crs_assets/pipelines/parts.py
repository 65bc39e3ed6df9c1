"""What a saved pipeline's modules are made of, each loaded once and when it is first needed."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
import polars as pl

from crs_assets.catalog.embeddings import Encoder
from crs_assets.catalog.graph import Graph, graph_table
from crs_assets.catalog.items import Catalog, described_items
from crs_assets.components.checkpoint import Checkpoint
from crs_assets.components.queries import Example
from crs_assets.components.retriever import Retriever, Scorer
from crs_assets.components.training_data import TrainingData
from crs_assets.errors import InputError
from crs_assets.language.bm25 import Bm25
from crs_assets.language.mention_detection import MentionDetector
from crs_assets.llm.asking import LiveModel
from crs_assets.llm.backend import Sampling
from crs_assets.llm.budget import Budget
from crs_assets.llm.registry import open_backend
from crs_assets.pipelines import folder as files
from crs_assets.pipelines.folder import Blueprint
from crs_assets.pipelines.model_thread import ModelThread, model_thread
from crs_assets.readers.files import parquet_columns
from crs_assets.recommenders.passages import item_documents
from crs_assets.recommenders.plugin import PluginRecommender
from crs_assets.recommenders.rankers.crag.linking import TitleMatcher
from crs_assets.recommenders.rankers.crag.ranker import Collaborative
from crs_assets.recommenders.ranks import best
from crs_assets.recommenders.retrievers.graph import GraphRetriever
from crs_assets.recommenders.retrievers.semantic import by_vectors
from crs_assets.recommenders.trainable.fitting import load_scorer
from crs_assets.recommenders.trainable.hybrid.collaborative_signals import CollaborativeSignals
from crs_assets.recommenders.trainable.hybrid.content_signals import ContentSignals
from crs_assets.recommenders.trainable.hybrid.model import Hybrid
from crs_assets.recommenders.trainable.linear import Linear
from crs_assets.recommenders.trainable.recbole.atomic_files import SUFFIXES
from crs_assets.storage.formats import Arrays, NamedArrays
from crs_assets.storage.home import Home
from crs_assets.study.baselines import HYBRID
from crs_assets.study.live_models import LiveSpec
from crs_assets.study.models import PythonSpec
from crs_assets.study.pools import RetrieverSpec


@dataclass(frozen=True)
class WithEvidence:
    """Offers nothing that scores no better than all else, as when no item is named yet."""

    scorer: Scorer

    def retrieve(self, cases: Sequence[Example], size: int) -> list[list[int]]:
        rows = ((row, np.flatnonzero(row > row.min())) for row in self.scorer.scores(cases))
        return [best(row[found], found, size) for row, found in rows]


@dataclass(eq=False)
class Parts:
    folder: Path
    blueprint: Blueprint
    home: Home
    _made: dict[tuple[str, str], Any] = field(default_factory=dict)

    @cached_property
    def catalog(self) -> Catalog:
        return Catalog(self._table(files.CATALOG))

    @cached_property
    def metadata(self) -> pl.DataFrame:
        return self._table(files.METADATA)

    @cached_property
    def facts(self) -> dict[str, dict[str, Any]]:
        known = self.metadata.select("item_id", "genres", "director", "cast", "overview")
        return {row["item_id"]: row for row in known.to_dicts()}

    @cached_property
    def genres(self) -> set[str]:
        return {genre for facts in self.facts.values() for genre in facts["genres"]}

    @cached_property
    def popularity(self) -> dict[str, int]:
        return dict(self.metadata["item_id", "popularity"].rows())

    @cached_property
    def detector(self) -> MentionDetector:
        return MentionDetector(self.catalog, self.popularity)

    @cached_property
    def matcher(self) -> TitleMatcher:
        return TitleMatcher(self.catalog, self.detector)

    @cached_property
    def collaborative(self) -> Collaborative:
        ease = self.scorer("ease")
        assert isinstance(ease, Linear)
        return Collaborative(self.catalog, ease, self.matcher)

    @cached_property
    def by_graph(self) -> GraphRetriever:
        graph = Graph(graph_table(self.catalog, self.metadata))
        return GraphRetriever(graph, self.catalog, self.popularity)

    @property
    def thread(self) -> ModelThread:
        return model_thread(self.home)

    def live_model(self, key: str, sampling: Sampling | None = None) -> LiveModel:
        spec, machine = self.blueprint.models[key], self.thread.machine
        assert isinstance(spec, LiveSpec)
        backend = self._once("backend", key, lambda: open_backend(spec, machine))
        budget = Budget(self.home, self.blueprint.study, self.blueprint.budget)
        sampling = sampling or Sampling(spec.temperature, spec.max_tokens)
        return LiveModel(backend, sampling, machine, budget, purpose="chat")

    def scorer(self, name: str) -> Scorer:
        make = self._hybrid if name == HYBRID else lambda: self._baseline(name)
        scorer: Scorer = self._once("scorer", name, make)
        return scorer

    def retriever(self, pool_key: str) -> Retriever:
        retriever: Retriever = self._once("pool", pool_key, lambda: self._retriever(pool_key))
        return retriever

    def own_class(self, spec: RetrieverSpec | PythonSpec) -> PluginRecommender:
        def make() -> PluginRecommender:
            assert spec.plugin
            items = described_items(self._table(files.CATALOG), self.metadata.drop("popularity"))
            tables = {"catalog": items, "interactions": self._table(files.INTERACTIONS)}
            return PluginRecommender(spec.plugin, spec.options, self.catalog, tables)

        own: PluginRecommender = self._once("class", f"{spec.plugin} {spec.options}", make)
        return own

    def _retriever(self, pool_key: str) -> Retriever:
        pool = self.blueprint.pools[pool_key]
        if pool.retriever in ("semantic", "dense"):
            vectors = self._arrays(files.vectors_file(pool_key))["vectors"]
            return by_vectors(
                pool, self.catalog, vectors, Encoder(pool.reading_encoder, keeps=False)
            )
        if pool.retriever == "graph":
            return self.by_graph
        if pool.retriever == "lexical":
            return WithEvidence(Bm25(item_documents(self.metadata)))
        return WithEvidence(self.scorer(pool.baseline)) if pool.baseline else self.own_class(pool)

    def _baseline(self, name: str) -> Scorer:
        paths = {suffix: self._path(files.baseline_file(name, suffix)) for suffix in SUFFIXES}
        atomic = {suffix: path.read_bytes() for suffix, path in paths.items() if path.exists()}
        checkpoint = Checkpoint.from_stored(self._arrays(files.baseline_file(name)))
        no_rows = pl.DataFrame()
        return load_scorer(checkpoint, TrainingData(self.catalog, no_rows, no_rows, atomic))

    def _hybrid(self) -> Hybrid:
        assert self.blueprint.hybrid_encoder
        arrays, encoder = self._arrays(files.HYBRID_ARRAYS), self.blueprint.hybrid_encoder
        read = arrays["vectors"], Encoder(encoder, keeps=False), arrays["common_words"].tolist()
        return Hybrid(
            CollaborativeSignals(self._table(files.HYBRID_ROWS), self.catalog),
            ContentSignals(self.catalog, self.metadata, *read),
            self._table(files.HYBRID_WEIGHTS),
        )

    def _once(self, kind: str, key: str, make: Any) -> Any:
        if (kind, key) not in self._made:
            self._made[kind, key] = make()
        return self._made[kind, key]

    def _path(self, name: str) -> Path:
        return self.folder / name.lstrip("/")

    def _table(self, name: str) -> pl.DataFrame:
        return parquet_columns(self._path(name))

    def _arrays(self, name: str) -> NamedArrays:
        try:
            return Arrays().decode({".npz": self._path(name).read_bytes()})
        except (BadZipFile, EOFError, ValueError):
            raise InputError(f"{self._path(name)} is not a whole file of plain arrays.") from None
