"""The ways in which assets are divided."""

from crs_assets.engine.step import Axis
from crs_assets.study.fields import files_in
from crs_assets.study.model import Study, temperature_key


def _temperatures(study: Study) -> list[str]:
    return list(map(temperature_key, study.stability.temperatures if study.stability else []))


BY_FILE = Axis({"file": lambda study: sorted({file.name for file in files_in(study)})})
BY_ENCODER = Axis({"encoder": lambda study: list(study.encoders)})
BY_BASELINE = Axis({"baseline": lambda study: study.baseline_names})
BY_POOL = Axis({"pool": lambda study: list(study.pools)})
RUNS = Axis({"model": lambda study: list(study.models), **BY_POOL.dimensions}, job="evaluate")
REPEATS = Axis(
    {"model": lambda study: study.stability_models, "temperature": _temperatures}, job="stability"
)
