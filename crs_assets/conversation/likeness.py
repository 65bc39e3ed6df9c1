"""The table `user_likeness`: how much a simulated user's messages are like those of real people.

Only messages that answer a recommender are compared, since a simulated user writes no others. The
rules that find questions, refusals and genres read English.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from random import Random
from typing import Annotated, Any, NamedTuple

import numpy as np
import polars as pl

from crs_assets.columns import integer, number, text, with_interval
from crs_assets.conversation.simulation import Starts, simulated_turns
from crs_assets.conversation.simulation_quality import SECTION, UserName
from crs_assets.conversation.starts import Start
from crs_assets.conversation.study import ConversationStudy
from crs_assets.conversation.users import asks_for_a_genre
from crs_assets.core.needs import LOCATE, Derived, FromSetup, Given, Need, Ref
from crs_assets.core.part_inputs import Gathered, Parts
from crs_assets.core.readers.records import read_records
from crs_assets.core.settings.fields import Locate, SourceFile
from crs_assets.core.step import step
from crs_assets.core.storage.formats import Table
from crs_assets.errors import InputError
from crs_assets.evaluation.estimates import Measured, units_of
from crs_assets.evaluation.paper_table import PaperTable, estimate_cell, number_cell, text_cell
from crs_assets.evaluation.topic import Topic, require
from crs_assets.study.components.metric import Numbers
from crs_assets.study.partitionings import only_if
from crs_assets.text.genres import FILM_GENRES, genre_mentions

PEOPLE, DATASET, SIMULATED = "people", "dataset", "simulated"
_N_FOLDS, _MOST_WORD_PAIRS, _N_SAMPLES = 5, 2000, 20
_ROLES = {"user": "user", "asst": "assistant", "assistant": "assistant"}
_WORD = re.compile(r"\w+(?:'\w+)?")
_ASKS = re.compile(r"\?|^(what|which|who|why|how|(can|could|would|do|are) you|is (it|there))\b")
_REFUSES = re.compile(
    r"^(no|nope|nah)\b|\bnot (that|those|these|this|what i|interested|really|a fan|for me)\b"
    r"|\b(don'?t|do not|didn'?t|did not) (really )?(like|want|enjoy)\b"
    r"|\bsomething (else|different)\b|\balready (seen|watched)\b"
    r"|\b(seen|watched) (it|that|this|them|those)\b"
)
USER_LIKENESS = Table(
    "user_likeness",
    "The simulated user's messages to each pipeline, beside those of real people.",
    {
        "writer": text("people, the seekers of the study's dataset, or the simulated user"),
        "pipeline": text("The pipeline to which the simulated user wrote"),
        "n_messages": integer("The messages that answer a recommender"),
        "n_conversations": integer("The conversations, or the dialogues behind the cases"),
        **with_interval("mean_words", "The messages' mean length"),
        "distinct_2": number("The share of word pairs that are distinct, in samples of one size"),
        "n_word_pairs": integer("That size, which is the same in every row"),
        **with_interval("asks", "The share of messages that ask something"),
        **with_interval("refuses", "The share that turn something down"),
        "n_genre_answers": integer("The messages that answer a question about a genre or kind"),
        **with_interval("names_no_genre", "The share of those that name none"),
        **with_interval(
            "told_apart",
            "A classifier's balanced accuracy against the people, cross-validated by conversation. "
            "0.5 is chance. In the people's row, it tells two random halves of them apart",
        ),
    },
)


class Answer(NamedTuple):
    """A seeker's message, with the recommender's message before it."""

    conversation: str
    to: str
    text: str


def answers_in(conversation: str, messages: Iterable[Mapping[str, Any]]) -> Iterator[Answer]:
    """Yield the seeker's messages that answer the recommender. One with `round` 0 is left out."""
    for before, said in pairwise(messages):
        is_an_answer = (before["role"], said["role"]) == ("assistant", "user")
        if is_an_answer and said["content"].strip() and said.get("round") != 0:
            yield Answer(conversation, before["content"], said["content"])


def read_answers(path: Path) -> list[Answer]:
    """Read conversations in CRSArena-Eval's layout, or in that of a custom dataset's dialogues."""
    answers: list[Answer] = []
    for number_in_file, record in enumerate(read_records(path, [["dialogue", "messages"]])):
        messages = []
        for turn in record.records("dialogue", "messages"):
            if not (role := _ROLES.get((turn.text("role") or "").strip().lower())):
                raise turn.error("a message needs a `role`, which is user or assistant.")
            messages.append({"role": role, "content": turn.text("utterance", "content") or ""})
        answers += answers_in(str(number_in_file), messages)
    if not answers:
        raise InputError(f"{path} has no message of a user that follows one of the assistant.")
    return answers


def _read(file: SourceFile, locate: Locate) -> list[Answer]:
    return read_answers(locate(file))


def _people(study: ConversationStudy) -> Need[list[Answer]]:
    assert study.simulation
    return Derived(_read, Given("simulation.people", study.simulation.people), LOCATE)


@step(USER_LIKENESS, "report", only_if(lambda s: s.simulated_pipelines and s.simulation.people))
def user_likeness(
    people: Annotated[list[Answer], FromSetup(_people)],
    turns: Annotated[Parts, Gathered(simulated_turns)],
    starts: Starts,
    edges: Annotated[pl.DataFrame, Ref("knowledge_graph")],
) -> pl.DataFrame:
    writers: dict[tuple[str, str | None], list[Answer]] = {(PEOPLE, None): people}
    # The cases of one dialogue share their first messages.
    seekers = (answer for start in starts for answer in answers_in(start.unit, start.context))
    writers[DATASET, None] = list(dict.fromkeys(seekers))
    writers |= {(SIMULATED, key): _simulated(rows, starts) for (key,), rows in turns.items()}
    # The genres of films count in any row, since CRSArena's people talk about films.
    genres = [*FILM_GENRES, *edges.filter(relation="genre")["value"].unique().sort()]
    return USER_LIKENESS.frame(likeness_rows({k: a for k, a in writers.items() if a}, genres))


def _simulated(turns: pl.DataFrame, starts: Sequence[Start]) -> list[Answer]:
    unit_of = {start.case_index: start.unit for start in starts}
    conversations = turns.group_by("case_index", "repeat", maintain_order=True)
    return [
        answer
        for (case, _), rows in conversations
        for answer in answers_in(unit_of[case], rows["role", "content", "round"].to_dicts())
    ]


def likeness_rows(
    writers: Mapping[tuple[str, str | None], Sequence[Answer]], genres: Sequence[str]
) -> list[dict[str, Any]]:
    """Describe each writer's messages. The first writer is the people."""
    people = next(iter(writers.values()))
    pairs = {key: [list(pairwise(_words(a.text))) for a in own] for key, own in writers.items()}
    size = min(_MOST_WORD_PAIRS, *(sum(map(len, own)) for own in pairs.values()))
    rows = []
    for (writer, pipeline), own in writers.items():
        sides = _halves(people) if own is people else (people, own)
        accuracy = told_apart(*sides)
        rows.append(
            {"writer": writer, "pipeline": pipeline, "n_word_pairs": size}
            | {"distinct_2": _distinct_share(pairs[writer, pipeline], size)}
            | _shares(own, genres)
            | (accuracy.columns("told_apart") if accuracy else dict.fromkeys(_TOLD_APART))
        )
    return rows


_TOLD_APART = with_interval("told_apart", "")


def _words(message: str) -> list[str]:
    return _WORD.findall(_plain(message))


def _plain(message: str) -> str:
    return message.strip().lower().replace("\u2019", "'")


def _shares(answers: Sequence[Answer], genres: Sequence[str]) -> dict[str, Any]:
    units, texts = units_of(a.conversation for a in answers), [_plain(a.text) for a in answers]
    is_asked = [asks_for_a_genre(answer.to) for answer in answers]
    names_none = [
        asked and not any(genre_mentions(answer.text, genres))
        for answer, asked in zip(answers, is_asked, strict=True)
    ]
    measures = {
        "mean_words": Measured.mean([len(_words(each)) for each in texts], units),
        "asks": Measured.mean([bool(_ASKS.search(each)) for each in texts], units, perfect=1.0),
        "refuses": Measured.mean([bool(_REFUSES.search(t)) for t in texts], units, perfect=1.0),
        "names_no_genre": Measured.mean(names_none, units, is_asked, perfect=1.0),
    }
    counts = {"n_messages": len(answers), "n_conversations": len(set(units))}
    figures = {k: v for name, each in measures.items() for k, v in each.columns(name).items()}
    return counts | {"n_genre_answers": sum(is_asked)} | figures


def _distinct_share(by_message: Sequence[Sequence[Any]], size: int) -> float | None:
    """Average the share of distinct word pairs over samples of whole messages, cut to one size."""
    random, shares = Random(0), []
    for _ in range(_N_SAMPLES if size else 0):
        pairs = [pair for own in random.sample(by_message, len(by_message)) for pair in own]
        shares.append(len(set(pairs[:size])) / size)
    return float(np.mean(shares)) if shares else None


def _halves(answers: Sequence[Answer]) -> tuple[list[Answer], list[Answer]]:
    conversations = sorted({answer.conversation for answer in answers})
    first = set(Random(0).sample(conversations, len(conversations) // 2))
    return (
        [answer for answer in answers if answer.conversation in first],
        [answer for answer in answers if answer.conversation not in first],
    )


def told_apart(first: Sequence[Answer], second: Sequence[Answer]) -> Measured | None:
    """Measure how well logistic regression on words and word pairs tells who wrote a message.

    Each conversation is judged by a classifier that has seen nothing of it. The interval is over
    conversations, for those classifiers. None if a side has fewer conversations than folds.
    """
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline

    sides = [units_of(answer.conversation for answer in side) for side in (first, second)]
    if any(len(set(side)) < _N_FOLDS for side in sides):
        return None
    texts = np.array([answer.text for answer in (*first, *second)], object)
    is_second = np.arange(len(texts)) >= len(first)
    random = np.random.default_rng(0)
    folds = np.concatenate([random.permutation(side.max() + 1)[side] % _N_FOLDS for side in sides])
    is_right = np.zeros(len(texts), bool)
    for is_held_out in (folds == fold for fold in range(_N_FOLDS)):
        words = TfidfVectorizer(ngram_range=(1, 2), token_pattern=r"\w+|[^\w\s]", lowercase=False)
        classifier = make_pipeline(words, LogisticRegression(class_weight="balanced"))
        classifier.fit(texts[~is_held_out], is_second[~is_held_out])
        is_right[is_held_out] = classifier.predict(texts[is_held_out]) == is_second[is_held_out]
    counts = [is_right & ~is_second, ~is_second, is_right & is_second, is_second]
    units = np.concatenate([sides[0], sides[1] + sides[0].max() + 1])
    return Measured(np.array(counts, np.float64).T, units, _balanced_accuracy, perfect=1.0)


def _balanced_accuracy(totals: Numbers) -> Numbers:
    """A single message has only one of the two shares, and counts as wrong in the other."""
    right, whole = totals[:, ::2], np.maximum(totals[:, 1::2], 1)
    return np.asarray((right / whole).mean(axis=1))


def _writer(row: Mapping[str, Any]) -> str:
    names = {PEOPLE: "People", DATASET: "The dataset's seekers"}
    return names.get(row["writer"], f"Simulated, with {row['pipeline']}")


def _table(user_likeness: pl.DataFrame, user: UserName) -> PaperTable:
    rows = require(user_likeness, "It takes a `simulation` with `people`.")
    columns = {
        "Writer": _writer,
        "Messages": text_cell("n_messages", ","),
        "Words": number_cell("mean_words", 1),
        "Distinct-2": number_cell("distinct_2", 2),
        "Asks": number_cell("asks", 2),
        "Refuses": number_cell("refuses", 2),
        "Asked for a genre": text_cell("n_genre_answers", ","),
        "Names none": estimate_cell("names_no_genre", 2),
        "Told apart": estimate_cell("told_apart", 2),
    }
    caption = (
        f"The messages that answer a recommender, by people and by {user}. Distinct-2 is over "
        f"{rows['n_word_pairs'][0]:,} word pairs in each row. Questions, refusals and genres are "
        "found by rules for English. Told apart is a classifier's balanced accuracy against the "
        f"people, in {_N_FOLDS} folds by conversation, where 0.5 is chance. In the people's row it "
        "is between two random halves of them. Intervals are 95%, over conversations."
    )
    return PaperTable(caption, rows, columns)


LIKENESS_TOPIC = Topic("user_likeness", _table, cells=False, section=SECTION, place=370)
