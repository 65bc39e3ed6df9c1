"""The variants of a model that its `sweep` stands for, and the keys by which they are known."""

import json
import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from crs_assets.core.storage.files import hash_of

_LONGEST_KEY, _LONGEST_WORD, _HASH_LENGTH = 80, 40, 6
_PLAIN = re.compile(r"[A-Za-z0-9._-]+")
_ELSEWHERE = re.compile(r"/|~|\.\./|\w+://")
_PATH_LIKE = re.compile(r"[A-Za-z0-9._/:~-]+")


@dataclass(frozen=True)
class SweptValue:
    """One of the values that a sweep gives to one setting."""

    setting: str
    """The setting's name, as the sweep has it."""
    path: tuple[str, ...]
    """Where the value goes in the model's entry, such as `("options", "width")`."""
    value: Any
    position: int
    """The value's place in the sweep's list, from 0."""
    name: str | None = None
    """The name that the study gives the value, for keys and tables."""
    suffix: str = ""
    """What the value adds to a variant's key, such as `-width8`."""

    @property
    def text(self) -> str:
        """The value as tables and figures show it."""
        return self.name or _as_text(self.value)

    @property
    def brief_text(self) -> str:
        """The value on one short line, for a label or an axis."""
        line = " ".join("".join(c if c.isprintable() else " " for c in self.text).split())
        return line if 0 < len(line) <= _LONGEST_WORD else word_for(self.name or self.value)

    @property
    def in_words(self) -> str:
        if isinstance(self.value, bool) and not self.name:
            return self.setting if self.value else f"no {self.setting}"
        return f"{self.setting} = {self.brief_text}"

    @property
    def number(self) -> float | None:
        is_finite = _is_number(self.value) and abs(self.value) <= sys.float_info.max
        return float(self.value) if is_finite else None

    @property
    def identity(self) -> str:
        """Text that is the same for equal values, such as 1 and 1.0, and for no others."""
        return _as_text(self.value) if _is_number(self.value) else _as_json(self.value)


@dataclass(frozen=True)
class Variant:
    """One model of a sweep: the entry that it comes from, and its value of each setting."""

    parent: str
    values: tuple[SweptValue, ...]
    parent_label: str | None = None

    @property
    def key(self) -> str:
        return shortened(self.parent + "".join(value.suffix for value in self.values))

    @property
    def settings(self) -> str:
        """The variant's values for a reader: "k = 20, no rerank"."""
        return ", ".join(value.in_words for value in self.values)

    @property
    def label(self) -> str:
        """The parent's label, or else its key, with the settings: "Ours (width = 8)"."""
        name = self.parent_label or self.parent
        notable = [each.in_words for each in self.values if each.name or each.value is not True]
        return f"{name} ({', '.join(notable)})" if notable else name

    def without(self, *settings: str) -> "Variant":
        """The variant that this would be if these settings were not swept."""
        return replace(self, values=tuple(v for v in self.values if v.setting not in settings))


def with_suffixes(values: Sequence[SweptValue], word: str) -> list[SweptValue]:
    """Give each of one setting's values its own suffix, in which `word` stands for the setting.

    A suffix depends on its value alone, unless two values would read alike. Then the one that is
    not spelled so gets a hash.
    """
    word = _slug(word)
    suffixes: dict[int, str] = {}
    for value in sorted(values, key=lambda value: not _PLAIN.fullmatch(value.text)):
        suffix = _suffix(word, value.name or value.value)
        if suffix.lower() in map(str.lower, suffixes.values()):
            suffix += f"-{_short_hash(value.identity)}"
        suffixes[value.position] = suffix
    return [replace(value, suffix=suffixes[value.position]) for value in values]


def shortened(key: str) -> str:
    """Cut a key to the greatest length that is allowed, and keep it distinct by a hash."""
    if len(key) <= _LONGEST_KEY:
        return key
    return f"{key[: _LONGEST_KEY - _HASH_LENGTH - 1]}-{_short_hash(key)}"


def word_for(value: Any) -> str:
    """Write a value with the characters that a key may have. A hash stands for what is lost."""
    if isinstance(value, list) and value and all(map(_is_scalar, value)):
        word = "_".join(map(word_for, value))
        return word if len(word) <= _LONGEST_WORD else _with_hash(word, value)
    if not isinstance(value, str):
        text = _as_text(value).replace("+", "")
        return text if _is_scalar(value) else _with_hash(text, value)
    if _ELSEWHERE.match(value):  # The folders or the host may be private.
        return _with_hash(value.rstrip("/").rpartition("/")[2] if value[0] in "/~." else "", value)
    word = _slug(re.sub(r"\.ya?ml$", "", value))
    is_readable = word and _PATH_LIKE.fullmatch(value) and len(word) <= _LONGEST_WORD
    return word if is_readable else _with_hash(value, value)


def _suffix(word: str, value: Any) -> str:
    if isinstance(value, bool):
        return "" if value else f"-no-{word}"
    return f"-{word}{'' if _is_number(value) else '-'}{word_for(value)}"


def _with_hash(text: str, value: Any) -> str:
    start = _slug(text)[: _LONGEST_WORD // 2].rstrip("-.")
    return f"{start}-{_short_hash(_as_json(value))}".lstrip("-")


def _slug(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9._-]+", "-", text).strip("-.")


def _short_hash(text: str) -> str:
    return hash_of(text)[:_HASH_LENGTH]


def _as_text(value: Any) -> str:
    if isinstance(value, str):
        return str(value)
    return repr(value).removesuffix(".0") if _is_number(value) else _as_json(value)


def _as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, sort_keys=True, default=repr)


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _is_scalar(value: Any) -> bool:
    return not isinstance(value, list | dict)
