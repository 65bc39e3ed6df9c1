"""What dataset formats share: settings for files of dialogues, and the @ids in messages."""

import re
from collections.abc import Callable, Container
from pathlib import Path
from typing import Any

import polars as pl

from crs_assets.catalog.scripts import has_unspaced, unspaced_edges
from crs_assets.core.settings.encodings import NamesTextFiles
from crs_assets.core.settings.fields import DataFile, Locate, SourceFile
from crs_assets.errors import InputError
from crs_assets.study.components.dataset import DatasetSpec


def paths_by_split(
    locate: Locate, test: SourceFile, train: SourceFile | None, valid: SourceFile | None
) -> dict[str, Path]:
    files = {"test": test, "train": train, "valid": valid}
    return {split: locate(file) for split, file in files.items() if file}


class DialogueFiles(DatasetSpec, NamesTextFiles):
    """A dataset that is read from a catalogue file and a file of dialogues for each split."""

    catalog: DataFile
    dialogues: DataFile
    train_dialogues: DataFile | None = None
    valid_dialogues: DataFile | None = None

    def dialogue_paths(self, locate: Locate) -> dict[str, Path]:
        """Return the path of each split's file of dialogues."""
        return paths_by_split(locate, self.dialogues, self.train_dialogues, self.valid_dialogues)

    @property
    def training_files(self) -> list[SourceFile]:
        return [self.train_dialogues or self.dialogues]

    def settings_for(self, table: str) -> Any:
        return self.format, self._settings_by_table().get(table)

    def _settings_by_table(self) -> dict[str, Any]:
        return {
            "catalog": self.catalog,
            "metadata": self.catalog,
            "dialogues": (self.dialogues, self.train_dialogues, self.valid_dialogues),
            "validation": self.held_out,
        }


MENTION = re.compile(r"@(\d+)")
"""A mention in ReDial's form, which letters may follow without a space."""
_ANY_ID = re.compile(r"@(\w+(?:[-.:/]\w+)*)")
_A_NUMBER = re.compile(r"(?a)\d+(?![\w.])")
"""Matches an id that is a number, but not the start of an address such as 163.com."""


def written_out(text: str, known: Container[str], shown_as: Callable[[str], str]) -> str:
    """Replace each @id with `shown_as(id)`. An @ before anything but a known id is left alone."""

    def replaced(mention: re.Match[str]) -> str:
        item = _leading_id(mention[1], known)
        return shown_as(item) + mention[1][len(item) :] if item else mention[0]

    return _ANY_ID.sub(replaced, text)


def mentioned_ids(text: str, known: Container[str]) -> list[str]:
    found = (_leading_id(written, known) for written in _ANY_ID.findall(text))
    return list(dict.fromkeys(filter(None, found)))


def whole_mentions(text: str, known: Container[str]) -> list[str]:
    """List the ids that a text mentions with an @, whether or not the catalogue has them.

    Unlike in ReDial, "@7pm" does not name the item 7, and an e-mail address names no item.
    """
    found = []
    for mention in _ANY_ID.finditer(text):
        before, item = text[: mention.start()][-1:], _leading_id(mention[1], known)
        if item and not _joins(before) and not _joins(mention[1][len(item) :][:1]):
            found.append(item)
        elif not before.isalnum():
            found.append(mention[1])
        elif not _joins(before) and (number := _A_NUMBER.match(mention[1])):
            found.append(number[0])
    return found


def _joins(character: str) -> bool:
    """Whether a character beside a mention makes one word with it. In Chinese, none does."""
    return character.isalnum() and not has_unspaced(character)


def _leading_id(written: str, known: Container[str]) -> str | None:
    marks = (mark.start() for mark in re.finditer(r"[-.:/]|$", written))
    ends = sorted({*marks, *unspaced_edges(written)} - {0}, reverse=True)
    ends += [digits.end()] if (digits := re.match(r"\d+", written)) else []
    return next((written[:end] for end in ends if written[:end] in known), None)


def labels_from_turns(dialogue: dict[str, Any]) -> dict[str, list[str]]:
    """Label an unlabelled dialogue: the seeker's items count as liked, the others as targets."""
    by_role: dict[str, dict[str, None]] = {"user": {}, "assistant": {}}
    for message, items in zip(dialogue["messages"], dialogue["message_items"], strict=True):
        new = (item for item in items if not any(item in named for named in by_role.values()))
        by_role[message["role"]] |= dict.fromkeys(new)
    return {"liked": list(by_role["user"]), "targets": list(by_role["assistant"])}


MOST_MESSAGES = 1000
"""The limit on a dialogue's messages, since its cases take memory quadratic in its length."""


def require_bounded_length(dialogues: pl.DataFrame) -> None:
    lengths = dialogues.select("dialogue_id", n=pl.col("messages").list.len())
    for dialogue_id, length in lengths.filter(pl.col("n") > MOST_MESSAGES).iter_rows():
        raise InputError(
            f"The dialogue {dialogue_id[:80]} has {length:,} messages, and the limit is "
            f"{MOST_MESSAGES:,}. Split it into several dialogues."
        )
