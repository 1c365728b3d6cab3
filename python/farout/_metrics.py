"""scikit-learn's metrics in the library's terms.

Some are one of the library's after a change of coordinates. Weighted Minkowski and `seuclidean`
scale the columns, `mahalanobis` multiplies the rows by a matrix, and `haversine` is the angle
between unit vectors. A row's new coordinates do not depend on the other rows."""

import math
from collections.abc import Mapping
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._errors import DataError, UsageError
from ._parameters import check_choice, require

Reals = NDArray[np.float64]

NAMES = {
    **{name: name for name in ("minkowski", "euclidean", "manhattan", "chebyshev", "hamming")},
    **{name: name for name in ("cosine", "correlation", "angle")},
    **{"seuclidean": "euclidean", "mahalanobis": "euclidean", "haversine": "angle"},
    **{"l2": "euclidean", "l1": "manhattan", "cityblock": "manhattan", "infinity": "chebyshev"},
    "p": "minkowski",
}
ARRAYS = {"minkowski": ("w",), "p": ("w",), "seuclidean": ("V",), "mahalanobis": ("V", "VI")}
EIGENVALUE_TOLERANCE = 1e-8  # of a matrix whose diagonal is 1


class Metric(NamedTuple):
    name: str  # the library's
    change: str | None = None  # of coordinates: "haversine", "w", "seuclidean", "V" or "VI"
    values: Reals | None = None  # the array in metric_params

    def signature(self) -> tuple[str, bytes] | None:
        """Equal for equal changes of coordinates."""
        values = b"" if self.values is None else self.values.tobytes()
        return (self.change, values) if self.change else None

    def factors(self, width: int) -> Reals | None:
        """A factor for each column, or a matrix to multiply the rows by."""
        values, square = self.values, self.change in ("V", "VI")
        if values is None:
            return None
        shape = (width, width) if square else (width,)
        require(values.shape == shape, "the shape of metric_params", values.shape, str(shape))
        if square:
            return matrix_root(values, invert=self.change == "V")
        if self.change == "seuclidean":
            require(bool((values > 0).all()), "V", values, "positive")
            return 1 / np.sqrt(values)
        require(bool((values >= 0).all()), "w", values, "0 or more")
        p = float(self.name.partition(":")[2] or math.inf)
        return np.where(values > 0, values ** (1 / p), 0)


def parse_metric(metric: Any, p: Any, parameters: Any) -> Metric:
    check_choice("metric", metric, tuple(NAMES))
    require(isinstance(parameters, Mapping | None), "metric_params", parameters, "None or a dict")
    given = {key: value for key, value in (parameters or {}).items() if value is not None}
    name, keys = NAMES[metric], ARRAYS.get(metric, ())
    if name == "minkowski":
        p = given.pop("p", p)
        require(isinstance(p, Real) and float(p) >= 1, "p", p, "a number from 1")
        name = "chebyshev" if math.isinf(p) else f"minkowski:{float(p)!r}"
    if not given and metric not in ("seuclidean", "mahalanobis"):
        return Metric(name, "haversine" if metric == "haversine" else None)
    if len(given) != 1 or not given.keys() <= set(keys):
        wanted = " or ".join(keys) or "nothing"
        raise UsageError(f"metric {metric!r} takes {wanted} in metric_params, not {list(given)}")
    key, values = given.popitem()
    values = np.asarray(values, np.float64)
    require(bool(np.isfinite(values).all()), key, values, "finite")
    return Metric(name, "seuclidean" if metric == "seuclidean" else key, values)


def matrix_root(matrix: Reals, invert: bool) -> Reals:
    """R such that R Rᵀ is the matrix, or its inverse.

    The diagonal is scaled to 1 first, so that columns in very different units cost no accuracy."""
    scales = np.sqrt(np.abs(matrix.diagonal()))[:, np.newaxis]
    scales[scales == 0] = 1
    values, vectors = np.linalg.eigh((matrix + matrix.T) / 2 / scales / scales.T)
    if invert:
        if values[0] <= len(values) * np.finfo(float).eps * values[-1]:
            raise UsageError("V must be positive definite; give its pseudo-inverse as VI instead")
        return np.asarray(vectors / np.sqrt(values) / scales)
    if values[0] < -EIGENVALUE_TOLERANCE:
        raise UsageError("VI must be positive semidefinite")
    return np.asarray(vectors * np.sqrt(values.clip(0)) * scales)


def multiply(rows: NDArray[Any], factors: Reals) -> Reals:
    """Adds in a fixed order. With BLAS, equal rows could come out unequal."""
    if factors.ndim == 1:
        return np.asarray(rows * factors)
    product = np.zeros(rows.shape)
    for column, line in zip(rows.T, factors, strict=True):
        product += np.outer(column, line)
    return product


def unit_vectors(rows: NDArray[Any]) -> Reals:
    if rows.shape[1] != 2:
        raise DataError(
            f"haversine takes 2 columns, latitude and longitude in radians, not {rows.shape[1]}"
        )
    latitude, longitude = np.array(rows.T, np.float64, order="C")
    ring = np.cos(latitude)
    return np.column_stack([ring * np.cos(longitude), ring * np.sin(longitude), np.sin(latitude)])
