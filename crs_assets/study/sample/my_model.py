"""A recommender of your own that learns. The study fits it once, and keeps what it saves."""

import re
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import softmax

Example = dict[str, Any]
N_WORDS = 5000


class BagOfWords:
    """Sums vectors of a conversation's words and items, and scores every item against that."""

    def __init__(self, catalog: Any, seed: int, width: int = 32, rate: float = 0.1) -> None:
        self.items, self.rate = catalog["item_id"].to_list(), rate
        self.place = {item: place for place, item in enumerate(self.items)}
        self.random, n_items = np.random.default_rng(seed), len(self.items)
        self.weights = {
            "features": self.random.normal(0, 0.1, (n_items + N_WORDS, width)),
            "items": self.random.normal(0, 0.1, (n_items, width)),
            "bias": np.zeros(n_items),
            "repeat": np.zeros(1),
        }

    def fit(self, train: list[Example], validation: list[Example]) -> None:
        """An example is a request with its `targets`. The best epoch on validation is kept."""
        best, losses = self.weights, list[float]()
        while len(losses) < 20 and min(losses[-3:], default=0) == min(losses, default=0):
            self.weights = {name: array.copy() for name, array in self.weights.items()}
            for number in self.random.permutation(len(train)):
                self.learn(train[number])
            losses.append(sum(map(self.loss, validation)))
            if losses[-1] == min(losses):
                best = self.weights
        self.weights = best

    def save(self, folder: Path) -> None:
        np.savez(folder / "weights.npz", allow_pickle=False, **self.weights)

    def load(self, folder: Path) -> None:
        self.weights = dict(np.load(folder / "weights.npz"))

    def rank(self, request: Example) -> list[str]:
        """Ids, the best first. Only the next-turn protocol allows one that was named already."""
        offered = set(self.items if request["candidates"] is None else request["candidates"])
        if request["turn"] is None:
            offered -= {*request["liked"], *request["disliked"]}
        ranked = [self.items[place] for place in np.argsort(-self.forward(request)[2])]
        return [item for item in ranked if item in offered][: request["size"]]

    def forward(self, request: Example) -> tuple[list[int], Any, Any]:
        """Give a request's features, its vector, and each item's probability."""
        text = " ".join(message["content"] for message in request["messages"][-3:]).lower()
        words = {zlib.crc32(word.encode()) % N_WORDS for word in re.findall(r"\w{4,}", text)}
        features = [*self.places(request["liked"]), *(len(self.items) + w for w in sorted(words))]
        vector = self.weights["features"][features].sum(axis=0) / max(len(features), 1) ** 0.5
        scores = self.weights["items"] @ vector + self.weights["bias"]
        scores[self.places(request["liked"])] += self.weights["repeat"]
        return features, vector, softmax(scores)

    def learn(self, example: Example) -> None:
        """Take one step down the gradient of the cross-entropy."""
        features, vector, errors = self.forward(example)
        errors[self.places(example["targets"])] -= 1 / len(example["targets"])
        weights, step = self.weights, self.rate * errors
        weights["features"][features] -= step @ weights["items"] / max(len(features), 1) ** 0.5
        weights["items"] -= np.outer(step, vector)
        weights["bias"] -= step
        weights["repeat"] -= step[self.places(example["liked"])].sum()

    def loss(self, example: Example) -> float:
        return float(-np.log(self.forward(example)[2][self.places(example["targets"])]).mean())

    def places(self, items: list[str]) -> list[int]:
        return [self.place[item] for item in items]
