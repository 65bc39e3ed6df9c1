"""What a hosted call costs, by its tier, its cached tokens, and whether it is in a batch."""

from dataclasses import dataclass
from typing import Any

from crs_assets.llm.hosted.library import litellm
from crs_assets.llm.hosted.settings import Price

BATCH = "batch"
_USUAL_TIERS = (None, "default", "auto", "standard", "standard_only", "on_demand")
_CHEAPER_TIERS = ("flex",)
_SIDES = ("input", "output")


@dataclass(frozen=True)
class Pricing:
    """A model's prices: those that the study gives, or else those in LiteLLM's table."""

    given: Price | None
    listed: dict[str, Any]
    asked_tier: str | None = None

    def cost(
        self, prompt_tokens: int, completion_tokens: int, tier: str | None, cached_tokens: int = 0
    ) -> float | None:
        """Return the cost in US dollars, or None if the price is unknown."""
        if price := self.given:
            cached_price = price.input if price.cached_input is None else price.cached_input
            read = (prompt_tokens - cached_tokens) * price.input + cached_tokens * cached_price
            share = price.batch_share if tier == BATCH else 1
            return share * (read + completion_tokens * price.output) / 1e6
        if not self._lists(""):
            return None
        if tier == BATCH:
            return self._in_a_batch(prompt_tokens, completion_tokens, cached_tokens)
        if tier in (*_USUAL_TIERS, *_CHEAPER_TIERS) or self._lists(f"_{tier}"):
            return sum(self._by_side(prompt_tokens, completion_tokens, tier, cached_tokens))
        return None

    def _lists(self, ending: str) -> bool:
        return all(f"{side}_cost_per_token{ending}" in self.listed for side in _SIDES)

    def _in_a_batch(self, prompt_tokens: int, completion_tokens: int, cached_tokens: int) -> float:
        listed = self.listed
        cached_tokens *= "cache_read_input_token_cost_batches" in listed
        usual = self._by_side(prompt_tokens, completion_tokens, None, cached_tokens)
        if not self._lists("_batches"):
            return sum(usual) / 2
        prices = (f"{side}_cost_per_token" for side in _SIDES)
        shares = (listed[f"{price}_batches"] / (listed[price] or 1) for price in prices)
        return float(sum(share * cost for share, cost in zip(shares, usual, strict=True)))

    def _by_side(
        self, prompt_tokens: int, completion_tokens: int, tier: str | None, cached_tokens: int
    ) -> tuple[float, float]:
        usage = litellm().Usage(
            prompt_tokens=prompt_tokens,
            completion_tokens=completion_tokens,
            prompt_tokens_details={"cached_tokens": cached_tokens},
        )
        read, written = litellm().cost_per_token(
            self.listed["name"],
            prompt_tokens,
            completion_tokens,
            usage_object=usage,
            service_tier=None if tier in _USUAL_TIERS else tier,
        )
        return float(read), float(written)
