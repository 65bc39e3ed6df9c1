"""Trains the tagger that the package ships: `python scripts/train_tagger.py MESSAGES REQUESTS`.

The arguments are the files of the two labelled corpora, which docs/guides/reading-wishes.md names.
The films and the books are those of the built-in studies, whose data is made first if need be.
"""

import argparse
from pathlib import Path
from random import Random
from typing import Any

import yaml

from crs_assets import open_study
from crs_assets.catalog.items import Catalog, catalog_table, metadata_table
from crs_assets.core.storage.home import Home
from crs_assets.runs.graph import builder_of
from crs_assets.study.components.assets import CATALOG, KNOWLEDGE_GRAPH, METADATA, POPULARITY
from crs_assets.study.loading import load_study
from crs_assets.text.title_finder import FINDER, TitleFinder
from crs_assets.text.wishes.generating import MessageMaker, Source
from crs_assets.text.wishes.grammar import Grammar
from crs_assets.text.wishes.items import ItemIndex
from crs_assets.text.wishes.labelled import VALIDATION, labelled_messages, labelled_requests
from crs_assets.text.wishes.lexicon import Lexicon
from crs_assets.text.wishes.tagger import SHIPPED, Tagger
from crs_assets.text.wishes.tags import Tagged
from crs_assets.text.wishes.training import Schedule, trained_tagger

COMMAND = "python scripts/train_tagger.py crs_arena_dial_open.json requests-sample.jsonl"
STAGES = (
    (Schedule(epochs=5, learning_rate=2e-3, seed=0, batch_size=512), 1.0),
    (Schedule(epochs=1, learning_rate=6e-4, seed=1, batch_size=512), 0.6),
)
"""Each stage's schedule, and its share of an epoch. The second alone can teach new templates."""
N_GENERATED = {"films": 6600, "books": 1400, "shops": 3000}
"""How many messages each epoch generates for each kind of catalogue."""
REPEATS_OF_A_CHAT_MESSAGE = 3
_ITEMS_OF_A_SHOP = 400
_SYLLABLES = "ta vo ri lux mar en ko zen bel no va tek sol ar qui dex ly or fin ga".split()  # noqa: SIM905
_SERIES = "Pro Max Air Mini Plus Classic Lite Ultra Studio Go One Prime Nova Trail Edge".split()  # noqa: SIM905


def of_study(name: str, item_word: str) -> MessageMaker:
    open_study(name).run(select=["knowledge_graph", "interactions", "metadata"])
    builder = builder_of(load_study(name), Home.from_environment())
    index = ItemIndex(*map(builder.get, (CATALOG, METADATA, KNOWLEDGE_GRAPH, POPULARITY)))
    return MessageMaker(Lexicon(index), builder.get(FINDER), item_word)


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


def generated(by_kind: dict[str, list[MessageMaker]], grammar: Grammar) -> list[Source]:
    return [
        maker.generated(f"generated for {kind}", N_GENERATED[kind] // len(own), grammar)
        for kind, own in by_kind.items()
        for maker in own
    ]


def some_of(source: Source, share: float) -> Source:
    def draw(random: Random) -> list[Tagged]:
        return [message for message in source.draw(random) if random.random() < share]

    return source._replace(draw=draw)


def as_they_are(maker: MessageMaker, messages: list[Tagged]) -> Source:
    """Give every fifth of some messages, which is enough for a curve."""
    return Source("validation", lambda random: messages[::5], maker.hints)


def main(messages: Path, requests: Path, folder: Path, device: str, start: Path | None) -> None:
    by_kind, grammar = makers(), Grammar.read()
    (films,), (books,) = by_kind["films"], by_kind["books"]
    real = [films.varied("CRSArena-Dial", labelled_messages(messages), REPEATS_OF_A_CHAT_MESSAGE)]
    validation = [as_they_are(films, labelled_messages(messages, VALIDATION))]
    for domain, maker in (("movie", films), ("book", books)):
        real.append(maker.varied("RecBench+", labelled_requests(requests, domains=[domain])))
        validation.append(as_they_are(maker, labelled_requests(requests, VALIDATION, [domain])))
    tagger = Tagger.load(start) if start else None
    for schedule, share in STAGES[1:] if start else STAGES:
        sources = [some_of(each, share) for each in (*generated(by_kind, grammar), *real)]
        schedule, earlier = schedule._replace(device=device), tagger
        tagger = trained_tagger(sources, validation, schedule, earlier, after_epoch=_show)
        if earlier:
            settings = {"first stage": earlier.card.settings, "second stage": tagger.card.settings}
            tagger.card.epochs[:0] = earlier.card.epochs
            tagger.card.learnt_from, tagger.card.settings = earlier.card.learnt_from, settings
    assert tagger
    tagger.card.command = COMMAND
    tagger.save(folder)


def _show(tagger: Tagger) -> None:
    print(tagger.card.epochs[-1], flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("messages", type=Path)
    parser.add_argument("requests", type=Path)
    parser.add_argument("--folder", type=Path, default=SHIPPED)
    parser.add_argument("--device", default="cpu", help="cuda trains on a GPU")
    parser.add_argument("--start", type=Path, help="weights on which only the second stage is run")
    main(**vars(parser.parse_args()))
