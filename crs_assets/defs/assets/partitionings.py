"""The ways in which assets are divided."""

from crs_assets.engine.step import Partitioning
from crs_assets.settings.fields import files_in
from crs_assets.storage.store import WHOLE
from crs_assets.study.adapters import TrainedAdapter
from crs_assets.study.baselines import HYBRID, family_of
from crs_assets.study.study import Study, temperature_key


def _temperatures(study: Study) -> list[str]:
    return list(map(temperature_key, study.stability.temperatures if study.stability else []))


def _families(study: Study) -> list[str]:
    return sorted(set(filter(None, map(family_of, study.baseline_names))))


def _tuned(study: Study) -> list[str]:
    return [name for name in study.baseline_names if study.baselines.of(name).tune]


def _trained_adapters(study: Study) -> list[str]:
    return [key for key in study.adapters_in_use if isinstance(study.adapters[key], TrainedAdapter)]


BY_FILE = Partitioning({"file": lambda study: sorted({file.name for file in files_in(study)})})
IF_TMDB = Partitioning({"part": lambda study: WHOLE if study.dataset.tmdb else ()})
IF_HYBRID = Partitioning({"part": lambda study: WHOLE if HYBRID in study.scorer_names else ()})
IF_REQUESTS = Partitioning({"part": lambda study: WHOLE if study.requests else ()})
IF_CRAG = Partitioning({"part": lambda study: WHOLE if study.crag_models else ()})
BY_ENCODER = Partitioning({"encoder": lambda study: list(study.encoders)})
BY_READING_ENCODER = Partitioning({"encoder": lambda study: list(study.reading_encoders)})
BY_FAMILY = Partitioning({"family": _families})
BY_TUNED = Partitioning({"baseline": _tuned})
BY_BASELINE = Partitioning({"baseline": lambda study: study.baseline_names}, job="train")
BY_TRAINED_ADAPTER = Partitioning({"adapter": _trained_adapters})
BY_ADAPTER = Partitioning({"adapter": lambda study: study.adapters_in_use}, job="adapt")
BY_PIPELINE = Partitioning({"pipeline": lambda study: list(study.pipelines)})
BY_SCORER = Partitioning({"scorer": lambda study: study.scorer_names})
BY_RETRIEVER = Partitioning({"retriever": lambda study: list(study.retrievers)})
BY_POOL = Partitioning({"pool": lambda study: list(study.pools)})
RUNS = Partitioning(
    {"model": lambda study: list(study.models), **BY_POOL.dimensions}, job="evaluate"
)
REPEATS = Partitioning(
    {"model": lambda study: study.stability_models, "temperature": _temperatures}, job="stability"
)
