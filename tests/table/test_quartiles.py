"""In a large table the quartiles are first guessed from a sample. They must still be exact."""

import numpy as np
import pytest

from table_fixtures import Store

ROWS = 132_000


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    random = np.random.default_rng(5)
    # Repeated rows make the sample worth less than its size, so it misses on either side.
    misleading = np.repeat(random.normal(size=(ROWS // 4, 25)), 4, axis=0)
    odd = [
        np.arange(ROWS),
        np.where(np.arange(ROWS) < ROWS // 2, -0.0, 1),
        random.integers(-1, 2, ROWS) * 0.0 + (random.random(ROWS) < 0.3),
        random.standard_cauchy(ROWS) * 1e30,
    ]
    values = np.column_stack([misleading, *odd]).astype("f4")
    values[::1000, 3] = np.nan
    path = tmp_path_factory.mktemp("quartiles") / "table.npy"
    np.save(path, values)
    return path


def test_they_are_numpys(farout, table, tmp_path):
    farout("prepare", table, "--scale", "robust", "--threads", 3, "-o", tmp_path / "t.farout")
    scales = Store.decode((tmp_path / "t.farout").read_bytes()).scales
    values = np.load(table).astype("f8")
    low, middle, high = np.quantile(values[~np.isnan(values[:, 3])], [0.25, 0.5, 0.75], axis=0)
    assert scales[:, 1].tolist() == middle.tolist()
    assert scales[:, 2].tolist() == (high - low).tolist()


def test_ranks_find_the_same(farout, mpirun, table):
    words = ["detect", table, "--scale", "robust", "--columns", "0,3,25,26,28", "-k", 1, "-n", 5]
    assert mpirun(3, *words).stdout == farout(*words).stdout
