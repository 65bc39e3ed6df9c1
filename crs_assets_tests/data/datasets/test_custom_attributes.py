"""A catalogue's own columns, its namesakes, and the form in which its items are written."""

import json
from operator import attrgetter
from random import Random

import polars as pl
import pytest
from pydantic import ValidationError

from crs_assets.catalog.attribute_cells import read_column
from crs_assets.catalog.attributes import Kinds, further_attributes
from crs_assets.catalog.graph import Fact, KnowledgeGraph
from crs_assets.catalog.items import (
    CATALOG,
    METADATA,
    Catalog,
    catalog_table,
    described_items,
    metadata_table,
)
from crs_assets.data.datasets.custom import Custom
from crs_assets.data.datasets.relations import whole_graph
from crs_assets.errors import InputError
from crs_assets.recommenders.embeddings import item_documents
from crs_assets.requests.draft import GraphRequests, UserHistory
from crs_assets.text.answer_lines import read_line
from crs_assets.text.linking import TitleLinker
from crs_assets.text.named_targets import names_any
from crs_assets.text.title_finder import TitleFinder

LOCATE = attrgetter("path")
SHOP = """\
id,title,Brand,List Price,colours,description,ratingCount,popularity,url
1,Mug,Tavo,$4.50,red|white,Holds tea.,12,high,https://shop.test/1
2,Kettle,Norr,"$1,200",black,Boils water.,7,low,https://shop.test/2
3,Tray,,,,,,,
"""
SONGS = """\
id,title,artist,album
1,Winter Road,The Tin Owls,Frost
2,winter road,Ada Finch,Frost
3,Slow River,The Tin Owls,Frost
"""


class Read:
    def __init__(self, dataset):
        self.dataset, self.table = dataset, dataset.read_catalog(LOCATE)
        self.catalog = Catalog(CATALOG.decode(CATALOG.encode(self.table)))
        self.metadata = METADATA.decode(
            METADATA.encode(dataset.read_metadata(LOCATE, self.catalog))
        )
        self.items = described_items(self.table, self.metadata)
        self.graph = KnowledgeGraph(whole_graph(dataset, self.catalog, self.metadata, LOCATE))

    def link(self, line):
        link = read_line(line, TitleLinker(self.catalog)).link
        return link.item_id or link.outcome


@pytest.fixture
def read(tmp_path):
    def read(content, **keys):
        (path := tmp_path / "items.csv").write_text(content, "utf-8")
        return Read(Custom(format="custom", catalog=str(path), dialogues=str(path), **keys))

    return read


def test_every_column_is_kept_with_its_type(read):
    items = read(SHOP).items
    further = items.select(items.columns[items.columns.index("text") + 1 :])
    assert further.row(1, named=True) == {
        **{"brand": "Norr", "list_price": 1200.0, "colours": ["black"]},
        **{"description": "Boils water.", "rating_count": 7, "catalog_popularity": "low"},
        "url": "https://shop.test/2",
    }
    assert further.row(2) == (None, None, [], None, None, None, None)
    assert (further["list_price"].dtype, further["rating_count"].dtype) == (pl.Float64, pl.Int64)


def test_only_what_describes_an_item_is_embedded_or_an_edge(read):
    shop = read(SHOP)
    described = "Mug | Brand: Tavo | Colours: red, white | Holds tea."
    assert item_documents(shop.metadata)[::2] == [described, "Tray"]
    assert shop.graph.facts_of("1") == [("brand", "Tavo"), ("colours", "red"), ("colours", "white")]


def test_a_study_declares_types_and_what_describes(read):
    declared = {
        **{"list price": {"describes": True}, "brand": {"describes": False}},
        **{"colours": "category", "url": "ignored", "description": {"describes": False}},
    }
    shop = read(SHOP, attributes=declared)
    assert item_documents(shop.metadata)[0] == "Mug | List price: 4.5 | Colours: red|white"
    assert shop.graph.values_of("2", "list price") == ["1200"]
    assert "url" not in shop.items.columns
    assert shop.items["brand"][0] == "Tavo"


def test_many_numbers_are_edges_by_their_quarter(read):
    rows = "".join(f"{n},Item {n},{n}\n" for n in range(1, 13))
    graph = read(f"id,title,price\n{rows}", attributes={"price": {"describes": True}}).graph
    assert graph.all_values("price") == ["1 to 3", "4 to 6", "7 to 9", "10 to 12"]
    assert graph.items["price", "4 to 6"] == {"4", "5", "6"}


def test_a_column_of_relations_has_its_edges_once(read):
    assert read(SHOP, relations={"maker": "Brand"}).graph.relations == ["colours", "maker"]


@pytest.mark.parametrize(
    ("name", "cells", "type", "describes", "first"),
    [
        ("size", ["12,5", "1.200", "3"], "number", False, 12.5),
        ("size", ["\uff14\uff0e\uff15", "3"], "number", False, 4.5),
        ("size", ["1,250", "12.5"], "number", False, 1250),
        ("size", ["1,250", "2,500"], "category", False, "1,250"),
        ("size", ["1 250,5", "3"], "number", False, 1250.5),
        ("size", ["$1,250", "$980"], "number", False, 1250),
        ("価格", ["1,250円", "980円"], "number", False, 1250),
        ("价格", ["\uffe51,250", "\uffe5980"], "number", False, 1250),
        ("size", ["1.249 €", *["89 €"] * 20], "category", False, "1.249 €"),
        ("size", ["1.249 €", "8,90 €"], "number", False, 1249),
        ("size", ["1.249", "89"], "number", False, 1.249),
        ("size", ["$5", "€5"], "category", False, "$5"),
        ("size", ["XL", "12", "S"], "category", True, "XL"),
        ("zip", ["01234", "99999"], "category", False, "01234"),
        ("isbn13", ["9780141439587"], "text", False, "9780141439587"),
        ("group", ["3be2091a", "212213b7"], "category", False, "3be2091a"),
        ("in_stock", [True, False], "category", False, "true"),
        ("also_buy", [["b", "c"], []], "list", False, ["b", "c"]),
        ("original_title", ["Emma", "Kim"], "category", False, "Emma"),
        ("artist_name", ["Ada Finch", "U2"], "category", True, "Ada Finch"),
        ("tags", ["['a b' 'c']", "d"], "list", True, ["a b", "c"]),
        ("features", [["It is long. " * 5, "So."], ["Word " * 30]], "text", True, None),
        ("details", [{"a": 1}], "category", False, '{"a": 1}'),
        ("品牌", ["华为", "小米"], "category", True, "华为"),
    ],
)
def test_a_type_is_inferred(name, cells, type, describes, first):
    column = read_column(name, {f"i{n}": cell for n, cell in enumerate(cells)})
    assert (column.attribute.type, column.attribute.describes) == (type, describes)
    assert first is None or column.values["i0"] == first


def test_a_name_in_several_spellings_is_one_value(read):
    spellings = ["ZOË", "Zoë", "Zoë", "Zoe\u0308", "\uff3aoë", "Zoe"]
    rows = (f"{n},Mug {n},{name},{name}|Gift,{name}" for n, name in enumerate(spellings))
    items = read("\n".join(["id,title,brand,genres,url", *rows])).items
    assert items["brand"].to_list() == ["Zoë"] * 5 + ["Zoe"]
    assert items["genres"].list.first().equals(items["brand"])
    assert items["url"].to_list() == spellings


def test_a_spreadsheets_flags_and_dates_are_read_as_such(read):
    shop = read('id,title,new,out\n1,Mug,TRUE,15 Jan 2020\n2,Tray,FALSE,"March 2, 2021"\n')
    assert (shop.items["new"].to_list(), shop.graph.relations) == (["true", "false"], [])


@pytest.mark.parametrize("content", ["id,title\n1,Mug", '{"id": 1, "title": "Mug"}'])
def test_a_code_fence_is_named(read, content):
    with pytest.raises(InputError, match=r"items\.csv:1: this line is Markdown's code fence"):
        read(f"```\n{content}\n```\n")


def test_any_cells_make_a_column_of_any_type():
    random = Random(0)
    pieces = [
        "",
        "1",
        "0",
        ",",
        ".",
        "|",
        "[",
        "]",
        "'",
        "e",
        "+",
        "999",
        "$",
        " ",
        "é",
        "...",
        "-",
    ]
    for _ in range(400):
        cells = {str(n): "".join(random.choices(pieces, k=random.randrange(5))) for n in range(3)}
        type = random.choice([None, "number", "category", "list", "text"])
        column = read_column("x", cells, type)
        assert len(column.series(list(cells))) == 3
        assert type in (None, column.attribute.type)


def test_a_few_cells_that_are_no_numbers_are_counted(read):
    rows = "".join(f"{n},Item {n},{n or 'ask us'}\n" for n in range(12))
    shop = read(f"id,title,price\n{rows}")
    assert shop.items["price"].to_list()[:2] == [None, 1]
    ((kind, places),) = shop.dataset.passed_over(LOCATE).items()
    assert (kind, places[0][-11:]) == ("unreadable numbers in `price`", "items.csv:2")


@pytest.mark.parametrize("odd", ["1,500", "about 4"])
def test_a_column_that_is_nearly_numbers_is_reported_until_it_is_declared(read, odd):
    rows = f'id,title,stock\n1,Mug,12\n2,Tray,"{odd}"\n3,Lamp,0'
    shop = read(rows)
    assert shop.items["stock"].to_list() == ["12", odd, "0"]
    ((kind, places),) = shop.dataset.passed_over(LOCATE).items()
    assert (kind[-21:], places[0][-2:]) == ("is read as a category", ":3")
    assert not read(rows, attributes={"stock": "category"}).dataset.passed_over(LOCATE)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"attributes": {"brnad": "list"}}, "no further column `brnad`.*Brand"),
        ({"attributes": {"brand": "number"}}, "'Tavo' of the item 1"),
        ({"attributes": {"brand": "date"}}, "'number', 'category'"),
        ({"attributes": {"cast": "text"}}, "always a list"),
        ({"attributes": {"cast": {"maker": True}}}, "cannot be the maker"),
        ({"attributes": {"brand": {"maker": True, "type": "ignored"}}}, "a maker is a name"),
        ({"attributes": {"brand": {"maker": True}}, "namesakes": "merged"}, "no maker is checked"),
        ({"attributes": {"year": "text"}}, "standard field"),
        ({"written_as": "{title.__class__} {title}"}, r"has \{title.__class__\}, but"),
        ({"written_as": "{title} {director}"}, "no such column with values"),
        ({"written_as": "{brand}"}, r"with \{title\}"),
        ({"written_as": {"title": None}}, "in quotes"),
        ({"written_as": "{title} {brand"}, "each brace"),
    ],
)
def test_a_wrong_declaration_is_refused(read, keys, message):
    with pytest.raises((InputError, ValidationError), match=message):
        read(SHOP, **keys)


def test_a_repeated_id_must_agree_in_every_column(read):
    with pytest.raises(InputError, match="with other values"):
        read("id,title,price\n1,Mug,4\n1,Mug,5")


def test_the_standard_columns_and_an_index_add_nothing_to_the_tables(read):
    books = read(",id,item_id,title,year,genre,Unnamed: 0\n0,0,1,Kim,1901,spy,0\n1,1,2,Kim,1950,,1")
    assert (books.table.schema, books.metadata.schema) == (CATALOG.schema, METADATA.schema)


def test_a_dataset_of_your_own_may_give_any_facts():
    catalog = Catalog(catalog_table({"1": "Mug", "2": "Tray"}))
    metadata = metadata_table(catalog, {"1": {"brand": "Tavo", "price": 4.5, "genres": ["Home"]}})
    assert metadata["text", "price"].rows() == [
        ("Mug | Genres: Home | Brand: Tavo", 4.5),
        ("Tray", None),
    ]


@pytest.mark.parametrize(
    ("rows", "titles"),
    [
        ("A,1999,X,P|A,2005,X,Q", ["A (1999)", "A (2005)"]),
        ("A,1999,X,P|A,1999,Y,Q|A,2005,X,P", ["A (X) (1999)", "A (Y) (1999)", "A (2005)"]),
        ("A,,X,P|A,,X,Q|A,,Y,Q", ["A (X, P)", "A (X, Q)", "A (Y)"]),
        ("A,,X,Red|A,,X,1989|B,,X,Tan", ["A (Red)", "A (album 1989)", "B"]),
        ("A,,X,P|A,,,P", ["A (X)", "A (id 1)"]),
        ("Résumé,,X,P|RESUME,,x,P", ["Résumé (id 0)", "RESUME (id 1)"]),
        ("A,,X,P|A,,Y,P|A (X),,Z,P", ["A (X) (no. 1)", "A (Y)", "A (X) (no. 2)"]),
    ],
)
def test_namesakes_are_told_apart_by_year_then_attribute_then_id(read, rows, titles):
    lines = (f"{n},{row}" for n, row in enumerate(rows.split("|")))
    catalog = read("\n".join(["id,title,year,artist,album", *lines])).catalog
    assert catalog.titles == titles
    assert catalog.scored_as == {item: item for item in catalog.ids}


def test_a_dataset_may_merge_namesakes(read):
    merged = read("id,title,year\n1,Kim,1901\n2,Kim,1901\n3,Kim,1950", namesakes="merged")
    assert merged.catalog.titles == ["Kim (1901)", "Kim (1950)"]
    assert merged.catalog.scored_as["2"] == "1"
    assert merged.table.schema == CATALOG.schema


@pytest.mark.parametrize("keys", [{}, {"written_as": "{artist} - {title}"}])
def test_an_answer_names_the_namesake_whose_artist_it_gives(read, keys):
    songs = read(SONGS, **keys)
    expected = {
        "The Tin Owls - Winter Road": "1",
        "Winter Road (The Tin Owls)": "1",
        '2. "Winter Road" by Ada Finch': "2",
        "3. **Winter Road** by Ada Finch, a slow and moody ballad": "2",
        "Winter Road – Ada Finch": "2",
        "Slow River": "3",
        "Winter Road": "ambiguous",
        "Winter Road by The Barn Owls": "unknown",
        "The Tin Owls": "unknown",
    }
    assert {line: songs.link(line) for line in expected} == expected


@pytest.mark.parametrize("keys", [{}, {"written_as": "{artist} - {title}"}])
def test_what_only_an_id_tells_apart_is_ambiguous_without_it(read, keys):
    songs = read(SONGS + "4,Winter Road,Ada Finch,Frost\n", **keys)
    assert songs.link("Ada Finch - Winter Road") == "ambiguous"
    assert songs.link("Winter Road by Ada Finch") == "ambiguous"
    assert songs.link(songs.catalog.title("4")) == "4"


@pytest.mark.parametrize("keys", [{}, {"written_as": "{artist} - {title}"}])
@pytest.mark.parametrize(
    "form",
    [
        "Slow River by {}",
        '"Slow River" by {}',
        "{} - Slow River",
        "1. Slow River (2001) by {}",
        "1. Slow River (2001) - {}: a calm song",
        '1. "Slow River" by {} - calmer than the other Tin Owls songs',
        "1. 《Slow River》- {}",
    ],
)
def test_the_wrong_artist_is_a_miss_even_if_the_title_is_unique(read, keys, form):
    songs = read(SONGS, **keys)
    assert songs.link(form.format("The Tin Owls")) == "3"
    assert songs.link(form.format("Ada Finch")) == "unknown"


@pytest.mark.parametrize(
    "line",
    [
        "1. Slow River - a calm and slow song",
        "1. Slow River (Acoustic) (2001)",
        "1. Slow River (2001) - Calm and slow",
        "1. Slow River by Bo Lind",
        '1. "Slow River" by Ada Finch - a lovely duet',
        "1. Ada Finch & Bo Lind - Slow River",
    ],
)
def test_a_remark_or_one_of_several_artists_is_no_wrong_artist(read, line):
    assert read('id,title,artists\n1,Slow River,"Ada Finch, Bo Lind"').link(line) == "1"


@pytest.mark.parametrize(
    ("column", "keys"),
    [("director", {}), ("author", {}), ("artist", {"written_as": "{title}"})],
)
def test_other_people_are_not_checked_and_add_no_column(read, column, keys):
    items = read(f"id,title,{column}\n1,Slow River,Bo Lind", **keys)
    assert items.link("Slow River by Ada Finch") == "1"
    assert items.table.schema == CATALOG.schema


@pytest.mark.parametrize("column", ["artist", "author", "brand"])
def test_namesakes_are_told_apart_by_their_maker_wherever_its_column_is(read, column):
    items = read(f"id,title,shelf,{column}\n1,Sol,top,Ada Finch\n2,Sol,low,Bo Lind")
    assert items.catalog.titles == ["Sol (Ada Finch)", "Sol (Bo Lind)"]


def test_the_artist_after_chinese_title_marks_tells_namesakes_apart(read):
    songs = read("id,title,歌手\n1,晴天,周杰伦\n2,晴天,孙燕姿")
    lines = "1. 《晴天》- 孙燕姿", "1. 《晴天》(孙燕姿): 好听", "1. 《晴天》: 好听"
    assert list(map(songs.link, lines)) == ["2", "2", "ambiguous"]


@pytest.mark.parametrize("lenient", [False, True])
@pytest.mark.parametrize("keys", [{}, {"written_as": "{artist} - {title}"}])
def test_a_message_names_the_namesake_whose_artist_is_near(read, keys, lenient):
    songs = read(SONGS + "4,晴天,周杰伦,Frost\n5,晴天,孙燕姿,Frost", **keys)
    expected = {
        "I loved Ada Finch's Winter Road.": "2",
        "I loved Winter Road, which Ada Finch sings.": "2",
        "I loved Winter Road.": "1",
        "听听孙燕姿的《晴天》": "5",
    }
    finder = TitleFinder(songs.catalog)
    found = {text: finder.mentions(text, lenient=lenient)[0].items[0] for text in expected}
    assert found == expected


@pytest.mark.parametrize("keys", [{}, {"written_as": "{artist} - {title}"}])
def test_a_title_gives_a_target_away_and_its_artist_does_not(read, keys):
    catalog = read(SONGS, **keys).catalog
    assert names_any(["2"], ["You should hear Winter Road tonight."], catalog)
    assert not names_any(["2"], ["I love Ada Finch."], catalog)


@pytest.mark.parametrize(
    ("form", "whole", "lacking"),
    [
        ("{artist} - {title}", "{title} - Kim", "Sol"),
        ("{Artist}: {title} ({year})", "{title}: Kim (1999)", "Sol (2001)"),
        ("{title} (by {artist})", "Kim (by {title})", "Sol"),
        ("{title} ({artist}, {year})", "Kim ({title}, 1999)", "Sol"),
    ],
)
def test_a_form_leaves_out_an_empty_field_and_fills_in_no_value(read, form, whole, lacking):
    rows = [{"id": 1, "title": "Kim", "artist": "{title}", "year": 1999}]
    rows += [{"id": 2, "title": "Sol", "year": 2001}]
    songs = read(json.dumps(rows), written_as=form, attributes={"artist": "category"})
    assert songs.items["title", "plain_title"].rows() == [(whole, "Kim"), (lacking, "Sol")]


def test_a_request_implies_no_value_that_the_cited_title_shows(read):
    songs = read(SONGS)
    requests = GraphRequests(songs.graph, songs.catalog, 10, pairs_any_relation=True)
    band = [Fact("artist", "The Tin Owls")]
    assert not requests.draft("implicit", UserHistory("u", ["1"], {}), band, Random(0))
    assert requests.draft("implicit", UserHistory("u", ["3"], {}), band, Random(0)).answers == ["1"]


JAPANESE = """\
id,title,歌手,分類,気分,発売日,価格\uff08税込\uff09,Price (€)
1,冬の道,佐藤花,ポップ、バラード,静か、夜,2011年3月5日,980円,"6,50"
2,冬の道,青空バンド,ロック,朝,2011年,250円,2
3,海辺の手紙,山田海斗,ジャズ,夜,2020年1月,250円,2
"""


def test_a_japanese_catalogue_has_its_years_lists_kinds_and_plain_column_names(read):
    columns = {"year": "発売日", "genres": "分類"}
    songs = read(JAPANESE, columns=columns, attributes={"気分": "list"})
    assert songs.catalog.years == [2011, 2011, 2020]
    assert Kinds(songs.metadata).of_items[0] == ["ポップ", "バラード"]
    assert songs.items["気分", "価格_税込", "price"].row(0) == (["静か", "夜"], 980, 6.5)


@pytest.mark.parametrize("form", [None, "{歌手} - {title}", "{title}"])
@pytest.mark.parametrize(
    "line",
    [
        "1. {} - 海辺の手紙",
        "1. 「海辺の手紙」 - {}",
        "1. {}の『海辺の手紙』",
        "1. {}の海辺の手紙",
        "1. {}的《海辺の手紙》\uff1a好听",
        "1. {} - 《海辺の手紙》\uff1a好听",
    ],
)
def test_a_study_says_which_column_has_the_maker(read, form, line):
    songs = read(JAPANESE, attributes={"歌手": {"maker": True}}, written_as=form)
    assert songs.link(line.format("山田海斗")) == "3"
    assert songs.link(line.format("佐藤花")) == "unknown"


def test_a_study_says_that_a_column_has_no_maker(read):
    rows = "id,title,cover_artist\n1,Kim,Bo Lind"
    assert read(rows).link("Kim by Rudyard Kipling") == "unknown"
    books = read(rows, attributes={"cover_artist": {"maker": False}})
    assert books.link("Kim by Rudyard Kipling") == "1"
    assert not further_attributes(books.metadata)[0].is_a_maker


def test_a_brand_is_read_before_the_title_and_beside_a_colour(read):
    rows = "1,Kettle,Norr,red\n2,Lamp,Brix,black\n3,Lamp,Brix,white\n4,Norr's Tray,Tavo,red"
    shop = read(f"id,title,brand,colour\n{rows}")
    expected = {
        "1. Norr's Kettle": "1",
        "1. Brix's Kettle": "unknown",
        "1. Norr's Tray": "4",
        "1. Brix Lamp (black)": "2",
        "1. Norr Lamp (black)": "unknown",
        "1. Lamp (white) by Brix": "3",
        "1. Lamp (white) by Norr": "unknown",
        "1. Lamp by Brix": "ambiguous",
    }
    assert {line: shop.link(line) for line in expected} == expected
