"""Huge values and tied distances, which must change no answer and cost little more work."""

import functools

import numpy as np
import pytest

from graph import Graph

FILL = 9.96921e36
K = 5


def with_cells_of(value, count, rows=6000, columns=6):
    """A table on a plane, where cells spare most pairs, and the rows that were given the value."""
    rng = np.random.default_rng(1)
    table = rng.random((rows, 2)) @ rng.standard_normal((2, columns))
    changed = np.sort(rng.choice(rows, count, replace=False))
    table[changed, rng.integers(columns, size=count)] = value
    return table, changed


@functools.cache
def graph_with(value, metric):
    """Some columns have the value more than K times, and some less."""
    table, changed = with_cells_of(value, 30, rows=3000)
    return Graph(table, K, rows=np.union1d(changed, np.arange(0, 3000, 50)), metric=metric)


@pytest.mark.parametrize(
    ("value", "metric"),
    [(value, "euclidean") for value in (-9999, 1e8, 1e13, 3e15, 1e17, FILL)]
    + [(1e16, "cityblock"), (FILL, "cityblock"), (1e16, "chebyshev")],
)
def test_rows_with_a_huge_value_have_their_true_neighbours(backend, value, metric):
    graph = graph_with(value, metric)
    options = {"k": K, "metric": metric.replace("cityblock", "manhattan"), "threads": 2}
    graph.check(backend.run("neighbors", graph.table, **options), K)
    scores = np.array(backend.scores(graph.table, **options))
    assert scores[graph.rows].tobytes() == graph.nearest[:, -1].tobytes()


@functools.cache
def by_brute_force(library, value):
    table = with_cells_of(value, 30, rows=1000)[0]
    table[::100] *= -1
    table[::250, :2] = value
    return table, library.detect(table, k=K, n=100, algorithm="brute", device="cpu")


@pytest.mark.parametrize("value", [1e154, 1e300, 1e305, np.finfo(float).max])
def test_values_whose_squares_or_differences_overflow(backend, library, value):
    table, expected = by_brute_force(library, value)
    answer = backend.detect(table, k=K, n=100)
    assert answer.rows.tolist() == expected.rows.tolist()
    assert answer.scores.tobytes() == expected.scores.tobytes()


@pytest.mark.parametrize("value", [-9999, FILL])
def test_huge_values_leave_the_other_rows_their_cells(backend, value):
    rows = 200_000 if backend.is_gpu else 12_000
    queries = with_cells_of(0, 0, rows)[0][:200]
    plain, spoilt = (
        backend.run("score", queries, against=with_cells_of(value, count, rows)[0], k=K)
        for count in (0, 100)
    )
    assert spoilt.stats["pairs"] < 1.5 * plain.stats["pairs"] + 100 * len(queries)


@pytest.mark.cpu_only
def test_a_row_that_ties_with_every_other_stops_early(backend):
    """A GPU's tile still passes over the rows, but lists none."""
    table = with_cells_of(0, 0)[0]
    answer = backend.run("score", np.eye(6) * FILL, against=table, k=K, threads=1)
    assert answer["score"].tolist() == [FILL] * 6
    assert answer.stats["pairs"] < 6 * len(table) / 4


TIED_TABLES = {
    "bits": lambda rng: rng.integers(2, size=(10_000, 20)),
    "bits of unequal sizes": lambda rng: rng.integers(2, size=(10_000, 20)) * rng.uniform(1, 2, 20),
    "bits and rare others": lambda rng: rng.choice(3, (10_000, 20), p=[0.5, 0.49995, 0.00005]),
    "small integers": lambda rng: rng.integers(6, size=(10_000, 5)),
}


@functools.cache
def tied_table(library, kind, metric):
    """With every row's score, from a search that has no screen."""
    table = TIED_TABLES[kind](np.random.default_rng(2)).astype(np.float32)
    return table, library.run("score", table, k=K, metric=metric, device="cpu")["score"]


@pytest.mark.parametrize(
    ("kind", "metric"),
    [(kind, "euclidean") for kind in TIED_TABLES] + [("bits", "manhattan"), ("bits", "hamming")],
)
@pytest.mark.cpu_only
def test_the_screen_clears_rows_that_tie_with_the_threshold(backend, library, kind, metric):
    table, scores = tied_table(library, kind, metric)
    order = np.argsort(-scores, kind="stable")
    answer = backend.detect(table, k=K, n=300, metric=metric)
    assert answer.rows.tolist() == order[:300].tolist()
    assert answer.scores.tobytes() == scores[order[:300]].tobytes()

    limit = float(scores[order[len(table) // 10]])
    answer = backend.detect(table, k=K, min_score=limit, metric=metric)
    assert answer.rows.tolist() == order[: np.count_nonzero(scores > limit)].tolist()
    assert answer.stats["candidates"] < len(answer.rows) + len(table) / 10
