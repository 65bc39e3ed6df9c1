"""The judges' agreement on overall quality, where the small judge's design had no say.

Its signs were chosen on the conversations of half of CRSArena-Eval's people. This takes the others.
"""

import os
from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path
from unittest.mock import patch

import polars as pl

from benchmarks.measuring import Figure
from crs_assets import open_study
from crs_assets.core.storage.home import Home
from crs_assets.judges.agreement import agreement_of
from crs_assets.judges.arena import PUBLISHED, read_conversations

_JUDGES = ("face-overall", "small-overall", "small-overall-no-reactions")
_SHOWN = {"pearson": "Pearson", "within_pearson": "within systems", "words_pearson": "words"}


def is_set_aside(conversation_id: str) -> bool:
    return sha256(conversation_id.split("_")[2].encode()).digest()[0] >= 128


def judges(folder: Path) -> Iterator[Figure]:
    if not Path(os.environ.get("CRS_SOURCES", ""), PUBLISHED.name).is_file():
        print(f"judges: skipped, since CRS_SOURCES has no {PUBLISHED.name}")
        return
    with patch.dict(os.environ, CRS_HOME=str(folder)):
        (study := open_study("crsarena")).run(select=["judgements"])
        scored = study.table("judgements")
        conversations = read_conversations(PUBLISHED, lambda file: Home(folder).source(file.name))
    labels = {
        c.dialogue_id: c.labels["overall"] for c in conversations if is_set_aside(c.dialogue_id)
    }
    scored = scored.filter(pl.col("dialogue_id").is_in(list(labels)))
    scored = scored.with_columns(label=pl.col("dialogue_id").replace_strict(labels))
    for judge in _JUDGES:
        rows = scored.filter(judge=judge)
        halves = {half: rows.filter(subset=half) for half in ("redial", "opendialkg")}
        for subset, own in ({"all": rows} | halves).items():
            found = agreement_of(own)
            for name, shown in _SHOWN.items():
                interval = f"[{found[f'{name}_low']:.2f}, {found[f'{name}_high']:.2f}]"
                yield Figure(
                    f"{judge}, {subset} (n = {found['n']}): {shown}", found[name], interval
                )
