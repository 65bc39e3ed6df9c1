"""Fits the judges that have `fit` on CRSArena-Eval's labels, and the asset `trained_judges`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import numpy as np

from crs_assets.core.needs import LOCATE, Derived, Given, Need
from crs_assets.core.progress import Progress, silent
from crs_assets.core.settings.fields import SourceFile
from crs_assets.core.step import Partitioning, step
from crs_assets.core.storage.formats import Arrays, NamedArrays
from crs_assets.errors import InputError
from crs_assets.judges.arena import CrsArena, family_of, read_conversations, texts_at
from crs_assets.judges.aspects import ASPECTS
from crs_assets.judges.classes import JudgeClass, Result, class_of_judge
from crs_assets.judges.study import JudgedStudy, is_trained
from crs_assets.judges.texts import JudgedText
from crs_assets.recommenders.handles import requiring_replies


def labelled_conversations(study: JudgedStudy) -> Need[list[JudgedText]]:
    """The need for all conversations of a study that tests judges."""
    assert isinstance(study.dataset, CrsArena)
    return _read(study.dataset.conversations)


def _read(file: SourceFile | None) -> Need[list[JudgedText]]:
    return Derived(read_conversations, Given("labelled conversations", file), LOCATE)


def examples_for(study: JudgedStudy, key: str) -> Need[list[dict[str, Any]]]:
    spec = study.judges[key]
    return Derived(examples_of, _read(spec.learns_from), Given("aspect", spec.aspect))


def examples_of(conversations: Sequence[JudgedText], aspect: str) -> list[dict[str, Any]]:
    """Write what `fit` is given: each text that has a label for the aspect."""
    return [
        {"messages": text.messages, "label": text.labels[aspect], "system": family_of(text)}
        for text in texts_at(conversations, ASPECTS[aspect].level, keeps_labels=True)
        if aspect in text.labels
    ]


def fitted(kind: JudgeClass, examples: Sequence[dict[str, Any]]) -> Any:
    if not examples:
        raise InputError(f"{kind.plugin} has no labels of other systems to learn from.")
    judge = kind.constructed()
    with kind.blamed("could not be fitted"), requiring_replies():
        judge.fit(deepcopy(list(examples)))
    return judge


def held_out_results(
    kind: JudgeClass,
    examples: Sequence[dict[str, Any]],
    texts: Sequence[JudgedText],
    progress: Progress,
) -> list[Result]:
    """Score each system's texts by a judge fitted without that system, on either dataset."""
    results: dict[int, Result] = {}
    for family in dict.fromkeys(map(family_of, texts)):
        judge = fitted(kind, [example for example in examples if example["system"] != family])
        places = [place for place, text in enumerate(texts) if family_of(text) == family]
        scored = kind.results(judge, [texts[place] for place in places], silent)
        results |= zip(places, scored, strict=True)
        progress(len(results), len(texts), "texts")
    return [results[place] for place in range(len(texts))]


def _trained(study: JudgedStudy) -> list[str]:
    keys = [] if study.tests_judges else study.judges  # There, each fit leaves out a system.
    return [key for key in keys if is_trained(study.judges[key])]


_BY_TRAINED = Partitioning({"judge": _trained})


@step(Arrays(are_weights=True), "judge", _BY_TRAINED, version="1")
def trained_judges(
    kind: Annotated[JudgeClass, lambda study, part: class_of_judge(part[0])],
    examples: Annotated[list[dict[str, Any]], lambda study, part: examples_for(study, part[0])],
) -> NamedArrays:
    """The files that each judge has saved after learning from people's labels."""
    judge = fitted(kind, examples)
    with TemporaryDirectory() as name, kind.blamed("could not be saved"):
        judge.save(folder := Path(name))
        files = sorted(filter(Path.is_file, folder.rglob("*")))
        return {
            f"saved/{p.relative_to(folder).as_posix()}": np.fromfile(p, np.uint8) for p in files
        }


@contextmanager
def restored(kind: JudgeClass, saved: NamedArrays | None) -> Iterator[Any]:
    """Construct a judge, and have it load what it has saved, if it is one that learns."""
    judge = kind.constructed()
    # The files stay while it is in use, since it may read them lazily.
    with TemporaryDirectory() as folder:
        for name, content in (saved or {}).items():
            if ".." in (parts := PurePosixPath(name).parts):
                raise InputError(f"These are not the files that {kind.plugin} has saved.")
            (path := Path(folder, *parts[1:])).parent.mkdir(parents=True, exist_ok=True)
            content.tofile(path)
        if saved is not None:
            with kind.blamed("could not load what it saved"):
                judge.load(Path(folder))
        yield judge
