"""A live language model as a ranker."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import polars as pl

from crs_assets.datasets.cases import Case
from crs_assets.llm.asking import Estimate, LiveModel, Prompt
from crs_assets.llm.prompts import Messages, render
from crs_assets.progress import Progress, silent
from crs_assets.ranking.protocol import Answer, Repeats, calls
from crs_assets.retrieval.pools import Pool


@dataclass(frozen=True)
class LiveRanker:
    model: LiveModel
    prompts: pl.DataFrame
    pool: Pool
    progress: Progress = silent

    def rank(self, cases: Sequence[Case], repeats: Repeats | None = None) -> list[Answer]:
        model, trials = as_asked(self.model, repeats), repeats.trials if repeats else 1
        replies = model.ask(self._prompts(cases), trials, self.progress)
        return [
            Answer(case.index, trial, r.status, r.text, None, r.error, r.cost, call.key)
            for (case, trial), (call, r) in zip(calls(cases, repeats), replies, strict=True)
        ]

    def estimate(self, cases: Sequence[Case], repeats: Repeats | None, is_new: bool) -> Estimate:
        model, trials = as_asked(self.model, repeats), repeats.trials if repeats else 1
        return model.estimate(self._prompts(cases), trials, is_new)

    def _prompts(self, cases: Sequence[Case]) -> list[Prompt]:
        rows = self.prompts.filter(with_pool=not self.pool.is_open).to_dicts()
        wordings = {row["case_index"]: row for row in rows}
        return [partial(self._messages, wordings[case.index], case) for case in cases]

    def _messages(self, wording: dict[str, Any], case: Case) -> Messages:
        return render(wording, [] if self.pool.is_open else self.pool.titles_shown(case))


def as_asked(model: LiveModel, repeats: Repeats | None) -> LiveModel:
    if repeats is None:
        return model
    sampling = replace(model.sampling, temperature=repeats.temperature)
    return replace(model, sampling=sampling, are_repeats=True)
