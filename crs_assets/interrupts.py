"""Putting off Ctrl-C, or a cancellation in the UI, until work that has been paid for is kept."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

_SIGNALS = (signal.SIGINT, signal.SIGTERM)


@contextmanager
def interrupts_deferred(wind_down: Callable[[], object]) -> Iterator[None]:
    """At a first signal call `wind_down`, and act on it after the block. A second acts at once."""
    is_main = threading.current_thread() is threading.main_thread()
    handlers = {number: signal.getsignal(number) for number in _SIGNALS if is_main}
    earlier = {
        n: handler for n, handler in handlers.items() if handler not in (None, signal.SIG_IGN)
    }
    received: list[int] = []

    def restore() -> None:
        for number, handler in earlier.items():
            signal.signal(number, handler)

    def defer(number: int, frame: Any) -> None:
        received.append(number)
        restore()
        wind_down()

    for number in earlier:
        signal.signal(number, defer)
    try:
        yield
    finally:
        restore()
        if received:
            signal.raise_signal(received[0])
