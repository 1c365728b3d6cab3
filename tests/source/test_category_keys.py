"""Categories are equal exactly when their values are, in every format."""

import datetime
import decimal
import itertools
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

STORES = Path(__file__).parents[1] / "table"
NOON = datetime.datetime(2024, 2, 29, 12)
MOMENTS = [NOON, NOON.replace(hour=0), NOON.replace(microsecond=250_000)]
BIG = [2**53 - 1, 2**53, 2**53 + 1, 2**63 - 1, 2**63 - 2, -(2**63) + 1]

# The same distinct values, written in several ways.
KINDS = {
    "int64": [
        pa.array(BIG),
        np.array(BIG),
        [*map(str, BIG)],
        pa.array(map(str, BIG)),
        pa.array(map(decimal.Decimal, BIG)),
    ],
    "int64 with a point": [pa.array(BIG), [f"{value}.0" for value in BIG]],
    "fractions": [
        pa.array([0.1, 2.5, 3]),
        pa.array([0.1, 2.5, 3], pa.float32()),
        np.array([0.1, 2.5, 3], "f4"),
        np.array([0.1, 2.5, 3], ">f4"),
        ["0.1", "2.5", "3"],
    ],
    "long fractions": [pa.array([0.1 + 0.2, 0.3]), ["0.30000000000000004", "0.300000000000000000"]],
    "timestamps": [
        pa.array(MOMENTS, pa.timestamp("ms")),
        pa.array(MOMENTS, pa.timestamp("ns", "UTC")),
        [*map(str, MOMENTS)],
    ],
    "dates": [pa.array([NOON.date()]), pa.array([NOON.replace(hour=0)]), ["2024-02-29"]],
    "words": [pa.array(["Zürich", "NA"]), ["Zürich", " NA"], "c\nZürich\nNA\n".encode("latin-1")],
    "decimal comma": [pa.array([1.5, 2.25]), b"c;x\n1,5;0,5\n2,25;1,5\n"],
}


@pytest.fixture
def save(write, tmp_path):
    names = map(str, itertools.count())

    def write_column(values):
        if isinstance(values, pa.Array):
            path = tmp_path / next(names)
            pq.write_table(pa.table({"c": values}), path)
            return path
        return write("\n".join(["c", *values]) if isinstance(values, list) else values, next(names))

    return write_column


def nearest(farout, table, reference, *words):
    """For each row, the first of the reference's that is in its category."""
    lines = farout("neighbors", table, "--against", reference, "-k", 1, *words).stdout.split()
    found = [line.split(",") for line in lines[1:]]
    return [int(neighbor) if distance == "0" else None for _, _, neighbor, distance in found]


@pytest.mark.parametrize("kind", KINDS)
def test_every_format_gives_the_same_categories(farout, save, tmp_path, kind):
    words = ["--categorical", 0, "--columns", 0, "--header", "yes"]
    count = len(KINDS[kind][0])
    for theirs, own in itertools.product(KINDS[kind], repeat=2):
        assert nearest(farout, save(own), save(theirs), *words) == [*range(count)], (theirs, own)
    farout("prepare", save(KINDS[kind][0]), *words, "-o", tmp_path / "t.farout")
    for own in KINDS[kind]:
        names = ["--names", "c"] if isinstance(own, np.ndarray) else ["--header", "yes"]
        assert nearest(farout, save(own), tmp_path / "t.farout", *names) == [*range(count)]


VERSIONS = ["1.1", "1.10", "7", "007"]


def test_declared_text_is_compared_as_text(farout, save):
    reference = save(pa.array(VERSIONS))
    for table in reference, save(VERSIONS):
        assert nearest(farout, table, reference, "--categorical", "c") == [0, 1, 2, 3]
    assert nearest(farout, save(pa.array([1.1, 7])), reference, "--categorical", "c") == [0, 2]
    assert nearest(farout, reference, save(VERSIONS), "--categorical", "c") == [0, 0, 2, 2]


@pytest.mark.parametrize(
    "words",
    [["--where", "v == '1.10'"], ["--where", "v > 1.5"], ["--explain"], ["--emit", "all"]],
)
def test_a_store_keeps_the_text_of_its_categories(farout, write, tmp_path, words):
    table = write(
        "v,x\n" + "".join(f"{VERSIONS[i % 4]},{i * i}.5\n" for i in range(40)) + "12,1.5\n"
    )
    cleaning = ["--categorical", "v", "--scale", "none"]
    farout("prepare", table, *cleaning, "--shuffle", 1, "-o", tmp_path / "t.farout")
    farout("prepare", tmp_path / "t.farout", "-o", tmp_path / "again.farout")
    expected = farout("detect", table, *cleaning, "-n", 41, *words).stdout
    for store in "t.farout", "again.farout":
        assert farout("detect", tmp_path / store, "-n", 41, *words).stdout == expected


FIRST = ["4503599627370497", "0.30000000000000004", "2024-02-29 12:00:00", "007", "red"]


def test_a_store_of_the_first_release_keeps_its_keys(farout, save):
    """Never make this fixture again. farout 0.1 prepared it from FIRST, with --categorical c."""
    store, words = STORES / "version-1-categories.farout", ["--header", "yes"]
    assert nearest(farout, save(FIRST), store, *words) == [0, 1, 2, 3, 4]
    assert nearest(farout, store, save(FIRST), "--categorical", "c", *words) == [0, 1, 2, 3, 4]
    assert farout("score", store, "--against", store, "-k", 1, "--where", "c == red").stdout == (
        "row,score\n4,0\n"
    )
