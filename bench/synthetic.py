"""Generated tables, written as float32 NPY in bounded memory.

survey  Stands in for a sky catalogue after z-scoring and clipping to [-5, 5]: unequal populations
        on curved sheets, heavy-tailed noise, two uniform position columns and a few integer flags.
        No outlier is planted, so the scores have no gap for a threshold to fall into.
gauss   Independent normal columns, where no index helps.
embed   Stands in for sentence embeddings: each row is noise plus three terms, mostly of one topic,
        with variances that fall off as a power of their rank. Rows have length 1.

The same arguments give the same bytes on any number of cores. Another NumPy release or BLAS kernel
may give a slightly different table, so compare answers only on one copy.
"""

import multiprocessing
import os
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Sampler = Callable[[np.random.Generator, int], Array]

BLOCK_ROWS = 1 << 16
POPULATIONS = 24
MAX_SHEET_DIMS = 10
TOPICS, TERMS, TERM_WEIGHTS = 512, 128, (1.0, 0.7, 0.5)


def gauss(columns: int, seed: int) -> Sampler:
    return lambda rng, rows: rng.standard_normal((rows, columns), dtype=np.float32)


def survey(columns: int, seed: int) -> Sampler:
    model = np.random.default_rng([seed, 0])
    weights = 1.0 / np.arange(1, POPULATIONS + 1) ** 1.5
    centres = model.normal(0, 0.8, (POPULATIONS, columns)).astype(np.float32)
    sheets = [
        model.normal(0, dims**-0.5, (2, dims, columns)).astype(np.float32)
        for dims in model.integers(4, MAX_SHEET_DIMS + 1, POPULATIONS)
    ]
    noise = model.uniform(0.03, 0.25, columns).astype(np.float32)

    def unscaled(rng: np.random.Generator, rows: int) -> Array:
        parts = []
        counts = rng.multinomial(rows, weights / weights.sum())
        for count, centre, (flat, bent) in zip(counts, centres, sheets, strict=True):
            latent = rng.standard_normal((count, len(flat)), dtype=np.float32)
            parts.append(centre + latent @ flat + 0.5 * np.sin(2 * latent @ bent))
        table: Array = np.concatenate(parts).take(rng.permutation(rows), axis=0)
        quality = np.exp(0.5 * rng.standard_normal((rows, 1), dtype=np.float32))
        scratch = rng.standard_normal((rows, columns), dtype=np.float32)
        scratch *= noise
        scratch *= quality
        table += scratch
        table[:, :2] = rng.random(dtype=np.float32, out=scratch)[:, :2]
        table[:, 9::10] = np.round(table[:, 9::10])
        return table

    pilot = unscaled(model, BLOCK_ROWS)
    mean, spread = pilot.mean(0), pilot.std(0)

    def sample(rng: np.random.Generator, rows: int) -> Array:
        table = unscaled(rng, rows)
        table -= mean
        table /= spread
        return np.clip(table, -5, 5, out=table)

    return sample


def embed(columns: int, seed: int) -> Sampler:
    model = np.random.default_rng([seed, 0])
    variances = (np.arange(columns) + 8.0) ** -0.8
    axes, _ = np.linalg.qr(model.standard_normal((columns, columns)))
    mixing = (np.sqrt(variances / variances.sum())[:, None] * axes).astype(np.float32)
    shared = model.standard_normal((TOPICS, 1, columns), dtype=np.float32)
    terms = 0.55 * shared + model.standard_normal((TOPICS, TERMS, columns), dtype=np.float32)

    def popular(rng: np.random.Generator, choices: int, rows: int) -> Array:
        odds = 1 / np.arange(10, choices + 10)
        return rng.choice(choices, rows, p=odds / odds.sum())

    def sample(rng: np.random.Generator, rows: int) -> Array:
        topics = popular(rng, TOPICS, rows)
        latent = rng.standard_normal((rows, columns), dtype=np.float32)
        latent *= 0.6 * rng.lognormal(0, 0.3, (rows, 1)).astype(np.float32)
        for weight in TERM_WEIGHTS:
            latent += weight * terms[topics, popular(rng, TERMS, rows)]
            strays = rng.random(rows) < 0.3
            topics[strays] = popular(rng, TOPICS, int(strays.sum()))
        table: Array = latent @ mixing
        table /= np.sqrt(np.einsum("ij,ij->i", table, table))[:, None]
        return table

    return sample


KINDS = {"survey": cache(survey), "gauss": cache(gauss), "embed": cache(embed)}


def write_block(path: Path, kind: str, shape: tuple[int, int], seed: int, first: int) -> None:
    rows, columns = shape
    rng = np.random.default_rng([seed, 1, first])
    block = KINDS[kind](columns, seed)(rng, min(BLOCK_ROWS, rows - first))
    with path.open("r+b") as file:
        file.seek(-(rows - first) * columns * 4, os.SEEK_END)
        file.write(block.astype("<f4", copy=False).data)


def write(path: Path, kind: str, shape: tuple[int, int], seed: int = 1) -> None:
    np.lib.format.open_memmap(path, "w+", "<f4", shape)
    # The workers read these as they start: one BLAS thread each, and no returning of freed blocks
    # to the system, which would have to be faulted in again.
    tuning = {
        "OPENBLAS_NUM_THREADS": "1",
        "MALLOC_MMAP_MAX_": "0",
        "MALLOC_TRIM_THRESHOLD_": str(1 << 30),
    }
    saved = os.environ.copy()
    os.environ.update(tuning)
    try:
        cores = len(os.sched_getaffinity(0))
        with ProcessPoolExecutor(cores, multiprocessing.get_context("spawn")) as pool:
            task = partial(write_block, path, kind, shape, seed)
            list(pool.map(task, range(0, shape[0], BLOCK_ROWS)))
    finally:
        os.environ.clear()
        os.environ.update(saved)
