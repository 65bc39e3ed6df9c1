"""All that a dataset, a retriever or a trainable model of your own has to import.

Each name is imported when it is first used, so that only a network pays for loading PyTorch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from crs_assets.catalog.graph import KnowledgeGraph
    from crs_assets.catalog.items import Catalog, catalog_table, metadata_table
    from crs_assets.core.needs import Inputs, Need
    from crs_assets.core.settings.fields import (
        Amount,
        Count,
        File,
        Locate,
        Positive,
        Pretrained,
        Seed,
    )
    from crs_assets.data.datasets.custom_dialogues import dialogues_from
    from crs_assets.errors import InputError, WrongSettings
    from crs_assets.recommenders.epoch_log import EpochLog
    from crs_assets.recommenders.offered import Embeddings, LinkedEntities
    from crs_assets.recommenders.ranks import ScoringRetriever
    from crs_assets.recommenders.trainable.kbrd import Kbrd
    from crs_assets.recommenders.trainable.networks.entity_graph import RelationalGraph
    from crs_assets.recommenders.trainable.networks.tensors import Bags
    from crs_assets.study.components.assets import (
        CATALOG,
        ENTITIES,
        ENTITY_EDGES,
        KNOWLEDGE_GRAPH,
        METADATA,
        POPULARITY,
        TRAINING_ROWS,
        overview_embeddings,
        text_encoder,
        title_embeddings,
    )
    from crs_assets.study.components.dataset import DatasetSpec
    from crs_assets.study.components.learner import Checkpoint, Epoch, Fitted
    from crs_assets.study.components.queries import Example, Query
    from crs_assets.study.components.retriever import Retriever, RetrieverSpec
    from crs_assets.study.components.trainable import Trainable, fitted_model
    from crs_assets.study.components.training_data import Scorer, TrainingData
    from crs_assets.text.catalog_titles import TITLES, Titles
    from crs_assets.text.wishes.reader import READER, WishReader

_NAMES_BY_MODULE = {
    "core.needs": ("Inputs", "Need"),
    "core.settings.fields": ("Amount", "Count", "File", "Locate", "Positive", "Pretrained", "Seed"),
    "errors": ("InputError", "WrongSettings"),
    "catalog.items": ("Catalog", "catalog_table", "metadata_table"),
    "catalog.graph": ("KnowledgeGraph",),
    "study.components.dataset": ("DatasetSpec",),
    "data.datasets.custom_dialogues": ("dialogues_from",),
    "study.components.queries": ("Example", "Query"),
    "study.components.retriever": ("Retriever", "RetrieverSpec"),
    "recommenders.ranks": ("ScoringRetriever",),
    "study.components.trainable": ("Trainable", "fitted_model"),
    "study.components.learner": ("Checkpoint", "Epoch", "Fitted"),
    "study.components.training_data": ("Scorer", "TrainingData"),
    "study.components.assets": (
        "CATALOG",
        "ENTITIES",
        "ENTITY_EDGES",
        "KNOWLEDGE_GRAPH",
        "METADATA",
        "POPULARITY",
        "TRAINING_ROWS",
        "overview_embeddings",
        "text_encoder",
        "title_embeddings",
    ),
    "text.catalog_titles": ("TITLES", "Titles"),
    "text.wishes.reader": ("READER", "WishReader"),
    "recommenders.offered": ("Embeddings", "LinkedEntities"),
    "recommenders.epoch_log": ("EpochLog",),
    "recommenders.trainable.kbrd": ("Kbrd",),
    "recommenders.trainable.networks.tensors": ("Bags",),
    "recommenders.trainable.networks.entity_graph": ("RelationalGraph",),
}
__all__ = [
    "CATALOG",
    "ENTITIES",
    "ENTITY_EDGES",
    "KNOWLEDGE_GRAPH",
    "METADATA",
    "POPULARITY",
    "READER",
    "TITLES",
    "TRAINING_ROWS",
    "Amount",
    "Bags",
    "Catalog",
    "Checkpoint",
    "Count",
    "DatasetSpec",
    "Embeddings",
    "Epoch",
    "EpochLog",
    "Example",
    "File",
    "Fitted",
    "InputError",
    "Inputs",
    "Kbrd",
    "KnowledgeGraph",
    "LinkedEntities",
    "Locate",
    "Need",
    "Positive",
    "Pretrained",
    "Query",
    "RelationalGraph",
    "Retriever",
    "RetrieverSpec",
    "Scorer",
    "ScoringRetriever",
    "Seed",
    "Titles",
    "Trainable",
    "TrainingData",
    "WishReader",
    "WrongSettings",
    "catalog_table",
    "dialogues_from",
    "fitted_model",
    "metadata_table",
    "overview_embeddings",
    "text_encoder",
    "title_embeddings",
]


def __getattr__(name: str) -> Any:
    for module, names in _NAMES_BY_MODULE.items():
        if name in names:
            return getattr(import_module(f"crs_assets.{module}"), name)
    raise AttributeError(f"crs_assets.components has no name '{name}'")


def __dir__() -> list[str]:
    return __all__
