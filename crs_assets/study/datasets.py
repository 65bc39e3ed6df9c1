"""The `dataset` and `prompts` sections of a study file."""

from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from crs_assets.settings.fields import (
    Address,
    Amount,
    Count,
    DataFile,
    File,
    Index,
    Positive,
    Section,
    SourceFile,
)

TMDB_NOTICE = "This product uses the TMDB API but is not endorsed or certified by TMDB."
_Text = Annotated[str, BeforeValidator(str)]


class TmdbSpec(Section):
    api_base: Address = "https://api.themoviedb.org/3"
    language: str = "en-US"
    snapshot: _Text = ""
    ids: dict[_Text, Count] = Field(default={})
    requests_per_second: Positive = 30.0
    retries: Index = 5

    @property
    def what_is_fetched(self) -> Any:
        return self.api_base, self.language, self.snapshot, self.ids


class DatasetBase(Section):
    caveat: ClassVar[str | None] = None
    has_order: ClassVar[bool] = False
    """Whether a user's rows are in the order of time."""
    cases_need_likes: ClassVar[bool] = True

    validation_share: Annotated[Amount, Field(lt=1)] = 0.2
    tmdb: TmdbSpec | None = None

    @property
    def notice(self) -> str | None:
        """What every output must say about this data."""
        return " ".join(filter(None, [self.caveat, TMDB_NOTICE if self.tmdb else None])) or None

    def settings_for(self, table: str) -> Any:
        """Those settings on which one of the dataset's tables depends."""
        return self

    def atomic_files(self, family: str) -> tuple[SourceFile, ...]:
        """RecBole's training, validation and test file, if the study brings its own."""
        return ()


class Sequences(Section):
    train: File
    validation: File
    test: File


class ArchivedSplit(Section):
    interactions: File
    users: File
    validation: File | None = None
    test: File | None = None
    sequences: Sequences | None = None

    @model_validator(mode="after")
    def _other_files_come_with_the_validation_rows(self) -> Self:
        if (self.test or self.sequences) and not self.validation:
            raise ValueError("`test` and `sequences` need `validation`, the held-out rows. Add it")
        return self


class _HasMetadataFile(DatasetBase):
    metadata: DataFile | None = None

    @model_validator(mode="after")
    def _metadata_has_one_source(self) -> Self:
        if self.metadata and self.tmdb:
            raise ValueError("`tmdb` takes the place of the metadata file. Add `metadata: null`")
        return self


class RedialSpec(_HasMetadataFile):
    format: Literal["redial"]
    catalog: DataFile = SourceFile("redial/movies_with_mentions.csv")
    dialogues: DataFile = SourceFile("redial/test_data.jsonl")
    train_dialogues: DataFile | None = None
    split: ArchivedSplit | None = None

    def settings_for(self, table: str) -> Any:
        return self.format, {
            "catalog": self.catalog,
            "dialogues": (self.dialogues, self.train_dialogues),
            "metadata": self.metadata,
            "interactions": self.split and (self.split.interactions, self.split.users),
            "validation": (self.split and self.split.validation) or self.validation_share,
        }[table]

    def atomic_files(self, family: str) -> tuple[SourceFile, ...]:
        split = self.split
        if split and family == "sequential" and (files := split.sequences):
            return files.train, files.validation, files.test
        if split and family == "general" and split.validation and split.test:
            return split.interactions, split.validation, split.test
        return ()


class MovieLensSpec(DatasetBase):
    caveat: ClassVar[str] = "The dialogues are simulated from MovieLens-100K ratings."
    has_order: ClassVar[bool] = True

    format: Literal["movielens-demo"]
    seed: Index = 42


class CustomSpec(DatasetBase):
    cases_need_likes: ClassVar[bool] = False

    format: Literal["custom"]
    catalog: DataFile
    dialogues: DataFile
    train_dialogues: DataFile | None = None

    def settings_for(self, table: str) -> Any:
        by_table = {
            "catalog": self.catalog,
            "metadata": self.catalog,
            "dialogues": (self.dialogues, self.train_dialogues),
            "validation": self.validation_share,
        }
        return self.format, by_table.get(table)


class InspiredSpec(_HasMetadataFile):
    caveat: ClassVar[str] = (
        "INSPIRED's titles are joined to ReDial's catalogue, so these results are not comparable "
        "with published ones."
    )

    format: Literal["inspired"]
    catalog: DataFile = SourceFile("redial/movies_with_mentions.csv")
    dialogues: DataFile = SourceFile("inspired/test.tsv")
    train_dialogues: DataFile | None = None

    def settings_for(self, table: str) -> Any:
        by_table = {
            "catalog": (self.catalog, self.dialogues, self.train_dialogues),
            "metadata": self.metadata,
            "dialogues": (self.dialogues, self.train_dialogues),
            "validation": self.validation_share,
        }
        return self.format, by_table.get(table)


DatasetSpec = Annotated[
    RedialSpec | MovieLensSpec | CustomSpec | InspiredSpec, Field(discriminator="format")
]


class ArchivedPrompts(Section):
    """Files that hold a ready wording for each dialogue."""

    with_pool: File
    zero_shot: File
    zero_shot_messages: File
