"""The built-in checks of a study's data, pools and results."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Any

import polars as pl

from crs_assets.catalog.dialogues import CORPUS
from crs_assets.catalog.interactions import ids_of_tests
from crs_assets.core.checks import Finding, check
from crs_assets.core.needs import Inputs, Need, Requirements
from crs_assets.core.part_inputs import Gathered, Parts, rows_of
from crs_assets.data.entity_graphs import EntityGraph, entity_edges, graph_of
from crs_assets.data.steps import catalog as catalog_step
from crs_assets.data.steps import dataset_for, dialogues, interactions
from crs_assets.data.tmdb import tmdb_matches
from crs_assets.errors import CrsError
from crs_assets.evaluation.agreement import agreement
from crs_assets.evaluation.audit import WEAK_POINTS, audit
from crs_assets.evaluation.cells import cells, missing_cells
from crs_assets.evaluation.leaderboard import leaderboard
from crs_assets.evaluation.misses import answer_flags
from crs_assets.evaluation.responses import rankings
from crs_assets.evaluation.run_scores import OUTLINE
from crs_assets.recommenders.imported_lists import ListsFile
from crs_assets.recommenders.pools import ScoredPool
from crs_assets.recommenders.retrieval import SCORED_POOLS, pools, prompts
from crs_assets.study.components.assets import Examples, Items, Locator
from crs_assets.study.components.dataset import DatasetSpec
from crs_assets.study.components.queries import Example
from crs_assets.study.study import Study

_MOST_UNREAD = 0.5
_LEAST_SHARE_OF_RESOLVED, _LEAST_GAP = 0.75, 0.02


@check(catalog_step, exists_in=lambda study: study.dataset.may_pass_over)
def catalog_rows(
    dataset: Annotated[DatasetSpec, dataset_for("catalog")], locate: Locator
) -> Finding:
    """Nothing in the catalogue's file is passed over."""
    places = dataset.passed_over(locate)
    counts = "; ".join(f"{kind}: {len(found):,}" for kind, found in places.items())
    summary = f"Passed over in the catalogue: {counts}." if places else "Every row was read."
    return Finding(summary, list(dict.fromkeys(at for found in places.values() for at in found)))


@check(dialogues)
def known_items(dialogues: pl.DataFrame) -> Finding:
    """Every item that a dialogue names is in the catalogue."""
    rows = dialogues["dialogue_id", "oddities"].filter(pl.col("oddities").list.len() > 0).rows()
    unknown = [
        f"dialogue {dialogue_id}"
        for dialogue_id, oddities in rows
        if any(oddity.startswith("unknown id") for oddity in oddities)
    ]
    share = f"{len(unknown)} of {dialogues.height}"
    return Finding(f"{share} dialogues name an item that the catalogue lacks.", unknown)


@check(dialogues)
def repeated_dialogues(dialogues: pl.DataFrame) -> Finding:
    """No other split has a test dialogue's text, or rows with its id."""
    texts = pl.col("messages").list.eval(pl.element().struct.field("content"))
    hashes = dialogues.select(texts.list.join("\n").hash()).to_series()
    is_like_a_test = hashes.is_in(hashes.filter(dialogues["split"] == "test").implode())
    suspects = dialogues.filter(is_like_a_test | (dialogues["split"] == "unused"))
    rows = suspects.select("split", "dialogue_id", "messages", "targets").rows()
    tests = {repr(said): id for split, id, *said in rows if split == "test" and said[0]}
    used = (repr(said) for split, _, *said in rows if split in ("train", "valid"))
    copied = list(dict.fromkeys(tests[text] for text in used if text in tests))
    tested = {id for split, id, *_ in rows if split == "test"}
    unused = [id for split, id, *_ in rows if split == "unused" and id in tested]
    summary = f"{len(copied)} test dialogues are in training or validation word for word."
    if unused:
        summary += f" {len(unused):,} other rows have a test dialogue's id, and so are not used."
    further = dialogues.drop_nulls(CORPUS).filter(split="unused")["dialogue_id"]
    if repeats := further.unique(maintain_order=True).to_list():
        summary += (
            f" {len(repeats):,} dialogues of `also_learn_from` repeat a test or validation "
            "dialogue, and so are not learnt from."
        )
    offenders = dict.fromkeys([*copied, *unused, *repeats])
    return Finding(summary, [f"dialogue {id}" for id in offenders])


@check(dialogues)
def given_labels(
    dataset: Annotated[DatasetSpec, dataset_for("dialogues")], locate: Locator
) -> Finding:
    """The dialogues come with their labels, so that none is guessed from the text."""
    places = dataset.without_labels(locate)
    summary = f"{len(places):,} dialogues have no labels."
    if places:
        summary += " What the user names first counts as liked, and the assistant's as targets."
    return Finding(summary, places)


@check(interactions, blocks=True)
def split_overlap(dialogues: pl.DataFrame, interactions: pl.DataFrame, catalog: Items) -> Finding:
    """No test dialogue, and none of a test user's targets, is in the training data."""
    training = set(dialogues.filter(split="train")["dialogue_id"])
    is_of_a_test = pl.col("dialogue_id").is_in(ids_of_tests(dialogues))
    rows = interactions.filter(is_of_a_test).select("dialogue_id", "item_id").rows()
    fitted = {(dialogue_id, catalog.position[item_id]) for dialogue_id, item_id in rows}
    tests = dialogues.filter(split="test").select("dialogue_id", "liked", "targets").rows()
    leaked = [
        f"dialogue {dialogue_id}"
        for dialogue_id, liked, targets in tests
        if dialogue_id in training
        or any(
            (dialogue_id, target) in fitted
            for target in set(catalog.positions(targets)) - set(catalog.positions(liked))
        )
    ]
    return Finding(
        f"{len(leaked)} of {len(tests)} test dialogues are in training, or have a target there.",
        leaked,
    )


@check(entity_edges)
def items_in_graph(graph: Annotated[EntityGraph, graph_of], catalog: Items) -> Finding:
    """Every item has an edge in the graph of entities."""
    alone = graph.items_without_edges(catalog)
    summary = f"{len(alone):,} of {len(catalog.ids):,} items have no edge in the graph."
    return Finding(summary, list(map(catalog.title, alone)))


@check(tmdb_matches)
def sure_matches(matches: Annotated[pl.DataFrame, rows_of(tmdb_matches)]) -> Finding:
    """Every title is matched to a film at TMDB, beyond doubt."""
    unsure = matches.filter(pl.col("status") != "matched")
    n_missing = unsure.filter(status="missing").height
    return Finding(
        f"Of {matches.height} titles, {unsure.height - n_missing} have a doubtful match at TMDB "
        f"and {n_missing} none.",
        unsure["title"].to_list(),
    )


@check(pools)
def pool_size(pools: Annotated[Mapping[str, ScoredPool], SCORED_POOLS]) -> Finding:
    """Each pool has its stated number of distinct candidates, none of which the seeker has seen."""
    shortlists = {key: pool for key, pool in pools.items() if pool.spec.is_shortlist}
    counts = {key: sum(not _is_full(p, case) for case in p.cases) for key, p in shortlists.items()}
    wrong = [f"{key} ({n_cases} cases)" for key, n_cases in counts.items() if n_cases]
    return Finding(
        f"{len(wrong)} of {len(pools)} pools lack the stated number of distinct, unseen items.",
        wrong,
    )


def _is_full(pool: ScoredPool, case: Example) -> bool:
    members = pool.members(case).tolist()
    distinct_unseen = set(members) - set(pool.catalog.positions(case.known))
    return len(members) == len(distinct_unseen) == (pool.spec.size or max(len(members), 1))


@check(prompts)
def unmasked_targets(cases: Examples, prompts: pl.DataFrame, catalog: Items) -> Finding:
    """No prompt shows the full title of one of its targets."""
    texts = prompts.group_by("case_index").agg((pl.col("head") + pl.col("tail")).str.join("\n"))
    wording = dict(texts.rows())
    shown = [
        f"case {case.index}"
        for case in cases
        if any(
            _shows(wording[case.index], catalog.title(target))
            for target in case.targets
            if case.turn is None or target not in case.mentioned
        )
    ]
    return Finding(f"{len(shown)} of {len(cases)} prompts show a target's full title.", shown)


def _shows(wording: str, title: str) -> bool:
    """Look for the title as whole words, so that 'It (2017)' is not found in 'Split (2017)'."""
    text, title = wording.lower(), title.lower()
    return title in text and bool(re.search(rf"(?<!\w){re.escape(title)}(?!\w)", text))


@check(cells)
def completeness(cells: pl.DataFrame) -> Finding:
    """Every cell that exists has an up-to-date result."""
    return missing_cells(cells)


@dataclass(frozen=True)
class _TiedCases(Need[dict[str, int]]):
    """The number of cases with tied items in each file of imported lists that can be read."""

    def declare(self, requirements: Requirements) -> None:
        study = requirements.setup
        of_files = Requirements(study).add(*(file.lists for file in self._files(study)))
        of_files.refs = dict.fromkeys(of_files.refs, False)
        requirements.merge([of_files])

    def build(self, inputs: Inputs) -> dict[str, int]:
        counts = {}
        for file in self._files(inputs.setup):
            with suppress(CrsError):  # A file that cannot be read is reported where it is used.
                counts[file.path.name] = inputs.get(file.lists).n_tied
        return counts

    def _files(self, study: Study) -> list[ListsFile]:
        entries = *study.models.values(), *study.pools.values()
        return [entry for entry in entries if isinstance(entry, ListsFile)]


@check(cells)
def tied_scores(counts: Annotated[dict[str, int], _TiedCases()]) -> Finding:
    """Every imported list has one order, without ties that the study must break."""
    offenders = [f"{name} ({n_cases:,} cases)" for name, n_cases in counts.items() if n_cases]
    summary = f"{len(offenders)} imported files have tied items."
    if offenders:
        summary += " Those are ordered as the study's `ties` says. Add a `rank` to set another."
    return Finding(summary, offenders)


@check(answer_flags)
def readable_answers(
    study: Annotated[Study, OUTLINE],
    lists: Annotated[Parts, Gathered(rankings)],
    rows: Annotated[Parts, Gathered(leaderboard)],
) -> Finding:
    """Most lines of each model name an item, and the study's scoring misses few of them."""
    runs = [run for run in rows if study.models[run[0]].backend != "baseline"]
    offenders = [
        f"{' × '.join(run)}: {problems}"
        for run in runs
        if (problems := ", and ".join(reading_problems(lists[run], rows[run], study.scoring)))
    ]
    cure = " `rankings.links` shows how each line was read." if offenders else ""
    return Finding(f"{len(offenders)} of {len(runs)} runs are hard to read.{cure}", offenders)


@check(agreement, is_error=True)
def published_figures(agreement: Annotated[pl.DataFrame, rows_of(agreement)]) -> Finding:
    """The computed figures agree with the published ones."""
    compared = agreement.drop_nulls("agrees")
    differing = [
        f"{row['row_key']} {row['metric']}: {row['computed']:.4f}, published {row['published']:.4f}"
        for row in compared.filter(~pl.col("agrees")).to_dicts()
    ]
    summary = f"{compared.height - len(differing)} of {compared.height} published figures agree."
    if waiting := agreement.height - compared.height:
        summary += f" {waiting} more have no result to compare."
    return Finding(summary if agreement.height else "No published figure applies.", differing)


_WARNINGS = {name: f"Warns of those that {point.finding}." for name, point in WEAK_POINTS.items()}


@check(audit, descriptions=_WARNINGS)
def weak_points(audit: pl.DataFrame) -> dict[str, Finding]:
    rows = {row["weak_point"]: row for row in audit.to_dicts()}
    return {name: _weak_point(rows[name]) for name in WEAK_POINTS}


def _weak_point(row: Mapping[str, Any]) -> Finding:
    summary = f"{row['n_flagged']:,} of {row['n_total']:,} {row['unit']} {row['finding']}."
    if not row["n_flagged"]:
        return Finding(summary)
    return Finding(f"{summary} {row['remedy']}", row["where_found"].split("; "))


def reading_problems(
    rankings: pl.DataFrame, leaderboard: pl.DataFrame, scoring: str
) -> Iterator[str]:
    """Describe why one run's answers are hard to read, given its rankings and its means.

    A low score may then come from how the model writes, and not from what it recommends.
    """
    links = rankings.filter(scoring="resolved")["links"].explode().drop_nulls()
    n_unread = links.struct.field("item_id").null_count()
    if n_unread > _MOST_UNREAD * len(links):
        yield f"{n_unread / len(links):.0%} of its lines name no item of the catalogue"
    ndcg = dict(leaderboard["scoring", "ndcg_10"].rows())
    used, resolved = ndcg[scoring], ndcg["resolved"]
    if (
        resolved is not None
        and used < _LEAST_SHARE_OF_RESOLVED * resolved
        and resolved - used >= _LEAST_GAP
    ):
        yield f"its NDCG@10 is {used:.3f} under {scoring} scoring, but {resolved:.3f} if resolved"
