"""HDF5, against h5py."""

import gzip

import numpy as np
import pytest

from formats.compare import assert_arrays, assert_table, extremes

h5py = pytest.importorskip("h5py")

X = np.random.default_rng(0).normal(size=(3000, 7))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "table"


def save(path, arrays, **options):
    with h5py.File(path, "w") as file:
        for name, array in arrays.items():
            file.create_dataset(name, data=array, **options)
    return path


@pytest.mark.parametrize("kind", ["<f8", ">f8", "f4", "f2", "i2", ">i8", "longdouble"])
def test_a_matrix(read, path, kind):
    array = (X * 100).astype(kind)
    dump = read(save(path, {"deep/in/data": array}))
    assert (dump.format, dump.matrix()) == ("hdf5", array.astype(float).tolist())


def test_a_contiguous_matrix_is_read_in_place(read, path):
    with h5py.File(path, "w", userblock_size=1024) as file:
        file["data"] = X
    dump = read(path)
    assert dump.in_place
    assert dump.matrix() == X.tolist()


@pytest.mark.parametrize("chunks", [(100, 7), (3000, 1), (777, 3)])
def test_compressed_chunks(read, path, chunks):
    save(path, {"data": X}, chunks=chunks, compression="gzip", shuffle=True, fletcher32=True)
    assert read(path, memory="1M").matrix() == X.tolist()


def test_further_axes_flatten(read, path):
    images = X[:, :6].reshape(-1, 2, 3)
    assert read(save(path, {"images": images})).matrix() == X[:, :6].tolist()


def test_records(read, path):
    columns = extremes(3000) | {"v": X, "code": np.array([b"ab", b"wxyz", b""] * 1000)}
    columns["name"] = np.array([f"é{i}" for i in range(3000)], h5py.string_dtype())
    records = np.empty(3000, [(name, c.dtype, c.shape[1:]) for name, c in columns.items()])
    for name, column in columns.items():
        records[name] = column
    assert_arrays(read(save(path, {"table": records}), memory="1M"), columns)


def test_a_group_of_columns(read, path):
    columns = extremes(3000) | {"name": np.array(["a", "bc"] * 1500, h5py.string_dtype())}
    columns = dict(sorted(columns.items()))
    assert_arrays(read(save(path, {f"g/{k}": v for k, v in columns.items()}), memory="2M"), columns)


def test_choosing(read, path):
    save(path, {"a/pos": X[:2, :2], "a/id": [5, 6], "b/pos": X[:3, :2], "scalar": 1})
    assert "among a/id (2 x 1), a/pos (2 x 2), b/pos (3 x 2)" in read.error(path)
    assert read(path, dataset="/b/pos").matrix() == X[:3, :2].tolist()
    assert_arrays(read(path, dataset="a"), {"id": [5, 6], "pos": X[:2, :2]})


def test_fill_values_and_packing(read, path):
    with h5py.File(path, "w") as file:
        file["t"] = np.array([[1, -999], [3, 4]], "i2")
        file["t"].attrs.update({"_FillValue": -999, "scale_factor": 0.5, "add_offset": 10.0})
    assert read(path).matrix() == [[10.5, None], [11.5, 12]]


def test_a_matlab_matrix_is_transposed(read, path):
    with h5py.File(path, "w", userblock_size=512) as file:
        file.create_dataset("X", data=X.T, compression="gzip").attrs["MATLAB_class"] = b"double"
    assert read(path, memory="1M").matrix() == X.tolist()


def test_astropy_masks(read, path):
    tables = pytest.importorskip("astropy.table")
    table = tables.Table({"a": np.ma.masked_equal([1, 2, 3], 2), "b": [4.0, 5, 6]})
    table["v"] = np.ma.masked_greater(X[:3, :2], 0.5)
    table.write(path, format="hdf5", path="t", serialize_meta=True)
    assert_table(read(path), table)


def test_compressed_on_standard_input(read, path):
    data = gzip.compress(save(path, {"data": X}).read_bytes())
    assert read("-", stdin=data).matrix() == X.tolist()


def test_damage(read, path):
    data = bytearray(save(path, {"data": X}, compression="gzip").read_bytes())
    path.write_bytes(data[:-100])
    assert f"cannot read {path} as an HDF5 file: truncated file" in read.error(path)
    data[-1000:-900] = bytes(100)
    path.write_bytes(data)
    assert f"cannot read {path} as an HDF5 file" in read.error(path)


def test_a_damaged_type_gives_one_line_and_nothing_at_exit(read, path):
    data = save(path, {"t": np.zeros(3, [("first", "f8"), ("second", "f8")])}).read_bytes()
    path.write_bytes(data.replace(b"second\0\0\x08", b"second\0\0\x04"))
    assert f"cannot read {path} as an HDF5 file" in read.error(path)


def test_a_filter_that_the_library_lacks_is_named(read, path):
    save(path, {"data": np.zeros((1000, 4))}, compression="lzf")
    assert "'lzf'" in read.error(path)


def test_no_datasets(read, path):
    assert f"{path} holds no table" in read.error(save(path, {}))
