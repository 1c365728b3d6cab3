"""A real log: 70% duplicates, with columns that range from 1 to 7e8."""

import functools

import numpy as np
import pandas as pd

import verify

K, N = 12, 200


@functools.cache
def checked_answer(library, path):
    """Too many pairs for the reference, so brute force checks samples of it."""
    table = pd.read_csv(path, header=None).select_dtypes("number").to_numpy(np.float64)
    answer = library.detect(path, k=K, n=N, scale="none", device="cpu")
    verify.check(np.ascontiguousarray(table), answer.rows, answer.scores, K, N)
    return answer


def test_kdd(backend, library, shared_data):
    path = shared_data / "outlier" / "kddcup.data_10_percent.gz"
    expected = checked_answer(library, path)
    answer = backend.detect(path, k=K, n=N, scale="none", memory="64M")
    assert answer.rows.tolist() == expected.rows.tolist()
    assert answer.scores.tolist() == expected.scores.tolist()
