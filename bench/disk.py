"""The speed of plain reads of a file that is not in the page cache."""

import mmap
import os
import resource
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import Record

PIECE = 8 << 20
TRIAL = 512 << 20


def evict(path: Path) -> None:
    with path.open("rb") as file:
        os.fsync(file.fileno())  # only clean pages can be dropped
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def read_cold(path: Path, size: int, threads: int, direct: bool) -> Record:
    def read_share(thread: int) -> None:
        buffer = mmap.mmap(-1, PIECE)  # aligned, as O_DIRECT demands
        for offset in range(thread * PIECE, size, threads * PIECE):
            os.preadv(file, [buffer], offset)

    evict(path)
    file = os.open(path, os.O_RDONLY | (os.O_DIRECT if direct else 0))
    blocks = resource.getrusage(resource.RUSAGE_SELF).ru_inblock
    start = time.perf_counter()
    try:
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(read_share, range(threads)))
    finally:
        os.close(file)
    return {
        "bytes_per_second": size / (time.perf_counter() - start),
        "disk_bytes": (resource.getrusage(resource.RUSAGE_SELF).ru_inblock - blocks) * 512,
        "threads": threads,
        "direct": direct,
    }


def best_plain_read(path: Path) -> Record:
    """Tries several ways on the start of the file, and reads all of it in the fastest."""
    size = path.stat().st_size
    trials = []
    for direct in (False, True):
        try:
            trials += [read_cold(path, min(size, TRIAL), threads, direct) for threads in (1, 4, 16)]
        except OSError:
            if not direct:  # some file systems lack O_DIRECT
                raise
    best = max(trials, key=lambda trial: trial["bytes_per_second"])
    return read_cold(path, size, best["threads"], best["direct"])
