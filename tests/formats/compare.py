"""Asserts that a reader gave exactly what a reference library holds."""

import math

import numpy as np


def finite(value):
    return None if value is None or not math.isfinite(value) else float(value)


def assert_values(dump, name, values):
    """`values` are Python's own: None, bool, int, float, str or bytes."""
    kinds = {type(value) for value in values} - {type(None)}
    if kinds & {str, bytes}:
        assert dump.type(name) == "text"
        texts = [value.decode() if isinstance(value, bytes) else value or "" for value in values]
        assert dump.texts(name) == texts, name
    elif kinds:
        assert dump.numbers(name) == [finite(value) for value in values], name
    else:
        assert dump.texts(name) == [""] * len(values), name
    if kinds == {int}:
        assert dump.texts(name) == ["" if value is None else str(value) for value in values], name


def assert_arrays(dump, columns):
    """`columns` maps names to NumPy arrays, which may be masked and may hold vectors."""
    names = []
    for name, column in columns.items():
        array = np.ma.asarray(column)
        flat = np.ma.MaskedArray(np.asarray(array), np.ma.getmaskarray(array))
        flat = flat.reshape(len(array), -1)
        for i in range(flat.shape[1]):
            names.append(f"{name}[{i}]" if flat.shape[1] > 1 else name)
            values = [v.rstrip() if isinstance(v, str | bytes) else v for v in flat[:, i].tolist()]
            assert_values(dump, names[-1], values)
    assert dump.names == names


def assert_table(dump, table):
    """`table` is astropy's."""
    assert_arrays(dump, {name: table[name].data for name in table.colnames})


def extremes(rows=50):
    """A column of each type of number, with its lowest and highest value."""
    random = np.random.default_rng(1)
    columns = {"bool": random.random(rows) < 0.5}
    for name in ["int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64"]:
        info = np.iinfo(name)
        columns[name] = random.integers(info.min, info.max, rows, name)
        columns[name][:2] = info.min, info.max
    for name in ["float16", "float32", "float64"]:
        columns[name] = random.normal(size=rows).astype(name)
        columns[name][:4] = np.finfo(name).min, np.finfo(name).max, np.nan, np.finfo(name).tiny
    return columns
