"""Loads or downloads a pretrained model, and turns a failure into a clear error."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from crs_assets.core.settings.fields import Weights
from crs_assets.errors import InputError


@contextmanager
def loading(weights: Weights) -> Iterator[None]:
    from transformers.utils import logging

    logging.disable_progress_bar()
    logging.set_verbosity_error()
    try:
        yield
    except ImportError as error:
        cause = " ".join(str(error).split())
        raise InputError(f"The model '{weights.name}' needs another package. {cause}") from None
    except (OSError, ValueError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise InputError(
            f"The model '{weights.name}' could not be loaded: {cause} Check its name and the "
            "connection; a gated model also needs HF_TOKEN."
        ) from None


def file_on_disk(weights: Weights, name: str) -> Path | None:
    """Find one of a model's files in its folder or the hub's cache, without a connection."""
    if weights.folder:
        return path if (path := weights.folder / name).is_file() else None
    from huggingface_hub import try_to_load_from_cache

    found = try_to_load_from_cache(weights.name, name)
    return Path(found) if isinstance(found, str) else None


def downloaded(name: str) -> Path:
    """Download a repository from the hub, named as OWNER/NAME or OWNER/NAME@REVISION."""
    from huggingface_hub import snapshot_download

    repository, _, revision = name.partition("@")
    if name.count("/") != 1 or name.startswith((".", "/", "~")):
        raise InputError(f"There is no folder {name}, and it is not a hub name such as owner/name.")
    try:
        return Path(snapshot_download(repository, revision=revision or None))
    except Exception as error:  # The hub's client has many kinds, with no common one.
        cause = str(error).strip().partition("\n")[0]
        problem = f"'{name}' is no folder, and cannot be had from the hub"
        raise InputError(f"{problem}: {cause}") from None
