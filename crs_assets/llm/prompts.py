"""Messages for language models: their parts, an archive's prompts, and limits on the answer.

An answer may be limited to a number of tokens, to some titles, or to a JSON schema.
"""

import json
import re
from collections.abc import Sequence
from math import ceil
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from crs_assets.catalog.items import Catalog
from crs_assets.catalog.titles import title_key
from crs_assets.columns import CASE, LIST_LENGTH, flag, text
from crs_assets.core.readers.files import json_lines, record_at
from crs_assets.core.settings.fields import Locate
from crs_assets.core.storage.formats import Table
from crs_assets.errors import InputError
from crs_assets.llm.schemas import is_strict
from crs_assets.study.components.queries import Query
from crs_assets.study.sections import ArchivedPrompts

Messages = list[dict[str, Any]]
"""Messages in OpenAI's layout. One that only calls tools has None for its content."""
Tools = list[dict[str, Any]]
"""The tools that a model may call, in OpenAI's layout."""

_POOL_SYSTEM = (
    "You are a recommender. Reply with titles only, one on each line, the best first. "
    "Copy every title exactly from the candidates."
)
_SPEAKERS = {"user": "Seeker", "assistant": "Recommender"}
_CANDIDATE_SLOT, _COUNT_SLOT = "{relevant_movie_titles}", "{n_recommendations}"
PROMPTS = Table(
    "prompts",
    "The wording for each case. Candidates go between head and tail, one a line.",
    {
        **CASE,
        "with_pool": flag("Whether this is the wording for a pool, or for zero-shot"),
        "system": text("The system message"),
        "head": text("The user message up to the candidates"),
        "tail": text("The user message after the candidates"),
    },
)


def render(wording: dict[str, Any], candidates: Sequence[str] | None) -> Messages:
    """Write the messages for one row of the table `prompts`, with these candidates."""
    user = wording["head"] + "\n".join(candidates or ()) + wording["tail"]
    return [{"role": "system", "content": wording["system"]}, {"role": "user", "content": user}]


def numbered(titles: Sequence[str]) -> str:
    """Write titles as the numbered list that the built-in wording asks for."""
    return "\n".join(f"{number}. {title}" for number, title in enumerate(titles, 1))


def spoken_lines(messages: Messages) -> list[str]:
    return [f"{_SPEAKERS[turn['role']]}: {turn['content']}" for turn in messages]


def transcript(messages: Messages) -> str:
    return "\n".join(["Conversation:", *spoken_lines(messages)])


def archived_prompts(
    queries: Sequence[Query], files: ArchivedPrompts, locate: Locate
) -> pl.DataFrame:
    dialogue_ids = [query.dialogue_id for query in queries]
    zero_shot = _templates(locate(files.zero_shot), dialogue_ids, n_slots=0)
    with_pool = _templates(locate(files.with_pool), dialogue_ids, n_slots=1)
    system = _system_message(locate(files.zero_shot_messages))
    rows = []
    for query, (whole,), (head, tail) in zip(queries, zero_shot, with_pool, strict=True):
        rows.append(prompt_row(query.index, False, system, whole, ""))
        rows.append(prompt_row(query.index, True, _POOL_SYSTEM, head, tail))
    return PROMPTS.frame(rows)


def prompt_row(index: int, with_pool: bool, system: str, head: str, tail: str) -> dict[str, Any]:
    return dict(zip(PROMPTS.columns, (index, with_pool, system, head, tail), strict=True))


def _templates(path: Path, dialogue_ids: list[str], n_slots: int) -> list[list[str]]:
    """Read each dialogue's archived prompt, split where the candidates go.

    A prompt is not used as a format string, since people type braces.
    """
    pieces = {}
    for line, record in json_lines(path):
        with record_at(path, line):
            text = record["prompt"].replace(_COUNT_SLOT, str(LIST_LENGTH))
            if n_slots and _CANDIDATE_SLOT not in text:
                raise ValueError(f"the prompt lacks the slot {_CANDIDATE_SLOT}")
            pieces[str(record["dialogue_id"])] = text.split(_CANDIDATE_SLOT, n_slots)
    if missing := [dialogue_id for dialogue_id in dialogue_ids if dialogue_id not in pieces]:
        raise InputError(
            f"{path} has no prompt for dialogue {missing[0]}. "
            "Set `prompts: null` in the study to use the built-in wording."
        )
    return [pieces[dialogue_id] for dialogue_id in dialogue_ids]


def _system_message(path: Path) -> str:
    """Read the system message and nothing else, since each row ends by listing the targets."""
    for line, record in json_lines(path):
        with record_at(path, line):
            return str({turn["role"]: turn["content"] for turn in record["messages"]}["system"])
    raise InputError(f"{path}: it holds no messages.")


USUAL_ALLOWANCE = 256
_BYTES_IN_A_TOKEN = 3
_TOKENS_AROUND_A_TITLE = 6  # Its number and the line's end, or JSON's marks.
_HEADROOM = 2  # For a preamble, bold type, JSON's keys, and titles longer than the mean.


def allowance_for(length: int, catalog: Catalog) -> int:
    """Choose `max_tokens` for a list of `length` titles from this catalogue.

    The number is part of a call's key, so it is rounded up to a multiple of `USUAL_ALLOWANCE`,
    which an edit of the catalogue seldom changes.
    """
    mean_bytes = sum(len(title.encode()) for title in catalog.titles) / len(catalog.titles)
    needed = length * (mean_bytes / _BYTES_IN_A_TOKEN + _TOKENS_AROUND_A_TITLE)
    if length <= LIST_LENGTH and needed <= USUAL_ALLOWANCE:
        return USUAL_ALLOWANCE
    return USUAL_ALLOWANCE * ceil(max(length / LIST_LENGTH, _HEADROOM * needed / USUAL_ALLOWANCE))


CONSTRAINED, LIKELIHOOD, STRUCTURED = "constrained", "likelihood", "structured"
TOOLS, SCHEMA = "tools", "schema"
"""The roles of the turns that carry the tools and the schema of a user's class."""
PROBABILITIES = {"role": "probabilities", "content": "of the first token"}
"""The turn that no model reads, by which a prompt asks how likely each first token was."""
ANY_TITLES = [{"role": "user", "content": "Write a numbered list of titles."}]
"""The neutral prompt with which `decoding: likelihood` compares a case's prompt."""
_JSON_STRING = re.compile(r'("(?:[^"\\]|\\.)*")|".*', re.DOTALL)  # Or one that is cut off.
_NUMBERED_LINE = re.compile(r"^\d+\. (.*)$", re.MULTILINE)


class Choices(NamedTuple):
    """The titles that an answer may list, and the decoding that enforces them."""

    decoding: str
    titles: list[str]
    schema: dict[str, Any] | None = None
    """In place of titles, the JSON schema that the answer must fit."""


def with_choices(messages: Messages, decoding: str, titles: Sequence[str]) -> Messages:
    """Append the allowed titles as a turn that no model reads, so the call's key covers them."""
    return [*messages, {"role": decoding, "content": "\n".join(sorted(titles))}]


def with_schema(messages: Messages, schema: dict[str, Any]) -> Messages:
    """Append a JSON schema as a turn that no model reads, so the call's key covers it."""
    return [*messages, {"role": STRUCTURED, "content": json.dumps(schema)}]


class PromptParts(NamedTuple):
    """A prompt's messages, and what the turns that no model reads say."""

    messages: Messages
    tools: Tools
    choices: Choices | None


def split_prompt(prompt: Messages) -> PromptParts:
    messages, choices = split_choices(prompt)
    if messages[-1]["role"] != TOOLS:
        return PromptParts(messages, [], choices)
    return PromptParts(messages[:-1], json.loads(messages[-1]["content"]), choices)


def wants_probabilities(prompt: Messages) -> bool:
    return prompt[-1] == PROBABILITIES


def split_choices(messages: Messages) -> tuple[Messages, Choices | None]:
    *turns, last = messages
    if wants_probabilities(messages):
        return turns, None
    if last["role"] in (STRUCTURED, SCHEMA):
        return turns, Choices(last["role"], [], json.loads(last["content"]))
    if last["role"] not in (CONSTRAINED, LIKELIHOOD):
        return messages, None
    return turns, Choices(last["role"], list(filter(None, last["content"].split("\n"))))


def response_format(choices: Choices) -> dict[str, Any]:
    if choices.schema is None:
        form = {"name": "ranking", "strict": True, "schema": _list_of(choices.titles)}
    else:
        strict = choices.decoding == STRUCTURED or is_strict(choices.schema)
        form = {"name": "form", "strict": strict, "schema": choices.schema}
    return {"type": "json_schema", "json_schema": form}


def _list_of(titles: list[str]) -> dict[str, Any]:
    """Make the JSON schema of a list of these titles.

    Servers do not take `uniqueItems`, so this cannot rule out a repeat.
    """
    length = min(LIST_LENGTH, len(titles))
    listed = {"type": "array", "items": {"type": "string", "enum": titles}}
    return object_schema(titles=listed | {"minItems": length, "maxItems": length})


def object_schema(**fields: Any) -> dict[str, Any]:
    """Make the JSON schema of an object that has exactly these fields."""
    closed = {"required": list(fields), "additionalProperties": False}
    return {"type": "object", "properties": fields, **closed}


def keeps_to(choices: Choices, text: str, is_cut_off: bool) -> bool:
    """Whether a server's answer obeys `response_format`. An empty answer counts as obeying."""
    # Some servers keep to a list of values only as far as capitals go.
    allowed = set(map(title_key, choices.titles))
    if not choices.schema and not allowed.issuperset(map(title_key, chosen_titles(text))):
        return False
    if is_cut_off or not text.strip():
        return text.lstrip()[:1] in ("{", "")
    try:
        written = json.loads(text)
    except ValueError:
        return False
    if choices.schema:
        from jsonschema import Draft202012Validator

        return bool(Draft202012Validator(choices.schema).is_valid(written))
    return bool(written == {"titles": chosen_titles(text)})


def chosen_titles(text: str) -> list[str]:
    """Read the titles in a server's JSON, even if cut off, or in a local model's numbered list."""
    if not text.lstrip().startswith("{"):
        return _NUMBERED_LINE.findall(text)
    try:
        return [json.loads(item, strict=False) for item in _JSON_STRING.findall(text)[1:] if item]
    except ValueError:
        return []
