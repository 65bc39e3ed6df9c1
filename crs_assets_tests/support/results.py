"""Invented results of a study that has something for every topic of the report."""

from itertools import product
from types import SimpleNamespace

import numpy as np
import polars as pl

from crs_assets.conversation.section import SimulationSpec
from crs_assets.core.needs import Derived, Inputs
from crs_assets.core.part_inputs import Gathered
from crs_assets.evaluation.misses import CAUSES
from crs_assets.evaluation.run_scores import OUTLINE
from crs_assets.evaluation.standings import LEADERBOARD
from crs_assets.evaluation.topic import table_named
from crs_assets.study.components.metric import metric_columns
from crs_assets.study.variants import SweptValue, Variant

_POOLS = {"none": (None, None), "a-5": ("a", 5), "a-9": ("a", 9), "b-5": ("b", 5)}
_MODELS = {"talker": "archive", "pop": "baseline"}
_RUNS = {"model": list(_MODELS), "pool": list(_POOLS)}
_SCORINGS = {"scoring": ["raw", "strict", "resolved"]}
_REPEATS = {"model": ["talker"], "temperature": [0.0, 1.0]}
_ONE_RUN = {"model": ["talker"], "pool": ["a-5"]}
_EPOCH = {"loss": 2.0, "validation_ndcg_10": 0.1, "seconds": 1.0}
_STUDY = SimpleNamespace(
    models={
        key: SimpleNamespace(backend=backend, own_weights=None) for key, backend in _MODELS.items()
    },
    pools={
        key: SimpleNamespace(retriever=retriever, size=size, is_shortlist=bool(size))
        for key, (retriever, size) in _POOLS.items()
    },
    significance=SimpleNamespace(baseline="pop", pool="a-5"),
    notice=None,
    protocol="next-turn",
    evaluation=SimpleNamespace(usual_metrics=("recall_10", "ndcg_10")),
    label_of=lambda kind, key: key,
    variants={
        key: Variant("swept", (SweptValue("width", ("width",), 8 * place, place),))
        for place, key in enumerate(_MODELS, 1)
    },
    labels={"model": {"talker": "Ours (w/o text) & 50%"}, "pool": {"a-9": "Nine"}},
    scoring="resolved",
    simulation=SimulationSpec(repeats=2),
    about_the_person="The person is invented.",
    has_published_tasks=True,
    is_by_turn=True,
    slices={},
    main_metric="recall_10",
    metric_columns=metric_columns((3,)),
)
_KEYS = {
    "cells": _RUNS | {"status": ["done"]},
    "significance": _RUNS | {"is_better": [True]},
    "consensus": _REPEATS | {"samples": [1, 3]},
    "position_bias": _ONE_RUN | {"band": [1, 2]},
    "clean_leaderboard": _RUNS | _SCORINGS,
    "misses": _RUNS | {"cause": CAUSES},
    "leaderboard": _RUNS | _SCORINGS,
    "stability": _REPEATS | _SCORINGS,
    "pool_quality": {"pool": list(_POOLS)},
    "retriever_recall": {"retriever": ["a", "b"], "size": [5, 9]},
    "baseline_fits": {"epochs": [[_EPOCH, _EPOCH]]},
    "training_loss": {"use": ["train", "held out"], "step": [1, 2]},
    "slice_leaderboard": _RUNS | _SCORINGS,
    "crag_sweep": _ONE_RUN | {"k": [0, 5], "cutoff": [5, 10]},
    "crag_steps": _ONE_RUN,
    "request_summary": _RUNS,
    "request_breakdown": _RUNS | {"dimension": ["history", "n_conditions", "age"]},
    "generator_fits": {"epoch": [1, 2]},
    "simulation": {"pipeline": ["a", "b"], "round": [1, 2], "n_repeats": [2]},
    "judge_agreement": {"subset": ["all"]},
    "tau_scores": {"agent": ["a", "b"], "slice": ["all", "hidden"]},
    "training_reward": {"step": [1, 2]},
}
"""The values of each table's key columns. A table that is not listed gets one row."""


def _filled(table, **keys):
    """A row for each combination of the keys, with some value in every other declared column."""
    random = np.random.default_rng(0)
    some = {pl.Float64: random.random, pl.Int64: lambda: 7, pl.String: lambda: "some"}
    return table.frame(
        [
            {name: some.get(c.dtype, lambda: None)() for name, c in table.columns.items()}
            | dict(zip(keys, values, strict=True))
            for values in product(*keys.values())
        ]
    )


class InventedInputs(Inputs):
    """Gives a topic invented rows for each stored table that it reads, or else no rows at all."""

    def __init__(self, has_rows=True):
        self.setup, self.has_rows = _STUDY, has_rows

    def get(self, need):
        if need == OUTLINE:
            return _STUDY
        if need == LEADERBOARD:
            return self.get(table_named("leaderboard"))
        if isinstance(need, Derived) and isinstance(gathered := need.arguments[0], Gathered):
            step = gathered.step
            table = step.table_in(_STUDY) if step.table_in else step.format
            return _filled(table, **_KEYS.get(step.name, {})) if self.has_rows else table.frame([])
        return super().get(need)

    def read(self, ref):
        raise NotImplementedError(f"No value is invented for {ref.asset}.")

    def remember(self, need, make):
        return make()

    def require_declared(self, need):
        pass
