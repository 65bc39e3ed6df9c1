"""A tiny corpus in the formats of ReDial and of the paper's archive. All of it is invented."""

import json

import polars as pl

from crs_assets.catalog.items import Catalog, catalog_table
from crs_assets.recommenders.pools import Pool, ScoredPool, pool_table
from crs_assets.study.components.kinds import pool_spec
from crs_assets.study.components.queries import Example

TITLES = {
    str(100 + number): f"{first} {second} ({1970 + number})"
    for number, (first, second) in enumerate(
        (first, second)
        for first in ("Silent", "Crimson", "Lucky", "Frozen", "Last")
        for second in ("Harbour", "Orchard", "Planet", "Detective", "Wedding", "Dragon")
    )
}
N_CASES = 8
LIKED = {"suggested": 0, "seen": 1, "liked": 1}
ACCEPTED = {"suggested": 1, "seen": 0, "liked": 1}


def title(number):
    return TITLES[str(100 + number)]


def target_of(case_index):
    return title(10 + case_index)


def dialogue(conversation_id, liked, target):
    forms = {liked: LIKED, target: ACCEPTED}
    return {
        "conversationId": conversation_id,
        "initiatorWorkerId": 1,
        "respondentWorkerId": 2,
        "movieMentions": {film: TITLES.get(film) for film in forms},
        "initiatorQuestions": forms,
        "respondentQuestions": forms,
        "messages": [
            {"senderWorkerId": 1, "text": f"I loved @{liked} {{really}}"},
            {"senderWorkerId": 2, "text": f"Try @{target}"},
        ],
    }


def write_lines(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def write_corpus(folder):
    rows = [f"{film},{name},1\n" for film, name in TITLES.items()]
    (folder / "movies.csv").write_text("movieId,movieName,nbMentions\n" + "".join(rows))
    pairs = [(str(100 + n), str(110 + n)) for n in range(N_CASES)]
    write_lines(folder / "test.jsonl", [dialogue(f"t{n}", *p) for n, p in enumerate(pairs)])
    write_lines(folder / "train.jsonl", [dialogue(f"r{n}", *p) for n, p in enumerate(pairs * 2)])
    write_answers(folder / "sharp.parquet", "Sharp", rank_of_target=1)
    write_answers(folder / "blunt.parquet", "Blunt", rank_of_target=3)
    _write_trials(folder / "trials.parquet")


def write_answers(path, model, rank_of_target):
    """Before the target come titles that are in no catalogue."""
    wrong = [f"No Such Film {n}" for n in range(1, rank_of_target)]
    rows = [
        (model, pool, case, "\n".join([*wrong, target_of(case)]))
        for pool in ("c0", "cALL", "ease_c5")
        for case in range(N_CASES)
    ]
    columns = ["model", "n_candidates", "prompt_idx", "response"]
    pl.DataFrame(rows, schema=columns, orient="row").write_parquet(path)


def _write_trials(path):
    """At temperature 0 the trials agree. Above it, each adds a title of its own."""
    rows = [
        (model, "cALL", heat, case, trial, f"{target_of(case)}\n{title(20 + trial * (heat > 0))}")
        for model in ("Sharp", "Blunt")
        for heat in (0.0, 1.0, 2.0)
        for case in range(N_CASES)
        for trial in range(3)
    ]
    columns = ["model", "prompt_source", "temperature", "prompt_idx", "trial_idx", "response"]
    pl.DataFrame(rows, schema=columns, orient="row").write_parquet(path)


def catalog(titles=TITLES):
    return Catalog(catalog_table(titles, merges_namesakes=True))


def case(index=0, liked=("100",), disliked=(), targets=("110",)):
    return Example(index, f"t{index}", list(liked), list(disliked), targets=list(targets))


def pool(cases, items=None, found_by=None, **settings):
    spec, items = pool_spec(settings), items or catalog()
    return ScoredPool(Pool(spec, pool_table(spec, cases, items, found_by), cases, items), cases)
