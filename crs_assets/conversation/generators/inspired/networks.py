"""INSPIRED's networks, and the tokens that they read.

There is a GPT-2 for each speaker, and a classifier that spots recommendations. Titles, kinds of
items, and people or makers are replaced by numbered placeholders.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from enum import IntEnum
from itertools import groupby
from typing import Any, NamedTuple, cast

import torch
from torch import Tensor, nn
from transformers import (
    AddedToken,
    AutoConfig,
    AutoModel,
    AutoModelForSequenceClassification,
    AutoTokenizer,
)

from crs_assets.catalog.graph import KnowledgeGraph
from crs_assets.catalog.hub import loading
from crs_assets.catalog.items import Catalog
from crs_assets.catalog.roles import has_a_lead, names_makers, names_people
from crs_assets.catalog.titles import collapse_whitespace
from crs_assets.core.settings.fields import Weights
from crs_assets.errors import InputError
from crs_assets.llm.local.runners import cache_argument
from crs_assets.recommenders.trainable.networks.dialogues import Message

TITLE, GENRE_NAME, PERSON = KINDS = "<title>", "<genre>", "<person>"
_PLACEHOLDER = re.compile(rf"\s*({'|'.join(KINDS)})(\d*)")
_BEFORE_PUNCTUATION = re.compile(rf"({_PLACEHOLDER.pattern}) (?=[.,!?;:)]|'s\b)")
_TWO_WORDS = re.compile(r"\b(?=(\w+ \w+)\b)")
_OPENING_MARK = re.compile(r"(^|\s)[\"'(]$")
_IF_UNKNOWN = {TITLE: "it", GENRE_NAME: "good", PERSON: "someone"}


class Names:
    """Finds a catalogue's titles, kinds of items, people and makers in a message.

    A kind is a `<genre>`. A person is found by two words in any case. A maker, such as a band or a
    brand, is a `<person>` too, and is found as the catalogue writes it, since it may be one word.
    """

    def __init__(self, catalog: Catalog, graph: KnowledgeGraph) -> None:
        self.catalog, self.graph = catalog, graph
        of_people = sorted(filter(names_people, graph.relations), key=has_a_lead, reverse=True)
        of_makers = list(filter(names_makers, graph.relations))
        self._people = {name.lower(): name for r in of_people for name in graph.all_values(r)}
        self._makers = _any_of(name for r in of_makers for name in graph.all_values(r))
        self._kinds = _any_of(graph.all_kinds(), re.IGNORECASE)
        self._relations = {GENRE_NAME: graph.kind, PERSON: next(iter(of_people + of_makers), None)}

    def of_item(self, item: str, placeholder: str) -> list[str]:
        """List an item's names that a reply may put in the place of `<genre>` or `<person>`."""
        relation = self._relations[placeholder]
        return self.graph.values_of(item, relation) if relation else []

    def found_in(self, message: Message) -> Iterator[tuple[int, int, str, str]]:
        """Yield the start, end, kind and value of each name, from left to right."""
        found = [(a, b, TITLE, item) for a, b, item in message.namings if item and a < b]
        found += [
            (*words.span(1), PERSON, self._people[words[1].lower()])
            for words in _TWO_WORDS.finditer(message.text)
            if words[1].lower() in self._people
        ]
        found += [(*m.span(), PERSON, m[0]) for m in self._makers.finditer(message.text)]
        found += [(*m.span(), GENRE_NAME, m[0].lower()) for m in self._kinds.finditer(message.text)]
        end = 0
        for name in sorted(found, key=lambda name: (name[0], -name[1])):
            if name[0] >= end:
                end = name[1]
                yield name


def _any_of(names: Iterable[str], flags: int = 0) -> re.Pattern[str]:
    longest_first = sorted(map(re.escape, names), key=len, reverse=True)
    return re.compile(rf"(?<!\w)({'|'.join(longest_first) or '(?!)'})(?!\w)", flags)


@dataclass
class Placeholders:
    """The titles, genres and people that one conversation has named, numbered in order."""

    names: Names
    values: dict[str, list[str]] = field(default_factory=lambda: {kind: [] for kind in KINDS})

    def hide(self, message: Message) -> tuple[str, list[str]]:
        """Give a message's text with placeholders, and the names that they stand for."""
        text, hidden, at = "", [], 0
        for start, end, kind, value in self.names.found_in(message):
            if value not in self.values[kind]:
                self.values[kind].append(value)
            text += f"{message.text[at:start]}{kind}{self.values[kind].index(value)}"
            hidden.append(self._written(kind, value))
            at = end
        return collapse_whitespace(text + message.text[at:]), hidden

    def fill(self, template: str, offered: Sequence[str]) -> str:
        """Replace the placeholders of a generated reply with names.

        New titles become the `offered` items. Any other unknown placeholder gets a genre or a
        person of the item that the reply is about.
        """
        template = _BEFORE_PUNCTUATION.sub(r"\1", template)
        titles = [number for kind, number in _PLACEHOLDER.findall(template) if kind == TITLE]
        new = [number for number in titles if self._value(TITLE, number) is None] or titles[:1]
        offers = dict(zip(dict.fromkeys(new), offered, strict=False))
        subject = [*offered[:1], *self.values[TITLE][-1:]][:1]

        def filled(found: re.Match[str]) -> str:
            kind, number = found.groups()
            value = (kind == TITLE and offers.get(number)) or self._value(kind, number)
            value = value or next(self._about(subject, kind), None)
            space = "" if _OPENING_MARK.search(template[: found.start()]) else " "
            return space + (self._written(kind, value) if value else _IF_UNKNOWN[kind])

        return collapse_whitespace(_PLACEHOLDER.sub(filled, template))

    def _value(self, kind: str, number: str) -> str | None:
        values = self.values[kind]
        return values[int(number)] if number and int(number) < len(values) else None

    def _about(self, items: Sequence[str], kind: str) -> Iterator[str]:
        for item in items:
            if kind == TITLE:
                yield item
            else:
                yield from self.names.of_item(item, kind)
        yield from reversed(self.values[kind])

    def _written(self, kind: str, value: str) -> str:
        if kind == TITLE:
            return self.names.catalog.title(value)
        return value.lower() if kind == GENRE_NAME else value


def without_numbers(text: str) -> str:
    """Replace each numbered placeholder by a plain word, so that only the wording is left."""
    return _PLACEHOLDER.sub(lambda found: f" [{found[1][1:-1]}]", text).strip()


_SPEAKERS = {"user": "<seeker>", "assistant": "<recommender>"}
_VALUES, _END = "<values>", "\n"


class Use(IntEnum):
    """A token's role in training: words and strategies are learnt, and other tokens are given."""

    GIVEN, WORD, STRATEGY = range(3)


class Token(NamedTuple):
    id: int
    is_recommenders: bool
    use: Use


class Script:
    """GPT-2's tokenizer, extended by marks for speakers, strategies and placeholders."""

    def __init__(self, language_model: Weights, strategies: Sequence[str]) -> None:
        with loading(language_model):
            self._tokenizer = AutoTokenizer.from_pretrained(language_model.location)
        marks = [*_SPEAKERS.values(), _VALUES, *KINDS, *(f"<strategy {s}>" for s in strategies)]
        spelt = [
            self._ids(" " + re.sub(r"<strategy |[<>]", "", m).replace("_", " ")) for m in marks
        ]
        self._tokenizer.add_tokens([AddedToken(mark, lstrip=True) for mark in marks])
        self.spellings = {self.id(mark): ids for mark, ids in zip(marks, spelt, strict=True)}
        """By each added token's id, the pretrained tokens that initialise its embedding."""
        self.strategies = {name: self.id(f"<strategy {name}>") for name in strategies}
        self.end = self.id(_END)
        given = map(self.id, [*_SPEAKERS.values(), _VALUES])
        self.never_written = [*given, *self._tokenizer.all_special_ids]

    def __len__(self) -> int:
        return len(self._tokenizer)

    def id(self, mark: str) -> int:
        return self._ids(mark)[0]

    def tokens(self, messages: Sequence[Message], placeholders: Placeholders) -> list[Token]:
        turns = groupby(messages, lambda message: message.role)
        return [token for _, turn in turns for token in self._turn(list(turn), placeholders)]

    def opening(self, role: str = "assistant") -> Token:
        return Token(self.id(_SPEAKERS[role]), role == "assistant", Use.GIVEN)

    def text(self, ids: Sequence[int]) -> str:
        """The words of a reply, with its placeholders but without its strategies."""
        words = [token for token in ids if token not in self.strategies.values()]
        return " ".join(self._tokenizer.decode(words).split())

    def _turn(self, turn: list[Message], placeholders: Placeholders) -> list[Token]:
        opening, uses, values = self.opening(turn[0].role), list[tuple[int, Use]](), list[str]()
        for message in turn:
            if opening.is_recommenders and message.strategy in self.strategies:
                uses.append((self.strategies[message.strategy], Use.STRATEGY))
            text, hidden = placeholders.hide(message)
            uses += [(id, Use.WORD) for id in self._ids(f" {text}")]
            values += hidden
        uses.append((self.end, Use.WORD))
        if values:
            listed = self._ids(f"{_VALUES} {'; '.join(dict.fromkeys(values))}{_END}")
            uses += [(id, Use.GIVEN) for id in listed]
        return [opening, *(Token(id, opening.is_recommenders, use) for id, use in uses)]

    def _ids(self, text: str) -> list[int]:
        return list(self._tokenizer(text, add_special_tokens=False, verbose=False)["input_ids"])


class _BySpeaker(nn.Module):
    """A layer in two copies, one for the seeker's tokens and one for the recommender's."""

    def __init__(self, layer: nn.Module, is_recommenders: Callable[[], Tensor]) -> None:
        super().__init__()
        self.seeker, self.recommender = layer, deepcopy(layer)
        self._is_recommenders = is_recommenders

    def forward(self, tokens: Tensor) -> Any:
        if (is_recommenders := self._is_recommenders()).all():
            return self.recommender(tokens)
        of_recommender = self.recommender(tokens[:, is_recommenders])
        width = of_recommender.shape[2]
        states = of_recommender.new_zeros(len(tokens), len(is_recommenders), width)
        states[:, is_recommenders] = of_recommender
        states[:, ~is_recommenders] = self.seeker(tokens[:, ~is_recommenders])
        return states


class Speakers(nn.Module):
    """The seeker's and the recommender's GPT-2 as one model, in which each layer is doubled.

    One pass gives the same result as two models that take turns on a shared cache, but faster.
    """

    def __init__(self, weights: Weights, script: Script) -> None:
        super().__init__()
        with loading(weights):
            if (kind := AutoConfig.from_pretrained(weights.location).model_type) != "gpt2":
                raise InputError(f"inspired needs a GPT-2, and {weights.name} is a {kind}.")
            self.model = AutoModel.from_pretrained(weights.location, dtype=torch.float32)
        self.model.to(torch.get_default_device())
        self.n_places: int = self.model.config.n_positions
        embeddings = self.model.resize_token_embeddings(len(script), mean_resizing=False).weight
        for token, spelling in script.spellings.items():
            embeddings.data[token] = embeddings.data[spelling].mean(0)
        self._is_recommenders = torch.ones(1, dtype=torch.bool)
        for name, layer in list(self.model.named_modules()):
            if list(layer.parameters(recurse=False)):
                self.model.set_submodule(name, _BySpeaker(layer, lambda: self._is_recommenders))

    def states(self, ids: Tensor, is_recommenders: Sequence[bool], cache: Any = None) -> Tensor:
        """Compute the last layer's states. `is_recommenders` gives each position's speaker."""
        self._is_recommenders = torch.tensor(is_recommenders)
        cached = {cache_argument(self.model): cache, "use_cache": cache is not None}
        return cast(Tensor, self.model(input_ids=ids, **cached).last_hidden_state)

    def logits(self, states: Tensor, is_recommenders: bool = True) -> Tensor:
        embeddings = self.model.wte.recommender if is_recommenders else self.model.wte.seeker
        return nn.functional.linear(states, embeddings.weight)

    def losses(
        self, tokens: Sequence[Token], first: int = 1, smoothing: float = 0.0
    ) -> tuple[Tensor, Tensor]:
        """Return the loss and `Use` of each token from `first` on, except `Use.GIVEN` tokens."""
        ids, speakers, uses = (torch.tensor(column) for column in zip(*tokens, strict=True))
        states = self.states(ids[None], speakers.tolist())[0]
        is_scored = (uses != Use.GIVEN) & (torch.arange(len(ids)) >= first)
        losses = torch.zeros(len(ids))
        for speaker in (False, True):
            (places,) = (is_scored & (speakers == speaker)).nonzero(as_tuple=True)
            losses[places] = nn.functional.cross_entropy(
                self.logits(states[places - 1], speaker),
                ids[places],
                reduction="none",
                label_smoothing=smoothing,
            )
        return losses[is_scored], uses[is_scored]


_MOST_TOKENS, _MESSAGES_READ = 96, 3
ClassifierInput = tuple[str, str]
"""The text of the last messages, and the text of the reply to classify."""


class RecommendationClassifier(nn.Module):
    """Tells whether a reply's title is a new recommendation, or one that was named before."""

    def __init__(self, weights: Weights) -> None:
        super().__init__()
        with loading(weights):
            self._tokenizer = AutoTokenizer.from_pretrained(
                weights.location, truncation_side="left"
            )
            self.model = AutoModelForSequenceClassification.from_pretrained(
                weights.location, num_labels=2, dtype=torch.float32, ignore_mismatched_sizes=True
            )
        self.model.to(torch.get_default_device())

    def forward(self, readings: Sequence[ClassifierInput]) -> Tensor:
        tokens = self._tokenizer(
            list(readings), truncation=True, max_length=_MOST_TOKENS, padding=True
        )
        return cast(Tensor, self.model(**{k: torch.tensor(v) for k, v in tokens.items()}).logits)

    def recommends(self, reading: ClassifierInput) -> bool:
        return bool(self([reading])[0].argmax())


def classifier_input(context: Sequence[Message], template: str, names: Names) -> ClassifierInput:
    said = " ".join(Placeholders(names).hide(message)[0] for message in context[-_MESSAGES_READ:])
    return without_numbers(said), without_numbers(template)
