"""Subspace clusters, by both methods, against an enumeration of every set of rows."""

import itertools
import json
import math
from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import pytest

from binding import Columns, FaroutError, Status
from unfused import cdist

METHODS = ["pairs", "signatures"]


@dataclass
class Found:
    clusters: list
    stats: dict


def enumerate_units(table, epsilon, tau=3, min_dims=2):
    """The groups, the units of all columns, and those that are kept."""
    units = np.array(list(itertools.combinations(range(len(table)), tau + 1)))
    with np.errstate(over="ignore"):
        dense = np.array([np.ptp(column[units], axis=1) < epsilon for column in table.T]).T
    kept = dense.sum(axis=1) >= min_dims
    groups = defaultdict(set)
    for unit, columns in zip(units[kept].tolist(), dense[kept], strict=True):
        groups[tuple(np.flatnonzero(columns).tolist())].update(unit)
    listed = sorted((list(dims), sorted(rows)) for dims, rows in groups.items())
    return listed, dense.sum(), kept.sum()


def divide(table, groups, radius_of, tau=3):
    dbscan = pytest.importorskip("sklearn.cluster").DBSCAN
    clusters = []
    for dims, rows in groups:
        points = table[np.ix_(rows, dims)]
        model = dbscan(radius_of(dims), min_samples=tau + 1, metric="precomputed")
        labels = model.fit_predict(cdist(points, points))
        clusters += [(dims, np.array(rows)[labels == i].tolist()) for i in range(labels.max() + 1)]
    return sorted(clusters)


@pytest.fixture
def subspaces(backend, tmp_path):
    library, path = backend.library, tmp_path / "clusters.jsonl"

    def run(table, **options):
        with library.result(table, "subspaces", device=backend.device, **options) as result:
            library.call("result_save", result, bytes(path))
            stats = json.loads(library.c.farout_result_stats(result))
        backend.confirm(Columns({}, stats, []))
        lines = map(json.loads, path.read_text().splitlines())
        return Found([(line["dims"], line["rows"]) for line in lines], stats)

    return run


def check(subspaces, table, methods=METHODS, **settings):
    groups, units, kept = enumerate_units(table.astype(np.float64), **settings)
    for method in methods:
        found = subspaces(table, method=method, no_dbscan="yes", **settings)
        assert found.clusters == groups, (method, table.shape, settings)
        assert (found.stats["units"], found.stats["kept_units"]) == (units, kept)
        assert found.stats["algorithm"] == method
    return kept


def random_table(random, rows, columns):
    """Each column is smooth, tied, tied at the very width of a window, or constant."""
    kinds = [
        lambda: random.random(rows),
        lambda: random.normal(0, 0.3, rows),
        lambda: random.integers(0, 3, rows),
        lambda: random.integers(-4, 4, rows) * 0.125,
        lambda: random.choice([-0.0, 0.0, 1.0], rows, p=[0.45, 0.45, 0.1]),
        lambda: np.full(rows, 7.0),
    ]
    chosen = random.choice(len(kinds), columns, p=[0.3, 0.2, 0.2, 0.15, 0.1, 0.05])
    table = np.column_stack([kinds[kind]() for kind in chosen]).astype(np.float64)
    table[random.integers(rows, size=2)] = table[random.integers(rows)]
    return table


@pytest.mark.parametrize(("tau", "rows"), [(1, 40), (2, 26), (3, 19), (4, 15), (6, 13)])
def test_equals_the_enumeration(subspaces, tau, rows):
    random, kept = np.random.default_rng(tau), 0
    for columns, min_dims in (1, 1), (5, 1), (5, 2), (9, 3), (12, 5), (100, 20):
        table = random_table(random, rows, columns)
        kept += check(subspaces, table, epsilon=0.25, tau=tau, min_dims=min_dims) > 0
    assert kept >= 4


@pytest.mark.parametrize("columns", [32, 33, 64, 300])
def test_pairs_that_fill_their_masks(subspaces, columns):
    """Also more columns than a signature's count can hold."""
    table = np.zeros((8, columns), np.float32)
    table[np.arange(4, 8), [0, 31, columns - 1, columns - 1]] = 1
    assert check(subspaces, table, epsilon=0.5, min_dims=columns - 1) > 1


def test_extreme_values(subspaces):
    column = [-1.7e308, -1.7e308, 0, 5e-324, 1e-323, 1e308, 1.7e308, 1.7e308]
    table = np.column_stack([column, column[::-1], column])
    for epsilon in 5e-324, 1e-323, 1.7e308:
        assert check(subspaces, table, epsilon=epsilon, tau=1) > 0
    assert subspaces(table, epsilon=1.7e308, tau=1).clusters


@pytest.mark.parametrize("method", METHODS)
def test_the_spread_must_be_below_epsilon(subspaces, method):
    table = np.array([[0, 0], [0, 0], [0, 0], [0.25, 0.25]])
    assert subspaces(table, epsilon=0.25, method=method).clusters == []
    wider = math.nextafter(0.25, 1)
    assert subspaces(table, epsilon=wider, method=method).clusters == [([0, 1], [0, 1, 2, 3])]


@pytest.mark.parametrize("method", METHODS)
def test_subspace_of_a_cluster(subspaces, method):
    table = np.array(
        [[0, 0, 0], [0.01, 0.01, 0.3], [0.02, 0.02, 0.6], [0.03, 0.03, 0.9], [1, 1, 1]]
    )
    assert subspaces(table, epsilon=0.1, method=method).clusters == [([0, 1], [0, 1, 2, 3])]


def test_dbscan_divides_each_group(subspaces):
    table = np.random.default_rng(5).random((30, 3))
    table[::3] = table[::3] * 0.4 + 2
    groups = enumerate_units(table, 0.25)[0]
    usual = divide(table, groups, lambda dims: 0.25 * math.sqrt(len(dims)))
    narrow = divide(table, groups, lambda _: 0.15)
    assert groups != usual != narrow
    assert subspaces(table, epsilon=0.25).clusters == usual
    assert subspaces(table, epsilon=0.25, dbscan_radius=0.15).clusters == narrow


def test_dbscan_divides_large_groups_of_different_widths(subspaces):
    random = np.random.default_rng(6)
    table = random.random((700, 5)) * 1e6
    table[:350, :2] = random.integers(0, 7, (350, 2)) * 3.0 + random.random((350, 2))
    table[350:, 2:] = random.integers(0, 20, (350, 1)) * 3.0 + random.random((350, 3))
    groups = subspaces(table, epsilon=1, no_dbscan="yes").clusters
    assert [dims for dims, rows in groups if len(rows) > 300] == [[0, 1], [2, 3, 4]]
    expected = divide(table, groups, lambda _: 0.4)
    for threads in 1, 4:  # with four, groups of this size count as small
        assert subspaces(table, epsilon=1, dbscan_radius=0.4, threads=threads).clusters == expected


def test_planted_clusters_are_found_in_their_columns(subspaces):
    random = np.random.default_rng(7)
    table, rows = random.random((600, 30)), random.permutation(600).reshape(-1, 25)
    planted = [([1, 7, 8, 20], rows[0]), ([1, 7, 8, 20], rows[1]), ([3, 7, 9, 11, 29], rows[2])]
    for dims, members in planted:
        table[np.ix_(members, dims)] = (
            random.random(len(dims)) + random.random((25, len(dims))) / 600
        )
    expected = sorted((dims, sorted(members.tolist())) for dims, members in planted)
    assert subspaces(table, epsilon=0.002, min_dims=3).clusters == expected


def test_methods_threads_and_budgets_agree(subspaces, backend):
    """Large enough for many batches and slices, and for finds that overflow their room."""
    table = np.random.default_rng(8).random((210, 30))
    table[:, :2] = table[:, :2].round(1)
    table[200:204] = table[0]
    roomy = subspaces(table, epsilon=0.05, min_dims=2, threads=1)
    assert roomy.stats["kept_units"] > 5000
    for options in {"threads": 3}, {"threads": 2, "memory": "2M", "device_memory": "512K"}:
        pairs, signatures = (
            subspaces(table, epsilon=0.05, method=method, **options) for method in METHODS
        )
        for found in pairs, signatures:
            assert found.clusters == roomy.clusters
            assert found.stats["kept_units"] == roomy.stats["kept_units"]
        assert pairs.stats["steps"] == roomy.stats["steps"]
    assert signatures.stats["blocks"] > 4
    assert backend.is_cpu or 0 < pairs.stats["peak_device_memory"] <= 512 << 10
    assert 0.7 < roomy.stats["estimated_steps"] / roomy.stats["steps"] < 1.4


def test_a_heavy_pair_outlasts_a_run(subspaces):
    """Rows 0 and 1 are close everywhere, so each column has its own units with them."""
    table = np.random.default_rng(9).random((500, 70))
    table[1] = table[0]
    pairs, signatures = (subspaces(table, epsilon=0.012, method=method) for method in METHODS)
    assert pairs.clusters == signatures.clusters
    assert sum(rows[:2] == [0, 1] for _, rows in pairs.clusters) > 10


def test_a_constant_column_costs_nothing(subspaces):
    table = np.random.default_rng(10).random((1000, 3))
    alone = subspaces(table, epsilon=0.002, min_dims=1, no_dbscan="yes")
    found = subspaces(np.insert(table, 3, 5, axis=1), epsilon=0.002, no_dbscan="yes")
    assert found.clusters == sorted(([*dims, 3], rows) for dims, rows in alone.clusters)
    assert found.stats["units"] == alone.stats["units"] + math.comb(1000, 4)
    assert found.stats["steps"] < 1e6


def test_tied_rows_are_taken_as_a_block(subspaces):
    found = subspaces(np.zeros((90, 2)), epsilon=1, tau=9)
    assert found.clusters == [([0, 1], list(range(90)))]
    assert found.stats["kept_units"] == math.comb(90, 10)


def test_too_little_device_memory(subspaces, backend):
    if backend.is_cpu:
        pytest.skip("the host has no memory of a device")
    with pytest.raises(FaroutError, match="raise --device-memory") as failure:
        subspaces(np.random.default_rng(11).random((1000, 20)), epsilon=1e-4, device_memory="64K")
    assert failure.value.status == Status.MEMORY
