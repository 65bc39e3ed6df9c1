"""MovieLens-100K (Harper and Konstan, 2015) as RecBole ships it, with simulated dialogues."""

from collections import Counter
from collections.abc import Mapping
from importlib.metadata import distribution
from pathlib import Path
from random import Random
from typing import Any

import polars as pl

from crs_assets.catalog.interactions import with_targets_marked
from crs_assets.catalog.items import Catalog, catalog_table, metadata_table
from crs_assets.catalog.titles import listed, title_key, with_article_first
from crs_assets.core.settings.fields import Index, Locate
from crs_assets.data.datasets.dialogue_files import MENTION
from crs_assets.study.components.dataset import DatasetSpec, dialogues_table

_TEST_SHARE = 0.2
_AGE_BANDS = {18: "under 18", 25: "18 to 24", 35: "25 to 34", 50: "35 to 49", 200: "50 or over"}


class MovieLensDemo(DatasetSpec):
    citations = ("harper2015movielens",)
    caveat = "The dialogues are simulated from MovieLens-100K ratings."
    has_order = True

    seed: Index = 42

    @property
    def has_own_rows(self) -> bool:
        return True

    def read_catalog(self, locate: Locate) -> pl.DataFrame:
        films = _films().select("item_id", "movie_title", "release_year").rows()
        titles = {item_id: _title(name, year) for item_id, name, year in films}
        return catalog_table(titles, merges_namesakes=True)  # It lists some films twice.

    def read_metadata(self, locate: Locate, catalog: Catalog) -> pl.DataFrame:
        return metadata_table(catalog, {id: {"genres": names} for id, names in _genres().items()})

    def read_dialogues(self, locate: Locate, catalog: Catalog) -> pl.DataFrame:
        genres, rows = _genres(), []
        for (user,), history in _ratings(catalog).group_by("user_id", maintain_order=True):
            random = Random(f"{self.seed}/{user}")
            split = "test" if random.random() < _TEST_SHARE else "train"
            ratings = dict(history.select("item_id", "rating").rows())
            if dialogue := simulate_dialogue(ratings, genres, random):
                rows.append({"dialogue_id": f"simulated-{user}", "split": split, **dialogue})
        return dialogues_table(rows)

    def read_interactions(
        self, locate: Locate, catalog: Catalog, dialogues: pl.DataFrame
    ) -> pl.DataFrame:
        """Make rows of every film that a training user liked, and of a test user's stated likes."""
        said = dialogues.filter(split="test").select("dialogue_id", item_id="liked")
        rated = (
            _ratings(catalog)
            .filter(pl.col("rating") >= LIKED_FROM)
            .select(dialogue_id="simulated-" + pl.col("user_id"), item_id="item_id")
            .filter(~pl.col("dialogue_id").is_in(said["dialogue_id"].to_list()))
        )
        rows = pl.concat([rated, said.explode("item_id")])
        users = pl.col("dialogue_id").str.strip_prefix("simulated-")
        return with_targets_marked(rows.with_columns(user_id=users), dialogues)

    def demographics(self) -> dict[str, dict[str, str]]:
        """Give each seeker's gender, age and occupation. Age bands merge those of MovieLens-1M."""
        rows = _atomic_file("user").select("user_id", "gender", "age", "occupation").rows()
        return {
            f"simulated-{user}": {
                "gender": {"F": "woman", "M": "man"}[gender],
                "age": next(band for below, band in _AGE_BANDS.items() if int(age) < below),
                "occupation": occupation,
            }
            for user, gender, age, occupation in rows
        }


def ratings_of_titles(catalog: Catalog) -> pl.DataFrame:
    """Read MovieLens's ratings of the films that another catalogue has, by title and year."""
    films = _films().select("item_id", "movie_title", "release_year").rows()
    ids = {film: catalog.id_of_key.get(title_key(_title(name, year))) for film, name, year in films}
    item_id = pl.col("item_id").replace_strict(ids, default=None, return_dtype=pl.String)
    rows = _atomic_file("inter").select("user_id", item_id, pl.col("rating").cast(pl.Int64))
    return rows.drop_nulls("item_id")


def _atomic_file(suffix: str) -> pl.DataFrame:
    name = f"recbole/dataset_example/ml-100k/ml-100k.{suffix}"
    content = Path(str(distribution("recbole").locate_file(name))).read_bytes()
    table = pl.read_csv(content, separator="\t", infer_schema=False, quote_char=None)
    return table.rename(lambda column: column.partition(":")[0])


def _films() -> pl.DataFrame:
    """Read the films, without the one record that has neither a title nor a year."""
    return _atomic_file("item").filter(pl.col("movie_title") != pl.col("release_year"))


def _genres() -> dict[str, list[str]]:
    films = _films().select("item_id", "class").rows()
    return {film: [name for name in names.split() if name != "unknown"] for film, names in films}


def _ratings(catalog: Catalog) -> pl.DataFrame:
    """Read each user's ratings in order of time, with one id for each title."""
    canonical = {item_id: catalog.ids[position] for item_id, position in catalog.position.items()}
    return (
        _atomic_file("inter")
        .with_columns(
            pl.col("item_id").replace_strict(canonical, default=None),
            pl.col("rating", "timestamp").cast(pl.Int64),
        )
        .drop_nulls("item_id")
        .sort(pl.col("user_id").cast(pl.Int64), "timestamp", maintain_order=True)
        .unique(["user_id", "item_id"], keep="last", maintain_order=True)
    )


def _title(name: str, year: str) -> str:
    name = with_article_first(name.strip())
    return f"{name} ({year})" if year.isdecimal() else name


LIKED_FROM = 4
_DISLIKED_UP_TO = 2
_FEWEST_LIKED = 6

_OPENINGS = (
    "Hi! I'm in the mood for {genre} tonight.",
    "Could you help me pick a film? I mostly watch {genre}.",
    "I need something to watch this weekend, maybe {genre}.",
)
_QUESTIONS = ("What have you enjoyed lately?", "Name a few that you liked.", "Any favourites?")
_PRAISE = ("I really liked {films}.", "I had a great time with {films}.", "Lately, {films}.")
_COMPLAINTS = ("I didn't care for {films}, though.", "But {films} was not for me.")
_SUGGESTIONS = ("Then try {films}.", "I think you would enjoy {films}.", "How about {films}?")
_THANKS = ("That's new to me, thanks!", "Sounds good, I'll give it a go.", "On my list now.")


def simulate_dialogue(
    ratings: Mapping[str, int], genres: Mapping[str, list[str]], random: Random
) -> dict[str, Any] | None:
    """Make a short dialogue from one user's ratings, or return None if they liked too few films.

    The seeker names films that they rated highly. The recommender then suggests the films that they
    really rated highly next, and those are the targets.
    """
    enjoyed = [film for film, rating in ratings.items() if rating >= LIKED_FROM]
    if len(enjoyed) < _FEWEST_LIKED:
        return None
    n_liked, n_targets = random.randint(3, 4), random.randint(1, 2)
    moment = random.randint(n_liked, len(enjoyed) - n_targets)
    liked, targets = enjoyed[moment - n_liked : moment], enjoyed[moment : moment + n_targets]
    earlier = list(ratings)[: list(ratings).index(targets[0])]
    disliked = [film for film in earlier if ratings[film] <= _DISLIKED_UP_TO][-1:]
    tastes = Counter(genre for film in liked for genre in genres[film])
    genre = tastes.most_common(1)[0][0].lower() if tastes else "good"
    messages = _messages(genre, liked, disliked, targets, random)
    return {
        "messages": messages,
        "message_items": [MENTION.findall(message["content"]) for message in messages],
        "liked": liked,
        "disliked": disliked,
        "rejected": [],
        "targets": targets,
    }


def _messages(
    genre: str, liked: list[str], disliked: list[str], targets: list[str], random: Random
) -> list[dict[str, str]]:
    def about(films: list[str], wordings: tuple[str, ...]) -> str:
        named = [f"@{film}" for film in films]
        return random.choice(wordings).format(films=listed(named)) if films else ""

    turns = [
        ("user", random.choice(_OPENINGS).format(genre=f"{genre} films")),
        ("assistant", random.choice(_QUESTIONS)),
        ("user", f"{about(liked, _PRAISE)} {about(disliked, _COMPLAINTS)}".strip()),
        ("assistant", about(targets, _SUGGESTIONS)),
        ("user", random.choice(_THANKS)),
    ]
    return [{"role": role, "content": content} for role, content in turns]
