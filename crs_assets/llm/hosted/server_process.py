"""Starts a model's server on the loopback address, and stops it however the run ends."""

import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from crs_assets.errors import CrsError
from crs_assets.llm.hosted import supervisor
from crs_assets.llm.hosted.routes import known_secrets, redacted

_LOG_LINES_SHOWN = 5


@dataclass(frozen=True)
class ServerProcess:
    """A server's command, which takes `--host` and `--port`, and answers `/health` when ready."""

    name: str
    command: list[str]
    environment: Mapping[str, str]
    log: Path
    startup_timeout: float

    @contextmanager
    def running(self) -> Iterator[str]:
        """Run the server for the length of the context, and yield its address once it is ready."""
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        serve = [*self.command, "--host", "127.0.0.1", "--port", str(port)]
        self.log.parent.mkdir(parents=True, exist_ok=True)
        with (
            self.log.open("w") as output,
            subprocess.Popen(
                [sys.executable, "-I", supervisor.__file__, *serve],
                stdin=subprocess.PIPE,  # Leaving this block closes it, which stops the server.
                stdout=output,
                stderr=output,
                env=self.environment,
                start_new_session=True,
            ) as process,
        ):
            self._wait_until_ready(process, f"http://127.0.0.1:{port}/health")
            yield f"http://127.0.0.1:{port}/v1"

    def _wait_until_ready(self, process: subprocess.Popen[bytes], url: str) -> None:
        import httpx

        deadline = time.monotonic() + self.startup_timeout
        with httpx.Client(trust_env=False) as client:
            while process.poll() is None and time.monotonic() < deadline:
                try:
                    client.get(url).raise_for_status()
                    return
                except httpx.HTTPError:
                    time.sleep(0.25)
        late = f"was not ready within `startup_timeout`, {self.startup_timeout:g} s"
        lines = self.log.read_text(errors="replace").splitlines()
        # The last lines often only say that the cause is above.
        causes = [line for line in lines[:-_LOG_LINES_SHOWN] if _names_a_cause(line)]
        ending = redacted("\n".join([*causes[:1], *lines[-_LOG_LINES_SHOWN:]]), known_secrets())
        problem = late if process.poll() is None else "stopped while starting"
        raise CrsError(f"{self.name} {problem}. Its log, {self.log}, says:\n{ending}")


def find_program(name: str) -> str | None:
    """Find a program in this environment, or else on the PATH."""
    return shutil.which(name, path=Path(sys.executable).parent) or shutil.which(name)


def _names_a_cause(line: str) -> bool:
    return "Error: " in line or "error loading model" in line
