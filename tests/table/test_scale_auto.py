"""--scale auto, and the notices about columns that may spoil a ranking."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits, load_iris


def normal(*spreads, rows=400, names=None):
    values = np.random.default_rng(0).normal(size=(rows, len(spreads)))
    values = (values - values.mean(0)) / values.std(0) * spreads
    return pd.DataFrame(values, columns=names or [f"c{j}" for j in range(len(spreads))])


HOUSES = normal(90_000, 40, 1.2, names=["price", "area", "rooms"])


@pytest.fixture
def save(write):
    return lambda frame, name="t.csv": write(frame.to_csv(index=False), name)


@pytest.fixture
def applied(farout, tmp_path):
    def run(*words):
        farout(*words, "--stats", tmp_path / "stats.json")
        return json.loads((tmp_path / "stats.json").read_text())["scale"]

    return run


TABLES = {
    "houses": (HOUSES, "zscore"),
    "just apart": (normal(10.1, 1), "zscore"),
    "not quite": (normal(9.9, 1), "none"),
    "one faint column": (normal(500, 600, 700, 1), "zscore"),
    "a constant column": (normal(1, 2, 0) + 0.1, "none"),
    "one column": (normal(1e6), "none"),
    "huge": (normal(1e300, 1e298), "zscore"),
    "tiny": (normal(1e-300, 2e-300), "none"),
    "flat points": (normal(100, 100, 1, names=[*"XYZ"]), "none"),
    "iris": (load_iris(as_frame=True).data, "none"),
    "pixels": (load_digits(as_frame=True).frame, "none"),
    "dead dimensions": (normal(*[0.05] * 61, *[1e-33] * 3), "none"),
    "an embedding and a price": (normal(*[0.05] * 64, 100), "zscore"),
    "two units, wide": (normal(*[1000] * 24, *[1] * 16), "zscore"),
}


@pytest.mark.parametrize("name", TABLES)
def test_the_rule(farout, inspect, applied, save, name):
    frame, kind = TABLES[name]
    path = save(frame)
    done = farout("detect", path)
    assert done.stdout == farout("detect", path, "--scale", kind).stdout
    assert applied("detect", path) == inspect(path)["scale"] == kind
    assert ("give --scale none" in done.stderr) == (kind == "zscore")


@pytest.mark.parametrize(
    ("words", "kind"),
    [
        ("score", "zscore"),
        ("neighbors", "zscore"),
        ("detect --metric manhattan", "zscore"),
        ("detect --radius 5", "none"),
        ("detect --clip 5", "none"),
        ("detect --window 5", "none"),
        ("detect --metric hamming", "none"),
        ("density", "none"),
        ("mapper", "none"),
        ("distances -o {}/d.npy", "none"),
        ("subspaces --epsilon 0.001", "none"),
    ],
)
def test_where_it_applies(applied, save, tmp_path, words, kind):
    assert applied(*words.format(tmp_path).split(), save(HOUSES)) == kind


def test_a_matrix_is_not_scaled_or_scanned(farout, write, tmp_path):
    farout("detect", write(HOUSES.to_numpy()), "--stats", tmp_path / "stats.json")
    stats = json.loads((tmp_path / "stats.json").read_text())
    assert (stats["scale"], stats["prepared_bytes"]) == ("none", 0)


def with_noise(frame, value, dtype, ulps):
    """Adds a column that is `value`, but for a few rows that are `ulps` above it."""
    column = np.full(len(frame), value, dtype)
    column[[7, 150, 333]] += ulps * np.spacing(column[0])
    return frame.assign(noise=column)


def ranking(done):
    return [line.split(",")[1] for line in done.stdout.splitlines()]


@pytest.mark.parametrize(("frame", "kind"), [(HOUSES, "zscore"), (normal(1, 2), "none")])
@pytest.mark.parametrize(
    ("value", "dtype", "ulps"), [(0.3, "f8", 1), (-1e6, "f8", 9), (0.3, "f4", 1), (101.7, "f4", 5)]
)
def test_rounding_errors_count_as_constant(farout, applied, save, frame, kind, value, dtype, ulps):
    noisy = with_noise(frame, value, dtype, ulps)
    noisy.to_parquet("t.parquet")
    noisy.astype("f8").to_parquet("wide.parquet")
    parts = [save(noisy[:7], "a.csv"), save(noisy[7:], "b.csv")]
    farout("prepare", "t.parquet", "-o", "t.farout")
    expected = ranking(farout("detect", save(frame)))
    for words in ["t.parquet"], ["wide.parquet"], [*parts, "--threads", 1], ["t.farout"]:
        assert ranking(farout("detect", *words)) == expected
        assert applied("detect", *words) == kind
    explicit = farout("detect", "t.parquet", "--scale", "zscore", "-n", 3)
    assert set(ranking(explicit)[1:]) == {"7", "150", "333"}


@pytest.mark.parametrize(("spread", "value", "dtype"), [(1, 1e20, "f8"), (1e-9, 0.3, "f4")])
def test_rounding_errors_larger_than_the_data_are_scaled_away(farout, save, spread, value, dtype):
    frame = normal(spread, spread)
    done = farout("detect", save(with_noise(frame, value, dtype, 1)))
    assert "rounding errors of column noise" in done.stderr
    assert ranking(done) == ranking(farout("detect", save(frame)))


@pytest.mark.parametrize(("base", "step"), [(20240100, 2), (1e15, 1), (2460000.123, 1e-3)])
def test_a_small_range_on_a_large_offset_is_no_noise(farout, save, base, step):
    frame = HOUSES.assign(level=base + step * (np.arange(400) == 7))
    assert ranking(farout("detect", save(frame)))[1] == "7"


def test_dropped_rows_do_not_decide(inspect, save):
    frame = normal(1, 1)
    frame.loc[0] = [1e6, np.nan]
    assert inspect(save(frame))["scale"] == "none"
    assert inspect(save(frame), "--missing", "mean")["scale"] == "zscore"


def test_the_reference_decides(applied, save):
    alike = normal(1, 1, 1, names=list(HOUSES))
    assert applied("detect", save(alike), "--against", save(HOUSES, "h.csv")) == "zscore"
    assert applied("detect", save(HOUSES), "--against", save(alike, "h.csv")) == "none"
    training = save(HOUSES.assign(kind=["a", "b"] * 200), "h.csv")
    assert applied("classify", save(alike), "--train", training, "--label", "kind") == "zscore"


@pytest.mark.parametrize(("words", "kind"), [([], "zscore"), (["--scale", "none"], "none")])
def test_a_store_keeps_its_scaling(farout, applied, save, tmp_path, words, kind):
    farout("prepare", save(HOUSES), *words, "-o", tmp_path / "t.farout")
    for later in [], ["--min-score", 1], ["--radius", 1]:
        assert applied("detect", tmp_path / "t.farout", *later) == kind


def test_a_limit_on_the_score_needs_its_scale(farout, save):
    refused = farout("detect", save(HOUSES), "--min-score", 1, status=2)
    assert "--min-score needs --scale" in refused.stderr
    farout("detect", save(HOUSES), "--min-score", 1, "--scale", "none")
    farout("detect", save(normal(1, 1)), "--min-score", 1)


@pytest.mark.parametrize("factor", [1, 2.0**700, 2.0**-700])
def test_robust_falls_back_on_the_deviation(scores, nearest, write, factor):
    values = normal(1, 1).to_numpy().copy()
    values[:, 0] = np.where(np.arange(400) % 10 == 0, 5000 + values[:, 0], 0)
    spread = [values[:, 0].std(), np.ptp(np.quantile(values[:, 1], [0.25, 0.75]))]
    found = scores(write(values * factor), "--scale", "robust")
    assert list(found.values()) == pytest.approx(nearest(values / spread), rel=1e-9)


def test_a_column_that_decides_after_scaling_is_named(farout, save):
    frame = normal(1, 1, 1, rows=5000)
    assert "decides" not in farout("detect", save(frame), "--scale", "zscore").stderr
    frame.loc[:14, "c1"] = 1000 * np.arange(1, 16)
    assert "column c1 decides 15 of the top 20" in farout("detect", save(frame)).stderr


@pytest.mark.parametrize(
    ("column", "mark", "count", "offered"),
    [
        ("c0", -999, 3, True),
        ("c0", 99.99, 2, True),
        ("c0", -999, 1, False),
        ("c0", -999, 300, False),
        ("c0", 4, 3, False),
        ("amount", -99, 3, True),
    ],
)
def test_a_repeated_value_far_out_is_offered_to_na(farout, save, column, mark, count, offered):
    frame = normal(1, 1).assign(amount=lambda frame: 1000 * frame["c1"].abs())
    frame.loc[: count - 1, column] = mark
    notices = farout("detect", save(frame)).stderr
    assert ("--na" in notices) == offered
    assert (f"{mark} occurs {count} times in column {column}" in notices) == offered
    assert "--na" not in farout("detect", save(frame), "--na", mark).stderr


def test_a_table_of_few_rows_lowers_the_default_k(farout, write):
    path = write("x\n0\n1\n3\n7\n20\n")
    done = farout("detect", path)
    assert "k is 2" in done.stderr
    assert done.stdout == farout("detect", path, "-k", 2).stdout
    for words in ["-k", 5], ["--radius", 1], ["--min-score", 1]:
        assert "k is 5, but" in farout("detect", path, *words, status=1).stderr
