"""The dataset that a study's `dataset` section describes."""

from typing import Any

from crs_assets.datasets.custom import Custom
from crs_assets.datasets.inspired import Inspired
from crs_assets.datasets.movielens import MovieLensDemo
from crs_assets.datasets.protocol import Dataset, Locate
from crs_assets.datasets.redial import Redial
from crs_assets.study.datasets import DatasetSpec, MovieLensSpec

_FROM_FILES: dict[str, Any] = {"redial": Redial, "custom": Custom, "inspired": Inspired}


def open_dataset(spec: DatasetSpec, locate: Locate) -> Dataset:
    if isinstance(spec, MovieLensSpec):
        return MovieLensDemo(spec)
    dataset: Dataset = _FROM_FILES[spec.format](spec, locate)
    return dataset
