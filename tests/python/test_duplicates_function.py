"""`duplicates`, `emit_duplicates` and a radius for `neighbors`, on a data frame."""

import pickle

import pandas as pd
import pytest

import farout


@pytest.fixture
def frame():
    columns = {"x": [0.5, 7, 0.5, 7.25], "code": [10, 20, 30, 45], "name": list("abac")}
    return pd.DataFrame(columns, index=pd.Index(list("pqrs"), name="key"))


def test_duplicates_have_the_labels_and_ids_of_both_rows(frame):
    found = farout.duplicates(frame, 0.25, id="code")
    assert (found.index.tolist(), found.originals.tolist()) == (["r", "s"], [0, 1])
    assert found.distances.tolist() == [0, 0.25]
    table = pickle.loads(pickle.dumps(found)).to_pandas()
    assert table["original_code"].tolist() == [10, 20]
    assert table["original_index"].tolist() == ["p", "q"]
    assert farout.duplicates(frame[2:], against=frame[:2], id="code").index.tolist() == ["r"]


def test_emit_duplicates(frame):
    farout.emit_duplicates(frame, "unique", "unique.parquet", id="code")
    assert pd.read_parquet("unique.parquet")["code"].tolist() == [10, 20, 45]
    with pytest.raises(farout.GuardError, match="left out: name"):
        farout.emit_duplicates(frame.assign(name=list("abcd")), "unique", "unique.csv", id="code")


def test_neighbors_within_a_radius_have_an_item_for_each_pair(frame):
    found = farout.neighbors(frame[["x"]], radius=6.5)
    assert found.rows.tolist() == [0, 0, 1, 1, 1, 2, 2, 3]
    assert found.neighbors.tolist() == [2, 1, 3, 0, 2, 0, 1, 1]
    assert farout.neighbors(frame[["x"]], 1, radius=0.1).distances.tolist() == [0, 0]
