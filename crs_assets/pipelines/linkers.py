"""The linkers of a pipeline: by rules, or by a language model as in CRAG."""

from dataclasses import dataclass

from crs_assets.errors import CrsError
from crs_assets.language.sentiment import Attitudes, attitudes_in
from crs_assets.llm.chains import Chain, asking
from crs_assets.pipelines.interfaces import Conversation
from crs_assets.pipelines.parts import Parts
from crs_assets.progress import silent
from crs_assets.study.pipelines import PipelineSpec


@dataclass(frozen=True)
class RuleLinker:
    parts: Parts
    spec: PipelineSpec

    def link(self, messages: Conversation) -> Attitudes:
        return attitudes_in(messages, self.parts.detector, self.spec.unstated_attitude)


@dataclass(frozen=True)
class ModelLinker:
    parts: Parts
    spec: PipelineSpec

    def link(self, messages: Conversation) -> Attitudes:
        chain = Chain([{key: each[key] for key in ("role", "content")} for each in messages])
        ask = asking(self.parts.live_model(self.spec.linker), silent)
        (found,) = self.parts.thread.run(lambda: self.parts.matcher.link([chain], ask))
        if chain.error:
            raise CrsError(f"'{self.spec.linker}' failed at {chain.error}")
        return found
