"""The ways to word a request for a list: by a row of `prompts`, or by the user's own file."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Protocol, Self

import polars as pl

from crs_assets.catalog.items import Catalog
from crs_assets.components.queries import Query
from crs_assets.llm.prompt_files import PromptFile
from crs_assets.llm.prompts import Messages, own_prompts, render
from crs_assets.settings.fields import Locate, SourceFile

Writer = Callable[[list[str] | None], Messages]
"""Writes one query's prompt, with the candidates' titles if it is to show any."""


class Wording(Protocol):
    def writers(self, queries: Sequence[Query], with_pool: bool) -> list[Writer]: ...

    def answer_in(self, reply: str) -> str:
        """The part of a reply that is its list."""


@dataclass(frozen=True)
class TableWording:
    rows_for: Callable[[Sequence[Query]], pl.DataFrame]

    @classmethod
    def built_in(cls, catalog: Catalog) -> Self:
        return cls(lambda queries: own_prompts(queries, catalog))

    @classmethod
    def stored(cls, prompts: pl.DataFrame) -> Self:
        return cls(lambda queries: prompts)

    def writers(self, queries: Sequence[Query], with_pool: bool) -> list[Writer]:
        rows = self.rows_for(queries).filter(with_pool=with_pool).to_dicts()
        by_index = {row["case_index"]: row for row in rows}
        return [partial(render, by_index[query.index]) for query in queries]

    def answer_in(self, reply: str) -> str:
        return reply


@dataclass(frozen=True)
class FileWording:
    file: PromptFile
    catalog: Catalog
    length: int

    @classmethod
    def of(cls, file: SourceFile, locate: Locate, catalog: Catalog, length: int) -> Self:
        return cls(PromptFile.read(locate(file)), catalog, length)

    def writers(self, queries: Sequence[Query], with_pool: bool) -> list[Writer]:
        return [partial(self.file.messages, q, self.catalog, length=self.length) for q in queries]

    def answer_in(self, reply: str) -> str:
        return self.file.answer_in(reply)
