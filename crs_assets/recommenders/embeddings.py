"""The steps that embed each title, and helpers that prepare items and conversations to embed."""

import textwrap
from collections.abc import Sequence
from typing import Annotated

import numpy as np
import polars as pl

from crs_assets.catalog.attributes import long_text_columns
from crs_assets.catalog.embeddings import Encoder, Vectors
from crs_assets.catalog.scripts import has_unspaced
from crs_assets.core.needs import Given
from crs_assets.core.progress import Progress
from crs_assets.core.settings.fields import Weights
from crs_assets.core.step import Pick, step
from crs_assets.core.storage.formats import Arrays, NamedArrays
from crs_assets.study.components.assets import Reporter
from crs_assets.study.components.queries import Query
from crs_assets.study.partitionings import as_needed
from crs_assets.text.languages import Language, language_of

PASSAGE_ENCODER = Weights("sentence-transformers/all-MiniLM-L6-v2")
"""The default encoder of overviews and conversations. It is a fast one, as such texts are long."""
_WORDS_IN_A_PASSAGE = 80
_LETTERS_IN_A_PASSAGE = 120
"""The length of a passage in a language without spaces, such as Chinese."""


def item_documents(metadata: pl.DataFrame) -> list[str]:
    """Give each item's line of text, followed by its running texts, such as an overview."""
    texts = long_text_columns(metadata)
    described = pl.concat_str("text", *texts, separator=" | ", ignore_nulls=True)
    return metadata.select(described).to_series().to_list()


def passage_vectors(queries: Sequence[Query], encoder: Encoder) -> list[Vectors]:
    """Embed each conversation in passages, since an encoder would cut a whole one short."""
    passages = [_passages(query.text) for query in queries]
    vectors = encoder.embed([passage for of_query in passages for passage in of_query])
    return np.split(vectors, np.cumsum([len(of_query) for of_query in passages])[:-1])


def _passages(text: str) -> list[str]:
    if has_unspaced(text) and language_of([text]) is Language.UNSPACED:
        return textwrap.wrap(text, _LETTERS_IN_A_PASSAGE)
    words = text.split() or [""]
    starts = range(0, len(words), _WORDS_IN_A_PASSAGE)
    return [" ".join(words[start : start + _WORDS_IN_A_PASSAGE]) for start in starts]


def _encoder_of(asset: str) -> Pick:
    return lambda study, part: Given("encoder", study.parts_needed(asset)[part[0]])


@step(
    Arrays(),
    "content",
    as_needed("encoder", "embeddings"),
    version="1",
    citations=("reimers2019sbert",),
)
def embeddings(
    encoder: Annotated[Weights, _encoder_of("embeddings")],
    metadata: pl.DataFrame,
    progress: Reporter,
) -> NamedArrays:
    """A unit vector for each distinct title, from each encoder that a semantic pool names."""
    return _embedded_items(metadata, metadata["text"].to_list(), encoder, progress)


@step(
    Arrays(),
    "content",
    as_needed("encoder", "overview_embeddings"),
    version="1",
    citations=("reimers2019sbert",),
)
def overview_embeddings(
    encoder: Annotated[Weights, _encoder_of("overview_embeddings")],
    metadata: pl.DataFrame,
    progress: Reporter,
) -> NamedArrays:
    """A unit vector for each title with its overview, for the dense retriever and the hybrid."""
    return _embedded_items(metadata, item_documents(metadata), encoder, progress)


def _embedded_items(
    metadata: pl.DataFrame, texts: list[str], weights: Weights, progress: Progress
) -> NamedArrays:
    """Embed items as documents. The prompts are stored too, so that queries get the fitting one."""
    prompts = Encoder(weights).declared_prompts()
    vectors = Encoder(weights, progress, prompt=prompts.document).embed(texts)
    ids = np.array(metadata["item_id"].to_list())
    return {"item_ids": ids, "vectors": vectors, **prompts.arrays}
