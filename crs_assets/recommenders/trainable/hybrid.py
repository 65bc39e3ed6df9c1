"""The hybrid recommender: a weighted sum of signals, and the fitting of their weights."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from math import ceil
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np
import polars as pl

from crs_assets.catalog.items import Catalog
from crs_assets.columns import integer, number, text
from crs_assets.core.needs import Inputs, Need
from crs_assets.core.progress import Progress, silent
from crs_assets.core.settings.fields import Count, Positive, Pretrained, Seed
from crs_assets.core.storage.formats import NamedArrays, Table
from crs_assets.errors import CrsError, InputError
from crs_assets.recommenders.embeddings import PASSAGE_ENCODER
from crs_assets.recommenders.ranks import BATCH_SIZE
from crs_assets.recommenders.trainable.hybrid_signals import (
    CollaborativeSignals,
    ContentSignals,
    Signals,
    common_words_of,
)
from crs_assets.study.components.assets import CATALOG, METADATA, overview_embeddings, text_encoder
from crs_assets.study.components.learner import Checkpoint, Choice, Fitted
from crs_assets.study.components.queries import Example, Query
from crs_assets.study.components.trainable import MayLearnValidation
from crs_assets.study.components.training_data import Scorer, Scores, TrainingData


class Hybrid(MayLearnValidation):
    added_settings: ClassVar[Choice] = {"max_examples": None, "seed": 0, "hold_out": False}

    encoder: Pretrained = PASSAGE_ENCODER
    regularization: Positive = 2.0
    max_examples: Count | None = None
    seed: Seed = 0

    def needs(self) -> list[Need[Any]]:
        return [CATALOG, METADATA, overview_embeddings(self.encoder)]

    def fit(self, data: TrainingData, inputs: Inputs) -> Fitted:
        words = common_words_of(data.examples, data.catalog)
        cases = data.examples[-self.max_examples :] if self.max_examples else data.examples
        content = self._content(inputs, words)
        weights = fit_weights(cases, data, content, self.regularization, inputs.progress, self.seed)
        return Fitted(hybrid_arrays(weights, data.rows_of_examples, words))

    def load(self, checkpoint: Checkpoint, inputs: Inputs) -> Scorer:
        arrays = checkpoint.arrays
        collaborative = CollaborativeSignals(rows_in(arrays), inputs.get(CATALOG), self.seed)
        content = self._content(inputs, arrays["common_words"].tolist())
        return WeightedSum([collaborative, content], arrays)

    def _content(self, inputs: Inputs, common_words: list[str]) -> ContentSignals:
        catalog, metadata, embedded = map(inputs.get, self.needs())
        encoder = text_encoder(self.encoder, inputs, embedded)
        return ContentSignals(catalog, metadata, embedded["vectors"], encoder, common_words)


def hybrid_arrays(weights: pl.DataFrame, rows: pl.DataFrame, words: list[str]) -> NamedArrays:
    """Pack the weights, the training rows and the common words into a checkpoint's arrays."""
    rows = rows.select(pl.col("user_id").rank("dense"), "item_id", "is_target")
    columns = {column.name: np.array(column.to_list()) for column in (*weights, *rows)}
    return columns | {"common_words": np.array(words, str)}


def rows_in(arrays: NamedArrays) -> pl.DataFrame:
    return pl.DataFrame({name: arrays[name] for name in ("user_id", "item_id", "is_target")})


class _Source(Protocol):
    def of(self, queries: Sequence[Query]) -> Signals: ...


class WeightedSum:
    """Scores items by a weighted sum of signals, with the weights that a checkpoint holds."""

    def __init__(self, sources: Sequence[_Source], arrays: NamedArrays) -> None:
        self._sources = sources
        self._weights = dict(zip(arrays["signal"].tolist(), arrays["weight"].tolist(), strict=True))

    def scores(self, queries: Sequence[Query]) -> Scores:
        signals = {
            name: values for source in self._sources for name, values in source.of(queries).items()
        }
        terms = (weight * signals[name] for name, weight in self._weights.items())
        return np.asarray(sum(terms), np.float32)


_FOLDS = 5


def folds(
    cases: Sequence[Example], rows: pl.DataFrame, users: Mapping[str, list[str]]
) -> Iterator[tuple[Sequence[Example], pl.DataFrame]]:
    """Yield each fold of the cases with the rows of all users outside that fold.

    Signals are computed from those rows, so that none sees a case's own targets. A fold has at most
    a fifth of the users.
    """
    dialogues = list(dict.fromkeys(case.dialogue_id for case in cases))
    n_folds = min(_FOLDS, ceil(_FOLDS * len(dialogues) / rows["user_id"].n_unique()))
    for fold in (set(dialogues[start::n_folds]) for start in range(n_folds)):
        fold_users = [user for dialogue in fold for user in users[dialogue]]
        chosen = [case for case in cases if case.dialogue_id in fold]
        yield chosen, rows.filter(~pl.col("user_id").is_in(fold_users))


FEWEST_DIALOGUES = 10
_STANDS_OUT_FROM = 3  # Standard deviations above a signal's mean.
_SAMPLED_OTHERS = 400
HYBRID_WEIGHTS = Table(
    "hybrid_weights",
    "The weight that the hybrid has learnt for each signal.",
    {
        "signal": text("What is measured of an item and a conversation"),
        "weight": number("Its factor in the item's score"),
        "spread": number("Its standard deviation. Times the weight, that shows how much it counts"),
        "n_dialogues": integer("Number of training dialogues that the weights were fitted on"),
    },
)


class _Sample(NamedTuple):
    """A case's training items: its targets, items with a high signal, and a sample of the rest."""

    signals: Any
    wanted: Any
    log_count: Any
    """The log of each row's sampling weight: the number of items that the row stands for."""


def fit_weights(
    cases: Sequence[Example],
    data: TrainingData,
    content: ContentSignals,
    penalty: float,
    progress: Progress = silent,
    seed: int = 0,
) -> pl.DataFrame:
    """Fit the weight of each signal on some training examples, as the rows of `hybrid_weights`."""
    if len(cases) < FEWEST_DIALOGUES:
        raise InputError(
            f"The hybrid learns from training dialogues with a liked item and a target. It needs "
            f"{FEWEST_DIALOGUES}, and there are {len(cases)}. Add `dataset.train_dialogues`."
        )
    groups = folds(cases, data.rows_of_examples, data.users_of_dialogues)
    batches = _cross_fitted(groups, data.catalog, content, seed)
    return weights_of(batches, cases, data.catalog, penalty, progress, seed)


def weights_of(
    batches: Iterable[tuple[Sequence[Example], Signals]],
    cases: Sequence[Example],
    catalog: Catalog,
    penalty: float,
    progress: Progress,
    seed: int = 0,
) -> pl.DataFrame:
    """Fit the weight of each signal, given batches of cases with their signals."""
    examples: list[_Sample] = []
    for batch, signals in batches:
        values = np.stack(np.broadcast_arrays(*signals.values()), axis=-1, dtype=np.float32)
        examples += [_sample(*pair, catalog, seed) for pair in zip(batch, values, strict=True)]
        progress(len(examples), len(cases), "training cases")
    weights, spreads = _maximize_likelihood(examples, penalty)
    columns = {"signal": list(signals), "weight": weights, "spread": spreads}
    n_dialogues = len({case.dialogue_id for case in cases})
    return HYBRID_WEIGHTS.from_columns(columns | {"n_dialogues": [n_dialogues] * len(weights)})


def in_batches(cases: Sequence[Example]) -> Iterator[Sequence[Example]]:
    return (cases[start : start + BATCH_SIZE] for start in range(0, len(cases), BATCH_SIZE))


def _cross_fitted(
    groups: Iterator[tuple[Sequence[Example], pl.DataFrame]],
    catalog: Catalog,
    content: ContentSignals,
    seed: int,
) -> Iterator[tuple[Sequence[Example], Signals]]:
    for fold, others in groups:
        if others.is_empty():
            raise InputError("The hybrid needs rows of more users than its training dialogues'.")
        collaborative = CollaborativeSignals(others, catalog, seed)
        for batch in in_batches(fold):
            yield batch, collaborative.of(batch) | content.of(batch)


def _sample(case: Example, signals: Any, catalog: Catalog, seed: int) -> _Sample:
    wanted = np.zeros(len(signals))
    wanted[catalog.positions(case.targets)] = 1 / len(case.targets)
    stands_out = signals > signals.mean(axis=0) + _STANDS_OUT_FROM * signals.std(axis=0)
    share = min(1, _SAMPLED_OTHERS / len(signals))
    chance = np.where(stands_out.any(axis=1) | (wanted > 0), 1, share)
    random = np.random.RandomState([seed, case.index] if seed else case.index)
    is_kept = random.random_sample(len(signals)) < chance
    is_kept[[at for at in catalog.positions(case.known) if not wanted[at]]] = False
    return _Sample(signals[is_kept], wanted[is_kept], -np.log(chance[is_kept]))


def _maximize_likelihood(examples: list[_Sample], penalty: float) -> tuple[Any, Any]:
    """Fit a conditional logit with a ridge penalty. Return its weights and the signals' spreads."""
    from scipy.optimize import minimize

    signals, wanted, log_count = map(np.concatenate, zip(*examples, strict=True))
    sizes = [len(example.wanted) for example in examples]
    starts = np.cumsum([0, *sizes[:-1]])
    spreads = signals.std(axis=0, dtype=np.float64)
    scales = np.where(spreads > 1e-6, spreads, np.inf)
    signals = (signals - signals.mean(axis=0, dtype=np.float64)) / scales

    def loss_and_gradient(weights: Any) -> tuple[float, Any]:
        scores = signals @ weights + log_count
        scores -= np.repeat(np.maximum.reduceat(scores, starts), sizes)
        scores -= np.repeat(np.log(np.add.reduceat(np.exp(scores), starts)), sizes)
        loss = penalty * weights @ weights / 2 - wanted @ scores
        return loss, penalty * weights + signals.T @ (np.exp(scores) - wanted)

    fit = minimize(loss_and_gradient, np.zeros(len(scales)), jac=True, method="L-BFGS-B")
    if not fit.success:
        raise CrsError(f"The hybrid's weights did not settle: {fit.message}")
    return fit.x / scales, spreads
