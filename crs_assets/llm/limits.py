"""A model's limits on concurrency and rate, shared through files by all the runs of a home."""

import asyncio
import fcntl
import os
import struct
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path

_SECONDS_BETWEEN_TRIES = 0.01
_TIME = struct.Struct("d")


class Limits:
    """The system frees a process's locks when it dies, so a killed run holds nothing up."""

    def __init__(self, folder: Path, concurrency: int) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder = folder
        self._not_held = set(range(concurrency))

    @asynccontextmanager
    async def slot(self) -> AsyncIterator[None]:
        while (taken := self._take_slot()) is None:
            await asyncio.sleep(_SECONDS_BETWEEN_TRIES)
        try:
            yield
        finally:
            os.close(taken[1])
            self._not_held.add(taken[0])

    async def wait_for_turn(self, spacing: float) -> None:
        """Return when a request may start, and keep the next one `spacing` seconds behind it."""
        while (wait := self._claim_turn(spacing)) > 0:
            await asyncio.sleep(wait)

    def hold_off(self, seconds: float) -> None:
        """The provider asked for a pause, which binds every request to this model."""
        self._update(lambda opens: max(opens, time.time() + seconds))

    def _claim_turn(self, spacing: float) -> float:
        now = time.time()
        return self._update(lambda opens: now + spacing if opens <= now else opens) - now

    def _take_slot(self) -> tuple[int, int] | None:
        for number in self._not_held:
            descriptor = self._open(f"slot-{number}")
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                os.close(descriptor)
                continue
            self._not_held.remove(number)
            return number, descriptor
        return None

    def _update(self, change: Callable[[float], float]) -> float:
        """Change the time at which the next request may start, and return what it was."""
        descriptor = self._open("next-start")
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            opens: float = _TIME.unpack(
                os.pread(descriptor, _TIME.size, 0).ljust(_TIME.size, b"\0")
            )[0]
            os.pwrite(descriptor, _TIME.pack(change(opens)), 0)
            return opens
        finally:
            os.close(descriptor)

    def _open(self, name: str) -> int:
        return os.open(self._folder / name, os.O_RDWR | os.O_CREAT, 0o666)
