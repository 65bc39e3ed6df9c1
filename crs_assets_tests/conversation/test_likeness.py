from random import Random

import pytest

from crs_assets.conversation.likeness import (
    Answer,
    likeness_rows,
    read_answers,
    told_apart,
)
from crs_assets.conversation.section import SimulationSpec
from crs_assets.errors import InputError
from crs_assets.text.genres import FILM_GENRES
from crs_assets_tests.support import films

GENRES = ["Comedy", "Horror"]


def chatter(seed, own_word=lambda conversation: ""):
    random, words = Random(seed), [f"w{number}" for number in range(40)]
    return [
        Answer(str(number), "Hi", " ".join([*random.sample(words, 4), own_word(number)]))
        for number in range(60)
        for _ in range(3)
    ]


def test_the_classifier_finds_a_real_difference_and_learns_no_conversation_by_heart():
    marked = told_apart(chatter(1), chatter(2, lambda number: "beep")).columns("a")
    assert marked["a_low"] > 0.9 and marked["a_high"] <= 1
    # A word that only one conversation has would give it away in folds of single messages.
    alike = told_apart(chatter(1, lambda n: f"a{n} " * 3), chatter(2, lambda n: f"b{n} " * 3))
    assert alike.columns("a")["a_low"] < 0.5 < alike.columns("a")["a_high"]
    assert told_apart(chatter(1), chatter(2)[:12]) is None


def test_a_row_counts_questions_refusals_and_answers_without_a_genre():
    people = [
        Answer("1", "What kind of films do you like?", "Something funny, maybe"),
        Answer("1", "Which genre, then?", "I don\u2019t like that. Why?"),
        Answer("2", "Try Big (1988).", "who is in it"),
        Answer("2", "Tom Hanks.", "Nothing beats him"),
    ]
    robot = [Answer(str(number), "Try this.", "No, not those.") for number in range(4)]
    ours, its = likeness_rows({("people", None): people, ("simulated", "a"): robot}, GENRES)
    names = "n_messages", "mean_words", "asks", "refuses", "n_genre_answers", "names_no_genre"
    assert [ours[name] for name in names] == [4, 3.75, 0.5, 0.25, 2, 0.5]
    assert [its[name] for name in names] == [4, 3, 0, 1, 0, None]
    assert (ours["n_word_pairs"], ours["distinct_2"], its["distinct_2"]) == (8, 1, 0.25)


def test_only_answers_to_the_recommender_are_read(tmp_path):
    said = [("USER", "hi"), ("ASST", "Yes?"), ("USER", "horror"), ("USER", "or not")]
    dialogue = [{"role": role, "utterance": words} for role, words in said]
    films.write_lines(path := tmp_path / "real.json", [{"dialogue": dialogue}])
    assert read_answers(path) == [Answer("0", "Yes?", "horror")]
    films.write_lines(path, [{"dialogue": dialogue[:2]}])
    with pytest.raises(InputError, match="no message of a user"):
        read_answers(path)


def test_the_default_of_unsure_is_the_share_of_people_who_name_no_genre(real_sources):
    people = read_answers(real_sources / "face/crs_arena_eval.json")
    (row,) = likeness_rows({("people", None): people}, FILM_GENRES)
    assert row["names_no_genre"] == pytest.approx(SimulationSpec().unsure, abs=0.025)
