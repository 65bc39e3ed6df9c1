"""CRAG's first step: a language model lists the titles, which are then matched in two ways."""

from collections.abc import Iterator, Sequence
from functools import cached_property, partial

from rapidfuzz import fuzz, process

from crs_assets.catalog.attitudes import Attitudes, attitudes_in
from crs_assets.catalog.items import Catalog
from crs_assets.catalog.linking import linker_of, name_of
from crs_assets.catalog.spotting import Spotter
from crs_assets.catalog.titles import split_year
from crs_assets.llm.protocol import Reply
from crs_assets.ranking import crag_wording as wording
from crs_assets.ranking.answer_lines import read_line
from crs_assets.ranking.trails import Ask, Question, Trail, outcome_of, take_step
from crs_assets.retrieval.lexical import Bm25, terms_of

_ALIKE_FROM = 80
_MOST_OPTIONS = 5


class TitleMatcher:
    def __init__(self, catalog: Catalog, spotter: Spotter) -> None:
        self._catalog, self.spotter, self._linker = catalog, spotter, linker_of(catalog)

    def link(self, trails: Sequence[Trail], ask: Ask) -> list[Attitudes]:
        found: list[Attitudes] = [{} for _ in trails]
        disputes: list[Question] = []
        questions = (
            Question(
                trail,
                wording.link_prompt(trail.messages),
                partial(self._read, trail, attitudes, disputes),
                self._likely_reply(trail),
            )
            for trail, attitudes in zip(trails, found, strict=True)
        )
        take_step("link", questions, ask)
        take_step("match", disputes, ask)
        return found

    def options(self, written: str) -> tuple[list[str], bool]:
        """The items that a title may be, and whether the first is beyond dispute."""
        if (link := read_line(written, self._linker).link).items:
            return list(link.items[:_MOST_OPTIONS]), link.item_id is not None
        by_letters, by_words = self._by_letters(written), self._by_words(written)
        options = list(dict.fromkeys(filter(None, (by_letters, by_words))))
        return options, by_letters is not None and by_letters == by_words

    def _read(
        self, trail: Trail, attitudes: Attitudes, disputes: list[Question], reply: Reply
    ) -> tuple[str, Attitudes]:
        if wording.says_none(reply.text or ""):
            return "ok", {}
        mentions = list(self._mentions(reply.text or ""))
        for written, attitude in mentions:
            options, is_sure = self.options(written)
            if is_sure:
                attitudes[options[0]] = attitude or 0
            elif options:
                disputes.append(self._dispute(trail, written, options, attitudes, attitude or 0))
        is_whole = reply.status == "ok" and all(value is not None for _, value in mentions)
        return outcome_of(len(mentions), len(mentions) + (not is_whole) or 1), dict(attitudes)

    def _mentions(self, text: str) -> Iterator[tuple[str, int | None]]:
        """A line without an attitude counts only if it plainly is a title."""
        for written, attitude in dict(wording.read_mentions(text)).items():
            if attitude is not None or read_line(written, self._linker).link.item_id:
                yield written, attitude

    def _dispute(
        self, trail: Trail, written: str, options: list[str], attitudes: Attitudes, attitude: int
    ) -> Question:
        def read(reply: Reply) -> tuple[str, Attitudes]:
            number = wording.read_choice(reply.text or "", len(options))
            attitudes.update(chosen := {options[number - 1]: attitude} if number else {})
            return "malformed" if number is None else "ok", chosen

        titles = list(map(self._catalog.title, options))
        return Question(trail, wording.choice_prompt(trail.messages, written, titles), read)

    def _by_letters(self, written: str) -> str | None:
        name = name_of(split_year(written)[0])
        best = process.extractOne(name, self._names, scorer=fuzz.ratio, score_cutoff=_ALIKE_FROM)
        return self._catalog.ids[best[2]] if best else None

    def _by_words(self, written: str) -> str | None:
        (scores,) = self._words.match(terms_of([split_year(written)[0]]))
        return self._catalog.ids[int(scores.argmax())] if scores.any() else None

    def _likely_reply(self, trail: Trail) -> str:
        found = attitudes_in(trail.messages, self.spotter).items()
        return "\n".join(f"{self._catalog.title(item)} | {value}" for item, value in found)

    @cached_property
    def _names(self) -> list[str]:
        return [name_of(split_year(title)[0]) for title in self._catalog.titles]

    @cached_property
    def _words(self) -> Bm25:
        return Bm25(self._names)
