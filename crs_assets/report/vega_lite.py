"""Reads and rewrites Vega-Lite specifications, which are plain dictionaries."""

from collections.abc import Callable, Iterator
from copy import deepcopy
from typing import Any

Spec = dict[str, Any]
_GROUPS = ("hconcat", "vconcat", "concat")


def nodes(spec: Spec) -> Iterator[Spec]:
    """Yield a specification and all its panels and layers."""
    yield spec
    inner = [each for key in (*_GROUPS, "layer") for each in spec.get(key, ())]
    for child in [*inner, *([spec["spec"]] if "spec" in spec else [])]:
        yield from nodes(child)


def encodings(spec: Spec, *channels: str) -> list[Spec]:
    """List the encodings that show a field, in these channels or by default in all."""
    return [
        encoding
        for node in nodes(spec)
        for channel, encoding in node.get("encoding", {}).items()
        if isinstance(encoding, dict) and "field" in encoding and channel in (channels or [channel])
    ]


def values_of(spec: Spec, field: str) -> list[Any]:
    """List a field's distinct values in a specification's data, without null."""
    rows = (row for node in nodes(spec) for row in node.get("data", {}).get("values", ()))
    return list(dict.fromkeys(row[field] for row in rows if row.get(field) is not None))


def mark_of(layer: Spec) -> str | None:
    mark = layer.get("mark")
    return str(mark["type"]) if isinstance(mark, dict) else mark


def renamed(spec: Spec, rename: Callable[[str, Any], Any]) -> Spec:
    """Copy a specification with `rename(field, value)` for each value, in its scales too."""
    spec = deepcopy(spec)
    for node in nodes(spec):
        if rows := node.get("data", {}).get("values"):
            node["data"] = {"values": [{k: rename(k, v) for k, v in row.items()} for row in rows]}
    facets = [node["facet"] for node in nodes(spec) if "field" in node.get("facet", {})]
    for encoding in {id(each): each for each in [*encodings(spec), *facets]}.values():
        field, scale = encoding["field"], encoding.get("scale") or {}
        if isinstance(encoding.get("sort"), list):
            encoding["sort"] = [rename(field, value) for value in encoding["sort"]]
        if isinstance(scale.get("domain"), list):
            encoding["scale"] = scale | {"domain": [rename(field, v) for v in scale["domain"]]}
    return spec


def panels_of(spec: Spec) -> list[Spec]:
    """Split a figure into its panels. Each is a copy that holds its own data."""
    spec = {key: value for key, value in spec.items() if key not in ("$schema", "config")}
    if "facet" in spec:
        children, is_shared = _facets(spec), True
    elif group := next((key for key in _GROUPS if key in spec), None):
        data = {"data": spec["data"]} if "data" in spec else {}
        children, is_shared = [data | child for child in spec[group]], False
    else:
        return [deepcopy(spec)]
    panels = [panel for child in children for panel in panels_of(child)]
    resolution = spec.get("resolve", {}).get("scale", {}).get("y")
    if resolution == "shared" or (is_shared and not resolution):
        _share_vertical_scale(panels)
    return panels


def _facets(spec: Spec) -> list[Spec]:
    facet = spec["facet"]
    field, rows = facet.get("column", facet)["field"], spec["data"]["values"]
    return [
        spec["spec"]
        | {"title": str(value), "data": {"values": [row for row in rows if row[field] == value]}}
        for value in dict.fromkeys(row[field] for row in rows)
    ]


def _share_vertical_scale(panels: list[Spec]) -> None:
    whole = {"concat": panels}
    numbers = [y for y in encodings(whole, "y", "y2") if y.get("type") != "nominal"]
    if values := [value for y in numbers for value in values_of(whole, y["field"])]:
        for y in (y for y in encodings(whole, "y") if y.get("type") == "quantitative"):
            domain = {"unionWith": [min(values), max(values)]}
            y["scale"] = {"domain": domain, "nice": True} | y.get("scale", {})


def title_of(panel: Spec) -> str:
    title = panel.get("title") or ""
    return str(title["text"] if isinstance(title, dict) else title)
