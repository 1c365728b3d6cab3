"""Stand-ins for scikit-learn's KNeighborsTransformer and RadiusNeighborsTransformer."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from ._errors import DataError, public
from ._index import Edges
from ._neighbors import MODES, KNeighborsQueries, Mode, NeighborsEstimator, RadiusQueries
from ._parameters import check_choice, check_count, check_radius

if TYPE_CHECKING:
    from typing_extensions import Self

COMPARED_ROWS = 4096  # at a time


def same_rows(one: NDArray[Any], other: NDArray[Any]) -> bool:
    parts = (slice(first, first + COMPARED_ROWS) for first in range(0, len(one), COMPARED_ROWS))
    return len(one) == len(other) and all(np.array_equal(one[part], other[part]) for part in parts)


class Transformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, NeighborsEstimator):
    mode: Mode

    def _edges(self, queries: NDArray[Any] | None) -> Edges:
        """With no queries, those of the fitted rows, without each row's edge to itself."""
        raise NotImplementedError

    def _fit_table(self, X: Any) -> None:
        check_choice("mode", self.mode, MODES)
        self._fit_neighbors(self._validate(X))
        self._n_features_out = self.n_samples_fit_

    def _own_graph(self) -> Any:
        """scanpy and UMAP take a row's first neighbour to be itself, even among duplicates."""
        return self._matrix(self._edges(None).with_loops(), self.mode)

    def fit(self, X: Any, y: Any = None) -> Self:
        self._fit_table(X)
        self._searcher().index(1)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """The graph of the rows, in which each row's first neighbour is itself."""
        self._fit_table(X)
        return self._own_graph()

    def transform(self, X: Any) -> Any:
        """A CSR matrix with a column for each fitted row. Each line has its nearest first."""
        queries = self._queries(X)
        if same_rows(queries, self._rows):
            return self._own_graph()
        return self._matrix(self._edges(queries), self.mode)


@public
class KNeighborsTransformer(KNeighborsQueries, Transformer):
    """The exact graph of nearest neighbours, with the parameters of scikit-learn's class.

    A fitted row counts as its own neighbour. With `mode="distance"` a line has `n_neighbors + 1`
    entries, and distances of 0 are stored.

    `algorithm` and `leaf_size` change nothing, as there is one search. `n_jobs=None` uses every
    core. `device`, `memory` and `quiet` are as in `farout.detect`."""

    def __init__(
        self,
        *,
        mode: Mode = "distance",
        n_neighbors: int = 5,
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

    def _edges(self, queries: NDArray[Any] | None) -> Edges:
        count = self.n_samples_fit_
        k = check_count("n_neighbors", self.n_neighbors) + (self.mode == "distance")
        if k > count:
            raise DataError(
                f"n_neighbors = {self.n_neighbors} needs {k} fitted rows in {self.mode} mode, "
                f"but n_samples_fit = {count}"
            )
        if queries is None and k == 1:
            return Edges.of_graph((np.empty((count, 0)), np.empty((count, 0), np.int64)))
        return Edges.of_graph(self._searcher().nearest(queries, k - (queries is None)))


@public
class RadiusNeighborsTransformer(RadiusQueries, Transformer):
    """The exact graph of all neighbours within `radius`, as scikit-learn's class gives it.

    `algorithm` and `leaf_size` change nothing, as there is one search. `n_jobs=None` uses every
    core. `device`, `memory` and `quiet` are as in `farout.detect`."""

    n_neighbors = None

    def __init__(
        self,
        *,
        mode: Mode = "distance",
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

    def _edges(self, queries: NDArray[Any] | None) -> Edges:
        return self._searcher().within(queries, check_radius(self.radius))
