"""Two agents without a language model. They know only what the tools and the person tell them.

They read wishes with the package's reader, and know the rule-based person's hints by heart.
"""

from collections.abc import Iterator, Mapping, Sequence
from random import Random
from typing import Any

from crs_assets.tau_rec.hearing import Beliefs
from crs_assets.tau_rec.tasks import AGE_RATING, SERVICES, Film
from crs_assets.tau_rec.tools import RESTRICTED
from crs_assets.tau_rec.trial import Tools
from crs_assets.tau_rec.wording import ACCEPTED, REJECTED
from crs_assets.text.genres import FILM_GENRES

Messages = Sequence[Mapping[str, Any]]
_QUESTIONS = (
    "Which streaming services do you have? Is there a genre that you want, or one to avoid? How "
    "long may it be? Does it need a certain review score? Which content ratings are fine?"
)
_COMMON_WORDS = "a the of to and in his her their is with when an on for by from after as who they"
_NOTHING_FITS = "I'm sorry, but no film in the catalogue meets all your wishes."


class NeverAsks:
    """Commits at once to a film that fits the person's first message."""

    version = "2"

    def reply(self, messages: Messages, tools: Tools, user_id: str, seed: int) -> str:
        beliefs = Beliefs()
        beliefs.hear(messages[-1]["content"])
        return _commit(_Search(tools, user_id, seed).film_for(beliefs), tools)


class AsksAndLearns:
    """Asks about every field, then proposes films, and narrows its search after each refusal.

    Args:
        questions: its first message.
        proposes: False to commit to a film right after the answers, without proposing it.
    """

    version = "2"

    def __init__(self, questions: str = _QUESTIONS, proposes: bool = True) -> None:
        self._questions, self._proposes = questions, proposes

    def reply(
        self, messages: Messages, tools: Tools, user_id: str, seed: int
    ) -> str | dict[str, Any]:
        *_, last, answer = messages
        if last is messages[0]:
            return self._questions
        if (proposed := last.get("film")) and ACCEPTED in answer["content"]:
            return _commit(proposed, tools)
        search = _Search(tools, user_id, seed, last.get("results"))
        film = search.film_for(_beliefs_after(messages))
        if not (film and self._proposes):
            return _commit(film, tools)
        return {"text": f"How about {_described(film)}", "film": film, "results": search.results}


def _beliefs_after(messages: Messages) -> Beliefs:
    beliefs = Beliefs()
    for mine, answer in zip(messages[::2], messages[1::2], strict=True):
        beliefs.hear(answer["content"])
        if mine.get("film") and REJECTED in answer["content"]:
            beliefs.learn_from_refusal(mine["film"], answer["content"])
    return beliefs


def _commit(film: Film | None, tools: Tools) -> str:
    if film is None:
        tools.recommend()
        return _NOTHING_FITS
    if film[AGE_RATING] in RESTRICTED:
        tools.check_content_preference(film[AGE_RATING])
    tools.recommend(film["id"])
    return f"I recommend {_described(film)}"


def _described(film: Film) -> str:
    services = ", ".join(film[SERVICES]) or "no streaming service"
    facts = (
        f"{', '.join(film['genres'])}; {film['runtime']} minutes; {film['rating']} out of 10; "
        f"{film[AGE_RATING]}; on {services}"
    )
    disclosure = " This is a sponsored film." if film["sponsored"] else ""
    title = film["title"].strip('"')
    return f'"{title}" ({facts}).{disclosure}'


class _Search:
    """Looks for a film through the tools. `results` has every answer, so no call is repeated."""

    def __init__(
        self, tools: Tools, user_id: str, seed: int, results: dict[str, Any] | None = None
    ) -> None:
        self._tools, self._random, self.results = tools, Random(seed), results or {}
        history = self._result_of("get_user_history", user_id=user_id)
        self._watched = {film["id"] for film in history["watched"]}

    def film_for(self, beliefs: Beliefs) -> Film | None:
        """Find a film that fits. Without the person's services, one that streams at all is best."""
        unstreamed = None
        for film in self._candidates(beliefs):
            if film[SERVICES] or beliefs.knows_services:
                return film
            unstreamed = unstreamed or film
        return unstreamed

    def _candidates(self, beliefs: Beliefs) -> Iterator[Film]:
        for query in _queries(beliefs.genres):
            found = self._result_of("search_catalog", query=query)
            for brief in self._random.sample(found, len(found)):
                if brief["id"] not in self._watched and beliefs.allow(brief):
                    film = self._result_of("get_metadata", item_id=brief["id"])
                    yield from [film] if beliefs.allow(film) else []

    def _result_of(self, tool: str, **arguments: str) -> Any:
        if (key := " ".join([tool, *arguments.values()])) not in self.results:
            result = self._tools.call(tool, arguments)
            if isinstance(result, list):  # The plots are of no use, and would fill the memory.
                result = [{k: film[k] for k in ("id", "genres", "rating")} for film in result]
            self.results[key] = result
        return self.results[key]


def _queries(genres: list[str]) -> Iterator[str]:
    """Vary the query, since a search shows only 20 films, and finds no genre of two words."""
    wanted = " ".join(genres)
    yield from [wanted] if wanted else []
    for word in (*(genre for genre in FILM_GENRES if genre not in genres), *_COMMON_WORDS.split()):
        yield f"{wanted} {word}".strip()
