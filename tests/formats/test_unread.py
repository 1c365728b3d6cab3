"""Formats that are not read are refused by name, and text that resembles them is read."""

import bz2
import lzma
import pickle
import sqlite3
import tarfile

import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse
from sklearn.datasets import dump_svmlight_file

X = np.random.default_rng(0).normal(size=(400, 3))
FRAME = pd.DataFrame(X, columns=list("abc"))
CSV = FRAME.to_csv(index=False).encode()


def write_tar(path):
    path.with_suffix(".csv").write_bytes(CSV)
    with tarfile.open(path, "w:gz") as archive:
        archive.add(path.with_suffix(".csv"), "t.csv")


def write_sqlite(path):
    connection = sqlite3.connect(path)
    FRAME.to_sql("t", connection)
    connection.close()


def write_matrix_market(path, matrix, **options):
    with path.open("wb") as file:
        scipy.io.mmwrite(file, matrix, **options)


def write_libsvm(path, matrix=X, **options):
    dump_svmlight_file(matrix, np.arange(len(matrix)) % 2, str(path), **options)


WRITERS = [
    ("xz", lambda path: path.write_bytes(lzma.compress(CSV))),
    ("bzip2", lambda path: path.write_bytes(bz2.compress(CSV, 1))),
    ("a tar archive", write_tar),
    ("SQLite", write_sqlite),
    ("pickle", FRAME.to_pickle),
    ("pickle", lambda path: path.write_bytes(pickle.dumps(X, 2))),
    ("ORC", FRAME.to_orc),
    ("Avro", lambda path: pytest.importorskip("polars").DataFrame(X).write_avro(path)),
    ("Stata", FRAME.to_stata),
    ("Stata", lambda path: FRAME.to_stata(path, version=118)),
    ("JSON", FRAME.to_json),
    ("JSON", lambda path: FRAME.to_json(path, orient="records", indent=2)),
    ("JSON", lambda path: FRAME.to_json(path, orient="records", lines=True)),
    ("JSON", lambda path: FRAME["a"].to_json(path, orient="values", indent=2)),
    ("JSON", lambda path: path.write_text("".join(f"{row}\n" for row in X.tolist()))),
    ("LIBSVM", write_libsvm),
    ("LIBSVM", lambda path: write_libsvm(path, X * (X > 1), comment="a", query_id=[1] * 400)),
    ("LIBSVM", lambda path: write_libsvm(path, X.reshape(2, -1))),
    ("Matrix Market", lambda path: write_matrix_market(path, X, comment="long\n" * 1000)),
    ("Matrix Market", lambda path: write_matrix_market(path, scipy.sparse.coo_matrix(X))),
]


@pytest.mark.parametrize(("name", "write"), WRITERS)
def test_refused_by_name(reader, tmp_path, name, write):
    write(tmp_path / "t")
    kind, way_out = reader.error(tmp_path / "t").removeprefix(f"{tmp_path / 't'} is ").split("; ")
    assert name in kind
    assert way_out.strip()


@pytest.mark.parametrize(
    "text",
    [
        "ORC,GRIB\n1,2\n3,4\n",
        "[3.6],[4.5]\n1,2\n3,4\n",
        "[Fe/H]\n1\n3\n",
        "1 12:30 4:07.5\n3 12:45 4:09.1\n",
        "1 2:1 5\n3 0:0 6\n",
    ],
)
def test_text_that_looks_like_them(reader, save, text):
    dump = reader(save(text), only=0)
    assert (dump.format, dump.numbers(dump.names[0])) == ("csv", [1, 3])
