"""SciPy's cdist as it is on x86-64. Its build for aarch64 fuses each multiplication with the next
addition, which changes the last bits; there the squares are added by NumPy."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import distance

Array = NDArray[Any]


def add_squares(a: Array, b: Array) -> Array:
    total = np.zeros((len(a), len(b)))
    with np.errstate(over="ignore"):
        for left, right in zip(np.asarray(a, float).T, np.asarray(b, float).T, strict=True):
            total += np.square(left[:, None] - right)
    return total


PROBE = np.random.default_rng(0).random((20, 7))
FUSES = not np.array_equal(distance.cdist(PROBE, PROBE), np.sqrt(add_squares(PROBE, PROBE)))


def cdist(a: Array, b: Array, metric: str = "euclidean", **parameters: float) -> Array:
    if FUSES and metric in ("euclidean", "sqeuclidean"):
        return np.sqrt(add_squares(a, b)) if metric == "euclidean" else add_squares(a, b)
    return np.asarray(distance.cdist(a, b, metric, **parameters))
