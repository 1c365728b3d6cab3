"""The tables and searches whose checkpoints are tested, and a reader of the saved search."""

import collections
import os
import struct

import numpy as np

HEADER = 32
Search = collections.namedtuple(
    "Search",
    "serial scanned positions rows columns stage hinted restarts safety_factor score row "
    "blocks cuts start step compared rank first end screened_first screened_count live queued "
    "journal_first journal_end journal_checksum seeds probing leaves order",
)


def parse(content):
    return Search(*struct.unpack_from("<8q2d20q", content, HEADER))


def read(path):
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None


def make_table(rows, columns, seed=1):
    """Heavy tails, and ties. Integer arithmetic keeps it the same under every NumPy."""
    mixed = np.arange(seed << 32, (seed << 32) + rows * columns, dtype=np.uint64)
    for _ in range(2):
        mixed *= np.uint64(0x9E3779B97F4A7C15)
        mixed ^= mixed >> np.uint64(31)
    values = (mixed % np.uint64(4001)).astype(np.float64) - 2000
    values /= (mixed >> np.uint64(58)).astype(np.float64) + 1
    return np.round(values).reshape(rows, columns)


def make_wide():
    """Too many dimensions for a partition to pay."""
    return make_table(8000, 64).reshape(-1, 16, 4).clip(-99, 99).sum(axis=2)


def make_flat():
    """Evenly spread in two dimensions, which takes a partition."""
    return np.argsort(make_table(24000, 2), axis=0, kind="stable").astype(np.float64)


def make_groups():
    """One group that saves a search of its own, and 300 small ones."""
    return np.c_[
        np.maximum(np.arange(24000) * 7919 % 24000 - 18000, -1) // 20, make_table(24000, 3)
    ]


GROUPS = ["table.npy", "--by", 0, "-k", 3, "-n", 4, "--device", "cpu"]


FEW_ROWS = ["--where", "`0` > 30", "-k", 3, "-n", 25, "--memory", "1M", "--threads", 1]


def write_orders(path):
    """An id, and columns in different units. Most refunds are 0."""
    values = make_table(24000, 4).astype(int) * [1, 1, 1000, 1]
    values[:, 3] *= np.arange(len(values)) % 10 == 0
    np.savetxt(path, values, fmt="%d", delimiter=",", header="id,a,b,refund", comments="")
    os.utime(path, (10**9, 10**9))
