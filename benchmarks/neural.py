"""How long `neural` takes to answer each turn of real conversations."""

import os
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median, quantiles
from unittest.mock import patch

from benchmarks.measuring import Figure
from crs_assets import open_study
from crs_assets.pipelines import load_pipeline

# Its time depends on the catalogue and the width, and not on how well it is trained.
_STUDY = """
name: quick
extends: redial_models
limit: 200
dataset: {train_dialogues: "pinned:redial-train-sample/train_sample.jsonl"}
baselines: {neural: {epochs: 1, folds: 1}}
pipelines: {talk: {recommender: neural}}
"""


def neural(folder: Path) -> Iterator[Figure]:
    if not os.environ.get("CRS_SOURCES"):
        print("neural: skipped, since CRS_SOURCES is not set")
        return
    (file := folder / "quick.yaml").write_text(_STUDY)
    with patch.dict(os.environ, CRS_HOME=str(folder)):
        (study := open_study(file)).run(select=["cases", "pipelines"])
        pipeline, own, whole = load_pipeline(folder / "models/quick/pipelines/talk"), [], []
        pipeline.warm_up()
        for messages in study.table("cases")["messages"].to_list():
            if messages and messages[-1]["role"] == "user":
                started = time.perf_counter()
                spans = next(pipeline.stream(messages)).timeline
                if ranking := [span for span in spans if span.module == "recommender"]:
                    whole.append(1000 * (time.perf_counter() - started))
                    own.append(1000 * ranking[0].seconds)
    yield Figure("neural, from a conversation to its list", median(own), "ms", at_most=50)
    yield Figure("  the 95th percentile", quantiles(own, n=20)[-1], "ms")
    yield Figure("  with the rest of the chat's turn", median(whole), "ms")
