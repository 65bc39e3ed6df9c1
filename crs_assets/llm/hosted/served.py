"""What the backends that speak to a server have in common."""

from abc import ABC, abstractmethod
from typing import Any

from crs_assets.engine.machine import Machine
from crs_assets.errors import InputError
from crs_assets.llm.backend import PendingCalls
from crs_assets.llm.hosted.library import estimate_tokens
from crs_assets.llm.hosted.routes import Route, key_in
from crs_assets.llm.hosted.settings import ServedModel
from crs_assets.llm.prompts import Messages
from crs_assets.rate_limits import Limits
from crs_assets.storage.files import hash_of


class ServedBackend(ABC):
    def __init__(self, spec: ServedModel, machine: Machine) -> None:
        self._served, self.machine = spec, machine

    @property
    @abstractmethod
    def identity(self) -> dict[str, Any]: ...

    @abstractmethod
    def connect(self) -> Route: ...

    @abstractmethod
    def default_cost(self, prompt_tokens: int, completion_tokens: int) -> float | None:
        """Return a call's price where the study gives none."""

    @abstractmethod
    def fields_for(self, call_key: str) -> dict[str, Any]:
        """What this backend adds to a request."""

    def count_tokens(self, messages: Messages) -> int:
        return estimate_tokens(messages)

    def cost(self, prompt_tokens: int, completion_tokens: int) -> float | None:
        if (price := self._served.price) is None:
            return self.default_cost(prompt_tokens, completion_tokens)
        return (prompt_tokens * price.input + completion_tokens * price.output) / 1e6

    def check_ready(self) -> None:
        variable = self._served.api_key_env
        if variable and not key_in(variable):
            raise InputError(f"{variable} is not set. Set it in the shell or in .env.")

    def key_advice(self, route: Route) -> str:
        if route.key_variable:
            return f"Check {route.key_variable}."
        return "Name the variable that holds its key with `api_key_env`."

    def answer(self, pending: PendingCalls) -> None:
        from crs_assets.llm.hosted.dispatch import Dispatcher, Unusable
        from crs_assets.llm.hosted.sending import Sender

        # A provider limits a model, whatever options it is called with.
        model = hash_of([self.identity.get("api_base"), self.identity["model"]])[:32]
        access = hash_of([self.identity, self._served.api_key_env])
        if error := self.machine.unusable_models.get(access):
            raise error
        route = self.connect()
        limits = Limits(self.machine.home.locks / "limits" / model, self._served.concurrency)
        sender = Sender(route, self._served, pending, limits, self.cost, self.fields_for)
        try:
            Dispatcher(sender, self.key_advice(route)).run()
        except Unusable as unusable:
            self.machine.unusable_models[access] = unusable
            raise
