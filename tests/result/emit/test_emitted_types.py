"""--emit loses nothing to the types that it chooses, or that Arrow gives it."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest


@pytest.fixture
def emit(farout, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*words):
        if "out.parquet" in words and not (farout.path.parent / "farout-arrow.so").exists():
            pytest.skip("the Arrow module is not built")
        return farout("detect", "-k", 1, "--columns", "x", "--device", "cpu", *words)

    return run


def test_digits_beyond_any_integer_stay_text(emit):
    keys = ["1" * 39, "-" + "2" * 50, "3"]
    Path("in").write_text("x,key\n" + "".join(f"{i},{key}\n" for i, key in enumerate(keys)))
    emit("in", "-n", 1, "--emit", "all", "-o", "out.npy")
    assert np.load("out.npy")["key"].tolist() == keys


def test_large_integers_are_not_rounded_to_suit_another_file(emit):
    np.save("a.npy", np.array([(0, 2**53 + 1), (1, 7)], [("x", "f8"), ("key", "i8")]))
    np.save("b.npy", np.array([(5, 0.5)], [("x", "f8"), ("key", "f8")]))
    emit("a.npy", "b.npy", "-n", 1, "--emit", "all", "-o", "out.npy")
    assert np.load("out.npy")["key"].tolist() == [str(2**53 + 1), "7", "0.5"]


@pytest.mark.parametrize("value", [1.5, 300, np.inf])
def test_a_value_that_its_declared_type_cannot_hold_is_kept(emit, value):
    Path("in").write_text(
        "# %ECSV 1.0\n# ---\n# datatype:\n# - {name: x, datatype: float64}\n"
        f"# - {{name: n, datatype: int8}}\nx n\n0 1\n1 {value}\n5 2\n"
    )
    emit("in", "-n", 1, "--emit", "all", "-o", "out.npy")
    assert np.load("out.npy")["n"].tolist() == [1, value, 2]


def test_scores_get_the_decimal_comma_of_a_later_file(emit):
    Path("a").write_text("x;y\n1;2\n2;3\n")
    Path("b").write_text("x;y\n4,5;3\n")
    assert emit("a", "b", "-n", 1, "--emit", "all").stdout.endswith("4,5;3;2,5;true\n")


@pytest.mark.parametrize("nested", [False, True])
def test_files_may_have_more_categories_together_than_their_indices_reach(emit, nested):
    parts = []
    for name in "abc":
        indices = pa.array(range(100), pa.int8())
        kinds = pa.DictionaryArray.from_arrays(indices, [f"{name}{i}" for i in range(100)])
        if nested:
            kinds = pa.ListArray.from_arrays(range(101), kinds)
        parts.append(pa.table({"x": np.arange(100.0), "kind": kinds}))
        pq.write_table(parts[-1], name)
    emit("a", "b", "c", "-n", 1, "--emit", "all", "-o", "out.parquet")
    written = pq.ParquetFile("out.parquet")
    groups = [written.read_row_group(i)["kind"] for i in range(written.num_row_groups)]
    assert groups[0].type == parts[0]["kind"].type
    assert pa.chunked_array(groups).to_pylist() == pa.concat_tables(parts)["kind"].to_pylist()


@pytest.mark.parametrize("kind", ["view", "fixed"])
def test_long_texts_of_any_layout_stay_within_the_memory(emit, kind):
    texts = [f"{i:2000}".encode() for i in range(8000)]
    column = pa.array(texts, pa.binary_view() if kind == "view" else pa.binary(2000))
    table = pa.table({"x": np.arange(8000.0), "odd": np.arange(8000) % 2, "text": column})
    with pa.ipc.new_file("in", table.schema) as writer:
        writer.write_table(table)
    try:
        pq.write_table(table.slice(0, 1), "probe")
    except pa.ArrowNotImplementedError:
        pytest.skip("this Arrow cannot write views to Parquet")
    words = ["--where", "odd == 1", "--memory", "12M", "-o", "out.parquet"]
    emit("in", "-n", 1, "--emit", "all", *words)
    assert pq.read_table("out.parquet")["text"].to_pylist() == texts[1::2]
