"""The key `quoted`: results that other papers report, which `crs table` shows beside a study's."""

import re
from contextlib import suppress
from math import isfinite
from typing import Annotated, Any

from pydantic import PlainValidator

from crs_assets.core.settings.fields import Section, invalid_at
from crs_assets.errors import suggestion
from crs_assets.study.components.ranker import Problems
from crs_assets.study.study import Study

_CITATION_KEY = re.compile(r"[A-Za-z0-9][A-Za-z0-9_:./+-]*")


class Quote(Section):
    """One system's results in another paper."""

    cite: str
    """The paper's key in the author's bibliography."""
    values: dict[str, float]
    """The values by metric, with each metric's name as the study file has it."""


def _number(name: str, written: Any) -> float:
    with suppress(TypeError, ValueError, OverflowError):
        if not isinstance(written, bool) and isfinite(number := float(written)):
            return number
    raise invalid_at((name,), "must be a number. Leave out what the paper does not report")


def _quote(written: Any) -> Quote:
    if not isinstance(written, dict):
        raise ValueError("must be a mapping such as {recall_10: 0.305, cite: yang2024}")
    values = {str(name): v for name, v in written.items() if name != "cite" and v is not None}
    if (cite := written.get("cite")) is None:
        raise ValueError("add `cite`, the key of its paper in your bibliography")
    if not (isinstance(cite, str) and _CITATION_KEY.fullmatch(cite)):
        raise invalid_at(("cite",), "must be one key of your bibliography, such as yang2024")
    if not values:
        raise ValueError("it quotes no result. Add a metric, as in `recall_10: 0.305`")
    return Quote(cite=cite, values={name: _number(name, value) for name, value in values.items()})


QuoteEntry = Annotated[Quote, PlainValidator(_quote)]


def problems_of_quotes(quoted: dict[str, Quote], study: Study) -> Problems:
    from crs_assets.evaluation.table_metrics import metric_named, table_metrics

    metrics = table_metrics(study)
    for system, quote in quoted.items():
        seen: set[str] = set()
        for written, value in quote.values.items():
            place = "quoted", system, written
            if (name := metric_named(written, list(metrics))) is None:
                hint = suggestion(written.lower(), metrics)
                yield place, f"no metric has this name. {hint} `metrics` and `cutoffs` add others."
                continue
            if name in seen:
                yield place, f"{name} is quoted twice. Remove one."
            if (most := metrics[name].most) and not 0 <= value <= most:
                cure = "Write a percentage as a share, as in 0.305 for 30.5%."
                yield place, f"it must be from 0 to {most:g}. {cure}"
            seen.add(name)
