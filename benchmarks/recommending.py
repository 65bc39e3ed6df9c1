"""How well INSPIRED's classifier tells a reply that recommends a film from one that discusses one.

The classifier is trained as the generator trains it, without the generator's hours of training.
"""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from unittest.mock import patch

from benchmarks.measuring import Figure
from crs_assets import open_study
from crs_assets.conversation.generators.inspired.spec import InspiredReplies
from crs_assets.core.progress import silent
from crs_assets.core.settings.fields import Weights
from crs_assets.core.storage.home import Home
from crs_assets.recommenders.trainable.networks.dialogues import read_dialogues
from crs_assets.runs.graph import builder_of
from crs_assets.study.components.assets import CATALOG, KNOWLEDGE_GRAPH
from crs_assets.study.loading import load_study

_STUDY = "inspired_801"
_CLASSIFIER = Weights("google/bert_uncased_L-2_H-128_A-2")
"""The smallest BERT, which trains in minutes on one core."""
_SPEC = InspiredReplies(model="inspired", classifier_epochs=5, classifier_learning_rate=3e-4)


def recommending(folder: Path) -> Iterator[Figure]:
    import torch

    from crs_assets.conversation.generators.inspired import networks, writer
    from crs_assets.recommenders.trainable.networks.trainer import Trainer

    if not Path(os.environ.get("CRS_SOURCES", ""), "inspired-train").is_dir():
        print("recommending: skipped, since CRS_SOURCES has no inspired-train")
        return
    with patch.dict(os.environ, CRS_HOME=str(folder)):
        (study := open_study(_STUDY)).run(select=["dialogues", "knowledge_graph"])
        table = study.table("dialogues")
        builder = builder_of(load_study(_STUDY), Home.from_environment())
        names = networks.Names(catalog := builder.get(CATALOG), builder.get(KNOWLEDGE_GRAPH))
    learnt, held, tested = (
        read_dialogues(table.filter(split=split), catalog) for split in ("train", "valid", "test")
    )
    readings, labels = zip(*writer.labelled_replies(tested, names), strict=True)
    yield Figure("replies with a title in the test dialogues", len(labels), "")
    yield Figure("  of which recommend", sum(labels), "")
    yield from _scores("majority class", [True] * len(labels), labels)
    for name, is_balanced in (("balanced", True), ("unbalanced", False)):
        spec = _SPEC.model_copy(update={"classifier_balanced": is_balanced})
        torch.manual_seed(spec.seed)
        classifier = networks.RecommendationClassifier(_CLASSIFIER)
        stage = writer.classifying_stage(spec, classifier, names, learnt, held)
        Trainer(folder / name, spec.seed, silent).run(stage)
        with torch.no_grad():
            found = list(map(classifier.recommends, readings))
        yield from _scores(f"{name}, from {stage.n_examples:,} replies", found, labels)


def _scores(name: str, guesses: Sequence[bool], labels: Sequence[bool]) -> Iterator[Figure]:
    of_classes = [_f1(guesses, labels, kind) for kind in (True, False)]
    n_right = sum(guess == label for guess, label in zip(guesses, labels, strict=True))
    yield Figure(f"{name}: F1 of replies that recommend", 100 * of_classes[0], "%")
    yield Figure(f"{name}: F1 of the other replies", 100 * of_classes[1], "%")
    yield Figure(f"{name}: macro F1", 50 * sum(of_classes), "%")
    yield Figure(f"{name}: accuracy", 100 * n_right / len(labels), "%")


def _f1(guesses: Sequence[bool], labels: Sequence[bool], kind: bool) -> float:
    n_right = sum(guess == label == kind for guess, label in zip(guesses, labels, strict=True))
    return 2 * n_right / (guesses.count(kind) + labels.count(kind))
