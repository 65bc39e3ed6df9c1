"""DuRecDial 2.0 (Liu et al., EMNLP 2021): the same dialogues in Chinese and in English."""

import re
from collections.abc import Mapping, Sequence
from typing import Annotated, Any

import polars as pl
from pydantic import Field

from crs_assets.catalog.attributes import Attribute, AttributeColumn
from crs_assets.catalog.dialogues import held_out
from crs_assets.catalog.items import Catalog, catalog_table, metadata_table
from crs_assets.catalog.scripts import has_unspaced, narrowed
from crs_assets.core.settings.encodings import NamesTextFiles
from crs_assets.core.settings.fields import DataFile, Locate, Positive, SourceFile
from crs_assets.data.datasets.dialogue_files import labels_from_turns
from crs_assets.data.datasets.durecdial_files import Conversation, Language, read_parallel
from crs_assets.data.datasets.durecdial_items import Annotations, Item, recommended_id
from crs_assets.study.components.dataset import ANY_ITEM, DatasetSpec, ItemWord, dialogues_table
from crs_assets.text.title_finder import TitleFinder

_KIND, _STARS = Attribute("kind", "category"), Attribute("stars", "list")
_CLOSING_BRACKET = re.compile(r" ?\)")


class DuRecDial(DatasetSpec, NamesTextFiles):
    """The items and the split are the same in both languages. Titles are found in each by itself.

    Goals, profiles and knowledge name the targets, so no message shows them.
    """

    citations = ("liu2021durecdial",)
    caveat = (
        "The catalogue has only the items of DuRecDial's own dialogues, which raises recall, and "
        "the split is not the published one."
    )
    cases_need_likes = False
    item_word: ItemWord = ANY_ITEM

    language: Language = "zh"
    chinese: DataFile = SourceFile("durecdial2/zh_dev.txt")
    english: DataFile = SourceFile("durecdial2/en_dev.txt")
    test_share: Annotated[Positive, Field(le=1)] = 0.4
    """The share of the seekers whose dialogues are scored."""

    def settings_for(self, table: str) -> Any:
        source = self.format, self.language, self.chinese, self.english
        if table in ("catalog", "metadata"):
            return source
        return *source, self.test_share, self.held_out

    def read_catalog(self, locate: Locate) -> pl.DataFrame:
        items = Annotations(self._pairs(locate)).items(self.language)
        titles = {item_id: item.title for item_id, item in items.items()}
        return catalog_table(titles, telling=_attributes(items))

    def read_metadata(self, locate: Locate, catalog: Catalog) -> pl.DataFrame:
        items = Annotations(self._pairs(locate)).items(self.language)
        return metadata_table(catalog, {}, _attributes(items))

    def read_dialogues(self, locate: Locate, catalog: Catalog) -> pl.DataFrame:
        pairs = self._pairs(locate)
        reader = _DialogueReader(Annotations(pairs), self.language, catalog)
        splits = self._splits([chinese.seeker for chinese, _ in pairs])
        return dialogues_table(
            {"dialogue_id": str(number), "split": splits[chinese.seeker]}
            | reader.dialogue(chinese if self.language == "zh" else english, chinese)
            for number, (chinese, english) in enumerate(pairs, 1)
        )

    def _pairs(self, locate: Locate) -> list[tuple[Conversation, Conversation]]:
        return read_parallel(locate(self.chinese), locate(self.english))

    def _splits(self, seekers: Sequence[str]) -> dict[str, str]:
        """Give each seeker one split, since a seeker's dialogues are written from one profile."""
        seekers = list(dict.fromkeys(seekers))
        tested = held_out(seekers, self.test_share, "random")
        validating = held_out([name for name in seekers if name not in tested], *self.held_out)
        return (
            dict.fromkeys(seekers, "train")
            | dict.fromkeys(validating, "valid")
            | dict.fromkeys(tested, "test")
        )


def _attributes(items: Mapping[str, Item]) -> list[AttributeColumn]:
    return [
        AttributeColumn(_KIND, {item_id: item.kind for item_id, item in items.items()}),
        AttributeColumn(_STARS, {id: item.stars for id, item in items.items() if item.stars}),
    ]


class _DialogueReader:
    """Marks the titles in one language's messages, guided by the Chinese file's annotations."""

    def __init__(self, annotations: Annotations, language: Language, catalog: Catalog) -> None:
        self._annotations, self._catalog, self._finder = annotations, catalog, TitleFinder(catalog)
        self._stars = {star for item in annotations.items(language).values() for star in item.stars}

    def dialogue(self, spoken: Conversation, chinese: Conversation) -> dict[str, Any]:
        messages, message_items = [], []
        expected, named = set[str](), set[str]()
        for said, annotated in zip(spoken.utterances, chinese.utterances, strict=True):
            # Only what the annotations have had so far is looked for, as many titles are words.
            expected |= self._catalog.position.keys() & self._annotations.ids_in(annotated)
            text, items = self._with_mentions(said.text, expected)
            # A recommendation counts even where the speaker or the translator wrote another title.
            recommended = recommended_id(annotated)
            if recommended and recommended in expected - named - {*items}:
                items.append(recommended)
            named.update(items)
            messages.append({"role": said.role, "content": text})
            message_items.append(items)
        dialogue = {"messages": messages, "message_items": message_items}
        return dialogue | {"disliked": [], "rejected": []} | labels_from_turns(dialogue)

    def _with_mentions(self, text: str, expected: set[str]) -> tuple[str, list[str]]:
        """Put @id in place of each title of an expected item, and list those items."""
        if not expected:
            return text, []
        mentions = [
            (start, end, items[0])
            for start, end, items in self._finder.mentions(text, expected, lenient=True)
            # "Jackie Chan" is the star, and not short for "Jackie Chan: My Stunts".
            if items[0] in expected and text[start:end].removesuffix("'s") not in self._stars
        ]
        for start, end, item in reversed(mentions):
            written, after = narrowed(text[start:end]), text[end:]
            # A mention ends with its last word, and so before the bracket of "Tide (Live)".
            is_open = written.count("(") > written.count(")")
            if is_open and (closing := _CLOSING_BRACKET.match(narrowed(after))):
                after = after[closing.end() :]
            would_join_the_id = after[:1].isalnum() and not has_unspaced(after[:1])
            text = f"{text[:start]}@{item}{' ' if would_join_the_id else ''}{after}"
        return text, list(dict.fromkeys(item for _, _, item in mentions))
