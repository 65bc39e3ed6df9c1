"""CPCD: its clusters, its namesakes and its turns."""

import pytest

from crs_assets.data.protocols import NextTurn
from crs_assets.errors import InputError
from crs_assets.study.loading import load_study
from crs_assets.testing.datasets import ReadDataset
from crs_assets_tests.support.corpora import cpcd_dialogue, write_lines, write_study


@pytest.fixture
def read(workspace):
    def read(*dialogues, **keys):
        file = write_lines(workspace.folder / "cpcd.jsonl", dialogues or [cpcd_dialogue()])
        study = write_study(workspace, {"format": "cpcd", "dialogues": file, **keys})
        return ReadDataset(load_study(study).dataset, lambda f: f.path)

    return read


def test_duplicates_are_one_song_and_namesakes_or_strangers_are_not(read):
    songs = read()
    assert songs.catalog.title_of == {
        "c1": "The Tin Owls - Winter Road",
        "c2": "Ada Marsh, Jo Lune - Winter Road",
        "c3": "Ada Marsh - Glass Harbour (Thaw)",
        "c3-2": "Nils Brook - Paper Moth",
        "c4": "Ada Marsh - Glass Harbour (Encore)",
    }
    first = songs.spec.read_metadata(songs.locate, songs.catalog).row(0, named=True)
    assert first["track_ids"] == ["-a1", "a2"]
    assert first["text"] == "The Tin Owls - Winter Road | Artist: The Tin Owls | Album: Frost"


def test_a_study_says_how_a_song_is_written(read):
    assert read(written_as="{title}").catalog.title("c1") == "Winter Road (The Tin Owls)"
    with pytest.raises(InputError, match=r"a song has no \{year\}"):
        read(written_as="{title} ({year})")


def test_a_turn_has_its_liked_songs_as_targets_and_shows_no_search(read):
    songs = read()
    first, second = NextTurn().cases_table(songs.dialogues, songs.catalog).to_dicts()
    assert (first["turn"], first["liked"], first["targets"]) == (3, [], ["c1"])
    assert (second["turn"], second["liked"], second["targets"]) == (5, ["c1"], ["c3", "c3-2"])
    assert [message["content"] for message in second["messages"]][2:] == [
        "The Tin Owls, please.",
        "Here you go.\nThe Tin Owls - Winter Road",
        "Now something quiet.",
    ]
    assert songs.dialogues["rejected"].to_list() == [["c2"]]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda d: d["tracks"].pop("d1"), "`liked_results` has d1, which `tracks` lacks"),
        (lambda d: d["tracks"]["d1"].update(track_titles=" "), "'d1': `track_titles` is empty"),
        (lambda d: d["tracks"]["d1"].update(track_artists="Ada"), "must be a list of names"),
        (lambda d: d["tracks"]["d1"].update(track_cluster_ids=""), "must be letters and digits"),
        (lambda d: d["turns"][1].pop("liked_results"), "lacks the field `liked_results`"),
        (lambda d: d.pop("turns"), "`turns` is missing"),
        (lambda d: d.pop("tracks"), "lacks the field 'tracks'"),
    ],
)
def test_a_faulty_dialogue_is_refused_with_its_line(read, damage, message):
    damage(dialogue := cpcd_dialogue())
    with pytest.raises(InputError, match=f"cpcd.jsonl:1.*{message}"):
        read(dialogue)


def test_an_empty_file_is_refused(read, workspace):
    with pytest.raises(InputError, match=r"empty\.jsonl:1: it has no dialogues"):
        read(train_dialogues=write_lines(workspace.folder / "empty.jsonl", []))


def test_a_repeated_id_is_refused(read):
    with pytest.raises(InputError, match=r"cpcd\.jsonl:2: the id x is also on line 1"):
        read(cpcd_dialogue(), cpcd_dialogue())


@pytest.mark.system
def test_the_built_in_study_scores_every_turn_with_a_liked_song(workspace, real_sources):
    workspace.variables["CRS_SOURCES"] = str(real_sources)
    workspace.run("--select", "leaderboard", study="cpcd")
    sizes = "SELECT count(*), count(DISTINCT title_key) AS titles FROM cpcd.catalog"
    assert workspace.column(sizes) == [8794, 8794]
    row = "SELECT n_cases, recall_10_no_repeats FROM cpcd.leaderboard WHERE scoring = 'resolved'"
    assert workspace.column(row) == pytest.approx([226, 0.098], abs=0.0005)
