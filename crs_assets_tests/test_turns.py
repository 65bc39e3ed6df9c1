"""The built-in studies of the next-turn protocol, on the real data."""

import pytest

from crs_assets_tests.support.workspace import Workspace

pytestmark = pytest.mark.system


@pytest.fixture
def real(real_sources, tmp_path):
    return Workspace(tmp_path, {"CRS_SOURCES": str(real_sources)})


def test_ease_on_redial_gives_the_figures_in_the_docs(real):
    real.run("--model", "ease", "--select", "leaderboard", study="redial_turns")
    (row,) = real.sql("FROM redial_turns.leaderboard WHERE scoring = 'strict'")
    assert (row["n_cases"], row["n_dialogues"]) == (3671, 1327)
    recalls = [row[f"recall_{k}"] for k in (1, 10, 50)]
    assert recalls == pytest.approx([0.032, 0.154, 0.289], abs=0.0005)
    both = "redial_turns.cases JOIN redial_turns.dialogues d USING (dialogue_id)"
    assert real.value(f"SELECT count(*) FROM {both} WHERE turn >= len(d.messages)") == 0


def test_inspired_keeps_its_strategies_and_outcomes(real):
    result = real.run("--model", "pop", "--select", "leaderboard", study="inspired")
    assert "not comparable with published ones" in " ".join(result.out.split())
    assert real.column("SELECT count(*), count(outcome) FROM inspired.dialogues") == [198, 198]
    strategies = real.column("SELECT DISTINCT unnest(flatten(strategies)) FROM inspired.dialogues")
    assert {"personal_opinion", "credibility", "encouragement"} <= set(strategies)
    assert real.value("SELECT count(*) FROM inspired.cases") == 265
    (row,) = real.sql("FROM inspired.leaderboard WHERE scoring = 'strict'")
    recalls = [row[f"recall_{k}"] for k in (1, 10, 50)]
    assert recalls == pytest.approx([0.033, 0.118, 0.197], abs=0.0005)


def test_kbrd_on_dbpedia_beats_popularity_from_a_sample_of_redial(real):
    study = real.write(
        name="sample",
        extends="redial_models",
        dataset={"train_dialogues": "pinned:redial-train-sample/train_sample.jsonl"},
        baselines={"kbrd": {"epochs": 3, "batch_size": 256, "learning_rate": 0.01, "width": 32}},
    )
    result = real.run("--model", "kbrd", "--model", "pop", "--select", "leaderboard", study=study)
    assert "items have no edge in the graph" in result.out
    assert real.value("SELECT count(*) FROM sample.entity_edges") == 158_752
    rows = real.sql("FROM sample.leaderboard WHERE scoring = 'strict' ORDER BY model")
    kbrd, pop = (row["recall_50_no_repeats"] for row in rows)
    assert kbrd > pop + 0.03


@pytest.mark.parametrize(("study", "n_figures"), [("he2023", 64), ("he2023_redial_baize", 16)])
def test_he_et_al_are_reproduced(real, study, n_figures):
    real.run("--select", "agreement", study=study)
    assert real.column(f"SELECT agrees FROM {study}.agreement") == [True] * n_figures
