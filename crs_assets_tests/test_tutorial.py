"""The steps of the tutorial as they stand in the docs, with small data and fewer cases."""

import re
import shlex
import zipfile
from pathlib import Path

import pytest
import yaml

from crs_assets_tests.support.shop import DATASET, shop
from crs_assets_tests.support.workspace import Workspace

PAGE = (Path(__file__).parents[1] / "docs/getting-started/tutorial.md").read_text()
BLOCKS = re.findall(r"```(\w+)\n(.*?)```", PAGE, re.DOTALL)


def on_small_data(text):
    study = yaml.safe_load(text)
    if "dataset" in study:
        study |= {"protocol": "next-turn", "limit": 1 if "limit" in study else None}
        study["dataset"] = {key: f"../{file}" for key, file in DATASET.items()} | {
            "format": "custom"
        }
    return yaml.safe_dump(study, sort_keys=False).replace("max_tokens: 100", "max_tokens: 8")


@pytest.mark.system
def test_every_step_works(tmp_path):
    here, printed = shop(tmp_path), {}
    for language, text in BLOCKS:
        if language in ("yaml", "python"):
            name = text.partition("\n")[0].removeprefix("# ")
            (here.folder / name).write_text(on_small_data(text) if language == "yaml" else text)
        for line in text.splitlines() if language == "sh" else ():
            match shlex.split(line.partition(" > ")[0]):
                case ["cd", folder]:
                    here = Workspace(here.folder / folder)
                case ["python", "-m", "zipfile", "-e", file, folder]:
                    zipfile.ZipFile(here.folder / file).extractall(here.folder / folder)
                case ["CRS_HOME=review", "crs", "run", study]:
                    (review := Workspace(here.folder, home_folder="review")).run(study=study)
                case ["crs", *arguments]:
                    result = here.crs(*arguments, left_out={"figures"})
                    assert result.status == 0, result.err
                    printed[line] = result.out
                case _:
                    raise AssertionError(f"This test cannot run: {line}")
    (latex,) = (out for line, out in printed.items() if "main.tex" in line)
    assert re.search(r"ours .*\\pm.*\\pm", latex)
    assert here.column("SELECT DISTINCT model FROM wording.leaderboard ORDER BY 1") == [
        "built-in",
        "reasoned",
        "short",
    ]
    board = "FROM kg.leaderboard ORDER BY ALL"
    assert review.sql(board) == here.sql(board) != []
