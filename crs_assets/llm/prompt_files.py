"""A prompt file: a YAML file of messages, each a sandboxed Jinja template."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, Literal

from jinja2 import Template, TemplateSyntaxError
from pydantic import Field

from crs_assets.core.settings.document import read_document, validated
from crs_assets.core.settings.fields import Section
from crs_assets.core.storage.files import hash_of_file
from crs_assets.errors import InputError, suggestion
from crs_assets.llm.prompts import Messages
from crs_assets.llm.templates import TemplateTooLarge, compiled, filled_in, variables_in

_WITHOUT_CANDIDATES = (
    " This pool has no candidates: put that part inside `{% if candidates %}`, or give the model "
    "`pools`."
)


@dataclass(frozen=True, eq=False)
class Variables:
    """The variables that a prompt has in one role, each with a sample of its value."""

    of_the_case: Mapping[str, Any]
    constant: Mapping[str, Any]

    @property
    def samples(self) -> dict[str, Any]:
        return {**self.of_the_case, **self.constant}


_TALK = {"conversation": "Seeker: Hi", "messages": [{"role": "user", "content": "Hi"}]}
_TITLES = ["Heat (1995)"]
OF_A_RANKER = Variables(
    _TALK | dict.fromkeys(("liked", "disliked", "rejected", "candidates"), _TITLES),
    {
        **{"n": 10, "is_next_turn": False, "has_hidden_targets": False},
        **{"item_kind": "film", "sample_titles": _TITLES, "titles_have_years": True},
        "catalog": {title: {"title": title} for title in _TITLES},
    },
)
OF_A_GENERATOR = Variables(_TALK | {"candidates": _TITLES, "task": "Suggest it."}, {"n": 1})
_WISH = {"wanted": {"genre": "Crime"}, "facts": "- genre: Crime"}
OF_A_USER = Variables(_TALK | _WISH | {"persona": {"name": "Ann"}}, {})
OF_ANY_ROLE = Variables(
    {**OF_A_RANKER.of_the_case, **OF_A_GENERATOR.of_the_case, **OF_A_USER.of_the_case},
    OF_A_RANKER.constant,
)


class _WrittenMessage(Section):
    role: Literal["system", "user", "assistant"]
    content: str


class _Written(Section):
    messages: Annotated[list[_WrittenMessage], Field(min_length=1)]
    answer_after: Annotated[str, Field(pattern=r"\S")] | None = None


@lru_cache(maxsize=64)  # A file is read for each cell that uses it.
def _checked(content: str, variables: Variables) -> tuple[Template, set[str]]:
    """Compile a template, and find its variables. Raises ValueError if it cannot serve."""
    try:
        template, used = compiled(content), variables_in(content)
    except TemplateSyntaxError as error:
        problem = f"line {error.lineno} of this template is wrong: {error.message}"
        raise ValueError(problem) from None
    for name in sorted(used - variables.samples.keys()):
        raise ValueError(f"there is no variable '{name}'. {suggestion(name, variables.samples)}")
    # A trial refuses an endless template before anything runs. Other errors may be the sample's.
    try:
        filled_in(template, variables.samples)
    except Exception as error:
        if isinstance(error, TemplateTooLarge):
            raise ValueError(f"this template is too large: {error}.") from None
    return template, used


@dataclass(frozen=True)
class PromptFile:
    path: Path
    templates: Sequence[tuple[str, Template]]
    """The role and the template of each message."""
    answer_after: str | None
    variables: frozenset[str]
    """The variables that its messages use."""

    @classmethod
    def read(cls, path: Path, variables: Variables = OF_ANY_ROLE) -> "PromptFile":
        """Read and check a prompt file. Each version of a file is compiled only once."""
        return cls._compiled(path, path.is_file() and hash_of_file(path), variables)

    @classmethod
    @lru_cache(maxsize=64)
    def _compiled(cls, path: Path, content_hash: str | bool, variables: Variables) -> "PromptFile":
        written = validated(_Written, document := read_document(path))
        templates, used = [], set[str]()
        for number, message in enumerate(written.messages):
            try:
                template, names = _checked(message.content, variables)
            except ValueError as error:
                raise document.error(("messages", number, "content"), str(error)) from None
            templates.append((message.role, template))
            used |= names
        if written.messages[-1].role != "user":
            raise document.error(("messages",), "the last message must be the user's.")
        if used.isdisjoint(variables.of_the_case):
            problem = "no message has a variable of the case, so all cases would get one prompt"
            raise document.error(("messages",), f"{problem}. Write one as {{{{ conversation }}}}.")
        return cls(path, templates, written.answer_after, frozenset(used))

    def fits(self, role: Variables) -> bool:
        return self.variables <= role.samples.keys()

    def messages(self, values: Mapping[str, Any], subject: str) -> Messages:
        """Fill in the templates. Dialogue text is passed as a value, never run as a template."""
        try:
            filled = [(role, filled_in(each, values).strip()) for role, each in self.templates]
        except Exception as error:  # A template can fail as any code can.
            lacks_candidates = "candidates" in self.variables and not values.get("candidates")
            hint = _WITHOUT_CANDIDATES if lacks_candidates else ""
            problem = f"{self.path} cannot be filled in for {subject}: {error}."
            raise InputError(problem + hint) from None
        return [{"role": role, "content": content} for role, content in filled if content]

    def answer_in(self, reply: str) -> str:
        """Return the text after the last `answer_after` marker, or "" if the reply lacks it."""
        if self.answer_after is None:
            return reply
        marker = self.answer_after.strip().replace("\uff1a", ":")  # The full-width colon.
        # Models set such a marker in bold, with its colon inside or outside.
        colon = r"[*_]*[:\uff1a]" if marker.endswith(":") else ""
        pattern = re.escape(marker.removesuffix(":")) + colon + r"(?:(?:\*\*|__)(?=\s|$))?"
        for place in (r"^[ \t#*_]*", ""):  # Inside a sentence it may be mere words.
            _, *after = re.split(place + pattern, reply, flags=re.IGNORECASE | re.MULTILINE)
            if after:
                return str(after[-1]).strip()
        return ""
