"""What the commands that serve a page share."""

import signal
import socket

from crs_assets.errors import InputError


def require_free(host: str, port: int) -> None:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        socket.create_server((host, port), family=family).close()
    except OSError as error:
        raise InputError(f"Cannot listen on {host}:{port} ({error}). Try another --port.") from None


def interrupt_on_signals() -> None:
    """Make being terminated, or losing the terminal, end the command as Ctrl-C does."""
    for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop, signal.default_int_handler)
