"""Tables with enough queries for the CPU to join cells, and for a GPU to find its axes."""

import functools

import numpy as np
import pytest

import samples
from graph import Graph

K = 5


def diagonal(rng, rows, columns):
    """Evenly spaced on a line: the axis between two cells gives each distance exactly, and the last
    neighbour ties with the next."""
    return np.outer(rng.permutation(rows), np.ones(columns))


def scales_apart(rng, rows, columns):
    """Clusters within clusters, so that cells of very different sizes meet."""
    return samples.normal(rng, rows, columns) * 2.0 ** (-14 * rng.integers(4, size=(rows, 1)))


@functools.cache
def graph_of(kind, rows, foreign):
    table = kind(np.random.default_rng(5), rows + rows // 2 * foreign, 6)
    new = table[rows:] if foreign else table
    sample = np.arange(0, len(new), 1 if kind is diagonal else len(new) // 300)
    return Graph(new, K, table[:rows] if foreign else None, sample)


def rows_for(backend):
    """Enough for several cells."""
    return 12_000 if backend.is_gpu else 2500


@pytest.mark.parametrize("kind", [*samples.KINDS, diagonal, scales_apart])
def test_every_kind_of_table(backend, kind):
    for foreign in False, True:
        graph = graph_of(kind, rows_for(backend), foreign)
        options = {"k": K, "threads": 2} | ({"against": graph.against} if foreign else {})
        graph.check(backend.run("neighbors", graph.table, **options), K)


@functools.cache
def by_brute_force(library, rows, score, metric):
    table = samples.heavy_tails(np.random.default_rng(6), rows, 4).astype(np.float32)
    options = {"k": K, "score": score, "metric": metric, "fraction": 0.3}
    return table, options, library.detect(table, algorithm="brute", device="cpu", **options)


@pytest.mark.parametrize(
    ("score", "metric"), [("kth", "angle"), ("mean", "euclidean"), ("sum", "cosine")]
)
def test_many_outliers(backend, library, score, metric):
    table, options, expected = by_brute_force(library, rows_for(backend), score, metric)
    answer = backend.detect(table, threads=1, **options)
    assert answer.rows.tolist() == expected.rows.tolist()
    assert answer.scores.tobytes() == expected.scores.tobytes()


def test_cells_whose_balls_overlap_are_spared(backend):
    """Hardly any ball can be ruled out in ten dimensions."""
    rows = 100_000 if backend.is_gpu else 12_000
    table = np.random.default_rng(7).random((rows, 10), np.float32)
    assert (
        backend.run("score", table, k=1, threads=2).stats["pairs"]
        < (0.2 if backend.is_cpu else 0.6) * rows**2
    )
