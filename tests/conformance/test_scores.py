"""The local outlier factor against scikit-learn, and PyOD's published accuracy."""

import math

import numpy as np
import pandas as pd
import pytest
from scipy.io import loadmat
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import LocalOutlierFactor

import samples
from binding import FaroutError, Status
from graph import assert_same
from samples import column

pytestmark = pytest.mark.both_filters


def lof(backend, table, **options):
    return backend.run("score", table, score="lof", **options)


def model(k, **options):
    """A tree takes differences, where the default for many columns would take dot products."""
    return LocalOutlierFactor(k, algorithm="kd_tree", **options)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
@pytest.mark.parametrize(("kind", "k"), [(samples.clusters, 20), (samples.heavy_tails, 1)])
def test_lof(backend, kind, k, metric):
    table = kind(np.random.default_rng(1), 1200, 5)
    old, new = table[:800], table[800:]
    fitted = model(k, metric=metric, novelty=True).fit(old)
    answer = lof(backend, old, k=k, metric=metric)
    np.testing.assert_allclose(answer["score"], -fitted.negative_outlier_factor_, rtol=1e-13)
    assert not any("lof" in notice for notice in answer.notices)
    answer = lof(backend, new, k=k, metric=metric, against=old)
    np.testing.assert_allclose(answer["score"], -fitted.score_samples(new), rtol=1e-13)


@pytest.mark.parametrize("foreign", [False, True], ids=["itself", "against"])
def test_detect_gives_the_top_of_the_factors(backend, foreign):
    table = samples.ties(np.random.default_rng(3), 700, 6)
    table[::50] = np.nan
    options = {"k": 4} | ({"against": table[:300] + 0.5} if foreign else {})
    factors = lof(backend, table, **options)
    order = np.argsort(-factors["score"], kind="stable")
    limit = factors["score"][order[30]]
    cuts = [({"n": 300}, 300), ({"min_score": limit}, (factors["score"] > limit).sum())]
    for cut, count in cuts:
        top = backend.detect(table, score="lof", **cut, **options)
        assert top.rows.tolist() == factors["row"][order[:count]].tolist()
        assert top.scores.tobytes() == factors["score"][order[:count]].tobytes()


def test_lof_of_duplicates(backend):
    answer = lof(backend, column(0, 0, 0, 1, 10), k=2)
    np.testing.assert_allclose(answer["score"], [1, 1, 1, 1e10, 4.75e10], rtol=1e-9)
    assert any("2 rows" in notice and "duplicates" in notice for notice in answer.notices)


def test_lof_refuses_distances_that_overflow(backend):
    with pytest.raises(FaroutError, match="too large for lof") as failure:
        lof(backend, column(-1.5e308, 1.5e308, 1.4e308), k=1)
    assert failure.value.status == Status.DATA


@pytest.mark.parametrize("foreign", [False, True], ids=["itself", "against"])
def test_lof_beyond_the_budget_and_with_dropped_rows(backend, plain_cpu, foreign):
    """The neighbours' densities alone are more than a join can hold at once."""
    table = samples.normal(np.random.default_rng(2), 200_000 if backend.is_gpu else 16_000, 2)
    table[::41] = np.nan
    new = table[1:3000] + 0.01 if foreign else table
    options = {"k": 3} | ({"against": table} if foreign else {})
    answer = lof(backend, new, **options, **backend.tight)
    assert answer.stats["spilled_bytes"] > 0
    assert_same(answer, lof(plain_cpu, new, threads=1, **options))

    kept = np.flatnonzero(~np.isnan(new[:, 0]))
    fitted = model(3, novelty=True).fit(table[~np.isnan(table[:, 0])])
    expected = fitted.score_samples(new[kept]) if foreign else fitted.negative_outlier_factor_
    assert answer["row"].tolist() == kept.tolist()
    np.testing.assert_allclose(answer["score"], -expected, rtol=1e-13)


def test_the_knn_column_of_pyods_table(library, shared_data):
    """Ten splits of each of 17 labelled sets, scored by the 5th nearest training row."""
    folder = shared_data / "outlier" / "odds"
    published = pd.read_csv(folder / "pyod_roc.csv", index_col=0)["KNN"]
    found = {}
    for name in published.index:
        data = loadmat(folder / f"{name}.mat")
        table, labels = data["X"].astype(np.float64), data["y"].ravel()
        areas = []
        for trial in range(10):
            order = np.random.RandomState(trial).permutation(len(table))
            test, train = np.split(order, [math.ceil(0.4 * len(table))])
            answer = library.run("score", table[test], k=5, scale="zscore", against=table[train])
            areas.append(roc_auc_score(labels[test], answer["score"]))
        found[name] = areas
    assert len(found) == 17
    assert {name: round(np.mean(areas), 4) for name, areas in found.items()} == published.to_dict()
