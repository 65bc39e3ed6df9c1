"""Servers on loopback."""

import shutil
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx
from huggingface_hub import snapshot_download

from crs_assets_tests.support.workspace import SMOLLM, wait_until


class QuietHandler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass


class _Server(ThreadingHTTPServer):
    request_queue_size = 128

    def handle_error(self, request, client_address):
        """Clients are killed on purpose."""


@contextmanager
def serving(handler, address="127.0.0.1"):
    server = _Server((address, 0), handler)
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    try:
        yield f"http://{address}:{server.server_port}"
    finally:
        server.shutdown()
        server.server_close()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def is_up(url):
    try:
        return httpx.get(url).is_success
    except httpx.HTTPError:
        return False


@contextmanager
def serving_smollm(log):
    # This server ignores the temperature unless the model's own settings say to sample.
    cached = snapshot_download(
        SMOLLM, allow_patterns=["*.json", "*.txt", "model.safetensors"], ignore_patterns="*/*"
    )
    folder = shutil.copytree(cached, log.parent / SMOLLM)
    (folder / "generation_config.json").write_text('{"do_sample": true, "eos_token_id": 2}')
    port = free_port()
    command = [
        Path(sys.executable).with_name("transformers"),
        "serve",
        SMOLLM,
        "--dtype",
        "float32",
    ]
    with log.open("w") as output:
        address = ["--host", "127.0.0.1", "--port", str(port)]
        server = subprocess.Popen(
            [*command, *address], cwd=log.parent, stdout=output, stderr=output
        )
    try:
        wait_until(lambda: server.poll() or is_up(f"http://127.0.0.1:{port}/health"), pause=0.5)
        assert server.poll() is None, log.read_text()
        yield f"http://127.0.0.1:{port}"
    finally:
        server.kill()
        server.wait()
