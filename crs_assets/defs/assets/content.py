"""From the metadata and the training dialogues to vectors, and to the hybrid that reads them."""

import numpy as np
import polars as pl

from crs_assets.catalog.embeddings import Encoder, Vectors
from crs_assets.components.queries import Example
from crs_assets.datasets.case_tables import training_cases
from crs_assets.defs.assets.data import (
    catalog,
    catalog_of,
    dialogues,
    interactions,
    metadata,
    validation,
)
from crs_assets.defs.assets.partitionings import BY_ENCODER, BY_READING_ENCODER, IF_HYBRID
from crs_assets.engine.step import Need, step
from crs_assets.engine.task import Task
from crs_assets.recommenders.passages import item_documents
from crs_assets.recommenders.trainable.hybrid.collaborative_signals import CollaborativeSignals
from crs_assets.recommenders.trainable.hybrid.content_signals import ContentSignals, common_words_of
from crs_assets.recommenders.trainable.hybrid.cross_fitting import rows_without_tests
from crs_assets.recommenders.trainable.hybrid.model import Hybrid, fit_hybrid
from crs_assets.settings.fields import Weights
from crs_assets.storage.formats import Arrays, NamedArrays
from crs_assets.storage.store import WHOLE, Part
from crs_assets.storage.tables.training import HYBRID_WEIGHTS
from crs_assets.study.baselines import HYBRID
from crs_assets.study.study import Study


def _embedded(task: Task, texts: list[str], encoder: Weights) -> NamedArrays:
    vectors = Encoder(encoder, task.progress).embed(texts)
    return {"item_ids": np.array(task.read(metadata)["item_id"].to_list()), "vectors": vectors}


@step(
    Arrays(),
    partitioning=BY_ENCODER,
    needs=[metadata],
    settings=lambda study, part: study.encoders[part[0]],
    version="cb02aa087ff64931",
)
def embeddings(task: Task) -> NamedArrays:
    """A unit vector for each distinct title, from each encoder that a semantic pool names."""
    return _embedded(task, task.read(metadata)["text"].to_list(), task.study.encoders[task.part[0]])


@step(
    Arrays(),
    partitioning=BY_READING_ENCODER,
    needs=[metadata],
    settings=lambda study, part: study.reading_encoders[part[0]],
    version="b000856f7b49e599",
)
def overview_embeddings(task: Task) -> NamedArrays:
    """The same with each title's overview, for the dense retriever and the hybrid."""
    encoder = task.study.reading_encoders[task.part[0]]
    return _embedded(task, item_documents(task.read(metadata)), encoder)


def _encoder(study: Study, part: Part = WHOLE) -> Weights:
    return study.baselines.hybrid.encoder


def hybrid_inputs(task: Task) -> tuple[list[Example], pl.DataFrame, Vectors, list[str]]:
    """Its training cases and rows, the items' vectors, and the words that many dialogues use."""
    items, talks = catalog_of(task), task.read(dialogues)
    cases = training_cases(talks, items, task.study.is_by_turn)
    rows = rows_without_tests(task.read(interactions), task.read(validation), talks)
    vectors = task.read(overview_embeddings, (_encoder(task.study).name,))["vectors"]
    return cases, rows, vectors, common_words_of(cases, items)


def _signals(task: Task) -> tuple[list[Example], pl.DataFrame, ContentSignals]:
    cases, rows, vectors, words = hybrid_inputs(task)
    described = catalog_of(task), task.read(metadata), vectors
    return cases, rows, ContentSignals(*described, Encoder(_encoder(task.study)), words)


@step(
    HYBRID_WEIGHTS,
    partitioning=IF_HYBRID,
    needs=[
        *(catalog, metadata, dialogues, interactions, validation),
        Need(overview_embeddings, lambda study, part: [(_encoder(study).name,)]),
    ],
    settings=lambda study, part: (_encoder(study), study.protocol),
    version="20b2f519b740c42a",
)
def hybrid_weights(task: Task) -> pl.DataFrame:
    cases, rows, content = _signals(task)
    return fit_hybrid(cases, task.read(dialogues), rows, catalog_of(task), content, task.progress)


def _if_hybrid(need: Need) -> Need:
    def pick(study: Study, part: Part) -> list[Part]:
        return list(hybrid_weights.picked(need, study, WHOLE)) if part == (HYBRID,) else []

    return Need(need.step, pick)


NEEDS_OF_HYBRID = [_if_hybrid(need) for need in (Need(hybrid_weights), *hybrid_weights.needs)]


def hybrid_of(task: Task) -> Hybrid:
    _, rows, content = _signals(task)
    return Hybrid(CollaborativeSignals(rows, catalog_of(task)), content, task.read(hybrid_weights))
