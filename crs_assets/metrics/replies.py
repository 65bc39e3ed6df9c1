"""How much a pipeline's replies are like people's: BLEU, distinct n-grams and perplexity."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import polars as pl

from crs_assets.llm.backend import total_cost
from crs_assets.metrics.pairs import Resampled, ratios
from crs_assets.metrics.statistics import ratio, resampled_totals
from crs_assets.storage.files import hash_of
from crs_assets.storage.tables.conversations import NGRAM_LENGTHS


def reply_measures(replies: pl.DataFrame) -> dict[str, Resampled]:
    def mean(part: pl.Expr, whole: pl.Expr) -> Any:
        columns = replies.select(part=part, whole=whole).cast(pl.Float64).fill_null(0)
        return ratios(resampled_totals(columns.to_numpy(), replies["dialogue_id"]))

    is_due, n = pl.col("reference_recommends"), replies.height
    perplexity = np.exp(mean(pl.col("token_loss"), pl.col("n_tokens")))
    return {
        "bleu_4": Resampled(_bleu(replies), n),
        "perplexity": Resampled(perplexity, n, hash_of(replies["n_tokens"].to_list())),
        "recommends_when_due": Resampled(
            mean(is_due & (pl.col("action") == "recommend"), is_due), n
        ),
    }


def quality_row(replies: pl.DataFrame) -> dict[str, Any]:
    words, peoples = (list(map(_words, replies[f"masked_{n}"])) for n in ("reply", "reference"))
    others = replies.filter(reference_recommends=False)["action"]
    is_ranked = [
        item in ranked for named, ranked in replies["named", "ranked"].rows() for item in named
    ]
    joint_loss = float(replies["token_loss"].sum()) + float(replies["strategy_loss"].sum())
    per_token = ratio(joint_loss, replies["n_tokens"].sum())
    return {
        "n_cases": replies.height,
        "n_dialogues": replies["dialogue_id"].n_unique(),
        **{
            k: v
            for name, each in reply_measures(replies).items()
            for k, v in each.columns(name).items()
        },
        **{f"distinct_{n}": distinct_share(words, n) for n in NGRAM_LENGTHS},
        "people_distinct_2": distinct_share(peoples, 2),
        "joint_perplexity": None if per_token is None else float(np.exp(per_token)),
        "mean_words": float(np.mean([len(text.split()) for text in replies["masked_reply"]])),
        "recommends_otherwise": ratio((others == "recommend").sum(), len(others)),
        "names_ranked": ratio(sum(is_ranked), len(is_ranked)),
        "cost": total_cost(replies["cost"].to_list()),
    }


def distinct_share(texts: Iterable[list[str]], n: int) -> float | None:
    """The share of distinct n-grams among all, as Li et al. (2016) define it."""
    ngrams = [tuple(words[at : at + n]) for words in texts for at in range(len(words) - n + 1)]
    return ratio(len(set(ngrams)), len(ngrams))


def _words(text: str) -> list[str]:
    from sacrebleu.tokenizers.tokenizer_13a import Tokenizer13a

    return str(Tokenizer13a()(text.lower())).split()


def _bleu(replies: pl.DataFrame) -> Any:
    """The corpus's BLEU, and that of each resample. It follows from sums of each reply's counts."""
    from sacrebleu.metrics.bleu import BLEU

    bleu, pairs = (
        BLEU(lowercase=True, force=True),
        replies["masked_reply", "masked_reference"].rows(),
    )
    scores = (bleu.corpus_score([reply], [[reference]]) for reply, reference in pairs)
    counts = np.array([[*s.counts, *s.totals, s.sys_len, s.ref_len] for s in scores], np.float64)
    totals = resampled_totals(counts, replies["dialogue_id"]).round().astype(int).tolist()
    return np.array([BLEU.compute_bleu(t[:4], t[4:8], t[8], t[9], "exp").score for t in totals])
