"""The objects for entities and embeddings that the constructor of a user's class can ask for."""

from collections.abc import Mapping, Sequence
from threading import Lock
from typing import Any

import numpy as np
import polars as pl

from crs_assets.catalog.embeddings import Encoder, Prompts, Vectors
from crs_assets.catalog.graph import KnowledgeGraph
from crs_assets.catalog.items import Catalog
from crs_assets.core.needs import Derived, Given, Need
from crs_assets.core.settings.fields import Weights
from crs_assets.core.storage.formats import NamedArrays
from crs_assets.recommenders.trainable.networks.dialogues import messages_of
from crs_assets.recommenders.trainable.networks.entity_graph import Entities, best_connected_first
from crs_assets.study.components.assets import (
    CATALOG,
    ENTITIES,
    ENTITY_EDGES,
    KNOWLEDGE_GRAPH,
    overview_embeddings,
)
from crs_assets.study.components.queries import Query
from crs_assets.text.catalog_titles import TITLES, Titles


class LinkedEntities:
    """Finds the entities that a conversation names. A constructor gets it as `linked_entities`."""

    def __init__(
        self,
        catalog: Catalog,
        entities: pl.DataFrame,
        edges: pl.DataFrame,
        graph: KnowledgeGraph,
        titles: Titles,
    ) -> None:
        of_item = dict(entities.drop_nulls("item_id")["item_id", "entity_id"].rows())
        others = best_connected_first(entities.filter(pl.col("item_id").is_null()), edges)
        self._ids = [*map(of_item.get, catalog.ids), *others["entity_id"]]
        self._entities = Entities(catalog, others["name"].to_list(), sorted(graph.all_kinds()))
        self._catalog, self._titles = catalog, titles

    def __call__(self, request: Mapping[str, Any]) -> list[str]:
        """Give the `entity_id` of each item and entity that a request or an example names.

        The one that was named last comes last. An example's `targets` are not read.
        """
        messages = request["messages"]
        labelled = [*request["liked"], *request["disliked"], *request["rejected"]]
        query = Query(
            index=0,
            dialogue_id="",
            mentioned=list(dict.fromkeys([*labelled, *self._titles.named(messages)])),
            turns=[message["content"] for message in messages],
            roles=[message["role"] for message in messages],
        )
        numbers = self._entities.of_messages(messages_of(query, self._catalog))
        return [entity for number in numbers if (entity := self._ids[number])]


LINKED_ENTITIES = Derived(LinkedEntities, CATALOG, ENTITIES, ENTITY_EDGES, KNOWLEDGE_GRAPH, TITLES)


class Embeddings:
    """The items' vectors, and the encoder that made them. A constructor gets it as `embeddings`."""

    def __init__(self, weights: Weights, stored: NamedArrays) -> None:
        self._vectors: Vectors = stored["vectors"]
        self._prompts = Prompts.of(stored)
        # The cache on disk would get a file for each call, and would keep what a chat's user wrote.
        self._encoders = {p: Encoder(weights, uses_cache=False, prompt=p) for p in self._prompts}
        self._lock = Lock()  # Cases run at once, and a tokenizer serves one thread at a time.

    @property
    def items(self) -> Vectors:
        """A unit vector for each row of `catalog`, from its title, metadata and overview."""
        shared = self._vectors.view()
        shared.flags.writeable = False
        return shared

    def encode(self, texts: str | Sequence[str], as_documents: bool = False) -> Vectors:
        """Give the unit vector of one text, or a row for each text of a list.

        If the encoder declares prompts, the texts get that of a query, or that of a document.
        """
        if isinstance(texts, str):
            return np.asarray(self.encode([texts], as_documents)[0])
        if not len(texts):
            return self._vectors[:0].copy()
        prompt = self._prompts.document if as_documents else self._prompts.query
        with self._lock:
            return self._encoders[prompt].embed(list(texts))


def embeddings_by(encoder: Weights) -> Need[Embeddings]:
    return Derived(Embeddings, Given("encoder", encoder), overview_embeddings(encoder))
