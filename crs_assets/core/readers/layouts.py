"""Reads the tables that have no header: MovieLens's catalogues, and the field's runs.

Each reader returns None for a text in another layout.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import pairwise
from pathlib import Path

from crs_assets.core.readers.files import Row, json_rows, suffix_of
from crs_assets.errors import InputError

Layout = Callable[[str, Path], list[Row] | None]

MOVIELENS_BLANK = "(no genres listed)"
"""What MovieLens writes for an empty list."""
_GENRES_OF_100K = (
    *("Action", "Adventure", "Animation", "Children's", "Comedy", "Crime", "Documentary", "Drama"),
    *("Fantasy", "Film-Noir", "Horror", "Musical", "Mystery", "Romance", "Sci-Fi", "Thriller"),
    *("War", "Western"),
)
_TREC_FIELDS = ("dialogue_id", "q0", "item_id", "rank", "score", "tag")
_SHORT_RUN = re.compile(r"\s*\S+[ \t]+\S+([ \t]+-?[\d.]+(e[-+]?\d+)?){1,2}[ \t]*(\r|\n|$)")


def movielens_rows(text: str, path: Path) -> list[Row] | None:
    """Read `movies.dat` of MovieLens-1M and -10M, or `u.item` of MovieLens-100K."""
    if re.match(r"\s*\d+::", text):
        rows = _split(text, path, "::", 3, "a line of movies.dat is `id::title::genres`")
        return [
            (n, {"id": id, "title": title, "genres": genres}) for n, (id, title, genres) in rows
        ]
    if re.match(r"\s*\d+\|.*(\|[01]){19}\s", text + "\n"):
        return [
            (n, {"id": row[0], "title": row[1], "year": row[2], "genres": _flagged(row[6:])})
            for n, row in _split(text, path, "|", 24, "a line of u.item has 24 fields")
        ]
    return None


def run_rows(text: str, path: Path) -> list[Row] | None:
    """Read a run as TREC, MS MARCO or ranx writes one, with a row for each item."""
    if re.match(r'\s*\{\s*"[^"]*"\s*:\s*[{\[]', text):
        return _nested_rows(text, path)
    if re.match(r"\s*\S+\s+[Qq]0\s", text) or re.match(r"\s*\S+\s+0([ \t]+\S+){4}", text):
        return _trec_rows(text, path)
    if start := _SHORT_RUN.match(text):
        return _short_rows(text, path, len(start[0].split()))
    return _trec_rows(text, path) if suffix_of(path) in (".trec", ".run", ".res") else None


def _flagged(flags: list[str]) -> list[str]:
    return [genre for genre, flag in zip(_GENRES_OF_100K, flags, strict=True) if flag == "1"]


def _split(
    text: str, path: Path, separator: str | None, n_fields: int, rule: str
) -> Iterator[tuple[int, list[str]]]:
    for number, line in enumerate(re.split(r"\r\n?|\n", text), 1):
        if line.strip():
            if len(fields := line.strip().split(separator)) != n_fields:
                raise InputError(f"{path}:{number}: {rule}.")
            yield number, fields


def _trec_rows(text: str, path: Path) -> list[Row]:
    rule = "a TREC line is `case Q0 item rank score name`"
    rows = _split(text, path, None, len(_TREC_FIELDS), rule)
    return [(number, dict(zip(_TREC_FIELDS, fields, strict=True))) for number, fields in rows]


def _short_rows(text: str, path: Path, n_fields: int) -> list[Row]:
    names = ["dialogue_id", "item_id", "rank", "score"][:n_fields]
    rule = f"each line must be like the first, `{' '.join(names)}`"
    rows = list(_split(text, path, None, n_fields, rule))
    if not _are_ranks([fields for _, fields in rows]):
        raise InputError(
            f"{path}:1: the third field does not look like a rank. Add a first line that names "
            "the columns, with tabs between them: dialogue_id, item_id, and rank or score."
        )
    return [(number, dict(zip(names, fields, strict=True))) for number, fields in rows]


def _are_ranks(rows: list[list[str]]) -> bool:
    """Whether the third column holds ranks, which count up from 0 or 1, and not scores."""
    ranks: dict[str, list[int]] = defaultdict(list)
    for case, _, rank, *_ in rows:
        ranks[case].append(int(rank) if rank.isdecimal() else -1)
    counts_up = all(
        min(own) in (0, 1) and sorted(own) == list(range(min(own), min(own) + len(own)))
        for own in ranks.values()
    )
    steps = [later - earlier for own in ranks.values() for earlier, later in pairwise(own)]
    return counts_up and max(steps, default=1) > 0


def _nested_rows(text: str, path: Path) -> list[Row] | None:
    """Read `{case: {item: score}}` or `{case: [item, …]}`. Any other shape gives None."""
    objects = list(json_rows(text, path))
    line, run = objects[0]
    if len(objects) > 1 or not all(isinstance(items, dict | list) for items in run.values()):
        return None
    rows: list[Row] = []
    for case, items in run.items():
        if isinstance(items, list) or not items:
            rows.append((line, {"dialogue_id": case, "item_ids": list(items)}))
        else:
            scored = ({"item_id": item, "score": score} for item, score in items.items())
            rows += [(line, {"dialogue_id": case, **each}) for each in scored]
    return rows
