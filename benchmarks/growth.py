"""How a whole `crs run` grows with the answers, cases, items and training dialogues."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random

import yaml

from benchmarks.measuring import Figure, Usage, crs
from crs_assets.llm.prompts import numbered

_POOLS = {
    "none": {},
    "catalog": {"retriever": "catalog"},
    "pop": {"retriever": "popularity", "size": 250},
}
_TENFOLD = {
    "answers": ["models"],
    "cases, and so the answers": ["cases"],
    "items": ["items"],
    "training dialogues": ["training_dialogues"],
    "cases, answers, items and training dialogues": ["cases", "items", "training_dialogues"],
}


@dataclass(frozen=True)
class _Size:
    cases: int = 1_000
    models: int = 8
    items: int = 7_000
    training_dialogues: int = 1_000


def growth(folder: Path) -> Iterator[Figure]:
    """The cost of starting is that of the same study with next to no data."""
    start, size = _run(folder / "start", _Size(10, 1, 300, 10)), _Size()
    base = _run(folder / "base", size)
    yield Figure("the cost of starting", start.seconds, "s")
    yield Figure("  peak memory", start.gigabytes, "GB")
    answers = size.cases * size.models * len(_POOLS)
    yield Figure(f"{size.cases:,} cases and {answers:,} answers", base.seconds, "s")
    yield Figure("  peak memory", base.gigabytes, "GB")
    for name, counts in _TENFOLD.items():
        larger = replace(size, **{count: 10 * getattr(size, count) for count in counts})
        usage = _run(folder / "-".join(counts), larger)
        time = (usage.seconds - start.seconds) / (base.seconds - start.seconds)
        memory = (usage.gigabytes - start.gigabytes) / (base.gigabytes - start.gigabytes)
        yield Figure(f"ten times the {name}", time, "times", at_most=10)
        yield Figure("  peak memory", memory, "times", at_most=10)


def _run(folder: Path, size: _Size) -> Usage:
    folder.mkdir()
    random = Random(0)
    titles = [f"Film number {item} ({1950 + item % 70})" for item in range(size.items)]
    _write(folder / "catalog.jsonl", ({"id": str(n), "title": t} for n, t in enumerate(titles)))
    splits = ["test"] * size.cases + ["train"] * size.training_dialogues
    dialogues = (_dialogue(n, split, size.items, random) for n, split in enumerate(splits))
    _write(folder / "dialogues.jsonl", dialogues)
    models = {f"m{n}": {"backend": "file", "path": f"m{n}.jsonl"} for n in range(size.models)}
    for model in models.values():
        _write(folder / model["path"], (_answer(n, titles, random) for n in range(size.cases)))
    study = {
        "name": "grown",
        "dataset": {"format": "custom", "catalog": "catalog.jsonl", "dialogues": "dialogues.jsonl"},
        "pools": _POOLS,
        "models": models | {"pop": {"backend": "baseline", "model": "popularity"}},
        "significance": {"baseline": "pop", "pool": "pop"},
    }
    (folder / "study.yaml").write_text(yaml.safe_dump(study))
    return crs("run", str(folder / "study.yaml"), CRS_HOME=str(folder))


def _items(n_items: int, count: int, random: Random) -> list[int]:
    """Distinct ones, of which the first in the catalogue are by far the likeliest."""
    found: dict[int, None] = {}
    while len(found) < count:
        found[int(n_items * random.random() ** 4)] = None
    return list(found)


def _dialogue(number: int, split: str, n_items: int, random: Random) -> dict[str, object]:
    *liked, target = map(str, _items(n_items, 3, random))
    messages = [
        {"role": "user", "content": f"I loved @{liked[0]} and @{liked[1]}."},
        {"role": "assistant", "content": f"Then try @{target}."},
    ]
    labels = {"liked": liked, "targets": [target]}
    return {"id": f"d{number}", "split": split, "messages": messages, **labels}


def _answer(number: int, titles: list[str], random: Random) -> dict[str, str]:
    """Nine titles of the catalogue, and one that no other answer has."""
    listed = [titles[item] for item in _items(len(titles), 9, random)]
    listed.append(f"Unheard of {random.getrandbits(40)}")
    return {"dialogue_id": f"d{number}", "text": numbered(listed)}


def _write(path: Path, records: Iterable[object]) -> None:
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
