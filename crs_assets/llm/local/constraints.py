"""Constraints on a local model's answer: a numbered list of candidates, or a JSON schema."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crs_assets.columns import LIST_LENGTH
from crs_assets.errors import CrsError

Tokenize = Callable[[list[str]], list[list[int]]]


def line_tokens(tokenize: Tokenize, number: int, titles: Sequence[str]) -> list[list[int]]:
    """Tokenize each title's line with its newline, so that none is a prefix of another."""
    return tokenize([f"{number}. {title}\n" for title in titles]) if titles else []


class TitleConstraint:
    """Tracks which tokens may come next in one numbered list of titles."""

    def __init__(self, titles: Sequence[str], tokenize: Tokenize) -> None:
        self.chosen: list[str] = []
        self._left, self._tokenize = list(titles), tokenize
        self._open: list[tuple[str, list[int]]] = []
        """Each title that the line can still become, with its tokens yet to come."""
        self._begin_line()

    @property
    def is_done(self) -> bool:
        return len(self.chosen) == LIST_LENGTH or not self._left

    @property
    def allowed(self) -> list[int]:
        return sorted({tokens[0] for _, tokens in self._open})

    def advance(self, token: int) -> None:
        self._open = [(title, tokens[1:]) for title, tokens in self._open if tokens[0] == token]
        if finished := [title for title, tokens in self._open if not tokens]:
            self.chosen.append(finished[0])
            self._left.remove(finished[0])
            self._begin_line()

    def _begin_line(self) -> None:
        lines = line_tokens(self._tokenize, len(self.chosen) + 1, self._left)
        self._open = list(zip(self._left, lines, strict=True))


_LAYOUT: Any = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}
# A keyword that no grammar can enforce, such as `uniqueItems`, is checked when the reply is read.
_LAYOUT |= {"lenient": True, "coerce_one_of": True}


class JsonConstraint:
    """Tracks which tokens may come next in one JSON text."""

    def __init__(self, schema: dict[str, Any], tokenizer: Any) -> None:
        from llguidance import LLMatcher

        grammar = LLMatcher.grammar_from_json_schema(schema, overrides=_LAYOUT)
        self._matcher = LLMatcher(_vocabulary_of(tokenizer), grammar, log_level=0)
        self.allowed = self._next_tokens()

    @property
    def is_done(self) -> bool:
        return self._matcher.is_stopped()

    def advance(self, token: int) -> None:
        self._matcher.consume_token(token)
        self.allowed = self._next_tokens()

    def _next_tokens(self) -> NDArray[np.int64]:
        """List the allowed tokens in an array, since inside a string they are nearly all."""
        if self._matcher.is_error():
            raise CrsError(f"The model cannot be held to the schema: {self._matcher.get_error()}")
        if forced := self._matcher.compute_ff_tokens():
            return np.array(forced[:1])
        bits = np.frombuffer(self._matcher.compute_bitmask(), np.uint8)
        return np.flatnonzero(np.unpackbits(bits, bitorder="little"))


def why_not_enforceable(schema: dict[str, Any]) -> str | None:
    """Give the reason if no grammar can be made of a schema, as of one that nothing fits."""
    from llguidance import LLMatcher

    grammar = LLMatcher.grammar_from_json_schema(schema, overrides=_LAYOUT)
    has_failed, messages = LLMatcher.validate_grammar_with_warnings(grammar)
    return f"The model cannot be held to the schema: {messages[0]}" if has_failed else None


@cache
def _vocabulary_of(tokenizer: Any) -> Any:
    from llguidance.hf import from_tokenizer

    return from_tokenizer(tokenizer)
