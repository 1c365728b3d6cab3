"""The prepared store: same results as its input, a true shuffle, and no damage unnoticed."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

HERE = Path(__file__).parent
SMALL = "name,kind,x,y\nann,a,0,1\nbo,a,1,\ncy,b,3,2\ndi,a,10,4\n"
CLEANING = ["--id", "name", "--categorical", "kind", "--scale", "minmax", "--max-missing", 0.5]


@pytest.fixture(scope="module")
def catalogue(tmp_path_factory):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.standard_t(3, (6000, 3)).round(1), columns=["a", "b", "c"])
    frame.loc[::101, "b"] = np.nan
    frame["name"] = [f"star {index}" for index in frame.index]
    frame["kind"] = random.choice(["dwarf", "giant"], len(frame))
    path = tmp_path_factory.mktemp("catalogue") / "stars.csv"
    frame.to_csv(path, index=False)
    return path


@pytest.mark.parametrize("order", [[], ["--shuffle", 7]])
@pytest.mark.parametrize(
    "cleaning",
    [
        [],
        ["--scale", "zscore", "--clip", 3, "--id", "kind,name"],
        ["--scale", "robust", "--missing", "mean", "--categorical", "kind"],
    ],
)
def test_a_store_gives_the_results_of_its_input(farout, catalogue, tmp_path, cleaning, order):
    store = tmp_path / "stars.farout"
    farout("prepare", catalogue, *cleaning, *order, "-o", store, "--memory", "1M")
    expected = farout("detect", catalogue, *cleaning, "-n", 500).stdout
    assert farout("detect", store, "-n", 500).stdout == expected
    assert farout("detect", store, *cleaning, "-n", 500, "--memory", "2M").stdout == expected


def test_options_given_later_override_the_store(farout, refuse, catalogue, tmp_path):
    store = tmp_path / "stars.farout"
    farout("prepare", catalogue, "--scale", "zscore", "--id", "name,kind", "-o", store)
    later = ["--scale", "minmax", "--columns", "a,b", "--id", "kind"]
    found = farout("detect", store, *later).stdout
    assert found == farout("detect", catalogue, *later).stdout
    assert "not prepared with column a in --id" in refuse(store, "--id", "a", status=2)
    assert "must be the only input" in refuse(store, store)


@pytest.mark.parametrize("count", [1, 2, 3, 4, 17, 100003])
def test_the_shuffle_depends_on_the_seed_alone(read, write, count):
    table = np.random.default_rng(1).normal(size=(count, 3))
    path = write(table)
    store = read(path, "--shuffle", 1, as_stored=True)
    assert np.array_equal(np.sort(store.rows), np.arange(count))
    assert np.array_equal(store.values, table[store.rows])
    tight = read(path, "--shuffle", 1, "--memory", "1M", as_stored=True)
    assert np.array_equal(tight.rows, store.rows)
    if count > 1000:
        reseeded = read(path, "--shuffle", 2, as_stored=True)
        others = [np.arange(count), np.roll(store.rows, 1), reseeded.rows]
        assert all(abs(np.corrcoef(store.rows, other)[0, 1]) < 0.02 for other in others)


@pytest.mark.parametrize(("columns", "words"), [(3, ["--categorical", 0]), (40, ["--clip", 1e13])])
def test_a_large_store_keeps_nearby_rows_together(farout, read, write, tmp_path, columns, words):
    random = np.random.default_rng(2)
    table = 1e12 + random.normal(size=(70000, 2)) @ random.normal(size=(2, columns))
    table[:, 0] = random.integers(2, size=len(table))
    table[::1000, 1] = np.nan
    path, stored = write(table), tmp_path / "read.farout"
    store = read(path, *words, "--threads", 1, as_stored=True)
    assert np.array_equal(np.sort(store.rows), np.flatnonzero(np.isfinite(table[:, 1])))
    assert np.array_equal(store.values, table[store.rows])
    steps = [np.linalg.norm(np.diff(rows, axis=0), axis=1) for rows in (store.values, table)]
    assert np.mean(steps[0]) < np.nanmean(steps[1]) / 5

    first = stored.read_bytes()
    farout("prepare", path, *words, "--threads", 4, "--memory", "1M", "-o", stored)
    assert stored.read_bytes() == first
    assert farout("detect", stored).stdout == farout("detect", path, *words).stdout


def test_a_store_of_format_version_1_stays_readable(farout, write):
    expected = farout("detect", write(SMALL), *CLEANING, "-k", 1).stdout
    assert [line.split(",")[3] for line in expected.split()] == ["name", "di", "ann", "cy"]
    assert farout("detect", HERE / "version-1.farout", "-k", 1).stdout == expected


def test_any_damaged_byte_or_lost_tail_is_refused_by_name(refuse, write):
    data = (HERE / "version-1.farout").read_bytes()
    for at in range(len(data)):
        damaged = data[:at] + bytes([data[at] ^ 0x10]) + data[at + 1 :]
        assert "bad is corrupted" in refuse(write(damaged, "bad"), "--device", "cpu").replace(
            "truncated", "corrupted"
        )
    for size in range(1, len(data), 7):
        assert "cut is truncated" in refuse(write(data[:size], "cut"))


def test_a_failed_prepare_leaves_no_file(farout, write, tmp_path):
    farout("prepare", write("1,2\n3\n4,5\n"), "-o", tmp_path / "out.farout", status=1)
    assert "-o FILE.farout" in farout("prepare", write(SMALL), status=2).stderr
    farout("prepare", write(SMALL), "-o", write(SMALL), status=2)
    assert [path.name for path in tmp_path.iterdir()] == ["table"]
    assert (tmp_path / "table").read_text() == SMALL
