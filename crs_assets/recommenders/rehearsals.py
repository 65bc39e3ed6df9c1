"""How a subject lets `crs plan` count the calls of an asset whose parts are conversations."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from crs_assets.core.builder import Builder
from crs_assets.core.step import Node, Step
from crs_assets.core.storage.store import Part
from crs_assets.llm.asking import Plan
from crs_assets.recommenders.dry_run import DryRun
from crs_assets.recommenders.speakers import OwnSpeaker
from crs_assets.study.subjects import defined_by_subjects


@dataclass(frozen=True)
class Rehearsal:
    """An asset of conversations between classes. Its table has the column `steps`."""

    step: Step
    speakers: Callable[[Any, Part], Mapping[str, OwnSpeaker]]
    """Gives the classes that talk in one part, by their names in messages."""
    rehearse: Callable[[Builder, Part, Plan, int | None], DryRun]
    """Holds one part's conversations without buying a reply, or only that of one case."""
    method: str
    """What a plan says about the count."""

    def models(self, study: Any, part: Part) -> list[str]:
        """List the keys of the live models that one part's speakers may call."""
        speakers = self.speakers(study, part).values()
        return list(dict.fromkeys(key for each in speakers for key in each.live_models(study)))


class RehearsedPart(NamedTuple):
    rehearsal: Rehearsal
    node: Node
    speakers: Mapping[str, OwnSpeaker]
    models: list[str]
    """The keys of the live models that the speakers may call."""


def rehearsed_parts(builder: Builder, wanted: Collection[Node]) -> Iterator[RehearsedPart]:
    """Yield each wanted part of an asset that has a rehearsal."""
    for rehearsal in defined_by_subjects(Rehearsal):
        for part in builder.graph.parts(rehearsal.step):
            if (node := (rehearsal.step, part)) in wanted:
                speakers = rehearsal.speakers(builder.study, part)
                models = rehearsal.models(builder.study, part)
                yield RehearsedPart(rehearsal, node, speakers, models)


def parts_to_rehearse(builder: Builder, wanted: Collection[Node]) -> list[RehearsedPart]:
    """List those of the parts that a run would make."""
    return [
        each
        for each in rehearsed_parts(builder, wanted)
        if not (builder.fresh(*each.node) or builder.migration.has(*each.node))
    ]
