"""Tables and results larger than the budget. The statistics prove that each path was taken."""

import functools

import numpy as np
import pytest
from scipy.spatial import cKDTree

import samples
from binding import FaroutError, Source, Status
from reference import SCORES, LargeReference, Reference, csv_text

K = 6


def shuffled(rng, rows):
    return samples.sheet(rng, rows, 12)


def in_order(rng, rows):
    table = shuffled(rng, rows)
    return table[np.argsort(table[:, 0])]


def outliers_last(rng, rows):
    table = shuffled(rng, rows)
    return table[np.argsort(np.linalg.norm(table, axis=1))]


def twins_apart(rng, rows):
    """Each row's duplicate lies in another block."""
    return np.tile(shuffled(rng, rows // 2), (2, 1))


def lattice(rng, rows):
    """Nearly every score is one of a few values."""
    return np.repeat(samples.ties(rng, rows, 3), 4, axis=1)


def uniform(rng, rows):
    """No row stands out, so a block alone clears few."""
    return rng.random((rows, 2)) @ samples.normal(rng, 2, 12)


def pairs(rng, rows):
    return samples.heavy_tails(rng, rows, 2)


@functools.cache
def build(maker, rows):
    return LargeReference(maker(np.random.default_rng(4), rows).astype(np.float32), K)


def oversized(backend, maker):
    """Two or three times the tight budget."""
    return build(maker, 300_000 if backend.is_gpu else 60_000)


@pytest.mark.parametrize("score", ["kth", "mean"])
@pytest.mark.parametrize("maker", [shuffled, in_order, outliers_last, twins_apart, lattice])
def test_several_blocks(backend, maker, score):
    answer = backend.check(oversized(backend, maker), k=K, n=100, score=score, **backend.tight)
    assert answer.stats["blocks"] > 1


@pytest.mark.parametrize("threads", [1, 2, 5])
@pytest.mark.parametrize("budget", ["tight", "snug", "default"])
def test_threads_and_budgets_change_nothing(backend, threads, budget):
    limits = getattr(backend, budget, {})
    reference = oversized(backend, shuffled)
    answer = backend.check(reference, k=K, n=300, score="sum", threads=threads, **limits)
    assert (answer.stats["blocks"] > 1) == bool(limits)


@pytest.mark.parametrize("score", SCORES)
def test_a_limit_on_the_score_across_blocks(backend, score):
    reference = oversized(backend, in_order)
    limit = reference.cutoff(k=K, n=500, score=score)
    selection = {"radius" if score == "kth" else "min_score": limit}
    answer = backend.check(reference, k=K, score=score, **selection, **backend.tight)
    assert answer.stats["blocks"] > 1


@pytest.mark.parametrize("selection", [{"n": 1}, {"fraction": 0.3}], ids=str)
def test_a_table_that_one_block_cannot_screen(backend, selection):
    answer = backend.check(oversized(backend, uniform), k=K, **selection, **backend.tight)
    assert answer.stats["passes"] < 4.6


@pytest.mark.parametrize(
    "selection", [{"fraction": 1}, {"fraction": 0.9}, {"min_score": 0}], ids=str
)
def test_a_result_larger_than_memory(backend, selection):
    reference = build(pairs, 600_000 if backend.is_gpu else 80_000)
    answer = backend.check(reference, k=2, **selection, **backend.tight)
    assert answer.stats["spilled_bytes"] > 0


@pytest.mark.parametrize("budget", ["tight", "default"])
@pytest.mark.parametrize("factor", [-1, 0, 0.5, 1, 1 + 1e-15, 2, 1e100])
def test_a_wrong_hint_costs_only_time(backend, budget, factor):
    reference = oversized(backend, shuffled)
    hint = reference.cutoff(k=K, n=50) * factor
    limits = getattr(backend, budget, {})
    answer = backend.check(reference, k=K, n=50, threshold_hint=hint, **limits)
    if factor >= 2 and limits:
        assert answer.stats["restarts"] > 0


def test_the_brute_algorithm_in_blocks(plain_cpu):
    reference = wide()
    answer = plain_cpu.check(reference, k=K, algorithm="brute", memory="1M")
    assert answer.stats["pairs"] >= len(reference.table) * (len(reference.table) - 1) / 2


@functools.cache
def wide():
    return Reference(samples.normal(np.random.default_rng(5), 1500, 200), K)


def test_wide_rows_in_blocks(backend):
    backend.check(wide(), k=K, **backend.tight)


def test_rows_from_a_callback(backend):
    reference = oversized(backend, shuffled)
    table = reference.table
    source = Source(lambda first, count: table[first : first + count], table.shape, table.dtype)
    assert backend.check(reference, source, k=K, **backend.tight).stats["blocks"] > 1


def test_a_late_gap_in_a_binary_table(backend):
    """The search is under way when it meets the gap, and must start again."""
    reference = oversized(backend, shuffled)
    place = len(reference.table) - 1000
    table = np.insert(reference.table, place, np.nan, axis=0)
    rows, scores = reference.outliers(k=K, n=300)
    answer = backend.detect(table, k=K, n=300, **backend.tight)
    assert answer.rows.tolist() == (rows + (rows >= place)).tolist()
    assert answer.scores.tolist() == scores.tolist()


def test_a_budget_that_is_too_small_is_an_error(backend):
    with pytest.raises(FaroutError, match="memory") as failure:
        backend.detect(wide().table, memory="8K")
    assert failure.value.status == Status.MEMORY


def test_the_command_prints_the_same_bytes(backend, farout, tmp_path):
    reference = oversized(backend, shuffled)
    np.save(tmp_path / "table.npy", reference.table)
    limits = [f"--{key.replace('_', '-')}={value}" for key, value in backend.tight.items()]
    words = [tmp_path / "table.npy", "-k", K, "-n", 200, "--device", backend.device, *limits]
    assert farout("detect", *words).stdout == csv_text(*reference.outliers(k=K, n=200))


@functools.cache
def one_block(rows):
    """A table, its outliers and their scores. No row of a run of K + 1 scores more than the
    diagonal of the run's box, so only the rows of wide runs need a search."""
    table = np.random.default_rng(6).standard_t(5, (rows, 2))
    tree = cKDTree(table, balanced_tree=False)
    runs = np.resize(tree.indices, (rows // (K + 1) + 1, K + 1))
    diagonals = np.hypot(*np.ptp(table[runs], axis=1).T)
    limit = np.quantile(diagonals, 0.85)
    suspects = np.unique(runs[diagonals > limit])
    scores = tree.query(table[suspects], [K + 1])[0][:, 0]
    top = np.argsort(-scores, kind="stable")[: rows // 95]
    assert scores[top[-1]] > 1.001 * limit
    return table, suspects[top], scores[top]


def test_a_block_of_millions_of_rows(backend):
    """Only a block this large has districts of several cells on the CPU, and on a GPU enough
    cells for a screen to count in the nearest. OpenCL on a CPU has cells a fifth the size."""
    table, expected, scores = one_block(1_900_000 if backend.is_cpu or backend.is_gpu else 150_000)
    answer = backend.detect(table, k=K, n=len(expected))
    assert answer.stats["blocks"] == 1
    np.testing.assert_array_equal(answer.rows, expected)
    np.testing.assert_allclose(answer.scores, scores, rtol=4e-16)


@pytest.mark.parametrize("options", [{}, {"algorithm": "solving-set"}], ids=str)
def test_a_budget_is_refused_before_blocks_shrink_to_single_rows(backend, options):
    reference = Reference(samples.normal(np.random.default_rng(2), 300, 130), 2)
    for kib in range(64, 4096, 16):
        try:
            answer = backend.check(reference, k=2, n=3, memory=kib << 10, threads=1, **options)
        except FaroutError as error:
            if error.status != Status.MEMORY:
                raise
        else:
            break
    assert backend.is_cpu or answer.stats["blocks"] <= 30
