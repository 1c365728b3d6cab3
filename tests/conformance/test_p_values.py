"""p-values and their cut-offs, against exact fractions and SciPy."""

import functools

import numpy as np
import pytest
from scipy.spatial import cKDTree
from scipy.stats import false_discovery_control

import samples
from reference import with_p_values


@functools.cache
def tables(kind, rows):
    """The batch, the reference, and the distance to the third neighbour in each."""
    table = kind(np.random.default_rng(1), rows + 200, 3).astype(float)
    new, old = table[:200], table[200:]
    new[:20] *= 3
    tree = cKDTree(old)
    return new, old, tree.query(new, [3])[0][:, 0], tree.query(old, [4])[0][:, 0]


@pytest.mark.parametrize("kind", [samples.normal, samples.ties])
def test_each_cut_off(backend, kind):
    new, old, scores, own = tables(kind, 299)
    for cut in {"false_alarms": 0.07}, {"fdr": 0.4}, {"n": 50}:
        answer = backend.run("detect", new, against=old, k=3, p_values="yes", **cut)
        rows, p = with_p_values(scores, own, **cut)
        assert len(rows) > 0
        assert answer["row"].tolist() == rows.tolist()
        assert answer["p"].tolist() == p.tolist()
        assert answer.stats["cutoff"] == answer["score"][-1]


def test_beyond_the_budget(backend):
    new, old, scores, own = tables(samples.normal, 400_000 if backend.is_gpu else 20_000)
    answer = backend.run("detect", new, against=old, k=3, fdr=0.05, **backend.tight)
    p = (1 + len(own) - np.searchsorted(np.sort(own), scores)) / (1 + len(own))
    assert len(answer["row"]) > 5
    assert sorted(answer["row"]) == np.flatnonzero(false_discovery_control(p) <= 0.05).tolist()
    assert answer["p"].tolist() == p[answer["row"]].tolist()
