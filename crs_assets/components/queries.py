"""A case: what a system is given of a dialogue, and the targets that it should find."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from urllib.parse import quote
from zlib import crc32

import polars as pl

from crs_assets.catalog.items import Catalog
from crs_assets.storage.tables.common import LIST_LENGTH, LONGEST_LIST

LABELS = ("liked", "disliked", "rejected", "targets")
MASK = re.compile(r"\[HIDDEN \d+\]")


@dataclass(frozen=True)
class Example:
    index: int
    dialogue_id: str
    liked: list[str]
    disliked: list[str]
    rejected: list[str]
    targets: list[str]
    mentioned: Sequence[str] = ()
    turns: Sequence[str] = ()
    """The text of each message, with the targets masked."""
    names_target: bool = False
    roles: Sequence[str] = ()
    turn: int | None = None
    """Under the next-turn protocol, the number of earlier messages."""
    user_id: str | None = None
    """The seeker's id among the interactions, for the models that know users only by that."""

    def __hash__(self) -> int:
        return self.index

    @property
    def known(self) -> list[str]:
        """What the seeker has seen, and so no retriever offers. A next turn may repeat it."""
        return self.liked + self.disliked if self.turn is None else []

    @property
    def messages(self) -> list[dict[str, str]]:
        said = zip(self.roles, self.turns, strict=True)
        return [{"role": role, "content": text} for role, text in said]

    @property
    def depth(self) -> int:
        """How many titles of an answer are scored."""
        return LIST_LENGTH if self.turn is None else LONGEST_LIST

    @property
    def seed(self) -> int:
        """A turn's index depends on the later turns of other dialogues, so it seeds nothing."""
        return self.index if self.turn is None else crc32(self.name.encode())

    @property
    def name(self) -> str:
        """As in a TREC file."""
        return trec_token(self.dialogue_id) + ("" if self.turn is None else f":{self.turn}")


def trec_token(identifier: str) -> str:
    return re.sub(r"\s", lambda space: quote(space[0]), identifier)


def read_examples(table: pl.DataFrame) -> list[Example]:
    turns, roles = (
        pl.col("messages").list.eval(pl.element().struct.field(field)).alias(field)
        for field in ("content", "role")
    )
    columns = (
        "case_index",
        "dialogue_id",
        *LABELS,
        "mentioned",
        turns,
        "names_target",
        roles,
        "turn",
    )
    return [Example(*row) for row in table.select(columns).rows()]


def validation_cases(validation: pl.DataFrame, catalog: Catalog) -> list[Example]:
    """They have no text."""
    users = validation.select("user_id", "liked", "targets").rows()
    return [
        Example(n, "", catalog.canonical(liked), [], [], catalog.canonical(targets), user_id=user)
        for n, (user, liked, targets) in enumerate(users)
    ]


def with_users(cases: Sequence[Example], interactions: pl.DataFrame) -> list[Example]:
    users = dict(interactions.select("dialogue_id", "user_id").unique(maintain_order=True).rows())
    return [replace(case, user_id=users.get(case.dialogue_id)) for case in cases]
