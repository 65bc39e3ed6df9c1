"""The `dataset` and `prompts` sections of a study file."""

from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field

from crs_assets.study.fields import File, Index, Section, SourceFile


class DatasetBase(Section):
    notice: ClassVar[str | None] = None
    """What every output must say about this data."""

    def settings_for(self, table: str) -> Any:
        """Those settings on which one of the dataset's tables depends."""
        return self


class ArchivedSplit(Section):
    interactions: File
    users: File


class RedialSpec(DatasetBase):
    format: Literal["redial"]
    catalog: File = SourceFile("redial/movies_with_mentions.csv")
    dialogues: File = SourceFile("redial/test_data.jsonl")
    train_dialogues: File | None = None
    metadata: File | None = None
    split: ArchivedSplit | None = None

    def settings_for(self, table: str) -> Any:
        return self.format, {
            "catalog": self.catalog,
            "dialogues": (self.dialogues, self.train_dialogues),
            "metadata": self.metadata,
            "interactions": self.split,
        }[table]


class MovieLensSpec(DatasetBase):
    notice: ClassVar[str] = "The dialogues are simulated from MovieLens-100K ratings."

    format: Literal["movielens-demo"]
    seed: Index = 42


DatasetSpec = Annotated[RedialSpec | MovieLensSpec, Field(discriminator="format")]


class ArchivedPrompts(Section):
    """Files that hold a ready wording for each dialogue."""

    with_pool: File
    zero_shot: File
    zero_shot_messages: File
