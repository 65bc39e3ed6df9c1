"""Stand-ins for the values that OpenAI's strict mode refuses in a schema.

It answers 400 to a listed value with a double quote or a line break, such as the title
`"Crocodile" Dundee`. So the request lists `'Crocodile' Dundee`, and the reply is translated back.
"""

import copy
import json
import re
from dataclasses import dataclass
from typing import Any

from crs_assets.llm.schemas import parts_of

_REFUSED = re.compile(r'["\x00-\x1f]')
_JSON_STRING = re.compile(r'"(?:[^"\\]|\\.)*"')


@dataclass(frozen=True)
class StandIns:
    """A request's `response_format`, with the values that OpenAI refuses replaced."""

    response_format: dict[str, Any]
    originals: dict[str, str]
    """Each replaced value, by its stand-in. That is in lower case, as some servers change case."""

    def restored(self, text: str) -> str:
        """Put the original values back into a reply's JSON, which may be cut off."""
        return _JSON_STRING.sub(self._original, text) if self.originals else text

    def _original(self, string: re.Match[str]) -> str:
        try:
            return json.dumps(self.originals[json.loads(string[0]).lower()], ensure_ascii=False)
        except (KeyError, ValueError):
            return string[0]


def with_stand_ins(response_format: dict[str, Any]) -> StandIns:
    form = response_format["json_schema"]
    stand_ins = _stand_ins(form["schema"]) if form["strict"] else {}
    if not stand_ins:
        return StandIns(response_format, {})

    def replaced(value: Any) -> Any:
        return stand_ins.get(value, value) if isinstance(value, str) else value

    sent = copy.deepcopy(response_format)
    for part in parts_of(sent["json_schema"]["schema"]):
        if "enum" in part:
            part["enum"] = list(map(replaced, part["enum"]))
        if "const" in part:
            part["const"] = replaced(part["const"])
    return StandIns(sent, {stand_in.lower(): value for value, stand_in in stand_ins.items()})


def _stand_ins(schema: dict[str, Any]) -> dict[str, str]:
    """Choose a stand-in for each refused value, unlike any other value or field of the schema."""
    parts = list(parts_of(schema))
    listed = (value for part in parts for value in (*part.get("enum", ()), part.get("const")))
    values = dict.fromkeys(value for value in listed if isinstance(value, str))
    fields = (name for part in parts for name in part.get("properties", ()))
    taken, chosen = {text.lower() for text in (*values, *fields)}, {}
    for value in filter(_REFUSED.search, values):
        stand_in = _REFUSED.sub(" ", value.replace('"', "'"))
        while stand_in.lower() in taken:
            stand_in += "'"
        taken.add(stand_in.lower())
        chosen[value] = stand_in
    return chosen
