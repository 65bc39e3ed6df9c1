"""Each judge as a metric of pipelines, for `crs table` and `crs compare`."""

from functools import partial

from crs_assets.conversation.measuring import tested_values
from crs_assets.core.storage.store import WHOLE
from crs_assets.evaluation.table_metrics import MetricFamily, Results, TableMetric, Values
from crs_assets.judges.agreement import about_agreement, judge_agreement
from crs_assets.judges.means import (
    JUDGE_SCORES,
    about_unscored,
    measured_by,
    random_parts_of,
    score_rows,
)
from crs_assets.judges.scoring import about_readings, judgements
from crs_assets.judges.study import JudgedStudy, metric_name
from crs_assets.study.study import Study


def _values(key: str, results: Results) -> Values:
    builder, study = results.builder, JudgedStudy.of(results.builder.study)
    spec, name = study.judges[key], study.judges[key].label or key
    if (rows := builder.gather(judgements).filter(judge=key)).is_empty():
        return Values({})
    # Labels may have been added since the last run, and a caption must not deny them.
    is_fresh = builder.fresh(judge_agreement, WHOLE)
    agreement = (
        builder.gather(judge_agreement) if is_fresh else builder.compute(judge_agreement, WHOLE)
    )
    about = [
        f"The judge {name} grades each {spec.level} from {spec.scale[0]} to {spec.scale[1]}.",
        about_readings(rows),
        about_unscored(JUDGE_SCORES.frame(score_rows(rows, key, spec.scale)), study.labels),
        about_agreement(agreement, key, name),
    ]
    measures = {pipeline: {key: each} for pipeline, each in measured_by(rows, spec.scale).items()}
    return tested_values(key, measures, random_parts_of(study, key), " ".join(filter(None, about)))


def _metrics(study: Study) -> dict[str, TableMetric]:
    judged = JudgedStudy.of(study)
    return {
        f"judges.{metric_name(key)}": TableMetric(
            spec.label or key,
            partial(_values, key),
            "higher",
            of_pipelines=True,
            has_slices=False,
            most=spec.scale[1],
        )
        for key, spec in judged.judges.items()
        if judged.pipelines
    }


OF_JUDGES = MetricFamily(_metrics)
