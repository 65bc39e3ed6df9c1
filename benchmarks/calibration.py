"""How often the product's verdict is wrong on real scores, and how often it finds a true lead."""

import os
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import polars as pl
import yaml

from benchmarks import trials
from benchmarks.measuring import Figure, crs
from benchmarks.trials import Population, Setting
from crs_assets.conversation.replies import reply_measures
from crs_assets.core.builder import Builder
from crs_assets.core.storage.home import Home
from crs_assets.evaluation.estimates import Measured, units_of
from crs_assets.evaluation.leaderboard import measured_metric
from crs_assets.evaluation.run_scores import RUN_SCORES
from crs_assets.evaluation.scores import seed_scores
from crs_assets.runs.graph import builder_of
from crs_assets.study.components.assets import EXAMPLES
from crs_assets.study.loading import SAMPLE, load_study

N_TRIALS, N_SEEDS = 2000, 20
SIZES = (16, 40, 100, 400, 1000, 4000)
# In percent, as docs/results/verdicts.md gives them, with room for their rounding.
MOST_FALSE_WINS, LEAST_COVERAGE = 3.75, 94.15
LEAD_FOUND = {400: 17.5, 1000: 63.5, 4000: 99.85}
LEAST_POWER = 80
_MAIN = "recall_10_no_repeats"
_LEARNER = {"backend": "python", "class": "my_model:BagOfWords"}
_OWN_METRIC = """
def first_hit(ranked_ids, target_ids, catalog):
    return next((rank for rank, item in enumerate(ranked_ids, 1) if item in target_ids), 51)
"""
_TURNS = {
    **{"name": "turns", "extends": "redial_turns", "ties": "catalog"},
    "dataset": {"train_dialogues": "pinned:redial-train-sample/train_sample.jsonl"},
    "models": {
        **{"itemknn": None, "hybrid": None},
        "seeded": _LEARNER | {"seeds": list(range(N_SEEDS))},
        **{f"seed-{n}": _LEARNER | {"options": {"seed": n}} for n in (1, 2)},
    },
    "metrics": {"first_hit": "own_metric:first_hit", "novelty": "novelty"},
}
_REQUESTS = {
    **{"name": "asked", "extends": "requests", "ties": "catalog", "pipelines": {"graph": None}},
    "pools": dict.fromkeys(["graph-15", "semantic-10", "dense-10"]),
}


def calibration(folder: Path) -> Iterator[Figure]:
    if not os.environ.get("CRS_SOURCES"):
        print("calibration: skipped, since CRS_SOURCES is not set")
        return
    shutil.copy(SAMPLE / "my_model.py", folder)
    (folder / "own_metric.py").write_text(_OWN_METRIC)
    turns, requests = (_finished(folder, study) for study in (_TURNS, _REQUESTS))
    yield from _with_seeds(turns)
    for metric in (_MAIN, "recall_1", "ndcg_10", "first_hit", "novelty"):
        yield from _of_two_runs(f"turns, {metric}", *_measured(turns, metric, "ease", "pop"))
    of_requests = _measured(requests, "ndcg_10", "retriever", "pop")
    yield from _of_two_runs("requests, ndcg_10", *of_requests, sizes=SIZES[:-1])
    bleu = _bleu_of_replies(turns)
    yield from _errors(
        "replies, BLEU, signs flipped", trials.signs_flipped(*bleu), bleu[0], SIZES[:4]
    )
    yield from _power(*_measured(turns, _MAIN, "ease", "pop"))


def _finished(folder: Path, study: dict[str, object]) -> Builder:
    (path := folder / f"{study['name']}.yaml").write_text(yaml.safe_dump(study))
    crs("run", str(path), "--select", "leaderboard", CRS_HOME=str(folder))
    return builder_of(load_study(str(path)), Home(folder))


def _measured(builder: Builder, metric: str, *models: str) -> list[Measured]:
    systems = builder.get(RUN_SCORES).verdicts(metric, builder.study.scoring).systems
    return [next(m for run, m in systems.items() if run[0] == key and m) for key in models]


def _with_seeds(turns: Builder) -> Iterator[Figure]:
    ones = _measured(turns, _MAIN, "seed-1", "seed-2")
    yield from _errors("a model against its other seed", trials.as_they_are(*ones), ones[0])
    rows = turns.gather(seed_scores).filter(scoring=turns.study.scoring)
    for metric in (_MAIN, "recall_50"):
        column = turns.study.metric_columns[metric]
        by_seed = [
            measured_metric(own, metric, column, ones[0].units, is_by_turn=True)
            for own in rows.partition_by("seed")
        ]
        for n_seeds in (2, 3, 5):
            name = f"{metric}, {n_seeds} seeds against"
            yield from _errors(f"{name} as many", trials.other_seeds(by_seed, n_seeds), ones[0])
            fixed = trials.other_seeds(by_seed, n_seeds, is_b_fixed=True)
            yield from _errors(f"{name} their true mean", fixed, ones[0])


def _of_two_runs(
    name: str, a: Measured, b: Measured, sizes: Sequence[int] = SIZES
) -> Iterator[Figure]:
    yield from _errors(f"{name}, signs flipped", trials.signs_flipped(a, b), a, sizes)
    yield from _errors(f"{name}, scaled to one mean", trials.levelled(a, b), a, sizes)
    yield from _errors(f"{name}, against a constant", trials.against_a_constant(a), a, sizes)


def _errors(
    name: str, setting: Setting, system: Measured, sizes: Sequence[int] = SIZES
) -> Iterator[Figure]:
    """Give a setting's worst rates, and the numbers of cases at which they occur."""
    found = {n: trials.rates(setting, Population(system.units), n, N_TRIALS) for n in sizes}
    wins, n = max((rates.wins, n) for n, rates in found.items())
    yield Figure(f"{name}: most false wins, at {n}", 100 * wins, "%", at_most=MOST_FALSE_WINS)
    for what in ("mean", "difference"):
        covered = [(getattr(rates, f"coverage_of_{what}"), n) for n, rates in found.items()]
        if printed := [each for each in covered if each[0] is not None]:
            least, n = min(printed)
            label = f"  least coverage of the {what}, at {n}"
            yield Figure(label, 100 * least, "%", at_least=LEAST_COVERAGE)


def _power(a: Measured, b: Measured) -> Iterator[Figure]:
    population, null = Population(a.units), trials.signs_flipped(a, b)
    lead = trials.value_of(a) - trials.value_of(b)
    for n in SIZES:
        found = trials.rates(trials.as_they_are(a, b), population, n, N_TRIALS)
        label = f"EASE's lead of {lead:.3f} over pop is found, at {n}"
        yield Figure(label, 100 * found.right_wins, "%", at_least=LEAD_FOUND.get(n))
        if claimed := trials.rates(null, population, n, N_TRIALS).detectable:
            found = trials.rates(trials.with_a_lead(null, claimed), population, n, N_TRIALS)
            label = f"  the lead of {claimed:.3f} that it calls detectable is found"
            yield Figure(label, 100 * found.right_wins, "%", at_least=LEAST_POWER)


def _bleu_of_replies(turns: Builder) -> list[Measured]:
    """Score two systems against ReDial's replies: an echo, and the reply of an earlier case."""
    cases = [case for case in turns.get(EXAMPLES) if len(case.messages) > 1]
    rows = pl.DataFrame(
        {"dialogue_id": case.dialogue_id, "masked_reference": case.messages[-1]["content"]}
        | {"echo": case.messages[-2]["content"], "earlier": earlier.messages[-1]["content"]}
        for earlier, case in pairwise(cases)
    ).with_columns(n_tokens=0, token_loss=0.0, action=pl.lit("chat"), reference_recommends=False)
    units = units_of(rows["dialogue_id"])
    systems = (rows.with_columns(masked_reply=name) for name in ("echo", "earlier"))
    return [replace(reply_measures(each)["bleu_4"], units=units) for each in systems]
