"""The base class of language-model backends, and the need for one behind its ledger and budget."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pkgutil import resolve_name
from typing import Annotated, Any, ClassVar, Literal, Protocol, Self

from pydantic import Field, PlainValidator, TypeAdapter, model_validator

from crs_assets.columns import LIST_LENGTH
from crs_assets.core.machine import Machine
from crs_assets.core.needs import MACHINE, Derived, Given, Inputs, Need, Observed, Ref, Requirements
from crs_assets.core.settings.fields import (
    Amount,
    Count,
    File,
    Index,
    RepeatCount,
    Section,
    Weights,
)
from crs_assets.core.storage.files import hash_of, hash_of_file, hash_of_folder, write_atomically
from crs_assets.core.storage.home import Home
from crs_assets.llm.adapter_tokenizer import tokenizer_files
from crs_assets.llm.asking import CallEstimate, LiveModel, Plan
from crs_assets.llm.backend import Backend
from crs_assets.llm.budget import Budget
from crs_assets.llm.prompt_files import (
    OF_A_GENERATOR,
    OF_A_RANKER,
    OF_A_USER,
    PromptFile,
    Variables,
)
from crs_assets.llm.prompts import USUAL_ALLOWANCE
from crs_assets.llm.replies import Sampling
from crs_assets.study.components.queries import Query
from crs_assets.study.components.ranker import (
    Cell,
    Problems,
    Ranker,
    RankerSpec,
    Repeats,
)
from crs_assets.study.components.retriever import RetrieverSpec
from crs_assets.study.setup import Setup
from crs_assets.study.study import Study
from crs_assets.study.subjects import shorthand_keys

Dtype = Literal["float32", "bfloat16", "float16"]
Temperature = Annotated[
    float | Literal["default"],
    PlainValidator(lambda t: t if t == "default" else TypeAdapter(Amount).validate_python(t)),
]
"""A temperature, or "default" to leave it to the model."""


class Consensus(Section):
    """Several answers to each query, fused into one."""

    samples: Annotated[RepeatCount, Field(ge=2)] = 5
    shuffle: bool = False


class PlannedRanker(Ranker, Protocol):
    """A ranker that can say beforehand what its calls will cost."""

    def estimate(
        self, queries: Sequence[Query], repeats: Repeats | None, plan: Plan
    ) -> CallEstimate: ...


class RankingRole(Protocol):
    """The parts of a live model's entry that make it a ranker, whatever its backend."""

    @property
    def model(self) -> Need[LiveModel]: ...

    @property
    def preview_ranker(self) -> RankerSpec: ...

    def needs(self, cell: Cell) -> list[Need[Any]]: ...

    def build(self, inputs: Inputs, cell: Cell) -> PlannedRanker: ...

    def unsupported(self, pool: RetrieverSpec) -> str | None: ...


class LanguageModel(RankerSpec):
    """A model that is called. A backend subclasses this with its own keys, and `open`."""

    is_language_model = calls_a_model = True
    gives_likelihoods: ClassVar[bool] = False
    # The backend's identity covers the adapter, without its card.
    operational: ClassVar[set[str]] = RankerSpec.operational | {"adapter"}

    temperature: Temperature = 0.0
    max_tokens: Count = USUAL_ALLOWANCE
    thinking_tokens: Index | None = None
    prompt: File | None = None
    decoding: Literal["free", "constrained", "likelihood"] = "free"
    consensus: Consensus | None = None

    @classmethod
    def known_keys(cls) -> list[str]:
        return [*super().known_keys(), *shorthand_keys()]  # Loading expands those.

    @abstractmethod
    def open(self, machine: Machine) -> Backend:
        """Create the model's backend, without loading or calling anything."""

    def live(self, backend: Backend, machine: Machine, budget: Budget, purpose: str) -> LiveModel:
        """Put the backend behind the ledger, with the sampling that these settings ask for."""
        thinking = self.thinking_tokens
        thinking = backend.usual_thinking_tokens if thinking is None else thinking
        sampling = Sampling(self.sent_temperature, self.max_tokens, thinking)
        model = LiveModel(backend, sampling, machine, budget, purpose)
        return model if "temperature" in self.model_fields_set else model.at_usual_temperature()

    @property
    def sent_temperature(self) -> float | None:
        return None if self.temperature == "default" else self.temperature

    @property
    def calls_at_once(self) -> int:
        """How many calls the backend can work on together."""
        return 1

    @property
    def _as_ranker(self) -> RankingRole:
        # Rankers lie a layer above, and import this module.
        role: RankingRole = resolve_name("crs_assets.recommenders.rankers.llm:ListPrompting")(self)
        return role

    @property
    def preview_ranker(self) -> RankerSpec:
        return self._as_ranker.preview_ranker

    @property
    def shuffles_pool(self) -> bool:
        return bool(self.consensus and self.consensus.shuffle)

    def needs(self, cell: Cell) -> list[Need[Any]]:
        # Unless it is written out, the default may be left to the model.
        is_written = self.temperature == 0 and "temperature" in self.model_fields_set
        is_fixed = is_written and self.calls_a_server and not cell.repeats
        fixed = [Given("temperature", 0)] if is_fixed else []
        return [self._as_ranker.model, *fixed, *self._as_ranker.needs(cell)]

    def build(self, inputs: Inputs, cell: Cell) -> PlannedRanker:
        return self._as_ranker.build(inputs, cell)

    def unsupported(self, cell: Cell, study: Study) -> str | None:
        if (file := self._prompt_file) and not file.fits(OF_A_RANKER):
            return "The model's prompt is that of a simulated user, or of a generator."
        return self._as_ranker.unsupported(cell.pool)

    def has_prompt_for(self, role: Variables, is_recommender: bool = False) -> bool:
        """Whether the model's `prompt` is for this role: a simulated user, or a generator.

        A prompt that also suits ranking is used for ranking, unless the model never ranks.
        """
        if not (file := self._prompt_file) or not file.fits(role):
            return False
        return not file.fits(OF_A_RANKER) or (self.pools == [] and not is_recommender)

    @property
    def _prompt_file(self) -> PromptFile | None:
        return PromptFile.read(self.prompt.path) if self.prompt and self.prompt.path else None

    def unused_keys(self, cell: Cell) -> set[str]:
        return {"temperature"} if cell.repeats else set()

    def why_deterministic(self, study: Study) -> str | None:
        if study.trains_adapter_of(self):
            return None
        return "the study trains no adapter for it. To repeat its answers, use `stability`"

    def sees_order_of(self, pool: RetrieverSpec) -> bool:
        return self.decoding != "likelihood" and not self.shuffles_pool

    def problems(self, key: str, study: Study) -> Problems:
        lists_ten = self.decoding != "free" or study.own_adapter(self)
        if study.list_length != LIST_LENGTH and lists_ten:
            yield ("list_length",), f"'{key}' is held or trained to list ten. Remove one of them."
        if (file := self._prompt_file) and file.answer_after and self.decoding != "free":
            problem = "it lets the model write nothing but the list. Remove `answer_after`."
            yield ("models", key, "decoding"), problem
        yield from ((("models", key, name), text) for name, text in self._unused(key, study))

    def _unused(self, key: str, study: Study) -> Iterator[tuple[str, str]]:
        """Yield a key and a message for each setting that none of the model's roles uses."""
        roles, file = study.roles_of(key), self._prompt_file
        ranks = self.pools != [] or "recommender" in roles
        if not (ranks or roles):
            return  # It is switched off.
        for name in ("consensus", "decoding"):
            if not ranks and getattr(self, name) not in (None, "free"):
                yield name, "it is for ranking, and this model ranks nothing. Remove this key."
        writes = "generator" in roles and self.has_prompt_for(OF_A_GENERATOR, ranks)
        plays = "user" in roles and self.has_prompt_for(OF_A_USER, ranks)
        if file and not (writes or plays or (ranks and file.fits(OF_A_RANKER))):
            names = ", ".join(sorted(file.variables))
            yield "prompt", f"no role of this model takes a prompt with the variables {names}."
        if file and writes and file.answer_after:
            yield "prompt", "a generator's whole reply is shown. Remove `answer_after`."

    @model_validator(mode="after")
    def _ways_of_asking_go_together(self) -> Self:
        if self.temperature == "default" and not self.calls_a_server:
            raise ValueError("a local model has no default temperature. Give it a number")
        if self.decoding == "likelihood" and not self.gives_likelihoods:
            raise ValueError("`decoding: likelihood` needs `backend: transformers` or `llamacpp`")
        if self.decoding == "likelihood" and self.consensus:
            raise ValueError("likelihoods are the same every time, so remove `consensus`")
        return self


@dataclass(frozen=True)
class Live(Need[LiveModel]):
    """The need for a language model that can be asked."""

    spec: LanguageModel
    max_tokens: Need[int] | None = None
    """A number of tokens to use in place of the settings' `max_tokens`."""

    def declare(self, requirements: Requirements) -> None:
        requirements.add(self.max_tokens)
        # An environment variable can send the same settings to another gateway.
        requirements.add(Observed("model", _identity, (self.spec,)))
        if adapter := requirements.setup.own_adapter(self.spec):
            requirements.add(Ref("adapters", (adapter,)))

    def build(self, inputs: Inputs) -> LiveModel:
        setup, spec = inputs.setup, with_adapter(self.spec, inputs.setup, inputs.home)
        if self.max_tokens:
            spec = spec.model_copy(update={"max_tokens": inputs.get(self.max_tokens)})
        backend = inputs.get(Derived(type(spec).open, Given("backend", spec, fact=None), MACHINE))
        budget = Budget(inputs.home, setup.study_name, setup.budget)
        return spec.live(backend, inputs.machine, budget, "chat" if inputs.in_chat else "main")


def with_adapter(spec: LanguageModel, setup: Setup, home: Home) -> LanguageModel:
    """Copy a model's settings, with its adapter's folder and ledger identity filled in."""
    if (adapter := spec.adapter_weights) is None:
        return spec
    if key := setup.own_adapter(spec):
        adapter = Weights(key, folder := home.adapter(setup.study_name, key))
        if tokenizer := tokenizer_files(adapter):  # It counts only if it differs from the model's.
            adapter = replace(adapter, known_as=f"sha256:{hash_of_folder(folder, tokenizer.paths)}")
    return spec.model_copy(update={"adapter": known_by_weights(adapter, home)})


def _identity(setup: Setup, home: Home, spec: LanguageModel) -> dict[str, Any]:
    """Return the backend's identity, less any adapter that the study makes, which is an input."""
    if setup.own_adapter(spec):
        spec = spec.model_copy(update={"adapter": None})
    return with_adapter(spec, setup, home).open(Machine(home)).identity


def known_by_weights(adapter: Weights, home: Home) -> Weights:
    """Give an adapter an identity that only a change of its weights or configuration changes.

    Stored calls are keyed by a hash of the whole folder, model card included. So the hash that the
    folder had when these weights were first seen is kept beside the ledger.
    """
    if adapter.folder is None or not any(adapter.folder.glob("adapter_model.*")):
        return adapter
    files = sorted(adapter.folder.glob("adapter_*"))
    record = home.ledger / "adapters" / hash_of(list(map(hash_of_file, files)))
    if not record.exists():
        write_atomically(record, adapter.identity.encode())
    return replace(adapter, known_as=record.read_text())
