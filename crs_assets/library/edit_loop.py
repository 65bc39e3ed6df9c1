"""Trying a recommender in this process: the examples that it learns from, and its scores.

It is ranked and scored by the code of a run, but nothing is stored, and its exceptions get through.
"""

import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from crs_assets.core.needs import Resource
from crs_assets.core.printing import console
from crs_assets.core.tracebacks import tracebacks_collected
from crs_assets.errors import CrsError, InputError, suggestion
from crs_assets.evaluation.leaderboard import EXPOSURE, RunTables, leaderboard_rows
from crs_assets.evaluation.scores import STUDYS_SCORING
from crs_assets.library.evaluation import Evaluation
from crs_assets.library.live_class import entry_for, trainable_for
from crs_assets.library.running import event_loop_set_aside
from crs_assets.library.workbench import Workbench
from crs_assets.recommenders.accuracy import with_answers
from crs_assets.recommenders.answers import answers_table, failure_of
from crs_assets.recommenders.offers import Arguments, constructed
from crs_assets.recommenders.plugin import PluginRecommender, request_of
from crs_assets.recommenders.pools import stored_pool
from crs_assets.recommenders.rankers.python import PluginRanker, PythonSpec
from crs_assets.recommenders.rankings import NEAREST_NAMES, rankings_table
from crs_assets.recommenders.trainable.plugin import (
    DEFAULT_SEED,
    PluginTrainable,
    as_plain_data,
    seed_libraries,
)
from crs_assets.recommenders.training import data_for
from crs_assets.recommenders.uses import handle_on, handles_for
from crs_assets.study.components.assets import CATALOG, EXAMPLES
from crs_assets.study.components.queries import Example, sampled
from crs_assets.study.components.ranker import Cell

SPLITS = ("train", "validation", "test")
Options = Mapping[str, Any] | None
Uses = Mapping[str, str] | None


@dataclass(frozen=True)
class EditLoop:
    """What `OpenStudy` offers for work on a class, which need not be in the study's file."""

    bench: Workbench

    def examples(self, split: str) -> list[dict[str, Any]]:
        if split not in SPLITS:
            raise InputError(f"There is no split '{split}'. {suggestion(str(split), SPLITS)}")
        self._require_cases("examples")
        if split == "test":
            return [_as_asked(case) for case in self.bench.get(EXAMPLES)]
        data = self.bench.get(data_for(PluginTrainable, self.bench.study))
        return as_plain_data(data.train if split == "train" else data.validation)

    def handle(self, key: str) -> Any:
        if key not in (entries := self.bench.study.entries):
            hint = suggestion(str(key), entries)
            raise InputError(f"'{key}' is not among the models or pools. {hint}")
        return self.bench.get(handle_on(self.bench.study, key))

    def construct(self, made: type[Any], options: Options, uses: Uses) -> Any:
        if not isinstance(made, type):
            raise InputError(f"`construct` takes a class, and not a {type(made).__name__}.")
        entry = entry_for(made, options, uses, self.bench.study)
        return self._constructed(entry, is_seeded=hasattr(made, "fit"))

    def evaluate(
        self, system: Any, limit: int | None, pool_key: str | None, options: Options, uses: Uses
    ) -> Evaluation:
        self._require_cases("evaluate")
        bench, study, is_class = self.bench, self.bench.study, isinstance(system, type)
        if not is_class and (options or uses):
            raise InputError("`options` and `uses` are for a class. This object is constructed.")
        entry = entry_for(system if is_class else type(system), options, uses, study)
        pool_key = self._pool_for(entry, pool_key)
        needs = stored_pool(pool_key, study.pools[pool_key]), STUDYS_SCORING, EXPOSURE
        inputs = bench.inputs_for(*needs, NEAREST_NAMES)
        names = inputs.get(NEAREST_NAMES)
        pool, scoring, exposure = inputs.get(needs[0]), inputs.get(needs[1]), inputs.get(needs[2])
        cases = self._sample(scoring.cases, limit)
        if is_class:
            recommender = self._as_the_study_would(entry)
        else:
            recommender = PluginRecommender(entry.plugin, system, bench.get(CATALOG))
        with self._running_their_code():
            answers = PluginRanker(recommender, pool).rank([case.query for case in cases])
            if failure := failure_of(answers, study.max_failed):
                raise CrsError(failure)
            responses = answers_table(answers).drop("trial")
            rankings = rankings_table(responses, pool, study.keeps_seen_items, names)
            run = RunTables(responses, rankings, scoring.scores(with_answers(rankings, responses)))
        rows = leaderboard_rows(run, exposure, cases, scoring.columns)
        return Evaluation(study, pool_key, cases, run, rows, recommender)

    def _require_cases(self, method: str) -> None:
        if not self.bench.study.has_cases:
            raise InputError(
                f"`{method}` is for a study of recommenders, and '{self.bench.study.name}' has no "
                "cases to rank. Call `run`, and read its results with `table`."
            )

    def _pool_for(self, entry: PythonSpec, key: str | None) -> str:
        """Check the pool that is named. By default, take no pool if the class can do without."""
        study = self.bench.study

        def why_not(key: str) -> str | None:
            return entry.unsupported(Cell(str(entry.plugin), entry, key, study.pools[key]), study)

        if key is None:
            key = min(study.pools, key=lambda k: (bool(why_not(k)), bool(study.pools[k].retriever)))
        if key not in study.pools:
            raise InputError(f"There is no pool '{key}'. {suggestion(str(key), study.pools)}")
        if reason := why_not(key):
            raise InputError(f"{entry.plugin} cannot run on '{key}'. {reason}")
        return key

    def _sample(self, cases: Sequence[Example], limit: int | None) -> Sequence[Example]:
        """Choose cases as a study's own `limit` does."""
        if limit is None:
            return cases
        if isinstance(limit, bool) or not isinstance(limit, int) or limit < 1:
            raise InputError(f"`limit` must be a whole number above 0, and not {limit!r}.")
        dialogue_ids = [case.dialogue_id for case in cases]
        return [cases[at] for at in sampled(dialogue_ids, limit, self.bench.study.sampling_seed)]

    def _constructed(self, entry: PythonSpec, is_seeded: bool) -> Any:
        seed = entry.options.get("seed", DEFAULT_SEED)
        extra = {"seed": Resource(lambda _: seed)} if is_seeded else {}
        handles = handles_for(entry.uses, None)
        offered = self.bench.get(Arguments.of(entry.plugin, entry.options, extra, handles))
        with self._running_their_code():
            if is_seeded:
                seed_libraries(seed)
            return constructed(entry.plugin, offered | entry.options)

    def _as_the_study_would(self, entry: PythonSpec) -> PluginRecommender:
        """Construct a class. One that learns is fitted, saved and loaded again."""
        if (trainable := trainable_for(entry)) is None:
            if hasattr(entry.plugin.load(), "fit"):
                console(stderr=True).print(_NOT_FITTED.format(entry.plugin))
            instance = self._constructed(entry, is_seeded=False)
            return PluginRecommender(entry.plugin, instance, self.bench.get(CATALOG))
        data = data_for(trainable, self.bench.study)
        inputs = self.bench.inputs_for(trainable, data)
        with self._running_their_code():
            fitted = trainable.load(trainable.train(inputs.get(data), inputs), inputs)
        assert isinstance(fitted, PluginRecommender)
        return fitted

    @contextmanager
    def _running_their_code(self) -> Iterator[None]:
        """Show the tracebacks of the study's own classes and metrics, and free the GPU after."""
        machine = self.bench.builder.machine
        try:
            with tracebacks_collected(are_shown=True), event_loop_set_aside(), _stoppable():
                yield
        finally:
            machine.release()
            while machine.notes:
                console(stderr=True).print(machine.notes.pop(0))


@contextmanager
def _stoppable() -> Iterator[None]:
    """Have `breakpoint()` start pdb in Jupyter, where it does nothing unless a debugger is on."""
    hook, debugpy = sys.breakpointhook, sys.modules.get("debugpy")
    is_debugpys = str(getattr(hook, "__module__", "")).startswith("debugpy")
    if debugpy and is_debugpys and not debugpy.is_client_connected():
        sys.breakpointhook = sys.__breakpointhook__
    try:
        yield
    finally:
        sys.breakpointhook = hook


_NOT_FITTED = (
    "{} is not fitted, since a study fits only a class with `fit`, `save` and `load`. To fit it "
    "yourself, make an object with `construct`."
)


def _as_asked(case: Example) -> dict[str, Any]:
    return request_of(case, None, case.n_wanted) | {"targets": list(case.targets)}
