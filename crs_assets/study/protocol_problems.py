"""What a study asks for that its protocol does not allow."""

from collections.abc import Iterator

from crs_assets.errors import suggestion
from crs_assets.recommenders.trainable.recbole.models import recbole_models
from crs_assets.settings.document import Location
from crs_assets.storage.tables.common import LIST_LENGTH
from crs_assets.study.baselines import family_of
from crs_assets.study.live_models import LiveBase
from crs_assets.study.models import ArchiveSpec, BaselineSpec
from crs_assets.study.study import Study

_START_AFRESH = "Remove it, or extend `redial_turns` or `requests`."


def broken_protocol(study: Study) -> Iterator[tuple[Location, str]]:
    if study.requests and study.is_by_turn:
        yield ("requests",), "a request is one message, so it has no next turn. Remove one of them."
    if study.requests and (key := study.requests.reworder):
        live = [key for key, model in study.models.items() if isinstance(model, LiveBase)]
        if key not in live or study.adapter_of(key):
            yield (
                ("requests", "reworder"),
                f"must be a live model with no adapter of this study's. {suggestion(key, live)}",
            )
    if not study.fits_on_test_users:
        yield from _made_for_whole_dialogues(study)
        yield from _unable_to_serve_turns(study)
    if not study.is_by_turn and study.dataset.format == "inspired":
        yield ("protocol",), "INSPIRED has no labels for its films, so it needs `next-turn`."
    elif not study.is_by_turn and study.list_length != LIST_LENGTH:
        yield ("list_length",), "only `protocol: next-turn` scores more than ten titles."


def _made_for_whole_dialogues(study: Study) -> Iterator[tuple[Location, str]]:
    cause = ("protocol",) if study.is_by_turn else ("requests",)
    archived = (key for key, model in study.models.items() if isinstance(model, ArchiveSpec))
    for key in archived:
        yield cause, f"the archived model '{key}' saw whole dialogues. {_START_AFRESH}"
    for key in (key for key in ("prompts", "published") if getattr(study, key)):
        yield cause, f"`{key}` is for whole dialogues. {_START_AFRESH}"
    for name in (name for name in study.baseline_names if study.baselines.of(name).checkpoint):
        checkpoint = study.baselines.of(name).checkpoint
        if checkpoint and not checkpoint.name.endswith(".npz"):
            problem = "it may have been fitted on test users. Remove this key."
            yield ("baselines", name, "checkpoint"), problem


def _unable_to_serve_turns(study: Study) -> Iterator[tuple[Location, str]]:
    named: dict[Location, str | None] = {
        **{("models", k): m.model for k, m in study.models.items() if isinstance(m, BaselineSpec)},
        **{("pools", key): pool.baseline for key, pool in study.pools.items()},
    }
    for location, name in named.items():
        if name and family_of(name) and not recbole_models()[name].serves_new_users:
            yield (
                location,
                f"{name} serves only users that it was fitted on, and here no test "
                "user is. Use one that reads a history, such as ease, itemknn or sasrec.",
            )
    for key, model in study.models.items() if study.list_length != LIST_LENGTH else ():
        if isinstance(model, LiveBase) and (model.decoding != "free" or study.adapter_of(key)):
            yield ("list_length",), f"'{key}' is held or trained to list ten. Remove one of them."
