"""`Pipeline`, the conversational recommender that programs load, call and save."""

import os
from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from crs_assets.conversation.generators.interface import trained_generator
from crs_assets.conversation.pipeline.interfaces import (
    Conversation,
    Generator,
    Linker,
    Recommendation,
    Recommender,
    Turn,
    checked,
)
from crs_assets.conversation.pipeline.knowledge import Knowledge
from crs_assets.conversation.pipeline.outside import OutsideTurn
from crs_assets.conversation.pipeline.saved import (
    SETTINGS,
    SavedPipeline,
    files_for_copy,
    files_of,
    with_settings,
)
from crs_assets.conversation.pipeline.turns import TurnTaker
from crs_assets.conversation.section import Arguments, PipelineSpec, SavedSpec
from crs_assets.core.settings.fields import as_written
from crs_assets.core.storage.files import write_atomically
from crs_assets.errors import InputError


@dataclass(frozen=True)
class Pipeline:
    """A conversational recommender. It keeps no conversation, so it can serve many at once."""

    _saved: SavedPipeline
    _spec: SavedSpec
    _modules: Mapping[str, Any] = field(default_factory=dict)

    @property
    def arguments(self) -> dict[str, Any]:
        """The settings that `with_arguments` can change. A class or a service has none."""
        names = Arguments.model_fields if isinstance(self._spec, PipelineSpec) else ()
        return {name: getattr(self._spec, name) for name in names}

    @property
    def notice(self) -> str | None:
        """The notice that the dataset's terms require beside any output, if there is one."""
        return self._saved.manifest.notice

    def with_arguments(self, **arguments: Any) -> "Pipeline":
        """Make a copy in which some of `arguments` have other values, as in `size=3`."""
        return replace(self, _spec=self._modular.with_arguments(arguments))

    def with_modules(
        self,
        *,
        linker: Linker | None = None,
        recommender: Recommender | None = None,
        generator: Generator | None = None,
    ) -> "Pipeline":
        """Make a copy with modules of your own. It cannot be saved.

        Args:
            linker: finds the items in a conversation.
            recommender: ranks the items.
            generator: writes the replies that recommend.
        """
        given = {"linker": linker, "recommender": recommender, "generator": generator}
        modules = {**self._modules, **{role: each for role, each in given.items() if each}}
        return replace(self, _spec=self._modular, _modules=modules)

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the pipeline into a folder, from which `load_pipeline` opens it anywhere."""
        if self._modules:
            raise InputError("A module from `with_modules` cannot be saved. Add it after loading.")
        copy(self._saved, self._spec, Path(folder).expanduser())

    def recommend(self, messages: str | Conversation) -> list[Recommendation]:
        """Recommend items for a conversation, with no policy and no reply."""
        return self._taker(messages).recommended()

    def reply(self, messages: str | Conversation) -> Turn:
        """Take one turn. To go on, append its `message` and the user's next one to the messages.

        Args:
            messages: the conversation so far, each message with its `role` and `content`, or the
                text of a first message.
        """
        return deque(self.stream(messages), maxlen=1)[0]

    def stream(self, messages: str | Conversation) -> Iterator[Turn]:
        """Yield the turn as it grows: first the recommendations, and then the reply's text."""
        yield from self._taker(messages).turns()

    def warm_up(self) -> None:
        """Load what the first recommendations need, except for language models."""
        title = self._saved.knowledge.catalog.titles[0]
        taker = self._taker(f'I liked "{title}". Something about sailing, please.')
        if isinstance(taker, TurnTaker):
            taker.preview()
            if self._saved.manifest.is_trained_generator(taker.spec.generator):
                self._saved.get(trained_generator(taker.spec.generator))

    @property
    def _modular(self) -> PipelineSpec:
        if not isinstance(self._spec, PipelineSpec):
            raise InputError("This pipeline is a class or a service, with no arguments or modules.")
        return self._spec

    def _taker(self, messages: str | Conversation) -> TurnTaker | OutsideTurn:
        if isinstance(self._spec, PipelineSpec):
            return TurnTaker(self._saved, self._spec, self._modules, checked(messages))
        return OutsideTurn(self._saved, self._spec, checked(messages))


def knowledge_of(pipeline: Pipeline) -> Knowledge:
    """A pipeline's catalogue, for the chat page. This is no part of the public interface."""
    return pipeline._saved.knowledge


def copy(saved: SavedPipeline, spec: SavedSpec, target: Path) -> None:
    """Copy a saved pipeline to another folder, with the arguments in `spec`."""
    is_taken = target.is_file() or (target.exists() and any(target.iterdir()))
    if is_taken and not (target / SETTINGS[1:]).is_file():
        raise InputError(f"{target} holds something else. Name a new or an empty folder.")
    settings, files = files_for_copy(saved.folder, target)
    if isinstance(spec, PipelineSpec):
        settings["pipeline"] = as_written(spec)
    earlier = set(files_of(target) if is_taken else ())
    for name in sorted(files.keys() - earlier):
        if (path := target / name.lstrip("/")).exists():
            raise InputError(f"{path} is not the saved pipeline's, and would be lost. Move it.")
    # What the earlier pipeline leaves behind would be passed on with this one.
    for name in earlier - files.keys():
        (target / name.lstrip("/")).unlink()
    # The settings come last, so a copy that was cut short is not taken for a pipeline.
    for name, content in with_settings(files, settings).items():
        write_atomically(target / name.lstrip("/"), content)
