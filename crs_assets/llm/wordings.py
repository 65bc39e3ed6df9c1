"""The ways to word a request for a list: by a prompt file, or by the rows of `prompts`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Protocol, Self

import polars as pl

from crs_assets.catalog.items import Catalog
from crs_assets.columns import LIST_LENGTH
from crs_assets.core.needs import LOCATE, Derived, FromSetup, Given, Need, setting
from crs_assets.core.settings.fields import Locate, SourceFile
from crs_assets.core.storage.files import hash_of_file
from crs_assets.llm.prompt_files import PromptFile
from crs_assets.llm.prompts import PROMPTS, Messages, prompt_row, render, spoken_lines
from crs_assets.study.components.assets import CATALOG, ITEMS
from crs_assets.study.components.queries import MASK, Query
from crs_assets.study.setup import Setup

Writer = Callable[[list[str] | None], Messages]
"""A function that writes one query's prompt, given the candidates' titles or None."""
BUILT_IN_PROMPTS = Path(__file__).parents[1] / "study" / "builtin" / "prompts"
TEN_TITLES = Given("list_length", LIST_LENGTH)
_UNUSED = Derived(lambda: None)
_CANDIDATES = "<candidates>"


class PromptWording(Protocol):
    def writers(self, queries: Sequence[Query], with_pool: bool) -> list[Writer]: ...

    def answer_in(self, reply: str) -> str:
        """Cut a reply down to the part that holds its list."""


@dataclass(frozen=True)
class TableWording:
    prompts: pl.DataFrame

    def writers(self, queries: Sequence[Query], with_pool: bool) -> list[Writer]:
        rows = self.prompts.filter(with_pool=with_pool).to_dicts()
        by_index = {row["case_index"]: row for row in rows}
        return [partial(render, by_index[query.index]) for query in queries]

    def answer_in(self, reply: str) -> str:
        return reply


@dataclass(frozen=True)
class FileWording:
    file: PromptFile
    catalog: Catalog
    length: int = LIST_LENGTH
    item_kind: str | None = None
    items: pl.DataFrame | None = None
    """The items with their attributes, in the catalogue's order, if the file uses them."""

    @classmethod
    def built_in(
        cls, name: str, catalog: Catalog, length: int = LIST_LENGTH, item_kind: str | None = None
    ) -> Self:
        """The wording that a study's key `wording` names."""
        return cls(PromptFile.read(BUILT_IN_PROMPTS / f"{name}.yaml"), catalog, length, item_kind)

    def writers(self, queries: Sequence[Query], with_pool: bool) -> list[Writer]:
        return [partial(self.messages, query) for query in queries]

    def answer_in(self, reply: str) -> str:
        return self.file.answer_in(reply)

    def messages(self, query: Query, candidates: list[str] | None) -> Messages:
        conversation = "\n".join(spoken_lines(query.messages))
        values: dict[str, Any] = {
            "conversation": conversation,
            "messages": query.messages,
            "liked": list(map(self.catalog.title, query.liked)),
            "disliked": list(map(self.catalog.title, query.disliked)),
            "rejected": list(map(self.catalog.title, query.rejected)),
            "candidates": candidates,
            "n": self.length,
            "is_next_turn": query.turn is not None,
            "has_hidden_targets": bool(MASK.search(conversation)),
        }
        if self.items is not None:
            named = [*query.liked, *query.disliked, *query.rejected]
            titles = [*map(self.catalog.title, named), *(candidates or ())]
            values["catalog"] = {title: self._rows_by_title[title] for title in titles}
        return self.file.messages(values | self._of_the_catalog, f"dialogue {query.name}")

    @cached_property
    def _rows_by_title(self) -> dict[str, dict[str, Any]]:
        assert self.items is not None
        return {row["title"]: row for row in self.items.iter_rows(named=True)}

    @cached_property
    def _of_the_catalog(self) -> dict[str, Any]:
        return {
            "item_kind": self.item_kind,
            "sample_titles": self.catalog.sample_titles,
            "titles_have_years": self.catalog.titles_have_years,
        }


def prompts_table(queries: Sequence[Query], wording: FileWording) -> pl.DataFrame:
    """Make the table `prompts` from a wording with one system and one user message."""
    rows = []
    for query in queries:
        system, user = (message["content"] for message in wording.messages(query, None))
        rows.append(prompt_row(query.index, False, system, user, ""))
        system, user = (message["content"] for message in wording.messages(query, [_CANDIDATES]))
        head, _, tail = user.rpartition(_CANDIDATES)
        rows.append(prompt_row(query.index, True, system, head, tail))
    return PROMPTS.frame(rows)


def built_in_wording(length: Need[int]) -> Need[FileWording]:
    """The need for the built-in wording that a study or a saved pipeline has chosen."""
    name = FromSetup(_name_of_wording)
    return Derived(FileWording.built_in, name, CATALOG, length, setting("item_kind"))


def _name_of_wording(setup: Setup) -> Need[str]:
    return Given("wording", setup.wording, hash_of_file(BUILT_IN_PROMPTS / f"{setup.wording}.yaml"))


def file_wording(prompt: SourceFile, length: Need[int]) -> Need[FileWording]:
    """The need for the wording in a file of the user's own."""
    # Only what the file uses may make its answers stale.
    used = PromptFile.read(prompt.path).variables if prompt.path else {"item_kind"}
    offered = {"item_kind": setting("item_kind"), "catalog": ITEMS}
    optional = [need if name in used else _UNUSED for name, need in offered.items()]
    return Derived(_from_file, Given("prompt", prompt), LOCATE, CATALOG, length, *optional)


def _from_file(
    file: SourceFile,
    locate: Locate,
    catalog: Catalog,
    length: int,
    item_kind: str | None,
    items: pl.DataFrame | None,
) -> FileWording:
    return FileWording(PromptFile.read(locate(file)), catalog, length, item_kind, items)


PLAIN_WORDING = Derived(partial(FileWording.built_in, "plain"), CATALOG)
"""The need for the plain wording, which adapters and likelihoods use unless given a `prompt`."""
