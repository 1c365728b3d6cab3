"""Parts whose schemas grew are matched by name."""

from datetime import datetime
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest


def save(*tables):
    Path("lake").mkdir()
    for i, table in enumerate(tables):
        pq.write_table(table, f"lake/{i}.parquet")


def test_a_lacking_column_is_missing(farout, emitted, rows):
    parts = [
        rows(0, 9),
        rows(9, 9, z=[0.5 * i for i in range(9)]).select(["z", "y", "x", "id"]),
        rows(18, 9, z=[1.0] * 9, note=["new"] * 9).drop_columns("y"),
    ]
    save(*parts)
    whole = pa.concat_tables(parts, promote_options="permissive")
    pq.write_table(whole, "one.parquet")
    assert emitted("lake").to_pydict() == whole.to_pydict()
    for options in (
        ["--emit", "all"],
        ["--columns", "x,z", "--missing", "mean", "--id", "note"],
        ["--columns", "x", "--where", "z > 0", "--categorical", "note", "--missing", "mean"],
    ):
        lake = farout("detect", "lake", "-k", 2, *options)
        assert lake.stdout == farout("detect", "one.parquet", "-k", 2, *options).stdout
    assert "1 of the 3 files lacks column y, and some lack 2 more" in lake.stderr


def test_widened_types(farout, emitted, rows):
    old = {
        "count": pa.array([1, 2], pa.int16()),
        "price": pa.array([3, 4]),
        "size": pa.array([0.1, 2], pa.float32()),
        "cost": [Decimal("1.5"), Decimal("2.5")],
        "at": pa.array([datetime(2024, 1, 2)] * 2, "timestamp[ms]"),
        "name": pa.nulls(2),
        "point": [{"u": 1.0}, {"u": 2.0}],
        "vector": pa.nulls(2, pa.list_(pa.float32())),
    }
    new = {
        "count": [2**40, 5],
        "price": [0.25, None],
        "size": [0.1, 1e300],
        "cost": [Decimal("100.125"), Decimal(0)],
        "at": pa.array([datetime(2024, 1, 2, microsecond=7)] * 2, "timestamp[us]"),
        "name": ["p", "q"],
        "point": [{"u": 3.0, "v": 4.0}, None],
        "vector": [[1.0, 2.0], [3.0, 4.0]],
    }
    parts = [rows(0, 2, **old), rows(2, 2, **new)]
    save(*parts)
    whole = pa.concat_tables(parts, promote_options="permissive")
    written = emitted("lake", "--columns", "x,y")
    assert written.to_pydict() == whole.to_pydict()
    assert written.schema.types[:8] == whole.schema.types[:8]
    pq.write_table(whole, "one.parquet")
    options = ["--columns", "count,price,cost,point.v,vector", "--missing", "mean", "--id", "name"]
    lake, one = (farout("detect", path, *options, "-k", 1) for path in ("lake", "one.parquet"))
    assert lake.stdout == one.stdout
    assert lake.stdout.count("\n") == 5


@pytest.mark.parametrize("types", [("float32", "float64"), ("float64", "float32")])
def test_a_constant_is_compared_in_each_file_s_type(farout, rows, types):
    parts = [rows(2 * i, 2, p=pa.array([0.1, 0.1], kind)) for i, kind in enumerate(types)]
    save(*parts, rows(4, 2, p=[0.1000000001, 0.1000000001]), rows(6, 2, p=[2**24, 2**24]))
    for condition, passing in [("0.1 == p", "0123"), ("p > 0.1 and p != 16777217", "4567")]:
        lines = farout("score", "lake", "-k", 1, "--columns", "x", "--where", condition).stdout
        assert [line[0] for line in lines.split()[1:]] == list(passing)


def test_integers_that_float64_would_round_keep_their_digits(emitted, rows):
    save(rows(0, 2, key=[2**60 + 1, 1]), rows(2, 2, key=[0.5, 2.0], more=[1, 2]))
    written = emitted("lake", "--columns", "x,y")
    assert written["key"][0].as_py() == str(2**60 + 1)
    assert written["more"].to_pylist() == [None, None, 1, 2]


def test_decimals_keep_their_digits_where_another_column_has_no_common_type(emitted, rows):
    long, short = Decimal("1234567890.1234567"), Decimal("0.00125000000000000000")
    decimals = {"long": [long, None], "short": [short, -short]}
    save(rows(0, 2, key=["a", "b"], **decimals), rows(2, 2, key=[1, 2], **decimals))
    written = emitted("lake", "--columns", "x,y")
    assert written["long"].to_pylist() == [str(long), None] * 2
    assert written["short"].to_pylist() == [0.00125, -0.00125] * 2


def test_lists_of_other_lengths_are_no_vector(farout, emitted, rows):
    save(rows(0, 2, v=[[1.0, 2], [3, 4]]), rows(2, 2, v=[[1.0, 2, 3], [4, 5, 6]]))
    notices = farout("detect", "lake", "-k", 1).stderr
    assert "column v is no vector, since its length differs between lake/0.parquet and" in notices
    assert [len(v) for v in emitted("lake")["v"]] == [2, 2, 3, 3]


@pytest.mark.parametrize(
    ("last", "message"),
    [
        (pa.table({"a": [1.0]}), "lake/2.parquet has no column in common with lake/0.parquet"),
        (pa.table({"x": ["word"]}), "lake/2.parquet: column x holds text"),
        (b"PAR1\0\0\0\0\0\0\0\0\0", "cannot read lake/2.parquet as a Parquet file"),
        (b"x,y\n1,2\n", "lake/2.parquet is neither Parquet nor Arrow"),
    ],
)
def test_a_part_that_does_not_fit_is_named(refuse, rows, last, message):
    save(rows(0, 3), rows(3, 3, z=[1, 2, 3]))
    if isinstance(last, bytes):
        Path("lake/2.parquet").write_bytes(last)
    else:
        pq.write_table(last, "lake/2.parquet")
    assert message in refuse("lake")


def test_ranks_agree_on_the_columns(farout, mpirun, rows):
    save(rows(0, 50), rows(50, 50), rows(100, 50, z=[float(i) for i in range(50)]))
    words = ["detect", "lake", "--columns", "x,z", "--missing", "mean"]
    assert mpirun(3, *words).stdout == farout(*words).stdout
