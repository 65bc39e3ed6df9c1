"""What retrievers read of an item and of a conversation."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from crs_assets.catalog.embeddings import Encoder, Vectors
from crs_assets.components.queries import MASK, Example
from crs_assets.recommenders.retrievers.nearest import Queries, direction

_WORDS_IN_A_PASSAGE = 80


def item_documents(metadata: pl.DataFrame) -> list[str]:
    described = pl.concat_str("text", "overview", separator=" | ", ignore_nulls=True)
    return metadata.select(described).to_series().to_list()


def conversation(case: Example) -> str:
    """Without the masks, which no real conversation has."""
    return MASK.sub("", "\n".join(case.turns))


def passage_vectors(cases: Sequence[Example], encoder: Encoder) -> list[Vectors]:
    """A conversation is read in passages, since an encoder would cut a long one short."""
    passages = [_passages(conversation(case)) for case in cases]
    vectors = encoder.embed([passage for each in passages for passage in each])
    return np.split(vectors, np.cumsum([len(each) for each in passages])[:-1])


def conversation_queries(encoder: Encoder) -> Queries:
    return lambda cases: np.stack(list(map(direction, passage_vectors(cases, encoder))))


def _passages(text: str) -> list[str]:
    words = text.split() or [""]
    starts = range(0, len(words), _WORDS_IN_A_PASSAGE)
    return [" ".join(words[start : start + _WORDS_IN_A_PASSAGE]) for start in starts]
