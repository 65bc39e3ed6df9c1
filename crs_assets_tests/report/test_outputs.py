import shutil
import subprocess
from html import escape
from operator import itemgetter

import polars as pl
import pytest
from markdown_it import MarkdownIt

from crs_assets.evaluation.paper_table import PaperTable
from crs_assets.report.topics import chart_needs, table_needs
from crs_assets.report.typesetting import typeset
from crs_assets_tests.support.topics import topics_of_other_studies


def test_csv_holds_the_warehouses_figures_unrounded(finished):
    table = pl.read_csv(finished.home.reports / "small/tables/rq1_models.csv")
    query = (
        "SELECT model, ndcg_10 FROM small.leaderboard WHERE pool = 'none' AND scoring = 'strict'"
    )
    expected = {row["model"]: row["ndcg_10"] for row in finished.sql(query)}
    assert dict(table.select("model", "ndcg_10:none").rows()) == expected


def test_a_question_that_the_study_cannot_answer_has_no_files(finished):
    written = {path.name for path in (finished.home.reports / "small/figures").iterdir()}
    answered = set(chart_needs()) - {
        "rq3_retrievers",
        "consensus",
        "adapter_loss",
        "adapter_reward",
        "generator_loss",
        "baseline_loss",
        "quality_cost",
        "sweeps",
        *topics_of_other_studies(finished),
    }
    assert written == {f"{name}.{kind}" for name in answered for kind in ("html", "png", "pdf")}


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles_with_the_figures(finished):
    finished.edit("  blunt:", "  blunt_v2:")
    finished.run()
    folder = finished.home.reports / "small"
    tables = [rf"\input{{{path}}}" for path in folder.glob("tables/*.tex")]
    figures = [rf"\includegraphics{{{path}}}" for path in folder.glob("figures/*.pdf")]
    assert len(tables) == len(
        table_needs().keys()
        - {
            "rq3_retrievers",
            "consensus",
            "next_turn",
            "own_metrics",
            "slices",
            "seeds",
            "sweeps",
            *topics_of_other_studies(finished),
        }
    )
    opening = r"\documentclass{article}\usepackage{booktabs,adjustbox}\begin{document}"
    (folder / "paper.tex").write_text("\n".join([opening, *tables, *figures, r"\end{document}"]))
    done = subprocess.run(
        ["pdflatex", "-interaction=nonstopmode", "paper.tex"], cwd=folder, capture_output=True
    )
    assert done.returncode == 0, done.stdout.decode()


def test_text_stays_text_in_every_format():
    text = r"=1+1 | <b>*x*</b> [a](b) \input{/etc} 5% & $_#^~"
    table = PaperTable(text, pl.DataFrame({"name": [text]}), {"Name": itemgetter("name")})
    files = {suffix: content.decode() for suffix, content in typeset("t", table, []).items()}
    assert files[".csv"] == f"name\n'{text}\n"
    page = MarkdownIt("js-default", {"html": True}).render(files[".md"])
    assert page.count(escape(text)) == 2
    assert r"\input" not in files[".tex"]
    assert r"5\% \& \$\_\#" in files[".tex"]
