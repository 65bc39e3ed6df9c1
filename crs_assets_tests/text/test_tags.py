"""The markup, the templates, and the messages that a tagger learns from."""

import json
import re
from random import Random

import pytest

from crs_assets.errors import InputError
from crs_assets.text.wishes.generating import MessageMaker
from crs_assets.text.wishes.grammar import Grammar, Template
from crs_assets.text.wishes.labelled import (
    labelled_messages,
    labelled_requests,
    own_examples,
    with_other_names,
)
from crs_assets.text.wishes.slips import as_typed
from crs_assets.text.wishes.tags import ACTS, ROLES, SIGNALS, Span, Tagged
from crs_assets_tests.support.wishes import CINEMA, FILMS, SHOP

GRAMMAR = Grammar.read()
LINE = "request seen | I loved [Jaws (1975)](title like source), no [horror](value refuse)?"


def maker_of(reader, word):
    return MessageMaker(reader.lexicon, reader.finder, word)


def test_the_markup_gives_the_text_and_the_places_of_its_spans():
    spans = Span(8, 19, "title", "like", "source"), Span(24, 30, "value", "refuse")
    text = "I loved Jaws (1975), no horror?"
    assert Tagged.parse(LINE) == Tagged(text, "request", frozenset({"seen"}), spans)


def test_any_text_survives_the_markup():
    random = Random(0)
    for _ in range(300):
        text = "".join(random.choices("ab n[]()|\\\n\r👍", k=12))
        a, b, c, d = sorted(random.sample(range(13), 4))
        spans = Span(a, b, "name", "want", "cast"), Span(c, d, "amount", "drop")
        tagged = Tagged(text, random.choice(ACTS), frozenset(random.sample(SIGNALS, 2)), spans)
        assert Tagged.parse(tagged.markup) == tagged and "\n" not in tagged.markup


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("something funny", "must begin with an act"),
        ("wish | hello", "'wish' is not an act"),
        ("request happy | hello", "'happy' is not a signal"),
        ("request | [red](colour want)", "'colour' is not a kind of span"),
        ("request | [red](value like)", "'like' is not a role of 'value'"),
        ("request | [red](value want cast)", "'cast' is not a relation of 'value'"),
        ("request | [red](value)", "must be a kind, a role"),
        ("request | [red] shoes", "belongs to no span"),
    ],
)
def test_a_mistake_in_a_file_of_examples_is_named_with_its_line(tmp_path, line, cause):
    (path := tmp_path / "mine.txt").write_text(f"# Mine\n\n{LINE}\n{line}\n")
    with pytest.raises(InputError, match=f"mine.txt:4: .*{cause}"):
        own_examples(path)


def test_a_file_of_examples_may_be_saved_on_windows_but_not_be_empty(tmp_path):
    (path := tmp_path / "mine.txt").write_bytes(f"\ufeff{LINE}\r\n\r\n".encode())
    assert own_examples(path) == [Tagged.parse(LINE)]
    path.write_text("# Nothing yet\n")
    with pytest.raises(InputError, match="no tagged message"):
        own_examples(path)


def test_a_template_nests_its_alternatives_and_repeats_a_slot():
    line = "request | <by/{verb}> [{name}](name want) </<very/so> soon>, [{name=}](name want)"
    grammar, random = Grammar([], {"verb": ["from"]}), Random(0)
    fillers = {"name": lambda random: random.choice(["A [B]", "C/D"])}
    texts = {grammar.message(Template("", line), fillers, random).text for _ in range(200)}
    assert texts == {
        f"{verb} {name}{when}, {name}"
        for verb in ("by", "from")
        for name in ("A [B]", "C/D")
        for when in ("", " very soon", " so soon")
    }


def test_every_template_gives_valid_markup_and_together_they_teach_every_tag():
    slots = "title cast director author maker name genre value attribute number_attribute"
    fillers = dict.fromkeys([*slots.split(), "thing", "things", "phrase"], lambda random: "x")
    random = Random(0)
    messages = [GRAMMAR.message(t, fillers, random) for t in GRAMMAR.templates for _ in range(4)]
    assert not [m.text for m in messages if re.search(r"[{}]|^ | $", m.text)]
    assert {m.act for m in messages} == set(ACTS)
    assert set().union(*(m.signals for m in messages)) == set(SIGNALS)
    taught = {(span.kind, span.role) for m in messages for span in m.spans}
    assert taught == {(kind, role) for kind, roles in ROLES.items() for role in roles}


def test_messages_are_about_the_catalogue_and_follow_the_seed():
    source = maker_of(SHOP, "gadget").generated("shop", 300, GRAMMAR)
    messages = source.draw(Random(1))
    assert messages == source.draw(Random(1)) != source.draw(Random(2))
    spans = {(span.kind, m.words_of(span).lower()) for m in messages for span in m.spans}
    assert {("name", "norr"), ("title", "boom cube"), ("value", "radios")} <= spans
    assert any("gadget" in message.text for message in messages)


def test_a_catalogues_slots_have_its_nouns_and_leave_audiences_to_the_templates():
    fillers, random = maker_of(CINEMA, "film").fillers, Random(0)
    drawn = {slot: {fillers[slot](random).lower() for _ in range(200)} for slot in fillers}
    assert drawn["genre"] == {"comedy", "action", "thriller", "war", "drama"}
    assert drawn["phrase"] == {"seaside town", "front"} and "cast" not in drawn


def test_slips_leave_each_span_on_its_words():
    random, tagged = Random(0), Tagged.parse(LINE)
    typed = [as_typed(tagged, random) for _ in range(300)]
    assert len({each.text for each in typed}) > 30
    for each in typed:
        title, value = (each.words_of(span).lower() for span in each.spans)
        assert re.fullmatch(r"j\w+ \(1975\)", title) and re.fullmatch(r"h\w+", value)


def test_a_no_keeps_the_comma_that_tells_it_from_a_refusal():
    random, tagged = Random(0), Tagged.parse("request no | no, [comedy](value want)")
    assert all(as_typed(tagged, random).text.lower().startswith("no,") for _ in range(200))


def test_a_swapped_name_is_the_same_wherever_it_is_repeated():
    tagged = Tagged.parse(
        "request | [Jaws (1975)](title like source) by [Steven Spielberg](name claim director), "
        "more [Spielberg](name claim director) from [Universal Pictures](name want studio)"
    )
    swapped = with_other_names(tagged, maker_of(FILMS, "film").fillers, Random(0))
    title, name, surname, studio = map(swapped.words_of, swapped.spans)
    assert title.endswith(" (1975)") and "Jaws" not in title
    assert "Spielberg" not in name and name.endswith(f" {surname}")
    assert studio == "Universal Pictures"


@pytest.mark.parametrize("read", [labelled_messages, labelled_requests])
def test_another_file_than_the_labelled_corpus_is_refused(tmp_path, read):
    (path := tmp_path / "other.json").write_text(json.dumps([{"conversation": []}]))
    with pytest.raises(InputError, match=r"other\.json"):
        read(path)
