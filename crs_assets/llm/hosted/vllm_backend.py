"""A vLLM server: one that is running already, or one that is started for the run."""

from typing import Any

from crs_assets.engine.machine import Machine
from crs_assets.errors import InputError
from crs_assets.llm.chat_template import ChatTemplate
from crs_assets.llm.hosted import vllm_server
from crs_assets.llm.hosted.routes import Route, with_version
from crs_assets.llm.hosted.served import ServedBackend
from crs_assets.settings.fields import plain
from crs_assets.storage.files import hash_of
from crs_assets.study.live_models import VllmSpec


class VllmBackend(ServedBackend):
    def __init__(self, spec: VllmSpec, machine: Machine) -> None:
        super().__init__(spec, machine)
        self.spec = spec

    @property
    def identity(self) -> dict[str, Any]:
        spec = self.spec
        if spec.api_base:
            model = {"model": spec.model.name, "api_base": with_version(spec.api_base)}
        else:
            names = ("model", "revision", "adapter", "quantization", "dtype")
            model = {name: plain(getattr(spec, name)) for name in names}
        return {"backend": "vllm", **model, "seed": spec.seed, "options": spec.options}

    @property
    def context_length(self) -> int | None:
        if self.spec.context_length or self.spec.api_base:
            return self.spec.context_length
        try:
            return ChatTemplate(self.spec.model, self.spec.revision).context_length
        except InputError:
            return None  # A plan is often made where a gated model cannot be had.

    def default_cost(self, prompt_tokens: int, completion_tokens: int) -> float:
        return 0.0

    def check_ready(self) -> None:
        super().check_ready()
        if not self.spec.api_base:
            vllm_server.check_machine(self.spec)

    def connect(self) -> Route:
        spec = self.spec
        if spec.api_base:
            self.machine.release()
            name, address = spec.model.name, with_version(spec.api_base)
        else:
            key = hash_of([self.identity, vllm_server.arguments(spec)])
            address = self.machine.load(key, lambda: vllm_server.running(spec, self.machine.home))
            name = vllm_server.ADAPTER_NAME if spec.adapter else vllm_server.BASE_NAME
        return Route(f"hosted_vllm/{name}", address, spec.api_key_env, True, spec.options)

    def fields_for(self, call_key: str) -> dict[str, Any]:
        """vLLM seeds the choices of a request with this number and the ones after it."""
        return {"seed": int(call_key[:8], 16) // 2, "top_p": 1.0}
