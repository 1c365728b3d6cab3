"""The fitted rows of an estimator, and the searches among them."""

import ctypes
import os
import sys
import threading
from typing import Any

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

    def within(
        self, queries: NDArray[Any] | None, radius: float
    ) -> tuple[NDArray[Any], NDArray[Any]]:
        """An array of distances and one of rows for each query, or for each fitted row."""
        data, against = (self.rows, None) if queries is None else (queries, self.rows)
        limits = {"radius": min(radius, sys.float_info.max), "max_pairs": sys.float_info.max}
        found = Job("neighbors", data, self.options, against=against, **limits).result(Neighbors)
        starts = np.searchsorted(found.rows, range(1, len(data)))
        distances, rows = (
            np.fromiter(np.split(column, starts), object, len(data))
            for column in (found.distances, found.neighbors)
        )
        return distances, rows
