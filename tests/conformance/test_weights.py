"""--weight on every device: the answer is that of a table that was multiplied beforehand."""

import numpy as np
import pytest

TABLE = np.random.default_rng(0).standard_t(3, (300, 4)).astype(np.float32)
WEIGHT, FACTORS = {0: 3, 2: 0.1, 3: 0}, np.array([3, 1, 0.1, 0])


def assert_same(found, expected, names=None):
    for name in names or expected.columns:
        np.testing.assert_array_equal(found[name], expected[name], name)


@pytest.mark.parametrize(
    ("function", "options"),
    [
        ("detect", {}),
        ("detect", {"window": 4, "no_normalize": "yes"}),
        ("score", {"metric": "cosine"}),
        ("neighbors", {"metric": "manhattan"}),
        ("duplicates", {"radius": 0.2}),
        ("density", {}),
        ("mapper", {}),
        ("subspaces", {"epsilon": 0.002}),
    ],
)
def test_every_command(backend, function, options):
    found = backend.run(function, TABLE, weight=WEIGHT, **options)
    assert_same(found, backend.run(function, TABLE * FACTORS, **options))


def test_both_tables_are_weighted_after_scaling_and_clipping(backend):
    table = TABLE.astype(float)
    seen = ((table - table[:200].min(0)) / np.ptp(table[:200], axis=0)).clip(-0.6, 0.6) * FACTORS
    cleaning = {"scale": "minmax", "clip": 0.6, "weight": WEIGHT}
    found = backend.run("detect", TABLE[200:], against=TABLE[:200], explain="yes", **cleaning)
    expected = backend.run("detect", seen[200:], against=seen[:200], explain="yes")
    assert_same(found, expected, ["row", "score", "column_1", "share_1", "share_2"])


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "chebyshev"])
def test_a_mismatch_counts_as_its_weight(backend, metric):
    table = np.c_[TABLE[:, 0] > 3, TABLE[:, 1]].astype(float)
    options = {"metric": metric, "k": 15, "explain": "yes"}
    found = backend.run("detect", table, categorical=0, weight={0: 2.5}, **options)
    expected = backend.run("detect", table * [2.5, 1], **options)
    assert_same(found, expected, ["row", "score", "column_1", "share_1"])
