"""`detect` in every metric: SciPy's scores to rounding, and the float64 routine's to the bit."""

import functools

import numpy as np
import pytest

import samples
from unfused import cdist

pytestmark = pytest.mark.both_filters

METRICS = ["manhattan", "chebyshev", "hamming", "minkowski:1.5", "minkowski:3"]
ANGULAR = ["cosine", "correlation", "angle"]


def scipy_distances(table, metric):
    name, _, p = metric.partition(":")
    if name == "angle":
        return np.arccos(1 - cdist(table, table, "cosine").clip(0, 2))
    extra = {"p": float(p)} if p else {}
    return cdist(table, table, "cityblock" if name == "manhattan" else name, **extra)


@pytest.mark.parametrize("metric", METRICS + ANGULAR)
def test_scores_agree_with_scipy(backend, metric):
    table = np.random.default_rng(1).normal(1, 2, (700, 19)).round(metric != "hamming")
    distances = scipy_distances(table, metric)
    np.fill_diagonal(distances, np.inf)
    expected = np.sort(distances, axis=1)[:, 4]
    scores = backend.scores(table, k=5, metric=metric)
    exact = metric in ("manhattan", "chebyshev", "hamming")
    np.testing.assert_allclose(scores, expected, rtol=0 if exact else 1e-13)


@functools.cache
def brute_case(library, kind, metric):
    """A table, options, and what the brute algorithm makes of them."""
    rng = np.random.default_rng([samples.KINDS.index(kind), (METRICS + ANGULAR).index(metric)])
    slow = metric.startswith("minkowski") or metric == "angle"
    table = kind(rng, 700 if slow else 2200, int(rng.integers(3, 8 if slow else 40)))
    if metric in ANGULAR:
        table = table[np.ptp(table, axis=1) > 0]
    options = {
        "metric": metric,
        "k": int(rng.integers(1, 20)),
        "n": int(rng.integers(1, 60)),
        "score": str(rng.choice(["kth", "mean"])),
    }
    return table, options, library.detect(table, algorithm="brute", **options)


@pytest.mark.parametrize("metric", METRICS + ANGULAR)
@pytest.mark.parametrize("kind", samples.KINDS)
def test_the_filters_change_nothing(backend, library, kind, metric):
    table, options, expected = brute_case(library, kind, metric)
    answer = backend.detect(table, **options, **(backend.tight if options["k"] % 2 else {}))
    np.testing.assert_array_equal(answer.rows, expected.rows)
    assert answer.scores.tobytes() == expected.scores.tobytes()


@pytest.mark.parametrize("metric", ANGULAR)
def test_a_row_and_its_copy_are_at_zero(backend, metric):
    table = np.array([[1, 1, 3.0], [1, 1, 3], [2, -1, 0.3]])
    assert list(backend.scores(table, k=1, metric=metric)[:2]) == [0, 0]


@pytest.mark.parametrize("scale", [1, 1e200, 1e-200])
def test_minkowski_neither_overflows_nor_underflows(backend, scale):
    scores = backend.scores(np.array([[0, 0], [3, 4.0]]) * scale, k=1, metric="minkowski:3")
    np.testing.assert_allclose(scores, 91 ** (1 / 3) * scale, rtol=1e-15)
