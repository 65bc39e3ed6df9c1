"""What every dataset must do, under every protocol."""

from pathlib import Path

import polars as pl
import pytest

from crs_assets.catalog.dialogues import CASES, DIALOGUES, without_overlap
from crs_assets.catalog.interactions import (
    INTERACTIONS,
    VALIDATION,
    histories,
    interactions_from_turns,
    without_validation,
)
from crs_assets.catalog.items import CATALOG, METADATA, Catalog
from crs_assets.core.settings.fields import Locate, SourceFile
from crs_assets.evaluation.checks import split_overlap
from crs_assets.study.components.dataset import DatasetSpec
from crs_assets.study.components.kinds import PROTOCOLS
from crs_assets.study.components.queries import LABELS, read_examples
from crs_assets.testing.contract import Contract, Laboratory


class ReadDataset:
    """A dataset with the tables that it has given."""

    def __init__(self, spec: DatasetSpec, locate: Locate) -> None:
        self.spec, self.locate = spec, locate
        self.items = spec.read_catalog(locate)
        self.catalog = Catalog(self.items)
        self.dialogues = without_overlap(spec.read_dialogues(locate, self.catalog))
        self.interactions = spec.read_interactions(locate, self.catalog, self.dialogues)


class DatasetContract(Contract):
    """The tests of a dataset. `component` is its `format`, and `settings` has its other keys."""

    @pytest.fixture(scope="class")
    @classmethod
    def read(cls, laboratory: Laboratory) -> ReadDataset:
        def locate(file: SourceFile) -> Path:
            return file.path or laboratory.home.source(file.name)

        study = laboratory.study(dataset={"format": cls.component, **cls.settings})
        return ReadDataset(study.dataset, locate)

    def test_tables_fit_their_schemas_and_each_other(self, read: ReadDataset) -> None:
        metadata = read.spec.read_metadata(read.locate, read.catalog)
        for table, rows in [
            (CATALOG, read.items),
            (METADATA, metadata),
            (DIALOGUES, read.dialogues),
            (INTERACTIONS, _training_rows(read)),
        ]:
            assert table.decode(table.encode(table.as_stored(rows)[:500])).height > 0
        assert metadata["item_id"].to_list() == read.catalog.ids
        labelled = {item for label in LABELS for items in read.dialogues[label] for item in items}
        assert labelled | set(_training_rows(read)["item_id"]) <= set(read.catalog.position)

    def test_no_test_dialogue_or_target_is_trained_on(self, read: ReadDataset) -> None:
        assert split_overlap.find(read.dialogues, _training_rows(read), read.catalog).passed

    def test_it_is_repeatable(self, read: ReadDataset) -> None:
        assert read.items.equals(read.spec.read_catalog(read.locate))
        again = read.spec.read_dialogues(read.locate, read.catalog)
        assert read.dialogues.equals(without_overlap(again))

    @pytest.mark.parametrize("name", PROTOCOLS)
    def test_every_protocol_makes_cases_whose_queries_hold_no_target(
        self, read: ReadDataset, name: str
    ) -> None:
        protocol, dialogues = PROTOCOLS[name](), read.dialogues.filter(split="test")
        if protocol.is_by_turn and not dialogues["messages"].list.len().sum():
            pytest.skip("A dataset without messages has no turns.")
        table = protocol.cases_table(dialogues[:20], read.catalog, read.spec.cases_need_likes)[:3]
        assert CASES.as_stored(table)["case_index"].to_list() == [0, 1, 2]
        for example in read_examples(table, protocol):
            assert example.targets and not hasattr(example.query, "targets")
            assert protocol.allows_repeats or not {*example.targets} & {*example.query.mentioned}

    def test_validation_is_its_own_split_or_a_share_of_the_training_users(
        self, read: ReadDataset
    ) -> None:
        dialogues, rows = read.dialogues, read.interactions
        users = read.spec.read_validation(read.locate, read.catalog, dialogues, rows)
        VALIDATION.encode(users)
        if (given := dialogues.filter(split="valid")).height:
            with_targets = given.filter(pl.col("targets").list.len() > 0)
            assert set(users["dialogue_id"]) == set(with_targets["dialogue_id"])
            return
        kept = without_validation(rows, users)
        n_trained = sum(map(all, histories(kept)["liked", "targets"].rows()))
        expected = read.spec.validation_share * (users.height + n_trained)
        assert users.height == pytest.approx(expected, rel=0.1, abs=0.5)
        own = kept.join(users, "user_id")
        assert own["user_id"].n_unique() == users.height
        assert all(item in liked for item, liked in own["item_id", "liked"].rows())
        assert not set(users["dialogue_id"]) & set(dialogues.filter(split="test")["dialogue_id"])


def _training_rows(read: ReadDataset) -> pl.DataFrame:
    if read.dialogues["is_one_case"].any():  # Only next-turn takes those.
        return interactions_from_turns(read.dialogues)
    return read.interactions
