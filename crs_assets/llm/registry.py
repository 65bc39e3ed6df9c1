"""The backend that a live model's settings describe."""

from crs_assets.llm.protocol import Backend
from crs_assets.llm.transformers_backend import TransformersBackend
from crs_assets.storage.home import Home
from crs_assets.study.models import LiveSpec


def open_backend(spec: LiveSpec, home: Home) -> Backend:
    return TransformersBackend(spec, home)
