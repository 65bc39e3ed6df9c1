import json
import tarfile
from functools import cache
from pathlib import Path

import pytest

from crs_assets.llm.hosted.litellm_backend import LitellmBackend
from crs_assets_tests.releases.keep_paid import paid_answer
from crs_assets_tests.support.workspace import Workspace

KEPT = sorted(Path(__file__).parent.glob("*.tar.xz"))
assert KEPT


@pytest.fixture(scope="session")
def unpacked(tmp_path_factory):
    """Gives a workspace in a folder, with a copy of an archive. Each is unpacked only once."""

    @cache
    def original(path):
        with tarfile.open(path) as archive:
            archive.extractall(folder := tmp_path_factory.mktemp("release"), filter="data")
        return Workspace(folder)

    return lambda path, folder: original(path).copy_to(folder)


@pytest.fixture(params=KEPT, ids=lambda path: path.name)
def kept(request, unpacked, tmp_path):
    """A home as one of the releases wrote it."""
    return unpacked(request.param, tmp_path / "kept")


@pytest.fixture
def paid_home(unpacked, tmp_path, gateway, monkeypatch):
    """Unpacks a release's home with paid answers. This test's gateway stands in for its own."""

    def unpack(release, kind="paid"):
        folder = tmp_path / release
        workspace = unpacked(Path(__file__).with_name(kind) / f"{release}.tar.xz", folder)
        address = json.loads((folder / "expected.json").read_text())["address"]
        kept = {"api_base": f"{address}/v1"}  # As the ledger has it.
        identity = LitellmBackend.identity.fget
        monkeypatch.setattr(LitellmBackend, "identity", property(lambda b: identity(b) | kept))
        monkeypatch.setenv("LITELLM_ENDPOINT", gateway.url)
        monkeypatch.setenv("LITELLM_API_KEY", "unused")
        gateway.script = paid_answer
        return workspace

    return unpack
