"""A small dataset in which each genre's fans are recommended that genre, with all three splits."""

import json
from pathlib import Path
from random import Random

from crs_assets.study.loading import SAMPLE
from crs_assets_tests.support.workspace import Workspace

GENRES = ("horror", "comedy", "western")
DATASET = {"format": "custom", "catalog": "catalog.csv", "dialogues": "dialogues.jsonl"}
SIZES = {"train": 36, "valid": 9, "test": 12}
POP = {"backend": "baseline", "model": "popularity"}
LEARNER = {"backend": "python", "class": "my_model:BagOfWords"}


def dialogue(split, number):
    random, genre = Random(f"{split}{number}"), GENRES[number % 3]
    liked, target = (f"{genre}{n}" for n in random.sample(range(8), 2))
    greeting = [("user", "Hello"), ("assistant", "Hello there")] * (number % 4)
    said = [*greeting, ("user", f"I want {genre}, like @{liked}"), ("assistant", f"Try @{target}")]
    return {
        **{"dialogue_id": f"{split}-{number}", "split": split},
        **{"liked": [liked], "targets": [target]},
        "messages": [{"role": role, "content": text} for role, text in said],
    }


def write_lines(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))


def shop(folder: Path):
    folder.mkdir(exist_ok=True)
    items = [f"{g}{n},{g.title()} Story {n},{g}|{GENRES[n % 3]}" for g in GENRES for n in range(8)]
    (folder / "catalog.csv").write_text("\n".join(["id,title,genres", *items]))
    rows = [dialogue(split, n) for split, size in SIZES.items() for n in range(size)]
    write_lines(folder / "dialogues.jsonl", rows)
    (folder / "my_model.py").write_bytes((SAMPLE / "my_model.py").read_bytes())
    return Workspace(folder)


def study_of(workspace, file="study.yaml", **settings):
    return workspace.write(file, **{"name": "shop", "dataset": DATASET} | settings)
