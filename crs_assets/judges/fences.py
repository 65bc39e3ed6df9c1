"""Quotes a conversation for a prompt, so that nothing in it can pass for the prompt's own words.

Each message is one quoted line between two tags. Its text loses every character with which it could
end the quotation, start a line, write a tag or spell a model's special token.
"""

import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any

_LOOKALIKES = str.maketrans(
    dict.fromkeys("<\uff1c\ufe64\u25c1", "\u2039")
    | dict.fromkeys(">\uff1e\ufe65\u25b7", "\u203a")
    | dict.fromkeys('"\u201c\u201d\u201e\u201f\uff02', "'")
    | {"[": "(", "]": ")"}  # As in [INST].
)
_JOINERS = "\u200c\u200d"  # Persian, Indic scripts and emoji are written with them.
_SPEAKERS = {"user": "User", "assistant": "Bot"}
_TAKEOVER = "(So far a person has spoken for the bot. Judge only the bot's messages below.)"


def defused(text: str) -> str:
    """Put a text on one line, without brackets, double quotes or invisible characters."""
    line = " ".join(text.split()).translate(_LOOKALIKES)
    return "".join(
        each
        for each in line
        if each in _JOINERS or unicodedata.category(each) not in ("Cc", "Cf", "Cs", "Co")
    )


def fenced(
    messages: Sequence[Mapping[str, Any]], tag: str = "conversation", marks_context: bool = False
) -> str:
    """Write messages between two tags. With `marks_context`, a line says where the bot joined."""
    lines = [f'{_SPEAKERS[said["role"]]}: "{defused(said["content"])}"' for said in messages]
    by_people = [
        place
        for place, said in enumerate(messages)
        if said["role"] == "assistant" and said.get("is_context")
    ]
    if marks_context and by_people:
        lines.insert(by_people[-1] + 1, _TAKEOVER)
    return "\n".join([f"<{tag}>", *lines, f"</{tag}>"])
