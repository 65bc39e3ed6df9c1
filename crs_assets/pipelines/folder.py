"""A saved pipeline: its settings in YAML, its tables in Parquet, and arrays without pickles."""

import io
from pathlib import Path, PurePosixPath
from typing import Any

import polars as pl
import yaml
from pydantic import Field, ValidationError

from crs_assets.errors import InputError
from crs_assets.settings.document import read_document
from crs_assets.settings.fields import Amount, Key, Pretrained, Section
from crs_assets.storage import versions
from crs_assets.storage.formats import Encoded
from crs_assets.study.live_models import ServedBase
from crs_assets.study.models import ModelSpec
from crs_assets.study.pipelines import PipelineSpec
from crs_assets.study.pools import RetrieverSpec
from crs_assets.study.study import SchemaName

SETTINGS, CARD = "/pipeline.yaml", "/README.md"
CATALOG, METADATA, INTERACTIONS = "/catalog.parquet", "/metadata.parquet", "/interactions.parquet"
HYBRID_ROWS, HYBRID_WEIGHTS = "/hybrid/rows.parquet", "/hybrid/weights.parquet"
HYBRID_ARRAYS = "/hybrid/arrays.npz"

_CARD = """---
library_name: crs-assets
---

# A conversational recommender

From the study `{study}`: the {kind} pipeline of `{linker}`, `{recommender}` and `{generator}`.
The terms of that study's data and models apply to it. {notice}

```python
from crs_assets.pipelines import load_pipeline

print(load_pipeline("this folder, or its name on the hub").reply("What do you suggest?").text)
```
"""


class Blueprint(Section):
    version: int = versions.PIPELINE
    study: SchemaName
    notice: str | None = None
    budget: Amount | None = None
    is_by_turn: bool = False
    pipeline: PipelineSpec
    models: dict[Key, ModelSpec] = Field(default={})
    pools: dict[Key, RetrieverSpec]
    hybrid_encoder: Pretrained | None = None
    files: list[str]


def vectors_file(pool: str) -> str:
    return f"/pools/{pool}.npz"


def baseline_file(name: str, suffix: str = ".npz") -> str:
    return f"/baselines/{name}{suffix}"


def parquet(table: pl.DataFrame) -> bytes:
    table.write_parquet(content := io.BytesIO())
    return content.getvalue()


def with_settings(files: Encoded, settings: dict[str, Any]) -> Encoded:
    facts = dict(PipelineSpec(**settings["pipeline"])) | {"study": settings["study"]}
    files = files | {CARD: _CARD.format(**facts, notice=settings["notice"] or "").encode()}
    whole = {"version": versions.PIPELINE, **settings, "files": sorted(files.keys() - {SETTINGS})}
    return files | {SETTINGS: yaml.safe_dump(whole, sort_keys=False).encode()}


def read_blueprint(folder: Path, is_trusted: bool) -> Blueprint:
    if not (path := folder / SETTINGS[1:]).is_file():
        raise InputError(f"{folder} is not a saved pipeline: it has no {path.name}.")
    document = read_document(path)
    versions.refuse_newer(document.data.get("version"), versions.PIPELINE, path)
    try:
        blueprint = Blueprint.model_validate(document.data)
    except ValidationError as invalid:
        error = invalid.errors()[0]
        raise document.error(error["loc"], f"{error['msg']}.") from None
    for name in blueprint.files:
        if ".." in PurePosixPath(name).parts or not (folder / name.lstrip("/")).is_file():
            raise InputError(f"{folder} lacks {name.lstrip('/')}. Copy the whole folder.")
    if not is_trusted and (risk := _risk(blueprint)):
        raise InputError(f"This pipeline {risk}. Read {path}, and then pass `trusted=True`.")
    return blueprint


def _risk(blueprint: Blueprint) -> str | None:
    for spec in (*blueprint.models.values(), *blueprint.pools.values()):
        if getattr(spec, "plugin", None):
            return "runs code of its own"
        if isinstance(spec, ServedBase):
            return "sends conversations, and perhaps a key of yours, to a server"
    return None
