"""Parquet and Arrow are decoded where they lie. The reference is the same file through a pipe,
which is read once from its start into a copy."""

import json
import struct
from pathlib import Path

import numpy as np
import pytest

pa = pytest.importorskip("pyarrow")
pq = pytest.importorskip("pyarrow.parquet")

ROWS = 60_000
SMALL_PAGES = {"data_page_size": 4096, "dictionary_pagesize_limit": 4096, "write_batch_size": 300}
WINDOWS = ["--memory", "8M", "--threads", 3]  # too little to hold the decoded rows
DETECT = ["-k", 3, "-n", 40]


def make_table():
    random = np.random.default_rng(1)
    centres = random.integers(0, 30, (ROWS, 1))
    numbers = (random.normal(size=(ROWS, 9)) + 5 * centres).astype("f4")
    gaps = random.random(ROWS) < 0.01
    return pa.table(
        {
            "name": [f"n{row}" for row in range(ROWS)],
            "serial": np.arange(ROWS) * 3,
            "a": pa.array(numbers[:, 0], mask=gaps),
            "b": numbers[:, 1].astype("f8") * 100,
            "kind": pa.array(random.choice(["u", "v"], ROWS)).dictionary_encode(),
            "point": pa.StructArray.from_arrays([numbers[:, 2], numbers[:, 3]], ["x", "y"]),
            "v": pa.FixedSizeListArray.from_arrays(numbers[:, 4:].ravel(), 5),
            "when": pa.array(np.arange(ROWS), pa.timestamp("s")),
        }
    )


def write_with_polars(table, path):
    polars = pytest.importorskip("polars")
    polars.from_arrow(table).write_parquet(path, row_group_size=4000)


def write_with_duckdb(table, path):
    duckdb = pytest.importorskip("duckdb")
    duckdb.from_arrow(table).write_parquet(str(path), row_group_size=4096)


def write_ipc(table, path, compression=None, rows=None):
    options = pa.ipc.IpcWriteOptions(compression=compression)
    with pa.ipc.new_file(path, table.schema, options=options) as writer:
        writer.write_table(table, max_chunksize=rows)


WRITERS = {
    "one group": lambda table, path: pq.write_table(table, path, **SMALL_PAGES),
    "version 2": lambda table, path: pq.write_table(
        table, path, row_group_size=25_000, data_page_version="2.0", **SMALL_PAGES
    ),
    "polars": write_with_polars,
    "duckdb": write_with_duckdb,
    "arrow": write_ipc,
    "lz4": lambda table, path: write_ipc(table, path, "lz4", 3000),
}


@pytest.fixture(scope="module")
def table():
    return make_table()


@pytest.fixture(scope="module")
def path(table, tmp_path_factory):
    path = tmp_path_factory.mktemp("groups") / "table.parquet"
    WRITERS["version 2"](table, path)
    return path


@pytest.fixture(scope="module", autouse=True)
def _skip_without_the_module(farout, tmp_path_factory):
    path = tmp_path_factory.mktemp("groups") / "probe.parquet"
    pq.write_table(pa.table({"x": [1.0]}), path)
    farout("inspect", path)


def piped(farout, command, path, *words):
    return farout(command, "-", *words, input=Path(path).read_bytes()).stdout.decode()


def run(farout, tmp_path, command, path, *words):
    """The output, and the bytes of temporary copies."""
    output = farout(command, path, *words, "--stats", tmp_path / "stats.json").stdout
    return output, json.loads((tmp_path / "stats.json").read_text())["spilled_bytes"]


@pytest.mark.parametrize("writer", WRITERS)
def test_any_budget_gives_the_answer_without_a_copy(farout, table, tmp_path, writer):
    path = tmp_path / "table"
    WRITERS[writer](table, path)
    words = [*DETECT, "--id", "name,when", "--categorical", "kind"]
    expected = piped(farout, "detect", path, *words)
    assert expected.startswith("rank,row,score,name,when,serial\n")
    for budget in ["--threads", 3], WINDOWS:
        output, copied = run(farout, tmp_path, "detect", path, *words, *budget)
        assert output == expected
        assert copied < ROWS


@pytest.mark.parametrize(
    "words",
    [
        ["--where", "serial >= 90000 and not b > 9000", "--derive", "c = a * b"],
        ["--where", "kind == 'u' or serial < 10", "--scale", "robust", "--missing", "mean"],
        ["--columns", "v[1],v[3],point.y", "--explain", "--output-format", "json"],
    ],
    ids=["numbers", "text", "explain"],
)
def test_options_within_windows(farout, path, words):
    found = farout("detect", path, *DETECT, *words, *WINDOWS).stdout
    assert found == piped(farout, "detect", path, *DETECT, *words)


def test_every_row_has_its_id(farout, path):
    words = ["-k", 1, "--id", "name", "--where", "serial > 170000"]
    assert farout("neighbors", path, *words).stdout == piped(farout, "neighbors", path, *words)


def test_inspect_counts_the_gaps_in_text(farout, tmp_path):
    columns = {"x": [1.0, 2.5, 4.0, 9.0], "note": ["a", None, "", "b"]}
    pq.write_table(pa.table(columns), tmp_path / "t.parquet", row_group_size=3)
    found = json.loads(farout("inspect", tmp_path / "t.parquet", "--json").stdout)
    assert [column["missing"] for column in found["columns"]] == [0, 0.5]


def test_scattered_reads_end_in_a_copy(farout, path, tmp_path):
    words = [*DETECT, "--algorithm", "orca", "--where", "b < 2000", "--scale", "none"]
    output, copied = run(farout, tmp_path, "detect", path, *words, *WINDOWS)
    assert output == farout("detect", path, *words).stdout
    assert copied >= ROWS * 10 * 8


def damage(path, group, column):
    """Overwrites the header of the chunk's first page."""
    chunk = pq.read_metadata(path).row_group(group).column(column)
    with open(path, "r+b") as file:
        file.seek(chunk.dictionary_page_offset or chunk.data_page_offset)
        file.write(b"\xff" * 24)


def test_what_is_not_needed_is_not_decoded(farout, tmp_path):
    x = np.random.default_rng(2).normal(size=300)
    x[250] = 50
    columns = {"day": np.arange(300) // 100, "x": x, "name": [f"n{row}" for row in range(300)]}
    (tmp_path / "parts").mkdir()
    for name in "ab":
        pq.write_table(pa.table(columns), tmp_path / f"parts/{name}.parquet", row_group_size=100)
    words = ["detect", tmp_path / "parts", "-k", 3, "-n", 2, "--columns", "x", "--id", "name"]
    filtered = [*words, "--where", "-day <= -1"]
    expected = farout(*words).stdout, farout(*filtered).stdout
    assert "n250" in expected[0]

    damage(tmp_path / "parts/b.parquet", 1, 2)
    assert farout(*words).stdout == expected[0]
    for column in 0, 1:
        damage(tmp_path / "parts/b.parquet", 0, column)
    assert farout(*filtered).stdout == expected[1]
    assert "cannot read " + str(tmp_path / "parts/b.parquet") in farout(*words, status=1).stderr


@pytest.mark.parametrize(
    ("condition", "rows"),
    [
        ("u > 3000000000", 2),
        ("u == 5", 1),
        ("not (f < 2 or f > 3)", 2),
        ("f != 1", 4),
        ("missing(f) or i < -5", 2),
        ("i >= 9007199254740992", 1),
    ],
)
def test_statistics_rule_out_no_row_that_passes(farout, tmp_path, condition, rows):
    columns = {
        "u": pa.array([1, 4_000_000_000, 5, 6, 3_500_000_000, 7], pa.uint32()),
        "f": [1, np.nan, 2, 3, 4, 5],
        "i": [0, 1, -7, 2, 3, 2**53 + 1],
    }
    pq.write_table(pa.table(columns), tmp_path / "t.parquet", row_group_size=2)
    found = farout(
        "inspect", tmp_path / "t.parquet", "--json", "--columns", "u", "--where", condition
    ).stdout
    assert json.loads(found)["rows_kept"] == rows


# ---- Lists ----


def write_lists(path, lengths, values, nulls=()):
    offsets = np.concatenate([[0], np.cumsum(lengths)]).astype("i4")
    mask = pa.array(np.isin(np.arange(len(lengths)), nulls))
    lists = pa.ListArray.from_arrays(offsets, values[: offsets[-1]], mask=mask)
    pq.write_table(pa.table({"v": lists}), path, **SMALL_PAGES)


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "i1", "u2"])
def test_a_list_column_is_its_matrix(farout, tmp_path, dtype):
    matrix = (np.random.default_rng(3).random((9000, 17)) * 100).astype(dtype)
    np.save(tmp_path / "t.npy", matrix)
    write_lists(tmp_path / "t.parquet", [17] * 9000, matrix.ravel())
    words = [*DETECT, "--scale", "none", "--threads", 3]
    found = farout("detect", tmp_path / "t.parquet", *words).stdout
    assert found == farout("detect", tmp_path / "t.npy", *words).stdout


@pytest.mark.parametrize("row", [5000, 9999, 10_000, 19_998])
@pytest.mark.parametrize("short", [7, 0], ids=["short", "null"])
def test_lists_that_only_average_one_length(farout, tmp_path, row, short):
    lengths = np.full(20_000, 8)
    lengths[row], lengths[-1] = short, 16 - short
    values = np.random.default_rng(4).random(160_000)
    write_lists(tmp_path / "t.parquet", lengths, values, [] if short else [row])
    message = farout("detect", tmp_path / "t.parquet", "--threads", 2, status=1).stderr
    assert f"row {row if short else 19_999}, column v: the list has {short or 16} values" in message


# ---- Types ----


DISTANT = 253402214400 * 10**6  # 9999-12-31, in microseconds


def write_int96(path, times, **options):
    """The last row is the outlier."""
    x = np.arange(len(next(iter(times.values()))), dtype="f8")
    x[-1] = 1e6
    table = pa.table({"x": x, **times})
    pq.write_table(table, path, use_deprecated_int96_timestamps=True, **options)
    return table


@pytest.mark.parametrize(("first", "recorded"), [(0, True), (1, False)])
def test_int96_columns_keep_nanoseconds_and_distant_dates(farout, tmp_path, first, recorded):
    at = pa.array([first, None, 1 - 2**63 if recorded else 0, *[0] * 2000, 7], pa.timestamp("ns"))
    until = pa.array([1, -(6 * 10**16), *[0] * 2001, DISTANT], pa.timestamp("us"))
    times = {"at": at, "until": until, "nested": pa.StructArray.from_arrays([at], ["at"])}
    table = write_int96(tmp_path / "t.parquet", times, store_schema=recorded, row_group_size=1500)
    words = ["detect", tmp_path / "t.parquet", "-k", 1, "-n", 1]
    found = farout(*words, "--id", "at,until").stdout
    assert found.endswith(",1970-01-01T00:00:00.000000007,9999-12-31T00:00:00\n")
    farout(*words, "--emit", "all", "-o", tmp_path / "out.parquet")
    assert pq.read_table(tmp_path / "out.parquet").select(table.column_names) == table


@pytest.mark.parametrize("cause", ["nanoseconds would be lost", "outside those years"])
def test_int96_that_its_unit_would_change_is_refused(farout, tmp_path, cause):
    path, late_digits = tmp_path / "t.parquet", cause.endswith("lost")
    at = pa.array([0 if late_digits else 1, *[0] * 2000, 7], pa.timestamp("ns"))
    write_int96(path, {"at": at}, store_schema=False, compression="none", write_statistics=False)
    if not late_digits:  # an INT96 is the nanoseconds of the day, and then its Julian number
        last, distant = (struct.pack("<qi", 7, day) for day in (2440588, 5373484))
        path.write_bytes(path.read_bytes().replace(last, distant))
    words = ["detect", path, "-k", 1, "-n", 1]
    assert "\n1,2001," in farout(*words).stdout
    for use in (["--id", "at"], ["--emit", "all", "-o", tmp_path / "out.parquet"]):
        message = farout(*words, *use, status=1).stderr
        assert "column at has INT96 times" in message
        assert cause in message
    assert not (tmp_path / "out.parquet").exists()


def test_uuid_and_json_need_no_record_of_arrow(farout, tmp_path):
    keys = pa.array([bytes([i] * 16) for i in (1, 2, 3)], pa.uuid())
    table = pa.table({"x": [9.0, 1, 2], "key": keys, "note": pa.array(["{}"] * 3, pa.json_())})
    pq.write_table(table, tmp_path / "t.parquet", store_schema=False)
    words = ["detect", tmp_path / "t.parquet", "-k", 1, "-n", 1]
    found = farout(*words, "--id", "key,note").stdout
    assert found.endswith(",01010101-0101-0101-0101-010101010101,{}\n")
    farout(*words, "--emit", "all", "-o", tmp_path / "out.parquet")
    assert pq.read_table(tmp_path / "out.parquet").select(table.column_names) == table


def test_categories_of_polars_are_written_to_parquet(farout, tmp_path):
    pl = pytest.importorskip("polars")
    kind = pl.Series(["a category with a long name", None, "b"])
    frame = pl.DataFrame({"x": [9.0, 1, 2], "kind": kind.cast(pl.Categorical)}).with_columns(
        level=kind.cast(pl.Enum(kind.drop_nulls())),
        record=pl.struct("kind"),
        several=pl.concat_list("kind", "kind"),
        pair=pl.concat_list("kind", "kind").list.to_array(2),
    )
    frame.write_ipc(tmp_path / "t.arrow")
    out = tmp_path / "out.parquet"
    farout("detect", tmp_path / "t.arrow", "-k", 1, "-n", 1, "--emit", "inliers", "-o", out)
    written = pl.read_parquet(out)
    assert (written.schema, written.rows()) == (frame.schema, frame[1:].rows())


def test_a_column_that_parquet_cannot_hold_is_named(farout, tmp_path):
    table = pa.table(
        {"x": [9.0, 1], "wait": pa.array([(1, 2, 3)] * 2, pa.month_day_nano_interval())}
    )
    with pa.ipc.new_file(tmp_path / "t.arrow", table.schema) as file:
        file.write(table)
    words = ["detect", tmp_path / "t.arrow", "-k", 1, "--emit", "all", "-o", tmp_path / "o.parquet"]
    assert "Parquet has no type for column wait" in farout(*words, status=1).stderr


def test_a_column_that_cannot_be_decoded_is_named(farout, tmp_path):
    path = tmp_path / "t.parquet"
    table = pa.table({"x": [9.0, 1], "price": [1.25, 7.5]})
    pq.write_table(table, path, compression="none", write_page_checksum=True)
    path.write_bytes(path.read_bytes().replace(struct.pack("<d", 7.5), bytes(8), 1))
    assert "column price: " in farout("detect", path, "-k", 1, status=1).stderr


def test_int128_leaves_the_other_columns(farout, tmp_path):
    polars = pytest.importorskip("polars")
    big = polars.Series([2**100, 1, 2], dtype=polars.Int128)
    polars.DataFrame({"x": [9.0, 1, 2], "big": big}).write_parquet(tmp_path / "t.parquet")
    done = farout("detect", tmp_path / "t.parquet", "-k", 1, "-n", 1)
    assert done.stdout == "rank,row,score\n1,0,7\n"
    assert "left out 1 text column: big" in done.stderr


# ---- Ranks and checkpoints ----


@pytest.mark.parametrize("memory", ["200M", "8M"])
def test_ranks_share_one_file(farout, mpirun, path, memory):
    words = ["detect", path, *DETECT, "--id", "name", "--where", "serial > 999"]
    together = mpirun(3, *words, "--memory", memory)
    assert together.stdout == farout(*words).stdout
    assert "no rows for" not in together.stderr


def test_ranks_share_a_file_that_they_must_copy(farout, mpirun, table, tmp_path):
    pq.write_table(table, tmp_path / "t.parquet")
    words = ["detect", tmp_path / "t.parquet", *DETECT, "--id", "name", "--where", "serial > 999"]
    assert mpirun(2, *words, "--memory", "14M").stdout == farout(*words).stdout


def test_a_checkpoint_spares_the_decoding_of_the_scans(farout, path, tmp_path):
    words = [*DETECT, *WINDOWS, "--checkpoint", tmp_path / "saved", "--stats", tmp_path / "stats"]
    outputs, decoded = set(), []
    for _ in range(2):
        outputs.add(farout("detect", path, *words, env={"FAROUT_CHECKPOINT_SECONDS": "0"}).stdout)
        decoded.append(json.loads((tmp_path / "stats").read_text())["prepared_bytes"])
    assert outputs == {farout("detect", path, *DETECT).stdout}
    assert decoded[1] < decoded[0] / 2


# ---- Many parts ----


def test_many_parts_are_taken_in_order(farout, table, tmp_path):
    small = table.slice(0, 3000)
    (tmp_path / "parts").mkdir()
    for part in range(30):
        write = write_ipc if part == 17 else pq.write_table
        write(small.slice(100 * part, 100), tmp_path / f"parts/{part}.data")
    pq.write_table(small, tmp_path / "whole")
    words = [*DETECT, "--id", "name", "--threads", 3]
    expected = piped(farout, "detect", tmp_path / "whole", *words)
    assert farout("detect", tmp_path / "parts", *words).stdout == expected

    for part in 9, 11:
        damage(tmp_path / f"parts/{part}.data", 0, 2)
    assert "parts/9.data as a Parquet" in farout("detect", tmp_path / "parts", status=1).stderr


# ---- --emit ----


def test_emitted_bytes_do_not_depend_on_the_threads(farout, table, tmp_path):
    wide = table.slice(0, 9000).append_column("note", pa.array(["x" * 300, None] * 4500))
    pq.write_table(wide, tmp_path / "t.parquet", row_group_size=2500)
    written = set()
    for words in ["--threads", 1], ["--threads", 3], ["--threads", 2, "--memory", "16M"]:
        output = ["--emit", "all", "-o", tmp_path / "out.parquet", "--overwrite"]
        farout("detect", tmp_path / "t.parquet", *DETECT, *output, *words)
        written.add((tmp_path / "out.parquet").read_bytes())
    assert len(written) == 1
    assert pq.read_metadata(tmp_path / "out.parquet").num_row_groups > 1
    found = pq.read_table(tmp_path / "out.parquet").drop_columns(["score", "outlier"])
    assert found.to_pydict() == pq.read_table(tmp_path / "t.parquet").to_pydict()


@pytest.mark.parametrize("names", [["a", "b]"], [0, 1], [("a", "x"), ("a", "y")]], ids=str)
def test_pandas_sees_the_added_columns(farout, tmp_path, names):
    pd = pytest.importorskip("pandas")
    index = pd.Index(list("pqr"), name="key")
    frame = pd.DataFrame([[0.5, 1], [2, 3], [9, 7]], index, pd.Index(names), dtype="Float64")
    frame.to_parquet(tmp_path / "t.parquet")
    output = tmp_path / "out.parquet"
    farout("detect", tmp_path / "t.parquet", "-k", 1, "-n", 1, "--emit", "all", "-o", output)
    found = pd.read_parquet(output)
    assert found.index.equals(index)
    assert found.dtypes.iloc[0] == "Float64"
    assert list(found["outlier"]) == [False, False, True]
    described = [column["name"] for column in pq.read_schema(output).pandas_metadata["columns"]]
    assert {"score", "outlier"} <= set(described)


@pytest.mark.parametrize("emit", ["all", "outliers"])
def test_sparks_schema_stays_only_while_it_is_true(farout, tmp_path, emit):
    spark = b"org.apache.spark.sql.parquet.row.metadata"
    schema = '{"type":"struct","fields":[{"name":"x","type":"double","nullable":true}]}'
    table = pa.table({"x": [0.5, 2, 9]}, metadata={spark: schema, "owner": "me"})
    pq.write_table(table, tmp_path / "t.parquet")
    output = tmp_path / "out.parquet"
    farout("detect", tmp_path / "t.parquet", "-k", 1, "-n", 1, "--emit", emit, "-o", output)
    metadata = pq.read_metadata(output).metadata
    assert metadata[b"owner"] == b"me"
    assert (spark in metadata) == (emit == "outliers")
