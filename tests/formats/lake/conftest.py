"""Small tables, and what farout makes of a lake."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest


@pytest.fixture(scope="session")
def _arrow_module(farout):
    if not farout.path.with_name("farout-arrow.so").exists():
        pytest.skip("the Arrow module is not built")


@pytest.fixture(autouse=True)
def _needs_arrow(_arrow_module):
    pass


@pytest.fixture
def rows():
    """rows(first, count, more=...) is a table of id, x and y, and of any further columns."""

    def make(first, count, /, **more):
        x, y = np.random.default_rng(first).normal(size=(2, count))
        return pa.table({"id": np.arange(first, first + count), "x": x, "y": y} | more)

    return make


@pytest.fixture
def emitted(farout):
    """All the rows of an input as --emit writes them to Parquet, in order of id."""

    def emit(*words, **options):
        search = ["-k", 1, "-n", 1, "--emit", "all", "-o", "out.parquet", "--overwrite"]
        farout("detect", *words, *search, **options)
        return pq.read_table("out.parquet").drop_columns(["score", "outlier"]).sort_by("id")

    return emit
