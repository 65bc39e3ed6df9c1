"""Loads the Dagster assets and checks of the modules that a study lists under `assets`."""

from collections.abc import Iterator, Mapping
from contextvars import ContextVar
from pathlib import Path
from types import ModuleType
from typing import Any

import dagster as dg

from crs_assets.core.builder import Builder
from crs_assets.core.graph import Graph
from crs_assets.core.settings.fields import folder_of
from crs_assets.core.settings.options import module_named
from crs_assets.core.settings.plugins import UserModule
from crs_assets.core.storage.files import hash_of, hash_of_file
from crs_assets.core.storage.watched_folders import WatchedFolder
from crs_assets.defs.keys import partitions
from crs_assets.errors import InputError, suggestion
from crs_assets.io_managers.managers import user_output

_GROUP, _FILES = "yours", "crs/files"
_loading: ContextVar[tuple[UserModule, Graph]] = ContextVar("loading")


def user_definitions(builder: Builder, built_in: dg.Definitions) -> dg.Definitions:
    """Load the study's modules, and refuse what cannot join its built-in definitions."""
    if not builder.study.assets:
        return dg.Definitions()
    modules = list(map(module_named, builder.study.assets))
    if _loading.get(None):
        raise InputError(
            "A module under `assets` cannot call `definitions_of`. For partitions, use "
            "`partitions_of` from the same place."
        )
    try:
        own = _definitions_in([_imported(module, builder) for module in modules])
        _validate(builder, own, built_in)
        dg.Definitions.validate_loadable(dg.Definitions.merge(built_in, own))
    except dg.DagsterError as error:
        raise InputError(f"assets: {error}") from None
    return _placed_in_the_study(builder, own, built_in, [module.identity for module in modules])


def partitions_of(asset: str) -> dg.PartitionsDefinition[str] | None:
    """Give the partitions of a built-in asset, to a module that a study lists under `assets`.

    Args:
        asset: the asset's name, such as "scores".
    """
    if not (loading := _loading.get(None)):
        raise InputError(
            "`partitions_of` works only in a module that a study lists under `assets`."
        )
    module, graph = loading
    if asset not in (names := [step.name for step in graph.steps]):
        raise InputError(f"The study has no asset '{asset}'. {suggestion(asset, names)}")
    module.forget()  # Another load may find other models and pools in the study.
    return partitions(graph, graph.step(asset))


def _imported(module: UserModule, builder: Builder) -> ModuleType:
    token = _loading.set((module, builder.graph))
    try:
        return module.imported()
    finally:
        _loading.reset(token)


def ops_in(definitions: dg.Definitions) -> list[dg.AssetsDefinition]:
    """List the definitions of assets and checks that Dagster can run."""
    found = [*(definitions.assets or ()), *(definitions.asset_checks or ())]
    return [each for each in found if isinstance(each, dg.AssetsDefinition) and each.is_executable]


def declared_paths(builder: Builder, metadata: Mapping[str, Any]) -> list[Path]:
    """The files and folders that an asset or a check says that it reads."""
    written = metadata.get(_FILES, [])
    written = getattr(written, "value", written)
    names = [written] if isinstance(written, str | Path) else written
    if not isinstance(names, list) or not all(isinstance(name, str | Path) for name in names):
        raise InputError(f"assets: the metadata `{_FILES}` must be a list of paths.")
    paths = [(folder_of(builder.study.assets[0]) / name).resolve() for name in names]
    for path in (path for path in paths if not path.exists()):
        raise InputError(
            f"assets: `{_FILES}` names {path}, which does not exist. Paths are relative to the "
            "study file."
        )
    return paths


def hashes_of_files(builder: Builder, metadata: Mapping[str, Any]) -> list[str]:
    return [
        hash_of_file(path) if path.is_file() else WatchedFolder(builder.home, path).identity()
        for path in declared_paths(builder, metadata)
    ]


def files_of_assets(builder: Builder) -> Iterator[Path]:
    """Every file that the study's own assets and checks declare."""
    modules = [_imported(module_named(name), builder) for name in builder.study.assets]
    for op in ops_in(_definitions_in(modules)):
        specs: list[Any] = [*op.specs, *op.check_specs]
        for path in (path for spec in specs for path in declared_paths(builder, spec.metadata)):
            yield from [path] if path.is_file() else WatchedFolder(builder.home, path).files()


def _definitions_in(modules: list[ModuleType]) -> dg.Definitions:
    """Take a module's `Definitions` if it has any, and else all its assets and checks."""
    given, plain = [], []
    for module in modules:
        if found := [each for each in vars(module).values() if isinstance(each, dg.Definitions)]:
            given += found
        elif any(dg.load_assets_from_modules([module], include_specs=True)) or any(
            dg.load_asset_checks_from_modules([module])
        ):
            plain.append(module)
        else:
            raise InputError(f"assets: {module.__file__} defines no Dagster asset and no check.")
    loose = dg.Definitions(
        assets=dg.load_assets_from_modules(plain, include_specs=True),
        asset_checks=dg.load_asset_checks_from_modules(plain),
    )
    return dg.Definitions.merge(loose, *given) if given else loose


def _validate(builder: Builder, own: dg.Definitions, built_in: dg.Definitions) -> None:
    stored: dict[str, dg.AssetKey] = {}
    for key in (key for op in ops_in(own) for key in op.keys):
        if (other := stored.setdefault(user_output(builder, key).name.lower(), key)) != key:
            both = f"{other.to_user_string()} and {key.to_user_string()}"
            raise InputError(f"assets: {both} would be stored under one name. Rename one.")
    known = {spec.key for definitions in (own, built_in) for spec in _specs_in(definitions)}
    for op in ops_in(own):
        for key in sorted({*op.dependency_keys, *(c.asset_key for c in op.check_keys)} - known):
            names = sorted(each.to_user_string() for each in known)
            raise InputError(
                f"assets: {op.node_def.name} reads {key.to_user_string()}, which the study "
                f"'{builder.study.name}' does not have. {suggestion(key.to_user_string(), names)}"
            )


def _specs_in(definitions: dg.Definitions) -> Iterator[dg.AssetSpec]:
    for each in definitions.assets or ():
        yield from [each] if isinstance(each, dg.AssetSpec) else getattr(each, "specs", ())


def _placed_in_the_study(
    builder: Builder, own: dg.Definitions, built_in: dg.Definitions, code: list[str]
) -> dg.Definitions:
    """Nest each user asset's group under the study's, and version it by its code and inputs."""
    specs = {spec.key: spec for each in (own, built_in) for spec in _specs_in(each)}
    own_keys = {key for op in ops_in(own) for key in op.keys}

    def version(key: dg.AssetKey) -> str | None:
        if key not in own_keys:
            return specs[key].code_version
        inputs = sorted(dep.asset_key for dep in specs[key].deps if dep.asset_key != key)
        files = hashes_of_files(builder, specs[key].metadata)
        return hash_of([specs[key].code_version or code, list(map(version, inputs)), *files])[:16]

    def placed(spec: dg.AssetSpec) -> dg.AssetSpec:
        group = _GROUP if spec.group_name in (None, "default") else spec.group_name
        nested = f"{builder.study.name}/{group}"
        return spec.replace_attributes(group_name=nested, code_version=version(spec.key))

    assets = [
        each.map_asset_specs(placed) if isinstance(each, dg.AssetsDefinition) else each
        for each in own.assets or ()
    ]
    return dg.Definitions(
        assets, own.schedules, own.sensors, own.jobs, own.resources, asset_checks=own.asset_checks
    )
