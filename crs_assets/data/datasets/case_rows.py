"""Reads files with one row for each case: a context, and the items that were recommended next."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

from crs_assets.catalog.items import Catalog
from crs_assets.catalog.titles import collapse_whitespace, split_year, title_key
from crs_assets.core.readers.records import Record, read_records
from crs_assets.data.datasets.dialogue_files import labels_from_turns
from crs_assets.text.title_finder import TitleFinder

DIALOGUE_ID = ("dialogue_id", "dialog_id", "conv_id", "id", "conversation_id", "session_id")
CONTEXT = "context"
_TARGETS = ("rec", "targets")


def read_case_rows(files: Mapping[str, Path], catalog: Catalog) -> Iterator[dict[str, Any]]:
    reader = CaseReader(catalog)
    for split, path in files.items():
        records = read_records(path, [DIALOGUE_ID, [CONTEXT]])
        yield from in_order([{"split": split, **reader.row(record)} for record in records])


def in_order(rows: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    """Group cases by dialogue and sort them by turn, as intervals and tests require.

    Some files have a row for each target. Rows with the same context become one case.
    """
    dialogues: dict[str, dict[tuple[int, str], dict[str, Any]]] = defaultdict(dict)
    for row in rows:
        turn = len(row["messages"]), repr([row["split"], row["messages"]])
        case = dialogues[row["dialogue_id"]].setdefault(turn, row)
        case["targets"] = list(dict.fromkeys([*case["targets"], *row["targets"]]))
    return [cases[turn] for cases in dialogues.values() for turn in sorted(cases)]


class CaseReader:
    """Makes a row of `dialogues` from a record. An item is named by its id or by its title."""

    earlier_entities: ClassVar[str] = "entity"
    """The field that lists what the context names."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog

    def row(self, record: Record) -> dict[str, Any]:
        if not record.has(*_TARGETS):
            raise record.error("the record lacks the field `rec`, with the targets. Add it.")
        messages = context_messages(record)
        dialogue = {"messages": messages, "message_items": self._named(record, messages)}
        return {
            "dialogue_id": record.id(*DIALOGUE_ID),
            **dialogue,
            **{"liked": labels_from_turns(dialogue)["liked"], "disliked": [], "rejected": []},
            "targets": list(dict.fromkeys(self._targets(record))),
            "is_one_case": True,
        }

    def _targets(self, record: Record) -> Iterator[str]:
        for written in record.ids(*_TARGETS):
            if (item := self._item(written)) is None:
                raise record.error(f"`rec` has {written[:80]}, which is not in the catalogue.")
            yield item

    def _named(self, record: Record, messages: list[dict[str, str]]) -> list[list[str]]:
        """List each message's items by searching its text, as `entity` names no message."""
        texts = [message["content"] for message in messages]
        if not record.has(self.earlier_entities):
            return [[found.items[0] for found in self._finder.mentions(text)] for text in texts]
        named: list[list[str]] = [[] for _ in texts]
        keys, at = list(map(title_key, texts)), 0
        entities = record.ids(self.earlier_entities)
        for item in dict.fromkeys(filter(None, map(self._item, entities))):
            # The item is known to be named, so any trace of its title shows in which message.
            name = title_key(split_year(self._catalog.plain_title(item))[0])
            at = next((n for n, key in enumerate(keys) if name in key), at)
            if named:
                named[at].append(item)
        return named

    def _item(self, written: str) -> str | None:
        if written in self._catalog.position:
            return written
        exact = self._id_of_title.get(collapse_whitespace(written))
        return exact or self._catalog.id_of_any_key.get(title_key(written))

    @cached_property
    def _id_of_title(self) -> dict[str, str]:
        return dict(zip(self._catalog.titles, self._catalog.ids, strict=True))

    @cached_property
    def _finder(self) -> TitleFinder:
        return TitleFinder(self._catalog)


def context_messages(record: Record) -> list[dict[str, str]]:
    said = _utterances(record)
    # The recommender is about to speak, so the last utterance is the seeker's.
    roles = [("user", "assistant")[n % 2] for n in reversed(range(len(said)))]
    return [{"role": r, "content": t} for r, t in zip(roles, said, strict=True) if t]


def _utterances(record: Record) -> list[str]:
    written = record.value(CONTEXT)
    if isinstance(written, str) and not written.lstrip().startswith("["):
        return [written.strip()]
    return record.texts(CONTEXT, keeps_empty=True)
