"""CRSArena-Eval (Joko and Hasibi, SIGIR 2026): people's chats with nine systems, and labels."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NoReturn

from crs_assets.core.readers.records import Record, read_records
from crs_assets.core.settings.fields import DataFile, Locate, SourceFile
from crs_assets.errors import InputError
from crs_assets.judges.aspects import ASPECTS, Level, aspect_named
from crs_assets.judges.texts import JudgedText, message, own_replies
from crs_assets.study.components.dataset import DatasetSpec
from crs_assets.study.components.queries import sampled

PUBLISHED = SourceFile("face/crs_arena_eval.json")
_ROLES = {"USER": "user", "ASST": "assistant"}
Place = tuple[str, int | None]
"""A conversation's id, and the turn of one of its replies or else None."""


class CrsArena(DatasetSpec):
    """Labelled conversations on which judges are tested. They have no catalogue."""

    citations = ("joko2026face", "bernard2025arena")
    caveat = (
        "The conversations are from CRS Arena, and the labels are by the annotators of "
        "CRSArena-Eval (Joko and Hasibi, SIGIR 2026)."
    )
    has_cases = False

    conversations: DataFile = PUBLISHED

    def read_catalog(self, locate: Locate) -> NoReturn:
        raise InputError("CRSArena-Eval has no catalogue, so it serves only to test judges.")

    def read_dialogues(self, locate: Locate, catalog: Any) -> NoReturn:
        self.read_catalog(locate)


def read_conversations(file: SourceFile, locate: Locate) -> list[JudgedText]:
    """Read each conversation. Its replies carry their own `labels`, which `texts_at` removes."""
    conversations: dict[str, JudgedText] = {}
    for record in read_records(locate(file), [["conv_id"], ["dialogue"]]):
        key = record.id("conv_id")
        if len(names := key.split("_")) < 3 or key in conversations:
            raise record.error(f"`conv_id` must be a new SYSTEM_DATASET_ID, and is '{key[:80]}'.")
        messages = [_message(turn, place) for place, turn in enumerate(record.records("dialogue"))]
        conversations[key] = JudgedText(
            *("_".join(names[:2]), key, len(conversations), messages),
            subset=names[1],
            labels=_by_aspect(record, "dial_level_aggregated"),
        )
    return list(conversations.values())


def _message(turn: Record, place: int) -> dict[str, Any]:
    if turn.text("role") not in _ROLES or turn.whole_number("turn_ind") != place:
        raise turn.error(f"turn {place} needs `turn_ind` {place}, and the `role` USER or ASST.")
    said = message(_ROLES[str(turn.text("role"))], turn.text("utterance") or "")
    return said | {"labels": _by_aspect(turn, "turn_level_aggregated")}


def _by_aspect(record: Record, name: str) -> dict[str, float]:
    if not isinstance(written := record.value(name) or {}, dict):
        raise record.error(f"`{name}` must be an object with a number for each aspect.")
    numbers = Record.of(record.place, written)
    known = (key for key in written if aspect_named(key) in ASPECTS)
    return {aspect_named(key): n for key in known if (n := numbers.number(key)) is not None}


def family_of(text: JudgedText) -> str:
    """Name a text's system without its dataset, since most systems were run on both."""
    return text.pipeline.partition("_")[0]


def texts_at(
    conversations: Sequence[JudgedText], level: Level, keeps_labels: bool = False
) -> list[JudgedText]:
    """List the conversations or their replies. Only training `keeps_labels` on the messages."""
    texts = []
    for whole in conversations:
        plain = [message(said["role"], said["content"]) for said in whole.messages]
        if level == "conversation":
            texts.append(whole if keeps_labels else replace(whole, messages=plain))
            continue
        for turn in own_replies(plain):
            # Without the person's next message, which a pipeline's reply does not have either.
            messages = [*(said | {"is_context": True} for said in plain[:turn]), plain[turn]]
            labels = whole.messages[turn]["labels"]
            texts.append(replace(whole, messages=messages, turn=turn, labels=labels))
    return texts


def sample_of(
    conversations: Sequence[JudgedText], limit: int | None, seed: int | None
) -> list[JudgedText]:
    ids = [each.dialogue_id for each in conversations]
    return [conversations[place] for place in sampled(ids, limit or len(ids), seed)]


def read_run(path: Path, aspect: str) -> dict[Place, float]:
    """Read one aspect's scores from a judge's run in FACE's layout."""
    scores: dict[Place, float] = {}
    for record in read_records(path, [["conv_id"]]):
        for place, given in _predictions(record):
            if aspect in given and place in scores:
                raise record.error(f"'{place[0]}' is scored twice. Keep one of the scores.")
            scores |= {place: given[aspect]} if aspect in given else {}
    if not scores:
        raise InputError(f"{path} has no score for the aspect {aspect}.")
    return scores


def _predictions(record: Record) -> Iterator[tuple[Place, dict[str, float]]]:
    key = record.id("conv_id")
    yield (key, None), _by_aspect(record, "dial_level_pred")
    for turn in record.records("turns"):
        yield (key, turn.whole_number("turn_ind")), _by_aspect(turn, "turn_level_pred")
