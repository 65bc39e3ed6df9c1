"""The file of a stored result: a card with its provenance, and then a line for each case."""

import json
import lzma
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    JsonValue,
    ValidationError,
    model_validator,
)

from crs_assets.catalog.items import Catalog
from crs_assets.core.readers.files import json_lines
from crs_assets.core.settings.fields import Index, Label, Seed, distinct
from crs_assets.core.storage import versions
from crs_assets.core.storage.files import hash_of, hash_of_file
from crs_assets.errors import InputError
from crs_assets.report.bibliography import is_one_entry
from crs_assets.study.components.queries import Query

FOLDER, SUFFIX = Path(__file__).with_name("results"), ".jsonl.xz"
CaseKey = tuple[str, int | None]
"""A case's dialogue and turn."""
_Sha256 = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]
_CASE_DIGITS = 8


class _Record(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        defer_build=True,
    )


class TrainingFile(_Record):
    """A file that a system has learnt from."""

    name: Label
    """`pinned:` and its pinned name, or else the file's name without its folder."""
    sha256: _Sha256
    is_reconstruction: bool
    """Whether it was rebuilt from other sources, to stand in for a published file."""

    def __str__(self) -> str:
        remark = " (a reconstruction, and not the published file)"
        return self.name + remark if self.is_reconstruction else self.name


def _citation(written: str) -> str:
    if "@" in written and not is_one_entry(written):
        raise ValueError("must be one whole BibTeX entry, or the key of a built-in one")
    return written


class Card(_Record):
    """The first record of a result: what made its lists, for which cases, and what they score."""

    version: Literal[1]
    system: Label
    about: Label | None = None
    settings: dict[str, JsonValue]
    is_trained_at_random: bool
    seeds: Annotated[list[Seed], AfterValidator(distinct)]
    """The seed of each list of a case. It is empty if there is one list, with no known seed."""
    training_files: list[TrainingFile]
    citations: list[Annotated[str, AfterValidator(_citation)]] = Field(default=[])
    """What a paper that shows the result should cite: BibTeX entries, or built-in keys."""
    release: Label
    commit: Label | None = None
    protocol: Label
    cases_digest: _Sha256
    catalog_digest: _Sha256
    figures: dict[Label, float]
    """The mean over the seeds that is claimed for each metric."""

    @model_validator(mode="after")
    def _seeds_are_of_a_random_training(self) -> Self:
        if self.seeds and not self.is_trained_at_random:
            raise ValueError("it has `seeds`, so `is_trained_at_random` must be true")
        return self

    @property
    def n_lists(self) -> int:
        return len(self.seeds) or 1


class AnsweredCase(_Record):
    """One case of a result, with a ranked list for each seed."""

    dialogue_id: str
    turn: Index | None
    digest: str
    item_ids: list[Annotated[list[str], AfterValidator(distinct)]]


@dataclass(frozen=True)
class StoredResult:
    """A system's ranked ids for the test cases of a dataset."""

    card: Card
    cases: Mapping[CaseKey, AnsweredCase]

    def encoded(self, is_compressed: bool = True) -> bytes:
        records = (record.model_dump() for record in (self.card, *self.cases.values()))
        lines = (json.dumps(each, ensure_ascii=False, separators=(",", ":")) for each in records)
        content = "".join(f"{line}\n" for line in lines).encode()
        return lzma.compress(content, preset=6 | lzma.PRESET_EXTREME) if is_compressed else content


def key_of(query: Query) -> CaseKey:
    return query.dialogue_id, query.turn


def case_named(key: CaseKey) -> str:
    dialogue = f"dialogue {key[0][:40]}"
    return dialogue if key[1] is None else f"turn {key[1]} of {dialogue}"


def case_digest(query: Query) -> str:
    """Hash what a system is given of a case.

    Only letters and digits count, since copies of one dataset can differ in spaces and marks.
    """
    texts = [re.sub(r"[\W_]", "", text) for text in query.turns]
    given = query.roles, texts, query.liked, query.disliked, query.rejected, query.mentioned
    return hash_of(list(map(list, given)))[:_CASE_DIGITS]


def cases_digest(queries: Iterable[Query]) -> str:
    """Hash a set of cases, in whichever order they come."""
    return hash_of(sorted(json.dumps([*key_of(query), case_digest(query)]) for query in queries))


def catalog_digest(catalog: Catalog) -> str:
    return hash_of(catalog.title_of)


def packaged_results() -> dict[str, Path]:
    """Find the file of each result in the package, by a name such as redial/kbrd."""
    files = sorted(FOLDER.glob(f"*/*{SUFFIX}"))
    return {file.relative_to(FOLDER).as_posix().removesuffix(SUFFIX): file for file in files}


def read_card(path: Path) -> Card:
    """Read a result's card. It is cached, since every loading of a study asks for it."""
    return _card_in(path, hash_of_file(path))


@lru_cache(maxsize=256)
def _card_in(path: Path, checksum: str) -> Card:
    line, record = next(json_lines(path), (1, {}))
    versions.refuse_newer(record.get("version"), versions.RESULT, path)
    if not record.keys() & {"version", "system"}:
        raise InputError(
            f"{path}:{line}: a stored result begins with its card, and this is none. "
            "`crs leaderboard store` writes such a file."
        )
    return _validated(Card, record, f"{path}:{line}")


def read_result(path: Path) -> StoredResult:
    """Read a whole result. Whether it fits a study is for `misfits` to say."""
    card, (_, *records) = read_card(path), json_lines(path)
    cases: dict[CaseKey, AnsweredCase] = {}
    for line, record in records:
        case = _validated(AnsweredCase, record, f"{path}:{line}")
        if (key := (case.dialogue_id, case.turn)) in cases:
            raise InputError(f"{path}:{line}: {case_named(key)} is answered twice. Keep one.")
        if len(case.item_ids) != card.n_lists:
            raise InputError(
                f"{path}:{line}: `item_ids` has {len(case.item_ids)} lists, but the card's `seeds` "
                f"call for {card.n_lists}."
            )
        cases[key] = case
    return StoredResult(card, cases)


_Kind = TypeVar("_Kind", bound=_Record)


def _validated(kind: type[_Kind], record: dict[str, Any], place: str) -> _Kind:
    try:
        return kind.model_validate(record)
    except ValidationError as invalid:
        first = invalid.errors()[0]
        field = f"`{'.'.join(map(str, first['loc']))}`: " if first["loc"] else ""
        problem = first["msg"].removeprefix("Value error, ")
        raise InputError(f"{place}: {field}{problem[0].lower()}{problem[1:]}.") from None
