"""The judge that needs no language model, on the real encoder."""

from contextlib import nullcontext

import numpy as np
import pytest

from crs_assets.judges.signs import Signs, texts_in
from crs_assets.judges.small import SmallJudge, _encoder, _weights
from crs_assets.judges.texts import message
from crs_assets_tests.support.workspace import MINILM

WISH = "Can you recommend a horror movie?"
GOOD = "Try The Exorcist (1973), a terrifying story of demonic possession."
POOR = "is a good good one."


def talk(*texts):
    return [message(("user", "assistant")[n % 2], text) for n, text in enumerate(texts)]


@pytest.mark.parametrize(
    ("sign", "worse"),
    [
        *[(name, POOR) for name in ("new information", "no stutter", "no fragment", "not vague")],
        ("in the genre", "Try Notting Hill (1999), a romantic comedy."),
        ("no repeat", "Hello!"),
    ],
)
def test_each_sign_is_lower_for_the_fault_that_it_names(sign, worse):
    texts = texts_in([talk(WISH, GOOD, worse, "Hello!")])
    signs = Signs(dict(zip(texts, _encoder(MINILM).embed(texts), strict=True)))
    good, bad = (signs.of_a_reply(reply, [WISH], ["Hello!"])[sign] for reply in (GOOD, worse))
    assert good > bad


def test_a_sign_that_only_tells_the_systems_apart_gets_no_more_than_the_usual_weight():
    random, systems = np.random.default_rng(0), np.repeat([0, 1], 100)
    telling = random.normal(size=200)
    of_quality, of_style = _weights(np.c_[telling, 2.0 * systems], telling + 9 * systems, systems)
    assert of_quality == pytest.approx(1, abs=0.02)
    assert of_style == pytest.approx(of_quality, abs=0.1)


@pytest.mark.parametrize("reactions", [False, True])
def test_it_learns_and_is_restored_and_reads_reactions_only_if_asked(tmp_path, reactions):
    examples = [
        {"messages": talk(WISH, reply, reaction), "label": label, "system": system}
        for reply, reaction, label in ((GOOD, "Great, thanks!", 3), (POOR, "No.", 1))
        for system in "ab"
    ]
    (judge := SmallJudge("conversation", (0, 4), reactions)).fit(examples)
    judge.save(tmp_path)
    (restored := SmallJudge("conversation", (0, 4), reactions)).load(tmp_path)
    assert [restored.score(each["messages"]) for each in examples] == pytest.approx([3, 3, 1, 1])
    assert (restored.score(talk(WISH, GOOD, "No.")) < 2.99) == reactions
    assert restored.score(talk("推荐一部恐怖片", "你可以看看这部电影"))["score"] is None


@pytest.mark.parametrize(
    ("labels", "problem"),
    [
        ((2, 2, 2, 2), "two different labels"),
        ((1, 3, 1, 3), "do not rise"),
        ((1, 0, 4, 3), None),
    ],
)
def test_labels_that_it_cannot_learn_from_are_refused(labels, problem):
    said = [("a", GOOD), ("a", POOR), ("b", GOOD), ("b", POOR)]
    examples = [
        {"messages": talk(WISH, reply), "label": label, "system": system}
        for (system, reply), label in zip(said, labels, strict=True)
    ]
    with pytest.raises(ValueError, match=problem) if problem else nullcontext():
        (judge := SmallJudge("conversation", (0, 4))).fit(examples)
        assert judge.score(talk(WISH, GOOD)) > judge.score(talk(WISH, POOR))
