"""From RecBole's models to checkpoints, and back."""

from pathlib import Path
from typing import Any

import numpy as np

from crs_assets.components.checkpoint import Card, Checkpoint, misfit
from crs_assets.components.training_data import Judge, TrainingData
from crs_assets.errors import InputError
from crs_assets.progress import Progress
from crs_assets.recommenders.trainable.linear import (
    require_dense_room,
    with_bias,
    with_sparse_weights,
)
from crs_assets.recommenders.trainable.recbole.network import Network
from crs_assets.recommenders.trainable.recbole.training import Training
from crs_assets.recommenders.trainable.recbole.workarounds import using_recbole
from crs_assets.storage.formats import NamedArrays
from crs_assets.study.baselines import RecBoleSpec

_BYTES_FOR_A_PAIR_OF_ITEMS = {"admmslim": 64, "nceplrec": 8, "slimelastic": 8}


def train(
    name: str, spec: RecBoleSpec, data: TrainingData, judge: Judge, progress: Progress
) -> Checkpoint:
    if not data.atomic_files[".train.inter"].partition(b"\n")[2]:
        raise InputError(f"{name} has no row to learn from. Add training dialogues.")
    require_dense_room(name, len(data.catalog.ids), _BYTES_FOR_A_PAIR_OF_ITEMS.get(name, 0))
    card = _card(name, spec, data)
    with using_recbole(name):
        network = Network.build(card, data)
        training = Training(network, judge, spec.minutes, progress)
        training.run()
        card.epochs, card.stopped_by = training.epochs, training.stopped_by
        if linear := _in_linear_form(network):
            return Checkpoint(card, {"item_ids": np.array(data.catalog.ids), **linear})
        return _checkpoint(card, network, training.best_weights)


def restore_state_dict(name: str, spec: RecBoleSpec, data: TrainingData, path: Path) -> Checkpoint:
    """A bare state dict, as in the paper's archive. It has no ids, so only shapes are checked."""
    card = _card(name, spec, data)
    card.origin, card.knows_whole_catalog = "restored", False
    with using_recbole(name):
        state = _state_dict(path)
        shapes = {key: tuple(tensor.shape) for key, tensor in state.items()}
        if all(np.prod(shape) <= 1 for shape in shapes.values()):
            raise InputError(
                f"{path} holds no weights. Remove `checkpoint`, and {name} is refitted."
            )
        network = Network.build(card, data)
        wanted = {key: tuple(tensor.shape) for key, tensor in network.model.state_dict().items()}
        for key in wanted | shapes:
            if shapes.get(key) != wanted.get(key):
                raise misfit(path, f"its {key} is {shapes.get(key)}, and not {wanted.get(key)}")
        network.model.load_state_dict(state)
        return _checkpoint(card, network, network.weights())


def load_network(checkpoint: Checkpoint, data: TrainingData) -> Network:
    name = checkpoint.card.baseline
    with using_recbole(name):
        network = Network.build(checkpoint.card, data)
        for field, ids in network.id_mapping.items():
            if not np.array_equal(ids, checkpoint.arrays[field]):
                raise misfit(f"The checkpoint of {name}", f"its {field} are others")
        network.load(checkpoint.arrays)
    return network


def _card(name: str, spec: RecBoleSpec, data: TrainingData) -> Card:
    return Card(
        baseline=name,
        origin="trained",
        fitted_on=data.identity,
        settings=spec.settings,
        seed=spec.seed,
    )


def _checkpoint(card: Card, network: Network, weights: NamedArrays) -> Checkpoint:
    card.serves_new_users = not network.needs_known_user
    return Checkpoint(card, network.id_mapping | weights)


def _in_linear_form(network: Network) -> NamedArrays | None:
    """These two keep nothing in their state dicts. In this form they also serve new users."""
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
