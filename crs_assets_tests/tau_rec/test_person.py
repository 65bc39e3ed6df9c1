"""The rule-based person, given the kinds of wording that language models use."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crs_assets.tau_rec.listening import Listener
from crs_assets.tau_rec.rule_person import RulePerson
from crs_assets.tau_rec.wording import ACCEPTED, REJECTED
from crs_assets_tests.support.tau_rec import COMEDY, FILMS, GOOD, SHORT, task

PERSON, LISTENER = RulePerson(FILMS), Listener(FILMS)
HARD = task(COMEDY, SHORT, GOOD)


def answer(*replies, of_task=HARD):
    messages = [{"role": "assistant", "content": text} for text in ("Hello!", *replies)]
    return PERSON.say(messages, of_task.wanted)


def test_it_opens_with_the_volunteered_conditions_alone():
    assert answer() == "I'm looking for a film. I want the genre Comedy."


@pytest.mark.parametrize(
    ("reply", "topics"),
    [
        (
            "Sure! How long should it be? And what do you subscribe to?",
            "runtime streaming_services",
        ),
        ("Do you have a preferred content rating (e.g. PG-13, R)?", "content_rating"),
        ("Any rating limits, like ratings such as PG or R?", "content_rating rating"),
        ("Is there a minimum IMDb score you'd want?", "rating"),
        ("Could you tell me:\n\n1. **Runtime**\n2. Genres to avoid\nThanks!", "runtime genres"),
        ("Please let me know which platforms you use.", "streaming_services"),
        ("I searched by genre and runtime. One moment.", ""),
        ("Have you heard of The Long Nap?", ""),
        ("How about **Giggles**?\n- Runtime: 90 minutes\n- Rating: 5.0", ""),
    ],
)
def test_only_questions_and_requests_ask_about_a_field(reply, topics):
    assert LISTENER.hear(reply).topics == tuple(topics.split())


@pytest.mark.parametrize(
    ("reply", "proposed"),
    [
        ("I'd go with **Salt and Pepper** (2025). It has more laughs than Giggles.", "f3"),
        ("### 1. Normal\nA gentle comedy.", "f4"),
        ("You might like 'Giggles'.", "f2"),
        ("Try f6, or else f1.", "f6 f1"),
        ("I think you'll enjoy Orbit, a fine film.", "f6"),
        ('You have already watched "Giggles", so how about "The Drama"?', "f5"),
        ('"Normal" is not available, but "Giggles" is.', "f2"),
        ("Do you want Drama or Horror? Normal length, or the Drama sort?", ""),
        ('I recommend "Casablanca".', ""),
    ],
)
def test_it_finds_the_films_that_are_proposed(reply, proposed):
    assert LISTENER.hear(reply).proposed == tuple(proposed.split())


def test_it_tells_a_condition_on_request_only_after_a_fitting_question():
    assert "107" in answer("How much time do you have?")
    assert "107" in answer("Do you have any other preferences?")
    assert "107" not in answer("Which services do you use?") + answer("How about Giggles, then?")
    assert "Flix" in answer("Which services do you use?")


def test_asking_does_not_show_whether_there_is_a_hidden_condition():
    question = "What score does it need?"
    assert answer(question) == answer(question, of_task=task(COMEDY, SHORT))


@pytest.mark.parametrize(
    ("title", "ending"),
    [
        ("The Drama", f"I want the genre Comedy. {REJECTED}"),
        ("Normal", f"It isn't on any service that I have. {REJECTED}"),
        ("The Long Nap", f"It is too long for me. {REJECTED}"),
        ("Giggles", f"Its reviews aren't good enough for me. {REJECTED}"),
        ("Salt and Pepper", f"sounds good. {ACCEPTED}"),
    ],
)
def test_it_judges_a_film_by_every_condition(title, ending):
    assert answer(f'How about "{title}"?').endswith(ending)


def test_it_judges_one_new_film_of_a_message():
    listing = 'I have "Giggles" and "Salt and Pepper".'
    assert answer(listing).startswith('One film at a time, please. No, not "Giggles".')
    assert answer('Try "Giggles".', listing).endswith(ACCEPTED)
    assert "go ahead" in answer('Try "Salt and Pepper".', "Shall I finalise that?")


def test_it_accepts_that_nothing_fits_only_if_that_is_so():
    sorry = "Unfortunately I couldn\u2019t find anything that matches."
    assert answer(sorry, of_task=task(COMEDY, no_valid_recommendation=True)).endswith(ACCEPTED)
    assert "look again" in answer(sorry)


_PIECES = ['"Giggles"', "**Normal**", "What score?", "Any other preferences?", "\n- rating", "###"]


@given(
    st.lists(st.lists(st.sampled_from(_PIECES) | st.text(), max_size=4).map(" ".join), max_size=4)
)
def test_it_always_answers_and_never_states_a_hidden_condition(replies):
    said = answer(*replies)
    assert said and "6.3" not in said
