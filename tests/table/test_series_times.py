"""--window checks a column of times: a jump is a gap, and times that repeat or fall are refused."""

import re
from datetime import timedelta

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
    "seconds": ("seconds", STEPS / 4),
    "elapsed": ("Elapsed Time (s)", STEPS * 5),
    "German": ("Zeit [ms]", STEPS * 20),
    "German date": ("Datum", stamps("D").strftime("%d.%m.%Y")),
    "timedelta": ("since", pd.to_timedelta(STEPS * 1000.5 - 3000, unit="s")),
    "whole days": ("since", pd.to_timedelta(STEPS, unit="D")),
    "Python's timedelta": ("time", [str(timedelta(hours=int(step))) for step in STEPS]),
    "hours past 24": ("since", [f"{step // 6}:{step % 6}0:00" for step in STEPS]),
    "hour of the day": ("hour", STEPS % 24),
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


SPLITS = {
    "minutes": ("min", {"Date": "%d/%m/%Y", "Time": "%H:%M:%S"}),
    "time first": ("h", {"at": "%I:%M %p", "date": "%m/%d/%Y"}),
    "hour": ("h", {"date": "%Y-%m-%d", "hour": "%-H"}),
    "hour and minute": ("min", {"date": "%Y%m%d", "hour": "%H", "minute": "%M"}),
    "German": ("h", {"Datum": "%d.%m.%Y", "Uhrzeit": "%H:%M"}),
    "four columns": ("h", {"year": "%Y", "month": "%m", "day": "%d", "hour": "%H"}),
}


def save_split(split, steps):
    unit, formats = SPLITS[split]
    times = stamps(unit, steps)
    return save(**{name: times.strftime(format) for name, format in formats.items()}, v=VALUES)


@pytest.mark.parametrize("split", SPLITS)
def test_a_time_in_several_columns(farout, with_gap, split):
    even, day = np.arange(ROWS), 24 if SPLITS[split][0] == "h" else 24 * 60
    plain = farout("detect", save("plain.csv", v=VALUES), *WINDOW)
    assert scores(farout("detect", save_split(split, even), *WINDOW)) == scores(plain)
    for steps in STEPS, even + day * (even >= CUT):
        done = farout("detect", save_split(split, steps), *WINDOW)
        assert scores(done) == with_gap
        assert "has 1 jump in time" in done.stderr
    for steps, cause in (even - day * (even >= CUT), "falls"), (even - (even >= CUT), "repeats"):
        refused = farout("detect", save_split(split, steps), *WINDOW, status=1).stderr
        assert re.search(f"row {CUT}: the time in column .* {cause}", refused)
        advice = re.search(r"--exclude \S+", refused)[0].split()
        farout("detect", "t.csv", *WINDOW, *advice)


@pytest.mark.parametrize(
    "clock",
    [lambda t: t.hour * 100, lambda t: t.hour * 3600, lambda t: [f"{h + 1}:00" for h in t.hour]],
)
def test_other_times_of_day_beside_a_date(farout, with_gap, clock):
    times = stamps("h", np.arange(ROWS) + 24 * (np.arange(ROWS) >= CUT))
    table = save(date=times.date, time=clock(times), v=VALUES)
    assert scores(farout("detect", table, *WINDOW, "--columns", "v")) == with_gap


def test_a_whole_time_is_not_added_to(farout, with_gap):
    hours, days = stamps("h"), stamps("D")
    assert (
        scores(farout("detect", save(hour=hours.hour, date=hours, v=VALUES), *WINDOW)) == with_gap
    )
    sunrise = [f"{row * 7 % 24}:00" for row in range(ROWS)]
    assert (
        scores(farout("detect", save(sunrise=sunrise, date=days.date, v=VALUES), *WINDOW))
        == with_gap
    )


def test_measured_durations_are_no_times(farout):
    taken = np.random.default_rng(0).integers(1, 20, ROWS)
    expected = farout("detect", save("plain.csv", w=taken, v=VALUES), *WINDOW).stdout
    for name in "elapsed", "seconds", "hours", "min":
        table = save(**{name: taken}, v=VALUES, wait=pd.to_timedelta(taken, unit="s"))
        assert farout("detect", table, *WINDOW).stdout == expected


def test_a_declared_duration(farout, with_gap):
    pd.DataFrame({"since": pd.to_timedelta(STEPS, unit="s"), "v": VALUES}).to_parquet("t.parquet")
    assert scores(farout("detect", "t.parquet", *WINDOW)) == with_gap


@pytest.mark.parametrize(("split", "words"), [("German", []), ("hour", ["--id", "hour"])])
def test_a_store_keeps_a_time_in_two_columns(farout, with_gap, split, words):
    farout("prepare", save_split(split, STEPS), *words, "--shuffle", 1, "-o", "t.farout")
    assert scores(farout("detect", "t.farout", *WINDOW)) == with_gap


@pytest.mark.parametrize("spelling", ["iso", "mjd", "seconds", "timedelta"])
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
