"""Seeded tables and options of every kind give the brute force's answer to the last bit."""

import functools

import numpy as np
import pytest

import samples
from reference import SCORES, Reference

pytestmark = pytest.mark.both_filters

# Around the sizes of vectors and tiles.
WIDTHS = [1, 2, 3, 5, 8, 13, 15, 16, 17, 30, 31, 32, 33, 63, 64, 65, 123, 128, 129, 257, 300]
# The range of rows, and the widths to choose from.
SIZES = {
    "tiny": ((2, 20), WIDTHS),
    "small": ((20, 300), WIDTHS),
    "medium": ((300, 1000), WIDTHS),
    "wide": ((1100, 1600), WIDTHS[-7:]),
    "long": ((2500, 4000), WIDTHS[4:13]),
    "narrow": ((4000, 6000), WIDTHS[:4]),
}


@functools.cache
def make_case(kind, size):
    """A table, the values of k to try on it, and a seed for the other options."""
    rng = np.random.default_rng([samples.KINDS.index(kind), list(SIZES).index(size)])
    (fewest, most), widths = SIZES[size]
    rows, columns = int(rng.integers(fewest, most)), int(rng.choice(widths))
    table = kind(rng, rows, columns)
    if kind not in (samples.near_ties, samples.large_offset) and rng.random() < 0.5:
        table = table.astype(np.float32)
    largest = rows - 1 if rows < 1000 else 150
    ks = [1, largest, *rng.integers(1, largest + 1, 2), *rng.integers(1, min(largest, 20) + 1, 4)]
    return Reference(table, largest), [int(k) for k in ks], int(rng.integers(2**32))


def draw_selection(rng, reference, k, score):
    """Limits are scores that occur, or the float just below, so that the boundary is tested."""
    scores = np.sort(reference.scores(k, score))[::-1]
    n = int(len(scores) ** rng.random())
    limit = scores[min(n, len(scores) - 1)]
    limit = float(rng.choice([limit, np.nextafter(limit, 0)]))
    choices = [{"n": n}, {"n": n}, {"fraction": round(rng.uniform(0.001, 0.3), 3)}]
    choices += [{"min_score": limit}, {"radius" if score == "kth" else "min_score": limit}]
    return choices[rng.integers(len(choices))]


def draw_resources(rng, backend, reference, k):
    resources = {"threads": int(rng.choice([1, 2, 3, 7]))}
    if k <= 150 and rng.random() < 0.5:
        resources |= backend.snug
    if rng.random() < 0.3:
        resources["threshold_hint"] = float(reference.scores(k).max() * rng.uniform(0, 1.5))
    return resources


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("kind", samples.KINDS)
def test_matches_brute_force(backend, kind, size):
    reference, ks, seed = make_case(kind, size)
    rng = np.random.default_rng(seed)
    for k, score in zip(ks, rng.permutation(SCORES * 2), strict=True):
        selection = draw_selection(rng, reference, k, score)
        resources = draw_resources(rng, backend, reference, k)
        backend.check(reference, k=k, score=score, **selection, **resources)


@pytest.mark.parametrize("kind", samples.KINDS)
def test_the_brute_algorithm_agrees(plain_cpu, kind):
    reference, ks, seed = make_case(kind, "medium")
    rng = np.random.default_rng(seed)
    for k, score in zip(ks, SCORES, strict=False):
        selection = draw_selection(rng, reference, k, score)
        answer = plain_cpu.check(reference, k=k, score=score, algorithm="brute", **selection)
        assert answer.stats["algorithm"] == "brute"


@functools.cache
def of_width(columns):
    rng = np.random.default_rng(columns)
    return Reference(samples.heavy_tails(rng, 700, columns).astype(np.float32), 6)


@pytest.mark.parametrize("columns", WIDTHS)
def test_every_width(backend, columns):
    backend.check(of_width(columns), k=6, n=20)


def test_every_k(backend):
    reference = Reference(samples.duplicates(np.random.default_rng(3), 70, 4), 69)
    for k in range(1, 70):
        backend.check(reference, k=k, n=5, score=SCORES[k % 4])
