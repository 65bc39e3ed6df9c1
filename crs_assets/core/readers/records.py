"""Reads a user's own table, in any of the usual formats, into records."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path
from typing import Any

from crs_assets.core.readers import files as reading
from crs_assets.core.readers.files import LONGEST_FIELD, Row, Tokens, field_name
from crs_assets.core.readers.layouts import Layout
from crs_assets.core.readers.printed_lists import Shortened, printed_list
from crs_assets.core.readers.spreadsheets import unguarded
from crs_assets.core.readers.typed_tables import Rounded, parquet_rows, saved_dataset_rows
from crs_assets.errors import InputError

_WHOLE_WITH_DECIMALS = re.compile(r"(\d+)[.,]0+")
_ROUNDED_BY_A_SPREADSHEET = re.compile(r"\d([.,]\d*)?[Ee]\+\d+")
_WITH_THOUSANDS = re.compile(r"[1-9]\d{0,2}((,\d{3})+|\.000)")
_LIST_OF_TEXTS = re.compile(r"""\s*\[\s*['"\]]""")
NO_VALUE = {"", "-", "na", "n/a", "#n/a", "nan", "null", "none", "\\n"}
_LARGEST_EXACT_FLOAT = 2**53
_PACKED = (b"PK\x03\x04", b"\xd0\xcf", b"PAR1", b"\xfd7zXZ", b"BZh9", b"\x04\x22\x4d\x18")
_A_DATE = re.compile(
    r"(?:(?:\w{1,2}|[A-Za-z]+)[-/., ]+){0,2}(\d{4})"
    r"(?:(?:[-/.]\d\d?){0,2}|[01]\d[0-3]\d| ?[年년][\d 月日월일]*)(?:[ T]\d.*)?"
)


@dataclass(frozen=True)
class Record:
    """One row of a user's file, with its place for error messages.

    Each getter takes the names that a field may have, and gives None or [] if it is absent.
    """

    place: str
    fields: Mapping[str, Any]
    written_names: Mapping[str, str] = field(default_factory=dict)
    """The name, as the file spells it, of each field that `columns` does not map."""

    @classmethod
    def of(cls, place: str, written: Mapping[str, Any]) -> "Record":
        names = {field_name(name): name for name in written}
        record = cls(place, {key: written[name] for key, name in names.items()}, names)
        if len(record.fields) < len(written):
            raise record.error("two of its keys differ only in case or spacing. Keep one.")
        return record

    def renamed(self, columns: Mapping[str, str]) -> "Record":
        """Rename a record's fields. `columns` maps each of our names to the file's name for it."""
        if not columns:
            return self
        theirs = {field_name(ours): field_name(name) for ours, name in columns.items()}
        kept = {name: value for name, value in self.fields.items() if name not in theirs}
        moved = {ours: self.fields[name] for ours, name in theirs.items() if name in self.fields}
        own_names = kept.keys() - theirs.values()
        unmapped = {key: name for key, name in self.written_names.items() if key in own_names}
        return Record(self.place, kept | moved, unmapped)

    def error(self, problem: str) -> InputError:
        return InputError(f"{self.place}: {problem}")

    def has(self, *names: str) -> bool:
        return not self.fields.keys().isdisjoint(map(field_name, names))

    def value(self, *names: str) -> Any:
        value = None
        for name in names:
            if (value := self.fields.get(field_name(name))) is not None:
                break
        if isinstance(value, str) and len(value) > LONGEST_FIELD:
            raise self.error(f"`{names[0]}` is longer than 1 MB, which is the limit.")
        return None if isinstance(value, float) and math.isnan(value) else value

    def text(self, *names: str) -> str | None:
        value = self.value(*names)
        if isinstance(value, dict | list | bytes):
            raise self.error(f"`{names[0]}` must be text.")
        return None if value is None else str(value).replace("\r\n", "\n")

    def joined(self, name: str, separator: str) -> str:
        """Read a field that holds text or a list of texts, such as paragraphs, as one text."""
        value = self.value(name)
        # Text such as "[1984]" or "[...]" only looks like a list.
        may_be_printed = isinstance(value, str) and _LIST_OF_TEXTS.match(value)
        entries = self._printed(value, name) if may_be_printed else value
        if isinstance(entries, list):
            return separator.join(self.texts(name))
        return (self.text(name) or "").strip()

    def id(self, *names: str) -> str:
        if not (found := self._as_id(self.value(*names), names[0])):
            raise self.error(f"`{names[0]}` is missing. Add it.")
        return found

    def ids(self, *names: str) -> list[str]:
        entries = (self._as_id(entry, names[0]) for entry in self._entries(names))
        return list(filter(None, entries))

    def texts(self, *names: str, keeps_empty: bool = False) -> list[str]:
        entries = self._entries(names)
        if any(isinstance(entry, dict | list) for entry in entries):
            raise self.error(f"`{names[0]}` must be a list of names.")
        texts = (
            "" if entry is None else str(entry).replace("\xa0", " ").strip() for entry in entries
        )
        return [text for text in texts if text or keeps_empty]

    def number(self, *names: str, may_be_infinite: bool = False) -> float | None:
        if (written := (self.text(*names) or "").strip()).lower() in NO_VALUE:
            return None
        if re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", written):
            raise self.error(
                f"`{names[0]}` is {written}, which can be read in two ways. Use a dot."
            )
        with suppress(ValueError):
            number = float(written.replace(",", "."))
            if math.isfinite(number) or (may_be_infinite and math.isinf(number)):
                return number
        raise self.error(f"`{names[0]}` is '{written[:40]}', but must be a number.")

    def whole_number(self, *names: str) -> int | None:
        number = self.number(*names)
        if number is not None and not (number.is_integer() and abs(number) < 2**31):
            raise self.error(f"`{names[0]}` is {number:g}, but must be a whole number.")
        return None if number is None else int(number)

    def year(self, *names: str) -> int | None:
        """Read a year, or that of a date such as 1995-10-30, 30 Oct 1995 or 1995年10月."""
        date = _A_DATE.fullmatch((self.text(*names) or "").strip())
        return int(date[1]) if date else self.whole_number(*names)

    def records(self, *names: str) -> list["Record"]:
        entries = self._entries(names)
        if not all(isinstance(entry, dict) for entry in entries):
            raise self.error(f"`{names[0]}` must be a list of objects.")
        return [Record.of(self.place, entry) for entry in entries]

    def _entries(self, names: Sequence[str]) -> list[Any]:
        """Read a field as a list: as a program prints one, or split at "|", ";" or ","."""
        value = self.value(*names)
        if not isinstance(value, str):
            return [] if value is None else value if isinstance(value, list) else [value]
        if not (cell := value.strip()).startswith("["):
            by_default = None if isinstance(value, Tokens) else "|"
            return cell.split(next((m for m in "|;," if m in cell), by_default)) if cell else []
        if (entries := self._printed(cell, names[0])) is None:
            raise self.error(f'`{names[0]}` is not a whole list. Write it as ["a", "b"] or as a|b.')
        return entries

    def _printed(self, cell: str, name: str) -> list[Any] | None:
        try:
            return printed_list(cell)
        except Shortened:
            raise self.error(
                f"`{name}` has `...` in place of some entries, as NumPy prints a long list. Save "
                "the table again as JSON Lines or Parquet."
            ) from None

    def _as_id(self, value: Any, name: str) -> str:
        """Normalise an id: 7, 7.0 and "7" are one id, but "007" is another."""
        if type(value) is str and value.isalnum():  # Most ids, and none that needs a check.
            return value
        if isinstance(value, bool) or not isinstance(value, str | int | float | Decimal | None):
            raise self.error(f"`{name}` has {str(value)[:40]}, but an id is a number or text.")
        written = "" if value is None else str(value).strip()
        is_inexact = isinstance(value, float) and abs(value) >= _LARGEST_EXACT_FLOAT
        if is_inexact or isinstance(value, Rounded) or _ROUNDED_BY_A_SPREADSHEET.fullmatch(written):
            raise self.error(f"the id {written} has lost its last digits. Save ids as text.")
        if isinstance(value, str) and _WITH_THOUSANDS.fullmatch(written):
            raise self.error(f"the id {written} can be read in two ways. Write it without a mark.")
        return whole[1] if (whole := _WHOLE_WITH_DECIMALS.fullmatch(written)) else written


def read_records(
    path: Path,
    required: Sequence[Sequence[str]],
    columns: Mapping[str, str] | None = None,
    layout: Layout | None = None,
    id_names: Sequence[str] = (),
    may_lack: Sequence[str] = (),
) -> Iterator[Record]:
    """Read a file's records, in the format that its content shows.

    `required` has the names that each necessary field may have. Some records, but not all, may lack
    the one whose names are `may_lack`. `columns` gives the file's own names for some fields, where
    a study can set those. `layout` reads the file if it has no header. With `id_names`, the file
    may be a JSON object whose keys are the ids. In a table with types, the row stands for the line.
    """
    cure = "" if columns is None else " `columns` in the study can map other names to ours."
    columns = columns or {}
    in_header = [[*(columns[n] for n in names if n in columns), *names] for names in required]
    unseen, has_lacked, has_had = dict(columns), None, False
    for line, fields in _rows(path, in_header, layout, cure):
        for written in _records_in(f"{path}:{line}", fields, in_header, id_names):
            unseen = {ours: theirs for ours, theirs in unseen.items() if not written.has(theirs)}
            record = written.renamed(columns)
            for names in (names for names in required if not record.has(*names)):
                name = columns.get(names[0], names[0])
                lack = record.error(f"the record lacks the field `{name}`. Add it.{cure}")
                if names != may_lack:
                    raise lack
                has_lacked = has_lacked or lack
            has_had = has_had or record.has(*may_lack)
            yield record
    if has_lacked and not has_had:
        raise has_lacked
    for ours, theirs in unseen.items():
        raise InputError(f"{path}: it has no field `{theirs}`, which `columns` gives for `{ours}`.")


def _records_in(
    place: str, fields: dict[str, Any], required: Sequence[Sequence[str]], id_names: Sequence[str]
) -> Iterator[Record]:
    """Yield a row as one record or, if it is a JSON object of objects, each record in it."""
    if not (id_names and fields and all(isinstance(each, dict) for each in fields.values())):
        yield Record.of(place, fields)
        return
    keys = set(map(field_name, fields))
    if all(keys.intersection(map(field_name, names)) for names in required):
        # As pandas writes a table by default: {column: {row: value}}.
        rows = dict.fromkeys(row for column in fields.values() for row in column)
        fields = {row: {name: cells.get(row) for name, cells in fields.items()} for row in rows}
    name = "id" if "id" in id_names else id_names[0]
    for key, entry in fields.items():
        record = Record.of(f"{place}, at '{key[:80]}'", entry)
        yield record if record.has(*id_names) else Record.of(record.place, {name: key} | entry)


def _rows(
    path: Path, required: Sequence[Sequence[str]], layout: Layout | None, cure: str
) -> Iterable[Row]:
    if path.is_dir():
        return saved_dataset_rows(path)
    with path.open("rb") as file:
        if file.read(4) == b"PAR1":
            return parquet_rows(path)
    content = reading.read_bytes(path)
    if content.startswith(_PACKED) or content[257:262] == b"ustar":
        raise InputError(f"{path} is a workbook or an archive. Save it as CSV, or unpack it.")
    text = reading.as_text(content, path)
    is_json = re.match(r"\s*(\[\s*)?[{\]]", text) or reading.suffix_of(path) in (".json", ".jsonl")
    has_header = not is_json and reading.find_header(text, required)
    if layout and not has_header and (rows := layout(text, path)) is not None:
        return rows
    if is_json:
        return reading.json_rows(text, path)
    table = reading.table_rows(text, path, required, cure)
    return ((line, {name: unguarded(cell) for name, cell in row.items()}) for line, row in table)
