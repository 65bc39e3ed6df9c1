"""A live language model as a ranker."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any

import polars as pl

from crs_assets.catalog.titles import title_key
from crs_assets.components.queries import Example
from crs_assets.llm.asking import Estimate, LiveModel, Plan, Prompt
from crs_assets.llm.backend import Reply
from crs_assets.llm.choices import LIKELIHOOD, chosen_titles, with_choices
from crs_assets.llm.ledger import Call
from crs_assets.llm.prompts import Messages, render
from crs_assets.progress import Progress, silent
from crs_assets.recommenders.answers import Answer, Repeats, as_asked
from crs_assets.recommenders.pools import Pool
from crs_assets.recommenders.rankers.fusion import fuse_answers
from crs_assets.study.live_models import Consensus

_ONE_SAMPLE = Consensus.model_construct(samples=1)


@dataclass(frozen=True)
class LiveRanker:
    model: LiveModel
    prompts: pl.DataFrame
    pool: Pool
    progress: Progress = silent
    decoding: str = "free"
    consensus: Consensus | None = None

    def rank(self, cases: Sequence[Example], repeats: Repeats | None = None) -> list[Answer]:
        n_trials, (n_orders, n_draws) = repeats.trials if repeats else 1, self._orders_and_draws
        model = as_asked(self.model, repeats)
        replies = model.ask(self._prompts(cases), n_trials * n_draws, self.progress)
        groups: dict[tuple[int, int], list[Answer]] = {}
        asked = product(cases, range(n_orders), range(n_trials), range(n_draws))
        for (case, _, trial, _), (call, reply) in zip(asked, replies, strict=True):
            groups.setdefault((case.index, trial), []).append(
                self._answer(case, trial, call, reply)
            )
        if self.consensus:
            return fuse_answers(list(groups.values()), self.pool)
        return [answer for (answer,) in groups.values()]

    def estimate(self, cases: Sequence[Example], repeats: Repeats | None, plan: Plan) -> Estimate:
        trials = (repeats.trials if repeats else 1) * self._orders_and_draws[1]
        return as_asked(self.model, repeats).estimate(self._prompts(cases), trials, plan)

    @property
    def _orders_and_draws(self) -> tuple[int, int]:
        """How many orders of the pool go into one answer, and how many replies to each."""
        consensus = self.consensus or _ONE_SAMPLE
        return (consensus.samples, 1) if consensus.shuffle else (1, consensus.samples)

    def _answer(self, case: Example, trial: int, call: Call, reply: Reply) -> Answer:
        item_ids = None
        if self.decoding != "free" and reply.error is None:
            keys = map(title_key, chosen_titles(reply.text or ""))
            item_ids = [self.pool.catalog.id_of_key[key] for key in keys]
        text = None if reply.error else reply.text
        return Answer(
            case.index, trial, reply.status, text, item_ids, reply.error, reply.cost, call.key
        )

    def _prompts(self, cases: Sequence[Example]) -> list[Prompt]:
        rows = self.prompts.filter(with_pool=self._shows_pool).to_dicts()
        wordings = {row["case_index"]: row for row in rows}
        orders = product(cases, range(self._orders_and_draws[0]))
        return [partial(self._messages, wordings[case.index], case, n) for case, n in orders]

    @property
    def _shows_pool(self) -> bool:
        """Likelihoods are taken without the list, whose order would otherwise count."""
        return not self.pool.is_open and self.decoding != LIKELIHOOD

    def _messages(self, wording: dict[str, Any], case: Example, order: int) -> Messages:
        titles = [] if self.pool.is_open else self.pool.titles_shown(case, order)
        messages = render(wording, titles if self._shows_pool else [])
        if self.decoding == "free":
            return messages
        distinct = {title_key(title): title for title in sorted(titles)}
        return with_choices(messages, self.decoding, list(distinct.values()))
