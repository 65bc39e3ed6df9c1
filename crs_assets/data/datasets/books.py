"""Book-Crossing's readers (Ziegler et al., WWW 2005), on the catalogue of goodbooks-10k."""

import html
import re
from collections.abc import Iterator
from pathlib import Path
from random import Random
from typing import NamedTuple
from zipfile import BadZipFile, ZipFile

import polars as pl

from crs_assets.catalog.graph import AUTHOR, Edge
from crs_assets.catalog.items import Catalog, catalog_table, metadata_table
from crs_assets.catalog.titles import collapse_whitespace
from crs_assets.core.readers.files import as_text
from crs_assets.core.readers.records import read_records
from crs_assets.core.settings.encodings import NamesTextFiles
from crs_assets.core.settings.fields import DataFile, File, Index, Locate, SourceFile
from crs_assets.errors import InputError
from crs_assets.study.components.dataset import DatasetSpec, ItemWord, dialogues_table
from crs_assets.text.title_names import name_of, spelling_key

_GENRES = {
    "Fiction": "fiction",
    "Nonfiction": "non-fiction",
    "Fantasy": "fantasy",
    "Science Fiction": "science-fiction",
    "Mystery": "mystery",
    "Thriller": "thriller",
    "Crime": "crime",
    "Romance": "romance",
    "Horror": "horror",
    "Historical Fiction": "historical-fiction",
    "Young Adult": "young-adult",
    "Children's": "childrens",
    "Biography": "biography",
    "History": "history",
    "Philosophy": "philosophy",
    "Psychology": "psychology",
    "Politics": "politics",
    "Comics": "comics",
}
"""Each genre, and the shelf on which Goodreads' readers put it."""
_SERIES = re.compile(r"\s*\([^()]*#[^()]*\)?$")
_AFTER_THE_MAIN_TITLE = re.compile(r"\s*[(:].*")
_TEST_SHARE, _VALIDATION_SHARE, _TARGET_SHARE = 0.2, 0.1, 0.2
_FEWEST_BOOKS = 5


class _Book(NamedTuple):
    title: str
    year: int | None
    author: str

    def written(self, with_author: bool) -> str:
        title = f"{self.author}: {self.title}" if with_author else self.title
        return f"{title} ({self.year})" if self.year else title


class BookCrossing(DatasetSpec, NamesTextFiles):
    citations = ("ziegler2005bookcrossing", "zajac2017goodbooks")
    caveat = "A reader's history counts as their likes, and there are no dialogues."
    item_word: ItemWord = "book"
    only_protocol = "whole-dialogue", "its readers have histories, and no turns"

    histories: File = SourceFile("books/book_crossing.zip")
    catalog: DataFile = SourceFile("books/books.csv")
    genres: DataFile = SourceFile("books/book_genres.csv")
    seed: Index = 42
    authors_in_titles: bool = False
    """Whether a title reads "Jane Austen: Emma (1815)", so that prompts show the author."""

    def read_catalog(self, locate: Locate) -> pl.DataFrame:
        books = self._books(locate).items()
        titles = {id: book.written(self.authors_in_titles) for id, book in books}
        return catalog_table(titles, merges_namesakes=True)

    def read_metadata(self, locate: Locate, catalog: Catalog) -> pl.DataFrame:
        records = read_records(locate(self.genres), [["book_id"], ["genres"]])
        genres = {
            record.id("book_id"): {"genres": _genres_on(record.texts("genres"))}
            for record in records
        }
        books = self._books(locate)
        authors = pl.Series([f" | Author: {books[item].author}" for item in catalog.ids])
        return metadata_table(catalog, genres).with_columns(pl.col("text") + authors)

    @property
    def has_facts_in_its_catalog(self) -> bool:
        return True

    def read_facts(self, locate: Locate) -> Iterator[Edge]:
        return ((id, AUTHOR, book.author) for id, book in self._books(locate).items())

    def read_dialogues(self, locate: Locate, catalog: Catalog) -> pl.DataFrame:
        """Make a dialogue without messages for each reader, with some of their books as targets."""
        rows = []
        for reader, read in self._histories(locate).items():
            if len(books := catalog.canonical(read)) < _FEWEST_BOOKS:
                continue
            (random := Random(f"{self.seed}/{reader}")).shuffle(books)
            n_targets, draw = round(_TARGET_SHARE * len(books)), random.random()
            is_held = draw < _TEST_SHARE + _VALIDATION_SHARE
            rows.append(
                {
                    "dialogue_id": f"reader-{reader}",
                    "split": "test" if draw < _TEST_SHARE else "valid" if is_held else "train",
                    **{"messages": [], "message_items": [], "disliked": [], "rejected": []},
                    **{"liked": books[n_targets:], "targets": books[:n_targets]},
                }
            )
        return dialogues_table(rows)

    def _books(self, locate: Locate) -> dict[str, _Book]:
        """Read the books, each with its first author. Co-authors mostly illustrate or translate."""
        columns = "book_id", "title", "authors", "original_publication_year"
        books = {}
        for record in read_records(locate(self.catalog), [[name] for name in columns]):
            year = record.whole_number("original_publication_year") or 0
            books[record.id("book_id")] = _Book(
                collapse_whitespace(_SERIES.sub("", record.id("title"))),
                year if year >= 1000 else None,
                collapse_whitespace(record.id("authors").split(",")[0]),
            )
        return books

    def _histories(self, locate: Locate) -> dict[str, list[str]]:
        """Read each reader's books, and match them to the catalogue by title and surname."""
        known: dict[tuple[str, str], str] = {}
        books = self._books(locate)
        for id, book in books.items():
            known.setdefault((spelling_key(book.title), _surname(book.author)), id)
        for id, book in books.items():
            known.setdefault((_main_title(book.title), _surname(book.author)), id)
        editions = {
            id: known.get((spelling_key(title), _surname(author)))
            or known.get((_main_title(title), _surname(author)))
            for id, _, title, author, *_ in _rows_in(locate(self.histories), "items_info")
        }
        histories: dict[str, list[str]] = {}
        for reader, edition, *_ in _rows_in(locate(self.histories), "book_history"):
            if item := editions.get(edition):
                histories.setdefault(reader, []).append(item)
        return histories


def _genres_on(shelves: list[str]) -> list[str]:
    """Turn a book's shelves into genres. Readers often misfile under "History" and "Fiction"."""
    genres = [genre for genre, shelf in _GENRES.items() if shelf in shelves]
    wrong = "Fiction" if "Nonfiction" in genres else "History"
    return [genre for genre in genres if genre != wrong]


def _rows_in(archive: Path, name: str) -> list[list[str]]:
    """Read a table of Book-Crossing's zip, in which each semicolon, even in "&amp;", is a tab."""
    member = f"book_crossing/{name}.dat"
    try:
        with ZipFile(archive) as files:
            text = as_text(files.read(member), archive)
    except (BadZipFile, KeyError):
        raise InputError(f"{archive} is no zip file that holds {member}.") from None
    lines = html.unescape(re.sub(r"(&\w+)\t", r"\1;", text)).split("\n")[1:]
    return [line.rstrip().split("\t") for line in lines if line.strip()]


def _main_title(title: str) -> str:
    return spelling_key(_AFTER_THE_MAIN_TITLE.sub("", title) or title)


def _surname(author: str) -> str:
    return name_of(author).rpartition(" ")[2]
