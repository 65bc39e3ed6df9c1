"""What the reader makes of messages whose tags are given."""

import pytest

from crs_assets.text.wishes.conditions import described
from crs_assets.text.wishes.reading import Cause, Context
from crs_assets.text.wishes.tags import Span, Tagged
from crs_assets_tests.support import films
from crs_assets_tests.support.wishes import BOOKS, CINEMA, FILMS, SHOP, reader_of, reader_of_rows

OFFERED = ("1", "2", "3", "4")
KITCHEN = reader_of_rows(
    ("category", "price", "watts"),
    ("Aria", "Stand mixer", 180, 300),
    ("Nova", "Hand mixer", 40, 150),
    ("Luna", "Kettle", 250, 2000),
)


def read(reader, markup, **context):
    markup = markup if "|" in markup else f"request | {markup}"
    return reader.read_tagged(Tagged.parse(markup), Context(**context))


@pytest.mark.parametrize(
    ("reader", "markup", "items"),
    [
        (
            SHOP,
            "[headphones](value want) with a [price](attribute of) [under 50](amount want)",
            "13",
        ),
        (SHOP, "[under 50](amount want), not [tavo](name refuse)", "3"),
        (SHOP, "a [gray](value want) one", "3"),
        (SHOP, "[red](value want) and [blue](value want) ones", "146"),
        (SHOP, "a [wireless speaker](value want)", "4"),
        (SHOP, "[hedphones](value want) by [norr](value want)", "23"),
        (SHOP, "[at least 20 hours](amount want) of [battery](attribute of)", "246"),
        (SHOP, "[under 100 grams](amount want), [4 stars](amount want)", "3"),
        (SHOP, "I don't want to pay [more than 45](amount want)", "13"),
        (SHOP, "[cheaper](amount want) than the [Boom Cube](title named)", "13"),
        (SHOP, "the same [brand](attribute same maker) as [trail buds](title like source)", "23"),
        (CINEMA, "[under 2 hours](amount want)", "12"),
        (CINEMA, "[funny](value want), no [superheroes](subject refuse)", "1"),
        (CINEMA, "for [kids aged 9 and 14](audience want)", "13"),
        (CINEMA, "for [my teenager](audience want)", "134"),
        (CINEMA, "[70s](period want) and [90s](period want)", "13"),
        (CINEMA, "[war](value want), [action](value want) or [thriller](value or)", "234"),
        (CINEMA, "[older](period want), like the [70s](period want) or [90s](period or)", "13"),
        (CINEMA, "[recent](period want), but [before 2010](period want)", "4"),
        (KITCHEN, "a [mixer](value want)", "12"),
        (KITCHEN, "[under 200](amount want)", "12"),
        (KITCHEN, "[over 1 kw](amount want)", "3"),
        (CINEMA, "a [family](audience want) film", "1"),
        (CINEMA, "rated [PG-13](value want) or [R](value or)", "24"),
    ],
)
def test_a_wish_on_any_attribute_is_met(reader, markup, items):
    reading = read(reader, markup)
    assert reader.index.meeting(reading.conditions) == set(items) and not reading.unmet


@pytest.mark.parametrize(
    ("reader", "markup", "cause"),
    [
        (FILMS, "[under 90 minutes](amount want)", Cause.NO_ATTRIBUTE),
        (FILMS, "for [my 6 year old](audience want)", Cause.NO_ATTRIBUTE),
        (FILMS, "no [superheroes](subject refuse)", Cause.NO_DESCRIPTIONS),
        (FILMS, "with [Jim Keel](name want cast)", Cause.UNKNOWN_NAME),
        (FILMS, "directed by [Flo Pike](name want director)", Cause.UNKNOWN_NAME),
        (FILMS, "like [Silent Harbour (1999)](title like)", Cause.UNKNOWN_TITLE),
        (FILMS, "more by [him](person want maker)", Cause.NOT_UNDERSTOOD),
        (FILMS, "more by that [director](attribute same director)", Cause.NOT_UNDERSTOOD),
        (CINEMA, "no [zombies](subject refuse)", Cause.NOT_IN_DESCRIPTIONS),
        (SHOP, "a [green](value want) one", Cause.UNKNOWN_VALUE),
        (SHOP, "[under 3 seasons](amount want)", Cause.NO_ATTRIBUTE),
        (SHOP, "a [height](attribute of) [under 50](amount want)", Cause.NO_ATTRIBUTE),
        (SHOP, "[under 5 pounds](amount want)", Cause.NOT_UNDERSTOOD),
        (SHOP, "[newer](period want)", Cause.NO_ATTRIBUTE),
    ],
)
def test_a_wish_that_cannot_be_met_is_reported_and_becomes_no_condition(reader, markup, cause):
    reading = read(reader, markup)
    assert [wish.cause for wish in reading.unmet] == [cause] and not reading.conditions
    assert f"[{reading.unmet[0].words}]" in markup


def test_a_child_gets_the_childrens_genre_where_there_is_no_age_rating():
    reader = reader_of_rows(["genres"], ("Kite", ["Family"]), ("Mask", ["Animation", "Comedy"]))
    (condition,) = read(reader, "for [my 6 year old](audience want)").conditions
    assert condition.described == "for a child of 6 (genre Family)"


def test_one_unknown_alternative_is_reported_but_does_not_spoil_the_wish():
    reading = read(FILMS, "with [Jo Keel](name want cast) or [Ann Other](name or cast)")
    assert described(reading.conditions) == "Jo Keel"
    assert [(wish.words, wish.is_essential) for wish in reading.unmet] == [("Ann Other", False)]


@pytest.mark.parametrize("name", ["eli varga", "Eli Vraga", "varga", "Varga's", "vargga"])
def test_a_name_may_be_misspelt_or_a_surname(name):
    assert described(read(FILMS, f"[{name}](name want)").conditions) == "Eli Varga"


def test_a_surname_stands_for_the_messages_own_name():
    assert not read(FILMS, "I like [Ann Varga](name want). Any [Varga](name want)?").conditions


def test_a_title_is_the_item_that_the_finder_gives_in_running_text():
    titles = {"1": "Prestige (1932)", "2": "The Prestige (2006)", "3": "Apollo 13 (1995)"}
    titles |= {str(n): f"Filler {n} (2000)" for n in range(4, 1004)}
    reader = reader_of(films.catalog(titles), {}, popularity=dict.fromkeys(list(titles)[1:], 9))
    for written, item in {"the prestige": "2", "prestige 1932": "1", "apolo 13": "3"}.items():
        assert read(reader, f"similar to [{written}](title like)").named == {item: 1}
    (found,) = reader.finder.mentions("similar to prestige", lenient=True)
    assert list(read(reader, "similar to [prestige](title like)").named) == [found.items[0]]


@pytest.mark.parametrize(
    ("words", "items"),
    [
        *(("the second one", "2"), ("#3", "3"), ("number one", "1"), ("the last two", "34")),
        *(("1 and 3", "13"), ("items 2 to 4", "234"), ("all four", "1234"), ("those", "1234")),
        *(("it", "2"), ("the others", "134"), ("the cheapest one", "1"), ("the grey one", "3")),
        *(("the cube one", "4"), ("the ninth", ""), ("the red one", ""), ("two of them", "")),
    ],
)
def test_words_point_at_offered_items_or_are_unclear(words, items):
    reading = read(SHOP, f"reaction | [{words}](item seen)", offered=OFFERED, focus=("2",))
    assert reading.seen == tuple(items) and reading.is_unclear == (not items)


def test_a_reaction_without_a_pointer_is_about_the_focus():
    assert read(SHOP, "reaction like | nice", offered=OFFERED, focus=("3",)).opinions == {"3": 1}
    assert read(SHOP, "reaction like | nice", offered=OFFERED).is_unclear


def test_a_comparison_goes_by_the_item_in_focus_or_else_by_the_list():
    for focus, bound in ((("2",), "price under 120"), ((), "price under 45")):
        reading = read(SHOP, "[cheaper](amount want)", offered=OFFERED, focus=focus)
        assert described(reading.conditions) == bound


@pytest.mark.parametrize(
    ("asked", "markup", "condition"),
    [
        ("price", "reaction points | [50](item named)", "price at most 50"),
        ("battery hours", "[over 20](amount want)", "battery hours over 20"),
        ("colour", "[Red](title like)", "red"),
        ("brand", "other | norr", "Norr"),
        ("brand", "reaction unsure | no idea", ""),
    ],
)
def test_a_bare_answer_is_about_the_question(asked, markup, condition):
    assert described(read(SHOP, markup, asked=asked).conditions) == condition


def test_a_question_names_its_attribute_and_whom_him_then_means():
    reading = read(SHOP, "question | which is [cheapest](attribute asked)?", offered=OFFERED)
    assert reading.asked == (("cheapest", "price", -1),) and not reading.edits
    context = Context(offered=("100", "101"))
    question = Tagged.parse("question director | who made [the second](item named)?")
    context = context.after(FILMS.read_tagged(question, context))
    more = FILMS.read_tagged(Tagged.parse("request | more by [him](person want maker)"), context)
    assert [tuple(fact) for fact in more.conditions[0].options] == [("director", "Bo Marsh")]


@pytest.mark.parametrize(
    ("title", "name", "wanted", "corrected"),
    [
        ("Night", "Val Tormey", "Val Tormey", ()),
        ("Night", "Una Reeve", "Val Tormey", ("Una Reeve",)),
        ("Night", "Ann Other", "Val Tormey", ("Ann Other",)),
        ("Lost Days", "Una Reeve", "Una Reeve", ()),
    ],
)
def test_a_claim_is_checked_where_the_catalogue_can(title, name, wanted, corrected):
    reading = read(BOOKS, f"[{title}](title like source) by [{name}](name claim author). More?")
    assert (described(reading.conditions), reading.corrected) == (wanted, corrected)


def test_in_another_script_only_titles_are_read():
    reading = FILMS.read("我很喜欢《Silent Harbour》不要恐怖片")
    assert list(reading.named) == ["100"] and not reading.edits


@pytest.mark.parametrize(
    ("markup", "conditions"),
    [
        ("[dating from the](period want) [80s](period want)", "the 1980s"),
        ("[science](value want) [fiction](value want)", "Science Fiction"),
        ("I like [Jo Keel](title like)", "Jo Keel"),
        ("[nothing](amount want) [scary](value refuse)", "not Horror"),
        ("short and with lots of [horror](value refuse)", "Horror"),
        ("none that is long and with lots of [horror](value refuse)", "not Horror"),
        ("the [80s](period want), I love that [era](attribute same year)", "the 1980s"),
        ("Shot by [Max Orr](name want editor). I edit films myself.", "Max Orr"),
        (
            "[Silent Harbour](title like)'s [maker](attribute same director), "
            "[Cy Fenn](name want director)",
            "Ada Quill",
        ),
        ("shot by [Max Orr](name want composer)", "Max Orr"),
        ("the [director](attribute same cast) of [Silent Harbour](title named)", "Ada Quill"),
        (
            "[Silent Harbour](title like)'s [era](attribute same year), with [Jo Keel](name claim)",
            "the 1970s, Jo Keel",
        ),
        (
            "[Silent Harbour](title like) by [Cy Fenn](name claim). More [Cy Fenn](name want)",
            "Ada Quill",
        ),
    ],
)
def test_a_slip_of_the_tagger_is_settled(markup, conditions):
    reading = read(FILMS, markup)
    assert described(reading.conditions) == conditions and not reading.unmet


def test_a_span_that_begins_inside_a_contraction_keeps_its_negation():
    halved = read(SHOP, "one that isn'[t as expensive](amount want)")
    assert halved.conditions == read(SHOP, "one that [isn't as expensive](amount want)").conditions
    assert SHOP.index.meeting(halved.conditions) <= {"1", "3", "4"}


def test_a_title_may_lack_a_minor_word_but_not_most_of_its_words():
    reader = reader_of_rows((), ("Back to the Harbour (1985)",), ("Salt Iron Wind Rain Snow Sun",))
    assert read(reader, "[back to harbour](title like)").named == {"1": 1}
    assert read(reader, "[iron snow](title like)").unknown_titles == ("iron snow",)


def test_no_hop_starts_from_what_may_be_half_of_an_unknown_title():
    hop = "[Night](title like source) {} [Fog Bells](title like source) [author](attribute same)"
    assert not read(BOOKS, hop.format("and")).conditions
    assert described(read(BOOKS, hop.format("or")).conditions) == "Val Tormey"


def test_a_title_of_which_the_tagger_is_unsure_counts_only_if_the_catalogue_has_it():
    def reading(text, probability):
        span = Span(0, len(text), "title", "named", probability=probability)
        return BOOKS.read_tagged(Tagged(text, "question", spans=(span,)))

    assert reading("Fog Bells", 0.9).unknown_titles == ("Fog Bells",)
    assert not reading("Fog Bells", 0.3).unknown_titles
    assert list(reading("Salt and Iron", 0.3).named) == ["3"]


def test_a_number_can_be_withdrawn_by_the_name_of_its_measure():
    assert read(KITCHEN, "any [wattage](attribute any)").edits[0].attribute == "watts"
