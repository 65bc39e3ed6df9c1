"""Recognises a full disk or a lack of memory, which each library reports in its own way."""

import re
import traceback

from crs_assets.errors import CrsError

_NO_SPACE = re.compile(
    "No space left on device|Disk quota exceeded|Errno 27|database or disk is full"
)
_NO_MEMORY = re.compile(
    "^MemoryError|Cannot allocate memory|can't allocate memory|Unable to allocate|bad_alloc"
    "|can't start new thread|failed to map segment|Out of Memory Error",
    re.MULTILINE,
)


class OutOfRoom(CrsError):
    """The disk or the memory is used up, so no other part can be made either."""


def out_of_room(error: BaseException | str) -> OutOfRoom | None:
    """One message for an error, or its traceback, if it or its cause is of that kind."""
    if isinstance(error, CrsError):
        return error if isinstance(error, OutOfRoom) else None
    text = error if isinstance(error, str) else "".join(traceback.format_exception(error))
    if _NO_SPACE.search(text):
        return OutOfRoom(
            "The disk is full, or a quota is reached. What was finished is kept. Free some space, "
            "as with `crs clean`, and run this again."
        )
    if _NO_MEMORY.search(text):
        return OutOfRoom(
            "The memory ran out. What was finished is kept. Raise any cap, such as `ulimit -v`, "
            "and run this again."
        )
    return None
