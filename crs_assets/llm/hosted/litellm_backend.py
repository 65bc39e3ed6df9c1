"""Any provider that LiteLLM knows, or an OpenAI-style gateway."""

from typing import Annotated, Any

from pydantic import Field

from crs_assets.engine.machine import Machine
from crs_assets.errors import InputError
from crs_assets.llm.backend import Backend
from crs_assets.llm.hosted.library import listed_cost, listing, litellm
from crs_assets.llm.hosted.routes import Route, litellm_route
from crs_assets.llm.hosted.served import ServedBackend
from crs_assets.llm.hosted.settings import ServedModel


class LitellmSpec(ServedModel):
    model: Annotated[str, Field(min_length=1)]

    def open(self, machine: Machine) -> Backend:
        return LitellmBackend(self, machine)


class LitellmBackend(ServedBackend):
    def __init__(self, spec: LitellmSpec, machine: Machine) -> None:
        super().__init__(spec, machine)
        self.spec, self.route = spec, litellm_route(spec)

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
        listed = (self._listing or {}).get("max_input_tokens")  # Of the prompt alone.
        return self.spec.context_length or (listed and listed + self.spec.max_tokens)

    def default_cost(self, prompt_tokens: int, completion_tokens: int) -> float | None:
        listed = self._listing
        if not listed or not {"input_cost_per_token", "output_cost_per_token"} <= set(listed):
            return None
        return listed_cost(listed["name"], prompt_tokens, completion_tokens)

    def check_ready(self) -> None:
        super().check_ready()
        if self.route.is_openai_style or self.route.key:
            return
        if missing := self._missing_variables():
            raise InputError(
                f"A call needs {' and '.join(missing)}, or a gateway in "
                "LITELLM_ENDPOINT and LITELLM_API_KEY. Set them in the shell or in .env."
            )

    def connect(self) -> Route:
        self.machine.release()  # Another run may want the GPU while this one waits for a server.
        return self.route

    def fields_for(self, call_key: str) -> dict[str, Any]:
        """Turn off a gateway's cache, which would answer one trial with another."""
        return {"extra_headers": {"Cache-Control": "no-cache"}}

    def key_advice(self, route: Route) -> str:
        if route.key_variable or route.is_openai_style:
            return super().key_advice(route)
        return f"Check the provider's variable, such as {self._provider().upper()}_API_KEY."

    @property
    def _listing(self) -> dict[str, Any] | None:
        """The model's entry in LiteLLM's table.

        A gateway serves any provider's model under its bare name.
        """
        bare = [self.route.model.removeprefix("openai/")] if self.route.is_openai_style else []
        return listing(self.route.model, *bare)

    def _missing_variables(self) -> list[str]:
        # Other providers have ways to sign in besides a key, which only a call can try.
        self._provider()
        found = litellm().validate_environment(self.route.model, api_base=self.route.api_base)
        return [name for name in found["missing_keys"] if name.endswith("_API_KEY")]

    def _provider(self) -> str:
        try:
            return str(litellm().get_llm_provider(self.route.model)[1])
        except litellm().BadRequestError:
            raise InputError(
                f"LiteLLM knows no provider of '{self.spec.model}'. Write it as provider/name, or "
                "as openai/name with `api_base` or LITELLM_ENDPOINT for a server of your own."
            ) from None
