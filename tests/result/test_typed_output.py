"""Results as Parquet, Arrow and compressed text: the same entries, with ids of their own types."""

import datetime
import gzip
import io
import json
import os
import pty
from decimal import Decimal
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest

X = [0.0, 1.0, 3.0, 9.0]
SEARCH = ["-k1", "--columns", "x", "--device", "cpu"]


def ticks(kind, *values):
    return pa.array([*values, None], f"int{kind.bit_width}").view(kind)


IDS = {
    "long": pa.array([2**63 - 1, -(2**63), 2**53 + 1, None]),
    "unsigned": pa.array([2**64 - 1, 0, 1, None], "uint64"),
    "byte": pa.array([-128, 127, 0, None], "int8"),
    "flag": pa.array([True, False, True, None]),
    "single": pa.array([0.1, -np.inf, 3e38, None], "float32"),
    "double": pa.array([0.1, 1e22, 5e-324, None]),
    "digits": pa.array(["1", "2", "3", None]),
    "zip": pa.array(["007", "=A1", "NA", None]),
    "price": pa.array(
        [Decimal("-0.05"), Decimal(7), Decimal("9" * 36), None], pa.decimal128(38, 2)
    ),
    "day": ticks(pa.date32(), 19000, -700000, 0),
    "clock": ticks(pa.time64("ns"), 0, 86399_999_999_999, 1),
    "at": ticks(pa.timestamp("ns", "Asia/Tokyo"), 1_700_000_000_123_456_789, -1, 0),
    "naive": ticks(pa.timestamp("ms"), 253402300799999, -999, 5),
    "wait": ticks(pa.duration("us"), 2**62 + 1, -1, 0),
}


def read(path):
    return pq.read_table(path) if path.endswith("parquet") else pa.ipc.open_file(path).read_all()


def written(farout, *words, path="out.parquet"):
    farout(*words, "-o", path)
    table = read(path)
    table.validate(full=True)
    return table


@pytest.mark.parametrize("path", ["out.parquet", "out.arrow"])
@pytest.mark.parametrize("source", ["in.parquet", "in.farout"])
def test_ids_keep_their_types(farout, source, path):
    pq.write_table(pa.table({"x": X, **IDS}), "in.parquet")
    farout("prepare", "in.parquet", "--id", ",".join(IDS), "-o", "in.farout")
    words = [source, *SEARCH, "--id", ",".join(IDS)]
    found = written(farout, "score", *words, path=path)
    assert found == pa.table({"row": range(4), "score": [1.0, 1, 2, 6], **IDS})
    near = written(farout, "neighbors", *words, path=path)
    explained = written(farout, "detect", *words, "--explain", "--against", source, path=path)
    for name, values in IDS.items():
        assert near[f"neighbor_{name}"].chunk(0) == values.take([1, 0, 1, 2])
        assert explained[f"neighbor_1_{name}"].chunk(0) == values
    frame = (pl.read_parquet if path.endswith("parquet") else pl.read_ipc)(path)
    assert frame["long"].to_list() == IDS["long"].to_pylist()


@pytest.mark.parametrize("source", ["in.csv", "in.farout"])
def test_the_ids_of_a_csv_get_the_types_of_emit_from_all_rows(farout, source):
    Path("in.csv").write_text(
        "x,whole,code,real,flag,big,signs,gap,marked\n"
        "0,1,007,1.5,true,18446744073709551615,-1,,none\n"
        "1,NA,2,2,False,2,18446744073709551615,,2\n"
        "3,3,3,inf,,3,3,,3\n"
        "9,9007199254740993,4,4,true,4,4,,4\n"
    )
    ids = ["--id", "whole,code,real,flag,big,signs,gap,marked"]
    farout("prepare", "in.csv", *ids, "--na", "none", "-o", "in.farout")
    rows = written(farout, "score", "in.csv", *SEARCH, *ids, "--na", "none", "--emit", "all")
    expected = rows.drop_columns(["x", "score"])
    kinds = "int64 string double bool uint64 string double int64"
    assert " ".join(map(str, expected.schema.types)) == kinds
    words = [source, *SEARCH, *ids, "--na", "none"]
    assert written(farout, "score", *words).drop_columns(["row", "score"]) == expected
    top = written(farout, "detect", *words, "-n1")
    assert top.drop_columns(["rank", "row", "score"]) == expected.slice(3)


def test_dates_of_any_year_come_back(farout):
    days = pa.array(np.arange(-719_528, 2_932_896, 367, dtype="i4")).view(pa.date32())
    pq.write_table(pa.table({"x": np.arange(len(days)), "day": days}), "in.parquet")
    assert written(farout, "score", "in.parquet", *SEARCH, "--id", "day")["day"].chunk(0) == days


def test_an_id_with_a_decimal_comma(farout):
    Path("in.csv").write_text("x;key\n0,5;1.500\n1,5;2,25\n")
    assert written(farout, "score", "in.csv", *SEARCH, "--id", "key")["key"].to_pylist() == [
        1500,
        2.25,
    ]
    farout("prepare", "in.csv", "--id", "key", "-o", "in.farout")
    assert written(farout, "score", "in.farout", "-k1")["key"].to_pylist() == ["1.500", "2,25"]


def test_the_ids_of_a_lake(farout):
    for folder, part in [
        ("year=2023/month=01/day=2023-01-05", {"key": pa.array([1, 2], "int32")}),
        ("year=2024/month=12/day=2024-12-31", {"key": [2**40, 4], "at": IDS["at"][:2]}),
    ]:
        os.makedirs(f"lake/{folder}")
        pq.write_table(pa.table({"x": X[:2], **part}), f"lake/{folder}/0.parquet")
    names = ["key", "at", "year", "month", "day"]
    found = written(farout, "score", "lake", *SEARCH, "--id", ",".join(names)).select(names)
    assert found == written(farout, "score", "lake", *SEARCH, "--emit", "all").select(names)
    assert [found[name][3].as_py() for name in names[2:]] == [
        2024,
        "12",
        datetime.date(2024, 12, 31),
    ]


def test_an_id_that_its_type_does_not_hold_stays_text(farout):
    pq.write_table(pa.table({"x": X[:2], "at": ticks(pa.timestamp("ms"), 2**62)}), "in.parquet")
    words = ["score", "in.parquet", *SEARCH, "--id", "at"]
    text = json.loads(farout(*words, "--output-format", "json").stdout)[0]["at"]
    assert written(farout, *words)["at"].to_pylist() == [text, None]


@pytest.mark.parametrize(
    "words",
    [
        ["detect", "-k1", "--radius", 100],
        ["classify", "--train", "in.csv", "--label", "kind", "-k1"],
        ["duplicates", "--radius", 2],
        ["score", "-k1", "--by", "kind"],
        ["density", "--bandwidth", 1],
        ["mapper", "--min-points", 1, "--epsilon", 5, "--intervals", 1],
        ["subspaces", "--epsilon", 5, "--tau", 1, "--min-dims", 1],
    ],
    ids=lambda words: words[0],
)
def test_every_command(farout, words):
    Path("in.csv").write_text("x,kind,key\n0,1,5\n1,1,6\n3,2,8\n9,2,7\n")
    words = [words[0], "in.csv", *words[1:], "--columns", "x", "--id", "key"]
    text = farout(*words, "--output-format", "csv").stdout.encode()
    for path in "out.parquet", "out.arrow":
        found, expected = written(farout, *words, path=path), pyarrow.csv.read_csv(io.BytesIO(text))
        assert found.to_pydict() == expected.to_pydict()
        assert found["key"].type == pa.int64()
    for codec, path in ("gzip", "out.csv.gz"), ("zstd", "out.CSV.ZST"):
        farout(*words, "-o", path)
        assert pa.input_stream(path, compression=codec).read() == text


def test_formats_by_name(farout, steps):
    def output(name, **options):
        return farout("score", steps, "-k1", "--output-format", name, input=b"", **options)

    assert gzip.decompress(output("jsonl.gz").stdout) == output("jsonl").stdout
    assert pq.read_table(pa.BufferReader(output("parquet").stdout)).num_rows == 4
    assert b"unknown output format" in output("parquet.gz", status=2).stderr
    assert "cannot tell" in farout("score", steps, "-o", "out.gz", status=2).stderr
    with open("/dev/full", "w") as full:
        for name in "csv.zst", "parquet", "arrow":
            assert b"No space" in output(name, stdout=full, status=1).stderr
    ours, theirs = pty.openpty()
    for name in "csv.gz", "arrow":
        assert b"is binary" in output(name, stdout=theirs, status=2).stderr
    os.close(ours)
    os.close(theirs)


@pytest.mark.parametrize("path", ["out.parquet", "out.arrow"])
@pytest.mark.parametrize("emit", ["none", "all"])
def test_the_bytes_do_not_depend_on_the_budget(farout, path, emit):
    rng = np.random.default_rng(0)
    keys = pa.array(rng.permutation(70_001), mask=rng.random(70_001) < 0.3)
    names = keys.cast("string")
    table = pa.table({"x": rng.random(70_001), "key": keys, "name": names})
    pq.write_table(table, "in.parquet", row_group_size=9000, data_page_size=4096)
    np.save("old.npy", np.zeros(1, [("x", "f8"), ("key", "i8"), ("name", "U1")]))
    words = ["score", "in.parquet", *SEARCH, "--against", "old.npy", "--id", "key,name"]
    found = written(farout, *words, "--emit", emit, "--memory", "6M", "--threads", 1, path=path)
    assert found.select(["score", "key", "name"]) == table.rename_columns(["score", "key", "name"])
    small = Path(path).read_bytes()
    farout(*words, "--emit", emit, "--threads", 3, "-o", path)
    assert Path(path).read_bytes() == small


def test_emit_decodes_categories_for_arrow(farout):
    frame = pl.DataFrame(
        {"x": X, "kind": ["a", "b", None, "a"], "list": [[1], [], None, [2, None]]}
    )
    frame.cast({"kind": pl.Categorical}).write_ipc("in.arrow")
    farout("score", "in.arrow", *SEARCH, "--emit", "all", "-o", "out.arrow")
    assert pl.read_ipc("out.arrow").equals(frame.with_columns(score=pl.Series([1.0, 1, 2, 6])))


def test_ranks_agree_on_a_type(farout, mpirun):
    for part, key in enumerate(["1", "007"]):
        Path(f"{part}.csv").write_text(f"x,key\n{part},{key}\n{9 - 7 * part},5\n")
    words = ["detect", "0.csv", "1.csv", *SEARCH, "-n1", "--id", "key"]
    mpirun(2, *words, "-o", "ranks.parquet")
    assert read("ranks.parquet")["key"].to_pylist() == ["5"]
