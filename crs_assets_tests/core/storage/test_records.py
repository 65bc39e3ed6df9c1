"""Tables as people really save them."""

import csv
import gzip
import io
import json
import pickle

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crs_assets.core.readers import files as reading
from crs_assets.core.readers.printed_lists import printed_list
from crs_assets.core.readers.records import Record, read_records
from crs_assets.core.readers.spreadsheets import guarded, spreadsheet_csv, unguarded
from crs_assets.errors import InputError

REQUIRED = [["item_id"], ["title"]]
CLEAN = [("7", "Léon; the “Pro”", ["a", "b"]), ("007", "1984", [])]
OBJECTS = [
    {"item_id": 7, "title": "Léon; the “Pro”", "genres": ["a", "b"]},
    {"item_id": "007", "title": 1984, "genres": None},
]
COMMAS = "item_id,title,genres\n7,Léon; the “Pro”,a|b\n007,1984,\n"
SAVED = {
    "plain": COMMAS.encode(),
    "gzipped": gzip.compress(COMMAS.encode()),
    "byte-order mark": COMMAS.encode("utf-8-sig"),
    "Windows": COMMAS.replace("\n", "\r\n").encode(),
    "old Mac line ends": COMMAS.replace("\n", "\r").encode(),
    "tabs": COMMAS.replace(",", "\t").encode(),
    "RecBole": "item_id:token\ttitle:token_seq\tgenres:token_seq\n7\tLéon; the “Pro”\ta b\n007\t1984\t".encode(),  # noqa: E501
    "semicolons": 'sep=;\nitem_id;title;genres\n7,0;"Léon; the “Pro”";a,b\n007;1984;\n'.encode(),
    "header": COMMAS.replace("item_id,title", " Item ID , TITLE ").encode(),
    "title and blank rows": f"My items,,\n\n{COMMAS},,\n\n".encode(),
    "index column": ",item_id,title,genres\n0,7.0,Léon; the “Pro”,\"['a', 'b']\"\n1,007,1984,[]".encode(),  # noqa: E501
    "list as NumPy prints it": COMMAS.replace("a|b", "['a' 'b']").encode(),
    "JSON Lines": "\r\n\r\n".join(map(json.dumps, OBJECTS)).encode("utf-8-sig"),
    "JSON array": json.dumps(OBJECTS, indent=2, ensure_ascii=False).encode(),
}
text = st.text(st.characters(codec="utf-8", exclude_characters="\r\t\x00\ufeff"), max_size=12)


def read(folder, content):
    (folder / "items").write_bytes(content)
    records = read_records(folder / "items", REQUIRED)
    return [(each.id("item_id"), each.text("title"), each.texts("genres")) for each in records]


@pytest.mark.parametrize("form", SAVED)
def test_every_form_reads_as_the_clean_file(tmp_path, form):
    assert read(tmp_path, SAVED[form]) == CLEAN


def test_parquet_reads_as_the_clean_file(tmp_path):
    content = io.BytesIO()
    pl.DataFrame(CLEAN, ["Item ID", "Title", "Genres"], orient="row").write_parquet(content)
    assert read(tmp_path, content.getvalue()) == CLEAN


@pytest.mark.parametrize(("encoding", "delimiter"), [("cp1252", ","), ("utf-16", "\t")])
def test_another_encoding_is_read_only_if_it_is_named(tmp_path, encoding, delimiter):
    with pytest.raises(InputError, match=r"items:\d: this is not UTF-8 text.*`encoding: gbk`"):
        read(tmp_path, COMMAS.replace(",", delimiter).encode(encoding))
    path = pickle.loads(pickle.dumps(reading.EncodedPath.of(tmp_path / "items", encoding)))
    assert [each.text("title") for each in read_records(path, REQUIRED)] == [CLEAN[0][1], "1984"]


@given(st.lists(st.text(max_size=40).filter(lambda text: "\0" not in text), max_size=6))
def test_texts_are_read_as_numpy_prints_them(texts):
    messages = [{"content": text, "items": np.array([text, "7"], object)} for text in texts]
    assert printed_list(str(np.array(texts, object))) == texts
    assert printed_list(str(np.array(texts, str))) == texts
    assert printed_list(str(list(np.array(texts, str)))) == texts
    assert printed_list(str(np.array(messages))) == [
        {"content": text, "items": [text, "7"]} for text in texts
    ]


@pytest.mark.parametrize(
    ("cell", "entries"),
    [
        ("['Hi, I loved X.' 'Try Y.'\r\n 'Seen...']", ["Hi, I loved X.", "Try Y.", "Seen..."]),
        ("[  7 -12 007]", ["7", "-12", "007"]),
        ("[ 1.  2. nan]", ["1", "2"]),
        ("[np.int64(7), np.int64(8)]", ["7", "8"]),
    ],
)
def test_a_printed_list_keeps_its_entries_apart(cell, entries):
    assert Record.of("here", {"rec": cell}).ids("rec") == entries


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        (str(np.arange(2000)), r"has `\.\.\.` in place of some entries"),
        ("['a', 'b', ...]", r"has `\.\.\.` in place of some entries"),
        (str(np.array([1.0, 200000001.0])), "has lost its last digits"),
        ("['a' 'b", "is not a whole list"),
    ],
)
def test_a_printed_list_that_has_lost_something_is_refused(cell, message):
    with pytest.raises(InputError, match=message):
        Record.of("here", {"rec": cell}).ids("rec")


@pytest.mark.parametrize("field", ["one", "many", "inner"])
def test_an_id_that_float32_has_rounded_is_refused(tmp_path, field):
    ids = pl.Series("one", [2**24 - 1, 20000001], pl.Float32)
    table = ids.to_frame().with_columns(
        many=pl.concat_list("one"), inner=pl.concat_list(pl.struct("one"))
    )
    table.write_parquet(tmp_path / "items")

    def ids_of(record):
        return record.records(field)[0].ids("one") if field == "inner" else record.ids(field)

    exact, rounded = read_records(tmp_path / "items", [])
    assert (ids_of(exact), rounded.number("one")) == (["16777215"], 20000000)
    with pytest.raises(InputError, match=r"items:2: the id 20000000\.0 has lost its last digits"):
        ids_of(rounded)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('item_id,title\n1,"A\nB"\n2,C,D\n', r":4: 3 fields, but the header has 2"),
        ('item_id,title\n1,A\n2,"B\n3,C\n', r":3: this row cannot be read"),
        ("item_id,title,Title\n1,A,B\n", r":1: the header has 'title' twice"),
        ("name,title\n1,A\n", r":1: the header must name each of item_id, title"),
        ("item_id,title\n1.23457E+11,A\n", r":2: the id 1.23457E\+11 has lost its last digits"),
        ('item_id,title\n"1,000",A\n', r":2: the id 1,000 can be read in two ways"),
        ("item_id,title\n,A\n", r":2: `item_id` is missing"),
        ("item_id,title\n1," + "x" * 2**21, r":2: .*The limit is 1 MB"),
        ('{"item_id": 1, "title": "A"}\n{"item_id": 2}', r":2: the record lacks the field `title`"),
        ('{"item_id": 1, "title": "A", "title": "B"}', r":1: the key 'title' is given twice"),
        ('{"item_id": true, "title": "A"}', r":1: .*an id is a number or text"),
        ('{"item_id": 1, "title": "\\ud83d"}', r":1: a \\u escape is half of a character"),
        ('[{"item_id": 1, "title": "A"},', r":1: the array has no closing bracket"),
        ('{"a": ' + "[" * 40 + "]" * 40 + "}", r":1: this JSON is nested more than 32 levels"),
        ('{"a": ' + "[" * 10**5, r":1: this JSON is nested more than 32 levels"),
        ("PK\x03\x04", r" is a workbook or an archive"),
        ("PAR1 cut off", r": this is not a whole Parquet file"),
    ],
    ids=lambda value: value[:30],
)
def test_what_is_wrong_is_named_by_its_line(tmp_path, content, message):
    with pytest.raises(InputError, match=f"items{message}"):
        read(tmp_path, content.encode())


def test_a_stray_quote_in_a_tsv_file_swallows_no_row(tmp_path):
    rows = read(tmp_path, b'item_id\ttitle\n1\t"Heroes\n2\tLow\n3\tSingle 12"\n')
    assert [title for _, title, _ in rows] == ['"Heroes', "Low", 'Single 12"']


def test_a_file_past_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "items").open("wb") as file:
        file.truncate(reading.MOST_BYTES + 1)
    with pytest.raises(InputError, match="larger than 1 GB"):
        list(read_records(tmp_path / "items", REQUIRED))


def test_a_decimal_comma_is_read_unless_it_could_mark_thousands():
    assert Record.of("here", {"score": "0,25"}).number("score") == 0.25
    with pytest.raises(InputError, match="two ways"):
        Record.of("here", {"score": "1,250"}).number("score")


@given(st.lists(text, min_size=1, max_size=4), st.sampled_from(",;\t|"))
def test_any_text_survives_any_delimiter(titles, delimiter):
    written = io.StringIO()
    rows = [("item_id", "title"), *enumerate(titles)]
    csv.writer(written, delimiter=delimiter, quoting=csv.QUOTE_NONNUMERIC).writerows(rows)
    found = reading.table_rows(written.getvalue(), "items", REQUIRED)
    assert [row["title"] for _, row in found] == titles


@given(st.binary(max_size=30), st.sampled_from([b"", b"item_id,title\n", b"{", b'[{"title":']))
def test_any_bytes_are_read_or_refused_clearly(tmp_path_factory, rest, start):
    folder = tmp_path_factory.getbasetemp()
    try:
        assert all(item_id for item_id, _, _ in read(folder, start + rest))
    except InputError as error:
        assert str(error).startswith(str(folder / "items"))


@given(st.text("=+-@' \ta1", max_size=5))
def test_no_text_is_a_formula_in_a_spreadsheet_and_all_reads_back(value):
    written = spreadsheet_csv(pl.DataFrame({"n": [-1], "title": [value]})).decode("utf-8-sig")
    _, (number, field) = csv.reader(io.StringIO(written))
    assert not field.lstrip().startswith(tuple("=+-@"))
    assert (number, field, unguarded(field)) == ("-1", guarded(value), value)


@given(text)
def test_utf_8_is_never_taken_for_another_encoding(written):
    assert reading.as_text(written.encode(), "file") == written


def test_a_gzip_file_that_is_cut_off_is_refused(tmp_path):
    with pytest.raises(InputError, match="not a whole gzip file"):
        read(tmp_path, gzip.compress(COMMAS.encode())[:-9])
