"""Checks an answer on a table of any size, by float64 brute force on samples of its rows."""

import os
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

from synthetic import Array
from unfused import cdist

CHUNK_ROWS = 8192
REPORTED_SAMPLE = 6  # each from the top, from the bottom, and at random
RANDOM_SAMPLE = 1000
REMOTE_SAMPLE, REMOTE_POOL = 16, 20_000


class WrongAnswer(Exception):
    pass


def require(condition: object, complaint: str) -> None:
    if not condition:
        raise WrongAnswer(complaint)


def smallest(distances: Array, count: int) -> Array:
    if distances.shape[1] > count:
        distances.partition(count - 1, axis=1)
    return np.sort(distances[:, :count], axis=1)


def nearest_in_chunk(table: Array, queries: Array, count: int, first: int) -> Array:
    return smallest(cdist(queries, table[first : first + CHUNK_ROWS].astype(np.float64)), count)


def kth_distances(table: Array, rows: Array, k: int, enough: Array) -> Array:
    """Each row's score, or else an upper bound of it that is below the row's `enough`."""
    queries = table[rows].astype(np.float64)
    nearest = np.full((len(rows), k + 1), np.inf)  # a row meets itself too, at 0
    # In random order, so that a sorted table does not keep the bounds high for long.
    firsts = np.random.default_rng(0).permutation(range(0, len(table), CHUNK_ROWS))
    cores = len(os.sched_getaffinity(0))
    done = 0
    with ThreadPoolExecutor(cores) as pool:
        while done < len(firsts) and (active := nearest[:, k] >= enough).any():
            batch = firsts[done : done + min(max(done, 1), 32 * cores)]
            found = pool.map(partial(nearest_in_chunk, table, queries[active], k + 1), batch)
            nearest[active] = smallest(np.hstack([nearest[active], *found]), k + 1)
            done += len(batch)
    return nearest[:, k]


def sample_unreported(table: Array, reported: Array, rng: np.random.Generator) -> Array:
    """Rows at random, and some far from the centre, which are likelier to have been missed."""
    pool = rng.permutation(np.setdiff1d(rng.integers(len(table), size=REMOTE_POOL), reported))
    if len(pool) == 0:
        return pool
    values = table[pool].astype(np.float64)
    remoteness = np.linalg.norm(values - values.mean(0), axis=1)
    return np.union1d(pool[:RANDOM_SAMPLE], pool[np.argsort(remoteness)[-REMOTE_SAMPLE:]])


def check(table: Array, rows: Array, scores: Array, k: int, n: int) -> dict[str, int]:
    """Raises WrongAnswer unless the samples agree with a top n by the k-th neighbour."""
    require(len(np.unique(rows)) == len(rows) == min(n, len(table)), "wrong number of rows")
    require(np.array_equal(np.lexsort((rows, -scores)), np.arange(len(rows))), "rows out of order")

    rng = np.random.default_rng(1)
    ranks = np.arange(len(rows))
    ends = np.union1d(ranks[:REPORTED_SAMPLE], ranks[-REPORTED_SAMPLE:])
    ranks = np.union1d(ends, rng.choice(ranks, REPORTED_SAMPLE))
    others = sample_unreported(table, rows, rng)
    # A later row than the last reported may tie with it; an earlier one may not.
    limits = np.where(others > rows[-1], np.nextafter(scores[-1], np.inf), scores[-1])

    enough = np.concatenate([np.zeros(len(ranks)), limits])
    found = kth_distances(table, np.concatenate([rows[ranks], others]), k, enough)
    wrong = rows[ranks][found[: len(ranks)] != scores[ranks]]
    require(len(wrong) == 0, f"rows {wrong} have the wrong score")
    missed = others[found[len(ranks) :] >= limits]
    require(len(missed) == 0, f"rows {missed} should have been reported")
    return {"reported": len(ranks), "unreported": len(others)}


def check_scores(table: Array, rows: Array, scores: Array, k: int) -> dict[str, int]:
    """The same for every row's score."""
    require(np.array_equal(rows, np.arange(len(table))), "rows out of order")
    sample = np.random.default_rng(1).integers(len(table), size=14)
    sample = np.append(sample, [scores.argmin(), scores.argmax()])
    exact = kth_distances(table, sample, k, np.zeros(len(sample)))
    require(np.array_equal(scores[sample], exact), "wrong scores")
    return {"rows": len(sample)}
