"""The records of a user's own dialogues."""

from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from crs_assets.catalog.items import Catalog
from crs_assets.components.queries import LABELS
from crs_assets.datasets.case_rows import CONTEXT, DIALOGUE_ID, CaseReader, in_order
from crs_assets.datasets.mentions import labels_from_turns, whole_mentions
from crs_assets.errors import suggestion
from crs_assets.language.mention_detection import MentionDetector
from crs_assets.readers.files import first_repeat
from crs_assets.readers.records import Record, read_records

_ROLES = {"user": "user", "seeker": "user", "assistant": "assistant", "recommender": "assistant"}
_SPLITS = {"test": "test", "train": "train"} | dict.fromkeys(
    ("valid", "validation", "dev"), "valid"
)


def read_custom_dialogues(files: Mapping[str, Path], catalog: Catalog) -> Iterator[dict[str, Any]]:
    """Read the dialogues. Each key of `files` is the default split of that file's dialogues."""
    places: dict[str, str] = {}
    detector, reader, cases = MentionDetector(catalog, {}), CaseReader(catalog), []
    for split, path in files.items():
        for record in read_records(path, [DIALOGUE_ID, ["messages", CONTEXT]]):
            own_split = {"split": _choice(record, "split", _SPLITS, split)}
            if not record.has("messages"):
                cases.append(own_split | reader.row(record))
                continue
            if (dialogue_id := record.id(*DIALOGUE_ID)) in places:
                raise record.error(f"the id {dialogue_id} is also at {places[dialogue_id]}.")
            places[dialogue_id] = record.place
            yield {"dialogue_id": dialogue_id, **own_split, **_dialogue(record, catalog, detector)}
    yield from in_order(cases)


def known_ids(record: Record, catalog: Catalog, *names: str) -> list[str]:
    items = record.ids(*names)
    for item in (item for item in items if item not in catalog.position):
        raise record.error(f"`{names[0]}` has the id {item[:80]}, which is not in the catalogue.")
    if repeated := first_repeat(items):
        raise record.error(f"`{names[0]}` has the id {repeated} twice. Keep one.")
    return items


def _dialogue(record: Record, catalog: Catalog, detector: MentionDetector) -> dict[str, Any]:
    _refuse_misspelt_labels(record)
    labels = {name: known_ids(record, catalog, name) for name in LABELS}
    turns = record.records("messages")
    messages = list(map(_message, turns))
    marked = [whole_mentions(message["content"], catalog.position) for message in messages]
    named = [
        _named(turn, message["content"], ids, catalog, detector)
        for turn, message, ids in zip(turns, messages, marked, strict=True)
    ]
    unknown = [f"unknown id {id}" for ids in marked for id in ids if id not in catalog.position]
    dialogue = {"messages": messages, "message_items": named, "oddities": unknown, **labels}
    return dialogue if record.has(*LABELS) else dialogue | labels_from_turns(dialogue)


def _refuse_misspelt_labels(record: Record) -> None:
    """Refuse a field that looks like a misspelt label, as it would lose a case. Others may stay."""
    absent = [label for label in LABELS if not record.has(label)]
    for name in record.fields.keys() - {*LABELS}:
        for label in get_close_matches(name, absent, n=1, cutoff=0.8):
            raise record.error(f"there is a field `{name}`. Did you mean `{label}`?")


def _message(turn: Record) -> dict[str, str]:
    if (content := turn.text("content", "text")) is None:
        raise turn.error("a message lacks its `content`. Add it.")
    return {"role": _choice(turn, "role", _ROLES), "content": content}


def _named(
    turn: Record, text: str, marked: list[str], catalog: Catalog, detector: MentionDetector
) -> list[str]:
    """List a message's @ids, and its `items` or else the titles in its text.

    Labels are not read.
    """
    if turn.value("items") is None:
        others = [mention.items[0] for mention in detector.mentions(text)]
    else:
        others = known_ids(turn, catalog, "items")
    return [item for item in dict.fromkeys([*marked, *others]) if item in catalog.position]


def _choice(record: Record, name: str, meanings: Mapping[str, str], default: str = "") -> str:
    written = (record.text(name) or "").strip().lower() or default
    if written not in meanings:
        raise record.error(f"`{name}` cannot be '{written[:40]}'. {suggestion(written, meanings)}")
    return meanings[written]
