"""A data frame is read where it lies, and gives what its stream gives."""

import numpy as np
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
