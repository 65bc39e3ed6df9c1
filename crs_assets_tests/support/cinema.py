"""A pipeline over a few real titles, with made-up popularity, which needs no study."""

import csv

from crs_assets.conversation.pipeline.pipeline import knowledge_of
from crs_assets.pipelines import load_pipeline
from crs_assets.text.wishes.reader import WishReader
from crs_assets.text.wishes.tags import Tagged
from crs_assets_tests.support import films
from crs_assets_tests.support.building import build

# Title, genres, director and cast, the best known first.
_FILMS = """
Pulp Fiction (1994); Crime; Quentin Tarantino; John Travolta, Uma Thurman
The Shawshank Redemption (1994); Drama; Frank Darabont; Tim Robbins, Morgan Freeman
Alien (1979); Horror, Science Fiction; Ridley Scott; Sigourney Weaver
The Shining (1980); Horror; Stanley Kubrick; Jack Nicholson
Scream (1996); Horror; Wes Craven; Neve Campbell
Halloween (1978); Horror; John Carpenter; Jamie Lee Curtis
The Eye (2008); Horror; David Moreau; Jessica Alba
Big (1988); Comedy; Penny Marshall; Tom Hanks
Sleepless in Seattle (1993); Romance, Comedy; Nora Ephron; Tom Hanks, Meg Ryan
Casablanca (1942); Romance; Michael Curtiz; Humphrey Bogart
Notting Hill (1999); Romance, Comedy; Roger Michell; Julia Roberts
The Notebook (2004); Romance, Drama; Nick Cassavetes; Ryan Gosling
Blade Runner (1982); Science Fiction; Ridley Scott; Harrison Ford
The Matrix (1999); Science Fiction; Lana Wachowski; Keanu Reeves
Next (2007); Science Fiction; Lee Tamahori; Nicolas Cage
Toy Story (1995); Animation, Comedy; John Lasseter; Tom Hanks
Toy Story 2 (1999); Animation, Comedy; John Lasseter; Tom Hanks
Jumanji (1995); Adventure; Joe Johnston; Robin Williams
The Goonies (1985); Adventure; Richard Donner; Sean Astin
Jackie Brown (1997); Crime; Quentin Tarantino; Pam Grier
It (2017); Horror; Andy Muschietti; Jaeden Martell
I Like It Like That (1994); Drama; Darnell Martin; Lauren Velez
"""
FILMS = [[part.strip() for part in line.split(";")] for line in _FILMS.strip().splitlines()]


def write_study(workspace, **settings):
    with (workspace.folder / "cinema.csv").open("w", newline="") as file:
        rows = (
            (n, title, genres.replace(", ", "|"), director, cast.replace(", ", "|"), f"Plot {n}.")
            for n, (title, genres, director, cast) in enumerate(FILMS)
        )
        header = "id", "title", "genres", "director", "cast", "overview"
        csv.writer(file).writerows([header, *rows])
    talks = [
        {"id": f"d{n}", "split": "train" if n > 1 else "test", "messages": []}
        | {"liked": list(map(str, range(n))), "targets": [str(n)]}
        for n in range(1, len(FILMS))
    ]
    films.write_lines(workspace.folder / "talks.jsonl", talks)
    study = {
        "dataset": {"format": "custom", "catalog": "cinema.csv", "dialogues": "talks.jsonl"},
        "models": {"pop": {"backend": "baseline", "model": "popularity"}},
        "pipelines": {"talk": {"recommender": "pop", "size": 3}},
    }
    for key, value in settings.items():
        study[key] |= value
    workspace.write("study.yaml", name="cinema", **study)


def pipeline_over(workspace, rows, **settings):
    """Build a pipeline over any catalogue, whose rows are in the order of their popularity."""
    films.write_lines(workspace.folder / "items.jsonl", rows)
    ids = [row["id"] for row in rows]
    talks = [
        {"id": f"d{n}", "split": "train" if n > 1 else "test", "messages": []}
        | {"liked": ids[:n], "targets": [ids[n]]}
        for n in range(1, len(ids))
    ]
    films.write_lines(workspace.folder / "talks.jsonl", talks)
    workspace.write(
        "study.yaml",
        name="own",
        dataset={"format": "custom", "catalog": "items.jsonl", "dialogues": "talks.jsonl"},
        models={"pop": {"backend": "baseline", "model": "popularity"}},
        pipelines={"talk": {"recommender": "pop", "size": 3, **settings}},
    )
    build(workspace, "pipelines")
    return load_pipeline(workspace.home.models / "own/pipelines/talk")


def pipeline_in(workspace, key="talk", **settings):
    write_study(workspace, **settings)
    build(workspace, "pipelines")
    return load_pipeline(workspace.home.models / "cinema/pipelines" / key)


def talk(pipeline, *said):
    """Send messages one after another, and give each turn. A pair is a text and its ratings."""
    messages, turns = [], []
    for each in said:
        text, ratings = (each, {}) if isinstance(each, str) else each
        messages.append({"role": "user", "content": text, "ratings": ratings})
        turns.append(pipeline.reply(messages))
        messages.append(turns[-1].message)
    return turns


class Script:
    """Stands in for a pipeline's tagger, so that a test gives each message in the markup."""

    def __init__(self, *pipelines):
        self._tagged = {}
        for knowledge in map(knowledge_of, pipelines):
            knowledge.reader = WishReader(knowledge.index, knowledge.finder, self)

    def tag(self, text, hints):
        return self._tagged[text]

    def text_of(self, markup):
        tagged = Tagged.parse(markup)
        assert self._tagged.setdefault(tagged.text, tagged) == tagged
        return tagged.text


def titles(turn):
    return [each.title[:-7] for each in turn.recommendations]


def state(turn):
    return next(span.output for span in turn.timeline if span.module == "understanding")
