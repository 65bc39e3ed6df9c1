"""The base class of generators that are neural networks. It loads without torch."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from threading import Lock
from zlib import crc32

import polars as pl

from crs_assets.catalog.items import Catalog
from crs_assets.conversation.generators.interface import (
    DraftReply,
    GeneratorSpec,
    ReplyLoss,
    ReplyStyle,
    Writer,
)
from crs_assets.core.needs import Inputs
from crs_assets.core.storage.formats import NamedArrays
from crs_assets.errors import InputError
from crs_assets.recommenders.cases import current_case
from crs_assets.recommenders.trainable.networks.dialogues import Dialogue, Message, read_dialogues
from crs_assets.recommenders.trainable.networks.trainable import NetworkLearner
from crs_assets.study.components.learner import Checkpoint
from crs_assets.study.components.training_data import TrainingData

GENERATE = "generate"
"""The name of the stage in which a generator learns to write."""
_ONE_AT_A_TIME = Lock()


class NetworkGenerator(NetworkLearner, GeneratorSpec):
    @abstractmethod
    def writer(self, arrays: NamedArrays, inputs: Inputs) -> Writer: ...

    def load(self, checkpoint: Checkpoint, inputs: Inputs) -> Writer:
        with _inference(self.seed):
            return _SeededWriter(self.writer(checkpoint.arrays, inputs), self.seed)

    def dialogues(self, data: TrainingData) -> tuple[list[Dialogue], list[Dialogue]]:
        """The training and the validation dialogues in which the recommender says something."""
        learnt = _with_replies(data.train_dialogues, data.catalog)
        held = _with_replies(data.validation_dialogues, data.catalog)
        if not (learnt and held):
            raise InputError(
                f"The generator {self.model} needs dialogues with the recommender's words to learn "
                f"from, and others that tell it when to stop. It has {len(learnt)} and "
                f"{len(held)}. Add `dataset.train_dialogues`, or change `dataset.validation_share`."
            )
        return learnt, held


def _with_replies(table: pl.DataFrame, catalog: Catalog) -> list[Dialogue]:
    return [dialogue for dialogue in read_dialogues(table, catalog) if any(dialogue.replies())]


@dataclass(frozen=True)
class _SeededWriter:
    """Wraps a writer so that the same conversation gets the same reply, even a sampled one.

    Each repeat of a simulation is a new sample.
    """

    writer: Writer
    seed: int

    def write(
        self, context: Sequence[Message], ranked: Sequence[str], style: ReplyStyle
    ) -> DraftReply:
        repeat = [case.trial] if (case := current_case()) and case.trial else []
        said = [message.text for message in context]
        with _inference(crc32(repr([self.seed, *said, *repeat]).encode())):
            return self.writer.write(context, ranked, style)

    def loss(self, context: Sequence[Message], reply: Sequence[Message]) -> ReplyLoss:
        with _inference(self.seed):
            return self.writer.loss(context, reply)


@contextmanager
def _inference(seed: int) -> Iterator[None]:
    """Run torch without gradients, on the GPU if there is one, from a fixed seed.

    A lock admits one thread at a time, because all threads share torch's random state.
    """
    import torch

    from crs_assets.recommenders.trainable.networks.tensors import on_device

    with _ONE_AT_A_TIME, on_device(), torch.no_grad(), torch.random.fork_rng():
        torch.manual_seed(seed)
        yield
