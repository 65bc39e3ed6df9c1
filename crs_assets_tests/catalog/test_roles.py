"""A shop's categories and brands serve where a film's genres and people do."""

from random import Random

import numpy as np
import polars as pl
import pytest

from crs_assets.catalog.attributes import Attribute, AttributeColumn, Kinds
from crs_assets.catalog.graph import Fact, KnowledgeGraph, graph_table
from crs_assets.catalog.items import Catalog, catalog_table, metadata_table
from crs_assets.catalog.roles import kind_among
from crs_assets.evaluation.leaderboard import Exposure
from crs_assets.recommenders.trainable.hybrid_signals import ContentSignals
from crs_assets.recommenders.trainable.networks.entity_graph import EntityLinker
from crs_assets.requests.draft import GraphRequests, GroupRequests, UserHistory
from crs_assets.study.components.queries import Query

CATALOG = Catalog(catalog_table({"1": "Mug", "2": "Kettle", "3": "Spade", "4": "Quilt"}))
ROWS = [("Kitchen", "Tavo"), ("Kitchen", "Norr"), ("Garden", "Tavo"), ("Bedroom", "Norr")]
METADATA = metadata_table(
    CATALOG,
    {
        item: {"category": category, "brand": brand}
        for item, (category, brand) in zip(CATALOG.ids, ROWS, strict=True)
    },
)
GRAPH = KnowledgeGraph(graph_table(CATALOG, METADATA))
KITCHEN = Fact("category", "Kitchen")


@pytest.mark.parametrize(
    ("names", "kind"),
    [
        (["type", "category", "genres"], "genres"),
        (["battery_type", "style", "main_category"], "main_category"),
        (["brand", "product type"], "product type"),
        (["artist", "album", "file_type"], None),
    ],
)
def test_the_kind_is_the_attribute_with_the_likeliest_name(names, kind):
    assert kind_among(names) == kind


def test_an_attribute_that_does_not_describe_is_no_kind():
    hidden = AttributeColumn(Attribute("category", "category", describes=False), {"1": "Sale"})
    kinds = Kinds(metadata_table(CATALOG, {}, [hidden]))
    assert (kinds.column, kinds.matrix().shape) == (None, (4, 0))


def test_coverage_and_entropy_count_categories():
    exposure = Exposure(CATALOG, pl.DataFrame({"item_id": ["1"]}), METADATA)
    found = exposure.measure(pl.Series([["1", "3"], ["2", "3"]]))
    assert (found["genre_coverage"], found["genre_entropy"]) == pytest.approx((2 / 3, np.log(2)))


def test_the_hybrid_tells_categories_from_other_attributes():
    vectors = np.eye(4, dtype=np.float32)
    query = Query(0, "1", liked=["1"], turns=["Something by Norr for the garden"])
    signals = ContentSignals(CATALOG, METADATA, vectors, None, []).of_embedded([query], [vectors])
    names = ("shared genres", "names of its genres", "names of its people")
    assert [np.flatnonzero(signals[name][0]).tolist() for name in names] == [[0, 1], [2], [1, 3]]


def test_a_category_is_linked_without_a_capital_and_a_brand_is_not():
    linker = EntityLinker(["Tavo", "Garden"], GRAPH.all_kinds())
    assert linker.entities_in("a tavo for my garden") == (1,)


def test_an_interest_is_in_a_category_and_no_request_implies_one():
    cooks = [UserHistory(f"cook{n}", ["1", "2"], {}) for n in range(10)]
    others = [UserHistory(f"other{n}", ["3", "4"], {}) for n in range(10)]
    groups = GroupRequests(GRAPH, cooks + others)
    assert groups.draft("interest", cooks[0], (KITCHEN,)).answers == ["1", "2"]
    assert not groups.draft("interest", cooks[0], (Fact("brand", "Tavo"),))
    requests = GraphRequests(GRAPH, CATALOG, 10, pairs_any_relation=True)
    assert not requests.draft("implicit", UserHistory("u", ["1"], {}), [KITCHEN], Random(0))
