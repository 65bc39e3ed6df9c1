"""Which of a study's models and pools a pipeline uses, and whether they can serve a stranger."""

from collections.abc import Iterator

from crs_assets.errors import InputError, suggestion
from crs_assets.recommenders.trainable.recbole.models import recbole_models
from crs_assets.settings.document import Location
from crs_assets.study.baselines import HYBRID, family_of
from crs_assets.study.live_models import LiveBase
from crs_assets.study.models import BaselineSpec, FusionSpec, StoredAnswers
from crs_assets.study.pipelines import RULES, TEMPLATE, PipelineSpec
from crs_assets.study.study import Study

_FIRST_CHOICES = (HYBRID, "ease")


def pool_of_pipeline(study: Study, spec: PipelineSpec) -> str:
    """By default, the first on which its model runs."""
    if (model := study.models.get(spec.recommender)) is None:
        return spec.recommender
    keys = model.pools or list(study.pools)
    return spec.pool or next((k for k in keys if not _misfit(study, spec.recommender, k)), keys[0])


def used_by(study: Study, spec: PipelineSpec) -> Study:
    """The study without all that the pipeline has no use for."""
    cells = _cells(study, spec)
    helpers = {spec.linker, spec.generator} - {RULES, TEMPLATE}
    models = {k: m for k, m in study.models.items() if k in helpers or k in dict(cells)}
    pools = {key: study.pools[key] for _, key in cells}
    return study.model_copy(update={"models": models, "pools": pools})


def talking_to(study: Study, recommender: str | None) -> Study:
    """With one pipeline, around this model or pool, or around the likeliest to do well."""
    keys = [recommender] if recommender else _by_promise(study)
    problems = []
    for key in keys:
        spec = PipelineSpec.model_construct(recommender=key)
        if not (problem := next(_problems(study, spec), None)):
            return study.model_copy(update={"pipelines": {f"{key}-alone": spec}})
        problems.append(problem[1])
    raise InputError(problems[0] if recommender else f"Nothing here can converse. {problems[0]}")


def broken_pipelines(study: Study) -> Iterator[tuple[Location, str]]:
    for key, spec in study.pipelines.items():
        yield from ((("pipelines", key, field), text) for field, text in _problems(study, spec))


def _by_promise(study: Study) -> list[str]:
    def standing(key: str) -> tuple[int, bool]:
        model = study.models[key]
        name = model.model if isinstance(model, BaselineSpec) else None
        return [*_FIRST_CHOICES, name].index(name), model.is_language_model

    return [*sorted(study.models, key=standing), *study.pools]


def _cells(study: Study, spec: PipelineSpec) -> list[tuple[str | None, str]]:
    pool, model = pool_of_pipeline(study, spec), study.models.get(spec.recommender)
    members = model.of if isinstance(model, FusionSpec) else []
    own = spec.recommender if model else None, pool
    return [own, *((member.model, member.pool or pool) for member in members)]


def _problems(study: Study, spec: PipelineSpec) -> Iterator[tuple[str, str]]:
    live = [key for key, model in study.models.items() if isinstance(model, LiveBase)]
    known = {
        "linker": [RULES, *live],
        "generator": [TEMPLATE, *live],
        "recommender": [*study.models, *study.pools],
        "pool": list(study.pools),
    }
    for field, choices in known.items():
        if (given := getattr(spec, field)) and given not in choices:
            yield field, f"'{given}' cannot be the {field}. {suggestion(given, choices)}"
            return
    if spec.pool and spec.recommender not in study.models:
        yield "pool", f"'{spec.recommender}' is a pool itself. Remove this key."
    for model, pool in _cells(study, spec):
        if problem := _unable(study, model, pool) or _misfit(study, model, pool):
            yield "recommender", problem


def _unable(study: Study, model_key: str | None, pool_key: str) -> str | None:
    model, pool = study.models.get(model_key or ""), study.pools[pool_key]
    if isinstance(model, StoredAnswers) or pool.path:
        name = model_key if isinstance(model, StoredAnswers) else pool_key
        return f"'{name}' is only a file of earlier lists. Choose one that can be asked anew."
    for name in (pool.baseline, model.model if isinstance(model, BaselineSpec) else None):
        if name and family_of(name) and not recbole_models()[name].serves_new_users:
            return (
                f"{name} serves only users that it was fitted on. Use one such as ease or sasrec."
            )
    return None


def _misfit(study: Study, model_key: str | None, pool_key: str) -> str | None:
    model, pool = study.models.get(model_key or ""), study.pools[pool_key]
    if model is None or model.backend == "pool":
        return None if pool.is_shortlist else f"'{pool_key}' ranks nothing. Choose a model."
    if isinstance(model, LiveBase) and model.crag and pool.retriever:
        return f"'{model_key}' retrieves hints of its own. Choose a `pool` with no retriever."
    if isinstance(model, LiveBase) and model.needs_candidates and not pool.retriever:
        return f"'{model_key}' needs candidates. Choose a `pool` that has them."
    return None
