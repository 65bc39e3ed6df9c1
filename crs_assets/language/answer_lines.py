"""One line of an answer, read as a person would: its title, without marks or comments."""

import re
from typing import NamedTuple

from crs_assets.language.linking import UNKNOWN, Link, Linker

PLACEHOLDER = re.compile(
    r"\[?(mask(ed)?[\s\\_]*accepted[\s\\_]*\w*|hidden[ _]\d+|(movie )?title \d+)\b\]?",
    re.IGNORECASE,
)
_MARKER = re.compile(
    r"(?:[#>*_]+\s*)?(?:\(?(\d{1,3})(?:[.)]|\s*[:|]\s|\s-\s)(?!\d\b)|([-*+•]\s))\s*"
)
_HYPERLINK = re.compile(r"\[([^][]+)\]\((?:https?:|/|#)\S*\)")
_LABEL = re.compile(r"^(title|movie|film|name|answer)\W{0,2}:\s+", re.IGNORECASE)
_SET_OFF = re.compile(r"(\*+|_+|[\"“`])(.+?)(?:\1|”)(.*)")
_YEAR = re.compile(r"\s*(?:[(\[]((?:1[5-9]|20)\d\d)(?:,[^()]*)?(?:[)\]]|$)|[,|–—-] (\d{4})\b)")
_YEAR_CUT_OFF = re.compile(r"(.+?)\s*\((\d{0,3})")
_BEFORE_A_COMMENT = re.compile(r"\s+[-–—|]+\s|—|\s+\(|:\s")
_STARTS_A_COMMENT = re.compile(r"\s*($|[-–—|:(\[,.;]|by\s|#|//)")
_SWAPPED = re.compile(
    r"\b(replac(ed|ing|ement)|substitut(e|ed|ing))\b.*\)|\breplac\w+ (with|by)\b"
    r"|->|→|\bnot (found|in\b.*list).*\(\d{4}\)"
)
_OTHER_PART = r"\b(remake|reboot|[sp]r?equel|part|vol|volume|second|third|version|edition)s?\b"
_OTHER_ITEM = re.compile(rf"\d|{_OTHER_PART}|\b(series|original|one|pro|max|mini|plus)s?\b")
_LIKE_A_SUBTITLE = re.compile(r"(?!(An?|It|This|If|You|Not)\b)[A-Z]\S*( \S+){0,5}")
_MINOR_WORDS = {"a", "an", "and", "at", "for", "from", "in", "of", "on", "the", "to", "with"}
_MARKS = ' \t*_`"“”|'
_GOES_ON = tuple("-–—:")
_LONGEST_LINE, _MOST_WORDS_IN_A_TITLE = 1000, 10


class Line(NamedTuple):
    """One line of an answer, with the catalogue items that it links to."""

    written: str
    link: Link
    style: str = "bare"
    """How the line is marked: bare, numbered, bullet or indented."""
    number: int | None = None
    is_prose: bool = False
    has_year: bool = False


def read_line(line: str, linker: Linker) -> Line:
    text, style, number = line.strip()[:_LONGEST_LINE], "bare", None
    if not linker.exact(text) and (marker := _MARKER.match(text.lstrip("| "))):
        style, number = ("numbered", int(marker[1])) if marker[1] else ("bullet", None)
        text = marker.string[marker.end() :]
    style = "indented" if line[:2].isspace() and style != "numbered" else style
    is_heading = text.startswith("#") and style == "bare"
    marked = text.lstrip("# ") if is_heading else text
    written, link = _unmarked(marked), linker.exact(text) or _link(marked, linker)
    # "Hello!" or "Recommendations:" is no title, even if the catalogue has one of that name.
    has_year = bool(_YEAR.search(written))
    introduces = style == "bare" and not has_year and written.endswith(":")
    is_prose = introduces or (not link.items and (is_heading or _is_prose(written, style, link)))
    return Line(written, link, style, number, is_prose, has_year)


def _unmarked(text: str) -> str:
    text = _unlinked(text).replace("**", "").replace("\\_", "_")
    return _LABEL.sub("", text.rstrip(",").strip(_MARKS)).strip(_MARKS)


def _unlinked(text: str) -> str:
    return _HYPERLINK.sub(r"\1", text) if "](" in text else text


def _link(text: str, linker: Linker) -> Link:
    plain = _unmarked(text)
    if exact := linker.exact(plain):
        return exact
    if mask := PLACEHOLDER.match(plain):
        named = re.match(r"\s*[:=–—-]\s*(.+)", plain[mask.end() :])
        link = _link(named[1], linker) if named and not PLACEHOLDER.search(named[1]) else UNKNOWN
        return link if link.items else Link("placeholder")
    if _SWAPPED.search(plain) or (plain.endswith(_GOES_ON) and linker.begins_another(plain)):
        return Link("ambiguous")
    if (whole := linker.link(plain)).items:
        return whole
    if dated := _YEAR.search(plain, 1):
        title, comment = plain[: dated.start()].strip(_MARKS), plain[dated.end() :].lstrip('*_"”')
        link = linker.link(title, dated[1] or dated[2])
        may_be_another = link.outcome != "respelt" and re.search(_OTHER_PART, comment.lower())
        return link if _STARTS_A_COMMENT.match(comment) and not may_be_another else UNKNOWN
    if cut := _YEAR_CUT_OFF.fullmatch(plain):
        return linker.link(cut[1], cut[2])
    name = _before_comment(_unlinked(text), plain)
    return (linker.exact(name) or linker.link(name)) if name else UNKNOWN


def _before_comment(marked: str, plain: str) -> str | None:
    """Return the title before a comment, or None if that comment may be a sequel's subtitle.

    With no year to end the title, a dash or a colon may begin either.
    """
    if (span := _SET_OFF.fullmatch(marked)) and span[3].lstrip().startswith("by "):
        return span[2].strip(_MARKS)
    for mark in _BEFORE_A_COMMENT.finditer(plain):
        title, comment = plain[: mark.start()].strip(_MARKS), plain[mark.end() :]
        fewest = 4 if mark[0].startswith(":") and not span else 2
        next_piece = _BEFORE_A_COMMENT.split(comment)[0]
        if _reads_as_comment(next_piece, fewest) and not title.islower():
            is_set_off = span and span[2].strip(_MARKS + ":") == title
            may_be_subtitle = not is_set_off and _LIKE_A_SUBTITLE.fullmatch(comment)
            return None if may_be_subtitle or _OTHER_ITEM.search(comment.lower()) else title
    return None


def _reads_as_comment(text: str, fewest: int) -> bool:
    """Whether most words are in lower case, as a comment's are and a title's are not."""
    words = [word for word in text.split() if word not in _MINOR_WORDS]
    return sum(word[0].islower() for word in words) >= max(fewest, len(words) / 2)


def _is_prose(written: str, style: str, link: Link) -> bool:
    if not any(map(str.isalnum, written)) or written in ("json", "text", "markdown"):
        return True
    words = _BEFORE_A_COMMENT.split(written)[0].split() if style != "bare" else written.split()
    if style == "numbered" or link.outcome == "ambiguous" or written.endswith(")"):
        return False
    is_sentence = written[-1] in ".!?:" and (len(words) > 2 or written[-1] in "!:")
    return is_sentence or len(words) > _MOST_WORDS_IN_A_TITLE
