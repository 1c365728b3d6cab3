"""Seeded tables of the kinds that trouble a search. Each maker takes (rng, rows, columns)."""

import numpy as np


def normal(rng, rows, columns):
    return rng.standard_normal((rows, columns))


def heavy_tails(rng, rows, columns):
    return rng.standard_cauchy((rows, columns))


def clusters(rng, rows, columns):
    """Of very unequal size and spread."""
    member = np.minimum(rng.geometric(0.3, rows), 20) - 1
    spread = 10.0 ** rng.uniform(-4, 0, (20, 1))
    return normal(rng, 20, columns)[member] * 3 + normal(rng, rows, columns) * spread[member]


def ties(rng, rows, columns):
    """A lattice, so that few distances are distinct."""
    side = max(2, round(rows ** (1 / columns)))
    return rng.integers(0, side, (rows, columns)).astype(float)


def near_ties(rng, rows, columns):
    """Distances that only float64 tells apart."""
    return ties(rng, rows, columns) + 1e-13 * normal(rng, rows, columns)


def duplicates(rng, rows, columns):
    return normal(rng, rows, columns)[np.minimum(rng.zipf(1.3, rows), rows) - 1]


def sorted_rows(rng, rows, columns):
    table = clusters(rng, rows, columns)
    return table[np.argsort(table[:, 0])]


def outliers_last(rng, rows, columns):
    """Each row is likely to beat every row before it."""
    table = rng.standard_t(3, (rows, columns))
    return table[np.argsort(np.linalg.norm(table, axis=1))]


def large_offset(rng, rows, columns):
    return normal(rng, rows, columns) + 10.0 ** rng.integers(3, 13)


def distant_clusters(rng, rows, columns):
    """Tight, and so far apart that no one centre suits them."""
    return normal(rng, 4, columns)[rng.integers(0, 4, rows)] * 1e7 + normal(rng, rows, columns)


def unequal_columns(rng, rows, columns):
    return rng.lognormal(0, 2, (rows, columns)) * 10.0 ** rng.uniform(-8, 8, columns)


def sparse(rng, rows, columns):
    return rng.exponential(100, (rows, columns)) * (rng.random((rows, columns)) < 0.1)


def one_giant(rng, rows, columns):
    table = normal(rng, rows, columns) * 1e-6
    table[rng.integers(rows), rng.integers(columns)] = 1e30
    return table


def sheet(rng, rows, columns):
    """Two dimensions with heavy tails, turned into many: quick for a k-d tree to check."""
    return rng.standard_t(4, (rows, 2)) @ normal(rng, 2, columns)


KINDS = [
    normal,
    heavy_tails,
    clusters,
    ties,
    near_ties,
    duplicates,
    sorted_rows,
    outliers_last,
    large_offset,
    distant_clusters,
    unequal_columns,
    sparse,
    one_giant,
]


def column(*values, dtype=np.float64):
    return np.array(values, dtype).reshape(-1, 1)
