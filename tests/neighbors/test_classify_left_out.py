"""A training row that was left out plays no part in classify, and nor does its label."""

import json
from pathlib import Path

import pytest


@pytest.mark.parametrize("label", ["", "NA", "unknown"])
@pytest.mark.parametrize(
    ("x", "words"), [("7", ["--where", "x < 5"]), ("", ["--max-missing", 0.5])]
)
@pytest.mark.parametrize("train", ["train.csv", "train.farout"])
def test_its_label_is_no_class(farout, label, x, words, train):
    """The tie goes to 9 as long as all the classes are numbers."""
    Path("train.csv").write_text(f"x,class\n{x},{label}\n-1,10\n1,9\n")
    Path("new.csv").write_text("x,class\n0,9\n")
    if train != "train.csv":
        farout("prepare", "train.csv", *words, "--id", "class", "--shuffle", 1, "-o", train)
        words = []
    words = [*words, "--label", "class", "-k", 2, "--stats", "stats.json"]
    assert farout("classify", "new.csv", "--train", train, *words).stdout == "row,label\n0,9\n"
    assert json.loads(Path("stats.json").read_text())["labels"] == ["9", "10"]
