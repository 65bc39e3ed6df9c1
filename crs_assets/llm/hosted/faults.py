"""What an error from a server means, and so what is to be done about it."""

import re
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from crs_assets.llm.hosted.routes import Route, redacted
from crs_assets.rate_limits import retry_after

_LONGEST_MESSAGE = 400
_REFUSAL = (
    r"support|must|range|invalid|less than|greater than|maximum|minimum|only|allowed|between"
    r"|deprecated|exceed|should be|out of"
)
_ABOUT_TEMPERATURE = re.compile(
    rf"temperature[^{{}}]{{0,60}}({_REFUSAL})|({_REFUSAL})[^{{}},]{{0,40}}temperature", re.I
)
_ABOUT_LENGTH = re.compile(r"context.(length|window|size)|too long|too many tokens", re.I)
_ABOUT_SYSTEM_ROLE = re.compile(r"system (role|message)s? (is |are )?not supported", re.I)
_ABOUT_CREDIT = re.compile(
    r"insufficient_quota|credit balance|budget.{0,12}exceeded"
    r"|^(?!.*retry in).*exceeded your current quota",  # Some say this of a limit for each minute.
    re.I,
)
_LOST_CONNECTION = {
    "RemoteProtocolError",
    "ReadError",
    "ServerDisconnectedError",
    "ClientPayloadError",
}
_ABOUT_CONTENT = re.compile("moderation|flagged|content", re.I)
_LITELLMS_PREFIX = re.compile(r"^(litellm\.\w+: |\w+(Error|Exception)( -|:) )+")


class Kind(Enum):
    TRANSIENT = auto()
    """Worth another try."""
    LOST = auto()
    """Worth another try, but it may have been charged for."""
    CREDENTIALS = auto()
    FATAL = auto()
    """No call to this model will succeed."""
    TEMPERATURE = auto()
    SYSTEM_ROLE = auto()
    TOO_LONG = auto()
    REFUSED = auto()
    """The server refused this request, for some other reason."""


@dataclass
class Fault(Exception):
    """A request that failed, with the kind of its error."""

    kind: Kind
    message: str
    retry_after: float = 0.0


def fault_of(error: Exception, route: Route) -> Fault:
    status = getattr(error, "status_code", None)
    text = " ".join(_LITELLMS_PREFIX.sub("", redacted(_words(error), route.key)).split())
    causes = {type(cause).__name__ for cause in _chain(error)}
    if status != 504 and any("Timeout" in name for name in causes):
        return Fault(Kind.LOST, "The request timed out.")
    kind = Kind.LOST if causes & _LOST_CONNECTION else _kind(status, text)
    return Fault(
        kind, text[:_LONGEST_MESSAGE] or type(error).__name__, retry_after(_headers(error))
    )


def _kind(status: int | None, text: str) -> Kind:
    if status == 401:
        return Kind.CREDENTIALS
    is_forbidden = status == 403 and not _ABOUT_CONTENT.search(text)
    if status in (402, 404) or is_forbidden or _ABOUT_CREDIT.search(text):
        return Kind.FATAL
    if _ABOUT_SYSTEM_ROLE.search(text):
        return Kind.SYSTEM_ROLE
    if status is None or status in (408, 409, 429) or status >= 500:
        return Kind.TRANSIENT
    if status == 413 or _ABOUT_LENGTH.search(text):
        return Kind.TOO_LONG
    return Kind.TEMPERATURE if _ABOUT_TEMPERATURE.search(text) else Kind.REFUSED


def _words(error: BaseException) -> str:
    """Return an error's message, with the server's reply if LiteLLM has left that out.

    LiteLLM passes on a bare status if the server's reply is not laid out like OpenAI's.
    """
    bodies = [body for cause in _chain(error) if (body := getattr(cause, "body", None))]
    is_bare = re.search(r"Error code: \d+$", str(error))
    return f"{error}: {bodies[0]}" if is_bare and bodies else str(error)


def _chain(error: BaseException | None) -> list[BaseException]:
    causes: list[BaseException] = []
    while error and error not in causes:
        causes.append(error)
        error = error.__cause__ or error.__context__
    return causes


def _headers(error: Any) -> dict[str, str]:
    """Collect the response's headers, which LiteLLM keeps in one of three places by provider."""
    places = [
        getattr(getattr(error, "response", None), "headers", None),
        getattr(error, "headers", None),
        getattr(error, "litellm_response_headers", None),
    ]
    return {name.lower(): value for place in places for name, value in dict(place or {}).items()}
