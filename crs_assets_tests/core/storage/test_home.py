import os
from unittest.mock import patch

import pytest

from crs_assets.core.storage.home import Home


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_dotenv_is_read_however_it_was_saved_and_the_shell_wins(tmp_path, monkeypatch, encoding):
    (tmp_path / ".env").write_bytes("CRS_HOME=from-file\r\nOTHER=file\r\n".encode(encoding))
    monkeypatch.chdir(tmp_path)
    with patch.dict(os.environ, {"OTHER": "shell"}, clear=True):
        assert (Home.from_environment().root, os.environ["OTHER"]) == (
            tmp_path / "from-file",
            "shell",
        )
