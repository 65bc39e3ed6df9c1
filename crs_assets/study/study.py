"""A whole study, as validated from its file."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from inspect import get_annotations
from typing import Annotated, Any, ClassVar, Literal, Self

import polars as pl
from pydantic import (
    AfterValidator,
    Field,
    ModelWrapValidatorHandler,
    PlainValidator,
    PrivateAttr,
    ValidationInfo,
    field_validator,
    model_validator,
)

from crs_assets.columns import LIST_LENGTH, LONGEST_LIST, ScoringName
from crs_assets.core.needs import Need
from crs_assets.core.settings.fields import (
    Amount,
    Count,
    Directory,
    Index,
    Key,
    Label,
    SourceFile,
    distinct,
    invalid_at,
    told_apart,
)
from crs_assets.core.settings.options import AssetModules
from crs_assets.study.components.component import split_seed
from crs_assets.study.components.dataset import DatasetSpec
from crs_assets.study.components.kinds import (
    DATASETS,
    ModelEntry,
    chosen_by,
    class_named_by,
    pool_spec,
)
from crs_assets.study.components.metric import Columns, Metrics, columns_of
from crs_assets.study.components.queries import CaseWording
from crs_assets.study.components.ranker import Problems
from crs_assets.study.components.retriever import RetrieverSpec
from crs_assets.study.components.trainable import Trainable
from crs_assets.study.sections import (
    ArchivedCases,
    ArchivedPrompts,
    Matching,
    PublishedSpec,
    SchemaName,
    SignificanceSpec,
    StabilitySpec,
    TaggerSpec,
)
from crs_assets.study.setup import Setup
from crs_assets.study.slices import Slices
from crs_assets.study.variants import Variant
from crs_assets.study.weights import with_weights_named

Data = dict[str, Any]
"""A study file's content before it is validated."""
_Dataset = Annotated[DatasetSpec, chosen_by("format", DATASETS)]
FOR_TEST_CASES = ("prompts", "published", "archived_cases")
"""The keys that hold only for a dataset's test cases."""
_ON_VALIDATION = "Scored on validation cases, not on test cases."
_LEARNT_FROM = "The trained models also learnt from the dialogues of: {}."
_ONLY_ARCHIVED = "Only the cases that He et al.'s archive has are scored."
_MATCHED_BY_NAME = "Raw and strict scoring take each line of a text for the name nearest to it."


def _corpus(data: Any, info: ValidationInfo) -> DatasetSpec:
    if isinstance(data, DatasetSpec):
        return data
    kind = class_named_by(data, "format", DATASETS).as_further_corpus()
    return kind.model_validate(data, context=info.context)


def temperature_key(temperature: float) -> str:
    return repr(float(temperature)).removesuffix(".0")


@dataclass(frozen=True)
class GeneratedCases:
    """Dialogues that a subject generates, and that are scored in place of the dataset's."""

    key: str
    """The key of the study file that asks for these dialogues."""
    notice: str
    wording: CaseWording
    dialogues: Need[pl.DataFrame]
    users: Need[Mapping[str, str]]
    """The user behind each dialogue, by the dialogue's id."""


@dataclass(frozen=True)
class OwnTasks:
    """A subject's tasks and systems, which tables and comparisons show in place of runs."""

    family: str
    """The prefix of the metrics' names."""
    systems: Sequence[str]
    metrics: Sequence[str]
    """The metrics that a table shows by default, with the main one first."""
    dimension: str
    """What one of the systems is called, in messages and among an asset's dimensions."""


class Study(Setup):
    """The keys that every study has.

    A subject adds keys in a subclass, and overrides the methods at the end to take part in loading.
    """

    keys_listed_before: ClassVar[str] = "cutoffs"
    """Where a subclass's keys go in messages that list all keys: just before this key."""

    name: SchemaName
    label: Label | None = None
    dataset: _Dataset
    also_learn_from: dict[Key, Annotated[DatasetSpec, PlainValidator(_corpus)]] = Field(default={})
    list_length: Annotated[Count, Field(ge=LIST_LENGTH, le=LONGEST_LIST)] = LIST_LENGTH
    evaluate_on: Literal["test", "validation"] = "test"
    limit: Count | None = None
    sample: Literal["random", "first"] = "random"
    sample_seed: Index = 0
    scoring: ScoringName = "resolved"
    matching: Matching | None = None
    archived_cases: ArchivedCases | None = None
    seen_items: Literal["dropped", "kept"] = "dropped"
    coverage: Literal["all", "trained"] = "all"
    max_failed: Annotated[Amount, Field(le=1)] = 0.0
    prompts: ArchivedPrompts | None = None
    models: dict[Key, ModelEntry] = Field(default={})
    cutoffs: Annotated[list[Annotated[Count, Field(le=LONGEST_LIST)]], AfterValidator(distinct)] = (
        Field(default=[])
    )
    metrics: Metrics = Field(default={})
    slices: Slices = Field(default={})
    tagger: TaggerSpec | None = None
    significance: SignificanceSpec | None = None
    stability: StabilitySpec | None = None
    published: PublishedSpec | None = None
    report: bool = False
    assets: AssetModules = Field(default=[])
    bundle: Directory | None = None
    _variants: dict[str, Variant] = PrivateAttr({})

    def model_post_init(self, context: Any) -> None:
        self._variants = (context or {}).get("variants", {})

    @property
    def variants(self) -> Mapping[str, Variant]:
        """The models that come from a `sweep`, by their keys."""
        return self._variants

    @classmethod
    def known_keys(cls) -> list[str]:
        added = {
            key: subclass.keys_listed_before
            for subclass in cls.__mro__
            if issubclass(subclass, Study) and subclass is not Study
            for key in get_annotations(subclass)
        }
        keys = super().known_keys()
        listed = [key for key in keys if key not in added]
        for key in filter(added.__contains__, keys):
            listed.insert(listed.index(added[key]), key)
        return [*listed, "extends"]

    @classmethod
    def of(cls, study: "Study") -> Self:
        """Cast a loaded study to this subclass, so that the subclass's keys can be read."""
        assert isinstance(study, cls)
        return study

    @model_validator(mode="before")
    @classmethod
    def _a_dataset_may_choose_the_protocol(cls, data: Any) -> Any:
        dataset = data.get("dataset") if isinstance(data, dict) else None
        with suppress(ValueError):  # The key's own validator reports this.
            if only := class_named_by(dataset, "format", DATASETS).only_protocol:
                return data | {"protocol": data.get("protocol") or only[0]}
        return data

    @model_validator(mode="before")
    @classmethod
    def _weights_are_not_named(cls, data: Any) -> Any:
        """Refuse the names of weights. A saved pipeline has them, but a study fills them in."""
        for section in ("models", "pools") if isinstance(data, dict) else ():
            entries = data.get(section)
            for key, entry in entries.items() if isinstance(entries, dict) else ():
                if not isinstance(entry, dict) or "weights" not in entry:
                    continue
                if "class" in entry:
                    problem = "unknown key. For released weights, write `pretrained: FOLDER`"
                    raise invalid_at((section, key, "weights"), problem)
                if entry.get("backend") == "baseline" or "retriever" in entry:
                    problem = "unknown key. To restore weights, write `settings: {checkpoint: F}`"
                    raise invalid_at((section, key, "weights"), problem)
        return data

    @field_validator("baselines")
    @classmethod
    def _baselines_have_plain_names(cls, baselines: dict[str, Trainable]) -> dict[str, Trainable]:
        for name in (name for name, baseline in baselines.items() if name != baseline.kind):
            cure = "For a second setting of a baseline, give a model `settings`"
            raise invalid_at((name,), f"no baseline with settings has this name. {cure}")
        return baselines

    @model_validator(mode="wrap")
    @classmethod
    def _entries_get_their_weights(
        cls, data: Any, validate: ModelWrapValidatorHandler[Self], info: ValidationInfo
    ) -> Self:
        study = validate(data)
        written = data.get("baselines") if isinstance(data, dict) else None
        named = with_weights_named(study, study.variants, written or {}, info.context)
        changed = {key: value for key, value in named.items() if value != getattr(study, key)}
        return study.model_copy(update=changed)

    def models_named(self, names: Iterable[str]) -> list[str]:
        """Replace the key of each sweep among these names by the keys of its variants."""
        keys = []
        for name in names:
            swept = [key for key, variant in self.variants.items() if variant.parent == name]
            keys += swept if swept and name not in self.models else [name]
        return list(dict.fromkeys(keys))

    @property
    def study_name(self) -> str:
        return self.name

    @property
    def labels(self) -> dict[str, dict[str, str]]:
        """The labels that are given, by key, for each column of the tables that holds such keys."""
        models = {key: model.label for key, model in self.models.items()}
        parents = {v.parent: v.parent_label for v in self.variants.values() if v.parent_label}
        return {
            "study": {self.name: self.label} if self.label else {},
            "model": told_apart(models),
            "parent": parents,
            "pool": told_apart({key: pool.label for key, pool in self.pools.items()}),
        }

    def label_of(self, kind: str, key: str) -> str:
        """What a paper calls a "study", "model", "pool" or "pipeline": its label, or its key."""
        return self.labels[kind].get(key, key)

    @property
    def has_cases(self) -> bool:
        return self.dataset.has_cases

    @property
    def has_own_tagger(self) -> bool:
        return self.tagger is not None

    @property
    def item_kind(self) -> str | None:
        return self.dataset.item_kind

    @property
    def metric_columns(self) -> Columns:
        return columns_of(self.cutoffs, self.metrics)

    @property
    def main_metric(self) -> str:
        """The column of `scores` by which the study's protocol ranks runs."""
        return self.evaluation.main_metric

    @property
    def case_wording(self) -> CaseWording:
        """The phrases with which the HTML report explains the study's cases."""
        generated = self.generated_cases
        return generated.wording if generated else self.evaluation.case_wording

    @property
    def keeps_seen_items(self) -> bool:
        return self.seen_items == "kept"

    @property
    def sampling_seed(self) -> int | None:
        """The seed with which a number of cases is drawn. None takes the first ones."""
        return self.sample_seed if self.sample == "random" else None

    @property
    def fits_on_test_users(self) -> bool:
        """Whether test users' likes are training rows. Not if cases are generated from them."""
        return self.evaluation.fits_on_test_users and not self.generated_cases

    @property
    def learns_from_turns(self) -> bool:
        """Whether the training rows are the items that training dialogues name."""
        return self.is_by_turn and not self.dataset.has_own_rows

    @property
    def notices(self) -> list[str]:
        """The sentences about the data and the protocol that every output must carry."""
        split = _ON_VALIDATION if self.evaluate_on == "validation" else None
        of_cases = self.generated_cases.notice if self.generated_cases else None
        shared = _ONLY_ARCHIVED if self.archived_cases else None
        matched = _MATCHED_BY_NAME if self.matching else None
        more = (
            _LEARNT_FROM.format(", ".join(self.also_learn_from)) if self.also_learn_from else None
        )
        notices = split, self._about_limit, self.dataset.notice, more, of_cases, shared, matched
        return list(filter(None, [*notices, self.evaluation.notice]))

    @property
    def _about_limit(self) -> str | None:
        if self.limit is None:
            return None
        if self.sample == "first":
            return f"Only the first {self.limit:,} cases are scored."
        return f"The cases are a seeded sample of whole dialogues, {self.limit:,} at most."

    @property
    def notice(self) -> str | None:
        return " ".join(self.notices) or None

    @property
    def training_files(self) -> list[SourceFile]:
        """The files that hold what the study's trained models learn from."""
        corpora = self.dataset, *self.also_learn_from.values()
        return [file for corpus in corpora for file in corpus.training_files]

    def atomic_files(self, family: str) -> tuple[SourceFile, ...]:
        """Return the split's RecBole files, or none if models must not be fitted on test users."""
        return self.dataset.atomic_files(family) if self.fits_on_test_users else ()

    @property
    def stability_models(self) -> list[str]:
        if self.stability is None:
            return []
        if self.stability.models is not None:
            return self.stability.models
        in_use = self.keys_in_use  # One that is only there for a class is not asked by itself.
        return [
            key
            for key, model in self.models.items()
            if model.is_language_model and not (model.pools == [] and key in in_use)
        ]

    @property
    def baseline_names(self) -> list[str]:
        """The trainable recommenders that a model or a pool needs."""
        return list(self.parts_needed("baselines"))

    @property
    def retrievers(self) -> dict[str, RetrieverSpec]:
        """The study's distinct retrievers. Each is keyed by its kind, or else by a pool's key."""
        ranked = (name for name in self.parts_needed("item_ranks") if split_seed(name)[1] is None)
        found = {name: self._retriever_with(self.trainable(name)) for name in ranked}
        for key, pool in self.pools.items():
            known = [retriever.chosen_settings for retriever in found.values()]
            if pool.is_shortlist and pool.chosen_settings not in known:
                found[key if pool.kind in found else pool.kind] = pool
        return found

    @staticmethod
    def _retriever_with(trainable: Trainable) -> RetrieverSpec:
        weights = None if trainable.weights_name == trainable.kind else trainable.weights_name
        return pool_spec({"retriever": trainable.kind, "size": 1, "weights": weights})

    @property
    def generated_cases(self) -> GeneratedCases | None:
        """What is scored in place of the dataset's test dialogues, if anything is."""
        return None

    @property
    def own_tasks(self) -> OwnTasks | None:
        """What a study without cases compares, if it compares any systems."""
        return None

    def roles_of(self, model_key: str) -> set[str]:
        """Name a model's roles in the study, such as "user", besides ranking on its own pools."""
        is_repeated = self.stability and model_key in (self.stability.models or ())
        roles = {"recommender"} if is_repeated else set()
        return roles | {"used"} if model_key in self.keys_in_use else roles

    def problems_before_models(self) -> Problems:
        """Yield the problems of a subject's sections on which the checks of models rely."""
        return iter(())

    def problems_after_models(self) -> Problems:
        """Yield a subject's problems that can be checked only once the models are valid."""
        return iter(())

    @classmethod
    def drop_unusable_models(cls, parent: Data, child: Data, lost_pools: set[str]) -> set[str]:
        """For `extends`: delete the parent's models that the child's changes have made unusable.

        Return their keys. Both studies are still plain data, which may be invalid.
        """
        return set()

    @classmethod
    def drop_references(
        cls, parent: Data, child: Data, lost_models: set[str], lost_pools: set[str]
    ) -> None:
        """For `extends`: delete what the parent says of models and pools that the child lacks."""

    @classmethod
    def models_that_still_rank(cls, merged: Data) -> set[str]:
        """For `extends`: name the models that rank for a subject, even with `pools: []`."""
        return set()
