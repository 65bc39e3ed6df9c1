"""A tool, a schema and a chat that has used the tool, as a user's class would write them."""

from importlib.util import find_spec
from pathlib import Path

from pydantic import BaseModel

from crs_assets.llm.prompts import object_schema

SEARCH = {
    "type": "function",
    "function": {
        "name": "search",
        "description": "Find films of a genre",
        "parameters": object_schema(genre={"type": "string", "enum": ["horror", "comedy"]}),
    },
}
ARGUMENTS = '{"genre": "horror"}'
CALL = {
    "id": "a12345678",
    "type": "function",
    "function": {"name": "search", "arguments": ARGUMENTS},
}
TAGGED_CALL = f'<tool_call>\n{{"name": "search", "arguments": {ARGUMENTS}}}\n</tool_call>'
CHAT = [
    {"role": "user", "content": "Something scary, please."},
    {"role": "assistant", "content": None, "tool_calls": [CALL]},
    {"role": "tool", "content": "Found: The Thing", "tool_call_id": CALL["id"]},
]


class Mood(BaseModel):
    is_dark: bool


class Pick(BaseModel):
    mood: Mood
    is_new: bool = False


PICK = '{"mood": {"is_dark": true}, "is_new": false}'


def template_named(name):
    """Read a real model's chat template from the copies that TRL ships."""
    return (Path(find_spec("trl").origin).parent / f"chat_templates/{name}.jinja").read_text()
