"""Builds one of RecBole's models on a study's atomic files, trains it, and scores with it."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from crs_assets.core.progress import Progress
from crs_assets.core.storage.formats import NamedArrays
from crs_assets.errors import InputError
from crs_assets.recommenders.trainable.recbole.atomic_files import token
from crs_assets.recommenders.trainable.recbole.inputs import (
    Split,
    configuration,
    data_lines,
    training_set,
    using_recbole,
)
from crs_assets.recommenders.trainable.recbole.models import recbole_models
from crs_assets.study.components.learner import Card, Epoch
from crs_assets.study.components.queries import Query
from crs_assets.study.components.training_data import Scores, TrainingData

_WEIGHT = "weight:"
_PAIRS_AT_ONCE = 4096
_NO_HISTORY = [0]  # The padding item alone.


@dataclass(frozen=True)
class RecBoleNetwork:
    """A RecBole model with its configuration and its dataset.

    Call every method but `scores` inside `using_recbole`.
    """

    name: str
    data: Split
    config: Any
    dataset: Any
    model: Any

    @classmethod
    def build(cls, card: Card, data: Split, model_class: Any = None) -> "RecBoleNetwork":
        """Build the card's model, with RecBole's class for it unless another is given."""
        from recbole.data.transform import construct_transform
        from recbole.utils import init_seed

        config = configuration(card, data)
        dataset = training_set(config, data.atomic_files)
        construct_transform(config)  # It adds the names of fields that some models then read.
        init_seed(card.seed, reproducibility=True)
        model = (model_class or config.model_class)(config, dataset).to(config["device"])
        return cls(card.baseline, data, config, dataset, model)

    @property
    def is_sequential(self) -> bool:
        return recbole_models()[self.name].family == "sequential"

    @property
    def needs_known_user(self) -> bool:
        return recbole_models()[self.name].knows_users_by_id

    @property
    def needs_a_like(self) -> bool:
        """Whether its scores mean nothing without a liked item. It never learns from no history."""
        return self.is_sequential

    @property
    def draws_its_scores(self) -> bool:
        """Whether a query gets other scores each time, so that all its ranks must be stored."""
        return self.name == "random"

    @property
    def id_mapping(self) -> NamedArrays:
        """The item id and the user id behind each row of the model's embeddings."""
        return {f"{field}s": self.dataset.field2id_token[field] for field in ("item_id", "user_id")}

    def weights(self) -> NamedArrays:
        state = self.model.state_dict().items()
        return {_WEIGHT + name: tensor.cpu().numpy().copy() for name, tensor in state}

    def load(self, arrays: NamedArrays) -> None:
        import torch

        stored = {name: array for name, array in arrays.items() if name.startswith(_WEIGHT)}
        state = {name.removeprefix(_WEIGHT): torch.tensor(array) for name, array in stored.items()}
        self.model.load_state_dict(state)

    def scores(self, queries: Sequence[Query]) -> Scores:
        import torch

        if self.name == "random" and queries[0].turn is not None:
            # RecBole draws by the place in the batch, which later turns can change.
            seeds = (np.random.RandomState([self.config["seed"], query.seed]) for query in queries)
            return self.by_title(np.stack([random.rand(self.dataset.item_num) for random in seeds]))
        with using_recbole(self.name), torch.no_grad():
            self.model.eval()
            scores = self._predict(self._batch(queries)).view(len(queries), -1)
            scores = scores.float().cpu().numpy()
        return self.by_title(scores)

    def by_title(self, scores: Any) -> Scores:
        """Map scores from RecBole's columns to the catalogue's. An unknown title comes last."""
        result = np.full((len(scores), len(self.data.catalog.ids)), -np.inf, np.float32)
        columns, titles = self.columns_and_titles
        is_first = np.diff(titles, prepend=-1) > 0
        result[:, titles[is_first]] = scores[:, columns[is_first]]
        for column, title in zip(columns[~is_first], titles[~is_first], strict=True):
            result[:, title] = np.maximum(result[:, title], scores[:, column])
        return result

    @cached_property
    def columns_and_titles(self) -> tuple[Any, Any]:
        """RecBole's columns and the catalogue positions of the same items, sorted by position."""
        known = self.dataset.field2token_id["item_id"]
        positions = self.data.catalog.position.items()
        pairs = sorted((at, known[token(id)]) for id, at in positions if token(id) in known)
        titles, columns = np.array(pairs).T
        return columns, titles

    def _predict(self, batch: Any) -> Any:
        import torch

        # Its Random would give a whole batch one ranking.
        if self.name != "random":
            with suppress(NotImplementedError):
                return self.model.full_sort_predict(batch)
        n_items = self.dataset.item_num
        scores = []
        for pairs in torch.arange(len(batch) * n_items).split(_PAIRS_AT_ONCE):
            rows = batch[pairs // n_items]
            rows["item_id"] = (pairs % n_items).to(self.config["device"])
            scores.append(self.model.predict(rows).view(-1))
        return torch.cat(scores)

    def _batch(self, queries: Sequence[Query]) -> Any:
        import torch
        from recbole.data.interaction import Interaction

        fields = {"user_id": torch.tensor([self._user(query) for query in queries])}
        if self.is_sequential:
            width = self.config["MAX_ITEM_LIST_LENGTH"]
            histories = [self._history(query)[-width:] for query in queries]
            padded = [[*history, *[0] * (width - len(history))] for history in histories]
            fields["item_id_list"] = torch.tensor(padded)
            fields["item_length"] = torch.tensor([len(history) for history in histories])
        return Interaction(fields).to(self.config["device"])

    def _user(self, query: Query) -> int:
        number: int = self.dataset.field2token_id["user_id"].get(token(query.user_id or ""), 0)
        if self.needs_known_user and not number:
            raise InputError(
                f"{self.name} can serve only the users that it was fitted on, and "
                f"'{query.dialogue_id or query.user_id}' has no training row. Use a model that "
                "reads a history, such as ease or sasrec."
            )
        return number

    def _history(self, query: Query) -> list[int]:
        """List RecBole's columns for a query's liked items.

        If the test file has the same items, they take its order, on which the published figures
        depend.
        """
        liked = self.data.catalog.positions(query.liked)
        listed = self._test_histories.get(token(query.user_id or ""), [])
        columns, titles = self._columns_of_titles, self._titles_of_columns
        if listed and {titles.get(column) for column in listed} == set(liked):
            return listed
        if not liked:
            return _NO_HISTORY
        if not (history := [columns[title] for title in liked if title in columns]):
            raise InputError(f"{self.name} knows none of what '{query.dialogue_id}' liked.")
        return history

    @cached_property
    def _titles_of_columns(self) -> dict[int, int]:
        return dict(zip(*(array.tolist() for array in self.columns_and_titles), strict=True))

    @cached_property
    def _columns_of_titles(self) -> dict[int, int]:
        return {title: column for column, title in reversed(self._titles_of_columns.items())}

    @cached_property
    def _test_histories(self) -> dict[str, list[int]]:
        known = self.dataset.field2token_id["item_id"]
        rows = [line.split("\t") for line in data_lines(self.data.atomic_files[".test.inter"])]
        return {user: [known.get(item, 0) for item in items.split()] for user, _, items in rows}


_IGNORE_PADDING = {"sasrec", "gru4rec", "narm", "srgnn"}


class _OutOfTime(Exception):
    pass


@dataclass
class RecBoleTraining:
    """Runs RecBole's trainer, and keeps the epoch that does best on the validation users."""

    network: RecBoleNetwork
    data: TrainingData
    minutes: float | None
    progress: Progress
    epochs: list[Epoch] = field(default_factory=list)
    best_weights: NamedArrays = field(default_factory=dict)
    stopped_by: str | None = None
    _last_epoch_ended: float = field(default_factory=time.monotonic)

    def run(self) -> None:
        from recbole.utils import ModelType, get_trainer

        config, model = self.network.config, self.network.model
        has_epochs = model.type != ModelType.TRADITIONAL
        if has_epochs and not self.data.validation:
            raise InputError(
                f"{self.network.name} needs validation users to know when to stop, and there are "
                "none. Add training dialogues, or raise `dataset.validation_share`."
            )
        if self.network.name in _IGNORE_PADDING:
            model.calculate_loss = partial(loss_without_padding, model.calculate_loss)
        with TemporaryDirectory() as config["checkpoint_dir"], suppress(_OutOfTime):
            trainer = get_trainer(model.type, config["model"])(config, model)
            # Its own evaluation scores a sequence's targets one by one, and masks no history.
            trainer._valid_epoch = lambda *_, **__: self._validate(trainer)
            trainer.fit(self._batches(), has_epochs, verbose=False, saved=False)
        if has_epochs:
            is_last = len(self.epochs) == config["epochs"]
            self.stopped_by = "epochs" if is_last else self.stopped_by or "validation"
        self.best_weights = self.best_weights or self.network.weights()

    def _batches(self) -> Any:
        from recbole.data.utils import create_samplers, get_dataloader

        config, dataset = self.network.config, self.network.dataset
        sampler = create_samplers(config, dataset, [dataset] * 3)[0]
        return get_dataloader(config, "train")(config, dataset, sampler, shuffle=True)

    def _validate(self, trainer: Any) -> tuple[float, dict[str, float]]:
        score = self.data.judge(self.network)
        if all(score > epoch.validation_ndcg_10 for epoch in self.epochs):
            self.best_weights = self.network.weights()
        began, self._last_epoch_ended = self._last_epoch_ended, time.monotonic()
        loss = list(trainer.train_loss_dict.values())[-1]
        seconds = self._last_epoch_ended - began
        self.epochs.append(Epoch(loss=loss, validation_ndcg_10=score, seconds=round(seconds, 2)))
        detail = f"epochs, loss {loss:.4g}, validation NDCG@10 {score:.4f}"
        self.progress(len(self.epochs), trainer.epochs, detail)
        if self.minutes and sum(e.seconds for e in self.epochs) + seconds > 60 * self.minutes:
            self.stopped_by = "minutes"
            raise _OutOfTime
        return score, {"ndcg@10": score}


def loss_without_padding(mean_loss: Callable[[Any], Any], batch: Any) -> Any:
    """Compute a batch's loss in groups of similar length, which is far faster than full padding."""
    lengths, loss = batch["item_length"], 0
    groups = lengths.float().log2().ceil()
    for group in groups.unique():
        rows = batch[(groups == group).nonzero().view(-1)]
        rows["item_id_list"] = rows["item_id_list"][:, : rows["item_length"].max()]
        loss += mean_loss(rows) * len(rows) / len(batch)
    return loss
