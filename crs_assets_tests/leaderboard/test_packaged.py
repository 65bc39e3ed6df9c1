"""The results that the package holds, their built-in studies and the page of the leaderboard."""

import re
from pathlib import Path

import pytest

from crs_assets.leaderboard.page import BOARDS
from crs_assets.leaderboard.result_files import packaged_results, read_card
from crs_assets.study.loading import load_study
from crs_assets_tests.support.guides import GUIDES, save_files_of
from crs_assets_tests.support.workspace import Workspace

PAGE = Path(__file__).parents[2] / "docs/results/leaderboard.md"
SECTIONS = {"leaderboard_redial": "ReDial", "leaderboard_inspired": "INSPIRED"}


def test_each_result_is_in_a_built_in_study_and_all_are_small():
    named = {model.result for name in BOARDS for model in load_study(name).stored_models.values()}
    assert named == packaged_results().keys()
    assert sum(file.stat().st_size for file in packaged_results().values()) < 6e6


def test_a_reconstruction_is_called_so_by_every_result_that_rests_on_it():
    files = {
        file for path in packaged_results().values() for file in read_card(path).training_files
    }
    assert len({file.sha256 for file in files}) == len(files)
    assert not any(file.is_reconstruction and "pinned:" in file.name for file in files)


@pytest.mark.parametrize("study", SECTIONS)
def test_the_page_has_the_figures_and_the_provenance_of_each_card(study):
    section = PAGE.read_text().split(f"\n## {SECTIONS[study]}\n")[1].split("\n## ")[0]
    for key, model in load_study(study).stored_models.items():
        new, every, provenance = re.findall(rf"^\| {key} +\|.*", section, re.MULTILINE)
        shown = [float(mean) for mean in re.findall(r"([\d.]+) \[", new + every)]
        assert shown == pytest.approx(list(model.card.figures.values()), abs=0.000501)
        assert all(file.sha256[:8] in provenance for file in model.card.training_files)


def test_the_readmes_example_is_the_guides():
    readme, guide = (PAGE.parents[2] / "README.md").read_text(), GUIDES / "leaderboard.md"
    files = re.findall(r"```(?:python|yaml)\n.*?```", guide.read_text(), re.DOTALL)[:2]
    assert [file in readme for file in files] == [True, True]


@pytest.fixture(scope="module")
def real(real_sources, tmp_path_factory):
    return Workspace(tmp_path_factory.mktemp("real"), {"CRS_SOURCES": str(real_sources)})


@pytest.mark.system
@pytest.mark.parametrize("study", SECTIONS)
def test_the_lists_give_the_figures_of_their_cards(real, study):
    result = real.crs("leaderboard", "check", study)
    assert result.status == 0, result.err


@pytest.mark.system
def test_the_page_is_what_the_command_writes(real):
    assert real.crs("leaderboard", "page", "--out", "page.md").status == 0
    assert (real.folder / "page.md").read_text() == PAGE.read_text()


@pytest.mark.system
def test_the_guides_model_is_tested_against_the_others_with_nothing_trained(real):
    save_files_of("leaderboard.md", real.folder)
    result = real.run(study="mine.yaml")
    assert not {"baselines", "embeddings", "overview_embeddings"} & result.built.keys()
    assert "This study's own models have other training data" in result.out
    assert "gpt-4:none is better." in real.crs("compare", "mine.yaml", "ours", "gpt-4").out
    real.crs("report", "mine.yaml", "--out", "report.html")
    assert "Stored results, not run here" in (real.folder / "report.html").read_text()


def test_no_other_file_is_replaced_by_the_page(workspace):
    result = workspace.crs("leaderboard", "page", "--out", "study.yaml")
    assert "exists and is not the leaderboard's page" in result.err
