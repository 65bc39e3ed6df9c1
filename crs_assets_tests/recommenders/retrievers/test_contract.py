"""The contract of retrievers, for every one that is built in."""

import pytest

from crs_assets.study.components.kinds import RETRIEVERS, TRAINABLES
from crs_assets.testing import RetrieverContract
from crs_assets_tests.support import films, plugins, tastes
from crs_assets_tests.support.contracts import for_each
from crs_assets_tests.support.workspace import MINILM, Workspace

# Trainable recommenders are one component here, and have a contract of their own.
NAMES = [n for n, spec in RETRIEVERS.items() if spec.is_shortlist and n not in TRAINABLES]
KEYS = {
    "semantic": {"encoder": MINILM},
    "file": {"path": "found.jsonl"},
    "python": {"class": "my_own:Mine"},
}
"""What a retriever needs besides its name and a size."""


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    workspace = Workspace.with_small_study(tmp_path_factory.mktemp("pools"))
    tastes.write_corpus(workspace.folder)
    plugins.own_class(workspace.folder, "range(129, 99, -1)")
    lists = [
        {
            "dialogue_id": case.dialogue_id,
            "item_ids": [i for i in films.TITLES if i not in case.liked],
        }
        for case in tastes.cases()
    ]
    films.write_lines(workspace.folder / "found.jsonl", lists)
    return workspace.folder


class BuiltIn(RetrieverContract):
    dataset = tastes.DATASET

    @pytest.fixture(scope="class")
    @classmethod
    def folder(cls, corpus):
        return corpus


APPROXIMATE = {"component": "semantic", "settings": KEYS["semantic"] | {"index": "approximate"}}
POOLS = {name: {"settings": KEYS.get(name, {})} for name in [*NAMES, "ease", "popularity"]}
for_each(globals(), BuiltIn, POOLS | {"approximate": APPROXIMATE})
