"""Code of the user's own that a study names: a module, or a class in one."""

import ast
import importlib
import re
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache
from importlib.machinery import PathFinder
from importlib.util import find_spec
from inspect import signature
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from crs_assets.core.storage.files import hash_of, hash_of_file
from crs_assets.core.tracebacks import keep_traceback
from crs_assets.errors import InputError, suggestion

OWN_PACKAGE = __name__.partition(".")[0]
FAILURES = (Exception, SystemExit)
"""The exceptions to catch from a user's code. Its `sys.exit` must not end the run as a success."""
_ABOUT_SCRIPTS = '. Put its `sys.exit` or `argparse` under `if __name__ == "__main__":`.'
_LIKE_A_PATH = re.compile(r"/?[\w.][\w./ -]{0,200}")
_loaded: dict[str, str] = {}
_tried: set[tuple[object, ...]] = set()
_may_import = ContextVar("may_import", default=True)


class Untrusted(Exception):
    """Raised in place of running a user's code, while an untrusted file is validated."""


@contextmanager
def importing_only_if(is_trusted: bool) -> Iterator[None]:
    token = _may_import.set(is_trusted)
    try:
        yield
    finally:
        _may_import.reset(token)


def source_of(module: str, folder: Path) -> Path:
    """Find the file or the folder of a module's top level, without running any of its code."""
    top = module.partition(".")[0]
    importlib.invalidate_caches()
    if not (spec := PathFinder.find_spec(top, [str(folder)]) or find_spec(top)):
        raise ValueError(f"there is no module '{top}' beside the study file, or installed")
    return Path(next(iter(spec.submodule_search_locations or ()), spec.origin or ""))


def _files_of(source: Path) -> list[Path]:
    return [source] if source.is_file() else sorted(source.rglob("*.py"))


def _is_library(path: Path) -> bool:
    return not {"site-packages", "dist-packages"}.isdisjoint(path.parts)


def _working_copies(name: str) -> list[Path]:
    """Find a top-level module on `sys.path` or in an editable package, without running it."""
    try:
        spec = None if name in sys.stdlib_module_names else find_spec(name)
    except (ImportError, ValueError):
        return []
    places = (spec.submodule_search_locations or [spec.origin or ""]) if spec else []
    paths = [Path(place).resolve() for place in places if place]
    return [path for path in paths if path.exists() and not _is_library(path)]


class _Imports(NamedTuple):
    names: frozenset[str] = frozenset()
    """The top-level modules that a file imports, also by `import_module`."""
    folders: tuple[str, ...] = ()
    """For a file that changes `sys.path`, its string literals that could name a folder."""


@cache
def _imports(path: Path, version: str) -> _Imports:
    """Find what one version of a file imports, even inside a function that has not run."""
    try:
        nodes = list(ast.walk(ast.parse(content := path.read_bytes())))
    except (SyntaxError, ValueError):
        return _Imports()  # Importing it gives the message.
    names = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    names += [n.module for n in nodes if isinstance(n, ast.ImportFrom) and n.module and not n.level]
    constants = (node.value for node in nodes if isinstance(node, ast.Constant))
    texts = [c for c in constants if isinstance(c, str) and _LIKE_A_PATH.fullmatch(c)]
    if b"import_module" in content or b"__import__" in content:
        names += [text for text in texts if text.partition(".")[0].isidentifier()]
    tops = frozenset(name.partition(".")[0] for name in names)
    return _Imports(tops, tuple(texts) if b"sys.path" in content else ())


@dataclass(frozen=True)
class UserModule:
    """A module that lies beside the study file, or is installed."""

    module: str
    source: Path
    """The file or the folder of the top-level module."""

    def __str__(self) -> str:
        return self.module

    @property
    def own_files(self) -> list[Path]:
        return _files_of(self.source)

    @property
    def files(self) -> list[Path]:
        """The plugin's source files, and those of all modules that it imports.

        Installed libraries are left out, unless they are installed from a working copy.
        """
        return [path for source in self._sources for path in _files_of(source)]

    @property
    def files_beside(self) -> dict[str, Path]:
        """The plugin's files that lie beside the study file, by their relative paths."""
        folder = self.source.parent
        files = [] if self.is_installed else self.files
        return {p.relative_to(folder).as_posix(): p for p in files if p.is_relative_to(folder)}

    @property
    def imported_names(self) -> set[str]:
        """The top-level modules that the plugin's files import, wherever in a file they do."""
        return {name for path in self.files for name in _imports(path, hash_of_file(path)).names}

    @property
    def is_installed(self) -> bool:
        return _is_library(self.source)

    @property
    def is_built_in(self) -> bool:
        return False

    @property
    def identity(self) -> str:
        """The plugin's name with a hash of its code, so that an edit makes its results stale."""
        return f"{self}@{self.code_version}"

    @property
    def code_version(self) -> str:
        return self._hash_of_code

    @property
    def _hash_of_code(self) -> str:
        return hash_of(list(map(hash_of_file, self.files)))[:16]

    @property
    def _version(self) -> str:
        return f"{self.source}@{self._hash_of_code}"

    @property
    def _sources(self) -> list[Path]:
        sources, folder = [self.source], self.source.parent
        for source in sources if not _is_library(self.source) else ():  # It grows as it is read.
            found = [_imports(path, hash_of_file(path)) for path in _files_of(source)]
            added = (source.parent / text for each in found for text in each.folders)
            places = [folder, *(place.resolve() for place in added if place.is_dir())]
            for name in sorted({name for each in found for name in each.names} - {OWN_PACKAGE}):
                near = [p for at in places for p in (at / f"{name}.py", at / name) if p.exists()]
                new = [p for p in near if not _is_library(p)] or _working_copies(name)
                sources += [p for p in dict.fromkeys(new) if p not in sources]
        return sources

    def imported(self) -> ModuleType:
        """Import the module, afresh if its code has changed since this process last did."""
        if not _may_import.get():
            raise Untrusted
        top, version = self.module.partition(".")[0], self._version
        if _loaded.get(top) != version and (top in _loaded or self._may_be_loaded_stale):
            tops = self._top_level_names
            for name in [name for name in sys.modules if name.partition(".")[0] in tops]:
                del sys.modules[name]
        _loaded[top] = version
        is_new = self.module not in sys.modules
        # Cached bytecode would miss an edit that keeps the size, within one second.
        sys.dont_write_bytecode, wrote_bytecode = True, sys.dont_write_bytecode
        sys.path.insert(0, folder := str(self.source.parent))
        try:
            module = importlib.import_module(self.module)
        except FAILURES as error:
            hint = _ABOUT_SCRIPTS if isinstance(error, SystemExit) else ""
            raise InputError(f"{self} cannot be imported. {self.describe(error)}{hint}") from None
        finally:
            # It may have added to `sys.path`, and so to its code, or have asked to be forgotten.
            if is_new and _loaded[top]:
                _loaded[top] = self._version
            sys.dont_write_bytecode = wrote_bytecode
            sys.path.remove(folder)
            if folder not in sys.path:  # Its functions may import its neighbours later.
                sys.path.append(folder)
        if not Path(module.__file__ or self.source).is_relative_to(self.source):
            raise InputError(f"Another module is already called '{self.module}'. Rename yours.")
        return module

    @property
    def _top_level_names(self) -> set[str]:
        return {self.module.partition(".")[0], *(s.stem for s in self._sources if _files_of(s))}

    @property
    def _may_be_loaded_stale(self) -> bool:
        """Whether the plugin may have been edited after it was imported, as in a notebook."""
        import psutil

        files = {getattr(sys.modules.get(name), "__file__", None) for name in self._top_level_names}
        if files.isdisjoint(map(str, self.files)):
            return False
        started = psutil.Process().create_time()
        return any(path.stat().st_ctime >= started for path in self.files)

    def forget(self) -> None:
        """Have the next import run the module's code again."""
        _loaded[self.module.partition(".")[0]] = ""

    def describe(self, error: BaseException) -> str:
        """Describe an error, with the last line of the user's own code through which it came.

        Its whole traceback is kept, for `crs run --traceback`.
        """
        frames = traceback.extract_tb(error.__traceback__)
        own = [frame for frame in frames if Path(frame.filename).is_relative_to(self.source)]
        place = f"{own[-1].filename}:{own[-1].lineno}: " if own else ""
        origin = f"{place}{type(error).__name__}"
        keep_traceback(origin, "".join(traceback.format_exception(error)))
        return f"{origin}: {error}"


@dataclass(frozen=True)
class Plugin(UserModule):
    """A class or a function of the user's own, named by its import path."""

    name: str
    method: str = field(default="rank", kw_only=True)
    """The method that the class must have."""

    @classmethod
    def find(cls, written: str, folder: Path) -> "Plugin":
        if not (parts := re.fullmatch(r"(\w+(?:\.\w+)*?)(?:\.py)?[:.](\w+)", written)):
            raise ValueError("must be an import path, such as my_module:MyRanker")
        if parts[1].startswith(f"{OWN_PACKAGE}."):
            return BuiltInPlugin.named(parts[1], parts[2])
        return cls(parts[1], source_of(parts[1], folder), parts[2])

    def __str__(self) -> str:
        return f"{self.module}:{self.name}"

    @property
    def files(self) -> list[Path]:
        # Only running it shows what it adds to `sys.path`.
        if (version := (self.source, *map(hash_of_file, self.own_files))) not in _tried:
            _tried.add(version)
            with suppress(InputError):
                self.imported()
        return super().files

    def load(self) -> Any:
        names = ("rank", "rank_batch") if self.method == "rank" else (self.method,)
        lack = f"class '{self.name}' with a method `{self.method}`"
        return self._defined(lambda value: any(hasattr(value, name) for name in names), lack)

    def takes(self, parameter: str) -> bool:
        """Whether the constructor has this parameter. True if the class cannot be loaded."""
        try:
            return parameter in signature(self.load()).parameters
        except InputError:
            return True

    def method_takes(self, parameter: str) -> bool:
        """Whether the class's method has this parameter. True if the class cannot be loaded."""
        try:
            return parameter in signature(getattr(self.load(), self.method)).parameters
        except InputError:
            return True

    def load_function(self) -> Any:
        return self._defined(callable, f"function '{self.name}'")

    def load_defined(self, fits: Callable[[Any], bool], what: str) -> Any:
        return self._defined(fits, f"{what} '{self.name}'")

    def _defined(self, fits: Callable[[Any], bool], described: str) -> Any:
        module = self.imported()
        found = {name: value for name, value in vars(module).items() if fits(value)}
        if self.name not in found:
            hint = suggestion(self.name, found)
            raise InputError(f"{module.__file__} has no {described}. {hint}")
        return found[self.name]


@dataclass(frozen=True)
class FittedClass(Plugin):
    """A user's class as its weights know it: by its `version` if it has one, else by its code."""

    @property
    def identity(self) -> str:
        with suppress(InputError):  # Its own cells report this.
            if isinstance(version := self._own_version, str | int | float):
                return f"{self}@version {version}"
        return super().identity

    @property
    def _own_version(self) -> object:
        """The declared `version`. One from another's base class does not speak for this code."""
        made = self.load()
        top = made.__module__.partition(".")[0]
        own = (base for base in made.__mro__ if base.__module__.partition(".")[0] == top)
        return next((vars(base)["version"] for base in own if "version" in vars(base)), None)


class BuiltInPlugin(Plugin):
    """A class of this package that a study names as it would the user's own."""

    @classmethod
    def named(cls, module: str, name: str) -> "BuiltInPlugin":
        try:
            return cls(module, Path(str(importlib.import_module(module).__file__)).parent, name)
        except ModuleNotFoundError:
            raise ValueError(f"there is no module '{module}'") from None

    @property
    def is_built_in(self) -> bool:
        return True

    @property
    def is_installed(self) -> bool:
        return True

    @property
    def identity(self) -> str:
        """The class's name with its declared `version`, as for any other built-in component."""
        try:
            return f"{self}@{self.load().version}"
        except InputError:
            return str(self)

    def imported(self) -> ModuleType:
        return importlib.import_module(self.module)

    def load(self) -> Any:
        # An untrusted pipeline may name a built-in system, and so no other class of the package.
        def is_a_system(value: Any) -> bool:
            marks = ("version", "takes_candidates") if self.method == "rank" else ("version",)
            return all(hasattr(value, name) for name in (self.method, *marks))

        return self._defined(is_a_system, f"built-in system '{self.name}'")
