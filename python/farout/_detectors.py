"""Stand-ins for PyOD's KNN and LOF."""

from __future__ import annotations

import math
import warnings
from numbers import Real
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtrc, erf
from sklearn.utils import ClassifierTags

from . import _pyod
from ._commands import Job
from ._errors import DataError, public
from ._estimator import Estimator
from ._index import Graph, is_small
from ._metrics import Reals
from ._parameters import check_choice, require
from ._results import Scores

if TYPE_CHECKING:
    from typing_extensions import Self

SCORES = {"largest": "kth", "mean": "mean", "median": "median", "multiscale": "multiscale"}
LEAST_REACH = 1e-10  # keeps the density of duplicates finite
REJECTED = -2  # PyOD's label for a prediction that is too unsure


def line_means(values: Reals) -> Reals:
    """Adds from left to right, as the library does; np.mean would differ in the last bit."""
    return np.asarray(np.cumsum(values, axis=1)[:, -1] / values.shape[1])


class Detector(Estimator):
    contamination: Any

    compute_rejection_stats = _pyod.borrowed("compute_rejection_stats")
    fit_predict_score = _pyod.borrowed("fit_predict_score")
    _predict_rank = _pyod.borrowed("_predict_rank")

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """`isinstance` reads this first, so it finds a BaseDetector however late PyOD came."""
        _pyod.register(Detector)
        return type(self)

    @property
    def _mu(self) -> float:
        return float(self.decision_scores_.mean())

    @property
    def _sigma(self) -> float:
        return float(self.decision_scores_.std())

    def _score_fitted(self) -> Reals:
        raise NotImplementedError

    def _score(self, queries: NDArray[Any]) -> Reals:
        raise NotImplementedError

    def fit(self, X: Any, y: Any = None) -> Self:
        """Sets `decision_scores_`, `threshold_` and `labels_`. It ignores `y`."""
        share = self.contamination
        fits = 0 < float(share) <= 0.5 if isinstance(share, Real) else hasattr(share, "fit")
        require(fits, "contamination", share, "in (0, 0.5], or a PyThresh object")
        rows = self._validate(X, ensure_min_samples=2)
        self.__dict__.pop("labels_", None)  # a fit that fails below leaves the detector unfitted
        self._fit_rows(rows, self.n_neighbors)
        self._share = share if isinstance(share, Real) else None
        scores = self.decision_scores_ = self._score_fitted()
        if isinstance(share, Real):
            self.threshold_ = np.percentile(scores, 100 * (1 - float(share)))
            self.labels_ = self._label(scores)
        else:
            share.fit(scores)
            self.labels_ = share.labels_
            self.threshold_ = share.thresh_ or self.labels_.mean()
        return self

    def _changed_parameter(self) -> str | None:
        share = self.contamination if isinstance(self.contamination, Real) else None
        if share != getattr(self, "_share", share):  # an old pickle does not have it
            return "contamination"
        if min(self.n_neighbors, self.n_samples_fit_ - 1) != self._k:
            return "n_neighbors"
        return super()._changed_parameter()

    def fit_predict(self, X: Any, y: Any = None) -> NDArray[np.int64]:
        return self.fit(X).labels_

    def decision_function(self, X: Any) -> Reals:
        """The scores of new rows. A higher one is more unusual."""
        return self._score(self._queries(X))

    def _label(self, scores: Reals) -> NDArray[np.int64]:
        if isinstance(self.contamination, Real):
            return np.asarray(scores > self.threshold_, np.int64)
        return np.asarray(self.contamination.predict(scores))

    def predict(self, X: Any, return_confidence: bool = False) -> Any:
        """1 for an outlier and 0 for an inlier."""
        scores = self.decision_function(X)
        labels = self._label(scores)
        return (labels, self._confidence(scores)) if return_confidence else labels

    def predict_proba(
        self, X: Any, method: Literal["linear", "unify"] = "linear", return_confidence: bool = False
    ) -> Any:
        """Two columns: the chances of being an inlier and an outlier.

        "linear" maps the fitted scores' range to [0, 1]; "unify" takes them to be Gaussian."""
        check_choice("method", method, ("linear", "unify"))
        scores, fitted = self.decision_function(X), self.decision_scores_
        lowest, span = fitted.min(), np.ptp(fitted)
        if method == "linear":
            chances = (scores - lowest) / (span or 1)
        elif span:
            chances = erf((scores - self._mu) / (self._sigma * math.sqrt(2)))
        else:
            chances = np.sign(scores - lowest)
        chances = chances.clip(0, 1)
        both = np.column_stack([1 - chances, chances])
        return (both, self._confidence(scores)) if return_confidence else both

    def _outlier_chance(self, scores: Reals) -> Reals:
        """That another sample of as many fitted rows would make each an outlier (ExCeeD)."""
        count = self.n_samples_fit_
        share = self.contamination if isinstance(self.contamination, Real) else self.labels_.mean()
        below = np.searchsorted(np.sort(self.decision_scores_), scores, side="right")
        inliers = count - int(count * float(share))
        return np.asarray(bdtrc(inliers, count, (1 + below) / (2 + count)))

    def _confidence(self, scores: Reals) -> Reals:
        chance = self._outlier_chance(scores)
        return np.where(self._label(scores), chance, 1 - chance)

    def predict_confidence(self, X: Any) -> Reals:
        """The chance that each prediction would stand, had other rows been fitted."""
        return self._confidence(self.decision_function(X))

    def predict_with_rejection(
        self,
        X: Any,
        T: float = 32,
        return_stats: bool = False,
        delta: float = 0.1,
        c_fp: float = 1,
        c_fn: float = 1,
        c_r: float = -1,
    ) -> Any:
        """As `predict`, but -2 unless the chance of the other label is below exp(-T).

        `return_stats` adds what `compute_rejection_stats` gives for the other arguments."""
        scores = self.decision_function(X)
        certainty = np.abs(2 * self._outlier_chance(scores) - 1)
        labels = np.where(certainty > 1 - 2 * math.exp(-T), self._label(scores), REJECTED)
        if return_stats:
            return labels, list(self.compute_rejection_stats(T, delta, c_fp, c_fn, c_r))
        return labels

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "labels_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.estimator_type = "outlier_detector"
        tags.classifier_tags = ClassifierTags(multi_class=False)  # predict_proba has two columns
        return tags


_pyod.register(Detector)


@public
class KNN(Detector):
    """Scores rows by the distances to their neighbours, as PyOD's class does.

    `method="multiscale"` is farout's own, and also sees clumps of outliers.

    `radius`, `algorithm` and `leaf_size` change nothing, as there is one search. `n_jobs=None` uses
    every core. `device`, `memory` and `quiet` are as in `farout.detect`."""

    def __init__(
        self,
        contamination: Any = 0.1,
        n_neighbors: int = 5,
        method: Literal["largest", "mean", "median", "multiscale"] = "largest",
        radius: float = 1.0,
        algorithm: str = "auto",
        leaf_size: int = 30,
        metric: str = "minkowski",
        p: float = 2,
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
        *,
        device: str = "auto",
        memory: str | int | None = None,
        quiet: bool = False,
    ) -> None:
        self._set_parameters(locals())

    def _changed_parameter(self) -> str | None:
        return "method" if SCORES.get(self.method) != self._kind else super()._changed_parameter()

    def _run(self, data: NDArray[Any], against: NDArray[Any] | None) -> Reals:
        job = Job("score", data, self._options(), k=self._k, score=self._kind, against=against)
        return job.result(Scores).scores

    def _score_fitted(self) -> Reals:
        check_choice("method", self.method, tuple(SCORES))
        self._kind = SCORES[self.method]
        return self._run(self._rows, None)

    def _score(self, queries: NDArray[Any]) -> Reals:
        if self._kind == "multiscale" or not is_small(queries):
            return self._run(queries, self._rows)
        distances, _ = self._searcher().nearest(queries, self._k)
        if self._kind == "mean":
            return line_means(distances)
        return distances[:, -1].copy() if self._kind == "kth" else np.median(distances, axis=1)


@public
class LOF(Detector):
    """Scores rows by the local outlier factor, as PyOD's class does.

    `algorithm`, `leaf_size` and `novelty` change nothing: there is one search, and new rows can
    always be scored. `n_jobs=None` uses every core. `device`, `memory` and `quiet` are as in
    `farout.detect`."""

    def __init__(
        self,
        n_neighbors: int = 20,
        algorithm: str = "auto",
        leaf_size: int = 30,
        metric: str = "minkowski",
        p: float = 2,
        metric_params: dict[str, Any] | None = None,
        contamination: Any = 0.1,
        n_jobs: int | None = None,
        novelty: bool = True,
        *,
        device: str = "auto",
        memory: str | int | None = None,
        quiet: bool = False,
    ) -> None:
        self._set_parameters(locals())

    def _densities_of(self, graph: Graph) -> Reals:
        with np.errstate(over="ignore"):
            reach = line_means(np.maximum(graph[0], self._radii[graph[1]]))
        if np.isinf(reach).any():
            raise DataError("the distances are too large for the local outlier factor in float64")
        return 1 / (reach + LEAST_REACH)

    def _factors(self, graph: Graph, densities: Reals) -> Reals:
        return line_means(self._densities[graph[1]] / densities[:, np.newaxis])

    def _score_fitted(self) -> Reals:
        if self._k > self.n_samples_fit_:
            message = f"n_neighbors ({self._k}) exceeds the number of rows, so all are used"
            warnings.warn(message, stacklevel=3)
        self.n_neighbors_ = self._k = min(self._k, self.n_samples_fit_ - 1)
        graph = self._searcher().nearest(None, self._k)
        self._radii: Reals = graph[0][:, -1].copy()
        self._densities: Reals = self._densities_of(graph)
        factors = self._factors(graph, self._densities)
        if (self._radii == 0).any() and factors.max() > 1e7:
            message = "duplicate rows inflate the scores near them; a larger n_neighbors avoids it"
            warnings.warn(message, stacklevel=3)
        return factors

    def _score(self, queries: NDArray[Any]) -> Reals:
        graph = self._searcher().nearest(queries, self._k)
        return self._factors(graph, self._densities_of(graph))
