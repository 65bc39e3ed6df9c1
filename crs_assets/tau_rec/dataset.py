"""The dataset format `tau-rec`: the benchmark's files, and what is read from them."""

from dataclasses import dataclass
from typing import Annotated, NoReturn

from pydantic import Field, ValidationError

from crs_assets.catalog.items import Catalog
from crs_assets.core.readers.files import first_repeat, json_file, json_lines, read_text, record_at
from crs_assets.core.settings.fields import File, Locate, SourceFile
from crs_assets.errors import InputError
from crs_assets.study.components.dataset import TMDB_NOTICE, DatasetSpec
from crs_assets.tau_rec.tasks import Task
from crs_assets.tau_rec.tools import FIELDS, Films

_TASKS = [SourceFile(f"tau-rec/tasks/task_{number:03}.json") for number in range(1, 61)]


@dataclass(frozen=True)
class Benchmark:
    """The films, all tasks in order, and the policy that agents are shown."""

    films: Films
    tasks: list[Task]
    policy: str


class TauRec(DatasetSpec):
    """tau-rec's files (Narasimhan and Narasimhan, RecSys 2026), or others in their format."""

    has_cases = False

    catalog: File = SourceFile("tau-rec/catalog.json")
    tasks: Annotated[list[File], Field(min_length=1)] = _TASKS
    policy: File = SourceFile("tau-rec/policy.md")
    answers: File = SourceFile("tau-rec/answers.json")

    @property
    def is_published(self) -> bool:
        """Whether the films, the tasks and the policy are the benchmark's own."""
        defaults = type(self).model_fields
        return all(
            dict(self)[key] == defaults[key].default for key in ("catalog", "tasks", "policy")
        )

    @property
    def notice(self) -> str | None:
        credit = f"The data is tau-rec's (Narasimhan and Narasimhan, CC BY 4.0). {TMDB_NOTICE}"
        return credit if self.is_published else "These are not all tau-rec's own files."

    def read(self, locate: Locate) -> Benchmark:
        films = self._read_films(locate)
        tasks = [_read_task(file, films, locate) for file in self.tasks]
        if repeated := first_repeat(task.id for task in tasks):
            raise InputError(f"dataset.tasks: two tasks have the id '{repeated}'. Keep one.")
        return Benchmark(films, tasks, read_text(locate(self.policy)).strip())

    def read_answers(self, locate: Locate) -> dict[str, set[str]]:
        """Read the answer key: for each task, the films that meet its conditions."""
        with record_at(path := locate(self.answers), 1):
            return {id: set(each["constraint_solutions"]) for id, each in json_file(path).items()}

    def _read_films(self, locate: Locate) -> Films:
        records = []
        for line, record in json_lines(path := locate(self.catalog)):
            with record_at(path, line):
                records.append({name: record[name] for name in FIELDS} | record)
        if not records:
            raise InputError(f"{path} has no films.")
        if repeated := first_repeat(film["id"] for film in records):
            raise InputError(f"{path}: two films have the id '{repeated}'. Keep one.")
        return Films(records)

    def read_catalog(self, locate: Locate) -> NoReturn:
        raise InputError("tau-rec's films can be reached only through its tools.")

    def read_dialogues(self, locate: Locate, catalog: Catalog) -> NoReturn:
        raise InputError("tau-rec has tasks, and no dialogues.")


def _read_task(file: SourceFile, films: Films, locate: Locate) -> Task:
    with record_at(path := locate(file), 1):
        try:
            task = Task.of_record(json_file(path))
        except ValidationError as invalid:
            first = invalid.errors()[0]
            raise ValueError(f"{'.'.join(map(str, first['loc']))}: {first['msg']}") from None
        for condition in task.conditions:
            if not all(condition.field in film for film in films.all):
                raise ValueError(f"not every film has the field '{condition.field}'")
            condition.is_met_by(films.all[0])  # Fails for a value of the wrong type.
        if unknown := set(task.user_history[task.user_id].watched) - films.by_id.keys():
            raise ValueError(f"the watched film '{min(unknown)}' is not in the catalogue")
    return task
