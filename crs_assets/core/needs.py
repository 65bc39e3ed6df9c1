"""Needs, by which a step or a component says what it is made from.

A need declares the stored parts and the settings behind a value, which decides staleness and
lineage. It also builds that value, from a study's assets or from a saved pipeline. Most code uses
three kinds: `Ref` for a stored part, `Given` for a setting, and `Derived` for a function of others.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Generic, TypeVar

from crs_assets.core.machine import Machine
from crs_assets.core.progress import Progress, silent
from crs_assets.core.settings.fields import (
    Locate,
    SourceFile,
    files_in,
    folders_in,
    without_defaults,
)
from crs_assets.core.storage.home import Home
from crs_assets.core.storage.store import WHOLE, Part
from crs_assets.errors import Skipped

Value = TypeVar("Value", covariant=True)
Result = TypeVar("Result")
SOURCES = "sources"
"""The asset that has a part for each file that a study names."""


class Need(Generic[Value]):
    """A value that a step or component can ask for. A subclass lists `needs` and builds on them."""

    def needs(self) -> Sequence["Need[Any]"]:
        """List all that this may get from `inputs`, such as `CATALOG`. By default, nothing."""
        return ()

    def declare(self, requirements: "Requirements") -> None:
        requirements.add(*self.needs())

    def build(self, inputs: "Inputs") -> Value:
        raise NotImplementedError


@dataclass
class Requirements:
    """The stored parts, the settings and the outside state that some needs have declared."""

    setup: Any
    """The study, or the settings of a saved pipeline."""
    in_chat: bool = False
    refs: dict["Ref[Any]", bool] = field(default_factory=dict)
    """Each stored part, and whether it is required."""
    facts: set[tuple[str, str]] = field(default_factory=set)
    """The name and the value of each setting and version."""
    observed: list["Observed[Any]"] = field(default_factory=list)
    folders: set[Path] = field(default_factory=set)
    """The folders that a user's class may read."""
    declared: set[Need[Any]] = field(default_factory=set)

    def add(self, *needs: Need[Any] | None) -> "Requirements":
        for need in needs:
            if need is not None and need not in self.declared:
                self.declared.add(need)
                need.declare(self)
        return self

    def merge(self, others: Iterable["Requirements"]) -> "Requirements":
        for other in others:
            required = [ref for ref, is_required in self.refs.items() if is_required]
            self.refs |= other.refs
            self.refs |= dict.fromkeys(required, True)
            self.facts |= other.facts
            self.folders |= other.folders
            self.observed += [each for each in other.observed if each not in self.declared]
            self.declared |= other.declared
        return self

    def add_setting(self, name: str, value: Any) -> None:
        """Add a setting to the fingerprint, and require each file and folder that it names."""
        # As text, because the order of a study's entries shows in its tables.
        self.facts.add((name, repr(without_defaults(value))))
        self.add(*(Ref(SOURCES, (file.name,), file) for file in files_in(value)))
        self.folders.update(folders_in(value))


@dataclass(frozen=True)
class Ref(Need[Value]):
    """One stored part of an asset."""

    asset: str
    part: Part = WHOLE
    made_with: Any = field(default=None, compare=False)
    """The setting behind the part's key, such as an encoder, if the study does not list it."""

    def declare(self, requirements: Requirements) -> None:
        requirements.refs[self] = True

    def build(self, inputs: "Inputs") -> Value:
        value: Value = inputs.read(self)
        return value


@dataclass(frozen=True, init=False)
class Derived(Need[Value]):
    """A need whose value is a function of other needs. It is cached until their values change."""

    function: Callable[..., Value]
    arguments: tuple[Need[Any], ...]

    def __init__(self, function: Callable[..., Value], *arguments: Need[Any]) -> None:
        vars(self).update(function=function, arguments=arguments)

    def needs(self) -> Sequence[Need[Any]]:
        return self.arguments

    def build(self, inputs: "Inputs") -> Value:
        return inputs.remember(self, lambda: self.function(*map(inputs.get, self.arguments)))


@dataclass(frozen=True)
class Given(Need[Value]):
    """A value from the study file. What is made from it is stale when it changes."""

    name: str
    value: Value = field(hash=False)
    fact: Any = field(default=..., hash=False)
    """The part of the value that makes results stale, if not all of it does."""

    def declare(self, requirements: Requirements) -> None:
        requirements.add_setting(self.name, self.value if self.fact is ... else self.fact)

    def build(self, inputs: "Inputs") -> Value:
        return self.value


@dataclass(frozen=True)
class FromSetup(Need[Value]):
    """A need that depends on the study: it stands for the result of `choose(study, *arguments)`."""

    choose: Callable[..., Need[Value]]
    arguments: tuple[Hashable, ...] = ()

    def declare(self, requirements: Requirements) -> None:
        requirements.add(self.choose(requirements.setup, *self.arguments))

    def build(self, inputs: "Inputs") -> Value:
        inputs.require_declared(self)
        return inputs.get(self.choose(inputs.setup, *self.arguments))


@dataclass(frozen=True)
class Observed(Need[Value]):
    """A need for outside state, such as a checksum, read by `look(study, home, *arguments)`."""

    name: str
    look: Callable[..., Value]
    arguments: tuple[Hashable, ...] = ()

    def declare(self, requirements: Requirements) -> None:
        requirements.observed.append(self)

    def build(self, inputs: "Inputs") -> Value:
        return self.look(inputs.setup, inputs.home, *self.arguments)


@dataclass(frozen=True)
class Precomputed(Need[Value]):
    """A value that a study reads from a stored asset, and a chat computes for each message."""

    in_study: Need[Value]
    in_chat: Need[Value]

    def declare(self, requirements: Requirements) -> None:
        requirements.add(self.in_chat if requirements.in_chat else self.in_study)

    def build(self, inputs: "Inputs") -> Value:
        return inputs.get(self.in_chat if inputs.in_chat else self.in_study)


@dataclass(frozen=True)
class Resource(Need[Value]):
    """A need for part of the environment, such as the home. It makes nothing stale."""

    take: Callable[[Any], Value]

    def build(self, inputs: "Inputs") -> Value:
        return self.take(inputs)


def skip(reason: str) -> Need[Any]:
    """Stand for a value that does not exist. The part that asks for it is skipped."""
    return Derived(_raise_skipped, Given("absence", reason))


def _raise_skipped(reason: str) -> None:
    raise Skipped(reason)


def setting(name: str) -> Need[Any]:
    """The value of one of the study's keys or properties."""
    return FromSetup(_given, (name,))


def _given(setup: Any, name: str) -> Need[Any]:
    return Given(name, getattr(setup, name))


class Inputs(ABC):
    """The source of the values of needs: a study's assets, or a saved pipeline's folder."""

    in_chat: ClassVar[bool] = False

    def __init__(self, setup: Any, machine: Machine, progress: Progress = silent) -> None:
        self.setup, self.machine, self.home, self.progress = setup, machine, machine.home, progress

    def get(self, need: Need[Result]) -> Result:
        """Give the value of a need.

        Args:
            need: one of those that the component's `needs` lists. Any other is an error.
        """
        return need.build(self)

    def locate(self, file: SourceFile) -> Path:
        """Give the local path of a file that a setting names.

        Args:
            file: the value of a key of the type `File`.
        """
        return file.path or self.home.source(file.name)

    def unfinished_work(self, *needs: Need[Any]) -> Path | None:
        """Return the path of a journal for work on these needs, kept until the part is made.

        Return None outside a study, and while stored calls are replayed.
        """
        return None

    @abstractmethod
    def read(self, ref: Ref[Any]) -> Any:
        """The value of a stored part."""

    @abstractmethod
    def remember(self, need: Need[Any], make: Callable[[], Result]) -> Result:
        """Make a need's value, unless it has been made from the same inputs before."""

    @abstractmethod
    def require_declared(self, need: Need[Any]) -> None:
        """Raise an error for a need that was not declared, and so would escape staleness."""


HOME = Resource[Home](lambda inputs: inputs.home)
LOCATE = Resource[Locate](lambda inputs: inputs.locate)
MACHINE = Resource[Machine](lambda inputs: inputs.machine)
PROGRESS = Resource[Progress](lambda inputs: inputs.progress)
INPUTS = Resource[Any](lambda inputs: inputs)
"""The need for the `Inputs` object, to pass to a component whose needs are also declared."""
