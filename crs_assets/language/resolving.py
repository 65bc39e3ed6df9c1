"""Finds the list in an answer, and links its titles. Nothing here is given a target."""

import ast
import json
import re
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache, partial
from typing import Any

from crs_assets.catalog.items import Catalog
from crs_assets.language.answer_lines import Line, read_line
from crs_assets.language.linking import Link, linker_of
from crs_assets.storage.tables.common import LIST_LENGTH

_TAGS = "think|thinking|reasoning|thought|analysis|scratchpad"
_REASONING = re.compile(rf"\A.*</({_TAGS})>|<({_TAGS})>.*", re.DOTALL | re.IGNORECASE)
_OTHER_TAG = re.compile(r"</?(answer|output|recommendations|ol|ul|li|p|b|i|strong|em)>", re.I)
_STARTS_JSON = re.compile(r"(?:^|:)[ \t]*(\[\s*[\"'{]|\{\s*\")", re.MULTILINE)
_INLINE_SEPARATOR = re.compile(r"[,;]?\s+(?=\d+[.)]\s)|;\s+"), re.compile(r",\s+(?:and\s+)?")
_ASIDE = re.compile(
    r"((\w+ )?you('ve| have)? (already )?)?((dis)?liked|loved|enjoyed|mentioned|seen):|.*\bavoid:",
    re.IGNORECASE,
)
_ANSWER_KEY = re.compile("recommend|suggest|pick|rank|title|result|answer", re.IGNORECASE)
_TITLE_KEYS = ("title", "name", "movie", "film", "book", "product", "item")
_MOST_TITLES = 200


class Resolver:
    def __init__(self, catalog: Catalog) -> None:
        self._linker = linker_of(catalog)
        self._read: Callable[[str], Line] = lru_cache(200_000)(
            partial(read_line, linker=self._linker)
        )

    def titles(self, text: str, is_cut_off: bool = False) -> list[Line]:
        """The entries of the answer's final list, repeats included."""
        if "<" in text:
            text = _OTHER_TAG.sub("", _REASONING.sub("", text))
        written = [line for line in text.splitlines() if line.strip()]
        if in_json := _json_titles(text):
            written = in_json if self._n_links(in_json) or not self._n_links(written) else written
        lines = list(map(self._read, written))
        if len(lines) <= LIST_LENGTH and all(map(_is_plain_title, lines)):
            return lines
        if not any(line.link.items for line in lines) and 0 < len(written) <= 3:
            lines = self._inline(written) or lines
        listed = _final_list(_without_asides(lines))[:_MOST_TITLES]
        if listed and listed[-1] is lines[-1] and self._may_be_half(listed, is_cut_off):
            listed[-1] = listed[-1]._replace(link=Link("ambiguous"))
        return listed

    def _n_links(self, written: list[str]) -> int:
        return sum(bool(self._read(line).link.items) for line in written)

    def _inline(self, written: list[str]) -> list[Line] | None:
        """Split a list that runs on in one line, or return None if there is none."""
        line = max(written, key=len)
        for separator in _INLINE_SEPARATOR:
            for text in (line, line.partition(": ")[2]):
                lines = list(map(self._read, separator.split(text)))
                if lines[0].link.items and sum(bool(each.link.items) for each in lines) >= 3:
                    return lines
        return None

    def _may_be_half(self, listed: list[Line], is_cut_off: bool) -> bool:
        """Whether the last title may be cut off, as "Taxi" may be the start of "Taxi Driver"."""
        *others, last = listed
        if last.has_year or last.link.outcome != "no year" or "(" in last.written:
            return False
        stops_short = is_cut_off or (bool(others) and others[-1].has_year)
        return stops_short and self._linker.begins_another(last.written)


@lru_cache(maxsize=2)
def resolver_of(catalog: Catalog) -> Resolver:
    return Resolver(catalog)


def _is_plain_title(line: Line) -> bool:
    return line.link.outcome == "exact" and line.style != "indented" and not line.is_prose


def _without_asides(lines: list[Line]) -> list[Line]:
    """Drop the lines under a heading such as "You liked:" or "To avoid:"."""
    kept, is_aside = [], False
    for line in lines:
        is_aside = bool(_ASIDE.fullmatch(line.written)) if line.is_prose else is_aside
        kept += [line] if line.is_prose or not is_aside else []
    return kept


def _final_list(lines: list[Line]) -> list[Line]:
    """Choose the last whole list, or else all lines.

    A model that corrects itself writes several.
    """
    styles = Counter(line.style for line in lines if line.link.items and not line.is_prose)
    style = max(styles, key=lambda each: (styles[each], each == "numbered"), default="bare")
    lists: list[list[Line]] = [[]]
    for line in lines:
        if line.number == 1 or (line.is_prose and style != "numbered"):
            lists.append([])
        is_sure = line.style != "indented" and line.link.outcome == "exact"
        if not line.is_prose and (style in ("bare", line.style) or is_sure):
            lists[-1].append(line)
    whole = [each for each in lists if len(each) >= LIST_LENGTH]
    return whole[-1] if whole else [line for each in lists for line in each]


def _json_titles(text: str) -> list[str]:
    if ("[" not in text and "{" not in text) or not (start := _STARTS_JSON.search(text)):
        return []
    data = text[start.start(1) :]
    whole_entries = data[: max(data.rfind("}"), data.rfind('",')) + 1]
    for candidate in (data, f"{whole_entries}]", f"{whole_entries}]}}"):  # It may be cut off.
        with suppress(ValueError, RecursionError):
            return _titles_in(json.JSONDecoder().raw_decode(candidate)[0])
    with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return _titles_in(ast.literal_eval(data[: data.rfind("]") + 1]))
    return []


def _titles_in(value: Any) -> list[str]:
    if isinstance(value, dict):
        lists = [
            (bool(_ANSWER_KEY.search(str(k))), v) for k, v in value.items() if isinstance(v, list)
        ]
        value = max(lists, key=lambda each: (each[0], len(each[1])), default=(False, []))[1]
    titles = (_title_of(entry).encode(errors="replace").decode() for entry in value)
    return [f"{number}. {title}" for number, title in enumerate(titles, 1) if title.strip()]


def _title_of(entry: Any) -> str:
    if not isinstance(entry, dict):
        return " ".join(str(entry).split())
    fields = {str(key).lower(): value for key, value in entry.items()}
    title = next((str(fields[k]) for k in _TITLE_KEYS if k in fields), "")
    year = fields.get("year") or fields.get("release_year")
    return f"{title} ({year})" if title and year and f"({year})" not in title else title
