"""Duplicates, and the neighbours within a radius, compared with SciPy."""

import functools

import numpy as np
import pytest
from scipy.spatial import cKDTree

import samples
from binding import FaroutError, Status
from graph import assert_same
from reference import originals, within
from samples import column
from unfused import cdist

pytestmark = pytest.mark.both_filters

NAMES = {
    "duplicates": ("row", "original", "distance"),
    "neighbors": ("row", "neighbor", "distance", "rank"),
}
both_ways = pytest.mark.parametrize("foreign", [False, True], ids=["itself", "against"])


def with_copies(rng, table):
    table[rng.integers(len(table), size=len(table) // 8)] = table[3]
    table[rng.integers(len(table), size=len(table) // 8)] = table[: len(table) // 8]
    return table


class Pairs:
    """A table with every distance, to its own rows or to those of a second table."""

    def __init__(self, table, foreign, measure=cdist, **metric):
        self.table, others = (table[1::3], table[::2]) if foreign else (table, table)
        self.options = {"against": others} if foreign else {}
        self.distances = measure(self.table.astype(float), others.astype(float), **metric)
        if not foreign:
            np.fill_diagonal(self.distances, np.nan)

    @functools.cached_property
    def positive(self):
        return np.sort(self.distances[self.distances > 0])

    def radius(self, pairs_a_row):
        """A distance that occurs, so that the boundary is tested."""
        return float(self.positive[int(pairs_a_row * len(self.table))])

    @functools.cache  # noqa: B019
    def expected(self, function, radius, k=None):
        if function == "duplicates":
            return originals(self.distances, radius, bool(self.options))
        return within(self.distances, radius, k)

    def check(self, backend, function, radius, **options):
        answer = run(backend, function, self.table, radius=radius, **self.options, **options)
        expected = self.expected(function, radius, options.get("k"))
        for name, values in zip(NAMES[function], expected, strict=True):
            np.testing.assert_array_equal(answer[name], values, name)
        return answer


def run(backend, function, table, **options):
    """Equal rows are found without a device."""
    answer = backend.library.run(function, table, device=backend.device, **options)
    return answer if answer.stats["algorithm"] == "hash" else backend.confirm(answer)


@functools.cache
def small(kind, foreign):
    rng = np.random.default_rng(samples.KINDS.index(kind))
    table = with_copies(rng, kind(rng, 400, int(rng.integers(2, 20))))
    return Pairs(table.astype(np.float32) if rng.random() < 0.5 else table, foreign)


@both_ways
@pytest.mark.parametrize("kind", [samples.normal, samples.ties, samples.heavy_tails])
def test_small_tables(backend, kind, foreign):
    pairs = small(kind, foreign)
    for radius in 0, pairs.radius(1), np.nextafter(pairs.radius(20), 0):
        pairs.check(backend, "duplicates", radius)
    pairs.check(backend, "duplicates", 1e300)
    pairs.check(backend, "neighbors", pairs.radius(3))
    pairs.check(backend, "neighbors", pairs.radius(3), k=2)


@functools.cache
def measured(metric):
    """The radius lies between two distances, which SciPy gives only to rounding."""
    rng = np.random.default_rng(4)
    table = with_copies(
        rng, (samples.sparse if metric == "hamming" else samples.normal)(rng, 200, 9)
    )
    name, _, p = metric.replace("manhattan", "cityblock").replace("angle", "cosine").partition(":")
    pairs = Pairs(table, False, metric=name, **({"p": float(p)} if p else {}))
    pairs.distances[(table[:, None] == table).all(2) & ~np.isnan(pairs.distances)] = 0
    if metric == "angle":
        pairs.distances = np.arccos(1 - pairs.distances)
    return pairs, np.nanquantile(pairs.distances, 0.05) * (1 + 1e-9)


@pytest.mark.parametrize(
    "metric",
    ["manhattan", "chebyshev", "minkowski:3.5", "hamming", "cosine", "correlation", "angle"],
)
def test_every_metric(backend, metric):
    pairs, radius = measured(metric)
    for function, names in NAMES.items():
        answer = run(backend, function, pairs.table, radius=radius, metric=metric)
        for name, values in zip(names, pairs.expected(function, radius), strict=True):
            np.testing.assert_allclose(answer[name], values, rtol=1e-11, err_msg=name)


@functools.cache
def large(rows, foreign):
    """With the pairs that a k-d tree finds."""
    rng = np.random.default_rng(2)
    table = samples.sheet(rng, rows, 12)
    table[rng.integers(rows, size=rows // 8)] = table[: rows // 8]
    queries, others = (table[: rows // 4], table[rows // 16 :]) if foreign else (table, table)
    tree = cKDTree(others)
    radius = float(np.median(tree.query(queries[::100], 4)[0][:, -1])) * (1 + 1e-9)
    pairs = cKDTree(queries).sparse_distance_matrix(tree, radius, output_type="ndarray")
    pairs = np.sort(pairs[foreign | (pairs["i"] != pairs["j"])], order=["i", "v", "j"])
    return queries, {"radius": radius} | ({"against": others} if foreign else {}), pairs


@both_ways
def test_several_blocks(backend, foreign):
    rows = 8000 if backend.is_cpu else 150_000 if backend.is_gpu else 16_000
    table, options, pairs = large(rows, foreign)
    earlier = pairs[foreign | (pairs["j"] < pairs["i"])]
    nearest = earlier[np.unique(earlier["i"], return_index=True)[1]]
    for function, expected in ("neighbors", pairs), ("duplicates", nearest):
        answer = run(backend, function, table, **options, **backend.tight)
        assert answer.stats["blocks"] > 1
        for name, field in zip(NAMES[function], "ijv", strict=False):
            np.testing.assert_allclose(answer[name], expected[field], rtol=1e-14, err_msg=name)


def test_more_neighbours_than_the_budget_has_room_for(backend):
    line = np.random.default_rng(6).permutation(3000).astype(float)[:, None]
    new = column(-5000, 0, 1500, 2999.5)
    answer = run(backend, "neighbors", new, radius=1400, against=line, **backend.tight)
    for name, values in zip(NAMES["neighbors"], within(cdist(new, line), 1400), strict=True):
        np.testing.assert_array_equal(answer[name], values, name)


def cdist_up_to_1(a, b):
    """A product of matrices shows which rows need cdist."""
    near = (a * a).sum(1)[:, None] + (b * b).sum(1) - 2 * a @ b.T < 1
    distances = np.full(near.shape, np.inf)
    for row in np.flatnonzero(near.sum(1) > (a.shape == b.shape)):
        distances[row, near[row]] = cdist(a[[row]], b[near[row]])
    return distances


@functools.cache
def wide(foreign):
    """Like embeddings, with copies, near copies, and enough rows for a prefix."""
    rng = np.random.default_rng(7)
    table = rng.normal(size=(4200, 128)) * 0.97 ** np.arange(128)
    table[3000:3400] = table[:400] + rng.normal(size=(400, 128)) * rng.uniform(0, 0.1, (400, 1))
    table[200:260] = table[199] + 1e-5 * rng.normal(size=(60, 128))
    table[100:140] = table[4000]
    return Pairs(table.astype(np.float32), foreign, cdist_up_to_1)


@pytest.mark.native
@both_ways
def test_wide_rows(backend, foreign):
    pairs = wide(foreign)
    assert "int8" in pairs.check(backend, "duplicates", 0.7).stats["device"]
    pairs.check(backend, "neighbors", 0.7)


@pytest.mark.cpu_only
@pytest.mark.parametrize("memory", ["4M", "1G"])
def test_the_cpu_filters_by_the_first_components(backend, memory):
    stats = wide(False).check(backend, "duplicates", 0.7, threads=1, memory=memory).stats
    assert (stats["blocks"] > 1) == (memory == "4M")
    assert "64 components" in stats["device"] or "amx" in stats["device"]
    assert stats["pairs"] < 0.7 * 4200**2


def test_copies_are_never_compared(backend):
    table = np.full((30_000, 3), 14.62)
    table[[0, 20_000]] = [[0, 0, 0], [14.62, 14.62, 15.62]]
    for options, first in ({}, 2), ({"against": table[1:]}, 1):
        answer = run(backend, "duplicates", table, radius=2, **options, **backend.tight)
        assert answer["row"].tolist() == list(range(first, 30_000))
        assert np.bincount(answer["original"]).max() >= 29_998
        assert answer.stats["pairs"] < 1000


def test_copies_share_the_original_of_the_first(backend):
    answer = run(backend, "duplicates", column(5, 1, 9, *[1] * 40), radius=2, against=column(2, 0))
    assert answer["row"].tolist() == [1, *range(3, 43)]
    assert set(zip(answer["original"], answer["distance"], strict=True)) == {(0, 1)}


def test_unequal_rows_at_distance_0(backend):
    assert run(backend, "duplicates", column(0.0, 5e-324, -0.0))["row"].tolist() == [2]
    directions = np.array([[1, 1e-200], [1, 2e-200], [2, 4e-200], [1, 1]])
    for radius in 0, 0.1:
        answer = run(backend, "duplicates", directions, metric="cosine", radius=radius)
        assert (answer["row"].tolist(), answer["original"].tolist()) == ([1, 2], [0, 0])


def test_a_single_row(backend):
    for function in NAMES:
        assert len(run(backend, function, column(1), radius=1)["row"]) == 0
        assert len(run(backend, function, column(1), radius=1, against=column(2))["row"]) == 1


@pytest.mark.parametrize("gaps", [3, 300])
def test_gaps_and_a_shuffled_store(backend, farout, tmp_path, gaps):
    pairs = small(samples.normal, False)
    kept = np.sort(np.random.default_rng(8).permutation(400 + 2 * gaps)[:400])
    table = np.full((400 + 2 * gaps, pairs.table.shape[1]), np.nan)
    table[kept] = pairs.table
    np.save(tmp_path / "table.npy", table)
    words = "--shuffle", 1, "--max-missing", 1, "-o", tmp_path / "table.farout"
    farout("prepare", tmp_path / "table.npy", *words)
    for function, names in NAMES.items():
        expected = pairs.check(backend, function, pairs.radius(2))
        for name in names[:2]:
            expected.columns[name] = kept[expected[name]]
        for source in table, tmp_path / "table.farout":
            answer = run(backend, function, source, radius=pairs.radius(2), max_missing=1)
            assert_same(answer, expected)


def test_the_limit_on_pairs_is_exact(backend):
    pairs = small(samples.normal, False)
    count = len(pairs.expected("neighbors", pairs.radius(3))[0])
    pairs.check(backend, "neighbors", pairs.radius(3), max_pairs=count)
    with pytest.raises(FaroutError, match="would give at least") as failure:
        pairs.check(backend, "neighbors", pairs.radius(3), max_pairs=count - 1)
    assert failure.value.status == Status.DATA
