"""When most rows are dropped, density and distances skip them and give the same bits."""

import json

import numpy as np
import pytest


def scattered_rows(count):
    """Stretches in which no row, few rows and all rows are kept, and the last few rows."""
    shares = np.resize(np.repeat([0, 0.004, 0.03, 0.3, 0.01, 1, 0.01], count // 7), count)
    kept = np.random.default_rng(1).random(count) < shares
    kept[-4:] = True
    return kept


@pytest.fixture
def drop(farout, tmp_path):
    """Gives the words for a table that has only the `kept` rows of `values`."""

    def words(values, kept, how):
        path, columns = tmp_path / "dropping.npy", range(values.shape[1])
        values, passes = values.copy(), np.full(len(values), how == "gaps") | kept
        if how == "both":
            passes[::50] = True
        values[passes & ~kept, 0] = np.nan
        np.save(path, np.column_stack([values, passes]))
        given = [path, "--columns", ",".join(map(str, columns)), "--missing", "drop"]
        given += ["--where", f"`{len(columns)}` == 1"] if how != "gaps" else []
        if how != "store":
            return given
        farout("prepare", *given, "--shuffle", 1, "-o", tmp_path / "store")
        return [tmp_path / "store"]

    return words


def check_density(farout, tmp_path, words, values, kept, options, env=None):
    """A very distant row adds exactly 0, as a dropped one does. Returns the pairs compared."""
    far, stats = tmp_path / "far.npy", tmp_path / "stats.json"
    np.save(far, np.where(kept[:, None], values, 1e6 * values))
    options = [*options, "--bandwidth", 9, "--device", "cpu"]
    expected = np.array(farout("density", far, *options, env=env).stdout.split()[1:])[kept]
    found = farout("density", *words, *options, "--stats", stats, env=env).stdout.split()[1:]
    assert found == list(expected)
    return json.loads(stats.read_text())["pairs"]


@pytest.mark.parametrize(
    ("how", "threads", "isa"),
    [("where", 1, None), ("gaps", 9, None), ("both", 2, "scalar"), ("store", 2, None)],
)
def test_density_adds_in_the_same_order(farout, tmp_path, drop, how, threads, isa):
    kept = scattered_rows(9001)
    values = np.random.default_rng(0).standard_normal((len(kept), 3))
    words, env = drop(values, kept, how), isa and {"FAROUT_ISA": isa}
    pairs = check_density(farout, tmp_path, words, values, kept, ["--threads", threads], env)
    assert pairs <= (1.1 * kept.sum()) ** 2


def test_density_of_wide_rows_skips_empty_strips(farout, tmp_path, drop):
    values = np.random.default_rng(0).standard_normal((4700, 128))
    kept = np.arange(len(values)) // 100 == 17
    words = drop(values, kept, "where")
    pairs = check_density(farout, tmp_path, words, values, kept, ["--threads", 2])
    assert pairs < len(values) ** 2 / 4


@pytest.mark.parametrize(
    ("how", "shape", "precision", "columns"),
    [
        ("where", "square", "float64", 127),
        ("both", "condensed", "float64", 3),
        ("store", "square", "float32", 3),
        ("gaps", "against", "float32", 3),
    ],
)
def test_distances_keep_their_places(farout, tmp_path, drop, how, shape, precision, columns):
    kept = scattered_rows(700)
    kept[-1] = False
    values = np.random.default_rng(0).standard_normal((len(kept), columns))
    whole, out, stats = (tmp_path / name for name in ["whole.npy", "out.npy", "stats.json"])
    np.save(whole, np.column_stack([values, kept]))
    options = ["--precision", precision, "--device", "cpu", "--memory", "1M", "-o", out]
    farout("distances", whole, "--exclude", columns, *options)
    expected = np.load(out)
    expected[~kept] = np.nan
    if shape == "against":
        options += ["--against", whole]
    else:
        expected[:, ~kept] = np.nan
    if shape == "condensed":
        options += ["--condensed"]
        expected = expected[np.triu_indices(len(kept), 1)]
    farout("distances", *drop(values, kept, how), *options, "--stats", stats)
    assert np.load(out).tobytes() == expected.tobytes()
    width = len(kept) if shape == "against" else kept.sum()
    assert json.loads(stats.read_text())["pairs"] <= kept.sum() * width
