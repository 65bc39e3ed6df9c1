"""A study with `pipelines`: the models and pools that they use, and checks that these can chat."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import Field

from crs_assets.conversation.generators.interface import GENERATORS, WithGenerators
from crs_assets.conversation.pipeline.saved import Manifest, read_manifest
from crs_assets.conversation.section import (
    ATTRIBUTE_USER,
    CLASSIFIER,
    PIPELINE_KINDS,
    RULES,
    TEMPLATE,
    USER_KINDS,
    ClassPipeline,
    ClassUser,
    FolderPipeline,
    PipelineEntry,
    PipelineSpec,
    RepliesSpec,
    ServicePipeline,
    SimulationSpec,
    SuccessSpec,
)
from crs_assets.core.needs import Given, Need
from crs_assets.core.settings.fields import Key, SourceFile, told_apart
from crs_assets.core.step import Partitioning
from crs_assets.errors import InputError, suggestion
from crs_assets.llm.language_model import LanguageModel
from crs_assets.llm.prompt_files import OF_A_USER, PromptFile
from crs_assets.recommenders.speakers import OwnSpeaker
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

    pipelines: dict[Key, PipelineEntry] = Field(default={})
    replies: RepliesSpec = RepliesSpec()
    simulation: SimulationSpec | None = None
    success: SuccessSpec = SuccessSpec()

    @property
    def labels(self) -> dict[str, dict[str, str]]:
        given = told_apart({key: spec.label for key, spec in self.pipelines.items()})
        return super().labels | {"pipeline": given}

    @property
    def modular_pipelines(self) -> dict[str, PipelineSpec]:
        """The pipelines that are made of the study's models and of built-in modules."""
        return {k: spec for k, spec in self.pipelines.items() if isinstance(spec, PipelineSpec)}

    @property
    def own_speakers(self) -> dict[tuple[str, str], OwnSpeaker]:
        """The pipelines and the simulated user that are classes, by their places in the study."""
        entries: dict[tuple[str, str], Any]
        entries = {("pipelines", key): spec for key, spec in self.pipelines.items()}
        entries["simulation", "user"] = self.simulation and self.simulation.user
        return {place: spec for place, spec in entries.items() if isinstance(spec, OwnSpeaker)}

    @cached_property
    def manifests(self) -> dict[str, Manifest]:
        """The settings of each pipeline that is a saved folder."""
        folders = {k: s.folder for k, s in self.pipelines.items() if isinstance(s, FolderPipeline)}
        return {key: read_manifest(Path(each.location), True) for key, each in folders.items()}

    @property
    def generators_in_use(self) -> list[str]:
        named = dict.fromkeys(spec.generator for spec in self.modular_pipelines.values())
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
        sound = (spec for spec in self.own_speakers.values() if not any(spec.problems(self)))
        generators = map(self.generator, self.generators_in_use)
        return [*super().other_needs, *generators, *(spec.speaker() for spec in sound)]

    @property
    def keys_in_use(self) -> list[str]:
        named = (key for spec in self.own_speakers.values() for key in spec.uses.values())
        keys = [key for key in named if key in self.entries]
        further = self.keys_used_by(*(self.entries[key] for key in keys))
        return list(dict.fromkeys([*super().keys_in_use, *keys, *further]))

    def roles_of(self, model_key: str) -> set[str]:
        roles = super().roles_of(model_key)
        for spec in self.modular_pipelines.values():
            roles.update(role for role in _ROLES if getattr(spec, role) == model_key)
        if self.simulation and (user := self.simulation.user_model) and user.model == model_key:
            roles.add("used" if user.prompt else "user")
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
        _drop_replaced_kinds(pipelines, as_mapping(child.get("pipelines")), PIPELINE_KINDS)
        broken = {key for key, spec in pipelines.items() if _names_any(spec, lost)}
        for key in broken:
            del pipelines[key]
        broken |= removed_keys(child, "pipelines")
        for section in ("replies", "simulation"):
            drop_listed(as_mapping(parent.get(section)), "pipelines", broken)
        simulation = as_mapping(parent.get("simulation"))
        _drop_replaced_kinds(simulation, as_mapping(child.get("simulation")), USER_KINDS)
        if as_mapping(child.get("simulation")).get("user") not in (None, ATTRIBUTE_USER):
            simulation.pop("unsure", None)
        user = simulation.get("user")
        if str(user) in lost_models or _names_any(user, lost_models | lost_pools):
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


def keys_used_in(setup: Setup, spec: PipelineEntry) -> list[str]:
    """The keys of the models and pools that the classes of a pipeline use."""
    if not isinstance(spec, PipelineSpec):
        return spec.keys_used(setup) if isinstance(spec, ClassPipeline) else []
    pools = (setup.pools[key] for key in pools_of(setup, spec))
    return setup.keys_used_by(*(cell.model for cell in cells_of(setup, spec)), *pools)


def live_models_of(study: ConversationStudy, key: str) -> list[str]:
    """The keys of the study's language models that one of its pipelines calls."""
    used = set()
    if isinstance(spec := study.pipelines[key], PipelineSpec):
        spec = with_pool(study, spec)
        used = {spec.understanding, spec.linker, spec.generator}
        used |= {cell.model_key for cell in cells_of(study, spec)}
    return [model for model in study.live_models if model in {*used, *keys_used_in(study, spec)}]


def language_models_of(study: ConversationStudy, key: str) -> dict[str, LanguageModel]:
    """The language models that a pipeline calls, by their keys in the study or in its folder."""
    setup: Setup = study.manifests.get(key, study)
    keys = live_models_of(study, key) if setup is study else setup.live_models
    return {k: model for k in keys if isinstance(model := setup.models[k], LanguageModel)}


def is_a_service(study: ConversationStudy, key: str) -> bool:
    spec = study.manifests[key].pipeline if key in study.manifests else study.pipelines[key]
    return isinstance(spec, ServicePipeline)


def user_models(study: ConversationStudy) -> list[str]:
    """The keys of the language models that the simulated user calls."""
    if not (spec := study.simulation):
        return []
    if isinstance(spec.user, ClassUser):
        return spec.user.live_models(study)
    return [spec.user_model.model] if spec.user_model else []


def may_take_steps(study: ConversationStudy) -> bool:
    """Whether a pipeline or the simulated user may take steps, which `traces` then shows."""
    has_a_model = any(language_models_of(study, key) for key in study.pipelines)
    has_others = len(study.modular_pipelines) < len(study.pipelines)
    return has_a_model or has_others or bool(study.own_speakers or user_models(study))


def has_scored_replies(study: ConversationStudy, key: str) -> bool:
    """Whether a run scores this pipeline's replies without being asked for that asset.

    A pipeline that calls a language model must be listed in `replies`, since calls cost money.
    """
    listed = study.replies.pipelines
    return not language_models_of(study, key) if listed is None else key in listed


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
    for key, spec in study.modular_pipelines.items():
        yield from ((("pipelines", key, field), text) for field, text in _problems(study, spec))
    for place, speaker in study.own_speakers.items():
        yield from (((*place, *within), text) for within, text in speaker.problems(study))
    for key, entry in study.pipelines.items():
        try:
            if isinstance(entry, FolderPipeline):
                read_manifest(Path(entry.folder.location), True)
        except InputError as error:
            yield ("pipelines", key, "folder"), str(error)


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
    if isinstance(spec, FolderPipeline):
        saved = study.manifests[key]
        is_random = any(each.is_trained_at_random for each in saved.baselines.values())
        return frozenset(
            [f"folder {spec.folder.identity}"] if is_random or saved.generators else []
        )
    if not isinstance(spec, PipelineSpec):
        used: dict[str, Any] = {name: study.entries[name] for name in keys_used_in(study, spec)}
        return frozenset(
            f"{'recommender' if name in study.models else 'pool'} {name}"
            for name, entry in used.items()
            if not entry.why_deterministic(study)
        )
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
    yield from _problems_of_the_user(study, study.simulation)


def _problems_of_the_user(study: ConversationStudy, spec: SimulationSpec) -> Problems:
    place, played = ("simulation", "user"), spec.user_model
    if spec.user != ATTRIBUTE_USER and "unsure" in spec.model_fields_set:
        yield ("simulation", "unsure"), f"it is for the user `{ATTRIBUTE_USER}`. Remove this key."
    if played and played.model not in study.live_models:
        hint = suggestion(played.model, [ATTRIBUTE_USER, *study.live_models])
        yield place, f"'{played.model}' cannot be the user. {hint}"
        return
    if isinstance(spec.user, ClassUser):
        if any(spec.user.problems(study)):
            return
        if spec.user.personas and not spec.user.plugin.method_takes("persona"):
            yield (*place, "personas"), "the class's `say` has no parameter `persona`. Add it."
    if any(study.models[key].uses_batches for key in user_models(study)):
        yield place, "each round would wait for a batch. Choose another model."
    if played and (file := prompt_of_the_user(study)) and file.path:
        has_persona = "persona" in PromptFile.read(file.path, OF_A_USER).variables
        if played.personas and not has_persona:
            yield (*place, "personas"), "the prompt does not show them. Add {{ persona }} to it."
        if has_persona and not played.personas:
            yield place, "its prompt has the variable `persona`. Add `personas`."


def prompt_of_the_user(study: ConversationStudy) -> SourceFile | None:
    """The prompt file of the model that plays the user: that of `user`, or else the model's own."""
    played = study.simulation and study.simulation.user_model
    assert played
    model = study.models[played.model]
    assert isinstance(model, LanguageModel)
    return played.prompt or (model.prompt if model.has_prompt_for(OF_A_USER) else None)


def _names_any(entry: Any, keys: set[str]) -> bool:
    """Whether a pipeline or a user, as plain data, names one of these models or pools."""
    written = as_mapping(entry)
    named = [
        *map(written.get, (*_ROLES, "pool", "model")),
        *as_mapping(written.get("uses")).values(),
    ]
    return any(str(name) in keys for name in named if name is not None)


def _drop_replaced_kinds(inherited: Data, changes: Data, kinds: Iterable[str]) -> None:
    """Empty each inherited entry that the child makes one of another kind, such as a class."""
    for key in inherited.keys() & changes.keys():
        new = as_mapping(changes[key]).keys() & kinds
        if new and new.isdisjoint(as_mapping(inherited[key])):
            inherited[key] = {}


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
