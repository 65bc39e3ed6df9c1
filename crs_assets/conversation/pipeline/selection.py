"""Which items a pipeline may offer under a conversation's conditions, or what stands in the way."""

from collections import defaultdict
from collections.abc import Iterable, Set
from dataclasses import dataclass

from crs_assets.conversation.pipeline.knowledge import Knowledge
from crs_assets.text.wishes.conditions import Condition, Conditions, Range


@dataclass(frozen=True)
class Selection:
    """The items that may be offered. Every one meets all of `conditions`."""

    items: Set[str]
    conditions: Conditions
    is_loosened: bool = False
    """Whether several wanted values of one attribute had to be taken as alternatives."""


def is_firm(condition: Condition) -> bool:
    """Whether a condition is a refusal, a limit or an audience, which only the person may lift."""
    is_a_limit = any(isinstance(option, Range) for option in condition.options)
    return condition.is_refused or bool(condition.audience) or is_a_limit


def selection_for(conditions: Conditions, used: Set[str], knowledge: Knowledge) -> Selection:
    """Find the items that meet the conditions, leaving out the `used` ones."""
    meeting = knowledge.index.meeting
    if items := meeting(conditions) - used:
        return Selection(items, conditions)
    loose = _as_alternatives(conditions, knowledge)
    if len(loose) < len(conditions) and (items := meeting(loose) - used):
        return Selection(items, loose, is_loosened=True)
    return Selection(set(), conditions)


def _as_alternatives(conditions: Conditions, knowledge: Knowledge) -> Conditions:
    """Join the wanted values of each attribute, and all wanted names, so that one is enough."""
    groups: dict[object, list[Condition]] = defaultdict(list)
    for condition in conditions:
        is_a_name = condition.attributes <= knowledge.lexicon.credits
        key = condition if is_firm(condition) else "names" if is_a_name else condition.attributes
        groups[key].append(condition)
    return tuple(
        Condition.any_of(option for each in group for option in each.options)
        if len(group) > 1
        else group[0]
        for group in groups.values()
    )


def without(conditions: Iterable[Condition], left_out: Condition | None) -> Conditions:
    return tuple(condition for condition in conditions if condition != left_out)


def obstacle_among(conditions: Conditions, used: Set[str], knowledge: Knowledge) -> Condition:
    """Choose the condition to blame when nothing fits: the least vital one whose loss helps."""

    def is_met(some: Conditions) -> bool:
        return bool(selection_for(some, used, knowledge).items)

    def rank(condition: Condition) -> tuple[bool, ...]:
        helps, is_possible = is_met(without(conditions, condition)), is_met((condition,))
        is_the_kind = knowledge.lexicon.kind in condition.attributes
        return not helps, is_possible, bool(condition.audience), condition.is_refused, is_the_kind

    return min(conditions, key=rank)
