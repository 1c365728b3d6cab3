"""Streams are read once, no output replaces what a call reads, and a fit stays as it was."""

import datetime
import decimal
import mmap
import os
import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import farout
from farout import _fitted


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def _parquet(command):
    if not command.path.with_name("farout-arrow.so").exists():
        pytest.skip("this build writes no Parquet")


class Query:
    """Gives its rows in another order each time that it is run, as it is for its length."""

    def __init__(self, table):
        self.table, self.runs = table, 0

    def run(self):
        self.runs += 1
        return self.table.take(np.random.default_rng(self.runs).permutation(len(self.table)))

    def __len__(self):
        return len(self.run())

    def __arrow_c_stream__(self, requested_schema=None):
        return self.run().to_reader(max_chunksize=37).__arrow_c_stream__()


@pytest.mark.parametrize("name", ["out.csv", "out.npy"])
def test_a_query_is_run_once(table, name):
    table[123] = 50
    query = Query(pa.table({"a": table[:, 0], "b": table[:, 1]}))
    farout.emit(query, "outliers", name, n=1)
    written = pd.read_csv(name) if name.endswith("csv") else pd.DataFrame(np.load(name))
    assert written.to_dict("list") == {"a": [50], "b": [50]}
    assert query.runs == 1


def every_layout(count):
    rng = np.random.default_rng(0)
    day = datetime.datetime(2024, 1, 1)
    nested = pa.struct({"on": pa.bool_(), "tags": pa.list_(pa.string())})
    makers = {
        "flag": (lambda i: i % 3 == 0, pa.bool_()),
        "small": (lambda i: i % 100, pa.int8()),
        "text": (lambda i: "é" * (i % 5), pa.string()),
        "long": (lambda i: str(i), pa.large_string()),
        "bytes": (lambda i: b"%03d" % (i % 1000), pa.binary(3)),
        "kind": (lambda i: "abc"[i % 3], pa.dictionary(pa.int32(), pa.string())),
        "day": (lambda i: day.date(), pa.date32()),
        "at": (lambda i: day + datetime.timedelta(i), pa.timestamp("us", "UTC")),
        "clock": (lambda i: datetime.time(i % 24), pa.time32("ms")),
        "price": (lambda i: decimal.Decimal(i) / 100, pa.decimal128(12, 2)),
        "wide": (lambda i: decimal.Decimal(i), pa.decimal256(50, 0)),
        "nested": (lambda i: {"on": i % 2 == 0, "tags": [str(i)] * (i % 3)}, nested),
        "ragged": (lambda i: [i] * (i % 4), pa.large_list(pa.int16())),
        "map": (lambda i: [("k", i)], pa.map_(pa.string(), pa.int32())),
        "nothing": (lambda i: None, pa.null()),
    }
    columns = {
        name: pa.array([None if rng.random() < 0.1 else make(i) for i in range(count)], kind)
        for name, (make, kind) in makers.items()
    }
    pairs = pa.FixedSizeListArray.from_arrays(np.arange(2 * count), 2)
    return pa.table({"x": rng.normal(size=count), "pair": pairs, **columns})


@pytest.mark.usefixtures("_parquet")
@pytest.mark.parametrize("batch_rows", [101, 20_000])
def test_a_stream_keeps_every_type(batch_rows):
    table = every_layout(20_000)[3:]
    stream = table.to_reader(max_chunksize=batch_rows)
    found = farout.emit(stream, "inliers", "out.parquet", n=5, columns="x", memory="32M")
    pq.write_table(table.take(np.delete(np.arange(len(table)), found.rows)), "expected.parquet")
    assert pq.read_table("out.parquet").to_pylist() == pq.read_table("expected.parquet").to_pylist()


def test_a_column_of_int128_is_named():
    pl = pytest.importorskip("polars")
    frame = pl.DataFrame({"x": [9.0, 1], "total": pl.Series([1, 2], dtype=pl.Int128)})
    with pytest.raises(farout.DataError, match="column total is Int128"):
        farout.detect(frame, k=1)


def test_a_stream_of_views_runs_and_unions():
    notes = [f"a note that is too long to lie in its view, {i}" for i in range(30)]
    kinds, numbers = pa.array(np.arange(30) % 2, pa.int8()), pa.array(range(30))
    others = {
        "runs": pa.RunEndEncodedArray.from_arrays([20, 30], ["p", "q"]),
        "sparse": pa.UnionArray.from_sparse(kinds, [numbers, pa.array(notes)]),
        "dense": pa.UnionArray.from_dense(kinds, numbers.cast("int32"), [numbers, numbers]),
    }
    lists = pa.array([[i, -i] for i in range(30)], pa.list_view(pa.int64()))
    table = pa.table(
        {**others, "x": np.arange(30.0) ** 2, "note": pa.array(notes, pa.string_view()), "v": lists}
    )
    farout.emit(table[11:], "inliers", "out.csv", k=1, n=1, columns="x", exclude=list(others))
    written = pd.read_csv("out.csv")
    assert list(written.note) == notes[11:29]
    assert list(written["v[1]"]) == [-i for i in range(11, 29)]


def test_a_stream_is_not_held_in_memory(python):
    script = """
import numpy as np, pyarrow as pa, farout
def peak(count):
    batch = pa.record_batch({"x": np.arange(1000.0), "note": ["n" * 1000] * 1000})
    stream = pa.RecordBatchReader.from_batches(batch.schema, (batch for _ in range(count)))
    options = {"against": pa.table({"x": [0.0]}), "memory": "8M", "quiet": True}
    return farout.emit(stream, "outliers", "out.csv", 1, 1, **options).stats["peak_resident"]
small = peak(2)
print(peak(100) - small)
"""
    assert int(python("-c", script)) < 16 << 20


def test_inliers_need_a_cut_off_and_scored_rows(table):
    with pytest.raises(farout.UsageError, match="cut-off"):
        farout.emit(table, "inliers", "out.npy")
    table[7, 1] = np.nan
    with pytest.raises(farout.GuardError, match="1 of 300 rows"):
        farout.emit(table, "inliers", "out.npy", n=3)
    assert os.listdir() == []
    farout.emit(table, "unscored", "out.npy")
    np.testing.assert_array_equal(np.load("out.npy"), table[7:8])


@pytest.mark.parametrize("more", [{}, {"exclude": "d"}, {"columns": ["a", "b"]}, {"against": True}])
def test_an_index_is_written_and_does_not_count(table, more):
    index = pd.MultiIndex.from_arrays([1e6 * table[::-1, 0], range(300)], names=["at", "a"])
    frame = pd.DataFrame(table, index, list("abcd"))
    more = {"against": frame[:50]} if "against" in more else more
    found = farout.emit(frame, "outliers", "out.csv", n=4, **more)
    assert found.to_text() == farout.detect(frame, n=4, **more).to_text()
    written = pd.read_csv("out.csv", index_col=["at", "index_a"])
    expected = frame.iloc[sorted(found.rows)].rename_axis(["at", "index_a"])
    pd.testing.assert_frame_equal(written, expected)
    assert list(frame.columns) == list("abcd")
    with pytest.raises(farout.UsageError, match="reset_index"):
        farout.emit(frame, "outliers", "out.csv", against=table)


def mapped_bytes(path):
    with open(path, "rb") as file:
        return mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)


VIEWS = {
    "whole": lambda path: np.load(path, mmap_mode="r"),
    "writable": lambda path: np.load(path, mmap_mode="r+"),
    "strided": lambda path: np.asarray(np.load(path, mmap_mode="r"))[::2, 1:],
    "records": lambda path: np.load(path, mmap_mode="r").view("f8,f8,f8,f8")[:, 0],
    "frame": lambda path: pd.DataFrame(np.load(path, mmap_mode="r"), copy=False),
    "buffer": lambda path: np.frombuffer(mapped_bytes(path), offset=128).reshape(-1, 4),
    "arrow": lambda path: pa.table({"x": np.load(path, mmap_mode="r").ravel()}),
}


@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
def test_the_file_under_a_map_is_never_replaced(table, view):
    np.save("in.npy", table)
    for call in (
        lambda: farout.emit(view("in.npy"), "inliers", "in.npy", n=1),
        lambda: farout.distances(view("in.npy"), "in.npy"),
        lambda: farout.distances(table, "in.npy", against=view("in.npy")),
        lambda: farout.detect(view("in.npy")).save("in.npy"),
    ):
        with pytest.raises(farout.UsageError, match="part of the input"):
            call()
    assert np.array_equal(np.load("in.npy"), table)


def test_a_map_that_is_no_input_may_be_replaced(table):
    first = farout.distances(table, "out.npy")
    assert farout.distances(table[:9], "out.npy").shape == (9, 9)
    assert first.shape == (300, 300)


def test_the_file_of_names_is_never_replaced(table, tmp_path):
    (tmp_path / "names.csv").write_text("a,b,c,d")
    with pytest.raises(farout.UsageError, match="part of the input"):
        farout.detect(table, names="@names.csv").save("names.csv")
    assert (tmp_path / "names.csv").read_text() == "a,b,c,d"


ESTIMATORS = [farout.KNN, farout.LOF, farout.NearestNeighbors, farout.KNeighborsClassifier]


def fit(estimator, rows):
    return estimator.fit(rows, np.arange(len(rows)) % 3)


def answer(estimator, queries):
    if hasattr(estimator, "kneighbors"):
        return estimator.kneighbors(queries)[0]
    return estimator.decision_function(queries)


@pytest.mark.parametrize("kind", ESTIMATORS)
@pytest.mark.parametrize("holder", ["array", "frame", "memmap", "large memmap"])
def test_changing_the_rows_after_a_fit_changes_no_answer(table, kind, holder, monkeypatch):
    if holder == "large memmap":
        monkeypatch.setattr(_fitted, "MOST_MAPPED_BYTES_IN_MEMORY", 0)
    np.save("in.npy", table)
    rows = np.load("in.npy", mmap_mode="r+" if "memmap" in holder else None)
    estimator = fit(kind(), pd.DataFrame(rows, copy=False) if holder == "frame" else rows)
    rows[:] = 0
    expected = answer(fit(kind(), table), table[:9])
    assert np.array_equal(answer(estimator, table[:9]), expected)
    assert np.array_equal(answer(pickle.loads(pickle.dumps(estimator)), table[:9]), expected)


def test_a_large_read_only_map_is_watched_and_not_copied(table, monkeypatch):
    monkeypatch.setattr(_fitted, "MOST_MAPPED_BYTES_IN_MEMORY", 0)
    monkeypatch.setenv("TMPDIR", "absent")
    np.save("in.npy", table)
    os.utime("in.npy", (0, 0))
    estimator = farout.NearestNeighbors().fit(np.load("in.npy", mmap_mode="r"))
    assert estimator.kneighbors(table[5:6])[1][0, 0] == 5
    np.load("in.npy", mmap_mode="r+")[:] = 0
    with pytest.raises(farout.DataError, match=r"in\.npy has changed"):
        estimator.kneighbors()


@pytest.mark.parametrize(
    ("kind", "change"),
    [(kind, change) for kind in ESTIMATORS for change in ({"metric": "cosine"}, {"p": 1})]
    + [(farout.KNN, {"method": "mean"}), (farout.KNN, {"n_neighbors": 3})]
    + [(farout.LOF, {"n_neighbors": 3}), (farout.LOF, {"contamination": 0.3})],
)
def test_a_parameter_that_the_fit_used_needs_a_new_fit(table, kind, change):
    estimator = fit(kind(), table).set_params(**change)
    with pytest.raises(NotFittedError, match="has changed since fit"):
        answer(estimator, table)
    expected = answer(fit(clone(estimator), table), table)
    assert np.array_equal(answer(fit(estimator, table), table), expected)


def test_other_parameters_count_at_once(table):
    change = {"n_neighbors": 9, "weights": "distance", "n_jobs": 1}
    changed = fit(farout.KNeighborsClassifier(), table).set_params(**change)
    expected = fit(farout.KNeighborsClassifier(**change), table).predict_proba(table + 1)
    assert np.array_equal(changed.predict_proba(table + 1), expected)


@pytest.mark.parametrize("kind", ESTIMATORS)
def test_an_estimator_uses_every_column_of_a_frame_unscaled(table, kind):
    frame = pd.DataFrame({"id": range(300), "price": 1000 * table[:, 0], "label": table[:, 1] > 0})
    rows = frame.to_numpy(float)
    assert np.array_equal(answer(fit(kind(), frame), frame), answer(fit(kind(), rows), rows))
    nearest = np.sort(np.linalg.norm(rows - rows[0], axis=1))[5]
    assert farout.KNN().fit(frame).decision_scores_[0] == pytest.approx(nearest)
