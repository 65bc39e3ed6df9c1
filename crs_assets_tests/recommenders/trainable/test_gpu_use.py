"""A fit takes turns on the GPU, and says what to do when the GPU's memory runs out."""

import pytest
import torch
from filelock import FileLock, Timeout

from crs_assets.errors import InputError
from crs_assets.recommenders.trainable.kbrd import Kbrd
from crs_assets.recommenders.trainable.recbole.network import RecBoleTraining
from crs_assets.recommenders.trainable.recbole.trainable import RecBole
from crs_assets.study.components.learner import Fitted
from crs_assets_tests.support import tastes
from crs_assets_tests.support.building import builder_in, make

FULL = "CUDA out of memory. Tried to allocate 2.00 GiB"
OWN_CLASS = f"""
class Hungry:
    def fit(self, train, validation):
        raise RuntimeError("{FULL}")

    def rank(self, request): ...
    def save(self, folder): ...
    def load(self, folder): ...
"""


def fit(workspace, name, model=None):
    tastes.write_corpus(workspace.folder)
    models = {name: model or {"backend": "baseline", "model": name}}
    file = workspace.write(name="fits", dataset=tastes.DATASET, models=models)
    make(builder_in(workspace, file), ("baselines", name))


@pytest.mark.parametrize(
    ("name", "kind", "method", "text", "cure"),
    [
        ("kbrd", Kbrd, "train_stages", FULL, "`batch_size`"),
        ("kbrd", Kbrd, "train_stages", "CUDA error: CUBLAS_STATUS_ALLOC_FAILED", "`batch_size`"),
        ("bpr", RecBoleTraining, "run", FULL, "`train_batch_size`"),
    ],
)
def test_a_full_gpu_gets_the_cure(workspace, monkeypatch, name, kind, method, text, cure):
    def failing(*arguments):
        raise RuntimeError(text)

    monkeypatch.setattr(kind, method, failing)
    with pytest.raises(InputError, match=f"GPU ran out of memory while training {name}.*{cure}"):
        fit(workspace, name)


def test_a_users_class_gets_the_cure_too(workspace):
    (workspace.folder / "hungry.py").write_text(OWN_CLASS)
    with pytest.raises(InputError, match=r"GPU ran out of memory.*smaller batches"):
        fit(workspace, "mine", {"backend": "python", "class": "hungry:Hungry"})


@pytest.mark.parametrize("has_gpu", [True, False])
def test_recbole_takes_the_lock_where_there_is_a_gpu(workspace, monkeypatch, has_gpu):
    locked = []

    def looking(*arguments):
        for path in workspace.home.locks.glob("machines/*/0.lock"):
            try:
                FileLock(path).acquire(blocking=False)
            except Timeout:
                locked.append(path)
        return Fitted({})

    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: has_gpu)
    monkeypatch.setattr(RecBole, "fit", looking)
    fit(workspace, "bpr")
    assert bool(locked) == has_gpu
