"""A result as a table for pyarrow, Polars, DuckDB and pandas."""

import gc
import pickle

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import farout


@pytest.fixture
def frame(table):
    return pd.DataFrame(table, columns=list("abcd")).assign(
        key=np.arange(300) + 2**60,
        zip=[f"{row:05}" for row in range(300)],
        at=pd.date_range("2024-03-01", periods=300, freq="h", tz="Europe/Paris", unit="us"),
        kind=(table[:, 0] > 0).astype(np.int8),
    )


SEARCHES = {
    "detect": {"explain": True},
    "score": {},
    "neighbors": {"k": 2},
    "classify": {"label": "kind"},
    "duplicates": {"radius": 0.1},
    "density": {},
    "mapper": {},
    "subspaces": {"epsilon": 0.05, "min_dims": 1},
}


@pytest.mark.parametrize("name", SEARCHES)
def test_every_result_is_a_table(frame, tmp_path, name):
    ids, more = ["key", "zip", "at"], {"train": frame} if name == "classify" else {}
    found = getattr(farout, name)(frame, columns=["a", "b"], id=ids, **SEARCHES[name], **more)
    table = found.to_arrow()
    table.validate(full=True)
    assert (len(table), tuple(table.column_names)) == (len(found), found.columns)
    assert len(table) > 0
    rows = frame.iloc[found["row"]].reset_index(drop=True)
    pd.testing.assert_frame_equal(table.select(ids).to_pandas(), rows[ids])
    for column in found.columns:
        if not column.endswith("at"):
            assert table[column].to_pylist() == found[column].tolist()
    assert pa.table(found) == table
    assert found.to_polars().equals(pl.from_arrow(table))
    assert pl.DataFrame(found).equals(pl.from_arrow(table))
    assert duckdb.sql("select key from found").fetchall() == [(key,) for key in rows.key]
    assert pd.DataFrame(found).to_dict("list") == {
        name: list(found[name]) for name in found.columns
    }
    found.save(tmp_path / "out.parquet")
    assert pq.read_table(tmp_path / "out.parquet") == table
    stored = pickle.loads(pickle.dumps(found))
    assert (
        stored.to_polars()
        .select("row", "key", "zip")
        .equals(found.to_polars()["row", "key", "zip"])
    )


def test_streams_are_apart_and_outlive_the_result(tmp_path):
    keys = np.arange(30_000)
    data, old = pa.table({"x": keys / 1, "key": keys}), pa.table({"x": [0.0], "key": [0]})
    found = farout.score(data, 1, against=old, id="key", memory="1M", temp_dir=tmp_path)
    query = "select count(*) from found a join found b on a.key = b.row"
    assert duckdb.sql(query).fetchall() == [(len(keys),)]
    first, second = (pa.RecordBatchReader.from_stream(found) for _ in range(2))
    del found
    gc.collect()
    pairs = list(zip(first, second, strict=True))
    del first, second
    assert len(pairs) > 10
    for batches in zip(*pairs, strict=True):
        assert pa.Table.from_batches(batches) == pa.table(
            {"row": keys, "score": keys / 1, "key": keys}
        )


def test_a_result_with_no_entries_has_its_types(frame):
    found = farout.detect(frame, columns=["a"], id="at", radius=100, exclude=["key", "kind"])
    assert found.to_arrow()["at"].type == pa.timestamp("us", "Europe/Paris")
    assert found.to_polars().shape == (0, 4)
    assert "score" in found
    assert list(found) == []
