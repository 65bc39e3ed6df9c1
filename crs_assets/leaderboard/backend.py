"""The backend `stored`, which answers with the lists of a stored result."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, model_validator

from crs_assets.catalog.items import Catalog
from crs_assets.core.needs import Derived, Given, Inputs, Need
from crs_assets.core.settings.fields import File, invalid_at
from crs_assets.core.storage.files import hash_of_file
from crs_assets.errors import InputError, suggestion
from crs_assets.leaderboard.result_files import (
    Card,
    CaseKey,
    StoredResult,
    case_digest,
    case_named,
    catalog_digest,
    key_of,
    packaged_results,
    read_card,
    read_result,
)
from crs_assets.recommenders.answers import calls, listing
from crs_assets.study.components.assets import CATALOG
from crs_assets.study.components.queries import Query
from crs_assets.study.components.ranker import Answer, Cell, Problems, Ranker, RankerSpec, Repeats
from crs_assets.study.study import Study


def _packaged(name: str) -> str:
    if name not in (known := packaged_results()):
        raise ValueError(f"the package has no result '{name}'. {suggestion(name, known)}")
    return name


class StoredSpec(RankerSpec):
    """A system whose lists are in the package, or in a file that `crs leaderboard store` wrote."""

    is_stored = True

    result: Annotated[str, AfterValidator(_packaged)] | None = None
    path: File | None = None

    @model_validator(mode="after")
    def _it_has_the_seeds_of_its_result(self) -> Self:
        if bool(self.result) == bool(self.path):
            raise ValueError("give either `result`, a name such as redial/kbrd, or `path`")
        if self.path and not self.path.path:
            raise invalid_at(("path",), "no pinned file is a stored result")
        try:
            seeds = self.card.seeds if self.card.n_lists > 1 else None
        except InputError as error:
            raise ValueError(str(error)) from None
        if self.seeds not in (None, seeds):  # Or a rival's worst seeds could be picked.
            raise invalid_at(("seeds",), "all the seeds of a stored result count. Remove this key")
        return self.model_copy(update={"seeds": seeds}) if seeds else self

    @property
    def file(self) -> Path:
        own = self.path and self.path.path
        return own or packaged_results()[str(self.result)]

    @property
    def card(self) -> Card:
        return read_card(self.file)

    @property
    def citations(self) -> list[str]:  # type: ignore[override]
        return self.card.citations

    def needs(self, cell: Cell) -> list[Need[Any]]:
        file = Given("stored result", self.file, fact=hash_of_file(self.file))
        place = self.card.seeds.index(self.seeds[0]) if self.seeds else 0
        return [Derived(read_result, file), Given("stored list", place), CATALOG]

    def build(self, inputs: Inputs, cell: Cell) -> Ranker:
        return StoredRanker(*map(inputs.get, self.needs(cell)))

    def why_deterministic(self, study: Study) -> str | None:
        return None if self.card.is_trained_at_random else "its training drew nothing"

    def unsupported(self, cell: Cell, study: Study) -> str | None:
        return "A stored result takes no candidates." if cell.pool.retriever else None

    def problems(self, key: str, study: Study) -> Problems:
        if self.card.protocol != study.protocol:
            yield ("models", key), f"its lists are for `protocol: {self.card.protocol}`. Remove it."
        elif study.evaluate_on != "test" or study.generated_cases:
            yield ("models", key), "its lists are for the dataset's test cases. Remove it."


@dataclass(frozen=True)
class StoredRanker:
    result: StoredResult
    place: int
    """Which of each case's lists to answer with."""
    catalog: Catalog

    def rank(self, queries: Sequence[Query], repeats: Repeats | None = None) -> list[Answer]:
        for misfit in misfits(self.result, queries, self.catalog):
            raise InputError(
                f"The stored result of {self.result.card.system} does not fit this study. {misfit} "
                "Use the dataset that it answered, or remove the model."
            )
        return [
            listing(query.index, trial, self._ids(query), self.catalog, None)
            for query, trial in calls(queries, repeats)
        ]

    def _ids(self, query: Query) -> list[str]:
        return self.result.cases[key_of(query)].item_ids[self.place][: query.n_wanted]


def misfits(result: StoredResult, queries: Sequence[Query], catalog: Catalog) -> Iterator[str]:
    """Say why a result cannot answer these cases, which may be a subset of its own."""
    if result.card.catalog_digest != catalog_digest(catalog):
        yield "It ranks another catalogue: the ids or the titles differ."
    stored = [(query, result.cases.get(key_of(query))) for query in queries]
    if missing := [key_of(query) for query, case in stored if not case]:
        yield f"It lacks {some_cases(missing)}."
    if changed := [key_of(q) for q, case in stored if case and case.digest != case_digest(q)]:
        yield f"It was given other messages or items in {some_cases(changed)}."
    listed = {item for _, case in stored if case for ranked in case.item_ids for item in ranked}
    if unknown := listed - catalog.position.keys():
        yield f"The catalogue lacks {len(unknown):,} of its ids, such as '{min(unknown)[:40]}'."


def some_cases(keys: Sequence[CaseKey]) -> str:
    first = case_named(keys[0])
    return first if len(keys) == 1 else f"{len(keys):,} cases, such as {first}"
