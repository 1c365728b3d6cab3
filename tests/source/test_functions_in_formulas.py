"""The functions of formulas: their accuracy, their bits, and times in every format."""

import zlib

import netCDF4
import numpy as np
import pandas as pd
import pytest

RNG = np.random.default_rng(0)
ANY_SIZE = np.ldexp(RNG.uniform(1, 2, 4196), np.arange(-1074, 1024).repeat(2))
MODERATE = np.ldexp(2 * RNG.random(4000) - 1, RNG.integers(-40, 6, 4000))
# No float64 is nearer to a multiple of a right angle than the last of these.
ANGLES = np.r_[ANY_SIZE, MODERATE, np.arange(999) * np.pi / 2, 6381956970095103 * 2.0**797]


@pytest.mark.parametrize(
    ("name", "arguments", "checksum"),
    [
        ("log", np.r_[ANY_SIZE, 1 + MODERATE / 64], 1495178587),
        ("log1p", np.r_[ANY_SIZE, MODERATE / 33, np.ldexp(1.0, -np.arange(1, 54)) - 1], 2471471851),
        ("exp", np.r_[MODERATE, np.arange(-750, 709.78, 0.25)], 2850190159),
        ("sin", ANGLES, 308891628),
        ("cos", ANGLES, 1947546864),
    ],
)
def test_accuracy_and_bits(read, write, name, arguments, checksum):
    """The checksums record farout's own bits, which must be the same on every machine."""
    found = read(
        write(arguments[:, None]), "--derive", f"y = {name}(`0`)", "--columns", "y"
    ).values[:, 0]
    exact = getattr(np, name)(arguments.astype(np.longdouble))
    assert np.all(abs(found - exact) < np.spacing(abs(exact).astype(float)))
    assert zlib.crc32(found.astype("<f8").tobytes()) == checksum


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("min(a, b, 2)", {0: -1, 1: -0.5, 3: 2}),
        ("max(b, a)", {0: 0, 1: 1, 3: 800}),
        ("floor(a)", {0: -1, 1: -1, 3: 800}),
        ("log(b)", {1: 0, 2: 0, 3: np.log(4)}),
        ("floor(log1p(a))", {1: -1, 3: 6}),
        ("floor(exp(a))", {0: 0, 1: 0}),
    ],
)
def test_values_and_gaps(read, write, formula, expected):
    path = write("a,b\n-1,0\n-0.5,1\n,1\n800,4\n")
    store = read(path, "--derive", f"y = {formula}", "--columns", "y")
    assert dict(zip(store.rows, store.values[:, 0], strict=True)) == expected


PARTS = [f"--derive={name[0]} = {name}(t)" for name in ("hour", "weekday", "seconds")]
PARTS += ["--columns", "h,w,s"]


@pytest.mark.parametrize("zone", [None, "America/New_York"])
def test_times_are_alike_in_every_format(farout, read, tmp_path, zone):
    rng = np.random.default_rng(1)
    ticks = rng.integers(-(2**30), 2**33, 300) * 10**9 + rng.integers(4, size=300) * 250_000_000
    utc = pd.to_datetime([*ticks, "2024-02-29 23:59:59.999999999"], utc=True).as_unit("ns")
    times = utc.tz_convert(zone).insert(len(utc), pd.NaT)
    frame = pd.DataFrame({"t": times, "x": 1.5})
    frame.to_csv(tmp_path / "t.csv", index=False)
    frame.to_parquet(tmp_path / "t.parquet")
    farout("prepare", tmp_path / "t.csv", "--id", "t", "-o", tmp_path / "t.farout")
    expected = np.c_[utc.hour, utc.day_of_week, [tick / 10**9 for tick in utc.asi8.tolist()]]
    since = ["--where", "seconds(t) >= '2024-02-29 23:00+01:00'"]
    for name in "t.csv", "t.parquet", "t.farout":
        found = read(tmp_path / name, *PARTS, env={"TZ": "Asia/Tokyo"})
        np.testing.assert_array_equal(found.values, expected)
        rows = read(tmp_path / name, *PARTS, *since).rows
        assert list(rows) == list(np.flatnonzero(utc >= "2024-02-29 22:00Z"))


def test_other_spellings_of_a_time(read, write):
    path = write("t,x\n0001-01-01,1\n1969-12-31T23:30Z,1\nNaT,1\n-1,1\n2000-02-29 1:05 PM,1\n")
    expected = [[0, 0, -62135596800], [23, 2, -1800], [23, 2, -1], [13, 1, 951829500]]
    assert read(path, *PARTS).values.tolist() == expected
    hours = ["--derive", "h = hour(t)", "--columns", "h"]
    assert read(write("t,x\n13:05:00,1\n"), *hours).values.tolist() == [[13]]


@pytest.mark.parametrize(
    "text", ["2023-02-29", "2024-13-01", "01/03/2024", "2024-03-01 25:00", "12:30"]
)
def test_what_is_no_time_is_named(refuse, write, text):
    path = write(f"t,x\n2024-03-01,1\n{text},2\n")
    assert f"row 1, column t: '{text}' is not a time" in refuse(path, *PARTS)


def test_a_time_counts_in_the_unit_of_its_file(scores, read, tmp_path):
    for unit, count in ("hours since 2024-03-01", 37), ("minutes since 2024-03-02", 13 * 60):
        with netCDF4.Dataset(tmp_path / unit[0], "w") as file:
            file.createDimension("row", 1)
            for name in "t", "x":
                file.createVariable(name, "f8", "row")[:] = count
            file["t"].units = unit
    assert read(tmp_path / "h", *PARTS).values.tolist() == [[13, 5, 1709384400]]
    words = ["--derive", "s = seconds(t)", "--columns", "t,s"]
    assert scores(tmp_path / "m", "--against", tmp_path / "h", *words) == {0: 0}
