"""What --emit writes from text reads back as it was."""

from pathlib import Path

import numpy as np

EMIT = ["detect", "in.csv", "-k", 1, "-n", 1, "--emit"]


def test_digits_that_a_number_would_lose_stay_text(farout):
    columns = {
        "x": ["1", "2", "9"],
        "degrees": ["-00", "+12", "-30"],
        "telephone": ["+442079460000", "+442079460001", "+12025550100"],
        "mixed": ["9007199254740993", "1.5", "2"],
        "signed": ["+1", "-0", "+20"],
        "large": ["1e99", "1.5", "2"],
    }
    lines = [columns, *zip(*columns.values(), strict=True)]
    Path("in.csv").write_text("".join(",".join(line) + "\n" for line in lines))
    farout(*EMIT, "all", "--columns", "x", "-o", "out.npy")
    table = np.load("out.npy")
    for name in ("degrees", "telephone", "mixed"):
        assert table[name].tolist() == columns[name]
    assert table["signed"].tolist() == [1, 0, 20]
    assert table["large"].tolist() == [1e99, 1.5, 2]


def test_the_header_of_nameless_columns_is_not_read_as_a_row(farout):
    Path("in.csv").write_text("1,2,3\n1,2,4\n5,2,4\n")
    farout(*EMIT, "all", "-o", "out.csv")
    assert Path("out.csv").read_text().startswith("column_0,column_1,column_2,score,outlier\n")
    again = farout("score", "out.csv", "-k", 1, "--exclude", "score,outlier")
    assert again.stdout == farout("score", "in.csv", "-k", 1).stdout
