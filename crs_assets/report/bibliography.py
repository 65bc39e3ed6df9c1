"""The BibTeX of what results were made from: their data, their protocol and their methods.

Whatever can be cited has `citations`: a component, a step, a pinned file, or a user's class. Each
is a whole BibTeX entry, or the key of one in `references.bib`.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import fields, is_dataclass
from functools import cache
from itertools import accumulate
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

Entries = dict[str, str]
"""BibTeX entries by their keys."""
_ENTRY = re.compile(
    r"(?:%[^\n@]*\n)*\s*@[A-Za-z]+\s*(?P<body>\{\s*(?P<key>[^\s,{}]+)\s*,.*\})", re.S
)
_STAGES_OF_RESULTS = ("evaluate", "stability", "converse", "judge")


@cache
def built_in_entries() -> Entries:
    text = Path(__file__).with_name("references.bib").read_text(encoding="utf-8")
    return dict(entry_of(entry, "references.bib") for entry in text.split("\n\n"))


def entry_of(citation: Any, owner: str) -> tuple[str, str]:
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


def cited_by(builder: Builder, results: Iterable[Node]) -> list[tuple[str, str]]:
    """List the key and the entry of all that these results were made from, however far back."""
    nodes = builder.graph.with_inputs(results)
    needs = {need for node in nodes for need in builder.graph.requirements_of(*node).declared}
    owners = [*{step for step, _ in nodes}, *(each for need in needs for each in _owners(need))]
    return [entry for owner in {id(each): each for each in owners}.values() for entry in _of(owner)]


def as_citations(entries: Iterable[tuple[str, str]]) -> list[str]:
    """Turn entries back into `citations`, with just the key for each that is built in."""
    known = built_in_entries()
    return [key if known.get(key) == text else text for key, text in sorted(set(entries))]


def bibtex(entries: Iterable[tuple[str, str]], quoted: Iterable[str] = ()) -> str:
    """Write a file of these entries, and of the built-in ones among the keys of quoted rows."""
    known, quoted = built_in_entries(), sorted(set(quoted))
    texts: Entries = {}
    for key, text in [*entries, *((key, known[key]) for key in quoted if key in known)]:
        # BibTeX takes keys that differ only in case for the same.
        if texts.setdefault(key.lower(), text).split() != text.split():
            raise InputError(f"Two different `citations` have the key '{key}'. Rename one.")
    lacking = [key for key in quoted if key.lower() not in texts]
    notes = [f"% A quoted row cites {key}. Add it from your own bibliography." for key in lacking]
    return "\n".join(f"{text}\n" for text in [*(texts[key] for key in sorted(texts)), *notes])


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


def _of(owner: Any) -> list[tuple[str, str]]:
    citations = getattr(owner, "citations", ())
    name = getattr(owner, "__name__", type(owner).__name__)
    if not isinstance(citations, str | list | tuple):
        raise InputError(f"{name}: `citations` must be a list of strings, set in the class itself.")
    listed = [citations] if isinstance(citations, str) else citations
    return [entry_of(citation, name) for citation in listed]
