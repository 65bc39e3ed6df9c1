"""Lets a language model reword requests, and keeps only what passes a check."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from crs_assets.catalog.genres import genres_named
from crs_assets.catalog.graph import GENRE
from crs_assets.catalog.items import Catalog
from crs_assets.catalog.titles import is_any_named
from crs_assets.errors import CrsError
from crs_assets.llm.asking import LiveModel
from crs_assets.llm.prompts import Messages
from crs_assets.llm.protocol import Reply
from crs_assets.progress import Progress
from crs_assets.retrieval.conditions import ConditionReader

_SYSTEM = (
    "Say the user's request again in other words, as that person might. Keep every name, title, "
    "genre, period and claim as it is, even a wrong one. Add nothing, and do not answer it."
)


def prompts_for(requests: pl.DataFrame) -> list[Messages]:
    system = {"role": "system", "content": _SYSTEM}
    return [[system, {"role": "user", "content": text}] for text in requests["text"]]


def reworded(
    requests: pl.DataFrame, model: LiveModel, reader: ConditionReader, progress: Progress
) -> pl.DataFrame:
    replies = model.ask([prompt.copy for prompt in prompts_for(requests)], 1, progress)
    texts, notes = [], []
    for request, (_, reply) in zip(requests.to_dicts(), replies, strict=True):
        if reply.error:
            raise CrsError(f"Rewording {request['request_id']} failed: {reply.error}")
        fault = next(faults(request, reply, reader), None)
        texts.append(request["text"] if fault else " ".join((reply.text or "").split()))
        notes.append(f"template kept: {fault}" if fault else "reworded")
    return requests.with_columns(text=pl.Series(texts), wording=pl.Series(notes))


def faults(request: dict[str, Any], reply: Reply, reader: ConditionReader) -> Iterator[str]:
    """It compares the attributes that the two texts name, and does not ask what they mean."""
    old, new, catalog = request["text"], reply.text or "", reader.catalog
    if reply.status != "ok":
        yield f"the reply is {reply.status}"
    for condition in request["conditions"]:
        if not all(is_any_named([catalog.title(item)], new) for item in condition["via"]):
            yield "a title is lost"
        if not _keeps(condition, old, new):
            yield "a condition is lost"
    if _is_answered(request["answers"], old, new, catalog):
        yield "an answer is leaked"
    if reader.attributes_in(new) - reader.attributes_in(old):
        yield "an attribute is added"


def _keeps(condition: dict[str, Any], old: str, new: str) -> bool:
    value = condition["claimed"] or condition["value"]
    if condition["relation"] == GENRE:
        return bool(genres_named(new, [value]))
    return is_any_named([value], new) or not is_any_named([value], old)


def _is_answered(answers: list[str], old: str, new: str, catalog: Catalog) -> bool:
    titles = map(catalog.title, answers)
    return any(is_any_named([title], new) and not is_any_named([title], old) for title in titles)
