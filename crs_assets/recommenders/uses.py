"""The needs behind `uses`, and the checks that a class can use what it names."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from inspect import Parameter, signature
from typing import Any, cast

from crs_assets.catalog.items import Catalog
from crs_assets.core.needs import Derived, FromSetup, Given, Need
from crs_assets.core.settings.plugins import Plugin
from crs_assets.errors import InputError, suggestion
from crs_assets.llm.asking import LiveModel
from crs_assets.llm.language_model import LanguageModel, Live
from crs_assets.recommenders.handles import LanguageModelHandle, RecommenderHandle
from crs_assets.study.components.assets import CATALOG, PROTOCOL
from crs_assets.study.components.queries import EvaluationProtocol, Query
from crs_assets.study.components.retriever import Retriever
from crs_assets.study.setup import Setup
from crs_assets.study.study import Study

ONLY_FOR_RANKING = ("prompt", "decoding", "consensus")
"""The keys of a live model that its handle does not apply."""


def handles_for(
    uses: Mapping[str, str], seeds: Sequence[int] | None, purpose: str | None = None
) -> dict[str, Need[Any]]:
    """Give the need for each handle, by its argument. A class's seed is its recommenders' too."""
    first = tuple(seeds[:1]) if seeds else ()
    return {
        argument: FromSetup(handle_on, (key, argument, first, purpose))
        for argument, key in uses.items()
    }


def handle_on(
    setup: Setup,
    key: str,
    argument: str = "",
    seeds: Sequence[int] = (),
    purpose: str | None = None,
) -> Need[Any]:
    """The need for the handle on one of a study's models or pools.

    A `purpose` replaces the one under which the ledger keeps a live model's calls.
    """
    if (entry := cast(Any, setup.entries.get(key))) is None:
        raise InputError(
            f"'{key}' is not among the models or pools. {suggestion(key, setup.entries)}"
        )
    if isinstance(entry, LanguageModel):
        settings = {k: v for k, v in entry.chosen_settings.items() if k not in ONLY_FOR_RANKING}
        # Unless it is written out, the default temperature may be left to the model.
        fact = [key, entry.version, settings, "temperature" in entry.model_fields_set]
        given = Given(f"uses.{argument}", (key, entry, purpose), fact)
        return Derived(_model_handle, given, Live(entry))
    is_seeded = seeds and not entry.why_deterministic(setup)
    if not (retriever := entry.searcher(seeds if is_seeded else None)):
        raise InputError(_cannot_search(key))
    named = Given(f"uses.{argument}", key, [key, entry.version])
    return Derived(_recommender_handle, named, retriever, CATALOG, PROTOCOL)


def _model_handle(
    used: tuple[str, LanguageModel, str | None], model: LiveModel
) -> LanguageModelHandle:
    key, spec, purpose = used
    model = replace(model, purpose=purpose or model.purpose)
    return LanguageModelHandle(key, model, spec.uses_batches)


def _recommender_handle(
    key: str, retriever: Retriever, catalog: Catalog, protocol: EvaluationProtocol
) -> RecommenderHandle:
    turn = 0 if protocol.is_by_turn else None
    blank = Query(
        0, "search", turn=turn, depth=protocol.depth, allows_repeats=protocol.allows_repeats
    )
    return RecommenderHandle(key, retriever, catalog, blank)


def _cannot_search(key: str) -> str:
    return (
        f"'{key}' cannot answer a new query. Use a live model, a baseline, a class, `graph`, or a "
        "pool whose retriever is not a file."
    )


def problems_with_uses(
    plugin: Plugin, uses: Mapping[str, str], options: Mapping[str, Any], study: Study
) -> Iterator[tuple[str, str]]:
    """Yield the argument and the message of each entry of `uses` that cannot work."""
    for argument, key in uses.items():
        entry: Any = study.entries[key]
        if argument in options:
            yield argument, "`options` has this name too. Keep one of them."
        if problem := _not_taken(plugin, argument):
            yield argument, problem
        if isinstance(entry, LanguageModel):
            continue
        if not (retriever := entry.searcher(None)):
            yield argument, _cannot_search(key)
        for trainable in study.trainables_of(*filter(None, [retriever])):
            if not trainable.serves_new_users:
                cure = "Use one that reads a history, such as ease or sasrec."
                yield argument, f"{trainable.kind} serves only users that it was fitted on. {cure}"


def _not_taken(plugin: Plugin, argument: str) -> str | None:
    try:
        parameters = signature(plugin.load()).parameters
    except InputError:
        return None  # Its own cells report this, and the others can run.
    if argument in parameters or any(p.kind is Parameter.VAR_KEYWORD for p in parameters.values()):
        return None
    return f"the constructor of {plugin} has no such argument. {suggestion(argument, parameters)}"
