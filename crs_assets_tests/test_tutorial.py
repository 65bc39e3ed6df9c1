"""The steps of the tutorials as they stand in the docs, with small data and fewer cases."""

import re
import shlex
import subprocess
import zipfile
from pathlib import Path

import pytest
import yaml

from crs_assets_tests.support.shop import DATASET, shop
from crs_assets_tests.support.workspace import Workspace

PAGES = Path(__file__).parents[1] / "docs/getting-started"


def on_small_data(text, data):
    study = yaml.safe_load(text)
    if "dataset" in study:
        study |= {"protocol": "next-turn", "limit": data["limit"] if "limit" in study else None}
        study["dataset"] = {key: f"{data['folder']}/{file}" for key, file in DATASET.items()}
        study["dataset"]["format"] = "custom"
    return yaml.safe_dump(study, sort_keys=False).replace("max_tokens: 100", "max_tokens: 8")


def follow(page, here, **data):
    """Take a page's steps. Return the last folder, and what each `crs` command printed."""
    printed = {}
    for language, text in re.findall(r"```(\w+)\n(.*?)```", (PAGES / page).read_text(), re.DOTALL):
        if language in ("yaml", "python", "latex"):
            name = text.partition("\n")[0][2:]
            (here.folder / name).write_text(
                on_small_data(text, data) if language == "yaml" else text
            )
        for line in text.splitlines() if language == "sh" else ():
            command, _, target = line.partition(" > ")
            match shlex.split(command):
                case ["cd", folder]:
                    here = Workspace(here.folder / folder)
                case ["python", "-m", "zipfile", "-e", file, folder]:
                    zipfile.ZipFile(here.folder / file).extractall(here.folder / folder)
                case ["CRS_HOME=review", "crs", "run", study]:
                    Workspace(here.folder, home_folder="review").run(study=study)
                case ["pdflatex", *_] as arguments:
                    subprocess.run(arguments, cwd=here.folder, check=True, stdin=subprocess.DEVNULL)
                case ["crs", *arguments]:
                    result = here.crs(*arguments, left_out={"figures"})
                    assert result.status == 0, result.err
                    printed[line] = result.out
                    if target:
                        (here.folder / target).write_text(result.out)
                case _:
                    raise AssertionError(f"This test cannot run: {line}")
    return here, printed


@pytest.mark.system
def test_every_step_to_an_llm_systems_page_works(tmp_path):
    here, _ = follow("llm-system.md", shop(tmp_path), folder=".", limit=3)
    taken = "SELECT DISTINCT step FROM steps.traces WHERE model = 'ours' AND outcome = 'ok'"
    assert {"likes", "words", "pick"} <= set(here.column(taken))
    table = (here.folder / "ablation.tex").read_text()
    assert "Ours (w/o wish)" in table
    assert r"\shortstack[r]{Recall@10\\without repeats}" in table
    log = (here.folder / "paper.log").read_text(errors="replace")
    assert "(1 page" in log
    assert "Overfull" not in log


@pytest.mark.system
def test_every_step_works(tmp_path):
    here, printed = follow("tutorial.md", shop(tmp_path), folder="..", limit=1)
    review = Workspace(here.folder, home_folder="review")
    (latex,) = (out for line, out in printed.items() if "main.tex" in line)
    assert re.search(r"ours .*\\pm.*\\pm", latex)
    assert here.column("SELECT DISTINCT model FROM wording.leaderboard ORDER BY 1") == [
        "built-in",
        "reasoned",
        "short",
    ]
    board = "FROM kg.leaderboard ORDER BY ALL"
    assert review.sql(board) == here.sql(board) != []
