"""Folders such as year=2024 give columns."""

import csv
import io
from datetime import date
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest

PARTITIONS = {
    "year": [2023, 2024, None, -5],
    "place": ["a b/c%41=é+", "NULL", None, "'x',\"y\""],
    "rate": [1.5, 2.0, None, 1e20],
    "open": [True, False, None, True],
    "day": [date(2024, 2, 29), date(1999, 1, 2), None, date(2024, 2, 29)],
}


def by_pyarrow(table, names, kind="parquet"):
    ds.write_dataset(table, "lake", format=kind, partitioning=names, partitioning_flavor="hive")


def by_polars(table, names):
    pytest.importorskip("polars").from_arrow(table).write_parquet("lake", partition_by=names)


def by_duckdb(table, names, kind="parquet"):
    settings = {"autoinstall_known_extensions": False, "threads": 1}
    database = pytest.importorskip("duckdb").connect(config=settings)
    database.register("source", table)
    database.execute(f"copy source to 'lake' (format {kind}, partition_by ({','.join(names)}))")


def save(path, table):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(table, path)


@pytest.fixture
def table(rows):
    return rows(0, 20, **{name: values * 5 for name, values in PARTITIONS.items()})


@pytest.mark.parametrize("writer", [by_pyarrow, by_polars, by_duckdb])
def test_partitions_are_columns(farout, emitted, inspect, table, writer):
    writer(table, list(PARTITIONS))
    assert emitted("lake").to_pydict() == table.to_pydict()
    fates = {column["name"]: column["fate"] for column in inspect("lake")["columns"]}
    assert fates == {"id": "identifier", "x": "used", "y": "used"} | dict.fromkeys(
        PARTITIONS, "partition"
    )

    pq.write_table(table, "one.parquet")
    for options in (
        ["--columns", "x,y", "--where", "year >= 2023 and day > '2000-01-01' and open"],
        ["--columns", "x,y", "--where", "place == 'NULL' or rate > 2"],
        ["--columns", "x,y,year", "--missing", "drop"],
        ["--columns", "x,y", "--categorical", "place,year", "--missing", "drop"],
    ):
        found = [
            farout("detect", path, *options, "--id", "id,day", "-k", 1, "-n", 20, "--scale", "none")
            for path in ("lake", "one.parquet")
        ]
        lake, one = (sorted(line.split(",")[2:] for line in f.stdout.splitlines()) for f in found)
        assert lake == one
        assert len(one) > 5


@pytest.mark.parametrize("writer", [by_pyarrow, by_duckdb])
def test_partitions_of_text_files(farout, emitted, table, writer):
    writer(table, ["year", "place"], "csv")
    names = ["id", "x", "year", "place"]
    assert emitted("lake").select(names).to_pydict() == table.select(names).to_pydict()
    done = farout("detect", "lake", "-k", 1, "-n", 1, "--where", "year == -5", "--emit", "all")
    assert [row["place"] for row in csv.DictReader(io.StringIO(done.stdout))] == ["'x',\"y\""] * 5


@pytest.mark.parametrize(
    ("values", "shown", "written"),
    [
        (["01", "02", "12"], "int64", ["01", "02", "12"]),
        (["7", "007"], "text", ["007", "7"]),
        (["1.1", "1.10"], "text", ["1.1", "1.10"]),
        (["12e4", "5"], "text", ["5", "12e4"]),
        (["1", "18446744073709551616"], "text", ["1", "18446744073709551616"]),
        (["9007199254740993", "NULL"], "int64", [2**53 + 1, None]),
        (["2023-02-28", "2023-02-30"], "text", ["2023-02-28", "2023-02-30"]),
        (["100%", "caf%E9"], "text", ["100%", "café"]),
    ],
)
def test_no_value_is_changed(emitted, inspect, rows, values, shown, written):
    for i, value in enumerate(values):
        save(f"lake/_key={value}/part.parquet", rows(2 * i, 2))
    assert inspect("lake")["columns"][3]["type"] == shown
    assert sorted(emitted("lake")["_key"].to_pylist()[::2], key=str) == sorted(written, key=str)


def test_only_folders_that_tell_files_apart_count(emitted, refuse, rows):
    save("run=1/a=1/b=x/part.parquet", rows(0, 2))
    save("run=1/a=2/part.parquet", rows(2, 2))
    both = {"a": [1, 1, 2, 2], "b": ["x", "x", None, None]}
    assert emitted("run=1").drop_columns(["id", "x", "y"]).to_pydict() == both
    assert emitted("run=1/a=1", "run=1/a=2").drop_columns(["id", "x", "y"]).to_pydict() == both
    assert emitted("run=1/a=1/b=x/part.parquet").column_names == ["id", "x", "y"]
    assert "none of the 4 rows of run=1 passes" in refuse("run=1", "--where", "a > 2")


def test_emit_keeps_the_types_of_the_files(emitted, rows):
    table = rows(0, 4, tags=[["a"], [], None, ["b", "c"]], at=pa.array(range(4), "timestamp[ms]"))
    table = table.append_column("part", pa.array([1, 1, 2, 2]))
    by_pyarrow(table, ["part"])
    assert emitted("lake").to_pydict() == table.to_pydict()


def test_files_without_a_header(farout):
    for part, text in (("1.5", "0;1,5\n1;2,5\n"), ("2.5", "3;1,5\n9;0,5\n")):
        Path(f"lake/rate={part}").mkdir(parents=True)
        Path(f"lake/rate={part}/rows.csv").write_text(text)
    Path("plain.csv").write_text("0,1.5\n")
    done = farout("detect", "lake", "--names", "a,b", "-k", 1, "-n", 1, "--emit", "outliers")
    assert done.stdout == "a;b;rate\n9;0,5;2,5\n"
    done = farout("detect", "lake", "--where", "rate > 2", "-k", 1, "-n", 1, "--emit", "inliers")
    assert done.stdout == "column_0;column_1;rate\n9;0,5;2,5\n"
    done = farout("detect", "plain.csv", "--against", "lake", "-k", 1, "--scale", "none")
    assert done.stdout == "rank,row,score\n1,0,0\n"


def test_matrices_get_no_columns(inspect):
    for part in range(2):
        Path(f"lake/part={part}").mkdir(parents=True)
        np.save(f"lake/part={part}/rows.npy", np.eye(3))
    assert len(inspect("lake")["columns"]) == 3
