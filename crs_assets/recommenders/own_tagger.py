"""The assets `tagger` and `tagger_fits`: a study's own tagger of wishes, and its training curve."""

from collections.abc import Iterator
from typing import Annotated

import polars as pl

from crs_assets.columns import integer, number
from crs_assets.core.needs import Given, setting
from crs_assets.core.settings.fields import Locate
from crs_assets.core.step import step
from crs_assets.core.storage.formats import Arrays, NamedArrays, Table
from crs_assets.study.components.assets import (
    Locator,
    Reporter,
)
from crs_assets.study.partitionings import only_if
from crs_assets.study.sections import TaggerSpec
from crs_assets.text.title_finder import FINDER, TitleFinder
from crs_assets.text.wishes.generating import MessageMaker, Source
from crs_assets.text.wishes.grammar import Grammar
from crs_assets.text.wishes.items import ItemIndex
from crs_assets.text.wishes.labelled import labelled_messages, labelled_requests, own_examples
from crs_assets.text.wishes.lexicon import Lexicon
from crs_assets.text.wishes.reader import ITEM_INDEX
from crs_assets.text.wishes.tagger import SHIPPED_TAGGER, Tagger, shipped_digest

TAGGER_FITS = Table(
    "tagger_fits",
    "Each epoch of the study's own tagger.",
    {
        "epoch": integer("Its number, from 1"),
        "loss": number("The mean loss of a training message, in nats"),
        "validation_exact": number(
            "The share of further messages from the same templates in which every tag is right"
        ),
    },
)
_IF_TRAINED = only_if(lambda study: study.tagger)
_MOST_FOR_VALIDATION = 200
_REPEATS_OF_AN_EXAMPLE = 5


@step(Arrays(are_weights=True), "training", _IF_TRAINED, version="1", is_trained=True)
def tagger(
    spec: Annotated[TaggerSpec, setting("tagger")],
    shipped: Annotated[Tagger, SHIPPED_TAGGER],
    index: Annotated[ItemIndex, ITEM_INDEX],
    finder: Annotated[TitleFinder, FINDER],
    item_word: Annotated[str, lambda study, part: Given("item word", study.dataset.item_word)],
    locate: Locator,
    progress: Reporter,
) -> NamedArrays:
    """The study's tagger of wishes: the shipped one, trained further for this catalogue."""
    from crs_assets.text.wishes.training import Schedule, trained_tagger

    maker, grammar = MessageMaker(Lexicon(index), finder, item_word), Grammar.read()
    sources = [maker.generated("generated", spec.messages, grammar), *_real(spec, maker, locate)]
    validation = maker.generated("validation", min(spec.messages, _MOST_FOR_VALIDATION), grammar)
    schedule = Schedule(spec.epochs, spec.learning_rate, spec.seed)
    trained = trained_tagger(sources, [validation], schedule, shipped, progress)
    trained.card.started_from = shipped_digest()
    return trained.stored


def _real(spec: TaggerSpec, maker: MessageMaker, locate: Locate) -> Iterator[Source]:
    if spec.examples:
        yield maker.varied("examples", own_examples(locate(spec.examples)), _REPEATS_OF_AN_EXAMPLE)
    if spec.crsarena:
        yield maker.varied("CRSArena-Dial", labelled_messages(locate(spec.crsarena)))
    if spec.recbench:
        yield maker.varied("RecBench+", labelled_requests(locate(spec.recbench)))


@step(TAGGER_FITS, "training", _IF_TRAINED)
def tagger_fits(tagger: NamedArrays) -> pl.DataFrame:
    epochs = enumerate(Tagger.from_stored(tagger).card.epochs, 1)
    return TAGGER_FITS.frame([{"epoch": number, **dict(epoch)} for number, epoch in epochs])
