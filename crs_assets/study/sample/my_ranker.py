"""A recommender of your own. It can stand for a model or for a pool."""

from typing import Any


class SharedGenres:
    def __init__(self, catalog: Any) -> None:
        self.genres = {row["item_id"]: set(row["genres"]) for row in catalog.to_dicts()}

    def rank(self, request: dict[str, Any]) -> list[str]:
        """Ids, the best first. `candidates` is None where there is no pool."""
        wanted = {genre for item in request["liked"] for genre in self.genres[item]}
        offered = self.genres if request["candidates"] is None else request["candidates"]
        unseen = [item for item in offered if item not in request["liked"] + request["disliked"]]
        return sorted(unseen, key=lambda item: -len(self.genres[item] & wanted))
