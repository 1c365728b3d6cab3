"""A data frame is read where it lies, and gives what its stream gives."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import farout


@pytest.mark.parametrize("memory", ["100M", "4M"])
def test_a_frame_is_not_copied(memory):
    rows = 40_000
    values = np.random.default_rng(1).normal(size=(rows, 6))
    table = pa.table(
        {
            "name": [f"n{row}" for row in range(rows)],
            "x": pa.array(values[:, 0], mask=values[:, 1] > 3),
            "v": pa.ListArray.from_arrays(
                np.arange(rows + 1, dtype="i4") * 5, values[:, 1:].ravel()
            ),
        }
    )
    frame = pa.concat_tables([table.slice(7, 25_000), table.slice(0, 0), table.slice(25_007)])
    options = {"k": 2, "n": 20, "id": "name", "where": "x > -2", "memory": memory, "threads": 3}
    found, expected = farout.detect(frame, **options), farout.detect(frame.to_reader(), **options)
    assert found.to_pandas().equals(expected.to_pandas())
    assert found.stats["spilled_bytes"] < rows < expected.stats["spilled_bytes"]


def test_groups_of_large_integers_in_an_array():
    table = np.c_[2**60 + np.arange(6) % 2, [0, 100, 1, 110, 3, 140]]
    found = farout.score(table, k=1, by=0)
    assert found.scores.tolist() == [1, 10, 1, 10, 2, 30]
    assert found["0"].tolist() == table[:, 0].tolist()


def test_groups_and_times_in_an_index():
    times = pd.date_range("2024-01-01", periods=50, freq="h").delete(20)
    index = pd.MultiIndex.from_product([[7, 8], times], names=["pump", "when"])
    flow = pd.Series(np.random.default_rng(2).normal(size=len(index)), index)
    found = farout.detect(flow, k=1, n=1, window=6, by="pump", per_group=True)
    assert any("2 jumps in time" in notice for notice in found.notices)
    assert found["pump"].tolist() == [7, 8]
    for (pump, when), score in zip(found.index, found.scores, strict=True):
        own = farout.detect(flow[pump], k=1, n=1, window=6)
        assert (own.index[0], own.scores[0]) == (when, score)


def test_weights_times_and_positions():
    times = pd.to_datetime(["2024-03-01 02:00", "2024-03-01 03:00", "2024-03-02 07:00"])
    frame = pd.DataFrame({"t": times, "lon": [179, -179, -170], "north": 0.0})
    options = {"derive": "h = hour(t)", "columns": ["h"], "weight": {"h": 2.5}}
    assert list(farout.score(frame, k=1, **options)["score"]) == [2.5, 2.5, 10]
    found = farout.score(frame, k=1, metric="haversine", latitude="north")
    assert list(found["score"]) == pytest.approx([2, 2, 9])
    swapped = {"latitude": "lon", "longitude": "north"}
    for error, cause, options in [
        (farout.UsageError, "lon=-1", {"weight": {"lon": -1}}),
        (farout.UsageError, "lon=nan", {"weight": {"lon": float("nan")}}),
        (farout.UsageError, "no column 'east'", {"weight": {"east": 2}}),
        (farout.UsageError, "column lon of .* more than once", {"weight": {"lon": 2, 1: 3}}),
        (farout.UsageError, "--fdr .* not '0'", {"against": frame, "fdr": 0}),
        (farout.DataError, "latitude of 179", {"metric": "haversine", **swapped}),
    ]:
        with pytest.raises(error, match=cause):
            farout.detect(frame, k=1, **options)


def test_a_result_merges_with_its_frame_on_a_time():
    times = pd.date_range("2024-01-01", periods=4, freq="h", tz="Europe/Paris")
    frame = pd.DataFrame({"at": times, "x": [0.0, 1, 3, 7]}, index=list("abcd"))
    merged = frame.merge(farout.score(frame, k=1, id="at").to_pandas(), on="at")
    assert merged.score.tolist() == [1, 1, 2, 4]


@pytest.mark.parametrize(("name", "shown"), [("customer_id", "customer_id"), ("row", "id_row")])
def test_an_id_that_was_recognised_keeps_its_type(name, shown):
    frame = pd.DataFrame({name: range(100, 150), "column_1": [*[0.5, 1.5] * 24, 2.5, 9.5]})
    found = farout.detect(frame, k=1, n=1, explain=True)
    assert found[shown].tolist() == found.to_pandas()[shown].tolist() == [149]
    assert found["column_1"].tolist() == ["column_1"]
