"""Finds the items that words point at: "the second one", "1 and 3", "those" or "the shark one"."""

import re
from collections.abc import Sequence

from crs_assets.text.spelling import Spellings, rarity
from crs_assets.text.wishes.amounts import Amount, with_digits
from crs_assets.text.wishes.lexicon import Lexicon, key_of
from crs_assets.text.wishes.periods import period_of
from crs_assets.text.wishes.quantities import attribute_for
from crs_assets.text.wishes.reading import Context
from crs_assets.text.words import WORD, is_everyday

_ORDINALS = "first|second|third|fourth|fifth|sixth|seventh|eighth|ninth|tenth"
_SPELLINGS = Spellings(_ORDINALS.split("|"))
_RARITY_OF_A_SLIP = 3.0
"""So "frist" is a slip, and "fist" is a word."""
_FROM_AN_END = re.compile(r"\b(first|top|last|bottom) (\d+)\b")
_COUNT = re.compile(r"\b(?:all|these|those|other|the) \d+\b(?!st|nd|rd|th)")
_ONE_AS_A_NOUN = re.compile(r"(?<=\w )(?<!number )(?<!option )(?<!and )(?<!or )one\b(?! of)")
_SOME = re.compile(r"\b(?:some|most|half|few|several|many|(?<!all )\d+) of (?:th|y|em)")
_THING = r"(?:one|movie|film|book|option|title|pick|suggestion|recommendation|choice|card|item)"
_PLURAL = re.compile(
    rf"\b(?:them|th[eo]se|they\w*|their|em|both|n?either|none|all|any|each|every\w*|list|rest"
    rf"|others|{_THING}s|the \d+)\b"
)

Items = tuple[str, ...]


def is_plural(words: str) -> bool:
    return bool(_PLURAL.search(with_digits(words)))


def pointed_at(words: str, context: Context, lexicon: Lexicon) -> Items | None:
    """Find the items that some words pick, which are none if it is unclear which they are.

    Return None for words such as "it" or "those", which pick nothing by themselves.
    """
    offered, plain = context.offered, with_digits(_ONE_AS_A_NOUN.sub("", words.lower()))
    plain = re.sub(r"[a-z]{4,}", lambda word: _respelt(word[0]), plain)
    if _SOME.search(plain):
        return ()
    if (by_place := _by_place(plain, offered)) is not None:
        return by_place
    if re.search(r"\b(?:others?|rest)\b", plain):
        others = tuple(item for item in offered if item not in context.focus)
        return others if len(others) == 1 or is_plural(words) or _COUNT.search(plain) else ()
    if re.search(r"\b(?:all|every\w*|each|none)\b", plain) and offered:
        return offered
    return _by_description(plain, offered, lexicon) if offered and "the " in plain else None


def _respelt(word: str) -> str:
    ordinal = _SPELLINGS.nearest(word, 1)
    return ordinal if ordinal and rarity(word) > _RARITY_OF_A_SLIP else word


def _by_place(words: str, offered: Items) -> Items | None:
    if end := _FROM_AN_END.search(words):
        return offered[: int(end[2])] if end[1] in ("first", "top") else offered[-int(end[2]) :]
    words = re.sub(r"\b(?:second|next)[- ](?:to[- ])?last", str(len(offered) - 1), words)
    named = {word: place for place, word in enumerate(_ORDINALS.split("|"), 1)}
    named |= {"former": 1, "top": 1, "middle": (len(offered) + 1) // 2}
    named |= dict.fromkeys(["last", "latter", "final", "bottom"], len(offered))
    words = _COUNT.sub("", words).replace("top rated", "")
    words = re.sub(r"[a-z-]{3,}", lambda word: str(named.get(word[0], word[0])), words)
    runs = re.findall(r"(?<!\d)(\d\d?)(?: ?(?:-|to|through) ?(\d\d?))?(?![\d]|0?'?s\b)", words)
    places = [n for first, last in runs for n in range(int(first), int(last or first) + 1)]
    if not places:
        return None
    is_listed = all(1 <= place <= len(offered) for place in places)
    return tuple(offered[place - 1] for place in places) if is_listed else ()


def _by_description(words: str, offered: Items, lexicon: Lexicon) -> Items | None:
    """Pick by a number, by the year, or by a word of the title, a value or the description."""
    index = lexicon.index
    attribute, direction = attribute_for(words, None, lexicon), Amount.parse(words).direction
    if direction and (numbers := index.numbers.get(attribute or "")):
        known = [item for item in offered if item in numbers]
        return tuple(sorted(known, key=lambda item: -direction * numbers[item])[:1])
    years = {item: index.catalog.year_of[item] for item in offered if item in index.catalog.year_of}
    if period := period_of(words, sorted(years.values()), list(years.values())):
        fitting = tuple(item for item, year in years.items() if period.holds(year))
        return fitting if len(fitting) == 1 or is_plural(words) else ()
    values = {fact for *_, facts in lexicon.values_in(words) for fact in facts}
    telling = [w for w in WORD.findall(re.sub(rf"\b{_THING}s?\b", "", words)) if not is_everyday(w)]
    keys = set(map(key_of, telling))

    def has_a_word(texts: Sequence[str]) -> bool:
        return not keys.isdisjoint(key_of(word) for text in texts for word in WORD.findall(text))

    tests = (
        lambda item: has_a_word([index.catalog.title(item)]),
        lambda item: any(item in index.facts[fact] for fact in values),
        lambda item: has_a_word([fact.value for fact in index.graph.facts_of(item)]),
        lambda item: any(item in items for items in index.describing(" ".join(telling))),
    )
    if not (telling or values):
        return None
    fitting = next(filter(None, (tuple(filter(test, offered)) for test in tests)), ())
    if is_plural(words):
        return fitting or None
    return fitting if len(fitting) == 1 else ()
