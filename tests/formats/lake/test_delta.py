"""A Delta table is read at its latest version, and other tables with a log are refused."""

import json
from datetime import date, datetime, timezone
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

deltalake = pytest.importorskip("deltalake")

LOG = Path("table/_delta_log")


def write(table, **options):
    deltalake.write_deltalake("table", table, **{"mode": "append"} | options)


def latest():
    """The table as deltalake reads it."""
    query = deltalake.QueryBuilder().register("t", deltalake.DeltaTable("table"))
    return pa.table(query.execute("select * from t order by id").read_all()).to_pydict()


def commit(*actions):
    version = max(int(path.name[:20]) for path in LOG.glob("*.json")) + 1
    (LOG / f"{version:020}.json").write_text("".join(json.dumps(a) + "\n" for a in actions))


def action(kind):
    """The first of that kind in the first commit."""
    lines = (LOG / f"{0:020}.json").read_text().splitlines()
    return next(found[kind] for found in map(json.loads, lines) if kind in found)


@pytest.fixture
def history(rows):
    """Six versions, with a checkpoint at the fourth."""
    write(rows(0, 10, part=["a b", "é%20"] * 5), partition_by=["part"])
    write(rows(100, 10, part=["a b", "c/d"] * 5), mode="overwrite")
    write(rows(200, 10, part=[None, "é%20"] * 5))
    deltalake.DeltaTable("table").delete("id = 101")
    deltalake.DeltaTable("table").create_checkpoint()
    deltalake.DeltaTable("table").update({"x": "50"}, predicate="id = 203")
    write(rows(300, 4, part=["e"] * 4, z=[1, 2, 3, 4]), schema_mode="merge")
    expected = latest()
    assert len(expected["id"]) == 23
    return expected


def test_the_latest_version_however_the_log_is_kept(farout, emitted, history):
    (checkpoint,) = LOG.glob("*.checkpoint.parquet")
    actions = pq.read_table(checkpoint)
    answer = farout("detect", "table", "--id", "part").stdout

    def check():
        assert emitted("table").to_pydict() == history
        assert farout("detect", "table/", "--id", "part").stdout == answer

    def write_part(number, piece):
        pq.write_table(piece, LOG / f"{3:020}.checkpoint.{number:010}.{2:010}.parquet")

    check()
    checkpoint.unlink()
    write_part(2, actions[3:])
    check()  # from the commits, since the checkpoint is not whole
    write_part(1, actions[:3])
    for version in range(4):
        (LOG / f"{version:020}.json").unlink()
    check()


def test_partitions_have_the_types_of_the_log(farout, emitted, rows):
    moment = datetime(2024, 1, 2, 3, 4, 5, 600)
    partitions = {
        "code": ["007", "7"],
        "small": pa.array([-3, None], pa.int16()),
        "rate": [0.1, 1e20],
        "open": [True, False],
        "day": [date(2024, 2, 29), None],
        "at": [moment.replace(tzinfo=timezone.utc), None],
        "local": [moment, moment.replace(microsecond=0)],
        "cost": [Decimal("1.50"), Decimal("2.25")],
    }
    table = rows(0, 2, **partitions).select([*partitions, "id", "x", "y"])
    write(table, partition_by=list(partitions))
    assert emitted("table").equals(table)
    pq.write_table(table, "one.parquet")
    words = [
        "-k",
        1,
        "--columns",
        "x,cost",
        "--id",
        "code,small,open,day,at,local",
        "--emit",
        "all",
    ]
    lake, one = (farout("detect", path, *words).stdout for path in ("table", "one.parquet"))
    same_rate = lake.replace("100000000000000000000", "1e+20")
    assert sorted(same_rate.splitlines()) == sorted(one.splitlines())


def test_the_log_has_the_last_word_on_columns(emitted, rows):
    write(rows(0, 3, old=[1.0, 2, 3]))
    metadata = action("metaData")
    schema = json.loads(metadata["schemaString"])
    schema["fields"][3] |= {"name": "new", "type": "date"}
    commit({"metaData": metadata | {"schemaString": json.dumps(schema)}})
    assert emitted("table").equals(rows(0, 3, new=pa.nulls(3, pa.date32())))


def test_polars_writes_and_nested_columns(emitted, rows):
    table = rows(0, 2, point=[{"u": 1.0}, {"u": 2.0}], v=[[1.0, 2.0], [3.0, 5.0]])
    pytest.importorskip("polars").from_arrow(table).write_delta("table")
    assert emitted("table", "--columns", "point.u,v").to_pydict() == table.to_pydict()


def test_a_commit_that_only_deletes_outdates_a_checkpoint(farout, refuse, rows):
    write(rows(0, 9))
    write(rows(9, 9))
    farout("detect", "table", "-k", 1, "--checkpoint", "saved")
    commit({"remove": {"path": action("add")["path"], "dataChange": True}})
    assert "is for other data" in refuse("table", "--checkpoint", "saved")


@pytest.mark.parametrize(
    ("settings", "name"),
    [
        ({"delta.enableDeletionVectors": "true"}, "deletion vectors"),
        ({"delta.columnMapping.mode": "name"}, "column mapping"),
    ],
)
def test_features_of_real_tables_are_refused(refuse, rows, settings, name):
    write(rows(0, 3), configuration=settings)
    assert name in refuse("table")


def protocol(version, *features):
    return {"protocol": {"minReaderVersion": version, "readerFeatures": features}}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda: commit(protocol(3, "timestampNtz", "fromTheFuture")), "feature fromTheFuture"),
        (lambda: commit(protocol(4)), "for readers of version 4"),
        (lambda: commit({"add": action("add") | {"deletionVector": {}}}), "deletion vectors"),
        (lambda: commit({"add": {"path": "s3://bucket/a.parquet"}}), "files outside its folder"),
        (lambda: commit({"add": {"path": "gone.parquet"}}), "cannot open table/gone.parquet"),
        (lambda: commit({"remove": action("add")}), "table has no rows"),
        (lambda: commit({"metaData": {"schemaString": "{"}}), "it has no schema"),
        (lambda: commit([{"remove": action("add")}]), "it is no action"),
        (commit, "1.json is damaged: it is empty"),
        (lambda: (LOG / f"{1:020}.json").write_text('{"add":'), "1.json, line 1 is damaged"),
        (lambda: (LOG / f"{2:020}.json").write_text("{}"), "it lacks version 1"),
        (lambda: (LOG / f"{0:020}.checkpoint.1-2-3-4-5.json").touch(), "v2Checkpoint"),
        (lambda: Path("table", action("add")["path"]).write_text(""), "as a Parquet file"),
    ],
)
def test_a_log_that_cannot_be_followed(refuse, rows, change, message):
    write(rows(0, 3))
    change()
    assert message in refuse("table")


def test_a_table_is_never_read_as_loose_files(farout, refuse, rows):
    write(rows(0, 4, part=[1, 1, 2, 2]), partition_by=["part"])
    for path in (".", "table/part=1", "table/_delta_log"):
        assert "table is a Delta table" in refuse(path)
    named = farout("detect", *Path("table").glob("*/*.parquet"), "-k", 1)
    assert "lies in a Delta table, but is read as it is" in named.stderr


@pytest.mark.parametrize(
    ("mark", "name"),
    [("metadata/00001-a.metadata.json", "an Iceberg"), (".hoodie/hoodie.properties", "a Hudi")],
)
def test_other_tables_are_refused_by_name(refuse, rows, mark, name):
    Path("table/data/day=1").mkdir(parents=True)
    pq.write_table(rows(0, 3), "table/data/day=1/part.parquet")
    Path("table", mark).parent.mkdir()
    Path("table", mark).write_text("{}")
    for path in ("table", "table/data", "table/data/day=1/", "."):
        assert f"table is {name} table, which farout does not read" in refuse(path)
