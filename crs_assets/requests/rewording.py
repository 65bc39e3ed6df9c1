"""Checks a language model's rewording of a request.

It compares the names in the two texts by their spelling, and uses no tagger: the cases of a study
must not depend on a system that they test.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any

from crs_assets.catalog.graph import KnowledgeGraph
from crs_assets.catalog.items import Catalog, metadata_table
from crs_assets.core.needs import Derived
from crs_assets.llm.replies import Reply
from crs_assets.study.components.assets import CATALOG, KNOWLEDGE_GRAPH, POPULARITY
from crs_assets.text.sentiment import without_titles
from crs_assets.text.title_finder import TitleFinder
from crs_assets.text.wishes.items import ItemIndex
from crs_assets.text.wishes.lexicon import Lexicon, key_of
from crs_assets.text.wishes.periods import dates_in
from crs_assets.text.words import has_words_of, is_everyday


class RewordingCheck:
    """Finds the titles, names, values and dates that a rewording has lost or added."""

    def __init__(
        self, graph: KnowledgeGraph, catalog: Catalog, popularity: Mapping[str, int]
    ) -> None:
        self._graph, self._catalog, self._finder = graph, catalog, TitleFinder(catalog, popularity)

    def faults(self, request: Mapping[str, Any], reply: Reply) -> Iterator[str]:
        """Yield what a rewording got wrong. It does not compare the two texts' meaning."""
        texts = request["text"], reply.text or ""
        old, new = (re.sub(r"['\u2019]s\b", " ", text) for text in texts)
        title, conditions = self._catalog.plain_title, request["conditions"]
        before, after = self._spelt_in(old), self._spelt_in(new)
        if reply.status != "ok":
            yield f"the reply is {reply.status}"
        titles = (title(item) for condition in conditions for item in condition["via"])
        if _is_only_in(old, new, titles):
            yield "a title is lost"
        if before - after:
            yield "a condition is lost"
        hidden = (condition["value"].split()[-1] for condition in conditions if condition["via"])
        if _is_only_in(new, old, [*map(title, request["answers"]), *hidden]):
            yield "an answer is leaked"
        if after - before:
            yield "an attribute is added"

    def _spelt_in(self, text: str) -> set[object]:
        spelt = ((a, b) for a, b, kind in self._lexicon.spotted(text) if kind == "name")
        names = [(a, b) for a, b in spelt if " " in text[a:b] or _is_a_lone_name(text[a:b])]
        titles = self._finder.mentions(without_titles(text, names), lenient=True)
        rest = without_titles(text, [*names, *titles])
        return {
            *(key_of(text[start:end]) for start, end in names),
            *(title.items[0] for title in titles),
            *(facts[0] for *_, facts in self._lexicon.values_in(rest)),
            *dates_in(rest),
        }

    @cached_property
    def _lexicon(self) -> Lexicon:
        return Lexicon(ItemIndex(self._catalog, metadata_table(self._catalog, {}), self._graph))


def _is_a_lone_name(word: str) -> bool:
    return not word.islower() and not is_everyday(word.lower())


def _is_only_in(text: str, other: str, names: Iterable[str]) -> bool:
    return any(has_words_of(name, text) and not has_words_of(name, other) for name in names)


REWORDING_CHECK = Derived(RewordingCheck, KNOWLEDGE_GRAPH, CATALOG, POPULARITY)
