"""What a bundle must not give away: keys, and the addresses of servers."""

import re
from dataclasses import dataclass, field
from typing import Any

from crs_assets.errors import InputError
from crs_assets.llm.hosted.routes import known_secrets, redacted
from crs_assets.llm.hosted.settings import SECRET_OPTION

_ADDRESS = re.compile(r"\b[a-z][a-z0-9+]*://[^\s\"'<>]+", re.IGNORECASE)
_HOST_AND_PORT = re.compile(r"(localhost|[\w-]+(\.[\w-]+)+):\d{2,5}|\d+(\.\d+){3}")
_NAMES_A_SERVER = re.compile(r"(^|_)(host|hostname|server|endpoint|address)$")
_SHORTEST_LOOKED_FOR = 8


@dataclass
class Scrubber:
    """Replaces private values, each always by the same stand-in."""

    _stand_ins: dict[str, str] = field(default_factory=dict)

    def settings(self, value: Any, key: str = "", is_secret: bool = False) -> Any:
        """Copy settings without addresses, and without the values of keys such as `api_key`."""
        if isinstance(value, dict):
            return {
                k: self.settings(inner, k, is_secret or _is_secret(k, key))
                for k, inner in value.items()
            }
        if isinstance(value, list):
            return [self.settings(inner, key, is_secret) for inner in value]
        if not isinstance(value, str):
            return value
        if is_secret or value in known_secrets():
            return self._stand_ins.setdefault(str(value), "removed")
        if _ADDRESS.fullmatch(value) or (key != "model" and _is_host(key, value)):
            return self.address(value)
        return value

    def address(self, address: str) -> str:
        """Give an address that no one can own, as the domain `invalid` is reserved."""
        stand_in = f"http://server-{len(self._stand_ins) + 1}.invalid/v1"
        return self._stand_ins.setdefault(str(address).rstrip("/").removesuffix("/v1"), stand_in)

    def message(self, text: str) -> str:
        """Strike keys and addresses from an error's text."""
        return _ADDRESS.sub("[address]", redacted(text, self._private))

    def require_clean(self, name: str, content: bytes) -> None:
        for value in (value for value in self._private if value.encode() in content):
            kind = "a server's address" if ".invalid" in self._stand_ins.get(value, "") else "a key"
            raise InputError(
                f"{name} holds {kind}, so nothing was packed. Take it out of that file, and pass "
                "it through `options` or an environment variable."
            )

    @property
    def _private(self) -> list[str]:
        found = (value for value in self._stand_ins if len(value) >= _SHORTEST_LOOKED_FOR)
        return [*known_secrets(), *found]


def _is_secret(key: str, parent: str) -> bool:
    is_entry = parent in ("models", "pools", "adapters", "pipelines", "metrics", "slices")
    name = key.lower()
    return not (is_entry or name.endswith("_env")) and bool(
        name == "key" or SECRET_OPTION.search(name)
    )


def _is_host(key: str, value: str) -> bool:
    return bool(_NAMES_A_SERVER.search(key.lower()) or _HOST_AND_PORT.fullmatch(value))
