"""Distance matrices of 5,120 generated rows, and the density of 16,000, against other tools.

On the CPU the peer is the faster of SciPy and scikit-learn; on a GPU it is PyTorch at the same
precision. Every time is of a warm call in this process, from an array on the host to a new one.
A time marked * is projected from a sample of the rows. Answers are checked before they are timed.
"""

import argparse
import ctypes
import json
import statistics
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from scipy.spatial.distance import cdist, pdist
from sklearn.metrics import pairwise_distances
from sklearn.neighbors import KernelDensity

from harness import Record
from store import ROOT
from synthetic import Array
from verify import require

ROWS, DENSITY_ROWS, DENSITY_COLUMNS = 5120, 16_000, 30
COLUMNS = [64, 512, 1024, 2048, 4096, 8192, 16384]
METRICS = ["manhattan", "euclidean", "correlation", "angle"]
CHECKED_ROWS = 48
LEAST_THREADED_ROWS = 768  # with fewer, starting its threads would count against scikit-learn
Handle = ctypes.c_void_p


class Library:
    """The few calls of the C API that the benchmark needs."""

    def __init__(self, path: Path, **options: str) -> None:
        self.c = ctypes.CDLL(str(path))
        self.options = options

    def call(self, name: str, *arguments: object) -> None:
        error = ctypes.create_string_buffer(1024)
        if getattr(self.c, f"farout_{name}")(*arguments, error):
            raise RuntimeError(error.value.decode())

    def run(self, name: str, table: Array, *arguments: object, **settings: str) -> Handle:
        source, options, result = Handle(), Handle(), Handle()
        shape = map(ctypes.c_int64, table.shape)
        kind = table.itemsize // 4
        self.call("input_array", Handle(table.ctypes.data), kind, *shape, ctypes.byref(source))
        self.call("options_new", ctypes.byref(options))
        for key, value in (self.options | settings).items():
            self.call("options_set", options, key.encode(), value.encode())
        self.call(name, source, options, *arguments, ctypes.byref(result))
        self.c.farout_options_free(options)
        self.c.farout_input_free(source)
        return result

    def distances(self, table: Array, metric: str) -> Array:
        matrix = np.empty((len(table), len(table)), table.dtype)
        target = Handle(matrix.ctypes.data), ctypes.c_size_t(matrix.nbytes)
        settings = {"metric": metric, "precision": table.dtype.name}
        self.c.farout_result_free(self.run("distances_array", table, *target, **settings))
        return matrix

    def density(self, table: Array) -> Array:
        values, result = np.empty(len(table)), self.run("density", table)
        span = ctypes.c_int64(0), ctypes.c_int64(len(table))
        self.call("result_read", result, *span, None, Handle(values.ctypes.data))
        self.c.farout_result_free(result)
        return values


def timed(work: Callable[[], Array], patience: float) -> tuple[float, Array]:
    """The median of as many runs as `patience` seconds allow, up to five, and the last answer."""
    times: list[float] = []
    while not times or (len(times) < 5 and sum(times) + times[-1] < patience):
        start = time.perf_counter()
        answer = work()
        times.append(time.perf_counter() - start)
    return statistics.median_low(times), answer


def check(table: Array, metric: str, matrix: Array, tolerance: float, who: str) -> None:
    """Compares the pairs of a sample of the rows, each with the others, with SciPy's cdist."""
    rows = np.random.default_rng(1).choice(len(matrix), CHECKED_ROWS, replace=False)
    sample = table[rows].astype(float)
    truth = cdist(sample, sample, {"manhattan": "cityblock", "angle": "cosine"}.get(metric, metric))
    apart = ~np.eye(CHECKED_ROWS, dtype=bool)
    expected = np.arccos(1 - truth[apart]) if metric == "angle" else truth[apart]
    found = matrix[np.ix_(rows, rows)][apart]
    require(np.allclose(found, expected, rtol=tolerance, atol=0), f"{who} is wrong in {metric}")


def scipy_pairs(table: Array, metric: str) -> Array:
    """Only the condensed form, which spares SciPy half the work and the copy into a square."""
    pairs: Array = pdist(table, {"manhattan": "cityblock", "angle": "cosine"}.get(metric, metric))
    return np.arccos(1 - pairs) if metric == "angle" else pairs


def sklearn_matrix(table: Array, metric: str) -> Array:
    """Correlation goes through cosine and so BLAS, which is far quicker than its own route."""
    if metric == "correlation":
        table = table - table.mean(axis=1, keepdims=True)
    name = metric if metric in ("manhattan", "euclidean") else "cosine"
    matrix: Array = pairwise_distances(table, metric=name, n_jobs=-1 if name == "manhattan" else 1)
    if metric == "angle":
        np.arccos(np.subtract(1, matrix, out=matrix), out=matrix)
    return matrix


def torch_matrix(table: Array, metric: str) -> Array:
    import torch

    rows = torch.from_numpy(table).cuda()
    if metric in ("manhattan", "euclidean"):
        matrix = torch.cdist(rows, rows, p=1 if metric == "manhattan" else 2)
    else:
        if metric == "correlation":
            rows -= rows.mean(dim=1, keepdim=True)
        rows = torch.nn.functional.normalize(rows)
        cosines = rows @ rows.T
        matrix = cosines.clamp_(-1, 1).acos_() if metric == "angle" else 1 - cosines
    values = np.empty((len(table), len(table)), table.dtype)  # NumPy asks for huge pages
    torch.from_numpy(values).copy_(matrix)
    return values


def cpu_peer(table: Array, metric: str, patience: float) -> Record:
    """Loops that take each pair in turn are projected. BLAS is measured in full."""
    rows = min(ROWS, int((3e8 / (table.shape[1] + 8)) ** 0.5))
    peers: list[Record] = []
    for name, work, size in [
        ("SciPy", scipy_pairs, rows),
        (
            "scikit-learn",
            sklearn_matrix,
            max(2 * rows, LEAST_THREADED_ROWS) if metric == "manhattan" else ROWS,
        ),
    ]:
        sample = table[:size]
        seconds, answer = timed(partial(work, sample, metric), patience * (len(sample) == ROWS))
        if answer.ndim == 2:
            check(sample, metric, answer, 1e-3, name)
        scale = (ROWS / len(sample)) ** 2
        peers.append({"peer": name, "peer_seconds": seconds * scale, "projected": scale > 1})
    return min(peers, key=lambda peer: peer["peer_seconds"])


def gpu_peer(table: Array, metric: str, patience: float) -> Record:
    torch_matrix(table[:256], metric)  # loads its kernels
    torch_matrix(table, "euclidean")  # and fills its allocator's cache
    seconds, answer = timed(partial(torch_matrix, table, metric), patience)
    check(table, metric, answer, 1e-3, "PyTorch")
    return {"peer": "PyTorch", "peer_seconds": seconds, "projected": False}


def density_case(library: Library, patience: float) -> Record:
    table = np.random.default_rng(0).standard_normal((DENSITY_ROWS, DENSITY_COLUMNS))
    variance, queries = table.var(axis=0).sum(), table[:1000]
    seconds, found = timed(partial(library.density, table), patience)
    start = time.perf_counter()
    peer = KernelDensity(bandwidth=variance**0.5, atol=0, rtol=0).fit(table)
    fitting = time.perf_counter() - start
    scoring, logs = timed(partial(peer.score_samples, queries), 0)
    sums = np.exp(logs + DENSITY_COLUMNS / 2 * np.log(2 * np.pi * variance)) * len(table)
    require(np.allclose(found[: len(sums)], sums, rtol=1e-6, atol=0), "the density is wrong")
    return {
        "job": "density",
        "columns": DENSITY_COLUMNS,
        "precision": "float64",
        "seconds": seconds,
        "peer": "KernelDensity",
        "peer_seconds": fitting + scoring * len(table) / len(queries),
        "projected": True,
    }


def show(record: Record) -> Record:
    print(
        f"{record['job']:<12} {record['columns']:>6} columns {record['precision']}"
        f" {record['seconds']:8.3f} s  {record['peer']:<13} {record['peer_seconds']:8.3f} s"
        f"{'*' if record['projected'] else ' '} {record['peer_seconds'] / record['seconds']:7.2f}x",
        flush=True,
    )
    return record


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--library", type=Path, default=ROOT / "build" / "libfarout.so")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--columns", type=int, nargs="+", default=COLUMNS)
    parser.add_argument("--metrics", nargs="+", choices=METRICS, default=METRICS)
    parser.add_argument(
        "--precision", nargs="+", choices=["float64", "float32"], default=["float64"]
    )
    parser.add_argument("--patience", type=float, default=1, help="seconds to spend on repeats")
    parser.add_argument("--json", type=Path, default=ROOT / "build" / "bench-dense.json")
    return parser.parse_args()


def main() -> None:
    options = parse()
    library = Library(options.library.resolve(), device=options.device)
    library.distances(np.eye(2), "euclidean")
    peer = cpu_peer if options.device == "cpu" else gpu_peer
    records = []
    for columns in options.columns:
        values = np.random.default_rng(0).standard_normal((ROWS, columns))
        for precision in options.precision:
            table = values.astype(precision, copy=False)
            for metric in options.metrics:
                seconds, matrix = timed(partial(library.distances, table, metric), options.patience)
                check(table, metric, matrix, 1e-12 if precision == "float64" else 1e-5, "farout")
                case = {"job": metric, "columns": columns, "precision": precision}
                records.append(
                    show(case | {"seconds": seconds} | peer(table, metric, options.patience))
                )
    records.append(show(density_case(library, options.patience)))
    options.json.parent.mkdir(parents=True, exist_ok=True)
    options.json.write_text(json.dumps({"device": options.device, "results": records}, indent=1))


if __name__ == "__main__":
    main()
