"""The needs that components and steps commonly have: the study's tables, and look-ups in them.

The annotated types at the end let a step ask for one of them as an argument.
"""

from typing import Annotated, Any

import polars as pl

from crs_assets.catalog.embeddings import Encoder, Prompts
from crs_assets.catalog.graph import KnowledgeGraph
from crs_assets.catalog.interactions import popularity_of, without_validation
from crs_assets.catalog.items import Catalog, described_items
from crs_assets.catalog.ties import TieOrder
from crs_assets.core.needs import (
    HOME,
    INPUTS,
    LOCATE,
    PROGRESS,
    Derived,
    FromSetup,
    Given,
    Inputs,
    Need,
    Precomputed,
    Ref,
    Requirements,
    Resource,
    setting,
)
from crs_assets.core.part_inputs import PartInputs
from crs_assets.core.progress import Progress
from crs_assets.core.settings.fields import Locate, Weights
from crs_assets.core.storage.formats import NamedArrays
from crs_assets.core.storage.home import Home
from crs_assets.study.components.queries import EvaluationProtocol, Example, Query, read_examples

CATALOG_TABLE = Ref[pl.DataFrame]("catalog")
CATALOG = Derived(Catalog, CATALOG_TABLE)
"""The need for the study's `Catalog`."""
METADATA = Ref[pl.DataFrame]("metadata")
"""The need for the table of the items' attributes, in the catalogue's order."""
INTERACTIONS = Ref[pl.DataFrame]("interactions")
KNOWLEDGE_GRAPH = Derived(KnowledgeGraph, Ref("knowledge_graph"))
"""The need for the study's `KnowledgeGraph`."""
ENTITIES = Ref[pl.DataFrame]("entities")
"""The need for the table `entities`, the nodes of the graph of entities."""
ENTITY_EDGES = Ref[pl.DataFrame]("entity_edges")
"""The need for the table `entity_edges`, the edges of that graph."""
WORD_EDGES = Ref[pl.DataFrame]("word_edges")
OPINIONS = Ref[pl.DataFrame]("opinions")


def _training_rows(setup: Any) -> Need[pl.DataFrame]:
    if not setup.has_validation:
        return INTERACTIONS
    return Derived(without_validation, INTERACTIONS, Ref("validation"))


TRAINING_ROWS = FromSetup(_training_rows)
"""The need for the rows that models learn from: `interactions` without validation targets."""


POPULARITY = Precomputed[dict[str, int]](
    in_study=Derived(popularity_of, INTERACTIONS, CATALOG),
    in_chat=Derived(lambda metadata: dict(metadata["item_id", "popularity"].rows()), METADATA),
)
"""The need for each item's number of training rows. A saved pipeline holds only these counts."""


SAVED_TIE_ORDER = Ref[pl.DataFrame]("tie_order")
"""The table in which a saved pipeline holds the order, since it has no training rows."""
_SAVED_TIES = Resource[pl.DataFrame](lambda inputs: inputs.read(SAVED_TIE_ORDER))
_BY_POPULARITY = Precomputed(
    in_study=Derived(TieOrder.by_popularity, TRAINING_ROWS, CATALOG),
    in_chat=Derived(TieOrder.from_table, _SAVED_TIES, CATALOG),
)


class _TieOrder(Need[TieOrder | None]):
    def declare(self, requirements: Requirements) -> None:
        # The catalogue's order declares nothing, so that what earlier releases made fits it.
        if requirements.setup.ties != "catalog":
            requirements.add(setting("ties"), _BY_POPULARITY)

    def build(self, inputs: Inputs) -> TieOrder | None:
        return None if inputs.setup.ties == "catalog" else inputs.get(_BY_POPULARITY)


TIE_ORDER = _TieOrder()
"""The need for the order of items with equal scores. It gives None for the catalogue's order."""


PROTOCOL: Need[EvaluationProtocol] = FromSetup(
    lambda setup: Given("protocol", setup.evaluation, fact=setup.protocol)
)
EXAMPLES = Derived(read_examples, Ref("cases"), PROTOCOL)
"""The study's cases with their targets. They are for scoring, and no recommender may need them."""
QUERIES: Need[list[Query]] = Derived(lambda cases: [case.query for case in cases], EXAMPLES)
"""The study's cases without their targets. A saved pipeline has none."""


def title_embeddings(encoder: Weights) -> Need[NamedArrays]:
    """The need for `vectors` with a row for each title, made from its line of `text`."""
    return Ref("embeddings", (encoder.name,), encoder)


def overview_embeddings(encoder: Weights) -> Need[NamedArrays]:
    """The need for embeddings like those of `title_embeddings`, but with each overview too."""
    return Ref("overview_embeddings", (encoder.name,), encoder)


def text_encoder(weights: Weights, inputs: Inputs, items: NamedArrays | None = None) -> Encoder:
    """Make an encoder, whose `embed(texts)` embeds conversations.

    In a chat it has no disk cache, for the user's privacy.

    Args:
        weights: the value of a key of the type `Pretrained`.
        inputs: what `build`, `fit` or `load` was given.
        items: the stored embeddings that are searched, so that queries get the prompt for those.
    """
    prompt = Prompts.of(items or {}).query
    return Encoder(weights, inputs.progress, uses_cache=not inputs.in_chat, prompt=prompt)


def _scored_dialogues(study: Any) -> Need[pl.DataFrame]:
    return study.generated_cases.dialogues if study.generated_cases else Ref("dialogues")


SCORED_DIALOGUES = FromSetup(_scored_dialogues)
"""The dialogues from which a study's cases come: the dataset's, or else generated ones."""


def _items(catalog: pl.DataFrame, metadata: pl.DataFrame) -> pl.DataFrame:
    return described_items(catalog, metadata.drop("popularity", strict=False))


ITEMS = Derived(_items, CATALOG_TABLE, METADATA)
"""The table of items with their attributes, which classes and prompts get as `catalog`."""


def _facts(table: pl.DataFrame, metadata: pl.DataFrame, popularity: dict[str, int]) -> pl.DataFrame:
    counts = [popularity[item] for item in metadata["item_id"]]
    return described_items(table, metadata).with_columns(popularity=pl.Series(counts))


ITEM_FACTS = Derived(_facts, CATALOG_TABLE, METADATA, POPULARITY)
"""The table of items, with metadata and popularity, that a user's metric receives."""


MainScoring = Annotated[str, setting("scoring")]
Items = Annotated[Catalog, CATALOG]
Examples = Annotated[list[Example], EXAMPLES]
Queries = Annotated[list[Query], QUERIES]
InHome = Annotated[Home, HOME]
Locator = Annotated[Locate, LOCATE]
Reporter = Annotated[Progress, PROGRESS]
OwnInputs = Annotated[PartInputs, INPUTS]
