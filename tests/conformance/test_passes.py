"""How often a table beyond memory is read: twice, or with a partition twice more."""

import functools

import numpy as np
import pytest

import samples
from graph import assert_same

pytestmark = pytest.mark.native

K = 6
TWO_PASSES, WITH_A_PARTITION = 2.1, 4.6


def rows_for(backend, rows):
    return 8 * rows if backend.is_gpu else rows


def check(backend, plain_cpu, function, table, **options):
    """Runs in little memory, demands the bytes of a run in memory, and gives the statistics."""
    options = {"k": K, **options}
    answer = backend.run(function, table, **options, **backend.tight)
    assert_same(answer, plain_cpu.run(function, table, **options))
    assert answer.stats["blocks"] > 2
    return answer.stats


def is_partitioned(stats):
    return stats["passes"] > 3.1 and stats["spilled_bytes"] > 0


@functools.cache
def many_dimensions(rows):
    rng = np.random.default_rng(1)
    return (samples.normal(rng, rows, 20) * rng.lognormal(0, 0.2, (rows, 1))).astype(np.float32)


@pytest.mark.parametrize("order", ["shuffled", "sorted"])
def test_two_passes(backend, plain_cpu, order):
    table = many_dimensions(rows_for(backend, 30_000))
    table = table[np.argsort(table[:, 0])] if order == "sorted" else table
    stats = check(backend, plain_cpu, "detect", table, n=100)
    assert stats["passes"] <= TWO_PASSES
    assert stats["restarts"] == 0


def test_candidates_that_overflow_cost_no_pass(backend, plain_cpu):
    table = many_dimensions(rows_for(backend, 30_000))
    stats = check(backend, plain_cpu, "detect", table, fraction=0.05)
    assert stats["spilled_bytes"] > 0
    assert stats["passes"] <= TWO_PASSES


def test_a_prediction_that_is_too_high_costs_only_time(backend, plain_cpu):
    """A sample has few of a row's copies, and so makes it look far from the others."""
    table = many_dimensions(rows_for(backend, 30_000)).copy()
    table[:: len(table) // 640][:640] = np.tile(10 * table[1:81], (8, 1))
    stats = check(backend, plain_cpu, "detect", table, n=100)
    assert stats["restarts"] >= 1
    assert stats["passes"] > TWO_PASSES


def uniform(rng, rows):
    return rng.random((rows, 2))


def shuffled_ids(rng, rows):
    return np.column_stack([rng.permutation(rows), samples.normal(rng, rows, 3)])


def grid(rng, rows):
    """Planes of the partition pass through rows, and every distance ties with others."""
    return np.column_stack(np.divmod(rng.permutation(rows), 200)).astype(float)


def far_from_zero(rng, rows):
    """Rounding moves a row across a plane by more than the distance to its neighbours."""
    return grid(rng, rows) + 2.0**52


def near_overflow(rng, rows):
    return (uniform(rng, rows) - 0.5) * 1.7e308


def near_underflow(rng, rows):
    return grid(rng, rows) * 5e-324


def copies(rng, rows):
    """The copies of one row fill several blocks."""
    return np.where(rng.random((rows, 1)) < 0.5, 0.5, uniform(rng, rows))


def gaps(rng, rows):
    """A late gap, which the partition is the first to read."""
    table = uniform(rng, rows)
    table[-5000::7, 1] = np.nan
    return table


@pytest.mark.parametrize("selection", [{"n": 50}, {"fraction": 0.3}], ids=str)
@pytest.mark.parametrize("maker", [uniform, shuffled_ids, grid])
def test_few_dimensions_take_a_partition(backend, plain_cpu, maker, selection):
    table = maker(np.random.default_rng(3), rows_for(backend, 70_000))
    stats = check(backend, plain_cpu, "detect", table, **selection)
    assert is_partitioned(stats)
    assert stats["passes"] <= WITH_A_PARTITION


@pytest.mark.parametrize("maker", [grid, far_from_zero, copies, gaps])
def test_no_neighbour_is_lost_beyond_a_plane(backend, plain_cpu, maker):
    table = maker(np.random.default_rng(4), rows_for(backend, 30_000))
    stats = check(backend, plain_cpu, "neighbors", table, scale="none")
    assert is_partitioned(stats)


@pytest.mark.parametrize("maker", [near_overflow, near_underflow])
def test_planes_at_extreme_magnitudes(plain_cpu, maker):
    table = maker(np.random.default_rng(4), 2000)
    answer = plain_cpu.run("neighbors", table, k=K, scale="none", memory="150K", threads=1)
    assert_same(answer, plain_cpu.run("neighbors", table, k=K, scale="none"))
    assert is_partitioned(answer.stats)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "chebyshev", "cosine"])
def test_every_row_takes_as_many_passes_in_any_metric(backend, plain_cpu, metric):
    table = samples.normal(np.random.default_rng(5), rows_for(backend, 25_000), 3)
    stats = check(backend, plain_cpu, "neighbors", table, metric=metric)
    assert is_partitioned(stats)
    assert stats["passes"] <= WITH_A_PARTITION


@pytest.mark.parametrize(("function", "options"), [("score", {}), ("detect", {"n": 20})])
def test_new_rows_start_at_their_nearest_block(backend, plain_cpu, function, options):
    rng = np.random.default_rng(6)
    reference, new = (uniform(rng, rows_for(backend, 30_000)) * scale for scale in (1, 1.1))
    stats = check(backend, plain_cpu, function, new, against=reference, **options)
    assert is_partitioned(stats)
    assert stats["passes"] <= WITH_A_PARTITION + 2 * (function == "detect")
