"""A study with `pipelines`: the models and pools that they use, and checks that these can chat."""

from collections.abc import Iterable, Iterator
from typing import Any

from pydantic import Field

from crs_assets.conversation.generators.interface import GENERATORS, WithGenerators
from crs_assets.conversation.section import (
    ATTRIBUTE_USER,
    CLASSIFIER,
    RULES,
    TEMPLATE,
    PipelineSpec,
    RepliesSpec,
    SimulationSpec,
    SuccessSpec,
)
from crs_assets.core.needs import Given, Need
from crs_assets.core.settings.fields import Key, told_apart
from crs_assets.core.step import Partitioning
from crs_assets.errors import InputError, suggestion
from crs_assets.study.components.ranker import Cell, Problems
from crs_assets.study.inheritance import as_mapping, drop_listed, removed_keys
from crs_assets.study.partitionings import seeds_of_model, seeds_of_pool
from crs_assets.study.problems import unknown_key
from crs_assets.study.setup import Setup
from crs_assets.study.study import Data, Study

_FIRST_CHOICES = ("hybrid", "ease")
_ROLES = ("understanding", "linker", "recommender", "generator")


class ConversationStudy(Study, WithGenerators):
    """A study with pipelines, and with the sections that measure their conversations."""

    pipelines: dict[Key, PipelineSpec] = Field(default={})
    replies: RepliesSpec = RepliesSpec()
    simulation: SimulationSpec | None = None
    success: SuccessSpec = SuccessSpec()

    @property
    def labels(self) -> dict[str, dict[str, str]]:
        given = told_apart({key: spec.label for key, spec in self.pipelines.items()})
        return super().labels | {"pipeline": given}

    @property
    def generators_in_use(self) -> list[str]:
        named = dict.fromkeys(spec.generator for spec in self.pipelines.values())
        return list(filter(self.is_trained_generator, named))

    @property
    def n_reply_cases(self) -> int:
        return min(self.replies.cases, self.limit or self.replies.cases)

    @property
    def simulated_pipelines(self) -> list[str]:
        if self.simulation is None:
            return []
        listed = self.simulation.pipelines
        return list(self.pipelines) if listed is None else listed

    @property
    def other_needs(self) -> list[Need[Any]]:
        return [*super().other_needs, *map(self.generator, self.generators_in_use)]

    def roles_of(self, model_key: str) -> set[str]:
        roles = super().roles_of(model_key)
        for spec in self.pipelines.values():
            roles.update(role for role in _ROLES if getattr(spec, role) == model_key)
        if self.simulation and self.simulation.user == model_key:
            roles.add("user")
        return roles

    def problems_after_models(self) -> Problems:
        yield from super().problems_after_models()
        yield from _problems_of_pipelines(self)
        yield from _problems_of_measurements(self)

    @classmethod
    def drop_references(
        cls, parent: Data, child: Data, lost_models: set[str], lost_pools: set[str]
    ) -> None:
        """Drop the pipelines, and the simulation, that use a removed model, pool or generator."""
        super().drop_references(parent, child, lost_models, lost_pools)
        lost = lost_models | lost_pools | removed_keys(child, "generators")
        lost |= _models_with_another_backend(parent, child)
        pipelines = as_mapping(parent.get("pipelines"))
        broken = {
            key
            for key, spec in pipelines.items()
            if any(str(as_mapping(spec).get(role)) in lost for role in (*_ROLES, "pool"))
        }
        for key in broken:
            del pipelines[key]
        broken |= removed_keys(child, "pipelines")
        for section in ("replies", "simulation"):
            drop_listed(as_mapping(parent.get(section)), "pipelines", broken)
        if str(as_mapping(parent.get("simulation")).get("user")) in lost_models:
            del parent["simulation"]
        _drop_settings_of_replaced_generators(parent, child)

    @classmethod
    def models_that_still_rank(cls, merged: Data) -> set[str]:
        pipelines = as_mapping(merged.get("pipelines")).values()
        recommenders = {str(as_mapping(spec).get("recommender")) for spec in pipelines}
        return recommenders | super().models_that_still_rank(merged)


BY_PIPELINE = Partitioning({"pipeline": lambda study: list(study.pipelines)})
BY_GENERATOR = Partitioning({"generator": lambda study: study.generators_in_use}, job="generate")
BY_REPLYING = Partitioning(
    BY_PIPELINE.dimensions, "reply", lambda study, part: has_scored_replies(study, part[0])
)
BY_SIMULATED = Partitioning({"pipeline": lambda study: study.simulated_pipelines}, job="simulate")


def with_pool(study: ConversationStudy, spec: PipelineSpec) -> PipelineSpec:
    """Fill in a pipeline's `pool`, by default the first pool on which its model can run."""
    if spec.pool or spec.recommender not in study.models:
        return spec
    keys = study.models[spec.recommender].pools or study.pool_keys
    cells = (study.cell(spec.recommender, key) for key in keys)
    fitting = (cell.pool_key for cell in cells if not cell.model.unsupported(cell, study))
    return spec.model_copy(update={"pool": next(fitting, keys[0])})


def cells_of(setup: Setup, spec: PipelineSpec) -> list[Cell]:
    """List the cells of a pipeline's model and of its members. A plain pool has none."""
    if spec.recommender not in setup.models or not spec.pool:
        return []
    cell = setup.cell(spec.recommender, spec.pool)
    return [cell, *setup.member_cells(cell)]


def pools_of(setup: Setup, spec: PipelineSpec) -> list[str]:
    return [cell.pool_key for cell in cells_of(setup, spec)] or [spec.recommender]


def keys_used_in(setup: Setup, spec: PipelineSpec) -> list[str]:
    """The keys of the models and pools that the classes of a pipeline use."""
    pools = (setup.pools[key] for key in pools_of(setup, spec))
    return setup.keys_used_by(*(cell.model for cell in cells_of(setup, spec)), *pools)


def live_models_of(study: ConversationStudy, key: str) -> list[str]:
    """The keys of the language models that one of a study's pipelines calls."""
    spec = with_pool(study, study.pipelines[key])
    used = {spec.understanding, spec.linker, spec.generator}
    used |= {*(cell.model_key for cell in cells_of(study, spec)), *keys_used_in(study, spec)}
    return [model for model in study.live_models if model in used]


def has_scored_replies(study: ConversationStudy, key: str) -> bool:
    """Whether a run scores this pipeline's replies without being asked for that asset.

    A pipeline that calls a language model must be listed in `replies`, since calls cost money.
    """
    listed = study.replies.pipelines
    return not live_models_of(study, key) if listed is None else key in listed


def with_pipeline_of(study: ConversationStudy, recommender: str | None) -> ConversationStudy:
    """Copy the study with a single pipeline, made of the given model or pool.

    Without a `recommender`, the most promising one that can hold a conversation is taken.
    """
    keys = [recommender] if recommender else _best_first(study)
    problems = []
    for key in keys:
        spec = PipelineSpec.model_construct(recommender=key)
        if not (problem := next(_problems(study, spec), None)):
            pipelines = {f"{key}-alone": spec}
            return study.model_copy(update={"pipelines": pipelines, "simulation": None})
        problems.append(problem[1])
    raise InputError(problems[0] if recommender else f"Nothing here can converse. {problems[0]}")


def _problems_of_pipelines(study: ConversationStudy) -> Problems:
    for key in (key for key in study.generators if key in (TEMPLATE, *study.live_models)):
        yield ("generators", key), "a pipeline could mean two things by this key. Choose another."
    for key, spec in study.pipelines.items():
        yield from ((("pipelines", key, field), text) for field, text in _problems(study, spec))


def _best_first(study: ConversationStudy) -> list[str]:
    def standing(key: str) -> tuple[int, bool]:
        model = study.models[key]
        name = dict(model)["model"] if model.backend == "baseline" else None
        return [*_FIRST_CHOICES, name].index(name), model.is_language_model

    return [*sorted(study.models, key=standing), *study.pools]


def _problems(study: ConversationStudy, spec: PipelineSpec) -> Iterator[tuple[str, str]]:
    live = study.live_models
    known = {
        "understanding": [CLASSIFIER, *live],
        "linker": [RULES, *live],
        "generator": [TEMPLATE, *live, *study.generators, *GENERATORS],
        "recommender": [*study.models, *study.pools],
        "pool": list(study.pools),
    }
    for field, choices in known.items():
        if (given := getattr(spec, field)) and given not in choices:
            yield field, f"'{given}' cannot be the {field}. {suggestion(given, choices)}"
            return
    if spec.pool and spec.recommender not in study.models:
        yield "pool", f"'{spec.recommender}' is a pool itself. Remove this key."
    yield from (("recommender", problem) for problem in _unable(study, with_pool(study, spec)))
    if study.is_trained_generator(spec.generator):
        yield from _unused_by_a_trained_generator(study, spec)


def _unused_by_a_trained_generator(
    study: ConversationStudy, spec: PipelineSpec
) -> Iterator[tuple[str, str]]:
    if spec.asks:
        yield "asks", f"'{spec.generator}' chooses what to ask by itself. Remove this key."
    if spec.kind == "expansion" and "kind" in spec.model_fields_set:
        yield "kind", f"'{spec.generator}' writes slots, which are then filled. Remove this key."
    if spec.strategy and not study.generator(spec.generator).takes_a_strategy:
        yield "strategy", f"'{spec.generator}' knows no strategies. Remove this key."


def _unable(study: ConversationStudy, spec: PipelineSpec) -> Iterator[str]:
    """Yield the reasons why a pipeline's recommender cannot serve a new user."""
    cells, pools = cells_of(study, spec), {key: study.pools[key] for key in pools_of(study, spec)}
    stored = [cell.model_key for cell in cells if cell.model.is_stored]
    for key in (*stored, *(key for key, pool in pools.items() if pool.is_stored)):
        yield f"'{key}' is only a file of earlier lists. Choose one that can be asked anew."
    for trainable in study.trainables_of(*pools.values(), *cells):
        if not trainable.serves_new_users:
            cure = "Use one such as ease or sasrec."
            yield f"{trainable.kind} serves only users that it was fitted on. {cure}"
    if not cells and not pools[spec.recommender].is_shortlist:
        yield f"'{spec.recommender}' ranks nothing. Choose a model."
    for cell in cells:
        if reason := cell.model.unsupported(cell, study):
            yield f"'{cell.model_key}' cannot use '{cell.pool_key}'. {reason} Choose a `pool`."


def random_parts_of_pipeline(study: ConversationStudy, key: str) -> frozenset[str]:
    """Name a pipeline's randomly trained components. A pipeline always uses only one seed."""
    spec, parts = study.pipelines[key], set()
    for role, name in (("recommender", spec.recommender), ("generator", spec.generator)):
        if name in study.models and seeds_of_model(study, study.any_cell(name)):
            parts.add(f"{role} {name}")
    if study.is_trained_generator(spec.generator):
        parts.add(f"generator {spec.generator}")
    if (pool := spec.pool or spec.recommender) in study.pools and seeds_of_pool(study, pool):
        parts.add(f"pool {pool}")
    return frozenset(parts)


RandomParts = dict[str, frozenset[str]]


def random_parts(study: ConversationStudy, keys: Iterable[str]) -> Need[RandomParts]:
    """The need for the names of the randomly trained parts of each of these pipelines."""
    parts = {key: random_parts_of_pipeline(study, key) for key in keys}
    return Given("random parts", parts, {key: sorted(names) for key, names in parts.items()})


def _problems_of_measurements(study: ConversationStudy) -> Problems:
    listed = {"replies": study.replies.pipelines or [], "simulation": study.simulated_pipelines}
    for section, keys in listed.items():
        for key in keys:
            yield from unknown_key((section, "pipelines"), key, "pipelines", study)
    if not study.simulation:
        return
    if not study.pipelines:
        yield ("simulation",), "there is nothing to talk to. Add `pipelines`."
    if (user := study.simulation.user) not in (users := [ATTRIBUTE_USER, *study.live_models]):
        yield ("simulation", "user"), f"'{user}' cannot be the user. {suggestion(user, users)}"
    if user in study.live_models and study.models[user].uses_batches:
        yield ("simulation", "user"), "each round would wait for a batch. Choose another model."


def _models_with_another_backend(parent: Data, child: Data) -> set[str]:
    earlier = as_mapping(parent.get("models"))
    return {
        key
        for key, model in as_mapping(child.get("models")).items()
        if (backend := as_mapping(model).get("backend"))
        and backend != as_mapping(earlier.get(key)).get("backend")
    }


def _drop_settings_of_replaced_generators(parent: Data, child: Data) -> None:
    generators, changes = as_mapping(parent.get("generators")), as_mapping(child.get("generators"))
    for key in generators.keys() & changes.keys():
        earlier_model = as_mapping(generators[key]).get("model", key)
        if as_mapping(changes[key]).get("model") not in (None, earlier_model):
            generators[key] = {}
