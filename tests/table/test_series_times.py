"""--window checks a column of times: a jump is a gap, and times that repeat or fall are refused."""

import numpy as np
import pandas as pd
import pytest

ROWS, CUT = 400, 200
WINDOW = ["--window", 20, "-k", 1, "-n", 3]
VALUES = np.sin(np.r_[:CUT, CUT + 9 : ROWS + 9] / 3).round(3) + np.arange(ROWS) ** 2 % 7 / 100
STEPS = np.r_[:CUT, CUT + 9 : ROWS + 9]


def stamps(unit, steps=STEPS):
    return pd.Timestamp("2024-01-01 22:00") + pd.to_timedelta(steps, unit=unit)


def save(name="t.csv", **columns):
    pd.DataFrame(columns).to_csv(name, index=False)
    return name


def scores(done):
    return [line.split(",")[:3] for line in done.stdout.splitlines()]


@pytest.fixture
def with_gap(farout):
    """The discords when a missing value marks the gap, numbered as if it had no row."""
    gapped = save("gap.csv", v=np.insert(VALUES, CUT, np.nan), note="x")
    head, *found = scores(farout("detect", gapped, *WINDOW))
    return [head] + [[rank, str(int(row) - (int(row) > CUT)), s] for rank, row, s in found]


SPELLINGS = {
    "iso": ("time", stamps("min")),
    "any name": ("when", stamps("min").strftime("%Y-%m-%dT%H:%M:%SZ")),
    "nanoseconds": ("time", stamps("ns")),
    "summer time": (
        "time",
        (stamps("h") + pd.Timedelta(days=85)).tz_localize("UTC").tz_convert("CET"),
    ),
    "past midnight": ("time", stamps("min").strftime("%H:%M")),
    "day first": ("date", stamps("D").strftime("%d/%m/%Y")),
    "month first": ("date", stamps("h").strftime("%m/%d/%Y %I:%M %p")),
    "months": (
        "date",
        pd.date_range("1990", periods=ROWS + 9, freq="MS")[STEPS].strftime("%m/%d/%Y"),
    ),
    "compact": ("date", stamps("D").strftime("%Y%m%d")),
    "working days": ("date", pd.bdate_range("2024", periods=ROWS + 9)[STEPS]),
    "mjd": ("mjd", 60000 + STEPS / 24),
    "jitter": ("t", STEPS + np.arange(ROWS) % 3 / 10),
    "int64": ("timestamp", 2**62 + STEPS),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_jump_is_a_gap(farout, with_gap, spelling):
    name, times = SPELLINGS[spelling]
    done = farout("detect", save(**{name: times, "v": VALUES}), *WINDOW)
    assert scores(done) == with_gap
    assert f"column {name} has 1 jump in time" in done.stderr


@pytest.mark.parametrize("words", [["--id", "time"], ["--columns", "v"]])
def test_the_times_are_checked_whatever_their_role(farout, with_gap, words):
    pd.DataFrame({"time": stamps("s"), "v": VALUES}).to_parquet("t.parquet")
    assert scores(farout("detect", "t.parquet", *WINDOW, *words)) == with_gap


def test_a_date_beside_a_time_of_day(farout, with_gap):
    times = stamps("min")
    table = save(Date=times.strftime("%d/%m/%Y"), Time=times.strftime("%H:%M:%S"), v=VALUES)
    assert scores(farout("detect", table, *WINDOW)) == with_gap


@pytest.mark.parametrize("spelling", ["iso", "mjd"])
@pytest.mark.parametrize(
    ("order", "cause"),
    [
        (np.arange(ROWS) // 2, "row 1: the time in column {} repeats"),
        (np.r_[100:ROWS, :100], "row 300: the time in column {} falls"),
    ],
)
def test_times_out_of_order_are_refused(farout, spelling, order, cause):
    name, times = SPELLINGS[spelling]
    table = save(**{name: times[order], "v": VALUES})
    assert cause.format(name) in farout("detect", table, *WINDOW, status=1).stderr
    plain = save("plain.csv", v=VALUES)
    as_they_come = farout("detect", table, *WINDOW, "--exclude", name)
    assert as_they_come.stdout == farout("detect", plain, *WINDOW).stdout
    farout("detect", table, "--against", plain, *WINDOW, status=1)
    farout("detect", table, "--against", table, *WINDOW, "--exclude", name)


def test_times_that_cannot_be_read(farout):
    done = farout("detect", save(time=[f"day {step}" for step in STEPS], v=VALUES), *WINDOW)
    assert "the rows are taken as evenly spaced" in done.stderr
    assert done.stdout == farout("detect", save("plain.csv", v=VALUES), *WINDOW).stdout


@pytest.mark.parametrize("spelling", ["iso", "mjd"])
def test_a_store_keeps_the_times(farout, spelling):
    name, times = SPELLINGS[spelling]
    table = save(**{name: times, "v": VALUES})
    farout("prepare", table, "--shuffle", 1, "-o", "t.farout")
    farout("prepare", "t.farout", "-o", "again.farout")
    for store in "t.farout", "again.farout":
        assert farout("detect", store, *WINDOW).stdout == farout("detect", table, *WINDOW).stdout


def test_a_folder_is_read_in_numeric_order(farout, with_gap, tmp_path):
    (tmp_path / "parts").mkdir()
    for part in range(20):
        rows = slice(20 * part, 20 * part + 20)
        save(f"parts/part.{part}.csv", time=stamps("min")[rows], v=VALUES[rows])
    assert scores(farout("detect", "parts", *WINDOW)) == with_gap
    assert "falls" in farout("detect", *sorted(tmp_path.glob("parts/*")), *WINDOW, status=1).stderr
