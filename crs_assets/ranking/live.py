"""A language model as a ranker: it is asked only for what the ledger does not hold."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import polars as pl

from crs_assets.datasets.cases import Case
from crs_assets.llm.ledger import Call, Series, keep_prompt, prompt_hash
from crs_assets.llm.prompts import Messages, render
from crs_assets.llm.protocol import Backend, Reply, Request, Sampling
from crs_assets.progress import Progress
from crs_assets.ranking.protocol import Answer, Repeats, calls
from crs_assets.retrieval.pools import Pool
from crs_assets.storage.home import Home


@dataclass(frozen=True)
class LiveRanker:
    backend: Backend
    sampling: Sampling
    prompts: pl.DataFrame
    pool: Pool
    home: Home
    study: str
    progress: Progress

    def rank(self, cases: Sequence[Case], repeats: Repeats | None = None) -> list[Answer]:
        series = self._series(repeats)
        hashes = {case.index: prompt_hash(self._messages(case)) for case in cases}
        wanted = [(case, series.call(hashes[case.index], n)) for case, n in calls(cases, repeats)]
        with series.lock():
            replies = series.answers()
            if missing := [(case, call) for case, call in wanted if call.key not in replies]:
                replies |= self._ask(series, missing)
        return [_answer(case, call, replies[call.key]) for case, call in wanted]

    def _series(self, repeats: Repeats | None) -> Series:
        if repeats is None:
            return Series(self.home, self.backend.identity, self.sampling, "main")
        sampling = Sampling(repeats.temperature, self.sampling.max_tokens)
        return Series(self.home, self.backend.identity, sampling, "stability")

    def _ask(self, series: Series, missing: list[tuple[Case, Call]]) -> dict[str, Reply]:
        pending = {call.key: call for _, call in missing}
        replies: dict[str, Reply] = {}

        def deliver(key: str, reply: Reply) -> None:
            series.record(pending[key], reply, self.study)
            replies[key] = reply
            self.progress(len(replies), len(pending), "calls")

        self.progress(0, len(pending), "calls")
        self.backend.answer(self._requests(missing), series.sampling, deliver)
        return replies

    def _requests(self, missing: list[tuple[Case, Call]]) -> list[Request]:
        """One for each distinct prompt, even where two cases happen to share it."""
        keys: dict[str, dict[str, Case]] = defaultdict(dict)
        for case, call in missing:
            keys[call.prompt_hash][call.key] = case
        requests = [
            Request(partial(self._messages, next(iter(cases.values()))), list(cases))
            for cases in keys.values()
        ]
        for request in requests:
            keep_prompt(self.home, request.messages())
        return requests

    def _messages(self, case: Case) -> Messages:
        candidates = [] if self.pool.is_open else self.pool.titles_shown(case)
        return render(self._wordings[case.index], candidates)

    @cached_property
    def _wordings(self) -> dict[int, dict[str, Any]]:
        rows = self.prompts.filter(with_pool=not self.pool.is_open).to_dicts()
        return {row["case_index"]: row for row in rows}


def _answer(case: Case, call: Call, reply: Reply) -> Answer:
    return Answer(
        case.index, call.trial, reply.status, reply.text, None, reply.error, reply.cost, call.key
    )
