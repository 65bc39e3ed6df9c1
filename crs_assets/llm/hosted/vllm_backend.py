"""The backend for vLLM: a running server, or one that is started with the flags of vLLM 0.35."""

import json
import os
import shutil
import subprocess
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, ClassVar

from pydantic import Field, ValidationInfo, field_validator

from crs_assets.catalog.hub import loading
from crs_assets.core.machine import Machine
from crs_assets.core.readers.files import json_file, record_at
from crs_assets.core.settings.fields import Count, Positive, Pretrained, Weights, plain
from crs_assets.errors import InputError
from crs_assets.llm.adapter_tokenizer import saved_vocabulary_size
from crs_assets.llm.backend import Backend
from crs_assets.llm.chat_template import ChatTemplate, with_fixed_date
from crs_assets.llm.hosted.own_server import BASE_NAME, OwnServerBackend, OwnServerModel
from crs_assets.llm.hosted.server_process import ServerProcess, find_program
from crs_assets.llm.language_model import Dtype


class VllmSpec(OwnServerModel):
    operational: ClassVar[set[str]] = OwnServerModel.operational | {
        *("tensor_parallel", "prefix_caching", "gpu_memory")
    }
    reserved_flags: ClassVar[set[str]] = OwnServerModel.reserved_flags | {"--served-model-name"}

    concurrency: Annotated[Count, Field(le=256)] = 64
    revision: str | None = None
    adapter: Pretrained | None = None
    quantization: str | None = None
    dtype: Dtype | None = None
    tool_parser: Annotated[str, Field(pattern=r"^\w[\w-]*$")] | None = None
    tensor_parallel: Count = 1
    prefix_caching: bool = True
    gpu_memory: Annotated[Positive, Field(le=1)] | None = None

    @field_validator("model", mode="wrap")
    @classmethod
    def _a_running_servers_name_is_no_path(
        cls, name: Any, validate: Callable[[Any], Weights], info: ValidationInfo
    ) -> Weights:
        is_served = info.data.get("api_base") and isinstance(name, str)
        return Weights(str(name)) if is_served else validate(name)

    @property
    def adapter_weights(self) -> Weights | None:
        return self.adapter

    def open(self, machine: Machine) -> Backend:
        return VllmBackend(self, machine)


class VllmBackend(OwnServerBackend):
    spec: VllmSpec

    @property
    def identity(self) -> dict[str, Any]:
        spec = self.spec
        if spec.api_base:
            model = {"model": spec.model.name}
        else:
            names = ("model", "revision", "adapter", "quantization", "dtype")
            model = {name: plain(getattr(spec, name)) for name in names}
            model |= {"tool_parser": spec.tool_parser} if spec.tool_parser else {}
            model |= self._chat.adapters_identity(self.machine.home)
        return {"backend": "vllm", **model, **self.shared_identity}

    @property
    def context_length(self) -> int | None:
        if self.spec.context_length or self.spec.api_base:
            return self.spec.context_length
        try:
            return self._chat.context_length
        except InputError:
            return None  # A plan is often made where a gated model cannot be had.

    def has_own_tools(self) -> bool:
        spec = self.spec
        if spec.api_base or not spec.tool_parser:
            return bool(spec.api_base)
        # vLLM writes the prompts of some models without a template.
        return self._template is None or self._template.example_with_tools is not None

    def opens_thinking(self) -> bool:
        has_parser = any(flag.startswith("--reasoning") for flag in self.spec.flags)
        return not has_parser and self._template is not None and self._template.opens_thinking

    @cached_property
    def _chat(self) -> ChatTemplate:
        spec = self.spec
        return ChatTemplate(spec.model, spec.revision, spec.template_arguments, spec.adapter)

    @cached_property
    def _template(self) -> ChatTemplate | None:
        """The template of a server that is started here, if the model has one."""
        try:
            return self._chat if not self.spec.api_base and self._chat.tokenizer else None
        except InputError:
            return None

    def check_ready(self) -> None:
        super().check_ready()
        if not self.spec.api_base:
            check_machine(self.spec)

    @property
    def served_name(self) -> str:
        if self.spec.api_base:
            return self.spec.model.name
        return ADAPTER_NAME if self.spec.adapter else BASE_NAME

    @property
    def arguments(self) -> list[str]:
        return arguments(self.spec)

    def process(self) -> ServerProcess:
        model, *flags = self.arguments  # The flags go last, so that a template among them is used.
        template = self._adapters_tokenizer() or self._undated_template()
        command = [str(find_program("vllm")), "serve", model, *template, *flags]
        environment = {"VLLM_NO_USAGE_STATS": "1", **os.environ}
        environment.pop("VLLM_API_KEY", None)  # The server would demand it of us.
        log = self.log_of("vllm")
        return ServerProcess("vLLM", command, environment, log, self.spec.startup_timeout)

    def _adapters_tokenizer(self) -> list[str]:
        """Give the flags for an adapter's own template and tokens, which vLLM would ignore."""
        chat = self._chat
        if chat.adapters_tokenizer is None or not (files := chat.adapters_files):
            return []
        n_rows = chat.config.vocab_size
        if chat.highest_own_token >= n_rows or (
            len(chat.tokenizer) > n_rows and (saved_vocabulary_size(files.adapter) or 0) > n_rows
        ):
            raise InputError(
                f"The adapter '{files.adapter.name}' adds tokens to the model's, which vLLM cannot "
                "serve. Write `backend: transformers`, or merge it into the model with PEFT's "
                "`merge_and_unload` and name that folder as `model`."
            )
        vocabulary = ["--tokenizer", str(files.folder)] if files.has_vocabulary else []
        template = self.undated_file(chat.tokenizer.get_chat_template())
        return ["--chat-template", str(template), *vocabulary]

    def _undated_template(self) -> list[str]:
        """Give the flag for a fixed date, if the model's template writes today's."""
        text = self._template.tokenizer.get_chat_template() if self._template else ""
        if with_fixed_date(text) == text:
            return []
        return ["--chat-template", str(self.undated_file(text))]


ADAPTER_NAME = "adapter"
_LORA_RANKS = (1, 8, 16, 32, 64, 128, 256, 320, 512)  # All that --max-lora-rank accepts.


def check_machine(spec: VllmSpec) -> None:
    is_installed = find_program("vllm") is not None
    lacking = [] if is_installed else ["vLLM is not installed (install the extra: '.[vllm]')"]
    if (found := _count_gpus()) < spec.tensor_parallel:
        lacking.append(f"there are too few NVIDIA GPUs ({found} of {spec.tensor_parallel})")
    if lacking:
        raise InputError(
            f"No server can be started here: {', and '.join(lacking)}. Give the "
            "`api_base` of a running server, or use `backend: transformers` or `llamacpp`."
        )


def arguments(spec: VllmSpec) -> list[str]:
    values = {
        "--served-model-name": BASE_NAME,
        # Otherwise the model's own top-k, top-p and repetition penalty would apply unseen.
        "--generation-config": "vllm",
        "--revision": spec.revision,
        "--dtype": spec.dtype,
        "--quantization": spec.quantization,
        "--tensor-parallel-size": spec.tensor_parallel,
        "--max-model-len": spec.context_length,
        "--gpu-memory-utilization": spec.gpu_memory,
        "--tool-call-parser": spec.tool_parser,
    }
    return [
        spec.model.location,
        *(str(word) for pair in values.items() if pair[1] is not None for word in pair),
        "--enable-prefix-caching" if spec.prefix_caching else "--no-enable-prefix-caching",
        *(["--enable-auto-tool-choice"] if spec.tool_parser else []),
        *(_adapter_arguments(spec.adapter) if spec.adapter else []),
        *spec.flags,
    ]


def _adapter_arguments(adapter: Weights) -> list[str]:
    folder = adapter.folder or _downloaded(adapter)
    if not (path := folder / "adapter_config.json").is_file():
        raise InputError(f"{folder} is not a PEFT adapter: it has no adapter_config.json.")
    with record_at(path, 1):
        config = json_file(path)
        rank = max([config["r"], *(config.get("rank_pattern") or {}).values()])
        enough = [allowed for allowed in _LORA_RANKS if allowed >= rank]
    if not enough:
        raise InputError(f"{path}: its rank is {rank}, and vLLM serves at most {_LORA_RANKS[-1]}.")
    module = json.dumps({"name": ADAPTER_NAME, "path": str(folder)})
    return ["--enable-lora", "--max-lora-rank", str(enough[0]), "--lora-modules", module]


def _downloaded(adapter: Weights) -> Path:
    with loading(adapter):
        from huggingface_hub import snapshot_download

        return Path(snapshot_download(adapter.name))


def _count_gpus() -> int:
    """Count the visible GPUs by asking the driver, since torch may be a CPU build here."""
    if not (tool := shutil.which("nvidia-smi")):
        return 0
    listed = subprocess.run([tool, "-L"], capture_output=True, text=True, check=False).stdout
    count = sum(line.startswith("GPU ") for line in listed.splitlines())
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    if visible is None:
        return count
    return min(count, sum(name.strip() not in ("", "-1") for name in visible.split(",")))
