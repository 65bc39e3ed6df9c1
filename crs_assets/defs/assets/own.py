"""What a file or a class of the user's own needs, whether it stands for a model or a pool."""

from collections.abc import Mapping
from typing import Any

from crs_assets.catalog.items import described_items
from crs_assets.defs.assets.cases import requests, scored_dialogues
from crs_assets.defs.assets.data import catalog, catalog_of, dialogues, interactions, metadata
from crs_assets.engine.step import Need, Settings, Step
from crs_assets.engine.task import Task
from crs_assets.recommenders.imported_lists import ImportedLists, read_lists
from crs_assets.recommenders.plugin import PluginRecommender
from crs_assets.settings.fields import SourceFile
from crs_assets.settings.plugins import Plugin
from crs_assets.sources.library import Sources


def needs_of_own(spec_at: Settings) -> list[Need]:
    def need(step: Step, key: str) -> Need:
        return Need(
            step,
            lambda s, part: (
                step.partitioning.parts(s) if getattr(spec_at(s, part), key, None) else []
            ),
        )

    of_files = need(dialogues, "path"), need(requests, "path")
    return [*of_files, need(metadata, "plugin"), need(interactions, "plugin")]


def brought_lists_of(task: Task, file: SourceFile, missing: str) -> ImportedLists:
    files, by_turn = Sources(task.home), task.study.is_by_turn

    def read() -> ImportedLists:
        known = scored_dialogues(task)["dialogue_id"].to_list()
        return read_lists(files.locate(file), catalog_of(task), known, by_turn, missing == "empty")

    return task.remember(f"{files.checksum(file)} {missing}", [catalog, dialogues, requests], read)


def own_class_of(task: Task, plugin: Plugin, options: Mapping[str, Any]) -> PluginRecommender:
    def set_up() -> PluginRecommender:
        described = described_items(task.read(catalog), task.read(metadata))
        tables = {"catalog": described, "interactions": task.read(interactions)}
        return PluginRecommender(plugin, options, catalog_of(task), tables)

    return task.remember(f"{plugin.identity} {options}", [catalog, metadata, interactions], set_up)
