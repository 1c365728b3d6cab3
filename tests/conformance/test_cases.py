"""Small inputs on which neighbour searches commonly go wrong, with answers worked out by hand."""

import numpy as np
import pytest

from binding import FaroutError, Status
from reference import SCORES, Reference
from samples import column

pytestmark = pytest.mark.both_filters

STEPS = column(0, 1, 3, 10)
GAPS = [1, 1, 2, 7]


@pytest.fixture
def text_file(tmp_path):
    def write(*lines):
        path = tmp_path / "table.csv"
        path.write_text("".join(f"{line}\n" for line in lines))
        return path

    return write


def test_a_row_is_not_its_own_neighbour(backend):
    assert backend.scores(STEPS, k=1) == GAPS


def test_no_cancellation_far_from_the_origin(backend, text_file):
    assert backend.scores((STEPS + 1e6).astype(np.float32), k=1) == GAPS
    assert backend.scores(text_file(*(10**12 + step for step in (0, 1, 3, 10))), k=1) == GAPS


@pytest.mark.parametrize("scale", [1e30, 1e-30, 1e200, 1e-200])
def test_range_beyond_float32(backend, scale):
    np.testing.assert_allclose(backend.scores(STEPS * scale, k=1), np.multiply(GAPS, scale), 1e-15)


@pytest.mark.parametrize("power", [-900, -520, -140, -20, 20, 120, 520, 900])
def test_scaling_by_a_power_of_two_changes_no_digit(backend, power):
    table = np.random.default_rng(1).standard_normal((1500, 7))
    rows, scores = Reference(table, 3).outliers(k=3)
    answer = backend.detect(np.ldexp(table, power), k=3)
    assert answer.rows.tolist() == rows.tolist()
    assert answer.scores.tolist() == np.ldexp(scores, power).tolist()


def test_a_distance_beyond_float64_is_infinite(backend):
    assert backend.scores(column(-1.5e308, 1.5e308, 1.5e308), k=1) == [np.inf, 0, 0]


def test_subnormal_distances(backend):
    assert backend.scores(STEPS * 5e-324, k=1) == [gap * 5e-324 for gap in GAPS]


def test_identical_rows_are_at_zero(backend, text_file):
    assert backend.scores(text_file("0.1,123.456,-7.89", "0.1,123.456,-7.89"), k=1) == [0, 0]


def test_duplicates_are_neighbours(backend):
    assert backend.scores(column(0, 0, 0, 1, 10), k=2) == [0, 0, 0, 1, 10]


@pytest.mark.cells_only
def test_a_million_equal_rows_are_not_a_million_candidates(backend):
    rows = 1_000_000
    answer = backend.detect(np.full((rows, 3), 0.1, np.float32), n=10)
    assert answer.rows.tolist() == list(range(10))
    assert not answer.scores.any()
    assert answer.stats["pairs"] < 2000 * rows
    assert answer.stats["candidates"] < rows / 10


def test_a_tie_at_the_cut_goes_to_the_lower_row(backend):
    answer = backend.detect(column(0, 1, 2, 3, 13, 23), k=1, n=1)
    assert answer.rows.tolist() == [4]
    assert any("row 5 ties" in notice for notice in answer.notices)


def test_no_tie_no_notice(backend):
    answer = backend.detect(column(0, 1, 2, 3, 13, 23), k=1, n=2)
    assert not any(" ties" in notice for notice in answer.notices)


def test_the_largest_k(backend):
    assert backend.scores(STEPS, k=3) == [10, 9, 7, 10]


def test_k_too_large(backend):
    with pytest.raises(FaroutError, match=r"\bk\b.*\b4\b|\b4\b.*\bk\b") as failure:
        backend.detect(STEPS, k=4)
    assert failure.value.status == Status.DATA


def test_an_empty_file(backend, text_file):
    with pytest.raises(FaroutError, match=r"table\.csv.*(empty|no (data )?rows)") as failure:
        backend.detect(text_file())
    assert failure.value.status == Status.DATA


@pytest.mark.parametrize("n", [30, 2**63 - 1])
def test_n_above_the_row_count(backend, n):
    assert backend.detect(STEPS, k=1, n=n).rows.tolist() == [3, 2, 0, 1]


@pytest.mark.parametrize(("fraction", "count"), [(0.07, 7), (0.071, 8), (1e-9, 1), (1, 100)])
def test_a_fraction_rounds_up_from_its_decimal_value(backend, fraction, count):
    assert len(backend.detect(column(*range(100)), fraction=fraction).rows) == count


@pytest.mark.parametrize("gap", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("as_text", [False, True])
def test_a_gap_drops_its_row_and_keeps_the_numbering(backend, text_file, gap, as_text):
    table = text_file(0, 1, gap, 10) if as_text else column(0, 1, gap, 10)
    answer = backend.detect(table, k=1, max_missing=1)
    assert answer.rows.tolist() == [3, 0, 1]
    assert answer.scores.tolist() == [9, 1, 1]
    with pytest.raises(FaroutError, match=r"row 2\b"):
        backend.detect(table, k=1, max_missing=1, missing="error")


@pytest.mark.cells_only
def test_no_cap_on_k(backend):
    scores = backend.scores(column(*range(5000)), k=3000)
    assert (scores[0], scores[2500], scores[4999]) == (3000, 1500, 3000)


@pytest.mark.parametrize("rows", [255, 256, 257])
def test_tile_edges(backend, rows):
    end = list(range(32, 16, -1))
    assert backend.scores(column(*range(rows)), k=32) == end + [16] * (rows - 32) + end[::-1]


def test_a_constant_column_scales_to_zero(backend):
    assert backend.scores(np.full((1000, 1), 14.62), scale="zscore") == [0] * 1000


def test_a_tiny_column_is_scaled_like_any_other(backend):
    scores = backend.scores(STEPS * 1e-12, k=1, scale="zscore")
    np.testing.assert_allclose(scores, GAPS / STEPS.std(), 1e-14)


def test_a_mean_is_not_pruned_as_if_it_were_the_kth(backend):
    table = column(0, 0.1, -1.5)
    np.testing.assert_allclose(backend.scores(table, k=2, score="mean"), [0.8, 0.85, 1.55], 1e-15)
    assert backend.detect(table, k=2, n=1, score="mean").rows.tolist() == [2]


@pytest.mark.parametrize(
    ("score", "expected"), list(zip(SCORES, [20, 8.5, 6.5, 34], strict=True)), ids=SCORES
)
def test_each_score(backend, score, expected):
    assert backend.scores(column(0, 1, 3, 10, 20), k=4, score=score)[0] == expected


@pytest.mark.parametrize("shift", [0, 1e6])
@pytest.mark.parametrize("selection", ["radius", "min_score"])
def test_a_row_on_the_boundary_is_no_outlier(backend, shift, selection):
    assert backend.detect(STEPS + shift, k=1, **{selection: 2}).rows.tolist() == [3]
    assert backend.detect(STEPS + shift, k=1, **{selection: 7}).rows.tolist() == []


def test_a_negative_limit_keeps_even_duplicates(backend):
    assert backend.detect(column(0, 0, 1), k=1, min_score=0).rows.tolist() == [2]
    assert backend.detect(column(0, 0, 1), k=1, min_score=-1).rows.tolist() == [2, 0, 1]


@pytest.mark.parametrize("dtype", ["<f8", ">f8", ">f4", "<f2", "i1", ">i2", "<u4", "<i8"])
@pytest.mark.parametrize("order", ["C", "F"])
def test_any_npy_layout_equals_its_float64_copy(backend, tmp_path, dtype, order):
    table = (np.random.default_rng(2).random((700, 5)) * 100).astype(dtype, order=order)
    np.save(tmp_path / "table.npy", table)
    backend.check(Reference(table, 5), tmp_path / "table.npy")
