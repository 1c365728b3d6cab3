"""Parquet and Arrow IPC, against pyarrow."""

import datetime
import gzip
import uuid
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from formats.compare import assert_arrays, assert_values, extremes


def write_ipc(opener, **options):
    def write(table, path):
        with opener(path, table.schema, options=pa.ipc.IpcWriteOptions(**options)) as writer:
            writer.write_table(table)

    return write


WRITERS = {
    "parquet": pq.write_table,
    "parquet-groups": lambda table, path: pq.write_table(
        table, path, row_group_size=max(2, len(table) // 3), compression="zstd"
    ),
    "ipc-file": write_ipc(pa.ipc.new_file),
    "ipc-lz4": write_ipc(pa.ipc.new_file, compression="lz4"),
    "ipc-stream": write_ipc(pa.ipc.new_stream),
}


@pytest.fixture(params=WRITERS)
def save(request, tmp_path):
    def write(columns):
        WRITERS[request.param](pa.table(columns), str(tmp_path / "table"))
        return tmp_path / "table"

    return write


def test_every_type_of_number(reader, save):
    columns = extremes()
    dump = reader(save(columns))
    assert_arrays(dump, columns)
    assert dump.types == list(columns)


def test_nulls_across_many_batches(reader, save):
    gaps = np.random.default_rng(2).random(3000) < 0.3
    gaps[1000:2000] = False
    columns = extremes(3000) | {"name": np.array([f"é{i}" for i in range(3000)])}
    path = save({name: pa.array(values, mask=gaps) for name, values in columns.items()})
    masked = {name: np.ma.MaskedArray(values, gaps) for name, values in columns.items()}
    assert_arrays(reader(path, memory="2M"), masked)


@pytest.mark.parametrize("kind", [pa.list_, pa.large_list, lambda item: pa.list_(item, 3)])
def test_lists_of_one_length_expand(reader, save, kind):
    values = np.arange(9000, dtype=np.float32).reshape(-1, 3) / 7
    path = save({"id": np.arange(3000), "v": pa.array(values.tolist(), kind(pa.float32()))})
    assert_arrays(reader(path, memory="1M"), {"id": np.arange(3000), "v": values})


def test_null_and_empty_lists_are_missing(reader, save):
    dump = reader(save({"v": [None, [1, 2], [], [None, 4]]}))
    assert dump.matrix() == [[None, None], [1, 2], [None, None], [None, 4]]


def test_structs_and_nested_lists_flatten(reader, save):
    rows = [{"x": 1.5, "m": [[1, 2], [3, 4]]}, None, {"x": None, "m": [None, [7, 8]]}]
    dump = reader(save({"p": rows, "last": [5, 6, 7]}))
    assert dump.names == ["p.x", "p.m[0][0]", "p.m[0][1]", "p.m[1][0]", "p.m[1][1]", "last"]
    assert dump.matrix() == [[1.5, 1, 2, 3, 4, 5], [None] * 5 + [6], [None] * 3 + [7, 8, 7]]


def test_ragged_lists_and_maps_have_no_values(reader, save):
    pairs = pa.array([[("a", 1)], []], pa.map_(pa.string(), pa.int8()))
    dump = reader(save({"ragged": [[1], [2, 3]], "map": pairs, "x": [1, 2]}))
    assert dump.types == ["other", "other", "int64"]
    assert dump.numbers("x") == [1, 2]


def test_a_list_that_changes_length_is_an_error_only_if_used(reader, tmp_path):
    lists = [[1.0, 2.0]] * 70000 + [[1.0, 2.0, 3.0]]
    pq.write_table(pa.table({"v": lists, "x": range(70001)}), tmp_path / "t")
    assert "row 70000, column v: the list has 3 values" in reader.error(tmp_path / "t", quiet=True)
    assert reader(tmp_path / "t", only=2, quiet=True).rows == 70001


@pytest.mark.parametrize("memory", ["1M", "1G"])
def test_the_budget_does_not_change_which_lists_expand(reader, save, memory):
    path = save({"late": [None] * 4095 + [[1, 2]] * 5, "ragged": [[1]] * 4095 + [[1, 2]] * 5})
    dump = reader(path, memory=memory)
    assert (dump.names, dump.type("ragged")) == (["late[0]", "late[1]", "ragged"], "other")
    assert dump.numbers("late[1]") == [None] * 4095 + [2] * 5


def test_only_some_columns(reader, save):
    path = save({"a": [1, 2], "v": [[3, 4], [5, 6]], "s": ["x", "y"], "b": [7, 8]})
    dump = reader(path, only="2,4")
    assert (dump.numbers("v[1]"), dump.numbers("b")) == ([4, 6], [7, 8])


def test_texts(reader, save):
    words = ["short", None, "longer than the twelve bytes of a view", ""]
    kinds = [pa.string(), pa.large_string(), pa.binary(), pa.string_view()]
    columns = {str(kind): pa.array(words, kind) for kind in kinds}
    dump = reader(save(columns | {"category": pa.array(words).dictionary_encode()}))
    for name in [*columns, "category"]:
        assert_values(dump, name, words)


def test_dictionaries_of_numbers_and_columns_of_nothing(reader, save):
    dump = reader(save({"d": pa.array([2.5, None, 2.5]).dictionary_encode(), "n": pa.nulls(3)}))
    assert dump.matrix() == [[2.5, None], [None, None], [2.5, None]]


def test_decimals_round_once_and_keep_their_text(reader, save):
    texts = {
        pa.decimal128(9, 2): ["0.07", "-1234567.89", "0.00"],
        pa.decimal128(38, 0): ["6636090334814214529", "-" + "9" * 38, "0"],
        pa.decimal128(38, 30): ["0." + "1234567890" * 3, "-9007199." + "3" * 30, "1." + "0" * 30],
        pa.decimal256(76, 10): [
            "9" * 66 + "." + "9" * 10,
            "-0.0000000001",
            "4294967296.0000000000",
        ],
    }
    dump = reader(save({str(k): pa.array(map(Decimal, v), k) for k, v in texts.items()}))
    for kind, values in texts.items():
        assert dump.texts(str(kind)) == values
        assert dump.numbers(str(kind)) == [float(value) for value in values]


def test_dates_and_uuids_are_text(reader, save):
    moments = [datetime.datetime(2024, 2, 29, 1, 2, 3), datetime.datetime(1969, 12, 31, 23, 59)]
    moments[1] += datetime.timedelta(seconds=59.25)
    key = uuid.UUID("12345678-9abc-def0-1234-56789abcdef0")
    columns = {
        "naive": pa.array(moments, pa.timestamp("ms")),
        "utc": pa.array(moments, pa.timestamp("us", "UTC")),
        "date": [moment.date() for moment in moments],
        "time": [moment.time() for moment in moments],
        "span": pa.array([5, -6], pa.duration("s")),
        "uuid": pa.array([key.bytes, None], pa.uuid()),
        "bytes": pa.array([b"\0\xff", b"ab"], pa.binary(2)),
    }
    dump = reader(save(columns))
    assert dump.texts("naive") == ["2024-02-29T01:02:03", "1969-12-31T23:59:59.250"]
    assert dump.texts("utc") == ["2024-02-29T01:02:03Z", "1969-12-31T23:59:59.250000Z"]
    assert dump.texts("date") == ["2024-02-29", "1969-12-31"]
    assert dump.texts("time") == ["01:02:03", "23:59:59.250000"]
    assert dump.numbers("span") == [5, -6]
    assert dump.texts("uuid") == [str(key), ""]
    assert dump.texts("bytes") == ["00ff", "6162"]


@pytest.mark.parametrize("name", [None, "id", 'a "b"\t\\ ]', "größe 😀"])
def test_the_index_of_a_frame_is_marked(reader, save, name):
    index = pd.Index([7, 90, 12], name=name)
    frame = pd.DataFrame({"i": [1.0, 2, 3], "idx": 4, "index_columns": 5}, index=index)
    dump = reader(save(pa.Table.from_pandas(frame)))
    stored = name or "__index_level_0__"
    assert dump.indexes == [stored]
    assert dump.type(stored) == "int64"
    assert dump.numbers(stored) == [7, 90, 12]


def test_each_level_of_an_index_is_marked(reader, save):
    frame = pd.DataFrame({"a": [3, 1], "b": ["x", "y"], "v": [1.0, 2], "v.mask": [True, False]})
    assert reader(save(pa.Table.from_pandas(frame.set_index(["a", "b"])))).indexes == ["a", "b"]


def test_a_range_index_marks_no_column(reader, save):
    frame = pd.DataFrame({"range": [1.0, 2], "n": [3, 4]}, index=pd.RangeIndex(2, name="n"))
    assert reader(save(pa.Table.from_pandas(frame))).indexes == []


def test_the_index_of_dask_is_marked(reader, save):
    dump = reader(save({"x": [1.0, 2.0], "__null_dask_index__": [0, 1]}))
    assert dump.indexes == ["__null_dask_index__"]


def test_no_rows(reader, save):
    dump = reader(save({"x": pa.array([], pa.float64())}))
    assert (dump.names, dump.rows) == (["x"], 0)


def test_columns_too_many_to_decode_at_once(reader, tmp_path):
    values = np.random.default_rng(3).random((12000, 40))
    columns = {f"c{i}": values[:, i] for i in range(40)}
    words = [f"w{i % 50}" for i in range(12000)]
    extra = {"word": pa.array(words).dictionary_encode(), "v": values[:, :2].tolist()}
    pq.write_table(pa.table(columns | extra), tmp_path / "t", row_group_size=9000)
    assert reader(tmp_path / "t", quiet=True).peak > 4 << 20
    dump = reader(tmp_path / "t", memory="3M")
    assert_arrays(dump, columns | {"word": words, "v": values[:, :2]})
    assert "--temp-dir" in reader.error(
        tmp_path / "t", memory="3M", **{"temp-dir": tmp_path / "no"}
    )


def test_some_columns_of_an_ipc_file_are_not_copied_with_the_rest(reader, tmp_path):
    table = pa.table({"a": [b"." * 4000] * 1000, "b": range(1000), "c": ["."] * 1000})
    with pa.ipc.new_file(tmp_path / "t", table.schema) as writer:
        writer.write_table(table)
    assert reader(tmp_path / "t", only="1", memory="2M").numbers("b") == list(range(1000))


def test_compressed_on_standard_input(reader, save):
    data = gzip.compress(save({"x": [1, 2]}).read_bytes())
    assert reader("-", stdin=data).matrix() == [[1], [2]]


def test_a_file_that_is_cut_short(reader, save):
    path = save(extremes(1000))
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert f"cannot read {path} as a" in reader.error(path)


def test_a_page_that_fails_its_checksum(reader, tmp_path):
    path = tmp_path / "t"
    table = pa.table({"x": np.arange(1000.0)})
    pq.write_table(table, path, compression="none", use_dictionary=False, write_page_checksum=True)
    data = bytearray(path.read_bytes())
    data[4000] ^= 1
    path.write_bytes(data)
    assert "checksum" in reader.error(path)


def test_offsets_that_point_outside_an_ipc_file(reader, tmp_path):
    path = tmp_path / "t"
    WRITERS["ipc-file"](pa.table({"s": ["a" * 7, "b" * 5, "c"]}), str(path))
    offsets = np.array([0, 7, 12, 13], np.int32)
    path.write_bytes(
        path.read_bytes().replace(
            offsets.tobytes(), (offsets * [1, 10**8, 1, 1]).astype("i4").tobytes()
        )
    )
    assert f"cannot read {path} as an Arrow file" in reader.error(path)


def test_real_files(reader, shared_data):
    paths = sorted((shared_data / "parquet").iterdir())
    assert len(paths) >= 7
    for path in paths:
        dump, table = reader(path), pq.read_table(path)
        assert (dump.format, dump.names, dump.rows) == ("parquet", table.column_names, len(table))
        for name, column in zip(table.column_names, table.columns, strict=True):
            if pa.types.is_list(column.type):
                assert dump.type(name) == "other"
            elif pa.types.is_timestamp(column.type):
                assert [pd.Timestamp(text) for text in dump.texts(name)] == column.to_pylist()
            else:
                assert_values(dump, name, column.to_pylist())


@pytest.mark.parametrize(
    "frequency", ["Y", "Y-JUN", "Q", "Q-MAR", "M", "W", "W-WED", "D", "h", "15min", "s", "ms", "ns"]
)
@pytest.mark.parametrize("first", ["1969-12-20", "2024-02-27"])
def test_a_pandas_period_is_the_time_at_which_it_starts(reader, tmp_path, frequency, first):
    pd = pytest.importorskip("pandas")
    periods = pd.period_range(first, periods=20, freq=frequency).insert(20, pd.NaT)
    pd.DataFrame({"when": periods, "x": 1.0}).to_parquet(tmp_path / "t")
    dump = reader(tmp_path / "t")
    assert dump.type("when") == "text"
    assert [pd.Timestamp(text) for text in dump.texts("when")] == [
        *(period.start_time for period in periods[:-1]),
        pd.NaT,
    ]
