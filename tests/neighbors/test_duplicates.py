"""What `duplicates` does with a table's columns and rows, and when a radius is refused."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

PEOPLE = """\
id,name,age,income
1,Ada,36,52000
2,Bo,41,61000
3,Ada,36,52000
4,Cy,,48000
5,Cy,,48000
6,Bo,41,61001
"""


def write(text, name="people.csv"):
    Path(name).write_text(text)
    return name


def ids(done):
    return [int(line.split(",")[0]) for line in done.stdout.splitlines()[1:]]


def test_identifiers_are_left_out_and_nothing_is_scaled(farout):
    words = "duplicates", write(PEOPLE), "--max-missing", 1
    assert farout(*words, "--stats", "stats.json").stdout == "row,original,distance\n2,0,0\n"
    stats = json.loads(Path("stats.json").read_text())
    assert (stats["scale"], stats["radius"], stats["duplicates"]) == ("none", 0, 1)
    assert farout(*words, "--radius", 1, "--id", "id").stdout == (
        "row,original,distance,id,original_id\n2,0,0,3,1\n5,1,1,6,2\n"
    )


def test_emit_keeps_the_rows_with_gaps(farout):
    words = "duplicates", write(PEOPLE), "--max-missing", 1, "--emit"
    unique = farout(*words, "unique")
    assert ids(unique) == [1, 2, 4, 5, 6]
    assert "2 of those had gaps" in unique.stderr
    assert ids(farout(*words, "unique", "--radius", 1)) == [1, 2, 4, 5]
    assert ids(farout(*words, "duplicates")) == [3]
    assert farout(*words, "all").stdout.splitlines()[:5] == [
        "id,name,age,income,original,distance,duplicate",
        "1,Ada,36,52000,,,false",
        "2,Bo,41,61000,,,false",
        "3,Ada,36,52000,0,0,true",
        "4,Cy,,48000,,,",
    ]
    assert "unique, duplicates" in farout(*words, "inliers", status=2).stderr


LEFT_OUT = {
    "name": ["a", "b", "c", "a"],
    "customer_id": [2**60, 7, 2**60 + 1, 2**60],
    "time": [1.5, 2, 4, 4],
    "label": [0, 1, 1, 0],
    "rare": [1.5, None, 2.5, 1.5],
}


@pytest.mark.parametrize("extension", ["csv", "parquet"])
@pytest.mark.parametrize("name", LEFT_OUT)
def test_rows_that_differ_only_where_no_distance_counts_are_not_removed(farout, name, extension):
    frame = pd.DataFrame({"x": [0.5, 1.5, 0.5, 2.5], name: LEFT_OUT[name]})
    path = f"table.{extension}"
    getattr(frame, f"to_{extension}")(path, index=False)
    complaint = f"in a column that was left out: {name} (row 2 from row 0, for one)"
    assert complaint in farout("duplicates", path).stderr
    words = "duplicates", path, "--emit", "unique", "-o", "unique.csv"
    assert complaint in farout(*words, status=3).stderr
    assert not Path("unique.csv").exists()
    farout(*words, "--by", name)
    assert len(pd.read_csv("unique.csv")) == 4
    for choice in ("--exclude", name), ("--id", name), ("--columns", "x"), ("--radius", 0):
        farout(*words, *choice)
        assert pd.read_csv("unique.csv")["x"].tolist() == [0.5, 1.5, 2.5]


def test_long_integers_are_not_taken_for_equal(farout):
    table = write(f"n,x\n{2**60},1.5\n{2**60 + 1},1.5\n{2**60},1.5\n")
    words = "duplicates", table, "--emit", "unique"
    assert "last digits of column n" in farout(*words, status=3).stderr
    assert ids(farout(*words, "--by", "n")) == [2**60, 2**60 + 1]


def test_text_is_compared_across_tables(farout):
    train = write("name,x\nAda,1.5\nBo,2.5\n", "train.csv")
    words = "duplicates", "test.csv", "--against", train, "--emit", "unique"
    write("x,name\n2.5,Bo\n3.5,Cy\n", "test.csv")
    assert farout(*words).stdout == "x,name\n3.5,Cy\n"
    write("x,name\n2.5,Di\n3.5,Cy\n", "test.csv")
    assert "name (row 0 from row 1" in farout(*words, status=3).stderr
    assert farout(*words, "--categorical", "name").stdout.count("\n") == 3


def test_an_embedding_stands_for_its_text(farout):
    vectors = np.random.default_rng(0).normal(size=(3, 32))[[0, 1, 0, 2]]
    pd.DataFrame({"text": list("abAc"), "embedding": list(vectors)}).to_parquet("texts.parquet")
    done = farout("duplicates", "texts.parquet", "--emit", "unique", "-o", "unique.parquet")
    assert "left out: text" in done.stderr
    assert pd.read_parquet("unique.parquet")["text"].tolist() == list("abc")


def test_equal_rows_are_those_of_pandas_under_any_budget(farout):
    table = np.random.default_rng(1).integers(0, 40, (100_000, 3)).astype(np.float32)
    np.save("table.npy", table)
    farout("duplicates", "table.npy", "--memory", "1M", "-o", "found.npy", "--stats", "stats.json")
    found = np.load("found.npy")
    frame = pd.DataFrame(table).reset_index()
    first = frame.groupby([0, 1, 2])["index"].transform("min")
    np.testing.assert_array_equal(found["row"], frame.index[frame.duplicated([0, 1, 2])])
    np.testing.assert_array_equal(found["original"], first[found["row"]])
    assert json.loads(Path("stats.json").read_text())["spilled_bytes"] > 0


def test_too_many_pairs_are_refused_with_an_estimate(farout):
    np.save("line.npy", np.random.default_rng(2).random((200_000, 1)))
    words = "neighbors", "line.npy", "--radius", 0.1
    complaint = farout(*words, status=1).stderr
    estimate = re.search(
        r"would give about (\S+) pairs.* the limit is 1e\+09.*--max-pairs", complaint
    )
    assert float(estimate[1]) == pytest.approx(0.19 * 200_000**2, rel=0.1)
    assert farout(*words, "--memory", "1M", "--threads", 1, status=1).stderr == complaint
