"""Unpacks a published adapter's files from an archive, and writes each adapter's model card."""

import hashlib
import io
import json
import tarfile
import zlib
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

import polars as pl
import yaml

from crs_assets.core.hardware import require_memory
from crs_assets.core.settings.fields import plain
from crs_assets.core.storage.formats import Encoded, Folder
from crs_assets.errors import InputError
from crs_assets.finetuning.study import PackedAdapter, TrainedAdapter
from crs_assets.llm.adapter_tokenizer import TOKENIZER_FILES

_CARD = """---
{header}---

# A LoRA adapter that reranks candidates for a conversation

{body}
"""


def with_card(
    files: Encoded, spec: TrainedAdapter, examples: pl.DataFrame, precision: str
) -> Encoded:
    uses = examples["use"].to_list()
    last = {entry["use"]: entry for entry in json.loads(files[LOSSES])}
    settings = [
        f"| {key} | {plain(value)} |" for key, value in spec if key != "base" and value is not None
    ]
    prompt = f"the prompt {spec.prompt.name}" if spec.prompt else "crs-assets' built-in prompt"
    name = "reward" if spec.grpo else "loss"
    lines = [
        f"Trained by crs-assets on `{spec.base.name}`, in {precision}, for {last['train']['step']} "
        f"steps{' of GRPO' if spec.grpo else ''} on {uses.count('train')} {spec.learns_from}. "
        f"{uses.count('held out')} more were held out, "
        f"and {uses.count('overlong')} were too long.",
        f"It reads {prompt} and writes a numbered list of candidates. The terms "
        "of its base model and of its training data apply to it.",
        "",
        *(f"- Last {name} ({use}): {entry[name]:.4f}" for use, entry in last.items()),
        *("", "| Setting | Value |", "|---|---|", *settings),
    ]
    return files | {CARD: _card(spec.base.name, "\n".join(lines))}


def _card(base: str | None, body: str) -> bytes:
    header = {"base_model": base, "library_name": "peft", "tags": ["lora"]}
    return _CARD.format(header=yaml.safe_dump(header), body=body).encode()


_COPIES_WHILE_STORING = 3


def unpack_adapter(spec: PackedAdapter, pieces: Sequence[Path]) -> Encoded:
    """Read an adapter's two files and any tokenizer. No name in the archive leads elsewhere."""
    joined, names = b"".join(path.read_bytes() for path in pieces), ", ".join(map(str, pieces))
    if (found := hashlib.sha256(joined).hexdigest()) != spec.sha256:
        raise InputError(
            f"Joined in this order, {names} have the SHA-256 {found}, not the study's. Check their "
            "order, or delete them to have pinned ones downloaded again."
        )
    try:
        with tarfile.open(fileobj=io.BytesIO(joined)) as archive:
            files = _outermost_adapter(archive)
        if not files or not isinstance(json.loads(files[CONFIG]), dict):
            raise ValueError
    except (EOFError, OSError, ValueError, tarfile.TarError, zlib.error):
        raise InputError(
            f"{names}: this is not a tar archive with a folder that holds {CONFIG[1:]} and "
            f"{WEIGHTS[1:]}."
        ) from None
    base = json.loads(files[CONFIG]).get("base_model_name_or_path")
    body = f"Unpacked from an archive with the SHA-256 `{spec.sha256}`."
    return files | {CARD: _card(base, body), LOSSES: b"[]"}


def _outermost_adapter(archive: tarfile.TarFile) -> Encoded:
    """Read the archive's least nested adapter, since deeper ones are training checkpoints."""
    members = {PurePosixPath(member.name): member for member in archive if member.isreg()}
    folders = [
        path.parent
        for path in members
        if path.name == CONFIG[1:] and path.parent / WEIGHTS[1:] in members
    ]
    files = {}
    for folder in sorted(folders, key=lambda folder: len(folder.parts))[:1]:
        for path, member in members.items():
            if not any(_is_named(path, folder, name) for name in _UNPACKED):
                continue
            require_memory(member.size * _COPIES_WHILE_STORING, "The adapter", "Free some.")
            content = archive.extractfile(member)
            assert content
            files[f"/{path.relative_to(folder)}"] = content.read()
    return files


def _is_named(path: PurePosixPath, folder: PurePosixPath, pattern: str) -> bool:
    if not path.is_relative_to(folder):
        return False
    inner = path.relative_to(folder)
    return len(inner.parts) == len(PurePosixPath(pattern).parts) and inner.match(pattern)


CONFIG, WEIGHTS = "/adapter_config.json", "/adapter_model.safetensors"
CARD, LOSSES = "/README.md", "/losses.json"
_UNPACKED = (CONFIG[1:], WEIGHTS[1:], *TOKENIZER_FILES)
FOLDER = Folder((CONFIG, WEIGHTS, CARD, LOSSES), "models", editable=(CARD,))
