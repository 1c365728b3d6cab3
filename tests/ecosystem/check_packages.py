"""The estimators in packages that are too heavy for the suite. See scripts/check-ecosystem.sh."""

import anndata
import numpy as np
import pytest
import scanpy
import umap
from pyod.models import combination, thresholds
from pyod.models.suod import SUOD
from pyod.models.xgbod import XGBOD
from scipy import sparse
from sklearn import neighbors
from sklearn.linear_model import Ridge

import farout
from pyod_ensembles import assert_same_ensembles

assert_close = np.testing.assert_allclose
assert_equal = np.testing.assert_array_equal


@pytest.fixture
def cells():
    """Three clusters, in float32 as scanpy keeps its data."""
    random = np.random.default_rng(0)
    return (random.normal(size=(600, 20)) + 3 * random.normal(size=(3, 20)).repeat(200, 0)).astype(
        "f4"
    )


def transformers(n_neighbors, metric="euclidean"):
    """farout's and scikit-learn's. Its Euclidean brute force can put a row 1e-7 from itself, which
    UMAP takes for the distance to the nearest neighbour, so it uses a tree."""
    options = {"n_neighbors": n_neighbors, "metric": metric}
    algorithm = "kd_tree" if metric == "euclidean" else "brute"
    theirs = neighbors.KNeighborsTransformer(algorithm=algorithm, **options)
    return farout.KNeighborsTransformer(**options), theirs


def with_neighbors(rows, transformer=None, **options):
    data = anndata.AnnData(rows)
    scanpy.pp.neighbors(data, transformer=transformer, use_rep="X", **options)
    return data


@pytest.mark.parametrize("method", ["umap", "gauss"])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("holder", [np.asarray, sparse.csr_matrix])
def test_scanpy_gets_the_graph_of_scikit_learns_transformer(cells, method, metric, holder):
    tables = holder(cells), cells.astype(float)
    ours, theirs = (
        with_neighbors(rows, transformer, method=method).obsp
        for rows, transformer in zip(tables, transformers(15, metric), strict=True)
    )
    assert_equal(ours["distances"].indices, theirs["distances"].indices)
    for name in ("distances", "connectivities"):
        assert_close(ours[name].toarray(), theirs[name].toarray(), atol=1e-6)


def test_scanpy_goes_on_as_after_its_own_exact_search(cells, tmp_path):
    ours = with_neighbors(cells, farout.KNeighborsTransformer(n_neighbors=15))
    expected = with_neighbors(cells).obsp["connectivities"]
    assert_close(ours.obsp["connectivities"].toarray(), expected.toarray(), atol=1e-5)
    scanpy.tl.umap(ours, maxiter=30)
    ours.write_h5ad(tmp_path / "cells.h5ad")
    assert_clusters_stay_apart(anndata.read_h5ad(tmp_path / "cells.h5ad").obsm["X_umap"])


def test_scanpy_links_no_cell_to_itself_among_duplicates(cells):
    cells[:30] = cells[0]
    data = with_neighbors(cells, farout.KNeighborsTransformer(n_neighbors=15))
    assert_equal(data.obsp["distances"].indices[::16], range(600))
    assert not data.obsp["connectivities"].diagonal().any()
    assert data.obsp["connectivities"].getnnz(axis=1).min() >= 14


def assert_clusters_stay_apart(embedding):
    nearest = neighbors.NearestNeighbors(n_neighbors=1).fit(embedding).kneighbors()[1]
    assert_equal(nearest.ravel() // 200, np.arange(600) // 200)


def test_umap_gets_the_graph_of_scikit_learns_transformer(cells):
    models = []
    for transformer in transformers(14):
        graph = transformer.fit_transform(cells)
        known = graph.indices.reshape(-1, 15), graph.data.reshape(-1, 15)
        models.append(umap.UMAP(15, precomputed_knn=known, n_epochs=30, random_state=0).fit(cells))
    assert_close(models[0].graph_.toarray(), models[1].graph_.toarray(), atol=1e-5)
    assert_clusters_stay_apart(models[0].embedding_)


@pytest.mark.parametrize("options", [{}, {"n_jobs": 2, "rp_flag_global": False}])
def test_suod(options):
    # The default, a forest, splits differently if a score's last bit differs.
    options = {"approx_clf": Ridge(), **options}
    assert_same_ensembles(
        lambda knn, lof: SUOD([knn(), lof(), lof(5), knn(method="mean")], **options)
    )


def test_xgbod():
    def build(knn, lof):
        return XGBOD([knn(), lof()], [True, False], n_estimators=5)

    assert_same_ensembles(build, supervised=True)


@pytest.mark.parametrize("name", ["FILTER", "IQR", "MAD", "ZSCORE"])
def test_a_thresholder_as_contamination(name):
    thresholder = getattr(thresholds, name)
    assert_same_ensembles(lambda knn, lof: knn(contamination=thresholder()))
    # PyOD's LOF hands its contamination to scikit-learn, which refuses a thresholder.
    rows = np.random.default_rng(0).standard_t(3, (100, 3))
    model = farout.LOF(contamination=thresholder()).fit(rows)
    assert_equal(model.labels_, thresholder().fit(model.decision_scores_).labels_)


@pytest.mark.parametrize("name", ["average", "maximization", "median", "aom", "moa"])
def test_combination(cells, name):
    from pyod.models.knn import KNN

    options = {"n_buckets": 2, "random_state": 0} if name in ("aom", "moa") else {}
    ours, theirs = (
        np.column_stack([kind(n_neighbors=k).fit(cells).decision_scores_ for k in (2, 4, 8, 16)])
        for kind in (farout.KNN, KNN)
    )
    combine = getattr(combination, name)
    assert_close(combine(ours, **options), combine(theirs, **options), 1e-6)
