"""A script that runs a command until its own standard input closes, and then stops all of it.

The input closes however the parent ends, so even `kill -9` leaves no server holding the GPU.
"""

import os
import select
import signal
import subprocess
import sys
from contextlib import suppress

_SECONDS_TO_STOP = 30


def supervise(command: list[str]) -> None:
    # A run in the background may ignore this signal, and the server would inherit that.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    server = subprocess.Popen(command, stdin=subprocess.DEVNULL, start_new_session=True)
    while server.poll() is None and not select.select([sys.stdin], [], [], 0.2)[0]:
        pass
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(server.pid, signal.SIGTERM)
        with suppress(subprocess.TimeoutExpired):
            server.wait(_SECONDS_TO_STOP)
        os.killpg(server.pid, signal.SIGKILL)


if __name__ == "__main__":
    supervise(sys.argv[1:])
