"""Decides which attribute some words are about, and never guesses among several."""

from collections.abc import Collection, Sequence

from crs_assets.catalog.titles import listed
from crs_assets.text.wishes.amounts import MEASURES, PRICE, Amount, Measure
from crs_assets.text.wishes.audiences import age_rating, is_about_age
from crs_assets.text.wishes.conditions import YEAR, Range
from crs_assets.text.wishes.items import POPULARITY, ItemIndex
from crs_assets.text.wishes.lexicon import MAKER, Lexicon
from crs_assets.text.wishes.reading import Asked, Cause, Context, Unmet


def attribute_for(words: str, role: str | None, lexicon: Lexicon) -> str | None:
    """Find the attribute that words such as "brand", "whoever shot" or "how long" stand for."""
    if is_about_age(words) and not role:
        return age_rating(lexicon.index)
    if role not in (None, MAKER):
        return next(iter(lexicon.relations_of(role)), None) or _own_column(words, lexicon)
    measured = _measured_by(Amount.parse(words).measures, lexicon)
    by_role = lexicon.relations_of(role)
    return lexicon.attribute(words) or next(iter(measured if len(measured) == 1 else by_role), None)


def _own_column(words: str, lexicon: Lexicon) -> str | None:
    """Find a column such as `narrator`, which the tagger may have taken for a usual role."""
    found = lexicon.attribute(words)
    return None if found in lexicon.people else found


def name_for(words: str) -> str:
    """Name an attribute that the catalogue lacks, so that "cheap" and "cost" are about the same."""
    return next((measure.name for measure in Amount.parse(words).measures), words.lower())


def asked_for(words: str, role: str | None, lexicon: Lexicon) -> Asked:
    """Find what a question asks for. "Is it green?" asks for the attribute that has that value."""
    amount = Amount.parse(words)
    extreme = amount.direction if amount.is_superlative or amount.is_comparative else 0
    by_a_value = (facts[0].relation for *_, facts in lexicon.values_in(words))
    return Asked(words, attribute_for(words, role, lexicon) or next(by_a_value, None), extreme)


def range_for(
    words: str,
    of: str | None,
    fitting: Sequence[str],
    compared: Sequence[str],
    peers: Collection[str],
    index: ItemIndex,
) -> Range | Unmet:
    """Turn an amount into a range, if one attribute is `fitting`. `of` has the words for that.

    "Cheap" is judged among the `peers`, since a cheap tent costs more than a dear lantern.
    """
    amount, numbers = Amount.parse(words), index.numbers
    if not fitting:
        name = name_for(of or words)
        reason = f"the catalogue gives no {name if of or amount.measures else 'such number'}"
        return Unmet(words, Cause.NO_ATTRIBUTE, reason, "amount", name)
    if len(fitting) > 1:
        reason = f"it could be about the {listed(fitting, 'or the')}"
        return Unmet(words, Cause.NOT_UNDERSTOOD, reason, "amount")
    attribute, values = fitting[0], numbers[fitting[0]]
    others = [values[item] for item in compared if item in values]
    usual = [] if amount.numbers else [values[item] for item in peers if item in values]
    if found := amount.range_of(attribute, sorted(usual or values.values()), others):
        return found
    lacking = "in that unit" if amount.numbers and amount.direction else "by those words"
    reason = f"the catalogue's {attribute} cannot be told {lacking}"
    return Unmet(words, Cause.NOT_UNDERSTOOD, reason, "amount", attribute)


def attributes_for(amount: Amount, of: str | None, context: Context, lexicon: Lexicon) -> list[str]:
    """List the attributes that an amount may be about, by the surest sign that it has."""
    numbers = lexicon.index.numbers
    if named := lexicon.attribute(of or amount.words, among=numbers):
        return [named]
    of_its_words = Amount.parse(of or "").measures
    shared = [measure for measure in of_its_words if measure in amount.measures]
    if measures := shared or of_its_words or amount.measures:
        fitting = _measured_by(measures, lexicon)
    elif of or amount.counted or not (amount.numbers or context.asked in numbers):
        return []
    else:
        fitting = [name for name in numbers if name not in (YEAR, POPULARITY)]
    if context.asked in fitting:
        return [context.asked]
    if not measures:
        fitting = _plausible(amount, fitting, lexicon)
    in_force = {name for condition in context.conditions for name in condition.attributes}
    return [name for name in fitting if name in in_force] or fitting


def _measured_by(measures: Collection[Measure], lexicon: Lexicon) -> list[str]:
    fitting = [name for name in lexicon.index.numbers if any(m.names(name) for m in measures)]
    # The number of reviews is no rating.
    return [name for name in fitting if not {"count", "number", "num", "n"} & {*name.split()}]


def _plausible(amount: Amount, attributes: list[str], lexicon: Lexicon) -> list[str]:
    """Keep the attributes that have numbers of that size, and of those the ones without a unit.

    People say the unit of a length or a weight, but not that of a price.
    """

    def has_its_size(name: str) -> bool:
        values = lexicon.index.numbers[name].values()
        return all(min(values) / 2 <= number <= 2 * max(values) for number in amount.numbers)

    def has_a_unit(name: str) -> bool:
        return any(measure.unit_in(name) for measure in MEASURES if measure is not PRICE)

    sized = list(filter(has_its_size, attributes))
    return [name for name in sized if not has_a_unit(name)] or sized
