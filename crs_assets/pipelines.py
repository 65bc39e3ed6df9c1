"""Recommenders that one can talk to, which need neither a study nor Dagster."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from crs_assets.conversation.pipeline.interfaces import (
    Generator,
    Linker,
    Recommendation,
    Recommender,
    Turn,
)

if TYPE_CHECKING:
    from crs_assets.conversation.pipeline.pipeline import Pipeline

__all__ = [
    "Generator",
    "Linker",
    "Pipeline",
    "Recommendation",
    "Recommender",
    "Turn",
    "load_pipeline",
]


def load_pipeline(source: str | os.PathLike[str], *, trusted: bool = False) -> "Pipeline":
    """Load a saved pipeline.

    Args:
        source: its folder, or its name on the Hugging Face hub.
        trusted: lets a pipeline from the hub run code of its own, or call a server.

    Example:
        After `crs run demo`::

            pipeline = load_pipeline("models/demo/pipelines/template")
            print(pipeline.reply("I loved Alien").text)
    """
    from crs_assets.catalog.hub import downloaded
    from crs_assets.conversation.pipeline.pipeline import Pipeline
    from crs_assets.conversation.pipeline.saved import SavedPipeline, model_thread, read_manifest
    from crs_assets.conversation.pipeline.version_1 import Version1Pipeline
    from crs_assets.core.storage.home import Home

    is_local = Path(source).expanduser().is_dir()
    folder = Path(source).expanduser().resolve() if is_local else downloaded(str(source))
    manifest = read_manifest(folder, is_local or trusted)
    reader = Version1Pipeline if manifest.version == 1 else SavedPipeline
    saved = reader(folder, manifest, model_thread(Home.from_environment()))
    return Pipeline(saved, manifest.pipeline)


def __getattr__(name: str) -> Any:
    """Import `Pipeline` on first use, so that a study does not load a chat's language rules."""
    if name != "Pipeline":
        raise AttributeError(name)
    from crs_assets.conversation.pipeline.pipeline import Pipeline

    return Pipeline
