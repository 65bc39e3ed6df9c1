"""The parts of the generators that need no training."""

from copy import deepcopy

import polars as pl
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from transformers import AutoModel, DynamicCache

from crs_assets.catalog.graph import KnowledgeGraph
from crs_assets.conversation.generators.inspired.networks import (
    Names,
    Placeholders,
    Script,
    Speakers,
)
from crs_assets.conversation.generators.inspired.writer import class_weights, repeated_bigrams
from crs_assets.conversation.generators.slots.conditioning import Switch
from crs_assets.conversation.generators.slots.tokens import END, SLOT, Tokens
from crs_assets.core.settings.fields import Weights
from crs_assets.errors import InputError
from crs_assets.llm.local.runners import cache_argument
from crs_assets.recommenders.trainable.networks.dialogues import Message, message_naming
from crs_assets.study.loading import load_study
from crs_assets_tests.support import films, small_talk
from crs_assets_tests.support.workspace import Workspace

CATALOG = films.catalog()
FACTS = [
    ("100", "genre", "Horror"),
    ("100", "cast", "Ada Lane"),
    ("101", "genre", "Drama"),
    ("101", "cast", "Bo Reed"),
]
NAMES = Names(
    CATALOG, KnowledgeGraph(pl.DataFrame(FACTS, ["item_id", "relation", "value"], orient="row"))
)
TOKENS = Tokens.learnt_from([Message("user", "so you like it")], 300)


def after_a_message():
    said = message_naming(
        "user", f"I love HORROR, like {films.title(0)} with ada lane", ["100"], CATALOG
    )
    placeholders = Placeholders(NAMES)
    return placeholders, placeholders.hide(said)


def test_a_shops_categories_and_brands_become_placeholders_and_fill_them():
    facts = [("100", "category", "Kitchen"), ("100", "brand", "Next")]
    facts += [("101", "category", "Garden"), ("101", "brand", "Norr & Sons")]
    graph = KnowledgeGraph(pl.DataFrame(facts, ["item_id", "relation", "value"], orient="row"))
    placeholders = Placeholders(Names(CATALOG, graph))
    said = Message("user", "A kitchen thing from Next, for next week")
    assert placeholders.hide(said)[0] == "A <genre>0 thing from <person>0, for next week"
    reply = placeholders.fill("<person>1 makes <genre>1 tools", ["101"])
    assert reply == "Norr & Sons makes garden tools"


def test_names_become_numbered_placeholders():
    assert after_a_message()[1] == (
        "I love <genre>0, like <title>0 with <person>0",
        ["horror", films.title(0), "Ada Lane"],
    )


@pytest.mark.parametrize(
    ("template", "offered", "expected"),
    [
        ("Like<title>0? Try<title>1 or<title>5", ["101", "102"], "Like {0}? Try {1} or {2}"),
        ("Try<title>0, a<genre>1 with<person>1", ["101"], "Try {1}, a drama with Bo Reed"),
        ('I saw "<title>3", such good<genre>0', [], 'I saw "{0}", such good horror'),
        ("<title> is with<person>", [], "{0} is with Ada Lane"),
    ],
)
def test_placeholders_are_filled_from_the_ranking_or_the_conversation(template, offered, expected):
    assert after_a_message()[0].fill(template, offered) == expected.format(
        *map(films.title, range(3))
    )


def test_one_pass_equals_two_models_that_take_turns_on_one_cache(tmp_path):
    small_talk.write_pretrained(tmp_path)
    weights = Weights("gpt2", tmp_path / "talk-gpt2")
    speakers = Speakers(weights, script := Script(weights, [])).eval()
    for parameter in speakers.parameters():
        parameter.data += torch.randn_like(parameter) / 10
    one = AutoModel.from_pretrained(weights.location).eval()
    one.resize_token_embeddings(len(script), mean_resizing=False)
    models, state = {"seeker": one, "recommender": deepcopy(one)}, speakers.model.state_dict()
    for name, model in models.items():
        model.load_state_dict(
            {k.replace(f".{name}", ""): v for k, v in state.items() if f".{name}" in k}
        )
    ids, cache = torch.arange(12)[None], {cache_argument(one): DynamicCache()}
    turns = zip(["seeker", "recommender"] * 2, ids.split(3, 1), strict=True)
    expected = torch.cat([models[name](own, **cache).last_hidden_state for name, own in turns], 1)
    assert torch.allclose(speakers.states(ids, ([False] * 3 + [True] * 3) * 2), expected, atol=1e-4)


def test_balanced_classes_weigh_the_same_in_all():
    assert class_weights([True, True, False, True]).tolist() == pytest.approx([2, 2 / 3])


def test_repeated_bigrams_are_counted_in_words():
    assert [
        repeated_bigrams(t) for t in ("I like it, I like it!", "I like it. Do you like them?")
    ] == [2, 0]


def test_the_switch_gives_a_slot_the_chance_of_its_gate():
    switch, hidden = Switch(4), torch.randn(3, 4)
    chances = switch.logits(torch.randn(3, 9), hidden, torch.zeros(3, 0)).softmax(1)
    assert torch.allclose(chances[:, SLOT], switch.gate(hidden).sigmoid()[:, 0])


@given(st.text(st.characters(codec="utf-8", exclude_characters="["), max_size=40))
def test_any_text_survives_the_tokens(text):
    *tokens, end = TOKENS.of_reply([Message("assistant", text)], 1000)
    assert (TOKENS.text(tokens), end) == (" ".join(text.split()), END)


@pytest.mark.parametrize(
    ("pipeline", "generators", "message"),
    [
        ({"generator": "kbdr"}, {}, "'kbrd'"),
        ({"generator": "kbrd", "asks": ["genre"]}, {}, "chooses what to ask"),
        ({"generator": "kbrd", "strategy": "similarity"}, {}, "knows no strategies"),
        ({"generator": "kgsf"}, {}, "word_graph"),
        ({"generator": "mine"}, {"mine": {"width": 8}}, "add the key `model`"),
        ({"generator": "kbrd"}, {"kbrd": {"width": 9}}, "multiple of `heads`"),
    ],
)
def test_a_wrong_setting_is_named(tmp_path, pipeline, generators, message):
    pipelines = {"p": {"recommender": "pop"} | pipeline}
    file = small_talk.write_study(Workspace(tmp_path), pipelines=pipelines, generators=generators)
    with pytest.raises(InputError, match=message):
        load_study(str(tmp_path / file))


def test_punctuation_stays_beside_a_title():
    message = Message("assistant", "Try [ITEM], or [ITEM]'s sequel. Seen [ITEM]?", ())
    tokens = Tokens.learnt_from([message], 300)
    assert tokens.text(tokens.of_reply([message], 99)[:-1]) == message[1]
