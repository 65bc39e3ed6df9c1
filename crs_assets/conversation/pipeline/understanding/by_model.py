"""Understanding by a language model, which fills in a JSON form, or lists the titles it finds."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from rapidfuzz import fuzz

from crs_assets.catalog.graph import CAST, DIRECTOR, GENRE, Fact
from crs_assets.conversation.pipeline.interfaces import (
    Act,
    Conversation,
    QuestionTopic,
    Reaction,
    Reading,
    Referents,
    plain_messages,
)
from crs_assets.conversation.pipeline.saved import SavedPipeline
from crs_assets.conversation.section import PipelineSpec
from crs_assets.core.progress import silent
from crs_assets.errors import CallFailed, CrsError
from crs_assets.llm.prompts import Messages, numbered, object_schema, with_schema
from crs_assets.recommenders.cases import Caller
from crs_assets.recommenders.handles import LanguageModelHandle
from crs_assets.systems import link_titles
from crs_assets.text.catalog_titles import TITLES
from crs_assets.text.constraints import AnyOf, Constraints, Period, fact_of
from crs_assets.text.entities import FILM, PERSON
from crs_assets.text.sentiment import Attitudes

Form = dict[str, Any]
_TOKENS_OF_A_FORM = 400
_ALIKE_FROM = 75


@dataclass(frozen=True)
class ModelUnderstanding:
    """Reads a message by having a language model fill in a JSON form."""

    saved: SavedPipeline
    key: str

    def read(self, text: str, context: Referents) -> Reading:
        form, knowledge = self._filled(text, context), self.saved.knowledge
        act, named, unknown = Act(form["act"]), dict[str, int | None](), []
        for entry in (entry for entry in form["titles"] if _is_in(entry["title"], text)):
            films = knowledge.reader.finder.of(f'"{entry["title"]}"', context.offered).of_kind(FILM)
            if films and films[0].start == 1 and films[0].end > len(entry["title"]):
                named[films[0].value] = 0 if act is Act.QUESTION else ATTITUDES[entry["opinion"]]
            else:
                unknown.append(entry["title"])
        pointed_at = {
            item: None if act is Act.QUESTION else ATTITUDES[entry["opinion"]]
            for entry in form["offered"]
            for item in context.offered[entry["number"] - 1 : entry["number"]]
        }
        is_about_the_focus = act is Act.QUESTION and not (named or pointed_at or unknown)
        if is_about_the_focus:
            pointed_at = dict.fromkeys(context.focus or context.offered)
        reaction = Reaction(form["reaction"]) if form["reaction"] != "none" else None
        is_judged = reaction in (Reaction.LIKE, Reaction.SEEN) and act is Act.REACTION
        wishes = act in (Act.REQUEST, Act.REACTION)
        subject = form["subject"] if act is Act.REQUEST and _is_in(form["subject"], text) else ""
        constraints = self._constraints(form, text) if wishes else Constraints()
        # A small model tends to leave a genre or a name among the words of the subject.
        constraints = knowledge.reader.read(subject).constraints.overruled_by(constraints)
        titles = [knowledge.catalog.title(item) for item, value in named.items() if value != -1]
        wish = ", ".join(
            filter(None, [*titles, Constraints(constraints.wanted).described, subject])
        )
        topic = QuestionTopic(form["question"].replace("none", "other"))
        return Reading(
            act,
            reaction,
            topics=(topic,) if act is Act.QUESTION else (),
            named=named,
            pointed_at=pointed_at,
            seen=(*named, *pointed_at) if reaction is Reaction.SEEN else (),
            is_unclear=is_judged and bool(context.offered) and not (named or pointed_at or unknown),
            constraints=constraints,
            wish=wish,
            has_subject=bool(subject),
            unknown_titles=tuple(unknown),
        )

    def _filled(self, text: str, context: Referents) -> Form:
        knowledge, offered = self.saved.knowledge, context.offered
        focus = [offered.index(item) + 1 for item in context.focus if item in offered]
        schema = schema_for(sorted(knowledge.reader.graph.all_values(GENRE)), len(offered))
        titles = list(map(knowledge.catalog.title, offered))
        prompt = with_schema(prompt_for(text, titles, focus), schema)
        model = self.saved.live_model(self.key)
        model = replace(model, sampling=replace(model.sampling, max_tokens=_TOKENS_OF_A_FORM))
        ((_, reply),) = self.saved.thread.run(lambda: model.ask([prompt.copy], 1, silent))
        if reply.status != "ok":
            problem = reply.error or f"Its answer is {reply.status}."
            raise CrsError(f"'{self.key}' failed. {problem}")
        return dict(json.loads(reply.text or ""))

    def _constraints(self, form: Form, text: str) -> Constraints:
        wanted, refused = list[AnyOf](), frozenset[Fact]()
        for group, is_wanted in self._groups(form, text):
            if is_wanted:
                wanted.append(group)
            else:
                refused |= group
        constraints = Constraints(tuple(dict.fromkeys(wanted)), refused.difference(*wanted))
        return constraints.loosened() if form["either_will_do"] else constraints

    def _groups(self, form: Form, text: str) -> Iterator[tuple[AnyOf, bool]]:
        for entry in form["genres"]:
            yield frozenset([Fact(GENRE, entry["genre"])]), entry["wanted"]
        reader = self.saved.knowledge.reader
        for entry in (entry for entry in form["people"] if _is_in(entry["name"], text)):
            known = reader.finder.of(f"with {entry['name']}").of_kind(PERSON)
            unknown = frozenset(Fact(role, entry["name"]) for role in (CAST, DIRECTOR))
            yield reader.facts_for(known[0]) if known else unknown, entry["wanted"]
        for is_wanted in (True, False):
            entries = (entry for entry in form["years"] if entry["wanted"] == is_wanted)
            periods = (Period(entry["first"], entry["last"]) for entry in entries)
            if facts := frozenset(fact_of(period) for period in periods if any(period)):
                yield facts, is_wanted


def _is_in(name: str, text: str) -> bool:
    """Whether some word of a name roughly occurs in the text. This catches invented names."""
    words = re.findall(r"\w{4,}", name.lower()) or [name.lower()]
    likeness = max(fuzz.partial_ratio(word, text.lower()) for word in words)
    return bool(name.strip()) and likeness > _ALIKE_FROM


ATTITUDES = {"none": None, "loves": 2, "likes": 1, "dislikes": -1}
_INSTRUCTIONS = """You read one message to a recommender, and fill in a JSON form.
Enter only what this message itself says, and leave the rest empty.
- act: "request" asks for recommendations or tells a taste. "reaction" responds to what was offered.
  "question" asks about an item. "greeting" and "leaving" do nothing else. "other" is off topic.
- question: what a question asks. reaction: the kind of reaction.
- titles: each title that the message writes, spelt rightly.
- offered: the offered items that it clearly points at without their titles.
- genres, people, years: what it wants or refuses. An age is no year.
- either_will_do: whether the genres or people are alternatives.
- subject: any further wish, in its own words."""
_EMPTY: dict[str, Any] = {
    **{"act": "", "question": "none", "reaction": "none", "titles": [], "offered": []},
    **{"genres": [], "people": [], "years": [], "either_will_do": False, "subject": ""},
}
_OFFERED = ["Heat (1995)", "Babe (1995)", "Jaws (1975)"]
_EXAMPLES: list[tuple[list[str], str, dict[str, Any]]] = [
    ([], "good evening", {"act": "greeting"}),
    (
        [],
        "i adored casablanka, anything with meryl streep but no horror",
        {
            "act": "request",
            "titles": [{"title": "Casablanca", "opinion": "loves"}],
            "genres": [{"genre": "Horror", "wanted": False}],
            "people": [{"name": "Meryl Streep", "wanted": True}],
        },
    ),
    (
        _OFFERED,
        "who made the last one?",
        {"act": "question", "question": "director", "offered": [{"number": 3, "opinion": "none"}]},
    ),
    (
        _OFFERED,
        "a comedy about chess with Bill Murray, from the 90s",
        {
            "act": "request",
            "genres": [{"genre": "Comedy", "wanted": True}],
            "people": [{"name": "Bill Murray", "wanted": True}],
            "years": [{"first": 1990, "last": 1999, "wanted": True}],
            "subject": "about chess",
        },
    ),
    (
        _OFFERED,
        "number one was dull",
        {
            "act": "reaction",
            "reaction": "dislike",
            "offered": [{"number": 1, "opinion": "dislikes"}],
        },
    ),
    (_OFFERED, "cheers, that is all", {"act": "leaving"}),
    (
        _OFFERED,
        "i liked rocky and the godfathr, so rather something dramatic made before 1980",
        {
            "act": "request",
            "titles": [{"title": t, "opinion": "likes"} for t in ("Rocky", "The Godfather")],
            "genres": [{"genre": "Drama", "wanted": True}],
            "years": [{"first": None, "last": 1979, "wanted": True}],
        },
    ),
]
_MOST_ENTRIES = 6


def prompt_for(text: str, offered: Sequence[str], focus: Sequence[int]) -> Messages:
    """Build the prompt for a message. `focus` numbers the offered titles last spoken of."""
    messages = [{"role": "system", "content": _INSTRUCTIONS}]
    for titles, said, form in _EXAMPLES:
        messages.append(_form_request(said, titles, ()))
        messages.append({"role": "assistant", "content": json.dumps(_EMPTY | form)})
    return [*messages, _form_request(text, offered, focus)]


def schema_for(genres: Sequence[str], n_offered: int) -> dict[str, Any]:
    """Build the form's JSON schema, using only what the providers' strict modes accept."""
    text, flag, year = {"type": "string"}, {"type": "boolean"}, {"type": ["integer", "null"]}
    opinion, number = _one_of(ATTITUDES), {"type": "integer", "enum": [*range(1, n_offered + 1)]}
    return object_schema(
        act=_one_of(Act),
        question=_one_of(["none", *QuestionTopic]),
        reaction=_one_of(["none", *Reaction]),
        titles=_list_of(title=text, opinion=opinion),
        offered=_list_of(number=number, opinion=opinion) if n_offered else _NO_ENTRIES,
        genres=_list_of(genre=_one_of(genres), wanted=flag) if genres else _NO_ENTRIES,
        people=_list_of(name=text, wanted=flag),
        years=_list_of(first=year, last=year, wanted=flag),
        either_will_do=flag,
        subject=text,
    )


_NO_ENTRIES = {"type": "array", "items": {"type": "string"}, "maxItems": 0}


def _form_request(text: str, offered: Sequence[str], focus: Sequence[int]) -> dict[str, str]:
    lines = [
        f"Offered:\n{numbered(list(offered))}" if offered else "Nothing has been offered.",
        *(f"Last spoken of: number {number}" for number in focus),
        f"Message: {text}",
    ]
    return {"role": "user", "content": "\n".join(lines)}


def _one_of(values: Any) -> dict[str, Any]:
    return {"type": "string", "enum": list(map(str, values))}


def _list_of(**fields: Any) -> dict[str, Any]:
    return {"type": "array", "items": object_schema(**fields), "maxItems": _MOST_ENTRIES}


@dataclass(frozen=True)
class ModelLinker:
    """A pipeline's linker that asks a language model for the titles in a conversation."""

    saved: SavedPipeline
    spec: PipelineSpec

    def link(self, messages: Conversation) -> Attitudes:
        llm = LanguageModelHandle(self.spec.linker, self.saved.live_model(self.spec.linker))
        titles, said = self.saved.get(TITLES), plain_messages(messages)
        try:
            work = [lambda case: link_titles(llm, titles, said, [])]
            return self.saved.thread.run(lambda: Caller().run(work))[0]
        except CallFailed as failure:
            raise CrsError(f"'{self.spec.linker}' failed at {failure}") from None
