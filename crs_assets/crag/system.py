"""CRAG (Zhu et al., WWW 2025): a language model with hints from collaborative filtering."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from crs_assets.systems import (
    LEADING_NUMBER,
    RATING_SCALE,
    judged,
    link_titles,
    numbered,
    outcome_of,
    plain_lines,
    task_prompt,
)

Messages = list[dict[str, str]]
Trace = list[dict[str, Any]]
N_RECOMMENDED = 20
_SAMPLES = "These are not suggestions, but show what kind of item to recommend:"
_RATING = re.compile(r"(?<![\w.+-])[-+]?[0-2](?![\w/]|\.\d)")
_VERDICT = re.compile(r"\b(yes|no)\b")
_YEAR = re.compile(r"\s*\(\d{4}\)$")


@dataclass
class Crag:
    """Links a conversation's titles, retrieves hints for them, and has a model recommend.

    `search` gives the hints, and must have scores, as EASE does. `k` is their number, and each of
    the steps has an option that turns it on or off. The `wording` "plain" leaves out the sentences
    that keep a model from commenting on each title.
    """

    citations = ("zhu2025crag",)

    llm: Any
    search: Any
    titles: Any
    k: int = 20
    link: bool = True
    retrieve: bool = True
    reflect: bool = True
    recommend: bool = True
    rerank: bool = True
    wording: str = "default"

    version = "2"
    takes_candidates = False

    def __post_init__(self) -> None:
        if not self.recommend and not (self.retrieve and self.k):
            raise ValueError("without `recommend`, the list is what is retrieved. Keep that on")
        if self.wording not in ("default", "plain"):
            raise ValueError(f"`wording` is default or plain, and not {self.wording!r}")

    def rank(self, request: dict[str, Any]) -> dict[str, Any]:
        messages, trace, is_cut_off = request["messages"], Trace(), False
        if self.link:
            attitudes = link_titles(self.llm, self.titles, messages, trace)
        else:
            attitudes = self.titles.attitudes(messages)
        known = {*attitudes, *request["mentioned"], *request["excluded"]}

        items: list[str] = []
        if self.retrieve and (k := request["n_candidates"] or self.k):
            welcome = [item for item, attitude in attitudes.items() if attitude >= 0]
            items = self.search.search(
                liked=welcome, k=k, exclude=known, min_score=0, step="retrieve"
            )
        if self.reflect and items:
            items = self._reflected(messages, items, trace)
        if self.recommend:
            items, is_cut_off = self._recommended(messages, items, known, trace)
        if self.rerank and len(items) > 1:
            items = self._reranked(messages, items, trace)
        return {"item_ids": items, "truncated": is_cut_off, "trace": trace}

    def _reflected(self, messages: Messages, hints: list[str], trace: Trace) -> list[str]:
        """Drop the hints that the model says do not fit."""
        titles = list(map(self.titles.title, hints))
        prompt = reflect_prompt(messages, titles, self._form("yes or no"))
        reply = self.llm.ask(prompt, step="reflect")
        verdicts = read_verdicts(reply.text, titles)
        trace.append(_by_item("reflect", verdicts, hints))
        return [item for at, item in enumerate(hints) if verdicts.get(at, 1)]

    def _recommended(
        self, messages: Messages, hints: list[str], known: set[str], trace: Trace
    ) -> tuple[list[str], bool]:
        """Give the new items that the model lists, and whether its list was cut off."""
        titles, task = list(map(self.titles.title, hints)), self._list_task(bool(hints))
        if not hints and not known and self.wording != "plain":
            # After a mere greeting, nothing else says what to recommend, and a model lists books.
            task = f"{_SAMPLES} {'; '.join(self.titles.samples)}\n\n{task}"
        prompt = recommend_prompt(messages, titles, task)
        reply = self.llm.ask(prompt, step="recommend")
        is_cut_off = reply.status == "truncated"
        lines = self.titles.listed(reply.text, is_cut_off)
        listed = dict.fromkeys(filter(None, lines))
        items = [item for item in listed if item not in known][:N_RECOMMENDED]
        outcome = outcome_of(len(lines) if listed else 0, N_RECOMMENDED)
        trace.append({"step": "recommend", "outcome": outcome, "item_ids": items})
        return items, is_cut_off

    def _form(self, verdict: str) -> str:
        """Give the sentence that keeps a line of a reply to a number and a verdict."""
        form = f" Write no title and no reason, only: number | {verdict}"
        return "" if self.wording == "plain" else form

    def _list_task(self, has_hints: bool) -> str:
        start = f"Write a numbered list of the {N_RECOMMENDED} best"
        if self.wording == "plain":
            return f"{start} new titles for the seeker."
        # Asked for new titles, a model takes that to mean recent ones.
        year = " with its year in brackets" if self.titles.have_years else ""
        use = "Start with the titles from that list that fit. " if has_hints else ""
        return (
            f"{start} titles for the seeker, other than those named in the conversation. {use}"
            f"Each line has one title{year}, and no comment. Repeat no title."
        )

    def _reranked(self, messages: Messages, items: list[str], trace: Trace) -> list[str]:
        """Order the items by the model's ratings. Ties keep their order."""
        titles = list(map(self.titles.title, items))
        reply = self.llm.ask(rerank_prompt(messages, titles, self._form("rating")), step="rerank")
        ratings = read_ratings(reply.text, titles)
        trace.append(_by_item("rerank", ratings, items))
        return [items[at] for at in sorted(range(len(items)), key=lambda at: -ratings.get(at, 0))]


def _by_item(step: str, values: dict[int, int], items: list[str]) -> dict[str, Any]:
    by_item = {item: values.get(at) for at, item in enumerate(items)}
    return judged(step, outcome_of(len(values), len(items)), by_item)


def reflect_prompt(conversation: Messages, titles: Sequence[str], form: str) -> Messages:
    return task_prompt(
        conversation,
        f"Candidates:\n{numbered(titles)}\n\nFor each candidate write a line with its number, and "
        f"then yes if it suits what the seeker wants, or no if it does not.{form}",
    )


def recommend_prompt(conversation: Messages, hints: Sequence[str], task: str) -> Messages:
    others = "People with this taste also liked these. Use those that fit, and add your own:"
    return task_prompt(conversation, "\n".join([others, *hints, "", task]) if hints else task)


def rerank_prompt(conversation: Messages, titles: Sequence[str], form: str) -> Messages:
    scale = RATING_SCALE.format("not at all", "perfectly")
    return task_prompt(
        conversation,
        f"Candidates:\n{numbered(titles)}\n\nFor each candidate write a line with its number, and "
        f"then how well it suits the seeker, as {scale}.{form}",
    )


def read_verdicts(text: str, titles: Sequence[str]) -> dict[int, int]:
    """Read the verdicts by place in `titles`: 1 for yes and 0 for no."""
    return {at: int(word == "yes") for at, word in _judged(text, titles, _VERDICT).items()}


def read_ratings(text: str, titles: Sequence[str]) -> dict[int, int]:
    return {at: int(rating) for at, rating in _judged(text, titles, _RATING).items()}


def _judged(text: str, titles: Sequence[str], verdict: re.Pattern[str]) -> dict[int, str]:
    """Read a verdict from each line, for the title that starts the line or else for its number."""
    forms = [(at, form.lower()) for at, t in enumerate(titles) for form in (t, _YEAR.sub("", t))]
    # "9 | no" judges the ninth title, and not the film 9.
    numbers = {str(number) for number in range(1, len(titles) + 1)}
    forms = [(at, form) for at, form in forms if form not in numbers]
    found: dict[int, str] = {}
    for line in plain_lines(text.lower()):
        number = LEADING_NUMBER.match(line)
        at, rest = (int(number[1]) - 1, line[number.end() :]) if number else (-1, line)
        quoted = [
            (len(form), place == at, place, after)
            for place, form in forms
            for start in (rest, line)
            if (after := _after(form, start)) is not None
        ]
        at, rest = max(quoted)[2:] if quoted else (at, rest)
        if 0 <= at < len(titles) and (said := verdict.search(rest)):
            found.setdefault(at, said[0])
    return found


def _after(title: str, line: str) -> str | None:
    start = re.match(rf"\W*{re.escape(title)}(?!\w)", line)
    return line[start.end() :] if start else None
