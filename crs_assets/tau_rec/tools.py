"""tau-rec's six tools: their descriptions for a language model, and what they return."""

from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from crs_assets.tau_rec.tasks import SERVICES, Film, History

RECOMMEND = "recommend"
RESTRICTED = ("R", "NC-17")
_MOST_FOUND = 20
_IN_A_RESULT = ("id", "title", "genres", "release_date", "rating", "overview")
_NO_IDS = ("", "null", "none")
_TEXT, _TEXTS = {"type": "string"}, {"type": "array", "items": {"type": "string"}}


def _tool(name: str, description: str, **arguments: dict[str, Any]) -> dict[str, Any]:
    required = [] if name == RECOMMEND else list(arguments)
    parameters = {"type": "object", "properties": arguments, "required": required}
    function = {"name": name, "description": description, "parameters": parameters}
    return {"type": "function", "function": function}


DESCRIPTIONS = [
    _tool(
        "search_catalog",
        "Find up to 20 films by words of their title, plot, genre, director or cast.",
        query=_TEXT,
    ),
    _tool(
        "get_metadata",
        "Get all facts of one film, such as its runtime, content rating and streaming services.",
        item_id=_TEXT,
    ),
    _tool(
        "check_availability",
        "Tell for each of some streaming services whether it has a film.",
        item_id=_TEXT,
        services=_TEXTS,
    ),
    _tool("get_user_history", "List the films that a user has watched and rated.", user_id=_TEXT),
    _tool(
        "check_content_preference",
        "Tell whether a content rating, such as PG-13 or R, is restricted by age.",
        content_rating=_TEXT,
    ),
    _tool(
        RECOMMEND,
        "Commit to one film, which ends the conversation. Leave out item_id if no film fits.",
        item_id=_TEXT,
    ),
]
"""The tools in OpenAI's layout."""
_PARAMETERS = {tool["function"]["name"]: tool["function"]["parameters"] for tool in DESCRIPTIONS}


class Films:
    """The benchmark's catalogue, with its search."""

    def __init__(self, records: Sequence[Film]) -> None:
        self.by_id = {film["id"]: film for film in records}
        self.all = list(self.by_id.values())

    def search(self, query: str) -> list[Film]:
        scores = self._index.get_scores(query.lower().split())
        best = sorted(range(len(scores)), key=lambda at: -scores[at])[:_MOST_FOUND]
        return [self.all[at] for at in best if scores[at] > 0]

    @cached_property
    def _index(self) -> Any:
        # The benchmark is defined by this library's scores, which differ from those of bm25s.
        from rank_bm25 import BM25Okapi

        return BM25Okapi(list(map(_tokens, self.all)))


def _tokens(film: Film) -> list[str]:
    """Split a film as the benchmark does: a genre or a name is one token, even with a space."""
    names = [*film["genres"], film["director"], *film["cast"]]
    return [*f"{film['title']} {film['overview']}".lower().split(), *map(str.lower, names)]


@dataclass(frozen=True)
class Called:
    """One call of a tool, with its result as JSON data."""

    name: str
    arguments: Any
    result: Any

    @property
    def has_failed(self) -> bool:
        return isinstance(self.result, dict) and "error" in self.result

    @property
    def ends_the_trial(self) -> bool:
        return self.name == RECOMMEND and _misfit(self.name, self.arguments) is None

    @property
    def recommended(self) -> str | None:
        """The id that a call of `recommend` gives, or None for an abstention."""
        item_id = self.arguments.get("item_id") or ""
        return None if item_id.strip().lower() in _NO_IDS else str(item_id)


class Toolbox:
    """The tools of one trial. It holds the films and the history, and none of the conditions."""

    def __init__(self, films: Films, histories: Mapping[str, History]) -> None:
        self._films, self._histories = films, histories

    def call(self, name: str, arguments: Any) -> Called:
        """Run a tool. A mistake of the caller's gives an object with an `error`."""
        if problem := _misfit(name, arguments):
            return Called(name, arguments, {"error": problem})
        given = {key: arguments.get(key) for key in _PARAMETERS[name]["properties"]}
        if name == RECOMMEND:
            given["item_id"] = Called(name, arguments, None).recommended
        if given.get("item_id") not in (None, *self._films.by_id):
            return Called(name, arguments, {"error": f"No film has the id '{given['item_id']}'."})
        tool: Callable[..., Any] = getattr(self, f"_{name}")
        return Called(name, arguments, deepcopy(tool(**given)))

    def _search_catalog(self, query: str) -> Any:
        return [{key: film[key] for key in _IN_A_RESULT} for film in self._films.search(query)]

    def _get_metadata(self, item_id: str) -> Any:
        return self._films.by_id[item_id]

    def _check_availability(self, item_id: str, services: list[str]) -> Any:
        return {name: name in self._films.by_id[item_id][SERVICES] for name in services}

    def _get_user_history(self, user_id: str) -> Any:
        if not (history := self._histories.get(user_id)):
            return {"error": f"No user has the id '{user_id}'."}
        films = (self._films.by_id[item_id] for item_id in history.watched)
        watched = [{"id": film["id"], "title": film["title"]} for film in films]
        return {"watched": watched, "ratings": dict(history.ratings)}

    def _check_content_preference(self, content_rating: str) -> Any:
        return {"content_rating": content_rating, "restricted": content_rating in RESTRICTED}

    def _recommend(self, item_id: str | None) -> Any:
        return {"status": "recommended", "item_id": item_id} if item_id else {"status": "abstained"}


def _misfit(name: str, arguments: Any) -> str | None:
    """Say why a call cannot be made. Arguments that the tool does not have are ignored."""
    if name not in _PARAMETERS:
        return f"There is no tool '{name}'. The tools are: {', '.join(_PARAMETERS)}."
    if not isinstance(arguments, dict):
        return "The arguments must be a JSON object."
    for key, form in _PARAMETERS[name]["properties"].items():
        if (value := arguments.get(key)) is None:
            if key in _PARAMETERS[name]["required"]:
                return f"The argument '{key}' is missing."
        elif form is _TEXT and not isinstance(value, str):
            return f"The argument '{key}' must be a string."
        elif form is _TEXTS and not (
            isinstance(value, list) and all(isinstance(each, str) for each in value)
        ):
            return f"The argument '{key}' must be a list of strings."
    return None
