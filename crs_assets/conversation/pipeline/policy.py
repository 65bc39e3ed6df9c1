"""Chooses whether to recommend, ask, answer, explain or close."""

from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

from crs_assets.catalog.titles import listed
from crs_assets.conversation.pipeline import questions
from crs_assets.conversation.pipeline.interfaces import Conversation
from crs_assets.conversation.pipeline.knowledge import Knowledge
from crs_assets.conversation.pipeline.questions import Expects
from crs_assets.conversation.pipeline.understanding.state import State
from crs_assets.text.wishes.reading import Reading

HELLO = "Hello!"
GOODBYE = "Enjoy, and goodbye!"
NO_WISH = (
    "I can only suggest items and say what the catalogue has on them. I found no wish in that."
)
_GOES_ON = frozenset({"more", "surprise", "unsure"})


class Action(StrEnum):
    RECOMMEND = "recommend"
    ASK = "ask"
    ANSWER = "answer"
    EXPLAIN = "explain"
    CLOSE = "close"
    TALK = "talk"
    """The action of a trained generator's reply that recommends nothing."""


class Decision(NamedTuple):
    """The policy's action, with the text of its question or its goodbye."""

    action: Action
    text: str = ""


def next_question(
    messages: Conversation, state: State, knowledge: Knowledge, asks: Sequence[str]
) -> str | None:
    """Find the first of `asks` that is neither asked nor told yet, and that the catalogue has."""
    replies = [message["content"] for message in messages if message["role"] == "assistant"]
    told = {name for c in state.wishes.conditions if not c.is_refused for name in c.attributes}
    for relation in asks:
        question = questions.question_about(relation)
        is_open = questions.attribute_of(relation) not in told
        is_new = not any(reply.endswith(question) for reply in replies)
        if is_open and is_new and relation in knowledge.index.graph.relations:
            return question
    return None


def decide(
    state: State, knowledge: Knowledge, can_recommend: bool, knows_more: bool, question: str | None
) -> Decision:
    """Choose what to do about the last message.

    `can_recommend` says whether the recommender has any input to go by, and `knows_more` whether
    some module may understand words that the catalogue lacks. `question` comes before any list.
    """
    reading, expects = state.reading, state.question.expects
    is_surprise = "surprise" in reading.signals
    recommend = _ask(question) if question and not is_surprise else Decision(Action.RECOMMEND)
    if reading.act == "question":
        return _on_a_question(state)
    # "No" or "I don't mind" is an answer to a question of `asks`, and no reason to stop.
    if expects is Expects.VALUE and reading.act != "leaving":
        return recommend
    if _is_done(state):
        return Decision(Action.CLOSE, _goodbye(reading, knowledge))
    moves_on = _has_a_usable_wish(reading) or not _GOES_ON.isdisjoint(reading.signals)
    if reading.is_unclear and not moves_on:
        return _ask(_which(state))
    if not moves_on and _brings_only_the_unmet(reading):
        return recommend if knows_more and can_recommend else _ask(questions.SOMETHING_ELSE)
    opening = questions.what_do_you_like(knowledge)
    if not moves_on and (comment := _comment(state, can_recommend, opening)):
        return _ask(comment)
    if "restart" in reading.signals and not can_recommend:
        return _ask(question or opening)
    # Someone who has been asked once and still names no wish gets the best known items.
    if can_recommend or moves_on or state.all_offered or expects is not Expects.NOTHING:
        return recommend
    return _ask(question or opening)


def _ask(text: str) -> Decision:
    return Decision(Action.ASK, text)


def _has_a_usable_wish(reading: Reading) -> bool:
    return bool(reading.edits or reading.subjects or reading.occasions)


def _brings_only_the_unmet(reading: Reading) -> bool:
    """Whether a message leaves nothing to go by. In "by X's composer", the title is no taste."""
    is_essential = any(wish.is_essential for wish in reading.unmet)
    has_a_taste = any(reading.opinions.values()) if is_essential else reading.opinions
    return bool(reading.unmet) and not has_a_taste


def _on_a_question(state: State) -> Decision:
    reading = state.reading
    compares = any(each.extreme for each in reading.asked)
    if reading.is_unclear or not (reading.opinions or reading.people or reading.unmet or compares):
        return _ask(_which(state))
    return Decision(Action.EXPLAIN if "why" in reading.topics else Action.ANSWER)


def _which(state: State) -> str:
    reading, n_offered = state.reading, len(state.context.offered)
    if reading.act == "reaction" and reading.signals == {"like"}:
        return f"Glad to hear it! {questions.WHICH_OR_MORE}"
    how = "Give its name" + (f", or its number from 1 to {n_offered}." if n_offered > 1 else ".")
    how += " You can also say “all of them”." if "seen" in reading.signals else ""
    return f"{questions.WHICH_ONE} {how}"


def _is_done(state: State) -> bool:
    """Whether the person leaves, takes an item, or says no when asked about more."""
    reading, question = state.reading, state.question
    if reading.act != "reaction" or not state.all_offered:
        return reading.act == "leaving"
    if not reading.signals.isdisjoint({"dislike", "seen", "complaint", "yes", *_GOES_ON}):
        return reading.signals >= {"yes", "chooses"}
    if "no" in reading.signals:
        return question.expects is Expects.CONSENT and not question.obstacle
    return not reading.signals.isdisjoint({"chooses", "thanks"})


def _goodbye(reading: Reading, knowledge: Knowledge) -> str:
    chosen = [item for item, attitude in reading.opinions.items() if (attitude or 0) > 0]
    if len(chosen) in (1, 2):
        return f"Good choice: {listed(list(map(knowledge.catalog.title, chosen)))}. {GOODBYE}"
    return f"You are welcome. {GOODBYE}" if "thanks" in reading.signals else GOODBYE


def _comment(state: State, can_recommend: bool, opening: str) -> str | None:
    """Write the reply to a message that gives no reason to offer other items, if it is one."""
    reading, signals, question = state.reading, state.reading.signals, state.question
    what_next = questions.WHAT_NEXT if state.all_offered else opening
    if "complaint" in signals and reading.act != "request" and "dislike" not in signals:
        return f"Sorry, I go only by what the catalogue says. {questions.WHAT_IS_WRONG}"
    if reading.act in ("greeting", "other") and (state.all_offered or not can_recommend):
        return f"{HELLO if reading.act == 'greeting' else NO_WISH} {what_next}"
    if reading.act != "reaction" or not signals.isdisjoint({"like", "dislike", "seen"}):
        return None
    if question.obstacle and "yes" not in signals:
        return f"Then I keep it. {questions.WHAT_IS_WRONG}"
    if question.expects is Expects.CONFIRMATION and "no" in signals:
        return f"Sorry. {questions.WHAT_IS_WRONG}"
    if question.expects in (Expects.CONFIRMATION, Expects.KNOWN_ITEMS):
        return f"Good. {what_next}" if signals & {"yes", "no"} else what_next
    if question.expects is not Expects.NOTHING:
        return None
    turns_down_the_list = "no" in signals and state.all_offered and not state.context.focus
    return None if turns_down_the_list else what_next
