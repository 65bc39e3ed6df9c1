"""The BibTeX of what results were made from: their data, their protocol and their methods.

Whatever can be cited has `citations`: a component, a step, a pinned file, or a user's class. Each
is a whole BibTeX entry, or the key of one in `references.bib`.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import fields, is_dataclass
from functools import cache
from itertools import accumulate, chain, count
from pathlib import Path
from typing import Any

from crs_assets.core.builder import Builder
from crs_assets.core.needs import SOURCES, Need, Ref
from crs_assets.core.settings.fields import Section
from crs_assets.core.settings.pins import PINS
from crs_assets.core.settings.plugins import Plugin
from crs_assets.core.step import Node
from crs_assets.errors import InputError, suggestion
from crs_assets.study.components.queries import EvaluationProtocol
from crs_assets.study.components.ranker import RankerSpec

Entry = tuple[str, str]
"""A BibTeX entry's key and text."""
_ENTRY = re.compile(
    r"(?:%[^\n@]*\n)*\s*@[A-Za-z]+\s*(?P<body>\{\s*(?P<key>[^\s,{}]+)\s*,.*\})", re.S
)
_STAGES_OF_RESULTS = ("evaluate", "stability", "converse", "judge")


@cache
def built_in_entries() -> dict[str, str]:
    text = Path(__file__).with_name("references.bib").read_text(encoding="utf-8")
    return dict(entry_of(entry, "references.bib") for entry in text.split("\n\n"))


def entry_of(citation: Any, owner: str) -> Entry:
    """Give the key and the text of the entry that one of an owner's `citations` stands for."""
    text = citation.strip() if isinstance(citation, str) else repr(citation)
    if "@" not in text:
        if text not in (known := built_in_entries()):
            hint = suggestion(text, known)
            raise InputError(f"{owner}: `citations`: '{text[:60]}' is no built-in key. {hint}")
        return text, known[text]
    if not ((found := _ENTRY.fullmatch(text)) and is_one_entry(text)):
        raise InputError(
            f"{owner}: `citations`: '{' '.join(text.split())[:60]}' is not one whole BibTeX entry, "
            "such as @misc{key, title = {…}}. Check its braces, and list each entry by itself."
        )
    return found["key"], text


def is_one_entry(text: str) -> bool:
    """Tell whether a text is one BibTeX entry, whose first brace closes at its very end."""
    if not (found := _ENTRY.fullmatch(text.strip())):
        return False
    body = found["body"]
    *inside, last = accumulate((letter == "{") - (letter == "}") for letter in body)
    return all(inside) and not last


def finished_results(builder: Builder) -> list[Node]:
    """List the parts that hold a study's results, and are up to date."""
    parts = (node for node in builder.graph.nodes() if node[0].stage in _STAGES_OF_RESULTS)
    stamps = ((node, builder.fresh(*node)) for node in parts if node[0].is_asset)
    return [node for node, stamp in stamps if stamp and not stamp.skipped]


def cited_by(builder: Builder, results: Iterable[Node]) -> list[Entry]:
    """List the key and the entry of all that these results were made from, however far back."""
    nodes = builder.graph.with_inputs(results)
    needs = {need for node in nodes for need in builder.graph.requirements_of(*node).declared}
    owners = [*{step for step, _ in nodes}, *(each for need in needs for each in _owners(need))]
    owners = list({id(each): each for each in owners}.values())
    # Of two entries with one key the first keeps it, so that of a stored result comes last.
    cited = {(_is_stored(owner), entry) for owner in owners for entry in _of(owner)}
    return [entry for _, entry in sorted(cited)]


def as_citations(entries: Iterable[Entry]) -> list[str]:
    """Turn entries back into `citations`, with just the key for each that is built in."""
    known = built_in_entries()
    return [key if known.get(key) == text else text for key, text in sorted(set(entries))]


def bibtex(entries: Iterable[Entry], quoted: Iterable[str] = ()) -> str:
    """Write a file of these entries, and of the built-in ones among the keys of quoted rows."""
    known, quoted = built_in_entries(), sorted(set(quoted))
    entries = [*entries, *((key, known[key]) for key in quoted if key in known)]
    texts = _by_distinct_keys(entries)
    lacking = [key for key in quoted if key.lower() not in texts]
    notes = [f"% A quoted row cites {key}. Add it from your own bibliography." for key in lacking]
    return "\n".join(f"{text}\n" for text in [*(texts[key] for key in sorted(texts)), *notes])


def _by_distinct_keys(entries: Iterable[Entry]) -> dict[str, str]:
    """Keep each entry once, by its key in lower case, since BibTeX ignores case.

    An entry whose key is taken gets another, because a stored result's cannot be edited.
    """
    texts: dict[str, str] = {}
    seen: set[tuple[str, ...]] = set()
    for key, text in entries:
        found = _ENTRY.fullmatch(text)
        if (words := tuple((found["body"] if found else text).split())) in seen:
            continue
        seen.add(words)
        keys = chain([key], (f"{key}-{number}" for number in count(2)))
        free = next(each for each in keys if each.lower() not in texts)
        if found and free != key:
            renamed = text[: found.start("key")] + free + text[found.end("key") :]
            text = f"% Another entry has the key {key}, so this one is renamed.\n{renamed}"
        texts[free.lower()] = text
    return texts


def _owners(value: Any) -> Iterator[Any]:
    """Yield whatever may have `citations` in a need or in a setting."""
    if isinstance(value, Ref):  # A section may name a file that this result has not read.
        if value.asset == SOURCES and (pin := PINS.get(value.part[0])):
            yield pin
    elif isinstance(value, Plugin):
        yield getattr(value.imported(), value.name)
    elif isinstance(value, Section | EvaluationProtocol):
        yield value
        yield from _owners(vars(value))
    elif isinstance(value, Need) and is_dataclass(value):
        yield from _owners([getattr(value, field.name) for field in fields(value)])
    elif isinstance(value, Mapping | list | tuple):
        for inner in value.values() if isinstance(value, Mapping) else value:
            if not isinstance(inner, Need):  # One that is needed has been declared by itself.
                yield from _owners(inner)


def _of(owner: Any) -> list[Entry]:
    citations = getattr(owner, "citations", ())
    name = getattr(owner, "__name__", type(owner).__name__)
    if not isinstance(citations, str | list | tuple):
        raise InputError(f"{name}: `citations` must be a list of strings, set in the class itself.")
    listed = [citations] if isinstance(citations, str) else citations
    if _is_stored(owner):
        return list(map(_of_a_stored_result, listed))
    return [entry_of(citation, name) for citation in listed]


def _of_a_stored_result(citation: str) -> Entry:
    """Give an entry, or a comment for a key that only another release has built in."""
    if "@" in citation or citation in built_in_entries():
        return entry_of(citation, "A stored result")
    key = " ".join(citation.split())
    return key, f"% A stored result cites {key}, which this release lacks. Add it yourself."


def _is_stored(owner: Any) -> bool:
    return isinstance(owner, RankerSpec) and owner.is_stored
