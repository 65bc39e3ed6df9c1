"""What `neural` looks up in its training conversations, and what it knows of items beforehand."""

import numpy as np
import polars as pl
import pytest
import torch

from crs_assets.recommenders.trainable.hybrid_signals import CollaborativeSignals
from crs_assets.recommenders.trainable.networks.quick_layers import ByteDropout
from crs_assets.recommenders.trainable.networks.tensors import EmbeddedTexts, seeded
from crs_assets.recommenders.trainable.neural import Conversation, MessageStep, Slot
from crs_assets.recommenders.trainable.neural_items import similar_items, talk_vectors
from crs_assets.recommenders.trainable.neural_memory import (
    MEMORIES,
    Order,
    Style,
    Talk,
    memories_in,
    memory_arrays,
)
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
