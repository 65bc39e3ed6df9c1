"""Scores a stored result again, and checks it against a study's cases and its own claims."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean

from crs_assets.catalog.items import Catalog
from crs_assets.errors import InputError
from crs_assets.evaluation.leaderboard import mean_scores
from crs_assets.evaluation.run_scores import columns_out_of_reach
from crs_assets.evaluation.scores import Scoring
from crs_assets.leaderboard.backend import StoredRanker, misfits, some_cases
from crs_assets.leaderboard.result_files import StoredResult, cases_digest, key_of
from crs_assets.recommenders.answers import answers_table
from crs_assets.recommenders.pools import Pool, pool_table
from crs_assets.recommenders.rankings import rankings_table
from crs_assets.study.components.metric import metric_columns
from crs_assets.study.components.queries import Example
from crs_assets.study.components.retriever import NoCandidates
from crs_assets.study.study import Study

DECIMALS = 6
"""How exactly a result gives its figures. One hit among 10,000 targets changes the fourth."""


def require_all_test_cases(study: Study) -> None:
    """Refuse a study that scores anything but all of its dataset's test cases."""
    if not study.has_cases:
        raise InputError(f"'{study.name}' ranks no items, so it has no result to store or check.")
    keys = {
        "limit": study.limit,
        "archived_cases": study.archived_cases,
        "evaluate_on": study.evaluate_on != "test",
        **({study.generated_cases.key: True} if study.generated_cases else {}),
    }
    for key in filter(keys.get, keys):
        raise InputError(
            f"A stored result answers all test cases, but '{study.name}' has `{key}`. Use a study "
            "without that key, such as one that extends leaderboard_redial."
        )


@dataclass(frozen=True)
class Checker:
    """A study's test cases, on which results are scored by the code that scores every run."""

    study: Study
    cases: Sequence[Example]
    catalog: Catalog

    def problems(self, result: StoredResult) -> list[str]:
        """List what is wrong with a result. Its figures are checked only if its lists fit."""
        return list(self._of_lists(result)) or list(self._of_figures(result))

    def figures(self, result: StoredResult) -> dict[str, float]:
        """Score a result's lists. A cut-off that they do not reach has no figure."""
        study, protocol, queries = self.study, self.study.evaluation, [c.query for c in self.cases]
        recalls = [name for _, names in protocol.summary_recalls for name in names]
        columns = {name: metric_columns()[name] for name in recalls or protocol.usual_metrics}
        spec, scoring = NoCandidates(), Scoring(self.cases, self.catalog, metric_columns())
        pool = Pool(spec, pool_table(spec, queries, self.catalog, None), queries, self.catalog)
        by_seed = []
        for place in range(result.card.n_lists):
            answers = answers_table(StoredRanker(result, place, self.catalog).rank(queries))
            lists = rankings_table(answers.drop("trial"), pool, study.keeps_seen_items)
            scores = scoring.scores(lists).filter(scoring=study.scoring)
            too_deep = columns_out_of_reach(study, self.catalog, {(): lists}, (), columns)
            by_seed.append(mean_scores(scores, columns, self.cases) | dict.fromkeys(too_deep))
        means = {name: [m for of in by_seed if (m := of[name]) is not None] for name in columns}
        return {n: round(fmean(m), DECIMALS) for n, m in means.items() if len(m) == len(by_seed)}

    def _of_lists(self, result: StoredResult) -> Iterator[str]:
        if result.card.protocol != self.study.protocol:
            yield f"It is for the protocol {result.card.protocol}."
        yield from misfits(result, self.cases, self.catalog)
        own = set(map(key_of, self.cases))
        if foreign := [key for key in result.cases if key not in own]:
            yield f"It answers what the study lacks: {some_cases(foreign)}."
        if result.card.cases_digest != (digest := cases_digest(self.cases)):
            yield f"Its `cases_digest` is not that of the study's cases, which is {digest}."
        cases = result.cases.values()
        trainings = {
            tuple(tuple(case.item_ids[place]) for case in cases)
            for place in range(result.card.n_lists)
        }
        if cases and len(trainings) < result.card.n_lists:
            yield "Two of its seeds have the same lists, so they are one training."

    def _of_figures(self, result: StoredResult) -> Iterator[str]:
        claimed, found = result.card.figures, self.figures(result)
        for name in claimed | found:
            if name not in found:
                yield f"It claims {name}, which is no figure of these lists."
            elif name not in claimed:
                yield f"It claims no {name}. Its lists give {found[name]}."
            elif abs(claimed[name] - found[name]) > 1.5 * 10**-DECIMALS:
                yield f"It claims {claimed[name]} for {name}, but its lists give {found[name]}."
