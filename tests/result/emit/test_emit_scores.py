"""score --emit: every row comes back with the score that `score` gives it."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

BATCH = "x,name\n0,a\n1,b\n,c\n3,d\n7,e\n50,f\n"


def read(path):
    if path.endswith(".npy"):
        return pd.DataFrame(np.load(path))
    if path.endswith(".parquet"):
        return pd.read_parquet(path)
    return pd.read_csv(path, sep="\t" if ".tsv" in path else ",", engine="pyarrow")


@pytest.mark.parametrize(
    ("path", "more"),
    [
        ("out.csv", []),
        ("out.tsv.gz", ["--score", "lof"]),
        ("out.npy", ["--against", "old.csv"]),
        ("out.parquet", ["--against", "old.csv", "--score", "lof"]),
    ],
)
def test_every_row_has_its_score(farout, path, more):
    if path.endswith(".parquet") and not farout.path.with_name("farout-arrow.so").exists():
        pytest.skip("the Arrow module is not built")
    Path("batch.csv").write_text(BATCH)
    Path("old.csv").write_text("x,name\n0,p\n2,q\n5,r\n11,s\n")
    words = ["score", "batch.csv", "-k2", "--max-missing", 1, "--where", "name != e", *more]
    farout(*words, "-o", "scores.npy")
    assert "scored 4 rows, and wrote 5" in farout(*words, "--emit", "all", "-o", path).stderr
    table = read(path)
    assert list(table) == ["x", "name", "score"]
    assert "".join(table["name"]) == "abcdf"
    np.testing.assert_array_equal(
        table["score"], np.insert(np.load("scores.npy")["score"], 2, np.nan)
    )
    assert farout(*words, "--emit", "unscored").stdout == "x,name\n,c\n"


def test_beyond_memory_and_from_a_shuffled_store(farout):
    values = np.random.default_rng(0).random((60_000, 2))
    values[5::997, 1] = np.nan
    np.save("in.npy", values)
    np.save("old.npy", values[:5])
    words = ["--against", "old.npy", "-k1", "--memory", "1M"]
    farout("score", "in.npy", *words, "--emit", "all", "-o", "out.npy")
    expected = np.linalg.norm(values[:, None] - values[:5], axis=2).min(axis=1)
    np.testing.assert_allclose(np.load("out.npy")["score"], expected)
    farout("prepare", "in.npy", "--shuffle", 1, "-o", "in.farout")
    farout("score", "in.farout", *words, "--emit", "all", "-o", "out.npy")
    np.testing.assert_allclose(np.load("out.npy")["score"], expected[~np.isnan(expected)])


@pytest.mark.parametrize("which", ["outliers", "inliers"])
def test_score_has_no_cut_off(farout, steps, which):
    done = farout("score", steps, "-k1", "--emit", which, status=2)
    assert "score takes --emit all or unscored; it is detect that" in done.stderr
