"""The commands neighbors and score, and --against, as a user types them."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from binding import Columns
from graph import Graph

EXACT = {"converters": {"distance": float}}
READERS = {
    "csv": lambda path: pd.read_csv(path, **EXACT),
    "tsv": lambda path: pd.read_csv(path, sep="\t", **EXACT),
    "txt": lambda path: pd.read_csv(path, sep=r"\s+", **EXACT),
    "json": lambda path: pd.DataFrame(json.loads(path.read_text())),
    "jsonl": lambda path: pd.DataFrame(map(json.loads, path.read_text().splitlines())),
    "npy": lambda path: pd.DataFrame(np.load(path)),
}


@pytest.fixture
def parts():
    Path("known.csv").write_text("part,x,y\nbolt,0,0\nnut,3,4\npin,9,9\n")
    Path("new.csv").write_text("y,part,x\n4,=odd,3.5\n,gap,1\n0,tack,-1\n")
    return ["new.csv", "--against", "known.csv", "--id", "part", "-k", 1]


def test_neighbors_and_scores(farout, steps):
    assert farout("neighbors", steps, "-k", 1).stdout == (
        "row,rank,neighbor,distance\n0,1,1,1\n1,1,0,1\n2,1,1,2\n3,1,2,7.5\n"
    )
    assert farout("score", steps, "-k", 1).stdout == "row,score\n0,1\n1,1\n2,2\n3,7.5\n"


def test_a_limit_on_lof_needs_no_scale(farout):
    table = np.random.default_rng(1).standard_normal((60, 2)) * [1, 1000]
    np.savetxt("mixed.csv", table, delimiter=",", header="metres,grams", comments="")
    top = farout("detect", "mixed.csv", "--score", "lof", "-n", 4)
    assert "scaled the columns" in top.stderr
    *above, last = top.stdout.splitlines()
    limited = farout("detect", "mixed.csv", "--score", "lof", "--min-score", last.split(",")[2])
    assert limited.stdout.splitlines() == above


def test_ids_come_from_both_tables(farout, parts):
    assert farout("neighbors", *parts).stdout == (
        "row,rank,neighbor,distance,part,neighbor_part\n0,1,1,0.5,'=odd,nut\n2,1,0,1,tack,bolt\n"
    )
    assert farout("score", *parts).stdout == "row,score,part\n0,0.5,'=odd\n2,1,tack\n"
    assert farout("detect", *parts, "-n", 1).stdout == "rank,row,score,part\n1,2,1,tack\n"


@pytest.mark.parametrize("flag", ["-o", "--stats"])
def test_the_reference_is_never_overwritten(farout, parts, flag):
    before = Path("known.csv").read_text()
    assert "not be overwritten" in farout("score", *parts, flag, "known.csv", status=2).stderr
    assert Path("known.csv").read_text() == before


def test_statistics(farout, parts):
    farout("neighbors", *parts, "--stats", "stats.json")
    stats = json.loads(Path("stats.json").read_text())
    assert [stats[key] for key in ("rows", "reference_rows", "columns", "k")] == [2, 3, 2, 1]
    assert stats["passes"] == 1
    assert stats["pairs"] > 0


def test_options_that_do_not_apply(farout, steps):
    for clash in ("--window", 2), ("--algorithm", "brute"), ("--checkpoint", "saved"):
        message = farout("detect", steps, "--score", "lof", *clash, status=2).stderr
        assert clash[0] in message
        assert "--score lof" in message
    assert "does not take -n" in farout("score", steps, "-n", 3, status=2).stderr
    assert "does not take" in farout("neighbors", steps, "--score", "mean", status=2).stderr


@pytest.mark.parametrize("limits", [[], ["--memory", "1M", "--threads", 3]], ids=["ample", "tight"])
@pytest.mark.parametrize("extension", READERS)
def test_a_long_result_in_every_format(farout, extension, limits):
    table = np.random.default_rng(1).standard_normal((1001, 2))
    np.save("table.npy", table)
    path = Path(f"graph.{extension}")
    farout("neighbors", "table.npy", "-k", 23, "-o", path, *limits)
    frame = READERS[extension](path)
    Graph(table, 23).check(Columns({name: frame[name].to_numpy() for name in frame}, {}, []), 23)


def test_a_full_disk_fails_a_long_result(farout):
    np.save("table.npy", np.arange(3000.0).reshape(-1, 1))
    assert "No space" in farout("neighbors", "table.npy", "-o", "/dev/full", status=1).stderr
