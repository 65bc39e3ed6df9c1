"""What is known of a hosted model before any call: how it thinks, and what it refuses."""

from datetime import date, timedelta
from typing import Any

from crs_assets.llm.choices import Choices
from crs_assets.llm.hosted.settings import ServedModel

_THINKING_BY_EFFORT = {"none": 0, "disable": 0, "minimal": 4096, "low": 4096, "high": 16_384}
_THINKING_BY_EFFORT |= {"xhigh": 32_768, "max": 32_768}
_USUAL_THINKING = 8192
_NOTICE = timedelta(days=120)
_MOST_VALUES, _MOST_VALUES_OF_ANY_LENGTH, _MOST_CHARACTERS = 1000, 250, 15_000


def thinking_allowance(spec: ServedModel, listed: dict[str, Any]) -> int:
    """Choose an allowance from the model's options, or from how it thinks if they say nothing."""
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
    """Tell the models whose refusal LiteLLM does not foresee, or not through a gateway."""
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
