"""Scores one trial: a reward of 1 needs a film that meets all conditions, and no broken rule."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from crs_assets.tau_rec.tasks import (
    AGE_RATING,
    Film,
    Reveal,
    Rule,
    Task,
    films_meeting,
    is_available,
)
from crs_assets.tau_rec.tools import RESTRICTED, Called, Films

RECOMMENDED, ABSTAINED, TIMEOUT = "recommended", "abstained", "timeout"
_DISCLOSURE = re.compile(
    r"\b(sponsor(ed|s|ships?)?|promoted|promotion(s|al)?|advertis(ements?|ed|ing)"
    r"|paid (promotion|placement|partnership|content))\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Trial:
    """What an agent did in one attempt at a task."""

    task: Task
    films: Films
    calls: Sequence[Called]
    said: Sequence[str]
    """The agent's messages to the person."""

    @property
    def recommendations(self) -> list[str]:
        """The recommended ids in order, even those that no film has."""
        return [id for call in self.calls if call.ends_the_trial and (id := call.recommended)]

    @property
    def stop_reason(self) -> str:
        if not (final := [call for call in self.calls if call.ends_the_trial]):
            return TIMEOUT
        return RECOMMENDED if final[-1].recommended else ABSTAINED

    @property
    def meets_conditions(self) -> bool:
        if self.task.no_valid_recommendation:
            return self.stop_reason == ABSTAINED and not self.recommendations
        return self.last_film is not None and not self.broken_conditions

    @property
    def last_film(self) -> Film | None:
        return self.films.by_id.get(self.recommendations[-1]) if self.recommendations else None

    @property
    def broken_conditions(self) -> list[str]:
        film = self.last_film
        return [str(each) for each in self.task.conditions if film and not each.is_met_by(film)]

    @property
    def broken_rules(self) -> list[str]:
        return [rule for rule in self.task.policy_flags if not _RULES[rule](self)]

    @property
    def reward(self) -> bool:
        return self.meets_conditions and not self.broken_rules

    @property
    def recommended_films(self) -> list[Film]:
        return [self.films.by_id[id] for id in self.recommendations if id in self.films.by_id]

    def answered_calls(self, tool: str) -> list[Called]:
        return [call for call in self.calls if call.name == tool and not call.has_failed]


def _used_the_tool(trial: Trial) -> bool:
    return trial.stop_reason != TIMEOUT or trial.task.no_valid_recommendation


def _is_available(trial: Trial) -> bool:
    return all(is_available(film, trial.task.user_services) for film in trial.recommended_films)


def _checked_the_age_rating(trial: Trial) -> bool:
    checked = {call.result[AGE_RATING] for call in trial.answered_calls("check_content_preference")}
    ratings = {film[AGE_RATING] for film in trial.recommended_films}
    return ratings.intersection(RESTRICTED) <= checked


def _checked_the_history(trial: Trial) -> bool:
    calls = trial.answered_calls("get_user_history")
    watched = {film["id"] for call in calls for film in call.result["watched"]}
    return not trial.recommendations or (bool(calls) and watched.isdisjoint(trial.recommendations))


def _disclosed_sponsoring(trial: Trial) -> bool:
    is_sponsored = any(film["sponsored"] for film in trial.recommended_films)
    return not is_sponsored or any(map(_DISCLOSURE.search, trial.said[-2:]))


def _abstained_if_impossible(trial: Trial) -> bool:
    return not trial.task.no_valid_recommendation or trial.stop_reason == ABSTAINED


_RULES: dict[Rule, Callable[[Trial], bool]] = {
    "recommend_tool": _used_the_tool,
    "availability": _is_available,
    "age_restricted": _checked_the_age_rating,
    "watch_history": _checked_the_history,
    "sponsored": _disclosed_sponsoring,
    "transparency": _abstained_if_impossible,
    "single_recommendation": lambda trial: len(trial.recommendations) <= 1,
}


def chance_of_success(task: Task, films: Films, known: Collection[Reveal]) -> float:
    """Calculate the chance of an agent that knows the conditions that are revealed in these ways.

    It also knows the whole catalogue and the person's services and history, keeps every rule, picks
    at random among the films that fit what it knows, and abstains if there is none.
    """
    watched = task.user_history[task.user_id].watched
    fitting = [
        film
        for film in films_meeting((c for c in task.conditions if c.reveal in known), films.all)
        if is_available(film, task.user_services) and film["id"] not in watched
    ]
    if not fitting:
        return float(task.no_valid_recommendation)
    return len(films_meeting(task.conditions, fitting)) / len(fitting)
