"""A judge that needs no language model: a weighted sum of the signs in `signs.py`.

It grades each reply, and a conversation gets the mean. It must serve systems that it has not seen,
so it learns only from differences within each system, where no system's style can pass for quality.
"""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from crs_assets.catalog.embeddings import Encoder
from crs_assets.core.settings.fields import Weights
from crs_assets.evaluation.estimates import Units, units_of
from crs_assets.judges.aspects import Level, Scale
from crs_assets.judges.signs import Signs, texts_in
from crs_assets.judges.texts import own_replies
from crs_assets.llm.prompts import Messages
from crs_assets.study.components.metric import Numbers
from crs_assets.text.sentiment import is_in_english

_PULL = 2.0
"""How many times as much as the labels the belief counts that all signs weigh alike."""
_FILE = "weights.npz"


class SmallJudge:
    """Learns one aspect of CRSArena-Eval. It reads English."""

    version = "2"
    caveat = "The small judge's signs were chosen on half of these conversations."

    def __init__(
        self,
        level: Level,
        scale: Scale,
        reactions: bool = False,
        encoder: str = "sentence-transformers/all-MiniLM-L6-v2",
    ) -> None:
        """Set up the judge. `reactions` reads how each reply is taken, as only real people show."""
        if reactions and level == "reply":
            raise ValueError("a reply is judged without what follows it. Remove `reactions`")
        self.reactions = reactions
        self.is_whole, self.scale, self.encoder = level == "conversation", scale, encoder
        self.fitted: dict[str, Numbers] = {}

    def fit(self, examples: Sequence[dict[str, Any]]) -> None:
        examples = [example for example in examples if own_replies(example["messages"])]
        labels = np.array([example["label"] for example in examples], np.float64)
        if len(set(labels)) < 2:
            raise ValueError("it needs replies with at least two different labels")
        signs = self._signs([example["messages"] for example in examples])
        sizes = [len(own) for own in signs]
        systems = np.repeat(units_of(example["system"] for example in examples), sizes)
        wanted = _standardised(np.repeat(labels, sizes))
        if self.is_whole:  # The replies' own labels tell which of them earned the grade.
            wanted += _standardised(np.concatenate(list(map(_labels_of_replies, examples))))
        rows = np.vstack(signs)
        usual = np.ma.masked_invalid(rows).mean(axis=0).filled(0)
        weights = _weights(np.nan_to_num(rows - usual), wanted, systems)
        self.fitted = {"usual": usual, "weights": weights}
        grades = np.array(list(map(self._mean_grade, signs)))
        # Or the line would have no slope, or one that turns every sign into its opposite.
        if grades @ (labels - labels.mean()) <= 1e-9:
            raise ValueError("its signs do not rise with these labels. Give it more of them")
        self.fitted["line"] = np.polyfit(grades, labels, 1)

    def score(self, messages: Messages) -> float | dict[str, Any]:
        return self.score_batch([messages])[0]

    def score_batch(self, conversations: Sequence[Messages]) -> list[float | dict[str, Any]]:
        grades = list(map(self._mean_grade, self._signs(conversations)))
        scores = np.clip(np.polyval(self.fitted["line"], grades), *self.scale).tolist()
        return [
            score if is_in_english(messages) else {"score": None, "remark": "It is not in English."}
            for score, messages in zip(scores, conversations, strict=True)
        ]

    def save(self, folder: Path) -> None:
        np.savez(folder / _FILE, allow_pickle=False, **self.fitted)

    def load(self, folder: Path) -> None:
        with np.load(folder / _FILE, allow_pickle=False) as saved:
            self.fitted = dict(saved)

    def _signs(self, conversations: Sequence[Messages]) -> list[Numbers]:
        texts = texts_in(conversations)
        signs = Signs(dict(zip(texts, _encoder(self.encoder).embed(texts), strict=True)))
        return [signs.of(messages, self.reactions) for messages in conversations]

    def _mean_grade(self, signs: Numbers) -> float:
        rows = np.nan_to_num(signs - self.fitted["usual"])
        return float((rows @ self.fitted["weights"]).mean())


@cache
def _encoder(name: str) -> Encoder:
    """Keep one encoder for all folds and aspects, so that its cache is read once."""
    return Encoder(Weights(name, Path(name) if Path(name).is_dir() else None), subfolder="judges")


def _labels_of_replies(example: dict[str, Any]) -> list[float]:
    labels = (example["messages"][at].get("labels") for at in own_replies(example["messages"]))
    return [fmean(given.values()) if given else np.nan for given in labels]


def _standardised(values: Numbers) -> Numbers:
    """Give the values a mean of 0 and a deviation of 1. One that is lacking gets the mean."""
    known = np.ma.masked_invalid(values)
    return np.asarray(((known - known.mean()) / known.std()).filled(0))


def _weights(rows: Numbers, wanted: Numbers, systems: Units) -> Numbers:
    """Fit weights that are never negative, by a ridge regression toward equal ones."""
    from scipy.optimize import nnls

    spreads = rows.std(axis=0)
    spreads[spreads < 1e-9] = np.inf  # A sign that never varies gets no weight.
    rows, wanted = _within(rows, systems) / spreads, _within(wanted, systems)
    equal = np.repeat(nnls(rows.sum(axis=1, keepdims=True), wanted)[0], len(spreads))
    pull = np.sqrt(_PULL * len(rows))
    weights = nnls(np.vstack([rows, pull * np.eye(len(equal))]), np.r_[wanted, pull * equal])[0]
    return np.asarray(weights / spreads)


def _within(values: Numbers, systems: Units) -> Numbers:
    means = np.array([values[systems == system].mean(axis=0) for system in range(max(systems) + 1)])
    return np.asarray(values - means[systems])
