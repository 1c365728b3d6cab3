"""Fixtures that show what farout read: its values through a store, its scores, its description."""

import csv
import io
import json
import struct
from dataclasses import dataclass

import numpy as np
import pytest

from unfused import cdist


@dataclass
class Store:
    """A prepared store, decoded by docs/internals/store-format.md with none of farout's code."""

    names: list
    scales: np.ndarray  # prescale, centre and spread of each column
    rows: np.ndarray
    values: np.ndarray
    ids: list
    notices: str = ""

    @classmethod
    def decode(cls, data):
        header = struct.unpack_from("<8sIIqqqqdIIIIII", data)
        magic, version, _, count, input_rows, described, id_bytes, _, width, ids, size = header[:11]
        assert magic == b"\x89FAROUT\n"
        names, scales, kinds, details, at = [], [], [], [], 80
        while at < 80 + described:
            *scale, kind, detail, length = struct.unpack_from("<dddHHI", data, at)
            names.append(data[at + 32 : at + 31 + length].decode())
            scales.append(scale)
            kinds.append(kind)
            details.append(detail)
            at += 32 + length
        assert version == (3 if any(details) or max(kinds) > 4 else 2 if max(kinds) > 2 else 1)
        record = np.dtype([("row", "<i8"), ("values", f"<f{size}", (width,)), ("crc", "<u4")])
        records = np.frombuffer(data, record, count, at)
        offsets = np.frombuffer(data, "<i8", input_rows if id_bytes else 0, at + records.nbytes)
        start = at + records.nbytes + offsets.nbytes
        assert start + id_bytes == len(data)
        texts = [cls.decode_ids(data, start + int(offset) + 4, ids) for offset in offsets if ids]
        return cls(
            names[:width], np.array(scales[:width]), records["row"], records["values"], texts
        )

    @staticmethod
    def decode_ids(data, at, count):
        texts = []
        for _ in range(count):
            (length,) = struct.unpack_from("<I", data, at)
            texts.append(data[at + 4 : at + 4 + length].decode())
            at += 4 + length
        return texts


@pytest.fixture
def write(tmp_path):
    """Saves text, bytes or an array, and gives the path."""

    def save(content, name="table"):
        path = tmp_path / name
        if isinstance(content, np.ndarray):
            with path.open("wb") as file:
                np.save(file, content)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def read(farout, tmp_path):
    """The cleaned table, as a Store: in the order of its rows, unless `as_stored`."""

    def prepare(*words, as_stored=False, **options):
        path = tmp_path / "read.farout"
        done = farout("prepare", *words, "-o", path, **options)
        store = Store.decode(path.read_bytes())
        store.notices = done.stderr
        if not as_stored:
            order = np.argsort(store.rows)
            store.rows, store.values = store.rows[order], store.values[order]
        return store

    return prepare


@pytest.fixture
def refuse(farout):
    """The message with which a run fails."""

    def run(*words, status=1):
        done = farout("detect", "-k", 1, *words, status=status)
        assert done.stdout == ""
        return done.stderr

    return run


@pytest.fixture
def scores(farout):
    """Each kept row's distance to its nearest neighbour, by row number."""

    def detect(*words):
        done = farout("detect", *words, "-k", 1, "--fraction", 1, "--device", "cpu")
        found = {int(r["row"]): float(r["score"]) for r in csv.DictReader(io.StringIO(done.stdout))}
        return dict(sorted(found.items()))

    return detect


@pytest.fixture
def nearest():
    """The same for an array, by SciPy."""

    def compute(values):
        distances = cdist(values, values)
        np.fill_diagonal(distances, np.inf)
        return list(distances.min(axis=1))

    return compute


@pytest.fixture
def inspect(farout):
    return lambda *words: json.loads(farout("inspect", *words, "--json").stdout)
