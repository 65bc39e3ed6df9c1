"""Texts as rows of one table of embeddings, since dialogues share many of their messages."""

from collections.abc import Iterable

import torch
from torch import Tensor

from crs_assets.catalog.embeddings import Encoder


class EmbeddedTexts:
    def __init__(self, texts: Iterable[str], encoder: Encoder) -> None:
        self._rows = {text: row for row, text in enumerate(dict.fromkeys(["", *texts]))}
        # Loading the encoder may draw numbers, and whether it is loaded depends on the cache.
        with torch.random.fork_rng():
            self._vectors = torch.as_tensor(encoder.embed(list(self._rows)))

    @property
    def width(self) -> int:
        return self._vectors.shape[1]

    def vectors(self, texts: Iterable[str]) -> Tensor:
        return self._vectors[[self._rows[text] for text in texts]]
