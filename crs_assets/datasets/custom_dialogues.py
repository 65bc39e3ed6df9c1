"""The records of a user's own dialogues."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from crs_assets.catalog.items import Catalog
from crs_assets.catalog.titles import is_any_named
from crs_assets.datasets.cases import LABELS
from crs_assets.datasets.mentions import labels_from_turns, mentioned_ids
from crs_assets.errors import suggestion
from crs_assets.storage.records import Record, read_records

_ID = ("id", "dialogue_id")
_ROLES = {"user": "user", "seeker": "user", "assistant": "assistant", "recommender": "assistant"}
_SPLITS = {"test": "test", "train": "train"}


def read_custom_dialogues(files: Mapping[str, Path], catalog: Catalog) -> Iterator[dict[str, Any]]:
    """`files` are by the split that their dialogues have unless they say otherwise."""
    places: dict[str, str] = {}
    for split, path in files.items():
        for record in read_records(path, [_ID, ["messages"]]):
            if (dialogue_id := record.id(*_ID)) in places:
                raise record.error(f"the id {dialogue_id} is also at {places[dialogue_id]}.")
            places[dialogue_id] = record.place
            own_split = _choice(record, "split", _SPLITS, split)
            yield {"dialogue_id": dialogue_id, "split": own_split, **_dialogue(record, catalog)}


def known_ids(record: Record, catalog: Catalog, *names: str) -> list[str]:
    items = record.ids(*names)
    for item in (item for item in items if item not in catalog.position):
        raise record.error(f"`{names[0]}` has the id {item[:80]}, which is not in the catalogue.")
    if len(set(items)) < len(items):
        distinct = [*dict.fromkeys(items), None]
        repeated = next(a for a, b in zip(items, distinct, strict=False) if a != b)
        raise record.error(f"`{names[0]}` has the id {repeated} twice. Keep one.")
    return items


def _dialogue(record: Record, catalog: Catalog) -> dict[str, Any]:
    labels = {name: known_ids(record, catalog, name) for name in LABELS}
    turns = record.records("messages")
    messages = list(map(_message, turns))
    labelled = list(dict.fromkeys(item for items in labels.values() for item in items))
    named = [
        _named(turn, message["content"], labelled, catalog)
        for turn, message in zip(turns, messages, strict=True)
    ]
    dialogue = {"messages": messages, "message_items": named, **labels}
    return dialogue if record.has(*LABELS) else dialogue | labels_from_turns(dialogue)


def _message(turn: Record) -> dict[str, str]:
    if (content := turn.text("content", "text")) is None:
        raise turn.error("a message lacks its `content`. Add it.")
    return {"role": _choice(turn, "role", _ROLES), "content": content}


def _named(turn: Record, text: str, labelled: list[str], catalog: Catalog) -> list[str]:
    """Its own `items`, or else its @ids, or else the dialogue's items whose titles it types out."""
    if turn.value("items") is not None:
        return known_ids(turn, catalog, "items")
    typed = (item for item in labelled if is_any_named([catalog.title(item)], text))
    return mentioned_ids(text, catalog.position) or list(typed)


def _choice(record: Record, name: str, meanings: Mapping[str, str], default: str = "") -> str:
    written = (record.text(name) or "").strip().lower() or default
    if written not in meanings:
        raise record.error(f"`{name}` cannot be '{written[:40]}'. {suggestion(written, meanings)}")
    return meanings[written]
