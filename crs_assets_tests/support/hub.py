"""A folder served as the Hugging Face hub serves a repository, to the hub's real client."""

import hashlib
import json
import re
from contextlib import contextmanager
from urllib.parse import unquote, urlsplit

from crs_assets_tests.support.servers import QuietHandler, serving

_COMMIT = "0" * 40


def _large_file(content):
    return {"oid": hashlib.sha256(content).hexdigest(), "size": len(content), "pointerSize": 1}


@contextmanager
def serving_folder(folder, name):
    """Yields the variables that point the client here, with a cache of its own."""
    files = {p.relative_to(folder).as_posix(): p.read_bytes() for p in folder.rglob("*.*")}
    info = {"id": name, "sha": _COMMIT, "siblings": [{"rfilename": path} for path in files]}
    tree = [
        {
            "type": "file",
            "path": path,
            "size": len(content),
            "oid": hashlib.sha1(content).hexdigest(),
        }
        | ({"lfs": _large_file(content)} if path.endswith(".gguf") else {})
        for path, content in files.items()
    ]

    class Handler(QuietHandler):
        def do_HEAD(self):
            path = unquote(urlsplit(self.path).path)
            listing = json.dumps(tree if "/tree/" in path else info).encode()
            content = files.get(re.sub(f".*/resolve/({_COMMIT}|main)/", "", path), listing)
            content = content if name in path else b"{}"
            self.send_response(200 if name in path else 404)
            self.send_header("X-Repo-Commit", _COMMIT)
            self.send_header("ETag", hashlib.sha1(content).hexdigest())
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            return content

        def do_GET(self):
            self.wfile.write(self.do_HEAD())

    with serving(Handler) as url:
        yield {"HF_ENDPOINT": url, "HF_HUB_CACHE": str(folder.with_name("hub-cache"))}
