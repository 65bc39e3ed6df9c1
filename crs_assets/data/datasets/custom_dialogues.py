"""Reads and checks the dialogues of the format `custom`, in the usual layouts of chat logs."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from difflib import get_close_matches
from functools import lru_cache
from pathlib import Path
from typing import Any

import polars as pl

from crs_assets.catalog.items import Catalog
from crs_assets.catalog.titles import title_key
from crs_assets.core.readers.files import first_repeat
from crs_assets.core.readers.records import Record, read_records
from crs_assets.data.datasets.case_rows import CONTEXT, DIALOGUE_ID, CaseReader, in_order
from crs_assets.data.datasets.dialogue_files import labels_from_turns, whole_mentions
from crs_assets.errors import InputError, suggestion
from crs_assets.study.components.dataset import dialogues_table
from crs_assets.study.components.queries import LABELS
from crs_assets.text.title_finder import TitleFinder

_MESSAGES = ("messages", "conversations", "conversation")
_CONTENT = ("content", "text", "value", "refusal")
_SPOKEN = (None, "text", "input_text", "output_text")
_OF_A_DIALOGUE = ("dialogue_id", "messages", "split", "outcome", *LABELS)
_OF_A_MESSAGE = ("role", "content", "items", "strategy")
FIELDS = (*_OF_A_DIALOGUE, *_OF_A_MESSAGE)
_NO_SPEAKER = "nobody"
_ROLES = {
    **dict.fromkeys(("user", "seeker", "human", "customer", "client"), "user"),
    **dict.fromkeys(
        ("assistant", "recommender", "gpt", "chatgpt", "model", "bing", "bard"), "assistant"
    ),
    **dict.fromkeys(("agent", "bot", "chatbot", "ai"), "assistant"),
    **dict.fromkeys(("system", "developer", "tool", "function"), _NO_SPEAKER),
    **dict.fromkeys(("function_call", "observation"), _NO_SPEAKER),
}
_SPLITS = {"test": "test", "train": "train"}
_SPLITS |= dict.fromkeys(("valid", "validation", "dev"), "valid")
_LIKE_A_LABEL = {
    "liked": re.compile("(?<!dis)like[ds]|favou?rite"),
    "disliked": re.compile("dislike"),
    "rejected": re.compile("reject"),
    "targets": re.compile("target|truth|gold|accepted|recommend|relevant|expected|^(gt|label|rec)"),
}
_A_COUNT = re.compile("count$|^(num|n)(liked|disliked|rejected|targets)")
_LIKE_AN_ID = re.compile(r"(?i:(dialog|conv|chat|thread|talk|request|uu|custom).*id|uid|_id)")

Columns = Mapping[str, str]


def read_custom_dialogues(
    files: Mapping[str, Path], catalog: Catalog, columns: Columns | None = None
) -> Iterator[dict[str, Any]]:
    """Read the dialogues. Each key of `files` is the default split of that file's dialogues."""
    places: dict[str, str] = {}
    finder, reader, cases = TitleFinder(catalog), CaseReader(catalog), []
    of_a_message = {k: v for k, v in (columns or {}).items() if k in _OF_A_MESSAGE}
    unseen = set(of_a_message.values())
    for split, path in files.items():
        for number, record in enumerate(_records(path, columns or {}), 1):
            own_split = {"split": _choice(record, ("split",), _SPLITS, split)}
            if _is_one_case(record):
                cases.append(own_split | reader.row(record))
                continue
            dialogue_id = _id_of(record, str(number) if split == "test" else f"{split}-{number}")
            if dialogue_id in places:
                raise record.error(f"the id {dialogue_id} is also at {places[dialogue_id]}.")
            places[dialogue_id] = record.place
            written = record.records(*_MESSAGES)
            unseen -= {name for name in unseen if any(turn.has(name) for turn in written)}
            turns = [turn.renamed(of_a_message) for turn in written]
            dialogue = _dialogue(record, turns, catalog, finder)
            yield {"dialogue_id": dialogue_id, **own_split, **dialogue}
    for name in sorted(unseen):
        first = next(iter(files.values()))
        raise InputError(f"{first}: no message has a field `{name}`, which `columns` names.")
    yield from in_order(cases)


def dialogues_from(records: Iterable[Mapping[str, Any]], catalog: Catalog) -> pl.DataFrame:
    """Make the table `dialogues`, which a dataset's `read_dialogues` returns.

    Args:
        records: mappings with the fields of a `custom` dataset's file. Each needs `dialogue_id`,
            `split` and `messages`, and may have the labels, such as `liked` and `targets`.
        catalog: the items, which a message may name as `@id`.

    Example:
        >>> catalog = Catalog(catalog_table({"1": "Alien (1979)", "2": "The Thing (1982)"}))
        >>> messages = [
        ...     {"role": "user", "content": "I loved @1"},
        ...     {"role": "assistant", "content": "Try @2"},
        ... ]
        >>> dialogue = {"dialogue_id": "d", "split": "test", "messages": messages}
        >>> dialogues_from([dialogue | {"liked": ["1"], "targets": ["2"]}], catalog).height
        1
    """
    finder, rows = TitleFinder(catalog), dict[str, dict[str, Any]]()
    for number, written in enumerate(records, 1):
        record = Record.of(f"The dataset's dialogue number {number}", written)
        if (dialogue_id := record.id(*DIALOGUE_ID)) in rows:
            raise record.error(f"an earlier one has the id {dialogue_id} too.")
        if not record.has("split"):
            raise record.error("add its `split`: train, valid or test.")
        place = {"dialogue_id": dialogue_id, "split": _choice(record, ("split",), _SPLITS, "test")}
        rows[dialogue_id] = place | _dialogue(record, record.records(*_MESSAGES), catalog, finder)
    return dialogues_table(list(rows.values()))


def unlabelled(files: Mapping[str, Path], columns: Columns) -> Iterator[str]:
    """Yield the file and line of each dialogue that has no labels, and so gets guessed ones."""
    records = (record for path in files.values() for record in _records(path, columns))
    return (r.place for r in records if not _is_one_case(r) and not r.has(*LABELS))


def known_ids(record: Record, catalog: Catalog, *names: str, may_repeat: bool = False) -> list[str]:
    items = record.ids(*names)
    for item in (item for item in items if item not in catalog.position):
        raise record.error(
            f"`{names[0]}` has the id {item[:80]}, which is not in the catalogue, or has no title "
            "there."
        )
    if not may_repeat and (repeated := first_repeat(items)):
        raise record.error(f"`{names[0]}` has the id {repeated} twice. Keep one.")
    return items


def _is_one_case(record: Record) -> bool:
    is_a_log = record.has("messages") or (record.has(*_MESSAGES) and not record.has("rec"))
    return record.has(CONTEXT) and not is_a_log


def _id_of(record: Record, by_place: str) -> str:
    if record.has(*DIALOGUE_ID):
        return record.id(*DIALOGUE_ID)
    for name in filter(_LIKE_AN_ID.fullmatch, record.written_names.values()):
        raise record.error(f"if `{name}` is its id, add `columns: {{dialogue_id: {name}}}`.")
    return by_place


def _records(path: Path, columns: Columns) -> Iterator[Record]:
    renamed = {ours: theirs for ours, theirs in columns.items() if ours in _OF_A_DIALOGUE}
    return read_records(path, [(*_MESSAGES, CONTEXT)], renamed, id_names=DIALOGUE_ID)


def _dialogue(
    record: Record, turns: list[Record], catalog: Catalog, finder: TitleFinder
) -> dict[str, Any]:
    _refuse_misnamed_labels(record, catalog)
    labels = {name: known_ids(record, catalog, name) for name in LABELS}
    said = [(turn, message) for turn in turns if (message := _message(turn))]
    messages = [message for _, message in said]
    marked = [whole_mentions(message["content"], catalog.position) for message in messages]
    named = [
        _named(turn, message["content"], ids, catalog, finder)
        for (turn, message), ids in zip(said, marked, strict=True)
    ]
    unknown = [f"unknown id {id}" for ids in marked for id in ids if id not in catalog.position]
    dialogue = {"messages": messages, "message_items": named, "oddities": unknown, **labels}
    dialogue |= _strategies_and_outcome(record, [turn for turn, _ in said])
    return dialogue if record.has(*LABELS) else dialogue | labels_from_turns(dialogue)


def _strategies_and_outcome(record: Record, turns: list[Record]) -> dict[str, Any]:
    """Read the social strategies and the outcome. An empty `strategy` means that none was used."""
    is_labelled = any(turn.has("strategy") for turn in turns)
    return {
        "strategies": [_labels(turn.value("strategy")) for turn in turns] if is_labelled else None,
        "outcome": next(iter(_labels(record.value("outcome"))), None),
    }


def _labels(value: Any) -> list[str]:
    given = value if isinstance(value, list) else [value]
    return [label for entry in given if entry is not None and (label := str(entry).strip().lower())]


def _refuse_misnamed_labels(record: Record, catalog: Catalog) -> None:
    """Refuse a field whose name or content suggests a label that the record lacks."""
    absent = tuple(label for label in LABELS if not record.has(label))
    for name in sorted(record.written_names.keys() - {*LABELS}):
        meant = [*_spelt_like(name, absent)]
        alike = [label for label in absent if _LIKE_A_LABEL[label].search(name)]
        if alike and _may_hold_items(record.fields[name], catalog):
            meant += alike
        if meant and not _A_COUNT.search(name):
            written = record.written_names[name]
            raise record.error(
                f"there is a field `{written}`. Did you mean `{meant[0]}`? Then add `columns: "
                f"{{{meant[0]}: {written}}}` to the dataset. If not, rename the field."
            )


@lru_cache(maxsize=1024)
def _spelt_like(name: str, labels: tuple[str, ...]) -> Sequence[str]:
    return get_close_matches(name, labels, n=1, cutoff=0.8)


def _may_hold_items(value: Any, catalog: Catalog) -> bool:
    if isinstance(value, list) or str(value).startswith("["):
        return True
    written = re.split("[|;,]", str(value))[0].strip()
    return written in catalog.position or title_key(str(value)) in catalog.id_of_any_key


def _message(turn: Record) -> dict[str, str] | None:
    """Read a message, or give None for what neither speaker said, such as a system prompt."""
    role, content = _choice(turn, ("role", "from"), _ROLES), turn.value(*_CONTENT)
    if role == _NO_SPEAKER or (not content and turn.value("tool_calls", "function_call")):
        return None
    if isinstance(content, list):
        typed = (part if isinstance(part, dict) else {"text": part} for part in content)
        parts = (part.get("text") for part in typed if part.get("type") in _SPOKEN)
        return {"role": role, "content": "\n".join(p for p in parts if isinstance(p, str))}
    if (text := turn.text(*_CONTENT)) is None:
        raise turn.error("a message lacks its `content`. Add it.")
    return {"role": role, "content": text}


def _named(
    turn: Record, text: str, marked: list[str], catalog: Catalog, finder: TitleFinder
) -> list[str]:
    """List a message's items: its @ids, and its field `items` or else the titles in its text."""
    if turn.value("items") is None:
        others = [mention.items[0] for mention in finder.mentions(text)]
    else:
        others = known_ids(turn, catalog, "items", may_repeat=True)
    return [item for item in dict.fromkeys([*marked, *others]) if item in catalog.position]


def _choice(
    record: Record, names: Sequence[str], meanings: Mapping[str, str], default: str = ""
) -> str:
    written = (record.text(*names) or "").strip().lower() or default
    if written not in meanings:
        hint = suggestion(written, meanings)
        raise record.error(f"`{names[0]}` cannot be '{written[:40]}'. {hint}")
    return meanings[written]
