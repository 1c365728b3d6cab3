"""Stand-ins for scikit-learn's NearestNeighbors and KNeighborsClassifier."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn import get_config
from sklearn.base import ClassifierMixin, MultiOutputMixin
from sklearn.exceptions import DataConversionWarning
from sklearn.utils.multiclass import check_classification_targets

from ._errors import DataError, public
from ._estimator import Estimator
from ._index import Edges, Graph
from ._parameters import check_choice, check_count, check_radius

if TYPE_CHECKING:
    from typing_extensions import Self

Mode = Literal["connectivity", "distance"]

MODES = ("connectivity", "distance")
FIRST_RADIUS_K = 16  # how many neighbours a search by radius first asks for, without n_neighbors


class NeighborsEstimator(MultiOutputMixin, Estimator):
    def _fit_neighbors(self, rows: Any) -> None:
        self._fit_rows(rows, FIRST_RADIUS_K if self.n_neighbors is None else self.n_neighbors)
        name, _, p = self._metric.partition(":")
        name = {"1.0": "manhattan", "2.0": "euclidean"}.get(p, name)
        self.effective_metric_ = self.metric if self._change else name
        self.effective_metric_params_ = dict(self.metric_params or {}) if self._change else {}
        if self.effective_metric_ == "minkowski":
            self.effective_metric_params_.setdefault("w", None)
            self.effective_metric_params_["p"] = float(p or "inf")

    def _queries_or_none(self, X: Any) -> NDArray[Any] | None:
        if X is not None:
            return self._queries(X)
        self._check_fit()
        return None

    def _matrix(self, edges: Edges, mode: Mode) -> Any:
        check_choice("mode", mode, MODES)
        values = edges.distances if mode == "distance" else np.ones(len(edges.rows))
        shape = (len(edges.starts) - 1, self.n_samples_fit_)
        # csr_matrix chooses 32-bit indices where they fit, which some of SciPy's solvers need.
        matrix = sparse.csr_matrix((values, edges.rows, edges.starts), shape=shape)
        arrays = get_config().get("sparse_interface") == "sparray"
        return sparse.csr_array(matrix) if arrays else matrix


class KNeighborsQueries(NeighborsEstimator):
    def _nearest(self, X: Any, n_neighbors: int | None = None) -> Graph:
        queries = self._queries_or_none(X)
        k = check_count("n_neighbors", self.n_neighbors if n_neighbors is None else n_neighbors)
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
        return self._matrix(Edges.of_graph(self._nearest(X, n_neighbors)), mode)


class RadiusQueries(NeighborsEstimator):
    radius: float

    def _within(self, X: Any, radius: Any) -> Edges:
        queries = self._queries_or_none(X)
        radius = check_radius(self.radius if radius is None else radius)
        return self._searcher().within(queries, radius)

    def radius_neighbors(
        self,
        X: Any = None,
        radius: float | None = None,
        return_distance: bool = True,
        sort_results: bool = False,
    ) -> Any:
        """For each query, the distances and rows within `radius`. They are always sorted."""
        edges = self._within(X, radius)
        rows = edges.split(edges.rows)
        return (edges.split(edges.distances), rows) if return_distance else rows

    def radius_neighbors_graph(
        self,
        X: Any = None,
        radius: float | None = None,
        mode: Mode = "connectivity",
        sort_results: bool = False,
    ) -> Any:
        """The same as a CSR matrix."""
        return self._matrix(self._within(X, radius), mode)


@public
class NearestNeighbors(KNeighborsQueries, RadiusQueries):
    """Exact nearest neighbours, with the parameters and methods of scikit-learn's class.

    `algorithm` and `leaf_size` change nothing, as there is one search. `n_jobs=None` uses every
    core. `device`, `memory` and `quiet` are as in `farout.detect`."""

    def __init__(
        self,
        *,
        n_neighbors: int | None = 5,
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
        self._set_parameters(locals())

    def fit(self, X: Any, y: Any = None) -> Self:
        self._fit_neighbors(self._validate(X))
        self._searcher().index(1)
        return self


@public
class KNeighborsClassifier(ClassifierMixin, KNeighborsQueries):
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
        self._set_parameters(locals())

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
        self._searcher().index(1)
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
