"""Reads a pipeline that release 0.1.0 saved, whose files are laid out differently.

Each part is converted once, in memory. The folder is left as it is, since it may be read-only, lie
in the hub's cache, or be an input of stored results.
"""

from typing import Any

from crs_assets.catalog.graph import graph_table
from crs_assets.conversation.pipeline.saved import SavedPipeline, stem_of
from crs_assets.core.needs import Ref, Requirements
from crs_assets.recommenders.trainable.hybrid import hybrid_arrays
from crs_assets.study.components.assets import CATALOG, METADATA
from crs_assets.study.components.learner import Card, Checkpoint


class Version1Pipeline(SavedPipeline):
    """A saved pipeline of version 1, whose parts are read in today's format."""

    def read(self, ref: Ref[Any]) -> Any:
        return self.remember(ref, lambda: self._converted(ref))

    def _converted(self, ref: Ref[Any]) -> Any:
        match ref.asset, *ref.part:
            case "knowledge_graph", _:
                return graph_table(self.get(CATALOG), self.get(METADATA))
            case "embeddings" | "overview_embeddings", _:
                return self._embeddings(ref)
            case "baselines", "hybrid":
                return self._hybrid_checkpoint()
            case "atomic_files", _:
                return self._atomic_files(ref)
        return self.stored(stem_of(ref))

    def _embeddings(self, ref: Ref[Any]) -> Any:
        """Read embeddings, which lay with the pool that used them or else with the hybrid."""
        for key, pool in self.manifest.pools.items():
            if pool.kind != "hybrid" and self._needs(pool, ref):
                return self.stored(f"/pools/{key}")
        return self.stored("/hybrid/arrays")

    def _hybrid_checkpoint(self) -> Any:
        weights, rows = self.stored("/hybrid/weights"), self.stored("/hybrid/rows")
        words = self.stored("/hybrid/arrays")["common_words"].tolist()
        card = Card(baseline="hybrid", origin="trained", fitted_on="")
        return Checkpoint(card, hybrid_arrays(weights, rows, words)).stored

    def _atomic_files(self, ref: Ref[Any]) -> dict[str, bytes]:
        """Read RecBole's files, which lay beside the weights of a baseline that used them."""
        manifest = self.manifest
        stem = next(
            f"/baselines/{name}"
            for name in manifest.parts_needed("baselines")
            if self._needs(manifest.trainable(name), ref)
            and f"/baselines/{name}.item" in manifest.files
        )
        return {
            name.removeprefix(stem): (self.folder / name[1:]).read_bytes()
            for name in manifest.files
            if name.startswith(f"{stem}.") and "npz" not in name
        }

    def _needs(self, component: Any, ref: Ref[Any]) -> bool:
        return ref in Requirements(self.manifest, in_chat=True).add(component).refs
