"""`detect --explain` in each format and on each kind of input, and the view on a terminal."""

import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

# With k = 2, "lorry" has the squared differences (144, 1, 0) and (169, 1, 4).
CARS = """name,tons,fuel,doors,note
mini,1,petrol,2,a
coupe,2,petrol,4,b
broken,,petrol,2,c
lorry,14,=diesel,4,d
moped,0,petrol,2,e
"""
CHOICE = ["-k2", "--categorical=fuel", "--max-missing=0.5"]
LORRY = {"rank": 1, "row": 3, "score": 174**0.5, "name": "lorry"}
for place, cause in enumerate(
    [
        ("tons", 313 / 319, 14, 1.5, "", ""),
        ("doors", 4 / 319, 4, 3, "", ""),
        ("fuel", 2 / 319, None, None, "=diesel", "petrol"),
    ],
    1,
):
    names = ["column", "share", "value", "typical", "category", "typical_category"]
    LORRY |= {f"{name}_{place}": value for name, value in zip(names, cause, strict=True)}
LORRY |= {"neighbor_1": 1, "distance_1": 145**0.5, "neighbor_1_name": "coupe"}
LORRY |= {"neighbor_2": 0, "distance_2": 174**0.5, "neighbor_2_name": "mini"}


@pytest.fixture
def cars():
    Path("cars.csv").write_text(CARS)
    return "cars.csv"


def first_entry(path):
    if path.suffix in (".json", ".jsonl"):
        return json.loads(path.read_text().strip("[]\n"))
    if path.suffix == ".npy":
        frame = pd.DataFrame(np.load(path))
    else:
        separator = "," if path.suffix == ".csv" else "\t"
        frame = pd.read_csv(path, sep=separator, keep_default_na=False, na_values="nan")
    return {name: None if pd.isna(value) else value for name, value in frame.iloc[0].items()}


@pytest.mark.parametrize("extension", ["csv", "tsv", "json", "jsonl", "npy"])
def test_every_format(farout, cars, extension):
    out = Path(f"out.{extension}")
    farout("detect", cars, *CHOICE, "-n1", "--id=name", "--explain", "-o", out)
    expected = LORRY | ({"category_3": "'=diesel"} if extension.endswith("sv") else {})
    assert list(first_entry(out)) == list(expected)
    assert first_entry(out) == pytest.approx(expected)


def test_the_table_has_a_line_for_each_cause(farout, cars):
    words = ["detect", cars, *CHOICE, "-n2", "--id=name", "--explain", "--output-format=table"]
    assert farout(*words).stdout.splitlines() == [
        "rank  row  score                name   column  share  value    typical  neighbors",
        "   1    3  13.19090595827292    lorry  tons      98%  14       1.5      1 0",
        "                                       doors      1%  4        3",
        "                                       fuel       1%  =diesel  petrol",
        "   2    1   2.8284271247461903  coupe  doors     62%  4        2        0 4",
        "                                       tons      38%  2        0.5",
    ]


def test_a_terminal_shows_a_caption_and_the_top_column(farout, cars):
    words = ["detect", cars, "-k1", "-n1", "--max-missing=0.5"]
    assert farout.on_terminal(*words) == [
        "rank  row  score  name   column  share  value  typical",
        "   1    3  12     lorry  tons     100%  14     2",
    ]
    assert farout.on_terminal(*words, "--id=note")[1].split()[3:5] == ["d", "tons"]
    assert farout.on_terminal(*words, "--exclude=name")[1].split()[3:5] == ["=diesel", "tons"]
    assert farout.on_terminal(*words, "--output-format=table")[0] == "rank  row  score"
    assert farout(*words).stdout == "rank,row,score\n1,3,12\n"


def test_a_terminal_prefers_names_and_shows_how_close_values_differ(farout):
    Path("t.csv").write_text("band,obs_id,day\nV,a,59000.1001\nV,b,59000.1002\nV,c,59000.1009\n")
    words = farout.on_terminal("detect", "t.csv", "-k1")[1].split()
    assert words[3:] == ["c", "day", "100%", "59000.1009", "59000.1002"]


def test_a_terminal_does_without_the_top_column_for_want_of_memory(farout):
    np.save("t.npy", np.arange(20_001.0)[:, None])
    np.save("new.npy", [[0.0]])
    words = ["detect", "new.npy", "--against=t.npy", "-k20000", "--device=cpu", "--memory=1M"]
    assert farout.on_terminal(*words) == ["rank  row  score", "   1    0  19999"]
    assert "raise --memory" in farout(*words, "--explain", status=1).stderr


def test_a_column_name_stays_text(farout):
    Path("t.csv").write_text("=A1\x1b[2J,share_1,share_1\n1,a,b\n2,c,d\n9,e,f\n")
    words = ["detect", "t.csv", "-k1", "-n1", "--id=1,2", "--explain"]
    header, line = farout(*words).stdout.splitlines()
    assert header.split(",")[3:7] == ["id_share_1", "id_id_share_1", "column_1", "share_1"]
    assert header.split(",")[-2:] == ["neighbor_1_share_1", "id_neighbor_1_share_1"]
    assert line.split(",")[5] == "'=A1\x1b[2J"
    assert farout(*words, "--raw-text").stdout.splitlines()[1].split(",")[5] == "=A1\x1b[2J"
    assert "=A1\\x1b[2J" in farout.on_terminal(*words)[1]


def test_a_category_that_the_reference_lacks(farout, cars):
    Path("new.csv").write_text("doors,fuel,tons,name\n2,steam,0.5,rocket\n")
    words = ["detect", "new.csv", "--against", cars, *CHOICE, "--id=name", "--explain"]
    (entry,) = json.loads(farout(*words, "--output-format=json").stdout)
    assert (entry["category_1"], entry["typical_category_1"]) == ("steam", "petrol")
    assert (entry["share_1"], entry["column_2"], entry["column_3"]) == pytest.approx(
        (0.8, "tons", "")
    )
    assert (entry["name"], entry["neighbor_2_name"]) == ("rocket", "moped")


def test_a_store_tells_categories_apart(farout, cars):
    farout("prepare", cars, *CHOICE[1:], "--id=name", "-o", "cars.farout")
    farout("detect", "cars.farout", "-k2", "-n1", "--explain", "-o", "out.json")
    assert first_entry(Path("out.json")) == pytest.approx(LORRY)


@pytest.mark.parametrize("order", [[], ["--shuffle=7"]])
@pytest.mark.parametrize("where", [[], ["--where=x > -1"]])
def test_a_store_costs_one_pass_too(farout, order, where):
    table = np.random.default_rng(1).standard_t(3, (30_000, 3))
    table[::7, 1] = np.nan
    np.save("t.npy", table)
    reading = ["t.npy", "--names=x,y,z", "--max-missing=0.5"]
    farout("prepare", *reading, *order, "-o", "t.farout")
    words = ["detect", *where, "-n200", "--device=cpu", "--threads=1", "--stats=stats.json"]
    farout(*words, "t.farout", "--memory=1M")
    plain = json.loads(Path("stats.json").read_text())
    explained = farout(*words, "t.farout", "--memory=1M", "--explain").stdout
    assert json.loads(Path("stats.json").read_text())["passes"] <= plain["passes"] + 1 + 1e-9
    assert plain["blocks"] > 1
    assert explained == farout(*words, *reading, "--explain").stdout


def test_a_store_that_only_seems_to_be_in_order(farout):
    table = np.arange(1000.0)[:, None]
    table[501] = 5000
    np.save("t.npy", table)
    farout("prepare", "t.npy", "-o", "t.farout")
    data = bytearray(Path("t.farout").read_bytes())
    layout = [("row", "<i8"), ("value", "<f8"), ("checksum", "<u4")]
    records = np.frombuffer(data, layout, offset=len(data) - 1000 * 20)
    records[[501, 2]] = records[[2, 501]]
    records["checksum"][[501, 2]] ^= 501 ^ 2  # it covers the position
    Path("t.farout").write_bytes(data)
    words = ["detect", "--explain", "-n3"]
    assert farout(*words, "t.farout").stdout == farout(*words, "t.npy").stdout


def test_derived_and_filled_values(farout, cars):
    words = ["--derive=kg = 1000 * tons", "--columns=kg", "--missing=mean", "--explain", "-k1"]
    entries = json.loads(farout("detect", cars, *words, "--output-format=json").stdout)
    assert [(e["column_1"], e["value_1"], e["typical_1"]) for e in entries[:2]] == [
        ("kg", 14000, 4250),
        ("kg", 4250, 2000),
    ]


def test_no_outlier(farout, cars):
    words = ["detect", cars, *CHOICE, "--min-score=99", "--explain"]
    assert farout(*words).stdout.count("\n") == 1
    assert len(farout.on_terminal(*words)) == 1


def test_a_report_is_checked_before_the_work(farout, cars):
    for words, status, message in [
        (["--report", cars], 2, "part of the input"),
        (["--report=r.html", "-o", "r.html"], 2, "-o and --report both name r.html"),
        (["--report=r.html", "--stats=r.html"], 2, "--stats and --report both name r.html"),
        (["--report=absent/r.html"], 1, "cannot write absent/r.html"),
        (["--report=r.html", "-k9"], 1, "k is 9"),
    ]:
        assert message in farout("detect", cars, *words, status=status).stderr
        assert os.listdir() == [cars]
    assert Path(cars).read_text() == CARS


def test_a_report_changes_no_other_output(farout, cars):
    plain = farout("detect", cars, *CHOICE).stdout
    assert farout("detect", cars, *CHOICE, "--report=r.html").stdout == plain
    assert Path("r.html").read_text().startswith("<!DOCTYPE html>")
