"""detect --emit and the guards: which rows come back, and that they come back unchanged."""

import csv
import datetime
import decimal
import gzip
import io
import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest

ORDERS = '''\
id,zip,x,y,ok,note
9007199254740993,01234,0.0,1,true,"a, ""b"""
2,10115,1.50,1,false,"two
lines"
3,10115,NA,1,,café
4,99999,100,,true,
5,10115,40,1,true," padded "
6,10115,3e0,1,true,-05:23:28
'''
NO_HEADER = pyarrow.csv.ReadOptions(autogenerate_column_names=True)
SEARCH = ["--columns", "x", "-k", 1, "-n", 2, "--device", "cpu"]


@pytest.fixture
def orders():
    Path("orders.csv").write_text(ORDERS)
    return "orders.csv"


@pytest.fixture
def _parquet(farout):
    if not (farout.path.parent / "farout-arrow.so").exists():
        pytest.skip("the Arrow module is not built")


needs_parquet = pytest.mark.usefixtures("_parquet")


def records(text):
    return list(csv.reader(io.StringIO(text)))


@pytest.mark.parametrize(("what", "rows"), [("outliers", [3, 4]), ("inliers", [0, 1, 2, 5])])
def test_text_keeps_its_spelling(farout, orders, what, rows):
    header, *body = records(ORDERS)
    done = farout("detect", orders, *SEARCH, "--emit", what, "--missing", "drop")
    assert records(done.stdout) == [header, *(body[row] for row in rows)]
    assert done.stderr.count("dropped 1 of 6 rows") == 1


def test_all_adds_two_columns_and_where_removes_rows(farout, orders):
    words = ["--emit", "all", "--where", "id != 2", "--derive", "z = 2 * x", "--columns", "z"]
    rows = records(farout("detect", orders, "-k", 1, "-n", 2, *words).stdout)
    assert rows[0] == [*records(ORDERS)[0], "score", "outlier"]
    assert [[row[0], *row[-2:]] for row in rows[2:]] == [
        ["3", "", ""],
        ["4", "120", "true"],
        ["5", "74", "true"],
        ["6", "", "false"],
    ]


@pytest.mark.parametrize(
    ("text", "words", "expected"),
    [
        (
            "a;b\n1,5;x\n2,0;y\n9,5;z\n",
            ["all"],
            "a;b;score;outlier\n1,5;x;;false\n2,0;y;;false\n9,5;z;7,5;true\n",
        ),
        ("1\t2\n1\t3\n9\t9\n", ["inliers"], "1,2\n1,3\n"),
        (
            "1\t2\n1\t3\n9\t9\n",
            ["outliers", "--names", "a,b", "--output-format", "tsv"],
            "a\tb\n9\t9\n",
        ),
        (
            ",score\n0,1\n1,2\n2,9\n",
            ["all"],
            ",score,farout_score,outlier\n0,1,,false\n1,2,,false\n2,9,7,true\n",
        ),
        ("Title\n\nn,x\n#1,1\nb,2\nc,9\nTotal,12\n", ["inliers"], 'n,x\n"#1",1\nb,2\n'),
        (
            'x,y\n1,1\n"",\n2,2\n9,9\n',
            ["inliers", "--max-missing", 1, "--missing", "drop"],
            'x,y\n1,1\n"",\n2,2\n',
        ),
        ("n,x\n=1+1,-1\n-A1,-2e0\nc,9\n", ["inliers"], "n,x\n'=1+1,-1\n'-A1,-2e0\n"),
        ("n,x\n=1+1,-1\n-A1,-2e0\nc,9\n", ["inliers", "--raw-text"], "n,x\n=1+1,-1\n-A1,-2e0\n"),
        ("n,x\na,1\nb,2\nGr\xfc\xdfe,9\n", ["outliers"], "n,x\nGrüße,9\n"),
    ],
)
def test_dialects(farout, text, words, expected):
    done = farout("detect", "-", "-k", 1, "-n", 1, "--emit", *words, input=text.encode("latin-1"))
    assert done.stdout.decode() == expected
    assert (b"--raw-text" in done.stderr) == ("'=" in expected)


@pytest.mark.parametrize("kind", ["gz", "zst"])
def test_compressed_in_and_out(farout, orders, kind):
    plain = farout("detect", orders, *SEARCH, "--emit", "all").stdout
    packed = gzip.compress(ORDERS.encode())
    farout("detect", "-", *SEARCH, "--emit", "all", "-o", f"out.csv.{kind}", input=packed)
    assert pa.input_stream(f"out.csv.{kind}").read().decode() == plain


@needs_parquet
def test_text_gets_the_types_that_lose_nothing(farout, orders):
    for name in ("out.parquet", "out.npy"):
        farout("detect", orders, *SEARCH, "--emit", "all", "-o", name)
    notes = ['a, "b"', "two\nlines", "café", None, " padded ", "-05:23:28"]
    expected = {
        "id": [9007199254740993, 2, 3, 4, 5, 6],
        "zip": ["01234", "10115", "10115", "99999", "10115", "10115"],
        "x": [0, 1.5, None, 100, 40, 3],
        "y": [1, 1, 1, None, 1, 1],
        "ok": [True, False, None, True, True, True],
        "note": notes,
        "score": [None, None, None, 60.0, 37.0, None],
        "outlier": [False, False, None, True, True, False],
    }
    table = pq.read_table("out.parquet")
    assert table.to_pydict() == expected
    assert table.schema.types == pa.table(expected).schema.types

    array = np.load("out.npy")
    kinds = ["<i8", "<U5", "<f8", "<f8", "<f8", "<U9", "<f8", "<f8"]
    assert array.dtype.descr == list(zip(expected, kinds, strict=True))
    for name, values in expected.items():
        gap = "" if name == "note" else np.nan
        np.testing.assert_array_equal(array[name], [gap if v is None else v for v in values])
    assert farout("detect", "out.npy", *SEARCH).stdout == farout("detect", orders, *SEARCH).stdout


@pytest.mark.parametrize("dtype", [">f4", "f2", "u8", "i1"])
@pytest.mark.parametrize("order", ["C", "F"])
@needs_parquet
def test_a_matrix_keeps_its_type(farout, dtype, order):
    values = (np.random.default_rng(0).random((40, 3)) * 9).astype(dtype, order)
    values[7] = 100
    values[9, 1] = -0.0
    np.save("in.npy", values)
    expected = np.delete(values, 7, axis=0).astype(values.dtype.newbyteorder("="))
    for name in ("out.npy", "out.csv", "out.parquet"):
        farout("detect", "in.npy", "-n", 1, "--scale", "zscore", "--emit", "inliers", "-o", name)
    text = np.loadtxt("out.csv", delimiter=",").astype(expected.dtype)
    table = np.column_stack(pq.read_table("out.parquet").columns)
    for found in (np.load("out.npy"), text, table):
        assert (found.dtype, found.shape) == (expected.dtype, expected.shape)
        assert found.tobytes() == expected.tobytes()


def test_float32_gets_its_shortest_digits(farout):
    bits = np.random.default_rng(0).integers(0x28000000, 0x4C000000, 3000, dtype="u4")
    np.save("in.npy", bits.view("f4"))
    lines = farout("detect", "in.npy", "--radius", 1e30, "--emit", "inliers").stdout.split()
    assert [float(line) for line in lines] == [
        float(value) if value == int(value) else float(str(value)) for value in bits.view("f4")
    ]


def rich_table(count):
    """Nulls in every column, and types that only Arrow has."""
    rng = np.random.default_rng(2)
    start = datetime.datetime(2024, 1, 1)
    makers = {
        "x": (lambda i: rng.normal(), pa.float32()),
        "n": (lambda i: i % 7, pa.int16()),
        "id": (lambda i: 2**63 + i, pa.uint64()),
        "name": (lambda i: "é" * (i % 3), pa.string()),
        "kind": (lambda i: "abc"[i % 3], pa.dictionary(pa.int8(), pa.string())),
        "at": (lambda i: start + datetime.timedelta(i), pa.timestamp("us", "Europe/Paris")),
        "price": (lambda i: decimal.Decimal(i) / 100, pa.decimal128(12, 2)),
        "place": (lambda i: {"a": i, "b": None}, pa.struct({"a": pa.int32(), "b": pa.bool_()})),
        "tags": (lambda i: [i] * (i % 4), pa.list_(pa.int64())),
        "map": (lambda i: [("k", i)], pa.map_(pa.string(), pa.int32())),
    }
    columns = {
        name: pa.array([None if rng.random() < 0.02 else make(i) for i in range(count)], kind)
        for name, (make, kind) in makers.items()
    }
    return pa.table(columns, metadata={"source": "a test"})


@needs_parquet
def test_outliers_and_inliers_are_the_rows_of_a_parquet_file(farout):
    Path("parts").mkdir()
    table = rich_table(1500)
    pq.write_table(table[:1000], "parts/0.parquet", row_group_size=300)
    pq.write_table(table[1000:], "parts/1.parquet")
    table = pq.read_table("parts")
    search = ["detect", "parts", "--columns", "x,n", "-n", 300, "--memory", "8M", "--missing=drop"]
    outlier = np.zeros(len(table), bool)
    outlier[[int(row[1]) for row in records(farout(*search).stdout)[1:]]] = True
    for what, mask in [("outliers", outlier), ("inliers", ~outlier)]:
        farout(*search, "--emit", what, "-o", "out.parquet")
        found = pq.read_table("out.parquet")
        assert found.schema.equals(table.schema, check_metadata=True)
        assert found.to_pylist() == table.filter(mask).to_pylist()
    farout(*search, "--emit", "all", "-o", "out.parquet")
    unscored = [None in (row["x"], row["n"]) for row in table.to_pylist()]
    assert pq.read_table("out.parquet")["outlier"].to_pylist() == list(
        np.where(unscored, None, outlier)
    )

    assert "cannot write column tags" in farout(*search, "--emit", "all", status=1).stderr
    done = farout(*search, "--emit", "all", "--exclude", "tags,map")
    row = table.slice(1, 1).to_pylist()[0]
    assert records(done.stdout)[2][:9] == [
        str(np.float32(row["x"])), "1", str(2**63 + 1), "é", "b", "2024-01-02T00:00:00Z", "0.01",
        "1", "",
    ]  # fmt: skip


@needs_parquet
def test_parquet_keeps_every_other_row(farout):
    table = pa.table({"x": np.arange(3000), "odd": np.arange(3000) % 2 == 1})
    pq.write_table(table, "in.parquet")
    farout("detect", "in.parquet", "--where", "odd", "--emit", "all", "-o", "out.parquet")
    assert pq.read_table("out.parquet")["x"].to_pylist() == list(range(1, 3000, 2))


@needs_parquet
def test_no_rows_make_a_valid_file(farout, orders):
    for name in ("out.parquet", "out.npy", "out.csv"):
        farout("detect", orders, *SEARCH[:4], "--radius", 1e9, "--emit", "outliers", "-o", name)
    assert pq.read_table("out.parquet").shape == (0, 6)
    assert np.load("out.npy").shape == (0,)
    assert Path("out.csv").read_text() == "id,zip,x,y,ok,note\n"
    full = ["--emit", "all", "-o", "/dev/full", "--output-format", "parquet"]
    assert "No space left" in farout("detect", orders, *SEARCH, *full, status=1).stderr


@needs_parquet
def test_files_of_different_kinds_are_matched_by_name(farout):
    pq.write_table(pa.table({"a": pa.array([1, 2], pa.int8()), "b": ["p", "q"]}), "one.parquet")
    pq.write_table(pa.table({"b": ["r"], "a": [1000]}), "two.parquet")
    Path("three.csv").write_text("b,a\ns,3.5\n")
    search = ["-k", 1, "-n", 1, "--emit", "inliers", "-o", "out.parquet"]
    farout("detect", "one.parquet", "two.parquet", *search)
    assert pq.read_table("out.parquet").schema.types == [pa.int64(), pa.string()]
    farout("detect", "one.parquet", "two.parquet", "three.csv", *search)
    assert pq.read_table("out.parquet").to_pydict() == {"a": [1, 2, 3.5], "b": ["p", "q", "s"]}


@pytest.mark.parametrize("kind", ["fits", "votable", "ascii.ecsv", "ascii.ipac", "hdf5"])
@needs_parquet
def test_astronomy_formats(farout, kind):
    columns = {"id": 2**62 + np.arange(3), "x": [0.25, 1.5, 9], "name": ["a", "b c", "d"]}
    columns["far"] = [-np.inf, 2.5, 1]
    more = {"path": "stars"} if kind == "hdf5" else {}
    pytest.importorskip("astropy.table").Table(columns).write("in", format=kind, **more)
    search = ["--id", "id", "--exclude", "far", "-k", 1, "-n", 1, "--emit", "inliers"]
    done = farout("detect", "-", *search, input=Path("in").read_bytes(), status=None)
    if b"build farout again" in done.stderr:
        pytest.skip("its reader is not built")
    assert done.stdout.decode().lower() == (
        f"id,x,name,far\n{2**62},0.25,a,-inf\n{2**62 + 1},1.5,b c,2.5\n"
    )
    farout("detect", "in", *search, "-o", "out.parquet")
    assert pq.read_table("out.parquet").equals(pa.table(columns)[:2])


def test_a_store_gives_what_it_kept_in_the_order_of_the_input(farout, orders):
    words = ["--id", "id", "--columns", "x", "--scale", "zscore", "--shuffle", 3]
    farout("prepare", orders, *words, "-o", "store")
    search = ["detect", "store", "-k", 1, "-n", 1]
    done = farout(*search, "--emit", "inliers", "--where", "id != 2")
    assert done.stdout == "x,id\n0.0,9007199254740993\n40.0,5\n3.0,6\n"
    assert "the 5 of 6 rows that it kept" in done.stderr
    farout("prepare", orders, *words, "--categorical", "zip", "-o", "store")
    assert records(farout(*search, "--emit", "all").stdout)[0][:3] == ["zip", "x", "id"]
    first_release = Path(__file__).parents[2] / "table" / "version-1-categories.farout"
    assert "column c" in farout("detect", first_release, "--emit", "all", status=1).stderr


def test_outliers_and_inliers_are_the_rows_of_kdd(farout, shared_data):
    path = shared_data / "outlier" / "kddcup.data_10_percent.gz"
    lines = gzip.decompress(path.read_bytes()).splitlines(keepends=True)
    search = ["detect", path, "--scale", "zscore", "-n", 100, "--device", "cpu"]
    rows = {int(row[1]) for row in records(farout(*search).stdout)[1:]}
    assert len(rows) == 100
    for what in ("outliers", "inliers"):
        wanted = [line for row, line in enumerate(lines) if (row in rows) == (what == "outliers")]
        same = farout(*search, "--emit", what, text=False).stdout == b"".join(wanted)
        assert same  # and no diff of 70 MB if not


@needs_parquet
def test_a_table_ten_times_the_memory(farout):
    budget = 6 << 20
    values = np.random.default_rng(3).integers(0, 1 << 26, (400_000, 20))
    values[:, 0] = np.arange(len(values))
    values[::1000, 0] *= -1
    assert values.nbytes > 10 * budget
    np.save("in.npy", values)
    np.save("usual.npy", np.arange(0, len(values), 1000)[:, None])
    search = ["--against", "usual.farout", "-k", 1, "--min-score", 999, "--device", "cpu"]
    farout("prepare", "usual.npy", "-o", "usual.farout")
    expected = values[values[:, 0] >= 0]

    def emit(source, output, memory=budget):
        words = ["--emit", "inliers", "-o", output, "--memory", memory, "--stats", "stats.json"]
        farout("detect", source, *search, *words)
        stats = json.loads(Path("stats.json").read_text())
        assert stats["peak_memory"] <= memory
        return stats["peak_resident"]

    for kind in ("csv", "parquet"):
        assert emit("in.npy", f"out.{kind}") - emit("usual.npy", f"small.{kind}") < 2 * budget
    emit("in.npy", "roomy.parquet", 1 << 30)
    emit("out.parquet", "again.parquet")
    emit("out.csv", "again.csv")
    for table in (pq.read_table("again.parquet"), pyarrow.csv.read_csv("again.csv", NO_HEADER)):
        assert np.array_equal(np.column_stack(table.columns), expected)
    assert pq.ParquetFile("out.parquet").num_row_groups > 1
    same = Path("out.parquet").read_bytes() == Path("roomy.parquet").read_bytes()
    assert same


@needs_parquet
@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_a_wide_table_is_the_same_in_any_memory(farout, kind):
    """In the smaller budget the rows wait in a temporary file, a few at a time."""
    random = np.random.default_rng(4)
    rows = 700
    gaps = random.random(rows) < 0.1
    columns = {f"c{j}": random.integers(0, 999, rows) for j in range(500)}
    columns |= {
        "flag": pa.array(random.random(rows) < 0.5, mask=gaps),
        "name": [f"n{row}" for row in range(rows)],
        "late": pa.array(random.random(rows), mask=gaps & (np.arange(rows) > 400)),
    }
    table = pa.table(columns)
    (pq.write_table if kind == "parquet" else pyarrow.csv.write_csv)(table, f"in.{kind}")
    words = ["--columns", "c0,c1", "--where", "c2 > 99", "--emit", "all", "--device", "cpu"]
    for memory in ("8M", "1G"):
        farout("detect", f"in.{kind}", *words, "--memory", memory, "-o", f"{memory}.parquet")
    written = pq.read_table("8M.parquet").select(table.column_names)
    assert written.equals(table.filter(columns["c2"] > 99))
    same = Path("8M.parquet").read_bytes() == Path("1G.parquet").read_bytes()
    assert same


def test_a_report_goes_beside_the_rows(farout, orders):
    plain = farout("detect", orders, *SEARCH, "--emit", "all").stdout
    assert farout("detect", orders, *SEARCH, "--emit", "all", "--report", "r.html").stdout == plain
    assert "orders.csv" in Path("r.html").read_text()


def test_a_reader_may_leave_early(farout):
    np.save("in.npy", np.arange(100_000.0))
    script = f"'{farout.path}' detect in.npy --emit inliers -n 1 | head -n 1; echo $PIPESTATUS"
    assert subprocess.check_output(["bash", "-c", script], text=True) == "1.0\n141\n"


@pytest.mark.parametrize(
    ("words", "status", "cause"),
    [
        (["-o", "out.json"], 2, "its formats are"),
        (["--output-format", "table"], 2, "its formats are"),
        (["-o", "orders.csv"], 2, "input"),
        (["--explain"], 2, "--explain"),
        (["-o", "/dev/full"], 1, "No space left"),
        (["-o", "/dev/full", "--output-format", "csv.zst"], 1, "No space left"),
    ],
)
def test_refusals(farout, orders, words, status, cause):
    assert cause in farout("detect", orders, *SEARCH, "--emit", "all", *words, status=status).stderr
    assert os.listdir() == [orders]
    assert Path(orders).read_text() == ORDERS


def test_tomorrows_batch(farout):
    Path("old.csv").write_text("a,b\n0,0\n1,0\n2,0\n4,0\n9,0\n")
    farout("prepare", "old.csv", "-o", "old.farout")
    farout("detect", "old.farout", "-k", 1, "-n", 2, "--stats", "stats.json")
    cutoff = json.loads(Path("stats.json").read_text())["cutoff"]
    search = ["--against", "old.farout", "-k", 1, "--min-score", cutoff, "--emit", "inliers"]
    new = "b,extra,a\n0,at the cutoff,11\n0,beyond it,11.5\n,a gap,3\n"
    done = farout("detect", "-", *search, "--max-dropped", 0.5, input=new)
    assert done.stdout == "b,extra,a\n0,at the cutoff,11\n,a gap,3\n"
    assert "no column 'b'" in farout("detect", "-", *search, input="a,c\n1,2\n", status=1).stderr


@pytest.mark.parametrize("emit", [[], ["--emit", "inliers", "--missing", "drop"]])
@pytest.mark.parametrize(("guard", "share"), [("--max-outliers", 2 / 5), ("--max-dropped", 1 / 6)])
def test_guards(farout, orders, emit, guard, share):
    Path("out.csv").write_text("yesterday's")
    files = ["-o", "out.csv", "--stats", "stats.json"]
    for words in ([], files):
        done = farout("detect", orders, *SEARCH, *emit, guard, share - 1e-9, *words, status=3)
        assert done.stdout == ""
        assert guard in done.stderr
    assert sorted(os.listdir()) == ["orders.csv", "out.csv"]
    assert Path("out.csv").read_text() == "yesterday's"
    farout("detect", orders, *SEARCH, *emit, guard, share, *files)


def test_max_dropped_watches_only_the_input(farout, orders):
    words = ["--against", orders, *SEARCH, "--max-dropped", 0]
    farout("detect", "-", *words, input="x,y\n1,\n")
    farout("detect", "-", *words, input="x,y\n,1\n", status=3)
    farout("detect", "-", *SEARCH, "--max-dropped", 0.5, input="x,y\n,1\n", status=3)
