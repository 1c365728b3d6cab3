"""What the estimators share: their parameters, their fitted rows and their pickles."""

import inspect
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted, validate_data

from . import _fitted, _stored
from ._errors import DataError
from ._index import Searcher
from ._metrics import Metric, Reals, multiply, parse_metric, unit_vectors
from ._parameters import check_choice, check_count, thread_count

ALGORITHMS = ("auto", "ball_tree", "kd_tree", "brute")
MOST_DENSIFIED_BYTES = 1 << 30


def densify(rows: Any) -> NDArray[Any]:
    size = rows.shape[0] * rows.shape[1] * rows.dtype.itemsize
    if size > MOST_DENSIFIED_BYTES:
        raise DataError(
            f"farout searches dense rows, and this sparse matrix would take {size / 2**30:.1f} "
            "GiB; pass X.toarray() if that fits, or reduce the columns first, as TruncatedSVD does"
        )
    return np.asarray(rows.toarray())


class Estimator(BaseEstimator):
    n_neighbors: Any
    algorithm: str
    leaf_size: int
    metric: str
    p: float
    metric_params: dict[str, Any] | None
    n_jobs: int | None
    device: str
    memory: str | int | None
    quiet: bool

    # The metric's change of coordinates. Most metrics have none, and nor has a pickle of 0.1.
    _change: tuple[str, bytes] | None = None
    _column_factors: Reals | None = None

    def _set_parameters(self, arguments: dict[str, Any]) -> None:
        """From the `locals()` of `__init__`."""
        self.__dict__.update({name: value for name, value in arguments.items() if name != "self"})

    def _validate(self, X: Any, **more: Any) -> Any:
        return validate_data(self, X, accept_sparse="csr", dtype=[np.float64, np.float32], **more)

    def _parse_metric(self) -> Metric:
        return parse_metric(self.metric, self.p, self.metric_params)

    def _coordinates(self, rows: Any) -> NDArray[Any]:
        """Validated rows as the library is to search them."""
        dense: NDArray[Any] = densify(rows) if sparse.issparse(rows) else rows
        if self._column_factors is not None:
            return multiply(dense, self._column_factors)
        return unit_vectors(dense) if self.metric == "haversine" else dense

    def _fit_rows(self, rows: Any, k: Any) -> None:
        self.__dict__.pop("_rows", None)  # a fit that fails here leaves the estimator unfitted
        check_choice("algorithm", self.algorithm, ALGORITHMS)
        check_count("leaf_size", self.leaf_size)
        self._k = check_count("n_neighbors", k)
        metric = self._parse_metric()
        self._metric, self._change = metric.name, metric.signature()
        self._column_factors = metric.factors(rows.shape[1])
        self._rows, self._file = _fitted.keep(self._coordinates(rows))
        self._cache: list[Searcher] = []  # queries fill it, and leave the attributes as they are
        self.n_samples_fit_ = len(self._rows)

    def _options(self) -> dict[str, Any]:
        """The library's hints name options that an estimator lacks, so they are not shown."""
        return {
            "metric": self._metric,
            "threads": thread_count(self.n_jobs),
            "device": self.device,
            "memory": self.memory,
            "quiet": self.quiet,
            "hints": False,
        }

    def _searcher(self) -> Searcher:
        options = self._options()
        if not self._cache or self._cache[0].options != options:
            self._cache[:] = [Searcher(self._rows, self._k, options)]
        return self._cache[0]

    def _changed_parameter(self) -> str | None:
        """One that the fit depends on, and that has been set to something else since."""
        metric = self._parse_metric()
        same = (metric.name, metric.signature()) == (self._metric, self._change)
        return None if same else "the metric"

    def _check_fit(self) -> None:
        check_is_fitted(self)
        if changed := self._changed_parameter():
            raise NotFittedError(f"{changed} has changed since fit; call fit again")
        if self._file and self._file.has_changed():
            raise DataError(f"{self._file.path} has changed since fit; call fit again")

    def _queries(self, X: Any) -> NDArray[Any]:
        self._check_fit()
        return self._coordinates(self._validate(X, reset=False))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_rows")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def __getstate__(self) -> dict[str, Any]:
        transient = ("_cache", "_file")
        return _stored.pack(
            {key: value for key, value in vars(self).items() if key not in transient}
        )

    def __setstate__(self, state: dict[str, Any]) -> None:
        # A parameter that is newer than the pickle gets its default.
        for name, parameter in inspect.signature(type(self)).parameters.items():
            if parameter.default is not parameter.empty:
                setattr(self, name, parameter.default)
        self.__dict__.update(_stored.unpack(state), _cache=[], _file=None)
