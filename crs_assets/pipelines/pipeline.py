"""A linker, a recommender and a generator, called in turn for each message."""

import os
import time
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Any

from crs_assets.errors import InputError
from crs_assets.hardware import configure_libraries
from crs_assets.pipelines import saving
from crs_assets.pipelines.exclusions import already_named, of_unwanted_genres
from crs_assets.pipelines.folder import read_manifest
from crs_assets.pipelines.generators import ModelGenerator, TemplateGenerator, suggesting
from crs_assets.pipelines.grounding import GroundingCheck, filled
from crs_assets.pipelines.interfaces import (
    SLOT,
    Conversation,
    Generator,
    Linker,
    Recommendation,
    Recommender,
    Span,
    Turn,
)
from crs_assets.pipelines.linkers import ModelLinker, RuleLinker
from crs_assets.pipelines.messages import checked
from crs_assets.pipelines.reasons import with_reasons
from crs_assets.pipelines.recommenders import StudyRecommender
from crs_assets.pipelines.saved import SavedPipeline
from crs_assets.storage.home import Home
from crs_assets.study.pipelines import RULES, TEMPLATE, Arguments, PipelineSpec

_NOTHING = "I found nothing new to suggest. Tell me more of your taste, or of titles you liked."


def load_pipeline(source: str | os.PathLike[str], *, trusted: bool = False) -> "Pipeline":
    """Load a saved pipeline from a folder, or by its name on the Hugging Face hub.

    One from the hub must be `trusted` if it runs code of its own or calls a server.
    """
    configure_libraries()
    is_local = Path(source).expanduser().is_dir()
    folder = Path(source).expanduser().resolve() if is_local else saving.downloaded(str(source))
    manifest = read_manifest(folder, is_local or trusted)
    return Pipeline(SavedPipeline(folder, manifest, Home.from_environment()), manifest.pipeline)


@dataclass
class _Timeline:
    started: float = field(default_factory=time.perf_counter)
    spans: list[Span] = field(default_factory=list)

    def note(self, module: str, start: float, given: Any, output: Any) -> None:
        seconds = time.perf_counter() - start
        self.spans.append(Span(module, start - self.started, seconds, given, output))


@dataclass(frozen=True)
class Pipeline:
    """A conversational recommender. It keeps no conversation, so it can serve many at once."""

    _saved: SavedPipeline
    _spec: PipelineSpec
    _own: Mapping[str, Any] = field(default_factory=dict)

    @property
    def arguments(self) -> dict[str, Any]:
        return {name: getattr(self._spec, name) for name in Arguments.model_fields}

    @property
    def notice(self) -> str | None:
        """What must be said of the data behind it."""
        return self._saved.manifest.notice

    def with_arguments(self, **arguments: Any) -> "Pipeline":
        return replace(self, _spec=self._spec.with_arguments(arguments))

    def with_modules(
        self,
        *,
        linker: Linker | None = None,
        recommender: Recommender | None = None,
        generator: Generator | None = None,
    ) -> "Pipeline":
        given = {"linker": linker, "recommender": recommender, "generator": generator}
        return replace(self, _own={**self._own, **{k: v for k, v in given.items() if v}})

    def save(self, folder: str | os.PathLike[str]) -> None:
        if self._own:
            raise InputError("A module from `with_modules` cannot be saved. Add it after loading.")
        saving.copy(self._saved, self._spec, Path(folder).expanduser())

    def recommend(self, messages: str | Conversation) -> list[Recommendation]:
        """Recommend items for a conversation, without writing a reply."""
        return list(self._recommended(checked(messages), _Timeline()).recommendations)

    def reply(self, messages: str | Conversation) -> Turn:
        return deque(self.stream(messages), maxlen=1)[0]

    def stream(self, messages: str | Conversation) -> Iterator[Turn]:
        """Yield the turn as it grows: first the recommendations, and then the reply's text."""
        messages, timeline = checked(messages), _Timeline()
        if (
            self._has_slow_start
            and (preview := self._previewed(messages, timeline)).recommendations
        ):
            yield preview
        yield (turn := self._recommended(messages, timeline))
        if turn.recommendations:
            yield from self._written(messages, turn, timeline)
        else:
            yield replace(turn, text=_NOTHING)

    def warm_up(self) -> None:
        """Loads all that the first recommendations need, and no language model."""
        self._previewed(checked(f"I liked {self._saved.catalog.titles[0]}."), _Timeline())

    @property
    def _has_slow_start(self) -> bool:
        is_slow = self._spec.linker != RULES or StudyRecommender(self._saved, self._spec).is_slow
        return is_slow and "recommender" not in self._own

    def _module(self, role: str) -> Any:
        saved, spec = self._saved, self._spec
        built_in = {
            "linker": (RuleLinker if spec.linker == RULES else ModelLinker)(saved, spec),
            "recommender": StudyRecommender(saved, spec),
            "generator": TemplateGenerator(spec)
            if spec.generator == TEMPLATE
            else ModelGenerator(saved, spec),
        }
        return self._own.get(role, built_in[role])

    def _previewed(self, messages: Conversation, timeline: _Timeline) -> Turn:
        quick = self.with_modules(
            linker=RuleLinker(self._saved, self._spec),
            recommender=StudyRecommender(self._saved, self._spec, is_preview=True),
        )
        start, turn = time.perf_counter(), quick._recommended(messages, _Timeline())
        timeline.note("preview", start, messages, [each.title for each in turn.recommendations])
        return replace(turn, timeline=tuple(timeline.spans), is_preview=True)

    def _recommended(self, messages: Conversation, timeline: _Timeline) -> Turn:
        saved, catalog, start = self._saved, self._saved.catalog, time.perf_counter()
        linked = self._module("linker").link(messages).items()
        attitudes = {catalog.scored_as[i]: value for i, value in linked if i in catalog.position}
        by_title = {catalog.title(item): value for item, value in attitudes.items()}
        timeline.note("linker", start, messages, by_title)
        start, excluded = time.perf_counter(), self._excluded(messages, attitudes)
        ranked = map(str, self._module("recommender").recommend(messages, attitudes, excluded))
        known = dict.fromkeys(
            catalog.scored_as[item] for item in ranked if item in catalog.position
        )
        items = list(islice(self._without_duplicates(known, excluded), self._spec.size))
        offered = with_reasons(items, messages, attitudes, saved)
        given = {"attitudes": by_title, "items excluded": len(excluded)}
        timeline.note("recommender", start, given, [each.title for each in offered])
        return Turn("", offered, attitudes, tuple(timeline.spans))

    def _without_duplicates(self, items: Iterable[str], excluded: set[str]) -> Iterator[str]:
        taken, saved = set[str](), self._saved
        for item in (item for item in items if item not in excluded and item not in taken):
            taken |= saved.detector.duplicates_of(saved.catalog.title(item))
            yield item

    def _excluded(self, messages: Conversation, attitudes: Mapping[str, int]) -> set[str]:
        same = self._saved.catalog.scored_as
        named = {same[item] for item in already_named(messages, self._saved) if item in same}
        avoided = of_unwanted_genres(messages, self._saved) if self._spec.heeds_genres else set()
        titles = map(self._saved.catalog.title, named)
        return named.union(avoided, attitudes, *map(self._saved.detector.duplicates_of, titles))

    def _written(self, messages: Conversation, turn: Turn, timeline: _Timeline) -> Iterator[Turn]:
        offered, generator, has_slots = turn.recommendations, self._module("generator"), self._fills
        shown = [Recommendation("", SLOT)] * len(offered) if has_slots else offered
        liked = {item for item, attitude in (turn.attitudes or {}).items() if attitude > 0}
        grounding = GroundingCheck(messages, offered, liked, self._saved.detector)
        start, draft = time.perf_counter(), ""
        for draft in generator.write(messages, shown):
            so_far = grounding.of(filled(draft, offered), is_whole=False).text
            if so_far != turn.text:
                yield (turn := replace(turn, text=so_far))
        is_model = isinstance(generator, ModelGenerator)
        given = generator.prompt(messages, shown) if is_model else [each.title for each in shown]
        timeline.note("generator", start, given, draft)
        start, grounded = time.perf_counter(), grounding.of(filled(draft, offered), is_whole=True)
        added = "" if grounded.names_an_offer else suggesting(offered)
        outcome = {"kept": grounded.text, "struck": grounded.struck, "added": added}
        timeline.note("fill and check" if has_slots else "check", start, draft, outcome)
        yield replace(turn, text=f"{grounded.text} {added}".strip(), timeline=tuple(timeline.spans))

    @property
    def _fills(self) -> bool:
        return self._spec.kind == "fill-blank"
