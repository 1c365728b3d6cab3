"""Distance matrices and densities against SciPy and scikit-learn, within the stated tolerances."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist, squareform
from sklearn.neighbors import KernelDensity

from binding import FaroutError, Status

METRICS = ["euclidean", "manhattan", "chebyshev", "minkowski:3", "minkowski:1.5", "hamming"]
METRICS += ["cosine", "correlation", "angle"]
STEPS = np.array([[0.0], [1], [3], [10]])


def normal(rows, columns, seed=0):
    return np.random.default_rng(seed).standard_normal((rows, columns))


def expected(a, b, metric="euclidean"):
    a, b = a.astype(float), b.astype(float)
    name, _, p = metric.partition(":")
    if name == "angle":
        a, b = (x / np.linalg.norm(x, axis=1, keepdims=True) for x in (a, b))
        return 2 * np.arctan2(cdist(a, b), cdist(a, -b))
    return cdist(a, b, name.replace("manhattan", "cityblock"), **({"p": float(p)} if p else {}))


def check_stats(backend, stats):
    assert stats["device"].startswith(backend.device)
    assert backend.isa in stats["device"]
    assert stats["peak_memory"] <= stats["memory_limit"]


def matrix(backend, table, shape, **options):
    """Fills an array that lies between guards, and starts as something no distance can be."""
    guarded = np.full(np.prod(shape) + 128, -7, options.get("precision", "float64"))
    values = guarded[64:-64].reshape(shape)
    stats = backend.library.distances(table, values, device=backend.device, **options)
    check_stats(backend, stats)
    assert (guarded[:64] == -7).all()
    assert (guarded[-64:] == -7).all()
    return values, stats


def check(backend, table, truth, atol=0, **options):
    values, stats = matrix(backend, table, truth.shape, **options)
    rtol = 1e-5 if values.dtype == np.float32 else 1e-12
    np.testing.assert_allclose(values, truth, rtol=rtol, atol=atol, err_msg=str(options))
    return values, stats


def density(backend, table, **options):
    answer = backend.library.run("density", table, device=backend.device, **options)
    check_stats(backend, answer.stats)
    return answer


def kernel_sums(distances, bandwidth):
    return np.exp(-((distances / bandwidth) ** 2) / 2).sum(axis=1)


def small(backend):
    """Budgets under which a few hundred rows of 100 columns take several bands."""
    return {"memory": "1M", "threads": 2} | ({} if backend.is_cpu else {"device_memory": "512K"})


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_every_metric_and_form(backend, metric, dtype):
    table = (normal(203, 139) * 3).round(1).astype(dtype)
    table[7], table[8], table[9] = table[200], -table[3], -table[3] + table[4] / 8
    other = table[150:].astype(float) + (np.arange(139) % 2) / 3
    options = {"metric": metric, "atol": 1e-15}
    truth = expected(table, table, metric)
    np.fill_diagonal(truth, 0)

    full, stats = check(backend, table, truth, **options)
    assert stats["pairs"] == 203 * 202 // 2
    assert (full == full.T).all()
    assert full[7, 200] == 0
    assert not full.diagonal().any()
    check(backend, table, truth, precision="float32", **options)
    check(backend, table, squareform(truth, checks=False), condensed="yes", **options)
    check(backend, table, expected(table, other, metric), against=other, **options)
    check(backend, other, expected(other, table, metric), against=table, **options)

    bandwidth = np.median(truth) / 3
    found = density(backend, table, metric=metric, bandwidth=bandwidth)["density"]
    np.testing.assert_allclose(found, kernel_sums(truth, bandwidth), rtol=1e-6)


@pytest.mark.parametrize("rows", [1, 2, 63, 64, 65, 193, 1025, 1537])
def test_tile_edges(backend, rows):
    table = np.arange(rows, dtype=float)[:, None]
    truth = np.abs(table - table.T)
    check(backend, table, truth)
    check(backend, table, squareform(truth), condensed="yes", precision="float32")
    check(backend, table, truth[:, :3], against=table[:3])
    check(backend, table[:1], truth[:1], against=table)


def test_tables_and_matrices_beyond_the_budget(backend):
    table, other = normal(701, 100), normal(450, 100, seed=1)
    truth = expected(table, table)
    _, stats = check(backend, table, truth, **small(backend))
    assert stats["blocks"] > 2
    assert stats["pairs"] == 701 * 700 // 2
    assert stats["peak_device_memory"] <= 512 * 1024
    check(backend, table, squareform(truth), condensed="yes", **small(backend))
    check(backend, table, truth, precision="float32", **small(backend))
    check(backend, table, expected(table, other), against=other, **small(backend))
    answer = density(backend, table, bandwidth=4, **small(backend))
    assert answer.stats["blocks"] > 2
    np.testing.assert_allclose(answer["density"], kernel_sums(truth, 4), rtol=1e-6)


@pytest.mark.parametrize("precision", ["float64", "float32"])
@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "minkowski:2.5"])
def test_near_duplicates_far_from_the_origin(backend, metric, precision):
    for offset, spread, dtype in [(1, 1e-13, float), (1e12, 1, float), (1e6, 1, np.float32)]:
        table = (offset * (1 + normal(1, 70)) + spread * normal(40, 70, seed=1)).astype(dtype)
        check(backend, table, expected(table, table, metric), metric=metric, precision=precision)


def test_wide_rows_at_every_degree_of_cancellation(backend):
    """Dot products would serve some of these pairs, and are far from good enough for others."""
    table = normal(400, 300)
    table[:14] = table[-14:] + normal(14, 300, seed=1) * 10.0 ** -np.arange(14)[:, None]
    for offset in [0, 3, 3.9, 5, 100, 1e6]:
        check(backend, table + offset, expected(table + offset, table + offset))
    table[:, 1] += 1e5  # a column that a sample of the columns may miss
    truth = expected(table[:60], table[:60])
    for scale in [1, 2.0**495, 2.0**600, 2.0**-520, 2.0**-600]:
        check(backend, table[:60] * scale, truth * scale)


@pytest.mark.parametrize("precision", ["float64", "float32"])
def test_small_and_straight_angles(backend, precision):
    turns = np.array([0, 0, 1e-12, 1e-8, 1e-4, 1, 2.8, 2.9, np.pi - 1e-7, np.pi])
    table = np.stack([np.cos(turns), np.sin(turns)], axis=1)
    angles = np.abs(turns[:, None] - turns)
    check(backend, table, angles, 1e-15, metric="angle", precision=precision)
    cosines = 2 * np.sin(angles / 2) ** 2
    check(backend, table, cosines, 1e-15, metric="cosine", precision=precision)
    assert not matrix(backend, np.ones((2, 2)), (2, 2), metric="angle")[0].any()


def test_wide_rows_do_not_pile_up_rounding(backend):
    table = np.zeros((2, 50_000), np.float32)
    table[1] = 0.1
    step = float(table[1, 0]) * (1 - np.eye(2))
    for precision in ["float64", "float32"]:
        check(backend, table, step * 50_000**0.5, precision=precision)
        check(backend, table, step * 50_000, metric="manhattan", precision=precision)


@pytest.mark.parametrize("metric", [*METRICS[:5], "minkowski:300"])
def test_extreme_ranges(backend, metric):
    shape = np.hstack([STEPS, STEPS[::-1]])
    truth = expected(shape, shape, metric)
    for scale in [1e30, 1e-30, 1e200, 1e-200, 1e-160, 1e306]:
        check(backend, shape * scale, truth * scale, metric=metric)
        found = density(backend, shape * scale, metric=metric)["density"]
        bandwidth = shape.var(axis=0).sum() ** 0.5
        np.testing.assert_allclose(found, kernel_sums(truth, bandwidth), rtol=1e-6)
    for scale in [2.0**100, 2.0**-70, 2.0**-100]:
        for precision in ["float64", "float32"]:
            narrow = (shape * scale).astype(np.float32)
            check(backend, narrow, truth * scale, metric=metric, precision=precision)


@pytest.mark.parametrize("metric", ["euclidean", "minkowski:3"])
def test_one_tiny_value_is_told_from_a_duplicate(backend, metric):
    for tiny, dtype in (1e-200, "float64"), (2.0**-100, "float32"):
        table = np.tile([1.0, 0], (1600, 1))
        table[1599, 1] = tiny
        truth = np.abs(table[:, 1:] - table[-2:, 1])
        table = table.astype(dtype)
        check(backend, table, truth, against=table[-2:], metric=metric, precision=dtype)
        check(backend, table[:1], truth.T[:1], against=table, metric=metric, precision=dtype)


@pytest.mark.parametrize("metric", ["euclidean", "chebyshev", "hamming", "cosine"])
def test_dropped_rows_keep_their_places(backend, metric):
    table, dropped = normal(2100, 2), [0, 1, 777, 2099]
    truth = expected(table, table[:300], metric)
    table[dropped, 1] = truth[dropped] = truth[:, :2] = np.nan
    check(backend, table, truth, 1e-15, against=table[:300], metric=metric)
    check(backend, table[:300], truth[:300], 1e-15, metric=metric)

    answer = density(backend, table[:300], metric=metric)
    kept = table[2:300]
    if metric == "cosine":
        kept = kept / np.linalg.norm(kept, axis=1, keepdims=True)
    bandwidth = kept.var(axis=0).sum() ** 0.5
    assert answer["row"].tolist() == list(range(2, 300))
    np.testing.assert_allclose(
        answer["density"], kernel_sums(truth[2:300, 2:], bandwidth), rtol=1e-6
    )


def test_a_late_gap_starts_the_work_again(backend):
    table, other = normal(40_000, 2), normal(3, 2, seed=1)
    table[39_001, 0] = np.nan
    check(backend, other, expected(other, table), against=table)
    table = normal(900, 100)
    table[871, 3] = np.nan
    truth = expected(table, table)
    check(backend, table, truth, **small(backend))
    answer = density(backend, table, bandwidth=5, **small(backend))
    kept = np.ix_(answer["row"], answer["row"])
    assert len(answer["row"]) == 899
    np.testing.assert_allclose(answer["density"], kernel_sums(truth[kept], 5), rtol=1e-6)


def test_density_is_scikit_learns_without_its_normalisation(backend):
    table = normal(1600, 3) * [1, 2, 3] + 1e6
    bandwidth = table.var(axis=0).sum() ** 0.5
    logs = KernelDensity(bandwidth=bandwidth).fit(table - 1e6).score_samples(table - 1e6)
    logs += np.log(len(table)) + 1.5 * np.log(2 * np.pi * bandwidth**2)
    answer = density(backend, table)
    assert answer["row"].tolist() == list(range(1600))
    assert answer.stats["bandwidth"] == pytest.approx(bandwidth, rel=1e-12)
    np.testing.assert_allclose(answer["density"], np.exp(logs), rtol=1e-6)
    np.testing.assert_allclose(density(backend, table, log="yes")["density"], logs, rtol=1e-6)


def test_density_does_not_underflow(backend):
    table = np.pad(STEPS[:3], [(0, 0), (0, 499)])
    found = density(backend, table, bandwidth=1)["density"]
    np.testing.assert_allclose(found, [1.617640, 1.741866, 1.146444], rtol=1e-6)
    lonely = density(backend, np.array([[0.0], [20], [1e9]]), bandwidth=1, log="yes")["density"]
    np.testing.assert_allclose(lonely, [np.exp(-200), np.exp(-200), 0], rtol=1e-6)


def test_density_of_equal_rows_is_their_count(backend):
    assert density(backend, np.full((70, 3), 14.62))["density"].tolist() == [70] * 70
    assert density(backend, STEPS[:1])["density"].tolist() == [1]


def test_cancelling(backend):
    phases = []
    with pytest.raises(FaroutError) as caught:
        density(
            backend,
            normal(1_000_000, 1),
            bandwidth=1,
            progress=lambda phase, *_: phases.append(phase),
            cancel=lambda: b"comparing" in phases,
        )
    assert caught.value.status == Status.CANCELLED


def test_the_library_refuses_what_does_not_fit_the_job(library):
    with pytest.raises(FaroutError, match="take 128 bytes, but the array has 64"):
        library.distances(STEPS, np.empty((4, 4), np.float32))
    with pytest.raises(FaroutError, match="second table"):
        library.run("density", STEPS, against=STEPS)
