"""Reads one line of an answer: finds the title among its marks and comments, and links it."""

import re
from functools import lru_cache
from typing import NamedTuple

from crs_assets.catalog.scripts import in_usual_width
from crs_assets.catalog.titles import collapse_whitespace
from crs_assets.text.linking import OTHER_PART, UNKNOWN, Link, TitleLinker

PLACEHOLDER = re.compile(
    r"\[?(mask(ed)?[\s\\_]*accepted[\s\\_]*\w*|hidden[ _]\d+|(movie )?title \d+)\b\]?",
    re.IGNORECASE,
)
MARKER = re.compile(
    r"(?:[#>*_]+\s*)?(?:"
    r"(?:(?i:rank|top|no\.|pick|choice|option|recommendation|movie|film|book|item) #?)?"
    r"[(\[]?(\d{1,3})(?:(?:st|nd|rd|th)?(?:[.)\]、]|\s*[:|]\s|\s[-–—]\s|\t)|\ufe0f?\u20e3|(?<=#\d)\s"
    r"|(?<=#\d\d)\s)(?!\d\b)"
    r"|([-*+–—]\s|\\item\b|[•·▪●➤→①-⑳\U0001f300-\U0001faff⭐]\ufe0f?|\(?[a-j][.)]\s))\s*"
)
"""The number or bullet with which an entry of a list begins."""
_HYPERLINK = re.compile(r"\[([^][]+)\]\((?:https?:|/|#)\S*\)")
_LABEL = re.compile(
    r"^((movie |book )?title|movie|film|book|name|answer)\W{0,2}:\s+", re.IGNORECASE
)
_ENCLOSED = re.compile(r"[\[<《«]([^][<>/]+)[]>》»]$")
_IN_TITLE_MARKS = re.compile(
    r"[《「『]([^《》「」『』]+)[》」』]\s*(?:\((\d{4})年?\))?(?=\s*($|[^\w\s]))"
)
_AFTER_A_MAKER = re.compile(r"[的の] ?$")
_OPENING_MARKS = re.compile("[*_`\"“'\u2018]{1,5}")
_CLOSING = str.maketrans("“\u2018", "”\u2019")
_DETAIL = re.compile(
    r"(why|reasons?|genres?|director|author|cast|starring|plot|summary|rating|note)\b[\w' ]{0,24}:",
    re.IGNORECASE,
)
_ABOUT_THE_LIST = re.compile(
    r"\b(recommendations|suggestions|picks|top (\d+|ten|five)|list|titles)\b", re.IGNORECASE
)
_YEAR = re.compile(  # It begins with one set of characters, since that is searched for fastest.
    r"[(\[,|–—-](?:(?<=[(\[])((?:1[5-9]|20)\d\d)(?:,[^()]*)?(?:[)\]]|$)|(?<![(\[]) (\d{4})\b)"
)
_YEAR_CUT_OFF = re.compile(r"(.+?)\s*\((\d{0,3})")
_BEFORE_A_COMMENT = re.compile(r"\s+[-–—|]+\s|—|\s+\(|:\s")
_BEFORE_A_REASON = re.compile(r"\s[-–—]+\s|—|(?<=\d\)): ")
_STARTS_A_COMMENT = re.compile(r"\s*($|[-–—|:(\[,.;]|by\s|#|//)")
_SWAPPED = re.compile(
    r"\b(replac(ed|ing|ement)|substitut(e|ed|ing))\b.*\)|\breplac\w+ (with|by)\b"
    r"|->|→|\bnot (found|in\b.*list).*\(\d{4}\)"
)
_IS_MISSING = r".*\b(?:not (?:found|in|available|listed|a candidate|on the list)|no match)\b.*"
_IS_SUBSTITUTED = re.compile(
    rf"{_IS_MISSING}\busing (?P<title>[A-Z\d].*) (?:instead|as (?:an? )?(?:sub|repl|alt)\w+)\)"
)
_IS_REPLACED = re.compile(
    rf"{_IS_MISSING}"
    r"(?:\b(?:replac\w+|substitut\w+|using|alternative|instead)\b[^()]*?(?:\)|:|\bwith\b)|->|→)"
    r"[\s:),]*(?P<title>[A-Z\d\"*].*)"
)
_SIGNS_OF_A_SWAP = ("not ", "no match", "replac", "substitut", "->", "→")
"""Substrings that quickly filter for lines in which a model replaces one title with another."""
_GOES_ON_AS_A_SENTENCE = re.compile(r"\s+((?!and|or|but|is not|isn)[a-z]|[^\w\s&]|\d+[./%])")
_OTHER_ITEM = re.compile(
    rf"\d(?!\d*'?s\b)|{OTHER_PART}|\b(series|original|(?<!this )one(?! of)|pro|max|mini|plus)s?\b"
)
_WORDS_THAT_QUALIFY = 4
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


def read_line(line: str, linker: TitleLinker) -> Line:
    """Read one line of an answer, and link the title on it to the catalogue."""
    text, style, number = line.strip()[:_LONGEST_LINE], "bare", None
    exact = linker.exact(text)
    if not exact and (marker := MARKER.match(text.lstrip("| "))):
        style, number = ("numbered", int(marker[1])) if marker[1] else ("bullet", None)
        text = marker.string[marker.end() :].removeprefix("** ")  # As in "**1.** Alien".
        exact = linker.exact(text)
    if not exact and (narrow := in_usual_width(line)) != line:
        return read_line(narrow, linker)
    style = "indented" if line[:2].isspace() and style != "numbered" else style
    is_heading = text.startswith("#") and style == "bare"
    marked = text.lstrip("# ") if is_heading else text
    written, link = _unmarked(marked), exact or _link(marked, linker, style)
    # "Hello!" or "Recommendations:" is no title, even if the catalogue has one of that name.
    has_year = bool(_YEAR.search(written))
    introduces = style == "bare" and not has_year and written.endswith(":")
    is_detail = style == "indented" and link.outcome != "exact" and bool(_DETAIL.match(written))
    is_prose = introduces or is_detail
    is_prose |= not link.items and (is_heading or _is_prose(written, style, link))
    return Line(written, link, style, number, is_prose, has_year)


@lru_cache(maxsize=8)  # Reading one line asks twice.
def _unmarked(text: str) -> str:
    """Strip a line of hyperlinks, emphasis, quotes and a label such as "Title:"."""
    text = collapse_whitespace(_unlinked(text))
    if span := _set_off(text):
        text = "".join(span)
    text = text.replace("**", "").replace("\\_", "_")
    text = _LABEL.sub("", text.rstrip(",").strip(_MARKS)).strip(_MARKS)
    return enclosed[1] if (enclosed := _ENCLOSED.match(text)) else text


def _set_off(text: str) -> tuple[str, str] | None:
    """Split a text that begins in bold, italics or quotes into that part, and what follows it."""
    if not (opening := _OPENING_MARKS.match(text)):
        return None
    closing = re.escape(opening[0][::-1].translate(_CLOSING))
    # The end of a word tells a closing quote from an apostrophe, and the last one is taken.
    inner = ".+" if opening[0][-1] in "'\u2018" else ".+?"
    span = re.fullmatch(rf"({inner}){closing}(?![^\W_])(.*)", text[opening.end() :])
    return (span[1], span[2]) if span else None


def _unlinked(text: str) -> str:
    return _HYPERLINK.sub(r"\1", text) if "](" in text else text


def _link(text: str, linker: TitleLinker, style: str = "bare") -> Link:
    plain = _unmarked(text)
    if exact := linker.exact(plain):
        return exact
    if marked := _IN_TITLE_MARKS.match(plain):
        link = linker.link(marked[1], marked[2]) if marked[2] else _link(marked[1], linker)
        return linker.with_its_maker(link, marked[1], plain[marked.end() :])
    marked = _IN_TITLE_MARKS.search(plain)
    if marked and linker.knows_maker(maker := _AFTER_A_MAKER.sub("", plain[: marked.start()])):
        return linker.link(f"{maker} - {marked[1]}", marked[2] or "")
    if mask := PLACEHOLDER.match(plain):
        named = re.match(r"\s*[:=–—-]\s*(.+)", plain[mask.end() :])
        link = _link(named[1], linker) if named and not PLACEHOLDER.search(named[1]) else UNKNOWN
        return link if link.items else Link("placeholder")
    if any(map(plain.__contains__, _SIGNS_OF_A_SWAP)):
        swap = _IS_SUBSTITUTED.fullmatch(plain) or _IS_REPLACED.fullmatch(plain)
        if swap and (link := _link(swap["title"], linker)).items:
            return link
        if _SWAPPED.search(plain):
            return Link("ambiguous")
    if plain.endswith(_GOES_ON) and linker.begins_another(plain):
        return Link("ambiguous")
    if "(" in plain[-4:] and (cut := _YEAR_CUT_OFF.fullmatch(plain)):
        return linker.link(cut[1], cut[2])
    if (whole := linker.link(plain)).items:
        return whole
    if dated := _YEAR.search(plain, 1):
        title, comment = plain[: dated.start()].strip(_MARKS), plain[dated.end() :].lstrip('*_"”')
        link = linker.link(title, dated[1] or dated[2])
        may_be_another = link.outcome != "respelt" and re.search(OTHER_PART, comment.lower())
        is_entry = style != "bare" and _GOES_ON_AS_A_SENTENCE.match(comment)
        has_ended = is_entry or _STARTS_A_COMMENT.match(comment)
        is_linked = has_ended and not may_be_another
        return linker.with_its_maker(link, title, comment) if is_linked else UNKNOWN
    name = _before_comment(_unlinked(text), plain, style)
    if name and re.match(r"\W*by ", comment := plain.partition(name)[2]):
        return linker.with_its_maker(linker.link(name), name, comment)
    if not name:
        return UNKNOWN
    link, comment = linker.exact(name) or linker.link(name), plain.partition(name)[2].lstrip()
    if after_brackets := re.match(r"\([^()]*\) (by .+)", comment):
        link = linker.with_its_maker(link, name, after_brackets[1])
    return linker.unless_another_variant(link, comment) if comment.startswith("(") else link


def _before_comment(marked: str, plain: str, style: str) -> str | None:
    """Return the title before a comment, or None if that comment may be a sequel's subtitle.

    With no year to end the title, a dash or a colon may begin either.
    """
    if span := _set_off(marked):
        inner, rest = span
        goes_on = _GOES_ON_AS_A_SENTENCE.match(rest) and not _STARTS_A_COMMENT.match(rest)
        if (style != "bare" and goes_on) or rest.lstrip(", ").startswith("by "):
            return inner.strip(_MARKS + ",")
    for mark in _BEFORE_A_COMMENT.finditer(plain):
        title, comment = plain[: mark.start()].strip(_MARKS), plain[mark.end() :]
        fewest = 4 if mark[0].startswith(":") and not span else 2
        next_piece = _BEFORE_A_COMMENT.split(comment)[0]
        if reads_as_comment(next_piece, fewest) and not title.islower():
            is_set_off = span and span[0].strip(_MARKS + ":") == title
            may_be_subtitle = not is_set_off and _LIKE_A_SUBTITLE.fullmatch(comment)
            return None if may_be_subtitle or _names_another_item(comment) else title
    return None


def _names_another_item(comment: str) -> bool:
    """Whether a comment points to another item than its title, as "the 1986 sequel" does.

    Late in a long comment, such words only describe the item.
    """
    other = _OTHER_ITEM.search(comment := comment.lower())
    return other is not None and (
        len(comment.split()) < 2 * _WORDS_THAT_QUALIFY
        or comment[: other.start()].count(" ") < _WORDS_THAT_QUALIFY
    )


def reads_as_comment(text: str, fewest: int) -> bool:
    """Whether a text reads as a comment and not as a title: most words are in lower case."""
    words = [word for word in text.split() if word not in _MINOR_WORDS]
    return sum(word[0].islower() for word in words) >= max(fewest, len(words) / 2)


def _is_prose(written: str, style: str, link: Link) -> bool:
    if not any(map(str.isalnum, written)) or written in ("json", "text", "markdown"):
        return True
    words = _BEFORE_A_COMMENT.split(written)[0].split() if style != "bare" else written.split()
    if style == "numbered" or link.outcome == "ambiguous" or written.endswith(")"):
        return False
    may_have_reason = any(map(written.__contains__, ("-", "–", "—", "): ")))
    head, *reason = _BEFORE_A_REASON.split(written, maxsplit=1) if may_have_reason else [written]
    is_title_and_reason = reason and style != "indented" and _is_capitalised(head)
    is_sentence = written[-1] in ".!?:" and (len(words) > 2 or written[-1] in "!:")
    if (is_sentence or len(words) > _MOST_WORDS_IN_A_TITLE) and not is_title_and_reason:
        return True
    return style == "bare" and bool(_ABOUT_THE_LIST.search(head))


def _is_capitalised(text: str) -> bool:
    """Whether a text has several words, and capitals where a title would have them."""
    return " " in text and not any(w.islower() and w not in _MINOR_WORDS for w in text.split())
