"""farout mapper: its covers, columns, formats and errors, and its agreement with KeplerMapper."""

import csv
import io
import json
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from sklearn.cluster import DBSCAN

ALL_ONE = ("--epsilon", 1e300, "--min-points", 1)  # each bin is then one node


def run(farout, table, *words):
    if not isinstance(table, str | Path):
        np.save("table.npy", np.array(table, float).reshape(len(table), -1))
        table = "table.npy"
    return json.loads(farout("mapper", table, *words).stdout)


@pytest.mark.parametrize(
    ("animal", "columns", "intervals", "overlap", "epsilon", "min_points"),
    [("cat", [2], 15, 0.2, 0.02, 5), ("horse", [1, 2], 6, 0.35, 0.017, 3)],
)
def test_equals_keplermapper(
    farout, shared_data, animal, columns, intervals, overlap, epsilon, min_points
):
    kmapper = pytest.importorskip("kmapper")
    path = shared_data / "mapper" / f"{animal}-reference.csv"
    table = np.loadtxt(path, delimiter=",")
    cover = kmapper.Cover(intervals, overlap)
    dbscan = DBSCAN(eps=epsilon, min_samples=min_points)
    expected = kmapper.KeplerMapper().map(table[:, columns], table, dbscan, cover)
    found = run(
        farout,
        path,
        *("--lens", ",".join(f"column:{column}" for column in columns)),
        *("--intervals", intervals, "--overlap", overlap),
        *("--epsilon", epsilon, "--min-points", min_points),
    )
    assert found["nodes"] == expected["nodes"]
    assert found["links"] == expected["links"]
    assert len(found["links"]) > 10


def test_the_cover_keeps_its_end_points(farout):
    words = ("--lens", "column:0", *ALL_ONE, "--intervals")
    found = run(farout, [0, 0.5, 1], *words, 2, "--overlap", 0.5)
    assert list(found["bins"].values()) == [[[-0.25, 0.75]], [[0.25, 1.25]]]
    assert list(found["nodes"].values()) == [[0, 1], [1, 2]]
    for intervals in 3, 7, 10, 49:  # without an overlap, rounding alone would lose rows
        found = run(farout, np.linspace(0.1, 0.8, intervals + 1), *words, intervals, "--overlap", 0)
        assert set().union(*found["nodes"].values()) == set(range(intervals + 1))


def test_equal_counts(farout):
    words = ("--lens", "column:0", "--cover", "equal-count", *ALL_ONE, "--intervals", 4)
    nodes = run(farout, 1.1 ** np.arange(100), *words, "--overlap", 0.5)["nodes"]
    assert list(nodes.values()) == [list(range(first, first + 40)) for first in (0, 20, 40, 60)]
    tied = run(farout, [5] * 6 + [7, 8], *words, "--overlap", 0)["nodes"]
    assert list(tied.values()) == [[0, 1, 2, 3, 4, 5], [6, 7]]


@pytest.mark.parametrize(("columns", "scale"), [(3, 1e200), (3, 1e-200), (200, 1), (1100, 1)])
def test_principal_components_of_any_width_and_size(farout, columns, scale):
    table = np.random.default_rng(0).normal(size=(60, columns)) * np.linspace(1, 3, columns)
    centred = table - table.mean(0)
    axes = np.linalg.svd(centred, full_matrices=False)[2][:2]
    lenses = [centred @ axis * np.sign(axis[np.abs(axis).argmax()]) for axis in axes]
    found = run(farout, table * scale, "--lens=pca,pca", "--intervals=1", "--overlap=0", *ALL_ONE)
    ranges = np.array([[lens.min(), lens.max()] for lens in lenses])
    np.testing.assert_allclose(found["bins"]["cube0_cluster0"], ranges * scale, rtol=1e-9)


def test_a_column_is_a_lens_in_its_own_units(farout):
    rows = [f"{i},{1000 + 10 * i},{'' if i == 3 else i % 2}" for i in range(40)]
    Path("t.csv").write_text("\n".join(['age,"mass, kg",x', *rows]))
    words = ("--scale", "zscore", "--id", "age", "--intervals", 1, "--overlap", 0, *ALL_ONE)
    found = run(farout, "t.csv", "--lens", "column:mass, kg,column:AGE", *words)
    assert found["bins"] == {"cube0_cluster0": [[1000, 1390], [0, 39]]}
    assert found["nodes"]["cube0_cluster0"] == [row for row in range(40) if row != 3]


def test_an_id_is_a_lens_in_its_files_notation(farout):
    Path("t.csv").write_text("a;b\n1,5;2,5\n1.234;3,5\n")
    words = ("--derive", "c = b / 4", "--id", "a,c", "--lens", "column:a,column:c", *ALL_ONE)
    found = run(farout, "t.csv", *words, "--intervals", 1, "--overlap", 0)
    assert found["bins"] == {"cube0_cluster0": [[1.5, 1234], [0.625, 0.875]]}
    farout("mapper", "t.csv", *words, "--intervals", 1, "--overlap", 0, "--report", "t.html")
    assert '"tallies":[[617.75,1,1],[0.75,1,1]]' in Path("t.html").read_text()


def test_a_derived_lens_over_chosen_rows(farout):
    Path("t.csv").write_text("a,b\n1,5\n2,9\n3,4\n4,6\n")
    words = ("--derive", "c = b - a", "--where", "a != 2", "--lens", "column:c", *ALL_ONE)
    found = run(farout, "t.csv", *words, "--intervals", 2, "--overlap", 0)
    assert found["nodes"] == {"cube0_cluster0": [2, 3], "cube1_cluster0": [0]}


def test_a_shuffled_store_gives_the_same_bytes(farout):
    table = np.random.default_rng(0).normal(size=(700, 3))
    table[5, 1] = np.nan
    np.save("t.npy", table)
    farout("prepare", "t.npy", "--shuffle", 1, "-o", "t.farout")
    words = ("--lens", "pca,column:1", "--intervals", 2)
    assert farout("mapper", "t.farout", *words).stdout == farout("mapper", "t.npy", *words).stdout


@pytest.mark.parametrize("rows", [1, 2, 400])
def test_equal_rows(farout, rows):
    found = run(farout, [[3, 4]] * rows, "--cover", "equal-count", "--min-points", 1)
    assert (found["nodes"], found["links"]) == ({"cube0_cluster0": list(range(rows))}, {})


def test_ids_stay_text_in_every_format(farout):
    ids = ["007", "=1+1", '</data>&"\\]]>', "tab\t\x01\uffff\u00e9\U0001f600"]
    name = '<a b="c">'
    with open("t.csv", "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([(name, "x"), *zip(ids, [0, 1, 2, 3], strict=True)])
    words = ("t.csv", "--id", 0, "--intervals", 2, "--overlap", 0.5, *ALL_ONE)
    expected = {"cube0_cluster0": [0, 1, 2], "cube1_cluster0": [1, 2, 3]}
    expected_ids = {node: [{name: ids[row]} for row in rows] for node, rows in expected.items()}
    found = run(farout, *words)
    assert (found["nodes"], found["ids"]) == (expected, expected_ids)

    farout("mapper", *words, "-o", "t.graphml")
    graph = ElementTree.parse("t.graphml").find("{*}graph")
    data = {n.get("id"): {d.get("key"): json.loads(d.text) for d in n} for n in graph[:2]}
    assert data == {
        node: {"size": 3, "bin": found["bins"][node], "rows": rows, "ids": expected_ids[node]}
        for node, rows in expected.items()
    }
    [edge] = graph.findall("{*}edge")
    assert (edge.get("source"), edge.get("target"), edge[0].text) == (*expected, "2")

    text = farout("mapper", *words, "--output-format", "csv").stdout
    assert list(csv.reader(io.StringIO(text)))[2] == ["cube0_cluster0", "1", "'=1+1"]


def test_noise_alone_is_an_empty_network(farout):
    np.save("t.npy", np.arange(20.0)[:, None])
    done = farout("mapper", "t.npy", "--epsilon", 0.5)
    assert json.loads(done.stdout)["nodes"] == {}
    assert "20 of 20 rows are noise" in done.stderr


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("--lens l2norm", 2, "not 'l2norm'"),
        ("--lens pca,knn,density", 2, "one lens or two"),
        ("--lens knn,knn", 2, "knn twice"),
        ("--lens column:z", 2, "no column 'z'"),
        ("--lens column:y --exclude y", 2, "name it in --id"),
        ("--lens column:name --id name", 1, "row 0, column name: a lens needs a number, not 'a'"),
        ("--lens pca,pca --exclude y", 1, "needs two columns"),
        ("--lens column:y", 1, "too large for float64"),
        ("--lens knn", 1, "k is 5"),
        ("--overlap 1", 2, "below 1"),
        ("--bandwidth 2", 2, "needs --lens density"),
        ("-k 2", 2, "needs --lens knn"),
    ],
)
def test_errors(farout, words, status, message):
    Path("t.csv").write_text("name,x,y\na,1,1e308\nb,2,-1e308\nc,4,0\n")
    assert message in farout("mapper", "t.csv", *words.split(), status=status).stderr


@pytest.mark.parametrize(
    ("how", "lens"), [("where", "pca,knn"), ("gaps", "density,column:0"), ("store", "eccentricity")]
)
def test_dropped_rows_take_no_memory_and_no_pairs(farout, tmp_path, how, lens):
    """A value for each of the input's rows would not fit in the budget."""
    random = np.random.default_rng(3)
    values = random.random((600_000, 2), "f4")
    rows = np.flatnonzero(values[:, 1] < 0.0005)
    path, kept, stats = (tmp_path / name for name in ["all.npy", "kept.npy", "stats.json"])
    np.save(kept, values[rows])
    dropping = ["--where", "`1` < 0.0005"]
    if how == "gaps":
        values[values[:, 1] >= 0.0005, 1] = np.nan
        dropping = ["--columns", "0,1", "--missing", "drop"]
    np.save(path, values)
    if how == "store":
        farout("prepare", path, *dropping, "--shuffle", 1, "-o", path := tmp_path / "store")
        dropping = []
    words = ["--lens", lens, "--memory", "4M", "--threads", 2, "--device", "cpu"]
    found = json.loads(farout("mapper", path, *dropping, *words, "--stats", stats).stdout)
    expected = json.loads(farout("mapper", kept, *words).stdout)
    expected["nodes"] = {name: list(rows[own]) for name, own in expected["nodes"].items()}
    assert found == expected
    assert json.loads(stats.read_text())["pairs"] < 4 * len(rows) ** 2
