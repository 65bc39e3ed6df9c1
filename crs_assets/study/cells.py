"""One model on one pool, either once for each case or repeatedly at one temperature."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from crs_assets.components.queries import Example
from crs_assets.engine.machine import Machine
from crs_assets.errors import Skipped
from crs_assets.llm.asking import LiveModel
from crs_assets.llm.backend import Sampling
from crs_assets.llm.budget import Budget
from crs_assets.llm.registry import open_backend
from crs_assets.recommenders.answers import Repeats
from crs_assets.recommenders.rankers.archive import could_have_seen
from crs_assets.settings.fields import Weights
from crs_assets.storage.store import Stamp
from crs_assets.storage.tables.summaries import CELLS
from crs_assets.study.adapters import TrainedAdapter
from crs_assets.study.live_models import LiveSpec
from crs_assets.study.models import ArchiveSpec, FusionSpec, ModelSpec
from crs_assets.study.study import Study


@dataclass(frozen=True)
class Cell:
    study: Study
    model_key: str
    pool_key: str
    repeats: Repeats | None = None

    @classmethod
    def at_temperature(cls, study: Study, model_key: str, temperature: float) -> "Cell":
        assert study.stability
        repeats = Repeats(temperature, study.stability.trials)
        return cls(study, model_key, study.stability.pool, repeats)

    @property
    def model(self) -> ModelSpec:
        return self.study.models[self.model_key]

    @property
    def why_absent(self) -> str | None:
        """Why the study has no such cell, as far as its file tells."""
        if isinstance(self.model, ArchiveSpec) and not could_have_seen(
            self.model, self.pool_key, self.study
        ):
            return "This pool is made from other data or settings than the one that the model saw."
        listed, is_open = self.model.pools, self.study.pools[self.pool_key].retriever is None
        if self.repeats is None and listed is not None and self.pool_key not in listed:
            return "The model does not list this pool."
        if isinstance(self.model, LiveSpec) and self.model.needs_candidates and is_open:
            return "The model's way of decoding needs candidates, and this pool has none."
        if self.model.backend == "pool" and not self.study.pools[self.pool_key].is_shortlist:
            return "This pool has no order to answer with."
        if self.is_crag and not is_open:
            return "CRAG retrieves hints of its own, so it runs only where there is no pool."
        if self.repeats is None:
            is_whole = not any(member.why_absent for member, _ in self.members)
            return None if is_whole else "One of the fusion's members has no cell on this pool."
        highest = self.model.max_temperature
        if highest is not None and self.repeats.temperature > highest:
            return f"The model does not support temperatures above {highest:g}."
        return None

    @property
    def members(self) -> list[tuple["Cell", float]]:
        """Of a fusion: each one's cell, and its weight."""
        return [
            (Cell(self.study, member.model, member.pool or self.pool_key), member.weight)
            for member in (self.model.of if isinstance(self.model, FusionSpec) else ())
        ]

    @property
    def knows_order_shown(self) -> bool:
        """Whether a language model saw the pool's candidates in the order that is stored."""
        pool = self.study.pools[self.pool_key]
        if self.why_absent or not pool.is_shortlist:
            return False
        if isinstance(self.model, ArchiveSpec):
            return not pool.is_shuffled
        return isinstance(self.model, LiveSpec) and self.model.sees_pool_in_order

    @property
    def is_crag(self) -> bool:
        return isinstance(self.model, LiveSpec) and self.model.crag is not None

    @property
    def is_live(self) -> bool:
        return isinstance(self.model, LiveSpec) and not self.why_absent

    @property
    def adapter(self) -> str | None:
        return self.study.adapter_of(self.model_key) if self.is_live else None

    @property
    def needs_own_wording(self) -> bool:
        """An adapter is given the wording that it was trained on."""
        return isinstance(self.study.adapters.get(self.adapter or ""), TrainedAdapter)

    def live_model(self, machine: Machine) -> LiveModel:
        spec = self.model
        assert isinstance(spec, LiveSpec)
        if self.adapter:
            folder = machine.home.adapter(self.study.name, self.adapter)
            spec = spec.model_copy(update={"adapter": Weights(self.adapter, folder)})
        sampling = Sampling(spec.temperature, spec.max_tokens)
        budget = Budget(machine.home, self.study.name, self.study.budget)
        return LiveModel(open_backend(spec, machine), sampling, machine, budget)

    @property
    def settings(self) -> Any:
        """All in the study file that decides this cell's answers."""
        if self.why_absent:
            return self.why_absent
        model = self.model.answer_settings
        for key in ("answers", "temperature") if self.repeats else ("stability_answers",):
            model.pop(key, None)
        # Shuffles of the whole catalogue, and a consensus's, are in no table but follow the seed.
        spec = self.study.pools[self.pool_key]
        pool = spec if isinstance(self.model, ArchiveSpec) else self.is_live and spec.seed
        stability = self.study.stability if self.repeats else None
        repeats = stability and (stability.cases, stability.trials)
        return model, self.pool_key, pool, repeats, self.study.max_failed

    def choose(self, cases: Sequence[Example]) -> Sequence[Example]:
        """The cases that this cell answers."""
        if self.why_absent:
            raise Skipped(self.why_absent)
        if self.repeats is None or self.study.stability is None:
            return cases
        wanted = self.study.stability.cases
        chosen = (
            cases[:wanted] if isinstance(wanted, int) else [c for c in cases if c.index in wanted]
        )
        if not chosen:
            raise Skipped(f"None of `stability.cases` is among the study's {len(cases)} cases.")
        return chosen


def cells_table(cells: Iterable[tuple[Cell, Stamp | None, str | None]]) -> pl.DataFrame:
    """Each cell comes with the stamp of its result, if that is up to date, and its failure."""
    rows = []
    for cell, stamp, failure in cells:
        reason = stamp.skipped if stamp else cell.why_absent
        rows.append(
            {
                "job": "stability" if cell.repeats else "evaluate",
                "model": cell.model_key,
                "pool": cell.pool_key,
                "temperature": cell.repeats.temperature if cell.repeats else None,
                "status": "skipped" if reason else "done" if stamp else "missing",
                "reason": reason or failure,
            }
        )
    return CELLS.frame(rows)
