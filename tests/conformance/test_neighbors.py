"""Every row's neighbours and scores, in one table or against another, compared with SciPy."""

import functools

import numpy as np
import pytest

import samples
from binding import FaroutError, Status
from graph import Graph, assert_same
from reference import SCORES
from samples import column

pytestmark = pytest.mark.both_filters

K = 7
STEPS = column(0, 1, 3, 10)


def scores(backend, table, **options):
    return backend.run("score", table, **options)["score"].tolist()


@functools.cache
def small(kind, foreign):
    rng = np.random.default_rng(samples.KINDS.index(kind))
    table = kind(rng, 1500, int(rng.integers(1, 20)))
    table = table.astype(np.float32) if rng.random() < 0.5 else table
    return Graph(table[1::3], K, table[::2]) if foreign else Graph(table, K)


def against(graph):
    return {} if graph.against is None else {"against": graph.against}


@pytest.mark.parametrize("foreign", [False, True], ids=["itself", "against"])
@pytest.mark.parametrize("kind", samples.KINDS)
def test_every_kind_of_table(backend, kind, foreign):
    graph = small(kind, foreign)
    for k in 1, K:
        graph.check(backend.run("neighbors", graph.table, k=k, **against(graph)), k)
    for k, score in zip((K, K, 4, 2), SCORES, strict=True):
        answer = backend.run("score", graph.table, k=k, score=score, **against(graph))
        assert answer["row"].tolist() == graph.rows.tolist()
        assert answer["score"].tobytes() == graph.scores(k, score).tobytes()


@pytest.mark.parametrize("kind", samples.KINDS)
def test_outliers_among_new_rows(backend, kind):
    graph = small(kind, True)
    for score in SCORES:
        options = {"k": K, "score": score, "against": graph.against}
        backend.check(graph, n=10, **options)
        backend.check(graph, min_score=graph.cutoff(n=40, **options), **options)
    backend.check(graph, k=2, fraction=1, against=graph.against)
    backend.check(graph, k=2, radius=graph.cutoff(k=2), against=graph.against)


def test_the_brute_algorithm_takes_a_reference(plain_cpu):
    graph = small(samples.ties, True)
    for table in graph.against.astype(np.float32), graph.against.astype(np.float64):
        plain_cpu.check(graph, k=K, score="mean", algorithm="brute", against=table)


def test_the_threshold_spares_most_new_rows(backend):
    table = samples.heavy_tails(np.random.default_rng(1), 8000, 8)
    answer = backend.check(new_rows(), k=K, n=5, against=table[:2000])
    assert answer.stats["candidates"] < 1000
    assert (answer.stats["rows"], answer.stats["reference_rows"]) == (6000, 2000)


@functools.cache
def new_rows():
    table = samples.heavy_tails(np.random.default_rng(1), 8000, 8)
    return Graph(table[2000:], K, table[:2000])


def sheet(rng, rows):
    return samples.sheet(rng, rows, 12)


def lattice(rng, rows):
    """Ties and duplicates, which lie in different blocks."""
    return np.repeat(samples.ties(rng, rows, 3), 4, axis=1)


@functools.cache
def large(maker, rows, foreign):
    """Brute force covers a sample of the rows."""
    table = maker(np.random.default_rng(2), rows + rows // 4 * foreign)
    new = table[rows:] if foreign else table
    sample = np.arange(0, len(new), len(new) // 100)
    return Graph(new, K, table[:rows] if foreign else None, sample)


def oversized(backend, maker, foreign=False):
    return large(maker, 8000 if backend.is_cpu else 150_000 if backend.is_gpu else 16_000, foreign)


@pytest.mark.parametrize("foreign", [False, True], ids=["itself", "against"])
@pytest.mark.parametrize(("maker", "threads"), [(sheet, 1), (lattice, 3)])
def test_several_blocks_and_a_spilled_result(backend, plain_cpu, maker, threads, foreign):
    graph = oversized(backend, maker, foreign)
    options = {"k": K, **against(graph)}
    limits = {"threads": threads, **backend.tight}
    answer = backend.run("neighbors", graph.table, **options, **limits)
    assert answer.stats["blocks"] > 1
    assert answer.stats["passes"] > 1
    assert answer.stats["spilled_bytes"] > 0
    graph.check(answer, K)
    assert_same(answer, plain_cpu.run("neighbors", graph.table, **options))

    means = np.cumsum(answer["distance"].reshape(-1, K), axis=1)[:, -1] / K
    assert scores(backend, graph.table, score="mean", **options, **limits) == means.tolist()
    top = backend.detect(graph.table, score="mean", n=20, **options, **limits)
    assert top.rows.tolist() == np.argsort(-means, kind="stable")[:20].tolist()
    assert top.scores.tolist() == means[top.rows].tolist()


def test_a_result_that_takes_several_merges(backend):
    table = samples.normal(np.random.default_rng(3), 1200, 2)
    k = 1199 if backend.is_gpu else 250
    answer = backend.run("neighbors", table, k=k, **backend.tight)
    assert answer.stats["spilled_bytes"] > 16 * k * len(table) * (3 - backend.is_gpu)
    Graph(table, k).check(answer, k)


@pytest.mark.parametrize("budget", ["tight", "default"])
def test_dropped_rows_keep_the_numbers_of_the_others(backend, plain_cpu, budget):
    """The last gap is met with the search under way."""
    table = oversized(backend, sheet).table
    kept = np.delete(np.arange(len(table) + 3), [5, 6, len(table) - 100])
    gapped = np.full((len(table) + 3, table.shape[1]), np.nan)
    gapped[kept] = table
    expected = plain_cpu.run("neighbors", table, k=3)
    for name in "row", "neighbor":
        expected.columns[name] = kept[expected[name]]
    assert_same(backend.run("neighbors", gapped, k=3, **getattr(backend, budget, {})), expected)


@pytest.mark.parametrize("function", ["neighbors", "score"])
def test_a_shuffled_store_gives_the_order_of_the_rows(backend, farout, tmp_path, function):
    table = small(samples.ties, False).table.copy()
    table[[3, 700]] = np.nan
    np.save(tmp_path / "table.npy", table)
    farout("prepare", tmp_path / "table.npy", "--shuffle", 1, "-o", tmp_path / "table.farout")
    stored = backend.run(function, tmp_path / "table.farout", k=K)
    assert_same(stored, backend.run(function, table, k=K))


METRICS = {
    "manhattan": {"metric": "cityblock"},
    "chebyshev": {"metric": "chebyshev"},
    "minkowski:3.5": {"metric": "minkowski", "p": 3.5},
    "hamming": {"metric": "hamming"},
    "cosine": {"metric": "cosine"},
    "correlation": {"metric": "correlation"},
    "angle": {"metric": "cosine"},
}


@functools.cache
def measured(metric, foreign):
    maker = samples.sparse if metric == "hamming" else samples.normal
    table = maker(np.random.default_rng(4), 900, 9)
    parts = (table[:300], K, table[300:]) if foreign else (table, K)
    return Graph(*parts, **METRICS[metric])


@pytest.mark.parametrize("foreign", [False, True], ids=["itself", "against"])
@pytest.mark.parametrize("metric", METRICS)
def test_every_metric(backend, plain_cpu, monkeypatch, metric, foreign):
    graph = measured(metric, foreign)
    options = {"k": K, "metric": metric, **against(graph)}
    answer = backend.run("neighbors", graph.table, **options)
    expected = np.arccos(1 - graph.nearest) if metric == "angle" else graph.nearest
    np.testing.assert_array_equal(answer["neighbor"], graph.neighbors.ravel())
    np.testing.assert_allclose(answer["distance"], expected.ravel(), rtol=1e-12)
    monkeypatch.setenv("FAROUT_ISA", "scalar")
    assert_same(answer, plain_cpu.run("neighbors", graph.table, threads=1, **options))


def test_a_row_is_its_own_neighbour_only_in_another_table(backend):
    assert scores(backend, STEPS, k=1) == [1, 1, 2, 7]
    assert scores(backend, STEPS, k=1, against=STEPS) == [0, 0, 0, 0]


def test_ties_and_duplicates_go_to_the_lowest_rows(backend):
    assert backend.run("neighbors", column(0), k=1, against=column(-1, 1))["neighbor"] == [0]
    answer = backend.run("neighbors", column(0, 0, 0, 1, 10), k=2)
    assert answer["neighbor"].tolist() == [1, 2, 0, 2, 0, 1, 0, 1, 3, 0]
    assert scores(backend, column(0, 0, 0, 1, 10), k=2) == [0, 0, 0, 1, 10]


@pytest.mark.cells_only
def test_all_rows_equal(backend):
    answer = backend.run("neighbors", np.full((100_000, 3), 14.62), k=2)
    assert answer["neighbor"].tolist() == [1, 2, 0, 2] + [0, 1] * 99_998
    assert not answer["distance"].any()


def test_offsets_and_extreme_scales(backend):
    assert scores(backend, (STEPS + 1e6).astype(np.float32), k=1) == [1, 1, 2, 7]
    for scale in 1e30, 1e-30, 1e200, 1e-200:
        found = backend.run("neighbors", STEPS * scale, k=1)["distance"]
        np.testing.assert_allclose(found, np.multiply([1, 1, 2, 7], scale), 1e-15)
    answer = backend.run("neighbors", column(-1.5e308, 1.5e308, 1.5e308), k=2)
    assert answer["neighbor"].tolist() == [1, 2, 2, 0, 1, 0]
    assert answer["distance"].tolist() == [np.inf, np.inf, 0, np.inf, 0, np.inf]


def test_new_rows_far_outside_the_reference(backend):
    rng = np.random.default_rng(5)
    new = samples.normal(rng, 60, 4) * 10.0 ** rng.integers(-40, 100, (60, 1))
    graph = Graph(new, K, samples.normal(rng, 1000, 4).astype(np.float32))
    graph.check(backend.run("neighbors", new, k=K, against=graph.against), K)


def test_a_new_value_in_a_constant_column(backend):
    reference = np.array([[0.0, 5], [2, 5]])
    assert scores(backend, np.array([[0.0, 105]]), k=1, scale="zscore", against=reference) == [100]


@pytest.mark.parametrize("function", ["neighbors", "score", "detect"])
def test_the_limits_of_k(backend, function):
    assert len(backend.run(function, column(2), k=4, against=STEPS)["row"]) > 0
    for table, options, complaint in [
        (STEPS, {"k": 4}, "only 4 usable rows; k must be below"),
        (column(2), {"k": 5, "against": STEPS}, "only 4 usable rows; k must not exceed"),
        (column(), {}, "no rows"),
        (column(), {"k": 1, "against": STEPS}, "no rows"),
    ]:
        with pytest.raises(FaroutError, match=complaint) as failure:
            backend.run(function, table, **options)
        assert failure.value.status == Status.DATA


def test_a_large_k(backend):
    found = scores(backend, column(0, 2500, 4999), k=3001, against=column(*range(5000)))
    assert found == [3000, 1500, 3000]


@pytest.mark.parametrize("rows", [255, 256, 257])
def test_tile_edges(backend, rows):
    graph = Graph(column(*range(rows)), 32)
    graph.check(backend.run("neighbors", graph.table, k=32), 32)
