"""The assets `training_examples` and `adapters`, which turn training data into LoRA adapters."""

from collections.abc import Sequence
from dataclasses import replace
from random import Random
from typing import Annotated, Any

import polars as pl

from crs_assets.catalog.items import Catalog
from crs_assets.columns import LIST_LENGTH, integer, messages, text, texts
from crs_assets.core.builder import Builder
from crs_assets.core.checks import Finding, check
from crs_assets.core.needs import Derived, Given, Need, Ref, setting
from crs_assets.core.part_inputs import rows_of
from crs_assets.core.step import step
from crs_assets.core.storage.formats import Encoded, Table
from crs_assets.core.storage.store import Part
from crs_assets.errors import InputError
from crs_assets.evaluation.topic import SummaryLines
from crs_assets.finetuning.files import FOLDER, unpack_adapter
from crs_assets.finetuning.reinforcement import Judge
from crs_assets.finetuning.study import (
    BY_ADAPTER,
    BY_TRAINED_ADAPTER,
    AdapterSpec,
    FinetuningStudy,
    PackedAdapter,
    TrainedAdapter,
)
from crs_assets.finetuning.training import train_adapter
from crs_assets.llm.chat_template import ChatTemplate
from crs_assets.llm.prompts import numbered
from crs_assets.llm.wordings import PLAIN_WORDING, TEN_TITLES, PromptWording, file_wording
from crs_assets.recommenders.rankings import PARSER
from crs_assets.recommenders.training import WITH_TEXT, WITH_TEXT_AND_GRAPH
from crs_assets.requests.generating import examples_of, kind_of_dataset, training_requests
from crs_assets.study.components.assets import CATALOG, ITEM_FACTS, PROTOCOL, OwnInputs
from crs_assets.study.components.metric import columns_of
from crs_assets.study.components.queries import Example
from crs_assets.study.components.retriever import Retriever, RetrieverSpec
from crs_assets.study.components.training_data import TrainingData

ADAPTER = {"adapter": text("The adapter's key in the study")}
_OF_GRPO = {
    "grpo_candidates": texts("For GRPO: the ids of the prompt's candidates"),
    "grpo_targets": texts("For GRPO: the ids of the right answers"),
    "grpo_mentioned": texts("For GRPO: the ids of the items that are named or known already"),
    "grpo_matching": texts("For GRPO on requests: the ids that meet the conditions"),
}
TRAINING_EXAMPLES = Table(
    "training_examples",
    "The prompts and answers that each adapter learns from.",
    {
        **ADAPTER,
        "dialogue_id": text("The training dialogue, or request"),
        "use": text("train; held out, to measure the loss on; or overlong, and so left out"),
        "messages": messages("The prompt, with the targets put among the shuffled candidates"),
        "answer": text("The targets, and then the retriever's best"),
        "prompt_tokens": integer("Tokens of the prompt, which the loss leaves out"),
        "answer_tokens": integer("Tokens of the answer"),
        **_OF_GRPO,
        "request_user_id": text("For a request: the training user whose history it is made of"),
    },
    optional=(*_OF_GRPO, "request_user_id"),
)


def examples_table(
    spec: TrainedAdapter,
    cases: Sequence[Example],
    wording: PromptWording,
    retriever: Retriever,
    size: int,
    catalog: Catalog,
) -> pl.DataFrame:
    """Make the rows of `training_examples`: a prompt and its ideal answer for each case."""
    queries, template = [case.query for case in cases], ChatTemplate(spec.base, spec.revision)
    n_held_out = 0 if spec.grpo else int(spec.held_out * len(cases))
    held_out = Random(spec.seed).sample(range(len(cases)), n_held_out)
    writers, lists = wording.writers(queries, True), retriever.retrieve(queries, size)
    rows: list[dict[str, Any]] = []
    for case, write, found in zip(cases, writers, lists, strict=True):
        candidates = _with_targets(case, found, catalog, size)
        shown = Random(f"{spec.seed}/{case.name}").sample(candidates, len(candidates))
        n_lines = LIST_LENGTH if spec.answer == "ranking" else min(len(case.targets), LIST_LENGTH)
        messages = write(list(map(catalog.title, shown)))
        answer = numbered(list(map(catalog.title, candidates[:n_lines])))
        n_read = len(template.tokens(messages))
        n_written = len(template.answer_tokens(messages, answer))
        use = "held out" if len(rows) in held_out else "train"
        row: dict[str, Any] = dict.fromkeys(TRAINING_EXAMPLES.optional) | {
            "dialogue_id": case.dialogue_id,
            "use": "overlong" if n_read + n_written > spec.max_length else use,
            "messages": messages,
            "answer": answer,
            "prompt_tokens": n_read,
            "answer_tokens": n_written,
        }
        if spec.grpo:
            known = list(dict.fromkeys([*case.liked, *case.mentioned]))
            row.update(grpo_candidates=shown, grpo_targets=case.targets, grpo_mentioned=known)
        rows.append(row)
    return TRAINING_EXAMPLES.frame(rows)


def training_dialogues(spec: TrainedAdapter, data: TrainingData) -> list[Example]:
    """Return the training dialogues' examples, which exclude those of validation users."""
    if not data.examples:
        raise InputError(
            "An adapter learns from training dialogues with a liked item and a target, and there "
            "are none. Add `dataset.train_dialogues`."
        )
    return data.train[: spec.limit]


def _with_targets(case: Example, found: Sequence[int], catalog: Catalog, size: int) -> list[str]:
    """List an example's candidates: the targets first, and then the retriever's best."""
    items = dict.fromkeys([*catalog.positions(case.targets), *found])
    return [catalog.ids[item] for item in items][:size]


def _trained(study: FinetuningStudy, part: Part) -> Need[TrainedAdapter]:
    spec = study.trained_adapters[part[0]]
    return Given("adapter", spec, fact=spec.example_settings)


def _pool(study: FinetuningStudy, part: Part) -> RetrieverSpec:
    return study.pools[study.trained_adapters[part[0]].pool]


def _requests(study: FinetuningStudy, part: Part) -> Need[pl.DataFrame] | None:
    if (spec := study.trained_adapters[part[0]]).learns_from != "requests":
        return None
    count, dataset = Given("limit", spec.limit), kind_of_dataset(study)
    needs = setting("requests"), count, dataset, WITH_TEXT_AND_GRAPH, Ref[Any]("requests")
    return Derived(training_requests, *needs)


def _histories(study: FinetuningStudy, part: Part) -> Need[list[bool]] | None:
    if not (study.requests and _requests(study, part)):
        return None
    return Given("history", study.requests.history)


def _wording(study: FinetuningStudy, part: Part) -> Need[PromptWording]:
    prompt = study.trained_adapters[part[0]].prompt
    return file_wording(prompt, TEN_TITLES) if prompt else PLAIN_WORDING


@step(TRAINING_EXAMPLES, "adapt", BY_TRAINED_ADAPTER, version="1")
def training_examples(
    spec: Annotated[TrainedAdapter, _trained],
    data: Annotated[TrainingData, WITH_TEXT],
    requests: Annotated[pl.DataFrame | None, _requests],
    histories: Annotated[list[bool], _histories],
    wording: Annotated[PromptWording, _wording],
    retriever: Annotated[Retriever, lambda study, part: _pool(study, part).as_used],
    size: Annotated[int, lambda study, part: Given("size", _pool(study, part).size)],
) -> pl.DataFrame:
    if requests is None:
        cases = training_dialogues(spec, data)
        return examples_table(spec, cases, wording, retriever, size, data.catalog)
    cases = examples_of(requests, histories, data.catalog)
    table = examples_table(spec, cases, wording, retriever, size, data.catalog)
    request_rows = requests[[number // len(histories) for number in range(table.height)]]
    table = table.with_columns(request_user_id=request_rows["user_id"])
    return table.with_columns(grpo_matching=request_rows["matching"]) if spec.grpo else table


def _start(study: FinetuningStudy, part: Part) -> Need[Encoded] | None:
    key = study.adapter_before(part[0])
    return Ref("adapters", (key,)) if key else None


def _judge(study: FinetuningStudy, part: Part) -> Need[Judge] | None:
    if not ((spec := study.trained_adapters.get(part[0])) and spec.grpo):
        return None
    pool = Given("pool", study.pools[spec.pool], fact=None)
    rewarded = {name: metric for name, metric in study.metrics.items() if name == spec.grpo.reward}
    cutoffs = Given("cutoffs", study.cutoffs, fact=None)
    columns = Derived(columns_of, cutoffs, Given("metrics", rewarded))
    facts = [ITEM_FACTS] if rewarded else []
    # The exact scorings never change, so their adapters outlast a new version of the parser.
    parser = PARSER if spec.grpo.scoring == "resolved" else replace(PARSER, value="1")
    grpo = Given("grpo", spec.grpo)
    return Derived(_judging, parser, grpo, pool, PROTOCOL, CATALOG, columns, *facts)


def _judging(parser_version: str, *arguments: Any) -> Judge:
    return Judge(*arguments)


def _examples(study: FinetuningStudy, part: Part) -> Need[pl.DataFrame] | None:
    return Ref("training_examples", part) if part[0] in study.trained_adapters else None


@step(
    FOLDER,
    "adapt",
    BY_ADAPTER,
    version="1",
    is_trained=True,
    outlives_its_entry=True,
    citations=("hu2022lora",),
)
def adapters(
    spec: Annotated[AdapterSpec, lambda study, part: Given("adapter", study.adapter(part[0]))],
    examples: Annotated[pl.DataFrame, _examples],
    start: Annotated[Encoded | None, _start],
    judge: Annotated[Judge | None, _judge],
    inputs: OwnInputs,
) -> Encoded:
    """Each LoRA adapter, as a PEFT folder with a model card."""
    if isinstance(spec, PackedAdapter):
        return unpack_adapter(spec, list(map(inputs.locate, spec.archive)))
    with inputs.machine.reserved():
        folder, made_from = inputs.home.checkpoints, inputs.fingerprint if start or judge else ""
        measured = inputs.machine.measured
        return train_adapter(
            spec, examples, folder, inputs.progress, start, judge, made_from, measured
        )


def _dialogues_by_adapter(builder: Builder) -> dict[str, int]:
    examples = builder.gather(training_examples).filter(use="train")
    return dict(examples.group_by("adapter").agg(pl.n_unique("dialogue_id")).sort("adapter").rows())


SUMMARY = SummaryLines(training_dialogues=_dialogues_by_adapter)


@check(training_examples)
def example_lengths(examples: Annotated[pl.DataFrame, rows_of(training_examples)]) -> Finding:
    """Every training example fits into its adapter's `max_length`."""
    overlong = examples.filter(use="overlong").select("adapter", "dialogue_id").rows()
    return Finding(
        f"{len(overlong)} of {examples.height} training examples are too long, and left out.",
        [f"{adapter}: dialogue {dialogue}" for adapter, dialogue in overlong],
    )
