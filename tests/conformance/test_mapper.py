"""Mapper against its definition: NumPy for the lenses and the cover, scikit-learn for DBSCAN."""

import itertools
import json
from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.cluster import DBSCAN

from unfused import cdist


@pytest.fixture
def mapper(backend, tmp_path):
    """Gives the JSON as `text`, its members, and the statistics."""

    def run(table, **options):
        library, path = backend.library, tmp_path / "network.json"
        with library.result(table, "mapper", device=backend.device, **options) as result:
            library.call("result_save", result, bytes(path))
            stats = json.loads(library.c.farout_result_stats(result))
        text = path.read_text()
        return backend.confirm(SimpleNamespace(text=text, stats=stats, **json.loads(text)))

    return run


def uniform(lens, intervals=10, overlap=0.3):
    step = np.ptp(lens) / intervals
    centres = lens.min() + step * (np.arange(intervals) + 0.5)
    return [np.abs(lens - centre) <= step / (2 * (1 - overlap)) for centre in centres]


def network(distances, covers, epsilon, min_points=3):
    """`covers` has, for each lens, a mask of the rows in each interval."""
    bins = [np.flatnonzero(np.all(masks, axis=0)) for masks in itertools.product(*covers)]
    nodes = {}
    for cube, rows in enumerate(rows for rows in bins if len(rows)):
        dbscan = DBSCAN(eps=epsilon, min_samples=min_points, metric="precomputed")
        labels = dbscan.fit_predict(distances[np.ix_(rows, rows)])
        for label in range(labels.max() + 1):
            nodes[f"cube{cube}_cluster{label}"] = rows[labels == label].tolist()
    links = {}
    for a, b in itertools.combinations(nodes, 2):
        if not set(nodes[a]).isdisjoint(nodes[b]):
            links.setdefault(a, []).append(b)
    return nodes, links


def clumps(rows, columns, seed=0):
    rng = np.random.default_rng(seed)
    centres = rng.normal(0, 3, (12, columns))
    return centres[rng.integers(12, size=rows)] + rng.normal(0, 0.5, (rows, columns))


def components(table):
    centred = table - table.mean(0)
    axes = np.linalg.svd(centred, full_matrices=False)[2][:2]
    return [centred @ axis * np.sign(axis[np.abs(axis).argmax()]) for axis in axes]


@pytest.mark.parametrize(
    "metric",
    ["euclidean", "manhattan", "chebyshev", "minkowski:3", "cosine", "correlation", "angle"],
)
def test_dbscan_in_each_metric(mapper, metric):
    table = clumps(900, 5)
    name = {"manhattan": "cityblock", "minkowski:3": "minkowski", "angle": "cosine"}
    distances = cdist(table, table, name.get(metric, metric), **({"p": 3} if ":" in metric else {}))
    if metric == "angle":
        distances = np.arccos(1 - distances.clip(0))
    epsilon = 1.001 * np.median(np.sort(distances)[:, 6])
    found = mapper(
        table, metric=metric, lens="column:0", intervals=2, epsilon=epsilon, min_points=7
    )
    expected = network(distances.clip(0), [uniform(table[:, 0], 2)], epsilon, 7)
    assert (found.nodes, found.links) == expected
    assert len(found.nodes) > 4


@pytest.mark.parametrize(
    ("metric", "columns", "levels", "epsilon", "min_points"),
    [
        ("euclidean", 2, 45, 1, 1),
        ("euclidean", 2, 45, 2, 9),
        ("euclidean", 1, 30, 1, 110),
        ("euclidean", 2, 6, 0.5, 3),
        ("hamming", 8, 4, 0.25, 5),
    ],
)
def test_copies_and_distances_of_exactly_epsilon(
    mapper, metric, columns, levels, epsilon, min_points
):
    table = np.random.default_rng(1).integers(levels, size=(1100, columns)).astype(float)
    found = mapper(table, metric=metric, intervals=1, epsilon=epsilon, min_points=min_points)
    everything = [[np.full(len(table), True)]]
    expected = network(cdist(table, table, metric), everything, epsilon, min_points)
    assert (found.nodes, found.links) == expected
    assert found.nodes


def test_one_thin_bridge_joins_two_crowds(mapper):
    """No row's few nearest neighbours cross the gap, which is exactly epsilon at one place."""
    rng = np.random.default_rng(2)
    left = np.vstack([[0, 0], rng.uniform([-0.3, -0.3], [-0.01, 0.3], (700, 2))])
    table = rng.permutation(np.vstack([left, [1, 0] - left]))
    assert len(mapper(table, intervals=1, epsilon=1).nodes) == 1
    assert len(mapper(table, intervals=1, epsilon=np.nextafter(1, 0)).nodes) == 2


@pytest.mark.parametrize("padding", [0, 300])
def test_a_border_row_joins_the_cluster_with_the_lowest_core_row(mapper, padding):
    """Row 8 is nearer to the other cluster, and its neighbour there has a lower row too."""
    line = [2.3, 0, -0.2, -0.3, -0.4, 2.2, 2.1, 1.85, 0.9, 2.4]
    table = np.r_[line, 10.0 * np.arange(1, padding + 1)][:, None]
    assert mapper(table, intervals=1, epsilon=1, min_points=4).nodes == {
        "cube0_cluster0": [0, 5, 6, 7, 8, 9],
        "cube0_cluster1": [1, 2, 3, 4],
    }


@pytest.mark.parametrize("lens", ["pca,pca", "density,column:2", "eccentricity,knn"])
def test_lenses(mapper, lens):
    table = clumps(500, 4) + 1e4
    distances = cdist(table, table)
    values = {
        "pca,pca": components(table),
        "density,column:2": [np.exp(-(distances**2) / 2 / table.var(0).sum()).sum(1), table[:, 2]],
        "eccentricity,knn": [distances.mean(1), np.sort(distances)[:, 5]],
    }[lens]
    found = mapper(table, lens=lens, intervals=3, epsilon=1.1)
    assert (found.nodes, found.links) == network(distances, [uniform(v, 3) for v in values], 1.1)


@pytest.mark.parametrize("cover", ["uniform", "equal-count"])
def test_a_summed_lens_has_the_bits_of_its_definition(mapper, cover):
    """On a regular polygon only rounding tells one row's eccentricity from another's."""
    angles = np.arange(300) * 2 * np.pi / 300
    table = np.tile(np.c_[np.cos(angles), np.sin(angles)], (2, 1))
    lens = np.cumsum(cdist(table, table), axis=1)[:, -1] / len(table)
    found = mapper(table, lens="eccentricity", cover=cover, intervals=4, epsilon=3, min_points=1)
    assert len({len(rows) for rows in found.nodes.values()}) > 1
    for name, [(low, high)] in found.bins.items():
        assert found.nodes[name] == np.flatnonzero((lens >= low) & (lens <= high)).tolist()


@pytest.mark.parametrize("cover", ["uniform", "equal-count"])
def test_densities_within_rounding_of_1(mapper, cover):
    """Rows come in couples, whose term is lost beside 1 from a gap of 8.57 bandwidths on."""
    gaps = np.linspace(8, 8.8, 100)
    table = np.c_[np.tile(100.0 * np.arange(100), 2), np.r_[0 * gaps, gaps]]
    lens = np.tile(1 + np.exp(-(gaps**2) / 2), 2)
    found = mapper(table, lens="density", bandwidth=1, cover=cover, epsilon=1e9, min_points=1)
    assert set().union(*found.nodes.values()) == set(range(200))
    for name, [(low, high)] in found.bins.items():
        assert found.nodes[name] == np.flatnonzero((lens >= low) & (lens <= high)).tolist()


@pytest.mark.parametrize("bandwidth", [1e-300, 1e-3, 0.05, 3000])
def test_an_extreme_bandwidth_leaves_few_rows_to_sum_exactly(mapper, bandwidth):
    table = clumps(250, 4)  # so few that DBSCAN counts no pairs
    found = mapper(table, lens="density", bandwidth=bandwidth, epsilon=1)
    assert 1 <= found.stats["pairs"] / len(table) ** 2 < 1.25


def test_a_circle_gives_one_loop(mapper):
    angles = np.random.default_rng(3).uniform(0, 2 * np.pi, 3000)
    found = mapper(np.c_[np.cos(angles), np.sin(angles)])
    ends = [end for a, targets in found.links.items() for b in targets for end in (a, b)]
    assert sorted(ends) == sorted(2 * list(found.nodes))
    ring = {next(iter(found.nodes))}
    for _ in found.nodes:
        ring |= {n for a, bs in found.links.items() for b in bs if {a, b} & ring for n in (a, b)}
    assert ring == set(found.nodes)
    assert len(ring) == 18


def test_the_same_bytes_for_any_threads_and_memory(mapper, backend):
    table = clumps(4000, 14).astype(np.float32)
    table[::50, 3] = np.nan
    options = {"lens": "pca,density", "intervals": 2, "cover": "equal-count", "overlap": 0.5}
    roomy = mapper(table, threads=1, **options)
    tight = mapper(table, threads=3, **options, **backend.tight)
    assert tight.text == roomy.text
    assert not backend.is_cpu or tight.stats["passes"] > roomy.stats["passes"]

    kept = np.delete(table, np.s_[::50], axis=0).astype(float)
    kth = np.partition(cdist(kept[:800], kept), 24)[:, 24]
    assert np.mean(kth <= roomy.settings["epsilon"]) == pytest.approx(0.9, abs=0.05)
