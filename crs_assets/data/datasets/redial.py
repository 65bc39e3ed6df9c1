"""ReDial (Li et al., NeurIPS 2018), with the metadata and the split of the paper's archive."""

import ast
from collections import Counter
from collections.abc import Container, Iterator
from pathlib import Path
from typing import Any, Self

import polars as pl
from pydantic import model_validator

from crs_assets.catalog.dialogues import ANSWERS, OPINIONS, QUESTIONS
from crs_assets.catalog.items import Catalog, catalog_table, metadata_table
from crs_assets.catalog.titles import collapse_whitespace
from crs_assets.core.readers.files import csv_rows, json_lines, record_at
from crs_assets.core.settings.fields import DataFile, File, Locate, Section, SourceFile
from crs_assets.data.datasets import archived_split
from crs_assets.data.datasets.dialogue_files import MENTION, DialogueFiles, mentioned_ids
from crs_assets.errors import InputError
from crs_assets.study.components.dataset import dialogues_table
from crs_assets.study.components.queries import LABELS

NO, YES, UNKNOWN = 0, 1, 2
_FORMS = {"user": "initiatorQuestions", "assistant": "respondentQuestions"}


def read_dialogues(
    path: Path, split: str, known_ids: Container[str] | None = None
) -> Iterator[dict[str, Any]]:
    for line, record in json_lines(path):
        with record_at(path, line):
            dialogue = dialogue_of(record, known_ids)
        yield {**dialogue, "split": split}


def read_opinions(path: Path, known_ids: Container[str]) -> Iterator[dict[str, Any]]:
    """Read what both speakers answered about each film. An absent answer is None."""
    for line, record in json_lines(path):
        with record_at(path, line):
            rows = [
                {"dialogue_id": str(record["conversationId"]), "item_id": film, "role": role}
                | {
                    name: ANSWERS[_answer(form, name)] if name in form else None
                    for name in QUESTIONS
                }
                for role, field in _FORMS.items()
                for film, form in dict(record[field]).items()
                if film in known_ids
            ]
        yield from rows


def label(seen: int, suggested: bool, liked: int) -> str | None:
    """Turn a film's answers in the questionnaire into its label, by the paper's rule."""
    if seen != YES and suggested:
        return "rejected" if liked == NO else "targets"
    if seen == UNKNOWN:
        return None
    return {YES: "liked", NO: "disliked"}.get(liked)


def dialogue_of(record: dict[str, Any], known_ids: Container[str] | None = None) -> dict[str, Any]:
    oddities: list[str] = []
    titles, seeker, recommender = (
        _mapping(record, field, oddities)
        for field in ("movieMentions", "initiatorQuestions", "respondentQuestions")
    )
    messages = [_message(message, record["initiatorWorkerId"]) for message in record["messages"]]
    mentioned = [film for message in messages for film in MENTION.findall(message["content"])]
    labels: dict[str, list[str]] = {name: [] for name in LABELS}
    for film in dict.fromkeys([*mentioned, *seeker, *recommender]):
        if known_ids is not None and film not in known_ids:
            oddities.append(f"unknown id {film}")
        elif film in titles and titles[film] is None:
            oddities.append(f"null title {film}")
        elif name := _label_from_forms(seeker.get(film, {}), recommender.get(film, {})):
            labels[name].append(film)
    named = [mentioned_ids(message["content"], known_ids or ()) for message in messages]
    return {
        "dialogue_id": str(record["conversationId"]),
        "messages": messages,
        "message_items": named,
        **labels,
        "oddities": oddities,
    }


def _label_from_forms(seeker: dict[str, int], recommender: dict[str, int]) -> str | None:
    suggested = YES in (_answer(seeker, "suggested"), _answer(recommender, "suggested"))
    return label(_answer(seeker, "seen"), suggested, _answer(seeker, "liked"))


def _answer(form: dict[str, int], question: str) -> int:
    answer = form.get(question, UNKNOWN)
    if answer not in (NO, YES, UNKNOWN):
        raise ValueError(f"`{question}` is {answer!r}, but must be the number 0, 1 or 2")
    return answer


def _mapping(record: dict[str, Any], field: str, oddities: list[str]) -> dict[str, Any]:
    if record[field] == []:
        oddities.append(f"empty {field}")
    return dict(record[field])


def _message(message: dict[str, Any], seeker_id: int) -> dict[str, str]:
    role = "user" if str(message["senderWorkerId"]) == str(seeker_id) else "assistant"
    return {"role": role, "content": message["text"]}


class Sequences(Section):
    """The files from which RecBole's sequential models read the split."""

    train: File
    validation: File
    test: File


class ArchivedSplit(Section):
    """The files of the paper's archive that hold a training split."""

    interactions: File
    users: File
    validation: File | None = None
    test: File | None = None
    sequences: Sequences | None = None

    @model_validator(mode="after")
    def _other_files_come_with_the_validation_rows(self) -> Self:
        if (self.test or self.sequences) and not self.validation:
            raise ValueError("`test` and `sequences` need `validation`, the held-out rows. Add it")
        return self


class OnRedialCatalog(DialogueFiles):
    """A dataset whose items are ReDial's films, with the archive's file of metadata."""

    catalog: DataFile = SourceFile("redial/movies_with_mentions.csv")
    metadata: DataFile | None = None

    @model_validator(mode="after")
    def _metadata_has_one_source(self) -> Self:
        if self.metadata and self.tmdb:
            raise ValueError("`tmdb` takes the place of the metadata file. Add `metadata: null`")
        return self

    def read_metadata(self, locate: Locate, catalog: Catalog) -> pl.DataFrame:
        path = locate(self.metadata) if self.metadata else None
        facts = _read_facts(path) if path else {}
        if path and not facts.keys() & set(catalog.titles):
            raise InputError(f"{path}: no title_norm is in the catalogue.")
        pairs = zip(catalog.ids, catalog.titles, strict=True)
        return metadata_table(catalog, {id: facts[title] for id, title in pairs if title in facts})

    def _settings_by_table(self) -> dict[str, Any]:
        return super()._settings_by_table() | {"metadata": self.metadata}


class Redial(OnRedialCatalog):
    citations = ("li2018redial",)

    dialogues: DataFile = SourceFile("redial/test_data.jsonl")
    split: ArchivedSplit | None = None

    @property
    def has_own_rows(self) -> bool:
        return self.split is not None

    @property
    def training_files(self) -> list[SourceFile]:
        rows = self.split.interactions if self.split else None
        return list(filter(None, [self.train_dialogues, rows]))

    @model_validator(mode="after")
    def _validation_has_one_source(self) -> Self:
        if self.split and self.valid_dialogues:
            raise ValueError("`split` has its own training and validation rows. Add `split: null`")
        return self

    def read_catalog(self, locate: Locate) -> pl.DataFrame:
        # ReDial lists some films under several ids.
        return catalog_table(read_titles(locate(self.catalog)), merges_namesakes=True)

    def read_dialogues(self, locate: Locate, catalog: Catalog) -> pl.DataFrame:
        files = self.dialogue_paths(locate).items()
        rows = [row for split, path in files for row in _distinct_dialogues(path, split, catalog)]
        return dialogues_table(rows)

    def read_interactions(
        self, locate: Locate, catalog: Catalog, dialogues: pl.DataFrame
    ) -> pl.DataFrame:
        if self.split is None:
            return super().read_interactions(locate, catalog, dialogues)
        rows, users = locate(self.split.interactions), locate(self.split.users)
        return archived_split.read_interactions(rows, users, catalog)

    def read_validation(
        self, locate: Locate, catalog: Catalog, dialogues: pl.DataFrame, interactions: pl.DataFrame
    ) -> pl.DataFrame:
        if self.split and (file := self.split.validation):
            return archived_split.read_validation(locate(file), interactions, catalog)
        return super().read_validation(locate, catalog, dialogues, interactions)

    def read_opinions(
        self, locate: Locate, catalog: Catalog, dialogues: pl.DataFrame
    ) -> pl.DataFrame:
        paths = (path for split, path in self.dialogue_paths(locate).items() if split != "test")
        rows = [row for path in paths for row in read_opinions(path, catalog.position)]
        is_learnt_from = pl.col("dialogue_id").is_in(dialogues["dialogue_id"].to_list())
        return OPINIONS.frame(rows).filter(is_learnt_from)

    def atomic_files(self, family: str) -> tuple[SourceFile, ...]:
        split = self.split
        if split and family == "sequential" and (files := split.sequences):
            return files.train, files.validation, files.test
        if split and family == "general" and split.validation and split.test:
            return split.interactions, split.validation, split.test
        return ()

    def _settings_by_table(self) -> dict[str, Any]:
        return super()._settings_by_table() | {
            "interactions": self.split and (self.split.interactions, self.split.users),
            "validation": (self.split and self.split.validation) or self.held_out,
        }


def read_titles(path: Path) -> dict[str, str]:
    titles: dict[str, str] = {}
    for line, row in csv_rows(path, ["movieId", "movieName"]):
        film, title = row.values()
        if not (film.isdecimal() and title) or film in titles:
            raise InputError(
                f"{path}:{line}: each row needs a title and a whole number of its own."
            )
        titles[film] = collapse_whitespace(title)
    if not titles:
        raise InputError(f"{path}: it lists no films.")
    return titles


def _distinct_dialogues(path: Path, split: str, catalog: Catalog) -> list[dict[str, Any]]:
    rows = list(read_dialogues(path, split, catalog.position))
    for dialogue_id, count in Counter(row["dialogue_id"] for row in rows).most_common(1):
        if count > 1:
            raise InputError(f"{path}: conversationId {dialogue_id} is repeated. Keep one.")
    return rows


def _read_facts(path: Path) -> dict[str, dict[str, Any]]:
    facts = {}
    for line, row in csv_rows(path, ["title_norm", "genres", "director", "top_cast", "overview"]):
        with record_at(path, line):
            facts[collapse_whitespace(row["title_norm"])] = {
                "genres": _names(row["genres"]),
                "director": row["director"] or None,
                "cast": _names(row["top_cast"]),
                "overview": row["overview"] or None,
            }
    return facts


def _names(written: str) -> list[str]:
    if written and not written.startswith("["):
        raise ValueError(f"write a list of names as ['a', 'b'], not as {written}")
    return [str(name) for name in ast.literal_eval(written or "[]")]
