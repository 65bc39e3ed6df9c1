"""A study's name, and the small sections of its file, such as `stability`."""

import re
from typing import Annotated, Literal

from pydantic import (
    AfterValidator,
    Discriminator,
    Field,
    Tag,
)

from crs_assets.columns import ScoringName
from crs_assets.core.settings.fields import (
    Amount,
    Count,
    DataFile,
    File,
    Index,
    Key,
    Keys,
    Positive,
    RepeatCount,
    Section,
    Seed,
    distinct,
)

_TAKEN_SCHEMAS = {"information_schema", "ledger", "main", "pg_catalog", "system", "temp"}
_SQL_WORDS = {"all", "check", "default", "group", "limit", "order", "select", "table", "union"}


def schema_name(name: str) -> str:
    if not re.fullmatch(r"[a-z][a-z0-9_]{0,59}", name):
        raise ValueError(
            "the name is also an SQL schema, so start with a letter and use only lower-case "
            "letters, digits and underscores, as in 'my_study'"
        )
    if name in _TAKEN_SCHEMAS | _SQL_WORDS | {"warehouse"}:
        raise ValueError(f"DuckDB has its own use for '{name}'. Choose another name")
    return name


SchemaName = Annotated[str, AfterValidator(schema_name)]


class TaggerSpec(Section):
    """The section `tagger`: how the study trains a tagger of its own, from the shipped one."""

    messages: Annotated[Count, Field(le=1_000_000)] = 3000
    """How many messages are generated for each epoch."""
    epochs: Annotated[Count, Field(le=1000)] = 2
    learning_rate: Annotated[Positive, Field(le=0.01)] = 0.0003
    seed: Seed = 0
    examples: DataFile | None = None
    """The user's own messages, one a line in the tagger's markup."""
    crsarena: DataFile | None = None
    recbench: DataFile | None = None


class StabilitySpec(Section):
    """The section `stability`: which models answer which cases repeatedly."""

    pool: Key
    models: Keys | None = None
    cases: Annotated[
        Annotated[Count, Tag("count")]
        | Annotated[list[Index], AfterValidator(distinct), Tag("list")],
        Discriminator(lambda value: "list" if isinstance(value, list) else "count"),
    ] = 30
    trials: Annotated[RepeatCount, Field(ge=2)] = 20
    temperatures: Annotated[list[Amount], Field(min_length=1), AfterValidator(distinct)] = Field(
        default=[0.0, 0.5, 1.0, 2.0]
    )


class SignificanceSpec(Section):
    """The section `significance`: the run against which the others are tested."""

    baseline: Key
    pool: Key
    test: Literal["t", "wilcoxon"] = "t"


class PublishedFigures(Section):
    """Figures from a paper. A row has the keys of a table's row, and then the `metrics`."""

    table: Literal["leaderboard", "pool_quality", "stability", "judge_agreement"]
    metrics: list[str]
    scoring: ScoringName | None = None
    """The scoring under which they are compared. By default, the study's."""
    tolerance: Amount
    rows: list[list[float | str]]

    @property
    def key_columns(self) -> list[str]:
        return {
            "leaderboard": ["model", "pool"],
            "pool_quality": ["pool"],
            "stability": ["model", "temperature"],
            "judge_agreement": ["judge", "subset"],
        }[self.table]


class PublishedSpec(Section):
    """The section `published`: a paper's figures, to be compared with the study's."""

    protocol: Literal["whole-dialogue", "next-turn"] = "whole-dialogue"
    cases: Count
    figures: list[PublishedFigures]


class ArchivedCases(Section):
    """The section `archived_cases`: only the cases that a file of He et al. has too are scored."""

    file: DataFile
    entities: DataFile | None = None
    """The names of the file's entities. With them, a case must also have the same targets."""
    first: Count | None = None
    """How many of the file's cases count, for a model whose results end early."""


class Matching(Section):
    """The section `matching`: `raw` and `strict` read each line as the name nearest to it."""

    citations = ("he2023zeroshot",)

    entities: DataFile
    max_distance: Index
    """The Levenshtein distance beyond which `strict` drops a line."""


class ArchivedPrompts(Section):
    """The section `prompts`: files that hold a ready prompt for each dialogue."""

    with_pool: File
    zero_shot: File
    zero_shot_messages: File
