"""Ranking all answers at once gives what ranking each by the rules, one title at a time, gives."""

from dataclasses import replace
from random import Random
from types import SimpleNamespace

import numpy as np
import pytest

from crs_assets.catalog.titles import title_key
from crs_assets.recommenders.answers import answers_table
from crs_assets.recommenders.rankings import rankings_table
from crs_assets.recommenders.ranks import all_but, best
from crs_assets.recommenders.stored_ranks import StoredRanks
from crs_assets.study.components.ranker import Answer
from crs_assets.text.resolving import listed_titles, resolver_of
from crs_assets_tests.support import films

NAMESAKES = {"1": "It (1990)", "2": "It (2017)", "3": "Amélie", "4": "AMELIE!", "5": "It (1990)"}
CATALOG = films.catalog(films.TITLES | NAMESAKES)
IDS = list(CATALOG.position)
LINES = [*CATALOG.titles, "It", "it", "Silent Harbour", "No Such Film", "no such film.", "...", ""]


def any_answer(random, case, trial):
    size = random.choice([0, 1, 5, 10, 16])
    match random.randrange(5):
        case 0:
            return Answer(case.index, trial, "failed")
        case 1:
            return Answer(case.index, trial, "ok", "", random.choices(IDS, k=size))
    mark = random.choice(["", "", "1. ", "- "])
    text = "\n".join(mark + line for line in random.choices(LINES, k=size))
    return Answer(case.index, trial, random.choice(["ok", "truncated"]), text)


def any_pool(random, kind, is_by_turn):
    cases = [
        replace(
            films.case(index, liked=random.sample(IDS, 6)),
            mentioned=random.sample(IDS, 3),
            allows_repeats=is_by_turn,
        )
        for index in range(6)
    ]
    shortlists = SimpleNamespace(
        retrieve=lambda queries, size: [
            random.sample(range(len(CATALOG.ids)), size) for _ in cases
        ],
        index_recall=lambda queries, found: [None] * len(queries),
    )
    return {
        "open": lambda: films.pool(cases, CATALOG),
        "catalog": lambda: films.pool(cases, CATALOG, retriever="catalog"),
        "shortlist": lambda: films.pool(cases, CATALOG, shortlists, retriever="lexical", size=20),
    }[kind]()


def exact_entries(answer, case):
    """A title, an item and a key for each entry."""
    if answer.item_ids is not None:
        return [(CATALOG.title(i), *[CATALOG.scored_as[i]] * 2) for i in answer.item_ids]
    titles = listed_titles(answer.text or "", CATALOG.id_of_key, case.n_wanted)
    return [(title, CATALOG.id_of_key.get(title_key(title)), title_key(title)) for title in titles]


def links_of(answer, pool):
    if answer.item_ids is not None:
        return [(CATALOG.title(i), CATALOG.scored_as[i], "exact") for i in answer.item_ids]
    links = []
    for line in resolver_of(CATALOG).titles(answer.text or "", answer.status == "truncated"):
        offered = pool.offered_among(answer.case_index, line.link.items)
        if line.link.outcome == "ambiguous" and len(line.link.items) > 1 and len(offered) == 1:
            links.append((line.written, offered[0], "only candidate"))
        else:
            links.append((line.written, line.link.item_id, line.link.outcome))
    return links


def plain_row(entries, case, pool, is_raw, keeps_seen):
    offered = {CATALOG.scored_as[CATALOG.ids[at]] for at in pool.members(case)}
    named = {CATALOG.scored_as[item] for item in case.named}

    def top(entries):
        firsts = {}
        for title, item, key in entries[: case.depth]:
            firsts.setdefault(key, (title, item))
        firsts.pop("", None)
        kept = [first for first in firsts.values() if is_raw or pool.is_open or first[1] in offered]
        return kept, len(entries[: case.depth]) - len(firsts)

    unnamed = [entry for entry in entries if entry[1] not in named]
    kept, n_dropped = top(entries if is_raw or keeps_seen or case.allows_repeats else unnamed)
    return {
        "titles": [title for title, _ in kept],
        "item_ids": [item for _, item in kept],
        "new_item_ids": [item for _, item in top(unnamed)[0]] if case.allows_repeats else None,
        "n_in_pool": None if pool.is_open else sum(item in offered for _, item in kept),
        "n_dropped": n_dropped,
    }


@pytest.mark.parametrize("kind", ["open", "catalog", "shortlist"])
@pytest.mark.parametrize("is_by_turn", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_a_table_of_answers_is_ranked_as_each_would_be_by_itself(kind, is_by_turn, seed):
    random, keeps_seen = Random(seed), seed == 0
    pool = any_pool(random, kind, is_by_turn)
    answers = [any_answer(random, case, trial) for case in pool.queries for trial in range(12)]
    expected = []
    for scoring in ("raw", "strict", "resolved"):
        for answer in answers:
            case, links = pool.queries[answer.case_index], []
            entries = exact_entries(answer, case)
            if scoring == "resolved":
                links = links_of(answer, pool)
                entries = [(CATALOG.title(i) if i else w, i, i or f"?{w}") for w, i, _ in links]
            fields = [dict(zip(("written", "item_id", "outcome"), n, strict=True)) for n in links]
            expected.append(
                {"scoring": scoring, "case_index": case.index, "trial": answer.trial}
                | plain_row(entries, case, pool, scoring == "raw", keeps_seen)
                | {"links": fields or None, "ranks_to": None}
            )
    assert rankings_table(answers_table(answers), pool, keeps_seen).to_dicts() == expected


@pytest.mark.parametrize("size", [1, 10, 100])
def test_stored_ranks_retrieve_the_best_of_all_unknown_items(size):
    random, order = Random(size), np.random.default_rng(size)
    ranks = np.array([order.permutation(len(CATALOG.ids)) for _ in range(20)], np.uint8)
    cases = [films.case(index, liked=random.sample(IDS, index)) for index in range(20)]
    for case, found in zip(cases, StoredRanks(CATALOG, ranks).retrieve(cases, size), strict=True):
        others = all_but(CATALOG, case.known)
        assert found == best(-ranks[case.index, others].astype(int), others, size)
