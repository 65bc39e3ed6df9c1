"""CPCD (Chaganty et al., 2023): dialogues in which two people build a playlist."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl
from pydantic import field_validator

from crs_assets.catalog.attributes import Attribute, AttributeColumn, in_words
from crs_assets.catalog.items import Catalog, catalog_table, metadata_table
from crs_assets.catalog.titles import collapse_whitespace
from crs_assets.core.readers.files import json_lines, record_at
from crs_assets.core.readers.records import Record
from crs_assets.core.settings.encodings import NamesTextFiles
from crs_assets.core.settings.fields import DataFile, Locate, SourceFile
from crs_assets.data.datasets.dialogue_files import paths_by_split
from crs_assets.data.datasets.written_as import WrittenAs, fields_in, filled_in
from crs_assets.errors import InputError
from crs_assets.study.components.dataset import DatasetSpec, ItemWord, dialogues_table
from crs_assets.text.title_names import spelling_key

_ARTIST, _ALBUM = Attribute("artist", "list"), Attribute("album", "category")
_TRACK_IDS = Attribute("track_ids", "list", describes=False)
_FIELDS = ("title", "artist", "album")
_VERSION = re.compile(r" [(\[].*")
"""Matches what follows a song's name in "Tide (Radio Edit)"."""
_OF_A_TURN = ("user_query", "system_response", "liked_results", "disliked_results")


@dataclass
class Song:
    """A cluster of near-duplicate tracks, described by the first of them."""

    title: str
    artist: list[str]
    album: str
    track_ids: list[str]


class Cpcd(DatasetSpec, NamesTextFiles):
    """A turn's targets are the tracks that the recommender then showed and the seeker liked."""

    citations = ("chaganty2023cpcd",)
    caveat = (
        "The catalogue has only the tracks that came up in these dialogues, so these results are "
        "not comparable with CPCD's published ones."
    )
    only_protocol = "next-turn", "CPCD's seekers judge tracks turn by turn"
    cases_need_likes = False
    item_word: ItemWord = "song"

    dialogues: DataFile = SourceFile("cpcd/cpcd_v1.dialogs.dev.val.jsonl")
    train_dialogues: DataFile | None = None
    valid_dialogues: DataFile | None = None
    written_as: WrittenAs = "{artist} - {title}"

    @field_validator("written_as")
    @classmethod
    def _has_known_fields(cls, form: str) -> str:
        for unknown in (name for key, name in fields_in(form).items() if key not in _FIELDS):
            raise ValueError(f"a song has no {{{unknown}}}. Use {{title}}, {{artist}} or {{album}}")
        return form

    def settings_for(self, table: str) -> Any:
        files = self.dialogues, self.train_dialogues, self.valid_dialogues
        own = {"catalog": self.written_as, "validation": self.held_out}
        return self.format, files, own.get(table)

    def read_catalog(self, locate: Locate) -> pl.DataFrame:
        songs = read_songs(self._paths(locate).values())
        written = {
            item_id: filled_in(self.written_as, {f: in_words(getattr(song, f)) for f in _FIELDS})
            for item_id, song in songs.items()
        }
        titles = {item_id: song.title for item_id, song in songs.items()}
        return catalog_table(titles, written=written, telling=_columns(songs, _ARTIST, _ALBUM))

    def read_metadata(self, locate: Locate, catalog: Catalog) -> pl.DataFrame:
        songs = read_songs(self._paths(locate).values())
        return metadata_table(catalog, {}, _columns(songs, _ARTIST, _ALBUM, _TRACK_IDS))

    def read_dialogues(self, locate: Locate, catalog: Catalog) -> pl.DataFrame:
        paths = self._paths(locate)
        songs = read_songs(paths.values())
        song_of = {track: item_id for item_id, song in songs.items() for track in song.track_ids}
        return dialogues_table(
            {"split": split, **dialogue}
            for split, path in paths.items()
            for dialogue in _dialogues(path, song_of)
        )

    def _paths(self, locate: Locate) -> dict[str, Path]:
        return paths_by_split(locate, self.dialogues, self.train_dialogues, self.valid_dialogues)


def read_songs(paths: Iterable[Path]) -> dict[str, Song]:
    """Merge the tracks of each of CPCD's clusters into a song, which has the cluster's id.

    Tracks with different names stay apart, since one published cluster holds unrelated ones. The
    songs are sorted by id, so that their order says nothing of the dialogues that they came from.
    """
    tracks = {track_id: track for path in paths for track_id, track in _tracks(path)}
    clusters: dict[str, dict[str, Song]] = defaultdict(dict)
    for track_id in sorted(tracks):
        cluster, song = tracks[track_id]
        name = spelling_key(_VERSION.sub("", song.title))
        clusters[cluster].setdefault(name, song).track_ids.append(track_id)
    return {
        cluster if number == 1 else f"{cluster}-{number}": song
        for cluster in sorted(clusters)
        for number, song in enumerate(clusters[cluster].values(), 1)
    }


def _tracks(path: Path) -> Iterator[tuple[str, tuple[str, Song]]]:
    """Yield each track's id, with its cluster and its description."""
    if not (dialogues := list(json_lines(path))):
        raise InputError(f"{path}:1: it has no dialogues.")
    for line, dialogue in dialogues:
        with record_at(path, line):
            for track_id, track in dialogue["tracks"].items():
                place = f"{path}:{line}, at the track '{track_id[:80]}'"
                if not (title := collapse_whitespace(track["track_titles"] or "")):
                    raise InputError(f"{place}: `track_titles` is empty. Add the title.")
                if not re.fullmatch(r"(?a)\w+", cluster := track["track_cluster_ids"]):
                    raise InputError(f"{place}: `track_cluster_ids` must be letters and digits.")
                if not isinstance(artists := track["track_artists"], list):
                    raise InputError(f"{place}: `track_artists` must be a list of names.")
                album = collapse_whitespace(track["track_release_titles"] or "")
                names = list(filter(None, map(collapse_whitespace, artists)))
                yield track_id, (cluster, Song(title, names, album, []))


def _columns(songs: Mapping[str, Song], *attributes: Attribute) -> list[AttributeColumn]:
    return [
        AttributeColumn(each, {id: v for id, s in songs.items() if (v := getattr(s, each.name))})
        for each in attributes
    ]


def _dialogues(path: Path, song_of: Mapping[str, str]) -> Iterator[dict[str, Any]]:
    first_lines: dict[str, int] = {}
    for line, written in json_lines(path):
        record = Record.of(f"{path}:{line}", written)
        if (dialogue_id := record.id("id")) in first_lines:
            first = first_lines[dialogue_id]
            raise record.error(f"the id {dialogue_id} is also on line {first}. Keep one.")
        first_lines[dialogue_id] = line
        yield {"dialogue_id": dialogue_id, **_dialogue(record, song_of)}


def _dialogue(record: Record, song_of: Mapping[str, str]) -> dict[str, Any]:
    """Make a dialogue in which each reply ends with the songs that it added to the playlist.

    The recommender's searches and the final playlist would give targets away, and are not read.
    """
    if not (turns := record.records("turns")):
        raise record.error("`turns` is missing or empty. Add the dialogue's turns.")
    messages: list[dict[str, str]] = []
    message_items: list[list[str]] = []
    disliked: list[str] = []
    for turn in turns:
        for name in (name for name in _OF_A_TURN if not turn.has(name)):
            raise turn.error(f"a turn lacks the field `{name}`. Add it.")
        liked = _songs_in(turn, "liked_results", song_of)
        disliked += _songs_in(turn, "disliked_results", song_of)
        reply = [turn.text("system_response") or "", *(f"@{song}" for song in liked)]
        messages.append({"role": "user", "content": (turn.text("user_query") or "").strip()})
        messages.append({"role": "assistant", "content": "\n".join(reply).strip()})
        message_items += [[], liked]
    targets = dict.fromkeys(song for songs in message_items for song in songs)
    return {
        "messages": messages,
        "message_items": message_items,
        **{"liked": [], "disliked": [], "targets": list(targets)},
        "rejected": [song for song in dict.fromkeys(disliked) if song not in targets],
    }


def _songs_in(turn: Record, name: str, song_of: Mapping[str, str]) -> list[str]:
    tracks = turn.texts(name)
    for unknown in (track for track in tracks if track not in song_of):
        raise turn.error(f"`{name}` has {unknown[:80]}, which `tracks` lacks. Add it there.")
    return list(dict.fromkeys(song_of[track] for track in tracks))
