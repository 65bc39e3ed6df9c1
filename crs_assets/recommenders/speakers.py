"""The settings that name a class which talks: a system with `reply`, or a user with `say`."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Annotated, Any, ClassVar

from pydantic import AfterValidator, Field

from crs_assets.core.needs import LOCATE, Derived, Given, Need
from crs_assets.core.settings.document import Location
from crs_assets.core.settings.fields import ImportPath, Key, Locate, Section
from crs_assets.core.settings.options import Options, with_paths
from crs_assets.core.settings.plugins import Plugin
from crs_assets.errors import suggestion
from crs_assets.recommenders.conversations import Speaker
from crs_assets.recommenders.handles import requiring_replies
from crs_assets.recommenders.offers import Arguments, Offers, constructed
from crs_assets.recommenders.uses import handles_for, problems_with_uses
from crs_assets.study.setup import Setup
from crs_assets.study.study import Study
from crs_assets.study.uses import is_live_model


def _with_method(name: str) -> AfterValidator:
    return AfterValidator(lambda plugin: replace(plugin, method=name))


class OwnSpeaker(Section):
    """The keys `class`, `options` and `uses` of one side of a conversation."""

    purpose: ClassVar[str | None] = None
    """The purpose under which the ledger keeps the class's calls, if it is not the usual one."""

    plugin: ImportPath = Field(alias="class")
    options: Options = Field(default={})
    uses: dict[str, Key] = Field(default={})
    """For some arguments of the constructor, the key of the model or pool that each one gets."""

    def speaker(self, extra: Offers | None = None) -> Need[Speaker]:
        """The need for an instance of the class. Its constructor is also offered `extra`."""
        handles = handles_for(self.uses, None, self.purpose)
        offered = Arguments.of(self.plugin, self.options, extra, handles)
        given = Given("class", self.plugin), Given("options", self.options)
        return Derived(_speaker, *given, LOCATE, offered)

    def keys_used(self, setup: Setup) -> list[str]:
        """The keys of the models and pools that the class uses, also through another class."""
        entries = [setup.entries[key] for key in self.uses.values()]
        return list(dict.fromkeys([*self.uses.values(), *setup.keys_used_by(*entries)]))

    def live_models(self, setup: Setup) -> list[str]:
        """The keys of the language models that the class may call."""
        return [key for key in self.keys_used(setup) if is_live_model(setup.entries[key])]

    def problems(self, study: Study) -> Iterator[tuple[Location, str]]:
        """Yield what is wrong with `uses`, each with its place within the entry."""
        unknown = {name: key for name, key in self.uses.items() if key not in study.entries}
        for name, key in unknown.items():
            hint = suggestion(key, study.entries)
            yield ("uses", name), f"'{key}' is not among the models or pools. {hint}"
        if not unknown:
            for name, problem in problems_with_uses(self.plugin, self.uses, self.options, study):
                yield ("uses", name), problem


class OwnSystem(OwnSpeaker):
    """A class with a method `reply(messages)`."""

    plugin: Annotated[ImportPath, _with_method("reply")] = Field(alias="class")


class OwnUser(OwnSpeaker):
    """A class with a method `say(messages, wanted)`."""

    purpose = "simulation"

    plugin: Annotated[ImportPath, _with_method("say")] = Field(alias="class")


def _speaker(
    plugin: Plugin, options: Mapping[str, Any], locate: Locate, offered: Mapping[str, Any]
) -> Speaker:
    with requiring_replies():
        instance = constructed(plugin, {**offered, **with_paths(options, locate)})
    return Speaker(instance, str(plugin), plugin.describe)
