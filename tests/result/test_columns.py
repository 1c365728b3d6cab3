"""Reading the columns of a result through the C API."""

import numpy as np
import pytest

from binding import FaroutError, Status

ROWS, K = 700, 3


@pytest.fixture
def result(library, tmp_path):
    """Row i is at i squared, and its long id fills a temporary file."""
    path = tmp_path / "squares.csv"
    path.write_text("name,x\n" + "".join(f"{name(i)},{i * i}\n" for i in range(ROWS)))
    with library.result(path, "neighbors", k=K, id="name") as handle:
        yield handle


def name(row):
    return f"n{row:060}"


def test_the_names_of_the_columns(library, result):
    names = [library.c.farout_result_column(result, index) for index in range(7)]
    assert names == [b"row", b"rank", b"neighbor", b"distance", b"name", b"neighbor_name", None]


@pytest.mark.parametrize(("first", "count"), [(0, 0), (1, 1), (2, 600), (ROWS * K - 1, 1)])
def test_any_stretch_of_entries(library, result, first, count):
    rows, distances = np.empty(count, np.int64), np.empty(count)
    library.call("result_read", result, first, count, rows.ctypes.data, distances.ctypes.data)
    neighbors = library.column(result, "neighbor")[first : first + count]
    assert rows.tolist() == [entry // K for entry in range(first, first + count)]
    assert distances.tolist() == abs(rows**2 - neighbors**2).tolist()


def test_ids_in_any_order(library, result):
    neighbors = library.column(result, "neighbor")
    for entry in 5, 5, 2000, 6, 0, ROWS * K - 1:
        assert library.text(result, "name", entry) == name(entry // K)
        assert library.text(result, "neighbor_name", entry) == name(neighbors[entry])


@pytest.mark.parametrize(
    ("reader", "column", "first", "complaint"),
    [
        ("result_reals", b"score", 0, "farout_neighbors has no column 'score'"),
        ("result_reals", None, 0, "has no column"),
        ("result_reals", b"rank", 0, "holds integers, not reals"),
        ("result_integers", b"name", 0, "holds text, not integers"),
        ("result_integers", b"row", ROWS * K, "cannot read 1 entries"),
    ],
)
def test_a_wrong_request(library, result, reader, column, first, complaint):
    values = np.empty(1)
    with pytest.raises(FaroutError, match=complaint) as failure:
        library.call(reader, result, column, first, 1, values.ctypes.data)
    assert failure.value.status == Status.USAGE


@pytest.mark.parametrize("function", ["neighbors", "score"])
def test_cancelling(library, function):
    table = np.random.default_rng(1).standard_normal((50_000, 20))
    phases = []
    callbacks = {
        "progress": lambda phase, *_: phases.append(phase),
        "cancel": lambda: b"finding neighbours" in phases,
    }
    with pytest.raises(FaroutError) as failure:
        library.run(function, table, device="cpu", **callbacks)
    assert failure.value.status == Status.CANCELLED
