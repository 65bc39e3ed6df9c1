"""A judge that needs no language model: two ridge regressions on a small sentence encoder.

The first grades each reply. For a whole conversation it also reads the person's reaction, and the
second sums up its grades. The second learns only from grades that the first gave to systems which
it had not seen, since a study's pipelines are such systems.
"""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from crs_assets.catalog.embeddings import Encoder
from crs_assets.core.settings.fields import Weights
from crs_assets.judges.aspects import Level, Scale
from crs_assets.judges.signs import Signs, signs_of, texts_in
from crs_assets.judges.texts import own_replies
from crs_assets.llm.prompts import Messages
from crs_assets.study.components.metric import Numbers

_PENALTY, _WEIGHT_OF_A_MEASURE = 5.0, 0.3
_PENALTIES_OF_THE_SUM = (3.0, 10.0, 30.0, 100.0, 300.0, 1000.0)
_WEIGHT_OF_A_GRADE = 3.0
_FILE = "weights.npz"


class SmallJudge:
    """Learns one aspect of CRSArena-Eval. It reads English."""

    version = "1"

    def __init__(
        self, level: Level, scale: Scale, encoder: str = "sentence-transformers/all-MiniLM-L6-v2"
    ) -> None:
        self.is_whole, self.scale, self.encoder = level == "conversation", scale, encoder
        self.weights: dict[str, Numbers] = {}
        """For "reply" and "sum", the coefficients and then the intercept."""

    def fit(self, examples: Sequence[dict[str, Any]]) -> None:
        examples = [example for example in examples if own_replies(example["messages"])]
        signs = self._signs([example["messages"] for example in examples])
        grades = list(map(self._grades_of_replies, examples))
        self.weights = {"reply": _fit_replies(signs, grades)}
        if not self.is_whole:
            return
        systems = [example["system"] for example in examples]
        without = {}
        for system in set(systems):
            others = [at for at, name in enumerate(systems) if name != system] or range(len(signs))
            without[system] = _fit_replies(
                [signs[at] for at in others], [grades[at] for at in others]
            )
        rows = [_summed_up(own, without[name]) for own, name in zip(signs, systems, strict=True)]
        self.weights["sum"] = _fit_sums(np.array(rows), [example["label"] for example in examples])

    def score(self, messages: Messages) -> float:
        return self.score_batch([messages])[0]

    def score_batch(self, conversations: Sequence[Messages]) -> list[float]:
        scores = []
        for signs in self._signs(conversations):
            if self.is_whole:
                scores.append(
                    _applied(self.weights["sum"], _summed_up(signs, self.weights["reply"]))
                )
            else:
                scores.append(_applied(self.weights["reply"], np.hstack(signs))[-1])
        return list(np.clip(scores, *self.scale).tolist())

    def save(self, folder: Path) -> None:
        np.savez(folder / _FILE, allow_pickle=False, **self.weights)

    def load(self, folder: Path) -> None:
        with np.load(folder / _FILE, allow_pickle=False) as saved:
            self.weights = dict(saved)

    def _signs(self, conversations: Sequence[Messages]) -> list[Signs]:
        texts = texts_in(conversations)
        embedded = dict(zip(texts, _encoder(self.encoder).embed(texts), strict=True))
        return [signs_of(messages, embedded, self.is_whole) for messages in conversations]

    def _grades_of_replies(self, example: dict[str, Any]) -> list[float]:
        """The mean of each reply's own labels. One without any is left out, as NaN."""
        if not self.is_whole:
            return [example["label"]]
        labels = (example["messages"][at].get("labels") for at in own_replies(example["messages"]))
        return [fmean(given.values()) if given else np.nan for given in labels]


@cache
def _encoder(name: str) -> Encoder:
    """Keep one encoder for all folds and aspects, so that its cache is read once."""
    return Encoder(Weights(name, Path(name) if Path(name).is_dir() else None), subfolder="judges")


def _fit_replies(signs: Sequence[Signs], grades: Sequence[Sequence[float]]) -> Numbers:
    from sklearn.linear_model import Ridge

    measures, vectors = (np.vstack(column) for column in zip(*signs, strict=True))
    if not (is_known := ~np.isnan(wanted := np.concatenate(grades))).any():
        raise ValueError("none of the conversations has labels on its replies")
    scales = np.r_[_WEIGHT_OF_A_MEASURE / _spread(measures), np.ones(vectors.shape[1])]
    rows = np.hstack([measures, vectors])[is_known] * scales
    fitted = Ridge(_PENALTY).fit(rows, wanted[is_known])
    return np.asarray(np.r_[fitted.coef_ * scales, fitted.intercept_])


def _summed_up(signs: Signs, weights: Numbers) -> Numbers:
    """Describe a conversation by its replies' grades, its length and its mean measures."""
    grades = _applied(weights, np.hstack(signs))
    of_grades = [grades.mean(), grades.max(), grades.min(), grades[0], grades[-1]]
    return np.asarray(np.r_[of_grades, np.log(len(grades)), signs.measures.mean(axis=0)])


def _fit_sums(rows: Numbers, labels: Sequence[float]) -> Numbers:
    from sklearn.linear_model import RidgeCV

    scales = 1 / _spread(rows)
    scales[0] *= _WEIGHT_OF_A_GRADE
    fitted = RidgeCV(_PENALTIES_OF_THE_SUM).fit(rows * scales, labels)
    return np.asarray(np.r_[fitted.coef_ * scales, fitted.intercept_])


def _spread(rows: Numbers) -> Numbers:
    return np.asarray(np.where((deviations := rows.std(axis=0)) > 1e-9, deviations, np.inf))


def _applied(weights: Numbers, rows: Numbers) -> Numbers:
    return np.asarray(rows @ weights[:-1] + weights[-1])
