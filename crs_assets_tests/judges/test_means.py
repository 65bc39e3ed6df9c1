"""A pipeline's mean score and its verdicts, where the judge has not scored every text."""

import numpy as np
import polars as pl
import pytest

from crs_assets.judges.agreement import JUDGE_AGREEMENT
from crs_assets.judges.classes import UNSCORED
from crs_assets.judges.means import HEADLINE, judge_comparison, judge_scores
from crs_assets.judges.scoring import judgements_table
from crs_assets.judges.texts import JudgedText, message


def summed_up(scale=(0, 4), **scores):
    """Give `judge_scores` and `judge_comparison` for each pipeline's scores."""
    said = [message("assistant", "Hi")]
    texts = [JudgedText(key, str(n), n, said) for key in scores for n in range(len(scores[key]))]
    results = [
        UNSCORED if score is None else UNSCORED | {"score": float(score), "status": "scored"}
        for own in scores.values()
        for score in own
    ]
    rows, scales = judgements_table(texts, results).with_columns(judge=pl.lit("j")), {"j": scale}
    parts = {"j": dict.fromkeys(scores, frozenset())}
    return judge_scores.build(rows, scales), judge_comparison.build(rows, scales, parts)


def test_a_pipeline_does_not_win_by_texts_that_the_judge_fails_on():
    scores, pairs = summed_up(plain=[3] * 60, odd=[4] * 40 + [None] * 20)
    row = scores.row(1, named=True)
    assert (row["score"], row["score_at_least"], row["score_at_most"]) == (4, 160 / 60, 4)
    pair = pairs.row(0, named=True)
    assert (pair["difference"], pair["conclusion"]) == (-1, "not shown")
    assert pair["difference_low"] < -1 and pair["difference_high"] > 1 / 3
    finding = HEADLINE.write(scores, pairs, JUDGE_AGREEMENT.frame([]))
    assert "no score to 20 of the 60 texts of odd, whose mean with them would be 2.67" in finding
    assert "could be chance" in finding and "texts of plain" not in finding


@pytest.mark.parametrize(
    ("plain", "odd"),
    [([3] * 60, [4] * 59 + [None]), ([3] * 30 + [None] * 30, [4] * 30 + [None] * 30)],
)
def test_a_lead_stands_if_no_grade_could_undo_it_or_both_lack_the_same_texts(plain, odd):
    assert summed_up(plain=plain, odd=odd)[1]["better"].item() == "odd"


def test_the_highest_mean_is_not_said_to_lead_on_texts_where_it_trails():
    scores, pairs = summed_up(plain=[4] * 10 + [0] * 10, odd=[3] * 10 + [None] * 10)
    assert "could be chance: -1.000" in HEADLINE.write(scores, pairs, JUDGE_AGREEMENT.frame([]))


@pytest.mark.parametrize("scale", [(0, 4), (1, 5), (-2, 2)])
@pytest.mark.parametrize("seed", range(4))
def test_the_interval_holds_the_difference_that_all_scores_would_give(scale, seed):
    random = np.random.default_rng(seed)
    a, b = random.integers(0, 5, 80) + scale[0], random.integers(seed, 5, 80) + scale[0]
    hidden = [None if score == scale[0] else score for score in a]
    pair = summed_up(scale, a=hidden, b=list(b))[1].row(0, named=True)
    assert pair["difference_low"] < (a - b).mean() < pair["difference_high"]
    assert (pair["p_value"] < 0.05) == (pair["difference_low"] * pair["difference_high"] > 0)
