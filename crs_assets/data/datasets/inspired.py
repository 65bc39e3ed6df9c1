"""INSPIRED (Hayati et al., EMNLP 2020), on ReDial's catalogue or on the field's own."""

import re
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

import polars as pl

from crs_assets.catalog.items import Catalog, catalog_table
from crs_assets.catalog.titles import collapse_whitespace, split_year, title_key
from crs_assets.core.readers.files import Row, csv_rows, json_rows, read_text, suffix_of
from crs_assets.core.readers.records import Record
from crs_assets.core.settings.fields import DataFile, Locate, SourceFile
from crs_assets.core.storage.files import hash_of
from crs_assets.data.datasets.dialogue_files import labels_from_turns
from crs_assets.data.datasets.entity_files import film_titles
from crs_assets.data.datasets.redial import OnRedialCatalog, read_titles
from crs_assets.errors import InputError
from crs_assets.study.components.dataset import dialogues_table
from crs_assets.text.linking import TitleLinker

_COLUMNS = ["dialog_id", "speaker", "text", "movies", "expert_label", "second_label", "fine_label"]
_ROLES = {"SEEKER": "user", "RECOMMENDER": "assistant"}
_ON_REDIALS = (
    "INSPIRED's titles are joined to ReDial's catalogue, so these results are not comparable "
    "with published ones."
)
_ON_ITS_OWN = "The catalogue has only INSPIRED's own films, which raises recall."


class Inspired(OnRedialCatalog):
    citations = ("hayati2020inspired",)
    may_have_strategies = True
    only_protocol = "next-turn", "INSPIRED has no labels for its films"

    dialogues: DataFile = SourceFile("inspired/test.tsv")
    items: DataFile | None = None
    """The ids of the films, if `catalog` is a file of entities. No other film is added to them."""

    @property
    def caveat(self) -> str:  # type: ignore[override]
        return _ON_ITS_OWN if self.items else _ON_REDIALS

    def _settings_by_table(self) -> dict[str, Any]:
        titles = self.catalog, self.dialogues, self.train_dialogues, self.valid_dialogues
        catalog = (self.catalog, self.items) if self.items else titles
        return super()._settings_by_table() | {"catalog": catalog}

    def read_catalog(self, locate: Locate) -> pl.DataFrame:
        if self.items:
            return _merged(film_titles(locate(self.catalog), locate(self.items)))
        titles = read_titles(locate(self.catalog))
        linker = TitleLinker(Catalog(_merged(titles)))
        files = self.dialogue_paths(locate).items()
        named = {t for split, path in files for _, row in _rows(path, split) for t in _titles(row)}
        new = {_own_id(title): title for title in sorted(named) if not _linked(title, linker)}
        return _merged(titles | new)

    def read_dialogues(self, locate: Locate, catalog: Catalog) -> pl.DataFrame:
        # As for the catalogue: among INSPIRED's own titles, a link could turn ambiguous.
        titles = zip(catalog.ids, catalog.titles, strict=True)
        linker = TitleLinker(Catalog(_merged({i: t for i, t in titles if i != _own_id(t)})))
        rows = [
            {"split": split, **_dialogue(said, path, catalog, linker)}
            for split, path in self.dialogue_paths(locate).items()
            for said in _by_dialogue(path, split)
        ]
        return dialogues_table(rows)


def _rows(path: Path, split: str) -> Iterator[Row]:
    """Read a row for each message, from INSPIRED's own file or from a copy in JSON lines."""
    return _copied_rows(path, split) if suffix_of(path) == ".jsonl" else csv_rows(path, _COLUMNS)


def _copied_rows(path: Path, split: str) -> Iterator[Row]:
    """Read the copy in which a line is a list of whole turns. It has no ids and no labels."""
    for line, text in enumerate(read_text(path).split("\n"), 1):
        if text.strip() and not text.lstrip().startswith("["):
            raise InputError(f"{path}:{line}: a line must be a dialogue, as a list of its turns.")
        for _, written in json_rows("\n" * (line - 1) + text, path):  # Errors name the right line.
            turn = Record.of(f"{path}:{line}", written)
            if not all(map(turn.has, ("role", "text", "movie"))):
                raise turn.error("each turn needs `role`, `text` and `movie`, a list of titles.")
            row = {
                "dialog_id": f"{split}-{line}",
                "speaker": turn.text("role") or "",
                "text": turn.text("text") or "",
                "movies": ";".join(turn.texts("movie")),
            }
            yield line, dict.fromkeys(_COLUMNS, "") | row


def _by_dialogue(path: Path, split: str) -> Iterator[list[Row]]:
    seen = set()
    for dialogue_id, group in groupby(_rows(path, split), lambda row: row[1]["dialog_id"]):
        rows = list(group)
        if dialogue_id in seen:
            raise InputError(f"{path}:{rows[0][0]}: {dialogue_id} began earlier. Sort the rows.")
        seen.add(dialogue_id)
        yield rows


def _dialogue(rows: list[Row], path: Path, catalog: Catalog, linker: TitleLinker) -> dict[str, Any]:
    """Make a dialogue from its rows.

    Its films come from the column `movies`, since INSPIRED's placeholders miss some films and
    swallow other words.
    """

    def item(title: str) -> str | None:
        return _own_id(title) if _own_id(title) in catalog.position else _linked(title, linker)

    for line in (line for line, row in rows if row["speaker"].upper() not in _ROLES):
        raise InputError(f"{path}:{line}: `speaker` must be SEEKER or RECOMMENDER.")
    said = [row for _, row in rows]
    outcomes = (row["fine_label"] for row in said if row["fine_label"] not in ("", "nan"))
    dialogue = {
        "dialogue_id": said[0]["dialog_id"],
        "messages": list(map(_message, said)),
        "message_items": [list(filter(None, map(item, _titles(row)))) for row in said],
        "strategies": [list(filter(None, [r["expert_label"], r["second_label"]])) for r in said],
        "outcome": next(outcomes, None),
    }
    return dialogue | {"disliked": [], "rejected": []} | labels_from_turns(dialogue)


def _message(row: dict[str, str]) -> dict[str, str]:
    text = row["text"].replace("QUOTATION_MARK", '"')
    return {"role": _ROLES[row["speaker"].upper()], "content": text}


def _titles(row: dict[str, str]) -> list[str]:
    tidy = (re.sub(r"\(\)| film(?=\)$)", "", title.strip()) for title in row["movies"].split(";"))
    return list(dict.fromkeys(filter(None, map(collapse_whitespace, tidy))))


def _linked(title: str, linker: TitleLinker) -> str | None:
    name, year = split_year(title)
    return (linker.exact(title) or linker.link(name, str(year or ""))).item_id


def _own_id(title: str) -> str:
    return f"inspired-{hash_of(title_key(title))[:8]}"


def _merged(titles: dict[str, str]) -> pl.DataFrame:
    """Make a catalogue in which a film that is listed twice, as some of ReDial's are, is one."""
    return catalog_table(titles, merges_namesakes=True)
