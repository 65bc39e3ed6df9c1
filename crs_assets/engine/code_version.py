"""A hash of the code that an asset runs, so that nobody has to remember to raise a version."""

import inspect
import re
from collections.abc import Callable, Collection, Iterator
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any

from crs_assets.storage.files import hash_of, hash_of_file

_ROOT = Path(__file__).parents[2]
_ASSET_MODULES = "crs_assets.defs."
_WITHOUT_EFFECT = ("crs_assets.engine", "crs_assets.errors", "crs_assets.progress")
_IMPORT = re.compile(r"from (crs_assets[\w.]*) import (\([^)]*\)|.*)")


def code_version(build: Callable[..., Any], without: Collection[str] = ()) -> str:
    """Covers the function, the helpers beside it, and the library modules that these use.

    It does not follow imports into the modules `without`.
    """
    functions, modules = {build}, set(without)
    waiting = [build]
    while waiting:
        function = waiting.pop()
        for name in _names(function.__code__):
            used = function.__globals__.get(name)
            home = used.__name__ if inspect.ismodule(used) else getattr(used, "__module__", "")
            if not str(home).startswith(_ASSET_MODULES):
                _add_with_imports(str(home), modules)
            elif isinstance(used, FunctionType) and used not in functions:
                functions.add(used)
                waiting.append(used)
    sources = sorted(map(_source, functions))
    return hash_of([sources, _hashes(modules - set(without))])[:16]


def module_version(module: str) -> str:
    modules: set[str] = set()
    _add_with_imports(module, modules)
    return hash_of(_hashes(modules))[:16]


def _hashes(modules: set[str]) -> dict[str, str]:
    return {name: hash_of_file(_file(name)) for name in modules}


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def _add_with_imports(module: str, found: set[str]) -> None:
    if (
        module in found
        or not module.startswith("crs_assets.")
        or module.startswith(_WITHOUT_EFFECT)
    ):
        return
    if _file(module).is_file():
        found.add(module)
        for imported in _imports(module):
            _add_with_imports(imported, found)


@cache
def _imports(module: str) -> list[str]:
    """Read from the text, which finds imports inside functions too and loads nothing heavy."""
    return [
        candidate
        for package, names in _IMPORT.findall(_file(module).read_text(encoding="utf-8"))
        for candidate in (package, *(f"{package}.{name}" for name in re.findall(r"\w+", names)))
        if _file(candidate).is_file()
    ]


@cache
def _source(function: Callable[..., Any]) -> str:
    return inspect.getsource(function)


@cache
def _file(module: str) -> Path:
    return _ROOT / f"{module.replace('.', '/')}.py"
