"""Training by GRPO, through TRL. Answers are rewarded as they would score on the leaderboard."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from random import Random
from statistics import median_low
from typing import Any, NamedTuple

import polars as pl

from crs_assets.catalog.items import Catalog
from crs_assets.errors import InputError
from crs_assets.finetuning.pieces import in_pieces, is_left_whole, rows_in_a_piece
from crs_assets.finetuning.study import CONDITION_MATCH, Grpo, TrainedAdapter
from crs_assets.llm.chat_template import ChatTemplate, with_fixed_date
from crs_assets.llm.prompts import numbered
from crs_assets.llm.replies import split_thinking
from crs_assets.recommenders.accuracy import score, with_answers
from crs_assets.recommenders.answers import answers_table
from crs_assets.recommenders.pools import POOLS, Pool
from crs_assets.recommenders.rankings import rankings_table
from crs_assets.requests.scores import request_metrics
from crs_assets.study.components.metric import Columns
from crs_assets.study.components.queries import EvaluationProtocol, Example
from crs_assets.study.components.ranker import Answer
from crs_assets.study.components.retriever import RetrieverSpec

_LOGGED_AS = {
    "reward": "reward",
    "metric": "rewards/metric/mean",
    "well_formed": "rewards/well_formed/mean",
    "share_alike": "frac_reward_zero_std",
    "answer_tokens": "completions/mean_length",
    "kl": "kl",
}


class Judgement(NamedTuple):
    """The two terms of one answer's reward."""

    metric: float
    is_well_formed: bool


def grpo_trainer(
    model: Any, spec: TrainedAdapter, examples: pl.DataFrame, shared: dict[str, Any], judge: "Judge"
) -> Any:
    from datasets import Dataset
    from trl import GRPOConfig, GRPOTrainer

    assert spec.grpo
    template, rows = ChatTemplate(spec.base, spec.revision), examples.filter(use="train").to_dicts()
    if len(rows) < (n_at_once := spec.batch_size * spec.accumulation):
        raise InputError(
            f"A step of GRPO takes {n_at_once} examples, and there are {len(rows)}. Lower "
            "`batch_size` or `accumulation`."
        )

    Random(spec.seed).shuffle(rows)  # TRL's own order would differ after a resumption.

    @lru_cache(1)  # TRL asks for each term of the reward in turn.
    def judge_once(numbers: tuple[int, ...], texts: tuple[str, ...]) -> list[Judgement]:
        return judge([rows[n] for n in numbers], texts)

    def judged(written: list[list[int]], numbers: list[int]) -> list[Judgement]:
        texts = tuple(_answer_in(tokens, template, judge.spec.max_tokens) for tokens in written)
        return judge_once(tuple(numbers), texts)

    def metric(completion_ids: list[list[int]], number: list[int], **_: Any) -> list[float]:
        return [judgement.metric for judgement in judged(completion_ids, number)]

    def well_formed(completion_ids: list[list[int]], number: list[int], **_: Any) -> list[float]:
        return [float(judgement.is_well_formed) for judgement in judged(completion_ids, number)]

    lengths = [row["prompt_tokens"] for row in rows]
    trainer_class, answers_in_a_pass = GRPOTrainer, spec.batch_size * spec.grpo.samples
    if not is_left_whole(model, answers_in_a_pass * median_low(lengths), spec.accumulation):
        longest = max(lengths) + spec.grpo.max_tokens
        trainer_class = in_pieces(GRPOTrainer, rows_in_a_piece(answers_in_a_pass, longest))
        # The loss is a mean over all of a step's tokens, so more and smaller passes sum to it too.
        answers_in_a_pass = spec.batch_size
        shared = shared | {"gradient_accumulation_steps": spec.accumulation * spec.grpo.samples}
    arguments = GRPOConfig(
        **shared,
        per_device_train_batch_size=answers_in_a_pass,
        num_generations=spec.grpo.samples,
        max_completion_length=spec.grpo.max_tokens,
        temperature=spec.grpo.temperature,
        beta=spec.grpo.kl_weight,
        shuffle_dataset=False,
        reward_weights=[1.0, spec.grpo.format_weight],
    )
    arguments._n_gpu = min(arguments.n_gpu, 1)  # More would multiply the batch.
    prompts = [
        {"prompt": template.adapt(row["messages"]), "number": n} for n, row in enumerate(rows)
    ]
    # TRL writes the prompts itself, and they must be those that the adapter gets later.
    template.tokenizer.chat_template = with_fixed_date(template.tokenizer.get_chat_template())
    return trainer_class(
        model,
        reward_funcs=[metric, well_formed],
        args=arguments,
        train_dataset=Dataset.from_list(prompts),
        processing_class=template.tokenizer,
    )


def _answer_in(tokens: list[int], template: ChatTemplate, most_tokens: int) -> str:
    """Decode what a model wrote, without its thinking, which the leaderboard never scores."""
    text = template.tokenizer.decode(tokens, skip_special_tokens=True)
    return split_thinking(text, len(tokens) == most_tokens and template.opens_thinking)[1]


def rewards_in(log: dict[str, Any]) -> dict[str, float | None]:
    """Pick the columns of `training_reward` from a log entry. A supervised one has none."""
    return {ours: log.get(theirs) for ours, theirs in _LOGGED_AS.items() if "reward" in log}


@dataclass(frozen=True)
class Judge:
    """Computes GRPO's reward, by parsing and scoring answers as the leaderboard does."""

    spec: Grpo
    pool: RetrieverSpec
    protocol: EvaluationProtocol
    catalog: Catalog
    columns: Columns
    facts: pl.DataFrame | None = None

    def __call__(self, examples: Sequence[dict[str, Any]], texts: Sequence[str]) -> list[Judgement]:
        """Compute the reward terms of each text, as the answer to its `training_examples` row."""
        cases = [self._case(index, example) for index, example in enumerate(examples)]
        answers = answers_table([Answer(n, 0, "ok", text) for n, text in enumerate(texts)])
        rankings = with_answers(rankings_table(answers, self._pool(examples, cases)), answers)
        values = self._metric(rankings.filter(scoring=self.spec.scoring), examples, cases)
        strict = rankings.filter(scoring="strict")["item_ids"].to_list()
        judgements = []
        for value, items, text in zip(values, strict, texts, strict=True):
            is_well_formed = items and text.strip() == numbered(
                list(map(self.catalog.title, items))
            )
            judgements.append(Judgement(value or 0.0, bool(is_well_formed)))
        return judgements

    def _metric(
        self, rankings: pl.DataFrame, examples: Sequence[dict[str, Any]], cases: list[Example]
    ) -> list[float | None]:
        if (name := self.spec.reward) != CONDITION_MATCH:
            scores = score(rankings, cases, self.catalog, {name: self.columns[name]}, self.facts)
            return scores[name].to_list()
        same, values = self.catalog.scored_as, []
        for items, example in zip(rankings["item_ids"].to_list(), examples, strict=True):
            right = ({same[i] for i in example[key]} for key in ("grpo_targets", "grpo_matching"))
            values.append(request_metrics(items, *right)[name])
        return values

    def _case(self, index: int, example: dict[str, Any]) -> Example:
        return Example(
            index,
            example["dialogue_id"],
            mentioned=example["grpo_mentioned"],
            targets=example["grpo_targets"],
            depth=self.protocol.depth,
            turn=0 if self.protocol.is_by_turn else None,
        )

    def _pool(self, examples: Sequence[dict[str, Any]], cases: list[Example]) -> Pool:
        lists = [example["grpo_candidates"] for example in examples]
        sizes = list(map(len, lists))
        columns = {"case_index": range(len(lists)), "size": sizes, "item_ids": lists}
        return Pool(self.pool, POOLS.from_columns(columns), cases, self.catalog)
