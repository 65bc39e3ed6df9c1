"""Real Redis and Postgres on loopback or on hosts of their own, and workers that use them."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from pathlib import Path
from unittest.mock import patch

import psycopg2
import pytest

from crs_assets.defs.instance import open_instance
from crs_assets_tests.support.servers import free_port
from crs_assets_tests.support.workspace import CRS, wait_until

PASSWORD = "not-for-any-log"
# Debian keeps Postgres' programs off the PATH.
_PATH = os.pathsep.join([os.environ["PATH"], *map(str, Path("/usr/lib/postgresql").glob("*/bin"))])
_INITDB = shutil.which("initdb", path=_PATH)
needs_services = pytest.mark.skipif(
    not (_INITDB and shutil.which("redis-server")), reason="needs redis-server and Postgres"
)


@dataclass
class Services:
    redis_port: int
    postgres_port: int
    redis_host: str
    postgres_host: str
    starters: dict = field(default_factory=dict)
    servers: dict = field(default_factory=dict)
    _numbers = count()

    def start(self, name):
        self.servers[name] = self.starters[name]()

    def stop(self, name):
        self.servers[name].send_signal(signal.SIGINT)
        self.servers.pop(name).wait()

    @contextmanager
    def without(self, name):
        self.stop(name)
        try:
            yield
        finally:
            self.start(name)
            wait_until(self.is_up, seconds=60)

    def addresses(self):
        """Of a Redis database and a Postgres database that nobody has used."""
        number = next(self._numbers)
        connection = psycopg2.connect(self._postgres("postgres"))
        connection.autocommit = True
        connection.cursor().execute(f"CREATE DATABASE crs{number}")
        connection.close()
        broker = f"redis://:{PASSWORD}@{self.redis_host}:{self.redis_port}/{number}"
        return {"broker": broker, "storage": self._postgres(f"crs{number}")}

    def is_up(self):
        with suppress(psycopg2.OperationalError, OSError):
            socket.create_connection((self.redis_host, self.redis_port)).close()
            psycopg2.connect(self._postgres("postgres")).close()
            return True

    def _postgres(self, database):
        return f"postgresql://crs:{PASSWORD}@{self.postgres_host}:{self.postgres_port}/{database}"


@contextmanager
def running_services(network=None):
    """On loopback, or on the hosts "redis" and "postgres" of a network."""
    hosts = [network.address(name) if network else "127.0.0.1" for name in ("redis", "postgres")]
    services = Services(free_port(), free_port(), *hosts)
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with tempfile.TemporaryDirectory() as folder:
        as_user = {"cwd": folder} | ({"user": "nobody"} if os.geteuid() == 0 else {})
        if "user" in as_user:  # Postgres refuses to run as root.
            shutil.chown(folder, "nobody")
        initdb = Path(_INITDB).resolve()
        subprocess.run([initdb, "-NU", "crs", "-E", "UTF8", "db"], check=True, **as_user, **quiet)
        Path(folder, "db/pg_hba.conf").write_text("host all all samenet trust\n")
        postgres = ["-FD", "db", "-k", folder, "-h", hosts[1], "-p", str(services.postgres_port)]
        redis = ["--bind", hosts[0], "--port", str(services.redis_port), "--save", ""]
        commands = {
            "redis": ["redis-server", *redis, "--requirepass", PASSWORD],
            "postgres": [initdb.with_name("postgres"), *postgres],
        }
        for name, command in commands.items():
            services.starters[name] = partial(subprocess.Popen, command, **as_user, **quiet)
            with network.on(name) if network else nullcontext():
                services.start(name)
        try:
            wait_until(services.is_up, seconds=60)
            yield services
        finally:
            for name in commands:
                services.stop(name)


class Worker:
    """In a process group of its own, so that `kill` takes all of it, as a power cut would."""

    def __init__(self, workspace, *options):
        self._log = Path(tempfile.mkstemp(".log", "worker", workspace.folder)[1])
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                [CRS, "worker", *options],
                cwd=tempfile.gettempdir(),
                env=workspace.environment,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    @property
    def log(self):
        return self._log.read_text()

    def has(self, run):
        return run.tags.get("crs/worker", "").startswith(f"{self.process.pid}@")

    def send(self, how):
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, how)

    def kill(self):
        self.send(signal.SIGKILL)
        self.process.wait(120)


class Cluster:
    def __init__(self, workspace, addresses):
        self.workspace, self.addresses, self.workers = workspace, addresses, []
        workspace.home.root.mkdir()
        self.configure()

    def configure(self, **settings):
        self.workspace.write("home/cluster.yaml", **self.addresses | settings)

    def start_worker(self, *options, workspace=None):
        self.workers.append(worker := Worker(workspace or self.workspace, *options))
        return worker

    def runs(self, job):
        with patch.dict(os.environ), open_instance(self.workspace.home) as instance:
            return [run for run in instance.get_runs() if run.job_name == job][::-1]


@contextmanager
def cluster_of(workspace, services):
    cluster = Cluster(workspace, services.addresses())
    try:
        yield cluster
    finally:
        for worker in cluster.workers:
            worker.kill()
