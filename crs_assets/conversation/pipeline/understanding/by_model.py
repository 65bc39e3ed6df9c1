"""Understanding by a language model, which tags a message in a JSON form, or lists its titles."""

import json
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from typing import Any

from rapidfuzz import fuzz

from crs_assets.conversation.pipeline.interfaces import Conversation, plain_messages
from crs_assets.conversation.pipeline.saved import SavedPipeline
from crs_assets.conversation.section import PipelineSpec
from crs_assets.core.progress import silent
from crs_assets.errors import CallFailed, CrsError
from crs_assets.llm.prompts import Messages, object_schema, with_schema
from crs_assets.recommenders.cases import Caller
from crs_assets.recommenders.handles import LanguageModelHandle
from crs_assets.systems import link_titles
from crs_assets.text.catalog_titles import TITLES
from crs_assets.text.sentiment import Attitudes
from crs_assets.text.wishes.reading import Context, Reading
from crs_assets.text.wishes.tags import ACTS, RELATIONS, ROLES, SIGNALS, Span, Tagged
from crs_assets.text.words import WORD

Form = dict[str, Any]
_TOKENS_OF_A_FORM = 400
_ALIKE_FROM = 85
_MOST_SIGNALS, _MOST_SPANS = 4, 10
_NO_RELATION = "none"
_INSTRUCTIONS = """You read one message to a recommender, and fill in a JSON form.
- act: "request" wants items, or tells or changes a taste or a wish. "reaction" responds to what was offered, with no new wish. "question" asks a fact about an item or a person, or why. "greeting" and "leaving" do nothing else. "other" is off topic.
- signals: like, dislike or seen, if said of what was offered; complaint; yes; no; noted; thanks; chooses, if it takes an item; more; surprise, if it leaves the choice to us; unsure; restart; points, if it only says which item; and a question's topic: why, plot, cast, director, genre or year.
- spans: the words that matter, copied exactly and in order, each with a label. Its first word is:
  title: a title. item: words that point at offered items.
  name: a person, a brand or a studio. person: "him", "that brand".
  value: a genre, a category, a colour or a feature. period: when it came out.
  amount: any other number or comparison, with its "under" or "not too".
  audience: a child for whom it is. occasion: a setting. subject: any other wish about the content.
  attribute: the word for an attribute itself.
  Its second word is the role. "refuse" rules something out, "drop" takes a wish back, "or" is an alternative to the wish before, and "named" has no opinion. An attribute is wanted the "same" as a title's, or "other", or "any" will do, or it is "asked" about, or an amount is "of" it.
  relation: a name's job if the message gives it, "source" for the title that "same" refers to, or else "none".
The items have these attributes: {attributes}."""  # noqa: E501
_EXAMPLES = """
greeting | good evening
request | i adored [casablanka](title like), anything with [meryl streep](name want cast) but no [horror](value refuse)
question director | who made [the last one](item named)?
request | forget the [comedy](value drop). one about [chess](subject want) for [my 7 year old](audience want), from the [90s](period want)
reaction dislike | [number one](item dislike) was dull
request | [blue](value want) or [green](value or), at a [price](attribute of) [below 40](amount want), and not from [them](person refuse maker)
question | what is the [weight](attribute asked) of [the second](item named)?
request more | more by the [director](attribute same director) of [Rocky](title named source)
reaction like chooses thanks | I'll take [that](item like), cheers
"""  # noqa: E501


@dataclass(frozen=True)
class ModelUnderstanding:
    """Reads a message by having a language model do the tagger's work."""

    saved: SavedPipeline
    key: str

    def read(self, text: str, context: Context) -> Reading:
        return self.saved.knowledge.reader.read_tagged(tagged_by(self._filled(text), text), context)

    def _filled(self, text: str) -> Form:
        prompt = prompt_for(text, self.saved.knowledge.lexicon.attribute_names)
        prompt = with_schema(prompt, _schema())
        model = self.saved.live_model(self.key)
        model = replace(model, sampling=replace(model.sampling, max_tokens=_TOKENS_OF_A_FORM))
        ((_, reply),) = self.saved.thread.run(lambda: model.ask([prompt.copy], 1, silent))
        if reply.status != "ok":
            problem = reply.error or f"Its answer is {reply.status}."
            raise CrsError(f"'{self.key}' failed. {problem}")
        return dict(json.loads(reply.text or ""))


def form_of(tagged: Tagged) -> Form:
    spans = [
        {
            "words": tagged.words_of(span),
            "label": f"{span.kind} {span.role}",
            "relation": span.relation or _NO_RELATION,
        }
        for span in tagged.spans
    ]
    return {"act": tagged.act, "signals": sorted(tagged.signals), "spans": spans}


def tagged_by(form: Form, text: str) -> Tagged:
    """Place a form's spans in the text. Those whose words are not there are left out."""
    spans: list[Span] = []
    for entry in form["spans"]:
        kind, role = entry["label"].split()
        relation = entry["relation"] if entry["relation"] in RELATIONS.get(kind, ()) else None
        for start, end in _places_of(entry["words"], text):
            if all(end <= span.start or span.end <= start for span in spans):
                spans.append(Span(start, end, kind, role, relation))
                break
    spans.sort(key=lambda span: span.start)
    return Tagged(text, form["act"], frozenset(form["signals"]), tuple(spans))


def _places_of(words: str, text: str) -> Iterator[tuple[int, int]]:
    """Yield the runs of a text's words that are like some words, since a model corrects typos."""
    found, size = list(WORD.finditer(text)), len(WORD.findall(words))
    places = [
        (first.start(), last.end())
        for length in range(max(1, size - 1), size + 2)
        for first, last in zip(found, found[length - 1 :], strict=False)
    ]
    if (start := text.find(words)) >= 0 and size and not (words[0] + words[-1]).isalnum():
        yield start, start + len(words)  # As "$50" or "Heat (1995)", it has more than words.
    likeness = {(a, b): fuzz.ratio(words.lower(), text[a:b].lower()) for a, b in places}
    alike = (place for place in places if likeness[place] >= _ALIKE_FROM)
    yield from sorted(alike, key=lambda place: -likeness[place])


def prompt_for(text: str, attributes: Collection[str]) -> Messages:
    instructions = _INSTRUCTIONS.format(attributes=", ".join(attributes) or "none")
    messages = [{"role": "system", "content": instructions}]
    for example in map(Tagged.parse, _EXAMPLES.strip().splitlines()):
        messages.append({"role": "user", "content": example.text})
        messages.append({"role": "assistant", "content": json.dumps(form_of(example))})
    return [*messages, {"role": "user", "content": text}]


def _schema() -> dict[str, Any]:
    """Build the form's JSON schema, using only what the providers' strict modes accept."""
    labels = [f"{kind} {role}" for kind, roles in ROLES.items() for role in roles]
    relations = sorted({_NO_RELATION}.union(*RELATIONS.values()))
    span = object_schema(
        words={"type": "string"}, label=_one_of(labels), relation=_one_of(relations)
    )
    return object_schema(
        act=_one_of(ACTS),
        signals={"type": "array", "items": _one_of(SIGNALS), "maxItems": _MOST_SIGNALS},
        spans={"type": "array", "items": span, "maxItems": _MOST_SPANS},
    )


def _one_of(values: Collection[str]) -> dict[str, Any]:
    return {"type": "string", "enum": list(values)}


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
