"""Dialogues about the invented films, with something to learn in them.

A seeker likes three films that share a first word, and accepts a fourth. The recommender
describes that one with a word that only its overview has.
"""

import csv
from functools import cache
from random import Random

from crs_assets.catalog.interactions import drawn_validation, interactions_from_labels
from crs_assets.catalog.items import catalog_table
from crs_assets.core.machine import Machine
from crs_assets.core.needs import Inputs
from crs_assets.data.datasets.redial import dialogue_of
from crs_assets.data.protocols import WholeDialogue
from crs_assets.recommenders.accuracy import validation_ndcg
from crs_assets.recommenders.trainable.recbole.atomic_files import build_atomic_files
from crs_assets.study.components.dataset import dialogues_table
from crs_assets.study.components.kinds import trainable_named
from crs_assets.study.components.queries import read_examples, with_users
from crs_assets.study.components.training_data import TrainingData
from crs_assets_tests.support import films

SUBJECTS = ("sailors", "apples", "astronauts", "murder", "brides", "wizards")
DATASET = {
    "format": "redial",
    "catalog": "movies.csv",
    "dialogues": "tastes-test.jsonl",
    "train_dialogues": "tastes-train.jsonl",
    "metadata": "facts.csv",
}


def overview(film):
    return f"A story about {SUBJECTS[(int(film) - 100) % 6]}."


def records(prefix, count):
    random = Random(prefix)
    for number in range(count):
        group = random.randrange(5)
        *liked, target = (str(100 + 6 * group + n) for n in random.sample(range(6), 4))
        record = films.dialogue(f"{prefix}{number}", liked[0], target)
        record["initiatorQuestions"] |= dict.fromkeys(liked, films.LIKED)
        record["messages"][0]["text"] = "I loved " + " and ".join(f"@{film}" for film in liked)
        record["messages"][1]["text"] += f". {overview(target)}"
        yield record


def write_corpus(folder):
    films.write_lines(folder / "tastes-test.jsonl", records("t", 20))
    films.write_lines(folder / "tastes-train.jsonl", records("r", 150))
    with (folder / "facts.csv").open("w", newline="") as file:
        csv.writer(file).writerows(
            [
                ("title_norm", "genres", "director", "top_cast", "overview"),
                *((title, "[]", "", "[]", overview(film)) for film, title in films.TITLES.items()),
            ]
        )


@cache
def dialogues():
    splits = {"test": records("t", 20), "train": records("r", 150)}
    return dialogues_table(
        [dialogue_of(r, films.TITLES) | {"split": split} for split in splits for r in splits[split]]
    )


class Corpus(Inputs):
    """These dialogues as the inputs of a trainable recommender, without a study or a home."""

    def __init__(self, talks=None):
        super().__init__(None, Machine(None))
        self.talks = dialogues() if talks is None else talks
        rows = interactions_from_labels(self.talks)
        users = drawn_validation(rows, self.talks, 0.2)
        self.data = TrainingData(validation_ndcg, films.catalog(), rows, users)

    def read(self, ref):
        if ref.asset == "catalog":
            return catalog_table(films.TITLES, merges_namesakes=True)
        return self.files(*ref.part)

    def remember(self, need, make):
        return make()

    def require_declared(self, need):
        pass

    def files(self, family):
        return build_atomic_files(family, self.data, self.talks, False)

    def fit(self, name, **settings):
        return trainable_named(name, settings).train(self.data, self)

    def restore(self, name, path, **settings):
        return trainable_named(name, settings).restore(path, self.data, self)

    def scores(self, checkpoint):
        return trainable_named(checkpoint.card.baseline).load(checkpoint, self).scores(cases())


@cache
def cases():
    table = WholeDialogue().cases_table(dialogues().filter(split="test"), films.catalog())
    return with_users(read_examples(table, WholeDialogue()), interactions_from_labels(dialogues()))
