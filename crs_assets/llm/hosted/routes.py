"""Where a served model's requests go, and with which key."""

import os
import re
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from crs_assets.errors import InputError
from crs_assets.settings.fields import server_address

if TYPE_CHECKING:
    from crs_assets.llm.hosted.litellm_backend import LitellmSpec

_GATEWAY, _GATEWAY_KEY = "LITELLM_ENDPOINT", "LITELLM_API_KEY"
_OPENAI_STYLE = ("openai/", "litellm_proxy/")
_SECRET_NAME = re.compile("KEY|TOKEN|SECRET|PASSWORD")
_SHORTEST_SECRET = 8


@dataclass(frozen=True)
class Route:
    model: str
    """The model's name, as LiteLLM writes it."""
    api_base: str | None = None
    key_variable: str | None = None
    is_openai_style: bool = False
    """Whether it is a server of the user's choosing, which gets no provider's key by default."""
    options: dict[str, Any] = field(default_factory=dict)

    @property
    def key(self) -> str | None:
        return key_in(self.key_variable)

    @property
    def arguments(self) -> dict[str, Any]:
        key = self.key or ("no-key" if self.is_openai_style else None)
        return {**self.options, "model": self.model, "api_base": self.api_base, "api_key": key}


def key_in(variable: str | None) -> str | None:
    return os.environ.get(variable or "", "").strip() or None


def redacted(text: str, key: str | None = None) -> str:
    """Remove this key and the environment's other secrets from a text.

    Servers quote them in errors.
    """
    named = [value for name, value in os.environ.items() if _SECRET_NAME.search(name)]
    secrets = {value.strip() for value in named if len(value.strip()) >= _SHORTEST_SECRET}
    for secret in sorted(filter(None, {*secrets, key}), key=len, reverse=True):
        text = text.replace(secret, "[key]")
    return text


def litellm_route(spec: "LitellmSpec") -> Route:
    """Route a bare or openai/ name to `api_base` or the gateway, and any other to its provider."""
    gateway = _gateway()
    address = spec.api_base or gateway
    if not address or ("/" in spec.model and not spec.model.startswith(_OPENAI_STYLE)):
        return Route(spec.model, spec.api_base, spec.api_key_env, options=spec.options)
    address, name = with_version(address), spec.model.split("/", 1)[-1]
    # The gateway's key goes to no other server.
    variable = spec.api_key_env or (_GATEWAY_KEY if gateway in (None, address) else None)
    return Route(f"openai/{name}", address, variable, True, spec.options)


def with_version(address: str) -> str:
    return (
        address
        if re.search(r"/v\d+[a-z0-9]*(/|$)", address.partition("//")[2])
        else f"{address}/v1"
    )


def _gateway() -> str | None:
    if not (address := os.environ.get(_GATEWAY, "").strip()):
        return None
    try:
        return with_version(server_address(address))
    except ValueError as error:
        raise InputError(f"{_GATEWAY} {error}.") from None
