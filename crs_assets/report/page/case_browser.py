"""The data of the HTML report's case browser: every case with its pools and answers."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import polars as pl

from crs_assets.catalog.attributes import attributes_of, item_text
from crs_assets.catalog.items import Catalog
from crs_assets.core.storage.store import Part
from crs_assets.evaluation.audit import WEAK_POINTS
from crs_assets.evaluation.traces import traces_table
from crs_assets.study.components.queries import LABELS, Example

MOST_CANDIDATES = 250
_LONGEST_TEXT, _MOST_ITEMS = 1500, 50


@dataclass(frozen=True)
class CaseBrowser:
    """The tables from which the HTML report shows single cases."""

    catalog: Catalog
    metadata: pl.DataFrame
    cases: Sequence[Example]
    pools: pl.DataFrame
    responses: Mapping[Part, pl.DataFrame]
    rankings: Mapping[Part, pl.DataFrame]
    scores: Mapping[Part, pl.DataFrame]
    seed_scores: pl.DataFrame
    case_flags: pl.DataFrame
    answer_flags: pl.DataFrame
    misses: pl.DataFrame
    slices: pl.DataFrame

    def pieces(self, runs: pl.DataFrame, metrics: Sequence[str]) -> Iterator[tuple[str, str]]:
        """Yield the name and the JSON of a piece of data for the cases, and of one for each pool.

        The page filters by hits in any of the `metrics`, and shows the scores of the first.
        """
        yield "cases", as_json(self._cases())
        for (pool,), on_pool in runs.group_by("pool", maintain_order=True):
            yield f"pool:{pool}", self._pool(str(pool), on_pool["model"].to_list(), metrics)

    def _positions(self, item_ids: Sequence[str]) -> list[int]:
        return self.catalog.positions(self.catalog.scored_as[item] for item in item_ids)

    def _cases(self) -> Any:
        cases = [
            {
                "name": case.name,
                "messages": list(zip(case.roles, case.turns, strict=True)),
                **{label: self._positions(getattr(case, label)) for label in LABELS},
            }
            for case in self.cases
        ]
        is_clean = self.case_flags.filter("is_clean")["case_index"].to_list()
        slices = self.slices.group_by("slice", maintain_order=True).agg("case_index")
        return {
            "titles": self.catalog.titles,
            "cases": cases,
            "attributes": self._attributes_of_targets(),
            "flags": _flagged(self.case_flags) | {"clean": is_clean},
            "flagTitles": {name: point.title for name, point in WEAK_POINTS.items()},
            "slices": dict(slices.rows()),
        }

    def _attributes_of_targets(self) -> dict[int, str]:
        """Write each target's attributes in one line, by its position. Running text is left out."""
        shown = [each for each in attributes_of(self.metadata) if each.type != "text"]
        targets = sorted({at for case in self.cases for at in self._positions(case.targets)})
        rows = zip(targets, self.metadata[targets].iter_rows(named=True), strict=True)
        return {at: item_text("", row, shown).removeprefix(" | ") for at, row in rows}

    def _pool(self, pool: str, models: list[str], metrics: Sequence[str]) -> str:
        """Write a pool's piece one run at a time, since text takes far less memory than lists."""
        listed = self.pools.filter(pool=pool)["size", "item_ids"].iter_rows()
        candidates = as_json(list(map(self._candidates, self.cases, listed)))
        of_all = [t.filter(pool=pool) for t in (self.seed_scores, self.misses, self.answer_flags)]
        runs = []
        for model in models:
            tables = [parts[model, pool] for parts in (self.responses, self.rankings, self.scores)]
            tables += [rows.filter(model=model) for rows in of_all]
            runs.append(as_json({"model": model, **self._run(metrics, *tables)}))
        return f'{{"candidates":{candidates},"runs":[{",".join(runs)}]}}'

    def _candidates(self, case: Example, listed: tuple[Any, ...]) -> Any:
        """Describe a case's pool by its first candidates and by the places of its targets."""
        size, items = listed[0], self._positions(listed[1] or [])
        places = [items.index(at) + 1 if at in items else 0 for at in self._positions(case.targets)]
        return {"size": size, "items": listed[1] and items[:MOST_CANDIDATES], "places": places}

    def _run(self, metrics: Sequence[str], *tables: pl.DataFrame) -> Any:
        """Describe a run's answers. To save room, a list equal to the previous scoring's is 0."""
        responses, rankings, scores, by_seed, misses, flags = tables
        if by_seed.height:  # The lists are the first seed's, and `scores` is the mean of all.
            scores = by_seed.filter(seed=by_seed["seed"][0])
        lists: dict[str, list[Any]] = {}
        earlier: list[Any] = [None] * responses.height
        listed = rankings["scoring", "titles", "item_ids"]
        for (scoring,), rows in listed.group_by("scoring", maintain_order=True):
            entries = self._entries(rows["titles"], rows["item_ids"])
            lists[str(scoring)] = [
                0 if a == b else a for a, b in zip(entries, earlier, strict=True)
            ]
            earlier = entries
        by_scoring = {s: scores.select("scoring", *metrics).filter(scoring=s) for s in lists}
        # A list of ids has its titles as text, unless its class also wrote a reply.
        titles = pl.element().replace_strict(self.catalog.title_of, return_dtype=pl.String)
        is_own_text = pl.col("item_ids").is_null()
        if responses["step_details"].count():
            is_own_text |= pl.col("text") != pl.col("item_ids").list.eval(titles).list.join("\n")
        text = pl.when(is_own_text).then(pl.coalesce("text", "error"))
        causes: dict[int, list[tuple[int, str]]] = {}
        missed = misses.sort("case_index", maintain_order=True)
        items = self._positions(missed["item_id"].to_list())
        for item, (case, cause) in zip(items, missed["case_index", "cause"].rows(), strict=True):
            causes.setdefault(case, []).append((item, cause))
        return {
            "texts": responses.select(text).to_series().to_list(),
            "steps": self._steps(responses),
            "statuses": responses["status"].to_list(),
            "lists": lists,
            "nSeeds": by_seed["seed"].n_unique(),
            "flags": _flagged(flags),
            "scores": {s: by_scoring[s][metrics[0]].round(3).to_list() for s in lists},
            "hits": {
                f"{name}:{s}": (by_scoring[s][name] > 0).cast(pl.Int8).to_list()
                for name in metrics
                for s in lists
            },
            "misses": causes,
        }

    def _steps(self, responses: pl.DataFrame) -> dict[int, list[dict[str, Any]]]:
        """List the steps of each case that has any, without the fields that are empty."""
        by_case: dict[int, list[dict[str, Any]]] = {}
        position = self.catalog.position
        for row in traces_table(responses).iter_rows(named=True):
            items = row["item_ids"][:_MOST_ITEMS]
            shown = {name: row[name] for name in ("step", "used", "outcome", "cost")} | {
                **{name: _clipped(row[name]) for name in ("input", "output", "notes")},
                "items": [position.get(item, item) for item in items],
                "values": row["values"][:_MOST_ITEMS] if any(row["values"]) else None,
                "nItems": len(row["item_ids"]),
                "tokens": row["prompt_tokens"] and [row["prompt_tokens"], row["completion_tokens"]],
            }
            steps = by_case.setdefault(row["case_index"], [])
            steps.append({name: value for name, value in shown.items() if value})
        return by_case

    def _entries(self, titles: pl.Series, item_ids: pl.Series) -> list[list[int | str]]:
        """Write each list with its items' positions, and the titles that name no item."""
        written, ids = (lists.explode(empty_as_null=False) for lists in (titles, item_ids))
        entries = self.catalog.position_array(ids).astype(object)
        entries[ids.is_null().to_numpy()] = written.filter(ids.is_null()).to_list()
        flat, ends = entries.tolist(), item_ids.list.len().cum_sum().to_list()
        return [flat[start:end] for start, end in pairwise([0, *ends])]


def as_json(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False)


def _clipped(text: str | None) -> str | None:
    """Leave out the middle of a long text. A prompt's task is often at its end."""
    if text is None or len(text) <= _LONGEST_TEXT:
        return text
    half, n_cut = _LONGEST_TEXT // 2, len(text) - _LONGEST_TEXT
    return f"{text[:half]}\n[{n_cut:,} more characters are in the table traces]\n{text[-half:]}"


def _flagged(flags: pl.DataFrame) -> dict[str, list[int]]:
    """List the indexes of the flagged cases, by weak point."""
    names = (name for name in WEAK_POINTS if name in flags.columns)
    return {name: flags.filter(name)["case_index"].to_list() for name in names}
