"""The study file's section `adapters`: LoRA adapters to train or to unpack, and their checks."""

from collections.abc import Iterator
from typing import Annotated, Any, ClassVar, Literal

from pydantic import Discriminator, Field, Tag

from crs_assets.core.settings.fields import (
    Amount,
    Count,
    File,
    Key,
    Positive,
    Pretrained,
    RepeatCount,
    Section,
    Seed,
)
from crs_assets.core.step import Partitioning
from crs_assets.errors import suggestion
from crs_assets.requests.study import RequestsStudy
from crs_assets.study.components.component import ON_THE_MODEL, seeded, split_seed
from crs_assets.study.components.ranker import Problems, RankerSpec
from crs_assets.study.inheritance import as_mapping, drop_dependents, removed_keys
from crs_assets.study.study import Data

_PROJECTIONS = [f"{name}_proj" for name in ("q", "k", "v", "o", "gate", "up", "down")]
CONDITION_MATCH = "condition_match_rate"
Share = Annotated[Amount, Field(lt=1)]


class Grpo(Section):
    """How an adapter is trained by group relative policy optimisation (Shao et al., 2024)."""

    citations = ("shao2024grpo",)

    reward: str = "ndcg_10"
    """The metric to maximise: a column of `scores`, or for requests `condition_match_rate`."""
    scoring: Literal["raw", "strict", "resolved"] = "strict"
    format_weight: Amount = 0.1
    samples: Annotated[RepeatCount, Field(ge=2)] = 5
    temperature: Positive = 1.0
    max_tokens: Count = 256
    kl_weight: Amount = 0.01


class TrainedAdapter(Section):
    """An adapter that the study trains. The defaults are the paper's recipe."""

    misplaced: ClassVar[dict[str, str]] = {"seeds": ON_THE_MODEL}

    base: Pretrained
    revision: str | None = None
    pool: Key
    answer: Literal["ranking", "targets"] = "ranking"
    limit: Count | None = None
    held_out: Share = 0.1
    max_length: Count = 4096
    seed: Seed = 42
    learns_from: Literal["dialogues", "requests"] = "dialogues"
    prompt: File | None = None
    grpo: Grpo | None = None
    """The settings for reinforcement learning, or None for supervised training."""
    after: Key | None = None
    """Another of the study's adapters, whose weights this one starts from."""

    rank: Count = 16
    alpha: Count = 32
    dropout: Share = 0.05
    modules: Annotated[list[str], Field(min_length=1)] = Field(default=_PROJECTIONS)
    learning_rate: Positive = 2e-5
    schedule: Literal["cosine", "linear", "constant_with_warmup"] = "cosine"
    warmup: Share = 0.03
    weight_decay: Amount = 0.05
    neftune: Amount = 5.0
    epochs: Positive = 3.0
    max_steps: Count | None = None
    batch_size: Count = 8
    accumulation: Count = 4
    four_bit: bool | None = None
    checkpoint_steps: Count = 10

    @property
    def example_settings(self) -> Any:
        """The settings on which the adapter's training examples depend."""
        chosen = self.limit, self.held_out, self.max_length, self.seed
        later = {"learns_from": self.learns_from, "prompt": self.prompt, "grpo": bool(self.grpo)}
        is_usual = later == {"learns_from": "dialogues", "prompt": None, "grpo": False}
        return self.base, self.revision, self.answer, *chosen, *([] if is_usual else [later])


class PackedAdapter(Section):
    """A published adapter that the study unpacks from a tar archive."""

    archive: Annotated[list[File], Field(min_length=1)]
    sha256: Annotated[str, Field(pattern="^[0-9a-f]{64}$")]


def _kind(value: Any) -> str:
    is_packed = "archive" in value if isinstance(value, dict) else isinstance(value, PackedAdapter)
    return "packed" if is_packed else "trained"


AdapterSpec = Annotated[
    Annotated[TrainedAdapter, Tag("trained")] | Annotated[PackedAdapter, Tag("packed")],
    Discriminator(_kind),
]


_KEYS_OF_SHAPE = "base", "revision", "rank", "alpha", "modules"


class FinetuningStudy(RequestsStudy):
    """A study with the key `adapters`. An adapter may learn from the study's requests."""

    keys_listed_before = "cutoffs"
    adapters: dict[Key, AdapterSpec] = Field(default={})

    def own_adapter(self, model: RankerSpec) -> str | None:
        adapter = model.adapter_weights
        if adapter is None or adapter.name not in self.adapters:
            return None
        return seeded(adapter.name, model.seeds)

    def adapter(self, key: str) -> AdapterSpec:
        """The settings of an adapter in use, whose key may end in a seed."""
        name, seed = split_seed(key)
        if key in self.adapters or seed is None:
            return self.adapters[key]
        return self.adapters[name].model_copy(update={"seed": seed})

    def adapter_before(self, key: str) -> str | None:
        """The key of the adapter whose weights this one starts from, the same for all seeds."""
        spec = self.adapter(key)
        after = spec.after if isinstance(spec, TrainedAdapter) else None
        return after if after in self.adapters else None

    @property
    def adapters_in_use(self) -> list[str]:
        """The keys of the adapters that models use, and of those from which they start."""
        models = (variant for model in self.models.values() for variant in model.with_each_seed())
        named = dict.fromkeys(filter(None, map(self.own_adapter, models)))
        for key in list(named):
            while (key := self.adapter_before(key) or "") and key not in named:
                named[key] = None
        return [key for name in self.adapters for key in named if name in (key, split_seed(key)[0])]

    @property
    def trained_adapters(self) -> dict[str, TrainedAdapter]:
        used = ((key, self.adapter(key)) for key in self.adapters_in_use)
        return {key: spec for key, spec in used if isinstance(spec, TrainedAdapter)}

    def trains_adapter_of(self, model: RankerSpec) -> bool:
        return self.own_adapter(model) in self.trained_adapters

    def problems_before_models(self) -> Problems:
        yield from super().problems_before_models()
        yield from _problems_of_adapters(self)
        for key in self.models:
            yield from _problems_of_model(key, self)

    @classmethod
    def drop_unusable_models(cls, parent: Data, child: Data, lost_pools: set[str]) -> set[str]:
        """Drop the models whose adapter is removed, or has lost its pool or its dialogues."""
        adapters, changes = as_mapping(parent.get("adapters")), as_mapping(child.get("adapters"))
        dataset, before = as_mapping(child.get("dataset")), as_mapping(parent.get("dataset"))
        has_other_format = dataset.get("format") not in (None, before.get("format"))
        lacks_dialogues = dataset.get("train_dialogues", not has_other_format) in (None, False)
        lost = removed_keys(child, "adapters") | {
            key
            for key in adapters.keys() - changes.keys()
            if (pool := as_mapping(adapters[key]).get("pool"))
            and (str(pool) in lost_pools or lacks_dialogues)
        }
        dropped = drop_dependents(parent, child, "models", "adapter", lost)
        return dropped | super().drop_unusable_models(parent, child, lost_pools)


BY_TRAINED_ADAPTER = Partitioning({"adapter": lambda study: list(study.trained_adapters)})
BY_ADAPTER = Partitioning({"adapter": lambda study: study.adapters_in_use}, job="adapt")


def _problems_of_adapters(study: FinetuningStudy) -> Problems:
    for key, spec in study.trained_adapters.items():
        name = key if key in study.adapters else split_seed(key)[0]
        problems = *_problems_of_examples(spec, study), *_problems_of_start(name, spec, study)
        for field, problem in problems:
            yield ("adapters", name, field), problem
        if spec.grpo and (reward := spec.grpo.reward) not in (known := _rewards(spec, study)):
            problem = f"'{reward}' is no metric here. {suggestion(reward, known)}"
            yield ("adapters", name, "grpo", "reward"), problem
        if spec.grpo and (own := study.metrics.get(spec.grpo.reward)) and own.reads_conversation:
            problem = "training gives a reward no `conversation`. Use a metric without it."
            yield ("adapters", name, "grpo", "reward"), problem


def _problems_of_examples(
    spec: TrainedAdapter, study: FinetuningStudy
) -> Iterator[tuple[str, str]]:
    if spec.pool not in study.pools:
        yield "pool", f"'{spec.pool}' is not among the pools. {suggestion(spec.pool, study.pools)}"
    elif not study.pools[spec.pool].is_unsupervised:
        cure = "choose a semantic, dense, lexical or graph pool."
        yield "pool", f"{cure} A baseline has seen the targets."
    if spec.grpo and "lm_head" in spec.modules:
        yield "modules", "GRPO cannot train `lm_head`. Take it out."
    if spec.grpo and spec.limit and spec.limit < (n_at_once := spec.batch_size * spec.accumulation):
        cure = "Raise it, or lower `batch_size` or `accumulation`."
        yield "limit", f"a step of GRPO takes {n_at_once} examples. {cure}"
    if spec.learns_from == "requests" and not study.requests:
        yield "learns_from", "the study has no `requests`. Add that section."


def _problems_of_start(
    name: str, spec: TrainedAdapter, study: FinetuningStudy
) -> Iterator[tuple[str, str]]:
    if spec.after is None:
        return
    keys = list(study.adapters)
    earlier = [k for k in keys[: keys.index(name)] if isinstance(study.adapters[k], TrainedAdapter)]
    if spec.after not in earlier:
        hint = suggestion(spec.after, earlier)
        yield "after", f"must be a trained adapter above this one. {hint}"
        return
    first = dict(study.adapters[spec.after])
    for field in (field for field in _KEYS_OF_SHAPE if dict(spec)[field] != first[field]):
        yield field, f"must be that of '{spec.after}', whose weights this adapter starts from."


def _rewards(spec: TrainedAdapter, study: FinetuningStudy) -> list[str]:
    """List the metrics that GRPO can maximise on this adapter's training examples."""
    is_by_turn = study.is_by_turn and spec.learns_from == "dialogues"
    columns = (
        name
        for name, column in study.metric_columns.items()
        if not column.metric.lower_is_better and (is_by_turn or not column.next_turn_only)
    )
    return [*columns, *([CONDITION_MATCH] if spec.learns_from == "requests" else [])]


def _problems_of_model(key: str, study: FinetuningStudy) -> Problems:
    model = study.models[key]
    name, given = study.own_adapter(model) or "", model.adapter_weights
    if study.adapters and given and not (name or given.folder or "/" in given.name):
        hint = suggestion(given.name, study.adapters)
        yield ("models", key, "adapter"), f"'{given.name}' is not among the adapters. {hint}"
    if not (adapter := study.trained_adapters.get(name)):
        return
    keys = dict(model)
    if adapter.prompt and adapter.prompt != keys.get("prompt"):
        yield ("models", key, "prompt"), f"must be the file that '{name}' is trained with."
    if (keys.get("model"), keys.get("revision")) != (adapter.base, adapter.revision):
        problem = f"must be '{adapter.base.name}', at the revision that '{name}' is trained on."
        yield ("models", key, "model"), problem
