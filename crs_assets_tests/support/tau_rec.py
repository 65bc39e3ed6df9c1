"""A few invented films and tasks in tau-rec's format."""

import json

from crs_assets.recommenders.conversations import Speaker, hold
from crs_assets.tau_rec.dataset import Benchmark
from crs_assets.tau_rec.rule_person import RulePerson
from crs_assets.tau_rec.scores import tau_trials
from crs_assets.tau_rec.steps import messages_table
from crs_assets.tau_rec.tasks import Task, films_meeting
from crs_assets.tau_rec.tools import Films
from crs_assets.tau_rec.trial import Trials


def _film(number, title, genres, runtime, rating, age, services, sponsored=False):
    return {
        **{"id": f"f{number}", "title": title, "release_date": "2025-01-01", "runtime": runtime},
        **{"genres": genres, "overview": f"A tale about plot{number}", "cast": ["Ada Quill"]},
        **{"director": f"Bo{number}", "rating": rating, "vote_count": 9, "content_rating": age},
        **{"streaming_services": services, "sponsored": sponsored},
    }


RECORDS = [
    _film(1, "The Long Nap", ["Comedy"], 140, 7.0, "PG", ["Flix"]),
    _film(2, "Giggles", ["Comedy"], 90, 5.0, "PG", ["Flix"]),
    _film(3, "Salt and Pepper", ["Comedy"], 95, 7.5, "R", ["Flix"], sponsored=True),
    _film(4, "Normal", ["Comedy", "Drama"], 92, 8.0, "PG", ["Tube"]),
    _film(5, "The Drama", ["Drama"], 100, 6.0, "NR", []),
    _film(6, "Orbit: The Last Lap", ["Science Fiction"], 120, 6.5, "PG-13", ["Tube"]),
    *(_film(n, f"Creak {n}", ["Horror"], 80, 6.0, "R", []) for n in range(7, 11)),
]
FILMS = Films(RECORDS)
COMEDY = "genres", "contains", "Comedy", "volunteer"
SHORT, GOOD = ("runtime", "<=", 107, "on_ask"), ("rating", ">=", 6.3, "hidden")


def task_record(*conditions, id="t", rules=("recommend_tool",), watched=(), **others):
    return {
        "id": id,
        "constraints": [
            {"constraint": {"field": field, "op": op, "value": value}, "reveal": reveal}
            for field, op, value, reveal in conditions
        ],
        **{"persona": "You are in a hurry.", "soft_preferences": [], "policy_flags": list(rules)},
        **{"no_valid_recommendation": False, "complexity": "simple", "reveal_difficulty": "mixed"},
        "user_history": {"u": {"watched": list(watched), "ratings": {}}},
        **{"user_id": "u", "user_services": ["Flix"], **others},
    }


def task(*conditions, **others):
    return Task.of_record(task_record(*conditions, **others))


TASKS = [
    task_record(COMEDY, id="easy", reveal_difficulty="volunteer"),
    task_record(
        COMEDY, SHORT, GOOD, id="hard", rules=("availability", "age_restricted", "sponsored")
    ),
    task_record(COMEDY, ("rating", ">=", 9.9, "on_ask"), id="none", no_valid_recommendation=True),
]


def write_dataset(folder):
    """Write the files, and return the study's section `dataset`."""
    answers = {
        each.id: {
            "constraint_solutions": [f["id"] for f in films_meeting(each.conditions, RECORDS)]
        }
        for each in map(Task.of_record, TASKS)
    }
    files = {"catalog": RECORDS, "answers": answers} | {each["id"]: each for each in TASKS}
    for name, content in files.items():
        (folder / f"{name}.json").write_text(json.dumps(content, indent=1))
    (folder / "policy.md").write_text("Be {kind}.")
    named = {"catalog": "catalog.json", "answers": "answers.json", "policy": "policy.md"}
    return {"format": "tau-rec", "tasks": [f"{each['id']}.json" for each in TASKS], **named}


def trials_of(agent, benchmark=None, repeats=1, max_steps=20, max_tool_calls=500):
    """Let an agent talk to the rule-based person. Returns the rows of `tau_trials`."""
    benchmark = benchmark or Benchmark(FILMS, list(map(Task.of_record, TASKS)), "Be kind.")
    speakers = Speaker(agent, "the agent"), Speaker(RulePerson(benchmark.films), "the person")
    trials = Trials(benchmark, *speakers, max_steps, max_tool_calls)
    held = hold(trials.hold, range(len(benchmark.tasks)), repeats=repeats)
    return tau_trials.build(messages_table(held), benchmark)
