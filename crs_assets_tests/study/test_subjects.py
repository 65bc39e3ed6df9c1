"""A subject adds its own keys and studies, and the rest works without it."""

import pickle
import shutil
import subprocess
import sys

import pytest

from crs_assets.study.loading import BUILT_IN, WholeStudy, load_study
from crs_assets_tests.support.package import copy_package, run_with
from crs_assets_tests.support.workspace import SMOLLM


def test_the_keys_of_subjects_are_listed_among_the_others():
    keys = " ".join(WholeStudy.known_keys())
    assert "models generators name" in keys
    assert "evaluate_on requests limit" in keys
    assert "prompts adapters pipelines replies simulation success cutoffs" in keys


def test_a_built_in_study_lies_with_its_subject():
    packages = {name: BUILT_IN[name].parents[1].name for name in ("paper", "requests", "finetune")}
    assert packages == {"paper": "study", "requests": "requests", "finetune": "finetuning"}


def test_a_study_with_the_keys_of_subjects_can_be_sent_to_another_process():
    study = load_study("reinforce")
    assert pickle.loads(pickle.dumps(study)) == study


def test_a_generator_of_another_model_inherits_no_settings(workspace):
    generators = {"kbrd": {"epochs": 7}, "kgsf": {"epochs": 7}}
    workspace.write("parent.yaml", name="parent", extends="redial_turns", generators=generators)
    generators = {"kbrd": {"model": "redial"}, "kgsf": {"model": "kgsf"}}
    file = workspace.write(name="child", extends="parent.yaml", generators=generators)
    loaded = load_study(str(workspace.folder / file)).generators
    assert [spec.epochs for spec in loaded.values()] == [2, 7]


def copy_without(folder, *subjects):
    package = copy_package(folder)
    registry = package / "study/subjects.py"
    for subject in subjects:
        shutil.rmtree(package / subject)
        registry.write_text(registry.read_text().replace(f'    "{subject}",\n', ""))
    return package


@pytest.mark.system
def test_a_study_and_its_steps_load_without_any_optional_subject(tmp_path):
    copy_without(tmp_path, "crag", "requests", "finetuning", "conversation", "judges")
    program = (
        "from crs_assets.core.step import Step\n"
        "from crs_assets.study.loading import load_study\n"
        "from crs_assets.study.subjects import defined_by_subjects\n"
        "study = load_study('paper')\n"
        "print(*study.known_keys(), *(s for s in defined_by_subjects(Step) if s.parts(study)))"
    )
    names = subprocess.check_output(
        [sys.executable, "-c", program], cwd=tmp_path, text=True
    ).split()
    assert {"models", "leaderboard"} <= set(names)
    assert not {"requests", "adapters", "generators", "pipelines"} & set(names)


@pytest.mark.system
def test_the_rest_works_without_the_folder_and_the_registry_line_of_crag(workspace, tmp_path):
    package = copy_without(tmp_path / "code", "crag")
    workspace.edit("name: small", "name: small\nreport: true")
    run_with(package, workspace, "run", "study.yaml")
    assert set(workspace.column("SELECT model FROM small.leaderboard")) == {"sharp", "blunt", "pop"}
    assert "crag" not in run_with(package, workspace, "--help").stdout

    file = workspace.write_live({"backend": "transformers", "model": SMOLLM, "crag": {"k": 5}})
    error = run_with(package, workspace, "plan", file, status=2).stderr
    assert "live.yaml" in error
    assert "models.hosted.crag: unknown key" in error
