"""The network of `neural`: a GRU over the messages, and attention over the items that they name."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_packed_sequence

from crs_assets.catalog.embeddings import Encoder
from crs_assets.catalog.items import Catalog
from crs_assets.recommenders.trainable.networks.quick_layers import ByteDropout, products
from crs_assets.recommenders.trainable.networks.tensors import (
    Bags,
    EmbeddedTexts,
    as_array,
    packed,
    places_in,
)
from crs_assets.recommenders.trainable.neural.conversations import (
    Conversation,
    MessageStep,
    of_query,
    texts_of,
)
from crs_assets.study.components.queries import Query
from crs_assets.study.components.training_data import Scores

_EDGE = MessageStep("", False, [])
"""An empty message that pads both ends of a conversation, so each slot has a step on each side."""
_FARTHEST = 12
"""The largest distance, in messages, that has its own embedding. Larger distances are clamped."""
_DECAYS = (0.5, 0.85)
"""The decay of a message's weight per message of distance, for each weighted mean of the words."""
_REACTION = 2
"""The speakers' opinion of an item is read this many messages after the item is named."""
_SCALE_OF_IDS, _SCALE_OF_FACTS = 0.4, 0.3
"""Factors that slow the learning of id and fact embeddings, which overfit sooner than overviews."""
_DROPOUT_OF_TEXT = 0.2
_WORD = re.compile(r"\w+|[^\w\s]")
_FEWEST_USES = 5


class ItemFeatures(NamedTuple):
    """The overviews and facts of all items, which give a rarely named item a useful vector."""

    overviews: Tensor
    facts: Tensor
    """The ids of each item's facts, in a row per item. Zero is padding."""


class ItemEncoder(nn.Module):
    """Computes each item's vector as a sum of embeddings of its id, overview and facts."""

    def __init__(self, features: ItemFeatures, width: int) -> None:
        super().__init__()
        self._overviews = features.overviews - features.overviews.mean(0)
        is_fact = features.facts > 0
        self._facts, counts = features.facts[is_fact], is_fact.sum(1)
        self._starts = counts.cumsum(0) - counts
        self.ids = nn.Parameter(torch.zeros(len(features.facts), width))
        self.overview = nn.Linear(features.overviews.shape[1], width, bias=False)
        n_facts = int(features.facts.max()) + 1
        self.facts = nn.EmbeddingBag(n_facts, width, mode="sum")
        nn.init.normal_(self.facts.weight, std=0.01)

    def forward(self) -> Tensor:
        vectors: Tensor = (
            _SCALE_OF_IDS * self.ids
            + products(self._overviews, self.overview.weight)
            + _SCALE_OF_FACTS * self.facts(self._facts, self._starts)
        )
        return vectors


def vocabulary_of(texts: Iterable[str]) -> list[str]:
    """List the words and marks that enough distinct texts have for an embedding to be learnt."""
    uses = Counter(word for text in set(texts) for word in set(_WORD.findall(text.lower())))
    return sorted(word for word, count in uses.items() if count >= _FEWEST_USES)


class WordEncoder(nn.Module):
    """Computes each text's vector as a sum of learnt embeddings of its distinct words."""

    def __init__(self, vocabulary: Sequence[str], width: int) -> None:
        super().__init__()
        self._numbers = {word: number for number, word in enumerate(vocabulary)}
        self.words = nn.EmbeddingBag(len(vocabulary), width, mode="sum")
        nn.init.normal_(self.words.weight, std=0.01)

    def forward(self, texts: Sequence[str]) -> Tensor:
        distinct = (dict.fromkeys(_WORD.findall(text.lower())) for text in texts)
        bags = [[self._numbers[w] for w in words if w in self._numbers] for words in distinct]
        starts = torch.tensor([0, *accumulate(map(len, bags[:-1]))])
        vectors: Tensor = self.words(Bags.of(bags).members, starts)
        return vectors


class _Layout:
    """The indexes of a batch's slots and named items, once all its messages are laid end to end."""

    def __init__(self, conversations: Sequence[Conversation], reads_ahead: bool) -> None:
        self.conversations = [
            Conversation([_EDGE, *c.steps, _EDGE], c.slots) for c in conversations
        ]
        self.steps = [step for conversation in self.conversations for step in conversation.steps]
        self.lengths = [len(conversation.steps) for conversation in self.conversations]
        slots: list[tuple[int, ...]] = []
        pairs: list[tuple[int, ...]] = []
        start = 0
        for steps, own_slots in self.conversations:
            for place, by_seeker, _ in own_slots:
                n_read = len(steps) if reads_ahead else place + 1
                last_uses = {item: at for at in range(n_read) for item in steps[at].items}
                pairs += [
                    (len(slots), item, start + at, start + min(at + _REACTION, n_read - 1))
                    for item, at in last_uses.items()
                ]
                slots.append((start + place, start, start + n_read, by_seeker))
            start += len(steps)
        self.before, self.start, self.end, self.by_seeker = torch.tensor(slots).T
        table = torch.tensor(pairs, dtype=torch.long).view(-1, 4)
        self.slot_of_pair, self.item_of_pair, self.named_at, self.judged_at = table.T

    def nearness(self, decay: float) -> Tensor:
        """For each slot, weight the messages so that those nearest to the slot count the most."""
        steps = torch.arange(len(self.steps))
        is_read = (steps >= self.start[:, None]) & (steps < self.end[:, None])
        distances = (steps - self.before[:, None] - 0.5).abs().clamp(max=50)
        weights: Tensor = is_read * decay**distances
        return weights / weights.square().sum(1, keepdim=True).sqrt()


class ConversationNetwork(nn.Module):
    """Predicts each slot's items from the messages before it or, with `reads_ahead`, around it."""

    def __init__(
        self,
        items: ItemFeatures,
        width: int,
        dropout: float,
        reads_ahead: bool,
        vocabulary: Sequence[str] = (),
    ) -> None:
        super().__init__()
        self.reads_ahead, text_width = reads_ahead, items.overviews.shape[1]
        n_directions = 2 if reads_ahead else 1
        self.items, self.dropout = ItemEncoder(items, width), ByteDropout(dropout)
        self.dropout_of_text = ByteDropout(_DROPOUT_OF_TEXT)
        self.words, self.named = nn.Linear(text_width, width), nn.Linear(width, width)
        self.own_words = WordEncoder(vocabulary, width) if vocabulary else None
        self.kinds = nn.Embedding(8, width)
        self.norm = nn.LayerNorm(width)
        self.gru = nn.GRU(width, width, batch_first=True, bidirectional=reads_ahead)
        self.speaker = nn.Embedding(2, width)
        self.state = nn.Linear(n_directions * width, width)
        self.judgement = nn.Linear(n_directions * width, width)
        self.distances = nn.Embedding(2 * (2 * _FARTHEST + 1), width)
        self.attention = nn.Sequential(nn.Tanh(), nn.Linear(width, 2))
        n_parts = 2 + len(_DECAYS)
        self.direct = nn.Linear(n_parts * width, width)
        self.mixed = nn.Sequential(
            nn.Linear(n_parts * width, 2 * width),
            nn.GELU(),
            self.dropout,
            nn.Linear(2 * width, width),
        )
        self.bias = nn.Parameter(torch.zeros(len(items.facts)))
        for table in (self.kinds, self.speaker, self.distances):
            nn.init.normal_(table.weight, std=0.2)

    def forward(
        self, conversations: Sequence[Conversation], texts: EmbeddedTexts, items: Tensor
    ) -> Tensor:
        """Compute each slot's log-probabilities, given the vectors that `self.items()` makes."""
        layout = _Layout(conversations, self.reads_ahead)
        said = texts_of(layout.conversations)
        words = self.words(self.dropout_of_text(texts.vectors(said) * texts.width**0.5))
        if self.own_words:
            words = words + self.own_words(said)
        states = self._states(layout, words, items)
        width = words.shape[1]
        sides = torch.cat([states[layout.before, :width], states[layout.before + 1, width:]], 1)
        state = self.state(self.dropout(sides)) + self.speaker(layout.by_seeker)
        taste, repeats = self._attended(layout, state, states, items)
        means = [layout.nearness(decay) @ words for decay in _DECAYS]
        parts = self.dropout(torch.cat([state, taste, *means], 1))
        wish = self.dropout(self.direct(parts) + self.mixed(parts))
        logits = products(wish, items) + self.bias
        # Whether an item comes again depends on the talk about it, and hardly on which it is.
        repeats = repeats + logits.logsumexp(1)[layout.slot_of_pair]
        return logits.index_put((layout.slot_of_pair, layout.item_of_pair), repeats).log_softmax(1)

    def _states(self, layout: _Layout, words: Tensor, items: Tensor) -> Tensor:
        """Compute the GRU's state at each message."""
        bags = Bags.of([step.items for step in layout.steps])
        named = torch.zeros_like(words).index_add(0, bags.rows, items[bags.members])
        kinds = [4 * step.by_seeker + 2 * step.has_mask + bool(step.items) for step in layout.steps]
        steps = self.norm(words + self.named(named) + self.kinds(torch.tensor(kinds)))
        states, _ = self.gru(packed(self.dropout(steps), layout.lengths))
        return pad_packed_sequence(states, batch_first=True)[0][places_in(layout.lengths)]

    def _attended(
        self, layout: _Layout, state: Tensor, states: Tensor, items: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Compute each slot's weighted sum of named items, and the logits that they recur."""
        slots = layout.slot_of_pair
        distance = (layout.before[slots] - layout.named_at).clamp(-_FARTHEST, _FARTHEST) + _FARTHEST
        by_seeker = torch.tensor([step.by_seeker for step in layout.steps])[layout.named_at]
        placed = self.distances(2 * distance + by_seeker)
        keys = state[slots] + self.judgement(states[layout.judged_at]) + placed
        gates, repeats = self.attention(keys).T
        weights = gates.sigmoid()[:, None]
        summed = torch.zeros_like(state).index_add(0, slots, weights * items[layout.item_of_pair])
        totals = torch.ones(len(state), 1).index_add(0, slots, weights)
        return 8 * summed / totals.sqrt(), repeats - 3


@dataclass(frozen=True)
class NetworkScorer:
    """Scores items by their log-probability in any of a query's slots, averaged over networks."""

    networks: Sequence[ConversationNetwork]
    catalog: Catalog
    encoder: Encoder

    def scores(self, queries: Sequence[Query]) -> Scores:
        return self.of_read(*self.read(queries))

    def read(self, queries: Sequence[Query]) -> tuple[list[Conversation], EmbeddedTexts]:
        conversations = [of_query(q, self.catalog, self.networks[0].reads_ahead) for q in queries]
        return conversations, EmbeddedTexts(texts_of(conversations), self.encoder)

    def of_read(self, conversations: Sequence[Conversation], texts: EmbeddedTexts) -> Scores:
        with torch.no_grad():
            pairs = zip(self.networks, self.item_vectors, strict=True)
            chances = [network(conversations, texts, items) for network, items in pairs]
            mean = torch.stack(chances).mean(0)
            by_query = mean.split([len(conversation.slots) for conversation in conversations])
            return as_array(torch.stack([rows.logsumexp(0) for rows in by_query]))

    @cached_property
    def item_vectors(self) -> list[Tensor]:
        with torch.no_grad():
            return [network.items() for network in self.networks]
