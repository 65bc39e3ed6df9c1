"""How a whole `crs run` grows with the number of answers, and with that of cases."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from random import Random

import yaml

from benchmarks.measuring import Figure, Usage, crs
from crs_assets.llm.prompts import numbered

N_ITEMS, N_CASES, N_MODELS = 7_000, 1_000, 8
_POOLS = {
    "none": {},
    "catalog": {"retriever": "catalog"},
    "pop": {"retriever": "popularity", "size": 250},
}


def growth(folder: Path) -> Iterator[Figure]:
    base = _run(folder / "base", N_CASES, N_MODELS)
    name = f"{N_CASES:,} cases, {N_CASES * N_MODELS * len(_POOLS):,} answers, from an empty home"
    yield Figure(name, base.seconds, "s")
    yield Figure("  peak memory", base.gigabytes, "GB")
    larger = {"answers": (N_CASES, 10 * N_MODELS), "cases and answers": (10 * N_CASES, N_MODELS)}
    for name, sizes in larger.items():
        usage = _run(folder / name, *sizes)
        yield Figure(f"ten times the {name}", usage.seconds / base.seconds, "times", at_most=12)
        yield Figure("  peak memory", usage.gigabytes / base.gigabytes, "times", at_most=12)


def _run(folder: Path, n_cases: int, n_models: int) -> Usage:
    folder.mkdir()
    random = Random(0)
    titles = [f"Film number {item} ({1950 + item % 70})" for item in range(N_ITEMS)]
    _write(folder / "catalog.jsonl", ({"id": str(n), "title": t} for n, t in enumerate(titles)))
    splits = ["test"] * n_cases + ["train"] * N_CASES
    _write(folder / "dialogues.jsonl", (_dialogue(n, s, random) for n, s in enumerate(splits)))
    models = {f"m{n}": {"backend": "file", "path": f"m{n}.jsonl"} for n in range(n_models)}
    for model in models.values():
        _write(folder / model["path"], (_answer(n, titles, random) for n in range(n_cases)))
    study = {
        "name": "grown",
        "dataset": {"format": "custom", "catalog": "catalog.jsonl", "dialogues": "dialogues.jsonl"},
        "pools": _POOLS,
        "models": models | {"pop": {"backend": "baseline", "model": "popularity"}},
        "significance": {"baseline": "pop", "pool": "pop"},
    }
    (folder / "study.yaml").write_text(yaml.safe_dump(study))
    return crs("run", str(folder / "study.yaml"), CRS_HOME=str(folder))


def _items(random: Random, count: int) -> list[int]:
    """Distinct ones, of which the first in the catalogue are by far the likeliest."""
    found: dict[int, None] = {}
    while len(found) < count:
        found[int(N_ITEMS * random.random() ** 4)] = None
    return list(found)


def _dialogue(number: int, split: str, random: Random) -> dict[str, object]:
    *liked, target = map(str, _items(random, 3))
    messages = [
        {"role": "user", "content": f"I loved @{liked[0]} and @{liked[1]}."},
        {"role": "assistant", "content": f"Then try @{target}."},
    ]
    labels = {"liked": liked, "targets": [target]}
    return {"id": f"d{number}", "split": split, "messages": messages, **labels}


def _answer(number: int, titles: list[str], random: Random) -> dict[str, str]:
    """Nine titles of the catalogue, and one that no other answer has."""
    listed = [*(titles[item] for item in _items(random, 9)), f"Unheard of {random.getrandbits(40)}"]
    return {"dialogue_id": f"d{number}", "text": numbered(listed)}


def _write(path: Path, records: Iterable[object]) -> None:
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
