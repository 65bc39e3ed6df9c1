"""Labels, quoted rows, efficiency and pipelines' metrics in the table for a paper."""

import io
import os
import shutil
import subprocess
from unittest.mock import patch

import polars as pl
import pytest

from crs_assets import open_study
from crs_assets.errors import InputError
from crs_assets_tests.support import small_talk
from crs_assets_tests.support.building import build, builder_in
from crs_assets_tests.support.gateway import answer, scripted_gateway
from crs_assets_tests.support.shop import POP, study_of
from crs_assets_tests.support.shop import shop as shop_in
from crs_assets_tests.support.workspace import Workspace

LABEL = r"*Ours (w/o text) & 50% --λ_{1} <b>|\x: y"
DELAY = 0.03
SOURCE = """
import time

class Slow:
    n_parameters = 1_234_567
    load = lambda *arguments: None

    def fit(self, train, validation):
        time.sleep(0.05)

    def save(self, folder):
        (folder / "nothing").touch()

    def rank(self, request):
        time.sleep(0.005)
        return ["horror1"]

class Twice:
    def __init__(self, llm, search):
        self.llm, self.search = llm, search

    def rank(self, request):
        for step in ("first", "second"):
            self.llm.ask(f"{step} {request['dialogue_id']}", step=step)
        return self.search.search(liked=request["liked"])
"""
QUOTED = {"=Re & FICR": {"Recall@10": 0.999, "parameters": "7e9", "cite": "yang_2024"}}


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    workspace = shop_in(tmp_path_factory.mktemp("systems"))
    (workspace.folder / "slow.py").write_text(SOURCE)
    with scripted_gateway() as gateway:
        gateway.script = lambda seen: answer(*["1. Horror Story 1"] * seen.n, usage=(90, 9))
        gateway.delay = DELAY
        gpt = gateway.model(price={"input": 1, "output": 10})
        models = {
            "pop": POP,
            "ease": {"backend": "baseline", "model": "ease"},
            "ours": {"backend": "python", "class": "slow:Slow", "label": LABEL},
            "gpt": gpt,
            "vote": gpt | {"temperature": 1, "consensus": {"samples": 3}},
            "twice": {
                "backend": "python",
                "class": "slow:Twice",
                "uses": {"llm": "gpt", "search": "ease"},
            },
            "both": {"backend": "fusion", "of": ["gpt", "ours"]},
        }
        study_of(workspace, label="Shop: A & B", models=models, quoted=QUOTED)
        build(workspace, "leaderboard")
    return workspace


def table_of(workspace, *metrics, study="study.yaml", **options):
    with patch.dict(os.environ, workspace.environment):
        return open_study(workspace.folder / study).systems_table(metrics, **options)


def column(workspace, metric, study="study.yaml"):
    frame = table_of(workspace, metric, study=study).frame
    return dict(frame.select("system", pl.col(f"^[a-z]+:{metric}$")).rows())


def test_tokens_and_cost_add_up_every_call_and_are_unknown_without_calls(lab):
    tokens, cost = column(lab, "tokens"), column(lab, "cost")
    # The three samples come in one request, for which the gateway counts 99 tokens in all.
    assert [tokens[key] for key in ("gpt", "vote", "both", "pop", "ours")] == [99] * 3 + [None] * 2
    assert (tokens["twice"], cost["twice"]) == (2 * 99, pytest.approx(2 * cost["gpt"]))
    assert column(lab, "completion_tokens")["vote"] == 9
    assert cost["gpt"] == cost["vote"] == pytest.approx(1000 * (90 + 10 * 9) / 1e6)
    assert (cost["pop"], cost["ours"]) == (0, None)


def test_baselines_and_classes_have_latency_parameters_and_training_time(lab):
    latency, trained = column(lab, "latency"), column(lab, "training_time")
    assert min(latency["gpt"], latency["vote"]) >= 1000 * DELAY
    assert latency["twice"] >= 2000 * DELAY and trained["twice"] is None
    assert latency["ours"] >= 5 and latency["ease"] > 0
    assert latency["both"] == pytest.approx(latency["gpt"] + latency["ours"])
    assert trained["ours"] >= 0.05 and trained["ease"] > 0 and trained["gpt"] is None
    counts = column(lab, "parameters")
    assert [counts[key] for key in ("pop", "ours", "gpt", "both")] == [24, 1_234_567, None, None]
    written = table_of(lab, "parameters").markdown()
    assert all(cell in written for cell in ("**24**", "1.23M", "7B", "Lower is better for Param"))


def test_times_go_with_a_copy_and_make_nothing_stale(lab, tmp_path):
    copy = lab.copy_to(tmp_path / "copy")
    copy.write("other.yaml", name="other", extends="study.yaml")
    build(copy, "leaderboard", "other.yaml")  # The gateway has gone, so no call can be made.
    assert column(copy, "latency", "other.yaml") == column(lab, "latency")
    shutil.rmtree(copy.home.journals / "measurements")
    assert build(copy, "leaderboard") == {}
    latency = column(copy, "latency")
    assert (latency["ours"], latency["ease"], latency["gpt"] > 0) == (None, None, True)


def test_a_quoted_row_is_marked_and_cited_and_changes_no_test(lab):
    table = table_of(lab, "recall_10", "ndcg_10")
    row = table.markdown().splitlines()[2]
    assert [cell.strip() for cell in row.split("|")[1:-1]] == [
        r"=Re \& FICR‡ [@yang_2024]",
        "0.999",
        "–",
    ]
    assert r"=Re \& FICR$^{\ddagger}$~\cite{yang_2024}" in table.latex()
    assert "‡ is quoted from the cited paper" in table.text()
    measured = list(builder_in(lab).study.models)
    without = table_of(lab, "recall_10", "ndcg_10", models=measured)
    assert table.frame[1:].drop("cite").equals(without.frame)
    with pytest.raises(InputError, match="is quoted, so it has no cases to test"):
        table_of(lab, baseline="=Re & FICR")


def test_a_label_stays_text_in_csv_and_markdown(lab):
    table = table_of(lab, "gini")
    labels = pl.read_csv(io.StringIO(table.csv()))["label"].to_list()
    assert (labels[0], labels[3]) == ("'=Re & FICR", LABEL)
    assert r"\*Ours (w/o text) \& 50% --λ\_{1} \<b>\|\\x: y" in table.markdown()


def test_rows_on_several_pools_are_all_named_in_one_way(shop):
    pools = {"none": {}, "few": {"retriever": "lexical", "size": 5}}
    for label, names in ((None, ["pop:none", "pop:few"]), ("Few", ["pop × none", "pop × Few"])):
        pools["few"]["label"] = label
        study_of(shop, models={"pop": POP}, pools=pools)
        build(shop, "leaderboard")
        rows = table_of(shop, "ndcg_10").markdown().splitlines()[2:4]
        assert [row.split("|")[1].strip() for row in rows] == names


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs pdflatex and pdftotext on PATH")
def test_it_fits_one_of_two_columns_with_its_labels_as_text(lab, tmp_path):
    body = table_of(lab, "recall_10", "latency", "cost", baseline="ours").latex(one_column=True)
    head = r"\documentclass[twocolumn]{article}\usepackage{booktabs,adjustbox}\begin{document}"
    (tmp_path / "paper.tex").write_text(f"{head}\n{body}\\end{{document}}")
    for command in ("pdflatex -halt-on-error paper.tex", "pdftotext -layout paper.pdf"):
        subprocess.run(command.split(), cwd=tmp_path, capture_output=True, check=True)
    assert "Overfull \\hbox" not in (tmp_path / "paper.log").read_text("latin-1")
    page = (tmp_path / "paper.txt").read_text()
    assert "Ours (w/o text) & 50% --λ" in page and "Shop: A & B" in page


@pytest.mark.parametrize(
    ("quote", "message"),
    [
        ({"recall_10": 0.3}, r"quoted\.X: add `cite`"),
        ({"recal_10": 0.3, "cite": "a"}, r"quoted\.X\.recal_10: no metric .* 'recall_10'"),
        ({"recall_10": 30.5, "cite": "a"}, "Write a percentage as a share"),
        ({"coverage_10": 30.5, "cite": "a"}, "Write a percentage as a share"),
        ({"recommends_when_due": 80, "cite": "a"}, "Write a percentage as a share"),
        ({"recall_10": "high", "cite": "a"}, "must be a number"),
        ({"recall_10": 0.3, "Recall@10": 0.4, "cite": "a"}, "quoted twice"),
        ({"recall_10": 0.3, "cite": r"a}\evil{"}, "one key of your bibliography"),
        ({"cite": "a"}, "it quotes no result"),
        (0.3, "must be a mapping"),
    ],
)
def test_a_wrong_quote_is_explained(shop, quote, message):
    study_of(shop, models={"pop": POP}, quoted={"X": quote})
    with pytest.raises(InputError, match=message):
        builder_in(shop)


def test_quotes_are_not_inherited_under_another_protocol(shop):
    study_of(shop, models={"pop": POP}, quoted=QUOTED)
    for changes, n_quotes in (({"limit": 5}, 1), ({"protocol": "next-turn"}, 0)):
        shop.write("child.yaml", name="child", extends="study.yaml", **changes)
        assert len(builder_in(shop, "child.yaml").study.quoted) == n_quotes


@pytest.mark.system
def test_pipelines_are_rows_with_the_values_and_tests_of_their_tables(tmp_path):
    workspace = Workspace(tmp_path)
    pipelines = {"pop": {"recommender": "pop"}, "one": {"recommender": "pop", "size": 1}}
    pipelines["one"]["label"], pipelines["pop"]["label"] = "One title", "Popular"
    small_talk.write_study(
        workspace,
        pipelines=pipelines,
        simulation={"cases": 6, "rounds": 2},
        quoted={"Other": {"bleu_4": 2.5, "cite": "a"}},
    )
    workspace.run("--select", "leaderboard,reply_quality,simulation,simulation_comparison")
    metrics = "recall_10", "BLEU-4", "distinct_2", "success_rate", "simulation.recall_10"
    other, shared, one = table_of(workspace, *metrics, baseline="pop").frame.to_dicts()
    assert (other["cinema:replies.bleu_4"], one["label"]) == (2.5, "One title")
    assert shared["label"] == "Popular"
    with pytest.raises(InputError, match="--scoring is for runs"):
        table_of(workspace, "bleu_4", scoring="strict")
    assert shared["cinema:recall_10"] is not None and one["cinema:recall_10"] is None
    names = "replies.bleu_4", "replies.distinct_2", "simulation.recall_10"
    assert [one[f"cinema:{name}"] for name in names] == pytest.approx(
        workspace.column(
            "SELECT bleu_4, distinct_2, recall_10 FROM cinema.reply_quality "
            "JOIN cinema.simulation USING (pipeline) WHERE pipeline = 'one' AND round = 2"
        )
    )
    assert one["cinema:simulation.success_rate_p_holm"] == pytest.approx(
        workspace.value(
            "SELECT p_holm FROM cinema.simulation_comparison WHERE metric = 'success_rate'"
        )
    )
