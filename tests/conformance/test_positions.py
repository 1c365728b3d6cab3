"""--metric haversine on every device, against scikit-learn and the formula in long double."""

import numpy as np
import pytest
from sklearn.metrics.pairwise import haversine_distances

from reference import great_circle

HAVERSINE = {"metric": "haversine"}


def places(rows, seed=0):
    rng = np.random.default_rng(seed)
    return np.c_[np.degrees(np.arcsin(rng.uniform(-1, 1, rows))), rng.uniform(-180, 360, rows)]


def hard_places():
    """Pairs that are nearly equal or nearly opposite, and several spellings of one place."""
    start, steps = places(12), 10.0 ** -np.arange(1, 13)[:, None]
    opposite = np.c_[-start[:, 0], start[:, 1] % 360 - 180]
    spellings = [[90, 0], [90, 77], [-90, 5], [10, -180], [10, 180], [0, 0], [0, 360], [0, -180]]
    return np.r_[spellings, start, start + steps, opposite, opposite + steps]


def matrix(backend, table):
    found = np.empty((len(table), len(table)))
    backend.library.distances(table, found, device=backend.device, **HAVERSINE)
    return found


def test_distances_are_those_of_scikit_learn(backend):
    table = places(150)
    expected = np.degrees(haversine_distances(np.radians(table)))
    np.testing.assert_allclose(matrix(backend, table), expected, rtol=1e-11)


def test_tiny_and_antipodal_distances(backend):
    table = hard_places()
    expected = great_circle(table, table)
    found = backend.run("neighbors", table, k=len(table) - 1, **HAVERSINE)
    searched = np.zeros_like(expected)
    searched[found["row"], found["neighbor"]] = found["distance"]
    np.testing.assert_allclose(searched, expected, rtol=1e-15, atol=1e-13)
    np.testing.assert_allclose(matrix(backend, table), expected, rtol=1e-12, atol=1e-13)
    assert list(searched[[0, 3, 5, 0, 5], [1, 4, 6, 2, 7]]) == [0, 0, 0, 180, 180]
    assert list(backend.library.run("duplicates", table, **HAVERSINE)["row"]) == [1, 4, 6]


@pytest.mark.both_filters
@pytest.mark.parametrize("size", [1, 1e-7])
def test_the_filters_change_nothing(backend, plain_cpu, size):
    table = places(1200) * size + [0, 180] * np.array(size < 1)
    options = {"k": 3, "n": 40, **HAVERSINE}
    expected = plain_cpu.detect(table, algorithm="brute", **options)
    answer = backend.detect(table, **options, **backend.tight)
    np.testing.assert_array_equal(answer.rows, expected.rows)
    assert answer.scores.tobytes() == expected.scores.tobytes()


def test_a_radius_and_a_bandwidth_are_in_degrees(backend):
    table = places(200)
    distances = great_circle(table, table)
    found = backend.run("neighbors", table, radius=20, **HAVERSINE)
    assert list(np.bincount(found["row"], minlength=200)) == list((distances <= 20).sum(1) - 1)
    found = backend.run("density", table, **HAVERSINE)
    bandwidth = np.degrees(np.sqrt(np.mean(1 - np.cos(np.radians(distances)))))
    expected = np.exp(-((distances / bandwidth) ** 2) / 2).sum(1)
    np.testing.assert_allclose(found["density"], expected, rtol=1e-6)


def test_explanations_cross_the_wrap(backend):
    table = np.array([[60, 179], [60.5, -179], [61, -170.0]])
    found = backend.run("detect", table, k=2, n=1, explain="yes", **HAVERSINE)
    lat, lon = np.radians(table).T
    north = np.sum(np.sin((lat[0] - lat) / 2) ** 2)
    east = np.sum(np.cos(lat[0]) * np.cos(lat) * np.sin((lon[0] - lon) / 2) ** 2)
    assert (found["row"][0], found["column_1"][0], found["typical_1"][0]) == (0, "1", -174.5)
    assert found["share_1"][0] == pytest.approx(east / (east + north))
    assert (
        backend.run("detect", table[::-1].copy(), k=2, n=1, explain="yes", **HAVERSINE)[
            "typical_1"
        ][0]
        % 360
        == 180
    )
