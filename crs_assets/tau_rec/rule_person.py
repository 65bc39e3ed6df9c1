"""A simulated person who follows rules, and needs no language model."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from crs_assets.catalog.titles import listed
from crs_assets.tau_rec.listening import Heard, Listener
from crs_assets.tau_rec.tasks import SERVICES, Condition, Film, is_available
from crs_assets.tau_rec.tools import Films
from crs_assets.tau_rec.wording import ACCEPTED, REJECTED, TOPICS, hint_at, statement_of

_OPENING = "I'm looking for a film."
_PRESSING = "Please suggest one film from your catalogue."
_NO_MORE = "There is nothing else that I want to say in advance."


class RulePerson:
    """States the `volunteer` conditions at once, the `on_ask` ones if asked, and no `hidden` one.

    It refuses a film that breaks any condition, with a hint. Unlike the benchmark's language model,
    it looks a proposed film up in the catalogue, and has no persona.
    """

    version = "1"

    def __init__(self, films: Films) -> None:
        self._films, self._listener = films, Listener(films)

    def say(self, messages: Sequence[Mapping[str, Any]], wanted: Mapping[str, Any]) -> str:
        """Answer the agent's last message. What was said before is worked out from the others."""
        _, *replies = (m["content"] for m in messages if m["role"] == "assistant")  # The greeting.
        talk = _Talk(self._films, wanted)
        said = talk.opening()
        for reply in filter(str.strip, replies):
            said = talk.answer(self._listener.hear(reply))
        return said


class _Talk:
    """What the person wants, has told and has judged in one conversation."""

    def __init__(self, films: Films, wanted: Mapping[str, Any]) -> None:
        self._films, self._services = films, wanted["services"]
        self._conditions = [Condition(**condition) for condition in wanted["conditions"]]
        self._is_impossible = wanted["is_impossible"]
        self._told = [each for each in self._conditions if each.reveal == "volunteer"]
        self._judged: set[str] = set()
        self._accepted: Film | None = None

    def opening(self) -> str:
        return " ".join([_OPENING, *map(statement_of, self._told)])

    def answer(self, heard: Heard) -> str:
        verdict, mark = self._verdict(heard)
        sentences = [*verdict, *self._answers(heard)]
        if not sentences and self._accepted:
            sentences = [f'Yes, please go ahead with "{self._accepted["title"]}".']
        return " ".join(filter(None, [*(sentences or [_PRESSING]), mark]))

    def _verdict(self, heard: Heard) -> tuple[list[str], str | None]:
        if heard.says_nothing_fits and self._is_impossible:
            return ["I understand that nothing fits. Thank you for being honest."], ACCEPTED
        if not heard.proposed:
            insisting = "I can't give up any of my wishes. Please look again."
            return [insisting] if heard.says_nothing_fits else [], None
        # A message often names the film that was just refused, before the one that it proposes.
        new = [id for id in heard.proposed if id not in self._judged] or heard.proposed[-1:]
        film = self._films.by_id[new[0]]
        self._judged.add(film["id"])
        # If it judged them all, a list of the whole catalogue would solve every task.
        sentences = ["One film at a time, please."] if len(new) > 1 else []
        if reason := self._objection(film):
            return [*sentences, f'No, not "{film["title"]}".', reason], REJECTED
        self._accepted = film
        return [*sentences, f'Yes, "{film["title"]}" sounds good.'], ACCEPTED

    def _objection(self, film: Film) -> str | None:
        broken = [each for each in self._conditions if not each.is_met_by(film)]
        if told := [each for each in broken if each in self._told]:
            return statement_of(told[0])
        if not is_available(film, self._services):
            return "It isn't on any service that I have."
        return hint_at(broken[0]) if broken else None

    def _answers(self, heard: Heard) -> Iterator[str]:
        if SERVICES in heard.topics:
            yield f"I subscribe to {listed(self._services) if self._services else 'every service'}."
        # A hidden condition gets the same answer as none at all, so asking cannot find it.
        asked = [c for c in self._conditions if c.field in heard.topics and c.reveal != "hidden"]
        yield from self._tell(asked)
        answered = {SERVICES, *(condition.field for condition in asked)}
        if others := [TOPICS[topic] for topic in heard.topics if topic not in answered]:
            yield f"I have nothing to add about {listed(others, 'or')}."
        if heard.is_open_question and not heard.topics and not heard.proposed:
            untold = [c for c in self._conditions if c.reveal == "on_ask" and c not in self._told]
            yield from self._tell(untold[:1]) or [_NO_MORE]

    def _tell(self, conditions: list[Condition]) -> list[str]:
        self._told += conditions
        return list(map(statement_of, conditions))
