"""Writes the pages of the API reference, which Sphinx fills from the docstrings of public names."""

import inspect
import re
import textwrap
from collections.abc import Iterator, Sequence
from functools import cached_property
from importlib import import_module
from pathlib import Path
from pkgutil import resolve_name

from sphinx.ext.autodoc.mock import mock
from sphinx.pycode import ModuleAnalyzer

from scripts.manual.pages import CHECKOUT

_NAMES_FOR_COMPONENTS = CHECKOUT / "docs/reference/python.md"
_RETURNED = {
    "Results": (
        "library.running.RunResult",
        "library.comparison.Comparison",
        "library.systems_table.SystemsTable",
        "library.figure.PaperFigure",
        "library.evaluation.Evaluation",
        "library.planning.CostEstimate",
        "library.planning.Prompts",
        "library.bundle.Bundle",
    ),
    "Handles": (
        "recommenders.handles.LanguageModelHandle",
        "llm.forms.ModelReply",
        "llm.forms.ToolCall",
        "recommenders.handles.RecommenderHandle",
    ),
    "Errors": ("errors.CrsError", "errors.RunFailed", "errors.CallFailed"),
}
"""The classes that a study's methods return or raise, beside `InputError`."""
_INTERNAL_MEMBERS = "print, printed, exit_status"


def api_pages() -> dict[Path, str]:
    with mock(["torch"]):
        pages = {
            "studies": _page("Studies", _studies()),
            "components": _page("Components", _components()),
            "pipelines": _page("Pipelines", _exported("crs_assets.pipelines")),
            "definitions": _page("Dagster definitions", _exported("crs_assets.definitions")),
        }
    return {Path(f"api/{name}.rst"): text for name, text in pages.items()}


def _page(title: str, blocks: Iterator[str]) -> str:
    return "\n\n".join([_heading(title, "="), *blocks]) + "\n"


def _heading(title: str, rule: str = "-") -> str:
    return f"{title}\n{rule * len(title)}"


def _studies() -> Iterator[str]:
    yield _entry("crs_assets.open_study")
    yield _entry("crs_assets.library.study.OpenStudy")
    for title, names in _RETURNED.items():
        yield _heading(title)
        yield from (_entry(f"crs_assets.{name}") for name in names)


def _exported(module: str) -> Iterator[str]:
    yield f"Import these from ``{module}``."
    # Functions first, since they are the way in.
    for name in sorted(import_module(module).__all__, key=lambda name: name[0].isupper()):
        yield _entry(f"{module}.{name}")


def _components() -> Iterator[str]:
    """Follow the page that says which names and members later releases keep."""
    yield "Import these from ``crs_assets.components``, and contracts from ``crs_assets.testing``."
    for line in _NAMES_FOR_COMPONENTS.read_text().splitlines():
        if line.startswith("## "):
            yield _heading(line.removeprefix("## "))
        elif line.startswith("| `"):
            cells = [re.findall(r"`(\w+)[`(]", cell) for cell in line.split(" | ")]
            for name in cells[0]:
                is_contract = name in import_module("crs_assets.testing").__all__
                module = "crs_assets.testing" if is_contract else "crs_assets.components"
                yield _entry(f"{module}.{name}", cells[2] if len(cells) > 2 else [])
    yield _entry("crs_assets.testing.contract.Contract", ["component", "settings", "dataset"])


def _entry(path: str, members: Sequence[str] | None = None) -> str:
    """Write the directive for a name. A class shows these members, or else all its public ones."""
    found = resolve_name(path)
    if inspect.isfunction(found):
        return f".. autofunction:: {path}"
    if not inspect.isclass(found):
        return _constant(path)
    # A constructor is shown only if users call it, and then the docstring has its arguments.
    directive = f".. autoclass:: {path}" + ("" if "Args:" in (found.__doc__ or "") else "()")
    if members is None:
        options = ":members:", ":undoc-members:", f":exclude-members: {_INTERNAL_MEMBERS}"
        return "\n   ".join([directive, *options])
    return "\n\n   ".join([directive, *_members(found, [*members, "__call__"])])


def _members(owner: type, names: Sequence[str]) -> Iterator[str]:
    """Write a directive for each of these names that is a member of the class, or is inherited."""
    fields = {name for base in owner.__mro__ for name in inspect.get_annotations(base)}
    for name in names:
        member = inspect.getattr_static(owner, name, None)
        if inspect.isfunction(member):
            yield f".. automethod:: {name}"
        elif isinstance(member, property | cached_property):
            yield f".. autoproperty:: {name}"
        elif name in fields:
            yield f".. autoattribute:: {name}\n      :no-value:"


def _constant(path: str) -> str:
    """Document a constant or a type by the docstring below its definition."""
    public, _, name = path.rpartition(".")
    homes = import_module(public)._NAMES_BY_MODULE
    module = next(f"crs_assets.{module}" for module, names in homes.items() if name in names)
    docstring = "\n".join(ModuleAnalyzer.for_module(module).find_attr_docs().get(("", name), ()))
    if not docstring:
        raise SystemExit(f"{module}.{name} is public, and has no docstring.")
    return f".. py:data:: {name}\n   :module: {public}\n\n{textwrap.indent(docstring, '   ')}"
