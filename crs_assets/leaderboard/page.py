"""Writes the page of the leaderboard, from the built-in studies that hold the stored results."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from crs_assets.core.builder import Builder
from crs_assets.evaluation.paper_table import (
    ABSENT,
    PaperTable,
    estimate_cell,
    number_cell,
    text_cell,
)
from crs_assets.evaluation.run_scores import RUN_SCORES
from crs_assets.evaluation.standings import LEADERBOARD
from crs_assets.leaderboard.result_files import Card
from crs_assets.leaderboard.study import LeaderboardStudy
from crs_assets.report.typesetting import markdown_table

BOARDS = ("leaderboard_redial", "leaderboard_gpt4", "leaderboard_inspired")
"""The studies that the page shows. Its template has a section for each."""
_MARK = "\n<!-- `crs leaderboard page` writes this page. Edit its template, and not this. -->\n"
_DIGITS_SHOWN = 8


def page_of(builders: Sequence[Builder]) -> str:
    """Write the page in Markdown, given the finished studies of `BOARDS`."""
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        undefined=StrictUndefined,
        keep_trailing_newline=True,
    )
    boards = {builder.study.name: Board(builder) for builder in builders}
    return templates.get_template("page.md").render(boards) + _MARK


def is_page(path: Path) -> bool:
    return path.is_file() and path.read_bytes().endswith(_MARK.encode())


@dataclass(frozen=True)
class Board:
    """The tables of one finished study, with its systems in order of the main metric."""

    builder: Builder

    @property
    def size(self) -> str:
        row = self._rows.row(0, named=True)
        return f"{row['n_cases']:,} turns of {row['n_dialogues']:,} dialogues"

    @property
    def without_repeats(self) -> str:
        spread = number_cell(f"{self._study.main_metric}_sd", 3)
        tests = {"Seeds": text_cell("n_seeds"), "SD": spread, "Shown to beat": self._beaten}
        return self._table(self._recalls("without repeats") | tests)

    @property
    def all_targets(self) -> str:
        return self._table(self._recalls("all targets"))

    @property
    def provenance(self) -> str:
        cards = {key: model.card for key, model in self._study.stored_models.items()}
        rows = pl.DataFrame([_provenance(key, card) for key, card in cards.items()])
        columns = {heading: text_cell(heading) for heading in rows.columns}
        return markdown_table(PaperTable("", rows, columns, n_labels=rows.width))

    @property
    def _study(self) -> LeaderboardStudy:
        return LeaderboardStudy.of(self.builder.study)

    @cached_property
    def _rows(self) -> pl.DataFrame:
        rows = self.builder.get(LEADERBOARD).filter(scoring=self._study.scoring)
        return rows.sort(-pl.col(self._study.main_metric), "model")

    def _table(self, columns: dict[str, Any]) -> str:
        return markdown_table(PaperTable("", self._rows, {"System": text_cell("model")} | columns))

    def _recalls(self, group: str) -> dict[str, Any]:
        names = dict(self._study.evaluation.summary_recalls)[group]
        return {f"Recall@{self._study.metric_columns[n].k}": estimate_cell(n) for n in names}

    def _beaten(self, row: dict[str, Any]) -> str:
        """Name the systems over which a row's lead in the main metric is shown."""
        study, own = self._study, (row["model"], row["pool"])
        verdicts = self.builder.get(RUN_SCORES).verdicts(study.main_metric, study.scoring)
        rivals = [run for run in self._rows["model", "pool"].rows() if run != own]
        found = {run[0]: test for run in rivals if (test := verdicts.compare(own, run))}
        if all(test.conclusion == "one seed" for test in found.values()):
            return "no test"
        return ", ".join(key for key, test in found.items() if test.winner == "a") or ABSENT


def _provenance(key: str, card: Card) -> dict[str, str]:
    files = (f"{file}, {file.sha256[:_DIGITS_SHOWN]}" for file in card.training_files)
    commit = card.commit and card.commit[:_DIGITS_SHOWN] + "-dirty" * card.commit.endswith("-dirty")
    return {
        "System": key,
        "What it is": ": ".join(filter(None, [card.system, card.about])),
        "Seeds": ", ".join(map(str, card.seeds)) or ABSENT,
        "Training file, SHA-256": "; ".join(files) or ABSENT,
        "Release, commit": ", ".join(filter(None, [card.release, commit])),
    }
