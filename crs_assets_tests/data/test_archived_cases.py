import polars as pl
import pytest

from crs_assets.catalog.items import Catalog, catalog_table
from crs_assets.data.archived_cases import ArchivedCase, shared_cases
from crs_assets.errors import InputError

CATALOG = Catalog(catalog_table({"1": "Up (2009)", "2": "It (1990)", "3": "It (2017)", "4": "Ray"}))


def said(*texts):
    return [{"role": "user", "content": text} for text in texts]


def shared(ours=(), **theirs):
    case = {"dialogue_id": "20", "messages": said("Hi!", "Any film?"), "targets": ["1"]}
    cases = pl.DataFrame([case | {"mentioned": ["4"]} | dict(ours)])
    usual = {"dialogue_id": "test_20", "messages": said("Hi! Any film ?"), "targets": ["up"]}
    other = ArchivedCase("test_99", [], [], frozenset())
    archived = [other, ArchivedCase(**usual | {"named": frozenset(["ray"])} | theirs)]
    return shared_cases(cases, archived, ["19", "20"], CATALOG)["archived_index"].to_list()


def test_a_turn_is_found_by_its_dialogues_id_or_place():
    assert shared() == shared(dialogue_id="test_1") == shared(dialogue_id="20") == [1]


def test_targets_need_not_agree_if_the_archives_are_not_asked_for():
    assert shared({"targets": ["2", "4"]}, targets=[]) == [1]


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ({}, {"dialogue_id": "test_0"}),
        ({}, {"messages": said("Something else")}),
        ({"targets": ["1", "4"]}, {}),
        ({"targets": ["2"]}, {"targets": ["it"]}),
        ({"mentioned": ["1"]}, {}),
        ({}, {"named": frozenset(["up"])}),
    ],
    ids=["dialogue", "words", "targets", "namesake", "our repeat", "their repeat"],
)
def test_a_case_that_differs_is_not_shared(ours, theirs):
    with pytest.raises(InputError, match="No case of the dataset"):
        shared(ours, **theirs)
