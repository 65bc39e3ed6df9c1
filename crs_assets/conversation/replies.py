"""The tables of the pipelines' replies, at the turns where a person replied in a test dialogue.

`reply_quality` and `reply_comparison` measure how much they are like the person's, by BLEU,
distinct n-grams and perplexity.
"""

from collections.abc import Iterable, Sequence
from functools import partial
from random import Random
from typing import Annotated, Any, NamedTuple

import numpy as np
import polars as pl
from rich.console import Console

from crs_assets.catalog.items import Catalog
from crs_assets.columns import PIPELINE, flag, integer, number, text, texts, with_interval
from crs_assets.conversation.measuring import (
    COMPARISON,
    COST,
    IF_SEVERAL_PIPELINES,
    REPLIES_SECTION,
    STAND_IN_CELLS,
    STAND_IN_COUNTS,
    STAND_IN_FLAGS,
    about_stand_ins,
    differences_table,
    lead_of_the_best,
    measured_columns,
    paired_rows,
    print_verdicts,
    stand_in_counts,
)
from crs_assets.conversation.pipeline.knowledge import with_namings
from crs_assets.conversation.study import (
    BY_REPLYING,
    ConversationStudy,
    RandomParts,
    may_take_steps,
    random_parts,
)
from crs_assets.conversation.systems import Hold, Holding, MeasuredPipeline, Opened
from crs_assets.core.builder import Builder
from crs_assets.core.needs import Derived, FromSetup, Given, Need, Ref
from crs_assets.core.part_inputs import Gathered, Parts
from crs_assets.core.step import step
from crs_assets.core.storage.files import hash_of
from crs_assets.core.storage.formats import Table
from crs_assets.errors import Skipped
from crs_assets.evaluation.estimates import Measured, ratio, units_of, weighted_mean
from crs_assets.evaluation.paper_table import PaperTable, estimate_cell, number_cell, text_cell
from crs_assets.evaluation.topic import Headline, SummaryLines, Topic, print_table, require
from crs_assets.evaluation.traces import (
    STEPS_OF_A_MESSAGE,
    conversation_traces,
    steps_by_message,
    unnested_steps,
)
from crs_assets.llm.replies import total_cost
from crs_assets.recommenders.conversations import Conversation
from crs_assets.recommenders.trainable.networks.dialogues import (
    Message,
    names_a_new_item,
    read_dialogues,
)
from crs_assets.study.components.assets import CATALOG
from crs_assets.study.components.metric import Numbers

_ANY_TITLE = " TITLE "
REPLIES = Table(
    "replies",
    "Each pipeline's reply at some of the recommender's turns, beside the person's.",
    {
        **PIPELINE,
        "dialogue_id": text("The dialogue's id in the dataset"),
        "turn": integer("The number of earlier messages"),
        "last_message": text("What the seeker had just written"),
        "reply": text("The pipeline's reply"),
        "reference": text("The person's reply"),
        "masked_reply": text("The reply with one word for any title, as BLEU reads it"),
        "masked_reference": text("The same of the reference"),
        "action": text("recommend, ask, answer, explain, close or talk"),
        "strategy": text("The strategy with which a trained generator opened the reply"),
        "reference_recommends": flag("Whether the person named an item that was new"),
        "ranked": texts("Ids of the items that the pipeline offered with the reply"),
        "named": texts("Ids of the new items that the reply's text names"),
        "token_loss": number("A trained generator's negative log-likelihood of the reference"),
        "n_tokens": integer("The tokens that this covers"),
        "strategy_loss": number("The same of the reference's strategies, if it knows any"),
        "cost": COST,
        **STAND_IN_FLAGS,
        **STEPS_OF_A_MESSAGE,
    },
    optional=(*STAND_IN_FLAGS, *STEPS_OF_A_MESSAGE),
)
REPLY_TRACES = conversation_traces("reply_traces")


class ReplyCase(NamedTuple):
    dialogue_id: str
    context: list[Message]
    reference: list[Message]


def reply_cases(
    dialogues: pl.DataFrame, catalog: Catalog, count: int, seed: int
) -> list[ReplyCase]:
    """Draw some of the recommender's turns that answer the seeker, and keep them in order."""
    cases = [
        ReplyCase(dialogue.dialogue_id, context, turn)
        for dialogue in read_dialogues(dialogues.filter(split="test"), catalog)
        for context, turn in dialogue.replies()
        if context and context[-1].role == "user" and context[-1].text.strip()
    ]
    if not cases:
        raise Skipped("No test dialogue has the text of a reply to the seeker.")
    drawn = Random(seed).sample(range(len(cases)), min(count, len(cases)))
    return [cases[number] for number in sorted(drawn)]


def _cases(study: ConversationStudy) -> Need[list[ReplyCase]]:
    drawn = Given("replies.cases", study.n_reply_cases), Given("replies.seed", study.replies.seed)
    return Derived(reply_cases, Ref("dialogues"), CATALOG, *drawn)


REPLY_CASES = FromSetup(_cases)


@step(REPLIES, "converse", BY_REPLYING, version="1")
def replies(
    cases: Annotated[list[ReplyCase], REPLY_CASES],
    subject: Annotated[MeasuredPipeline, lambda study, part: Opened(part[0])],
    hold: Annotated[Hold, lambda study, part: Holding(part[0])],
) -> pl.DataFrame:
    held = hold(partial(reply_row, subject, cases), range(len(cases)))
    return REPLIES.frame([each.result | {"steps": steps_by_message(each)[-1]} for each in held])


@step(REPLY_TRACES, "converse", BY_REPLYING, exists_in=may_take_steps)
def reply_traces(replies: pl.DataFrame) -> pl.DataFrame:
    """A reply's `case_index` is the place of its row among the pipeline's `replies`."""
    places = {"case_index": pl.int_range(pl.len()), "repeat": pl.lit(0, pl.Int64)}
    messages = replies.with_columns(**places, message_index="turn", role=pl.lit("assistant"))
    return unnested_steps(REPLY_TRACES, messages)


def reply_row(
    subject: MeasuredPipeline, cases: Sequence[ReplyCase], talk: Conversation
) -> dict[str, Any]:
    """Make one row of `replies`. The pipeline sees the earlier messages and their strategies."""
    case, same = cases[talk.case_index], subject.catalog.scored_as
    for said in case.context:
        talk.add(said.role, said.text, **({"strategy": said.strategy} if said.strategy else {}))
    response, message = subject.reply_in(talk), talk.messages[-1]
    *context, reply = with_namings(talk.messages, subject.finder)
    earlier = {same.get(item) for said in (*case.context, *context) for item in said.items}
    named = dict.fromkeys(same[item] for item in reply.items)
    loss = subject.writer and subject.writer.loss(case.context, case.reference)
    return {
        "dialogue_id": case.dialogue_id,
        "turn": len(case.context),
        "last_message": case.context[-1].text,
        "reply": message["content"],
        "reference": " ".join(message.text for message in case.reference),
        "masked_reply": _masked([reply]),
        "masked_reference": _masked(case.reference),
        "action": response.action,
        "strategy": message.get("strategy"),
        "reference_recommends": names_a_new_item(case.context, case.reference),
        "ranked": message["items"],
        "named": [item for item in named if item not in earlier],
        "token_loss": loss and loss.of_tokens,
        "n_tokens": loss and loss.n_tokens,
        "strategy_loss": loss and loss.of_strategies,
        "cost": message["cost"],
        "has_stand_in_items": response.has_stand_in_items,
        "has_stand_in_text": response.has_stand_in_text,
    }


def _masked(messages: list[Message]) -> str:
    return " ".join(" ".join(said.without_titles(_ANY_TITLE) for said in messages).split())


NGRAM_LENGTHS = (1, 2, 3, 4)
REPLY_QUALITY = Table(
    "reply_quality",
    "How much each pipeline's replies are like people's.",
    {
        **PIPELINE,
        "n_cases": integer("The recommender's turns that were scored"),
        "n_dialogues": integer("The dialogues that they are from"),
        **with_interval("bleu_4", "sacrebleu's BLEU from 0 to 100, in lower case, titles masked"),
        **{
            f"distinct_{n}": number(f"The share of all {n}-grams in the replies that are distinct")
            for n in NGRAM_LENGTHS
        },
        "people_distinct_2": number("distinct_2 of the people's replies"),
        **with_interval("perplexity", "Of the people's replies by token, given their strategies"),
        "joint_perplexity": number("The same, but the generator must also tell the strategies"),
        "mean_words": number("The replies' mean length"),
        **with_interval("recommends_when_due", "How often it recommends where the person did"),
        "recommends_otherwise": number("How often it recommends where the person did not"),
        "names_ranked": number("The share of the new items named in replies that were offered"),
        "cost": COST,
        **STAND_IN_COUNTS,
    },
)
REPLY_COMPARISON = Table("reply_comparison", "Each two pipelines' replies compared.", COMPARISON)


@step(REPLY_QUALITY, "converse", BY_REPLYING)
def reply_quality(replies: pl.DataFrame) -> pl.DataFrame:
    return REPLY_QUALITY.frame([quality_row(replies)])


@step(REPLY_COMPARISON, "report", IF_SEVERAL_PIPELINES)
def reply_comparison(
    written: Annotated[Parts, Gathered(replies)],
    parts: Annotated[RandomParts, lambda study, part: random_parts(study, study.pipelines)],
) -> pl.DataFrame:
    measures = {key: reply_measures(rows) for (key,), rows in written.items()}
    return REPLY_COMPARISON.frame(paired_rows(measures, parts))


def reply_measures(replies: pl.DataFrame) -> dict[str, Measured]:
    units = units_of(replies["dialogue_id"])
    n_tokens = replies["n_tokens"].cast(pl.Float64).replace(0, None)
    losses = np.column_stack([replies["token_loss"].to_numpy(), n_tokens.to_numpy()])
    recommends, is_due = replies["action"] == "recommend", replies["reference_recommends"]
    return {
        "bleu_4": Measured(_bleu_counts(replies), units, _bleu, perfect=100.0),
        "perplexity": Measured(
            losses,
            units,
            lambda totals: np.exp(weighted_mean(totals)),
            lower_is_better=True,
            scale=hash_of(replies["n_tokens"].to_list()),
        ),
        "recommends_when_due": Measured.mean(
            recommends.to_numpy(), units, is_due.to_numpy(), perfect=1.0
        ),
    }


def quality_row(replies: pl.DataFrame) -> dict[str, Any]:
    words, peoples = (list(map(_words, replies[f"masked_{n}"])) for n in ("reply", "reference"))
    others = replies.filter(reference_recommends=False)["action"]
    is_ranked = [
        item in ranked for named, ranked in replies["named", "ranked"].rows() for item in named
    ]
    joint_loss = float(replies["token_loss"].sum()) + float(replies["strategy_loss"].sum())
    per_token = ratio(joint_loss, replies["n_tokens"].sum())
    return {
        "n_cases": replies.height,
        "n_dialogues": replies["dialogue_id"].n_unique(),
        **measured_columns(reply_measures(replies)),
        **{f"distinct_{n}": distinct_share(words, n) for n in NGRAM_LENGTHS},
        "people_distinct_2": distinct_share(peoples, 2),
        "joint_perplexity": None if per_token is None else float(np.exp(per_token)),
        "mean_words": float(np.mean([len(text.split()) for text in replies["masked_reply"]])),
        "recommends_otherwise": ratio((others == "recommend").sum(), len(others)),
        "names_ranked": ratio(sum(is_ranked), len(is_ranked)),
        "cost": total_cost(replies["cost"].to_list()),
        **stand_in_counts(replies),
    }


def distinct_share(texts: Iterable[list[str]], n: int) -> float | None:
    """The share of distinct n-grams among all, as Li et al. (2016) define it."""
    ngrams = [tuple(words[at : at + n]) for words in texts for at in range(len(words) - n + 1)]
    return ratio(len(set(ngrams)), len(ngrams))


def _words(text: str) -> list[str]:
    from sacrebleu.tokenizers.tokenizer_13a import Tokenizer13a

    return str(Tokenizer13a()(text.lower())).split()


def _bleu_counts(replies: pl.DataFrame) -> Numbers:
    """Count what BLEU sums for each reply: matching and total n-grams, and both text lengths."""
    from sacrebleu.metrics.bleu import BLEU

    bleu, pairs = BLEU(lowercase=True, force=True), replies["masked_reply", "masked_reference"]
    scores = (bleu.corpus_score([reply], [[reference]]) for reply, reference in pairs.rows())
    return np.array([[*s.counts, *s.totals, s.sys_len, s.ref_len] for s in scores], np.float64)


def _bleu(totals: Numbers) -> Numbers:
    from sacrebleu.metrics.bleu import BLEU

    rows = totals.round().astype(int).tolist()
    return np.array([BLEU.compute_bleu(t[:4], t[4:8], t[8], t[9], "exp").score for t in rows])


def _quality_table(reply_quality: pl.DataFrame) -> PaperTable:
    rows = require(reply_quality, "No pipeline's replies have been scored.")
    columns = {
        "Pipeline": text_cell("pipeline"),
        "BLEU-4": estimate_cell("bleu_4", 2),
        "Distinct-2": number_cell("distinct_2", 3),
        "Perplexity": estimate_cell("perplexity", 1),
        "Words": number_cell("mean_words", 1),
        "Recommends when due": estimate_cell("recommends_when_due", 2),
        "Otherwise": number_cell("recommends_otherwise", 2),
        "Names ranked": number_cell("names_ranked", 2),
        **STAND_IN_CELLS,
    }
    of_people = number_cell("people_distinct_2", 3)(rows.row(0, named=True))
    caption = (
        f"Replies at {rows['n_cases'][0]} of the recommender's turns, against the person's own, "
        f"whose Distinct-2 is {of_people}. A recommendation is due where the "
        "person named a new item. Names ranked is the share of a pipeline's new titles that it "
        f"also offered. Intervals are 95%, over dialogues. {about_stand_ins(rows)}"
    )
    return PaperTable(caption.rstrip(), rows, columns)


def _comparison_table(reply_comparison: pl.DataFrame, reply_quality: pl.DataFrame) -> PaperTable:
    rows = require(reply_comparison, "It takes two pipelines whose replies are scored.")
    stand_ins = about_stand_ins(reply_quality)
    return differences_table(f"Differences between the pipelines' replies. {stand_ins}", rows)


def _headline(reply_quality: pl.DataFrame, reply_comparison: pl.DataFrame) -> str | None:
    if not (lead := lead_of_the_best(reply_quality, reply_comparison, "bleu_4")):
        return None
    return (
        f"The replies of {lead.best} have the highest BLEU-4 against people's, "
        f"{lead.value:.1f} out of 100. {lead.sentence} {about_stand_ins(reply_quality)}"
    ).rstrip()


def _print_quality(out: Console, builder: Builder) -> None:
    if (rows := builder.gather(reply_quality)).is_empty():
        return
    columns = {
        "pipeline": text_cell("pipeline"),
        "BLEU-4": number_cell("bleu_4", 2),
        "distinct-2": number_cell("distinct_2", 3),
        "perplexity": number_cell("perplexity", 1),
        "recommends when due": number_cell("recommends_when_due", 2),
    }
    print_table(out, f"Replies against people's ({rows['n_cases'][0]} turns)", rows, columns)
    print_verdicts(out, rows, builder.gather(reply_comparison), "bleu_4", "BLEU-4")


QUALITY_TOPIC = Topic(
    "reply_quality", _quality_table, cells=False, section=REPLIES_SECTION, place=310
)
COMPARISON_TOPIC = Topic(
    "reply_comparison", _comparison_table, cells=False, section=REPLIES_SECTION, place=320
)
HEADLINE = Headline(_headline, REPLIES_SECTION, place=30)
SUMMARY = SummaryLines(
    results=_print_quality, next_commands=lambda study: ["chat"] if study.pipelines else []
)
