"""Neighbours by definition: SciPy's cdist in float64, with ties going to the lower row."""

import numpy as np

from reference import CHUNK, Reference
from unfused import cdist


class Graph(Reference):
    """The `most` nearest neighbours of a table's `rows`, in the table itself or in `against`."""

    def __init__(self, table, most, against=None, rows=None, metric="euclidean", **parameters):
        self.table, self.against = table, against
        self.rows = np.arange(len(table)) if rows is None else rows
        others = (table if against is None else against).astype(np.float64)
        self.neighbors = np.empty((len(self.rows), most), np.int64)
        self.nearest = np.empty((len(self.rows), most))
        for first in range(0, len(self.rows), CHUNK):
            chunk = self.rows[first : first + CHUNK]
            distances = cdist(table[chunk].astype(np.float64), others, metric, **parameters)
            if against is None:
                distances[np.arange(len(chunk)), chunk] = np.nan
            limits = np.partition(distances, most - 1, axis=1)[:, most - 1]
            for place, (row, limit) in enumerate(zip(distances, limits, strict=True), first):
                near = np.flatnonzero(row <= limit)
                self.neighbors[place] = near[np.argsort(row[near], kind="stable")[:most]]
                self.nearest[place] = row[self.neighbors[place]]

    def check(self, answer, k):
        """Demands every bit of the neighbours of its rows."""
        count = len(self.table)
        assert list(answer.columns) == ["row", "rank", "neighbor", "distance"]
        np.testing.assert_array_equal(answer["row"], np.repeat(np.arange(count), k))
        np.testing.assert_array_equal(answer["rank"], np.tile(np.arange(1, k + 1), count))
        neighbors, distances = (
            answer[name].reshape(count, k)[self.rows] for name in ("neighbor", "distance")
        )
        np.testing.assert_array_equal(neighbors, self.neighbors[:, :k])
        assert distances.tobytes() == self.nearest[:, :k].tobytes()


def assert_same(answer, expected):
    assert list(answer.columns) == list(expected.columns)
    for name, values in expected.columns.items():
        assert answer[name].tobytes() == values.tobytes(), name
