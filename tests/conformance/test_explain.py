"""Explanations on every device, against their definition in NumPy."""

import functools

import numpy as np
import pytest

import samples
from unfused import cdist

METRICS = ["euclidean", "manhattan", "chebyshev", "hamming", "minkowski:1.5", "minkowski:3"]
ANGULAR = ["cosine", "correlation", "angle"]


def terms(differences, metric):
    """What each column adds to each distance."""
    sizes = np.abs(differences)
    if metric == "chebyshev":
        largest = sizes == sizes.max(-1, keepdims=True)
        return sizes * largest / largest.sum(-1, keepdims=True)
    powers = {"hamming": 0, "manhattan": 1, "minkowski:1.5": 1.5, "minkowski:3": 3}
    return np.where(sizes > 0, sizes ** powers.get(metric, 2), 0)


def check(answer, queries, reference, k, metric="euclidean", seen=lambda rows: rows):
    """`seen` turns rows into what the metric compares."""
    rows = answer["row"]
    points, others = seen(queries[rows].astype(float)), seen(reference.astype(float))
    name, _, p = metric.partition(":")
    name = {"manhattan": "cityblock"}.get(name, "euclidean" if name in ANGULAR else name)
    distances = cdist(points, others, name, **({"p": float(p)} if p else {}))
    if queries is reference:
        distances[np.arange(len(rows)), rows] = np.inf
    nearest = np.argsort(distances, axis=1, kind="stable")[:, :k]
    found = np.column_stack([answer[f"neighbor_{i + 1}"] for i in range(k)])
    np.testing.assert_array_equal(found, nearest)

    weights = terms(points[:, None] - others[nearest], metric).sum(1)
    shares = weights / weights.sum(1, keepdims=True).clip(1e-300)
    for i, expected in enumerate(-np.sort(-shares, axis=1).T[:3], 1):
        np.testing.assert_allclose(answer[f"share_{i}"], expected, atol=1e-9)
        (some,) = np.nonzero(expected)
        assert [bool(name) for name in answer[f"column_{i}"]] == list(expected > 0)
        columns = np.array([int(name) for name in answer[f"column_{i}"] if name], int)
        np.testing.assert_allclose(shares[some, columns], expected[some], atol=1e-9)
        np.testing.assert_array_equal(answer[f"value_{i}"][some], queries[rows[some], columns])
        typical = reference[nearest[some], columns[:, None]].mean(1, dtype=float)
        np.testing.assert_allclose(answer[f"typical_{i}"][some], typical, atol=1e-12)


@pytest.mark.parametrize("metric", METRICS + ANGULAR)
def test_every_metric_on_scaled_columns(backend, metric):
    rng = np.random.default_rng(1)
    table = (rng.standard_t(3, (300, 7)) * 10.0 ** np.arange(-2, 5) + 5).round(2)

    def seen(rows):
        rows = ((rows - table.mean(0)) / table.std(0)).clip(-6, 6)
        rows = rows - rows.mean(1, keepdims=True) if metric == "correlation" else rows
        return rows / np.linalg.norm(rows, axis=1, keepdims=True) if metric in ANGULAR else rows

    options = {"k": 4, "n": 20, "metric": metric, "scale": "zscore", "clip": 6, "explain": "yes"}
    answer = backend.run("detect", table, **options)
    check(answer, table, table, 4, metric, seen)
    assert answer["distance_4"].tobytes() == answer["score"].tobytes()


@pytest.mark.parametrize("score", ["kth", "sum", "median"])
def test_ties_and_duplicates_go_by_row(backend, score):
    table = np.random.default_rng(2).integers(0, 5, (600, 3)).astype(np.float32)
    for n in (10, 600):  # without an index, and with one
        answer = backend.run("detect", table, k=3, n=n, score=score, explain="yes")
        check(answer, table, table, 3)
    assert answer["column_1"][-1] == ""
    assert np.isnan(answer["value_1"][-1])


def test_against_another_table(backend):
    rng = np.random.default_rng(3)
    known = rng.normal(7, [1, 10, 100], (400, 3)).astype(np.float32)
    new = np.vstack([known[:5], rng.normal(7, [3, 30, 300], (40, 3))])
    answer = backend.run("detect", new, against=known, k=2, n=45, scale="minmax", explain="yes")
    low, high = known.min(0).astype(float), known.max(0).astype(float)
    check(answer, new, known, 2, seen=lambda rows: (rows - low) / (high - low))


@functools.cache
def large_case(library, n):
    table = samples.heavy_tails(np.random.default_rng(4), 30_000, 4)
    answer = library.run("detect", table, n=n, score="mean", device="cpu", explain="yes")
    return table, answer


@pytest.mark.parametrize("n", [25, 1500])
def test_one_more_pass_and_the_same_bytes_in_little_memory(backend, n):
    table, roomy = large_case(backend.library, n)
    options = {"n": n, "score": "mean", "threads": 1, **backend.tight}
    plain = backend.run("detect", table, **options)
    answer = backend.run("detect", table, explain="yes", report="yes", **options)
    assert answer.stats["passes"] == pytest.approx(plain.stats["passes"] + 1, abs=1e-9)
    assert answer.stats["blocks"] > 1 or not backend.is_cpu
    for name, column in roomy.columns.items():
        np.testing.assert_array_equal(answer[name], column, name)
    if n < 100:
        check(answer, table, table, 5)


@pytest.mark.parametrize("size", [1e-300, 1e200, 1.5e308])
def test_extreme_values(backend, size):
    table = size * np.array([[1, 0.3], [-1, 0], [-1, 0.1], [-0.9, 0.1]])
    answer = backend.run("detect", table, k=3, n=1, explain="yes", report="yes")
    assert (answer["column_1"], answer["column_2"]) == (["0"], ["1"])
    assert answer["share_1"][0] == pytest.approx(0.97, abs=0.02)
    assert answer["typical_1"][0] / size == pytest.approx(-2.9 / 3)
