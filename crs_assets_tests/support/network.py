"""Hosts on one switch, each a network namespace of the test's own. Nothing else reaches them."""

import ctypes
import os
import shutil
import subprocess
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

import pytest

_SWITCH, _CLONE_NEWNET = "switch", 0x40000000


@dataclass
class Network:
    hosts: tuple
    prefix: str

    def address(self, host):
        return f"192.0.2.{self.hosts.index(host) + 1}"  # A range that is kept for examples.

    @contextmanager
    def on(self, host):
        """The sockets, threads and processes that this thread starts meanwhile are on the host."""
        with (
            Path("/proc/thread-self/ns/net").open() as before,
            Path("/run/netns", self.prefix + host).open() as namespace,
        ):
            _enter(namespace)
            try:
                yield
            finally:
                _enter(before)

    def cut(self, host):
        """Drop all of a host's packets at the switch. Neither end of a connection is told."""
        self.ip(_SWITCH, f"link set to-{host} nomaster")

    def ip(self, host, *commands):
        batch = ["ip", "-netns", self.prefix + host, "-batch", "-"]
        subprocess.run(batch, input="\n".join(commands), text=True, capture_output=True, check=True)

    def connect(self):
        self.ip(_SWITCH, "link add bridge0 up type bridge")
        hardware = {host: f"02:00:00:00:00:{n:02x}" for n, host in enumerate(self.hosts, 1)}
        for host in self.hosts:
            peer = f"peer name eth0 address {hardware[host]} netns {self.prefix + host}"
            self.ip(_SWITCH, f"link add to-{host} up master bridge0 type veth {peer}")
            # With fixed neighbours, as behind a router, no failed look-up betrays a cut.
            neighbours = (
                f"neighbour add {self.address(other)} lladdr {hardware[other]} dev eth0"
                for other in self.hosts
                if other != host
            )
            own = f"address add {self.address(host)}/24 dev eth0"
            self.ip(host, "link set lo up", "link set eth0 up", own, *neighbours)


@contextmanager
def network_of(*hosts):
    """Make these hosts, and remove them afterwards. Skips the test where that is not possible."""
    if not shutil.which("ip"):
        pytest.skip("needs network namespaces: install iproute2, on Linux")
    network = Network(hosts, f"crs-test-{uuid4().hex[:8]}-")
    with ExitStack() as stack:
        try:
            for name in (network.prefix + host for host in (_SWITCH, *hosts)):
                subprocess.run(
                    ["ip", "netns", "add", name], text=True, capture_output=True, check=True
                )
                stack.callback(subprocess.run, ["ip", "netns", "delete", name], check=True)
            network.ip(_SWITCH, "link add probe type bridge", "link add type veth")
        except subprocess.CalledProcessError as error:
            pytest.skip(f"needs network namespaces, and root to make them: {error.stderr.strip()}")
        network.connect()
        yield network


def _enter(namespace):
    # os.setns needs Python 3.12.
    if ctypes.CDLL(None, use_errno=True).setns(namespace.fileno(), _CLONE_NEWNET):
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
