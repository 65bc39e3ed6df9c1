"""Reads the cells of a catalogue's column as an attribute, and infers what is not declared."""

import json
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import regex

from crs_assets.catalog.attributes import (
    TYPES_COLUMN,
    Attribute,
    AttributeColumn,
    AttributeType,
    in_words,
)
from crs_assets.catalog.scripts import WIDE_COMMA, in_usual_width
from crs_assets.catalog.titles import collapse_whitespace
from crs_assets.core.readers.files import Tokens
from crs_assets.core.readers.printed_lists import Shortened, printed_list
from crs_assets.core.readers.records import NO_VALUE

Cell = str | list[str]
_TAKEN = {"item_id", "title", "plain_title", "year", "years", "decade", "text", "popularity"}
"""The names of the columns and relations that are computed. A file's own column gets a prefix."""
_IDENTIFIES = re.compile(r"(^|_)(ids?|[ug]uid|code|sku|asin|isbn\d*|upc|ean|gtin|isrc)(_|$)")
_IS_NO_DESCRIPTION = re.compile(
    r"(^|_)(key|index|slug|ur[li]|link|href|path|image|img|thumbnail|title|^name$"
    r"|popular(ity)?|rating|score|rank(ing)?|vote|count|view|play|like|click|sale|sold|review"
    r"|best_?seller|trending|also|bought|similar|related|recommend\w*|split|target"
    r"|date|timestamp|created|updated)s?(_|$)"
)
"""Matches the names of columns that tell of the records or of people's behaviour, and so may leak.

Another title is among them, since it would give a target away as a hint.
"""
_IS_RUNNING_TEXT = re.compile(r"(^|_)(description|summary|synopsis|plot|abstract|text|lyrics)$")
_ADDRESS_OR_FLAG = re.compile(r"(?i)(https?://|www\.|/)\S+|true|false|yes|no|[\[{].*[]}]")
_CODE = re.compile(r"(?a)(?=\S*\d)[\w.:/+-]{5,}")
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE_IN_WORDS = re.compile(rf"(?i)(\d\d? {_MONTH}|{_MONTH}( \d\d?)?),? \d{{4}}")
_RECBOLE_TYPE = re.compile(r"(?i):(token|float)(_seq)?$")
_BYTES_OF_A_NAME = 50
_SHARE_WITH_BARS, _SHARE_OF_NUMBERS = 0.05, 0.9
BETWEEN_VALUES = re.compile(rf"(?i);|{WIDE_COMMA}|,(?! *(?:inc|ltd|llc|co|jr|sr)\.? *(?:[,;]|$))")
"""What separates the values of a list in a column that has no bars."""


def attribute_name(written: str) -> str:
    """Turn a file's name for a column, such as "List Price (€)" or "listPrice", into list_price."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", _RECBOLE_TYPE.sub("", written.strip()))
    name = "_".join(regex.findall(r"[\p{L}\p{M}\p{N}]+", spaced.lower()))
    return f"catalog_{name}" if name in (*_TAKEN, TYPES_COLUMN) else name


def read_column(
    name: str,
    written: Mapping[str, Any],
    type: AttributeType | None = None,
    describes: bool | None = None,
) -> AttributeColumn:
    """Read a column's cells, given by item id. `type` and `describes` may be left open."""
    cells = {item: cell for item, value in written.items() if (cell := _cell(value))}
    may_be_numbers = type == "number" or (type is None and not _IDENTIFIES.search(name))
    numbers = _numbers(cells) if may_be_numbers else {}
    others = [item for item in cells if item not in numbers]
    n_doubtful = sum(bool(_IN_TWO_WAYS.fullmatch(str(cells[item]))) for item in others)
    are_numbers = numbers and len(numbers) >= _SHARE_OF_NUMBERS * len(cells) and not n_doubtful
    if type == "number" or are_numbers:
        return AttributeColumn(Attribute(name, "number", bool(describes)), numbers, others)
    is_nearly = may_be_numbers and 2 * (len(numbers) + n_doubtful) > len(cells)
    type = type or _type_of(name, cells.values())
    values: Mapping[str, Cell]
    if type == "list":
        values = _lists(cells)
    elif type == "text":
        values = {
            i: " ".join(cell) if isinstance(cell, list) else cell for i, cell in cells.items()
        }
    else:
        values = {item: collapse_whitespace(in_words(cell)) for item, cell in cells.items()}
        if all(str(cell).lower() in ("true", "false") for cell in values.values()):
            values = {item: str(cell).lower() for item, cell in values.items()}
    if describes is None:
        describes = _describes(name, values.values(), written.keys())
    attribute = Attribute(name, type, describes)
    return in_one_spelling(AttributeColumn(attribute, values, others if is_nearly else ()))


def in_one_spelling(column: AttributeColumn) -> AttributeColumn:
    """Give names that differ only in case or in Unicode's form their commonest spelling.

    Otherwise "Tavo" and "TAVO" would be two brands. What is not in the graph stays as it is.
    """
    if not column.attribute.is_a_relation:
        return column
    cells = (cell if isinstance(cell, list) else [cell] for cell in column.values.values())
    counts = Counter(name for names in cells for name in names if name)
    commonest: dict[str, str] = {}
    usual = {name: commonest.setdefault(_folded(name), name) for name, _ in counts.most_common()}
    if len(commonest) == len(usual):
        return column

    def respelt(cell: Any) -> Any:
        if isinstance(cell, list):
            return list(dict.fromkeys(map(respelt, cell)))
        return usual.get(cell, cell)

    return replace(column, values={item: respelt(cell) for item, cell in column.values.items()})


def _folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold().replace("\u2019", "'")


def _cell(value: Any) -> Cell:
    """Turn a value of any file into text or a list of texts, which is empty if it is missing."""
    if isinstance(value, Tokens) and "|" not in value:
        value = value.split()
    elif isinstance(value, str) and value.lstrip().startswith("["):
        with suppress(Shortened):
            value = value if (entries := printed_list(value.strip())) is None else entries
    if isinstance(value, list) and not any(isinstance(each, dict | list) for each in value):
        return [collapse_whitespace(text) for text in map(_text, value) if text]
    return _text(value)


def _text(value: Any) -> str:
    if isinstance(value, dict | list | bool):
        return json.dumps(value, ensure_ascii=False, default=str)
    text = (value.hex() if isinstance(value, bytes) else in_words(value)).strip()
    return "" if text.lower() in NO_VALUE else text.replace("\r\n", "\n")


def _type_of(name: str, cells: Collection[Cell]) -> AttributeType:
    if not cells or _IS_RUNNING_TEXT.search(name):
        return "text"
    n_with_bars = sum("|" in cell for cell in cells if isinstance(cell, str))
    has_lists = any(isinstance(cell, list) for cell in cells)
    is_list = has_lists or n_with_bars >= _SHARE_WITH_BARS * len(cells)
    names = [n for cell in cells for n in (cell.split("|") if isinstance(cell, str) else cell)]
    is_long = sum(len(each.encode()) for each in names) > _BYTES_OF_A_NAME * len(names)
    if is_list:
        return "text" if is_long and _are_most(lambda each: " " in each, names) else "list"
    return "text" if is_long or _IDENTIFIES.search(name) else "category"


def _lists(cells: Mapping[str, Cell]) -> dict[str, list[str]]:
    has_bars = any("|" in cell for cell in cells.values() if isinstance(cell, str))

    def split(cell: Cell) -> list[str]:
        if isinstance(cell, list):
            return cell
        pieces = cell.split("|") if has_bars else BETWEEN_VALUES.split(cell)
        return [collapse_whitespace(piece) for piece in pieces if _text(piece)]

    return {item: split(cell) for item, cell in cells.items()}


def _describes(name: str, values: Collection[Cell], item_ids: Collection[str]) -> bool:
    """Whether a column tells what an item is like, judging by its name and its values."""
    if not values or _IDENTIFIES.search(name) or _IS_NO_DESCRIPTION.search(name):
        return False
    names = [n for value in values for n in ([value] if isinstance(value, str) else value)]

    def is_no_word(text: str) -> bool:
        return bool(_ADDRESS_OR_FLAG.fullmatch(text) or _is_a_code(text) or text in item_ids)

    return not _are_most(is_no_word, names)


def _is_a_code(text: str) -> bool:
    """Whether a text is a number, a date or an id, and so no word."""
    has_letters = any(map(str.isalpha, text))
    return not has_letters or bool(_CODE.fullmatch(text) or _DATE_IN_WORDS.fullmatch(text))


def _are_most(test: Callable[[str], bool], names: Collection[str]) -> bool:
    return 2 * sum(map(test, names)) > len(names)


_CURRENCY = re.compile(r"[$€£¥₹₩\uffe5円元원]")
_WITH_A_POINT = re.compile(r"[-+]?((0|[1-9]\d{0,14}|[1-9]\d{0,2}(,\d{3}){1,4})(\.\d*)?|\.\d+)")
_WITH_A_COMMA = re.compile(r"[-+]?(0|[1-9]\d{0,14}|[1-9]\d{0,2}(\.\d{3}){1,4})(,\d+)?")
_WITH_AN_EXPONENT = re.compile(r"[-+]?\d(\.\d+)?[eE][-+]\d+")
_IN_TWO_WAYS = re.compile(r"\D? ?[1-9]\d{0,2}[,.]\d{3} ?\D?")
_SPACE_IN_A_NUMBER = re.compile(r"(?<=\d)[ \xa0\u202f'](?=\d{3}(?!\d))")


def _numbers(cells: Mapping[str, Cell]) -> dict[str, float]:
    """Read the cells that are numbers, with the decimal mark that fits most of the column.

    If the column does not settle whether "1,250" has a decimal comma, that cell is not read. A
    currency settles it, except the euro, whose amounts are written in both ways.
    """
    texts = {item: cell for item, cell in cells.items() if isinstance(cell, str) and len(cell) < 40}
    signs = {sign for text in texts.values() for sign in _CURRENCY.findall(text)}
    sign = signs.pop() if len(signs) == 1 else ""  # Amounts in two currencies cannot be compared.
    by_point, by_comma = {}, {}
    for item, written in texts.items():
        text = _SPACE_IN_A_NUMBER.sub(
            "", in_usual_width(written).replace(sign, "").strip().replace("\u2212", "-")
        )
        if _WITH_A_POINT.fullmatch(text) or _WITH_AN_EXPONENT.fullmatch(text):
            by_point[item] = float(text.replace(",", ""))
        if _WITH_A_COMMA.fullmatch(text):
            by_comma[item] = float(text.replace(".", "").replace(",", "."))
    found = by_comma if len(by_comma) > len(by_point) else by_point
    if len(by_comma) == len(by_point) and not sign:
        found = {item: number for item, number in found.items() if "," not in texts[item]}
    elif len(by_comma) == len(by_point) and sign == "€":
        found = {item: number for item, number in found.items() if by_comma.get(item) == number}
    found = {item: number for item, number in found.items() if math.isfinite(number)}
    are_whole = all(number.is_integer() and abs(number) < 2**53 for number in found.values())
    return {item: int(number) for item, number in found.items()} if are_whole else found
