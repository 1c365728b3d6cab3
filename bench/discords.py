#!/usr/bin/env python3
"""The top discords of generated series, against STUMPY's matrix profile on the same cores.

A time is given only once both have found the same windows. STUMPY's leaves out its compilation.
With --peer-points it gets a shorter series of the kind: the answers are compared on that, and its
time is projected by the number of pairs.
"""

import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import stumpy

from harness import Harness, Record, compare, make_parser
from store import Store, count
from synthetic import Array
from verify import require

KINDS = ["walk", "periodic", "noise"]
ANOMALIES, ANOMALY_POINTS = 10, 40
TOLERANCE = 1e-7  # STUMPY updates its sums from one window to the next, and they drift


def make_series(kind: str, points: int) -> Array:
    random, steps = np.random.default_rng(1), np.arange(points)
    noise = random.standard_normal(points)
    if kind != "periodic":
        return {"walk": noise.cumsum(), "noise": noise}[kind]
    series: Array = np.sin(steps / 15.5) + np.sin(steps / 6.6) / 2 + noise / 10
    for start in random.integers(points - ANOMALY_POINTS, size=ANOMALIES):
        series[start:][:ANOMALY_POINTS] += random.uniform(0.5, 1.5) * np.hanning(ANOMALY_POINTS)
    return series


@dataclass
class SeriesStore(Store):
    def make(self, name: str, path: Path) -> None:
        kind, points = name.split("-")
        np.save(path, make_series(kind, int(points))[:, None])


def matrix_profile(series: Array, window: int, exclusion: int) -> tuple[Array, float]:
    """And the seconds that it took."""
    # STUMPY's zone is the ceiling of the window over this.
    stumpy.config.STUMPY_EXCL_ZONE_DENOM = window / (exclusion - 0.5)
    stumpy.stump(series[: 4 * (window + exclusion)], window)
    start = time.perf_counter()
    profile = stumpy.stump(series, window)
    seconds = time.perf_counter() - start
    return profile[:, 0].astype(np.float64), seconds


def discords_of(profile: Array, exclusion: int, n: int) -> list[int]:
    left, rows = profile.copy(), list[int]()
    while len(rows) < n and left.max() >= 0:
        rows.append(int(left.argmax()))
        left[max(rows[-1] - exclusion, 0) : rows[-1] + exclusion + 1] = -1
    return rows


class DiscordsHarness(Harness):
    window: int
    exclusion: int
    peer_points: int
    peer_seconds: float  # on the last series checked

    def command(self, k: int, n: int) -> list[object]:
        return [*super().command(k, n), "--window", self.window, "--exclusion", self.exclusion]

    def check(self, values: Array, answer: Array, k: int, n: int) -> Record:
        if len(values) > self.peer_points:
            return {}
        profile, self.peer_seconds = matrix_profile(values[:, 0], self.window, self.exclusion)
        rows = discords_of(profile, self.exclusion, n)
        require(answer["row"].tolist() == rows, "STUMPY finds other windows")
        difference = float(abs(answer["score"] / profile[rows] - 1).max())
        require(difference < TOLERANCE, "STUMPY finds other scores")
        return {"discords": len(rows), "relative_difference": difference}


def main() -> None:
    parser = make_parser(__doc__, "discords")
    parser.add_argument("kinds", nargs="*", help=f"default: {' '.join(KINDS)}")
    parser.add_argument("--points", type=count, default=200_000)
    parser.add_argument("--peer-points", type=count, help="default: all of them")
    parser.add_argument("--window", type=int, default=128)
    parser.add_argument("--exclusion", type=int, help="default: the window less 1")
    parser.add_argument("-n", type=int, default=30)
    parser.add_argument("--device", default="cpu")
    options = parser.parse_args()
    harness = DiscordsHarness(options)
    harness.store = SeriesStore(options.data, options.sources)
    harness.window, harness.exclusion = options.window, options.exclusion or options.window - 1
    sample = harness.peer_points = min(options.peer_points or options.points, options.points)
    flags = ["--device", options.device]
    for kind in options.kinds or KINDS:
        if sample < options.points:
            harness.run(f"{kind}-{sample}", 1, options.n, flags, repeat=1)
        record = harness.run(f"{kind}-{options.points}", 1, options.n, flags)
        peer = {
            "name": f"STUMPY {stumpy.__version__}",
            "seconds": harness.peer_seconds * (options.points / sample) ** 2,
            "projected": sample < options.points,
            "queries": sample,
        }
        harness.add(record, compare(record, [peer]))


if __name__ == "__main__":
    main()
