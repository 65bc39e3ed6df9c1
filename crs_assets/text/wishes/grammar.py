"""The templates from which training messages are generated, and their expansion.

A template is a line in the markup of `tags`, with alternatives such as `<a/b/>`, which may nest,
and slots. A slot such as `{title}` is filled from a catalogue, or from the list of that name in
`words.txt`. `{title=}` repeats the slot's latest filling.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from random import Random
from typing import NamedTuple

from crs_assets.errors import InputError
from crs_assets.text.wishes.tags import Tagged, escaped

FOLDER = Path(__file__).with_name("templates")
_WORDS = "words"
_WEIGHTS = {"credits": 4, "rewordings": 2, "turns": 5}
"""How many times each line of a file counts, if its few lines teach what is hard to learn."""
_TOKEN = re.compile(r"\{(\w+)(=?)\}|[<>/]|[^<>/{]+|\{")
_SPARE_SPACE = re.compile(r" +(?=[ ,.?!])")
Fillers = Mapping[str, Callable[[Random], str]]
"""A function for each of a catalogue's slots, which draws some plain text for it."""


class _Slot(NamedTuple):
    name: str
    repeats: bool


_Pattern = list["str | _Slot | list[_Pattern]"]
"""Text, slots and lists of alternatives, in the order in which they are written."""


class Template(NamedTuple):
    """One line of a file of templates."""

    file: str
    """The file's name, without its suffix."""
    line: str


class UnfilledSlot(Exception):
    """A template has a slot for which the catalogue has no values."""


@dataclass(frozen=True)
class Grammar:
    """Templates, and the lists of words that fill their slots."""

    templates: Sequence[Template]
    lists: Mapping[str, Sequence[str]]

    @classmethod
    def read(cls, folder: Path = FOLDER) -> "Grammar":
        templates, lists = [], dict[str, list[str]]()
        for path in sorted(folder.glob("*.txt")):
            for line in lines_of(path.read_text(encoding="utf-8")):
                if path.stem == _WORDS:
                    name, _, entries = line.partition(": ")
                    lists.setdefault(name, []).extend(entries.split(" / "))
                else:
                    templates += [Template(path.stem, line)] * _WEIGHTS.get(path.stem, 1)
        return cls(templates, lists)

    def message(self, template: Template, fillers: Fillers, random: Random) -> Tagged:
        """Draw one of the messages that a template stands for."""
        latest: dict[str, str] = {}

        def written(pattern: _Pattern) -> str:
            return "".join(map(one, pattern))

        def one(part: "str | _Slot | list[_Pattern]") -> str:
            if isinstance(part, str):
                return part
            if isinstance(part, list):
                return written(random.choice(part))
            if not (part.repeats and part.name in latest):
                latest[part.name] = filled(part.name)
            return latest[part.name]

        def filled(slot: str) -> str:
            if slot in self.lists:
                return written(_parsed(random.choice(self.lists[slot])))
            if slot not in fillers:
                raise UnfilledSlot(slot)
            return escaped(fillers[slot](random))

        head, _, text = written(_parsed(template.line)).partition("|")
        return Tagged.parse(f"{head}| {_SPARE_SPACE.sub('', text).strip()}")


def lines_of(text: str) -> Iterator[str]:
    """Yield the lines of a file in the markup, without empty ones and comments."""
    return (line.strip() for line in text.splitlines() if line.strip() and line[0] != "#")


@cache
def _parsed(written: str) -> _Pattern:
    open_lists: list[list[_Pattern]] = [[[]]]
    for token in _TOKEN.finditer(written):
        if token[0] == "<":
            open_lists.append([[]])
        elif token[0] == "/" and len(open_lists) > 1:
            open_lists[-1].append([])
        elif token[0] == ">" and len(open_lists) > 1:
            alternatives = open_lists.pop()
            open_lists[-1][-1].append(alternatives)
        else:
            open_lists[-1][-1].append(_Slot(token[1], bool(token[2])) if token[1] else token[0])
    if len(open_lists) > 1:
        raise InputError(f"The template '{written}' has a '<' without its '>'.")
    return open_lists[0][0]
