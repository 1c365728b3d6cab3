"""classify on a table's own rows: with no --train, or with one that has the input's files."""

import os
from pathlib import Path

import pytest

TABLE = "name,x,class\np,0,a\nq,1.5,a\nr,2,b\ns,3.5,a\nt,9,b\n"


def test_the_columns_and_the_notice(farout):
    done = farout("classify", "-", "--label", "class", "-k", 2, "--id", "name", input=TABLE)
    assert done.stdout.split() == [
        "row,label,given,agreement,name",
        *["0,a,a,0.5,p", "1,a,a,0.5,q", "2,a,b,0,r", "3,a,a,0.5,s", "4,a,b,0.5,t"],
    ]
    assert "2 of 5 rows (40%) disagree with the vote" in done.stderr


def test_equal_rows_take_all_the_weight(farout, write):
    table = write("x,class\n0,a\n0,a\n0,b\n1e-9,b\n")
    done = farout("classify", table, "--label", "class", "-k", 3, "--weights", "distance")
    assert done.stdout.split()[1:] == ["0,a,a,0.5", "1,a,a,0.5", "2,a,b,0", f"3,a,b,{1 / 3}"]


@pytest.mark.parametrize(("mark", "words"), [("", []), ("NA", []), ("odd", ["--na", "odd"])])
def test_a_row_with_no_label_does_not_vote(farout, write, mark, words):
    words = [write(f"x,class\n0,10\n1,{mark}\n2.5,9\n7,9\n"), "--label", "class", *words]
    done = farout("classify", *words, "-k", 2)
    assert done.stdout.split()[1:] == ["0,9,10,0", "2,9,9,0.5", "3,9,9,0.5"]
    assert "dropped 1 of 4 rows (25%), which have no label in column class" in done.stderr
    for more, status, cause in [
        (["-k", 3], 1, "has only 3 usable rows"),
        (["--missing", "error"], 1, "row 1, column class: the label is missing"),
        (["--where", "x == 1", "--na", "NA,odd"], 1, "no row has a label"),
    ]:
        assert cause in farout("classify", *words, *more, status=status).stderr


@pytest.mark.parametrize(
    ("inputs", "train", "labels"),
    [
        ("a.csv b.csv", "parts", "qpsr"),
        ("b.csv a.csv", "a.csv b.csv", "srqp"),
        ("b.csv", "parts", "sr"),
        ("parts", "./a.csv", "qpqq"),
        ("a.csv", "a.csv parts", "qp"),
        ("a.csv", "copy.csv", "pq"),
        ("a.farout", "a.farout", "qp"),
    ],
)
def test_a_row_of_the_same_file_does_not_vote(farout, inputs, train, labels):
    for name in "a.csv", "copy.csv":
        Path(name).write_text("x,class\n0.5,p\n1,q\n")
    Path("b.csv").write_text("x,class\n7.5,r\n9,s\n")
    os.mkdir("parts")
    os.link("a.csv", "parts/1.csv")
    os.symlink("../b.csv", "parts/2.csv")
    if inputs == "a.farout":
        farout("prepare", "a.csv", "--id", "class", "--shuffle", 1, "-o", inputs)
    words = [*inputs.split(), "--label", "class", *(f"--train={name}" for name in train.split())]
    done = farout("classify", *words, "-k", 1)
    assert done.stdout.split() == ["row,label", *(f"{i},{c}" for i, c in enumerate(labels))]
    assert ("do not vote for themselves" in done.stderr) == (train != "copy.csv")


def test_a_row_behind_equal_ones_has_only_k_votes(farout, write):
    table = write("x,class\n0,b\n0,a\n0,a\n0,a\n")
    words = ["classify", table, "--train", table, "--label", "class", "-k"]
    assert farout(*words, 1).stdout.split()[1:] == ["0,a", "1,b", "2,b", "3,b"]
    assert "no row votes for itself" in farout(*words, 4, status=1).stderr
