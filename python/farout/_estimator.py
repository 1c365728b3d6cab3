"""What the four estimators share: their parameters, their fitted rows and their pickles."""

import inspect
import math
import os
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted, validate_data

from . import _fitted, _stored
from ._errors import DataError, UsageError
from ._index import Searcher

METRICS = {
    **{name: name for name in ("euclidean", "manhattan", "chebyshev", "hamming")},
    **{name: name for name in ("cosine", "correlation", "angle")},
    **{"l2": "euclidean", "l1": "manhattan", "cityblock": "manhattan", "infinity": "chebyshev"},
}
ALGORITHMS = ("auto", "ball_tree", "kd_tree", "brute")


def require(holds: bool, name: str, value: object, expected: str) -> None:
    if not holds:
        raise UsageError(f"{name} must be {expected}, not {value!r}")


def check_count(name: str, value: Any) -> int:
    require(isinstance(value, Integral) and int(value) >= 1, name, value, "a whole number from 1")
    return int(value)


def check_choice(name: str, value: object, choices: tuple[str, ...]) -> None:
    require(isinstance(value, str) and value in choices, name, value, f"one of {choices}")


def metric_name(metric: Any, p: Any, parameters: Any) -> str:
    """The library's name for scikit-learn's metric."""
    check_choice("metric", metric, ("minkowski", *METRICS))
    known = {"p"} if metric == "minkowski" else set()
    require(set(parameters or ()) <= known, "metric_params", parameters, "None or Minkowski's p")
    if metric != "minkowski":
        return METRICS[metric]
    p = (parameters or {}).get("p", p)
    require(isinstance(p, Real) and not p < 1, "p", p, "a number from 1")
    return "chebyshev" if math.isinf(p) else f"minkowski:{float(p)!r}"


def thread_count(n_jobs: Any) -> int | None:
    """As joblib counts, except that None is every core."""
    if n_jobs is None:
        return None
    require(isinstance(n_jobs, Integral) and n_jobs != 0, "n_jobs", n_jobs, "None or not 0")
    return int(n_jobs if n_jobs > 0 else max(len(os.sched_getaffinity(0)) + 1 + n_jobs, 1))


class Estimator(BaseEstimator):
    n_neighbors: int
    algorithm: str
    leaf_size: int
    metric: str
    p: float
    metric_params: dict[str, Any] | None
    n_jobs: int | None
    device: str
    memory: str | int | None
    quiet: bool

    def _validate(self, X: Any, **more: Any) -> Any:
        return validate_data(self, X, dtype=[np.float64, np.float32], **more)

    def _fit_rows(self, rows: NDArray[Any]) -> None:
        check_choice("algorithm", self.algorithm, ALGORITHMS)
        check_count("leaf_size", self.leaf_size)
        self._k = check_count("n_neighbors", self.n_neighbors)
        self._metric = metric_name(self.metric, self.p, self.metric_params)
        self._rows, self._file = _fitted.keep(rows)
        self._cache: list[Searcher] = []  # queries fill it, and leave the attributes as they are
        self.n_samples_fit_ = len(rows)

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
        same = metric_name(self.metric, self.p, self.metric_params) == self._metric
        return None if same else "the metric"

    def _check_fit(self) -> None:
        check_is_fitted(self)
        if changed := self._changed_parameter():
            raise NotFittedError(f"{changed} has changed since fit; call fit again")
        if self._file and self._file.has_changed():
            raise DataError(f"{self._file.path} has changed since fit; call fit again")

    def _queries(self, X: Any) -> Any:
        self._check_fit()
        return self._validate(X, reset=False)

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
