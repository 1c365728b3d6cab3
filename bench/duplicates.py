#!/usr/bin/env python3
"""`duplicates` by cosine distance, and on the CPU FAISS's flat range_search for the same pairs."""

import shlex
import time

import numpy as np

from harness import Harness, Record, compare, make_parser
from synthetic import Array
from verify import CHUNK_ROWS, require

CPU_TABLES = ["glosses"]
GPU_TABLES = ["embed-1m", "embed-1m-near-0.05"]
SAMPLE, ROUNDING = 64, 1e-12


def unit(rows: Array) -> Array:
    rows = rows.astype(np.float64)
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    return rows


def check(table: Array, answer: Array, radius: float) -> Record:
    """Brute force in float64 must agree on some reported rows and some others."""
    require((np.diff(answer["row"]) > 0).all(), "rows out of order")
    require((answer["original"] < answer["row"]).all(), "an original is not earlier")
    rng = np.random.default_rng(1)
    reported = rng.permutation(answer)[:SAMPLE]
    others = np.setdiff1d(rng.integers(len(table), size=SAMPLE), answer["row"])
    rows = np.concatenate([reported["row"], others])
    queries, nearest = unit(table[rows]), np.full(len(rows), np.inf)
    for first in range(0, len(table), CHUNK_ROWS):
        distances = 1 - queries @ unit(table[first : first + CHUNK_ROWS]).T
        distances[first + np.arange(distances.shape[1]) >= rows[:, None]] = np.inf
        nearest = np.minimum(nearest, distances.min(1))
    claimed = 1 - (queries[: len(reported)] * unit(table[reported["original"]])).sum(1)
    for expected in claimed, nearest[: len(reported)]:
        require(np.allclose(reported["distance"], expected, 0, ROUNDING), "a wrong original")
    require((reported["distance"] <= radius).all(), "a duplicate is beyond the radius")
    require((nearest[len(reported) :] > radius - ROUNDING).all(), "a duplicate is missing")
    return {"rows": len(rows)}


class DuplicatesHarness(Harness):
    radius: float

    def command(self, k: int, n: int) -> list[object]:
        return ["duplicates", "--metric", "cosine", "--radius", self.radius]

    def check(self, values: Array, answer: Array, k: int, n: int) -> Record:
        self.rows = answer["row"]
        return check(values, answer, self.radius)


def faiss_flat(table: Array, radius: float, rows: Array) -> Record:
    """In full, without loading. It works in float32, so it may differ at the radius itself."""
    import faiss

    start = time.perf_counter()
    faiss.normalize_L2(table)
    index = faiss.IndexFlatIP(table.shape[1])
    index.add(table)
    starts, _, neighbors = index.range_search(table, 1 - radius)
    seconds = time.perf_counter() - start
    queries = np.repeat(np.arange(len(table)), np.diff(starts).astype(int))
    differing = len(np.setxor1d(queries[neighbors < queries], rows))
    require(differing <= len(rows) / 100, "FAISS finds other duplicates")
    name = f"FAISS {faiss.__version__} flat range_search"
    return {"name": name, "seconds": seconds, "projected": False, "differing_rows": differing}


def main() -> None:
    parser = make_parser(__doc__, "duplicates")
    parser.add_argument("tables", nargs="*", help=f"such as: {' '.join(CPU_TABLES + GPU_TABLES)}")
    parser.add_argument("--radius", type=float, default=0.05)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--flags", default="", help="more options, as --flags='--memory 4G'")
    parser.add_argument("--no-peers", action="store_true", help="time farout alone")
    options = parser.parse_args()
    harness = DuplicatesHarness(options)
    harness.radius = options.radius
    for name in options.tables or (CPU_TABLES if options.device == "cpu" else GPU_TABLES):
        record = harness.run(name, 1, 0, ["--device", options.device, *shlex.split(options.flags)])
        remarks = [f"{len(harness.rows):,} duplicates", record["stats"]["device"]]
        if options.device == "cpu" and not options.no_peers:
            peer = faiss_flat(np.load(harness.store.get(name)), options.radius, harness.rows)
            remarks.append(compare(record, [peer]))
        harness.add(record, "; ".join(remarks))


if __name__ == "__main__":
    main()
