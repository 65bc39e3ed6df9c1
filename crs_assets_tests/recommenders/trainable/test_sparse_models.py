"""The models for large catalogues, against the dense computations that they stand for."""

import numpy as np
import pytest
from scipy import sparse

from crs_assets.catalog.items import Catalog, catalog_table
from crs_assets.recommenders.trainable.linear import Linear, fit_ease, with_sparse_weights
from crs_assets.recommenders.trainable.recbole.inputs import using_recbole
from crs_assets.recommenders.trainable.sparse_ease import fit_sparse_ease
from crs_assets.study.components.queries import Query


def counts(n_users, n_items, n_rows, seed=0):
    """Make rows with repeats and many ties, in which the last item is never used."""
    random = np.random.default_rng(seed)
    items = ((n_items - 1) * random.random(n_rows) ** 2).astype(int)
    rows = np.ones(n_rows, np.float32), (random.integers(n_users, size=n_rows), items)
    return sparse.csr_array(rows, shape=(n_users, n_items))


def test_with_all_neighbours_it_is_ease():
    rows = counts(40, 12, 300)
    weights = fit_sparse_ease(rows, 5.0, 100).toarray()
    assert weights[:11, :11] == pytest.approx(fit_ease(rows, 5.0)["weights"], abs=1e-5)
    assert not weights[11].any() and not weights[:, 11].any()


def test_each_item_is_a_ridge_regression_on_its_nearest_items():
    rows = counts(60, 40, 200)
    dense, weights = rows.toarray().astype(float), fit_sparse_ease(rows, 5.0, 4).toarray()
    gram = dense.T @ dense
    for item in range(40):
        gains = np.where(np.arange(40) == item, 0, gram[item] / np.sqrt(gram.diagonal() + 5))
        near = [other for other in np.argsort(-gains, kind="stable")[:4] if gains[other]]
        expected = np.zeros(40)
        ridge = gram[np.ix_(near, near)] + 5 * np.eye(len(near))
        expected[near] = np.linalg.solve(ridge, gram[near, item])
        assert weights[:, item] == pytest.approx(expected, abs=1e-6)


def test_sparse_scores_are_the_sums_of_the_liked_items_rows():
    weights = fit_sparse_ease(counts(60, 40, 400), 5.0, 20)
    catalog = Catalog(catalog_table({str(item): f"Item {item}" for item in range(40)}))
    liked = [[7, 0, 3, 39, 7, 1], []]
    queries = [Query(0, "", list(map(str, items))) for items in liked]
    scores = Linear(catalog, with_sparse_weights(weights)).scores(queries)
    assert np.array_equal(scores, [weights[items].sum(axis=0) for items in liked])


@pytest.mark.parametrize(("k", "shrink"), [(1, 0), (5, 0.0), (10, 2.5), (1000, 0.0)])
def test_itemknn_has_recboles_weights_to_the_bit(k, shrink):
    rows = sparse.csr_matrix(counts(500, 600, 2500, seed=k))
    with using_recbole("itemknn"):
        from recbole.model.general_recommender.itemknn import ComputeSimilarity

        from crs_assets.recommenders.trainable.recbole.item_neighbours import similarities

    ours = similarities(rows, k, shrink)
    _, theirs = ComputeSimilarity(rows, k, shrink).compute_similarity("item")
    for name in ("data", "indices", "indptr"):
        assert np.array_equal(getattr(ours, name), getattr(theirs, name))
        assert getattr(ours, name).dtype == getattr(theirs, name).dtype
