"""Each function against its command, and every kind of input."""

import inspect
import json
import pickle
import re
import typing
from collections import UserDict

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy.spatial.distance import cdist, pdist

import farout
from farout import _keywords

NAMES = list("abcd")


def commands(command):
    return re.findall(r"^  (\w+) ", command("--help").stdout.split("Examples")[0], re.MULTILINE)


def keywords(function):
    parameters = inspect.signature(function).parameters
    kind = re.search(r"kinds\.(\w+)", parameters["options"].annotation)[1]
    return {*parameters, *typing.get_type_hints(getattr(_keywords, kind))}


def test_every_command_has_a_function_with_its_options(command):
    own = {"data", "options", "progress"}
    elsewhere = {"help", "output", "output_format", "stats", "json", "emit", "overwrite"}
    assert len(commands(command)) >= 9
    for name in set(commands(command)) - {"devices"}:
        text = command(name, "--help").stdout
        flags = re.findall(r"^  (?:-\w, )?--?([\w-]+)", text, re.MULTILINE)
        flags = {flag.replace("-", "_") for flag in flags}
        assert keywords(getattr(farout, name)) - own - elsewhere == flags - elsewhere, name


def test_the_public_names_load(command):
    for name in set(farout.__all__) - {"__version__"}:
        assert getattr(farout, name).__module__ in ("farout", "farout._commands")
    assert command("--version").stdout == f"farout {farout.__version__}\n"
    listed = [line.split()[0] for line in command("devices").stdout.splitlines()]
    assert [device.name for device in farout.devices()] == listed


@pytest.fixture
def frame(table):
    index = pd.Index([f"r{i}" for i in range(len(table))], name="name")
    return pd.DataFrame(table, columns=NAMES, index=index)


@pytest.fixture
def path(frame, tmp_path):
    frame.assign(kind=(frame.a > 0) * 7).to_csv(tmp_path / "t.csv")
    return tmp_path / "t.csv"


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("detect", {"k": 3, "n": 7, "scale": "zscore", "id": "name", "score": "mean"}),
        ("detect", {"min_score": 1.25, "columns": ["a", 2, "3-4"], "header": True}),
        ("detect", {"window": 8, "n": 2, "columns": "a"}),
        ("detect", {"where": "a > 0", "derive": "e = b - c", "n": 9}),
        ("detect", {"algorithm": "diode", "optimizations": ["rocn", "ppso"]}),
        ("score", {"score": "lof", "exclude": ["kind"], "memory": 64 << 20}),
        ("neighbors", {"k": 2, "metric": "cosine", "id": "name"}),
        ("density", {"bandwidth": np.float32(0.5), "log": True}),
    ],
)
def test_a_function_gives_what_its_command_does(command, path, name, options):
    words = []
    for key, value in options.items():
        flag = f"--{key.replace('_', '-')}"
        if value is True:
            words += [flag, "yes"] if key == "header" else [flag]
        else:
            words += [flag, ",".join(map(str, value)) if isinstance(value, list) else value]
    done = command(name, path, *words, "-o", path.with_suffix(".out.csv"))
    expected = pd.read_csv(path.with_suffix(".out.csv"), engine="pyarrow")
    result = getattr(farout, name)(path, **options)
    assert len(result) > 0
    assert result.to_pandas().to_dict("list") == expected.to_dict("list")
    assert result.to_text() == path.with_suffix(".out.csv").read_text()
    assert [f"farout: {notice}" for notice in result.notices] == done.stderr.splitlines()


def test_p_values():
    old, new = np.arange(9.0).cumsum()[:, None], np.array([[-0.5], [-20], [-7]])
    assert farout.score(new, 1, against=old, p_values=True).p_values.tolist() == [1, 0.1, 0.3]
    found = farout.detect(new, 1, against=old, false_alarms=0.3)
    assert (found.scores.tolist(), found.p_values.tolist()) == ([20, 7], [0.1, 0.3])
    assert farout.detect(new, 1, against=old, fdr=0.3).rows.tolist() == [1]


def stream_of(frame):
    whole = pa.Table.from_pandas(frame, preserve_index=False)
    return pa.RecordBatchReader.from_batches(whole.schema, iter(whole.to_batches(70)))


def mapped(table, folder):
    np.save(folder / "t.npy", table)
    return np.load(folder / "t.npy", mmap_mode="r")


def parts(table, folder):
    np.save(folder / "1.npy", table[:100])
    np.save(folder / "2.npy", table[100:])
    return [folder / "1.npy", str(folder / "2.npy")]


def polars(table):
    return pytest.importorskip("polars").DataFrame(table).with_columns(note=np.array(["x"] * 300))


INPUTS = {
    "array": lambda table, _: table,
    "float32": lambda table, _: table.astype(np.float32),
    "float16": lambda table, _: table.astype(np.float16),
    "integers": lambda table, _: table.astype(np.int64),
    "big-endian": lambda table, _: table.astype(">f8"),
    "column-major": lambda table, _: np.asfortranarray(table),
    "strided": lambda table, _: np.repeat(table, 2, axis=0)[::2],
    "objects": lambda table, _: table.astype(object),
    "lists": lambda table, _: table.tolist(),
    "records": lambda table, _: table.astype(">f8").view([("a", ">f8"), ("v", ">f8", 3)]).ravel(),
    "memmap": mapped,
    "paths": parts,
    "pandas": lambda table, _: pd.DataFrame(table).astype({0: "Int64"}).assign(note=[1, "x"] * 150),
    "arrow": lambda table, _: pa.table(dict(zip(NAMES, table.T, strict=True))),
    "stream": lambda table, _: stream_of(pd.DataFrame(table)),
    "polars": lambda table, _: polars(table),
    "lazy": lambda table, _: polars(table).lazy(),
}


@pytest.mark.parametrize("kind", INPUTS)
def test_every_input_gives_the_exact_answer(table, tmp_path, kind):
    table = np.round(100 * table)
    scores = np.sort(cdist(table, table))[:, 5]
    rows = np.argsort(-scores, kind="stable")[:30]
    found = farout.detect(INPUTS[kind](table, tmp_path))
    assert found.rows.tolist() == rows.tolist()
    assert found.scores.tolist() == scores[rows].tolist()


@pytest.mark.parametrize("order", "CF")
def test_an_array_is_not_copied(order):
    import tracemalloc

    table = np.asarray(np.random.default_rng(1).normal(size=(200_000, 4)), order=order)
    farout.detect(table[:9])
    tracemalloc.start()
    found = farout.detect(table, threads=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < table.nbytes / 10
    assert found.stats["spilled_bytes"] == 0


def test_masked_values_are_missing():
    values = np.ma.array([0, 1, 500, 10], mask=[0, 0, 1, 0])
    for data in (values, values.astype(float), pd.Series([0, 1, None, 10], dtype="Int64")):
        found = farout.score(data, k=1, max_missing=1)
        assert (found.rows.tolist(), found.scores.tolist()) == ([0, 1, 3], [1, 1, 9])


def test_astropy_tables_keep_their_masks_and_scaling(tmp_path):
    fits = pytest.importorskip("astropy.io.fits")
    from astropy.table import MaskedColumn, Table

    masked = Table({"x": MaskedColumn([0, 1, 500, 10], mask=[0, 0, 1, 0])})
    assert farout.score(masked, k=1, max_missing=1).scores.tolist() == [1, 1, 9]
    Table({"x": np.array([0, 1, 40_000], np.uint16)}).write(tmp_path / "t.fits")
    assert farout.score(fits.getdata(tmp_path / "t.fits"), k=1).scores.tolist() == [1, 1, 39_999]


def test_a_frames_index_and_names_carry_through(frame):
    frame = frame.assign(serial=2**60 + np.arange(len(frame)))
    frame.loc["r17", "b"] = 50
    frame.loc["r3", "a"] = np.nan
    found = farout.detect(frame, n=3, columns=["a", "b"], id="serial")
    assert (found.rows[0], found.index[0]) == (17, "r17")
    assert found.to_pandas().index.equals(frame.index[found.rows])
    assert found.to_pandas().loc["r17", "serial"] == 2**60 + 17
    assert [column["name"] for column in farout.inspect(frame)["columns"]] == [*NAMES, "serial"]

    near = farout.neighbors(frame[5:8], k=2, against=frame, columns=NAMES)
    assert near.index.tolist() == ["r5", "r6", "r7"]
    assert near.neighbors[:, 0].tolist() == [5, 6, 7]
    assert near.distances[:, 0].tolist() == [0, 0, 0]
    assert near.to_pandas()["neighbor_index"].tolist()[::2] == ["r5", "r6", "r7"]


@pytest.mark.parametrize("labels", [[3, 2**60 + 1], [False, True], ["03", "x"], [0.5, 1.0]])
def test_labels_keep_their_type(labels):
    train = pd.DataFrame({"x": [0, 10], "kind": labels})
    found = farout.classify(pd.DataFrame({"x": [9, 1]}), train, "kind", k=1)
    assert repr(found.labels.tolist()) == repr(labels[::-1])


def test_classify_checks_a_frames_own_labels():
    frame = pd.DataFrame({"x": [0.5, 1, 3, 4], "kind": [7, 7, np.nan, 8]}, index=list("abcd"))
    found = farout.classify(frame, label="kind", k=2)
    assert (list(found.index), found.labels.tolist()) == (["a", "b", "d"], [7, 7, 7])
    assert (found.given.tolist(), found.agreement.tolist()) == ([7, 7, 8], [0.5, 0.5, 0])


def test_the_labels_of_an_array_are_numbers():
    for train in (np.array([[0, 5], [10, 2**60 + 1]]), np.array([[0, 5], [10, 0.5]])):
        labels = farout.classify([9, 1], train, 1, k=1).labels
        assert (labels.dtype, labels.tolist()) == (train.dtype, train[::-1, 1].tolist())


def test_awkward_frames(table):
    index = pd.MultiIndex.from_product([range(150), ["x", "y"]])
    frame = pd.DataFrame(table, index, ["a,b", " c", "score", "d"])
    found = farout.neighbors(frame, k=1, columns=["a,b", " c"], id="score")
    assert np.array_equal(found.distances, farout.neighbors(table[:, :2], k=1).distances)
    assert np.array_equal(found["score"], table[:, 2])
    assert found.to_pandas()["neighbor_index"].tolist() == index[found["neighbor"]].tolist()
    assert "(0, 'y')" in repr(found)

    frame["day"] = pd.period_range("2020-01-01", periods=len(frame))
    frame["band"] = pd.cut(frame["d"], 3)
    assert farout.detect(frame).stats["columns"] == 4
    assert farout.score(frame, id="day")["day"][0] == "2020-01-01"


def test_a_frames_columns_may_have_any_labels(table):
    expected = farout.score(table[:, 1:3]).scores
    for labels in (
        pd.MultiIndex.from_product([["x", "y"], [0, 1]]),
        pd.date_range("2020", periods=4),
    ):
        found = farout.score(pd.DataFrame(table, columns=labels), columns=labels[1:3])
        assert np.array_equal(found.scores, expected)


def test_bytes_of_text_are_written_as_text(command, tmp_path):
    if not command.path.with_name("farout-arrow.so").exists():
        pytest.skip("this build writes no Parquet")
    records = np.array([(0, b"a", b"a"), (1, b"bc", b"\xff")], "f8,S2,S1")
    farout.emit(records, "all", tmp_path / "t.parquet", k=1)
    written = pd.read_parquet(tmp_path / "t.parquet")
    assert (list(written.f1), list(written.f2)) == (["a", "bc"], [b"a", b"\xff"])


def test_a_table_is_not_overwritten_in_another_format(frame, path):
    before = path.read_bytes()
    for function in (farout.prepare, farout.distances):
        with pytest.raises(farout.UsageError, match="a name that ends in"):
            function(frame, path)
    assert path.read_bytes() == before


def test_nothing_is_left_out_silently(frame):
    with pytest.raises(TypeError, match="na takes no dict"):
        farout.detect(frame, na={"a": -999})


@pytest.mark.parametrize("kind", ["frame", "stream", "path"])
def test_emit(frame, tmp_path, kind):
    frame = frame.reset_index(drop=True)
    frame.to_csv(tmp_path / "t.csv", index=False)
    data = {"frame": frame, "stream": stream_of(frame), "path": tmp_path / "t.csv"}[kind]
    found = farout.emit(data, "inliers", tmp_path / "kept.csv", n=7, temp_dir=tmp_path)
    assert found.to_text() == farout.detect(frame, n=7).to_text()
    kept = pd.read_csv(tmp_path / "kept.csv", engine="pyarrow")
    assert kept.to_dict("list") == frame.drop(frame.index[found.rows]).to_dict("list")
    assert sorted(file.name for file in tmp_path.iterdir()) == ["kept.csv", "t.csv"]


def test_emit_scores(frame, tmp_path):
    found = farout.emit_scores(frame, "all", tmp_path / "scored.parquet", k=3)
    assert found.to_text() == farout.score(frame, k=3).to_text()
    expected = frame.reset_index()[[*frame, "name"]].assign(score=found.scores)
    assert pd.read_parquet(tmp_path / "scored.parquet").to_dict() == expected.to_dict()


def test_distances(table, path, tmp_path):
    np.testing.assert_allclose(farout.distances(table[:9], against=table), cdist(table[:9], table))
    condensed = farout.distances(path, columns=NAMES, condensed=True, temp_dir=tmp_path)
    np.testing.assert_allclose(condensed, pdist(table))
    assert farout.distances(table, precision="float32").dtype == np.float32
    written = farout.distances(table, tmp_path / "d.npy")
    assert np.array_equal(written, np.load(tmp_path / "d.npy"))
    assert sorted(file.name for file in tmp_path.iterdir()) == ["d.npy", "t.csv"]


def test_prepare_and_inspect(command, frame, path, tmp_path):
    farout.prepare(frame, tmp_path / "t.farout", scale="robust")
    stored, direct = farout.detect(tmp_path / "t.farout"), farout.detect(frame, scale="robust")
    assert stored.to_text() == direct.to_text()
    assert farout.inspect(path) == json.loads(command("inspect", path, "--json").stdout)


def test_expressions_use_a_frames_names(frame):
    found = farout.score(frame, where=["a > 0", "b < 1"], derive=["e = c - d"], columns=["a", "e"])
    kept = frame[(frame.a > 0) & (frame.b < 1)]
    assert found.index.equals(kept.index)
    assert np.array_equal(found.scores, farout.score(np.c_[kept.a, kept.c - kept.d]).scores)


def test_a_guard_raises(table):
    with pytest.raises(farout.GuardError, match="max-outliers"):
        farout.detect(table, max_outliers=0.01)


def test_mapper(command, frame, path, tmp_path):
    words = ["--columns", "a,b", "--lens", "column:a", "--epsilon", 0.5]
    expected = json.loads(command("mapper", path, *words).stdout)
    page = tmp_path / "page.html"
    network = farout.mapper(frame, columns=["a", "b"], lens="column:a", epsilon=0.5, report=page)
    assert "farout.mapper(data" in page.read_text()
    for one in (network, pickle.loads(pickle.dumps(network))):
        assert (one.nodes, one.links) == (expected["nodes"], expected["links"])
    assert network.to_pandas().groupby("node")["row"].agg(list).to_dict() == expected["nodes"]
    figure = pytest.importorskip("matplotlib.figure").Figure()
    links, nodes = network.plot(figure.add_subplot()).collections
    assert len(nodes.get_offsets()) == len(expected["nodes"])
    assert len(links.get_segments()) == network.stats["links"] > 0


def test_subspaces():
    table = [(0, 0, 0), (0.01, 0.01, 0.3), (0.02, 0.02, 0.6), (0.03, 0.03, 0.9), (1, 1, 1)]
    found = farout.subspaces(table, 0.1)
    for one in (found, pickle.loads(pickle.dumps(found))):
        assert one.clusters == [{"dims": [0, 1], "rows": [0, 1, 2, 3]}]
    assert found.rows.tolist() == [0, 1, 2, 3]
    assert farout.subspaces(table, 0.001).clusters == []
    figure = pytest.importorskip("matplotlib.figure").Figure()
    assert found.plot(figure.add_subplot()).collections[0].get_offsets().tolist() == [[2, 4]]


def test_explanations_name_a_frames_columns(table, tmp_path):
    # Polars gives such names, which are also those of an explanation's own columns.
    frame = pd.DataFrame(table, columns=[f"column_{i}" for i in range(4)])
    frame = frame.assign(column_1=np.arange(300) + 1000)
    frame.loc[17, "column_2"] = 50
    found = farout.detect(frame, n=1, id="column_1", explain=True, report=True)
    top = found.to_pandas().loc[17]
    assert (top["column_1"], top["value_1"], top["id_column_1"]) == ("column_2", 50, 1017)
    assert top["neighbor_1_column_1"] == top["neighbor_1"] + 1000
    assert top["distance_5"] == top["score"]
    found.save(tmp_path / "page.html")
    assert "farout.detect(data" in (tmp_path / "page.html").read_text()


def test_discords_carry_a_series_index():
    values = np.sin(np.arange(400) / 4)
    values[200:205] = 0
    series = pd.Series(values, pd.date_range("2020-01-01", periods=400))
    found = farout.detect(series, window=25, n=1)
    assert 175 < found.rows[0] < 205
    assert found.index[0] == series.index[found.rows[0]]


def test_a_result_saves_shows_and_pickles(frame, path, tmp_path):
    frame.index = ["<b>$x$\x1b"] * len(frame)
    found = farout.detect(frame, n=40)
    assert "Outliers of a 300 by 4 table" in repr(found)
    assert "and 10 more" in repr(found)
    assert "\x1b" not in repr(found)
    assert "&lt;b&gt;" in found._repr_html_()
    assert "<b>" not in found._repr_html_()
    found.save(tmp_path / "o.npy")
    assert np.array_equal(np.load(tmp_path / "o.npy")["score"], found.scores)
    assert pickle.loads(pickle.dumps(found)).to_pandas().equals(found.to_pandas())
    assert "<tbody></tbody>" in farout.detect(frame, min_score=99)._repr_html_()
    with pytest.raises(ValueError, match="will not be overwritten"):
        farout.detect(path).save(path)


def test_plots(frame):
    figure = pytest.importorskip("matplotlib.figure").Figure()
    frame.index = [r"$\bad{$"] * len(frame)
    found = farout.detect(frame)
    assert found.plot(figure.add_subplot()).lines[0].get_ydata().tolist() == found.scores.tolist()
    figure.draw_without_rendering()
    classes = farout.classify(frame, frame.assign(kind=frame.a > 0), "kind")
    for result in (farout.score(frame), farout.density(frame), farout.neighbors(frame), classes):
        ax = result.plot(figure.add_subplot())
        assert sum(ax.containers[0].datavalues) == len(frame)


@pytest.mark.parametrize(
    ("data", "options", "kind", "message"),
    [
        ("absent.csv", {}, OSError, "absent.csv"),
        ([0, 1, 3], {"k": 3}, farout.DataError, "k is 3, but the input has only 3"),
        ([0, 1, 3], {"k": 1.5}, farout.UsageError, "1.5"),
        ([0, 1, 3], {"n": 1, "radius": 2}, ValueError, "give only one"),
        ([0, 1, 3], {"k": 1, "device": "cuda:99"}, farout.DeviceError, "cuda:99"),
        ([0, 1, 3], {"sacle": "zscore"}, TypeError, "did you mean 'scale'"),
        ([0, 1, 3], {"bandwidth": 1}, TypeError, "takes no option 'bandwidth'"),
        ([0, 1, 3], {"emit": "all"}, TypeError, "; call emit"),
        ([0, 1, 3], {"k": [1, 2]}, TypeError, "k takes one value"),
        ([0, 1, 3], {"columns": []}, ValueError, "columns is empty"),
        ([0, 1, 3], {"report": "page.csv"}, ValueError, "ends in .html"),
        ([0, 1, 3], {"report": "absent/page.html"}, OSError, "folder is absent"),
        ("a\0b", {}, ValueError, "NUL"),
        (np.zeros((9, 2, 2)), {}, ValueError, "shape"),
        (np.zeros(9, complex), {}, ValueError, "complex"),
        (np.zeros((0, 2)), {}, ValueError, "no rows"),
        (pd.DataFrame({"a": []}), {}, ValueError, "no rows"),
        (None, {}, TypeError, "not NoneType"),
        (UserDict(a=[0, 1, 3]), {}, TypeError, "not UserDict"),
        ([0, 1, 3], {"progress": True}, TypeError, "progress takes a function"),
    ],
)
def test_errors_are_ordinary_exceptions(data, options, kind, message):
    with pytest.raises(kind, match=message):
        farout.detect(data, **options)


def test_a_failing_stream_gives_its_message():
    def batches():
        yield pa.record_batch([pa.array([1.0, 2.0])], ["a"])
        raise ConnectionError("the line dropped")

    stream = pa.RecordBatchReader.from_batches(pa.schema({"a": pa.float64()}), batches())
    with pytest.raises(farout.FileError, match="the line dropped"):
        farout.detect(stream, k=1)


@pytest.mark.parametrize(
    "times",
    [
        pd.date_range("2020", periods=500, freq="h", tz="Europe/Paris"),
        pd.timedelta_range(0, periods=500, freq="s"),
        pd.period_range("2020", periods=500, freq="M"),
    ],
    ids=["timestamps", "durations", "periods"],
)
def test_windows_span_no_jump_in_an_index_of_times(times):
    whole = pd.Series(np.sin(np.arange(500) / 5), times)
    series = pd.concat([whole.iloc[:200], whole.iloc[215:]])
    options = {"window": 20, "n": 1, "k": 1, "quiet": True}
    assert 180 < farout.detect(series.to_numpy(), **options).rows[0] < 200
    assert farout.detect(series, **options).rows[0] == 329
    assert farout.emit(series, "outliers", "rows.csv", **options).rows[0] == 329
    assert farout.detect(series, against=whole, **options).scores[0] == 0
    with pytest.raises(farout.DataError, match="time"):
        farout.detect(pd.concat([whole, whole]), **options)
