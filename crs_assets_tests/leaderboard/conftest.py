import json
from unittest.mock import patch

import pytest

from crs_assets_tests.support.shop import LEARNER, POP, shop, study_of, write_lines
from crs_assets_tests.support.workspace import Workspace


@pytest.fixture(scope="session")
def _stored_once(tmp_path_factory):
    workspace = shop(tmp_path_factory.mktemp("leaderboard") / "shop")
    unknown, known = (
        (f"No Such Film {n}" for n in range(9)),
        (f"Horror Story {n}" for n in range(8)),
    )
    text = "\n".join([*unknown, *known])
    turns = ({"dialogue_id": f"test-{n}", "turn": 2 * (n % 4) + 1, "text": text} for n in range(12))
    write_lines(workspace.folder / "answers.jsonl", turns)
    models = {
        "pop": POP,
        "words": LEARNER | {"seeds": [1, 2, 3], "label": "Words", "options": {"width": 4}},
        "once": LEARNER | {"options": {"width": 2}},
        "writer": {"backend": "file", "path": "answers.jsonl"},
    }
    study_of(workspace, protocol="next-turn", models=models)
    with patch.object(Workspace, "uses_dagster", False):
        workspace.run("--select", "leaderboard")
        for key in models:
            result = workspace.crs("leaderboard", "store", "study.yaml", key, "-o", f"{key}.jsonl")
            assert result.status == 0, result.err
            (workspace.folder / f"{key}.out").write_text(result.out)
    return workspace


@pytest.fixture
def stored(_stored_once, tmp_path):
    """The shop after a run, with each model's result in KEY.jsonl and what was said in KEY.out."""
    return _stored_once.copy_to(tmp_path / "copy")


@pytest.fixture
def records(_stored_once):
    """The card and the cases of the result with three seeds."""
    return list(map(json.loads, (_stored_once.folder / "words.jsonl").read_text().splitlines()))
