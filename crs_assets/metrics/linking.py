"""How well a linker finds the items that a dataset says are mentioned, and the attitude to them."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import polars as pl

from crs_assets.catalog.items import Catalog
from crs_assets.catalog.titles import split_year
from crs_assets.components.queries import Example
from crs_assets.language.mention_detection import MentionDetector
from crs_assets.language.sentiment import Attitudes, attitudes_in
from crs_assets.metrics.crag import steps_taken
from crs_assets.storage.tables.crag import LINKING


def linking_table(
    responses: Mapping[str, pl.DataFrame],
    cases: Sequence[Example],
    dialogues: pl.DataFrame,
    catalog: Catalog,
    detector: MentionDetector,
) -> pl.DataFrame:
    """`responses` are those of a model that links, by its name."""
    last = list({case.dialogue_id: case for case in cases}.values())
    linked = {
        ("rules", "as given"): [attitudes_in(case.messages, detector) for case in last],
        ("rules", "as typed"): [attitudes_in(_as_typed(case, catalog), detector) for case in last],
        **{(name, "as given"): _linked_by(own, last) for name, own in responses.items()},
    }
    truth = list(_true_attitudes(last, dialogues, catalog))
    return LINKING.frame(
        [
            {"linker": linker, "text": text, **_measured(found, truth, catalog)}
            for (linker, text), found in linked.items()
        ]
    )


def _as_typed(case: Example, catalog: Catalog) -> list[dict[str, str]]:
    """Datasets write titles out in full, which flatters any linker."""
    messages = case.messages
    for title in sorted(map(catalog.title, case.mentioned), key=len, reverse=True):
        for message in messages:
            message["content"] = message["content"].replace(title, split_year(title)[0].lower())
    return messages


def _linked_by(responses: pl.DataFrame, cases: Sequence[Example]) -> list[Attitudes]:
    found: dict[int, Attitudes] = {case.index: {} for case in cases}
    steps = steps_taken(responses).filter(pl.col("step").is_in(["link", "match"]))
    for index, items, values in steps["case_index", "item_ids", "values"].rows():
        found.get(index, {}).update(zip(items, values, strict=True))
    return list(found.values())


def _true_attitudes(
    cases: Sequence[Example], dialogues: pl.DataFrame, catalog: Catalog
) -> Iterator[Attitudes]:
    """1, -1, or 0 for an item without a label."""
    labelled = {row["dialogue_id"]: row for row in dialogues.filter(split="test").to_dicts()}
    signs = {"liked": 1, "targets": 1, "disliked": -1, "rejected": -1}
    for case in cases:
        labels, same = labelled[case.dialogue_id], catalog.scored_as
        known = {same[item]: sign for label, sign in signs.items() for item in labels[label]}
        yield {same[item]: known.get(same[item], 0) for item in case.mentioned}


def _measured(found: list[Attitudes], truth: list[Attitudes], catalog: Catalog) -> dict[str, Any]:
    found = [{catalog.scored_as[item]: value for item, value in own.items()} for own in found]
    pairs = [(true[id], own.get(id)) for own, true in zip(found, truth, strict=True) for id in true]
    n_right = sum(value is not None for _, value in pairs)
    liked, disliked = ([value for true, value in pairs if true == sign] for sign in (1, -1))
    return {
        "n_dialogues": len(truth),
        "n_mentions": len(pairs),
        "precision": _share(n_right, sum(map(len, found))),
        "recall": _share(n_right, len(pairs)),
        "n_liked": len(liked),
        "n_disliked": len(disliked),
        "liked_recall": _share(sum(v is not None and v >= 0 for v in liked), len(liked)),
        "disliked_recall": _share(sum(v is not None and v < 0 for v in disliked), len(disliked)),
    }


def _share(part: int, whole: int) -> float | None:
    return part / whole if whole else None
