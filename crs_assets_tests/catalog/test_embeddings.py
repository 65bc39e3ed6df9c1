import json
import os
import shutil
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

from crs_assets.catalog import embeddings
from crs_assets.catalog.hub import file_on_disk
from crs_assets.core.progress import silent
from crs_assets.core.settings.fields import Weights
from crs_assets.errors import InputError
from crs_assets.recommenders.embeddings import overview_embeddings
from crs_assets.recommenders.offered import Embeddings
from crs_assets.study.components.assets import text_encoder
from crs_assets_tests.support.workspace import MINILM


@pytest.fixture(autouse=True)
def _empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("CRS_CACHE", str(tmp_path / "cache"))


def test_vectors_carry_meaning_and_each_text_is_embedded_once():
    texts = ["a war at sea", "a naval battle", "baking a cake"]
    vectors = embeddings.Encoder(Weights(MINILM)).embed(texts)
    assert vectors.dtype == np.float32
    assert np.linalg.norm(vectors, axis=1) == pytest.approx(1, abs=1e-5)
    assert vectors[0] @ vectors[1] > vectors[0] @ vectors[2] + 0.3

    progress = []
    again = embeddings.Encoder(
        Weights(MINILM), lambda done, total, detail: progress.append((done, total))
    ).embed(["new", *texts[::-1]])
    assert progress == [(0, 1), (1, 1)]
    assert np.array_equal(again[1:], vectors[::-1])


def test_a_chat_embeds_each_message_once_and_writes_nothing(tmp_path, monkeypatch):
    asked, embedded = [], embeddings._embedded
    monkeypatch.setattr(embeddings, "_embedded", lambda *a: asked.append(a[1]) or embedded(*a))
    monkeypatch.setattr(embeddings, "_MOST_REMEMBERED", 1)
    encoder = embeddings.Encoder(Weights(MINILM), uses_cache=False)
    first, second = encoder.embed(["Hi", "A war film", "Hi"]), encoder.embed(["Hi", "Or a comedy"])
    encoder.embed(["A war film", "Or a comedy"])
    assert asked == [["Hi", "A war film"], ["Or a comedy"], ["A war film"]]
    assert np.array_equal(first[[0, 2]], second[[0, 0]])
    assert not list(tmp_path.rglob("*.npz"))


def test_declared_prompts_are_used_and_never_share_a_cached_vector(tmp_path):
    plain = embeddings.Encoder(Weights(MINILM))
    query, document, bare = plain.embed(["find: Emma", "about: Emma", "Emma"])
    settings = file_on_disk(plain.weights, "config_sentence_transformers.json")
    folder = shutil.copytree(settings.parent, tmp_path / "model", copy_function=os.symlink)
    (folder / settings.name).unlink()
    prompts = {"query": "find: ", "passage": "about: "}
    (folder / settings.name).write_text(json.dumps({"prompts": prompts}))

    weights, inputs = Weights("model", folder), SimpleNamespace(progress=silent, in_chat=False)
    metadata = pl.DataFrame({"item_id": "1", "text": "Emma", "overview": None})
    stored = overview_embeddings.build(weights, metadata, silent)
    unprompted = overview_embeddings.build(plain.weights, metadata, silent)
    assert unprompted.keys() == {"item_ids", "vectors"}
    assert query @ document < 0.99
    for found, expected in [
        (stored["vectors"], document),
        (text_encoder(weights, inputs, stored).embed(["Emma"]), query),
        (text_encoder(weights, inputs, unprompted).embed(["Emma"]), bare),
        (Embeddings(weights, stored).encode(["Emma"]), query),
        (Embeddings(weights, stored).encode(["Emma"], as_documents=True), document),
    ]:
        assert found[0] == pytest.approx(expected, abs=1e-5)


def test_a_folder_that_holds_no_model_is_named(tmp_path):
    (tmp_path / "nothing").mkdir()
    with pytest.raises(InputError, match="'nothing' could not be loaded"):
        embeddings.Encoder(Weights("nothing", tmp_path / "nothing")).embed(["text"])
