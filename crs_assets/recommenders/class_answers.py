"""What a class's `rank` may return: ids, text, or a dict of those with a trace."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from crs_assets.catalog.items import Catalog
from crs_assets.errors import suggestion
from crs_assets.llm.replies import total_cost
from crs_assets.recommenders.answers import answer_from
from crs_assets.recommenders.trace import DETAILS, SUMMARY, TracedStep, fields_of, with_trace
from crs_assets.study.components.queries import Query
from crs_assets.study.components.ranker import Answer

_KEYS = ("item_ids", "text", "trace", "truncated")


@dataclass
class ClassAnswer:
    """A class's checked answer to one request, or the `error` with which it failed."""

    item_ids: list[str] | None = None
    text: str | None = None
    is_truncated: bool = False
    steps: list[TracedStep] = field(default_factory=list)
    error: str | None = None

    def as_answer(self, query: Query, trial: int, catalog: Catalog) -> Answer:
        calls = {step.call_key: step.cost for step in self.steps if step.call_key}
        cost = total_cost(calls.values()) if self.steps else None
        if self.error is not None:
            answer = Answer(query.index, trial, "failed", error=self.error, cost=cost)
        else:
            answer = answer_from(query, trial, self.text, self.item_ids, catalog, cost)
        return answer._replace(
            text=answer.text if self.text is None else self.text,
            status="truncated" if self.is_truncated else answer.status,
            steps=fields_of(self.steps, SUMMARY),
            step_details=fields_of(self.steps, DETAILS),
        )


def listed_out(returned: Any) -> Any:
    """Turn any sequence of ids in what `rank` returned into a list. A generator runs only now."""
    if isinstance(returned, Mapping) and "item_ids" in returned:
        return {**returned, "item_ids": listed_out(returned["item_ids"])}
    is_list = isinstance(returned, Iterable) and not isinstance(returned, str | set | Mapping)
    return [str(item) for item in returned] if is_list else returned


def read_answer(returned: Any, steps: list[TracedStep], catalog: Catalog) -> ClassAnswer:
    """Check what `rank` returned. Raises ValueError, with words that can follow "returned"."""
    if isinstance(returned, str | list):
        returned = {"text" if isinstance(returned, str) else "item_ids": returned}
    if not isinstance(returned, Mapping) or returned.keys().isdisjoint(_KEYS):
        raise ValueError(f"{type(returned).__name__}, and not a list of ids or text")
    for key in (key for key in returned if key not in _KEYS):
        raise ValueError(f"the unknown key '{key}'. {suggestion(str(key), _KEYS).rstrip('.')}")
    item_ids, text = returned.get("item_ids"), returned.get("text")
    if item_ids is None and text is None:
        raise ValueError("neither `item_ids` nor `text`")
    if not isinstance(item_ids, list | None) or not isinstance(text, str | None):
        raise ValueError("`item_ids` that are not a list, or `text` that is not a string")
    for item in (item for item in item_ids or () if item not in catalog.position):
        raise ValueError(f"the id {item[:80]}, which is not in the catalogue")
    # A reply that is passed on may end in half a title.
    was_cut = item_ids is None and any(s.outcome == "truncated" and s.output == text for s in steps)
    try:
        steps = with_trace(steps, returned.get("trace"))
    except ValueError as what:
        raise ValueError(f"a trace with {what}") from None
    return ClassAnswer(item_ids, text, bool(returned.get("truncated", was_cut)), steps)
