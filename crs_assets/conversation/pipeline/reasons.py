"""The reason on an item's card: what the item has in common with a person's wishes and likes.

It is read from the metadata, and is not the recommender's motive.
"""

from collections.abc import Iterator

from crs_assets.catalog.attributes import in_words
from crs_assets.catalog.graph import AUTHOR, CAST, DIRECTOR, Fact
from crs_assets.catalog.titles import listed
from crs_assets.conversation.pipeline.knowledge import Knowledge
from crs_assets.conversation.pipeline.understanding.state import State
from crs_assets.conversation.pipeline.understanding.wishes import mentioning
from crs_assets.text.wishes.conditions import SUBJECT, YEAR, YES, Condition, Option, Range

_OF_A_MAKER, _OF_THE_CAST = 200, 100
"""What a shared name weighs, where each shared genre weighs 1."""


def reason_for(item: str, state: State, knowledge: Knowledge) -> str:
    """Write what an item shares with the wishes and likes. It is empty if there is nothing."""
    wanted = [condition for condition in state.wishes.conditions if not condition.is_refused]
    wanted += map(mentioning, state.wishes.subjects)
    options = {option for condition in wanted for option in condition.options}
    liked = [i for i in reversed(state.attitudes) if state.attitudes[i] > 0 and i != item]
    likenesses = (_likeness(item, other, options, knowledge) for other in liked)
    _, likeness = max(likenesses, key=lambda weighted: weighted[0], default=(0, ""))
    met = dict.fromkeys(words for each in wanted for words in _met(item, each, knowledge))
    asked = ", ".join(words for words in met if words.lower() not in likeness.lower())
    sentences = filter(None, [asked and f"{asked}, as you asked.", likeness])
    return " ".join(sentence[0].upper() + sentence[1:] for sentence in sentences)


def how_it_was_ranked(state: State, knowledge: Knowledge, is_stand_in: bool) -> str:
    """Write the reason for an item that shares nothing with the wishes and likes."""
    if is_stand_in:
        return "One of the best known." if knowledge.has_popularity else "Next in the catalogue."
    for item in (item for item in reversed(state.attitudes) if state.attitudes[item] > 0):
        return f"Ranked high for someone who likes {knowledge.catalog.title(item)}."
    return "Ranked high by the recommender."


def _met(item: str, condition: Condition, knowledge: Knowledge) -> Iterator[str]:
    for option in condition.options:
        if knowledge.index.meets(item, Condition((option,))):
            words = _in_words(item, option, knowledge)
            yield f"for {condition.audience} ({words})" if condition.audience else words
            return


def _in_words(item: str, option: Option, knowledge: Knowledge) -> str:
    relation, lexicon = option.relation, knowledge.lexicon
    described = Condition((option,)).described
    if relation == YEAR:
        return f"from {described}"
    if isinstance(option, Range):
        return f"{relation} {in_words(knowledge.index.numbers[relation][item])}"
    if relation in (lexicon.kind, SUBJECT) or option.value == YES:
        return described
    if relation in _makers(knowledge):
        return f"by {described}"
    is_cast = relation in lexicon.relations_of(CAST)
    return f"with {described}" if is_cast else f"{relation} {described}"


def _makers(knowledge: Knowledge) -> list[str]:
    lexicon = knowledge.lexicon
    return [*lexicon.makers, *lexicon.relations_of(DIRECTOR), *lexicon.relations_of(AUTHOR)]


def _likeness(item: str, other: str, wanted: set[Option], knowledge: Knowledge) -> tuple[int, str]:
    """Weigh and describe what two items share."""
    values_of, like = knowledge.index.values_of, f", like {knowledge.catalog.title(other)}."

    def shared(relations: list[str]) -> list[Fact]:
        facts = (Fact(r, value) for r in relations for value in values_of(item, r))
        return [fact for fact in facts if fact.value in values_of(other, fact.relation)]

    def names(facts: list[Fact]) -> str:
        return listed(list(dict.fromkeys(fact.value for fact in facts)))

    if makers := shared(_makers(knowledge)):
        return _OF_A_MAKER, f"By {names(makers)}{like}"
    if cast := shared(knowledge.lexicon.relations_of(CAST)):
        return _OF_THE_CAST, f"With {names(cast)}{like}"
    kinds = [fact for fact in shared(knowledge.relations_for("genre")) if fact not in wanted]
    return len(kinds), f"{names(kinds)}{like}" if kinds else ""
