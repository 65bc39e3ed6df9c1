"""Makes each of RecBole's models a trainable recommender."""

from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import Field, TypeAdapter, ValidationError, model_validator

from crs_assets.core.needs import Inputs, Need, Ref
from crs_assets.core.settings.fields import Index, Positive, invalid_at
from crs_assets.core.storage.formats import NamedArrays
from crs_assets.errors import InputError, suggestion
from crs_assets.recommenders.trainable.linear import (
    Linear,
    require_dense_room,
    with_bias,
    with_sparse_weights,
)
from crs_assets.recommenders.trainable.recbole.inputs import Split, using_recbole
from crs_assets.recommenders.trainable.recbole.models import RecBoleModel, recbole_models
from crs_assets.recommenders.trainable.recbole.network import RecBoleNetwork, RecBoleTraining
from crs_assets.study.components.assets import CATALOG
from crs_assets.study.components.learner import (
    Card,
    Checkpoint,
    Choice,
    Fitted,
    checkpoint_mismatch,
)
from crs_assets.study.components.trainable import Setting, Trainable
from crs_assets.study.components.training_data import Scorer, TrainingData

_BYTES_FOR_A_PAIR_OF_ITEMS = {"admmslim": 64, "nceplrec": 8, "slimelastic": 8}
# RecBole would take Adam in place of any other.
_LEARNERS = ("adam", "adamw", "sgd", "adagrad", "rmsprop", "sparse_adam")
# Not `pop`, which counts an item once in each shuffled batch.
_DETERMINISTIC = ("itemknn", "admmslim")
_COUNTS = ("epochs", "stopping_step", "train_batch_size")


class RecBole(Trainable):
    reads_text = False
    cure_for_gpu_memory = "Lower `train_batch_size` in its `settings`, or make the model smaller."

    settings: dict[str, Setting] = Field(default={})
    minutes: Positive | None = None
    seed: Index = 42

    @property
    def entry(self) -> RecBoleModel:
        return recbole_models()[self.kind]

    @property
    def citations(self) -> list[str]:  # type: ignore[override]
        return ["zhao2021recbole", *filter(None, [self.entry.bibtex])]

    @property
    def reserves_the_machine(self) -> bool:
        """Whether there is a GPU, which RecBole then takes. On CPUs, fits run side by side."""
        import torch

        return torch.cuda.is_available()

    @property
    def serves_new_users(self) -> bool:
        return self.entry.serves_new_users

    @property
    def ranks_all_alike(self) -> bool:
        return self.kind == "pop"

    @property
    def is_trained_at_random(self) -> bool:
        return self.kind not in _DETERMINISTIC

    @property
    def tunable_settings(self) -> Choice:
        return self.settings

    def with_choice(self, choice: Choice) -> Self:
        return super().with_choice({"settings": self.settings | choice})

    def needs(self) -> list[Need[Any]]:
        return [CATALOG, Ref("atomic_files", (self.entry.family,))]

    def fitted_on(self, data: TrainingData, inputs: Inputs) -> str:
        return data.identity(self._split(inputs).atomic_files[".train.inter"].decode())

    def fit(self, data: TrainingData, inputs: Inputs) -> Fitted:
        name, split = self.kind, self._split(inputs)
        if not split.atomic_files[".train.inter"].partition(b"\n")[2]:
            raise InputError(f"{name} has no row to learn from. Add training dialogues.")
        require_dense_room(name, len(data.catalog.ids), _BYTES_FOR_A_PAIR_OF_ITEMS.get(name, 0))
        with using_recbole(name):
            network = RecBoleNetwork.build(self.card(data, inputs), split, _own_class(name))
            training = RecBoleTraining(network, data, self.minutes, inputs.progress)
            training.run()
            arrays = _in_linear_form(network) or network.id_mapping | training.best_weights
        return Fitted(arrays, training.epochs, training.stopped_by)

    def load(self, checkpoint: Checkpoint, inputs: Inputs) -> Scorer:
        if "bias" in checkpoint.arrays:
            return Linear(inputs.get(CATALOG), checkpoint.arrays)
        _require_plain_settings(checkpoint.card)
        with using_recbole(self.kind):
            network = RecBoleNetwork.build(checkpoint.card, self._split(inputs))
            for field, ids in network.id_mapping.items():
                if not np.array_equal(ids, checkpoint.arrays[field]):
                    checkpoint_name = f"The checkpoint of {self.kind}"
                    raise checkpoint_mismatch(checkpoint_name, f"its {field} are others")
            network.load(checkpoint.arrays)
        return network

    def restore(self, path: Path, data: TrainingData, inputs: Inputs) -> Checkpoint:
        if ".npz" not in path.suffixes:
            return _from_state_dict(path, self.card(data, inputs), self._split(inputs))
        checkpoint = super().restore(path, data, inputs)
        _require_plain_settings(checkpoint.card)
        for key, value in self.settings.items():
            if checkpoint.card.settings.get(key) != value:
                raise InputError(
                    f"{path} was not fitted with `{key}: {value}`. Write `settings: null` to take "
                    "it as it is, or remove `checkpoint` to fit anew."
                )
        return checkpoint

    def fault_in(self, key: str, value: Any) -> str | None:
        if key not in (known := self.entry.setting_names):
            return f"{self.kind} has no such setting. {suggestion(key, known)}"
        if key == "learner" and value not in _LEARNERS:
            return f"'{value}' is not known. {suggestion(str(value), _LEARNERS)}"
        if key in _COUNTS and not (type(value) is int and value >= 1):
            return "must be a whole number of at least 1."
        return None

    @model_validator(mode="after")
    def _settings_are_recboles(self) -> Self:
        for key, value in self.settings.items():
            if fault := self.fault_in(key, value):
                raise invalid_at(("settings", key), fault)
        return self

    def _split(self, inputs: Inputs) -> Split:
        return Split(*map(inputs.get, self.needs()))


def _require_plain_settings(card: Card) -> None:
    """Refuse settings that RecBole would evaluate as Python. A checkpoint may come from anyone."""
    try:
        TypeAdapter(dict[str, Setting]).validate_python(card.settings)
    except ValidationError:
        raise InputError(
            f"This is not a whole checkpoint of {card.baseline}: its settings are not plain values."
        ) from None


def _from_state_dict(path: Path, card: Card, data: Split) -> Checkpoint:
    """Restore a bare state dict, as in the paper's archive. Only its shapes can be checked."""
    name = card.baseline
    card.origin, card.knows_whole_catalog = "restored", False
    with using_recbole(name):
        state = _state_dict(path)
        shapes = {key: tuple(tensor.shape) for key, tensor in state.items()}
        if all(np.prod(shape) <= 1 for shape in shapes.values()):
            raise InputError(
                f"{path} holds no weights. Remove `checkpoint`, and {name} is refitted."
            )
        network = RecBoleNetwork.build(card, data)
        wanted = {key: tuple(tensor.shape) for key, tensor in network.model.state_dict().items()}
        for key in wanted | shapes:
            if shapes.get(key) != wanted.get(key):
                difference = f"its {key} is {shapes.get(key)}, and not {wanted.get(key)}"
                raise checkpoint_mismatch(path, difference)
        network.model.load_state_dict(state)
        return Checkpoint(card, network.id_mapping | network.weights())


def _own_class(name: str) -> Any:
    """Give the class that is fitted in place of RecBole's own, if there is one."""
    if name != "itemknn":
        return None
    from crs_assets.recommenders.trainable.recbole.item_neighbours import ItemNeighbours

    return ItemNeighbours


def _in_linear_form(network: RecBoleNetwork) -> NamedArrays | None:
    """Convert Pop or ItemKNN to a linear model, as RecBole's cannot be saved or serve new users."""
    from scipy import sparse

    if network.name == "pop":
        return with_bias(network.by_title(network.model.item_cnt.T.cpu().numpy())[0])
    if network.name != "itemknn":
        return None
    columns, titles = network.columns_and_titles
    shape = network.dataset.item_num, len(network.data.catalog.ids)
    to_titles = sparse.csr_array((np.ones(len(titles)), (columns, titles)), shape=shape)
    return with_sparse_weights(sparse.csr_array(to_titles.T @ network.model.w @ to_titles))


def _state_dict(path: Path) -> dict[str, Any]:
    import torch

    try:
        state = torch.load(path, map_location="cpu", weights_only=True)
    except Exception:  # Arbitrary bytes fail in arbitrary ways.
        state = None
    if not isinstance(state, dict) or not all(map(torch.is_tensor, state.values())):
        raise InputError(
            f"{path} is not a bare state dict, and nothing else is unpickled. Save one with "
            "torch.save(model.state_dict(), path)."
        )
    return state
