"""detect --window from the command: ids, gaps, stores, refusals, and the manual's example."""

import csv
from pathlib import Path

import numpy as np
import pytest

from reference import csv_text
from series_reference import SeriesReference

WALK = np.random.default_rng(3).standard_normal(300).cumsum()
SEARCH = ("--window", 10, "-k", 2, "-n", 6)


@pytest.fixture
def log():
    """Rows 100 to 104 are marked bad, and row 200 has no value."""
    lines = [
        f"t{row},{'' if row == 200 else value},{'bad' if 100 <= row < 105 else 'good'}\n"
        for row, value in enumerate(WALK.tolist())
    ]
    path = Path("log.csv")
    path.write_text("time,x,state\n" + "".join(lines))
    return path


def discords_without(rows):
    series = WALK.copy()
    series[rows] = np.nan
    return SeriesReference(series, 2, window=10).outliers(k=2, n=6)


def test_ids_are_those_of_the_first_and_last_row(farout, log):
    done = farout("detect", log, *SEARCH, "--id", "time")
    header, *lines = (line.split(",") for line in done.stdout.splitlines())
    assert header == ["rank", "row", "score", "first_time", "last_time"]
    rows, _ = discords_without([200])
    assert [line[3:] for line in lines] == [[f"t{row}", f"t{row + 9}"] for row in rows]
    assert "left out 10 windows that would span a gap" in done.stderr


def test_rows_that_where_removes_are_gaps(farout, log):
    done = farout("detect", log, *SEARCH, "--where", "state == good")
    assert done.stdout == csv_text(*discords_without([*range(100, 105), 200]))
    assert "left out 24 windows" in done.stderr


def test_emit_marks_every_row_of_a_discord(farout, log):
    rows, scores = discords_without([200])
    expected = {row + i: score for row, score in zip(rows, scores, strict=True) for i in range(10)}
    marked = csv.DictReader(farout("detect", log, *SEARCH, "--emit", "all").stdout.splitlines())
    assert {row: float(x["score"]) for row, x in enumerate(marked) if x["score"]} == expected
    header, *lines = log.read_text().splitlines()
    for which in "outliers", "inliers":
        done = farout("detect", log, *SEARCH, "--emit", which, "--missing", "drop")
        kept = [x for row, x in enumerate(lines) if (row in expected) == (which == "outliers")]
        assert done.stdout.splitlines() == [header, *kept]
        assert f"wrote {len(kept)} rows" in done.stderr


def test_a_shuffled_store_is_the_same_series(farout, log):
    farout("prepare", log, "--id", "time", "--shuffle", 1, "-o", "log.farout")
    expected = farout("detect", log, *SEARCH, "--id", "time").stdout
    assert farout("detect", "log.farout", *SEARCH).stdout == expected


def test_a_gap_in_a_binary_file_and_a_series_in_two_files(farout):
    np.save("a.npy", WALK[:150])
    np.save("b.npy", np.where(np.arange(150, 300) == 200, np.nan, WALK[150:]))
    assert farout("detect", "a.npy", "b.npy", *SEARCH).stdout == csv_text(*discords_without([200]))


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("--exclusion 0", 2, "--exclusion needs --window"),
        ("--no-normalize", 2, "--no-normalize needs --window"),
        ("--window 1", 2, "--window 1 needs --no-normalize"),
        ("--window 9 --algorithm brute", 2, "does not combine with --algorithm"),
        ("--window 9 --exclusion 7 --emit all", 2, "--emit needs discords that share no row"),
        ("--window 9 --explain", 2, "does not combine with --explain"),
        ("--window 9 --estimate dolphin", 2, "so not with --window"),
        ("--window 9 --metric cosine", 2, "does not combine with --metric cosine"),
        ("--window 301", 1, "--window is 301, but log.csv has only 300 rows"),
        ("--window 201", 1, "log.csv has no 201 consecutive rows without a gap"),
        (
            "--window 9 --exclusion 9000000000000000000",
            1,
            "only 0 windows clear of the one at row 0",
        ),
        ("--window 199 --against log.csv", 1, "k is 5, but log.csv has only 2 windows"),
    ],
)
def test_refusals(farout, log, words, status, message):
    assert message in farout("detect", log, *words.split(), status=status).stderr
    assert list(Path().iterdir()) == [log]
