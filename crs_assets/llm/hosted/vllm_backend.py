"""The backend for vLLM: a running server, or one that is started with the flags of vLLM 0.35."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from crs_assets.catalog.hub import loading
from crs_assets.core.machine import Machine
from crs_assets.core.readers.files import json_file, record_at
from crs_assets.core.settings.fields import Count, Index, Positive, Pretrained, Weights, plain
from crs_assets.core.storage.files import hash_of
from crs_assets.core.storage.home import Home
from crs_assets.errors import CrsError, InputError
from crs_assets.llm.backend import Backend
from crs_assets.llm.chat_template import ChatTemplate, TemplateArguments
from crs_assets.llm.hosted import supervisor
from crs_assets.llm.hosted.pricing import Pricing
from crs_assets.llm.hosted.routes import Route, known_secrets, redacted, with_version
from crs_assets.llm.hosted.served import ServedBackend
from crs_assets.llm.hosted.settings import Price, ServedModel
from crs_assets.llm.language_model import Dtype
from crs_assets.llm.spelling import Spelling


class VllmSpec(ServedModel):
    operational: ClassVar[set[str]] = ServedModel.operational | {
        *("tensor_parallel", "prefix_caching", "gpu_memory", "startup_timeout")
    }

    seconds_in_queue: ClassVar[float] = 600.0

    model: Pretrained
    seed: Index = 42
    template_arguments: TemplateArguments = Field(default={})
    concurrency: Annotated[Count, Field(le=256)] = 64
    revision: str | None = None
    adapter: Pretrained | None = None
    quantization: str | None = None
    dtype: Dtype | None = None
    tool_parser: Annotated[str, Field(pattern=r"^\w[\w-]*$")] | None = None
    tensor_parallel: Count = 1
    prefix_caching: bool = True
    gpu_memory: Annotated[Positive, Field(le=1)] | None = None
    startup_timeout: Positive = 3600.0

    @field_validator("model", mode="wrap")
    @classmethod
    def _a_running_servers_name_is_no_path(
        cls, name: Any, validate: Callable[[Any], Weights], info: ValidationInfo
    ) -> Weights:
        is_served = info.data.get("api_base") and isinstance(name, str)
        return Weights(str(name)) if is_served else validate(name)

    @model_validator(mode="after")
    def _a_running_server_takes_no_flags(self) -> Self:
        if "seed" in self.options:
            raise ValueError("as an option, `seed` would make all trials alike. Move it up a level")
        of_any_server = {*ServedModel.model_fields, "model", "seed", "template_arguments"}
        flags = set(VllmSpec.model_fields) - of_any_server
        if self.api_base and (given := sorted(flags & self.model_fields_set)):
            raise ValueError(
                f"`{given[0]}` is for a server that is started for you. With `api_base`, remove "
                "it, and let `model` be a name that the server has, such as an adapter's"
            )
        return self

    @property
    def is_local(self) -> bool:
        return self.api_base is None

    @property
    def adapter_weights(self) -> Weights | None:
        return self.adapter

    def open(self, machine: Machine) -> Backend:
        return VllmBackend(self, machine)


class VllmBackend(ServedBackend):
    spec: VllmSpec

    @property
    def identity(self) -> dict[str, Any]:
        spec = self.spec
        if spec.api_base:
            model = {"model": spec.model.name, "api_base": with_version(spec.api_base)}
        else:
            names = ("model", "revision", "adapter", "quantization", "dtype")
            model = {name: plain(getattr(spec, name)) for name in names}
            model |= {"tool_parser": spec.tool_parser} if spec.tool_parser else {}
        return {"backend": "vllm", **model, "seed": spec.seed, "options": self._options}

    @property
    def context_length(self) -> int | None:
        if self.spec.context_length or self.spec.api_base:
            return self.spec.context_length
        try:
            return ChatTemplate(self.spec.model, self.spec.revision).context_length
        except InputError:
            return None  # A plan is often made where a gated model cannot be had.

    @property
    def pricing(self) -> Pricing:
        return Pricing(self.spec.price or Price(input=0, output=0), {}, self.spec.request_fields)

    @property
    def spelling(self) -> Spelling:
        return Spelling(lambda: self._has_own_tools)

    @cached_property
    def _has_own_tools(self) -> bool:
        """Whether to leave tools to the server. One that has no parser refuses them."""
        spec = self.spec
        if spec.api_base or not spec.tool_parser:
            return bool(spec.api_base)
        try:
            template = ChatTemplate(spec.model, spec.revision, spec.template_arguments)
            return template.example_with_tools is not None
        except InputError:
            return True  # vLLM writes the prompts of some models without a template.

    def check_ready(self) -> None:
        super().check_ready()
        if not self.spec.api_base:
            check_machine(self.spec)

    def connect(self) -> Route:
        spec = self.spec
        if spec.api_base:
            self.machine.release()
            name, address = spec.model.name, with_version(spec.api_base)
        else:
            key = hash_of([self.identity, arguments(spec)])
            address = self.machine.load(key, lambda: running(spec, self.machine.home))
            name = ADAPTER_NAME if spec.adapter else BASE_NAME
        return Route(f"hosted_vllm/{name}", address, spec.api_key_env, True, self._options)

    def fields_for(self, call_key: str) -> dict[str, Any]:
        """Seed a request by its call's key. vLLM counts up from that seed for further choices."""
        return {"seed": int(call_key[:8], 16) // 2, "top_p": 1.0}

    @property
    def _options(self) -> dict[str, Any]:
        arguments = self.spec.template_arguments
        return self.spec.options | ({"chat_template_kwargs": arguments} if arguments else {})


BASE_NAME, ADAPTER_NAME = "base", "adapter"
_LORA_RANKS = (1, 8, 16, 32, 64, 128, 256, 320, 512)  # All that --max-lora-rank accepts.
_LOG_LINES_SHOWN = 5


def check_machine(spec: VllmSpec) -> None:
    lacking = [] if _executable() else ["vLLM is not installed (install the extra: '.[vllm]')"]
    if (found := _count_gpus()) < spec.tensor_parallel:
        lacking.append(f"there are too few NVIDIA GPUs ({found} of {spec.tensor_parallel})")
    if lacking:
        raise InputError(
            f"No server can be started here: {', and '.join(lacking)}. Give the "
            "`api_base` of a running server, or use `backend: transformers`."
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
    ]


@contextmanager
def running(spec: VllmSpec, home: Home) -> Iterator[str]:
    """Run `vllm serve` for the length of the context, and yield its address once it is ready."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    address = ["--host", "127.0.0.1", "--port", str(port)]
    serve = [str(_executable()), "serve", *arguments(spec), *address]
    environment = {"VLLM_NO_USAGE_STATS": "1", **os.environ}
    environment.pop("VLLM_API_KEY", None)  # The server would demand it of us.
    log = home.data / "logs" / f"vllm-{Path(spec.model.name).name}.log"
    log.parent.mkdir(exist_ok=True)
    with (
        log.open("w") as output,
        subprocess.Popen(
            [sys.executable, "-I", supervisor.__file__, *serve],
            stdin=subprocess.PIPE,  # Leaving this block closes it, which stops the server.
            stdout=output,
            stderr=output,
            env=environment,
            start_new_session=True,
        ) as process,
    ):
        _wait_until_ready(process, f"http://127.0.0.1:{port}/health", spec.startup_timeout, log)
        yield f"http://127.0.0.1:{port}/v1"


def _wait_until_ready(
    process: subprocess.Popen[bytes], url: str, seconds: float, log: Path
) -> None:
    import httpx

    deadline = time.monotonic() + seconds
    while process.poll() is None and time.monotonic() < deadline:
        try:
            httpx.get(url, trust_env=False).raise_for_status()
            return
        except httpx.HTTPError:
            time.sleep(0.25)
    late = f"was not ready within `startup_timeout`, {seconds:g} s"
    lines = log.read_text(errors="replace").splitlines()
    # vLLM ends with "see root cause above".
    causes = [line for line in lines[:-_LOG_LINES_SHOWN] if "Error: " in line]
    ending = "\n".join([*causes[:1], *lines[-_LOG_LINES_SHOWN:]])
    problem = late if process.poll() is None else "stopped while starting"
    raise CrsError(f"vLLM {problem}. Its log, {log}, says:\n{redacted(ending, known_secrets())}")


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


def _executable() -> str | None:
    """Find `vllm` in this environment, or else on the PATH."""
    return shutil.which("vllm", path=Path(sys.executable).parent) or shutil.which("vllm")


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
