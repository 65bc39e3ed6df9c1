"""A class of the user's own as a retriever."""

from typing import Any

from pydantic import Field, JsonValue

from crs_assets.components.retriever import Retriever, RetrieverSpec
from crs_assets.engine.inputs import Inputs
from crs_assets.engine.needs import Need
from crs_assets.recommenders.plugin import plugin_recommender
from crs_assets.settings.fields import ImportPath


class FromPlugin(RetrieverSpec):
    runs_users_code = True

    plugin: ImportPath = Field(alias="class")
    options: dict[str, JsonValue] = Field(default={})

    def needs(self) -> list[Need[Any]]:
        return [plugin_recommender(self.plugin, self.options)]

    def build(self, inputs: Inputs) -> Retriever:
        return inputs.get(plugin_recommender(self.plugin, self.options))
