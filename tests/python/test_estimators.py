"""The estimators against PyOD's and scikit-learn's."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.io import loadmat
from scipy.spatial.distance import cdist
from sklearn import neighbors
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import farout
from farout import _index

assert_close = np.testing.assert_allclose
assert_equal = np.testing.assert_array_equal

ESTIMATORS = ["KNN", "LOF", "NearestNeighbors", "KNeighborsClassifier"]
ESTIMATORS += ["KNeighborsTransformer", "RadiusNeighborsTransformer"]


@pytest.fixture
def queries():
    return 1.5 * np.random.default_rng(2).normal(size=(40, 4))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ESTIMATORS)
def test_scikit_learns_checks(name):
    results = check_estimator(getattr(farout, name)(), on_fail=None)
    failed = {one["check_name"]: one["exception"] for one in results if one["status"] == "failed"}
    # These two want -1 for an outlier and 1 for an inlier.
    by_design = {"check_outliers_train", "check_outliers_fit_predict"}
    assert len(results) > 35
    assert set(failed) == (by_design if name in ("KNN", "LOF") else set()), failed


def pyod(name):
    return getattr(pytest.importorskip(f"pyod.models.{name.lower()}"), name)


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("KNN", {}),
        ("KNN", {"method": "mean", "n_neighbors": 11, "p": 1, "contamination": 0.3}),
        ("KNN", {"method": "median", "n_neighbors": 4, "metric": "chebyshev"}),
        ("LOF", {}),
        ("LOF", {"n_neighbors": 3, "p": 3}),
    ],
)
def test_detectors_match_pyods(table, queries, name, parameters):
    ours, theirs = (kind(**parameters).fit(table) for kind in (getattr(farout, name), pyod(name)))
    assert set(ours.get_params()) >= set(theirs.get_params())
    assert_close(ours.decision_scores_, theirs.decision_scores_, 1e-12)
    assert_close(ours.threshold_, theirs.threshold_, 1e-12)
    assert_equal(ours.labels_, theirs.labels_)
    assert_close(ours.decision_function(queries), theirs.decision_function(queries), 1e-12)
    assert_close(ours.predict(queries, True), theirs.predict(queries, True), atol=1e-9)
    for method in ("linear", "unify"):
        expected = theirs.predict_proba(queries, method)
        assert_close(ours.predict_proba(queries, method), expected, atol=1e-12)


@pytest.mark.parametrize("name", ["glass", "vertebral", "vowels", "wbc"])
def test_real_tables_match_pyods(shared_data, name):
    table = loadmat(shared_data / "outlier" / "odds" / f"{name}.mat")["X"]
    for kind in ("KNN", "LOF"):
        ours, theirs = getattr(farout, kind)().fit(table), pyod(kind)().fit(table)
        assert_close(ours.decision_scores_, theirs.decision_scores_, 1e-9)
        assert_equal(ours.labels_, theirs.labels_)


@pytest.mark.parametrize("score", ["kth", "mean", "median", "lof", "multiscale"])
@pytest.mark.parametrize("most_small", [0, 100])
def test_detectors_give_the_bits_of_score(table, queries, score, most_small, monkeypatch):
    monkeypatch.setattr(_index, "MOST_SMALL_QUERIES", most_small)
    method = score.replace("kth", "largest")
    model = (farout.LOF() if score == "lof" else farout.KNN(n_neighbors=20, method=method)).fit(
        table
    )
    assert_equal(model.decision_scores_, farout.score(table, 20, score=score).scores)
    expected = farout.score(queries, 20, score=score, against=table).scores
    assert_equal(model.decision_function(queries), expected)


@pytest.mark.parametrize("metric", ["minkowski", "cityblock", "cosine", "correlation"])
def test_nearest_neighbors_match_scikit_learns(table, queries, metric):
    radius = 0.05 if metric[:2] == "co" else 1.5
    kinds = (farout.NearestNeighbors, neighbors.NearestNeighbors)
    ours, theirs = (kind(metric=metric, radius=radius).fit(table) for kind in kinds)
    for rows in (None, queries):
        for k in (None, 2, 60):
            assert_close(ours.kneighbors(rows, k), theirs.kneighbors(rows, k), atol=1e-12)
        for graph in ("kneighbors_graph", "radius_neighbors_graph"):
            for mode in ("connectivity", "distance"):
                mine, expected = (getattr(one, graph)(rows, mode=mode) for one in (ours, theirs))
                assert type(mine) is type(expected)
                assert_close(mine.toarray(), expected.toarray(), atol=1e-12)
    expected = theirs.radius_neighbors(queries, 99, sort_results=True)[1]
    assert_equal(np.stack(ours.radius_neighbors(queries, 99)[1]), np.stack(expected))


@pytest.mark.parametrize("weights", ["uniform", "distance", lambda far: np.exp(-far)])
@pytest.mark.parametrize("outputs", [1, 2])
def test_the_classifier_matches_scikit_learns(table, queries, weights, outputs):
    labels = np.array(["b", "a", "c"])[np.digitize(table[:, :outputs], [-0.5, 0.5])].squeeze()
    kinds = (farout.KNeighborsClassifier, neighbors.KNeighborsClassifier)
    ours, theirs = (kind(4, weights=weights).fit(table, labels) for kind in kinds)
    for rows in (None, np.vstack([queries, table[:3]])):
        assert_equal(ours.predict(rows), theirs.predict(rows))
        assert_close(ours.predict_proba(rows), theirs.predict_proba(rows), atol=1e-12)


@pytest.mark.parametrize("name", ["KNN", "LOF", "KNeighborsClassifier"])
def test_a_grid_search_over_a_pipeline(table, name):
    labels = (np.linalg.norm(table, axis=1) > 2.8).astype(int)
    pipeline = make_pipeline(StandardScaler(), getattr(farout, name)())
    key = f"{name.lower()}__n_neighbors"
    search = GridSearchCV(pipeline, {key: [1, 25]}, scoring="roc_auc", cv=2, error_score="raise")
    search.fit(pd.DataFrame(table), labels)
    assert search.best_params_ == {key: 25}
    assert search.best_score_ > 0.8


def answer(model, queries):
    if hasattr(model, "transform"):
        return model.transform(queries).toarray()
    return (getattr(model, "kneighbors", None) or model.decision_function)(queries)


@pytest.mark.parametrize("name", ESTIMATORS)
def test_a_sparse_matrix_is_its_dense_rows(table, queries, name):
    table[table < -0.5], queries[queries < -0.5] = 0, 0
    models = [
        getattr(farout, name)(metric="l1").fit(rows, table[:, 0] > 0)
        for rows in (table, sparse.coo_array(table))
    ]
    assert_equal(answer(models[1], sparse.csr_matrix(queries)), answer(models[0], queries))


def test_a_sparse_matrix_too_large_to_densify_is_refused():
    with pytest.raises(farout.DataError, match=r"would take 74\.5 GiB"):
        farout.NearestNeighbors().fit(sparse.eye(100_000))


UNITS = np.array([1e-6, 1, 30, 1e6])
COVARIANCE = (np.eye(4) + 0.5) * np.outer(UNITS, UNITS)
PRECISION = (np.eye(4) - 1 / 6) / np.outer(UNITS, UNITS)  # its inverse


@pytest.mark.parametrize(
    ("metric", "given", "for_scipy"),
    [
        ("mahalanobis", {"V": COVARIANCE}, {"VI": PRECISION}),
        ("mahalanobis", {"VI": PRECISION}, None),
        ("mahalanobis", {"VI": np.diag([1e12, 1, 0, 0])}, None),
        ("seuclidean", {"V": UNITS**2}, None),
        ("minkowski", {"p": 3, "w": UNITS**-3}, None),
        ("minkowski", {"p": np.inf, "w": [1, 2, 1, 0]}, None),
    ],
)
def test_metrics_with_parameters_match_scipys(table, queries, metric, given, for_scipy):
    rows, queries = table * UNITS, queries * UNITS
    model = farout.NearestNeighbors(metric=metric, metric_params=given).fit(rows)
    model = pickle.loads(pickle.dumps(model))
    expected = np.sort(cdist(queries, rows, metric, **for_scipy or given))[:, :5]
    assert_close(model.kneighbors(queries)[0], expected, 1e-10)
    assert model.kneighbors(rows[7:8])[0][0, 0] == 0
    assert model.effective_metric_ == metric
    key = next(key for key in given if key != "p")
    model.set_params(metric_params=given | {key: 2 * np.array(given[key])})
    with pytest.raises(NotFittedError, match="the metric has changed"):
        model.kneighbors()


def test_haversine_is_in_radians_as_scikit_learns_is(table, queries):
    places, asked = (rows[:, :2].clip(-1.5, 9) % [1.5, 6] for rows in (table, queries))
    kinds = (farout.NearestNeighbors, neighbors.NearestNeighbors)
    ours, theirs = (kind(metric="haversine").fit(places) for kind in kinds)
    assert_close(ours.kneighbors(asked)[0], theirs.kneighbors(asked)[0], atol=1e-12)


@pytest.mark.parametrize("name", ESTIMATORS)
def test_a_fit_that_fails_leaves_nothing_of_the_last(table, name):
    model = getattr(farout, name)().fit(table, table[:, 0] > 0)
    with pytest.raises(farout.DataError, match="haversine takes 2 columns"):
        model.set_params(metric="haversine").fit(table, table[:, 0] > 0)
    with pytest.raises(NotFittedError, match="not fitted"):
        answer(model, table)


@pytest.mark.parametrize("name", ESTIMATORS)
def test_small_queries_do_not_redo_the_set_up(table, queries, name):
    model = getattr(farout, name)().fit(table, table[:, 0] > 0)
    expected = answer(model, queries)
    table[:] = 0  # a search that read the rows again would now give other answers
    assert_equal(answer(model, queries), expected)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"contamination": 0.6}, "contamination"),
        ({"method": "mode"}, "method"),
        ({"metric": "precomputed"}, "metric must be one of"),
        ({"metric": "mahalanobis"}, "takes V or VI in metric_params"),
        ({"metric": "mahalanobis", "metric_params": {"V": np.ones((4, 4))}}, "positive definite"),
        ({"metric": "mahalanobis", "metric_params": {"VI": -np.eye(4)}}, "semidefinite"),
        ({"metric": "seuclidean", "metric_params": {"V": [1, 1, 1, 0]}}, "V must be positive"),
        ({"metric": "cosine", "metric_params": {"w": [1, 2, 3, 4]}}, "takes nothing"),
        ({"metric": len}, "metric"),
        ({"metric_params": {"w": [1, 2, 3]}}, r"shape of metric_params must be \(4,\)"),
        ({"metric_params": {"w": [1, 2, 3, -4]}}, "w must be 0 or more"),
        ({"metric_params": {"w": [1, 2, 3, np.nan]}}, "w must be finite"),
        ({"p": 0.5}, "p must"),
        ({"n_neighbors": 0}, "n_neighbors"),
        ({"n_neighbors": 300}, "only 300"),
        ({"n_jobs": 0}, "n_jobs"),
    ],
)
def test_what_cannot_be_honoured_is_refused(table, parameters, message):
    with pytest.raises(ValueError, match=message):
        farout.KNN(**parameters).fit(table)


def test_pickles_of_format_1_open():
    """The file must never be written again. Each was fitted to 0, 1, 3, 10, labelled a, a, b, b."""
    stored = pickle.loads(Path(__file__).with_name("format-1.pickle").read_bytes())
    knn, lof, nearest, classifier, outliers = stored
    assert knn.decision_scores_.tolist() == [1, 1, 2, 7]
    assert knn.predict([[2], [30]]).tolist() == [0, 1]
    assert_close(lof.decision_function([[2], [24]]), [1, 2])
    assert_equal(nearest.kneighbors([[4]]), [[[1, 3]], [[2, 1]]])
    assert classifier.predict([[1.5], [2.5]]).tolist() == ["a", "b"]
    assert outliers.to_pandas().to_dict("list") == {"rank": [1, 2], "row": [3, 2], "score": [7, 2]}
    assert clone(knn).get_params()["n_neighbors"] == 1


WITHOUT_SCIKIT_LEARN = """
import pickle, pydoc, sys, types
sys.modules.update(%s)
import farout
from farout import *
assert all(hasattr(farout, name) for name in dir(farout))
assert "farout[sklearn]" in pydoc.render_doc(farout)
print(detect([[0], [1], [9]], k=1, n=1).rows[0])
classes = [getattr(farout, name) for name in sys.argv[2:]]
for use in (*classes, lambda: pickle.load(open(sys.argv[1], "rb"))):
    try:
        use()
    except ImportError as error:
        print(error)
"""


@pytest.mark.parametrize(
    "modules",
    [
        "sklearn=None, scipy=None",
        "{'sklearn.base': types.ModuleType('sklearn.base')}, sklearn=types.ModuleType('sklearn')",
    ],
    ids=["absent", "too old"],
)
def test_without_scikit_learn_only_the_estimators_fail(python, modules):
    stored = Path(__file__).with_name("format-1.pickle")
    lines = python("-c", WITHOUT_SCIKIT_LEARN % modules, stored, *ESTIMATORS).splitlines()
    advice = "needs scikit-learn 1.6 or later: pip install 'farout[sklearn]'"
    assert lines == ["2", *(f"farout.{name} {advice}" for name in [*ESTIMATORS, "KNN"])]


def test_a_pickle_from_a_later_release_is_refused():
    state = farout.KNN().__getstate__()
    assert state["format"] == 1
    with pytest.raises(farout.DataError, match="upgrade farout"):
        farout.KNN().__setstate__(state | {"format": 2})
