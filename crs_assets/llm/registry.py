"""The backend that a live model's settings describe."""

from crs_assets.engine.machine import Machine
from crs_assets.llm.backend import Backend
from crs_assets.llm.hosted.litellm_backend import LitellmBackend
from crs_assets.llm.hosted.vllm_backend import VllmBackend
from crs_assets.llm.local.transformers_backend import TransformersBackend
from crs_assets.study.live_models import LitellmSpec, LiveSpec, VllmSpec


def open_backend(spec: LiveSpec, machine: Machine) -> Backend:
    if isinstance(spec, LitellmSpec):
        return LitellmBackend(spec, machine)
    if isinstance(spec, VllmSpec):
        return VllmBackend(spec, machine)
    return TransformersBackend(spec, machine)
