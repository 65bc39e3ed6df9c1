"""What is particular to `neural` as a whole, and to its network."""

from dataclasses import replace
from random import Random

import numpy as np
import pytest
import torch

from crs_assets.errors import CrsError
from crs_assets.recommenders.ranks import ScoringRetriever
from crs_assets.recommenders.trainable.networks.tensors import EmbeddedTexts
from crs_assets.recommenders.trainable.networks.trainer import Trainer
from crs_assets.recommenders.trainable.neural.conversations import (
    Conversation,
    MessageStep,
    Slot,
    masked,
    named_later,
)
from crs_assets.recommenders.trainable.neural.corpus import folds_in_time
from crs_assets.recommenders.trainable.neural.network import ConversationNetwork, ItemFeatures
from crs_assets.recommenders.training import WITH_TEXT_AND_GRAPH
from crs_assets.study.components.assets import EXAMPLES
from crs_assets.study.components.kinds import trainable_named
from crs_assets_tests.support import films, networks, tastes
from crs_assets_tests.support.building import make
from crs_assets_tests.support.networks import fitted, saying, study_of, with_requests
from crs_assets_tests.support.workspace import Workspace


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    workspace = Workspace.with_small_study(tmp_path_factory.mktemp("tastes"))
    networks.write_corpus(workspace.folder)
    return workspace


NETWORKS = "recommend", "recommend 2"
NETWORKS_ALONE = {"encoder_epochs": 0, "folds": 0}


def stack_of(neural):
    return neural.scorer._sources[0]


def network_of(neural):
    """Its networks without the other signals, which could find the target by its overview."""
    return stack_of(neural).network


def test_the_network_the_tuned_encoder_and_the_ranker_each_learn_from_words_alone(corpus):
    codes = ["apples", "trains", "winter", "guitars", "taxes", "horses"]  # In no overview.
    dataset = with_requests(corpus, "codes", lambda n: f"Something with {codes[n]}")
    builder = study_of(corpus, "neural", "codes", {"encoder_epochs": 4}, dataset=dataset)
    checkpoint, scorer = fitted(builder, "neural")
    signals = stack_of(scorer).of([saying(f"Anything about {code}?") for code in codes])
    for name in ("network, if new", "tuned encoder", "ranker"):
        assert signals[name].argmax(1).tolist() == list(range(6)), name
    stages = dict.fromkeys(each.stage for each in checkpoint.card.stages)
    assert list(stages) == ["recommend", "recommend 2", "encoder", "fold 1", "ranker"]
    assert not any("word_embeddings" in key for key in checkpoint.arrays)


@pytest.mark.parametrize("n_folds", [1, 7])
def test_a_fold_has_only_earlier_dialogues_and_their_rows_to_go_by(corpus, n_folds):
    builder = study_of(corpus, "neural", "folds")
    make(builder, ("validation",), ("knowledge_graph",))
    data = builder.get(WITH_TEXT_AND_GRAPH)
    ids = data.train_dialogues["dialogue_id"].to_list()
    folds = list(folds_in_time(data, n_folds))
    assert len(folds) == n_folds
    assert [each.dialogue_id for fold in folds for each in fold.examples] == ids[60:]
    for fold in folds:
        earlier = ids[: ids.index(fold.examples[0].dialogue_id)]
        assert set(fold.rows["dialogue_id"]) == set(earlier) and len(fold.corpus.own) == len(
            earlier
        )


@pytest.mark.parametrize(("n_dialogues", "has_ranker"), [(2, False), (4, True)])
def test_it_is_fitted_on_a_handful_of_dialogues(corpus, n_dialogues, has_ranker):
    films.write_lines(corpus.folder / "few.jsonl", tastes.records("r", n_dialogues))
    dataset = networks.DATASET | {"train_dialogues": "few.jsonl", "validation_share": 0.4}
    settings = {"epochs": 1, "folds": 3, "encoder": "./tiny-bert"}
    builder = study_of(corpus, "neural", f"few{n_dialogues}", settings, dataset=dataset)
    _, scorer = fitted(builder, "neural")
    assert bool(stack_of(scorer).ranker) == has_ranker
    assert np.isfinite(scorer.scores([saying("Anything about sailors?")])).all()


def test_an_encoder_that_is_no_transformer_is_refused_before_any_training(corpus, monkeypatch):
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer.modules import StaticEmbedding
    from transformers import AutoTokenizer

    words = StaticEmbedding(AutoTokenizer.from_pretrained(corpus.folder / "tiny-bert"), None, 8)
    SentenceTransformer(modules=[words]).save(str(corpus.folder / "static"))
    monkeypatch.delattr(Trainer, "run")
    with pytest.raises(CrsError, match="is no transformer"):
        fitted(study_of(corpus, "neural", "static", {"encoder": "./static"}), "neural")


def test_neural_fills_a_mask_from_the_words_after_it(corpus):
    builder = study_of(corpus, "neural", "masks", protocol="whole-dialogue")
    checkpoint, scorer = fitted(builder, "neural")
    make(builder, ("cases",))
    cases = builder.get(EXAMPLES)
    firsts = ScoringRetriever(films.catalog(), network_of(scorer)).retrieve(
        [case.query for case in cases], 1
    )
    found = [[int(c.targets[0]) - 100] == first for c, first in zip(cases, firsts, strict=True)]
    assert np.mean(found) > 0.8  # The liked films alone leave three to choose from.
    assert {each.stage for each in checkpoint.card.stages} == {*NETWORKS, "fold 1", "ranker"}
    unmasked = replace(cases[0].query, turns=cases[0].turns[:1], roles=["user"])
    assert np.isfinite(scorer.scores([unmasked])).all()


def test_without_hold_out_neural_is_refitted_for_as_many_epochs_as_were_best(corpus):
    settings = NETWORKS_ALONE | {"epochs": 40, "patience": 1, "hold_out": False}
    checkpoint, _ = fitted(study_of(corpus, "neural", "early", settings), "neural")
    scores = [epoch.validation_ndcg_10 for epoch in checkpoint.card.epochs]
    refits = [each for each in checkpoint.card.stages if each.stage == "refit"]
    assert len(refits) == np.argmax(scores) + 1 < len(scores)


AS_AT_FIRST = (
    {"networks": 1, "weight_of_similar": 0, "weight_of_later": 0.5}
    | dict.fromkeys(("learns_words", "uses_talk", "uses_style", "uses_order"), False)
    | NETWORKS_ALONE
)


def test_weights_from_before_neurals_later_settings_stay_valid_and_score_alike(corpus):
    assert trainable_named("neural", AS_AT_FIRST | {"hold_out": False}).chosen_settings == {}
    checkpoint, scorer = fitted(
        study_of(corpus, "neural", "first", AS_AT_FIRST | {"epochs": 1}), "neural"
    )
    for key in AS_AT_FIRST.keys() - {"weight_of_later"}:
        del checkpoint.card.settings[key]
    np.savez(corpus.folder / "first.npz", **checkpoint.stored)
    _, restored = fitted(study_of(corpus, "neural", "later", {"checkpoint": "first.npz"}), "neural")
    query = saying("Anything about sailors?")
    assert np.array_equal(restored.scores([query]), scorer.scores([query]))


def test_neural_learns_from_a_further_corpus_first_and_from_its_own_last(corpus):
    other = with_requests(corpus, "other", lambda n: f"Something with {tastes.SUBJECTS[n]}")
    own = with_requests(corpus, "own", lambda n: "Anything")
    keys = {"dataset": own, "also_learn_from": {"other": other}}
    checkpoint, scorer = fitted(
        study_of(corpus, "neural", "both", {"networks": 1, "encoder_epochs": 0}, **keys), "neural"
    )
    stages = dict.fromkeys(each.stage for each in checkpoint.card.stages)
    assert list(stages) == [
        "pretrain for recommend",
        "recommend",
        "pretrain for fold 1",
        "fold 1",
        "ranker",
    ]
    scores = network_of(scorer).scores([saying(f"Something with {s}") for s in tastes.SUBJECTS])
    assert scores.argmax(1).tolist() == list(range(6))


def test_in_a_chat_an_item_that_is_not_liked_moves_no_score(corpus):
    _, scorer = fitted(
        study_of(corpus, "neural", "chat", {"epochs": 1, "encoder_epochs": 0}), "neural"
    )
    query = replace(saying(f"I loved {films.title(0)}"), liked=["100"], is_live=True)
    alone, with_a_dislike, with_a_like = (
        scorer.scores([replace(query, **items)])
        for items in (
            {"mentioned": ["100"]},
            {"mentioned": ["100", "110", "120"], "disliked": ["110"]},
            {"mentioned": ["100", "110"], "liked": ["100", "110"]},
        )
    )
    assert np.array_equal(alone, with_a_dislike) and not np.allclose(alone, with_a_like)


class _Letters:
    """Stands in for an encoder, since only the flow of information is tested with it."""

    def embed(self, texts):
        return np.array([[text.count(letter) for letter in "abcd"] for text in texts], np.float32)


def random_steps(random):
    return [
        MessageStep(
            random.choice("abcd"),
            random.random() < 0.5,
            random.sample(range(9), random.randrange(3)),
        )
        for _ in range(random.randrange(1, 8))
    ]


@pytest.mark.parametrize("seed", range(5))
def test_a_slot_sees_neither_later_messages_nor_other_conversations(seed):
    random, texts = Random(seed), EmbeddedTexts("abcd", _Letters())
    torch.manual_seed(seed)
    items = ItemFeatures(torch.randn(9, 4), torch.randint(3, (9, 2)))
    network, steps = (
        ConversationNetwork(items, 8, 0.3, reads_ahead=False).eval(),
        random_steps(random),
    )
    slots = [Slot(place) for place in range(len(steps) + 1)]
    batch = [Conversation(random_steps(random), [Slot(1)]), Conversation(steps, slots)]
    together = network(batch, texts, network.items())[1:]
    for slot, row in zip(slots, together, strict=True):
        alone = network([Conversation(steps[: slot.place], [slot])], texts, network.items())
        torch.testing.assert_close(alone[0], row, atol=1e-4, rtol=0)


def test_a_slots_later_items_are_those_that_are_new_after_its_turn():
    steps = [
        MessageStep("", True, [1]),
        MessageStep("", False, [2, 3]),
        MessageStep("", True, [1, 2, 4]),
    ]
    slots = [Slot(1, False, [2, 3]), Slot(2, True, [1, 2, 4])]
    assert named_later(Conversation(steps, slots)) == [[4], []]


def test_a_masked_item_is_nowhere_in_its_conversation():
    for random in map(Random, range(200)):
        whole = [*random_steps(random), MessageStep("a", False, [0])]
        steps, slots = masked(Conversation(whole, []), random)
        hidden = {item for slot in slots for item in slot.targets}
        assert hidden and hidden.isdisjoint(item for step in steps for item in step.items)
        assert all(slot.targets[0] in whole[slot.place].items for slot in slots)
