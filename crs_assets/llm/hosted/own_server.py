"""What the backends share that start a server for an open model, or attach to a running one."""

from abc import abstractmethod
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

from pydantic import Field, model_validator

from crs_assets.core.settings.fields import Index, Positive, Pretrained
from crs_assets.core.storage.files import hash_of, write_atomically
from crs_assets.llm.chat_template import TemplateArguments, with_fixed_date
from crs_assets.llm.hosted.pricing import Pricing
from crs_assets.llm.hosted.routes import Route, with_version
from crs_assets.llm.hosted.served import ServedBackend
from crs_assets.llm.hosted.server_process import ServerProcess
from crs_assets.llm.hosted.settings import Price, ServedModel
from crs_assets.llm.spelling import Spelling

BASE_NAME = "base"
"""The name under which a server that is started here offers its model."""
Flag = Annotated[str, Field(coerce_numbers_to_str=True, strict=False)]


class OwnServerModel(ServedModel):
    """An open model on a server that is started for the run, or that is running at `api_base`."""

    operational: ClassVar[set[str]] = ServedModel.operational | {"startup_timeout"}
    seconds_in_queue: ClassVar[float] = 600.0
    reserved_flags: ClassVar[set[str]] = {"--host", "--port", "--api-key", "--hf-token"}
    """The server's flags that the backend sets itself, or that would put a secret in the study."""

    model: Pretrained
    seed: Index = 42
    template_arguments: TemplateArguments = Field(default={})
    startup_timeout: Positive = 3600.0
    flags: list[Flag] = Field(default=[])
    """Further words for the server's command."""

    @model_validator(mode="after")
    def _a_running_server_takes_no_flags(self) -> Self:
        if "seed" in self.options:
            raise ValueError("as an option, `seed` would make all trials alike. Move it up a level")
        of_any_server = {*ServedModel.model_fields, "model", "seed", "template_arguments"}
        if self.api_base and (given := sorted(self.model_fields_set - of_any_server)):
            raise ValueError(
                f"`{given[0]}` is for a server that is started for you. With `api_base`, remove "
                "it, and let `model` be a name that the server has, such as an adapter's"
            )
        for flag in (word.partition("=")[0] for word in self.flags):
            if flag.replace("_", "-") in self.reserved_flags:
                raise ValueError(f"`flags` cannot have {flag}, which is set for you. Remove it")
        return self

    @property
    def is_local(self) -> bool:
        return self.api_base is None


class OwnServerBackend(ServedBackend):
    spec: OwnServerModel

    @property
    @abstractmethod
    def served_name(self) -> str:
        """The model's name in a request."""

    @property
    @abstractmethod
    def arguments(self) -> list[str]:
        """The words of the server's command that the settings decide."""

    @abstractmethod
    def process(self) -> ServerProcess:
        """Describe the server to start, after any download that it needs."""

    @abstractmethod
    def has_own_tools(self) -> bool:
        """Tell whether tools can be left to the server. If not, they are spelled out."""

    @property
    def pricing(self) -> Pricing:
        return Pricing(self.spec.price or Price(input=0, output=0), {}, self.spec.request_fields)

    @property
    def spelling(self) -> Spelling:
        return Spelling(lambda: self._leaves_tools_to_the_server)

    def connect(self) -> Route:
        spec = self.spec
        if spec.api_base:
            self.machine.release()
            address = with_version(spec.api_base)
        else:
            key = hash_of([self.identity, self.arguments])
            address = self.machine.load(key, lambda: self.process().running())
        name = f"hosted_vllm/{self.served_name}"  # LiteLLM passes any field on to this provider.
        return Route(name, address, spec.api_key_env, True, self.options)

    def name_in_errors(self, route: Route) -> str:
        return self.spec.model.name

    def fields_for(self, call_key: str) -> dict[str, Any]:
        """Seed a request by its call's key. Servers count up from that seed for further choices."""
        return {"seed": int(call_key[:8], 16) // 2, "top_p": 1.0}

    @property
    def options(self) -> dict[str, Any]:
        arguments = self.spec.template_arguments
        return self.spec.options | ({"chat_template_kwargs": arguments} if arguments else {})

    @property
    def shared_identity(self) -> dict[str, Any]:
        """The part of `identity` that is the same for every kind of server."""
        spec = self.spec
        address = {"api_base": with_version(spec.api_base)} if spec.api_base else {}
        flags = {"flags": spec.flags} if spec.flags else {}
        return {**address, **flags, "seed": spec.seed, "options": self.options}

    def log_of(self, kind: str) -> Path:
        return self.machine.home.data / "logs" / f"{kind}-{Path(self.spec.model.name).name}.log"

    def undated_file(self, template: str) -> Path:
        """Write a chat template for the server to read, with a fixed date in place of today's."""
        path = self.machine.home.data / "logs" / f"{hash_of(template)[:16]}.jinja"
        write_atomically(path, with_fixed_date(template).encode())
        return path

    @cached_property
    def _leaves_tools_to_the_server(self) -> bool:
        return self.has_own_tools()
