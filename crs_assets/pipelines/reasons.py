"""What an item has in common with what the person said: facts, and not the model's motives."""

from collections.abc import Mapping, Sequence
from typing import Any

from crs_assets.catalog.titles import listed
from crs_assets.language.genres import genres_named
from crs_assets.pipelines.exclusions import own_words, without_unwanted
from crs_assets.pipelines.interfaces import Conversation, Recommendation
from crs_assets.pipelines.saved import SavedPipeline

Facts = dict[str, Any]


def with_reasons(
    items: Sequence[str], messages: Conversation, attitudes: Mapping[str, int], saved: SavedPipeline
) -> list[Recommendation]:
    catalog = saved.catalog
    liked = {catalog.title(i): saved.facts[i] for i in list(attitudes)[::-1] if attitudes[i] > 0}
    requested = genres_named(without_unwanted("\n".join(own_words(messages, saved))), saved.genres)
    return [
        Recommendation(title=catalog.title(i), reason=_reason(facts, liked, requested), **facts)
        for i in items
        if (facts := saved.facts[i])
    ]


def _reason(facts: Facts, liked: dict[str, Facts], requested: set[str]) -> str:
    asked = [genre for genre in facts["genres"] if genre in requested]
    reasons = [f"{listed(asked)}, as you asked."] if asked else []
    likenesses = (_likeness(facts, other, title, requested) for title, other in liked.items())
    weight, likeness = max(likenesses, key=lambda each: each[0], default=(0, ""))
    if weight or reasons:
        return " ".join([*reasons, likeness]).strip()
    return f"Ranked high for someone who likes {next(iter(liked))}." if liked else "Ranked high."


def _likeness(own: Facts, other: Facts, title: str, requested: set[str]) -> tuple[int, str]:
    """Weigh and describe what two items share. A person counts for more than any genres."""
    if own["director"] and own["director"] == other["director"]:
        return 200, f"By {own['director']}, like {title}."
    if people := [name for name in own["cast"] if name in other["cast"]]:
        return 100, f"With {listed(people)}, like {title}."
    genres = [name for name in own["genres"] if name in other["genres"] and name not in requested]
    return len(genres), f"{listed(genres)}, like {title}." if genres else ""
