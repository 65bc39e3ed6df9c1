"""A pipeline's linker that asks a language model, as CRAG does."""

from dataclasses import dataclass

from crs_assets.components.assets import CATALOG
from crs_assets.engine.needs import Derived
from crs_assets.errors import CrsError
from crs_assets.language.mention_detection import DETECTOR
from crs_assets.language.sentiment import Attitudes
from crs_assets.llm.chains import Chain, asking
from crs_assets.pipelines.interfaces import Conversation
from crs_assets.pipelines.saved import SavedPipeline
from crs_assets.progress import silent
from crs_assets.recommenders.rankers.crag.linking import TitleMatcher
from crs_assets.study.pipelines import PipelineSpec

_MATCHER = Derived(TitleMatcher, CATALOG, DETECTOR)


@dataclass(frozen=True)
class ModelLinker:
    saved: SavedPipeline
    spec: PipelineSpec

    def link(self, messages: Conversation) -> Attitudes:
        chain = Chain([{key: each[key] for key in ("role", "content")} for each in messages])
        ask = asking(self.saved.live_model(self.spec.linker), silent)
        matcher = self.saved.get(_MATCHER)
        (found,) = self.saved.thread.run(lambda: matcher.link([chain], ask))
        if chain.error:
            raise CrsError(f"'{self.spec.linker}' failed at {chain.error}")
        return found
