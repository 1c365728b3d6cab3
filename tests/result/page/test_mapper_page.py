"""The Mapper page in a browser."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.distance import cdist

NAME = "</script><img src=x onerror=alert(1)>"

# The centre of a node in the graph's canvas, and the colour there.
PROBE = """(name) => {
  graph.paint();
  const [x, y] = discOf(nodes.findIndex((node) => node.name === name), graph);
  const copy = new OffscreenCanvas(1, 1).getContext("2d");
  copy.drawImage(graph.canvas, -Math.round(x + 2), -Math.round(y + 2));
  return [x, y, [...copy.getImageData(0, 0, 1, 1).data]];
}"""


def cells(page, table):
    return page.locator(f"#{table} tbody tr").evaluate_all(
        "rows => rows.map(row => [...row.cells].map(cell => cell.textContent))"
    )


def test_a_ring_can_be_coloured_clicked_and_sorted(farout, open_page):
    angles = np.random.default_rng(0).uniform(0, 2 * np.pi, 600)
    table = np.c_[1000 + 50 * np.cos(angles), np.sin(angles)]
    kinds = np.where(table[:, 1] > 0, "<b>north</b>", "south")
    with open("ring.csv", "w", newline="") as file:
        csv.writer(file).writerows([(NAME, "y", "kind"), *zip(*table.T, kinds, strict=True)])
    words = ("ring.csv", "--id", "kind", "--scale", "zscore", "--lens", "column:0")
    nodes = json.loads(farout("mapper", *words, "--report", "ring.html").stdout)["nodes"]
    page = open_page("ring.html")
    assert "Nodes18Links18Pieces1" in page.text_content("#facts")
    assert page.locator("#legend > span").all_text_contents() == ["<b>north</b>", "south"]
    assert page.locator("main img, main b").count() == 0

    name, rows = "cube9_cluster0", nodes["cube9_cluster0"]
    x, y, _ = page.evaluate(PROBE, name)
    page.click("#graph canvas", position={"x": x, "y": y})
    assert page.text_content("#node-name") == name
    north = np.mean(table[rows, 1] > 0)
    assert f"<b>north</b> ({north:.0%})" in page.text_content("#node-classes")
    column, here, overall, _, distance = cells(page, "contrasts")[0]
    means = table[rows, 0].mean(), table[:, 0].mean()
    assert (column, distance) == (NAME, f"{(means[0] - means[1]) / table[:, 0].std():+.1f}")
    assert (float(here), float(overall)) == pytest.approx(means, abs=0.5)

    scaled = table / table.std(0)
    scores = np.sort(cdist(scaled[rows], scaled))[:, 5]
    row, kind, score = cells(page, "rows")[0]
    assert (int(row), kind) == (rows[scores.argmax()], kinds[int(row)])
    assert float(score) == pytest.approx(scores.max(), rel=1e-3)
    page.click("#rows th:first-child button")
    assert [int(line[0]) for line in cells(page, "rows")[:3]] == rows[:3]

    page.select_option("#colouring", label=NAME)
    assert page.evaluate(PROBE, name)[2] == [244, 208, 48, 255]  # the top of the ramp
    page.select_option("#colouring", label="mean outlier score")
    shown = next(line for line in cells(page, "nodes") if line[0] == name)
    assert float(shown[4]) == pytest.approx(scores.mean(), rel=1e-3)
    page.click("#nodes th:nth-child(2) button")
    page.click("#nodes tbody tr:first-child")
    assert len(nodes[page.text_content("#node-name")]) == max(map(len, nodes.values()))
    page.click("#zoom-in")
    assert page.evaluate(PROBE, name)[0] > x


def test_a_huge_network_shows_its_largest_nodes_and_some_rows(farout, open_page):
    np.save("t.npy", np.r_[np.arange(4000.0), [3999] * 150_000][:, None])
    farout("mapper", "t.npy", "--epsilon", 0.5, "--min-points", 1, "--intervals", 1, "-o", "t.html")
    page = open_page("t.html", color_scheme="dark")
    assert "Only the 3,000 largest nodes" in page.text_content("#graph-note")
    assert page.text_content("#node-summary").startswith("150,001 rows")
    assert page.text_content("#rows-title") == "Its 147,001 most outlying rows"
    assert [line[0] for line in cells(page, "rows")[:2]] == ["3999", "4000"]


def test_an_empty_network_says_what_to_try(farout, open_page):
    np.save("t.npy", [[1.0, 2.0]])
    farout("mapper", "t.npy", "-o", "t.html")
    assert "Every row is noise" in open_page("t.html").text_content("#graph-note")


def test_the_page_adds_one_pass_and_is_the_same_in_any_budget(farout):
    np.save("t.npy", np.random.default_rng(0).normal(size=(3000, 6)))

    def run(*words):
        farout("mapper", "t.npy", "--stats", "stats.json", *words)
        return json.loads(Path("stats.json").read_text())["passes"]

    assert run("--report", "a.html", "--threads", 1) == run() + 1
    run("--report", "b.html", "--memory", "1M")
    first, second = (
        Path(name).read_text().partition('"tables":')[2] for name in ("a.html", "b.html")
    )
    assert first == second != ""
