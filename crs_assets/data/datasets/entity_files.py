"""Reads the field's catalogues: `entity2id.json`, and the films among those in `item_ids.json`."""

import json
import re
from collections import Counter
from pathlib import Path
from urllib.parse import unquote

from crs_assets.catalog.titles import collapse_whitespace
from crs_assets.core.readers.files import json_file, read_text
from crs_assets.errors import InputError
from crs_assets.text.nearest_names import name_key

_ADDRESS = re.compile(r"<https?://dbpedia\.org/resource/(.+)>")
_QUALIFIED = re.compile(r"(.+) \(([^()]*)\)")


def entity_names(path: Path) -> dict[str, str]:
    """Read each entity's name or DBpedia address, by its id."""
    ids = json_file(path)
    if not ids or not all(map(_is_id, ids.values())):
        raise InputError(
            f"{path}: it must map each entity's name to its id, as entity2id.json does."
        )
    return {str(entity): name for name, entity in ids.items()}


def film_titles(entities: Path, items: Path, merges_namesakes: bool = False) -> dict[str, str]:
    """Read each film's title, by its id. Merged namesakes get one title, which has no year."""
    names, films = entity_names(entities), _item_ids(items)
    for film in (film for film in films if film not in names):
        raise InputError(f"{items}: it has the id {film[:40]}, which {entities.name} lacks.")
    whole = {film: _written_out(names[film]) for film in films}
    if merges_namesakes:
        first: dict[str, str] = {}
        return {f: first.setdefault(name_key(names[f]), _split(whole[f])[0]) for f in films}
    short = {film: _with_year(title) for film, title in whole.items()}
    counts = Counter(short.values())
    return {film: title if counts[title] == 1 else whole[film] for film, title in short.items()}


def _item_ids(path: Path) -> list[str]:
    try:
        ids = json.loads(read_text(path))
    except (ValueError, RecursionError):
        ids = None
    if not (ids and isinstance(ids, list) and all(map(_is_id, ids))):
        raise InputError(f"{path}: it must be a JSON list of the films' ids, as item_ids.json is.")
    return list(map(str, ids))


def _is_id(value: object) -> bool:
    return type(value) in (int, str)


def _written_out(name: str) -> str:
    address = _ADDRESS.fullmatch(name)
    return collapse_whitespace(unquote(address[1]).replace("_", " ") if address else name)


def _split(title: str) -> tuple[str, str]:
    """Split a title from the words in its last brackets, as in 'Joker (2019 film)'."""
    found = _QUALIFIED.fullmatch(title)
    return (found[1], found[2]) if found else (title, "")


def _with_year(title: str) -> str:
    name, qualifier = _split(title)
    year = re.match(r"\d{4}\b", qualifier)
    return f"{name} ({year[0]})" if year else name
