"""From a baseline's settings to its checkpoint, and from that to a scorer."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from crs_assets.components.checkpoint import Card, Checkpoint, read_checkpoint
from crs_assets.components.retriever import Scorer
from crs_assets.components.training_data import Judge, TrainingData
from crs_assets.errors import InputError
from crs_assets.progress import Progress, silent
from crs_assets.recommenders.trainable.linear import Linear, count_matrix, fit_ease, fit_popularity
from crs_assets.recommenders.trainable.recbole import trainable as recbole_checkpoints
from crs_assets.study.baselines import EaseSpec, FitSpec, RecBoleSpec


def fit_baseline(
    name: str, spec: FitSpec, data: TrainingData, judge: Judge, progress: Progress = silent
) -> Checkpoint:
    if data.interactions.is_empty():
        raise InputError(f"The baseline '{name}' needs training interactions, and there are none.")
    if isinstance(spec, RecBoleSpec):
        return recbole_checkpoints.train(name, spec, data, judge, progress)
    card = Card(baseline=name, origin="closed form", fitted_on=data.identity)
    if isinstance(spec, EaseSpec):
        card.settings = {"regularization": spec.regularization, "hold_out": spec.hold_out}
        rows = data.held_out if spec.hold_out else data.interactions
        arrays = fit_ease(count_matrix(rows, data.catalog), spec.regularization)
    else:
        arrays = fit_popularity(count_matrix(data.interactions, data.catalog))
    return Checkpoint(card, {"item_ids": np.array(data.catalog.ids), **arrays})


def restore_baseline(name: str, spec: FitSpec, data: TrainingData, path: Path) -> Checkpoint:
    if isinstance(spec, RecBoleSpec) and ".npz" not in path.suffixes:
        return recbole_checkpoints.restore_state_dict(name, spec, data, path)
    checkpoint = read_checkpoint(path, name, data)
    for key, value in spec.settings.items() if isinstance(spec, RecBoleSpec) else ():
        if checkpoint.card.settings.get(key) != value:
            raise InputError(
                f"{path} was not fitted with `{key}: {value}`. Write `settings: null` to take it "
                "as it is, or remove `checkpoint` to fit anew."
            )
    checkpoint.card.origin = "restored"
    return checkpoint


def load_scorer(checkpoint: Checkpoint, data: TrainingData) -> Scorer:
    if checkpoint.is_linear:
        return Linear(data.catalog, checkpoint.arrays)
    return recbole_checkpoints.load_network(checkpoint, data)


def is_same_for_all(checkpoint: Checkpoint) -> bool:
    return checkpoint.is_linear and not len(checkpoint.arrays["items"])


def described(card: Card) -> dict[str, Any]:
    """Its row in `baseline_fits`."""
    best = card.epochs[card.best_epoch - 1] if card.best_epoch else None
    return {
        "origin": card.origin,
        "settings": json.dumps(card.settings),
        "serves_new_users": card.serves_new_users,
        "n_epochs": len(card.epochs) or None,
        "best_epoch": card.best_epoch,
        "stopped_by": card.stopped_by,
        "validation_ndcg_10": best and best.validation_ndcg_10,
        "seconds": best and sum(epoch.seconds for epoch in card.epochs),
        "epochs": [epoch.model_dump() for epoch in card.epochs],
    }
