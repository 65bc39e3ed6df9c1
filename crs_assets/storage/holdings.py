"""What a home holds of each study, and how to remove that."""

import shutil
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from filelock import FileLock, Timeout

from crs_assets.errors import CrsError
from crs_assets.storage.home import Home

_PLACES_OF_RESULTS = ("tables", "reports", "arrays", "files", "stamps")
_GOES_WITH_WEIGHTS = {"tuning_trials"}


@dataclass(frozen=True)
class Holding:
    """All that is stored of one study. The ledger and the chats belong to the home."""

    home: Home
    study: str

    @classmethod
    def all_in(cls, home: Home) -> list["Holding"]:
        folders = [*home.tables.glob("*/"), *home.stamps.glob("*/")]
        return [cls(home, name) for name in sorted({folder.name for folder in folders})]

    @property
    def results(self) -> list[Path]:
        """The folders of what a run can make again without training."""
        kept = self._assets_of_weights
        return [path for path in self._in_data if path.name not in kept]

    @property
    def weights(self) -> list[Path]:
        """The folders of trained weights and saved pipelines, with their stamps and trials."""
        kept = self._assets_of_weights
        own = [path for path in self._in_data if path.name in kept]
        return [*sorted(self.home.models.glob(f"{self.study}/*")), *own]

    @property
    def last_run(self) -> datetime | None:
        times = [path.stat().st_mtime for path in (self.home.stamps / self.study).glob("*/*.json")]
        return datetime.fromtimestamp(max(times)).astimezone() if times else None

    def remove(self, paths: list[Path]) -> None:
        for lock in (self.home.locks / self.study).rglob("*.lock"):
            try:
                FileLock(lock).acquire(timeout=0).lock.release()
            except Timeout:
                raise CrsError(f"A run of '{self.study}' is going on. Wait for it.") from None
        for path in paths:
            if path.is_dir() and not path.is_symlink():
                shutil.rmtree(path)
            else:
                path.unlink()
            if not any(path.parent.iterdir()):
                path.parent.rmdir()

    @property
    def _in_data(self) -> list[Path]:
        folders = (self.home.data / place / self.study for place in _PLACES_OF_RESULTS)
        return [path for folder in folders for path in sorted(folder.glob("*"))]

    @property
    def _assets_of_weights(self) -> set[str]:
        names = {path.name for path in self.home.models.glob(f"{self.study}/*")}
        return names | _GOES_WITH_WEIGHTS if names else names


def size_of(paths: list[Path]) -> int:
    files = (file for path in paths for file in ([path] if path.is_file() else path.rglob("*")))
    return sum(file.stat().st_size for file in files if file.is_file())
