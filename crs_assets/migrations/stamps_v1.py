"""Rewrites the stamps of release 0.1.0, so that an upgrade makes no expensive part again.

Its fingerprints hashed the code's version, all settings in a fixed order, and the inputs' digests.
This module recomputes them, and gives each stamp that still fits today's fingerprint. It is frozen:
a part that uses a newer key or component, or whose declared version has been raised, is stale.
"""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from filelock import Timeout

from crs_assets.core.builder import Builder, Migration
from crs_assets.core.part_inputs import PartInputs
from crs_assets.core.preview import Preview
from crs_assets.core.settings.fields import Weights, as_written, files_in, plain
from crs_assets.core.settings.plugins import Plugin
from crs_assets.core.step import Step
from crs_assets.core.storage import versions
from crs_assets.core.storage.files import hash_of, write_if_changed
from crs_assets.core.storage.store import WHOLE, Part, Stamp, Store
from crs_assets.finetuning.study import FinetuningStudy
from crs_assets.llm.language_model import LanguageModel, with_adapter
from crs_assets.recommenders.trainable.hybrid import hybrid_arrays
from crs_assets.recommenders.trainable.hybrid_signals import common_words_of
from crs_assets.recommenders.training import WITH_TEXT_AND_GRAPH
from crs_assets.requests.generating import wording_of_requests
from crs_assets.study.components.component import Component
from crs_assets.study.components.learner import Checkpoint
from crs_assets.study.components.ranker import Cell
from crs_assets.study.components.retriever import RetrieverSpec
from crs_assets.study.components.trainable import Trainable
from crs_assets.study.partitionings import repeat_cell, run_cell, why_absent

_CODE = {
    "tmdb_matches": "dd3746056fac3e85",
    "requests": "d0d9be535da0c0c7",
    "atomic_files": "6a8cb6aca9067662",
    "tuning_trials": "34dd77b43108f6a5",
    "baselines": "176fdc4a2b48b283",
    "embeddings": "cb02aa087ff64931",
    "overview_embeddings": "b000856f7b49e599",
    "hybrid_weights": "20b2f519b740c42a",
    "item_ranks": "39bfac6e98d578c5",
    "pools": "8cd9ff09f47d4174",
    "retriever_recall": "8e580eb476f50715",
    "training_examples": "63d2cfd5a706c325",
    "adapters": "c6f9b6c6f6009a60",
    "responses": "e78ee8009bec93cb",
    "stability_responses": "5f4d9ef67033dfec",
}
_CODE_OF_FUSION = "19b600f41b0c86ea"
_LIVE = "temperature max_tokens decoding consensus crag"
_SERVED = f"{_LIVE} api_base options context_length backend model"
_KEYS_OF_MODELS = {
    "archive": "backend model answers stability_answers case_order",
    "file": "backend path missing",
    "python": "backend plugin options",
    "baseline": "backend model",
    "graph": "backend",
    "pool": "backend",
    "fusion": "backend of",
    "transformers": f"{_LIVE} backend model revision adapter dtype seed",
    "litellm": _SERVED,
    "vllm": f"{_SERVED} seed revision adapter quantization dtype",
}
_KEYS_OF_BASELINES = {"ease": "regularization hold_out", "popularity": ""}
_POOL = {
    **{"retriever": None, "size": None, "order": None, "seed": 42},
    **{"encoder": Weights("sentence-transformers/all-mpnet-base-v2"), "dislike_weight": 0.5},
    **{"index": "auto", "path": None, "missing": "error", "plugin": None, "options": {}},
}
_ROWS, _GRAPH = (
    ["catalog", "interactions", "validation"],
    ["catalog", "knowledge_graph", "interactions"],
)
Input = str | tuple[str, Part]


class _NotRecognised(Exception):
    pass


class _OwnFilesOnly(Plugin):
    @property
    def files(self) -> list[Path]:
        return self.own_files


_LATER_OF_ADAPTERS = {"learns_from": "dialogues", "prompt": None, "grpo": None, "after": None}


class FromVersion1(Migration):
    """Brings the expensive parts that release 0.1.0 stored into today's format."""

    def stamp(self, builder: Builder, store: Store, step: Step, part: Part) -> Stamp | None:
        old = store.stamp(part)
        if old is None or old.version != 1 or not _still_fits(builder, step, part, old):
            return old
        # The digest stays, since the fingerprints of later parts hold it.
        made_from = builder.made_from(step, part)
        fingerprint = hash_of([part, made_from])
        new = replace(old, fingerprint=fingerprint, made_from=made_from, version=versions.STAMP)
        if store == builder.store(step) and _may_rewrite(builder, step, part):
            # A locked part is being made, and the next command tries again.
            with suppress(Timeout), store.lock(part).acquire(timeout=0):
                if store.stamp(part) == old:
                    store.restamp(part, new)
        return new

    def converted(self, builder: Builder, step: Step, part: Part) -> Any:
        """The hybrid's checkpoint, from the table in which 0.1.0 kept its weights."""
        if (
            step.name == "interactions"
            and (old := builder.store(step).stamp(part))
            and old.version == 1
        ):
            write_if_changed(_digest_of_rows(builder), old.digest.encode())
        if (step.name, part) != ("baselines", ("hybrid",)) or not _is_unraised(builder, step, part):
            return None
        table = builder.graph.step("hybrid_weights")
        stamp = builder.store(table).stamp(WHOLE)
        if not stamp or stamp.rerun or stamp.fingerprint != _Fingerprints(builder).of(table, WHOLE):
            return None
        inputs = PartInputs(builder, builder.graph.requirements_of(step, part))
        hybrid, weights = builder.study.trainable("hybrid"), builder.read(table, WHOLE, stamp)
        data = hybrid.data_learnt(inputs.get(WITH_TEXT_AND_GRAPH))
        words = common_words_of(data.examples, data.catalog)
        card = hybrid.card(data, inputs)
        return Checkpoint(card, hybrid_arrays(weights, data.rows_of_examples, words)).stored


def _still_fits(builder: Builder, step: Step, part: Part, stamp: Stamp) -> bool:
    """Whether release 0.1.0 would have given the part this stamp, from today's inputs."""
    if stamp.failure or stamp.rerun or step.name not in _CODE or step.name == "hybrid_weights":
        return False
    if not _is_unraised(builder, step, part):
        return False
    return stamp.fingerprint == _Fingerprints(builder).of(step, part)


def _may_rewrite(builder: Builder, step: Step, part: Part) -> bool:
    """Whether the converted stamp may be stored. Until it is, each command computes it again."""
    if builder.home.is_read_only or isinstance(builder, Preview):
        return False
    # An optional input that is made later would change the fingerprint, and cost a training.
    return all(builder.fresh(*node) for node in builder.graph.inputs(step, part))


def _digest_of_rows(builder: Builder) -> Path:
    """The file with 0.1.0's digest of `interactions`, which have since changed under next-turn.

    That digest is in the fingerprint of every user's class, even one that never reads the table.
    """
    return builder.home.stamps / f"{builder.study.name}/interactions.v1"


def _is_unraised(builder: Builder, step: Step, part: Part) -> bool:
    facts = builder.graph.requirements_of(step, part).facts
    if "ties" in dict(facts):  # 0.1.0 knew only the catalogue's order, which declares nothing.
        return False
    return step.version == "1" and all(v == "'1'" for name, v in facts if name.endswith(" version"))


class _Fingerprints:
    """Computes fingerprints as 0.1.0 did.

    Each method is named after an asset, and gives a part's settings and then its inputs.
    """

    def __init__(self, builder: Builder) -> None:
        self._builder, self._study = builder, builder.study
        self._observed: Any = None
        self._earlier_digests: dict[str, str] = {}

    def of(self, step: Step, part: Part) -> str | None:
        self._stamped_at = self._builder.store(step).stamped_at(part)
        try:
            settings, *inputs = getattr(self, step.name)(part)
        except _NotRecognised:
            return None
        nodes = dict.fromkeys((each, WHOLE) if isinstance(each, str) else each for each in inputs)
        digests = [[name, key, self._digest(name, key)] for name, key in nodes]
        version = [_CODE[step.name], step.format.signature]
        return hash_of([step.name, part, version, repr(plain(settings)), self._observed, digests])

    def tmdb_matches(self, part: Part) -> list[Any]:
        return [self._study.dataset.tmdb and self._study.dataset.tmdb.what_is_fetched, "catalog"]

    def requests(self, part: Part) -> list[Any]:
        self._observed = wording_of_requests(self._study, self._builder.home)
        return [FinetuningStudy.of(self._study).requests, "dialogues", *_GRAPH]

    def atomic_files(self, part: Part) -> list[Any]:
        given = self._study.atomic_files(part[0])
        return [(given, self._study.dataset.has_order), *_ROWS, *(_files(given) or ["dialogues"])]

    def tuning_trials(self, part: Part) -> list[Any]:
        model = self._study.trainable(part[0])
        own = _KEYS_OF_BASELINES.get(model.kind, "settings minutes seed")
        return [_settings(model, f"tune checkpoint {own}"), *_ROWS, *self._atomic(model)]

    def baselines(self, part: Part) -> list[Any]:
        model = self._study.trainable(part[0])
        trials = [("tuning_trials", part)] if model.tune else []
        return [*self.tuning_trials(part), *_files(model), *trials]

    def embeddings(self, part: Part) -> list[Any]:
        return [self._study.parts_needed("embeddings")[part[0]], "metadata"]

    def overview_embeddings(self, part: Part) -> list[Any]:
        return [self._study.parts_needed("overview_embeddings")[part[0]], "metadata"]

    def hybrid_weights(self, part: Part) -> list[Any]:
        encoder = _settings(self._study.trainable("hybrid"), "encoder")["encoder"]
        tables = "catalog", "metadata", "dialogues", "interactions", "validation"
        return [(encoder, self._study.protocol), *tables, ("overview_embeddings", (encoder.name,))]

    def item_ranks(self, part: Part) -> list[Any]:
        if part == ("hybrid",):
            self._require_weights_of_version_1()
            return [None, *_ROWS, "cases", "hybrid_weights", *self.hybrid_weights(WHOLE)[1:]]
        atomic = self._atomic(self._study.trainable(part[0]))
        return [None, *_ROWS, *atomic, "cases", ("baselines", part)]

    def pools(self, part: Part) -> list[Any]:
        pool = self._study.pools[part[0]]
        return [
            (self._as_it_was_watched(_pool(pool)), self._retriever(pool)),
            "cases",
            *self._of_retriever(pool),
        ]

    def retriever_recall(self, part: Part) -> list[Any]:
        pool = self._study.retrievers[part[0]]
        return [self._retriever(pool), "cases", *self._of_retriever(pool)]

    def training_examples(self, part: Part) -> list[Any]:
        spec = FinetuningStudy.of(self._study).trained_adapters[part[0]]
        pool = self._study.pools[spec.pool]
        settings = spec.example_settings, self._retriever(pool), pool.size, self._study.protocol
        return [settings, "dialogues", "interactions", "validation", *self._of_retriever(pool)]

    def adapters(self, part: Part) -> list[Any]:
        spec = FinetuningStudy.of(self._study).adapters[part[0]]
        known = {k: v for k, v in spec if k not in _LATER_OF_ADAPTERS or v != _LATER_OF_ADAPTERS[k]}
        return [known, *(_files(spec) or [("training_examples", part)])]

    def responses(self, part: Part) -> list[Any]:
        return self._answers(run_cell(self._study, part))

    def stability_responses(self, part: Part) -> list[Any]:
        return self._answers(repeat_cell(self._study, part))

    def _answers(self, cell: Cell) -> list[Any]:
        study, model = self._study, cell.model
        if why_absent(study, cell) or model.seeds or model.backend not in _KEYS_OF_MODELS:
            raise _NotRecognised
        own = self._as_it_was_watched(_settings(model, _KEYS_OF_MODELS[model.backend]))
        own = {key: value for key, value in own.items() if key not in model.unused_keys(cell)}
        pool = (
            _pool(cell.pool)
            if model.backend == "archive"
            else model.calls_a_model and cell.pool.seed
        )
        repeats = cell.repeats and study.stability and (study.stability.cases, cell.repeats.trials)
        code = [_CODE_OF_FUSION] if model.members or own.get("consensus") else []
        inputs: list[Input] = ["catalog", "cases", *_files(own)]
        inputs += [] if model.is_stored else [("pools", (cell.pool_key,))]
        inputs += [("item_ranks", (own["model"],))] if model.backend == "baseline" else []
        if isinstance(model, LanguageModel):
            home, adapter = self._builder.home, study.own_adapter(model)
            self._observed = with_adapter(model, study, home).open(self._builder.machine).identity
            inputs += ["prompts", *([("adapters", (adapter,))] if adapter else [])]
        inputs += _GRAPH if model.backend == "graph" else self._of_users_own(own)
        inputs += [("responses", (m.model_key, m.pool_key)) for m in study.member_cells(cell)]
        return [((own, cell.pool_key, pool, repeats, study.max_failed), code), *inputs]

    def _of_retriever(self, pool: RetrieverSpec) -> list[Input]:
        own, encoder = self._retriever(pool), _retriever(pool)["encoder"].name
        by_kind: dict[str | None, list[Input]] = {
            "semantic": [("embeddings", (encoder,))],
            "dense": [("overview_embeddings", (encoder,))],
            "lexical": ["metadata"],
            "graph": list(_GRAPH),
            **{kind: [] for kind in (None, "catalog", "file", "python")},
        }
        read = by_kind.get(pool.retriever, [("item_ranks", (pool.kind,))])
        return ["catalog", *read, *_files(own), *self._of_users_own(own)]

    def _as_it_was_watched(self, settings: dict[str, Any]) -> dict[str, Any]:
        """Reduce a user's class's settings to what 0.1.0 hashed: no imports or options' files.

        Raises if one of those unhashed files is newer than the stamp, and so may have changed.
        """
        if not (plugin := settings.get("plugin")):
            return settings
        unwatched = {file.path for file in files_in(settings["options"]) if file.path}
        unwatched |= {*plugin.files} - {*plugin.own_files}
        if any(path.stat().st_mtime > self._stamped_at for path in unwatched):
            raise _NotRecognised
        options = as_written(settings["options"], lambda file: file.written)
        return settings | {"options": options, "plugin": _OwnFilesOnly(**vars(plugin))}

    def _retriever(self, pool: RetrieverSpec) -> dict[str, Any]:
        return self._as_it_was_watched(_retriever(pool))

    def _of_users_own(self, settings: dict[str, Any]) -> list[Input]:
        if settings.get("path"):
            return (
                ["dialogues", "requests"]
                if FinetuningStudy.of(self._study).requests
                else ["dialogues"]
            )
        if not (plugin := settings.get("plugin")):
            return []
        if Plugin(**vars(plugin)).takes("interactions"):
            raise _NotRecognised  # It was given the validation targets too.
        if (path := _digest_of_rows(self._builder)).exists():
            self._earlier_digests["interactions"] = path.read_text()
        return ["metadata", "interactions"]

    def _atomic(self, model: Trainable) -> list[Input]:
        refs = self._builder.graph.requirements(model).refs
        return [(ref.asset, ref.part) for ref in refs if ref.asset == "atomic_files"]

    def _require_weights_of_version_1(self) -> None:
        """Raise unless the hybrid's checkpoint has the weights of 0.1.0's `hybrid_weights`."""
        builder = self._builder
        table, checkpoints = builder.graph.step("hybrid_weights"), builder.graph.step("baselines")
        stored, fitted = builder.store(table).stamp(WHOLE), builder.fresh(checkpoints, ("hybrid",))
        if not (stored and fitted):
            raise _NotRecognised
        weights = builder.read(checkpoints, ("hybrid",), fitted)["weight"].tolist()
        if weights != builder.read(table, WHOLE, stored)["weight"].to_list():
            raise _NotRecognised

    def _digest(self, name: str, part: Part) -> str | None:
        if name in self._earlier_digests:
            return self._earlier_digests[name]
        step = self._builder.graph.step(name)
        stamp = self._builder.fresh(step, part) or self._builder.store(step).stamp(part)
        return stamp.digest if stamp else None


def _settings(component: Component, keys: str) -> dict[str, Any]:
    values = dict(component) | {"crag": None}  # Every live model had this key.
    if not component.chosen_settings.keys() <= set(keys.split()) <= values.keys():
        raise _NotRecognised
    return {key: values[key] for key in keys.split()}


def _pool(pool: RetrieverSpec) -> dict[str, Any]:
    if not pool.chosen_settings.keys() <= _POOL.keys():
        raise _NotRecognised
    return {k: getattr(pool, k) if k in pool.model_fields_set else v for k, v in _POOL.items()}


def _retriever(pool: RetrieverSpec) -> dict[str, Any]:
    settings = {k: v for k, v in _pool(pool).items() if k not in ("size", "order", "seed")}
    return settings | ({"encoder": dict(pool)["encoder"]} if pool.kind == "dense" else {})


def _files(settings: Any) -> list[Input]:
    return [("sources", (file.name,)) for file in files_in(settings)]
