import pytest

from crs_assets.core.readers.files import EncodedPath
from crs_assets.data.datasets.redial import label, read_dialogues, read_titles
from crs_assets.data.protocols import WholeDialogue
from crs_assets.errors import InputError
from crs_assets.study.components.dataset import dialogues_table
from crs_assets_tests.support import films


@pytest.mark.parametrize(
    ("seen", "suggested", "labels"),
    [
        (1, True, ["disliked", "liked", None]),
        (1, False, ["disliked", "liked", None]),
        (0, True, ["rejected", "targets", "targets"]),
        (2, True, ["rejected", "targets", "targets"]),
        (0, False, ["disliked", "liked", None]),
        (2, False, [None, None, None]),
    ],
)
def test_labels_follow_the_papers_table(seen, suggested, labels):
    assert [label(seen, suggested, liked) for liked in (0, 1, 2)] == labels


def read(tmp_path, *records, known=films.TITLES):
    path = films.write_lines(tmp_path / "d.jsonl", records)
    return list(read_dialogues(path, "test", known))


def test_odd_records_load_and_are_counted(tmp_path):
    record = films.dialogue("1", "100", "110")
    record["initiatorQuestions"] = []
    record["movieMentions"]["100"] = None
    record["messages"].append({"senderWorkerId": 1, "text": "and @999"})
    (dialogue,) = read(tmp_path, record)
    assert dialogue["oddities"] == ["empty initiatorQuestions", "null title 100", "unknown id 999"]
    assert (dialogue["liked"], dialogue["targets"]) == ([], ["110"])


def test_targets_are_masked_in_order_of_mention_under_either_id(tmp_path):
    record = films.dialogue("1", "100", "110")
    record["initiatorQuestions"] = {"111": films.ACCEPTED} | record["initiatorQuestions"]
    record["messages"].append({"senderWorkerId": 2, "text": "or @111, or @200 again, not @999"})
    catalog = films.catalog(films.TITLES | {"200": films.TITLES["110"]})
    dialogues = dialogues_table(read(tmp_path, record, known=catalog.position))
    (case,) = WholeDialogue().cases_table(dialogues, catalog).to_dicts()
    assert [message["content"] for message in case["messages"]] == [
        "I loved Silent Harbour (1970) {really}",
        "Try [HIDDEN 1]",
        "or [HIDDEN 2], or [HIDDEN 1] again, not @999",
    ]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"messages": [{"text": "hi"}]}, "lacks the field 'senderWorkerId'"),
        ({"initiatorQuestions": {"100": {"seen": "1"}}}, "must be the number 0, 1 or 2"),
        ({"messages": None}, "cannot be read"),
    ],
)
def test_a_bad_record_is_named_by_its_line(tmp_path, change, message):
    good = films.dialogue("1", "100", "110")
    with pytest.raises(InputError, match=rf"d\.jsonl:2: .*{message}"):
        read(tmp_path, good, good | change)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_catalogue_is_the_same_however_it_was_saved(tmp_path, encoding):
    text = 'MovieID , movieName\r\n\r\n1,"Léon,  Again"\r\n,\r\n'
    (tmp_path / "m.csv").write_bytes(text.encode(encoding))
    path = tmp_path / "m.csv"
    named = path if encoding.startswith("utf-8") else EncodedPath.of(path, encoding)
    assert read_titles(named) == {"1": "Léon, Again"}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"movieId,movieName\n1,A\n1,B\n", r":3: each row needs"),
        (b"movieId,movieName\n1,A,B\n", r":2: 3 fields"),
        (b"id,name\n1,A\n", r":1: the header must name"),
        (("movieId,movieName" + "\n1,Солярис" * 9).encode("cp1251"), r":2: this is not UTF-8"),
    ],
)
def test_a_bad_catalogue_is_named_by_its_line(tmp_path, content, message):
    (tmp_path / "m.csv").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_titles(tmp_path / "m.csv")
