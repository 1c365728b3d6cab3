"""Rows like embeddings, for which the CPU and CUDA choose the int8 filter by themselves."""

import functools

import numpy as np
import pytest
from scipy.linalg import hadamard

from binding import FaroutError
from graph import Graph
from reference import SCORES, Reference

pytestmark = [pytest.mark.both_filters, pytest.mark.native]

K = 9


@functools.cache
def embeddings(columns, dtype="f4"):
    """Topics of unequal size, with copies, near copies, a spike and a row too long to encode."""
    rng = np.random.default_rng(columns)
    topics = rng.normal(size=(40, columns))[rng.zipf(1.3, 2300) % 40]
    table = 5 + 0.7 * topics + rng.normal(size=topics.shape) * rng.lognormal(0, 0.2, (2300, 1))
    table[100:130] = table[99]
    table[200:260] = table[199] + 1e-4 * rng.normal(size=(60, columns))
    table[301, 3], table[302] = 400, 1e25
    return table.astype(dtype)


@functools.cache
def reference(columns):
    return Reference(embeddings(columns), K)


@functools.cache
def graph(columns, foreign=False):
    table = embeddings(columns)
    return Graph(table[::9] * 1.01, K, table) if foreign else Graph(table, K)


def filter_of(answer):
    return "int8" if "int8" in answer.stats["device"] else "cells"


@pytest.mark.parametrize("columns", [64, 130, 300])
def test_outliers(backend, columns):
    cutoff = reference(columns).cutoff(k=K, n=40)
    for score, options in zip(SCORES, [{"n": 40}, {"n": 2}, {"fraction": 0.3}, {}], strict=True):
        answer = backend.check(reference(columns), k=K, score=score, **options)
        assert filter_of(answer) == "int8"
    backend.check(reference(columns), k=K, radius=cutoff)
    backend.check(reference(columns), k=1, n=40, threshold_hint=2 * cutoff)


@pytest.mark.parametrize("foreign", [False, True], ids=["itself", "against"])
def test_neighbors(backend, foreign):
    expected = graph(130, foreign)
    against = {"against": expected.against} if foreign else {}
    answer = backend.run("neighbors", expected.table, k=K, **against)
    expected.check(answer, K)
    assert filter_of(answer) == "int8"


@functools.cache
def few_components(flat):
    """With `flat`, the rows are a lattice in 40 dimensions: a prefix then has all of each distance,
    and many neighbours tie."""
    rng = np.random.default_rng(4)
    shape = 4200, 40
    table = np.zeros((4200, 128))
    table[:, :40] = 3 * rng.integers(-2, 3, (200, 40))[rng.integers(200, size=4200)]
    table[:, :40] += rng.integers(2, size=shape) if flat else rng.normal(size=shape)
    table[:, 40:] = 0 if flat else 0.2 * rng.normal(size=(4200, 88))
    table = (table @ hadamard(128)).astype(np.float32)
    table[9], table[10:14] = 1e25, table[15]
    return Graph(table, 2, rows=np.arange(0, 4200, 3))


@pytest.mark.parametrize("flat", [False, True])
def test_the_cpu_filters_by_the_first_components(backend, monkeypatch, flat):
    monkeypatch.setenv("FAROUT_FILTER", "int8")
    expected = few_components(flat)
    answer = backend.run("neighbors", expected.table, k=2, threads=1)
    expected.check(answer, 2)
    if "amx" not in answer.stats["device"]:  # whose tile is too quick for this prefix to pay
        assert ("64 components" in answer.stats["device"]) == backend.is_cpu


def test_a_table_against_itself_compares_each_pair_once(backend):
    answer = backend.run("score", embeddings(300), k=K, score="mean")
    assert answer["score"].tobytes() == reference(300).scores(K, "mean").tobytes()
    assert answer.stats["pairs"] < 0.7 * 2300**2


@functools.cache
def angular_case(plain_cpu, metric):
    table = np.delete(embeddings(130), 302, axis=0)
    return table, plain_cpu.detect(table, k=K, fraction=1, metric=metric, algorithm="brute")


@pytest.mark.parametrize("metric", ["cosine", "correlation", "angle"])
def test_angular_metrics(backend, plain_cpu, metric):
    table, expected = angular_case(plain_cpu, metric)
    answer = backend.detect(table, k=K, n=25, metric=metric)
    assert filter_of(answer) == "int8"
    assert answer.rows.tolist() == expected.rows[:25].tolist()
    assert answer.scores.tobytes() == expected.scores[:25].tobytes()
    scores = backend.run("score", table, k=K, metric=metric)["score"]
    assert scores.tolist() == expected.scores_by_row()


def test_cosine_keeps_float32_rows_as_they_are(backend):
    table = embeddings(300)
    peaks = {}
    for metric in "euclidean", "cosine":
        stats = backend.detect(table, k=K, metric=metric).stats
        peaks[metric] = stats["peak_memory"] + stats.get("peak_device_memory", 0)
    assert peaks["cosine"] < peaks["euclidean"] + table.nbytes / 2
    with pytest.raises(FaroutError, match="row 2000: its values are all 0"):
        backend.detect(table * (np.arange(len(table)) != 2000)[:, None], metric="cosine")


@functools.cache
def with_gaps():
    """The first column has gaps, so some positions hold no row."""
    table = np.tile(embeddings(64, "f8"), (4, 1)) + np.random.default_rng(0).normal(size=(9200, 64))
    table[::97, 0] = np.nan
    kept = np.flatnonzero(~np.isnan(table[:, 0]))
    return table, kept, Reference(table[kept], K)


def test_in_blocks(backend):
    table, kept, expected = with_gaps()
    budget = {"memory": "4M", "threads": 2} | ({} if backend.is_cpu else {"device_memory": "6M"})
    answer = backend.detect(table, k=K, n=50, **budget)
    rows, scores = expected.outliers(k=K, n=50)
    assert (answer.rows.tolist(), answer.scores.tobytes()) == (
        kept[rows].tolist(),
        scores.tobytes(),
    )
    assert filter_of(answer) == "int8"
    assert answer.stats["blocks"] > 1
    for options in budget, {}:
        assert backend.run("score", table, k=K, **options)["score"].tobytes() == (
            expected.scores(K).tobytes()
        )


@functools.cache
def sheet_and_clumps():
    rng = np.random.default_rng(1)
    sheet = rng.normal(size=(2300, 3)) @ rng.normal(size=(3, 100))
    clumps = rng.normal(size=(12, 100))[rng.integers(12, size=2300)]
    return Reference(sheet, K), Reference(clumps + 1e-3 * rng.normal(size=clumps.shape), K)


@pytest.mark.cells_only
def test_rows_with_near_neighbours_keep_their_cells(backend):
    for expected in sheet_and_clumps():
        assert filter_of(backend.check(expected, k=K)) == "cells"
