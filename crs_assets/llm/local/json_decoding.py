"""Holds a local model to a JSON schema."""

from functools import cache
from typing import Any

import numpy as np

from crs_assets.errors import CrsError

_LAYOUT: Any = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}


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

    def _next_tokens(self) -> list[int]:
        if self._matcher.is_error():
            raise CrsError(f"The model cannot be held to the schema: {self._matcher.get_error()}")
        if forced := self._matcher.compute_ff_tokens():
            return forced[:1]
        bits = np.frombuffer(self._matcher.compute_bitmask(), np.uint8)
        return list(np.flatnonzero(np.unpackbits(bits, bitorder="little")).tolist())


@cache
def _vocabulary_of(tokenizer: Any) -> Any:
    from llguidance.hf import from_tokenizer

    return from_tokenizer(tokenizer)
