"""The sentences with which the report opens, each computed from the study's results."""

from collections.abc import Iterator
from typing import NamedTuple

import polars as pl

from crs_assets.catalog.titles import listed
from crs_assets.core.builder import Builder
from crs_assets.evaluation.case_flags import clean_leaderboard
from crs_assets.evaluation.paper_table import metric_heading
from crs_assets.evaluation.topic import Headline, ResultOf
from crs_assets.evaluation.verdicts import Comparison, Gap
from crs_assets.report.page.runs import Run, Runs, address
from crs_assets.study.subjects import defined_by_subjects

_MOST_NAMED = 4


class KeyFinding(NamedTuple):
    """A sentence at the top of the page."""

    text: str
    address: str
    """The link to the section that has the evidence."""


def findings(builder: Builder, runs: Runs) -> list[KeyFinding]:
    if runs.row(runs.all[0])[runs.metric] is None:
        return [KeyFinding(f"No case has {metric_heading(runs.metric)}.", "#leaderboard")]
    return [
        *_the_lead(runs),
        *_on_the_main_pool(runs),
        *_against_baselines(runs),
        *_on_clean_cases(runs, builder.gather(clean_leaderboard)),
        *headlines(builder),
    ]


def headlines(builder: Builder) -> Iterator[KeyFinding]:
    """Yield the findings that subjects add to those on the leaderboard."""
    for headline in sorted(defined_by_subjects(Headline), key=lambda headline: headline.place):
        applies = headline.section.applies_to(builder.study)
        if applies and (sentence := builder.get(ResultOf(headline.write))):
            yield KeyFinding(sentence, headline.section.address)


def _the_lead(runs: Runs) -> Iterator[KeyFinding]:
    best, *others = runs.all
    row, metric = runs.row(best), runs.metric
    score = f"{metric_heading(metric)}, {row[metric]:.3f}"
    if row[f"{metric}_low"] is not None:
        score += f" (95% interval {row[f'{metric}_low']:.3f} to {row[f'{metric}_high']:.3f})"
    yield KeyFinding(f"The highest {score}, is that of {best}.", "#leaderboard")
    if not (rival := next((run for run in others if run.model != best.model), None)):
        return
    yield _lead("", f"the next model, {rival},", best, rival, runs)
    found = {run: runs.compare(best, run) for run in others}
    untested = [run for run in others if found[run].conclusion == "one seed"]
    alike = [run for run in others if not (found[run].winner or run in untested)]
    for chosen, said in (
        (alike, "cannot be told from the best"),
        (untested, "cannot be tested against the best without more seeds"),
    ):
        if chosen and chosen != [rival]:
            named = f": {listed(list(map(str, chosen)))}" if len(chosen) <= _MOST_NAMED else ""
            share = f"{len(chosen)} of the {len(others)} other runs"
            yield KeyFinding(f"{share} {said}{named}.", "#leaderboard")


def _on_the_main_pool(runs: Runs) -> Iterator[KeyFinding]:
    on_it = [run for run in runs.all if run.pool == runs.standings.main_pool]
    if len(on_it) > 1 and on_it[:2] != runs.all[:2]:
        best, rival = on_it[:2]
        opening = f"On the pool {best.pool}, {best.model} comes first, with {runs.score(best):.3f}."
        yield _lead(f"{opening} ", rival.model, best, rival, runs)


def _lead(opening: str, name: str, best: Run, rival: Run, runs: Runs) -> KeyFinding:
    text = _gap(runs.compare(best, rival)).as_lead_over(name)
    return KeyFinding(opening + text, address("compare", a=best.key, b=rival.key))


def _against_baselines(runs: Runs) -> Iterator[KeyFinding]:
    """Compare the best language model with the best baseline that had the same candidates."""
    models = runs.standings.study.models
    for run in (run for run in runs.all if models[run.model].is_language_model):
        rivals = (r for r in runs.all if r.pool == run.pool and r.model in runs.standings.baselines)
        if baseline := next(rivals, None):
            found = runs.compare(run, baseline)
            verb = {"a": "beats", "b": "loses to"}.get(found.winner, "cannot be told from")
            if found.conclusion == "one seed":
                verb = "cannot, with one seed, be tested against"
            text = (
                f"The language model {run} {verb} {baseline.model}, the best baseline under the "
                f"same conditions: {_gap(found)}."
            )
            yield KeyFinding(text, address("compare", a=run.key, b=baseline.key))
            return


def _on_clean_cases(runs: Runs, clean: pl.DataFrame) -> Iterator[KeyFinding]:
    rows, best = clean.filter(scoring=runs.scoring), runs.all[0]
    n_clean, n_cases = rows["n_cases"][0], runs.row(best)["n_cases"]
    share = f"{n_clean:,} of the {n_cases:,} cases have none of the audit's flags."
    if not 0 < n_clean < n_cases:
        yield KeyFinding(share, "#audit")
        return
    by_run = {
        (model, pool): value for model, pool, value in rows["model", "pool", runs.metric].rows()
    }
    scores: dict[Run, float] = {run: by_run[run.model, run.pool] or 0 for run in runs.all}
    leader = max(scores, key=scores.__getitem__)
    rank = "none scores higher" if leader == best else f"{leader} scores {scores[leader]:.3f}"
    text = f"{share} On those, {best} scores {scores[best]:.3f}, and {rank}."
    on_it = [run for run in runs.all if run.pool == runs.standings.main_pool]
    if on_it and on_it[0] != best and (first := max(on_it, key=scores.__getitem__)) != on_it[0]:
        text += (
            f" On the pool {first.pool}, {first.model} then comes first, with {scores[first]:.3f} "
            f"against {scores[on_it[0]]:.3f} for {on_it[0].model}."
        )
    yield KeyFinding(text, "#audit")


def _gap(found: Comparison) -> Gap:
    return Gap(found.conclusion, found.difference, found.low, found.high, found.p_holm)
