"""Components from outside this package: a user's `module:Class`, or a package's entry point."""

import re
import sys
from functools import cache
from inspect import isabstract, isclass
from pathlib import Path
from typing import Any, Generic, TypeVar, cast

from crs_assets.core.settings.entry_points import installed, installed_names
from crs_assets.core.settings.fields import plugin_named
from crs_assets.core.settings.plugins import OWN_PACKAGE, Plugin, UserModule
from crs_assets.errors import InputError, suggestion
from crs_assets.study.components.component import Component, Registry

Kind = TypeVar("Kind", bound=Component)


def is_import_path(name: str) -> bool:
    return ":" in name


def as_name(written: object) -> str:
    """Lower the case of a component's name. An import path keeps its case, and its folder."""
    return written if isinstance(written, str) and is_import_path(written) else str(written).lower()


class OpenRegistry(Registry[type[Kind]], Generic[Kind]):
    """A registry to which users add. As a mapping, it holds only the built-in components.

    `outside` maps each group of entry points to the base class of what it may offer.
    """

    def __init__(self, *arguments: Any, outside: dict[str, type[Component]], **others: Any) -> None:
        super().__init__(*arguments, **others)
        self._outside = outside

    def known_name(self, written: object) -> str:
        """Check a name. An import path is returned as it is, so that it keeps its folder."""
        self.named(written)
        return written if isinstance(written, str) and is_import_path(written) else str(written)

    @property
    def installed_names(self) -> list[str]:
        return installed_names(list(self._outside))

    def named(self, written: object) -> type[Kind]:
        """Find a built-in, installed or user's component, or raise a ValueError that says why."""
        groups, name = list(self._outside), str(written)
        if is_import_path(name):
            plugin: Plugin | None = plugin_named(written)
        else:
            plugin = installed(name, groups, is_built_in=name in self)
        if plugin:
            return cast(type[Kind], _loaded(plugin, tuple(self._outside.values())))
        if name not in self:
            hint = suggestion(name, [*self, *self.installed_names])
            raise ValueError(f"'{name}' is not known. {hint}")
        return self[name]


def _loaded(plugin: Plugin, bases: tuple[type[Component], ...]) -> Any:
    try:
        found = plugin.load_defined(isclass, "class")
    except InputError as error:
        raise ValueError(str(error)) from None
    if not issubclass(found, bases):
        wanted = " or ".join(base.__name__ for base in bases)
        cure = ". For a plain class, write `python`, and name it as `class`"
        hint = cure if hasattr(found, "rank") else ""
        raise ValueError(f"{plugin} must be a subclass of {wanted}, in crs_assets.components{hint}")
    if isabstract(found):
        raise ValueError(f"{plugin} needs a method `{min(found.__abstractmethods__)}`. Add it")
    return _marked(found, plugin, _version_of(found, plugin))


def _version_of(found: type[Component], plugin: Plugin) -> str:
    """Join the versions of a class and its bases. Code that declares none is known by its hash.

    A `version` speaks for all classes of its own top-level module, and for no others.
    """
    versions: dict[str, list[str]] = {}
    for each in (base for base in found.__mro__ if issubclass(base, Component)):
        declared = [str(vars(each)["version"])] if "version" in vars(each) else []
        versions.setdefault(each.__module__.partition(".")[0], []).extend(declared)
    # Only the nearest built-in version counts, as it does for the built-in class itself.
    del versions[OWN_PACKAGE][1:]
    return ", ".join(
        f"{top} {'/'.join(declared) or _module(top, plugin).code_version}"
        for top, declared in versions.items()
    )


def _module(top: str, plugin: Plugin) -> UserModule:
    if top == plugin.module.partition(".")[0]:
        return plugin
    module = sys.modules[top]
    return UserModule(top, Path(next(iter(getattr(module, "__path__", ())), module.__file__ or "")))


@cache
def _marked(found: type[Component], plugin: Plugin, version: str) -> type[Component]:
    """Subclass a user's component, so that it knows its source and has its whole version."""

    def reduced(component: Component, protocol: object) -> tuple[Any, ...]:
        return _empty, (plugin, version), component.__getstate__()

    marks = {"defined_by": plugin, "version": version, "__reduce_ex__": reduced}
    if hasattr(found, "runs_users_code"):
        marks["runs_users_code"] = True
    return type(found.__name__, (found,), {"__module__": found.__module__, **marks})


def _empty(plugin: Plugin, version: str) -> Component:
    """Make a user's component again in another process, which has not imported its module yet."""
    marked = _marked(plugin.load_defined(isclass, "class"), plugin, version)
    return marked.__new__(marked)


def kind_of(weights_name: str) -> str:
    """The component behind a name such as `ease.regularization5` or `my.nets:Net.width8`."""
    return re.split(r"\.(?![\w.]*:)", weights_name, maxsplit=1)[0]
