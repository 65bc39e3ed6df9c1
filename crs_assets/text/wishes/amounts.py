"""Reads the numbers and comparisons in some words: "under 50", "2 hours tops" or "cheaper"."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from math import inf
from statistics import median_low
from typing import NamedTuple

from crs_assets.text.wishes.conditions import Range


@dataclass(frozen=True)
class Measure:
    """A kind of quantity: what its columns are called, and how people speak of it."""

    name: str
    nouns: str
    more: str
    less: str
    units: Mapping[str, float] = field(default_factory=dict, hash=False)
    """A pattern for each unit, with its size. Units of size 0 cannot be converted."""
    bare: int = 0
    """Whether a number by itself is the least (1), the most (-1), or roughly what is wanted (0)."""

    def unit_in(self, words: str) -> str | None:
        return next((unit for unit in self.units if _has(unit, words)), None)

    def names(self, attribute: str) -> bool:
        """Whether an attribute's name, such as "battery hours", is that of this measure."""
        return _has(self.nouns, attribute) or bool(self.unit_in(attribute))

    def is_meant_by(self, words: str) -> bool:
        return self.names(words) or _has(f"(?:{self.more}|{self.less})(?:e?r|e?st)?", words)


PRICE = Measure(
    "price",
    "price[ds]?|pricing|costs?|msrp|fees?|budget|spend|pay|how much",
    "expensive|pric(?:e?y|i)|costl[yi]|dear|premium|high.end|luxury|fanc[yi]|steep|overpriced",
    "cheap|affordable|inexpensive|budget|low.cost|bargain|economical",
    {r"\$|dollars?|bucks?|usd": 0, "€|euros?|eur": 0, "£|quid|pounds?|gbp": 0, "¥|yen|yuan": 0},
    bare=-1,
)
TIME = Measure(
    "length",
    "run ?times?|running time|durations?|lengths?|play ?time",
    "long|length[yi]",
    "short|quick|brief",
    {"ms|milliseconds?": 1 / 60_000, "secs?|seconds?": 1 / 60, "mins|min$|minutes?": 1}
    | {"h|hrs?|hours?": 60, "days?": 1440},
)
RATING = Measure(
    "rating",
    "ratings?|rated|scores?|review(?:s|ed)?|imdb|critics?|critically",
    "acclaimed",
    "panned",
    {"stars?": 1},
    bare=1,
)
MEASURES = (
    *(PRICE, TIME, RATING),
    Measure("length", "lengths?", "long|thick", "short|thin|slim|quick", {"pages?|pp": 1}),
    Measure(
        "weight",
        "weights?|weighs?|weighing",
        "heav[yi]",
        "light|lightweight",
        {"g|grams?": 1, "kgs?|kilos?|kilograms?": 1000, "oz|ounces?": 28.35, "lbs?|pounds?": 453.6},
    ),
    Measure(
        "size",
        "sizes?|height|width|diagonal",
        "bigg?|large|tall|wide|huge",
        "small|compact|tin[yi]|narrow",
        {"mm": 0.1, "cm": 1, "met(?:er|re)s?": 100, "inch(?:es)?": 2.54},
    ),
    Measure("power", "power|wattage", "powerful", "weak", {"w|watts?": 1, "kw|kilowatts?": 1000}),
    Measure("capacity", "storage|memory", "room[yi]", "cramped", {"gb": 1, "tb": 1000}, bare=1),
    Measure(
        "popularity", "popularity", "popular|famous|known|mainstream", "obscure|niche|underrated"
    ),
)

_ONES = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen "
    "sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_NUMBER_OF = {word: n for n, word in enumerate(_ONES.split())}
_NUMBER_OF |= {word: 10 * n for n, word in enumerate(_TENS.split(), 2)}
_NUMBER = r"\d+(?:\.\d+)?"
_REWRITES: Sequence[tuple[str, str | Callable[[re.Match[str]], str]]] = (
    (r"(?<=\d),(?=\d{3}(?!\d))", ""),
    (r"(?<=\d),(?=\d\d?(?!\d))", "."),
    (r"\b(?:a )?couple(?: of)?\b", "two"),
    (r"\bhalf an?\b", "0.5"),
    (r"\ban? (?=hour|hundred|thousand|grand|kilo)", "one "),
    (
        rf"\b({'|'.join(_NUMBER_OF)})(?:(?<=ty)[- ]({_ONES.replace(' ', '|')}))?\b",
        lambda found: str(_NUMBER_OF[found[1]] + _NUMBER_OF.get(found[2], 0)),
    ),
    (r"(\d+) hundred(?: (?:and )?(\d\d?)\b)?", lambda m: str(100 * int(m[1]) + int(m[2] or 0))),
    (rf"({_NUMBER}) ?(?:k|thousand|grand)\b", lambda found: f"{1000 * float(found[1]):.0f}"),
    (r"(\d+)( [a-z]+)? and a half", r"\1.5\2"),
    (
        r"(?<![\d.])(\d+) ?(?:h|hrs?|hours?) ?(?:and )?(\d\d?)(?: ?m[a-z]*)?(?! ?[h\d.])",
        lambda found: f"{60 * int(found[1]) + int(found[2])} minutes",
    ),
    (r"(?<=\d) ?min\b", " minutes"),
)
_MORE = "high|highly|great|top|good|decent|better|best|well"
_LESS = "low|few|poorly|badly|bad|worse|worst"
_OVER, _UNDER = "over|above|more|better|exceed(?:s|ing)?|beyond|>", "under|below|less|worse|sub|<"
_TOO = "too|overpriced|steep|pric(?:e?y)|a (?:bit|little|tad)(?! more| less| [a-z]+er)"
_AT_MOST = "at (?:the )?most|up to|max|maximum|tops|within|budget|limit|cap|capped|only|<=|≤"
_AT_LEAST = r"at least|min|minimum|starting|and up|or up|upwards?|plus|\+|>=|≥"
_ABOUT = "around|about|roughly|approx[a-z]*|ish|so|near|close to|~"
NOT = "no|not|none|nothing|never|without|hate|avoid|cannot|[a-z]+n['\u2019]t|(?:do|ca|wo|is)nt"
_ROUGHLY = 0.15


def _has(pattern: str, words: str) -> bool:
    return bool(re.search(rf"(?:(?<![a-z])|(?![a-z]))(?:{pattern})(?:(?![a-z])|(?<![a-z]))", words))


def with_digits(words: str) -> str:
    """Write the numbers in some words plainly, so that "an hour and a half" is "1.5 hour"."""
    words = words.lower()
    for pattern, replacement in _REWRITES:
        words = re.sub(pattern, replacement, words)
    return words


def numbers_in(words: str) -> list[float]:
    return [float(number) for number in re.findall(_NUMBER, with_digits(words))]


class Amount(NamedTuple):
    """What some words say of a quantity, before it is known of which attribute."""

    words: str
    """The words, in lower case and with digits."""
    numbers: tuple[float, ...]
    out_of: float | None
    """The top of the scale, as in "7 out of 10"."""
    direction: int
    """1 for more, -1 for less, and 0 if the words do not say."""
    is_negated: bool

    @classmethod
    def parse(cls, written: str) -> "Amount":
        words = with_digits(written)
        scale = re.search(r"(?:out of |/ ?)(\d+)", words)
        numbers = numbers_in(words.replace(scale[0], "") if scale else words)
        # "Not good enough" asks for better.
        is_negated = _has(NOT, words) and not _has("enough", words)
        direction = _direction_of(words, bool(numbers)) * (-1 if is_negated else 1)
        out_of = float(scale[1]) if scale else 100 if "%" in words else None
        return cls(words, tuple(numbers), out_of, direction, is_negated)

    @property
    def measures(self) -> list[Measure]:
        """The measures that fit the words: by their unit if they have one."""
        by_unit = [measure for measure in MEASURES if measure.unit_in(self.words)]
        meant = [measure for measure in MEASURES if measure.is_meant_by(self.words)]
        return [RATING] if self.out_of else by_unit or meant

    @property
    def is_superlative(self) -> bool:
        return _has("[a-z]+est|most|least|worst|top", self.words)

    @property
    def is_comparative(self) -> bool:
        return _has(f"[a-z]+er|more|less|worse|enough|{_TOO}", self.words) and not self.is_negated

    @property
    def counted(self) -> str:
        """The word after the last number, if it is a unit or a thing, as in "3 seasons"."""
        known = f"{_AT_MOST}|{_AT_LEAST}|{_OVER}|{_UNDER}|{_ABOUT}|{_MORE}|{_LESS}|or|and|is|at"
        found = re.search(r"\d ?([a-z]+)\b\D*$", self.words)
        return found[1] if found and not _has(f"(?:{known})(?:er)?", found[1]) else ""

    def range_of(
        self, attribute: str, values: Sequence[float], compared: Sequence[float] = ()
    ) -> Range | None:
        """Make the range, given the attribute's sorted `values`. None if the words give none.

        "Cheap" is the lowest quarter of the values, and "not too expensive" the lower half.
        "Cheaper" goes by the middle one of the `compared` values, if there are some.
        """
        if self.numbers:
            return self._stated(attribute, values)
        if not self.direction:
            return None
        if compared and self.is_comparative:
            return _beyond(attribute, median_low(compared), self.direction, is_strict=True)
        quarters = 2 if self.is_negated else 2 + self.direction
        return _beyond(attribute, values[len(values) * quarters // 4], self.direction)

    def _stated(self, attribute: str, values: Sequence[float]) -> Range | None:
        if not (factor := self._factor(attribute, values)) or len(self.numbers) > 2:
            return None
        first, *others = sorted(round(number * factor, 6) for number in self.numbers)
        if others:
            return None if self.is_negated else Range(attribute, first, others[0])
        if self.direction:
            includes = self.is_negated or _has(f"{_AT_MOST}|{_AT_LEAST}|or|and", self.words)
            return _beyond(attribute, first, self.direction, is_strict=not includes)
        if self.is_negated:
            return None
        if _has("exactly", self.words):
            return Range(attribute, first, first)
        bare = next((measure.bare for measure in MEASURES if measure.names(attribute)), None)
        if bare == 0 or _has(_ABOUT, self.words):
            return roughly(attribute, first)
        return _beyond(attribute, first, bare) if bare else Range(attribute, first, first)

    def _factor(self, attribute: str, values: Sequence[float]) -> float:
        """How many of the attribute's units one of the stated is, or 0 if that is not known."""
        if self.out_of and RATING.names(attribute):
            return next((top for top in (5, 10, 100) if values[-1] <= top), 0) / self.out_of
        measures = [measure for measure in MEASURES if measure.unit_in(self.words)]
        for measure in (measure for measure in measures if measure.names(attribute)):
            said, stored = measure.unit_in(self.words) or "", measure.unit_in(attribute)
            if said == stored or (not stored and measure in (PRICE, RATING)):
                return 1
            if stored and measure.units[stored]:
                return measure.units[said] / measure.units[stored]
            # Only minutes give running times of this size.
            if measure is TIME and 20 <= median_low(values) <= 150:
                return measure.units[said]
        is_another_unit = self.counted and self.counted.removesuffix("s") not in attribute
        has_a_unit = any(measure.unit_in(attribute) for measure in MEASURES)
        return 0 if measures or (is_another_unit and has_a_unit) else 1


def _direction_of(words: str, has_a_number: bool) -> int:
    """Tell whether words ask for more or for less, leaving a "not" aside."""

    def sign(more: str, less: str, ending: str = "") -> int:
        return _has(f"(?:{more}){ending}", words) - _has(f"(?:{less}){ending}", words)

    more = "|".join([_MORE, *(measure.more for measure in MEASURES)])
    less = "|".join([_LESS, *(measure.less for measure in MEASURES)])
    if has_a_number:
        return sign(_AT_LEAST, _AT_MOST) or sign(_OVER, _UNDER) or sign(more, less, "e?r")
    if not (direction := sign(more, less, "(?:e?r|e?st)?")):
        return sign("more|most", "less|least") or -_has(_TOO, words)
    is_too_much = _has(_TOO, words) and not _has(NOT, words)
    return -direction if is_too_much or _has("less|lesser|least", words) else direction


def roughly(attribute: str, number: float) -> Range:
    margin = abs(number) * _ROUGHLY
    return Range(attribute, round(number - margin, 2), round(number + margin, 2))


def _beyond(attribute: str, end: float, direction: int, is_strict: bool = False) -> Range:
    return Range(attribute, *((end, inf) if direction > 0 else (-inf, end)), is_strict)
