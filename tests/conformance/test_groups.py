"""--by on every device, against a pandas loop over the groups with SciPy and scikit-learn."""

import functools

import numpy as np
import pandas as pd
import pytest
from scipy.spatial import cKDTree
from sklearn.neighbors import LocalOutlierFactor

import samples
from reference import LargeReference, Reference
from series_reference import SeriesReference

K = 4
SIZES = [4300, 700, 90, 17, 16, *[5] * 40, 4, 4, 1]  # all but the first are compared directly


def scattered(rng, sizes):
    return rng.permutation(np.repeat(np.arange(len(sizes)), sizes))


@functools.cache
def table_and_nearest():
    """The groups, in column 0, overlap. `nearest` has the scored rows' distances."""
    rng = np.random.default_rng(1)
    groups = scattered(rng, SIZES)
    table = np.c_[groups, samples.heavy_tails(rng, len(groups), 3).round(1)]
    parts = [
        pd.DataFrame(
            (LargeReference if len(part) > 1000 else Reference)(part.values[:, 1:], K).nearest,
            part.index,
        )
        for _, part in pd.DataFrame(table).groupby(0)
        if len(part) > K
    ]
    return table, pd.concat(parts).sort_index()


def budgets(backend):
    """With one thread the CPU takes the largest group in a round of the others."""
    return {"threads": 1}, backend.tight | {"threads": 3}


def test_one_ranking(backend):
    table, nearest = table_and_nearest()
    top = nearest[K - 1].sort_values(ascending=False, kind="stable")[:60]
    for budget in budgets(backend):
        answer = backend.run("detect", table, by=0, k=K, n=60, **budget)
        assert answer["row"].tolist() == top.index.tolist()
        assert answer["score"].tolist() == top.tolist()
        assert (answer.stats["groups"], answer.stats["unscored_groups"]) == (len(SIZES), 3)


def test_a_ranking_for_each_group(backend):
    table, nearest = table_and_nearest()
    scores = nearest.cumsum(axis=1)[K - 1]
    tops = [
        part.sort_values(ascending=False, kind="stable")[: -(-len(part) // 50)]
        for _, part in scores.groupby(table[scores.index, 0], sort=False)
    ]
    for budget in budgets(backend):
        options = {"by": 0, "per_group": "yes", "k": K, "score": "sum", "fraction": 0.02}
        answer = backend.run("detect", table, **options, **budget)
        assert answer["row"].tolist() == pd.concat(tops).index.tolist()
        assert answer["score"].tolist() == pd.concat(tops).tolist()
        assert answer["rank"].tolist() == [rank + 1 for top in tops for rank in range(len(top))]


def test_neighbors(backend):
    table, nearest = table_and_nearest()
    for budget in budgets(backend):
        answer = backend.run("neighbors", table, by=0, k=K, **budget)
        assert answer["row"].tolist() == nearest.index.repeat(K).tolist()
        assert answer["distance"].tobytes() == nearest.values.tobytes()
        assert (table[answer["row"], 0] == table[answer["neighbor"], 0]).all()


@functools.cache
def pairs_within(radius):
    """In the order of row, distance and neighbour."""
    table, parts = table_and_nearest()[0], []
    for rows in pd.DataFrame(table).groupby(0).indices.values():
        tree = cKDTree(table[rows, 1:])
        found = pd.DataFrame(tree.sparse_distance_matrix(tree, radius, output_type="ndarray"))
        parts.append(found.assign(i=rows[found.i], j=rows[found.j]))
    return pd.concat(parts).query("i != j").sort_values(["i", "v", "j"])


def test_within_a_radius(backend):
    table, pairs = table_and_nearest()[0], pairs_within(0.25)
    originals = pairs.query("j < i").drop_duplicates("i")
    for budget in budgets(backend):
        answer = backend.run("neighbors", table, by=0, radius=0.25, **budget)
        assert answer["row"].tolist() == pairs.i.tolist()
        assert answer["neighbor"].tolist() == pairs.j.tolist()
        answer = backend.run("duplicates", table, by=0, radius=0.25, **budget)
        assert answer["row"].tolist() == originals.i.tolist()
        assert answer["original"].tolist() == originals.j.tolist()


@functools.cache
def new_rows_and_factors():
    """Group 1 is only in the reference, 2 is too small there, and 4 is new."""
    rng = np.random.default_rng(2)
    known, new = (
        np.c_[groups, rng.normal(size=(len(groups), 2)) * (1 + groups[:, None] * [10, 0])]
        for groups in (scattered(rng, [4200, 30, K, 50]), scattered(rng, [100, 0, 9, 40, 3]))
    )
    factors = np.full(len(new), np.nan)
    for group in 0, 3:
        own, rows = known[known[:, 0] == group, 1:], new[:, 0] == group
        centre, spread = own.mean(0), own.std(0)
        model = LocalOutlierFactor(K, novelty=True).fit((own - centre) / spread)
        factors[rows] = -model.score_samples((new[rows, 1:] - centre) / spread)
    return known, new, factors


def test_new_rows_in_groups_with_their_own_scaling(backend):
    known, new, factors = new_rows_and_factors()
    options = {"by": 0, "per_group": "yes", "scale": "zscore", "k": K, "score": "lof"}
    answer = backend.run("score", new, against=known, **options)
    assert answer["row"].tolist() == np.flatnonzero(~np.isnan(factors)).tolist()
    np.testing.assert_allclose(answer["score"], factors[answer["row"]], rtol=1e-9)


@functools.cache
def fleet_and_discords():
    rng = np.random.default_rng(3)
    groups = scattered(rng, [900, 300, 60, 12])
    table = np.c_[groups, rng.normal(size=len(groups))]
    table[rng.choice(np.flatnonzero(groups < 2), 5), 1] = np.nan
    discords = []
    for group in range(3):
        rows = np.flatnonzero(groups == group)
        starts, scores = SeriesReference(table[rows, 1], 1, window=8).outliers(k=1, n=25)
        discords.append(pd.Series(scores, rows[starts]))
    return table, pd.concat(discords).sort_index().sort_values(ascending=False, kind="stable")[:25]


def test_each_group_is_a_series(backend):
    """Under so small a budget even a short series goes to the device."""
    table, discords = fleet_and_discords()
    budget = backend.snug | {"threads": 4}
    answer = backend.run("detect", table, by=0, window=8, k=1, n=25, **budget)
    assert answer["row"].tolist() == discords.index.tolist()
    assert answer["score"].tolist() == discords.tolist()
    assert answer.stats["unscored_groups"] == 1


@pytest.mark.parametrize("metric", ["manhattan", "chebyshev", "minkowski:3", "hamming", "angle"])
def test_small_groups_in_every_metric(library, metric):
    table = table_and_nearest()[0] + 0.05
    table = table[table[:, 0] > 2]
    options = {"by": 0, "k": K, "metric": metric, "fraction": 1, "device": "cpu"}
    answer = library.detect(table, **options)
    brute = library.detect(table, algorithm="brute", **options)
    assert len(answer.rows) == sum(SIZES[2:-3])
    assert answer.rows.tolist() == brute.rows.tolist()
    assert answer.scores.tolist() == brute.scores.tolist()
