"""The dataset format `tau-rec`: the benchmark's files, and what is read from them."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, NoReturn

from pydantic import Field, ValidationError

from crs_assets.catalog.items import Catalog
from crs_assets.core.readers.files import first_repeat, json_file, json_lines, read_text, record_at
from crs_assets.core.settings.fields import File, Locate, SourceFile
from crs_assets.errors import InputError
from crs_assets.study.components.dataset import TMDB_NOTICE, DatasetSpec
from crs_assets.tau_rec.tasks import (
    AGE_RATING,
    GENRES,
    SERVICES,
    Condition,
    Film,
    FilmRecord,
    Task,
    films_meeting,
    is_available,
    tidied,
)
from crs_assets.tau_rec.tools import RESTRICTED, Films

_TASKS = [SourceFile(f"tau-rec/tasks/task_{number:03}.json") for number in range(1, 61)]
_ARE_LISTS = {
    "contains": (True, False),
    "not_contains": (True, False),
    "contains_any": (True, True),
    "in": (False, True),
}
"""For the operators of lists, whether the film's value is one, and whether the condition's is."""


@dataclass(frozen=True)
class Benchmark:
    """The films, all tasks in order, and the policy that agents are shown."""

    films: Films
    tasks: list[Task]
    policy: str


class TauRec(DatasetSpec):
    """tau-rec's files (Narasimhan and Narasimhan, RecSys 2026), or others in their format."""

    citations = ("narasimhan2026",)
    has_cases = False

    catalog: File = SourceFile("tau-rec/catalog.json")
    tasks: Annotated[list[File], Field(min_length=1)] = _TASKS
    policy: File = SourceFile("tau-rec/policy.md")
    answers: File = SourceFile("tau-rec/answers.json")

    @property
    def is_published(self) -> bool:
        """Whether the films, the tasks and the policy are the benchmark's own."""
        return self._has_published("catalog", "tasks", "policy")

    @property
    def has_an_answer_key(self) -> bool:
        """Whether `answers` is about these films and tasks. The benchmark's is only for its own."""
        return self._has_published("catalog", "tasks") or not self._has_published("answers")

    def _has_published(self, *keys: str) -> bool:
        return all(dict(self)[key] == type(self).model_fields[key].default for key in keys)

    @property
    def notice(self) -> str | None:
        credit = f"The data is tau-rec's (Narasimhan and Narasimhan, CC BY 4.0). {TMDB_NOTICE}"
        return credit if self.is_published else "These are not all tau-rec's own files."

    def read(self, locate: Locate) -> Benchmark:
        films = self._read_films(locate)
        tasks = [_read_task(file, films, locate) for file in self.tasks]
        if repeated := first_repeat(task.id for task in tasks):
            raise InputError(f"dataset.tasks: two tasks have the id '{repeated}'. Keep one.")
        if not (policy := "\n".join(read_text(path := locate(self.policy)).strip().splitlines())):
            raise InputError(f"{path} is empty. Write the rules that an agent is to keep.")
        return Benchmark(films, tasks, policy)

    def read_answers(self, locate: Locate) -> dict[str, set[str]]:
        """Read the answer key: for each task, the films that meet its conditions."""
        with record_at(path := locate(self.answers), 1):
            key = {id: each["constraint_solutions"] for id, each in json_file(path).items()}
            return {tidied(id): {tidied(str(film)) for film in films} for id, films in key.items()}

    def _read_films(self, locate: Locate) -> Films:
        records = []
        for line, record in json_lines(path := locate(self.catalog)):
            with _validating(path, line):
                records.append(FilmRecord.model_validate(record).model_dump())
        if not records:
            raise InputError(f"{path} has no films.")
        if repeated := first_repeat(film["id"] for film in records):
            raise InputError(f"{path}: two films have the id '{repeated}'. Keep one.")
        with record_at(path, 1):
            _require_one_spelling(records, AGE_RATING, RESTRICTED)
            for field in (GENRES, SERVICES):
                _require_one_spelling(records, field)
        return Films(records)

    def read_catalog(self, locate: Locate) -> NoReturn:
        raise InputError("tau-rec's films can be reached only through its tools.")

    def read_dialogues(self, locate: Locate, catalog: Catalog) -> NoReturn:
        raise InputError("tau-rec has tasks, and no dialogues.")


@contextmanager
def _validating(path: Path, line: int) -> Iterator[None]:
    with record_at(path, line):
        try:
            yield
        except ValidationError as invalid:
            first = invalid.errors()[0]
            raise ValueError(f"{'.'.join(map(str, first['loc']))}: {first['msg']}") from None


def _read_task(file: SourceFile, films: Films, locate: Locate) -> Task:
    with _validating(path := locate(file), 1):
        task = Task.of_record(json_file(path))
        for condition in task.conditions:
            _require_comparable(condition, films.all)
            if condition.field in (GENRES, SERVICES, AGE_RATING):
                _require_one_spelling(films.all, condition.field, _listed(condition.value))
        _require_one_spelling(films.all, SERVICES, task.user_services)
        if task.user_id not in task.user_history:
            raise ValueError(f"`user_history` has no entry for the `user_id` '{task.user_id}'")
        watched = {film for history in task.user_history.values() for film in history.watched}
        if unknown := watched - films.by_id.keys():
            raise ValueError(f"the watched film '{min(unknown)}' is not in the catalogue")
        _require_a_right_answer(task, films.all)
    return task


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _kind(value: Any) -> type:
    return float if type(value) is int else type(value)


def _require_comparable(condition: Condition, films: list[Film]) -> None:
    """Refuse a condition that would fail, or mislead, as "90" == 90 or "PG" in "PG-13" would."""
    field, op, value = condition.field, condition.op, condition.value
    if any(film.get(field) is None for film in films):
        raise ValueError(f"not every film has the field '{field}'")
    for held in (film[field] for film in films):
        are_lists = isinstance(held, list), isinstance(value, list)
        is_in_a_text = op in ("contains", "not_contains") and _kind(held) is _kind(value) is str
        has_one_kind = len(set(map(_kind, [*_listed(held), *_listed(value)]))) <= 1
        if not (is_in_a_text or (has_one_kind and are_lists == _ARE_LISTS.get(op, (False, False)))):
            raise ValueError(f"`{op}` cannot compare a film's {field}, {held!r}, with {value!r}")


def _require_one_spelling(films: list[Film], field: str, others: Iterable[str] = ()) -> None:
    """Refuse names that differ only in capitals or a full stop, and would count as two."""
    spellings: dict[str, str] = {}
    for name in (*(name for film in films for name in _listed(film[field])), *others):
        if (first := spellings.setdefault(name.casefold().rstrip("."), name)) != name:
            raise ValueError(f"'{name}' is also spelt '{first}' in {field}. Use one spelling")


def _require_a_right_answer(task: Task, films: list[Film]) -> None:
    fitting, watched = (
        films_meeting(task.conditions, films),
        task.user_history[task.user_id].watched,
    )
    if not (fitting or task.no_valid_recommendation):
        raise ValueError("no film meets the conditions. Change them, or `no_valid_recommendation`")
    for film in fitting if task.no_valid_recommendation else ():
        if is_available(film, task.user_services) and film["id"] not in watched:
            raise ValueError(f"`no_valid_recommendation` is true, but '{film['id']}' would do")
