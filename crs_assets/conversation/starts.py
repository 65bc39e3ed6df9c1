"""Where a simulated conversation starts: a real context, what the user wants, and who they are."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice, takewhile
from pathlib import Path
from random import Random
from typing import Any

import polars as pl

from crs_assets.catalog.attributes import attributes_of, column_of, in_words
from crs_assets.catalog.graph import DECADE, KNOWLEDGE_GRAPH, KnowledgeGraph
from crs_assets.catalog.items import Catalog
from crs_assets.catalog.roles import has_a_lead
from crs_assets.catalog.titles import listed, split_year
from crs_assets.conversation.users import ANSWERS, Wish
from crs_assets.core.readers.files import json_lines
from crs_assets.errors import InputError, Skipped, suggestion
from crs_assets.llm.prompts import Messages
from crs_assets.study.components.queries import MASK, Example
from crs_assets.text.named_targets import names_any

_MOST_LIKES_TOLD, _MOST_ACTORS = 5, 3


@dataclass(frozen=True)
class Start:
    """The opening of one simulated conversation: a real context, and the targets to find."""

    case_index: int
    dialogue_id: str
    context: Messages
    targets: list[str]
    """The case's targets that the context does not name, by the ids that are scored."""
    asked_by: str | None = None
    drawn_as: int = 0
    """How many cases were drawn before this one. More `cases` do not change it."""

    @property
    def unit(self) -> str:
        """The group within which cases are not independent: the user, or else the dialogue."""
        return self.asked_by or self.dialogue_id


def starts_of(cases: Sequence[Example], catalog: Catalog, count: int, seed: int) -> list[Start]:
    """Draw up to `count` cases that have a target which their context does not name."""
    starts = (_start(case, catalog) for case in Random(seed).sample(cases, len(cases)))
    if not (drawn := list(islice((start for start in starts if start.targets), count))):
        raise Skipped("Every case names its targets already, so there is nothing to find.")
    numbered = (replace(start, drawn_as=number) for number, start in enumerate(drawn))
    return sorted(numbered, key=lambda start: start.case_index)


def _start(case: Example, catalog: Catalog) -> Start:
    """Cut a dialogue before its first target. A dialogue without text opens with its likes."""
    context = list(takewhile(lambda message: not MASK.search(message["content"]), case.messages))
    context = [message for message in context if message["content"].strip()]
    if not context and case.liked:
        titles = [catalog.title(item) for item in case.liked[-_MOST_LIKES_TOLD:]]
        context = [{"role": "user", "content": f"I liked {listed(titles)}."}]
    texts, known = [message["content"] for message in context], catalog.scored_as
    named = {known[item] for item in case.mentioned}
    unnamed = dict.fromkeys(known[item] for item in case.targets if known[item] not in named)
    hidden = [item for item in unnamed if not names_any([item], texts, catalog)]
    return Start(case.index, case.dialogue_id, context, hidden, case.asked_by)


class Wishes:
    """Describes targets by the attributes that a simulated user knows, and by no title."""

    def __init__(
        self, catalog: Catalog, metadata: pl.DataFrame, edges: pl.DataFrame, knows: list[str] | None
    ) -> None:
        """By default the user `knows` the decade, and each attribute that describes the items."""
        attributes = {each.relation: each for each in attributes_of(metadata)}
        describing = [DECADE, *(name for name, each in attributes.items() if each.is_a_relation)]
        # The ledger's prompts have the attributes with an answer of their own in that order.
        usual = sorted(describing, key=[*ANSWERS, *describing].index)
        self._catalog, self._known = catalog, usual if knows is None else knows
        in_graph = {*describing, *edges["relation"].unique()}
        for name in (name for name in self._known if name not in {*in_graph, *attributes}):
            hint = suggestion(name, sorted({*in_graph, *attributes}))
            raise InputError(f"simulation.knows: the items have no attribute '{name}'. {hint}")
        others = [
            {"item_id": item, "relation": name, "value": value, "place": 1}
            for name in self._known
            if name not in in_graph
            for item, cell in column_of(metadata, attributes[name]).values.items()
            for value in attributes[name].names_in(cell)
        ]
        self._graph = KnowledgeGraph(pl.concat([edges, KNOWLEDGE_GRAPH.frame(others)]))

    def wish_for(self, targets: Sequence[str]) -> Wish:
        """Kinds, such as genres, that all targets share are joined by "and", all else by "or"."""
        titles = {split_year(self._catalog.title(item))[0].casefold() for item in targets}
        wish = {}
        for relation in self._known:
            most = _MOST_ACTORS if has_a_lead(relation) else None
            by_target = [self._graph.values_of(item, relation)[:most] for item in targets]
            found = dict.fromkeys(value for of_target in by_target for value in of_target)
            # A single's album, for one, has the song's own title.
            values = [value for value in found if value.casefold() not in titles]
            shared = [value for value in values if all(value in each for each in by_target)]
            if values:
                is_shared = relation == self._graph.kind and shared
                wish[relation] = listed(shared) if is_shared else listed(values, "or")
        return wish


class Persona(dict[str, Any]):
    """One record of a file of personas. As text, it is its only value, or a line for each field."""

    def __str__(self) -> str:
        said = {name: words for name, value in self.items() if (words := _in_words(value).strip())}
        lines = (words if len(self) == 1 else f"{name}: {words}" for name, words in said.items())
        return "\n".join(lines)


def _in_words(value: Any) -> str:
    return in_words(list(map(str, value)) if isinstance(value, list) else value)


def read_personas(path: Path) -> list[Persona]:
    """Read a persona from each JSON object of a file, with whichever fields it has."""
    records = (Persona(record) for _, record in json_lines(path))
    if not (personas := list(filter(str, records))):
        raise InputError(f'{path} has no persona. Write one a line, as in {{"persona": "Curt."}}.')
    return personas
