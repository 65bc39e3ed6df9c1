"""What every retriever must do."""

from dataclasses import replace

import pytest

from crs_assets.catalog.items import Catalog
from crs_assets.core.builder import Builder
from crs_assets.core.needs import Requirements
from crs_assets.recommenders.pools import pool_table
from crs_assets.study.components.assets import CATALOG, EXAMPLES, QUERIES
from crs_assets.study.components.queries import Query
from crs_assets.study.components.retriever import Retriever
from crs_assets.testing.contract import (
    Contract,
    Laboratory,
    make,
    offered_in_a_chat,
    tables_with_targets,
)

_POOL, _SIZE = "tested", 7


class RetrieverContract(Contract):
    """The tests of a retriever. For a plain class, `component` is `python`."""

    @pytest.fixture(scope="class")
    @classmethod
    def builder(cls, laboratory: Laboratory) -> Builder:
        pools = {_POOL: {"retriever": cls.component, **cls.settings, "size": _SIZE}}
        is_stored = laboratory.study(pools=pools).pools[_POOL].is_stored
        pipelines = {} if is_stored else {"talk": {"recommender": _POOL}}
        make(builder := laboratory.builder(pools=pools, pipelines=pipelines), "pools", _POOL)
        return builder

    @pytest.fixture
    def retriever(self, builder: Builder) -> Retriever:
        built: Retriever = builder.get(builder.study.pools[_POOL].as_used)
        return built

    @pytest.fixture
    def queries(self, builder: Builder) -> list[Query]:
        return builder.get(QUERIES)

    @pytest.fixture
    def catalog(self, builder: Builder) -> Catalog:
        return builder.get(CATALOG)

    def test_it_gives_distinct_unseen_items(
        self, retriever: Retriever, queries: list[Query], catalog: Catalog
    ) -> None:
        for query, items in zip(queries, retriever.retrieve(queries, _SIZE), strict=True):
            assert len({*items} & {*unseen(query, catalog)}) == len(items) == _SIZE

    def test_a_pool_larger_than_the_catalogue_holds_what_there_is(
        self, retriever: Retriever, queries: list[Query], catalog: Catalog
    ) -> None:
        (items,) = retriever.retrieve(queries[:1], len(catalog.ids) + 70)
        assert sorted(items) == unseen(queries[0], catalog)

    def test_a_list_depends_neither_on_other_cases_nor_on_the_size(
        self, retriever: Retriever, queries: list[Query]
    ) -> None:
        assert retriever.retrieve(queries, 9)[3][:4] == retriever.retrieve(queries[3:4], 4)[0]

    def test_it_is_repeatable(
        self, builder: Builder, retriever: Retriever, queries: list[Query]
    ) -> None:
        another = Builder(builder.graph, builder.home, builder.write)
        built_again = another.get(builder.study.pools[_POOL].as_used)
        assert built_again.retrieve(queries, _SIZE) == retriever.retrieve(queries, _SIZE)

    def test_shuffling_keeps_the_members_and_is_the_same_under_a_limit(
        self, builder: Builder, retriever: Retriever, queries: list[Query], catalog: Catalog
    ) -> None:
        def shown(cases: list[Query], order: str) -> list[str]:
            spec = builder.study.pools[_POOL].model_copy(update={"size": 9, "order": order})
            return list(pool_table(spec, cases, catalog, retriever)["item_ids"][2])

        ranked, shuffled = shown(queries, "ranked"), shown(queries, "shuffled")
        assert catalog.positions(ranked) == retriever.retrieve(queries, 9)[2]
        assert shown(queries[:3], "shuffled") == shuffled != ranked
        assert sorted(shuffled) == sorted(ranked)

    def test_it_does_not_ask_for_targets(self, builder: Builder) -> None:
        spec = builder.study.pools[_POOL]
        assert EXAMPLES not in Requirements(builder.study).add(spec).declared
        # A file's lists are matched to the dialogues by their ids.
        assert spec.is_stored or not tables_with_targets(builder, spec)

    def test_it_leaves_out_what_is_disliked_or_ruled_out_and_serves_a_chat(
        self, builder: Builder, retriever: Retriever, queries: list[Query], catalog: Catalog
    ) -> None:
        if builder.study.pools[_POOL].is_stored:
            pytest.skip("Stored lists cannot serve a chat.")
        first, second, *_ = (catalog.ids[at] for at in retriever.retrieve(queries[:1], _SIZE)[0])
        query = replace(queries[0], disliked=[first], excluded=[second])
        assert sorted(retriever.retrieve([query], len(catalog.ids))[0]) == unseen(query, catalog)
        message = f"I loved {catalog.titles[0]}. Something about wizards, please."
        offered = offered_in_a_chat(builder, "talk", message)
        assert offered and catalog.ids[0] not in offered


def unseen(query: Query, catalog: Catalog) -> list[int]:
    return sorted({*range(len(catalog.ids))} - {*catalog.positions(query.known)})
