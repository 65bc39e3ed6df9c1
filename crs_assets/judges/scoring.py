"""The table `judgements`: each judge's score for each reply or conversation."""

from collections import Counter
from collections.abc import Sequence
from typing import Annotated, Any

import polars as pl

from crs_assets.columns import integer, messages, number, text
from crs_assets.conversation.measuring import COST
from crs_assets.conversation.replies import REPLY_CASES, ReplyCase, replies
from crs_assets.conversation.simulation import STARTS, simulated_turns
from crs_assets.core.checks import Finding, check
from crs_assets.core.needs import LOCATE, Derived, Given, Need, Ref, setting
from crs_assets.core.part_inputs import rows_of
from crs_assets.core.settings.fields import Locate, SourceFile
from crs_assets.core.step import Incomplete, step
from crs_assets.core.storage.formats import Column, NamedArrays, Table
from crs_assets.core.storage.store import Part
from crs_assets.errors import InputError
from crs_assets.judges.arena import Place, read_run, sample_of, texts_at
from crs_assets.judges.aspects import Scale
from crs_assets.judges.classes import UNSCORED, JudgeClass, Result, class_of_judge
from crs_assets.judges.study import BY_JUDGED, JudgedStudy, is_trained
from crs_assets.judges.texts import Cards, JudgedText, conversations_to_judge, replies_to_judge
from crs_assets.judges.training import (
    examples_for,
    held_out_results,
    labelled_conversations,
    restored,
    trained_judges,
)
from crs_assets.study.components.assets import CATALOG, Reporter
from crs_assets.text.title_finder import FINDER

JUDGE = {"judge": text("The judge's key in the study")}
JUDGEMENTS = Table(
    "judgements",
    "Each judge's score for each reply or conversation.",
    {
        **JUDGE,
        "pipeline": text("The pipeline's key in the study, or a system of CRSArena-Eval"),
        "dialogue_id": text("The dialogue, or a simulated request's user. Intervals count these"),
        "case_index": integer("The reply's place in `replies`, or the conversation's case"),
        "repeat": integer("Which repeat of a simulated conversation, from 0"),
        "turn": integer("Of a reply: the number of earlier messages"),
        "subset": text("In CRSArena-Eval, the half: redial or opendialkg"),
        "score": number("The score on the judge's scale. Null unless the status is scored"),
        "status": text("scored, unscored, or failed if a call got no reply"),
        "method": text("How it was got: from probabilities, a written text, a class or a file"),
        "probabilities": Column(pl.List(pl.Float64), "Each grade's, from the lowest, if given"),
        "answer": text("What the judge wrote"),
        "remark": text("Why there is no score, or why it was not got from probabilities"),
        "text": text("The reply, or the whole conversation, with the titles on its cards"),
        "messages": messages("All that the judge was shown"),
        "mean_words": number("The mean number of words in the replies that are judged"),
        "call_key": text("The last call behind the score, in ledger.calls"),
        "cost": COST,
    },
)
_KEYS = ("pipeline", "dialogue_id", "case_index", "repeat", "turn", "subset")
_CARDS = Derived(Cards, CATALOG, FINDER)


def texts_of(study: JudgedStudy, part: Part) -> Need[list[JudgedText]]:
    """The need for the texts of one part of `judgements`."""
    level, pipeline = study.judges[part[0]].level, Given("pipeline", part[1])
    if study.tests_judges:
        drawn = labelled_conversations(study), setting("limit"), setting("sampling_seed")
        return Derived(texts_at, Derived(sample_of, *drawn), Given("level", level))
    if level == "reply":
        return Derived(_replies, pipeline, REPLY_CASES, Ref(replies.name, part[1:]), _CARDS)
    turns = Ref[pl.DataFrame](simulated_turns.name, part[1:])
    return Derived(conversations_to_judge, pipeline, STARTS, turns, _CARDS)


def _replies(
    pipeline: str, cases: list[ReplyCase], rows: pl.DataFrame, cards: Cards
) -> list[JudgedText]:
    seen = [cards.added_to(reply, items) for reply, items in rows["reply", "ranked"].rows()]
    return replies_to_judge(pipeline, cases, seen)


def _class(study: JudgedStudy, part: Part) -> Need[JudgeClass] | None:
    return None if study.judges[part[0]].scores else class_of_judge(part[0])


def saved_files(study: JudgedStudy, part: Part) -> Need[NamedArrays] | None:
    is_fitted_once = is_trained(study.judges[part[0]]) and not study.tests_judges
    return Ref(trained_judges.name, part[:1]) if is_fitted_once else None


def _examples(study: JudgedStudy, part: Part) -> Need[list[dict[str, Any]]] | None:
    is_held_out = is_trained(study.judges[part[0]]) and study.tests_judges
    return examples_for(study, part[0]) if is_held_out else None


def _run(study: JudgedStudy, part: Part) -> Need[dict[Place, float]] | None:
    if not (spec := study.judges[part[0]]).scores:
        return None
    given = (Given(name, getattr(spec, name)) for name in ("scores", "aspect", "scale"))
    return Derived(_read_run, *given, LOCATE)


def _read_run(file: SourceFile, aspect: str, scale: Scale, locate: Locate) -> dict[Place, float]:
    run = read_run(locate(file), aspect)
    for score in (score for score in run.values() if not scale[0] <= score <= scale[1]):
        raise InputError(f"{file.name} has the score {score:g}. Give the judge a `scale` for it.")
    return run


@step(JUDGEMENTS, "judge", BY_JUDGED, version="1", needs_cases=False)
def judgements(
    texts: Annotated[list[JudgedText], texts_of],
    kind: Annotated[JudgeClass | None, _class],
    saved: Annotated[NamedArrays | None, saved_files],
    examples: Annotated[list[dict[str, Any]] | None, _examples],
    run: Annotated[dict[Place, float] | None, _run],
    progress: Reporter,
) -> pl.DataFrame | Incomplete:
    if kind is None:
        results = [_from_a_file((run or {}).get((t.dialogue_id, t.turn))) for t in texts]
    elif examples is not None:
        results = held_out_results(kind, examples, texts, progress)
    else:
        with restored(kind, saved) as judge:
            results = kind.results(judge, texts, progress)
    table = judgements_table(texts, results)
    if failed := [result["remark"] for result in results if result["status"] == "failed"]:
        share = f"{len(failed):,} of {len(results):,} texts got no reply"
        return Incomplete(table, f"{share}. The next run asks again. The first: {failed[0]}")
    return table


def _from_a_file(score: float | None) -> Result:
    found = {"remark": "The file has no score."} if score is None else {"status": "scored"}
    return UNSCORED | found | {"score": score, "method": "file"}


def judgements_table(texts: Sequence[JudgedText], results: Sequence[Result]) -> pl.DataFrame:
    names = (*_KEYS, "text", "messages", "mean_words")
    rows = zip(texts, results, strict=True)
    return JUDGEMENTS.frame(
        [{n: getattr(text, n) for n in names} | result for text, result in rows]
    )


def about_readings(rows: pl.DataFrame) -> str:
    """Say in a sentence how one judge's scores were got."""
    counts = Counter(rows.filter(status="scored")["method"])
    ways = {"probabilities": "from the grades' probabilities", "text": "from a written grade"}
    parts = [f"{counts[method]:,} scored {way}" for method, way in ways.items() if counts[method]]
    return f"Of its {rows.height:,} texts: {'; '.join(parts)}." if parts else ""


@check(judgements)
def judges_answers(rows: Annotated[pl.DataFrame, rows_of(judgements)]) -> Finding:
    """Every judge has scored every text, and by probabilities if it asked for those."""
    remarked = rows.filter(pl.col("remark").is_not_null(), pl.col("method") != "file")
    counts = remarked.group_by("judge", "remark", "status", maintain_order=True).len()
    outcomes = {"scored": "scored by the written grade"}
    offenders = [
        f"{judge}, {n:,} {outcomes.get(status, 'without a score')} ({remark.removesuffix('.')})"
        for judge, remark, status, n in counts.rows()
    ]
    summary = f"{remarked.height:,} of {rows.height:,} judgements were not got as asked."
    return Finding(summary, offenders)
