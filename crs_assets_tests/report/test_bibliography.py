"""What a table and a report say should be cited."""

import re
import shutil
import subprocess
from importlib import import_module
from pathlib import Path

import pytest

import crs_assets
from crs_assets.core.settings.pins import PINS
from crs_assets.errors import InputError
from crs_assets.library.finished import open_builder
from crs_assets.recommenders.trainable.recbole.models import recbole_models
from crs_assets.report.bibliography import (
    bibtex,
    built_in_entries,
    cited_by,
    entry_of,
    finished_results,
)
from crs_assets.study.components.kinds import trainable_named
from crs_assets.tau_rec.published import CITE
from crs_assets_tests.support.shop import POP, shop, study_of

PACKAGE = Path(crs_assets.__file__).parent
PROTOCOL, EASE = "kapetanovic2026stability", "steck2019ease"
OWN = """
from crs_assets.components import Retriever, RetrieverSpec

class Ours:
    citations = ["@misc{ours, title = {{Ours} and {All}}}", "chen2019kbrd"]

    def __init__(self, search):
        self.search = search

    def rank(self, request):
        return self.search.search(liked=request["liked"])

class InOrder(Retriever):
    def retrieve(self, queries, size):
        return [list(range(size)) for _ in queries]

class First(RetrieverSpec):
    citations = ["@misc{first, title = {First}}"]

    def build(self, inputs):
        return InOrder()

def length(ranked_ids, target_ids, catalog):
    return len(ranked_ids)

length.citations = "@misc{length, title = {Length}}"

class Bot:
    citations = ["@misc{bot, title = {Bot}}"]

    def reply(self, messages):
        return {"text": "Try this.", "items": ["horror1"]}
"""


def keys_in(text):
    return set(re.findall(r"^@\w+\{([^,]+),", text, re.MULTILINE))


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    workspace = shop(tmp_path_factory.mktemp("citing"))
    (workspace.folder / "citing.py").write_text(OWN)
    alone = {"pools": ["none"]}
    study_of(
        workspace,
        pools={"none": {}, "first": {"retriever": "citing:First", "size": 3}},
        models={
            "pop": POP,
            "ease": {"backend": "baseline", "model": "ease", **alone},
            "ours": {"backend": "python", "class": "citing:Ours", "uses": {"search": "ease"}}
            | alone,
            "fused": {"backend": "fusion", "of": ["pop", "ease"], **alone},
            "unfinished": {"backend": "baseline", "model": "bpr", **alone},
        },
        metrics={"length": "citing:length"},
        pipelines={"bot": {"class": "citing:Bot"}},
        simulation={"cases": 2, "rounds": 1},
        quoted={
            "Known": {"ndcg_10": 0.1, "cite": "zhou2020kgsf"},
            "Other": {"ndcg_10": 0.1, "cite": "yang2024"},
        },
    )
    models = (f"--model={key}" for key in ("pop", "ease", "ours", "fused"))
    workspace.run("--select=leaderboard", *models)
    workspace.run("--select=simulation")
    return workspace


def table(workspace, *options):
    result = workspace.crs("table", "study.yaml", "--format=bibtex", *options)
    assert result.status == 0, result.err
    return result.out


@pytest.mark.parametrize(
    ("options", "keys"),
    [
        ("--model=pop --pool=none", {"length"}),
        ("--model=pop", {"first", "length"}),
        ("--model=ours", {"ours", "chen2019kbrd", EASE, "length"}),
        ("--model=fused", {"cormack2009fusion", EASE, "length"}),
        ("--model=pop --pool=none --model=Known", {"zhou2020kgsf", "length"}),
        ("--metric=success_rate --model=bot", {"bot", "wang2023ievalm"}),
    ],
)
def test_a_table_cites_what_its_rows_were_made_from(finished, options, keys):
    assert keys_in(table(finished, *options.split())) == {PROTOCOL, *keys}


def test_a_quoted_key_that_is_not_built_in_is_named(finished):
    assert "% A quoted row cites yang2024." in table(finished)


def test_a_report_cites_all_that_has_results(finished, monkeypatch):
    monkeypatch.setenv("CRS_HOME", str(finished.home.root))
    builder = open_builder(str(finished.folder / "study.yaml"))
    shown = bibtex(cited_by(builder, finished_results(builder)))
    methods = {"ours", "first", "bot", "chen2019kbrd", "cormack2009fusion", "wang2023ievalm"}
    assert keys_in(shown) == {PROTOCOL, EASE, "length", *methods}


@pytest.mark.parametrize(
    ("study", "asset", "part", "cited", "not_cited"),
    [
        ("redial_models", "leaderboard", ("kgsf", "none"), "speer2017conceptnet", "chen2019kbrd"),
        (
            "redial_models",
            "leaderboard",
            ("kbrd", "none"),
            "auer2007dbpedia",
            "speer2017conceptnet",
        ),
        ("he2023", "cases", ("all",), "hayati2020inspired", "li2018redial"),
    ],
)
def test_a_published_file_is_cited_only_by_the_results_that_read_it(
    study, asset, part, cited, not_cited, tmp_path, monkeypatch
):
    monkeypatch.setenv("CRS_HOME", str(tmp_path))
    builder = open_builder(study)
    keys = dict(cited_by(builder, [(builder.graph.step(asset), part)]))
    assert (cited in keys, not_cited in keys) == (True, False)


def test_the_declared_keys_are_exactly_those_of_the_bibliography():
    owners = [*PINS.values(), trainable_named("pop")]
    for file in (file for file in PACKAGE.rglob("*.py") if "citations" in file.read_text()):
        module = ".".join(file.relative_to(PACKAGE.parent).with_suffix("").parts)
        owners += vars(import_module(module)).values()
    declared = [getattr(owner, "citations", ()) for owner in owners]
    keys = {key for each in declared if not isinstance(each, property) for key in each}
    assert keys | {CITE} == built_in_entries().keys()


def test_a_model_of_recbole_cites_the_paper_that_its_source_names():
    library, paper = trainable_named("lightgcn").citations
    assert library == "zhao2021recbole"
    assert "author = {Xiangnan He and others},\n  title = {{LightGCN: Simplifying" in paper
    assert paper.endswith("booktitle = {SIGIR},\n  year = {2020},\n}")


@pytest.mark.parametrize(
    ("citation", "message"),
    [
        ("steck2019eas", "Did you mean 'steck2019ease'"),
        (7, "'7' is no built-in key"),
        ("@misc{a, title = {Open}", "not one whole BibTeX entry"),
        ("@misc{a, title = {A}} @misc{b, title = {B}}", "list each entry by itself"),
        ("@misc{title = {No key}}", "not one whole BibTeX entry"),
    ],
)
def test_a_wrong_citation_is_explained(citation, message):
    with pytest.raises(InputError, match=f"Mine: `citations`: .*{message}"):
        entry_of(citation, "Mine")


def test_entries_that_share_a_key_are_all_kept_and_told_apart():
    written = ("a", 2020), ("A", 2021), ("a", 2022), ("A", 2021), ("a", 2020)
    shown = bibtex(entry_of(f"@misc{{{key}, year = {year}}}", "Mine") for key, year in written)
    kept = re.findall(r"@misc\{(\S+), year = (\d+)\}", shown)
    assert kept == [("a", "2020"), ("A-2", "2021"), ("a-3", "2022")]
    assert "% Another entry has the key A, so this one is renamed.\n@misc{A-2," in shown


def test_a_copy_of_a_built_in_entry_is_that_entry():
    built_in = entry_of(EASE, "Mine")
    without_its_comment = entry_of(built_in[1].partition("\n")[2], "Mine")
    assert bibtex([built_in, without_its_comment]) == bibtex([built_in])


@pytest.mark.system
@pytest.mark.skipif(not shutil.which("bibtex"), reason="needs bibtex and pdflatex on PATH")
def test_every_built_in_entry_compiles(tmp_path):
    of_recbole = filter(None, (model.bibtex for model in recbole_models().values()))
    entries = [*built_in_entries().items(), *(entry_of(text, "RecBole") for text in of_recbole)]
    (tmp_path / "cited.bib").write_text(bibtex(entries, ["unknown"]))
    (tmp_path / "paper.tex").write_text(
        rf"\documentclass{{article}}\begin{{document}}\cite{{{CITE}}}\nocite{{*}}"
        r"\bibliographystyle{plain}\bibliography{cited}\end{document}"
    )
    latex = "pdflatex", "-halt-on-error", "paper"
    for command in (latex, ("bibtex", "paper"), latex, latex):
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stdout
    assert "Warning" not in (tmp_path / "paper.blg").read_text()
    assert "undefined" not in done.stdout
    assert (tmp_path / "paper.bbl").read_text().count(r"\bibitem") == len(entries)
