"""This machine's cores and GPUs, which hold one local model at a time."""

import os
import socket
from collections.abc import Callable, Hashable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Any, TypeVar
from urllib.parse import quote

from filelock import BaseFileLock, FileLock, Timeout

from crs_assets.core.storage.home import Home
from crs_assets.core.storage.measurements import Measurements
from crs_assets.errors import CrsError

Loaded = TypeVar("Loaded")
_EVERY_GPU = [str(index) for index in range(16)]


class Machine:
    """One run's use of this machine. It keeps a local model loaded, and takes turns with others."""

    def __init__(self, home: Home) -> None:
        self.home = home
        self.unusable_models: dict[str, CrsError] = {}
        """The error of each model that is unusable in this run, so its other cells do not retry."""
        self.notes: list[str] = []
        """What the user should be told of the work that was done."""
        self.memory: dict[Hashable, Any] = {}
        """A cache in which components keep state between the parts and attempts of this run."""
        self.replayed: set[str] | None = None
        """If set, models answer from the ledger alone, and the keys of their calls go here."""
        self.measured: Measurements = {}
        """What has been measured of the part that is being made. It is in no fingerprint."""
        self.before_buying: Callable[[int, str], None] | None = None
        """A hook that gets the number of calls and the model before a purchase, and may raise."""
        self._key: str | None = None
        self._loaded: Any = None
        self._cleanup = ExitStack()

    def load(self, key: str, open_model: Callable[[], AbstractContextManager[Loaded]]) -> Loaded:
        if key in self.unusable_models:
            raise self.unusable_models[key]
        if key != self._key:
            self.release()
            with ExitStack() as stack:
                stack.enter_context(self._lock())
                try:
                    self._loaded = stack.enter_context(open_model())
                except CrsError as error:
                    self.unusable_models[key] = error
                    raise
                self._key, self._cleanup = key, stack.pop_all()
        loaded: Loaded = self._loaded
        return loaded

    @contextmanager
    def reserved(self) -> Iterator[None]:
        """Reserve the machine for work that needs it to itself, such as training."""
        self.release()
        with self._lock():
            yield

    @contextmanager
    def _lock(self) -> Iterator[None]:
        """Lock this run's GPUs. Runs that are given different GPUs do not wait for one another."""
        folder = self.home.locks / "machines" / socket.gethostname()
        given = os.environ.get("CUDA_VISIBLE_DEVICES", "").replace(",", " ").split()
        with ExitStack() as held:
            for device in sorted(set(given or _EVERY_GPU)):
                held.enter_context(FileLock(folder / f"{quote(device, safe='')}.lock"))
            yield

    def release(self) -> None:
        self._key = self._loaded = None
        self._cleanup.close()

    @contextmanager
    def holding(self, lock: BaseFileLock) -> Iterator[None]:
        """Hold a lock. Unload the model before any wait, as the lock's holder may need the GPU."""
        try:
            lock.acquire(blocking=False)
        except Timeout:
            self.release()
            lock.acquire()
        try:
            yield
        finally:
            lock.release()
