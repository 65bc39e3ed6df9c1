"""The `pools` and `baselines` sections of a study file."""

from typing import Any, Literal, Self

from pydantic import model_validator

from crs_assets.study.fields import Amount, Count, Index, Positive, Pretrained, Section, Weights

BaselineName = Literal["ease", "popularity"]
PAPER_ENCODER = Weights("sentence-transformers/all-mpnet-base-v2")

_KEYS_OF_RETRIEVER = {
    None: set[str](),
    "catalog": {"seed"},
    "semantic": {"size", "order", "seed", "encoder", "dislike_weight"},
}
_KEYS_OF_BASELINE = {"size", "order", "seed"}


class PoolSpec(Section):
    retriever: Literal["semantic", "catalog"] | BaselineName | None = None
    size: Count | None = None
    order: Literal["shuffled", "ranked"] | None = None
    seed: Index = 42
    encoder: Pretrained = PAPER_ENCODER
    dislike_weight: Amount = 0.5

    @model_validator(mode="after")
    def _keys_fit_the_retriever(self) -> Self:
        allowed = _KEYS_OF_RETRIEVER.get(self.retriever, _KEYS_OF_BASELINE)
        if surplus := sorted(self.model_fields_set - allowed - {"retriever"}):
            owner = f"the retriever '{self.retriever}'" if self.retriever else "no `retriever`"
            raise ValueError(f"`{surplus[0]}` has no meaning for a pool with {owner}")
        if "size" in allowed and self.size is None:
            raise ValueError("add `size`, the number of candidates")
        return self

    @property
    def is_shuffled(self) -> bool:
        """By default as in the paper: semantic pools are shuffled, the baselines' are not."""
        return self.order == "shuffled" if self.order else self.baseline is None

    @property
    def baseline(self) -> str | None:
        return None if self.retriever in _KEYS_OF_RETRIEVER else self.retriever


class EaseSettings(Section):
    regularization: Positive = 100.0


class BaselineSettings(Section):
    ease: EaseSettings = EaseSettings()

    def of(self, name: str) -> dict[str, Any]:
        return dict(getattr(self, name, {}))
