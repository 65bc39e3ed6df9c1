"""The commands under `crs leaderboard`: storing a result, checking one, and writing the page."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError
from rich.console import Console

from crs_assets.core.printing import Printable, plain_table
from crs_assets.core.settings.fields import File, Label
from crs_assets.core.storage.files import write_atomically
from crs_assets.errors import InputError, suggestion
from crs_assets.evaluation.leaderboard import leaderboard
from crs_assets.evaluation.paper_table import metric_heading
from crs_assets.leaderboard.checking import DECIMALS, Checker, require_all_test_cases
from crs_assets.leaderboard.page import BOARDS, is_page, page_of
from crs_assets.leaderboard.result_files import SUFFIX, Card, read_card, read_result
from crs_assets.leaderboard.storing import Declared, RunToStore
from crs_assets.leaderboard.study import LeaderboardStudy
from crs_assets.library.finished import FinishedRun, finished_runs, open_builder, open_finished
from crs_assets.library.running import build_parts
from crs_assets.library.workbench import open_workbench
from crs_assets.study.components.assets import CATALOG, EXAMPLES

_NOT_CHECKED = (
    "The lists fit the cases, and give these figures. That does not show how they were made, or "
    "that the test cases were kept out of training and tuning."
)


@dataclass(frozen=True, repr=False)
class StoredResults(Printable):
    """The cards of some stored results, by their files, and what there is to say of them."""

    cards: Mapping[Path, Card]
    """The provenance and the figures of each result, by its file."""
    notes: Sequence[str]
    """What the reader of the figures must know."""

    def print(self, out: Console) -> None:
        for path, card in self.cards.items():
            seeds = f", the mean of {card.n_lists} seeds" if card.n_lists > 1 else ""
            files = " and ".join(map(str, card.training_files)) or "none is named"
            out.print(f"{path}: {card.system}{seeds}\nTraining data: {files}")
            table = plain_table("metric", "mean")
            for name, figure in card.figures.items():
                table.add_row(metric_heading(name), f"{figure:.4f}")
            out.print(table, "")
        for note in self.notes:
            out.print(note, style="yellow")


def store_result(reference: str, named: str, out: Path | None, declared: Declared) -> StoredResults:
    """Write the run MODEL or MODEL:POOL of a finished study as a stored result."""
    require_all_test_cases((builder := open_finished(reference)).study)
    runs = [FinishedRun(builder, *part) for part in finished_runs(builder)]
    if len(chosen := [run for run in runs if named in (run.model, str(run))]) != 1:
        hint = suggestion(named, map(str, chosen or runs))
        raise InputError(f"'{named}' is not one run that is up to date. {hint}")
    path = out or Path(chosen[0].model + SUFFIX)
    _require_place_for_a_result(path)
    result = RunToStore(builder, chosen[0].part, declared).result()
    write_atomically(path, result.encoded(is_compressed=path.suffix == ".xz"))
    row, notes = chosen[0].rows(leaderboard, builder.study.scoring).row(0, named=True), []
    if any(abs(row[name] - mean) > 10**-DECIMALS for name, mean in result.card.figures.items()):
        notes.append(
            "These figures are not the study's. A stored list holds only distinct items, so the "
            "titles after an unknown one move up. It has one seed if any part of the run has."
        )
    return StoredResults({path: result.card}, notes)


def declared_of(
    about: str | None, trained_on: Sequence[str], reconstruction: bool, commit: str | None
) -> Declared:
    """Validate what the options of `crs leaderboard store` say of a result."""
    files = [_validated("--trained-on", File, written) for written in trained_on]
    about, commit = (
        text and _validated(option, Label, text)
        for option, text in (("--about", about), ("--commit", commit))
    )
    return Declared(about or None, files, reconstruction, commit)


def _validated(option: str, kind: Any, written: str) -> Any:
    try:
        return TypeAdapter(kind).validate_python(written)
    except ValidationError as invalid:
        problem = invalid.errors()[0]["msg"].removeprefix("Value error, ")
        raise InputError(f"{option}: {problem.partition('. Paths')[0]}") from None


def _require_place_for_a_result(path: Path) -> None:
    if not path.name.endswith((SUFFIX, ".jsonl")):
        raise InputError(f"--out: the name of a stored result ends in {SUFFIX}, or in .jsonl.")
    if path.exists():
        try:
            read_card(path)
        except (InputError, OSError):
            raise InputError(
                f"--out: {path} exists and is no stored result. Name a new file."
            ) from None


def check_results(reference: str, files: Sequence[Path]) -> StoredResults:
    """Score results again on a study's cases. By default, they are the study's stored ones."""
    require_all_test_cases((bench := open_workbench(reference)).study)
    own = [model.file for model in LeaderboardStudy.of(bench.study).stored_models.values()]
    if not (files := files or own):
        raise InputError(f"'{bench.study.name}' has no stored results. Name a file to check.")
    for file in (file for file in files if not file.is_file()):
        raise InputError(f"There is no file {file}.")
    results = {file: read_result(file) for file in files}
    checker = Checker(bench.study, bench.get(EXAMPLES), bench.get(CATALOG))
    problems = [f"{file}: {each}" for file in results for each in checker.problems(results[file])]
    if problems:
        raise InputError("\n  ".join([f"The check on {bench.study.name} has failed.", *problems]))
    return StoredResults({file: result.card for file, result in results.items()}, [_NOT_CHECKED])


def write_page(out: Path) -> None:
    """Score the package's stored results, and write the page of the leaderboard."""
    if out.exists() and not is_page(out):
        raise InputError(f"--out: {out} exists and is not the leaderboard's page. Name a new file.")
    builders = list(map(open_builder, BOARDS))
    for builder in builders:
        build_parts(builder, [(leaderboard, run) for run in builder.graph.parts(leaderboard)])
    write_atomically(out, page_of(builders).encode())
