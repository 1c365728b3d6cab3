"""Discords by definition: every window against every other, and then a greedy choice."""

import math
from fractions import Fraction

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from reference import Reference
from unfused import cdist

LANES = 8


def _total(values):
    """Sums the last axis in farout's order: eight interleaved sums, then what is left."""
    whole = values.shape[-1] // LANES * LANES
    lanes = np.zeros((*values.shape[:-1], LANES))
    for first in range(0, whole, LANES):
        lanes += values[..., first : first + LANES]
    terms = np.concatenate([lanes, values[..., whole:]], axis=-1)
    return np.cumsum(terms, axis=-1)[..., -1:]


def normalized(windows):
    width = windows.shape[-1]
    centred = windows - windows[..., :1]
    centred -= _total(centred) / width
    deviation = np.sqrt(_total(centred * centred) / width)
    return centred * (1 / np.where(deviation > 0, deviation, 1))


def windows_of(series, window, no_normalize):
    """The starts of the windows that have no gap, and their values."""
    series = np.asarray(series, np.float64).reshape(len(series), -1)
    windows = sliding_window_view(series, window, axis=0)
    starts = np.flatnonzero(np.isfinite(windows).all(axis=(1, 2)))
    windows = windows[starts] if no_normalize else normalized(windows[starts])
    return starts, windows.reshape(len(starts), -1)


def pick(starts, scores, exclusion):
    """The indices of all the discords, best first."""
    free, picks = np.ones(starts[-1] + 1, bool), []
    for index in np.argsort(-scores, kind="stable"):
        if free[start := int(starts[index])]:
            picks.append(index)
            free[max(start - exclusion, 0) : start + exclusion + 1] = False
    return np.array(picks)


class SeriesReference(Reference):
    """`options` holds what farout must be told in order to see the same windows."""

    def __init__(self, series, most, metric=None, **options):
        self.table = series.reshape(len(series), -1)
        self.options = options
        window, raw = options["window"], "no_normalize" in options
        self.exclusion = options.get("exclusion", window - 1)
        self.starts, windows = windows_of(series, window, raw)
        other_starts, others = windows_of(options.get("against", series), window, raw)
        distances = cdist(windows, others, metric or "euclidean")
        if "against" not in options:
            distances[abs(self.starts[:, None] - other_starts) <= self.exclusion] = np.inf
        distances.partition(most - 1, axis=1)
        self.nearest = np.sort(distances[:, :most], axis=1)

    def outliers(self, k=5, score="kth", n=30, fraction=None, radius=None, min_score=None, **_):
        scores = self.scores(k, score)
        picks = pick(self.starts, scores, self.exclusion)
        if fraction is not None:
            rows = np.isfinite(self.table).all(axis=1).sum()
            n = math.ceil(Fraction(str(fraction)) * int(rows))
        if radius is not None or min_score is not None:
            n = np.count_nonzero(scores[picks] > (min_score if radius is None else radius))
        return self.starts[picks[:n]], scores[picks[:n]]
