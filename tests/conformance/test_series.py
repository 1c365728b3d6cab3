"""detect --window against brute force, bit for bit."""

import functools

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from binding import FaroutError, Status
from reference import SCORES
from series_reference import SeriesReference, pick


def make_series(kind, rows=700):
    random, steps = np.random.default_rng(len(kind)), np.arange(rows)
    noise = random.standard_normal(rows)
    if kind == "noise":
        return noise.astype(np.float32)
    if kind == "periodic":
        return np.sin(steps / 4) + noise / 20 + (abs(steps - 333) < 4)
    if kind == "ties":
        return random.integers(0, 2, rows).astype(float)
    if kind == "columns":
        return np.stack([noise.cumsum(), 1e6 + 1e3 * np.sin(steps / 3), steps // 90], axis=1)
    walk = noise.cumsum()
    if kind == "flat":
        walk[100:160], walk[400:430] = 14.62, 0
    if kind == "gaps":
        walk[[0, 50, 51, 60, 300, rows - 5]] = np.nan
        walk[500:525] = np.inf
    return walk


@functools.cache
def reference(kind, **options):
    return SeriesReference(make_series(kind), 6, **{"window": 20} | options)


def check(backend, series, **options):
    return backend.check(series, **series.options, **options)


@pytest.mark.parametrize("kind", ["walk", "noise", "periodic", "ties", "flat", "gaps", "columns"])
def test_kinds_of_series(backend, kind):
    check(backend, reference(kind), k=1, n=8)
    check(backend, reference(kind, no_normalize="yes"), k=3, n=8, score="mean")


@pytest.mark.parametrize("score", SCORES)
def test_scores_and_selections(backend, score):
    series, common = reference("walk"), {"k": 6, "score": score}
    cutoff = series.cutoff(n=5, **common)
    assert len(check(backend, series, min_score=cutoff, **common).rows) == 4
    assert len(check(backend, series, fraction=0.01, **common).rows) == 7
    assert len(check(backend, series, n=700, **common).rows) < 700 / 20


@pytest.mark.parametrize("exclusion", [0, 1, 5, 200])
def test_exclusion(backend, exclusion):
    for kind in "walk", "ties":
        check(backend, reference(kind, window=9, exclusion=exclusion), k=2, n=25)


@pytest.mark.parametrize("metric", ["manhattan", "chebyshev"])
def test_metrics(backend, metric):
    name = metric.replace("manhattan", "cityblock")
    check(backend, reference("periodic", metric=name), metric=metric, k=2, n=5)


def test_against_another_series(backend):
    series = SeriesReference(
        make_series("gaps"), 2, window=12, against=make_series("flat", 450)[:, None]
    )
    check(backend, series, k=2, n=9)
    itself = backend.detect(series.table, window=12, against=series.table, k=1, n=3)
    assert (list(itself.rows), list(itself.scores)) == ([1, 13, 25], [0, 0, 0])


def test_a_hint_changes_nothing(backend):
    series = reference("walk")
    cutoff = series.cutoff(k=1, n=6)
    for hint, restarts in (cutoff, 0), (cutoff / 2, 0), (np.nextafter(cutoff, 99), 1), (99, 1):
        assert check(backend, series, k=1, n=6, threshold_hint=hint).stats["restarts"] == restarts


def test_the_matrix_profile(backend):
    """From correlations, as STUMPY defines it, with its exclusion zone and its flat windows."""
    series, window, zone = make_series("flat"), 20, 5
    windows = sliding_window_view(series, window)
    flat = np.ptp(windows, axis=1) == 0
    with np.errstate(invalid="ignore"):
        correlations = np.corrcoef(windows)
    correlations[flat, :] = correlations[:, flat] = 0.5
    correlations[np.ix_(flat, flat)] = 1
    starts = np.arange(len(windows))
    correlations[abs(starts[:, None] - starts) <= zone] = -1
    profile = np.sqrt(2 * window * (1 - correlations.max(axis=1)))
    rows = pick(starts, profile, zone)[:10]
    answer = backend.detect(series[:, None], window=window, exclusion=zone, k=1, n=10)
    np.testing.assert_array_equal(answer.rows, rows)
    np.testing.assert_allclose(answer.scores, profile[rows], rtol=1e-12)
    assert any("52 flat windows" in notice for notice in answer.notices)


@pytest.mark.parametrize("factor", [2.0**1000, 2.0**-1000])
def test_normalising_at_any_magnitude(backend, factor):
    series = reference("walk")
    check(backend, series, source=series.table * factor, k=1, n=4)


def test_ties_need_few_searches(backend):
    ramp = np.arange(8000.0)[:, None]
    for table, options, score in (ramp * 0, {}, 0), (ramp, {"no_normalize": "yes"}, 8):
        answer = backend.detect(table, window=4, k=1, n=3, **options)
        assert (list(answer.rows), list(answer.scores)) == ([0, 4, 8], [score] * 3)
        assert any("row 12 ties" in notice for notice in answer.notices)
        assert answer.stats["candidates"] < len(table) / 4


def test_windows_are_never_all_stored(library):
    table, window = make_series("walk", 10_000)[:, None], 128
    answer = library.detect(table, window=window, k=1, n=3, device="cpu", memory="4G", threads=2)
    assert answer.stats["peak_memory"] < table.nbytes * window / 2
    assert answer.stats["candidates"] < len(table) / 3


def test_a_series_larger_than_memory(library):
    """Every window has an exact copy, but those that touch a planted value."""
    table = np.tile([0.0, 1, 3, 7, 2], 30_000)[:, None]
    table[[77, 90_001, 149_990], 0] += [100, 300, 700]
    options = {"window": 3, "no_normalize": "yes", "k": 1, "n": 3, "device": "cpu"}
    tight = library.detect(table, **options, memory="1M", threads=3)
    roomy = library.detect(table, **options, threads=1)
    assert np.isin(np.array([149_990, 90_001, 77]) - tight.rows, [0, 1, 2]).all()
    np.testing.assert_array_equal([tight.rows, tight.scores], [roomy.rows, roomy.scores])
    assert roomy.stats["spilled_bytes"] == 0 < table.nbytes < tight.stats["spilled_bytes"]


def test_the_least_memory(backend):
    check(backend, reference("columns", window=50), k=2, n=4, **backend.tight)


def test_the_shortest_series(backend):
    """Of the eight windows, that at row 2 is the first with only three clear of it."""
    series = SeriesReference(make_series("walk", 10), 3, window=3)
    check(backend, series, k=3)
    with pytest.raises(FaroutError, match="only 3 windows clear of the one at row 2") as caught:
        check(backend, series, k=4)
    assert caught.value.status == Status.DATA


def test_cancelling(library):
    """Progress comes ten times a second, so any one phase of the search may go unreported."""
    phases = []
    with pytest.raises(FaroutError) as caught:
        library.detect(
            make_series("noise", 50_000)[:, None],
            window=64,
            progress=lambda phase, *_: phases.append(phase),
            cancel=lambda: any(phase != b"reading" for phase in phases),
            threads=1,
        )
    assert caught.value.status == Status.CANCELLED
