"""A saved pipeline: the files of its folder, and the supply of its components from them.

Its settings are in YAML, its tables in Parquet, and its arrays have no pickles.
"""

import io
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from copy import copy
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path, PurePosixPath
from queue import SimpleQueue
from threading import Timer
from typing import Any, Literal, Self, TypeVar
from zipfile import BadZipFile

import polars as pl
import yaml
from pydantic import BaseModel, model_validator

from crs_assets.conversation.generators.interface import WithGenerators
from crs_assets.conversation.pipeline.knowledge import Knowledge
from crs_assets.conversation.pipeline.local_paths import LocalPaths, with_local_paths
from crs_assets.conversation.section import ClassPipeline, PipelineSpec, SavedSpec, ServicePipeline
from crs_assets.core.machine import Machine
from crs_assets.core.needs import Inputs, Need, Ref
from crs_assets.core.readers.files import parquet_columns
from crs_assets.core.settings.document import read_document, validated
from crs_assets.core.settings.fields import SourceFile, plain, plugins_in
from crs_assets.core.settings.numbers import yaml_text
from crs_assets.core.settings.plugins import Untrusted, importing_only_if
from crs_assets.core.storage import versions
from crs_assets.core.storage.files import hash_of
from crs_assets.core.storage.formats import Arrays, Encoded
from crs_assets.core.storage.home import Home
from crs_assets.core.storage.store import WHOLE
from crs_assets.errors import InputError
from crs_assets.llm.asking import LiveModel
from crs_assets.llm.backend import Watch
from crs_assets.llm.language_model import LanguageModel, Live
from crs_assets.recommenders.pools import Pool
from crs_assets.study.sections import SchemaName
from crs_assets.study.subjects import with_shorthands_expanded

SETTINGS, CARD = "/pipeline.yaml", "/README.md"
_RUNS_CODE = "runs code of its own"
_CARD = """---
library_name: crs-assets
---

# A conversational recommender

From the study `{study}`: {what}.
The terms of that study's data and models apply to it. {notice}

```python
from crs_assets.pipelines import load_pipeline

print(load_pipeline("this folder, or its name on the hub").reply("What do you suggest?").text)
```
"""


class Manifest(WithGenerators):
    """A saved pipeline's `pipeline.yaml`."""

    served_in_chat = (True,)

    version: int = versions.PIPELINE
    study: SchemaName
    notice: str | None = None
    wording: Literal["default", "plain"] = "plain"
    """The built-in prompt to use. A manifest without this key was saved with the plain prompt."""
    ties: Literal["popularity", "catalog"] = "catalog"
    """The order of equal scores. With `popularity`, the folder holds it as a table."""
    item_kind: str | None = None
    pipeline: SavedSpec
    files: list[str]

    @model_validator(mode="before")
    @classmethod
    def _from_version_1(cls, data: dict[str, Any]) -> dict[str, Any]:
        data = dict(data)
        if data.pop("is_by_turn", False):
            data["protocol"] = "next-turn"
        if encoder := data.pop("hybrid_encoder", None):
            data["baselines"] = {"hybrid": {"encoder": encoder}}
        return data

    @property
    def study_name(self) -> str:
        return self.study

    @property
    def has_validation(self) -> bool:
        """Whether the folder has the table `validation`. Older releases trained on all rows."""
        return "/validation.parquet" in self.files

    @property
    def has_own_tagger(self) -> bool:
        return "/tagger.npz" in self.files


def stem_of(ref: Ref[Any]) -> str:
    """Return the path, without a suffix, of a stored part's files in a pipeline's folder."""
    # An encoder goes by its identity, since the path of one in a folder is written anew.
    key = hash_of(plain(ref.made_with))[:16] if ref.made_with else "+".join(ref.part)
    return f"/{ref.asset}" if ref.part == WHOLE else f"/{ref.asset}/{key}"


def source_file(file: SourceFile) -> str:
    """The place in the folder of a file that a setting names."""
    return f"sources/{hash_of(file.name)[:8]}/{PurePosixPath(file.name).name}"


def encoded(ref: Ref[Any], value: pl.DataFrame | dict[str, Any]) -> Encoded:
    """Encode a table or named arrays as files, by path. Bytes are stored unchanged."""
    if isinstance(value, pl.DataFrame):
        value.write_parquet(content := io.BytesIO())
        value = {".parquet": content.getvalue()}
    elif not all(isinstance(content, bytes) for content in value.values()):
        value = Arrays().encode(value)
    return {stem_of(ref) + suffix: content for suffix, content in value.items()}


def with_settings(files: Encoded, settings: dict[str, Any]) -> Encoded:
    facts = {"study": settings["study"], "notice": settings.get("notice") or ""}
    files = files | {CARD: _CARD.format(**facts, what=_described(settings["pipeline"])).encode()}
    whole = {"version": versions.PIPELINE, **settings, "files": sorted(files.keys() - {SETTINGS})}
    return files | {SETTINGS: yaml_text(whole).encode()}


def _described(written: dict[str, Any]) -> str:
    if "recommender" not in written:
        return f"the class `{written['class']}`" if "class" in written else "a service's address"
    modules = "the {kind} pipeline of `{linker}`, `{recommender}` and `{generator}`"
    return modules.format(**dict(PipelineSpec(**written)))


def files_for_copy(folder: Path, target: Path) -> tuple[dict[str, Any], Encoded]:
    """Read a saved pipeline's settings as plain data, and its other files, for a copy."""
    settings = yaml.safe_load((folder / SETTINGS[1:]).read_bytes())
    files = {name: (folder / name.lstrip("/")).read_bytes() for name in settings["files"]}
    return settings, files | LocalPaths.read(folder).encoded(target)


def files_of(folder: Path) -> list[str]:
    """List a saved pipeline's own files, even if it cannot be loaded for want of a local path."""
    document = read_document(folder / SETTINGS[1:])
    versions.refuse_newer(document.data.get("version"), versions.PIPELINE, document.path)
    names = validated(_Listing, document).files
    return [name for name in names if _is_in(folder, name)]


class _Listing(BaseModel):
    files: list[str]


def _is_in(folder: Path, name: str) -> bool:
    return ".." not in PurePosixPath(name).parts and (folder / name.lstrip("/")).is_file()


def read_manifest(folder: Path, is_trusted: bool, home: Home | None = None) -> Manifest:
    if not (path := folder / SETTINGS[1:]).is_file():
        raise InputError(f"{folder} is not a saved pipeline: it has no {path.name}.")
    document = read_document(path)
    versions.refuse_newer(document.data.get("version"), versions.PIPELINE, path)
    document.data = with_local_paths(document, home or Home.from_environment())
    try:
        with importing_only_if(is_trusted):
            manifest = validated(Manifest, with_shorthands_expanded(document))
    except Untrusted:
        raise _untrusted(_RUNS_CODE, path) from None
    for name in manifest.files:
        if not _is_in(folder, name):
            raise InputError(f"{folder} lacks {name.lstrip('/')}. Copy the whole folder.")
    if not is_trusted and (risk := _risk(manifest)):
        raise _untrusted(risk, path)
    return manifest


def _untrusted(risk: str, path: Path) -> InputError:
    return InputError(f"This pipeline {risk}. Read {path}, and then pass `trusted=True`.")


def _risk(manifest: Manifest) -> str | None:
    entries: list[Any] = [*manifest.models.values(), *manifest.pools.values()]
    if any(entry.runs_users_code for entry in entries) or any(plugins_in(manifest.baselines)):
        return _RUNS_CODE
    if isinstance(manifest.pipeline, ClassPipeline):
        return _RUNS_CODE
    is_a_service = isinstance(manifest.pipeline, ServicePipeline)
    if is_a_service or any(model.calls_a_server for model in manifest.models.values()):
        return "sends conversations, and perhaps a key of yours, to a server"
    return None


Result = TypeVar("Result")
_IDLE_SECONDS = 120


class ModelCaller:
    """Runs model calls in the calling thread, for a pipeline with one conversation at a time."""

    def __init__(self, machine: Machine) -> None:
        self.machine = machine

    def run(self, work: Callable[[], Result]) -> Result:
        return work()

    def stream(self, work: Callable[[Watch], str]) -> Iterator[str]:
        yield work(lambda text: None)


class ModelThread(ModelCaller):
    """Runs the model calls of all conversations on one thread, and unloads an idle model."""

    def __init__(self, home: Home) -> None:
        super().__init__(Machine(home))
        self._thread = ThreadPoolExecutor(max_workers=1)
        self._idle: Timer | None = None

    def run(self, work: Callable[[], Result]) -> Result:
        return self._submit(work).result()

    def stream(self, work: Callable[[Watch], str]) -> Iterator[str]:
        """Yield the partial texts that `work` reports, and then the text that it returns."""
        shown: SimpleQueue[str | None] = SimpleQueue()
        result = self._submit(lambda: work(shown.put))
        result.add_done_callback(lambda _: shown.put(None))
        while (text := shown.get()) is not None:
            if shown.empty():
                yield text
        yield result.result()

    def _submit(self, work: Callable[[], Result]) -> Future[Result]:
        return self._thread.submit(self._run_then_idle, work)

    def _run_then_idle(self, work: Callable[[], Result]) -> Result:
        if self._idle:
            self._idle.cancel()
        # A server that was down may be up by the next message.
        self.machine.unusable_models.clear()
        try:
            return work()
        finally:
            self._idle = Timer(_IDLE_SECONDS, self._thread.submit, [self.machine.release])
            self._idle.daemon = True
            self._idle.start()


@cache
def model_thread(home: Home) -> ModelThread:
    return ModelThread(home)


Value = TypeVar("Value")


@dataclass(frozen=True)
class ForMessage:
    """A ranker's inputs for one chat message. A study reads the same inputs from stored tables."""

    pool: Pool
    members: Sequence[pl.DataFrame]
    n_candidates: int | None


class SavedPipeline(Inputs):
    """A pipeline's folder, which supplies what its components need in place of a study."""

    in_chat = True
    message: ForMessage

    def __init__(self, folder: Path, manifest: Manifest, thread: ModelCaller) -> None:
        self.folder, self.manifest, self.thread = folder, manifest, thread
        self._made: dict[Need[Any], Any] = {}
        super().__init__(manifest, self.thread.machine)

    def for_message(self, message: ForMessage) -> Self:
        inputs = copy(self)
        inputs.message = message
        return inputs

    def read(self, ref: Ref[Any]) -> Any:
        return self.remember(ref, lambda: self.stored(stem_of(ref)))

    def remember(self, need: Need[Any], make: Callable[[], Value]) -> Value:
        if need not in self._made:
            self._made[need] = make()
        value: Value = self._made[need]
        return value

    def require_declared(self, need: Need[Any]) -> None:
        """Allow any need, since nothing can go stale in a saved pipeline."""

    def stored(self, stem: str) -> Any:
        """Read the table, the arrays or the raw files whose names start with `stem`."""
        names = [name for name in self.manifest.files if name.startswith((f"{stem}.", f"{stem}/"))]
        paths = {name.removeprefix(stem): self.folder / name[1:] for name in names}
        if not paths:
            raise InputError(f"{self.folder} lacks {stem[1:]}. Copy the whole folder.")
        if ".parquet" in paths:
            return parquet_columns(paths[".parquet"])
        files = {suffix: path.read_bytes() for suffix, path in paths.items()}
        try:
            return Arrays().decode(files) if ".npz" in files else files
        except (BadZipFile, EOFError, ValueError):
            raise InputError(f"{paths['.npz']} is not a whole file of plain arrays.") from None

    def live_model(self, key: str) -> LiveModel:
        spec = self.manifest.models[key]
        assert isinstance(spec, LanguageModel)
        return self.get(Live(spec))

    @cached_property
    def knowledge(self) -> Knowledge:
        # An earlier release's folder may lack the graph, which then had only the metadata's facts.
        return Knowledge(self, has_graph="/knowledge_graph.parquet" in self.manifest.files)
