"""`crs leaderboard store` writes a run's lists with their provenance, and nothing private."""

import hashlib

import pytest

from crs_assets.leaderboard.result_files import read_result
from crs_assets_tests.support.shop import POP, study_of


def store(workspace, *arguments, study="study.yaml"):
    return workspace.crs("leaderboard", "store", study, *arguments)


def test_a_result_has_its_provenance_and_the_studys_figures(stored):
    printed = store(stored, "words", "--reconstruction", "--about", "A test").out
    assert "dialogues.jsonl (a reconstruction, and not the published file)" in printed
    card = read_result(stored.folder / "words.jsonl.xz").card
    assert (card.system, card.about, card.seeds) == ("Words", "A test", [1, 2, 3])
    assert card.settings["model"]["options"] == {"width": 4}
    (file,) = card.training_files
    checksum = hashlib.sha256((stored.folder / "dialogues.jsonl").read_bytes()).hexdigest()
    assert (file.name, file.sha256, file.is_reconstruction) == ("dialogues.jsonl", checksum, True)
    (row,) = stored.sql("FROM shop.leaderboard WHERE model = 'words' AND scoring = 'resolved'")
    assert len(card.figures) == 6
    assert card.figures == pytest.approx({name: row[name] for name in card.figures}, abs=1e-6)
    assert "not the study's" not in printed


def test_one_seed_differs_from_no_chance(stored):
    once, pop = (read_result(stored.folder / f"{key}.jsonl").card for key in ("once", "pop"))
    assert (once.is_trained_at_random, once.seeds) == (True, [42])
    assert (pop.is_trained_at_random, pop.seeds) == (False, [])


def test_the_card_says_how_equal_scores_were_ordered(stored):
    assert read_result(stored.folder / "pop.jsonl").card.settings["ties"] == "popularity"


def test_of_a_text_the_items_are_kept_and_the_author_is_told(stored):
    result = read_result(stored.folder / "writer.jsonl")
    assert result.cases["test-0", 1].item_ids == [[f"horror{n}" for n in range(8)]]
    assert result.card.training_files == []
    assert "recall_50" not in result.card.figures
    assert "These figures are not the study's" in (stored.folder / "writer.out").read_text()
    store(stored, "writer", "--trained-on", "catalog.csv")
    (file,) = read_result(stored.folder / "writer.jsonl.xz").card.training_files
    assert file.name == "catalog.csv"


def test_it_holds_no_message_key_or_folder(stored):
    (stored.folder / "mine.py").write_text(
        "class Mine:\n"
        "    def __init__(self, api_key, words): ...\n"
        "    def rank(self, request): return ['horror1']\n"
    )
    options = {"api_key": "not-for-others", "words": "./catalog.csv"}
    model = {"backend": "python", "class": "mine:Mine", "options": options}
    study = study_of(stored, "mine.yaml", name="mine", protocol="next-turn", models={"mine": model})
    stored.run("--select", "leaderboard", study=study)
    assert store(stored, "mine", "-o", "mine.jsonl", study=study).status == 0
    written = (stored.folder / "mine.jsonl").read_text()
    assert '"api_key":"removed"' in written
    assert [
        s for s in ("not-for-others", stored.folder.parent.name, "I want") if s in written
    ] == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["word"], "'word' is not one run that is up to date"),
        (["pop", "-o", "answers.jsonl"], "exists and is no stored result"),
        (["pop", "-o", "pop.csv"], "ends in .jsonl.xz"),
        (["pop", "--trained-on", "nothing.jsonl"], "--trained-on: there is no file"),
        (["pop", "--about", "two\nlines"], "--about: must be one line"),
        (["writer", "--reconstruction"], "learnt from no file of your own"),
    ],
)
def test_bad_arguments_are_refused(stored, arguments, message):
    result = store(stored, *arguments)
    assert (result.status, message in result.err) == (2, True), result.err


@pytest.mark.parametrize(
    ("model", "settings", "message"),
    [
        (POP, {"limit": 3}, "answers all test cases, but 'shop' has `limit`"),
        ({"backend": "stored", "path": "pop.jsonl"}, {}, "provenance would be lost"),
    ],
)
def test_a_part_of_the_cases_or_anothers_result_is_not_stored(stored, model, settings, message):
    study_of(stored, protocol="next-turn", models={"pop": model}, **settings)
    stored.run("--select", "leaderboard")
    assert message in store(stored, "pop").err
