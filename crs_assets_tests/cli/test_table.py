import io
import json
import shutil
import subprocess

import polars as pl
import pytest

from crs_assets_tests.support.shop import POP, shop, study_of

STUDIES = ("study.yaml", "turns.yaml")
SOURCE = """
import random

class Few:
    def rank(self, request):
        return ["horror1"]

class Genre:
    fit = load = lambda *arguments: None

    def __init__(self, catalog, seed):
        self.items = random.Random(seed).sample(catalog["item_id"].to_list(), 24)

    def save(self, folder):
        (folder / "nothing").touch()

    def rank(self, request):
        return sorted(self.items, key=lambda item: item[:-1] not in str(request["messages"]))
"""


@pytest.fixture(scope="module")
def studies(tmp_path_factory):
    workspace = shop(tmp_path_factory.mktemp("table"))
    (workspace.folder / "few.py").write_text(SOURCE)
    models = {
        "pop": POP,
        "my_learner": {"backend": "python", "class": "few:Genre", "seeds": [1, 2, 3]},
    }
    few = {"few": {"backend": "python", "class": "few:Few"}}
    study_of(workspace, models=models)
    study_of(workspace, "turns.yaml", name="by_turn", protocol="next-turn", models=models | few)
    for study in STUDIES:
        workspace.run("--select", "leaderboard", study=study)
    return workspace


def table(studies, style, *options):
    result = studies.crs("table", *STUDIES, "--format", style, *options)
    assert result.status == 0, result.err
    return result.out


def test_it_has_the_leaderboards_means_and_the_p_values_of_compare(studies):
    rows = pl.read_csv(io.StringIO(table(studies, "csv", "--metric", "Hit@10")))
    pop, learner, few = rows.to_dicts()
    board = "FROM by_turn.leaderboard WHERE scoring = 'strict' AND model = 'my_learner'"
    assert [learner["by_turn:hit_10"], learner["by_turn:hit_10_sd"]] == studies.column(
        f"SELECT hit_10, hit_10_sd {board}"
    )
    assert (few["shop:hit_10"], pop["shop:hit_10_sd"], learner["by_turn:hit_10_p_holm"]) == (
        None,
    ) * 3
    options = "my_learner", "few", "--metric", "hit_10", "--format", "json"
    compared = json.loads(studies.crs("compare", "turns.yaml", *options).out)
    assert few["by_turn:hit_10_p_holm"] == pytest.approx(compared["p_holm"])


def test_bold_underline_marks_and_dashes(studies):
    written = table(studies, "markdown", "--metric", "hit_10", "--metric", "recall_50")
    pop, learner, few = (
        [c.strip() for c in line.split("|")[2:-1]] for line in written.splitlines()[2:5]
    )
    assert learner[2].startswith("**")
    assert "±" in learner[2]
    assert pop[2].startswith("<u>")
    assert few[2].endswith("†")
    assert (few[0], pop[1], few[3], pop[3]) == ("–", "–", "–", "1.000")
    assert "over 3 seeds" in written
    assert "Holm's correction for all pairs" in written
    against = table(studies, "text", "--metric", "hit_10", "--baseline", "few")
    assert "* is better and † worse than few" in against
    assert against.splitlines()[3].endswith("*")


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex on PATH")
def test_it_compiles(studies, tmp_path):
    body = table(studies, "latex")
    assert r"\multicolumn{3}{c}{by\_turn}" in body
    head = r"\documentclass{article}\usepackage{booktabs,adjustbox}\begin{document}"
    (tmp_path / "paper.tex").write_text(f"{head}\n{body}\\end{{document}}")
    done = subprocess.run(
        ["pdflatex", "-halt-on-error", "paper.tex"], cwd=tmp_path, capture_output=True, check=False
    )
    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--metric=ndcg_7", "`metrics` and `cutoffs` add others"),
        ("--model=pip", "Did you mean 'pop'"),
        ("--baseline=none", "not one row of the table"),
        ("--slice=long", "Add it to `slices`"),
    ],
)
def test_wrong_options_are_explained(studies, option, message):
    result = studies.crs("table", *STUDIES, option)
    assert (result.status, message in result.err) == (2, True), result.err
