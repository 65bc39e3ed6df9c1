"""What the built-in systems share: the frame of their prompts, and words for how a reply read."""

from typing import Any

from crs_assets.llm.prompts import transcript

Request = dict[str, Any]
Messages = list[dict[str, str]]
Trace = list[dict[str, Any]]
_SYSTEM = "You assist a recommender. Reply in the form that is asked for, and add nothing."


def task_prompt(conversation: Messages, task: str) -> Messages:
    """Write a prompt that shows a conversation, and then sets a task."""
    user = f"{transcript(conversation)}\n\n{task}"
    return [{"role": "system", "content": _SYSTEM}, {"role": "user", "content": user}]


def outcome_of(n_read: int, n_wanted: int) -> str:
    """Name a step's outcome by how much of its reply could be read: ok, partial or malformed."""
    return "ok" if n_read >= n_wanted else "partial" if n_read else "malformed"


def plain_lines(text: str) -> list[str]:
    """Split a reply into lines, without bold type and with plain minus signs."""
    return text.replace("**", "").replace("−", "-").splitlines()
