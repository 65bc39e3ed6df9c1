"""The registries of the components that a study file can name, and the look-ups in them.

A new built-in component is one file, and one line here. `outside.py` finds those of users.
"""

from pkgutil import resolve_name
from typing import Annotated, Any, TypeVar

from pydantic import PlainValidator, ValidationInfo

from crs_assets.core.settings.fields import invalid_at
from crs_assets.study.components.component import Component, Registry
from crs_assets.study.components.dataset import DatasetSpec
from crs_assets.study.components.outside import OpenRegistry, as_name
from crs_assets.study.components.queries import EvaluationProtocol
from crs_assets.study.components.ranker import RankerSpec
from crs_assets.study.components.retriever import NoCandidates, RetrieverSpec
from crs_assets.study.components.trainable import Trainable

DATASETS = OpenRegistry[DatasetSpec](
    {
        "redial": "data.datasets.redial:Redial",
        "movielens-demo": "data.datasets.movielens:MovieLensDemo",
        "custom": "data.datasets.custom:Custom",
        "inspired": "data.datasets.inspired:Inspired",
        "he2023": "data.datasets.he2023:He2023",
        "opendialkg": "data.datasets.opendialkg:OpenDialKG",
        "durecdial": "data.datasets.durecdial:DuRecDial",
        "cpcd": "data.datasets.cpcd:Cpcd",
        "tau-rec": "tau_rec.dataset:TauRec",
        "crsarena": "judges.arena:CrsArena",
        "book-crossing": "data.datasets.books:BookCrossing",
    },
    outside={"datasets": DatasetSpec},
)
"""The datasets, by the value of `dataset.format`."""

PROTOCOLS: Registry[type[EvaluationProtocol]] = Registry(
    {"whole-dialogue": "data.protocols:WholeDialogue", "next-turn": "data.protocols:NextTurn"}
)
"""The evaluation protocols, by the value of `protocol`."""


def _recbole_models() -> dict[str, str]:
    names = resolve_name("crs_assets.recommenders.trainable.recbole.models:recbole_models")()
    return dict.fromkeys(names, "recommenders.trainable.recbole.trainable:RecBole")


TRAINABLES = OpenRegistry[Trainable](
    {
        "ease": "recommenders.trainable.linear:Ease",
        "sparse_ease": "recommenders.trainable.sparse_ease:SparseEase",
        "popularity": "recommenders.trainable.linear:Popularity",
        "hybrid": "recommenders.trainable.hybrid:Hybrid",
        "autorec": "recommenders.trainable.autorec:AutoRec",
        "kbrd": "recommenders.trainable.kbrd:Kbrd",
        "kgsf": "recommenders.trainable.kgsf:Kgsf",
        "unicrs": "recommenders.trainable.unicrs:UniCrs",
        "neural": "recommenders.trainable.neural.model:Neural",
    },
    more=_recbole_models,
    outside={"trainables": Trainable},
)
"""The trainable recommenders, by a key of `baselines`, a `retriever` or a baseline's `model`."""

OWN_TRAINABLES: Registry[type[Trainable]] = Registry(
    {"class": "recommenders.trainable.plugin:PluginTrainable"}
)
"""The trainable recommenders that may have any name, by the key that marks their entry."""

_TRAINED = "recommenders.retrievers.basic:Trained"
RETRIEVERS = OpenRegistry[RetrieverSpec](
    {
        "catalog": "recommenders.retrievers.basic:WholeCatalog",
        "semantic": "recommenders.retrievers.semantic:Semantic",
        "dense": "recommenders.retrievers.semantic:Dense",
        "lexical": "recommenders.retrievers.basic:Lexical",
        "graph": "recommenders.retrievers.graph:ByGraph",
        "file": "recommenders.retrievers.basic:FromFile",
        "python": "recommenders.retrievers.basic:FromPlugin",
    },
    more=lambda: dict.fromkeys(TRAINABLES, _TRAINED),
    outside={"retrievers": RetrieverSpec, "trainables": Trainable},
)
"""The retrievers, by a pool's `retriever`."""

RANKERS: Registry[type[RankerSpec]] = Registry(
    {
        "archive": "recommenders.rankers.archive:ArchiveSpec",
        "baseline": "recommenders.rankers.baseline:BaselineSpec",
        "file": "recommenders.rankers.external:FileSpec",
        "fusion": "recommenders.rankers.fusion:FusionSpec",
        "graph": "recommenders.rankers.baseline:GraphSpec",
        "he2023": "recommenders.rankers.he2023:He2023Spec",
        "pool": "recommenders.rankers.baseline:PoolOrderSpec",
        "python": "recommenders.rankers.python:PythonSpec",
        "stored": "leaderboard.backend:StoredSpec",
        # Each language-model backend is a ranker too.
        "transformers": "llm.local.transformers_backend:TransformersSpec",
        "litellm": "llm.hosted.litellm_backend:LitellmSpec",
        "vllm": "llm.hosted.vllm_backend:VllmSpec",
        "llamacpp": "llm.hosted.llamacpp_backend:LlamacppSpec",
    }
)
"""The rankers, by a model's `backend`."""


Chosen = TypeVar("Chosen", bound=Component)


def class_named_by(data: Any, key: str, registry: Registry[type[Chosen]]) -> type[Chosen]:
    """Look up the class that one key of a section names, such as `backend`, for a validator."""
    if not isinstance(data, dict):
        raise ValueError("must be a mapping of keys to values")
    if data.get(key) is None:
        raise ValueError(f"add the key `{key}`")
    try:
        return registry.named(data[key])
    except ValueError as error:
        raise invalid_at((key,), str(error)) from None


def chosen_by(key: str, registry: Registry[type[Chosen]]) -> PlainValidator:
    """Make a validator that validates a section with the class that one of its keys names."""

    def validate(data: Any, info: ValidationInfo) -> Any:
        if isinstance(data, Component):
            return data
        return class_named_by(data, key, registry).model_validate(data, context=info.context)

    return PlainValidator(validate)


ModelEntry = Annotated[RankerSpec, chosen_by("backend", RANKERS)]


def pool_spec(data: Any, info: ValidationInfo | None = None) -> RetrieverSpec:
    """Validate an entry of `pools` with the class that its `retriever` names."""
    if isinstance(data, RetrieverSpec):
        return data
    chosen: type[RetrieverSpec] = NoCandidates
    if not isinstance(data, dict):
        raise ValueError("must be a mapping of keys to values")
    if name := data.get("retriever"):
        data = data | {"retriever": as_name(name)}
        chosen = class_named_by(data, "retriever", RETRIEVERS)
        if issubclass(chosen, Trainable):
            chosen = resolve_name(f"crs_assets.{_TRAINED}")
    for key in sorted(data.keys() - chosen.known_keys()):
        if any(key in other.known_keys() for other in RETRIEVERS.values()):
            if data[key] is not None:
                owner = f"the retriever '{name}'" if name else "no `retriever`"
                raise ValueError(f"`{key}` has no meaning for a pool with {owner}")
            data = {other: value for other, value in data.items() if other != key}
    return chosen.model_validate(data, context=info and info.context)


PoolEntry = Annotated[RetrieverSpec, PlainValidator(lambda data, info: pool_spec(data, info))]


def trainable_named(name: str, settings: Any = None, context: Any = None) -> Trainable:
    """Validate an entry of `baselines` with the class that its name or its keys choose."""
    context = (context or {}) | {"name": name}
    chosen = class_marked_by_key(settings) or (TRAINABLES.get(name) or TRAINABLES.named(name))
    return chosen.model_validate({} if settings is None else settings, context=context)


def class_marked_by_key(settings: Any) -> type[Trainable] | None:
    """Find the trainable recommender that a key of these settings marks, such as `class`."""
    keys = settings if isinstance(settings, dict) else ()
    return next((OWN_TRAINABLES[key] for key in OWN_TRAINABLES if key in keys), None)
