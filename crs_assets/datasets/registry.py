"""The dataset that a study's `dataset` section describes."""

from crs_assets.datasets.movielens import MovieLensDemo
from crs_assets.datasets.protocol import Dataset, Locate
from crs_assets.datasets.redial import Redial
from crs_assets.study.datasets import DatasetSpec, RedialSpec


def open_dataset(spec: DatasetSpec, locate: Locate) -> Dataset:
    return Redial(spec, locate) if isinstance(spec, RedialSpec) else MovieLensDemo(spec)
