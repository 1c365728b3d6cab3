"""The transformers' graphs, against scikit-learn's and in the estimators that take them."""

import numpy as np
import pytest
import sklearn
from sklearn import neighbors
from sklearn.base import clone
from sklearn.cluster import DBSCAN, SpectralClustering
from sklearn.manifold import TSNE, Isomap
from sklearn.pipeline import make_pipeline
from threadpoolctl import threadpool_limits

import farout
from farout import _index

assert_close = np.testing.assert_allclose
assert_equal = np.testing.assert_array_equal

NEAREST, RADIUS = "KNeighborsTransformer", "RadiusNeighborsTransformer"


def both(name, **parameters):
    """scikit-learn's trees, unlike its brute force, do not round through dot products."""
    theirs = getattr(neighbors, name)(algorithm="kd_tree", **parameters)
    return getattr(farout, name)(**parameters), theirs


def assert_same_graph(ours, theirs):
    assert (type(ours), ours.shape) == (type(theirs), theirs.shape)
    assert_equal(ours.indptr, theirs.indptr)
    assert_equal(ours.indices, theirs.indices)
    assert_close(ours.data, theirs.data, 1e-12)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("most_small", [0, 1000])
@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        (NEAREST, {}),
        (NEAREST, {"n_neighbors": 199, "p": 1}),
        (NEAREST, {"mode": "connectivity", "n_neighbors": 1}),
        (NEAREST, {"mode": "connectivity", "n_neighbors": 200}),
        (RADIUS, {"radius": 0}),
        (RADIUS, {"radius": 2.5}),
    ],
)
def test_the_graph_is_scikit_learns(table, name, parameters, most_small, dtype, monkeypatch):
    monkeypatch.setattr(_index, "MOST_SMALL_QUERIES", most_small)
    rows, queries = np.split(table.astype(dtype), [200])
    ours, theirs = both(name, **parameters)
    assert_same_graph(ours.fit_transform(rows), theirs.fit_transform(rows))
    assert_same_graph(ours.transform(queries), theirs.transform(queries))
    assert_equal(ours.get_feature_names_out(), theirs.get_feature_names_out())


def test_a_radius_graph_of_ones(table):
    ours, theirs = (one.fit_transform(table) for one in both(RADIUS, mode="connectivity"))
    assert_equal(ours.toarray(), theirs.toarray())


@pytest.mark.parametrize(
    ("transformer", "expected"),
    [
        (farout.KNeighborsTransformer(n_neighbors=1), [[0, 1], [1, 0], [2, 0], [3, 0]]),
        (farout.KNeighborsTransformer(n_neighbors=1, mode="connectivity"), [[0], [1], [2], [3]]),
        (farout.RadiusNeighborsTransformer(), [[0, 1, 2], [1, 0, 2], [2, 0, 1], [3]]),
    ],
)
def test_a_row_comes_before_its_duplicates_and_zeros_are_stored(transformer, expected):
    rows = [[5], [5], [5], [7]]
    for graph in (transformer.fit_transform(rows), transformer.transform(rows)):
        assert [line.tolist() for line in np.split(graph.indices, graph.indptr[1:-1])] == expected


@pytest.mark.parametrize("name", [NEAREST, RADIUS])
def test_the_fitted_rows_are_joined_with_themselves_without_an_index(table, name, monkeypatch):
    monkeypatch.delattr(_index, "Index")
    transformer = getattr(farout, name)()
    assert_same_graph(transformer.fit_transform(table), transformer.transform(table.copy()))


@pytest.mark.skipif("sparse_interface" not in sklearn.get_config(), reason="scikit-learn is old")
def test_sparse_arrays_on_request(table):
    with sklearn.config_context(sparse_interface="sparray"):
        ours, theirs = (one.fit_transform(table) for one in both(NEAREST))
    assert_same_graph(ours, theirs)
    assert ours.indices.dtype == np.int32


GIVEN = {"metric": "precomputed"}
SPECTRAL = {"affinity": "precomputed_nearest_neighbors", "n_neighbors": 10, "random_state": 0}


@pytest.mark.parametrize(
    ("name", "parameters", "consumer", "result"),
    [
        (RADIUS, {"radius": 0.9}, DBSCAN(0.9, **GIVEN), "labels_"),
        (NEAREST, {"n_neighbors": 10}, SpectralClustering(3, **SPECTRAL), "labels_"),
        (
            NEAREST,
            {"n_neighbors": 8},
            Isomap(n_neighbors=8, eigen_solver="dense", **GIVEN),
            "embedding_",
        ),
        (
            NEAREST,
            {"n_neighbors": 20},
            neighbors.LocalOutlierFactor(**GIVEN),
            "negative_outlier_factor_",
        ),
        (
            NEAREST,
            {"n_neighbors": 16},
            TSNE(perplexity=5, max_iter=250, init="random", random_state=0, **GIVEN),
            "embedding_",
        ),
    ],
    ids=["DBSCAN", "SpectralClustering", "Isomap", "LocalOutlierFactor", "TSNE"],
)
@pytest.mark.filterwarnings("error::sklearn.exceptions.EfficiencyWarning")
def test_estimators_that_take_a_graph(table, name, parameters, consumer, result):
    with threadpool_limits(1):  # t-SNE's sums depend on its threads
        ours, theirs = (
            getattr(make_pipeline(transformer, clone(consumer)).fit(table[:120])[-1], result)
            for transformer in both(name, **parameters)
        )
    assert len(np.unique(ours)) > 2
    assert_close(ours, theirs, atol=1e-9)


def test_a_pipeline_with_memory_searches_once(table, tmp_path, monkeypatch):
    steps = farout.KNeighborsTransformer(), neighbors.KNeighborsClassifier(**GIVEN)
    pipeline = make_pipeline(*steps, memory=str(tmp_path))
    labels = table[:, 0] > 0
    pipeline.fit(table, labels)
    monkeypatch.delattr(_index, "Job")  # which a second join would need
    pipeline = clone(pipeline).set_params(kneighborsclassifier__n_neighbors=3).fit(table, labels)
    expected = neighbors.KNeighborsClassifier(3).fit(table, labels).predict(table + 0.3)
    assert_equal(pipeline.predict(table + 0.3), expected)


@pytest.mark.parametrize(
    ("transformer", "message"),
    [
        (farout.KNeighborsTransformer(n_neighbors=300), "needs 301 fitted rows in distance mode"),
        (farout.KNeighborsTransformer(n_neighbors=None), "n_neighbors must be"),
        (farout.KNeighborsTransformer(mode="weights"), "mode must be"),
        (farout.RadiusNeighborsTransformer(radius=np.nan), "radius must be"),
    ],
)
def test_bad_parameters_are_refused(table, transformer, message):
    with pytest.raises(ValueError, match=message):
        transformer.fit_transform(table)
