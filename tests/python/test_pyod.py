"""KNN and LOF where PyOD expects its own detectors. tests/ecosystem has those that need more."""

import numpy as np
import pytest

import farout
from pyod_ensembles import assert_same_ensembles

assert_close = np.testing.assert_allclose

ENSEMBLES = {
    "feature_bagging": lambda pyod, knn, lof: pyod.FeatureBagging(
        lof(), 3, random_state=0, estimator_params={"n_neighbors": 7}
    ),
    "lscp": lambda pyod, knn, lof: pyod.LSCP([knn(), lof(), lof(5)], n_bins=3, random_state=0),
    "ts_od": lambda pyod, knn, lof: pyod.TimeSeriesOD(lof(), window_size=4),
    "embedding": lambda pyod, knn, lof: pyod.EmbeddingOD(np.tanh, knn()),
}


@pytest.mark.parametrize("name", ENSEMBLES)
def test_ensembles_match_those_of_pyods_detectors(name):
    if name == "feature_bagging":
        pytest.importorskip("combo")
    module = pytest.importorskip(f"pyod.models.{name}")
    assert_same_ensembles(lambda *classes: ENSEMBLES[name](module, *classes))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["KNN", "LOF"])
def test_the_other_methods_match_pyods(table, name):
    original = getattr(pytest.importorskip(f"pyod.models.{name.lower()}"), name)
    ours, theirs = getattr(farout, name)().fit(table), original().fit(table)
    assert {one for one in dir(original) if not one.startswith("_")} <= set(dir(ours))
    queries = 1.5 * table[:80]
    for tolerance in (4, 32):
        found, expected = (
            one.predict_with_rejection(queries, tolerance, True, c_fp=2) for one in (ours, theirs)
        )
        assert {-2, 0} <= set(found[0])
        assert found[0].tolist() == expected[0].tolist()
        assert_close(found[1], expected[1])
    assert_close(ours._predict_rank(queries), theirs._predict_rank(queries))
    labels = np.abs(table).max(axis=1) > 2
    assert ours.fit_predict_score(table, labels) == theirs.fit_predict_score(table, labels)


LATE_IMPORT = """
import sys, farout
detector = farout.KNN(n_neighbors=1).fit([[0], [1], [2], [9]])
print(*detector.predict_with_rejection([[1]], T=1), "pyod" in sys.modules)
sys.modules["pyod"] = None
try:
    detector.compute_rejection_stats()
except ImportError as error:
    print(error)
del sys.modules["pyod"]
from pyod.models.base import BaseDetector
print(isinstance(detector, BaseDetector), isinstance(farout.NearestNeighbors(), BaseDetector))
"""


def test_pyod_is_not_imported_and_may_come_later(python):
    pytest.importorskip("pyod")
    assert python("-c", LATE_IMPORT).splitlines() == [
        "0 False",
        "compute_rejection_stats needs PyOD: pip install pyod",
        "True False",
    ]
