"""People's labels, and the measures of agreement with them."""

import numpy as np
import polars as pl
import pytest
from scipy import stats
from sklearn.metrics import cohen_kappa_score

from crs_assets.errors import InputError
from crs_assets.judges import correlations
from crs_assets.judges.agreement import agreement_of
from crs_assets.judges.classes import UNSCORED
from crs_assets.judges.correlations import Pairs, estimated
from crs_assets.judges.labels import read_labels
from crs_assets.judges.scoring import judgements_table
from crs_assets.judges.texts import JudgedText, message


@pytest.mark.parametrize("seed", range(5))
def test_each_measure_equals_a_librarys_on_any_sample(seed):
    random = np.random.default_rng(seed)
    labels, systems = random.integers(0, 5, 60) * 1.0, random.integers(0, 3, 60)
    scores = np.clip(labels + random.normal(systems / 2), 0, 4).round(1)
    kept = random.random(60) < 0.8
    x, y, own = scores[kept], labels[kept], systems[kept]
    centred = (v - np.array([v[own == s].mean() for s in own]) for v in (x, y))
    expected = {
        correlations.pearson: stats.pearsonr(x, y)[0],
        correlations.spearman: stats.spearmanr(x, y)[0],
        correlations.kappa: cohen_kappa_score((x + 0.5) // 1, y, weights="quadratic"),
        correlations.within_systems: stats.pearsonr(*centred)[0],
    }
    for measure, value in expected.items():
        assert measure(Pairs(scores, labels, systems), kept[None] * 1.0) == pytest.approx([value])


def test_intervals_cover_the_truth_though_a_conversations_replies_are_alike():
    random, units, n_covered = np.random.default_rng(0), np.repeat(np.arange(40), 5), 0
    for _ in range(300):
        drawn = random.multivariate_normal([0, 0], [[1, 0.5], [0.5, 1]], 240)
        scores, labels = (3 * drawn[units] + drawn[40:]).T
        _, low, high = estimated(correlations.pearson, Pairs(scores, labels, 0 * units), units)
        n_covered += low < 0.5 < high
    assert 0.91 < n_covered / 300 < 0.99


def labelled(score, label, **columns):
    usual = {"dialogue_id": list(map(str, range(len(score)))), "pipeline": "a", "mean_words": 5.0}
    return pl.DataFrame(usual | {"score": score, "label": label} | columns).cast({"score": float})


def test_the_controls_expose_a_judge_that_only_knows_the_system():
    noise = [0.1, -0.1, 0.1, -0.1]
    score, label = [1 + n for n in noise] + [3 + n for n in noise], [0.0, 0, 1, 1, 3, 3, 4, 4]
    row = agreement_of(labelled(score, label, pipeline=list("aaaabbbb"), mean_words=label))
    assert row["pearson"] > 0.9
    assert (row["within_pearson"], row["words_pearson"]) == pytest.approx((0, 1))


@pytest.mark.parametrize(("score", "n"), [([None] * 5, 0), ([1] * 5, 5), ([1] + [None] * 4, 1)])
def test_scores_that_are_lacking_or_alike_have_no_correlation(score, n):
    row = agreement_of(labelled(score, [0.0, 1, 2, 1, 0]))
    assert (row["n"], row["n_unscored"], row["pearson"], row["pearson_low"]) == (
        n,
        5 - n,
        None,
        None,
    )


@pytest.fixture
def read(tmp_path):
    texts = [
        JudgedText(key, str(n), n, [message("assistant", f"{key} says\n{n}")], turn=1)
        for key in "ab"
        for n in range(2)
    ]
    rows = judgements_table(texts, [UNSCORED] * 4)

    def read(content):
        (path := tmp_path / "labels.csv").write_text(content)
        return read_labels(path, rows, "helpful", (0, 2))

    return read


@pytest.mark.parametrize(
    "content",
    [
        "pipeline,dialogue_id,turn,label\nb,0,1,1\nb,0,1,2\na,1,1,0\na,0,1,\na,7,1,2\n",
        "\ufeffPipeline;Case Index;Helpful\r\nb;0.0;1,5\r\na;1;0\r\nc;1;2\r\n",
        "reply,score\nb says 0,1.5\nA  says \uff11,0\na said something else,2\n",
        "judge,pipeline,case_index,score,label\nx,b,0,2,1.5\nx,a,1,2,0\nx,a,9,2,1\n",
        "judge,pipeline,case_index,label\nhelpful,b,0,1.5\nbrief,b,0,0\n,a,1,0\nhelpful,a,9,1\n",
    ],
)
def test_labels_are_joined_by_the_columns_that_they_have(read, content):
    assert read(content) == ([None, 0, 1.5, None], 1)


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        (
            "dialogue_id,label\n0,1\n",
            "labels.csv:2: this label fits 2 texts. Add the column `pipeline`",
        ),
        ("pipeline,case_index,label\na,0,3\n", "outside the judge's `scale`"),
        ("pipeline,case_index,label\na,0,good\n", "must be a number"),
        ("pipeline,case_index,label\nc,0,1\n", "no label for any text"),
        ("judge,pipeline,case_index,score\nx,a,0,1\n", "the judge's own"),
        ("who,label\nme,1\n", "what is labelled"),
    ],
)
def test_labels_that_cannot_be_meant_so_are_refused(read, content, problem):
    with pytest.raises(InputError, match=problem):
        read(content)


@pytest.mark.parametrize(
    "content",
    [
        "dialogue_id,text,label\nd,Same,1\nd,Other,2\n",
        "pipeline,repeat,label\na,0,0\na,1,2\nb,0,1\na,2,2\n",
    ],
)
def test_a_text_that_repeats_or_pipelines_share_is_counted_once(tmp_path, content):
    said = [("a", 0, "Same"), ("a", 1, "Same"), ("a", 2, "Other"), ("b", 0, "Same")]
    texts = [JudgedText(key, "d", 0, [message("assistant", s)], 1, n) for key, n, s in said]
    (path := tmp_path / "labels.csv").write_text(content)
    rows = judgements_table(texts, [UNSCORED] * 4)
    assert read_labels(path, rows, "helpful", (0, 2)) == ([1, None, 2, None], 0)
