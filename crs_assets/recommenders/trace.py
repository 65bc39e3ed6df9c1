"""The steps that a class takes on one case: its calls, its searches, and what it notes itself."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from crs_assets.columns import integer, number, text, texts
from crs_assets.core.storage.formats import Column

ASK, SEARCH, NOTE = "ask", "search", "note"


@dataclass
class TracedStep:
    """One step of one case. `SUMMARY` and `DETAILS` describe its fields."""

    step: str
    kind: str = NOTE
    used: str | None = None
    outcome: str = "ok"
    input: str | None = None
    output: str | None = None
    item_ids: list[str] = field(default_factory=list)
    values: list[int | None] = field(default_factory=list)
    notes: str | None = None
    call_key: str | None = None
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    latency: float | None = None
    cost: float | None = 0.0


SUMMARY = {
    "step": text("The name that the class gave the step, or else ask or search"),
    "outcome": text("The reply's status, such as ok or failed, or what the class's trace says"),
    "call_key": text("The key of the step's call in ledger.calls"),
    "item_ids": texts("The items that the step found or judged"),
    "values": Column(
        pl.List(pl.Int64), "A whole number for each of those items, if the class gives any"
    ),
}
DETAILS = {
    "kind": text("ask, search, or note for a step that only the class's trace has"),
    "used": text("The key of the model or pool that took the step"),
    "input": text("The prompt's last message, or the arguments of the search as JSON"),
    "output": text("The reply's text and tool calls"),
    "notes": text("Whatever else the class's trace says of the step, as JSON"),
    "prompt_tokens": integer("Tokens read"),
    "completion_tokens": integer("Tokens written"),
    "latency": number("Seconds that the call took when it was made"),
    "cost": number("Price of the call in US dollars; null if unknown"),
}


def fields_of(steps: Sequence[TracedStep], names: Iterable[str]) -> list[dict[str, Any]] | None:
    """Give these fields of each step, or None for a case without steps."""
    return [{name: getattr(step, name) for name in names} for step in steps] or None


def with_trace(steps: Sequence[TracedStep], trace: Any) -> list[TracedStep]:
    """Add the `trace` that a class returned to the steps that its handles recorded.

    The first entry with some name describes the first recorded step of that name, and so on. An
    entry that describes none is a step of its own, which follows that of the entry before it.
    Raises ValueError for an entry of the wrong form.
    """
    merged, undescribed, place = list(steps), list(steps), 0
    entries = [] if trace is None else trace if isinstance(trace, list | tuple) else [trace]
    for entry in entries:
        notes = dict(entry) if isinstance(entry, Mapping) else {"note": entry}
        name = str(notes.pop("step", "trace"))
        if step := next((step for step in undescribed if step.step == name), None):
            undescribed = [other for other in undescribed if other is not step]
            place = next(at for at, other in enumerate(merged) if other is step) + 1
        else:
            is_named = isinstance(entry, Mapping) and "step" in entry
            place = place if is_named else len(merged)
            merged.insert(place, step := TracedStep(name))
            place += 1
        _describe(step, notes)
    return merged


def _describe(step: TracedStep, notes: dict[Any, Any]) -> None:
    step.outcome = str(notes.pop("outcome", step.outcome))
    if (items := notes.pop("item_ids", None)) is not None:
        if isinstance(items, str) or not isinstance(items, Iterable):
            raise ValueError("`item_ids` that are not a list")
        step.item_ids = list(map(str, items))
        step.values = [None] * len(step.item_ids)
        if _are_whole_numbers(notes.get("values"), len(step.item_ids)):
            step.values = list(notes.pop("values"))
    step.notes = as_json(notes) if notes else None


def _are_whole_numbers(values: Any, length: int) -> bool:
    """Whether values fit the column `values`. Any others stay among the notes."""
    if not isinstance(values, list) or len(values) != length:
        return False
    return all(value is None or (type(value) is int and abs(value) < 2**63) for value in values)


def as_json(value: Any) -> str:
    """Write a value as JSON. An array becomes a list, and any other object its text."""
    try:
        return json.dumps(value, ensure_ascii=False, default=_plain)
    except TypeError as error:
        raise ValueError(f"an entry that cannot be stored as JSON: {error}") from None


def _plain(value: Any) -> Any:
    if isinstance(value, set | frozenset):
        return sorted(map(str, value))
    return value.tolist() if hasattr(value, "tolist") else str(value)
