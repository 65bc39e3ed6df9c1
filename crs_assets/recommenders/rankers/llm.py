"""A language model as a ranker: one prompt that asks for the whole list."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any

from crs_assets.catalog.titles import title_key
from crs_assets.columns import LIST_LENGTH
from crs_assets.core.needs import Derived, FromSetup, Given, Inputs, Need, Precomputed, Ref, setting
from crs_assets.core.progress import Progress, silent
from crs_assets.llm.asking import CallEstimate, LiveModel, Plan, Prompt
from crs_assets.llm.language_model import Consensus, LanguageModel, Live, RankingRole
from crs_assets.llm.ledger import Call
from crs_assets.llm.prompt_files import PromptFile
from crs_assets.llm.prompts import (
    LIKELIHOOD,
    USUAL_ALLOWANCE,
    Messages,
    allowance_for,
    chosen_titles,
    split_choices,
    with_choices,
)
from crs_assets.llm.replies import Reply
from crs_assets.llm.wordings import (
    PLAIN_WORDING,
    TEN_TITLES,
    PromptWording,
    TableWording,
    Writer,
    built_in_wording,
    file_wording,
)
from crs_assets.recommenders.answers import as_asked
from crs_assets.recommenders.pools import Pool, candidates
from crs_assets.recommenders.rankers.baseline import PoolOrderSpec
from crs_assets.recommenders.rankers.fusion import fuse_answers
from crs_assets.recommenders.rankings import PARSER
from crs_assets.study.components.assets import CATALOG
from crs_assets.study.components.queries import Query
from crs_assets.study.components.ranker import Answer, Cell, RankerSpec, Repeats
from crs_assets.study.components.retriever import RetrieverSpec
from crs_assets.study.study import Study

_ONE_SAMPLE = Consensus.model_construct(samples=1)
_ALLOWANCE_FOR_TEN = Derived(partial(allowance_for, LIST_LENGTH), CATALOG)
_LENGTH = Precomputed[int](setting("list_length"), TEN_TITLES)


@dataclass(frozen=True)
class ListPrompting(RankingRole):
    """Makes a live model a ranker, by one prompt that asks for the whole list."""

    spec: LanguageModel

    @property
    def model(self) -> Need[LiveModel]:
        spec = self.spec
        if "max_tokens" not in spec.model_fields_set:
            return Live(spec, Precomputed(FromSetup(_allowance_in_study), _ALLOWANCE_FOR_TEN))
        # Written out, the default may be less than the allowance, so it counts as a setting.
        is_default = spec.max_tokens == USUAL_ALLOWANCE
        return Live(spec, Given("max_tokens", spec.max_tokens) if is_default else None)

    def needs(self, cell: Cell) -> list[Need[Any]]:
        return [self._wording, candidates(cell), *([PARSER] if self.spec.consensus else [])]

    def build(self, inputs: Inputs, cell: Cell) -> "LiveRanker":
        model = inputs.get(self.model)
        wording, pool, spec = inputs.get(self._wording), inputs.get(candidates(cell)), self.spec
        return LiveRanker(model, wording, pool, inputs.progress, spec.decoding, spec.consensus)

    def unsupported(self, pool: RetrieverSpec) -> str | None:
        if (self.spec.decoding != "free" or self.spec.shuffles_pool) and not pool.retriever:
            return "The model's way of decoding needs candidates, and this pool has none."
        path = self.spec.prompt and self.spec.prompt.path
        lists_pool = pool.retriever and self.spec.decoding == "free"
        if path and lists_pool and "candidates" not in PromptFile.read(path).variables:
            return "The model's prompt does not show `candidates`, and this pool has some."
        return None

    @property
    def preview_ranker(self) -> RankerSpec:
        return PoolOrderSpec(backend="pool")

    @property
    def _wording(self) -> Need[PromptWording]:
        if self.spec.prompt:
            return file_wording(self.spec.prompt, _LENGTH)
        is_scored = self.spec.decoding == LIKELIHOOD
        in_chat = PLAIN_WORDING if is_scored else built_in_wording(TEN_TITLES)
        return Precomputed(FromSetup(_wording_in_study, (self.spec,)), in_chat)


def _allowance_in_study(study: Study) -> Need[int]:
    if study.list_length == LIST_LENGTH:
        return _ALLOWANCE_FOR_TEN
    return Derived(allowance_for, Given("titles allowed for", study.list_length), CATALOG)


def _wording_in_study(study: Study, spec: LanguageModel) -> Need[PromptWording]:
    """Choose the prompt wording for a study's model that does not set `prompt` itself."""
    if study.trains_adapter_of(spec):
        return PLAIN_WORDING  # It was trained on this one.
    if spec.decoding == LIKELIHOOD and study.wording == "default" and not study.prompts:
        return PLAIN_WORDING  # The default one quotes three titles, which would lead every list.
    return Derived(TableWording, Ref("prompts"))


@dataclass(frozen=True)
class LiveRanker:
    """A ranker that asks a language model, once or for several samples that it then fuses."""

    model: LiveModel
    wording: PromptWording
    pool: Pool
    progress: Progress = silent
    decoding: str = "free"
    consensus: Consensus | None = None

    def rank(self, queries: Sequence[Query], repeats: Repeats | None = None) -> list[Answer]:
        n_trials, (n_orders, n_draws) = repeats.trials if repeats else 1, self._orders_and_draws
        model = as_asked(self.model, repeats)
        replies = model.ask(self._prompts(queries), n_trials * n_draws, self.progress)
        groups: dict[tuple[int, int], list[Answer]] = {}
        asked = product(queries, range(n_orders), range(n_trials), range(n_draws))
        for (query, _, trial, _), (call, reply) in zip(asked, replies, strict=True):
            answer = self._answer(query, trial, call, reply)
            groups.setdefault((query.index, trial), []).append(answer)
        if self.consensus:
            return fuse_answers(list(groups.values()), self.pool)
        return [answer for (answer,) in groups.values()]

    def estimate(
        self, queries: Sequence[Query], repeats: Repeats | None, plan: Plan
    ) -> CallEstimate:
        trials = (repeats.trials if repeats else 1) * self._orders_and_draws[1]
        return as_asked(self.model, repeats).estimate(self._prompts(queries), trials, plan)

    @property
    def _orders_and_draws(self) -> tuple[int, int]:
        """The number of pool orderings fused into one answer, and of replies per ordering."""
        consensus = self.consensus or _ONE_SAMPLE
        return (consensus.samples, 1) if consensus.shuffle else (1, consensus.samples)

    def _answer(self, query: Query, trial: int, call: Call, reply: Reply) -> Answer:
        item_ids = None
        if self.decoding != "free" and reply.error is None:
            keys = map(title_key, chosen_titles(reply.text or ""))
            item_ids = [self.pool.catalog.id_of_key[key] for key in keys]
        text = None if reply.error else reply.text and self.wording.answer_in(reply.text)
        status = "empty" if reply.status == "ok" and not text else reply.status
        return Answer(query.index, trial, status, text, item_ids, reply.error, reply.cost, call.key)

    def first_prompt(self, query: Query) -> Messages:
        return split_choices(self._prompts([query])[0]())[0]

    def _prompts(self, queries: Sequence[Query]) -> list[Prompt]:
        writers = self.wording.writers(queries, self._shows_pool)
        orders = product(zip(writers, queries, strict=True), range(self._orders_and_draws[0]))
        return [partial(self._messages, writer, query, n) for (writer, query), n in orders]

    @property
    def _shows_pool(self) -> bool:
        """Whether the prompt lists the candidates. Likelihood decoding omits them against bias."""
        return not self.pool.is_open and self.decoding != LIKELIHOOD

    def _messages(self, write: Writer, query: Query, order: int) -> Messages:
        titles = [] if self.pool.is_open else self.pool.titles_shown(query, order)
        messages = write(titles if self._shows_pool else None)
        if self.decoding == "free":
            return messages
        distinct = {title_key(title): title for title in sorted(titles)}
        return with_choices(messages, self.decoding, list(distinct.values()))
