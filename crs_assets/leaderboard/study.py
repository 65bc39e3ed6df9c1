"""Marks a study's stored results in every output, and says what they have learnt from."""

from collections.abc import Sequence

from crs_assets.core.settings.fields import PINNED, SourceFile, told_apart
from crs_assets.core.settings.pins import PINS
from crs_assets.core.storage.files import hash_of_path
from crs_assets.leaderboard.backend import StoredSpec
from crs_assets.leaderboard.result_files import TrainingFile
from crs_assets.study.inheritance import drop_dependents
from crs_assets.study.study import Data, Study


class LeaderboardStudy(Study):
    """A study whose labels and notices mark the models with the backend `stored`."""

    @property
    def stored_models(self) -> dict[str, StoredSpec]:
        return {key: model for key, model in self.models.items() if isinstance(model, StoredSpec)}

    @property
    def labels(self) -> dict[str, dict[str, str]]:
        given = {key: model.label for key, model in self.models.items()}
        for key, model in self.stored_models.items():
            given[key] = f"{model.label or model.card.system} (stored)"
        return super().labels | {"model": told_apart(given)}

    @property
    def notices(self) -> list[str]:
        learners: dict[tuple[TrainingFile, ...], list[str]] = {}
        for key, model in self.stored_models.items():
            learners.setdefault(tuple(model.card.training_files), []).append(key)
        notices = [
            f"Stored results, not run here: {', '.join(keys)}. "
            + (f"They learnt from {_listed(files)}." if files else "They name no training file.")
            for files, keys in learners.items()
        ]
        others = [k for files in learners if self._are_other(files) for k in learners[files]]
        if others and not all(model.is_stored for model in self.models.values()):
            own = _listed(list(map(name_of, self.training_files))) or "none"
            rivals = "the stored results" if others == [*self.stored_models] else ", ".join(others)
            notices.append(
                f"This study's own models have other training data, {own}, so a difference from "
                f"{rivals} may be due to the data."
            )
        return [*super().notices, *notices]

    def _are_other(self, theirs: Sequence[TrainingFile]) -> bool:
        """Whether a result names training files, and those are not just the study's."""
        ours = self.training_files
        are_among_ours = (any(_is_the_same(own, file) for own in ours) for file in theirs)
        return bool(theirs) and not (len(ours) == len(theirs) and all(are_among_ours))

    @classmethod
    def drop_unusable_models(cls, parent: Data, child: Data, lost_pools: set[str]) -> set[str]:
        """Drop the stored results if the child scores validation cases, which they lack."""
        lost = super().drop_unusable_models(parent, child, lost_pools)
        if child.get("evaluate_on") != "validation":
            return lost
        return lost | drop_dependents(parent, child, "models", "backend", {"stored"})


def name_of(file: SourceFile) -> str:
    """Name a file for readers elsewhere, to whom its folder would mean nothing."""
    return file.path.name if file.path else PINNED + file.name


def _is_the_same(ours: SourceFile, theirs: TrainingFile) -> bool:
    if ours.path:
        return hash_of_path(ours.path) == theirs.sha256
    # A pinned file may not have been downloaded yet.
    return name_of(ours) == theirs.name or PINS[ours.name].sha256 == theirs.sha256


def _listed(files: Sequence[object]) -> str:
    return " and ".join(map(str, files))
