"""Durations count the unit of a table's first file, or of its reference."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

LENGTHS = np.random.default_rng(0).integers(0, 10**6, 59).tolist()
WAITS = pa.array([None, *LENGTHS], pa.duration("ms"))


@pytest.fixture
def save(tmp_path):
    def write(name, unit, first=0, count=60):
        pq.write_table(
            pa.table({"wait": WAITS[first : first + count].cast(f"duration[{unit}]")}),
            tmp_path / name,
        )
        return tmp_path / name

    return write


@pytest.mark.parametrize("words", [[], ["--where", "wait > 4e8"], ["--emit", "all"]])
def test_parts_get_the_unit_of_the_first(farout, save, words):
    parts = [save(unit, unit, 20 * i, 20) for i, unit in enumerate(["us", "ns", "ms"])]
    whole = save("whole", "us")
    found = farout("detect", *parts, *words).stdout.replace(".0,", ",")
    assert found == farout("detect", whole, *words).stdout


def test_a_batch_gets_the_unit_of_its_reference(farout, save, tmp_path):
    history, store = save("history", "us", 0, 40), tmp_path / "history.farout"
    farout("prepare", history, "-o", store)
    expected = farout("score", save("us", "us", 40), "--against", history).stdout
    for reference in history, store:
        assert farout("score", save("ns", "ns", 40), "--against", reference).stdout == expected
    refused = farout("score", store, "--against", save("ns", "ns"), status=1)
    assert "another unit of time" in refused.stderr
