"""Has a language model list a conversation's titles, and links them to the catalogue's items."""

import re
from typing import Any

from crs_assets.llm.prompts import numbered
from crs_assets.systems.prompting import Messages, Trace, outcome_of, plain_lines, task_prompt

RATING_SCALE = "a whole number from -2 ({}) to 2 ({})"
LEADING_NUMBER = re.compile(r"\W*(\d{1,3})\b[.):-]?")
_MARKER = re.compile(r"\s*(?:[-*•]\s|\d+[.)]\s)?\s*")
_ATTITUDE = r"\s*\(?([-+]?[0-2])\b(?![.,]?\d).*"
_AFTER_A_BAR = re.compile(rf"([^|]*?\S)\s*\|{_ATTITUDE}")
"""The form that is asked for. It is tried first, since "Toy Story 1, 2 | -2" fits the next too."""
_AFTER_A_MARK = re.compile(rf"(.*?\S)\s*(?:[|:,;=\t]|\s[-–—]\s){_ATTITUDE}")
_ECHO = re.compile(r"\W*(?:none|title)\W*|[-:\s]+", re.IGNORECASE)
"""What a model writes in a title's place: the prompt's own words, or the rule of a table."""
_NONE = re.compile(r"\W*none\W*\d?\W*", re.IGNORECASE)


def link_titles(llm: Any, titles: Any, conversation: Messages, trace: Trace) -> dict[str, int]:
    """Find the items that a conversation names, each with the seeker's attitude from -2 to 2.

    The step `link` lists the titles. Where a title may mean several items, a step `match` lets the
    model choose. Each step adds its entry to `trace`.
    """
    reply = llm.ask(link_prompt(conversation), step="link")
    # A line without an attitude may be any remark, unless it is plainly a title.
    mentions = {
        written: attitude
        for written, attitude in dict(read_mentions(reply.text)).items()
        if attitude is not None or titles.link(written)
    }
    attitudes, disputes = {}, []
    for written, attitude in mentions.items():
        options, is_sure = titles.options(written)
        if is_sure:
            attitudes[options[0]] = attitude or 0
        elif options:
            disputes.append((written, options, attitude or 0))
    names_none = not mentions and says_none(reply.text)
    is_whole = reply.status == "ok" and None not in mentions.values()
    outcome = outcome_of(len(mentions), len(mentions) + (not is_whole) or 1)
    trace.append(judged("link", "ok" if names_none else outcome, attitudes))

    for written, options, attitude in disputes:
        prompt = choice_prompt(conversation, written, list(map(titles.title, options)))
        number = read_choice(llm.ask(prompt, step="match").text, len(options))
        chosen = {options[number - 1]: attitude} if number else {}
        trace.append(judged("match", "malformed" if number is None else "ok", chosen))
        attitudes |= chosen
    return attitudes


def judged(step: str, outcome: str, values: dict[str, Any]) -> dict[str, Any]:
    """Make a trace's entry for a step that gave each of some items a value."""
    return {"step": step, "outcome": outcome, "item_ids": [*values], "values": [*values.values()]}


def link_prompt(conversation: Messages) -> Messages:
    return task_prompt(
        conversation,
        "List every title that is named above, one on each line, as: title | attitude\n"
        f"The attitude is the seeker's, {RATING_SCALE.format('hates it', 'loves it')}, or 0 if the "
        "seeker does not say. If no title is named, write NONE.",
    )


def choice_prompt(conversation: Messages, written: str, titles: list[str]) -> Messages:
    question = f'Which of these does "{written}" stand for above?\n{numbered(titles)}'
    return task_prompt(conversation, f"{question}\n\nWrite its number, or 0 if it is none of them.")


def read_mentions(text: str) -> list[tuple[str, int | None]]:
    """Parse a reply into titles, each with its attitude if the line has one."""
    lines = (_MARKER.sub("", line, 1).strip("| ") for line in plain_lines(text))
    matches = (
        (line, _AFTER_A_BAR.fullmatch(line) or _AFTER_A_MARK.fullmatch(line))
        for line in filter(None, lines)
    )
    mentions = (
        (m[1], int(m[2])) if m else (line.partition("|")[0].strip(), None) for line, m in matches
    )
    return [(title, attitude) for title, attitude in mentions if not _ECHO.fullmatch(title)]


def says_none(text: str) -> bool:
    """Whether a line of a reply is NONE, which a model may follow with an attitude."""
    return any(map(_NONE.fullmatch, plain_lines(text)))


def read_choice(text: str, n_options: int) -> int | None:
    number = LEADING_NUMBER.match(text)
    return int(number[1]) if number and int(number[1]) <= n_options else None
