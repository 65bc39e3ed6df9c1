"""All steps, each after those that it needs."""

from crs_assets.defs.assets import (
    adapt,
    audit,
    cases,
    content,
    crag,
    data,
    evaluate,
    pipelines,
    report,
    request_results,
    retrieval,
    stability,
    summaries,
    training,
)
from crs_assets.engine.builder import Builder
from crs_assets.engine.graph import Graph
from crs_assets.engine.step import Step
from crs_assets.storage.home import Home
from crs_assets.study.study import Study

STEPS = tuple(
    dict.fromkeys(
        value
        for stage in (
            data,
            cases,
            training,
            content,
            retrieval,
            adapt,
            pipelines,
            evaluate,
            stability,
            summaries,
            audit,
            crag,
            request_results,
            report,
        )
        for value in vars(stage).values()
        if isinstance(value, Step)
    )
)


def graph_of(study: Study) -> Graph:
    return Graph(study, STEPS)


def builder_of(study: Study, home: Home) -> Builder:
    return Builder(graph_of(study), home)


def steps_of(study: Study) -> list[Step]:
    return graph_of(study).steps
