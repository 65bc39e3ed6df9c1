"""Classifies a server's errors by what can be done about them."""

import re
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Any

from crs_assets.core.network import retry_after
from crs_assets.llm.hosted.routes import Route, known_secrets, redacted

_LONGEST_MESSAGE = 400
_LONGEST_RETRY_AFTER = 300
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
_ABOUT_THE_MODEL = re.compile(
    r"(invalid|unknown|not a valid|no such) model|model.{0,80}(does not exist|not found)"
    r"|model_not_found|usage limit|billing.hard.limit",
    re.I,
)
_ABOUT_SIZE = re.compile(r"request (is )?too large", re.I)
_ABOUT_TOKEN_FIELD = re.compile(r"max_tokens.{0,120}max_completion_tokens", re.I)
_DELAY = re.compile(
    r"(?:retry.?delay\W+|(?:try again|retry) (?:in|after) )((?:[\d.]+ ?(?:ms|[hms]))+)", re.I
)
_SECONDS_IN = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}
_LOST_CONNECTION = {
    "RemoteProtocolError",
    "ReadError",
    "ServerDisconnectedError",
    "ClientPayloadError",
}
_NEVER_CONNECTED = {"ConnectTimeout", "ConnectionTimeoutError"}
_ABOUT_CONTENT = re.compile("moderation|flagged|content", re.I)
_LITELLMS_PREFIX = re.compile(r"^(litellm\.\w+: |\w+(Error|Exception)( -|:) )+")


class FaultKind(Enum):
    TRANSIENT = auto()
    """A temporary error, so the request is tried again."""
    LOST = auto()
    """The reply was lost. The request is tried again, though it may have been charged for."""
    DAMAGED = auto()
    """The request was answered in a batch, but the answer cannot be read."""
    QUEUE_IS_FULL = auto()
    """The provider has no room for a batch of this size."""
    CREDENTIALS = auto()
    FATAL = auto()
    """No call to this model will succeed."""
    TEMPERATURE = auto()
    SYSTEM_ROLE = auto()
    TOKEN_FIELD = auto()
    """The server wants `max_completion_tokens` in place of `max_tokens`."""
    TOO_LONG = auto()
    REFUSED = auto()
    """The server refused this request, for some other reason."""


@dataclass
class Fault(Exception):
    """A request that failed, with the kind of its error."""

    kind: FaultKind
    message: str
    retry_after: float = 0.0
    timed_out: bool = False
    """Whether the request timed out, as it probably would again."""

    @property
    def is_passing(self) -> bool:
        """Whether the same request may succeed later."""
        return self.kind in (FaultKind.TRANSIENT, FaultKind.LOST)

    @property
    def is_worth_retrying(self) -> bool:
        return self.is_passing and self.retry_after <= _LONGEST_RETRY_AFTER


def fault_of(error: Exception, route: Route) -> Fault:
    """Classify an exception of LiteLLM or of an HTTP library."""
    status = getattr(error, "status_code", None)
    causes = {type(cause).__name__ for cause in _chain(error)}
    if causes & _NEVER_CONNECTED:
        return Fault(FaultKind.TRANSIENT, "No connection was made in time.")
    if status != 504 and any("Timeout" in name for name in causes):
        return Fault(FaultKind.LOST, "The request timed out.", timed_out=True)
    words = _LITELLMS_PREFIX.sub("", _words(error)) or type(error).__name__
    fault = _fault(status, words, words, _headers(error), route)
    if "MidStreamFallbackError" in causes:
        fault = replace(fault, message=_broken_off(error, route))
    return replace(fault, kind=FaultKind.LOST) if causes & _LOST_CONNECTION else fault


def _broken_off(error: Exception, route: Route) -> str:
    """Tell of a stream that ended early, with the server's own reason if it sent one."""
    bodies = (getattr(cause, "body", None) for cause in _chain(error))
    body = next((body for body in bodies if isinstance(body, dict)), None)
    said = f" The server said: {fault_of_reply(500, body, {}, route).message}" if body else ""
    return f"The reply broke off before its end.{said}"


def fault_of_reply(status: int, body: Any, headers: dict[str, str], route: Route) -> Fault:
    """Classify a server's reply that is an error. Its body is parsed JSON, or else text."""
    error = body.get("error") or body if isinstance(body, dict) else body
    words = str(error)
    if isinstance(error, dict) and error.get("message"):
        code = error.get("code") or error.get("type")
        words = str(error["message"]) + (f" ({code})" if isinstance(code, str) else "")
    return _fault(status, words or f"HTTP {status}", str(body), headers, route)


def _fault(
    status: int | None, words: str, whole: str, headers: dict[str, str], route: Route
) -> Fault:
    text = " ".join(redacted(words, [*known_secrets(route.key), route.key]).split())
    wait = retry_after(headers) or _delay_in(whole)
    return Fault(_kind(status, text), text[:_LONGEST_MESSAGE], wait)


def _kind(status: int | None, text: str) -> FaultKind:
    if status == 401:
        return FaultKind.CREDENTIALS
    is_forbidden = status == 403 and not _ABOUT_CONTENT.search(text)
    is_unknown = status in (400, 422) and _ABOUT_THE_MODEL.search(text)
    if status in (402, 404) or is_forbidden or is_unknown or _ABOUT_CREDIT.search(text):
        return FaultKind.FATAL
    if _ABOUT_SYSTEM_ROLE.search(text):
        return FaultKind.SYSTEM_ROLE
    if status == 413 or _ABOUT_SIZE.search(text):
        return FaultKind.TOO_LONG
    if status is None or status in (408, 409, 429) or status >= 500:
        return FaultKind.TRANSIENT
    if _ABOUT_LENGTH.search(text):
        return FaultKind.TOO_LONG
    if _ABOUT_TOKEN_FIELD.search(text):
        return FaultKind.TOKEN_FIELD
    return FaultKind.TEMPERATURE if _ABOUT_TEMPERATURE.search(text) else FaultKind.REFUSED


def _delay_in(text: str) -> float:
    """Read the seconds to wait from an error's text, such as "try again in 1m30s"."""
    written = found[1].lower() if (found := _DELAY.search(text)) else ""
    pieces = re.findall(r"(\d+(?:\.\d+)?) ?(ms|[hms])", written)
    return sum(float(number) * _SECONDS_IN[unit] for number, unit in pieces)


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
