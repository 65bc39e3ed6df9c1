"""The backend for llama.cpp: a running `llama-server`, or one that is started for a GGUF file."""

import json
import os
from pathlib import PureWindowsPath
from typing import Annotated, Any, ClassVar, Self

from pydantic import Field, PlainValidator, ValidationInfo, model_validator

from crs_assets.core.machine import Machine
from crs_assets.core.network import keep_loopback_direct
from crs_assets.core.settings.fields import Count, Index
from crs_assets.errors import CrsError, InputError
from crs_assets.llm.backend import Backend
from crs_assets.llm.hosted.completions import OpenTransport
from crs_assets.llm.hosted.gguf_files import Gguf
from crs_assets.llm.hosted.likelihoods import Likelihoods
from crs_assets.llm.hosted.own_server import BASE_NAME, OwnServerBackend, OwnServerModel
from crs_assets.llm.hosted.routes import Route
from crs_assets.llm.hosted.server_process import ServerProcess, find_program
from crs_assets.llm.prompts import LIKELIHOOD, Messages, Tools
from crs_assets.llm.spelling import example_with_tools

_PROGRAM = "llama-server"
_USUAL_CONTEXT = 8192  # A model's own, for each slot, would seldom fit in memory.
_SECONDS_FOR_A_POOL = 86_400.0  # Each of a ranking's many requests has a timeout of its own.
_SECONDS_TO_ASK = 30.0


def _model(name: object, info: ValidationInfo) -> Gguf:
    return Gguf.named(name, is_served=bool(info.data.get("api_base")))


class LlamacppSpec(OwnServerModel):
    gives_likelihoods = slots_keep_prompts = True
    operational: ClassVar[set[str]] = OwnServerModel.operational | {"threads", "gpu_layers"}
    reserved_flags: ClassVar[set[str]] = OwnServerModel.reserved_flags | {
        *("-m", "--model", "-mu", "--model-url", "-hf", "-hfr", "--hf-repo", "-hft"),
        *("-a", "--alias", "-c", "--ctx-size", "-np", "--parallel", "--context-shift"),
    }

    model: Annotated[Gguf, PlainValidator(_model)]
    concurrency: Annotated[Count, Field(le=256)] = 4
    max_choices: Count = 1  # The server refuses more choices than it has slots.
    threads: Count | None = None
    gpu_layers: Index | None = None

    @property
    def known_context(self) -> int | None:
        return self.context_length or (None if self.api_base else _USUAL_CONTEXT)

    def timeout_for(self, most_tokens: int) -> float:
        if self.decoding == LIKELIHOOD:
            return self.timeout or _SECONDS_FOR_A_POOL
        return super().timeout_for(most_tokens)

    @model_validator(mode="after")
    def _likelihoods_take_no_options(self) -> Self:
        if self.decoding == LIKELIHOOD and self.options:
            raise ValueError("`decoding: likelihood` samples nothing, so remove `options`")
        return self

    def open(self, machine: Machine) -> Backend:
        return LlamacppBackend(self, machine)


class LlamacppBackend(OwnServerBackend):
    spec: LlamacppSpec

    def __init__(self, spec: LlamacppSpec, machine: Machine) -> None:
        super().__init__(spec, machine)
        self._route: Route | None = None
        self._likelihoods = Likelihoods(spec.template_arguments)

    @property
    def identity(self) -> dict[str, Any]:
        model = self.spec.model.identity if self.spec.api_base else self.spec.model.content
        return {"backend": "llamacpp", "model": model, **self.shared_identity}

    @property
    def context_length(self) -> int | None:
        return self.spec.known_context

    @property
    def served_name(self) -> str:
        return self.spec.model.name if self.spec.api_base else BASE_NAME

    @property
    def arguments(self) -> list[str]:
        spec = self.spec
        values = {
            "--alias": BASE_NAME,
            "--parallel": spec.concurrency,
            "--ctx-size": spec.concurrency * (spec.context_length or _USUAL_CONTEXT),
            "--threads": spec.threads,
            "--gpu-layers": spec.gpu_layers,
        }
        return [
            *(str(word) for pair in values.items() if pair[1] is not None for word in pair),
            # The first would cut a long chat unseen, and the second continue its last message.
            *("--no-context-shift", "--no-prefill-assistant", "--jinja"),
            *spec.flags,
        ]

    def process(self) -> ServerProcess:
        spec = self.spec
        command = [str(find_program(_PROGRAM)), "--model", str(spec.model.file())]
        if template := spec.model.dated_template():
            command += ["--chat-template-file", str(self.undated_file(template))]
        command += self.arguments  # Last, so that a template among the `flags` is the one used.
        # These variables would change answers unseen, or make the server demand a key of us.
        unwanted = ("LLAMA_ARG_", "LLAMA_API_KEY", "LLAMA_CHAT_TEMPLATE_KWARGS")
        environment = {k: v for k, v in os.environ.items() if not k.startswith(unwanted)}
        log = self.log_of("llamacpp")
        return ServerProcess(_PROGRAM, command, environment, log, spec.startup_timeout)

    def check_ready(self) -> None:
        super().check_ready()
        if not self.spec.api_base and not find_program(_PROGRAM):
            raise InputError(
                f"{_PROGRAM} is not on the PATH. Install llama.cpp, as with `brew install "
                "llama.cpp` or from conda-forge, or give the `api_base` of a running server."
            )

    def connect(self) -> Route:
        self._route = route = super().connect()
        if self.spec.api_base:
            self._check_served_model()
        return route

    def fields_for(self, call_key: str) -> dict[str, Any]:
        """Add what turns off the server's own ways of sampling, which would apply unseen."""
        plain = {"top_k": 0, "min_p": 0.0, "repeat_penalty": 1.0}
        return super().fields_for(call_key) | plain | {"cache_prompt": True}

    @property
    def own_transport(self) -> OpenTransport | None:
        return self._likelihoods.transport if self.spec.decoding == LIKELIHOOD else None

    def has_own_tools(self) -> bool:
        """Have the server write a chat with tools, since it drops what its template lacks."""

        def write(messages: Messages, tools: Tools) -> str:
            chat: dict[str, Any] = {"model": self.served_name, "messages": messages, "tools": tools}
            chat |= {"chat_template_kwargs": self.spec.template_arguments}
            return str(self._ask_server("apply-template", chat).get("prompt"))

        return example_with_tools(write) is not None

    def _check_served_model(self) -> None:
        """Refuse a server with another model, since it would answer to any name."""
        listed = self._ask_server("v1/models").get("data") or []
        names = [str(name) for each in listed for name in (each["id"], *each.get("aliases", ()))]
        if names and _file_name(self.served_name) not in map(_file_name, names):
            raise InputError(
                f"The server at {self.spec.api_base} has {', '.join(names)}, and not "
                f"{self.served_name}. Write its name as `model`, or start it with that model."
            )

    def _ask_server(self, path: str, body: dict[str, Any] | None = None) -> dict[str, Any]:
        """Ask about the server itself. A lasting error gives {}: the first call will report it."""
        import httpx

        assert self._route and self._route.api_base, "The backend has connected."
        keep_loopback_direct(self._route.api_base)
        url = f"{self._route.api_base.removesuffix('/v1')}/{path}"
        headers = {"Authorization": f"Bearer {self._route.arguments['api_key']}"}
        try:
            reply = httpx.request(
                "POST" if body else "GET", url, json=body, headers=headers, timeout=_SECONDS_TO_ASK
            )
            # A call would be tried again until it got an answer, with this question left open.
            if reply.status_code == httpx.codes.SERVICE_UNAVAILABLE:
                raise CrsError(
                    f"The server at {self._route.api_base} is not ready, as while it loads its "
                    "model. Run this again once it is."
                )
            found = reply.raise_for_status().json()
        except httpx.TransportError as error:
            raise CrsError(f"No server answers at {self._route.api_base}: {error}") from None
        except (httpx.HTTPStatusError, json.JSONDecodeError):
            return {}
        return found if isinstance(found, dict) else {}


def _file_name(name: str) -> str:
    """Reduce a path, with either kind of slash, to what servers of all releases call its model."""
    return PureWindowsPath(name).name.lower().removesuffix(".gguf")
