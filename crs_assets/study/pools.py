"""The `pools` section of a study file."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, JsonValue, PlainValidator, model_validator

from crs_assets.settings.fields import (
    Amount,
    Count,
    DataFile,
    ImportPath,
    Index,
    Pretrained,
    Section,
    Weights,
)
from crs_assets.study.baselines import READING_ENCODER, baseline_names, name_among

PAPER_ENCODER = Weights("sentence-transformers/all-mpnet-base-v2")
IndexKind = Literal["auto", "exact", "approximate"]

_KEYS_OF_SHORTLIST = {"size", "order", "seed"}
_KEYS_OF_RETRIEVER = {
    None: set[str](),
    "catalog": {"seed"},
    "semantic": _KEYS_OF_SHORTLIST | {"encoder", "index", "dislike_weight"},
    "dense": _KEYS_OF_SHORTLIST | {"encoder", "index"},
    "lexical": _KEYS_OF_SHORTLIST,
    "graph": _KEYS_OF_SHORTLIST,
    "file": _KEYS_OF_SHORTLIST | {"path", "missing"},
    "python": _KEYS_OF_SHORTLIST | {"plugin", "options"},
}


def _retriever_name(value: Any) -> str:
    return name_among(value, [*filter(None, _KEYS_OF_RETRIEVER), *baseline_names()])


class RetrieverSpec(Section):
    retriever: Annotated[str, PlainValidator(_retriever_name)] | None = None
    size: Count | None = None
    order: Literal["shuffled", "ranked"] | None = None
    seed: Index = 42
    encoder: Pretrained = PAPER_ENCODER
    dislike_weight: Amount = 0.5
    index: IndexKind = "auto"
    path: DataFile | None = None
    missing: Literal["error", "empty"] = "error"
    plugin: ImportPath | None = Field(default=None, alias="class")
    options: dict[str, JsonValue] = Field(default={})

    @model_validator(mode="after")
    def _keys_fit_the_retriever(self) -> Self:
        allowed = _KEYS_OF_RETRIEVER.get(self.retriever, _KEYS_OF_SHORTLIST)
        if surplus := sorted(self.model_fields_set - allowed - {"retriever"}):
            owner = f"the retriever '{self.retriever}'" if self.retriever else "no `retriever`"
            key = RetrieverSpec.model_fields[surplus[0]].alias or surplus[0]
            raise ValueError(f"`{key}` has no meaning for a pool with {owner}")
        if self.retriever == "file" and not self.path:
            raise ValueError("add `path`, the file of candidates")
        if self.retriever == "python" and not self.plugin:
            raise ValueError("add `class`, such as my_module:MyRetriever")
        if "size" in allowed and self.size is None and not self.path:
            raise ValueError("add `size`, the number of candidates")
        return self

    @property
    def is_shortlist(self) -> bool:
        return self.retriever not in (None, "catalog")

    @property
    def is_shuffled(self) -> bool:
        """By default as in the paper, which shuffles its semantic pools and no other shortlist."""
        default = self.retriever in (None, "catalog", "semantic")
        return self.order == "shuffled" if self.order else default

    @property
    def baseline(self) -> str | None:
        return None if self.retriever in _KEYS_OF_RETRIEVER else self.retriever

    @property
    def reading_encoder(self) -> Weights:
        """That of a dense pool. Its texts are long, so its default is a faster one."""
        return self.encoder if "encoder" in self.model_fields_set else READING_ENCODER

    @property
    def retriever_settings(self) -> dict[str, Any]:
        """What decides the order of the candidates before they are cut to size or shuffled."""
        settings = {key: value for key, value in self if key not in _KEYS_OF_SHORTLIST}
        return settings | ({"encoder": self.reading_encoder} if self.retriever == "dense" else {})
