"""Requests as wordy people write them, read with the shipped tagger."""

import runpy

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crs_assets.text.wishes.conditions import Range
from crs_assets.text.wishes.reading import Cause
from crs_assets_tests.support.guides import save_files_of
from crs_assets_tests.support.wishes import BOOKS, FILMS, SHOP

BOTH = "We had a lovely evening with Silent Harbour (1970) and Silent Orchard (1971)"


def read(reader, text):
    """Write each condition, and each wish that must be reported, in a few words."""

    def words(option):
        return f"{'decade' if isinstance(option, Range) else option.relation} {option.value}"

    def reported(wish):
        if wish.cause in (Cause.UNKNOWN_NAME, Cause.NO_ATTRIBUTE) and wish.kind == "name":
            return f"not {wish.words}" if wish.is_refused else f"no {wish.attribute} {wish.words}"
        return f"unread {wish.attribute or wish.kind}"

    reading = reader.read(text)
    wanted = (each for each in reading.conditions if not each.is_refused)
    return {
        *(" or ".join(sorted(map(words, each.options))) for each in wanted),
        *(each.described for each in reading.conditions if each.is_refused),
        *(reported(wish) for wish in reading.unmet if wish.is_essential or wish.is_refused),
    }


@pytest.mark.parametrize(
    ("text", "conditions"),
    [
        ("a funny film with flo pike from the 90s", "genre Comedy; cast Flo Pike; decade 1990s"),
        ("something directed by Bo Marsh", "director Bo Marsh"),
        ("something in which Bo Marsh acts", "cast Bo Marsh"),
        ("I want a Varga movie", "director Eli Varga"),
        ("something else by the director of Silent Harbour", "director Ada Quill"),
        ("with the star of Silent Harbour, and with Gus Lund", "cast Flo Pike; cast Gus Lund"),
        ("with whoever is in both Silent Harbour and Silent Orchard", "cast Gus Lund"),
        ("sci-fi from the era of Silent Harbour", "genre Science Fiction; decade 1970s"),
        ("I loved Silent Harbour, which Cy Fenn directed. More by him?", "director Ada Quill"),
        ("Jo Keel shone in Silent Harbour. More with its star", "cast Flo Pike"),
        ("Silent Harbour is the best of the 1990s. More from its decade", "decade 1970s"),
        ("like Silent Harbour but directed by Cy Fenn", "director Cy Fenn"),
        ("I liked Silent Harbour, any comedies from the 90s?", "genre Comedy; decade 1990s"),
        ("Something like Silent Harbour starring Jo Keel", "cast Jo Keel"),
        (
            "by the director of Silent Harbour, with the star of Lucky Orchard",
            "director Ada Quill; cast Bo Marsh",
        ),
        ("a film with Bo Marsh by the director of Nosuchfilm", "cast Bo Marsh; unread director"),
        ("Surprise me", ""),
    ],
)
def test_a_short_request_is_read_as_its_true_conditions(text, conditions):
    assert read(FILMS, text) == set(filter(None, conditions.split("; ")))


@pytest.mark.parametrize(
    ("text", "conditions"),
    [
        (f"{BOTH}. Is there more with the same actor?", "cast Gus Lund"),
        (
            f"{BOTH}, whose cinematography is superb. More that look so, featuring Jo Keel?",
            "cinematographer Lea Voss; cast Jo Keel",
        ),
        (
            "Anything shot by Max Orr or Lea Voss, but no horror?",
            "cinematographer Lea Voss or cinematographer Max Orr; not Horror",
        ),
        ("More from the same costume designer as Silent Harbour", "costume designer Ned Falk"),
        (
            "I'm in my 40s and adore Flo Pike's blend of comedy and grit. What was she in?",
            "cast Flo Pike",
        ),
        (
            "I saw Silent Planet and admired Lea Voss's cinematography. More of her work?",
            "cinematographer Max Orr",
        ),
        (
            "I saw Silent Planet and admired Max Orr's cinematography. More of his work?",
            "cinematographer Max Orr",
        ),
        (
            "I saw Silent Harbour and liked Otto Nobody's performance. More with him?",
            "cast Flo Pike or cast Gus Lund",
        ),
        ("Something directed by Flo Pike, please", "no director Flo Pike"),
        (
            "A comedy that was produced by Big Hill Pictures",
            "genre Comedy; no studio Big Hill Pictures",
        ),
        (f"{BOTH}. Is there more by the same composer?", "unread composer"),
        (
            "I saw Silent Harbour (1970) and Lost Days (1999). More with the same actor?",
            "unread cast",
        ),
        (
            "I saw Silent Harbour (1970) and Silent Detective (1973). The same actor again?",
            "unread cast",
        ),
        ("Something with Jo Keel in the Swashbuckler genre", "cast Jo Keel; unread value"),
        (f"{BOTH}. Is there more with the same actor as in those two comedies?", "cast Gus Lund"),
        (f"{BOTH}. Is there more with the same actor as in these classics?", "cast Gus Lund"),
        ("I would like to see Jo Keel in action.", "cast Jo Keel"),
        (f"{BOTH}. Is there more by the same production company?", "unread studio"),
        ("I watched Horrors and Habits (1999). More by the same director?", "unread director"),
    ],
)
def test_a_request_for_films_is_read_or_reported(text, conditions):
    assert read(FILMS, text) == set(conditions.split("; "))


@pytest.mark.parametrize(
    ("text", "conditions"),
    [
        (
            "I read Salt and Iron and The Long Winter (Pocket Classics). More by that writer?",
            "author Una Reeve",
        ),
        (
            "I read Night, written by Una Reeve. Any more fiction by her?",
            "author Val Tormey; genre Fiction",
        ),
        ("I read Tender is the Night last week. What else is by the same author?", "unread author"),
        ("Val Tormey handles a large cast so well. Pick me something.", "author Val Tormey"),
        ("I read Goodbye, Night last week. What else is by the same author?", "unread author"),
        ("I read Night school (Pocket Classics). More by the same author?", "unread author"),
        (
            "I read Salt and Iron. It blurs fact and fiction. What else is by the same author?",
            "author Una Reeve",
        ),
    ],
)
def test_a_request_for_books_is_read_or_reported(text, conditions):
    assert read(BOOKS, text) == set(conditions.split("; "))


def test_a_wrong_claim_is_named():
    assert BOOKS.read("I read Night by Una Reeve. More by her?").corrected == ("Una Reeve",)


PIECES = (
    "Silent Harbour",
    "Flo Pike",
    "Ann Other",
    "(1970)",
    "(",
    ")",
    "'",
    "'s",
    '"',
    ".",
    ",",
    ":",
    "and",
    "or",
    "by",
    "in",
    "not",
    "same actor",
    "I saw",
    "the 90s",
    "comedy",
    "I",
)


@given(
    st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=12), st.sampled_from(["", " "])
)
def test_only_what_a_text_names_or_points_at_becomes_a_person(pieces, joint):
    text = joint.join(pieces)
    wanted = (each for each in FILMS.read(text).conditions if not each.is_refused)
    known = {o.value for each in wanted for o in each.options if not isinstance(o, Range)}
    assert known <= {"Flo Pike", "Gus Lund", "Ada Quill", "Comedy"}
    assert "Gus Lund" not in known or "Silent Harbour" in text


@pytest.mark.parametrize(
    ("text", "conditions"),
    [
        ("A horror film without Meryl Streep", "genre Horror; not Meryl Streep"),
        ("I loved Silent Harbour. Now one by a different cinematographer.", "not Lea Voss"),
        ("With Jo Keel, but not by the director of Silent Harbour", "cast Jo Keel; not Ada Quill"),
        ("Jo Keel films not directed by Cy Fenn", "cast Jo Keel; not Cy Fenn"),
        ("A horror film with the same narrator as Silent Harbour", "genre Horror; unread narrator"),
        (
            "The same director and cinematographer as Silent Harbour",
            "director Ada Quill; cinematographer Lea Voss",
        ),
        (
            "The same director or the same cinematographer as Silent Harbour",
            "cinematographer Lea Voss or director Ada Quill",
        ),
        ("Films directed by Cy Fenn or starring Jo Keel", "cast Jo Keel or director Cy Fenn"),
        ("A horror film whose platform is Lumo", "genre Horror; platform Lumo"),
    ],
)
def test_no_condition_is_dropped_or_turned_round(text, conditions):
    assert read(FILMS, text) == set(conditions.split("; "))


def test_the_guides_class_keeps_conditions_and_names_what_it_cannot_do(tmp_path):
    save_files_of("reading-wishes.md", tmp_path)
    clerk = runpy.run_path(str(tmp_path / "clerk.py"))["Clerk"](SHOP)
    messages = [{"role": "user", "content": "I need headphones under $50"}]
    first = clerk.reply(messages)
    assert first["items"] == ["1", "3"]
    messages.append({"role": "assistant", "content": first["text"], "items": first["items"]})
    second = clerk.reply([*messages, {"role": "user", "content": "not Tavo, and something newer"}])
    assert second["items"] == ["3"] and "since the catalogue gives no years" in second["text"]
