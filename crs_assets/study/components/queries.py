"""The cases that are scored, and the base class of the protocols that make them of dialogues.

A query is what a recommender is given of a case. An example adds the targets.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from hashlib import sha256
from typing import Any, ClassVar, NamedTuple
from urllib.parse import quote
from zlib import crc32

import polars as pl

from crs_assets.catalog.dialogues import CASES
from crs_assets.catalog.items import Catalog
from crs_assets.columns import LIST_LENGTH

Row = dict[str, Any]


class CaseWording(NamedTuple):
    """The phrases with which the HTML report explains a study's cases. They may hold HTML."""

    units: str
    """What intervals and tests count, such as "dialogues"."""
    origin: str
    """The words that follow "on 100 cases,". `{n_units}` stands for the number of units."""
    task: str
    """Sentences on what a system is given, and what it should find."""


class MetricWording(NamedTuple):
    """The sentences that explain a protocol's main metric to a reader."""

    in_summary: str
    in_report: str
    """The sentence for the HTML report. Like `below_leaderboard`, it may hold markup."""
    below_leaderboard: str = ""


@dataclass(frozen=True)
class EvaluationProtocol(ABC):
    """A way to make cases of dialogues, and the metrics by which runs on them are ranked."""

    main_metric: ClassVar[str]
    """The column of `scores` by which runs are ranked and tested."""
    usual_metrics: ClassVar[tuple[str, ...]]
    """The columns that `crs table` shows by default."""
    report_metrics: ClassVar[tuple[str, ...]]
    """The columns that follow the main metric in the HTML report's leaderboard."""
    summary_recalls: ClassVar[tuple[tuple[str, tuple[str, ...]], ...]] = ()
    """The recalls that `crs run` prints, by heading. By default it prints `main_metric`."""
    case_wording: ClassVar[CaseWording]
    metric_wording: ClassVar[MetricWording]
    notice: ClassVar[str | None] = None
    """A warning that every table, figure and summary repeats."""
    citations: ClassVar[Sequence[str]] = ()
    """The keys of the papers that define the protocol."""
    depth: ClassVar[int] = LIST_LENGTH
    """How many titles of an answer are scored."""
    is_by_turn: ClassVar[bool] = False
    """Whether a dialogue gives several cases, which are told apart by their `turn`."""
    allows_repeats: ClassVar[bool] = False
    """Whether an item that the seeker has named may be recommended."""
    fits_on_test_users: ClassVar[bool] = False
    """Whether the items that test users liked are among the training rows."""

    @abstractmethod
    def cases(self, dialogue: Row, catalog: Catalog, needs_likes: bool) -> Iterator[Row]:
        """The rows of `cases` that one row of `dialogues` gives, without their `case_index`."""

    @abstractmethod
    def what_makes_a_case(self, needs_likes: bool) -> str:
        """Return the words that complete the message "No test dialogue has …"."""

    def cases_table(
        self, dialogues: pl.DataFrame, catalog: Catalog, needs_likes: bool = True
    ) -> pl.DataFrame:
        rows = dialogues.iter_rows(named=True)
        cases = (case for dialogue in rows for case in self.cases(dialogue, catalog, needs_likes))
        unset = dict.fromkeys(CASES.optional)
        return CASES.frame([{"case_index": n, **case, **unset} for n, case in enumerate(cases)])


LABELS = ("liked", "disliked", "rejected", "targets")
MASK = re.compile(r"\[HIDDEN \d+\]")


@dataclass(frozen=True)
class Query:
    """A conversation so far, and the items in it, by their ids."""

    index: int
    dialogue_id: str
    liked: Sequence[str] = ()
    """The items that the seeker likes."""
    disliked: Sequence[str] = ()
    """The items that the seeker dislikes."""
    rejected: Sequence[str] = ()
    """The items that the seeker was offered, and turned down."""
    mentioned: Sequence[str] = ()
    """The items that the messages name."""
    turns: Sequence[str] = ()
    """The text of each message, with the targets masked."""
    roles: Sequence[str] = ()
    turn: int | None = None
    """Under the next-turn protocol, the number of earlier messages."""
    user_id: str | None = None
    """The seeker's id among the interactions, for the models that know users only by that."""
    depth: int = LIST_LENGTH
    """How many titles of an answer count."""
    allows_repeats: bool = False
    """Whether an item that the seeker has seen may be recommended."""
    excluded: Sequence[str] = ()
    """In a chat, the items that the person has ruled out or has been offered."""
    is_live: bool = False
    """Whether the query comes from a chat, where an empty list beats an arbitrary one."""
    position: int | None = None
    """The query's index among all cases, if the study scores only a sample."""

    def __hash__(self) -> int:
        return self.index

    @property
    def seen(self) -> list[str]:
        """The items that no pool holds, because the seeker has seen them."""
        return [] if self.allows_repeats else [*self.liked, *self.disliked]

    @property
    def known(self) -> list[str]:
        """All items that a retriever must not offer."""
        return [*self.seen, *self.excluded]

    @property
    def named(self) -> list[str]:
        """The items that are removed from every list before it is scored without repeats."""
        if not self.allows_repeats:
            return self.seen
        return list(dict.fromkeys([*self.liked, *self.disliked, *self.mentioned]))

    @property
    def n_wanted(self) -> int:
        """How long a list must be to still fill `depth` places once the named items have left."""
        return self.depth if self.is_live else self.depth + len(self.named)

    @property
    def number(self) -> int:
        """The query's index among all cases, which `limit` does not change."""
        return self.index if self.position is None else self.position

    @property
    def messages(self) -> list[dict[str, str]]:
        """The messages, each with its `role` and `content`."""
        said = zip(self.roles, self.turns, strict=True)
        return [{"role": role, "content": text} for role, text in said]

    @property
    def text(self) -> str:
        """All messages as one text, without the masks, which no real conversation has."""
        return MASK.sub("", "\n".join(self.turns))

    @property
    def seed(self) -> int:
        """A seed for shuffling this query's candidates, which later turns cannot change."""
        return self.number if self.turn is None else crc32(self.name.encode())

    @property
    def name(self) -> str:
        """The query's id in a TREC file."""
        return trec_token(self.dialogue_id) + ("" if self.turn is None else f":{self.turn}")


@dataclass(frozen=True, kw_only=True)
class Example(Query):
    """A query with the items that should be found. Only training and scoring see one."""

    targets: list[str]
    """The ids of the items that should be found."""
    names_target: bool = False
    asked_by: str | None = None
    """The user behind a request."""

    def __hash__(self) -> int:
        return self.index

    @property
    def unit(self) -> str:
        """The group within which cases are not independent: the user, or else the dialogue."""
        return self.asked_by or self.dialogue_id

    @property
    def query(self) -> Query:
        return Query(*(getattr(self, name) for name in _OF_A_QUERY))


_OF_A_QUERY = [field.name for field in fields(Query)]


def trec_token(identifier: str) -> str:
    return re.sub(r"\s", lambda space: quote(space[0]), identifier)


def read_examples(cases: pl.DataFrame, protocol: EvaluationProtocol) -> list[Example]:
    """Make an example of each row of a table of cases."""
    turns, roles = (
        pl.col("messages").list.eval(pl.element().struct.field(field))
        for field in ("content", "role")
    )
    stored = "dialogue_id", *LABELS, "mentioned", "names_target", "turn", "position"
    renamed = {"index": "case_index", "asked_by": "user_id"}
    rows = cases.select(*stored, **renamed, turns=turns, roles=roles).to_dicts()
    return [
        Example(**row, depth=protocol.depth, allows_repeats=protocol.allows_repeats) for row in rows
    ]


def with_users(queries: Sequence[Query], interactions: pl.DataFrame) -> list[Query]:
    users = dict(interactions.select("dialogue_id", "user_id").unique(maintain_order=True).rows())
    return [replace(query, user_id=users.get(query.dialogue_id)) for query in queries]


WITH_HISTORY = "+history"
"""The suffix on the id of a request that is shown with its user's history."""


def sampled(dialogue_ids: Sequence[str], limit: int, seed: int | None) -> list[int]:
    """Give the indexes of at most `limit` cases, in order. Without a seed, they are the first.

    With a seed, whole dialogues are taken in the order of their hashes, so a higher limit only adds
    cases. A dialogue is cut only if it alone is longer than the limit.
    """
    if seed is None:
        return list(range(min(limit, len(dialogue_ids))))
    cases_of: dict[str, list[int]] = {}
    for index, dialogue_id in enumerate(dialogue_ids):
        # A request is drawn with and without its history, so that the two can be compared.
        cases_of.setdefault(dialogue_id.removesuffix(WITH_HISTORY), []).append(index)
    chosen: list[int] = []
    for dialogue_id in sorted(cases_of, key=lambda key: sha256(f"{seed}/{key}".encode()).digest()):
        if chosen and len(chosen) + len(cases_of[dialogue_id]) > limit:
            break
        chosen += cases_of[dialogue_id]
    return sorted(chosen[:limit])
