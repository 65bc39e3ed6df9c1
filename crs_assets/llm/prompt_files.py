"""A prompt of the user's own: a YAML file of messages, each a sandboxed Jinja template."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from jinja2 import StrictUndefined, Template, TemplateSyntaxError, meta
from jinja2.sandbox import ImmutableSandboxedEnvironment
from pydantic import AfterValidator, Field, model_validator

from crs_assets.catalog.items import Catalog
from crs_assets.components.queries import Query
from crs_assets.errors import InputError, suggestion
from crs_assets.llm.prompts import Messages, spoken_lines
from crs_assets.settings.document import read_document
from crs_assets.settings.fields import Section, invalid_at
from crs_assets.settings.validation import validated

VARIABLES = ("conversation", "messages", "liked", "disliked", "candidates", "n")
_WITHOUT_CANDIDATES = (
    " This pool has no candidates: put that part inside `{% if candidates %}`, or give the model "
    "`pools`."
)


def _printed(value: Any) -> Any:
    """Print a list of titles as a person would write it, and never the word None."""
    if value is None:
        raise ValueError("it prints a value that is none")
    is_titles = isinstance(value, list) and all(isinstance(each, str) for each in value)
    return "; ".join(value) if is_titles else value


_JINJA = ImmutableSandboxedEnvironment(
    undefined=StrictUndefined, finalize=_printed, trim_blocks=True, lstrip_blocks=True
)


def _variables_in(content: str) -> set[str]:
    return meta.find_undeclared_variables(_JINJA.parse(content))


def _template(content: str) -> str:
    try:
        unknown = sorted(_variables_in(content) - {*VARIABLES})
    except TemplateSyntaxError as error:
        raise ValueError(
            f"line {error.lineno} of this template is wrong: {error.message}"
        ) from None
    if unknown:
        raise ValueError(
            f"there is no variable '{unknown[0]}'. {suggestion(unknown[0], VARIABLES)}"
        )
    return content


class _Message(Section):
    role: Literal["system", "user", "assistant"]
    content: Annotated[str, AfterValidator(_template)]


class _Written(Section):
    messages: Annotated[list[_Message], Field(min_length=1)]
    answer_after: Annotated[str, Field(pattern=r"\S")] | None = None

    @model_validator(mode="after")
    def _is_a_question(self) -> Self:
        if self.messages[-1].role != "user":
            raise invalid_at(("messages",), "the last message must be the user's")
        if not any(_variables_in(message.content) - {"n"} for message in self.messages):
            problem = "no message has a variable of the case, so all cases would get one prompt"
            raise invalid_at(("messages",), f"{problem}. Write one as {{{{ conversation }}}}")
        return self


@dataclass(frozen=True)
class PromptFile:
    path: Path
    templates: Sequence[tuple[str, Template]]
    """The role and the template of each message."""
    answer_after: str | None
    shows_candidates: bool

    @classmethod
    def read(cls, path: Path) -> Self:
        written = validated(_Written, read_document(path))
        templates = [(each.role, _JINJA.from_string(each.content)) for each in written.messages]
        shows = any("candidates" in _variables_in(each.content) for each in written.messages)
        return cls(path, templates, written.answer_after, shows)

    def messages(
        self, query: Query, catalog: Catalog, candidates: list[str] | None, length: int
    ) -> Messages:
        """Fill in the templates. What people said is only ever a value, and never a template."""
        values = {
            "conversation": "\n".join(spoken_lines(query.messages)),
            "messages": query.messages,
            "liked": list(map(catalog.title, query.liked)),
            "disliked": list(map(catalog.title, query.disliked)),
            "candidates": candidates,
            "n": length,
        }
        try:
            filled = [(role, template.render(values).strip()) for role, template in self.templates]
        except Exception as error:  # A template can fail as any code can.
            hint = _WITHOUT_CANDIDATES * (candidates is None and self.shows_candidates)
            raise InputError(
                f"{self.path} cannot be filled in for dialogue {query.name}: {error}.{hint}"
            ) from None
        return [{"role": role, "content": content} for role, content in filled if content]

    def answer_in(self, reply: str) -> str:
        """Take what follows the last marker. A reply that never gets that far has no answer."""
        if self.answer_after is None:
            return reply
        marker = self.answer_after.strip()
        # Models set such a marker in bold, with its colon inside or outside.
        colon = r"[*_]*:" if marker.endswith(":") else ""
        pattern = re.escape(marker.removesuffix(":")) + colon + r"(?:(?:\*\*|__)(?=\s|$))?"
        for place in (r"^[ \t#*_]*", ""):  # Inside a sentence it may be mere words.
            _, *after = re.split(place + pattern, reply, flags=re.IGNORECASE | re.MULTILINE)
            if after:
                return str(after[-1]).strip()
        return ""
