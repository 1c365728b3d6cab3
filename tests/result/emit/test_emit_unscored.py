"""A cleaning job calls no row an inlier that it did not check."""

import os
from pathlib import Path

import numpy as np
import pyarrow.csv
import pyarrow.parquet as pq
import pytest

SEARCH = ["-k", 1, "-n", 1, "--scale", "none", "--columns", "x", "--device", "cpu"]
BATCH = "x,name\n0,a\n1,b\ninf,c\n3,d\n,e\n50,f\n"
VERDICTS = [False, False, None, False, None, True]


@pytest.fixture
def batch():
    Path("batch.csv").write_text(BATCH)
    return "batch.csv"


def names(done):
    return "".join(line.split(",")[1] for line in done.stdout.splitlines()[1:])


def test_inliers_need_a_cut_off(farout, steps):
    words = ["detect", steps, "-k1", "--emit", "inliers"]
    assert "cut-off" in farout(*words, "-o", "clean.csv", status=2).stderr
    assert os.listdir() == [steps.name]
    for cut_off in "-n1", "--fraction=0.25", "--radius=5", "--min-score=5":
        assert farout(*words, cut_off).stdout == "x\n0\n1\n3\n"


def test_an_unscored_row_has_no_verdict(farout, batch):
    words = ["detect", batch, *SEARCH, "--emit", "all", "-o"]
    farout(*words, "all.csv")
    assert pyarrow.csv.read_csv("all.csv")["outlier"].to_pylist() == VERDICTS
    farout(*words, "all.npy")
    np.testing.assert_array_equal(np.load("all.npy")["outlier"], np.array(VERDICTS, float))
    farout(*words, "whole.npy", "--missing", "mean")
    assert np.load("whole.npy")["outlier"].dtype == bool


def test_nor_in_parquet(farout, batch):
    if not farout.path.with_name("farout-arrow.so").exists():
        pytest.skip("the Arrow module is not built")
    pq.write_table(pyarrow.csv.read_csv(batch), "batch.parquet")
    for source in batch, "batch.parquet":
        farout("detect", source, *SEARCH, "--emit", "all", "-o", "all.parquet")
        table = pq.read_table("all.parquet")
        assert table["outlier"].to_pylist() == VERDICTS
        assert table["score"].to_pylist() == [None] * 5 + [47]


@pytest.mark.parametrize("against", [[], ["--against", "old.csv"]])
def test_inliers_stop_at_an_unscored_row_unless_told_otherwise(farout, batch, against):
    Path("old.csv").write_text("x,name\n0,p\n2,q\n,r\n")
    words = ["detect", batch, *SEARCH, *against, "--emit"]
    assert "2 of 6 rows" in farout(*words, "inliers", "-o", "clean.csv", status=3).stderr
    assert not Path("clean.csv").exists()
    assert names(farout(*words, "unscored")) == "ce"
    assert names(farout(*words, "outliers")) == "f"
    for allowance in ["--missing", "drop"], ["--max-dropped", 1]:
        assert names(farout(*words, "inliers", *allowance)) == "abcde"
    words += ["inliers", "--where", "name != c", "--where", "name != e"]
    assert names(farout(*words)) == "abd"


@pytest.mark.parametrize("memory", ["1M", "1G"])
def test_the_unscored_rows_of_a_large_matrix(farout, memory):
    values = np.random.default_rng(0).random((100_000, 2))
    values[500::997, 1] = np.nan
    np.save("in.npy", values)
    np.save("old.npy", values[:10])
    words = ["detect", "in.npy", "--against", "old.npy", "-k1", "--memory", memory]
    farout(*words, "--emit", "unscored", "-o", "out.npy")
    np.testing.assert_array_equal(np.load("out.npy"), values[500::997])


def test_a_row_in_no_whole_window_is_unscored(farout):
    values = np.random.default_rng(0).random(120)
    values[[2, 50, 55]] = np.nan
    np.save("series.npy", values)
    words = ["detect", "series.npy", "--window", 8, "-k1", "-n1", "--emit"]
    farout(*words, "all", "-o", "all.npy")
    verdicts = np.load("all.npy")["outlier"]
    assert list(np.flatnonzero(np.isnan(verdicts))) == [0, 1, 2, *range(50, 56)]
    assert np.nansum(verdicts) == 8
    assert "9 of 120 rows" in farout(*words, "inliers", status=3).stderr


def test_ranks_agree(farout, mpirun):
    values = np.random.default_rng(0).random((3000, 2))
    values[2900, 0] = np.nan
    np.save("in.npy", values)
    words = ["detect", "in.npy", "-n", 3, "--emit"]
    for which in "all", "unscored":
        assert mpirun(2, *words, which).stdout == farout(*words, which).stdout
    assert "1 of 3000 rows" in mpirun(2, *words, "inliers", "-o", "clean.csv", status=3).stderr
    assert os.listdir() == ["in.npy"]


def test_a_job_is_refused_before_the_search(farout, batch):
    """The search would fail on k."""
    farout("detect", batch, *SEARCH, "-k", 99, "--emit", "inliers", status=3)
    np.save("in.npy", np.zeros(5, [("x", "f8"), ("z", "c16")]))
    done = farout("detect", "in.npy", "-k", 99, "--emit", "all", status=1)
    assert "cannot write column z" in done.stderr


def test_a_column_left_out_for_its_gaps_stops_the_job(farout):
    Path("batch.csv").write_text("x,price,\n0,1,\n1,,\n3,9999999,\n9,1,\n")
    words = ["detect", "batch.csv", "-k1", "-n1"]
    for job in ["--emit", "inliers"], ["--max-dropped", 0.2]:
        assert "column price is 25% missing" in farout(*words, *job, status=3).stderr
        farout(*words, *job, "--exclude", "price")
        farout(*words, *job, "--max-missing", 0.05)
    farout(*words, "--emit", "inliers", "--max-dropped", 0.25)


def test_so_does_one_that_stray_words_make_text(farout):
    lines = [f"{row / 7},{'broken' if row % 5 == 4 else row / 3}" for row in range(100)]
    Path("batch.csv").write_text("\n".join(["x,price", *lines]))
    words = ["detect", "batch.csv", "-n1", "--emit", "inliers"]
    assert "20 words in a column of 80 numbers" in farout(*words, status=3).stderr
    assert len(farout(*words, "--exclude", "price").stdout.splitlines()) == 100


def test_files_with_different_decimal_marks_are_written_with_one(farout):
    np.save("a.npy", np.array([(1.25, "1.5 m"), (2.5, "two")], [("x", "f8"), ("note", "U5")]))
    Path("b.csv").write_text("x;note\n3,75;1,5 m\n4,50;one\n90,25;far\n")
    done = farout("detect", "a.npy", "b.csv", *SEARCH, "--emit", "all")
    assert done.stdout.splitlines()[1:] == [
        "1.25,1.5 m,,false",
        "2.5,two,,false",
        '3.75,"1,5 m",,false',
        "4.50,one,,false",
        "90.25,far,85.75,true",
    ]
