"""What other tools take to find every row's neighbours, projected from a sample of the rows."""

import time
from collections.abc import Callable

import faiss
import numpy as np
import scipy
import sklearn
from scipy.spatial import cKDTree
from sklearn.neighbors import NearestNeighbors

from harness import Record
from synthetic import Array

Search = Callable[[Array], object]
Peer = tuple[str, Callable[[Array, int], Search], int]
RUN = 32


def faiss_flat(table: Array, k: int) -> Search:
    index = faiss.IndexFlatL2(table.shape[1])
    index.add(table)
    return lambda queries: index.search(queries, k + 1)


def kd_tree(table: Array, k: int) -> Search:
    tree = cKDTree(table)
    return lambda queries: tree.query(queries, k + 1, workers=-1)


def scikit_learn(table: Array, k: int) -> Search:
    model = NearestNeighbors(n_neighbors=k + 1, n_jobs=-1).fit(table)
    return lambda queries: model.kneighbors(queries)


# With the smallest sample that is fair to each: FAISS needs large batches to reach its speed.
PEERS: list[Peer] = [
    (f"FAISS {faiss.__version__} flat", faiss_flat, 2048),
    (f"SciPy {scipy.__version__} cKDTree", kd_tree, 128),
]
SCIKIT_LEARN: Peer = (f"scikit-learn {sklearn.__version__}", scikit_learn, 2048)


def project(table: Array, k: int, patience: float, peers: list[Peer]) -> list[Record]:
    """Grows each peer's sample until searching it takes `patience` seconds. A peer that could
    search every row in ten times that is measured in full."""
    # Runs of consecutive rows, so that a tree keeps the locality it has in a full search.
    runs = np.random.default_rng(2).permutation(len(table) // RUN + 1)
    order = np.argsort(runs[np.arange(len(table)) // RUN], kind="stable")
    records = []
    for name, build, size in peers:
        start = time.perf_counter()
        search = build(table, k)
        build_seconds = time.perf_counter() - start
        while True:
            queries = table[np.sort(order[:size])]
            start = time.perf_counter()
            search(queries)
            seconds = time.perf_counter() - start
            if size >= len(table):
                break
            if seconds < patience:
                size = int(size * min(16, 1.5 * patience / seconds))
            elif seconds * len(table) / size <= 10 * patience:
                size = len(table)
            else:
                break
        records.append(
            {
                "name": name,
                "seconds": build_seconds + seconds * len(table) / len(queries),
                "projected": len(queries) < len(table),
                "queries": len(queries),
                "query_seconds": seconds,
                "build_seconds": build_seconds,
            }
        )
    return records
