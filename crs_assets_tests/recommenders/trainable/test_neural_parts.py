"""The parts of `neural` beside its network: memories, items, the ranker and the tuned encoder."""

import numpy as np
import polars as pl
import pytest
import torch

from crs_assets.core.progress import silent
from crs_assets.recommenders.trainable.hybrid_signals import CollaborativeSignals
from crs_assets.recommenders.trainable.networks.quick_layers import ByteDropout
from crs_assets.recommenders.trainable.networks.tensors import EmbeddedTexts, seeded
from crs_assets.recommenders.trainable.networks.trainer import Trainer
from crs_assets.recommenders.trainable.neural.conversations import (
    Conversation,
    MessageStep,
    Slot,
    of_query,
)
from crs_assets.recommenders.trainable.neural.details import Details
from crs_assets.recommenders.trainable.neural.encoder import ItemTower, TunedEncoder, next_turns
from crs_assets.recommenders.trainable.neural.items import similar_items, talk_vectors
from crs_assets.recommenders.trainable.neural.memory import (
    MEMORIES,
    Order,
    Style,
    Talk,
    memories_in,
    memory_arrays,
)
from crs_assets.recommenders.trainable.neural.ranker import Ranker, ranker_stage, samples_of
from crs_assets.study.components.kinds import trainable_named
from crs_assets.study.components.queries import Query
from crs_assets_tests.support import films

OVERVIEWS = np.eye(4, dtype=np.float32)[[0, 1, 2, 2]]


def talk(*said):
    """A conversation of texts and their items, which the recommender begins."""
    steps = [MessageStep(text, n % 2 == 1, items) for n, (text, *items) in enumerate(said)]
    return Conversation(steps, [Slot(len(steps))])


def signals(kind, training, *asked):
    (memory,) = memories_in(memory_arrays([kind], training, 4), OVERVIEWS)
    return memory.of(asked)


def test_an_item_is_found_by_the_words_said_near_its_name():
    training = [
        talk(("Try this", 0), ("Clowns scare me",), ("Sorry",), ("Pirates then",)),
        talk(("Try this", 1), ("I love pirates",)),
    ]
    (scores,) = signals(Talk, training, talk(("A clown",)), talk(("A pirate",))).values()
    assert (scores > 0).tolist() == [[True, False, False, False], [False, True, False, False]]


def test_a_recommender_who_writes_alike_has_a_vote_and_the_later_a_larger_one():
    others = [talk(("Hello",), ("Hi",), ("Try this", 0))] * 30
    early, late = (talk(("Howdy!!",), ("I saw this", 3), ("Try this", n)) for n in (1, 2))
    asked = talk(("Howdy!!",)), talk(("Hello",), ("Howdy!!",))
    ((alike, of_the_seeker),) = signals(Style, [early, *others, late], *asked).values()
    assert alike[2] > alike[1] > alike[0] == alike[3] == 0
    assert not of_the_seeker.any()


def test_the_latest_item_counts_most_and_so_does_what_came_after_it():
    training = [talk(("", 0), ("", 1), ("", 2))]
    found = signals(Order, training, talk(("", 1)), talk(("", 0), ("", 2)), talk(("", 2), ("", 0)))
    near = found["is named near the latest"]
    assert near[0, 2] > near[0, 0] > near[0, 3] == 0
    assert near[2, 1] > near[1, 1]
    assert found["resembles the latest"][1:, 3].tolist() == [pytest.approx(1), 0]


@pytest.mark.parametrize("kind", MEMORIES)
@pytest.mark.parametrize("asked", [talk(), talk(("",)), talk(("你好", 3))])
def test_with_nothing_to_go_by_a_memory_still_gives_numbers(kind, asked):
    for scores in signals(kind, [talk(("", 0))], asked).values():
        assert scores.shape == (1, 4) and np.isfinite(scores).all()


def test_an_items_talk_begins_at_the_message_that_names_it():
    class OneHot:
        def embed(self, texts):
            return np.eye(len(texts), dtype=np.float32)

    texts = EmbeddedTexts(["before", "naming", "after", "other"], OneHot())
    training = [talk(("before",), ("naming", 0), ("after",)), talk(("other", 1))]
    vectors = talk_vectors(training, texts, 3)
    assert np.sign(vectors[:, 1:]).tolist() == [[0, 1, 1, -1], [0, -1, -1, 1], [0, 0, 0, 0]]


def test_soft_labels_go_to_the_item_with_a_like_overview_and_never_to_the_item_itself():
    catalog = films.catalog(dict(list(films.TITLES.items())[:4]))
    rows = pl.DataFrame({"user_id": catalog.ids, "item_id": catalog.ids, "is_target": True})
    items, shares = similar_items(OVERVIEWS, CollaborativeSignals(rows, catalog))
    assert items[2:, 0].tolist() == [3, 2] and shares[2, 0] > 0.9
    assert all(item not in row for item, row in enumerate(items.tolist()))


def test_dropout_drops_its_share_keeps_the_mean_and_rests_in_evaluation():
    dropout = ByteDropout(0.45)
    with seeded(0):
        dropped = dropout(ones := torch.ones(333, 301))
    assert (dropped == 0).float().mean().item() == pytest.approx(0.45, abs=0.01)
    assert dropped.mean().item() == pytest.approx(1, abs=0.02)
    assert dropout.eval()(ones) is ones


def details():
    titles = ["Night Train (1990)", "Night Owls (1990)", "Sunrise (2020)", "Harbour"]
    catalog = films.catalog({str(n): title for n, title in enumerate(titles)})
    facts = np.array([[0, 1], [0, 2], [0, 1], [0, 0]])
    return Details(catalog, OVERVIEWS, facts, OVERVIEWS, np.array([4, 0, 100, 0]))


def test_items_are_compared_with_the_latest_and_with_each_speakers_own():
    found = details().of([talk(("", 0), ("", 2)).steps, []])
    assert all(scores.shape == (2, 4) and not scores[1].any() for scores in found.values())
    alike = {name: np.flatnonzero(scores[0] > 0.2).tolist() for name, scores in found.items()}
    assert alike["overview like the latest"] == alike["overview like the seeker's"] == [2, 3]
    assert alike["title like the recommender's"] == alike["year like the recommender's"] == [0, 1]
    assert alike["title like the nearest"] == [0, 1, 2]
    assert alike["facts like the latest"] == [0, 2]


def test_an_item_borrows_its_neighbours_popularity_and_not_its_own():
    (by_overview,), (by_facts,) = details().popularity_of_neighbours().values()
    assert by_overview[3] > 1 and by_overview[2] == 0
    assert by_facts[0] > by_facts[2] > by_facts[1] == 0


@pytest.mark.parametrize("n_items", [30, 400, 3000])
def test_a_sample_has_the_targets_and_stands_for_all_new_items(n_items):
    random, n_draws = np.random.default_rng(0), 60
    logits = torch.tensor(random.normal(0, 2, (1, n_items))).log_softmax(1).numpy()
    signals = {"network": logits, "other": random.exponential(size=(1, n_items))}
    is_named, is_target = (np.tile(np.arange(n_items) == at, (n_draws, 1)) for at in (0, 1))
    with seeded(0):
        samples = samples_of(signals, is_named, is_target)
    assert all(
        each.is_target.sum() == 1 and each.log_count[each.is_target] == 0 for each in samples
    )
    counts = np.mean([np.exp(each.log_count).sum() for each in samples])
    mass = np.mean([np.exp(each.log_count + each.signals[:, 0]).sum() for each in samples])
    assert counts == pytest.approx(n_items - 1, rel=0.03)
    assert mass == pytest.approx(np.exp(logits[0, 1:]).sum(), rel=0.03)


def test_the_ranker_learns_what_no_weighted_sum_can(tmp_path):
    random = np.random.default_rng(0)
    a, b = random.normal(size=(2, 1600, 10))
    signals = {"network": np.zeros((1, 10)), "a": a, "b": b}
    is_target, is_named = np.eye(10, dtype=bool)[(a * b).argmax(1)], np.zeros((1600, 10), bool)
    with seeded(0):
        ranker = Ranker(list(signals))
        samples = samples_of(signals, is_named, is_target)[:1500]
        Trainer(tmp_path, 0, silent).run(ranker_stage(ranker, samples))
    firsts = ranker.of(dict(reversed(signals.items())), is_named)[1500:].argmax(1)
    assert is_target[range(1500, 1600), firsts].mean() > 0.7


def test_the_encoder_learns_only_new_items_from_the_messages_before_a_recommenders_turn():
    steps = talk(("", 0), ("", 1), ("", 1), ("",), ("", 0, 2), ("", 3)).steps
    slots = [Slot(at, step.by_seeker, step.items) for at, step in enumerate(steps) if step.items]
    ((context, weights),) = next_turns([Conversation(steps, slots)])
    assert context == steps[:4] and list(weights) == [2, 3] and weights[2] == 1 > weights[3]


def test_the_encoder_reads_the_last_words_and_the_titles_that_a_chat_only_implies():
    spec = trainable_named("neural", {"context_tokens": 16})
    encoder = TunedEncoder(spec, ItemTower(torch.eye(4, 384), torch.eye(4)), torch.ones(4))
    catalog = films.catalog(dict(list(films.TITLES.items())[:4]))

    def read(*turns, liked=()):
        query = Query(0, "new", liked=list(liked), turns=list(turns), roles=["user"] * len(turns))
        return encoder.of([of_query(query, catalog, False)])

    filler = "and so on " * 9
    assert torch.equal(read("Pirates", filler, "Robots"), read("Clowns", filler, "Robots"))
    assert not torch.equal(read(filler, "Robots"), read(filler, "Clowns"))
    first, second = (read("Hello", liked=[item])[0] for item in ("100", "101"))
    assert first[0].exp() == 0 and first[2] - first[3] != second[2] - second[3]
    assert read().exp().sum().item() == pytest.approx(1)
