"""Finds the list of titles in a model's answer: line by line as the paper does, or in any layout.

Nothing here is given a target.
"""

import re
from collections import Counter
from collections.abc import Callable, Container
from functools import lru_cache, partial
from itertools import islice, takewhile

from crs_assets.catalog.items import Catalog
from crs_assets.catalog.titles import title_key
from crs_assets.columns import LIST_LENGTH
from crs_assets.text import answer_layouts as layouts
from crs_assets.text.answer_layouts import opens_an_aside, without_asides
from crs_assets.text.answer_lines import Line, read_line
from crs_assets.text.linking import Link, linker_of

_NUMBERING = re.compile(r"^\d+[.)]\s*")
_BULLETS = " \t-*•"
_SHORTEST, _LONGEST = 2, 120


def listed_titles(text: str, title_keys: Container[str], depth: int = LIST_LENGTH) -> list[str]:
    """Take the first `depth` lines that could be titles, as the paper does. Repeats are kept.

    A very short or very long line counts only if it is a title of the catalogue.
    """
    lines = filter(None, map(_title_on, text.strip().splitlines()))
    titles = (
        line
        for line in lines
        if _SHORTEST <= len(line) <= _LONGEST or title_key(line) in title_keys
    )
    return list(islice(titles, depth))


@lru_cache(maxsize=200_000)
def _title_on(line: str) -> str:
    return _NUMBERING.sub("", line).strip(_BULLETS)


_THINKING = r"(?:seed:|mm:)?(?:think|thinking|reasoning|thoughts?|analysis|scratchpad|reflection)"
_OPENS_REASONING = re.compile(
    rf"[<\[◁]{_THINKING}[>\]▷]|<\|(?:begin_of_thought|start_thinking|inner_prefix|think)\|>"
    r"|<\|channel\|?>(?:analysis|thought)|<unused94>|\A\s{0,9}thinking\.\.\.\n"
    r"|\A\s{0,9}here (?:is my thought process|are my reasoning steps):",
    re.IGNORECASE,
)
_CLOSES_REASONING = re.compile(
    rf"[<\[◁]/{_THINKING}[>\]▷]|<\|(?:end_of_thought|end_thinking|inner_suffix|/think)\|>"
    r"|<\|channel\|>final<\|message\|>|assistantfinal|<channel\|>|<unused95>"
    r"|\.\.\.done thinking\.|here is my response:|\[begin final response\]",
    re.IGNORECASE,
)
_ENDS_A_TURN = re.compile(
    r"<\|end\|>(?!\s*<\|start\|>assistant<\|channel\|>)"  # That one only ends a channel.
    r"|<\|(?:im_end|eot(?:_id)?|eom(?:_id)?|endoftext|end_of_text|end_of_turn(?:_token)?|return"
    r"|endofturn|assistant_end|observation|user|user_start|eos)\|>|</s>|<(?:seed:)?eos>|<end_of_turn>|<turn\|>|<\uff5c(?:end▁of▁sentence|user)\uff5c>"
    r"|\[\|endofturn\|\]|\[(?:end of text|end final response|eos|inst)\]"
    r"|(?:<\|im_start\|>|<start_of_turn>|<\|start_header_id\|>|<extra_id_1>)user"
    r"|(?<=\)) +(?:user|human):",
    re.IGNORECASE,
)
_OTHER_TOKEN = re.compile(
    r"(?:<\|im_start\|>|<start_of_turn>|<\|start(?:_header_id)?\|>)(?:assistant|model)"
    r"|<[|\uff5c](?!sep)[\w▁/]+[|\uff5c]>|<(?:s|bos|pad|special_\d+|extra_id_\d+)>|\[/inst\]",
    re.IGNORECASE,
)
_SIGNS_OF_A_MARK = ("<", "[", "◁", "ng.", "here ", "tantf", "user:", "human:")
"""Substrings that pre-filter for the patterns above. None has "i", which matches Turkish i too."""
_LONGEST_RUN = 8
_BLANK_LINES = re.compile(r"\n\s{8,}\n")
_FILLERS = {mark * _LONGEST_RUN: re.compile(rf"[{mark}]{{{_LONGEST_RUN},}}") for mark in " \t*_-"}
"""Patterns for the long runs of one character that a model can emit, by their short replacement."""
_ASKERS = "user|human|seeker|customer|instruction|question|input"
_ANSWERERS = "assistant|recommender|(?P<may_be_a_title>ai|system|bot|response)"
SPEAKER = re.compile(
    rf" ?(?:[#*>\[]+ ?)?(?:(?P<asker>{_ASKERS})|{_ANSWERERS})"
    r"(?:\*\*|\])?(?::(?:\*\*)?|(?<=\])|$)[ \t]*",
    re.IGNORECASE,
)
"""The label at the start of a line with which a model begins a turn of a dialogue."""


def final_reply(text: str) -> str:
    """Return what a model says after its reasoning, and before the token that ends its turn."""
    text = _BLANK_LINES.sub("\n", text)
    for kept, run in _FILLERS.items():
        if kept in text:
            text = run.sub(kept, text)
    if not any(map(text.casefold().__contains__, _SIGNS_OF_A_MARK)):  # This is much quicker.
        return text if text.strip() else ""
    turns = (_after_reasoning(turn) for turn in _ENDS_A_TURN.split(text))
    return next((said for turn in turns if (said := _OTHER_TOKEN.sub("", turn)).strip()), "")


def _after_reasoning(text: str) -> str:
    """Remove each block of reasoning, even the first one if the chat template opened it."""
    *closed, last = _CLOSES_REASONING.split(text)
    said = [opened[0] for piece in closed if len(opened := _OPENS_REASONING.split(piece)) > 1]
    return "\n".join([*said, _OPENS_REASONING.split(last)[0]])


_MOST_TITLES = 200
_MOST_LINES_AROUND_AN_INLINE_LIST = 3


class Resolver:
    """Finds the list in an answer of any layout, and links its titles, for `resolved` scoring."""

    def __init__(self, catalog: Catalog) -> None:
        self._linker = linker_of(catalog)
        read = partial(read_line, linker=self._linker)
        self._read: Callable[[str], Line] = lru_cache(200_000)(read)

    def titles(self, text: str, is_cut_off: bool = False) -> list[Line]:
        """Return the entries of the answer's final list, the best first. Repeats are kept."""
        lines = list(map(self._read, filter(str.strip, text.splitlines())))
        if 1 < len(lines) <= LIST_LENGTH and all(map(_is_plain_title, lines)):
            return _best_first(lines)
        lines = list(map(self._read, self._entries(self._own_turn(final_reply(text)))))
        listed = _without_preamble(_final_list(without_asides(lines)))[:_MOST_TITLES]
        if listed and listed[-1] is lines[-1] and self._may_be_half(listed, is_cut_off):
            listed[-1] = listed[-1]._replace(link=Link("ambiguous"))
        return _best_first(listed)

    def _own_turn(self, text: str) -> str:
        """Return the model's first turn that has a list. It may repeat or extend the dialogue."""
        lines = text.splitlines()
        if not any(map(SPEAKER.match, lines)):
            return "\n".join(lines)
        turns: list[list[str]] = [[]]
        is_asker = False
        for line in lines:
            speaker = SPEAKER.match(line)
            is_in_a_list = speaker and speaker["may_be_a_title"] and turns[-1] and not is_asker
            if speaker and not is_in_a_list and not self._is_whole_title(line):
                is_asker, line = bool(speaker["asker"]), line[speaker.end() :]
                turns.append([])
            elif is_asker:  # A list that follows a repeated question is the model's own.
                is_asker = self._read(line).number != 1
            turns[-1] += [] if is_asker else [line]
        said = ["\n".join(turn) for turn in turns]
        return said[0] if len(said) == 1 else next(filter(self._has_a_list, said), said[0])

    def _has_a_list(self, text: str) -> bool:
        lines = [line for line in map(self._read, self._entries(text)) if not line.is_prose]
        return len(lines) > 1 or any(line.link.items or line.number for line in lines)

    def _entries(self, text: str) -> list[str]:
        """Rewrite an answer so that each title has a line of its own."""
        written, in_json = layouts.lines_of(text), layouts.json_titles(text)
        if in_json and (self._n_titles(in_json) or not self._n_titles(written)):
            return in_json
        written = [line for line in written if ": " not in line or not self._is_an_aside(line)]
        if (n_titles := self._n_titles(written)) == len(written) != 1:
            return written
        is_one_title = len(written) == 1 and self._linker.exact(self._read(written[0]).written)
        if len(written) <= _MOST_LINES_AROUND_AN_INLINE_LIST and n_titles <= 1 and not is_one_title:
            splits = layouts.inline_splits(max(written, key=len))
            pieces = max(splits, key=self._n_titles, default=[])
            if self._n_titles(pieces) >= max(2, len(pieces) / 3):
                return pieces
            is_prose = not n_titles and not any(self._read(line).number for line in written)
            if is_prose and self._n_titles(set_off := layouts.titles_in_prose("\n".join(written))):
                return set_off
        # A preamble with a comma or a dash would be taken for a row, and cut down to a title.
        preamble = list(takewhile(self._is_a_sentence, written))
        return [*preamble, *layouts.title_column(written[len(preamble) :], self._is_title)]

    def _is_a_sentence(self, line: str) -> bool:
        has_cells = any(mark in line for mark in ("|", "\t", " - ", "–", "—"))
        return not has_cells and self._read(line).is_prose and self._read(line).style == "bare"

    def _is_an_aside(self, line: str) -> bool:
        """Whether a line lists titles without recommending them, as "Liked: Alien, Heat" does."""
        label, _, rest = line.partition(": ")
        return bool(rest.strip("* ")) and opens_an_aside(label) and not self._is_whole_title(line)

    def _is_title(self, line: str) -> bool:
        return bool(self._read(line).link.items)

    def _is_whole_title(self, line: str) -> bool:
        return self._is_title(line) and self._read(line).link.outcome != "other name"

    def _n_titles(self, lines: list[str]) -> int:
        return len([line for line in map(self._read, lines) if line.link.items])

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


def _without_preamble(lines: list[Line]) -> list[Line]:
    """Drop a first line that is no known title and has no year, if all other lines have one."""
    if len(lines) < 3 or lines[0].style != "bare" or lines[0].link.items or lines[0].has_year:
        return lines
    is_odd = lines[0].link.outcome == "unknown" and all(line.has_year for line in lines[1:])
    return lines[1:] if is_odd else lines


def _best_first(lines: list[Line]) -> list[Line]:
    """Reverse a list that counts down to 1."""
    if not lines or lines[-1].number != 1:
        return lines
    is_countdown = [line.number for line in lines] == list(range(len(lines), 0, -1))
    return lines[::-1] if is_countdown else lines


def _final_list(lines: list[Line]) -> list[Line]:
    """Choose the last complete list, since a model that corrects itself writes several.

    If no list is complete, take the entries of all.
    """
    if all(line.style == "bare" and not line.is_prose for line in lines):
        return lines
    styles = Counter(line.style for line in lines if line.link.items and not line.is_prose)
    style = max(styles, key=lambda kind: (styles[kind], kind == "numbered"), default="bare")
    lists: list[list[Line]] = [[]]
    for line in lines:
        ends_a_countdown = lists[-1] and lists[-1][0].number == len(lists[-1]) + 1
        restarts = line.number == 1 and not ends_a_countdown
        is_between_lists = line.is_prose and line.style == "bare" and not line.has_year
        if restarts or (is_between_lists and style != "numbered"):
            lists.append([])
        is_sure = line.style != "indented" and line.link.outcome == "exact"
        fits = style == line.style or (style == "bare" and line.style != "indented")
        if not line.is_prose and (fits or is_sure):
            lists[-1].append(line)
    whole = [entries for entries in lists if len(entries) >= LIST_LENGTH]
    return whole[-1] if whole else [line for entries in lists for line in entries]
