"""The table `tmdb_matches`: finds each title at TMDB, and says which matches are in doubt."""

from collections.abc import Iterator
from difflib import SequenceMatcher
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

import polars as pl

from crs_assets.catalog.attributes import column_of, further_attributes
from crs_assets.catalog.items import ITEM, Catalog, metadata_table
from crs_assets.catalog.titles import split_year, title_key
from crs_assets.columns import integer, number, text
from crs_assets.core.needs import Given, Need
from crs_assets.core.progress import Progress
from crs_assets.core.step import step
from crs_assets.core.storage.formats import Table
from crs_assets.core.storage.store import Part
from crs_assets.errors import InputError
from crs_assets.study.components.assets import InHome, Items, Reporter
from crs_assets.study.components.dataset import TmdbSpec
from crs_assets.study.partitionings import only_if
from crs_assets.study.study import Study

if TYPE_CHECKING:
    from crs_assets.data.tmdb_client import Reply, Tmdb


_LEAST_SIMILARITY, _LEAST_SCORE = 0.85, 0.6
_PENALTY_FOR_A_YEAR, _LARGEST_PENALTY = 0.1, 0.5
_BEYOND_DOUBT = 0.9
_MOST_PAGES = 3
TMDB_MATCHES = Table(
    "tmdb_matches",
    "The TMDB film that each title was matched to, and the titles that are in doubt or missing.",
    {
        **ITEM,
        "title": text("The title in the catalogue"),
        "status": text("matched; doubtful, but used all the same; or missing"),
        "reason": text("Why it is doubtful or missing"),
        "tmdb_id": integer("The best film's id at TMDB, even if it was not good enough"),
        "tmdb_title": text("Its title"),
        "tmdb_year": integer("Its year of release"),
        "score": number("Similarity of the titles, less 0.1 for each year between them"),
    },
)


def match_catalog(catalog: Catalog, tmdb: "Tmdb", progress: Progress) -> pl.DataFrame:
    for item_id in tmdb.spec.ids.keys() - catalog.position.keys():
        raise InputError(f"`dataset.tmdb.ids` names '{item_id}', which is not in the catalogue.")
    chosen = {catalog.canonical([item])[0]: film for item, film in tmdb.spec.ids.items()}

    def match(item_id: str) -> dict[str, Any]:
        title = catalog.plain_title(item_id)
        found = _chosen(chosen[item_id], tmdb) if item_id in chosen else _searched(title, tmdb)
        return {"item_id": item_id, "title": title, **found}

    return TMDB_MATCHES.frame(tmdb.for_each(match, catalog.ids, progress))


def fetched_metadata(
    catalog: Catalog, matches: pl.DataFrame, tmdb: "Tmdb", progress: Progress, own: pl.DataFrame
) -> pl.DataFrame:
    """Make `metadata` from TMDB's facts, and the further attributes of the dataset's `own`."""
    used = matches.filter(pl.col("status") != "missing")
    if used.is_empty():
        raise InputError("TMDB has none of the catalogue's titles. See the table `tmdb_matches`.")
    fetched = tmdb.for_each(tmdb.film, list(used["tmdb_id"]), progress)
    films = zip(used["item_id"], fetched, strict=True)
    facts = {item_id: film["facts"] for item_id, film in films if film}
    return metadata_table(catalog, facts, [column_of(own, a) for a in further_attributes(own)])


def match_score(name: str, year: int | None, film: "Reply") -> float:
    similarity = _similarity(name, film)
    gap = abs(year - film["year"]) if year and film["year"] else 0
    penalty = min(_PENALTY_FOR_A_YEAR * gap, _LARGEST_PENALTY)
    return round(similarity - penalty, 6) if similarity >= _LEAST_SIMILARITY else 0.0


def _similarity(name: str, film: "Reply") -> float:
    keys = map(title_key, film["titles"])
    return max(SequenceMatcher(None, title_key(name), key).ratio() for key in keys)


def _chosen(tmdb_id: int, tmdb: "Tmdb") -> dict[str, Any]:
    if (film := tmdb.film(tmdb_id)) is None:
        raise InputError(f"`dataset.tmdb.ids` names the film {tmdb_id}, which TMDB does not have.")
    return _row("matched", None, film)


def _searched(title: str, tmdb: "Tmdb") -> dict[str, Any]:
    name, year = split_year(title)
    score_of = partial(match_score, name, year)
    films: dict[int, Reply] = {}
    for page in _pages(name or title, year, tmdb):
        films |= {film["id"]: film for film in page}
        if any(score_of(film) == 1 and (film["year"] or not year) for film in page):
            break
    if not films:
        return _row("missing", "The search found nothing.")
    # Among equals a dated film wins, and then the one that TMDB lists first.
    film = max(films.values(), key=lambda other: (score_of(other), other["year"] is not None))
    score = score_of(film)
    if score < _LEAST_SCORE:
        return _row("missing", "No film is near enough in title and year.", film, score)
    if tmdb.film(film["id"]) is None:
        return _row("missing", "The film that the search found has been removed.", film, score)
    equals = [other for other in films.values() if score_of(other) == score]
    doubt = _doubt(name, year, film, equals)
    return _row("doubtful" if doubt else "matched", doubt, film, score)


def _pages(name: str, year: int | None, tmdb: "Tmdb") -> "Iterator[list[Reply]]":
    """Yield pages of search results, with the year and then without, as it may be off by one."""
    for asked_year in dict.fromkeys([year, None]):
        for page in range(1, _MOST_PAGES + 1):
            reply = tmdb.search(name, asked_year, page)
            yield reply["films"]
            if page >= reply["n_pages"]:
                break


def _doubt(name: str, year: int | None, film: "Reply", equals: "list[Reply]") -> str | None:
    if len(equals) > 1:
        return f"{len(equals)} films fit equally well."
    if _similarity(name, film) < 1:
        return "The titles differ."
    if year and not film["year"]:
        return "TMDB has no year for it."
    if match_score(name, year, film) < _BEYOND_DOUBT:
        return "The years differ by more than one."
    return None


def _row(
    status: str, reason: str | None, film: "Reply | None" = None, score: float | None = None
) -> dict[str, Any]:
    return {
        "status": status,
        "reason": reason,
        "tmdb_id": film and film["id"],
        "tmdb_title": film and film["titles"][0],
        "tmdb_year": film and film["year"],
        "score": score,
    }


def tmdb_settings(study: Study, part: Part) -> Need[TmdbSpec] | None:
    tmdb = study.dataset.tmdb
    return Given("tmdb", tmdb, tmdb.what_is_fetched) if tmdb else None


@step(TMDB_MATCHES, "data", only_if(lambda study: study.dataset.tmdb), version="1")
def tmdb_matches(
    spec: Annotated[TmdbSpec, tmdb_settings], items: Items, home: InHome, progress: Reporter
) -> pl.DataFrame:
    from crs_assets.data.tmdb_client import open_tmdb

    with open_tmdb(spec, home) as tmdb:
        return match_catalog(items, tmdb, progress)
