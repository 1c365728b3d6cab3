"""The fitted rows of an estimator, and the searches among them."""

import ctypes
import os
import sys
import threading
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._commands import Job
from ._inputs import Source
from ._library import Handle, call, function
from ._results import Neighbors
from ._run import Runner

Graph = tuple[NDArray[np.float64], NDArray[np.int64]]  # distances and rows, k to a line

# Setting up costs about as much as a thousand queries. Past this many it no longer matters, and a
# run of their own lets `auto` choose a GPU for them.
MOST_SMALL_QUERIES = 16384
RADIUS_GROWTH = 8
MOST_RADIUS_ENTRIES = 1 << 23  # neighbours fetched at a time


class Edges(NamedTuple):
    """The neighbours of every query, nearest first, in the arrays of a CSR matrix."""

    distances: NDArray[np.float64]
    rows: NDArray[np.int64]
    starts: NDArray[Any]  # of each query's, and the end of the last's

    @staticmethod
    def of_graph(graph: Graph) -> "Edges":
        count, k = graph[0].shape
        return Edges(graph[0].ravel(), graph[1].ravel(), np.arange(count + 1) * k)

    def with_loops(self) -> "Edges":
        """Puts row i, at a distance of 0, first among the neighbours of query i."""
        own, places = np.arange(len(self.starts)), self.starts[:-1]
        rows = np.insert(self.rows, places, own[:-1])
        return Edges(np.insert(self.distances, places, 0), rows, self.starts + own)

    def split(self, values: NDArray[Any]) -> NDArray[Any]:
        """`distances` or `rows` as an array that holds an array for each query."""
        return np.fromiter(np.split(values, self.starts[1:-1]), object, len(self.starts) - 1)


def is_small(queries: NDArray[Any]) -> bool:
    return len(queries) <= MOST_SMALL_QUERIES


class Index:
    """A farout_index, which has one k."""

    def __init__(self, rows: NDArray[Any], k: int, options: dict[str, Any]) -> None:
        self.k = k
        self.process = os.getpid()
        self.lock = threading.Lock()
        self.runner = runner = Runner(options | {"k": k})
        source = Source(rows)
        needs = (source.handle, runner.options)
        self.handle = runner.run(lambda: Handle("index", "index_new", *needs, needs=needs), source)
        self.on_gpu = not (function("index_device")(self.handle) or b"cpu").startswith(b"cpu")

    def is_usable(self) -> bool:
        """A forked child has neither the parent's GPU nor a thread that was in mid-search."""
        if self.process != os.getpid() and (self.on_gpu or self.lock.locked()):
            self.handle.abandon()
            return False
        self.process = os.getpid()
        return not self.runner.stop.value

    def search(self, queries: NDArray[Any]) -> Graph | None:
        """None if an interruption has spoilt the index meanwhile."""
        source = Source(queries)
        distances = np.empty((len(queries), self.k))
        rows = np.empty((len(queries), self.k), np.int64)
        arrays = [array.ctypes.data_as(ctypes.c_void_p) for array in (rows, distances)]
        with self.lock:
            if self.runner.stop.value:
                return None
            self.runner.run(
                lambda: call("index_search", self.handle, source.handle, len(rows), *arrays), source
            )
        return distances, rows


class Searcher:
    """Keeps an index for the usual k, and another for the largest that has been asked."""

    def __init__(self, rows: NDArray[Any], k: int, options: dict[str, Any]) -> None:
        self.rows, self.k, self.options = rows, k, options
        self.indexes: dict[bool, Index] = {}

    def index(self, k: int) -> Index:
        wide = k > self.k
        index = self.indexes.get(wide)
        if not (index and index.is_usable() and index.k >= k):
            k = min(max(k, self.k), len(self.rows))
            index = self.indexes[wide] = Index(self.rows, k, self.options)
        return index

    def nearest(self, queries: NDArray[Any] | None, k: int) -> Graph:
        """With no queries, each fitted row's nearest others."""
        if queries is None or not is_small(queries):
            data, against = (self.rows, None) if queries is None else (queries, self.rows)
            found = Job("neighbors", data, self.options, k=k, against=against).result(Neighbors)
            return found.distances, found.neighbors
        while not (graph := self.index(k).search(queries)):
            pass
        return np.ascontiguousarray(graph[0][:, :k]), np.ascontiguousarray(graph[1][:, :k])

    def within(self, queries: NDArray[Any] | None, radius: float) -> Edges:
        """With no queries, each fitted row's others."""
        if queries is not None and is_small(queries):
            return self.within_by_index(queries, radius)
        data, against = (self.rows, None) if queries is None else (queries, self.rows)
        limits = {"radius": min(radius, sys.float_info.max), "max_pairs": sys.float_info.max}
        found = Job("neighbors", data, self.options, against=against, **limits).result(Neighbors)
        starts = np.searchsorted(found.rows, np.arange(len(data) + 1))
        return Edges(found.distances, found.neighbors, starts)

    def within_by_index(self, queries: NDArray[Any], radius: float) -> Edges:
        """Asks for ever more neighbours of the queries whose last one is still within reach."""
        found = []
        pending, k = np.arange(len(queries)), min(self.k, len(self.rows))
        while len(pending):
            unfinished = []
            step = max(MOST_RADIUS_ENTRIES // k, 1)
            for part in np.split(pending, range(step, len(pending), step)):
                distances, rows = self.nearest(queries[part], k)
                more = (distances[:, -1] <= radius) & (k < len(self.rows))
                kept = (distances <= radius) & ~more[:, np.newaxis]
                found.append((np.repeat(part, kept.sum(axis=1)), distances[kept], rows[kept]))
                unfinished.append(part[more])
            pending, k = np.concatenate(unfinished), min(k * RADIUS_GROWTH, len(self.rows))
        owners, distances, rows = map(np.concatenate, zip(*found, strict=True))
        order = np.argsort(owners, kind="stable")
        starts = np.searchsorted(owners[order], np.arange(len(queries) + 1))
        return Edges(distances[order], rows[order], starts)
