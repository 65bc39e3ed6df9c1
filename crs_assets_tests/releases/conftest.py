import tarfile
from pathlib import Path

import pytest

from crs_assets_tests.support.workspace import Workspace

KEPT = sorted(Path(__file__).parent.glob("*.tar.xz"))
assert KEPT


@pytest.fixture(params=KEPT, ids=lambda path: path.name)
def kept(request, tmp_path):
    """A home as one of the releases wrote it."""
    with tarfile.open(request.param) as archive:
        archive.extractall(tmp_path / "kept", filter="data")
    return Workspace(tmp_path / "kept")
