"""Readers of wishes for the invented films, for some books and for a small shop."""

from crs_assets.catalog.graph import KnowledgeGraph, graph_table
from crs_assets.catalog.items import Catalog, catalog_table, metadata_table
from crs_assets.text.title_finder import TitleFinder
from crs_assets.text.wishes.items import ItemIndex
from crs_assets.text.wishes.reader import WishReader
from crs_assets.text.wishes.tagger import shipped_tagger
from crs_assets_tests.support import credits, films


def reader_of(catalog, facts, edges=(), popularity=None):
    metadata = metadata_table(catalog, facts)
    graph = KnowledgeGraph(graph_table(catalog, metadata, edges))
    index = ItemIndex(catalog, metadata, graph, popularity)
    return WishReader(index, TitleFinder(catalog, popularity), shipped_tagger())


def reader_of_rows(columns, *rows):
    """Make a reader of items with the ids 1, 2 and so on. Each row begins with a title."""
    titles = {str(n): row[0] for n, row in enumerate(rows, 1)}
    facts = {str(n): dict(zip(columns, row[1:], strict=True)) for n, row in enumerate(rows, 1)}
    return reader_of(Catalog(catalog_table(titles)), facts)


# Silent Harbour (1970) is Ada Quill's, with Flo Pike and Gus Lund. Silent Orchard has Gus Lund and
# Hal Amari. Bo Marsh acts and directs.
FILMS = reader_of(
    credits.CATALOG,
    credits.FACTS,
    [
        *((film, "cinematographer", "Lea Voss") for film in ("100", "101", "110")),
        ("102", "cinematographer", "Max Orr"),
        ("100", "costume designer", "Ned Falk"),
        ("101", "platform", "Lumo"),
    ],
)
BOOKS = reader_of(
    films.catalog(
        {"1": "The Long Winter (1940)", "2": "Night (1958)", "3": "Salt and Iron (1971)"}
    ),
    {"1": {"genres": ["Fiction"]}},
    [("1", "author", "Una Reeve"), ("2", "author", "Val Tormey"), ("3", "author", "Una Reeve")],
)
SHOP = reader_of_rows(
    ("category", "brand", "colour", "price", "rating", "weight_kg", "battery_hours", "wireless"),
    ("Pulse Buds", "Headphones", "Tavo", "red", 25, 3.5, 0.05, 8, True),
    ("Studio Cans", "Headphones", "Norr", "black", 120, 4.5, 0.3, 30, False),
    ("Trail Buds", "Headphones", "Norr", "grey", 45, 4.0, 0.06, 12, True),
    ("Boom Cube", "Speakers", "Tavo", "red", 60, 4.2, 1.2, 20, True),
    ("Hall Tower", "Speakers", "Elko", "black", 299, 4.8, 9, None, False),
    ("Pocket Radio", "Radios", None, "blue", None, 3.0, 0.2, 40, True),
)
CINEMA = reader_of_rows(
    ("genres", "runtime", "content_rating", "overview"),
    ("Paper Kite (1994)", ["Family", "Comedy"], 80, "G", "A girl follows her kite to the sea."),
    ("Red Mask (2016)", ["Action", "Comedy"], 108, "R", "A rude superhero hunts his maker."),
    ("Deep Water (1975)", ["Thriller"], 124, "PG", "A shark terrifies a seaside town."),
    ("Iron Winter (2005)", ["War", "Drama"], 170, "PG-13", "Two brothers go to the front."),
    ("Lost Reel (1931)", [], None, None, None),
)
