"""What other tools take to find every row's neighbours, projected from a sample of the rows."""

import time
from collections.abc import Callable
from typing import Any

import faiss
import numpy as np
import scipy
import sklearn
from scipy.spatial import cKDTree
from sklearn.neighbors import NearestNeighbors

from harness import Record
from synthetic import Array

Search = Callable[[Array], Any]
Peer = tuple[str, Callable[[Array, int], Search], int]
RUN = 32
HNSW_LINKS, HNSW_EF_CONSTRUCTION, MOST_EF_SEARCH = 16, 40, 4096
HNSW_RECALLS, RECALL_SAMPLE = (0.95, 0.99), 2048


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


def hnsw(table: Array, k: int, patience: float) -> list[Record]:
    """FAISS's HNSW at the least efSearch that reaches each recall, on a sample. A neighbour counts
    if it is within the true k-th distance, so ties cost it nothing."""
    start = time.perf_counter()
    index = faiss.IndexHNSWFlat(table.shape[1], HNSW_LINKS)
    index.hnsw.efConstruction = HNSW_EF_CONSTRUCTION
    index.add(table)
    build_seconds = time.perf_counter() - start

    sample = table[np.random.default_rng(3).integers(len(table), size=RECALL_SAMPLE)]

    def squares(search: Search) -> Array:
        rows = search(sample)[1]
        found = np.square(table[rows] - sample[:, None], dtype=np.float64).sum(2)
        return np.sort(np.where(rows < 0, np.inf, found))[:, 1:]

    def search(queries: Array) -> Any:
        return index.search(queries, k + 1)

    kth = squares(faiss_flat(table, k))[:, -1:]
    records, wanted = [], list(HNSW_RECALLS)
    for breadth in np.unique(np.geomspace(k + 1, MOST_EF_SEARCH, 64).astype(int)):
        index.hnsw.efSearch = int(breadth)
        recall = float((squares(search) <= kth).mean())
        while wanted and recall >= wanted[0]:
            name = f"FAISS {faiss.__version__} HNSW at {wanted.pop(0):.0%}"
            record = time_search(table, search, 2048, patience, build_seconds)
            records.append({"name": name, "recall": recall, "ef_search": int(breadth)} | record)
        if not wanted:
            break
    return records


def time_search(
    table: Array, search: Search, size: int, patience: float, build_seconds: float
) -> Record:
    """Grows the sample until searching it takes `patience` seconds. A peer that could search every
    row in ten times that is measured in full."""
    # Runs of consecutive rows, so that a tree keeps the locality it has in a full search.
    runs = np.random.default_rng(2).permutation(len(table) // RUN + 1)
    order = np.argsort(runs[np.arange(len(table)) // RUN], kind="stable")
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
    return {
        "seconds": build_seconds + seconds * len(table) / len(queries),
        "projected": len(queries) < len(table),
        "queries": len(queries),
        "query_seconds": seconds,
        "build_seconds": build_seconds,
    }


def project(table: Array, k: int, patience: float, peers: list[Peer]) -> list[Record]:
    records = []
    for name, build, size in peers:
        start = time.perf_counter()
        search = build(table, k)
        build_seconds = time.perf_counter() - start
        records.append({"name": name} | time_search(table, search, size, patience, build_seconds))
    return records
