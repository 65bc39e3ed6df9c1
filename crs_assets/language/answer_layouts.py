"""Rewrites an answer in any usual layout so that it has one title on each line."""

import ast
import html
import json
import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from crs_assets.language.answer_lines import MARKER, reads_as_comment
from crs_assets.language.linking import OTHER_PART
from crs_assets.language.title_names import FULL_NAME

_TITLE_KEYS = ("title", "name", "movie", "film", "book", "product", "item")
_ENDS_A_LINE = re.compile(
    rf"\s*(?:\[sep\]|<\|?sep\|?>|<br ?/?>|</(?:li|p|recommendation|{'|'.join(_TITLE_KEYS)})>)",
    re.IGNORECASE,
)
_TAG = re.compile(
    rf"</?(answer|output|response|list|recommendations?|[ou]l|li|[pbi]|strong|em"
    rf"|({'|'.join(_TITLE_KEYS)})s?)( [^<>]*=[^<>]*)?>",
    re.IGNORECASE,
)
_YEAR_AS_A_FIELD = re.compile(
    r"\s*(?:<year>(\d{4})</year>|\n[\s*-]*(?:release[ _])?year\**:\** *(\d{4})\b)", re.IGNORECASE
)
_OTHER_FIELD = re.compile(r"<(\w+)>[^<>]*</\1>")
_STARTS_JSON = re.compile(r"(?:^|:)[ \t]*(\[\s*[\"'{]|\{\s*\")", re.MULTILINE)
_ONE_RECORD_A_LINE = re.compile(r"^\{.*\}(?=\s*$)", re.MULTILINE)
_ANSWER_KEY = re.compile("recommend|suggest|pick|rank|title|result|answer", re.IGNORECASE)
_INLINE_SEPARATORS = (
    re.compile(r"[,;]?\s+(?=(?:\d+[.)]|\[\d+\]|\(\d{1,2}\))\s)|;\s*"),
    re.compile(r"\s*[|•\t]+\s*|\s/\s|\\n"),
    re.compile(r"(?<=\d{4}\))(?:,?\s+(?:and\s+)?|,)(?=[^\s(–—-])"),
    re.compile(r",\s*(?:and\s+)?"),
)
_BETWEEN_CELLS = re.compile(r"\s*[|\t]\s*")
_BETWEEN_TITLE_AND_MORE = re.compile(r"\s+[-–—]+\s+|—|, (?=[A-Z][^,()\n]*$)", re.MULTILINE)
_A_YEAR = re.compile(r"[(*]*((?:1[5-9]|20)\d\d)[)*]*")
_SET_OFF = re.compile(r"(?:\*+|[\"“])([^*\"“”\n]+?)[,.]?(?:\*+|[\"”])( \(\d{4}\))?")
_IS_KNOWN = re.compile(
    r"\b((dis)?liked?|loved?|enjoyed|mentioned|seen|watched|fan of|similar to|avoid)\b[^,.;:!?]*$"
)
_OTHER_PART = re.compile(OTHER_PART, re.IGNORECASE)
_FEWEST_ROWS = 3

IsTitle = Callable[[str], bool]


def lines_of(text: str) -> list[str]:
    """Split an answer at its line ends and separators, without tags and blank lines."""
    text = _YEAR_AS_A_FIELD.sub(lambda year: f" ({year[1] or year[2]})", _closed_after_year(text))
    text = _TAG.sub("", _ENDS_A_LINE.sub("\n", text))
    if "<" in text or "&" in text:
        text = re.sub(r"&#?\w+;", lambda each: html.unescape(each[0]), _OTHER_FIELD.sub("", text))
    return [line for line in text.splitlines() if line.strip()]


def _closed_after_year(text: str) -> str:
    return re.sub(r"(</\w+>)(\s*<year>\d{4}</year>)", r"\2\1", text)


def inline_splits(line: str) -> Iterator[list[str]]:
    """Yield each way to split a list that runs on in one line, with or without a preamble."""
    for separator in _INLINE_SEPARATORS:
        for text in (line, line.partition(": ")[2]):
            if len(pieces := list(filter(None, separator.split(text.strip("[] "))))) > 1:
                yield pieces


def set_off_titles(text: str) -> list[str]:
    """The titles in quotes or emphasis in running text, but not those that it calls known."""
    return [
        f"- {each[1]}{each[2] or ''}"
        for each in _SET_OFF.finditer(text)
        if not each[1].islower()
        and not _IS_KNOWN.search(text, max(0, each.start() - 80), each.start())
    ]


def title_column(lines: list[str], is_title: IsTitle) -> list[str]:
    """Reduce the rows of a table, or of a list of "Title - Author", to their titles.

    In one line alone, what follows a dash may be a subtitle. Many lines alike show that it is not.
    """
    for separator in (_BETWEEN_CELLS, _BETWEEN_TITLE_AND_MORE):
        if len(separator.findall("\n".join(lines))) < _FEWEST_ROWS:
            continue
        cells = {at: _cells(line, separator) for at, line in enumerate(lines)}
        rows = {at: row for at, row in cells.items() if len(row) > 1}
        if len(rows) < _FEWEST_ROWS:
            continue
        counts = Counter(n for row in rows.values() for n, c in enumerate(row) if _is(c, is_title))
        if not counts:
            continue
        column = min(counts, key=lambda n: (-counts[n], n))
        if separator is _BETWEEN_CELLS:
            return _table_titles(lines, rows, column)
        alike = {at: row for at, row in rows.items() if _has_author_or_comment(row, column)}
        if len({row[column] for row in alike.values()}) >= max(_FEWEST_ROWS, 0.8 * len(rows)):
            return [
                _marked_as(line, alike[at], column) if at in alike and not is_title(line) else line
                for at, line in enumerate(lines)
            ]
    return lines


def _is(cell: str, is_title: IsTitle) -> bool:
    return not cell.isdecimal() and is_title(cell)


def _cells(line: str, separator: re.Pattern[str]) -> list[str]:
    text = line.strip()
    marker = None if separator is _BETWEEN_CELLS else MARKER.match(text)
    return separator.split(text[marker.end() if marker else 0 :].strip("|").strip())


def _table_titles(lines: list[str], rows: dict[int, list[str]], column: int) -> list[str]:
    rules = {at for at, row in rows.items() if not "".join(row).strip(":-")}
    heads = rules | {at - 1 for at in rules}
    return [
        "---" if at in heads else _marked_as(line, rows[at], column) if at in rows else line
        for at, line in enumerate(lines)
        if at not in rows or column < len(rows[at])
    ]


def _has_author_or_comment(row: list[str], column: int) -> bool:
    if column >= len(row) or column > 1:
        return False
    other = re.sub(r" \(\d{4}\)$", "", row[1 - column].strip("*_"))
    is_comment = column == 0 and reads_as_comment(other, 2) and not re.search(r"\d|\bnot\b", other)
    return bool(is_comment or re.fullmatch(FULL_NAME, other)) and not _OTHER_PART.search(other)


def _marked_as(line: str, row: list[str], column: int) -> str:
    """Write a row's title and year with the line's own number or bullet."""
    title, marker = row[column], MARKER.match(line.strip().lstrip("| "))
    others = [cell.rpartition(" ")[2] if cell.endswith(")") else cell for cell in row[column + 1 :]]
    years = [year[1] for cell in others if (year := _A_YEAR.fullmatch(cell))]
    year = f" ({years[0]})" if years and not re.search(r"\(\d{4}\)", title) else ""
    return f"{marker[0] if marker and not MARKER.match(title) else ''}{title}{year}"


def json_titles(text: str) -> list[str]:
    """The titles in an answer that is JSON or a Python list, as numbered lines."""
    if ("[" not in text and "{" not in text) or not (start := _STARTS_JSON.search(text)):
        return []
    data = text[start.start(1) :]
    if (records := _ONE_RECORD_A_LINE.findall(data)) and len(records) > 1:
        data = f"[{','.join(records)}]"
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
        inner = [v for v in value.values() if isinstance(v, dict)]
        if lists:
            value = max(lists, key=lambda each: (each[0], len(each[1])))[1]
        elif len(inner) == 1:
            return _titles_in(inner[0])
        else:
            value = [v for key, v in value.items() if str(key)[-1:].isdigit()]
    titles = (_title_of(entry).encode(errors="replace").decode() for entry in value)
    return [f"{number}. {title}" for number, title in enumerate(titles, 1) if title.strip()]


def _title_of(entry: Any) -> str:
    if not isinstance(entry, dict):
        return " ".join(str(entry).split())
    fields = {str(key).lower(): value for key, value in entry.items()}
    named = (fields[key] for end in _TITLE_KEYS for key in fields if key.endswith(end))
    title = str(next(named, ""))
    year = fields.get("year") or fields.get("release_year")
    return f"{title} ({year})" if title and year and f"({year})" not in title else title
