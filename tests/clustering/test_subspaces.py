"""farout subspaces: its output, its limits and its refusals."""

import json
import re
from pathlib import Path

import numpy as np
import pytest

from binding import FaroutError, Status

LINE = {"dims": [1, 4], "rows": [0, 2, 3, 5]}


@pytest.fixture
def stars():
    """Row 1 is dropped, and columns 0 and 2 are text."""
    Path("stars.csv").write_text(
        "name,a,kind,b,c\n"
        '"x""1",0.00,p,0.0,0.00\n'
        "x2,,q,0.1,0.01\n"
        "x3,0.01,p,0.3,0.01\n"
        "x4,0.02,q,0.6,0.02\n"
        "x5,1.00,p,1.0,1.00\n"
        "x6,0.03,q,0.9,0.03\n"
    )
    return ["subspaces", "stars.csv", "--epsilon", 0.1, "--max-missing", 0.5]


def save(table):
    np.save("table.npy", table)
    return ["subspaces", "table.npy"]


def test_dims_and_rows_are_the_inputs_own(farout, stars):
    done = farout(*stars)
    assert done.stdout == json.dumps(LINE) + "\n"
    assert "the columns have 2 dense units" in done.stderr
    assert "kept 1 unit, in 1 subspace" in done.stderr
    assert farout(*stars, "--columns", "c,a").stdout == done.stdout


def test_formats_and_ids(farout, stars):
    names = ['x"1', "x3", "x4", "x6"]
    assert json.loads(farout(*stars, "--output-format", "json").stdout) == [LINE]
    assert json.loads(farout(*stars, "--id", "name").stdout) == LINE | {
        "ids": [{"name": name} for name in names]
    }
    farout(*stars, "--id", "kind", "-o", "out.csv")
    assert Path("out.csv").read_text() == "cluster,row,kind\n0,0,p\n0,2,p\n0,3,q\n0,5,q\n"


def test_no_cluster(farout, stars):
    done = farout(*stars, "--min-dims", 3)
    assert done.stdout == ""
    assert "no unit has enough columns" in done.stderr
    assert json.loads(farout(*stars, "--min-dims", 3, "--output-format", "json").stdout) == []
    assert farout(*stars, "--dbscan-radius", 1e-6).stdout == ""


def test_entries_match_the_lines_also_from_a_shuffled_store(farout, library):
    table = np.random.default_rng(1).random((150, 8))
    table[17, 2] = np.nan
    lines = farout(*save(table), "--epsilon", 0.06).stdout
    farout("prepare", "table.npy", "--shuffle", 1, "-o", "table.farout")
    assert farout("subspaces", "table.farout", "--epsilon", 0.06).stdout == lines
    expected = [
        (cluster, row)
        for cluster, line in enumerate(lines.splitlines())
        for row in json.loads(line)["rows"]
    ]
    found = library.run("subspaces", table, epsilon=0.06)
    assert len(expected) > 512
    assert list(zip(found["cluster"], found["row"], strict=True)) == expected


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (["--no-dbscan", "--dbscan-radius", 1], 2, "--dbscan-radius does not combine"),
        (["--categorical", "kind"], 2, "column kind is --categorical"),
        (["--tau", 5], 1, "--tau is 5, but stars.csv has only 5 usable rows"),
        (["--min-dims", 4], 1, "--min-dims is 4, but stars.csv has only 3 usable columns"),
        (["--epsilon", 0], 2, "above 0"),
        (["--max-work", 3], 1, "raise --max-work"),
    ],
)
def test_refusals(farout, stars, words, status, message):
    assert message in farout(*stars, *words, "-o", "out.jsonl", status=status).stderr
    assert not Path("out.jsonl").exists()


def test_epsilon_is_needed(farout, stars):
    assert "needs --epsilon" in farout(*stars[:2], status=2).stderr


@pytest.mark.parametrize("limit", [["--max-units", 300], ["--max-work", 1e5]])
def test_each_suggestion_is_admitted(farout, limit):
    command = [*save(np.random.default_rng(2).random((100, 10))), "--epsilon", 0.15, *limit]
    message = farout(*command, status=1).stderr
    suggestions = re.findall(r"(--min-dims|--epsilon) ([\d.]+)", message)
    assert suggestions
    assert f"raise {limit[0]}" in message
    for suggestion in suggestions:
        farout(*command, *suggestion)
    farout(*command, limit[0], 1e9)


@pytest.mark.parametrize(("shape", "epsilon"), [((300, 3), 0.8), ((300, 10), 0.8), ((500, 30), 3)])
def test_a_high_tau_is_refused_before_the_search(farout, shape, epsilon):
    command = [*save(np.random.default_rng(0).normal(size=shape)), "--epsilon", epsilon]
    assert "the search would list" in farout(*command, "--tau", 20, status=1).stderr


def test_the_estimate_of_a_deep_search(farout):
    """In one column every unit is kept, so signatures would list exactly those that are counted."""
    command = [*save(np.random.default_rng(0).normal(size=(300, 1))), "--epsilon", 1, "--tau", 20]
    command += ["--min-dims", 1, "--method", "signatures"]
    messages = {farout(*command, "--threads", n, status=1).stderr for n in [1, 3]}
    ((counted, estimate),) = re.findall(r"have (\S+) dense .* about (\S+) units", messages.pop())
    assert not messages
    assert 0.2 < float(estimate) / float(counted) < 5


def test_ties_are_refused_without_suggesting_an_epsilon(farout):
    table = np.random.default_rng(3).integers(0, 2, (450, 10)).astype(float)
    message = farout(*save(table), "--epsilon", 0.5, status=1).stderr
    assert re.search(r"have 2\.\de9 dense units, .* limit is 1e8; tied .* --min-dims \d", message)


@pytest.mark.parametrize("memory", ["1G", "1T"])
@pytest.mark.parametrize(
    ("rows", "values", "units"), [(1000, 1, "4.1e10"), (1200, 2, "1.1e10"), (800, 2, "2.1e9")]
)
def test_signatures_refuse_a_tied_column_that_pairs_take(farout, rows, values, units, memory):
    table = np.random.default_rng(4).random((rows, 2))
    table[:, 0] = np.arange(rows) % values
    command = [*save(table), "--epsilon", 0.001, "--memory", memory, "--device", "cpu"]
    message = farout(*command, "--method", "signatures", status=1, timeout=20).stderr
    assert re.search(f"hashing {units} dense units .* limit is 1e11; use --method pairs", message)
    assert farout(*command).stdout


def test_signatures_take_the_steps_that_they_are_admitted_by(farout):
    command = [*save(np.random.default_rng(4).random((100, 10))), "--epsilon", 0.1]
    command += ["--method", "signatures", "--memory", "2M", "--device", "cpu", "--min-dims", 4]
    farout(*command, "--stats", "stats.json")
    stats = json.loads(Path("stats.json").read_text())
    assert stats["steps"] == pytest.approx(stats["estimated_steps"], rel=1e-3)
    farout(*command, "--max-work", 1.01 * stats["steps"])
    assert "hashing" in farout(*command, "--max-work", 0.99 * stats["steps"], status=1).stderr


def test_a_search_that_the_sample_missed_is_stopped(farout):
    """Every unit starts at row 0 or 1, and neither is among the rows sampled."""
    table = np.arange(200_000.0)[:, None] * np.ones(2)
    table[:12] = 0
    command = [*save(table), "--epsilon", 0.5, "--tau", 10]
    assert json.loads(farout(*command).stdout)["rows"] == list(range(12))
    assert "the estimate missed" in farout(*command, "--max-units", 0.1, status=1).stderr


def test_groups_that_outgrow_the_budget(farout):
    command = [*save(np.random.default_rng(5).random((100, 200))), "--epsilon", 0.1]
    assert "raise --memory or --min-dims" in farout(*command, "--memory", "2M", status=1).stderr


@pytest.mark.parametrize(
    ("method", "phase"), [("pairs", b"finding units"), ("signatures", b"hashing")]
)
def test_cancelling(library, method, phase):
    table, phases = np.random.default_rng(6).random((1500, 400)), []
    with pytest.raises(FaroutError) as failure:
        library.run(
            "subspaces",
            table,
            epsilon=0.02,
            min_dims=6,
            method=method,
            device="cpu",
            memory="256M",
            max_work=1e15,
            progress=lambda name, *_: phases.append(name),
            cancel=lambda: phase in phases,
        )
    assert failure.value.status == Status.CANCELLED


def test_madelon_is_refused_at_once(farout, shared_data):
    done = farout("subspaces", shared_data / "uci/madelon.npz", "--epsilon", 1e-6, status=1)
    assert re.search(
        r"have 1\.2e13 dense units, .* about 2\.7e12 .* try --min-dims 7,", done.stderr
    )
