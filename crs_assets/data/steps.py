"""The steps that read a dataset into its catalogue, dialogues, training rows and cases."""

from collections.abc import Mapping
from typing import Annotated

import polars as pl

from crs_assets.catalog.dialogues import (
    CASES,
    CORPUS,
    DIALOGUES,
    OPINIONS,
    HeldOut,
    ids_of_unused,
    own_dialogues,
    scored_on_validation,
    without_overlap,
)
from crs_assets.catalog.graph import KNOWLEDGE_GRAPH
from crs_assets.catalog.interactions import (
    INTERACTIONS,
    VALIDATION,
    ids_of_tests,
    interactions_from_turns,
    with_labels_of_turns,
    without_dialogues,
)
from crs_assets.catalog.items import CATALOG, METADATA
from crs_assets.core.needs import LOCATE, Derived, Given, Need, setting
from crs_assets.core.step import Pick, step
from crs_assets.core.storage.store import Part
from crs_assets.data.archived_cases import ArchivedCase, read_archived_cases, shared_cases
from crs_assets.data.datasets.dialogue_files import require_bounded_length
from crs_assets.data.datasets.relations import whole_graph
from crs_assets.data.further_corpora import further_dialogues
from crs_assets.data.tmdb import fetched_metadata, tmdb_settings
from crs_assets.errors import InputError
from crs_assets.study.components import assets
from crs_assets.study.components.assets import (
    PROTOCOL,
    SCORED_DIALOGUES,
    Items,
    Locator,
    OwnInputs,
)
from crs_assets.study.components.dataset import DatasetSpec, TmdbSpec
from crs_assets.study.components.queries import EvaluationProtocol, sampled
from crs_assets.study.partitionings import is_learnt_from, only_if
from crs_assets.study.study import Study


def dataset_for(table: str) -> Pick:
    return lambda study, part: study.dataset.as_need(study.dataset.settings_for(table))


@step(CATALOG, "data")
def catalog(
    dataset: Annotated[DatasetSpec, dataset_for("catalog")], locate: Locator
) -> pl.DataFrame:
    return dataset.read_catalog(locate)


@step(METADATA, "data")
def metadata(
    dataset: Annotated[DatasetSpec, dataset_for("metadata")],
    spec: Annotated[TmdbSpec | None, tmdb_settings],
    tmdb_matches: pl.DataFrame,
    items: Items,
    inputs: OwnInputs,
) -> pl.DataFrame:
    own = dataset.read_metadata(inputs.locate, items)
    if spec is None:
        return own

    from crs_assets.data.tmdb_client import open_tmdb

    with open_tmdb(spec, inputs.home) as tmdb:
        return fetched_metadata(items, tmdb_matches, tmdb, inputs.progress, own)


def _share_to_score(study: Study, part: Part) -> Need[tuple[float, HeldOut]] | None:
    share = Given("validation share", study.dataset.held_out)
    return share if study.evaluate_on == "validation" else None


def _further_corpora(study: Study, part: Part) -> Need[dict[str, DatasetSpec]] | None:
    if not (corpora := study.also_learn_from):
        return None
    facts = [
        [name, each.version, each.settings_for("catalog"), each.settings_for("dialogues")]
        for name, each in corpora.items()
    ]
    return Given("also_learn_from", corpora, [facts, study.dataset.settings_for("validation")])


@step(DIALOGUES, "data")
def dialogues(
    dataset: Annotated[DatasetSpec, dataset_for("dialogues")],
    share: Annotated[tuple[float, HeldOut] | None, _share_to_score],
    corpora: Annotated[dict[str, DatasetSpec] | None, _further_corpora],
    is_by_turn: Annotated[bool, setting("is_by_turn")],
    items: Items,
    locate: Locator,
) -> pl.DataFrame:
    require_bounded_length(rows := dataset.read_dialogues(locate, items))
    rows = without_overlap(rows)
    if rows["is_one_case"].any() and not is_by_turn:
        raise InputError("The dialogues have a row for each case. Add `protocol: next-turn`.")
    rows = rows if share is None else scored_on_validation(rows, *share)
    if not corpora:
        return rows
    held_out = _held_out(dataset, rows, items, locate)
    further = [further_dialogues(*entry, held_out, items, locate) for entry in corpora.items()]
    return pl.concat([*further, rows], how="diagonal")


def _held_out(
    dataset: DatasetSpec, own: pl.DataFrame, items: Items, locate: Locator
) -> pl.DataFrame:
    """The dialogues that are not for training, with those that `validation` will draw."""
    labelled, rows = with_labels_of_turns(own), interactions_from_turns(own)
    drawn = dataset.read_validation(locate, items, labelled, rows)["dialogue_id"].to_list()
    return own.filter((pl.col("split") != "train") | pl.col("dialogue_id").is_in(drawn))


LearnsFromTurns = Annotated[bool, setting("learns_from_turns")]


@step(INTERACTIONS, "data")
def interactions(
    dataset: Annotated[DatasetSpec, dataset_for("interactions")],
    with_test_users: Annotated[bool, setting("fits_on_test_users")],
    from_turns: LearnsFromTurns,
    items: Items,
    dialogues: pl.DataFrame,
    locate: Locator,
) -> pl.DataFrame:
    if from_turns:
        return interactions_from_turns(dialogues)
    rows = dataset.read_interactions(locate, items, dialogues.filter(pl.col("split") != "unused"))
    left_out = [*ids_of_unused(dialogues), *([] if with_test_users else ids_of_tests(dialogues))]
    return without_dialogues(rows, left_out)


@step(VALIDATION, "data")
def validation(
    dataset: Annotated[DatasetSpec, dataset_for("validation")],
    from_turns: LearnsFromTurns,
    items: Items,
    dialogues: pl.DataFrame,
    interactions: pl.DataFrame,
    locate: Locator,
) -> pl.DataFrame:
    own, further = own_dialogues(dialogues), dialogues.drop_nulls(CORPUS)["dialogue_id"].to_list()
    labelled = with_labels_of_turns(own) if from_turns else own
    return dataset.read_validation(
        locate, items, labelled, without_dialogues(interactions, further)
    )


@step(OPINIONS, "data", only_if(lambda study: is_learnt_from(study, assets.OPINIONS)))
def opinions(
    dataset: Annotated[DatasetSpec, dataset_for("dialogues")],
    items: Items,
    dialogues: pl.DataFrame,
    locate: Locator,
) -> pl.DataFrame:
    learnt = dialogues.filter(pl.col("split").is_in(["train", "valid"]))
    return dataset.read_opinions(locate, items, learnt)


def _dataset_for_graph(study: Study, part: Part) -> Need[DatasetSpec]:
    dataset = study.dataset
    edges = dataset.graph_of_relations
    catalog = dataset.settings_for("catalog") if dataset.has_facts_in_its_catalog else None
    own = [dataset.settings_for("knowledge_graph")] if dataset.defined_by else []  # `read_facts`
    return dataset.as_need([catalog, dataset.relations, edges, *own])


@step(KNOWLEDGE_GRAPH, "data")
def knowledge_graph(
    dataset: Annotated[DatasetSpec, _dataset_for_graph],
    items: Items,
    metadata: pl.DataFrame,
    locate: Locator,
) -> pl.DataFrame:
    return whole_graph(dataset, items, metadata, locate)


def _needs_likes(study: Study, part: Part) -> Need[bool]:
    return Given("cases need likes", study.dataset.cases_need_likes and not study.generated_cases)


def _generated_users(study: Study, part: Part) -> Need[Mapping[str, str]] | None:
    return study.generated_cases.users if study.generated_cases else None


def _archived(study: Study, part: Part) -> Need[list[ArchivedCase]] | None:
    if study.archived_cases is None:
        return None
    return Derived(read_archived_cases, setting("archived_cases"), LOCATE)


@step(CASES, "data")
def cases(
    dialogues: Annotated[pl.DataFrame, SCORED_DIALOGUES],
    protocol: Annotated[EvaluationProtocol, PROTOCOL],
    needs_likes: Annotated[bool, _needs_likes],
    limit: Annotated[int | None, setting("limit")],
    seed: Annotated[int | None, setting("sampling_seed")],
    users: Annotated[Mapping[str, str] | None, _generated_users],
    archived: Annotated[list[ArchivedCase] | None, _archived],
    items: Items,
) -> pl.DataFrame:
    table = protocol.cases_table(tests := dialogues.filter(split="test"), items, needs_likes)
    if table.is_empty():
        wanted = protocol.what_makes_a_case(needs_likes)
        raise InputError(f"No test dialogue has {wanted}, so none is a case.")
    if archived is not None:
        dialogue_ids = tests["dialogue_id"].unique(maintain_order=True).to_list()
        table = shared_cases(table, archived, dialogue_ids, items)
    if users is not None:
        table = table.with_columns(user_id=pl.col("dialogue_id").replace_strict(users))
    if limit is None:
        return table
    chosen = sampled(table["dialogue_id"].to_list(), limit, seed)
    if chosen == list(range(len(chosen))):
        return table.head(len(chosen))
    return table[chosen].with_columns(position="case_index", case_index=pl.int_range(pl.len()))
