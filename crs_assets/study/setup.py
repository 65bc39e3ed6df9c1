"""What a study and a saved pipeline both have: models, pools, baselines and a protocol."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import (
    Field,
    PlainValidator,
    PrivateAttr,
    ValidationError,
    ValidationInfo,
    model_validator,
)

from crs_assets.core.needs import Need, Requirements
from crs_assets.core.settings.fields import Amount, Key, Section, folder_of, invalid_at, written_in
from crs_assets.errors import suggestion
from crs_assets.study.components.component import Component, split_seed
from crs_assets.study.components.kinds import (
    PROTOCOLS,
    TRAINABLES,
    ModelEntry,
    PoolEntry,
    class_marked_by_key,
    trainable_named,
)
from crs_assets.study.components.outside import is_import_path, kind_of
from crs_assets.study.components.queries import EvaluationProtocol
from crs_assets.study.components.ranker import Cell, RankerSpec, Repeats
from crs_assets.study.components.retriever import NoCandidates
from crs_assets.study.components.trainable import Trainable
from crs_assets.study.uses import is_live_model, keys_used_by, with_uses_found


def _baselines(written: Any, info: ValidationInfo) -> dict[str, Trainable]:
    if not isinstance(written, dict):
        raise ValueError("must be a mapping of keys to values")
    baselines = {}
    for name, settings in written.items():
        # A saved pipeline also has the entries that `settings` made, such as ease.regularization5.
        kind = name if class_marked_by_key(settings) else _known_kind(name)
        try:
            trainable = trainable_named(kind, settings, info.context)
            baselines[name] = trainable if name == kind else trainable.stored_as(name)
        except ValidationError as invalid:
            first = invalid.errors()[0]
            raise invalid_at((name, *first["loc"]), first["msg"]) from None
    return baselines


def _known_kind(name: str) -> str:
    kind = written_in(folder_of(name), kind_of(name))
    if not (is_import_path(kind) or kind in TRAINABLES or kind in TRAINABLES.installed_names):
        hint = suggestion(name.lower(), [*TRAINABLES, *TRAINABLES.installed_names])
        raise invalid_at((name,), f"no baseline with settings has this name. {hint}")
    try:
        return TRAINABLES.known_name(kind)
    except ValueError as error:
        raise invalid_at((name,), str(error)) from None


class Setup(Section):
    """The base class of a study and of a saved pipeline's manifest."""

    served_in_chat: ClassVar[tuple[bool, ...]] = (True, False)
    """The values of `in_chat` with which the models and pools may be built."""

    protocol: Annotated[str, PlainValidator(PROTOCOLS.known_name)] = "whole-dialogue"
    wording: Literal["default", "plain"] = "default"
    """The built-in prompt for the language models that name no prompt file."""
    ties: Literal["popularity", "catalog"] = "popularity"
    """The order in which items with equal scores are listed."""
    budget: Amount | None = None
    baselines: Annotated[dict[str, Trainable], PlainValidator(_baselines)] = Field(default={})
    pools: Annotated[dict[Key, PoolEntry], Field(min_length=1)] = Field(
        default={"none": NoCandidates()}
    )
    models: dict[Key, ModelEntry] = Field(default={})
    _further_needs: tuple[Need[Any], ...] = PrivateAttr(())

    @model_validator(mode="after")
    def _classes_find_what_they_use(self) -> Self:
        changed = with_uses_found({"models": self.models, "pools": self.pools}, self.entries)
        return self.model_copy(update=changed) if changed else self

    @property
    def entries(self) -> dict[str, Component]:
        """What `uses` may name, by key. A model goes before a pool of the same key."""
        return {**self.pools, **self.models}

    def keys_used_by(self, *entries: Component) -> list[str]:
        """List the keys of the models and pools that these entries use, directly or not."""
        used = (key for entry in entries for key in keys_used_by(entry, self.entries))
        return list(dict.fromkeys(used))

    @property
    def keys_in_use(self) -> list[str]:
        """The keys of the models and pools that some class uses."""
        return self.keys_used_by(*self.models.values(), *self.pools.values())

    @property
    def study_name(self) -> str:
        """The study whose budget pays for calls."""
        raise NotImplementedError

    @property
    def evaluation(self) -> EvaluationProtocol:
        return PROTOCOLS[self.protocol]()

    @property
    def is_by_turn(self) -> bool:
        return self.evaluation.is_by_turn

    @property
    def has_validation(self) -> bool:
        """Whether the table `validation` can be read."""
        return True

    @property
    def has_own_tagger(self) -> bool:
        """Whether the asset `tagger` can be read. If not, the package's tagger serves."""
        return False

    @property
    def pool_keys(self) -> list[str]:
        return list(self.pools)

    def trainable(self, name: str) -> Trainable:
        """The trainable recommender of a name, which may end in a seed."""
        name, seed = (name, None) if name in self.baselines else split_seed(name)
        trainable = self.baselines.get(name) or trainable_named(name)
        return trainable if seed is None else trainable.model_copy(update={"seed": seed})

    @property
    def live_models(self) -> list[str]:
        """The keys of the language models that can be called."""
        return [key for key, model in self.models.items() if is_live_model(model)]

    @property
    def other_needs(self) -> list[Need[Any]]:
        """What a subject's sections need, besides what the models and the pools need."""
        return list(self._further_needs)

    def also_needing(self, needs: Sequence[Need[Any]]) -> Self:
        """Return a copy whose assets have the parts for these needs too."""
        copy = self.model_copy()
        copy._further_needs = (*self._further_needs, *needs)
        return copy

    def own_adapter(self, model: RankerSpec) -> str | None:
        """The key of the model's adapter, if the study trains or unpacks that adapter."""
        return None

    def trains_adapter_of(self, model: RankerSpec) -> bool:
        """Whether the study trains the model's adapter, and does not just unpack it."""
        return False

    def cell(self, model_key: str, pool_key: str, repeats: Repeats | None = None) -> Cell:
        return Cell(model_key, self.models[model_key], pool_key, self.pools[pool_key], repeats)

    def member_cells(self, cell: Cell) -> list[Cell]:
        members = cell.model.members
        return [self.cell(member.model, member.pool or cell.pool_key) for member in members]

    def trainables_of(self, *needs: Need[Any]) -> list[Trainable]:
        """List the trainable recommenders that some cells or pools depend on."""
        refs = Requirements(self, in_chat=True).add(*needs).refs
        return [self.trainable(ref.part[0]) for ref in refs if ref.asset == "baselines"]

    def any_cell(self, model_key: str) -> Cell:
        """Return any one of a model's cells, to look up needs that are the same on every pool."""
        return self.cell(model_key, self.pool_keys[0])

    def parts_needed(self, asset: str) -> dict[str, Any]:
        """Map the key of each part of an asset that is needed to its `Ref.made_with`."""
        return self._parts_needed.get(asset, {})

    def model_copy(self, **options: Any) -> Self:
        copy = super().model_copy(**options)
        for cached in vars(copy).keys() - type(self).model_fields.keys():
            del vars(copy)[cached]
        return copy

    @cached_property
    def _parts_needed(self) -> dict[str, dict[str, Any]]:
        cells = [
            replace(self.any_cell(key), model=seeded_model)
            for key, model in self.models.items()
            for seeded_model in model.with_each_seed()
        ]
        needs = [*cells, *self.pools.values(), *self.other_needs]
        found: dict[str, dict[str, Any]] = {}
        for in_chat in self.served_in_chat:
            for ref in Requirements(self, in_chat).add(*needs).refs:
                found.setdefault(ref.asset, {}).setdefault(ref.part[0], ref.made_with)
        return found
