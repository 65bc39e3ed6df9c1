"""The tuned encoder of `neural`, which reads a conversation's last words, titles and all."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from crs_assets.catalog.embeddings import sentence_model
from crs_assets.core.storage.formats import NamedArrays
from crs_assets.errors import InputError
from crs_assets.recommenders.trainable.networks.quick_layers import products, quick_products
from crs_assets.recommenders.trainable.networks.tensors import NEVER, Bags, arrays_of, with_arrays
from crs_assets.recommenders.trainable.networks.trainer import Stage
from crs_assets.recommenders.trainable.neural.conversations import (
    Conversation,
    MessageStep,
    first_places,
    latest_first,
)
from crs_assets.recommenders.trainable.neural.items import SimilarItems
from crs_assets.recommenders.trainable.neural.model import Neural

ENCODER = "encoder"
"""The name of its stage, and the prefix of its arrays."""
_BATCH_SIZE, _LEARNING_RATE = 32, 2e-4
_SHARPNESS = 10
"""The factor of a text's cosine with an item's description, which is the untuned model's score."""
_SPEED_OF_HEAD, _SPEED_OF_PRIOR = 200, 10
"""Factors that let the new weights learn faster than the pretrained ones."""
_WEIGHT_OF_LATER, _DECAY_OF_LATER, _WEIGHT_OF_SIMILAR = 0.6, 0.75, 0.3


class ItemTower(NamedTuple):
    """The fixed vectors by which the tuned encoder scores items."""

    described: Tensor
    """The embeddings of their overviews, and of what people say of them."""
    learnt: Tensor
    """Their vectors in a trained network."""


def tunable_model(spec: Neural) -> Any:
    """Load the pretrained encoder, and refuse one that cannot be tuned."""
    with torch.random.fork_rng():  # Loading may draw numbers.
        model = sentence_model(spec.encoder)
    if model.transformers_model is None:
        raise InputError(
            f"The encoder '{spec.encoder.name}' is no transformer, so neural cannot tune it. "
            "Choose another, or set `encoder_epochs: 0`."
        )
    return model


class TunedEncoder(nn.Module):
    """Predicts the new items of a conversation's next turn."""

    def __init__(self, spec: Neural, items: ItemTower, popularity: Tensor) -> None:
        super().__init__()
        # Left to itself, it would take Apple's GPU, which the other parts do not use.
        model = tunable_model(spec).to(popularity.device)
        self.transformer = model.transformers_model
        self.transformer.get_input_embeddings().requires_grad_(False)
        self.transformer.set_attn_implementation("eager")  # Twice as fast in 16 bits on a CPU.
        self._embed, self._tokenizer = model.forward, model.tokenizer
        self._tokenizer.truncation_side = "left"
        self._n_tokens = min(spec.context_tokens, model.max_seq_length)
        described, learnt = (vectors - vectors.mean(0) for vectors in items)
        self._items = torch.cat([described, learnt / learnt.norm(dim=1).mean()], 1)
        self.head = nn.Linear(described.shape[1], self._items.shape[1])
        nn.init.zeros_(self.head.weight)
        nn.init.zeros_(self.head.bias)
        self.prior = nn.Parameter(torch.tensor(0.9 / _SPEED_OF_PRIOR))
        self.popularity = nn.Buffer(popularity)

    def train(self, mode: bool = True) -> "TunedEncoder":
        """Leave the transformer's dropout off, which costs a third of a step on a CPU."""
        return super().train(False)

    def tokens(self, contexts: Sequence[Sequence[MessageStep]]) -> list[list[int]]:
        between = f" {self._tokenizer.sep_token or '|'} "
        texts = [between.join(step.written for step in steps) or between for steps in contexts]
        found = self._tokenizer(texts, truncation=True, max_length=self._n_tokens)
        return list(found["input_ids"])

    def forward(self, tokens: Sequence[list[int]], named: Sequence[list[int]]) -> Tensor:
        """Compute the log-probabilities of the items that each conversation has not named."""
        batch = self._tokenizer.pad({"input_ids": list(tokens)}, return_tensors="pt")
        with quick_products():
            text = self._embed(dict(batch.to(self._items.device)))["sentence_embedding"]
        text = nn.functional.normalize(text.float())
        untuned = nn.functional.pad(text, (0, self._items.shape[1] - text.shape[1]))
        logits = products(_SHARPNESS * untuned + _SPEED_OF_HEAD * self.head(text), self._items)
        logits = logits + _SPEED_OF_PRIOR * self.prior * (self.popularity + 0.7).log()
        old = Bags.of(named)
        return logits.index_put((old.rows, old.members), torch.tensor(NEVER)).log_softmax(1)

    def of(self, conversations: Sequence[Conversation]) -> Tensor:
        contexts = [steps for steps, _ in conversations]
        chances: Tensor = self(self.tokens(contexts), list(map(latest_first, contexts)))
        return chances

    def arrays(self) -> NamedArrays:
        """Return its weights without the frozen ones, which are half of a small encoder's."""
        frozen = {f"{ENCODER}.{k}" for k, v in self.named_parameters() if not v.requires_grad}
        return {key: value for key, value in arrays_of(self, ENCODER).items() if key not in frozen}

    def restored(self, arrays: NamedArrays) -> "TunedEncoder":
        return with_arrays(self, arrays_of(self, ENCODER) | arrays, ENCODER)


class NextTurn(NamedTuple):
    """The messages before a recommender's turn, and the new items of that turn and later ones."""

    context: list[MessageStep]
    weights: dict[int, float]


def next_turns(conversations: Sequence[Conversation]) -> list[NextTurn]:
    """List the recommender's turns that follow some message, and name a new item."""
    turns = []
    for steps, slots in conversations:
        places = first_places(steps)
        for place, by_seeker, targets in slots:
            new = [item for item, at in places.items() if at >= place]
            if place and not by_seeker and set(new) & set(targets):
                later = {item: _WEIGHT_OF_LATER * _DECAY_OF_LATER**n for n, item in enumerate(new)}
                weights = {item: 1.0 if item in targets else later[item] for item in new}
                turns.append(NextTurn(steps[:place], weights))
    return turns


def encoder_stage(
    encoder: TunedEncoder, turns: Sequence[NextTurn], similar: SimilarItems, epochs: int
) -> Stage:
    """Make the stage that tunes it. Its examples are batches of turns of like length."""
    tokens = encoder.tokens([turn.context for turn in turns])
    by_length = sorted(torch.randperm(len(turns)).tolist(), key=lambda n: len(tokens[n]))
    batches = [by_length[at : at + _BATCH_SIZE] for at in range(0, len(turns), _BATCH_SIZE)]

    def loss(chosen: list[int]) -> Tensor:
        batch = batches[chosen[0]]
        named = [latest_first(turns[n].context) for n in batch]
        chances = encoder([tokens[n] for n in batch], named)
        targets = Bags.of([list(turns[n].weights) for n in batch])
        weights = torch.tensor([weight for n in batch for weight in turns[n].weights.values()])
        # A similar item may be one that is named already.
        merits = similar.merits(chances.where(chances > NEVER / 2, 0), targets, _WEIGHT_OF_SIMILAR)
        return -merits @ weights / weights.sum()

    return Stage(
        name=ENCODER,
        network=encoder,
        loss=loss,
        n_examples=len(batches),
        epochs=epochs,
        batch_size=1,
        learning_rate=_LEARNING_RATE,
        weight_decay=0.01,
        max_gradient_norm=1.0,
        warmup_share=0.06,
    )
