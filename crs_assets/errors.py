"""Errors that a user can act on. They are shown as one message, without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class CrsError(Exception):
    """A run could not finish."""

    exit_status = 1


class InputError(CrsError):
    """A file, a setting or an argument is wrong."""

    exit_status = 2


class RunFailed(CrsError):
    """Some parts of a study could not be made. The message has a line for each cause."""

    def __init__(self, message: str, exit_status: int = 1) -> None:
        super().__init__(message)
        self.exit_status = exit_status


class WrongSettings(InputError):
    """A model cannot be fitted with its settings. A search goes on with others."""


class CallFailed(CrsError):
    """A call that a class made to a language model has failed, after all retries."""


class Waiting(CrsError):
    """A part awaits a provider's batch. Building it again looks whether that has ended."""

    def __init__(self, done: int, total: int, detail: str) -> None:
        super().__init__(f"{done:,} of {total:,} {detail}")
        self.progress = done, total, detail


class Skipped(Exception):
    """This part of an asset does not exist, for the reason given. It is not a failure."""


class SkippedForNow(Skipped):
    """This part cannot be made here and now. The user is told why, and the next run tries again."""


def exit_status_of(errors: Iterable[Exception]) -> int:
    return max(getattr(error, "exit_status", 1) for error in errors)


def missing_extra(what: str, extra: str) -> InputError:
    return InputError(
        f"{what} needs the extra `{extra}`. Install crs-assets again with [{extra}] after its "
        f"path; in a checkout, that is `pip install -e '.[{extra}]'`."
    )


def suggestion(wrong: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or else lists them all."""
    names = list(known)
    as_written = {name.lower(): name for name in names}
    if nearest := get_close_matches(wrong.lower(), as_written, n=1):
        return f"Did you mean '{as_written[nearest[0]]}'?"
    return f"Choose from: {', '.join(names)}." if names else "There are none to choose from."
