"""What a trainable recommender is fitted on. Nothing in it is a test dialogue or a test target."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from crs_assets.catalog.graph import KnowledgeGraph
from crs_assets.catalog.interactions import (
    ids_of_tests,
    users_of,
    without_dialogues,
    without_validation,
)
from crs_assets.catalog.items import Catalog
from crs_assets.core.storage.files import hash_of
from crs_assets.errors import CrsError
from crs_assets.study.components.queries import EvaluationProtocol, Example, Query, read_examples

Scores = NDArray[np.float32]


class Scorer(Protocol):
    """A fitted model, which scores every item for a query."""

    def scores(self, queries: Sequence[Query]) -> Scores:
        """A row for each query and a column for each title. The higher, the better."""


@dataclass(frozen=True)
class TrainingText:
    """The training dialogues, and the examples that the study's protocol makes of them."""

    dialogues: pl.DataFrame
    examples: list[Example]
    test_ids: list[str]
    valid_dialogues: pl.DataFrame
    validation: list[Example] | None = None
    """The examples of the dataset's own validation dialogues, if it has any."""

    @classmethod
    def of(
        cls,
        dialogues: pl.DataFrame,
        catalog: Catalog,
        protocol: EvaluationProtocol,
        needs_likes: bool = True,
    ) -> Self:
        training, valid = (dialogues.filter(split=split) for split in ("train", "valid"))
        examples, validation = (
            read_examples(protocol.cases_table(rows, catalog, needs_likes), protocol)
            for rows in (training, valid)
        )
        test_ids = ids_of_tests(dialogues)
        return cls(training, examples, test_ids, valid, validation if valid.height else None)


@dataclass(frozen=True)
class TrainingData:
    """All that a trainable recommender may learn from, and the means to validate it.

    Every model gets the same data, whether or not it stops early: `interactions`, `examples` and
    `dialogues` hold no validation target.
    """

    measure: Callable[[Scorer, Sequence[Example], Catalog], float]
    catalog: Catalog
    """The items, in the order of a row of scores."""
    all_rows: pl.DataFrame
    """The whole table `interactions`, including the targets of users drawn for validation."""
    validation_users: pl.DataFrame
    text: TrainingText | None = None
    knowledge_graph: KnowledgeGraph | None = None
    holds_out: bool = True
    """Whether validation targets are withheld. It is false only for `hold_out: false`."""

    @cached_property
    def interactions(self) -> pl.DataFrame:
        """A row for each `user_id` and `item_id` that a model may learn from."""
        if not self.holds_out:
            return self.all_rows
        return without_validation(self.all_rows, self.validation_users)

    @cached_property
    def train(self) -> list[Example]:
        """The examples of the training dialogues, without those of validation users."""
        held = self._validation_dialogues if self._text.validation is None else ()
        return [example for example in self._text.examples if example.dialogue_id not in held]

    @cached_property
    def validation(self) -> list[Example]:
        """The validation users' examples. For a model that reads no text, they hold no text."""
        if self.text and self.text.validation is not None:
            return self.text.validation
        if self.text:
            held = self._validation_dialogues
            return [example for example in self.text.examples if example.dialogue_id in held]
        users, known = self.validation_users["user_id", "liked", "targets"], self.catalog.canonical
        return [
            Example(number, "", known(liked), user_id=user, targets=known(targets))
            for number, (user, liked, targets) in enumerate(users.rows())
        ]

    @property
    def train_dialogues(self) -> pl.DataFrame:
        """The rows of `dialogues` that go with `train`, including those that give no example."""
        held = self._validation_dialogues if self._text.validation is None else ()
        return self._text.dialogues.filter(~pl.col("dialogue_id").is_in(list(held)))

    @property
    def validation_dialogues(self) -> pl.DataFrame:
        """The rows of `dialogues` that go with `validation`."""
        if self._text.validation is not None:
            return self._text.valid_dialogues
        held = list(self._validation_dialogues)
        return self._text.dialogues.filter(pl.col("dialogue_id").is_in(held))

    @property
    def dialogues(self) -> pl.DataFrame:
        """The rows of `dialogues` that go with `examples`."""
        return self.train_dialogues if self.holds_out else self._text.dialogues

    @property
    def is_by_turn(self) -> bool:
        """Whether each query is a dialogue up to some turn, and not a whole dialogue with masks."""
        return self._text.examples[0].turn is not None

    @property
    def examples(self) -> list[Example]:
        """The examples for a model that needs no validation: `train`, unless none is held out."""
        return self.train if self.holds_out else self._text.examples

    @property
    def graph(self) -> KnowledgeGraph:
        """The knowledge graph: each item's decade and describing attributes."""
        if self.knowledge_graph is None:
            raise _without_text()
        return self.knowledge_graph

    def judge(self, scorer: Scorer) -> float:
        """Measure a model's NDCG@10 on `validation`, where a query's index is its position."""
        return self.measure(scorer, self.validation, self.catalog)

    @cached_property
    def rows_of_examples(self) -> pl.DataFrame:
        """The interactions that go with `examples`. Test users have none here."""
        if self.holds_out and self._text.validation is None:
            return without_dialogues(self.interactions, self._text.test_ids)
        return self._rows

    @cached_property
    def rows_of_training(self) -> pl.DataFrame:
        """The interactions that go with `train`. Validation and test users have none here."""
        rows = without_dialogues(self.all_rows, self._text.test_ids)
        if self._text.validation is not None:
            training_ids = self._text.dialogues["dialogue_id"].to_list()
            return rows.filter(pl.col("dialogue_id").is_in(training_ids))
        return rows.join(self.validation_users, "user_id", "anti", maintain_order="left")

    @cached_property
    def users_of_dialogues(self) -> dict[str, list[str]]:
        """The users whose rows come from each training dialogue."""
        return users_of(self._text.dialogues, self._rows, self.catalog)

    def identity(self, extra: str = "") -> str:
        """A hash of the titles, the rows, the validation users and any text, in their order."""
        rows = self.all_rows.select("user_id", "item_id").rows()
        held = self.validation_users.select("user_id", "targets").rows()
        parts = [self.text.examples, *filter(None, [self.text.validation])] if self.text else []
        text = [[[e.turns, e.targets] for e in examples] for examples in parts]
        return hash_of([self.catalog.ids, self.catalog.titles, rows, held, extra, *text])

    @cached_property
    def _rows(self) -> pl.DataFrame:
        if self._text.validation is not None:
            return self.rows_of_training
        held = self.validation_users.select(
            "user_id", "dialogue_id", item_id="targets", is_target=True
        )
        held = held.explode("item_id").join(self.all_rows, ["user_id", "item_id"], "anti")
        rows = pl.concat([self.all_rows, held.sort("user_id", "item_id")], how="diagonal")
        return without_dialogues(rows, self._text.test_ids)

    @cached_property
    def _validation_dialogues(self) -> set[str]:
        held = set(self.validation_users["user_id"])
        return {id for id, users in self.users_of_dialogues.items() if not held.isdisjoint(users)}

    @property
    def _text(self) -> TrainingText:
        if self.text is None:
            raise _without_text()
        return self.text


def _without_text() -> CrsError:
    return CrsError("Only a model with `reads_text` is given dialogues and the knowledge graph.")
