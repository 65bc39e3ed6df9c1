"""What a bundle must not give away: keys, and the addresses of servers."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from crs_assets.errors import InputError
from crs_assets.llm.hosted.routes import known_secrets, redacted

_ADDRESS = re.compile(r"\b[a-z][a-z0-9+]*://[^\s\"'<>]+", re.IGNORECASE)
_HOST_AND_PORT = re.compile(r"(localhost|[\w-]+(\.[\w-]+)+):\d{2,5}|\d+(\.\d+){3}")
_NAMES_A_SERVER = re.compile(r"(^|_)(host|hostname|server|endpoint|address)$")
_ALWAYS_SECRET = re.compile(
    r"(api|access|auth)[_-]?(key|token)|secret|password|credentials|headers|^auth(orization)?$",
    re.IGNORECASE,
)
_SHORTEST_LOOKED_FOR = 8


@dataclass
class Scrubber:
    """Replaces private values, each always by the same stand-in."""

    replaced: dict[str, None] = field(default_factory=dict)
    """The keys whose values it has replaced."""
    _stand_ins: dict[str, str] = field(default_factory=dict)

    def settings(self, value: Any, key: str = "", is_secret: bool = False) -> Any:
        """Copy settings without addresses, and without the values of keys such as `api_key`."""
        if isinstance(value, dict):
            return {
                name: self.settings(inner, name, is_secret or _holds_secrets(name, key))
                for name, inner in value.items()
            }
        if isinstance(value, list):
            return [self.settings(inner, key, is_secret) for inner in value]
        if not isinstance(value, str):
            return value
        if is_secret or _is_credential(key, value):
            self.replaced[key] = None
            return self._stand_ins.setdefault(str(value), "removed")
        if _ADDRESS.fullmatch(value) or (key != "model" and _is_host(key, value)):
            self.replaced[key] = None
            return self.address(value)
        if re.match(r"~?/\w.*/", value) and Path(value).expanduser().exists():
            raise InputError(
                f"`{key}` is a path on this machine, which a bundle can neither pack nor keep. "
                "Name the files in it one by one."
            )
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


def _holds_secrets(key: str, parent: str) -> bool:
    is_entry = parent in (
        "models",
        "pools",
        "adapters",
        "generators",
        "pipelines",
        "metrics",
        "slices",
    )
    return not (is_entry or key.endswith("_env")) and bool(_ALWAYS_SECRET.search(key))


def _is_credential(key: str, value: str) -> bool:
    """Tell a token that signs in from one of a tokenizer, by its look."""
    looks_random = re.fullmatch(r"(?=.*\d)[\w.=+/-]{12,}", value)
    is_named_so = re.search(r"(^|_)(key|token)$", key, re.IGNORECASE)
    is_known = value in known_secrets() or re.match(r"Bearer \S+$|(sk-|hf_)\S{12,}$", value)
    return bool(is_known or (is_named_so and looks_random))


def _is_host(key: str, value: str) -> bool:
    return bool(_NAMES_A_SERVER.search(key.lower()) or _HOST_AND_PORT.fullmatch(value))
