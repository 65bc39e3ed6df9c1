"""The backend for LiteLLM's providers and OpenAI-style gateways, and what it knows of models."""

import os
from collections.abc import Iterator
from dataclasses import replace
from datetime import date, timedelta
from functools import cached_property
from importlib.util import find_spec
from typing import Annotated, Any, ClassVar

from filelock import Timeout
from pydantic import Field

from crs_assets.core.machine import Machine
from crs_assets.core.settings.fields import server_address
from crs_assets.errors import CrsError, InputError
from crs_assets.llm.backend import Backend, PendingCalls
from crs_assets.llm.hosted.batch_collection import BatchRecord, BatchService, Collector
from crs_assets.llm.hosted.batches import Batches
from crs_assets.llm.hosted.completions import Completions
from crs_assets.llm.hosted.fault_handling import FaultHandler
from crs_assets.llm.hosted.faults import Fault
from crs_assets.llm.hosted.pricing import Pricing
from crs_assets.llm.hosted.routes import Route, key_in, listing, litellm, with_version
from crs_assets.llm.hosted.served import ServedBackend
from crs_assets.llm.hosted.settings import ServedModel
from crs_assets.llm.ledger import Series, series_of, stored_series
from crs_assets.llm.prompts import Choices, Messages, response_format, split_choices, split_prompt
from crs_assets.study.study import Study

_PACKAGES = {"vertex_ai": ("vertexai", "google-cloud-aiplatform"), "bedrock": ("boto3", "boto3")}
"""The module that a provider needs beyond LiteLLM, and the package that has it."""


class LitellmSpec(ServedModel):
    operational: ClassVar[set[str]] = ServedModel.operational | {"batch"}

    model: Annotated[str, Field(min_length=1)]
    batch: bool = False

    @property
    def uses_batches(self) -> bool:
        return self.batch

    def open(self, machine: Machine) -> Backend:
        return LitellmBackend(self, machine)


class LitellmBackend(ServedBackend):
    spec: LitellmSpec

    def __init__(self, spec: LitellmSpec, machine: Machine) -> None:
        super().__init__(spec, machine)
        self.route = litellm_route(spec)

    @property
    def identity(self) -> dict[str, Any]:
        return {
            "backend": "litellm",
            "model": self.route.model,
            "api_base": self.route.api_base,
            "options": self.spec.options,
        }

    @property
    def context_length(self) -> int | None:
        listed = self._listing.get("max_input_tokens")  # Of the prompt alone.
        thinking = self.spec.thinking_tokens or self.usual_thinking_tokens
        return self.spec.context_length or (listed and listed + self.spec.max_tokens + thinking)

    @cached_property
    def pricing(self) -> Pricing:
        spec = self.spec
        return Pricing(spec.price, self._listing, spec.request_fields, self.route.api_base)

    @property
    def usual_thinking_tokens(self) -> int:
        return thinking_allowance(self.spec, self._listing)

    def why_refused(self, temperature: float) -> str | None:
        if temperature != 1 and takes_only_its_default_temperature(self.spec, self._listing):
            return "it takes only its default."
        try:
            self.route.mapped(temperature=temperature)
        except (InputError, litellm().BadRequestError) as error:  # A call reports any other.
            if "temperature" in str(error):
                return "with these options it takes only its default."
        return None

    def warnings(self, prompt: Messages) -> list[str]:
        withdrawn = withdrawal(self.spec.model, self._listing)
        schema = oversized_schema(split_choices(prompt)[1], self._listing)
        return [warning for warning in (withdrawn, schema) if warning]

    def check_ready(self) -> None:
        super().check_ready()
        name, provider = self.route.name_and_provider
        if provider == "ollama":
            raise InputError(
                f"ollama/ flattens a chat into one text. Write `model: ollama_chat/{name}`."
            )
        module, package = _PACKAGES.get(provider.removesuffix("_beta"), (None, None))
        if module and not find_spec(module):
            raise InputError(f"'{self.spec.model}' needs another package: pip install {package}")
        if self.spec.batch:
            BatchService(self.route).check_offered()
            if self._listing.get("mode") == "responses" or name.startswith("responses/"):
                raise InputError(
                    f"'{self.spec.model}' is called through the Responses API, and a batch holds "
                    "only chat completions. Remove `batch`, or use another model."
                )
        if self.route.is_openai_style or self.route.key:
            return
        # Other providers have ways to sign in besides a key, which only a call can try.
        found = litellm().validate_environment(self.route.model, api_base=self.route.api_base)
        keys = (name for name in found["missing_keys"] if name.endswith("_API_KEY"))
        # For Azure, LiteLLM calls the key missing whenever the address is not a variable too.
        if missing := [name for name in keys if not key_in(name)]:
            raise InputError(
                f"A call needs {' and '.join(missing)}, or a gateway in "
                "LITELLM_ENDPOINT and LITELLM_API_KEY. Set them in the shell or in .env."
            )

    def check_forms(self, prompt: Messages) -> None:
        super().check_forms(prompt)
        _, tools, choices = split_prompt(prompt)
        if not (tools and choices) or self.route.is_openai_style:
            return
        # For some models, LiteLLM gets a schema kept by forcing a call of a tool of its own.
        try:
            fields = self.route.mapped(tools=tools, response_format=response_format(choices))
        except litellm().BadRequestError:
            return  # The call reports it.
        if "json_tool_call" in str(fields.get("tool_choice")):
            raise InputError(
                f"'{self.spec.model}' could call no tool while it is held to a schema. Give "
                "`ask` the tools in one call, and the schema in the next."
            )

    def connect(self) -> Route:
        self.machine.release()  # Another run may want the GPU while this one waits for a server.
        return self.route

    def send(self, pending: PendingCalls, completions: Completions, handler: FaultHandler) -> None:
        """Send the calls. Any that are in an open batch are awaited, even if `batch` is off."""
        if self.spec.batch or any(pending.series.batches.glob("*.json")):
            pending = replace(pending, follow_ups=None)  # A batch may hold one already.
        batches = Batches(pending, completions, handler, self.machine, self.spec.retries)
        if left := batches.advance(may_submit=self.spec.batch and pending.series.purpose != "chat"):
            super().send(replace(pending, requests=left), completions, handler)

    def key_advice(self, route: Route) -> str:
        if route.key_variable or route.is_openai_style:
            return super().key_advice(route)
        provider = route.name_and_provider[1]
        return f"Check the provider's variable, such as {provider.upper()}_API_KEY."

    @cached_property
    def _listing(self) -> dict[str, Any]:
        """The model's entry in LiteLLM's table. A gateway serves any model under its bare name."""
        bare = [self.route.model.removeprefix("openai/")] if self.route.is_openai_style else []
        base = [str(self.spec.options["base_model"])] if "base_model" in self.spec.options else []
        return listing(*base, self.route.model, *bare)


_GATEWAY, _GATEWAY_KEY = "LITELLM_ENDPOINT", "LITELLM_API_KEY"
_OPENAI_STYLE = ("openai/", "litellm_proxy/")


def litellm_route(spec: LitellmSpec) -> Route:
    """Route a bare or openai/ name to `api_base` or the gateway, and any other to its provider."""
    gateway = _gateway()
    address = spec.api_base or gateway
    if not address or ("/" in spec.model and not spec.model.startswith(_OPENAI_STYLE)):
        return Route(spec.model, spec.api_base, spec.api_key_env, options=_sent_options(spec))
    address, name = with_version(address), spec.model.split("/", 1)[-1]
    # The gateway's key goes to no other server.
    variable = spec.api_key_env or (_GATEWAY_KEY if gateway in (None, address) else None)
    return Route(f"openai/{name}", address, variable, True, spec.options)


def _sent_options(spec: LitellmSpec) -> dict[str, Any]:
    """Add the context for Ollama, which would otherwise cut prompts to its own, shorter one."""
    if spec.context_length and spec.model.startswith("ollama_chat/"):
        return {"num_ctx": spec.context_length, **spec.options}
    return spec.options


def _gateway() -> str | None:
    if not (address := os.environ.get(_GATEWAY, "").strip()):
        return None
    try:
        return with_version(server_address(address))
    except ValueError as error:
        raise InputError(f"{_GATEWAY} {error}.") from None


_THINKING_BY_EFFORT = {"none": 0, "disable": 0, "minimal": 4096, "low": 4096, "high": 16_384}
_THINKING_BY_EFFORT |= {"xhigh": 32_768, "max": 32_768}
_USUAL_THINKING = 8192
_NOTICE = timedelta(days=120)
_MOST_VALUES, _MOST_VALUES_OF_ANY_LENGTH, _MOST_CHARACTERS = 1000, 250, 15_000


def thinking_allowance(spec: ServedModel, listed: dict[str, Any]) -> int:
    """Choose the tokens allowed for thinking, from the options or else from LiteLLM's table."""
    effort, thinking = spec.option("reasoning_effort"), spec.option("thinking")
    if isinstance(thinking, dict):
        is_off = thinking.get("type") == "disabled"
        wanted = 0 if is_off else int(thinking.get("budget_tokens", _USUAL_THINKING))
    elif effort or _thinks_unasked(listed):
        effort = effort or listed.get("default_reasoning_effort")
        wanted = _THINKING_BY_EFFORT.get(str(effort), _USUAL_THINKING)
    else:
        return 0
    longest = listed.get("max_output_tokens")
    return max(0, min(wanted, int(longest) - spec.max_tokens)) if longest else wanted


def takes_only_its_default_temperature(spec: ServedModel, listed: dict[str, Any]) -> bool:
    """Whether a model refuses other temperatures, in the cases that LiteLLM does not foresee."""
    is_thinking_claude = _is_claude(listed) and thinking_allowance(spec, listed) > 0
    return is_thinking_claude or listed.get("supports_sampling_params") is False


def withdrawal(model: str, listed: dict[str, Any]) -> str | None:
    """Warn of a model that its provider has withdrawn, or soon will."""
    if not (written := listed.get("deprecation_date")):
        return None
    if (day := date.fromisoformat(written)) > date.today() + _NOTICE:
        return None
    successor = listed.get("successor_model")
    verb = "was" if day <= date.today() else "will be"
    told = f"By LiteLLM's table, '{model}' {verb} withdrawn on {day}."
    return f"{told} Its successor is {successor}." if successor else told


def oversized_schema(choices: Choices | None, listed: dict[str, Any]) -> str | None:
    """Warn of a pool that is past OpenAI's limits on a schema's list of values."""
    titles = choices.titles if choices else []
    length = sum(map(len, titles))
    is_too_long = len(titles) > _MOST_VALUES_OF_ANY_LENGTH and length > _MOST_CHARACTERS
    if listed.get("litellm_provider") not in ("openai", "azure"):
        return None
    if len(titles) <= _MOST_VALUES and not is_too_long:
        return None
    return (
        f"A pool of {len(titles):,} titles and {length:,} characters is too large for `decoding: "
        f"constrained`. OpenAI's limit is {_MOST_VALUES:,} titles, and {_MOST_CHARACTERS:,} "
        f"characters above {_MOST_VALUES_OF_ANY_LENGTH} titles. Use a smaller pool."
    )


def _thinks_unasked(listed: dict[str, Any]) -> bool:
    if _is_claude(listed):
        return bool(listed.get("thinking_always_on") or listed.get("thinking_on_by_default"))
    return bool(listed.get("supports_reasoning"))


def _is_claude(listed: dict[str, Any]) -> bool:
    return "claude" in listed.get("name", "")


def collect_leftover_batches(study: Study, machine: Machine) -> list[str]:
    """Collect the study's ended batches, and return notes for the user.

    No cell waits for a batch if the study was changed while it was open.
    """
    notes = []
    for record in BatchRecord.all_of(machine.home.open_batches()):
        if record.study != study.name:
            continue
        try:
            if _collect(record, study, machine):
                notes.append(f"Collected the batch {record.batch_id}, which no cell waited for.")
        except Timeout:
            pass  # Another run is at work on its series, and collects it.
        except (CrsError, Fault) as error:
            problem = error.message if isinstance(error, Fault) else error
            notes.append(f"The batch {record.name} could not be collected: {problem}")
    return notes


def _collect(record: BatchRecord, study: Study, machine: Machine) -> bool:
    home = machine.home
    key = record.path.parent.name
    series = series_of(home, record.series) if record.series else stored_series(home, key)
    if not series or not (backend := next(_backends_for(series, study, machine), None)):
        return False
    completions = Completions(backend.route, series.sampling, backend.pricing, backend.fields_for)
    with series.lock().acquire(blocking=False):
        if not record.path.exists():
            return False
        return bool(Collector(series, completions).look_at(BatchRecord.read(record.path)).outcomes)


def _backends_for(series: Series, study: Study, machine: Machine) -> Iterator[LitellmBackend]:
    """Open the series' model with a key and a price from the study, if it still has that model.

    So a key goes only to the server that the study names for it.
    """
    sent = series.identity
    for spec in study.models.values():
        if isinstance(spec, LitellmSpec):
            backend = LitellmBackend(spec.model_copy(update={"options": sent["options"]}), machine)
            if backend.identity == sent:
                yield backend
