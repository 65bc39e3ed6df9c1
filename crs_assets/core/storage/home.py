"""The folder that holds everything a user has computed."""

import io
import os
from dataclasses import dataclass
from pathlib import Path

from dotenv import dotenv_values
from platformdirs import user_cache_path

from crs_assets.core.readers.files import read_text
from crs_assets.errors import InputError

_IN_DATA = (
    *("arrays", "chats", "editions", "exports", "files", "journals", "ledger", "locks", "logs"),
    *("reports", "sources", "stamps", "tables", "upgrades", "warehouse", "watched"),
)
_set_from_file: dict[str, str] = {}
"""The variables that `.env` has set, remembered so that a notebook picks up edits of that file."""


@dataclass(frozen=True)
class Home:
    root: Path

    @classmethod
    def from_environment(cls) -> "Home":
        if (variables := Path.cwd() / ".env").is_file():
            _set_variables(variables)
        root = Path(os.environ.get("CRS_HOME") or ".").expanduser().resolve()
        if root.exists() and not root.is_dir():
            raise InputError(f"CRS_HOME is {root}, which is a file. Set it to a folder.")
        return cls(root)

    @property
    def is_read_only(self) -> bool:
        """Whether the home has a data or lock folder to which this user cannot write."""
        folders = (path for path in (self.data, self.locks) if path.exists())
        return not all(os.access(folder, os.W_OK) for folder in folders)

    @property
    def data(self) -> Path:
        return self.root / "data"

    @property
    def models(self) -> Path:
        return self.root / "models"

    def is_place_for_results(self, path: Path) -> bool:
        """Whether crs may write here. A user's own files can lie in `data` and `models` too."""
        if path.is_relative_to(self.models) and path != self.models:
            return (self.stamps / path.relative_to(self.models).parts[0]).is_dir()
        is_in_data = path.is_relative_to(self.data) and path != self.data
        return is_in_data and path.relative_to(self.data).parts[0].split(".")[0] in _IN_DATA

    def source(self, name: str) -> Path:
        """Where a pinned file is, or else where it belongs."""
        if given := os.environ.get("CRS_SOURCES"):
            if not (folder := Path(given).expanduser().resolve()).is_dir():
                raise InputError(
                    f"CRS_SOURCES is {folder}, which is not a folder. Correct or unset it."
                )
            if (folder / name).is_file():
                return folder / name
        return self.sources / name

    def adapter(self, study: str, key: str) -> Path:
        return self.models / study / "adapters" / key

    @property
    def checkpoints(self) -> Path:
        """The folder with the checkpoints of trainings that have not finished."""
        return self.models / ".checkpoints"

    @property
    def dagster(self) -> Path:
        return self.root / ".dagster"

    @property
    def cluster_file(self) -> Path:
        return self.root / "cluster.yaml"

    @property
    def tables(self) -> Path:
        return self.data / "tables"

    @property
    def reports(self) -> Path:
        return self.data / "reports"

    def report_page(self, study: str) -> Path:
        return self.reports / study / "report.html"

    @property
    def sources(self) -> Path:
        return self.data / "sources"

    @property
    def stamps(self) -> Path:
        return self.data / "stamps"

    @property
    def ledger(self) -> Path:
        return self.data / "ledger"

    def open_batches(self) -> list[Path]:
        """The record of each batch that has been sent, but not collected."""
        return sorted(self.ledger.glob("batches/*/*.json"))

    @property
    def chats(self) -> Path:
        return self.data / "chats"

    @property
    def journals(self) -> Path:
        """The folder of slow work that is done once: TMDB's and services' replies, and tuning."""
        return self.data / "journals"

    @property
    def locks(self) -> Path:
        return self.data / "locks"

    @property
    def warehouse(self) -> Path:
        return self.data / "warehouse.duckdb"


def _set_variables(file: Path) -> None:
    """Set the variables of a `.env` file, except those that were set in another way."""
    for name, value in dotenv_values(stream=io.StringIO(read_text(file), newline=None)).items():
        if value is not None and os.environ.get(name) in (None, _set_from_file.get(name)):
            os.environ[name] = _set_from_file[name] = value


def cache_folder() -> Path:
    """The cache that all homes share. It holds only what can be computed again for free."""
    chosen = os.environ.get("CRS_CACHE")
    return Path(chosen).expanduser() if chosen else user_cache_path("crs-assets")
