"""The generators are trained on the GPU. From those weights, the CPU must write the same."""

from math import exp

import pytest

from crs_assets.conversation.generators.interface import GENERATORS, ReplyStyle, trained_generator
from crs_assets.recommenders.trainable.networks.dialogues import Message
from crs_assets_tests.support import small_talk
from crs_assets_tests.support.building import builder_in, make
from crs_assets_tests.support.devices import assert_close
from crs_assets_tests.support.workspace import Workspace

HELLO = [Message("user", "hello")]
LATER = [*HELLO, Message("assistant", small_talk.ASKING), Message("user", "more please")]
# Each device has its own draws. So near to zero, sampling takes the likeliest token on both.
COLD = ReplyStyle(temperature=1e-4)


@pytest.fixture(scope="module")
def cinema(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("generators"))
    small_talk.write_study_of_generators(workspace)
    return workspace


def losses_and_replies(workspace, key):
    """What the stored generator gives. It is trained first if there is none."""
    builder = builder_in(workspace)
    make(builder, ("generators", key))
    writer = builder.get(trained_generator(key))
    said = (small_talk.ASKING, "like you do what?")
    losses = [
        writer.loss(HELLO, [Message("assistant", t, strategy="opinion_inquiry")]) for t in said
    ]
    replies = [writer.write(context, ["3", "4"], COLD).text for context in (HELLO, LATER)]
    return [loss.of_tokens / loss.n_tokens for loss in losses], replies


@pytest.mark.parametrize("key", GENERATORS)
def test_it_learns_and_the_cpu_writes_the_same(cinema, on_gpu, on_cpu, key):
    losses, replies = on_gpu(losses_and_replies, cinema, key)
    assert exp(losses[0]) < 2 and replies[0] == small_talk.ASKING
    with cinema.counting() as built:
        cpus_losses, cpus_replies = on_cpu(losses_and_replies, cinema, key)
    assert not built
    assert_close(losses, cpus_losses)
    assert replies == cpus_replies
