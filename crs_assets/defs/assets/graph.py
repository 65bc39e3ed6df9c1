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
from crs_assets.engine.step import Step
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


def steps_of(study: Study) -> list[Step]:
    """Without those that have nothing to make, such as embeddings where no pool needs them."""
    return [step for step in STEPS if step.partitioning.parts(study)]
