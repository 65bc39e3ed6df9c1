"""The steps that tune and fit the trainable recommenders, and the table `baseline_fits`."""

import time
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Annotated, Any

import polars as pl

from crs_assets.catalog.interactions import without_dialogues
from crs_assets.columns import flag, integer, number, text
from crs_assets.core.machine import Machine
from crs_assets.core.needs import Derived, Given, Inputs, Need, Ref
from crs_assets.core.settings.fields import SourceFile
from crs_assets.core.step import step
from crs_assets.core.storage.formats import Arrays, Column, Documents, Encoded, NamedArrays, Table
from crs_assets.core.storage.store import Part
from crs_assets.recommenders.accuracy import validation_ndcg
from crs_assets.recommenders.trainable.hybrid import HYBRID_WEIGHTS
from crs_assets.recommenders.trainable.recbole.atomic_files import (
    SUFFIXES,
    build_atomic_files,
    read_atomic_files,
)
from crs_assets.recommenders.trainable.tuning import BASELINE, TUNING_TRIALS, Search, best_choice
from crs_assets.study.components.assets import (
    CATALOG,
    INTERACTIONS,
    KNOWLEDGE_GRAPH,
    PROTOCOL,
    Locator,
    OwnInputs,
)
from crs_assets.study.components.learner import Checkpoint, Learner
from crs_assets.study.components.trainable import Trainable
from crs_assets.study.components.training_data import TrainingData, TrainingText
from crs_assets.study.partitionings import BY_BASELINE, BY_TUNED, as_needed, only_if
from crs_assets.study.study import Study

_DATA = partial(TrainingData, validation_ndcg)
_ROWS: tuple[Need[Any], ...] = CATALOG, INTERACTIONS, Ref("validation")
_TEXT = Derived(TrainingText.of, Ref("dialogues"), CATALOG, PROTOCOL)
ROWS_ALONE = Derived(_DATA, *_ROWS)
WITH_TEXT = Derived(_DATA, *_ROWS, _TEXT)
WITH_TEXT_AND_GRAPH = Derived(_DATA, *_ROWS, _TEXT, KNOWLEDGE_GRAPH)
_EPOCH = pl.Struct(dict.fromkeys(("loss", "validation_ndcg_10", "seconds"), pl.Float64))
_STAGE_EPOCH = pl.Struct(
    {"stage": pl.String}
    | dict.fromkeys(("loss", "validation_loss", "validation_ndcg_10", "seconds"), pl.Float64)
)
BASELINE_FITS = Table(
    "baseline_fits",
    "How each baseline came by its weights.",
    {
        **BASELINE,
        "origin": text("closed form; trained; or restored from a checkpoint"),
        "settings": text("The settings that the study or its tuning gave it, as JSON"),
        "serves_new_users": flag("Whether it can serve a history that it was not fitted on"),
        "n_epochs": integer("Epochs that it was trained for"),
        "best_epoch": integer("The epoch whose weights were kept, from 1"),
        "stopped_by": text("validation, once that stopped improving; epochs; or minutes"),
        "validation_ndcg_10": number("NDCG@10 of the kept weights on the validation users"),
        "seconds": number("How long the epochs took"),
        "epochs": Column(pl.List(_EPOCH), "The loss, validation score and time of each epoch"),
        "n_dialogues": integer(
            "Training dialogues that it learnt from; or users, if the rows come from other files"
        ),
        "stages": Column(
            pl.List(_STAGE_EPOCH), "The epochs of all its stages, if it is trained in stages"
        ),
    },
    optional=("stages",),
)


def _given_files(study: Study, part: Part) -> Need[tuple[SourceFile, ...]]:
    return Given("split", study.atomic_files(part[0]))


def _dialogues_to_build_from(study: Study, part: Part) -> Need[pl.DataFrame] | None:
    return None if study.atomic_files(part[0]) else Ref("dialogues")


@step(Documents(SUFFIXES, "files"), "training", as_needed("family", "atomic_files"), version="1")
def atomic_files(
    family: Annotated[str, lambda study, part: Given("family", part[0])],
    has_order: Annotated[bool, lambda study, part: Given("order", study.dataset.has_order)],
    given: Annotated[tuple[SourceFile, ...], _given_files],
    dialogues: Annotated[pl.DataFrame, _dialogues_to_build_from],
    data: Annotated[TrainingData, ROWS_ALONE],
    locate: Locator,
) -> Encoded:
    """The split as RecBole reads it, for general and for sequential models."""
    if given:
        return read_atomic_files(family, list(map(locate, given)), data)
    return build_atomic_files(family, data, dialogues, has_order)


def data_for(model: Learner | type[Learner], study: Study) -> Need[TrainingData]:
    if not model.reads_text:
        return ROWS_ALONE
    if model.examples_need_likes or study.dataset.cases_need_likes:
        return WITH_TEXT_AND_GRAPH
    text = Derived(TrainingText.of, *_TEXT.arguments, Given("examples need likes", False))
    return Derived(_DATA, *_ROWS, text, KNOWLEDGE_GRAPH)


def _trials(study: Study, part: Part) -> Need[pl.DataFrame] | None:
    """The need for a model's tuning trials, if it is tuned. All its seeds share one search."""
    model = study.trainable(part[0])
    return Ref("tuning_trials", (model.weights_name,)) if model.tune else None


def _machine_for(model: Learner, machine: Machine) -> AbstractContextManager[None]:
    return machine.reserved() if model.reserves_the_machine else nullcontext()


def weights_of(model: Learner, data: TrainingData, inputs: Inputs) -> NamedArrays:
    """Restore a model from the checkpoint that it names, or else fit it."""
    if model.checkpoint:
        return model.restore(inputs.locate(model.checkpoint), data, inputs).stored
    with _machine_for(model, inputs.machine):
        started = time.perf_counter()
        checkpoint = model.train(data, inputs)
        inputs.machine.measured["training_seconds"] = time.perf_counter() - started
    return checkpoint.stored


Model = Annotated[Trainable, lambda study, part: study.trainable(part[0])]
Data = Annotated[TrainingData, lambda study, part: data_for(study.trainable(part[0]), study)]


@step(TUNING_TRIALS, "training", BY_TUNED, version="1", is_trained=True)
def tuning_trials(model: Model, data: Data, inputs: OwnInputs) -> pl.DataFrame:
    with _machine_for(model, inputs.machine):
        return Search(model, data, inputs).run(inputs.home.journals / "tuning")


@step(
    Arrays(are_weights=True),
    "training",
    BY_BASELINE,
    version="1",
    is_trained=True,
    outlives_its_entry=True,
)
def baselines(
    model: Model, data: Data, trials: Annotated[pl.DataFrame | None, _trials], inputs: OwnInputs
) -> NamedArrays:
    """The checkpoint of each trainable recommender: its weights, settings and id mapping."""
    model = model if trials is None else model.with_choice(best_choice(trials))
    return weights_of(model, model.data_learnt(data), inputs)


def _n_dialogues(data: TrainingData, dialogues: pl.DataFrame) -> int:
    """Count the training dialogues whose targets a model has learnt from."""
    if data.text:
        return len({example.dialogue_id for example in data.examples})
    training = dialogues.filter(split="train")["dialogue_id"]
    others = set(dialogues["dialogue_id"]) - set(training)
    users = set(without_dialogues(data.all_rows, list(others))["user_id"])
    return len(users - set(data.validation_users["user_id"]) if data.holds_out else users)


@step(BASELINE_FITS, "training", BY_BASELINE)
def baseline_fits(
    baselines: NamedArrays, model: Model, data: Data, dialogues: pl.DataFrame
) -> pl.DataFrame:
    card = Checkpoint.from_stored(baselines).card
    n_dialogues = _n_dialogues(model.as_fitted(card).data_learnt(data), dialogues)
    return BASELINE_FITS.frame([card.row | {"n_dialogues": n_dialogues}])


@step(HYBRID_WEIGHTS, "retrieval", only_if(lambda study: "hybrid" in study.baseline_names))
def hybrid_weights(hybrid: Annotated[NamedArrays, Ref("baselines", ("hybrid",))]) -> pl.DataFrame:
    columns = HYBRID_WEIGHTS.columns
    return HYBRID_WEIGHTS.from_columns({name: hybrid[name].tolist() for name in columns})
