"""Packs a finished study into one zip file."""

import hashlib
import json
import platform
import shlex
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import distributions
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

import polars as pl
from rich.console import Console
from rich.filesize import decimal

from crs_assets.conversation.plans import is_beyond_the_study
from crs_assets.conversation.replies import replies
from crs_assets.conversation.simulation import simulated_turns
from crs_assets.conversation.study import is_a_service
from crs_assets.core.builder import Builder
from crs_assets.core.printing import Printable
from crs_assets.core.settings.fields import files_in, folders_in
from crs_assets.core.settings.numbers import yaml_text
from crs_assets.core.settings.pins import PINS
from crs_assets.core.step import Node, Step
from crs_assets.core.storage.formats import Encoded
from crs_assets.core.storage.store import Part
from crs_assets.data.sources import sources
from crs_assets.errors import InputError
from crs_assets.evaluation.responses import responses, seed_responses, stability_responses
from crs_assets.finetuning.files import CARD, CONFIG
from crs_assets.library.finished import open_finished
from crs_assets.llm.hosted.litellm_backend import LitellmSpec
from crs_assets.llm.ledger import series_of, stored_calls, stored_prompt
from crs_assets.recommenders.conversations import TurnFailed
from crs_assets.recommenders.rehearsals import Rehearsal
from crs_assets.report.bundles.leaks import require_nothing_private
from crs_assets.report.bundles.manifest import (
    FOLDER,
    MANIFEST,
    STUDY_FILE,
    BundleManifest,
    StoredPart,
    code_files,
    is_bundle,
    modules_of,
    named_files,
    places_in_bundle,
    with_places,
)
from crs_assets.report.bundles.privacy import Scrubber
from crs_assets.runs.estimates import may_call_a_model
from crs_assets.study.components.learner import Checkpoint
from crs_assets.study.loading import find_study, settings_of
from crs_assets.study.subjects import defined_by_subjects
from crs_assets.study.sweeps import with_keys_kept

_ANSWERS = (responses, seed_responses, stability_responses)
_CONVERSATIONS = (replies, simulated_turns)
_REHEARSED = tuple(rehearsal.step for rehearsal in defined_by_subjects(Rehearsal))
_WITH_STEPS = (*_CONVERSATIONS, *_REHEARSED)
_ALWAYS_PACKED = {
    *("tuning_trials", "training_examples", "requests", "tmdb_matches"),
    *("trained_judges", "judgements", "tagger"),
}


class Bundler:
    def __init__(self, reference: str, builder: Builder) -> None:
        self._reference, self._builder = reference, builder
        self._study = builder.study
        folder = find_study(reference).resolve().parent
        self._places = places_in_bundle(self._study, folder)
        if self._study.assets:
            from crs_assets.defs.user_assets import files_of_assets  # It loads Dagster.

            beside = (file for file in files_of_assets(builder) if file.is_relative_to(folder))
            self._places |= {file: file.relative_to(folder).as_posix() for file in beside}
        private = [Path.home(), Path.home().resolve(), builder.home.root, folder]
        self.scrubber = Scrubber(
            dict.fromkeys(private, "[folder]")
            | {path: f"./{place}" for path, place in self._places.items()}
        )

    def files(self) -> dict[str, bytes | Path]:
        """Every file of the bundle by its name, with the manifest last."""
        self._require_finished()
        files: dict[str, bytes | Path] = {STUDY_FILE: self._study_file()}
        files |= named_files(self._places) | code_files(self._study)
        files |= self._ledger_files()
        parts = [self._packed(node, files) for node in self._expensive_parts]
        checksums = {}
        for name, file in files.items():
            content = file if isinstance(file, bytes) else file.read_bytes()
            checksums[name] = hashlib.sha256(content).hexdigest()
        manifest = BundleManifest(
            study=self._study.name,
            versions=_versions(),
            pinned=list(self._pinned()),
            checksums=checksums,
            parts=parts,
        )
        return files | {f"{FOLDER}/{MANIFEST}": manifest.model_dump_json(indent=1).encode()}

    def _require_finished(self) -> None:
        for step, part in (
            node for node in self._expensive_parts if not self._builder.fresh(*node)
        ):
            raise InputError(
                f"{step.label(part)} is missing or stale, and a bundle holds a finished study. "
                f"Start with `crs run {self._reference}`."
            )

    def _study_file(self) -> bytes:
        settings = with_places({"models": {}} | settings_of(self._reference), self._places)
        for key, model in self._study.models.items():
            variant = self._study.variants.get(key)
            entry = settings["models"].get(variant.parent if variant else key)
            if entry and isinstance(model, LitellmSpec):  # Its gateway may come from a variable.
                address = model.open(self._builder.machine).identity["api_base"]
                entry |= {"api_base": address} if address else {}
        settings = self.scrubber.settings(settings) | {"bundle": FOLDER}
        settings["models"] = with_keys_kept(settings["models"], self._study.variants)
        return yaml_text(settings, allow_unicode=True).encode()

    @cached_property
    def _expensive_parts(self) -> list[Node]:
        return [node for node in self._builder.graph.nodes() if self._is_expensive(*node)]

    def _is_expensive(self, step: Step, part: Part) -> bool:
        """Tell whether making a part takes training, a model's calls or the user's code."""
        study = self._study
        if step in _ANSWERS:
            model = study.models[part[0]]
            return bool(model.calls_a_model or model.runs_users_code)
        if step in _CONVERSATIONS:
            is_made = step.partitioning.is_made_by_default(study, part) or self._builder.fresh(
                step, part
            )
            return bool(is_made and is_beyond_the_study(study, step, part[0]))
        match step.name:
            case "generators":
                return not study.generator(part[0]).checkpoint
            case "baselines":
                return not study.trainable(part[0]).checkpoint
            case "adapters":
                return part[0] in study.trained_adapters
            case "pools":
                return bool(study.pools[part[0]].is_shortlist)
            case "retriever_recall":
                return bool(study.retrievers[part[0]].runs_users_code)
            case "metadata":
                return bool(study.dataset.tmdb)
        return step.name in _ALWAYS_PACKED or step in _REHEARSED

    def _packed(self, node: Node, files: dict[str, bytes | Path]) -> StoredPart:
        """Add a part's files to `files`, and return its entry in the manifest."""
        (step, part), stamp = node, self._builder.fresh(*node)
        assert stamp
        if stamp.skipped:
            reason = self.scrubber.message(stamp.skipped)
            return StoredPart(asset=step.name, part=part, files={}, skipped=reason)
        store, names = self._builder.store(step), {}
        for suffix, content in self._scrubbed(step, store.read(part, stamp)).items():
            names[suffix] = f"{FOLDER}/{step.name}/{store.path(part, '').name}{suffix}"
            files[names[suffix]] = content
        return StoredPart(asset=step.name, part=part, files=names)

    def _scrubbed(self, step: Step, files: Encoded) -> Encoded:
        value = step.format.decode(files)
        if step.name in ("baselines", "generators"):
            checkpoint = Checkpoint.from_stored(value)
            checkpoint.card.settings = self.scrubber.settings(checkpoint.card.settings)
            return step.format.encode(checkpoint.stored)
        if step.name == "adapters":  # They name their base model as the study file does.
            texts = {name: files[name].decode() for name in (CONFIG, CARD) if name in files}
            return files | {n: self.scrubber.without_folders(t).encode() for n, t in texts.items()}
        if step.name == "judgements":
            return step.format.encode(
                value.with_columns(pl.col("call_key").replace(self._new_keys))
            )
        key = pl.field("call_key").replace(self._new_keys)
        steps = pl.col("steps").list.eval(pl.element().struct.with_fields(key))
        if step in _WITH_STEPS:
            return step.format.encode(value.with_columns(steps))
        if not (isinstance(value, pl.DataFrame) and "error" in value.columns):
            return files
        errors = [error and self.scrubber.message(error) for error in value["error"]]
        value = value.with_columns(error=pl.Series(errors, dtype=pl.String))
        if step in _ANSWERS:
            value = value.with_columns(pl.col("call_key").replace(self._new_keys), steps)
        return step.format.encode(value)

    def _ledger_files(self) -> dict[str, bytes]:
        calls = [
            record | {"call_key": self._new_keys[record["call_key"]], "study": self._study.name}
            for record in self._calls
        ]
        prompts = [
            {"prompt_hash": key, "messages": messages}
            for key in dict.fromkeys(record["prompt_hash"] for record in calls)
            if (messages := stored_prompt(self._builder.home, key))
        ]
        return {
            f"{FOLDER}/{name}.jsonl": "".join(json.dumps(row) + "\n" for row in rows).encode()
            for name, rows in (("calls", calls), ("prompts", prompts))
            if rows
        }

    @cached_property
    def _calls(self) -> list[dict[str, Any]]:
        """The records of the calls that the results rest on, whichever study bought them."""
        builder, keys = self._builder, set[str]()
        builder.machine.replayed = keys
        for step, part in self._expensive_parts:
            stamp = builder.fresh(step, part)
            if not stamp or stamp.skipped or step.is_trained or step.name == "tuning_trials":
                continue
            is_served = step in _CONVERSATIONS and is_a_service(builder.study, part[0])
            if may_call_a_model(builder.graph, (step, part)) and not is_served:
                with suppress(*([TurnFailed] if step in _WITH_STEPS else [])):
                    builder.compute(step, part)
            if step in (*_ANSWERS, *_WITH_STEPS):  # A class may not ask the same again.
                steps = builder.read(step, part, stamp)["steps"].explode().drop_nulls()
                keys.update(steps.struct.field("call_key").drop_nulls())
        return [
            record | {"identity": self.scrubber.settings(record["identity"])}
            for record in stored_calls(builder.home, keys)
            if record["error"] is None
        ]

    @cached_property
    def _new_keys(self) -> dict[str, str]:
        """Map each call's key to its key in the bundle, where the server's address is scrubbed."""
        home = self._builder.home
        return {
            r["call_key"]: series_of(home, r).call(r["prompt_hash"], r["trial"]).key
            for r in self._calls
        }

    def _pinned(self) -> Iterator[dict[str, str | None]]:
        checksums = dict(self._builder.gather(sources)["name", "sha256"].rows())
        for name in sorted({file.name for file in files_in(self._study) if not file.path}):
            yield {"name": name, "url": PINS[name].url, "sha256": checksums.get(name)}


def _versions() -> dict[str, str]:
    packages = {each.name: each.version for each in distributions()}
    return {"python": platform.python_version(), **dict(sorted(packages.items()))}


@dataclass(repr=False)
class Bundle(Printable):
    """A zip file with a finished study, and what its owner should know before passing it on."""

    path: Path
    """The zip file."""
    notes: list[str]
    """What to know before passing it on."""

    def print(self, out: Console) -> None:
        size, zipped = decimal(self.path.stat().st_size), shlex.quote(str(self.path))
        out.print(f"Wrote {self.path} ({size}), with its weights and calls.")
        for note in self.notes:
            out.print(note)
        out.print(f"\nTo replay it: unzip {zipped} -d review && crs run review/study.yaml")


def make_bundle(reference: str, out: Path | None) -> Bundle:
    builder = open_finished(reference)
    study, target = builder.study, out or Path(f"{builder.study.name}.zip")
    if target.suffix.lower() != ".zip" or target.is_dir():
        raise InputError(f"--out: {target} must be the name of a file that ends in .zip.")
    if target.exists() and not is_bundle(target):
        raise InputError(
            f"{target} exists and is not a bundle as crs wrote it. Name another file with --out."
        )
    files = (bundler := Bundler(reference, builder)).files()
    target.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=target.parent) as drafts:
        with ZipFile(draft := Path(drafts) / target.name, "w", ZIP_DEFLATED) as archive:
            for name, file in files.items():
                archive.writestr(name, file if isinstance(file, bytes) else file.read_bytes())
        require_nothing_private(draft, bundler.scrubber)
        draft.replace(target)
    readable = [name for name in files if not name.startswith(f"{FOLDER}/")]
    notes = [f"Read these before you pass it on: {', '.join(readable)}"]
    if replaced := bundler.scrubber.replaced:
        notes.append(f"These settings were replaced, as keys or addresses: {', '.join(replaced)}")
    if pinned := {file.name for file in files_in(study) if not file.path}:
        notes.append(f"{len(pinned)} published files are named and not packed. A run fetches them.")
    if folders := sorted({path.name for path in folders_in(study) if path.is_dir()}):
        notes.append(f"Options name these folders, which are not packed: {', '.join(folders)}")
    modules = (module for module in modules_of(study) if not module.is_built_in)
    if installed := dict.fromkeys(m.module for m in modules if m.is_installed):
        notes.append(f"These modules are installed, and not packed: {', '.join(installed)}")
    return Bundle(target, notes)
