"""Sliding-window reranking (Sun et al., EMNLP 2023), which lets a small model order a long pool."""

import re
from typing import Any

from crs_assets.systems.prompting import Request, outcome_of, task_prompt

_TASK = (
    "Candidates:\n{candidates}\n\nOrder all {n} candidates by how well they suit the seeker, the "
    "best first. Write only their numbers, each in square brackets, with > between them."
)
_IN_BRACKETS = re.compile(r"\[(\d{1,4})\]")
_ONLY_NUMBERS = re.compile(r"[\d\s,>\[\].]+")


class SlidingWindow:
    """Orders a few candidates at a time, from the pool's end to its start, so the best move up.

    Args:
        llm: the model that orders each window.
        titles: the catalogue's titles, which the study gives.
        window: how many candidates one prompt shows.
        stride: how far the window moves. The best `window - stride` are carried along.
    """

    citations = ("sun2023reranking",)
    version = "1"
    takes_candidates = True

    def __init__(self, llm: Any, titles: Any, window: int = 20, stride: int = 10) -> None:
        if not 0 < stride < window:
            raise ValueError("`stride` must be at least 1, and less than `window`")
        self.llm, self.titles, self.window, self.stride = llm, titles, window, stride

    def rank(self, request: Request) -> dict[str, Any]:
        items, trace = list(request["candidates"]), []
        ends = range(len(items), max(self.window - self.stride, 1), -self.stride)
        for end in ends or ([len(items)] if len(items) > 1 else []):
            start = max(0, end - self.window)
            shown = items[start:end]
            lines = (f"[{n}] {self.titles.title(item)}" for n, item in enumerate(shown, 1))
            task = _TASK.format(candidates="\n".join(lines), n=len(shown))
            reply = self.llm.ask(task_prompt(request["messages"], task), step="rerank")
            ordered = [shown[place] for place in read_order(reply.text, len(shown))]
            items[start:end] = ordered + [item for item in shown if item not in ordered]
            outcome = outcome_of(len(ordered), len(shown))
            trace.append({"step": "rerank", "outcome": outcome, "item_ids": ordered})
        return {"item_ids": items, "trace": trace}


def read_order(text: str, n_shown: int) -> list[int]:
    """Read the places, from 0, of the candidates that a reply names, each once."""
    is_plain = _ONLY_NUMBERS.fullmatch(text) and not _IN_BRACKETS.search(text)
    numbers = map(int, re.findall(r"\d{1,4}", text) if is_plain else _IN_BRACKETS.findall(text))
    return [number - 1 for number in dict.fromkeys(numbers) if 1 <= number <= n_shown]
