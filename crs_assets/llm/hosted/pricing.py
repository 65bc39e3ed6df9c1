"""What a hosted call has used and cost, and how much the budget reserves for it beforehand."""

import json
import math
import os
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Self

from crs_assets.llm.hosted.routes import litellm
from crs_assets.llm.hosted.settings import Price
from crs_assets.llm.prompts import Messages, response_format, split_prompt
from crs_assets.llm.replies import Reply

_TICKS_IN_A_DOLLAR = 1e10  # xAI's unit.
CHARGES = ("cost", "cost_in_usd_ticks", "cost_details", "is_byok")
"""The fields in which providers say what they have charged."""
SURCHARGES = ("inference_geo", "speed")
"""Fields of Anthropic's requests and usage whose values multiply the price."""


@dataclass(frozen=True)
class Usage:
    """What one request used. A count is None if the server does not give it."""

    prompt_tokens: int
    """All tokens read, including those read from the cache or written to it."""
    completion_tokens: int
    """All tokens written, including thinking."""
    cached_tokens: int | None = None
    cache_write_tokens: int | None = None
    thinking_tokens: int | None = None
    cache_lifetimes: dict[str, int] = field(default_factory=dict)
    """The cache writes by how long they last, under names such as `ephemeral_1h_input_tokens`."""
    searches: int | None = None
    surcharges: dict[str, str] = field(default_factory=dict)

    @classmethod
    def read(cls, usage: dict[str, Any]) -> Self | None:
        """Read a server's `usage`, or return None if it does not count the prompt."""
        details = usage.get("prompt_tokens_details") or {}
        cached = _first_count(
            details.get("cached_tokens"),
            usage.get("cache_read_input_tokens"),
            usage.get("prompt_cache_hit_tokens"),
        )
        cache_writes = _first_count(
            details.get("cache_write_tokens"),
            details.get("cache_creation_tokens"),
            details.get("cache_creation_input_tokens"),
            usage.get("cache_creation_input_tokens"),
        )
        read = _first_count(usage.get("prompt_tokens")) or 0
        if (through_cache := (cached or 0) + (cache_writes or 0)) > read:
            read += through_cache  # Some gateways count them apart, as Anthropic does.
        if not read:
            return None
        written, thinking = _written_and_thinking(usage, read)
        searches = _first_count(
            (usage.get("server_tool_use") or {}).get("web_search_requests"),
            details.get("web_search_requests"),
        )
        surcharges = {name: usage[name] for name in SURCHARGES if usage.get(name)}
        return cls(
            read, written, cached, cache_writes, thinking, _lifetimes(usage), searches, surcharges
        )

    @property
    def token_counts(self) -> dict[str, int]:
        """The counts that the ledger keeps, by the names of its columns."""
        counts = {name: n for name, n in vars(self).items() if name.endswith("_tokens")}
        return {name: n for name, n in counts.items() if n is not None}


def reported_cost(usage: dict[str, Any]) -> float | None:
    """Return the US dollars that the provider says it has charged, if it says so."""
    if (ticks := _amount(usage.get("cost_in_usd_ticks"))) is not None:
        return ticks / _TICKS_IN_A_DOLLAR
    written = usage.get("cost")
    cost = _amount(written.get("total_cost") if isinstance(written, dict) else written)
    if cost is None:
        return None
    # With the user's own key at the provider, OpenRouter's `cost` is only its fee.
    upstream = _amount((usage.get("cost_details") or {}).get("upstream_inference_cost")) or 0.0
    return cost + upstream if usage.get("is_byok", upstream > cost) else cost


def _written_and_thinking(usage: dict[str, Any], read: int) -> tuple[int, int | None]:
    """Count the tokens written, and those of thinking among them.

    xAI and Gemini's OpenAI endpoint charge for thinking that `completion_tokens` leaves out.
    """
    shown = _first_count(usage.get("completion_tokens")) or 0
    details = usage.get("completion_tokens_details") or {}
    thinking = _first_count(details.get("reasoning_tokens"), usage.get("reasoning_tokens"))
    hidden = (_first_count(usage.get("total_tokens")) or 0) - read - shown
    if hidden > 0:
        return max(shown + hidden, thinking or 0), thinking or hidden
    return shown + thinking if thinking and thinking > shown else shown, thinking


def _lifetimes(usage: dict[str, Any]) -> dict[str, int]:
    details = usage.get("prompt_tokens_details") or {}
    given = details.get("cache_creation_token_details") or usage.get("cache_creation") or {}
    return {name: n for name, value in given.items() if (n := _first_count(value))}


def _first_count(*values: Any) -> int | None:
    """Return the first count above 0, or else 0 if there is any count."""
    counts = [int(amount) for amount in map(_amount, values) if amount is not None]
    return next(filter(None, counts), 0) if counts else None


def _amount(value: Any) -> float | None:
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        return None
    return number if math.isfinite(number) and number >= 0 else None


BATCH = "batch"
_USUAL_TIERS = (None, "default", "auto", "standard", "standard_only", "on_demand")
_CHEAPER_TIERS = ("flex",)
_SIDES = ("input", "output")
_CACHE_WRITE = "cache_creation_input_token_cost"
_USUAL_CACHE_WRITE, _LONG_CACHE_WRITE = 1.25, 2.0
"""OpenAI's and Anthropic's prices of a cache write, as multiples of the input price."""
_LONG_LIFETIME = re.compile(r'(?:"ttl": "|ephemeral_)(\d+h)')
_ALWAYS_SEARCHES = re.compile(r"-search-(preview|api)|^perplexity/sonar")
Sides = tuple[float, float]
"""The costs of a call's input and of its output."""


@dataclass(frozen=True)
class Pricing:
    """A model's prices: those that the study gives, or else those in LiteLLM's table."""

    given: Price | None
    listed: dict[str, Any]
    request_fields: dict[str, Any] = field(default_factory=dict)
    """The model's options, some of which raise the price."""
    api_base: str | None = None
    _maxima: dict[tuple[int, int, str | None, bool], float | None] = field(default_factory=dict)

    @property
    def asked_tier(self) -> str | None:
        return self.request_fields.get("service_tier")

    def cost(self, usage: Usage, tier: str | None) -> float | None:
        """Return the cost in US dollars, or None if the price is unknown."""
        # LiteLLM takes a cache write as free where it lists no price for one.
        as_plain_input = replace(usage, cache_write_tokens=0, cache_lifetimes={})
        usages = [usage, as_plain_input] if usage.cache_write_tokens else [usage]
        return self._highest_cost(usages, tier)

    def planned(self, prompt_tokens: int, completion_tokens: int, tier: str | None) -> float | None:
        """Return the most that these tokens cost, with the charges that the model is known for."""
        return self._maximum(prompt_tokens, completion_tokens, tier, any_charge=False)

    def most(self, prompt_tokens: int, completion_tokens: int, tier: str | None) -> float | None:
        """Return the most that these tokens cost, even with charges that an account can add."""
        return self._maximum(prompt_tokens, completion_tokens, tier, any_charge=True)

    def _maximum(self, read: int, written: int, tier: str | None, any_charge: bool) -> float | None:
        if (key := (read, written, tier, any_charge)) in self._maxima:
            return self._maxima[key]
        asked = {name: value for name, value in self.request_fields.items() if name in SURCHARGES}
        surcharges = {"inference_geo": "us"} | asked if any_charge else asked
        plain = Usage(read, written, surcharges=surcharges)
        costliest = replace(plain, thinking_tokens=written)
        if any_charge or not self.given or self._has_cache_write_price:
            long = _LONG_LIFETIME.search(json.dumps(self.request_fields))
            lifetimes = {f"ephemeral_{long[1]}_input_tokens": read} if long else {}
            costliest = replace(costliest, cache_write_tokens=read, cache_lifetimes=lifetimes)
        self._maxima[key] = self._highest_cost([plain, costliest], tier, at_peak=True)
        return self._maxima[key]

    def _highest_cost(
        self, usages: list[Usage], tier: str | None, at_peak: bool = False
    ) -> float | None:
        """Price input and output separately, each by the usage under which it costs most."""
        if self.given:
            costs = [self._at_given_price(self.given, usage, tier) for usage in usages]
            return float(sum(map(max, zip(*costs, strict=True))))
        is_known = tier in (BATCH, *_USUAL_TIERS, *_CHEAPER_TIERS) or self._lists(f"_{tier}")
        if not (is_known and self._lists("")):
            return None
        costs = [self._at_listed_price(usage, tier) for usage in usages]
        if at_peak and "off_peak_pricing" in self.listed and tier != BATCH:
            read, written = (self.listed[f"{side}_cost_per_token"] for side in _SIDES)
            costs.append((read * usages[0].prompt_tokens, written * usages[0].completion_tokens))
        return float(sum(map(max, zip(*costs, strict=True)))) + self._fees(usages[0])

    @property
    def _has_cache_write_price(self) -> bool:
        return _CACHE_WRITE in self.listed or bool(self.given and self.given.cache_write)

    def _at_given_price(self, price: Price, usage: Usage, tier: str | None) -> Sides:
        cached, cache_writes = usage.cached_tokens or 0, usage.cache_write_tokens or 0
        cached_price = price.input if price.cached_input is None else price.cached_input
        write_price = price.cache_write
        if write_price is None:
            is_long = any(map(_LONG_LIFETIME.match, usage.cache_lifetimes))
            write_price = price.input * (_LONG_CACHE_WRITE if is_long else _USUAL_CACHE_WRITE)
        read = (usage.prompt_tokens - cached - cache_writes) * price.input
        read += cached * cached_price + cache_writes * write_price
        share = price.batch_share if tier == BATCH else 1
        return share * read / 1e6, share * usage.completion_tokens * price.output / 1e6

    def _lists(self, ending: str) -> bool:
        return all(f"{side}_cost_per_token{ending}" in self.listed for side in _SIDES)

    def _at_listed_price(self, usage: Usage, tier: str | None) -> Sides:
        if tier in _USUAL_TIERS:
            return self._by_litellm(usage, None)
        if tier == BATCH:
            if "cache_read_input_token_cost_batches" not in self.listed:
                usage = replace(usage, cached_tokens=0)
            shares = self._shares("_batches") if self._lists("_batches") else (0.5, 0.5)
            read, written = self._by_litellm(usage, None)
            return read * shares[0], written * shares[1]
        return self._by_litellm(usage, tier)

    def _shares(self, ending: str) -> Sides:
        """Return a tier's prices as multiples of the ordinary ones."""
        prices = (f"{side}_cost_per_token" for side in _SIDES)
        read, written = (self.listed[name + ending] / (self.listed[name] or 1) for name in prices)
        return read, written

    def _by_litellm(self, usage: Usage, tier: str | None) -> Sides:
        library = litellm()
        from litellm.llms.openai.data_residency import infer_openai_data_residency

        details = {
            "cached_tokens": usage.cached_tokens or 0,
            "cache_write_tokens": usage.cache_write_tokens or 0,
            "cache_creation_token_details": usage.cache_lifetimes or None,
        }
        counts = library.Usage(
            prompt_tokens=usage.prompt_tokens,
            completion_tokens=usage.completion_tokens,
            total_tokens=usage.prompt_tokens + usage.completion_tokens,
            reasoning_tokens=usage.thinking_tokens,
            prompt_tokens_details=details,
            **usage.surcharges,
        )
        location = self.request_fields.get("vertex_location") or os.environ.get("VERTEXAI_LOCATION")
        read, written = library.cost_per_token(
            self.listed["name"],
            usage.prompt_tokens,
            usage.completion_tokens,
            usage_object=counts,
            # By its name alone, LiteLLM fails on some models and ignores the tiers of others.
            custom_llm_provider=self.listed.get("litellm_provider"),
            requested_model_info_override=self.listed,
            service_tier=tier,
            data_residency=infer_openai_data_residency("openai", self.api_base),
            vertex_location=location,
        )
        return float(read), float(written)

    def _fees(self, usage: Usage) -> float:
        """Return the charges for the request itself and for its web searches."""
        asked = self.request_fields.get("web_search_options")
        searches = usage.searches
        if searches is None:
            searches = int(asked is not None or bool(_ALWAYS_SEARCHES.search(self.listed["name"])))
        prices = self.listed.get("search_context_cost_per_query") or {}
        size = asked.get("search_context_size") if isinstance(asked, dict) else None
        a_search = prices.get(f"search_context_size_{size}", max(prices.values(), default=0.0))
        return float(self.listed.get("input_cost_per_request", 0.0) + searches * a_search)


_TEMPLATE_TOKENS = 64
_TOOL_INSTRUCTION_TOKENS = 1000  # Providers explain tools and schemas in a prompt of their own.
_READ_BY_THE_MODEL = ("tools", "functions", "response_format")


@dataclass
class CostBound:
    """The most that a request can cost, by its size and by what earlier replies have shown.

    A provider may serve a costlier tier, think past the limit, or exceed the known price.
    """

    pricing: Pricing
    most_tokens: int
    _tiers: set[str | None] = field(default_factory=set)
    _markup: float = 1.0
    _highest_cost_of_a_reply: float = 0.0

    def of(self, prompt: Messages, n_choices: int, in_batch: bool = False) -> float:
        # No tokenizer makes more than one token of a byte.
        read = _TEMPLATE_TOKENS + sum(map(_size_in_bytes, prompt))
        _, tools, choices = split_prompt(prompt)
        schema = json.dumps(response_format(choices), ensure_ascii=False) if choices else ""
        if (definitions := definitions_in(self.pricing.request_fields) + schema) or tools:
            read += len(definitions.encode()) + _TOOL_INSTRUCTION_TOKENS
        tiers = {BATCH} if in_batch else {self.pricing.asked_tier, *self._tiers}
        costs = (self.pricing.most(read, n_choices * self.most_tokens, tier) or 0 for tier in tiers)
        return max(self._markup * max(costs), n_choices * self._highest_cost_of_a_reply)

    def learn(self, replies: Iterable[Reply]) -> None:
        for reply in replies:
            read, written = reply.prompt_tokens or 0, reply.completion_tokens or 0
            self._tiers.add(reply.service_tier)
            self.most_tokens = max(self.most_tokens, written)
            self._highest_cost_of_a_reply = max(self._highest_cost_of_a_reply, reply.cost or 0)
            if reply.cost_is_reported and (
                expected := self.pricing.most(read, written, reply.service_tier)
            ):
                self._markup = max(self._markup, (reply.cost or 0) / expected)

    def recall(self, stored: Collection[Reply]) -> None:
        """Learn from stored replies. Only reported costs count, as `price` may have changed."""
        reported = [reply for reply in stored if reply.cost_is_reported]
        self.learn(sorted(reported, key=lambda reply: reply.cost or 0)[-1:])
        self._tiers.update(reply.service_tier for reply in stored)
        self.most_tokens = max([self.most_tokens, *(r.completion_tokens or 0 for r in stored)])


def _size_in_bytes(message: dict[str, Any]) -> int:
    if message.keys() == {"role", "content"}:
        return len(message["content"].encode())
    return len(json.dumps(message, ensure_ascii=False).encode())


def definitions_in(request_fields: dict[str, object]) -> str:
    """Return the tools and the schema among a request's fields, which are paid for as prompt."""
    found = [request_fields[name] for name in _READ_BY_THE_MODEL if name in request_fields]
    return json.dumps(found, ensure_ascii=False) if found else ""
