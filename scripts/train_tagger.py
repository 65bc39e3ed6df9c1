"""Trains the tagger that the package ships: `python scripts/train_tagger.py FILE FILE FILE`.

The arguments are the three labelled corpora, which docs/guides/reading-wishes.md names.
The films and the books are those of the built-in studies, whose data is made first if need be.
"""

import argparse
from collections.abc import Sequence
from math import ceil
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

import yaml

from crs_assets import open_study
from crs_assets.catalog.items import Catalog, catalog_table, metadata_table
from crs_assets.core.storage.home import Home
from crs_assets.runs.graph import builder_of
from crs_assets.study.loading import load_study
from crs_assets.text.title_finder import FINDER, TitleFinder
from crs_assets.text.wishes.generating import MessageMaker, Source
from crs_assets.text.wishes.grammar import Grammar
from crs_assets.text.wishes.items import ItemIndex
from crs_assets.text.wishes.labelled import (
    ARENA_DIAL,
    ARENA_EVAL,
    TRAINING,
    VALIDATION,
    labelled_messages,
    labelled_requests,
    own_examples,
)
from crs_assets.text.wishes.lexicon import Lexicon
from crs_assets.text.wishes.reader import ITEM_INDEX
from crs_assets.text.wishes.tagger import SHIPPED, Tagger
from crs_assets.text.wishes.tags import Tagged
from crs_assets.text.wishes.training import Schedule, trained_tagger


class Stage(NamedTuple):
    """A part of the training, and how much each of its epochs takes from each source."""

    schedule: Schedule
    n_generated: dict[str, int]
    """How many messages are generated for each kind of catalogue."""
    passes: dict[str, float]
    """How often each source of fixed messages is gone through."""


COMMAND = (
    "python scripts/train_tagger.py crs_arena_dial_open.json crs_arena_eval.json "
    "requests-sample.jsonl"
)
STAGES = (
    Stage(
        Schedule(epochs=5, learning_rate=2e-3, seed=0, batch_size=512),
        {"films": 6600, "books": 1400, "shops": 3000},
        {"CRSArena-Dial": 3, "RecBench+": 1},
    ),
    Stage(
        Schedule(epochs=1, learning_rate=6e-4, seed=1, batch_size=512),
        {"films": 3960, "books": 840, "shops": 1800},
        {"CRSArena-Dial": 1.8, "RecBench+": 0.6},
    ),
    Stage(
        Schedule(epochs=5, learning_rate=1.2e-3, seed=2, batch_size=768, bfloat16=True),
        {"films": 2000, "books": 600, "shops": 900},
        {"CRSArena-Dial": 1, "CRSArena-Eval": 2, "RecBench+": 0.6, "written": 1},
    ),
)
WRITTEN = Path(__file__).with_name("tagger_examples")
_REPEATS = {"credits": 3}
"""How often an epoch has a file of written examples, if its few lines are hard to learn."""
_ITEMS_OF_A_SHOP = 400
_SYLLABLES = "ta vo ri lux mar en ko zen bel no va tek sol ar qui dex ly or fin ga".split()  # noqa: SIM905
_SERIES = "Pro Max Air Mini Plus Classic Lite Ultra Studio Go One Prime Nova Trail Edge".split()  # noqa: SIM905


def of_study(name: str, item_word: str) -> MessageMaker:
    open_study(name).run(select=["knowledge_graph", "interactions", "metadata"])
    builder = builder_of(load_study(name), Home.from_environment())
    return MessageMaker(Lexicon(builder.get(ITEM_INDEX)), builder.get(FINDER), item_word)


def of_shop(shop: dict[str, Any], random: Random) -> MessageMaker:
    """Make up a shop's catalogue from its lists of words."""

    def made_up() -> str:
        return "".join(random.sample(_SYLLABLES, random.choice([2, 2, 3]))).capitalize()

    brands = [*shop["brands"].split(", "), *(made_up() for _ in range(12))]
    columns = {"category": shop["category"], **shop["columns"]}
    titles, facts = {}, {}
    for item in map(str, range(_ITEMS_OF_A_SHOP)):
        own = {name: random.choice(values.split(", ")) for name, values in columns.items()}
        brand, number = random.choice(brands), random.randrange(2, 900)
        model = random.choice([made_up(), *random.sample(_SERIES, 2), f"X{number}", f"{number}"])
        kind, quality = own["category"].title(), random.choice([*own.values()][1:]).title()
        forms = [[brand, model], [brand, model, kind], [made_up(), kind], [model, quality, kind]]
        titles[item] = " ".join(random.choice(forms))
        numbers = {name: random.randrange(1, 300) for name in shop["numbers"].split(", ")}
        facts[item] = {"brand": brand, **own, **numbers}
    catalog = Catalog(catalog_table(titles))
    lexicon = Lexicon(ItemIndex(catalog, metadata_table(catalog, facts)))
    return MessageMaker(lexicon, TitleFinder(catalog), shop["word"])


def makers() -> dict[str, list[MessageMaker]]:
    shops = yaml.safe_load(Path(__file__).with_name("tagger_shops.yaml").read_bytes())
    return {
        "films": [of_study("requests_films", "film")],
        "books": [of_study("requests_books", "book")],
        "shops": [of_shop(shop, Random(name)) for name, shop in shops.items()],
    }


def generated(by_kind: dict[str, list[MessageMaker]], stage: Stage) -> list[Source]:
    grammar = Grammar.read()
    return [
        maker.generated(f"generated for {kind}", stage.n_generated[kind] // len(own), grammar)
        for kind, own in by_kind.items()
        for maker in own
    ]


def gone_through(source: Source, passes: float) -> Source:
    def draw(random: Random) -> list[Tagged]:
        messages = [message for _ in range(ceil(passes)) for message in source.draw(random)]
        return random.sample(messages, round(len(messages) * passes / ceil(passes)))

    return source._replace(draw=draw)


def real(
    files: Sequence[Path], part: str, films: MessageMaker, books: MessageMaker
) -> list[tuple[str, MessageMaker, list[Tagged]]]:
    """List one part of each labelled corpus, with its name and its catalogue's maker."""
    dial, evaluated, requests = files
    return [
        ("CRSArena-Dial", films, labelled_messages(dial, part, ARENA_DIAL)),
        ("CRSArena-Eval", films, labelled_messages(evaluated, part, ARENA_EVAL)),
        ("RecBench+", films, labelled_requests(requests, part, ["movie"])),
        ("RecBench+", books, labelled_requests(requests, part, ["book"])),
    ]


def written(films: MessageMaker, shop: MessageMaker) -> list[Source]:
    """Give the written examples. Those of shops keep their names, which are of no one shop."""
    examples = {path.stem: own_examples(path) for path in sorted(WRITTEN.glob("*.txt"))}
    of_shops = examples.pop("shops")
    return [
        *(films.varied("written", own, _REPEATS.get(name, 1)) for name, own in examples.items()),
        as_they_are("written", shop, of_shops),
    ]


def as_they_are(name: str, maker: MessageMaker, messages: list[Tagged]) -> Source:
    return Source(name, lambda random: messages, maker.hints)


def main(files: list[Path], folder: Path, device: str, start: Path | None) -> None:
    by_kind = makers()
    (films,), (books,) = by_kind["films"], by_kind["books"]
    fixed = [maker.varied(name, own) for name, maker, own in real(files, TRAINING, films, books)]
    fixed += written(films, by_kind["shops"][0])
    # Every third message is enough for a curve.
    validation = [
        as_they_are(name, maker, own[::3])
        for name, maker, own in real(files, VALIDATION, films, books)
    ]
    tagger = Tagger.load(start) if start else None
    for number, stage in enumerate(STAGES, 1):
        if start and number < len(STAGES):
            continue
        sources = generated(by_kind, stage)
        sources += [gone_through(s, stage.passes[s.name]) for s in fixed if s.name in stage.passes]
        schedule, earlier = stage.schedule._replace(device=device), tagger
        tagger = trained_tagger(sources, validation, schedule, earlier, after_epoch=_show)
        tagger.card.settings = {f"stage {number}": tagger.card.settings}
        if earlier:
            tagger.card.settings = earlier.card.settings | tagger.card.settings
            tagger.card.epochs[:0] = earlier.card.epochs
    assert tagger
    tagger.card.command = COMMAND
    tagger.save(folder)


def _show(tagger: Tagger) -> None:
    print(tagger.card.epochs[-1], flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs=3)
    parser.add_argument("--folder", type=Path, default=SHIPPED)
    parser.add_argument("--device", default="cpu", help="cuda trains on a GPU")
    parser.add_argument("--start", type=Path, help="weights on which only the last stage is run")
    main(**vars(parser.parse_args()))
