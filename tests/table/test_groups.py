"""--by in the command: what makes a group, the output's columns, and groups that are too small."""

import io
import itertools
import json
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest


def read(done, **options):
    return pd.read_csv(io.StringIO(done.stdout), **options)


@pytest.fixture
def shops():
    """Three shops and a gap, scattered, and two rows of a shop that is too small."""
    rng = np.random.default_rng(1)
    names = rng.permutation(["a", "b, ltd", "007x", None] * 30 + ["tiny"] * 2)
    frame = pd.DataFrame({"shop": names, "x": rng.normal(size=122), "y": rng.normal(size=122)})
    frame["x"] *= frame.shop.map({"a": 1000}).fillna(1)
    frame.to_csv("shops.csv", index=False)
    return frame


def test_every_format_gives_one_answer(farout, shops):
    farout("prepare", "shops.csv", "--by", "shop", "--shuffle", 1, "-o", "ids.farout")
    farout(
        "prepare",
        "shops.csv",
        "--categorical",
        "shop",
        "--max-missing",
        1,
        "--missing",
        "mean",
        "-o",
        "categories.farout",
    )
    shops[:50].to_csv("first.csv", index=False)
    shops[50:].to_csv("second.csv", index=False)
    words = "--by", "shop", "--per-group", "--scale", "robust", "-n", 4, "--explain"
    expected = farout("detect", "shops.csv", *words).stdout
    for files in ["ids.farout"], ["categories.farout"], ["first.csv", "second.csv"]:
        assert farout("detect", *files, *words).stdout == expected


def test_parquet_and_its_folders(farout, shops):
    shops = shops.dropna().sort_values("shop")
    shops.to_csv("sorted.csv", index=False)
    shops.to_parquet("shops.parquet", index=False, row_group_size=20)
    shops.to_parquet("lake", index=False, partition_cols=["shop"])
    answers = [farout("score", path, "--by", "shop") for path in ("shops.parquet", "lake")]
    assert {done.stdout for done in answers} == {
        farout("score", "sorted.csv", "--by", "shop").stdout
    }


def test_each_group_is_a_table_of_its_own(farout, shops):
    """Only the columns of one shop are in different units."""
    done = farout("detect", "shops.csv", "--by", "shop", "--per-group", "-n", 3)
    assert "scaled by zscore each group whose columns are in different units" in done.stderr
    expected = []
    for name, part in shops.groupby("shop", sort=False, dropna=False):
        if name != "tiny":
            part[["x", "y"]].to_csv("part.csv", index=False)
            own = read(farout("detect", "part.csv", "-n", 3))
            expected.append(own.assign(row=part.index[own.row], shop=name))
    assert done.stdout == pd.concat(expected).to_csv(index=False)


def test_the_scaling_is_otherwise_the_whole_tables(farout, shops):
    scaled = shops.assign(**{c: (shops[c] - shops[c].mean()) / shops[c].std(ddof=0) for c in "xy"})
    scaled.to_csv("scaled.csv", index=False)
    expected = read(farout("score", "scaled.csv", "--by", "shop", "--scale", "none"))
    pd.testing.assert_frame_equal(read(farout("score", "shops.csv", "--by", "shop")), expected)


def test_categories_count_within_groups(farout, shops):
    shops = shops.assign(card=np.arange(len(shops)) % 40).query("shop == 'a' or shop == '007x'")
    shops.to_csv("shops.csv", index=False)
    words = "--categorical", "card", "--scale", "minmax", "--weight", "y=3"
    found = read(farout("score", "shops.csv", "--by", "shop", "--per-group", *words))
    for name, part in shops.groupby("shop"):
        part.to_csv("part.csv", index=False)
        own = read(farout("score", "part.csv", *words))
        assert found.score[found.shop == name].tolist() == own.score.tolist()


def test_the_groups_columns_come_once_and_first(farout, shops):
    words = "shops.csv", "--id", "y", "--by", "shop"
    for command, header in [
        (["neighbors"], "row,rank,neighbor,distance,shop,y,neighbor_y"),
        (["duplicates", "--radius", 1], "row,original,distance,shop,y,original_y"),
        (["detect", "--window", 3, "-k", 1], "rank,row,score,shop,first_y,last_y"),
    ]:
        done = farout(*command, *words)
        assert done.stdout.startswith(header + "\n")
        assert read(done).shop.equals(
            shops.shop[read(done).row].reset_index(drop=True).fillna(np.nan)
        )


def test_a_small_group_is_not_scored(farout, shops):
    words = "detect", "shops.csv", "--by", "shop", "-n", 5
    done = farout(*words, "--emit", "unscored", "--stats", "stats.json")
    assert "1 of 5 groups ('tiny') has fewer than the 6 usable rows that -k 5 needs" in done.stderr
    assert read(done).shop.tolist() == ["tiny"] * 2
    stats = json.loads(Path("stats.json").read_text())
    assert (stats["groups"], stats["unscored_groups"]) == (5, 1)
    assert read(farout(*words, "--emit", "all")).outlier.isna().equals(shops.shop == "tiny")
    for gaps in [], ["--missing", "mean"], ["--missing", "drop"]:
        assert "groups are too small" in farout(*words, *gaps, "--emit", "inliers", status=3).stderr
    assert len(read(farout(*words, "--emit", "inliers", "--max-dropped", 0.02))) == 117
    assert "too small to score" in farout(*words, "--max-dropped", 0.01, status=3).stderr


@pytest.mark.parametrize("codes", ["007 7 0.5 00", "007 7 A1 1.1 1.10 1E3 1000"])
def test_codes_that_are_spelled_differently_are_different_groups(farout, codes):
    text = "code,price\n" + "".join(f"{code},5\n" for code in codes.split())
    assert farout("duplicates", "-", "--by", "code", "--emit", "unique", input=text).stdout == text


@pytest.mark.parametrize("values", [[True, False], [Decimal("1.50"), Decimal(2)], ["1.10", "1.1"]])
def test_a_store_has_the_groups_of_its_file(farout, values):
    pd.DataFrame({"g": values * 6, "x": np.arange(12.0) ** 2}).to_parquet("t.parquet")
    farout("prepare", "t.parquet", "--by", "g", "-o", "t.farout")
    scores = [
        read(farout("score", queries, "--against", reference, "--by", "g")).score.tolist()
        for queries, reference in itertools.product(["t.parquet", "t.farout"], repeat=2)
    ]
    assert len(scores[0]) == 12
    assert scores == scores[:1] * 4


@pytest.mark.parametrize(
    "words", [["score", "--score", "lof"], ["detect", "--per-group"], ["detect", "--window", 2]]
)
@pytest.mark.usefixtures("shops")
def test_a_batch_of_only_new_groups_is_passed_on(farout, words):
    Path("new.csv").write_text("shop,x,y\nz,1,2\nz,3,5\n")
    done = farout(*words, "new.csv", "--against", "shops.csv", "--by", "shop", "--emit", "all")
    assert "1 of 1 groups ('z')" in done.stderr
    assert read(done).score.isna().tolist() == [True] * 2


def test_a_new_group_has_no_duplicates(farout):
    Path("old.csv").write_text("g,x\na,1\nb,2\n")
    Path("new.csv").write_text("x,g\n1,a\n1,b\n1,c\n")
    done = farout("duplicates", "new.csv", "--against", "old.csv", "--by", "g", "--emit", "unique")
    assert done.stdout == "x,g\n1,b\n1,c\n"


def test_too_many_pairs_are_counted_within_groups(farout):
    np.save("table.npy", np.c_[np.arange(6000) % 200, np.zeros(6000)])
    words = "neighbors", "table.npy", "--by", 0, "--radius", 1, "-o", "pairs.npy", "--max-pairs"
    assert "about 1.74e+05 pairs" in farout(*words, 1e5, status=1).stderr
    farout(*words, 2e5)
    assert len(np.load("pairs.npy")) == 6000 * 29


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (["--per-group"], 2, "--per-group needs --by"),
        (["--by", "store"], 2, "--by: shops.csv has no column 'store'"),
        (["--by", "shop,y"], 1, "has 122 groups by shop,y, and each has fewer than the 6 usable"),
        (["--by", "shop", "--window", 25], 1, "too few whole windows"),
        (["--by", "shop", "--per-group", "--min-score", 1], 2, "--min-score needs --scale"),
    ],
)
@pytest.mark.usefixtures("shops")
def test_refusals(farout, words, status, message):
    assert message in farout("detect", "shops.csv", *words, status=status).stderr


@pytest.fixture
def fleet():
    """One sensor after the other, the second at a tenth of the rate, with a spike across a jump."""
    rng = np.random.default_rng(2)
    parts = [
        pd.DataFrame({"sensor": name, "time": step * np.arange(200.0), "cycle": np.arange(200)})
        for name, step in [("fast", 0.5), ("slow", 5)]
    ]
    frame = pd.concat(parts, ignore_index=True).assign(value=rng.normal(size=400))
    frame.loc[100:199, "time"] += 3
    frame.to_csv("fleet.csv", index=False)
    return frame


@pytest.mark.usefixtures("fleet")
def test_times_and_counters_start_again_in_each_group(farout):
    for words, fates in ([], ["used"] * 2), (["--by", "sensor"], ["time", "counter"]):
        columns = json.loads(farout("inspect", "fleet.csv", "--json", *words).stdout)["columns"]
        assert [column["fate"] for column in columns[1:3]] == fates


def test_a_dead_sensor_does_not_cost_the_others_their_column(farout, fleet):
    fleet = fleet.assign(value=fleet.value.where(fleet.sensor == "slow")).drop(columns="cycle")
    fleet.to_csv("fleet.csv", index=False)
    done = farout("detect", "fleet.csv", "--by", "sensor", "--window", 10)
    assert "('fast') has too few whole windows" in done.stderr
    assert set(read(done).sensor) == {"slow"}


@pytest.mark.parametrize("order", ["sensor", "cycle"])
def test_the_rows_of_discords(farout, fleet, order):
    fleet = fleet.sort_values(order, kind="stable", ignore_index=True)
    fleet.to_csv("fleet.csv", index=False)
    words = "--window", 10, "-n", 2, "--where", "cycle != 150 and cycle != 153"
    grouped = "detect", "fleet.csv", "--by", "sensor", "--per-group", *words
    done, rows = farout(*grouped), read(farout(*grouped, "--emit", "all"))
    assert "column time has 1 jump in time" in done.stderr
    for name, part in fleet.groupby("sensor"):
        part.to_csv("part.csv", index=False)
        own = read(farout("detect", "part.csv", *words))
        found = read(done).query("sensor == @name").reset_index(drop=True)
        assert found.drop(columns="sensor").equals(own.assign(row=part.index[own.row]))
        own = read(farout("detect", "part.csv", *words, "--emit", "all"))
        assert rows[rows.sensor == name].reset_index(drop=True).equals(own)
