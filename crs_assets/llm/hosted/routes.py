"""Reaching a served model: LiteLLM and its table of models, the address, and the key."""

import copy
import logging
import os
import re
import warnings
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any

from crs_assets.core.network import has_socks_proxy, keep_loopback_direct
from crs_assets.core.storage.files import hash_of
from crs_assets.errors import InputError
from crs_assets.llm.prompts import Messages

_ROUTE_IN_A_NAME = re.compile("/(converse|invoke|responses|gpt5_series|o_series)/")
_token_counts: dict[str, int] = {}


@cache
def litellm() -> Any:
    os.environ.setdefault("LITELLM_LOCAL_MODEL_COST_MAP", "True")
    os.environ.setdefault("LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS", "True")
    os.environ.setdefault("LITELLM_MODE", "PRODUCTION")  # Or it looks for a .env of its own.
    keep_loopback_direct()
    import litellm as module

    module.suppress_debug_info = True
    module.disable_aiohttp_transport = has_socks_proxy()  # Only httpx speaks SOCKS.
    module.drop_params = False  # A setting that a model refuses must never be dropped silently.
    logging.getLogger("LiteLLM").disabled = True  # Its messages can quote a key.
    warnings.filterwarnings("ignore", ".*`ReadOnly` qualifier", module="pydantic")
    return module


def estimate_tokens(messages: Messages) -> int:
    """Count tokens with OpenAI's cl100k tokenizer, whatever the model.

    Counts are cached, since many models get the same prompts.
    """
    key = hash_of(messages)
    if key not in _token_counts:
        _token_counts[key] = litellm().token_counter(model="gpt-4", messages=messages)
    return _token_counts[key]


@cache
def listing(*names: str) -> dict[str, Any]:
    """Return LiteLLM's entry for the first of these model names that it knows, or else {}."""
    table = litellm().model_cost
    for name in (_ROUTE_IN_A_NAME.sub("/", name, 1) for name in names):
        provider, _, bare = name.partition("/")
        if name in table:
            return {**table[name], "name": name}
        if str(table.get(bare, {}).get("litellm_provider")).startswith(provider):
            return {**table[bare], "name": bare}
    return {}


_SECRET_NAME = re.compile("KEY|TOKEN|SECRET|PASSWORD")
_SHORTEST_SECRET = 8
_PLUMBING = ("organization",)
"""Options that say how to reach a provider, and are no field of a request."""


@dataclass(frozen=True)
class Route:
    model: str
    """The model's name, as LiteLLM writes it."""
    api_base: str | None = None
    key_variable: str | None = None
    is_openai_style: bool = False
    """Whether the user chose the server, which then gets no provider's key by default."""
    options: dict[str, Any] = field(default_factory=dict)

    @property
    def key(self) -> str | None:
        return key_in(self.key_variable)

    @property
    def arguments(self) -> dict[str, Any]:
        key = self.key or ("no-key" if self.is_openai_style else None)
        return {**self.options, "model": self.model, "api_base": self.api_base, "api_key": key}

    def mapped(self, **settings: Any) -> dict[str, Any]:
        """Have LiteLLM turn these settings and the options into the provider's request fields."""
        name, provider = self.name_and_provider
        options = {k: v for k, v in self.options.items() if k not in _PLUMBING}
        fields = copy.deepcopy(options) | settings
        return dict(
            litellm().get_optional_params(model=name, custom_llm_provider=provider, **fields)
        )

    @cached_property
    def may_reach_openai(self) -> bool:
        """Whether OpenAI's rules for a request may apply. A gateway can hide it under any name."""
        name, provider = self.name_and_provider
        is_resold = provider != "hosted_vllm" and name.startswith("openai/")
        return is_resold or provider in ("openai", "azure", "litellm_proxy")

    @property
    def name_and_provider(self) -> tuple[str, str]:
        try:
            name, provider, *_ = litellm().get_llm_provider(self.model)
        except litellm().BadRequestError:
            raise InputError(
                f"LiteLLM knows no provider of '{self.model}'. Write it as provider/name, or "
                "as openai/name with `api_base` or LITELLM_ENDPOINT for a server of your own."
            ) from None
        return name, provider


def key_in(variable: str | None) -> str | None:
    return os.environ.get(variable or "", "").strip() or None


def known_secrets(key: str | None = None) -> list[str]:
    """List this key and the environment's secrets, longest first, but none as short as a word."""
    named = (value.strip() for name, value in os.environ.items() if _SECRET_NAME.search(name))
    found = {value for value in (*named, key or "") if len(value) >= _SHORTEST_SECRET}
    return sorted(found, key=len, reverse=True)


def redacted(text: str, secrets: Iterable[str | None]) -> str:
    """Strike secrets from a server's text, in which they are often quoted."""
    for secret in filter(None, secrets):
        text = text.replace(secret, "[key]")
    return text


def with_version(address: str) -> str:
    has_version = re.search(r"/v\d+[a-z0-9]*(/|$)", address.partition("//")[2])
    return address if has_version else f"{address}/v1"
