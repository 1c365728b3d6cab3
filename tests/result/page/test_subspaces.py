"""The page of subspace clusters."""

from pathlib import Path

import numpy as np

HOSTILE = "</script><img src=x onerror=alert(1)>"


def test_clusters_by_subspace_and_size(farout, open_page):
    table = np.random.default_rng(1).random((60, 4)) * 1e4
    table[:20, :2], table[30:36, 1:] = 0, 1
    rows = [",".join([f"<b>{i}", *map(str, row)]) for i, row in enumerate(table)]
    Path("t.csv").write_text("\n".join([f"id,a,b,c,{HOSTILE}", *rows]) + "\n")
    farout("subspaces", "t.csv", "--epsilon", 0.1, "--id", "id", "--report", "t.html")
    page = open_page("t.html")

    def listed():
        lines = page.locator("#clusters tbody tr").all()
        return [line.locator("td").all_text_contents() for line in lines]

    assert listed() == [["0", "20", "", "2", "a, b"], ["1", "6", "", "3", f"b, c, {HOSTILE}"]]
    page.locator("#columns td", has_text=HOSTILE).click()
    assert page.text_content("#showing") == f"1 cluster in {HOSTILE}"
    chips = page.locator("#detail .chip").all_text_contents()
    assert chips == ["b", "c", HOSTILE] + [f"{i}: <b>{i}" for i in range(30, 36)]

    x, y = page.evaluate("[shapePlot.scaleX.pixel(20), shapePlot.scaleY.pixel(2)]")
    page.locator("#shapes canvas").click(position={"x": x, "y": y})
    assert page.text_content("#showing") == "1 cluster of 20 rows in 2 columns"
    assert [line[0] for line in listed()] == ["0"]
    page.click("#all")
    assert len(listed()) == 2


def test_no_cluster(farout, open_page):
    np.save("t.npy", np.arange(20.0).reshape(10, 2))
    farout("subspaces", "t.npy", "--epsilon", 0.1, "-o", "t.html")
    assert open_page("t.html").text_content("#showing") == "0 clusters"
