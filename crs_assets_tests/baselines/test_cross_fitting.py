import polars as pl
import pytest
from crs_assets.datasets.case_tables import training_cases

from crs_assets.recommenders.trainable.hybrid.cross_fitting import (
    folds,
    rows_without_tests,
    users_of,
)
from crs_assets_tests.support import tastes

DATA = tastes.training_data()


def test_the_rows_have_the_validation_targets_once_and_nothing_of_test_users():
    for interactions in (DATA.interactions, DATA.held_out):
        rows = rows_without_tests(interactions, DATA.validation, tastes.dialogues())
        assert set(rows["user_id"].str.head(1)) == {"r"}
        assert (rows.height, rows["is_target"].sum()) == (150 * 4, 150)


@pytest.mark.parametrize("knows_dialogues", [True, False])
@pytest.mark.parametrize(("n_cases", "n_folds"), [(150, 5), (20, 1)])
def test_no_dialogue_is_scored_from_rows_that_hold_it(knows_dialogues, n_cases, n_folds):
    rows = rows_without_tests(DATA.interactions, DATA.validation, tastes.dialogues())
    rows = rows if knows_dialogues else rows.with_columns(dialogue_id=pl.lit(None, pl.String))
    cases = training_cases(tastes.dialogues(), DATA.catalog)[:n_cases]
    found = list(folds(cases, rows, users_of(tastes.dialogues(), rows, DATA.catalog)))
    assert (len(found), sum(len(fold) for fold, _ in found)) == (n_folds, n_cases)
    for fold, others in found:
        assert not {case.dialogue_id for case in fold} & set(others["user_id"])
        assert others.height > rows.height / 2
