"""The key `written_as`: a form such as "{artist} - {title}", in which every item is written.

A field is only a name that is looked up. Python's own formatting would run what follows a dot.
"""

import re
from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import PlainValidator

from crs_assets.catalog.titles import collapse_whitespace
from crs_assets.core.readers.files import field_name

_FIELD = re.compile(r"\{([^{}]*)\}")
_FIELD_WITH_ITS_MARKS = re.compile(r"""([(\["“《]?\{[^{}]*\}[)\]"”》]?)""")
_LONGEST = 200


def fields_in(form: str) -> dict[str, str]:
    """Give each field of a form as it is written there, by its normal name."""
    return {field_name(name): name for name in _FIELD.findall(form)}


def filled_in(form: str, values: Mapping[str, str]) -> str:
    """Write one item. An empty field is left out, with its brackets and what joins it on."""
    pieces = _FIELD_WITH_ITS_MARKS.split(form)
    names = {at: next(iter(fields_in(pieces[at]))) for at in range(1, len(pieces), 2)}
    title_at = next(at for at, name in names.items() if name == "title")
    for at in (at for at, name in names.items() if not values[name]):
        pieces[at] = pieces[at + 1 if at < title_at else at - 1] = ""
    if _open_brackets(kept := "".join(pieces)) != _open_brackets(form):
        return values["title"]
    return collapse_whitespace(_FIELD.sub(lambda field: values[field_name(field[1])], kept))


def _open_brackets(form: str) -> int:
    return sum(map(form.count, "([")) - sum(map(form.count, ")]"))


def _form(value: Any) -> str:
    if not isinstance(value, str) or len(value) > _LONGEST or "title" not in fields_in(value):
        raise ValueError(
            'must be a short text in quotes with {title}, such as "{artist} - {title}"'
        )
    if re.search("[{}]", _FIELD.sub("", value)):
        raise ValueError("each brace must enclose the name of a column, as in {artist}")
    return str(value)


WrittenAs = Annotated[str, PlainValidator(_form)]
