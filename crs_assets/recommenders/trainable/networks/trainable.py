"""The base classes of this package's neural networks. They load without torch."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from shutil import rmtree
from typing import TYPE_CHECKING, Any, ClassVar

from filelock import FileLock

from crs_assets.core.needs import Inputs, Need
from crs_assets.core.part_inputs import PartInputs
from crs_assets.core.settings.fields import Count, Positive, Seed, plain
from crs_assets.core.storage.files import hash_of
from crs_assets.core.storage.formats import NamedArrays
from crs_assets.errors import InputError
from crs_assets.study.components.assets import CATALOG, KNOWLEDGE_GRAPH
from crs_assets.study.components.learner import Checkpoint, Fitted, Learner
from crs_assets.study.components.queries import Query
from crs_assets.study.components.trainable import Trainable
from crs_assets.study.components.training_data import Scorer, Scores, TrainingData

if TYPE_CHECKING:
    from crs_assets.recommenders.trainable.networks.trainer import Trainer


class NetworkLearner(Learner):
    """A network that is trained in stages of epochs, and resumes after a killed run."""

    uses_gpu: ClassVar[bool] = True
    examples_need_likes: ClassVar[bool] = False
    cure_for_gpu_memory: ClassVar[str] = "Lower its `batch_size`, or make the network smaller."

    seed: Seed = 42
    epochs: Count
    patience: Count
    batch_size: Count
    learning_rate: Positive

    @abstractmethod
    def train_stages(self, trainer: "Trainer", data: TrainingData, inputs: Inputs) -> NamedArrays:
        """Run each stage, and return the arrays from which the model is made again."""

    def fitted_on(self, data: TrainingData, inputs: Inputs) -> str:
        """Hash the training data and the full dialogues, since examples hold only their starts."""
        splits = data.train_dialogues, data.validation_dialogues
        said = [split.select("messages", "message_items").rows() for split in splits]
        return hash_of([super().fitted_on(data, inputs), said])

    def fit(self, data: TrainingData, inputs: Inputs) -> Fitted:
        from crs_assets.recommenders.trainable.networks.tensors import seeded
        from crs_assets.recommenders.trainable.networks.trainer import Trainer

        folder = inputs.home.checkpoints / self._training_name(data, inputs)
        trainer = Trainer(folder, self.seed, inputs.progress)
        with FileLock(inputs.home.locks / ".trainings" / f"{folder.name}.lock"):
            with seeded(self.seed):
                arrays = self.train_stages(trainer, data, inputs)
            rmtree(folder)
        inputs.machine.measured["parameters"] = trainer.n_parameters
        return Fitted(arrays, trainer.epochs, trainer.stopped_by, trainer.curve)

    def _training_name(self, data: TrainingData, inputs: Inputs) -> str:
        """Name an unfinished training by a hash of its inputs, so only the same one resumes it."""
        assert isinstance(inputs, PartInputs)
        learnt_from = [self.fitted_on(data, inputs), inputs.digest_of(self, KNOWLEDGE_GRAPH)]
        facts = [self.version, plain(self), not data.holds_out, *learnt_from]
        return f"{self.kind}-{hash_of(facts)[:16]}"


class NetworkTrainable(NetworkLearner, Trainable):
    """A recommender that is a neural network."""

    def needs(self) -> list[Need[Any]]:
        return [CATALOG]

    @abstractmethod
    def scorer(self, arrays: NamedArrays, inputs: Inputs) -> Scorer: ...

    def fit(self, data: TrainingData, inputs: Inputs) -> Fitted:
        if not (data.train and data.validation):
            raise InputError(
                f"{self.kind} needs dialogues to learn from, and others that tell it when to stop. "
                f"They give {len(data.train)} and {len(data.validation)} examples. Add "
                "`dataset.train_dialogues`, or change `dataset.validation_share`."
            )
        return super().fit(data, inputs)

    def load(self, checkpoint: Checkpoint, inputs: Inputs) -> Scorer:
        from crs_assets.recommenders.trainable.networks.tensors import on_device

        with on_device():
            return _Inference(self.scorer(checkpoint.arrays, inputs))


@dataclass(frozen=True)
class _Inference:
    """Runs a scorer on the GPU if there is one, and without gradients."""

    scorer: Scorer

    def scores(self, queries: Sequence[Query]) -> Scores:
        import torch

        from crs_assets.recommenders.trainable.networks.tensors import on_device

        with on_device(), torch.no_grad():
            return self.scorer.scores([_liked_alone(q) if q.is_live else q for q in queries])


def _liked_alone(query: Query) -> Query:
    """Keep only a chat query's liked items, since a network would take any named item for liked."""
    return replace(query, mentioned=query.liked, disliked=(), rejected=())
