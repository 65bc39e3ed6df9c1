"""Chooses whether to recommend, ask, answer, explain or close, and has the sentences for that."""

from collections.abc import Iterator, Sequence
from enum import StrEnum
from typing import NamedTuple

from crs_assets.catalog.graph import CAST, DECADE, DIRECTOR, GENRE
from crs_assets.catalog.titles import listed
from crs_assets.conversation.pipeline.interfaces import Act, Conversation, QuestionTopic, Reaction
from crs_assets.conversation.pipeline.knowledge import Knowledge
from crs_assets.conversation.pipeline.understanding.state import State
from crs_assets.text.constraints import PEOPLE, YEARS, Constraints, family_of

QUESTIONS = {
    GENRE: "Which genre would you like?",
    DECADE: "Which decade should it be from?",
    CAST: "Is there an actor whom you would like to see?",
    DIRECTOR: "Is there a director or an author whose work you would like?",
}


def question_about(relation: str) -> str:
    return QUESTIONS.get(relation, f"Which {relation} would you like?")


class Questions(NamedTuple):
    """The next question that the pipeline would ask, and whether its last reply asked one."""

    next: str | None = None
    was_just_asked: bool = False


def questions_in(
    messages: Conversation, state: State, knowledge: Knowledge, asks: Sequence[str]
) -> Questions:
    """Find the next question: one that is not answered yet, and that the catalogue can use."""
    replies = [message["content"] for message in messages if message["role"] == "assistant"]
    wanted = {fact.relation for fact in state.constraints.wanted_facts}
    told = {DECADE if relation == YEARS else relation for relation in wanted}
    still_open = (
        question_about(relation)
        for relation in asks
        if relation not in told
        and relation in knowledge.graph.relations
        and not any(reply.endswith(question_about(relation)) for reply in replies)
    )
    askable = tuple(question_about(relation) for relation in asks)
    return Questions(next(still_open, None), any(reply.endswith(askable) for reply in replies[-1:]))


class Action(StrEnum):
    RECOMMEND = "recommend"
    ASK = "ask"
    ANSWER = "answer"
    EXPLAIN = "explain"
    CLOSE = "close"
    TALK = "talk"
    """The action of a trained generator's reply that recommends nothing."""


class Decision(NamedTuple):
    """The policy's action, with the fixed text that goes with it."""

    action: Action
    text: str = ""
    """The whole text of a question or a goodbye, or the preface to recommendations or an answer."""


def decide(
    state: State, knowledge: Knowledge, can_recommend: bool, knows_more: bool, questions: Questions
) -> Decision:
    """Choose what to do about the last message.

    `can_recommend` says whether the recommender has any input to go by. `knows_more` says whether
    some module may understand names and words that the catalogue lacks.
    """
    reading, lacking = state.reading, " ".join(_lacks(state, knowledge))

    def ask(question: str) -> Decision:
        return Decision(Action.ASK, f"{lacking} {question}".strip())

    def recommend() -> Decision:
        return ask(questions.next) if questions.next else Decision(Action.RECOMMEND, lacking)

    # "No" or "I don't mind" is an answer to such a question, and no reason to stop.
    if questions.was_just_asked and reading.act not in (Act.LEAVING, Act.QUESTION):
        return recommend()
    if reading.act is Act.LEAVING or _is_done(state):
        return Decision(Action.CLOSE, GOODBYE)
    if reading.is_unclear:
        return ask(WHICH_ONE.format(len(state.context.offered)))
    if reading.act is Act.QUESTION:
        if not (reading.opinions or reading.people or reading.unknown_titles):
            return ask(WHICH_TITLE)
        asks_why = QuestionTopic.WHY in reading.topics
        return Decision(Action.EXPLAIN if asks_why else Action.ANSWER, lacking)
    is_stuck = state.unmet or reading.unread or _brings_only_the_unknown(state)
    if is_stuck and not (knows_more and can_recommend):
        return ask(SOMETHING_ELSE)
    is_idle = reading.act in (Act.GREETING, Act.OTHER)
    if is_idle and (state.all_offered or not can_recommend):
        opening = HELLO if reading.act is Act.GREETING else NOT_UNDERSTOOD
        question = WHAT_NEXT if state.all_offered else what_do_you_like(knowledge)
        return ask(f"{opening} {question}")
    if reading.act is Act.REACTION and state.all_offered and _only_comments(state):
        is_sorry = reading.reaction is Reaction.COMPLAINT
        return ask(WHAT_IS_WRONG if is_sorry else WHAT_NEXT)
    is_open = not reading.wish and not reading.starts_over
    # Someone who has been asked once and still names no wish gets the best known items.
    insists = reading.act is Act.REQUEST and state.n_requests > 1 and is_open
    if can_recommend or insists or (state.all_offered and is_open):
        return recommend()
    return ask(questions.next or what_do_you_like(knowledge))


def _is_done(state: State) -> bool:
    """Whether the person has picked an item, or says no when asked about more."""
    reading = state.reading
    declines = reading.reaction is Reaction.NO and state.was_asked
    has_chosen = reading.reaction is Reaction.LIKE and reading.has_chosen
    return reading.act is Act.REACTION and bool(state.all_offered) and (declines or has_chosen)


def _brings_only_the_unknown(state: State) -> bool:
    reading = state.reading
    has_more = reading.opinions or reading.constraints or reading.has_subject
    return bool(reading.unknown_titles or reading.has_unknown_subject) and not has_more


def _only_comments(state: State) -> bool:
    """Whether a reaction gives no reason to offer other items."""
    reading = state.reading
    if reading.reaction is Reaction.YES:
        return not state.was_asked
    if reading.reaction is Reaction.NO:  # After an answer, it does not turn down the list.
        return bool(state.context.focus)
    return reading.reaction in (Reaction.NOTED, Reaction.COMPLAINT) and not reading.constraints


HELLO = "Hello!"
GOODBYE = "Enjoy, and goodbye!"
NOT_UNDERSTOOD = "I can only recommend from my catalogue, and tell you what it says of a title."
SOMETHING_ELSE = "What else could I go by?"
WHICH_TITLE = "Which title do you mean?"
WHICH_ONE = "Which one do you mean? Give its title, or its number from 1 to {}."
WHAT_NEXT = "Shall I suggest more? You can also ask about one of these, or change your wish."
WHAT_IS_WRONG = "Sorry, I go only by what the catalogue says. What should be different?"
BY_POPULARITY = "I went by what is best known."
PARTLY_MET = "Too few have all that you asked for, so some have only part of it."
_RELEASES = {GENRE: "“any genre”", YEARS: "“any year”", PEOPLE: "“any actor”"}


def what_do_you_like(knowledge: Knowledge) -> str:
    ways = {
        "a title that you liked": True,
        "a genre": knowledge.has_any("genres"),
        "an actor": knowledge.has_any("cast"),
        "a decade": any(knowledge.catalog.years),
    }
    return f"What are you in the mood for? Tell me {listed([w for w in ways if ways[w]], 'or')}."


def nothing_new(constraints: Constraints) -> str:
    if not constraints.wanted:
        return "I found nothing new to suggest. Tell me more of your taste: what else did you like?"
    families = {family_of(fact) for fact in constraints.wanted_facts}
    ways = [words for family, words in _RELEASES.items() if family in families]
    return (
        f"I have nothing more that fits {constraints.described}. What else would do? "
        f"You can say {listed(ways, 'or')}."
    )


def _lacks(state: State, knowledge: Knowledge) -> Iterator[str]:
    """Yield the sentences that tell which parts of a request the catalogue cannot serve."""
    if titles := state.reading.unknown_titles:
        yield f"I can't find {listed([f'“{title}”' for title in titles], 'or')} in the catalogue."
    if reason := state.reading.unread:
        yield f"I cannot do that, since the catalogue {reason}."
    if state.reading.has_unknown_subject:
        yield _why_not_searched(knowledge)
    if state.unmet:
        yield _why_unmet(state.unmet, knowledge)
    if state.dropped:
        yield f"Nothing fits your earlier wish too, so I dropped it: {state.dropped.described}."


def _why_not_searched(knowledge: Knowledge) -> str:
    if knowledge.terms:
        return "Some of your words are in none of the catalogue's summaries."
    if knowledge.has_any("cast"):
        return "The catalogue has no summaries, so I cannot search by subject."
    return "The catalogue has no summaries or cast lists, so I cannot search by subject or actor."


def _why_unmet(unmet: Constraints, knowledge: Knowledge) -> str:
    families = set(map(family_of, unmet.wanted_facts))
    is_about_cast = any(fact.relation == CAST for fact in unmet.wanted_facts)
    if PEOPLE in families and is_about_cast and not knowledge.has_any("cast"):
        lacks = "cast lists" if knowledge.has_any("director") else "cast lists or directors"
        return f"The catalogue has no {lacks}, so I cannot look for {unmet.described}."
    told = f"The catalogue has nothing that fits {unmet.described}."
    years = knowledge.catalog.sorted_years
    if families == {YEARS}:
        return f"{told} It {f'covers {years[0]} to {years[-1]}' if years else 'has no years'}."
    lacks_genres = GENRE in families and not knowledge.has_any("genres")
    return f"{told} It has no genres." if lacks_genres else told
