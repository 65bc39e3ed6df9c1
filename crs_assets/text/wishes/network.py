"""The tagger's network: a pretrained encoder with a LoRA adapter, and a head for each kind of tag.

Each word's case and hints are embedded and added to the encoder's input. One head marks where the
spans of each kind begin and go on, one gives each span its role and relation, and one gives the
message its act and signals.
"""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np
import torch
from numpy.typing import NDArray
from peft import LoraConfig, get_peft_model
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, gelu, one_hot
from transformers import AutoModel, AutoTokenizer

from crs_assets.catalog.hub import loading
from crs_assets.core.settings.fields import Weights
from crs_assets.core.storage.formats import NamedArrays
from crs_assets.text.wishes.features import FEATURE_SIZES, Splitter, Word, covering
from crs_assets.text.wishes.tags import ACTS, RELATIONS, ROLES, SIGNALS, Span, Tagged

_KINDS = tuple(ROLES)
_ROLES = tuple(dict.fromkeys(role for roles in ROLES.values() for role in roles))
_RELATIONS = (None, *dict.fromkeys(each for own in RELATIONS.values() for each in own))
_N_MARKS = 1 + 2 * len(_KINDS)
"""A word's mark is 0 outside spans, 2k + 1 at the start of a span of kind k, and 2k + 2 in it."""
_RANK, _WIDTH = 32, 192
_IMPOSSIBLE = -1e4
_NO_WORD = -100
"""The target that `cross_entropy` ignores."""


class Example(NamedTuple):
    """A message as the network reads it, with the tags that it should find."""

    words: Sequence[Word]
    tagged: Tagged


class _Place(NamedTuple):
    """Where a span lies in a batch."""

    row: int
    first: int
    last: int
    kind: int


class TaggerNetwork(nn.Module):
    """Tags messages of up to a window's length. Only the adapter and the heads are trained."""

    def __init__(self, encoder: Weights) -> None:
        super().__init__()
        with loading(encoder):
            self.splitter = Splitter(AutoTokenizer.from_pretrained(encoder.location))
            pretrained = AutoModel.from_pretrained(
                encoder.location,
                add_pooling_layer=False,
                # On texts this short, torch's fused attention is the slower one on a CPU.
                attn_implementation="eager",
                # Dropout inside the encoder would add a quarter to the time on a CPU.
                hidden_dropout_prob=0.0,
                attention_probs_dropout_prob=0.0,
            )
        table = pretrained.get_input_embeddings().weight
        self.encoder_checksum = crc32(table.detach().numpy().tobytes())
        adapter = LoraConfig(r=_RANK, lora_alpha=2 * _RANK, target_modules="all-linear")
        self.encoder: Any = get_peft_model(pretrained, adapter)
        for name, weights in self.encoder.named_parameters():
            if "LayerNorm" in name:
                weights.requires_grad_()
        size, n_features = table.shape[1], sum(FEATURE_SIZES)
        self.features_in = nn.Parameter(torch.zeros(n_features, size))
        self.norm = nn.LayerNorm(size, elementwise_affine=False)
        self.words = nn.Linear(2 * size + n_features, _WIDTH)
        self.neighbours = nn.Conv1d(_WIDTH, _WIDTH, 3, padding=1)
        self.marks = nn.Linear(_WIDTH, _N_MARKS)
        self.message = nn.Sequential(nn.Linear(size + 2 * _WIDTH, _WIDTH), nn.GELU())
        self.acts, self.signals = nn.Linear(_WIDTH, len(ACTS)), nn.Linear(_WIDTH, len(SIGNALS))
        self.span = nn.Sequential(nn.Linear(4 * _WIDTH + len(_KINDS), _WIDTH), nn.GELU())
        self.roles = nn.Linear(_WIDTH, len(_ROLES))
        self.relations = nn.Linear(_WIDTH, len(_RELATIONS))
        self.dropout = nn.Dropout(0.1)
        nn.init.constant_(self.signals.bias, -3.0)
        relations = [(None, *RELATIONS.get(kind, ())) for kind in _KINDS]
        self._role_masks = nn.Buffer(_masks(_ROLES, [ROLES[kind] for kind in _KINDS]))
        self._relation_masks = nn.Buffer(_masks(_RELATIONS, relations))

    @property
    def trained(self) -> dict[str, nn.Parameter]:
        return {name: each for name, each in self.named_parameters() if each.requires_grad}

    @property
    def outputs(self) -> list[nn.Parameter]:
        """The weights of the layers that give the logits."""
        layers = self.marks, self.acts, self.signals, self.roles, self.relations
        return [weights for layer in layers for weights in layer.parameters()]

    @property
    def arrays(self) -> NamedArrays:
        """The trained weights, in half precision."""
        return {name: each.detach().half().cpu().numpy() for name, each in self.trained.items()}

    def restore(self, arrays: NamedArrays) -> None:
        with torch.no_grad():
            for name, weights in self.trained.items():
                weights.copy_(self._tensor(arrays[name].astype(np.float32)))

    def finished(self) -> "TaggerNetwork":
        """Merge the adapter into the encoder. Tagging is then quicker, but training is over."""
        self.encoder = self.encoder.merge_and_unload()
        return self.eval().requires_grad_(False)

    def loss(self, batch: Sequence[Example]) -> Tensor:
        """The sum of all heads' losses on a batch, in nats."""
        words, messages = self._read([example.words for example in batch])
        marks = np.full(words.shape[:2], _NO_WORD)
        places, spans = [], []
        for row, (own, tagged) in enumerate(batch):
            marks[row, : len(own)] = 0
            starts, ends = [word.start for word in own], [word.end for word in own]
            for span in tagged.spans:
                if covered := covering(starts, ends, span.start, span.end):
                    kind = _KINDS.index(span.kind)
                    marks[row, covered.start : covered.stop] = 2 * kind + 2
                    marks[row, covered.start] = 2 * kind + 1
                    places.append(_Place(row, covered[0], covered[-1], kind))
                    spans.append(span)
        choices: list[tuple[Tensor, Any]] = [
            (self.marks(words).flatten(0, 1), marks.flatten()),
            (self.acts(messages), [ACTS.index(each.tagged.act) for each in batch]),
        ]
        if spans:
            roles, relations = self._about_spans(words, messages, places)
            choices += [
                (roles, [_ROLES.index(span.role) for span in spans]),
                (relations, [_RELATIONS.index(span.relation) for span in spans]),
            ]
        signals = self._tensor([[float(s in e.tagged.signals) for s in SIGNALS] for e in batch])
        loss = binary_cross_entropy_with_logits(self.signals(messages), signals, reduction="sum")
        for logits, targets in choices:
            loss = loss + cross_entropy(logits, self._tensor(targets), reduction="sum")
        return loss

    @torch.inference_mode()
    def tagged(self, text: str, own: Sequence[Word]) -> Tagged:
        """Tag some words of a text. They are read alone, since a batch would round differently."""
        words, messages = self._read([own])
        logs = self.marks(words)[0].log_softmax(1).cpu().numpy()
        marks = _likeliest_marks(logs)
        places = list[_Place]()
        for at, mark in enumerate(marks):
            if mark % 2:
                places.append(_Place(0, at, at, mark // 2))
            elif mark:
                places[-1] = places[-1]._replace(last=at)
        spans = []
        if places:
            roles, relations = self._about_spans(words, messages, places)
            chosen = np.exp(logs[np.arange(len(marks)), marks])
            spans = [
                Span(
                    *(own[first].start, own[last].end, _KINDS[kind]),
                    *(_ROLES[role.argmax()], _RELATIONS[relation.argmax()]),
                    probability=round(float(chosen[first : last + 1].min()), 2),
                )
                for (_, first, last, kind), role, relation in zip(
                    places, roles, relations, strict=True
                )
            ]
        odds = zip(SIGNALS, self.signals(messages)[0].tolist(), strict=True)
        signals = frozenset(signal for signal, logit in odds if logit > 0)
        return Tagged(text, ACTS[self.acts(messages).argmax()], signals, tuple(spans))

    def _read(self, batch: Sequence[Sequence[Word]]) -> tuple[Tensor, Tensor]:
        """Give a vector for each word of each message, and one for each message."""
        n_words = max(map(len, batch))
        n_pieces = 2 + max(sum(len(word.pieces) for word in words) for words in batch)
        pieces = np.zeros((len(batch), n_pieces), np.int64)
        features = np.zeros((len(batch), n_pieces, sum(FEATURE_SIZES)), np.float32)
        firsts = np.zeros((len(batch), n_words), np.int64)
        offsets = np.cumsum([0, *FEATURE_SIZES[:-1]])
        for row, words in enumerate(batch):
            own = [piece for word in words for piece in word.pieces]
            pieces[row, : len(own) + 2] = [self.splitter.first, *own, self.splitter.last]
            columns = np.array([word.features for word in words for _ in word.pieces]) + offsets
            features[row, np.arange(1, len(own) + 1)[:, None], columns] = 1
            firsts[row, : len(words)] = [*accumulate([1, *(len(w.pieces) for w in words[:-1])])]
        # A feature's usual value adds nothing, or its drift would drown the words' own vectors.
        features[:, :, offsets] = 0
        ids, given, places = map(self._tensor, (pieces, features, firsts))
        layers = self.encoder(
            inputs_embeds=self.encoder.get_input_embeddings()(ids) + given @ self.features_in,
            attention_mask=ids != 0,
            output_hidden_states=True,
        ).hidden_states
        last, is_piece = self.norm(layers[-1]), (ids != 0)[..., None]
        # A sentence encoder's last layer blurs its words. The middle one still tells them apart.
        known = torch.cat([last, self.norm(layers[len(layers) // 2]), 4 * given], 2)
        is_word = (places > 0)[..., None]
        vectors = self.dropout(known.take_along_dim(places[..., None], 1))
        vectors = gelu(self.words(vectors)) * is_word
        vectors = (vectors + gelu(self.neighbours(vectors.mT).mT)) * is_word
        largest = vectors.masked_fill(~is_word, _IMPOSSIBLE).amax(1)
        sentence = (last * is_piece).sum(1) / is_piece.sum(1)
        pooled = torch.cat([sentence, vectors.sum(1) / is_word.sum(1), largest], 1)
        return vectors, self.message(self.dropout(pooled))

    def _about_spans(
        self, words: Tensor, messages: Tensor, places: Sequence[_Place]
    ) -> tuple[Tensor, Tensor]:
        """Give each span's logits for the roles and for the relations that its kind can have."""
        rows, firsts, lasts, kinds = self._tensor(places).T
        sums = words.cumsum(1)
        first, last = words[rows, firsts], words[rows, lasts]
        mean = (sums[rows, lasts] - sums[rows, firsts] + first) / (lasts - firsts + 1)[:, None]
        known = [first, last, mean, messages[rows], one_hot(kinds, len(_KINDS))]
        spans = self.span(torch.cat(known, 1))
        roles = self.roles(spans) + self._role_masks[kinds]
        return roles, self.relations(spans) + self._relation_masks[kinds]

    def _tensor(self, values: Any) -> Tensor:
        return torch.as_tensor(values, device=self.features_in.device)


def _masks(names: Sequence[str | None], allowed: Sequence[Sequence[str | None]]) -> Tensor:
    return torch.tensor([[0 if name in own else _IMPOSSIBLE for name in names] for own in allowed])


def _likeliest_marks(logs: NDArray[np.float32]) -> list[int]:
    """Find the likeliest marks in which a span goes on only after its start (Viterbi's method)."""
    steps = np.zeros((_N_MARKS, _N_MARKS))
    for inside in range(2, _N_MARKS, 2):
        steps[:, inside] = -np.inf
        steps[inside - 1 : inside + 1, inside] = 0
    best, earlier = steps[0] + logs[0], []
    for of_word in logs[1:]:
        paths = best[:, None] + steps
        earlier.append(paths.argmax(0))
        best = paths.max(0) + of_word
    marks = [int(best.argmax())]
    for before in reversed(earlier):
        marks.append(int(before[marks[-1]]))
    return marks[::-1]
