"""The base class of the backends that call a server."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from crs_assets.core.machine import Machine
from crs_assets.core.network import Limits
from crs_assets.core.storage.files import hash_of
from crs_assets.errors import InputError
from crs_assets.llm.backend import Backend, FollowUps, PendingCalls, Request, Unusable, too_long
from crs_assets.llm.hosted.completions import Completions, Form, OpenTransport
from crs_assets.llm.hosted.fault_handling import FaultHandler
from crs_assets.llm.hosted.pricing import BATCH, Pricing, definitions_in
from crs_assets.llm.hosted.routes import Route, estimate_tokens, key_in
from crs_assets.llm.hosted.settings import ServedModel
from crs_assets.llm.prompts import SCHEMA, TOOLS, Messages
from crs_assets.llm.replies import Reply, seed_in
from crs_assets.llm.spelling import Spelling


class ServedBackend(Backend):
    def __init__(self, spec: ServedModel, machine: Machine) -> None:
        self.spec, self.machine = spec, machine

    @abstractmethod
    def connect(self) -> Route: ...

    @property
    @abstractmethod
    def pricing(self) -> Pricing: ...

    def fields_for(self, call_key: str) -> dict[str, Any]:
        """Return the fields that this backend adds to a request."""
        return {}

    @property
    def spelling(self) -> Spelling | None:
        """What writes tools and schemas into a prompt's text, unless the server shows them."""
        return None

    @property
    def own_transport(self) -> OpenTransport | None:
        """What gets the completions, unless each is one request in OpenAI's protocol."""
        return None

    def opens_thinking(self) -> bool:
        """Tell whether a reply is known to begin as thinking, though nothing in it says so."""
        return False

    def count_tokens(self, messages: Messages) -> int:
        definitions = definitions_in(self.spec.request_fields)
        extra = estimate_tokens([{"role": "system", "content": definitions}]) if definitions else 0
        return estimate_tokens(messages) + extra

    def cost(self, prompt_tokens: int, completion_tokens: int) -> float | None:
        tier = BATCH if self.spec.uses_batches else self.pricing.asked_tier
        return self.pricing.planned(prompt_tokens, completion_tokens, tier)

    def check_ready(self) -> None:
        variable = self.spec.api_key_env
        if variable and not key_in(variable):
            raise InputError(f"{variable} is not set. Set it in the shell or in .env.")

    def check_forms(self, prompt: Messages) -> None:
        """Raise InputError if a prompt's tools or schema cannot be sent as they are."""
        roles = {turn["role"] for turn in prompt}
        for option, role in (("tools", TOOLS), ("response_format", SCHEMA)):
            if role in roles and option in self.spec.request_fields:
                raise InputError(
                    f"`ask` was given `{role}`, and the model's `options` have `{option}` too. "
                    "Remove that option."
                )

    def name_in_errors(self, route: Route) -> str:
        return route.model

    def key_advice(self, route: Route) -> str:
        if route.key_variable:
            return f"Check {route.key_variable}."
        return "Name the variable that holds its key with `api_key_env`."

    def answer(self, pending: PendingCalls) -> None:
        sampling = pending.sampling
        access = hash_of([self.identity, self.spec.api_key_env, sampling.most_tokens])
        if error := self.machine.unusable_models.get(access):
            raise error
        fitting = [request for request in pending.requests if self._fits(request, pending)]
        route = self.connect()
        is_seeded = seed_in(route.options) is not None
        # A request has one seed. At temperature 0 it would give its trials one computation too.
        is_one_by_one = is_seeded or sampling.temperature == 0
        form = Form(1 if is_one_by_one else self.spec.max_choices, seeds_each_trial=is_seeded)
        completions = Completions(
            route,
            sampling,
            self.pricing,
            self.fields_for,
            self.spelling,
            self.own_transport,
            self.opens_thinking,
        )
        completions.bound.recall(pending.stored)
        handler = FaultHandler(self.name_in_errors(route), self.key_advice(route), form)
        try:
            sent = replace(pending, requests=fitting, follow_ups=self._fitting_follow_ups(pending))
            self.send(sent, completions, handler)
        except Unusable as unusable:
            self.machine.unusable_models[access] = unusable
            raise

    def send(self, pending: PendingCalls, completions: Completions, handler: FaultHandler) -> None:
        from crs_assets.llm.hosted.sending import Dispatcher, Sender

        # A provider limits a model, whatever options it is called with.
        model = hash_of([self.identity.get("api_base"), self.identity["model"]])[:32]
        limits = Limits(self.machine.home.locks / "limits" / model, self.spec.concurrency)
        Dispatcher(Sender(completions, self.spec, pending, limits), handler).run()

    def _fitting_follow_ups(self, pending: PendingCalls) -> FollowUps | None:
        if not (follow_ups := pending.follow_ups):
            return None

        def write(send: Callable[[Request], None]) -> None:
            follow_ups.write(lambda r: send(r) if self._fits(r, pending) else None)

        return replace(follow_ups, write=write)

    def _fits(self, request: Request, pending: PendingCalls) -> bool:
        """Tell whether a prompt fits the context that the study gives. If not, it fails at once."""
        self.check_forms(prompt := request.messages())
        if not (limit := self.spec.known_context):
            return True
        problem = too_long(estimate_tokens(prompt), pending.sampling.most_tokens, limit)
        if problem:
            pending.deliver_to_all(request, Reply.too_long(f"{problem} Or raise `context_length`."))
        return not problem
