"""Stand-ins for scikit-learn's NearestNeighbors and KNeighborsClassifier."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from numbers import Real
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn import get_config
from sklearn.base import ClassifierMixin, MultiOutputMixin
from sklearn.exceptions import DataConversionWarning
from sklearn.utils.multiclass import check_classification_targets

from ._errors import DataError, public
from ._estimator import Estimator, check_choice, check_count, require
from ._index import Graph, is_small

if TYPE_CHECKING:
    from typing_extensions import Self

Mode = Literal["connectivity", "distance"]

RADIUS_GROWTH = 8
MOST_RADIUS_ENTRIES = 1 << 23  # neighbours fetched at a time


def graph_matrix(mode: Mode, distances: Any, rows: Any, width: int) -> Any:
    """From a line of distances and one of rows for each query."""
    check_choice("mode", mode, ("connectivity", "distance"))
    starts = np.cumsum([0, *map(len, rows)])
    values = np.concatenate(distances) if mode == "distance" else np.ones(starts[-1])
    arrays = get_config().get("sparse_interface") == "sparray"
    kind = sparse.csr_array if arrays else sparse.csr_matrix
    return kind((values, np.concatenate(rows), starts), shape=(len(rows), width))


class NeighborsEstimator(MultiOutputMixin, Estimator):
    def _fit_neighbors(self, rows: NDArray[Any]) -> None:
        self._fit_rows(rows)
        name, _, p = self._metric.partition(":")
        self.effective_metric_ = {"1.0": "manhattan", "2.0": "euclidean"}.get(p, name)
        general = self.effective_metric_ == "minkowski"
        self.effective_metric_params_ = {"p": float(p), "w": None} if general else {}
        self._searcher().index(1)

    def _nearest(self, X: Any, n_neighbors: int | None = None) -> Graph:
        self._check_fit()
        k = check_count("n_neighbors", self.n_neighbors if n_neighbors is None else n_neighbors)
        queries = None if X is None else self._queries(X)
        if k > self.n_samples_fit_ - (X is None):
            raise DataError(
                f"n_neighbors is {k}, but must {'be below' if X is None else 'not exceed'} "
                f"n_samples_fit = {self.n_samples_fit_}"
            )
        return self._searcher().nearest(queries, k)

    def kneighbors(
        self, X: Any = None, n_neighbors: int | None = None, return_distance: bool = True
    ) -> Any:
        """Distances and fitted rows, nearest first. With no X, each fitted row's nearest others."""
        distances, rows = self._nearest(X, n_neighbors)
        return (distances, rows) if return_distance else rows

    def kneighbors_graph(
        self, X: Any = None, n_neighbors: int | None = None, mode: Mode = "connectivity"
    ) -> Any:
        """The same as a CSR matrix."""
        return graph_matrix(mode, *self._nearest(X, n_neighbors), self.n_samples_fit_)


@public
class NearestNeighbors(NeighborsEstimator):
    """Exact nearest neighbours, with the parameters and methods of scikit-learn's class.

    `algorithm` and `leaf_size` change nothing, as there is one search. `n_jobs=None` uses every
    core. `device`, `memory` and `quiet` are as in `farout.detect`."""

    def __init__(
        self,
        *,
        n_neighbors: int = 5,
        radius: float = 1.0,
        algorithm: str = "auto",
        leaf_size: int = 30,
        metric: str = "minkowski",
        p: float = 2,
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
        device: str = "auto",
        memory: str | int | None = None,
        quiet: bool = False,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.radius = radius
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.metric = metric
        self.p = p
        self.metric_params = metric_params
        self.n_jobs = n_jobs
        self.device = device
        self.memory = memory
        self.quiet = quiet

    def fit(self, X: Any, y: Any = None) -> Self:
        self._fit_neighbors(self._validate(X))
        return self

    def _within(self, X: Any, radius: Any) -> tuple[NDArray[Any], NDArray[Any]]:
        self._check_fit()
        radius = self.radius if radius is None else radius
        require(isinstance(radius, Real) and not radius < 0, "radius", radius, "a number from 0")
        queries = None if X is None else self._queries(X)
        if queries is None or not is_small(queries):
            return self._searcher().within(queries, float(radius))
        return self._within_by_index(queries, radius)

    def _within_by_index(self, queries: Any, radius: Any) -> tuple[NDArray[Any], NDArray[Any]]:
        """Asks for ever more neighbours of the queries whose last one is still within reach."""
        distances, rows = np.empty(len(queries), object), np.empty(len(queries), object)
        pending, k = np.arange(len(queries)), min(self._k, self.n_samples_fit_)
        while len(pending):
            unfinished = []
            step = max(MOST_RADIUS_ENTRIES // k, 1)
            for part in np.split(pending, range(step, len(pending), step)):
                found = self._searcher().nearest(queries[part], k)
                for query, far, near in zip(part, *found, strict=True):
                    if far[-1] <= radius and k < self.n_samples_fit_:
                        unfinished.append(query)
                        continue
                    kept = far <= radius
                    distances[query], rows[query] = far[kept], near[kept]
            pending, k = np.array(unfinished), min(k * RADIUS_GROWTH, self.n_samples_fit_)
        return distances, rows

    def radius_neighbors(
        self,
        X: Any = None,
        radius: float | None = None,
        return_distance: bool = True,
        sort_results: bool = False,
    ) -> Any:
        """For each query, the distances and rows within `radius`. They are always sorted."""
        distances, rows = self._within(X, radius)
        return (distances, rows) if return_distance else rows

    def radius_neighbors_graph(
        self,
        X: Any = None,
        radius: float | None = None,
        mode: Mode = "connectivity",
        sort_results: bool = False,
    ) -> Any:
        """The same as a CSR matrix."""
        return graph_matrix(mode, *self._within(X, radius), self.n_samples_fit_)


@public
class KNeighborsClassifier(ClassifierMixin, NeighborsEstimator):
    """The vote of the nearest rows, with the parameters and methods of scikit-learn's class.

    `algorithm` and `leaf_size` change nothing, as there is one search. `n_jobs=None` uses every
    core. `device`, `memory` and `quiet` are as in `farout.detect`."""

    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        weights: Literal["uniform", "distance"] | Callable[[Any], Any] | None = "uniform",
        algorithm: str = "auto",
        leaf_size: int = 30,
        p: float = 2,
        metric: str = "minkowski",
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
        device: str = "auto",
        memory: str | int | None = None,
        quiet: bool = False,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.weights = weights
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.p = p
        self.metric = metric
        self.metric_params = metric_params
        self.n_jobs = n_jobs
        self.device = device
        self.memory = memory
        self.quiet = quiet

    def fit(self, X: Any, y: Any) -> Self:
        if not callable(self.weights):
            check_choice("weights", self.weights or "uniform", ("uniform", "distance"))
        rows, y = self._validate(X, y=y, multi_output=True)
        if y.ndim == 2 and y.shape[1] == 1:
            message = "A column-vector y was passed when a 1d array was expected; see ravel()"
            warnings.warn(message, DataConversionWarning, stacklevel=2)
        y = y.toarray() if sparse.issparse(y) else y
        check_classification_targets(y)
        outputs = [np.unique(column, return_inverse=True) for column in y.reshape(len(y), -1).T]
        self.outputs_2d_ = len(outputs) > 1
        self.classes_ = [classes for classes, _ in outputs] if self.outputs_2d_ else outputs[0][0]
        self._codes = [codes for _, codes in outputs]
        self._fit_neighbors(rows)
        return self

    def _weigh(self, distances: NDArray[np.float64]) -> Any:
        if callable(self.weights):
            return self.weights(distances)
        if self.weights != "distance":
            return np.ones_like(distances)
        with np.errstate(divide="ignore", over="ignore"):
            weights = 1 / distances
        # Neighbours whose weight would be infinite count 1 each, and the others 0.
        return np.where(np.isinf(weights[:, :1]), np.isinf(weights), weights)

    def _votes(self, X: Any) -> list[tuple[NDArray[Any], NDArray[np.float64]]]:
        """For each output, its classes and each query's votes for them."""
        distances, rows = self._nearest(X)
        weights, queries = self._weigh(distances), np.arange(len(rows))[:, np.newaxis]
        outputs: Any = self.classes_ if self.outputs_2d_ else [self.classes_]
        votes = [np.zeros((len(rows), len(classes))) for classes in outputs]
        for tally, codes in zip(votes, self._codes, strict=True):
            np.add.at(tally, (queries, codes[rows]), weights)
            if not tally.any(axis=1).all():
                raise DataError("all the neighbours of a row have a weight of 0")
        return list(zip(outputs, votes, strict=True))

    def predict(self, X: Any) -> NDArray[Any]:
        """A tie goes to the smallest label. With X None, the fitted rows vote on each other."""
        labels = [classes[votes.argmax(axis=1)] for classes, votes in self._votes(X)]
        return np.column_stack(labels) if self.outputs_2d_ else np.asarray(labels[0])

    def predict_proba(self, X: Any) -> Any:
        shares = [votes / votes.sum(axis=1, keepdims=True) for _, votes in self._votes(X)]
        return shares if self.outputs_2d_ else shares[0]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags
