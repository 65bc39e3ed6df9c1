"""Studies as large as Reddit-Movie and as a shop, from their files to the report, by stage."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from benchmarks.measuring import Figure, Usage, crs
from crs_assets.llm.prompts import numbered

_MOST_GIGABYTES, _MOST_SECONDS = 8, 30 * 60
_STAGES = {
    "files to cases": ("run", "--select", "cases,validation,metadata"),
    "fitting": ("run", "--select", "baselines"),
    "ranks and pools": ("run", "--select", "item_ranks,pools"),
    "answers and scores": ("run", "--select", "leaderboard"),
    "checks, tables and figures": ("run",),
    "crs report": ("report",),
}
_AFTERWARDS = {"crs table": ("table",), "a run with nothing to do": ("run",)}
_POOLS = {"catalog": {"retriever": "catalog"}, "knn": {"retriever": "itemknn", "size": 100}}
_BASELINES = ("pop", "itemknn", "sparse_ease")
_SYLLABLES = [first + vowel for first in "bdfgklmnprstvz" for vowel in "aeiou"]
_N_TASTES = 200


@dataclass(frozen=True)
class Size:
    dialogues: int
    items: int
    cases: int

    def divided_by(self, divisor: int) -> "Size":
        return Size(self.dialogues // divisor, self.items // divisor, self.cases // divisor)

    def __str__(self) -> str:
        return f"{self.dialogues:,} dialogues, {self.items:,} items and {self.cases:,} cases"


REDDIT, SHOP = Size(630_000, 50_000, 20_000), Size(630_000, 200_000, 20_000)


def scale_tenth(folder: Path) -> Iterator[Figure]:
    for size in (REDDIT, SHOP):
        yield from by_stage(folder / str(size.items), size.divided_by(10))


def scale_whole(folder: Path) -> Iterator[Figure]:
    for size in (REDDIT, SHOP):
        yield from by_stage(folder / str(size.items), size)


def scale_at_once(folder: Path) -> Iterator[Figure]:
    """Run the larger study in one command, whose caches make it take more memory than any stage."""
    study = write_study(folder / "shop", SHOP)
    yield from _in_all(f"{SHOP}, in one run", [_crs(study, "run"), _crs(study, "report")])


def scale_cells(folder: Path) -> Iterator[Figure]:
    """Compare the commands that read every cell on 30 cells and on 300, on three pools."""
    seconds: dict[str, list[float]] = {"table": [], "report": []}
    for n_models in (10, 100):
        study = write_many_cells(folder / str(n_models), Size(1_000, 2_000, 200), n_models)
        _crs(study, "run")
        for command, times in seconds.items():
            usage = _crs(study, command)
            times.append(usage.cpu_seconds)
            yield from _figures(f"crs {command}, {3 * n_models} cells of 200 cases", usage)
    for command, (few, many) in seconds.items():
        yield Figure(f"crs {command}, ten times the cells", many / few, "times", at_most=10)


def by_stage(folder: Path, size: Size) -> Iterator[Figure]:
    """Run a study with a command for each stage, so that each time includes a start."""
    study, stages = write_study(folder, size), []
    print(f"{size}:", flush=True)
    for name, command in _STAGES.items():
        stages.append(_crs(study, *command))
        yield from _figures(name, stages[-1])
    yield from _in_all("from files to the report", stages)
    for name, command in _AFTERWARDS.items():
        yield from _figures(name, _crs(study, *command))


def write_study(folder: Path, size: Size) -> Path:
    """Write a study in which three baselines and a file of answers are scored on two pools."""
    models = {name: {"backend": "baseline", "model": name} for name in _BASELINES}
    return _write(folder, size, _POOLS, models, n_files=1)


def write_many_cells(folder: Path, size: Size, n_models: int) -> Path:
    pools = {"none": {}, "catalog": _POOLS["catalog"]}
    pools["popular"] = {"retriever": "popularity", "size": 100}
    return _write(folder, size, pools, {}, n_models)


def _crs(study: Path, command: str, *options: str) -> Usage:
    out = ["--out", str(study.with_name("report.html"))] if command == "report" else []
    return crs(command, str(study), *options, *out, CRS_HOME=str(study.parent))


def _in_all(name: str, stages: list[Usage]) -> Iterator[Figure]:
    whole, peak = sum(stage.seconds for stage in stages), max(stage.gigabytes for stage in stages)
    yield Figure(name, whole, "s", at_most=_MOST_SECONDS)
    yield Figure("  processor time", sum(stage.cpu_seconds for stage in stages), "s")
    yield Figure("  peak memory", peak, "GB", at_most=_MOST_GIGABYTES)


def _figures(name: str, usage: Usage) -> Iterator[Figure]:
    yield Figure(name, usage.seconds, "s")
    yield Figure("  processor time", usage.cpu_seconds, "s")
    yield Figure("  peak memory", usage.gigabytes, "GB")


def _write(folder: Path, size: Size, pools: Any, models: dict[str, Any], n_files: int) -> Path:
    folder.mkdir(parents=True)
    random = np.random.default_rng(0)
    titles = [_title(number) for number in random.choice(70**5, size.items, replace=False).tolist()]
    _lines(folder / "catalog.jsonl", ({"id": str(n), "title": t} for n, t in enumerate(titles)))
    dialogues = (_dialogue(n, n < size.cases, titles, random) for n in range(size.dialogues))
    _lines(folder / "dialogues.jsonl", dialogues)
    for name in (f"answers{number}" for number in range(n_files)):
        _lines(folder / f"{name}.jsonl", (_answer(n, titles, random) for n in range(size.cases)))
        models = models | {name: {"backend": "file", "path": f"{name}.jsonl"}}
    study = {
        "name": "large",
        "dataset": {"format": "custom", "catalog": "catalog.jsonl", "dialogues": "dialogues.jsonl"},
        "pools": pools,
        "models": models,
        "significance": {"baseline": next(iter(models)), "pool": "catalog"},
    }
    (folder / "study.yaml").write_text(yaml.safe_dump(study, sort_keys=False))
    return folder / "study.yaml"


def _title(number: int) -> str:
    """Spell a number as two made-up words, with a year."""
    parts = [_SYLLABLES[number // 70**place % 70] for place in range(5)]
    return f"{''.join(parts[:2])} {''.join(parts[2:])} ({1950 + number % 73})".title()


def _items(n_items: int, count: int, random: np.random.Generator) -> list[int]:
    """Draw up to `count` distinct items. Early ones are far likelier, and most share a taste."""
    drawn = (n_items * random.random(count) ** 3).astype(int)
    of_taste = (drawn - drawn % _N_TASTES + random.integers(_N_TASTES)) % n_items
    return list(dict.fromkeys(np.where(random.random(count) < 0.6, of_taste, drawn).tolist()))


def _dialogue(number: int, is_test: bool, titles: list[str], random: np.random.Generator) -> Any:
    """Make a request that types out some titles, and a reply that types out another."""
    while len(items := _items(len(titles), int(random.integers(3, 8)), random)) < 2:
        pass
    *liked, target = items
    request = (
        f"I have just seen {' and '.join(titles[item] for item in liked)}, and cannot stop "
        "thinking about them. Is there something in the same mood for this weekend?"
    )
    return {
        "id": f"d{number}",
        "split": "test" if is_test else "train",
        "messages": [
            {"role": "user", "content": request},
            {"role": "assistant", "content": f"You should try {titles[target]}, if you can."},
        ],
        "liked": list(map(str, liked)),
        "targets": [str(target)],
    }


def _answer(number: int, titles: list[str], random: np.random.Generator) -> dict[str, str]:
    """List up to nine titles of the catalogue, and one that no other answer has."""
    listed = [titles[item] for item in _items(len(titles), 9, random)]
    unknown = f"Unheard of {random.integers(2**40)}"
    return {"dialogue_id": f"d{number}", "text": numbered([*listed, unknown])}


def _lines(path: Path, records: Iterable[object]) -> None:
    with path.open("w") as file:
        file.writelines(json.dumps(record) + "\n" for record in records)
