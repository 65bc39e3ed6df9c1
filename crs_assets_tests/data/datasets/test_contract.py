"""The contract of datasets, for every one that is built in."""

from pathlib import Path

import pytest

from crs_assets.data.datasets.movielens import MovieLensDemo
from crs_assets.data.protocols import WholeDialogue
from crs_assets.study.components.kinds import DATASETS
from crs_assets.study.loading import BUILT_IN, SAMPLE, load_study
from crs_assets.testing import DatasetContract
from crs_assets.testing.datasets import ReadDataset
from crs_assets_tests.support import corpora, he2023
from crs_assets_tests.support.contracts import for_each
from crs_assets_tests.support.workspace import Workspace

EXAMPLES = {
    "redial": ["small", "paper"],
    "custom": [SAMPLE / "study.yaml"],
    "inspired": ["inspired", "inspired_1123"],
    "he2023": ["reddit"],
    "opendialkg": ["opendialkg"],
    "book-crossing": ["requests_books"],
    "durecdial": ["invented"],
    "cpcd": ["invented"],
}
"""Studies with each format's files. A format that is not here must work with no further keys."""


class BuiltIn(DatasetContract):
    @pytest.fixture(scope="class")
    @classmethod
    def read(cls, request, tmp_path_factory):
        name, study = cls.component, cls.study
        workspace = Workspace.with_small_study(tmp_path_factory.mktemp(name))
        folder = request.getfixturevalue("real_sources") if study in BUILT_IN else None
        if study == "reddit":
            he2023.write_archive(workspace.folder)
            dataset = he2023.DATASET | {"train_dialogues": "training.jsonl"}
            study = workspace.folder / workspace.write(**he2023.STUDY | {"dataset": dataset})
        if study == "invented":
            write = {"durecdial": corpora.write_durecdial, "cpcd": corpora.write_cpcd}[name]
            study = corpora.write_study(workspace, write(workspace.folder))
        study = workspace.folder / "study.yaml" if study == "small" else study
        spec = load_study(str(study)).dataset if study else DATASETS[name](format=name)
        return ReadDataset(spec, lambda file: file.path or folder / file.name)


STUDIES = {
    f"{name}_{Path(study or 'plain').stem}": {"component": name, "study": study}
    for name in DATASETS
    if DATASETS[name].has_cases
    for study in EXAMPLES.get(name, [None])
}
for_each(globals(), BuiltIn, STUDIES)


def test_simulated_dialogues_follow_their_seed_and_hide_their_targets():
    def simulated(seed):
        return ReadDataset(MovieLensDemo(format="movielens-demo", seed=seed), None)

    catalog, dialogues = (first := simulated(1)).catalog, first.dialogues
    assert not dialogues.equals(simulated(2).dialogues)
    assert "The Usual Suspects (1995)" in catalog.titles
    for case in WholeDialogue().cases_table(dialogues.filter(split="test"), catalog).to_dicts():
        text = " ".join(message["content"] for message in case["messages"])
        assert "[HIDDEN 1]" in text
        assert all(catalog.title(item) in text for item in case["liked"])
        assert not any(catalog.title(item) in text for item in case["targets"])
