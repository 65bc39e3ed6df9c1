"""The invented dataset on which the contract tests run, unless they are given another.

A seeker likes three films of one genre, and accepts a fourth.
"""

import json
from collections.abc import Iterator
from pathlib import Path
from random import Random
from typing import Any

_GENRES = ("Horror", "Comedy", "Western", "Romance", "Mystery")
_SUBJECTS = ("Sailor", "Apple", "Astronaut", "Bride", "Wizard", "Tiger")
_N_DIALOGUES = {"train": 150, "test": 20}


def toy_dataset(folder: Path) -> dict[str, Any]:
    """Write the files, and return the section `dataset` that names them."""
    files = {"catalog": _items(), "dialogues": _dialogues(), "word_graph": _word_edges()}
    section = {"format": "custom", "item_word": "film"}
    for key, rows in files.items():
        (path := folder / f"{key}.jsonl").write_text("".join(json.dumps(r) + "\n" for r in rows))
        section[key] = str(path)
    return section


def _items() -> Iterator[dict[str, Any]]:
    for row, genre in enumerate(_GENRES):
        for column, subject in enumerate(_SUBJECTS):
            yield {
                "id": f"{genre}{subject}",
                "title": f"The {subject} of {genre} Hill ({1960 + 10 * row + column})",
                "genres": [genre],
                "director": f"Ann {subject}son",
                "cast": [f"Bob {genre}man"],
                "overview": f"A {genre.lower()} story about one {subject.lower()}.",
            }


def _dialogues() -> Iterator[dict[str, Any]]:
    random = Random(0)
    for split, count in _N_DIALOGUES.items():
        for number in range(count):
            genre = random.choice(_GENRES)
            *liked, target = (genre + subject for subject in random.sample(_SUBJECTS, 4))
            loved = " and ".join(f"@{item}" for item in liked)
            messages = [
                {"role": "user", "content": f"I want a {genre.lower()}. I loved {loved}"},
                {"role": "assistant", "content": f"Try @{target}"},
            ]
            yield {
                **{"dialogue_id": f"{split}-{number}", "split": split, "messages": messages},
                **{"liked": liked, "targets": [target]},
            }


def _word_edges() -> Iterator[dict[str, Any]]:
    for genre in _GENRES:
        yield {"head": genre.lower(), "relation": "IsA", "tail": "story"}
