"""What is on disk about a batch, from before it is submitted until its replies are kept."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from crs_assets.llm.budget import Reservation
from crs_assets.llm.hosted.completions import Form
from crs_assets.llm.ledger import Call
from crs_assets.storage import versions
from crs_assets.storage.files import write_atomically


@dataclass
class BatchRecord:
    path: Path
    study: str
    """The study that pays for it."""
    reservation: Reservation
    form: Form
    requests: list[list[Call]]
    """The calls of each request. The provider knows a request by the key of its first."""
    file_id: str
    batch_id: str | None = None

    @classmethod
    def read(cls, path: Path) -> "BatchRecord":
        record = json.loads(path.read_bytes())
        versions.refuse_newer(record.pop("version"), versions.RECORD, path)
        record["reservation"] = Reservation(**record["reservation"])
        record["form"] = Form(*record["form"])
        record["requests"] = [[Call(**call) for call in calls] for calls in record["requests"]]
        return cls(path, **record)

    @property
    def keys(self) -> set[str]:
        return {call.key for calls in self.requests for call in calls}

    def write(self) -> None:
        record = {name: value for name, value in asdict(self).items() if name != "path"}
        write_atomically(self.path, json.dumps({"version": versions.RECORD, **record}).encode())
