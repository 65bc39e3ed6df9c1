"""The shipped tagger, and a study's own."""

from concurrent.futures import ThreadPoolExecutor
from random import Random

import pytest
import torch

from crs_assets.conversation.pipeline.pipeline import knowledge_of
from crs_assets.core.needs import Ref
from crs_assets.errors import InputError
from crs_assets.pipelines import load_pipeline
from crs_assets.text.wishes.hints import Hint, hints_in
from crs_assets.text.wishes.labelled import with_other_names
from crs_assets.text.wishes.muon import Muon
from crs_assets.text.wishes.tagger import TAGGER, Tagger, shipped_digest, shipped_tagger
from crs_assets.text.wishes.tags import Tagged
from crs_assets_tests.support import shop
from crs_assets_tests.support.building import build, builder_in
from crs_assets_tests.support.wishes import SHOP

SHIPPED = shipped_tagger()
tag = SHIPPED.tag


@pytest.mark.parametrize(
    "line",
    [
        "request | drop the [western](value drop), I'd rather have a [mystery](value want)",
        "request | [speakers](value want) [under $80](amount want), not [Elko](name refuse)",
        "request | I really liked [The Glass Orchard](title like)",
        "question director | who directed [the second one](item named)?",
        "reaction like | 👍",
    ],
)
def test_it_tags_messages_about_a_catalogue_that_it_has_never_seen(line):
    text = Tagged.parse(line).text
    assert tag(text, hints_in(text, SHOP.finder, SHOP.lexicon)).markup == line


def test_hints_are_the_catalogues_titles_names_values_and_attributes():
    text = 'a red "Boom Cube" by norr, at a low price'
    hints = hints_in(text, SHOP.finder, SHOP.lexicon)
    assert {(text[start:end], kind) for start, end, kind in hints} == {
        *(("Boom Cube", "title"), ("Boom Cube", "title words"), ("norr", "name")),
        *(("red", "value"), ("price", "attribute")),
    }


def test_a_false_hint_does_not_make_everyday_words_a_title():
    hints = [Hint(0, 7, "title"), Hint(0, 7, "title words")]
    assert not tag("show me a comedy", hints).of_kind("title")


def test_a_long_message_is_read_to_its_end():
    tagged = tag("I had a really long day at work. " * 60 + "I want a comedy with Tom Hanks.")
    assert tagged.act == "request"
    assert [tagged.words_of(span) for span in tagged.spans] == ["comedy", "Tom Hanks"]


def test_any_text_is_tagged_within_its_bounds():
    random, letters = Random(0), "ab 9,.\n\t\x00\u200d\ud800é漢ก👍🏽[]"
    texts = ["x" * 10_000, "?" * 400, *("".join(random.choices(letters, k=9)) for _ in range(20))]
    for text in texts:
        tagged = tag(text, [Hint(2, 30, "title")])
        assert tagged.text == text and all(tagged.words_of(s).strip() for s in tagged.spans)
    assert tag(" \n") == Tagged(" \n", "other")


def test_threads_get_what_one_alone_gets_and_no_random_number_is_drawn():
    texts = [f"a thriller from {year}, nothing scary" for year in range(1990, 1998)]
    fresh, state = Tagger.from_stored(SHIPPED.stored), torch.get_rng_state()
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(fresh.tag, texts)) == list(map(tag, texts))
    assert torch.equal(state, torch.get_rng_state())


def test_weights_for_another_encoder_or_a_later_release_are_refused():
    card, weights = SHIPPED.card, SHIPPED.weights
    with pytest.raises(InputError, match="other weights"):
        Tagger(card.model_copy(update={"encoder_checksum": 0}), weights).tag("hello")
    with pytest.raises(InputError, match="newer crs-assets"):
        Tagger(card.model_copy(update={"version": 99}), weights)


def test_muon_steps_as_torchs_own_does():
    start, *gradients = torch.randn(3, 24, 8, generator=torch.Generator().manual_seed(0))
    ours, theirs = torch.nn.Parameter(start.clone()), torch.nn.Parameter(start.clone())
    muon = Muon([ours])
    reference = torch.optim.Muon([theirs], 0.1, 0.0, 0.9, adjust_lr_fn="match_rms_adamw")
    for gradient in gradients:
        ours.grad, theirs.grad = gradient.clone(), gradient.clone()
        muon.step(0.1)
        reference.step()
    assert (ours - theirs).norm() < 0.05 * (theirs - start).norm()


def test_a_study_learns_its_own_examples_and_its_pipeline_keeps_that_tagger(tmp_path):
    workspace, example = shop.shop(tmp_path), "request surprise | zorp"
    assert not tag("zorp").signals
    (tmp_path / "mine.txt").write_text(f"{example}\n")
    settings = {"models": {"graph": {"backend": "graph"}}}
    settings["pipelines"] = {"talk": {"recommender": "graph"}}
    shop.study_of(workspace, **settings)
    assert builder_in(workspace).get(TAGGER) is SHIPPED
    assert "tagger" not in build(workspace, "pipelines")

    own = {"messages": 2, "epochs": 6, "learning_rate": 0.003, "examples": "mine.txt"}
    shop.study_of(workspace, **settings, tagger=own)
    assert build(workspace, "pipelines,tagger_fits").keys() >= {"tagger", "pipelines"}
    builder = builder_in(workspace)
    assert builder.get(Ref("tagger_fits"))["epoch"].to_list() == [1, 2, 3, 4, 5, 6]
    card = builder.get(TAGGER).card
    assert card.started_from == shipped_digest()
    assert card.learnt_from == {"generated": 2, "examples": 5}
    pipeline = load_pipeline(workspace.home.models / "shop/pipelines/talk")
    assert knowledge_of(pipeline).reader.read("zorp").signals == {"surprise"}
    assert not build(workspace, "pipelines")


def test_a_title_that_is_only_a_year_can_stand_in_for_another():
    message = Tagged.parse("request | I loved [Heat](title like)")
    swapped = with_other_names(message, {"title": lambda random: "(1997)"}, Random(0))
    assert swapped.markup == "request | I loved [(1997)](title like)"
