"""The tables `preferences` and `strategy_effects`, which come from people's votes and outcomes.

One sums up blind votes between pipelines. The other says which social strategies go with success.
"""

import warnings
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from statistics import fmean
from typing import Annotated, Any, get_args

import numpy as np
import polars as pl
from rich.console import Console

from crs_assets.columns import integer, number, text
from crs_assets.conversation.chat.transcript import stored_votes
from crs_assets.conversation.measuring import (
    IF_SEVERAL_PIPELINES,
    PAIR,
    PAIR_LABELS,
    REPLIES_SECTION,
)
from crs_assets.conversation.section import Strategy, SuccessSpec
from crs_assets.core.builder import Builder
from crs_assets.core.needs import Observed, setting
from crs_assets.core.step import step
from crs_assets.core.storage.formats import Table
from crs_assets.errors import InputError, Skipped, suggestion
from crs_assets.evaluation.estimates import holm
from crs_assets.evaluation.figures import Figure, chart_of, colour_of
from crs_assets.evaluation.paper_table import PaperTable, estimate_cell, number_cell, text_cell
from crs_assets.evaluation.topic import SummaryLines, Topic, print_table, require
from crs_assets.study.partitionings import only_if

_LEFTS_SHARE = {"left": 1.0, "tie": 0.5, "right": 0.0}
_NO_VOTES = "Nobody has voted in `crs chat --side-by-side`."
PREFERENCES = Table(
    "preferences",
    "People's blind votes between each two pipelines.",
    {
        **PAIR,
        "n_conversations": integer("The conversations with a vote on these two"),
        "wins_a": integer("Votes for a"),
        "ties": integer("Votes for neither"),
        "wins_b": integer("Votes for b"),
        "share_a": number("The mean of a's share of each conversation's votes. A tie is half"),
        "share_a_low": number("Lower end of its 95% Wilson interval, by conversations"),
        "share_a_high": number("Upper end of that interval"),
    },
)


@step(PREFERENCES, "report", IF_SEVERAL_PIPELINES)
def preferences(
    votes: Annotated[Any, Observed("votes", lambda study, home: stored_votes(home, study.name))],
) -> pl.DataFrame:
    return preferences_table(votes)


def preferences_table(votes: Iterable[Mapping[str, Any]]) -> pl.DataFrame:
    shares: dict[tuple[str, str], dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for vote in votes:
        left, right = vote["left_pipeline"], vote["right_pipeline"]
        share = _LEFTS_SHARE[vote["choice"]]
        votes_of_pair = shares[min(left, right), max(left, right)][vote["conversation_id"]]
        votes_of_pair.append(share if left < right else 1 - share)
    if not shares:
        raise Skipped(_NO_VOTES)
    return PREFERENCES.frame([_row(*pair, list(shares[pair].values())) for pair in sorted(shares)])


def _row(a: str, b: str, conversations: list[list[float]]) -> dict[str, Any]:
    """Sum up the votes on two pipelines. Each conversation counts once, as its votes correlate."""
    from statsmodels.stats.proportion import proportion_confint

    votes = [share for conversation in conversations for share in conversation]
    means = list(map(fmean, conversations))
    low, high = proportion_confint(sum(means), len(means), method="wilson")
    return {
        **{"a": a, "b": b, "n_conversations": len(means)},
        **{"wins_a": votes.count(1), "ties": votes.count(0.5), "wins_b": votes.count(0)},
        **{"share_a": fmean(means), "share_a_low": float(low), "share_a_high": float(high)},
    }


def _votes_table(preferences: pl.DataFrame) -> PaperTable:
    rows = require(preferences, _NO_VOTES)
    counts = {"For A": "wins_a", "Ties": "ties", "For B": "wins_b"}
    columns = PAIR_LABELS | {"Conversations": number_cell("n_conversations", 0)}
    columns |= {heading: number_cell(name, 0) for heading, name in counts.items()}
    caption = (
        "Blind votes. A's share counts a tie as half, and each conversation once. Its interval is "
        "Wilson's at 95%, and one that holds 0.5 shows no preference."
    )
    return PaperTable(caption, rows, columns | {"A's share": estimate_cell("share_a", 2)}, 2)


def _print_votes(out: Console, builder: Builder) -> None:
    if (rows := builder.gather(preferences)).height:
        columns = {name: text_cell(name) for name in ("a", "b", "wins_a", "ties", "wins_b")}
        print_table(out, "Blind votes", rows, columns | {"a's share": estimate_cell("share_a", 2)})


VOTES_TOPIC = Topic("preferences", _votes_table, cells=False, section=REPLIES_SECTION, place=330)
VOTES_SUMMARY = SummaryLines(results=_print_votes)


_SOCIABLE = [name for name in get_args(Strategy) if not name.endswith("_inquiry")]
NO_LABELS = "No dialogue has both strategies and an outcome."
_NO_FIT = (
    "The regression has no solution: some strategy goes with only one outcome, or always with "
    "another strategy. Add dialogues, or list fewer in `success.strategies`."
)
STRATEGY_EFFECTS = Table(
    "strategy_effects",
    "A logistic regression of a dialogue's success on its strategies. It shows association only.",
    {
        "strategy": text("The strategy"),
        "n_uses": integer("The recommender's messages with this as their first label"),
        "coefficient": number("The change in the log-odds of success with each use"),
        "coefficient_low": number("Lower end of its 95% Wald interval"),
        "coefficient_high": number("Upper end of its 95% Wald interval"),
        "p_value": number("Two-sided, by Wald's test"),
        "p_holm": number("That, corrected for the number of strategies"),
        "n_successes": integer("The dialogues that ended well"),
        "n_failures": integer("And those that did not"),
    },
)


@step(STRATEGY_EFFECTS, "report", only_if(lambda study: study.dataset.may_have_strategies))
def strategy_effects(
    dialogues: pl.DataFrame, spec: Annotated[SuccessSpec, setting("success")]
) -> pl.DataFrame:
    return strategy_effects_table(dialogues, spec)


def strategy_effects_table(dialogues: pl.DataFrame, spec: SuccessSpec) -> pl.DataFrame:
    """Regress a dialogue's success on how often each strategy is used, as INSPIRED does.

    It is fitted on every split, since it describes people and not a model.
    """
    labelled = dialogues.drop_nulls(["strategies", "outcome"])
    if labelled.is_empty():
        raise Skipped(NO_LABELS)
    if n_unlabelled := dialogues["outcome"].count() - labelled.height:
        raise Skipped(
            f"{n_unlabelled:,} dialogues have an outcome, but no `strategy`. If they use none, "
            "give one of their messages an empty one. If nobody labelled them, remove the outcome."
        )
    used = labelled.filter(pl.col("outcome").is_in([*spec.successes, *spec.failures]))
    is_success = used["outcome"].is_in(spec.successes).to_numpy()
    if is_success.all() or not is_success.any():
        found = ", ".join(sorted({*labelled["outcome"]}))
        raise Skipped(
            "It takes dialogues that succeed and others that fail. Sort these outcomes into "
            f"`success.successes` and `success.failures`: {found}."
        )
    uses = [_uses_in(*row) for row in used["messages", "strategies"].rows()]
    names = _chosen(sum(uses, Counter[str]()), spec)
    counts = np.array([[counted[name] for name in names] for counted in uses], np.float64)
    fit = _logistic_regression(counts, is_success)
    return STRATEGY_EFFECTS.from_columns(
        {
            "strategy": names,
            "n_uses": counts.sum(0).astype(int),
            "coefficient": fit.params[1:],
            "coefficient_low": fit.conf_int()[1:, 0],
            "coefficient_high": fit.conf_int()[1:, 1],
            "p_value": fit.pvalues[1:],
            "p_holm": holm(fit.pvalues[1:]),
            "n_successes": [int(is_success.sum())] * len(names),
            "n_failures": [int((~is_success).sum())] * len(names),
        }
    )


def _uses_in(messages: list[dict[str, str]], strategies: list[list[str]]) -> Counter[str]:
    labelled = zip(messages, strategies, strict=True)
    replies = (labels for message, labels in labelled if message["role"] == "assistant")
    return Counter(labels[0] for labels in replies if labels)


def _chosen(found: Counter[str], spec: SuccessSpec) -> list[str]:
    """Choose the strategies to analyse: by default INSPIRED's eight sociable ones, or else all."""
    for name in (name for name in spec.strategies or () if name not in found):
        hint = suggestion(name, found)
        raise InputError(f"`success.strategies`: no dialogue has '{name}'. {hint}")
    is_inspireds = all(name in found for name in _SOCIABLE)
    if not (names := spec.strategies or (_SOCIABLE if is_inspireds else sorted(found))):
        raise Skipped("No message of the recommender's has a strategy.")
    return names


def _logistic_regression(counts: Any, is_success: Any) -> Any:
    from statsmodels.discrete.discrete_model import Logit

    design = np.column_stack([np.ones(len(counts)), counts])
    if np.linalg.matrix_rank(design) < design.shape[1]:
        raise Skipped(_NO_FIT)
    with warnings.catch_warnings(action="ignore"):
        try:
            fit = Logit(is_success.astype(np.float64), design).fit(disp=False)
        except np.linalg.LinAlgError:
            raise Skipped(_NO_FIT) from None
        if not (fit.mle_retvals["converged"] and np.isfinite(fit.bse).all()):
            raise Skipped(_NO_FIT)
    return fit


def _strongest_first(strategy_effects: pl.DataFrame) -> pl.DataFrame:
    rows = require(strategy_effects, "It takes dialogues with strategies and outcomes.")
    return rows.sort("coefficient", descending=True)


def _method(rows: pl.DataFrame) -> str:
    return (
        f"A logistic regression on {rows['n_successes'][0]} successes and {rows['n_failures'][0]} "
        "failures, with 95% intervals. It shows association only, and not that a strategy causes "
        "success."
    )


def _strategies_table(strategy_effects: pl.DataFrame) -> PaperTable:
    columns = {"Strategy": text_cell("strategy"), "Uses": number_cell("n_uses", 0)}
    columns |= {"Log-odds for each use": estimate_cell("coefficient", 2)}
    columns |= {"p": text_cell("p_value", ".2g"), "Holm p": text_cell("p_holm", ".2g")}
    return PaperTable(_method(rows := _strongest_first(strategy_effects)), rows, columns)


def _strategies_figure(strategy_effects: pl.DataFrame) -> Figure:
    import altair as alt

    rows, colour = _strongest_first(strategy_effects), colour_of("only", ["only"])
    base = chart_of(rows, "strategy", "coefficient", "coefficient_low", "coefficient_high")
    zero = base.mark_rule(strokeDash=[3, 3], color="gray").encode(x=alt.datum(0))
    base = base.encode(y=alt.Y("strategy:N", sort=rows["strategy"].to_list(), title=None))
    low = alt.X("coefficient_low:Q", title="Log-odds of success for each use")
    bars = base.mark_rule(color=colour).encode(x=low, x2="coefficient_high:Q")
    dots = base.mark_point(filled=True, size=55, opacity=1, color=colour).encode(x="coefficient:Q")
    return (zero + bars + dots).properties(width=320, height=22 * rows.height), _method(rows)


def _print_strategies(out: Console, builder: Builder) -> None:
    if (rows := builder.gather(strategy_effects)).height:
        columns = {"strategy": text_cell("strategy"), "log odds": estimate_cell("coefficient", 2)}
        print_table(out, "Strategies and success (association only)", rows, columns)
    for part in strategy_effects.parts(builder.study):
        stamp = builder.fresh(strategy_effects, part)
        if stamp and stamp.skipped and stamp.skipped != NO_LABELS:
            out.print(f"\nThere is no `strategy_effects`. {stamp.skipped}", markup=False)


STRATEGIES_TOPIC = Topic(
    "strategy_effects",
    _strategies_table,
    _strategies_figure,
    "Strategies that go with success",
    cells=False,
    section=REPLIES_SECTION,
    place=340,
)
STRATEGIES_SUMMARY = SummaryLines(results=_print_strategies)
