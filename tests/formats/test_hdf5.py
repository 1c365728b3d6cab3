"""HDF5, against h5py."""

import gzip
import subprocess
import sys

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
def test_a_matrix(reader, path, kind):
    array = (X * 100).astype(kind)
    dump = reader(save(path, {"deep/in/data": array}))
    assert (dump.format, dump.matrix()) == ("hdf5", array.astype(float).tolist())


def test_a_contiguous_matrix_is_read_in_place(reader, path):
    with h5py.File(path, "w", userblock_size=1024) as file:
        file["data"] = X
    dump = reader(path)
    assert dump.in_place
    assert dump.matrix() == X.tolist()


@pytest.mark.parametrize("chunks", [(100, 7), (3000, 1), (777, 3)])
def test_compressed_chunks(reader, path, chunks):
    save(path, {"data": X}, chunks=chunks, compression="gzip", shuffle=True, fletcher32=True)
    assert reader(path, memory="1M").matrix() == X.tolist()


@pytest.mark.parametrize("chunks", [(1, 70, 2), (7, 70, 2), (3, 1, 2), (300, 2, 1), (5, 80, 2)])
@pytest.mark.parametrize(
    ("kind", "version"), [("<f4", "earliest"), (">i2", "earliest"), ("f4", "v110")]
)
def test_small_chunks_of_which_some_are_not_stored(reader, path, chunks, kind, version):
    values = np.arange(100 * 70 * 2).reshape(100, 70, 2).astype(kind)
    values[20:50] = -3
    with h5py.File(path, "w", libver=(version, "v110")) as file:
        options = {"chunks": chunks, "maxshape": (None, None, 2), "fillvalue": -3}
        dataset = file.create_dataset("data", values.shape, kind, **options)
        dataset[:20], dataset[50:] = values[:20], values[50:]
    assert reader(path, memory="1M").matrix() == values.reshape(100, -1).tolist()


def test_strings_in_chunks_of_one(reader, path):
    columns = {
        "name": np.array([f"n{i}" for i in range(200)], h5py.string_dtype()),
        "x": X[:200, 0],
    }
    assert_arrays(reader(save(path, columns, chunks=(1,))), columns)


def test_further_axes_flatten(reader, path):
    images = X[:, :6].reshape(-1, 2, 3)
    assert reader(save(path, {"images": images})).matrix() == X[:, :6].tolist()


def test_records(reader, path):
    columns = extremes(3000) | {"v": X, "code": np.array([b"ab", b"wxyz", b""] * 1000)}
    columns["name"] = np.array([f"é{i}" for i in range(3000)], h5py.string_dtype())
    records = np.empty(3000, [(name, c.dtype, c.shape[1:]) for name, c in columns.items()])
    for name, column in columns.items():
        records[name] = column
    assert_arrays(reader(save(path, {"table": records}), memory="1M"), columns)


def test_a_group_of_columns(reader, path):
    columns = extremes(3000) | {"name": np.array(["a", "bc"] * 1500, h5py.string_dtype())}
    columns = dict(sorted(columns.items()))
    assert_arrays(
        reader(save(path, {f"g/{k}": v for k, v in columns.items()}), memory="2M"), columns
    )


def test_choosing(reader, path):
    save(path, {"a/pos": X[:2, :2], "a/id": [5, 6], "b/pos": X[:3, :2], "scalar": 1})
    assert "among a/id (2 x 1), a/pos (2 x 2), b/pos (3 x 2)" in reader.error(path)
    assert reader(path, dataset="/b/pos").matrix() == X[:3, :2].tolist()
    assert_arrays(reader(path, dataset="a"), {"id": [5, 6], "pos": X[:2, :2]})


def test_fill_values_and_packing(reader, path):
    with h5py.File(path, "w") as file:
        file["t"] = np.array([[1, -999], [3, 4]], "i2")
        file["t"].attrs.update({"_FillValue": -999, "scale_factor": 0.5, "add_offset": 10.0})
    assert reader(path).matrix() == [[10.5, None], [11.5, 12]]


def test_a_matlab_matrix_is_transposed(reader, path):
    with h5py.File(path, "w", userblock_size=512) as file:
        file.create_dataset("X", data=X.T, compression="gzip").attrs["MATLAB_class"] = b"double"
    assert reader(path, memory="1M").matrix() == X.tolist()


def test_astropy_masks(reader, path):
    tables = pytest.importorskip("astropy.table")
    table = tables.Table({"a": np.ma.masked_equal([1, 2, 3], 2), "b": [4.0, 5, 6]})
    table["v"] = np.ma.masked_greater(X[:3, :2], 0.5)
    table.write(path, format="hdf5", path="t", serialize_meta=True)
    assert_table(reader(path), table)


def test_compressed_on_standard_input(reader, path):
    data = gzip.compress(save(path, {"data": X}).read_bytes())
    assert reader("-", stdin=data).matrix() == X.tolist()


def test_damage(reader, path):
    data = bytearray(save(path, {"data": X}, compression="gzip").read_bytes())
    path.write_bytes(data[:-100])
    assert f"cannot read {path} as an HDF5 file: truncated file" in reader.error(path)
    data[-1000:-900] = bytes(100)
    path.write_bytes(data)
    assert f"cannot read {path} as an HDF5 file" in reader.error(path)


def test_a_damaged_type_gives_one_line_and_nothing_at_exit(reader, path):
    data = save(path, {"t": np.zeros(3, [("first", "f8"), ("second", "f8")])}).read_bytes()
    path.write_bytes(data.replace(b"second\0\0\x08", b"second\0\0\x04"))
    assert f"cannot read {path} as an HDF5 file" in reader.error(path)


def test_a_filter_that_the_library_lacks_is_named(reader, path):
    save(path, {"data": np.zeros((1000, 4))}, compression="lzf")
    assert "'lzf'" in reader.error(path)


def test_no_datasets(reader, path):
    assert f"{path} holds no table" in reader.error(save(path, {}))


@pytest.mark.parametrize("chunks", [None, (1000, 3)])
def test_rows_that_were_never_written(reader, path, chunks):
    with h5py.File(path, "w") as file:
        data = file.create_dataset("data", (10**12, 3), "f4", chunks=chunks)
        if chunks:
            data[:5] = 1
    assert f"data declares {10**12} rows, but the file stores next to none" in reader.error(path)


def test_one_unwritten_column_among_others(reader, path):
    with h5py.File(save(path, {"a": np.zeros(2**21, "u1")}, compression="gzip"), "a") as file:
        file.create_dataset("b", (2**21,), "u1")
    assert reader(path, quiet=True).rows == 2**21


def test_soft_and_hard_links(reader, path):
    with h5py.File(save(path, {"raw/data": X[:5], "raw/a": X[:5, 0]}), "a") as file:
        file["latest"] = h5py.SoftLink("/raw/data")
        file["again"] = file["raw/data"]
        file["view/first"] = h5py.SoftLink("/raw/a")
        file["view/second"] = file["raw/a"]
        file["raw/loop"] = h5py.SoftLink("/raw")
    for options in [{}, {"dataset": "latest"}, {"dataset": "again"}, {"dataset": "raw/data"}]:
        assert reader(path, **options).matrix() == X[:5].tolist()
    assert_arrays(reader(path, dataset="view"), {"first": X[:5, 0], "second": X[:5, 0]})
    assert "is a link to a group; give --dataset /raw" in reader.error(path, dataset="raw/loop")


@pytest.mark.parametrize(
    ("link", "cause"),
    [
        (h5py.ExternalLink("other.h5", "/data"), "an external link; give farout the file other.h5"),
        (h5py.SoftLink("/gone"), "a broken link; this file has no /gone"),
    ],
)
def test_links_that_lead_out_of_the_file(reader, path, link, cause):
    save(path.with_name("other.h5"), {"data": X})
    assert f"{path}: table is {cause}" in reader.error(save_link(path, link, {"y": X[:, 0]}))
    assert f"table ({cause.split(';')[0]})" in reader.error(save_link(path, link, {"other": X}))


def save_link(path, link, arrays):
    with h5py.File(save(path, arrays), "a") as file:
        file["table"] = link
    return path


def test_a_virtual_dataset_needs_its_sources(reader, path):
    source = save(path.with_name("source.h5"), {"data": X})
    layout = h5py.VirtualLayout(X.shape, X.dtype)
    layout[:] = h5py.VirtualSource(source.name, "data", X.shape)
    with h5py.File(path, "w") as file:
        file.create_virtual_dataset("all", layout)
    assert reader(path).matrix() == X.tolist()
    source.unlink()
    assert "its source source.h5 is missing" in reader.error(path)


def with_pytables(script, path):
    """Runs on its own, because PyTables and h5py may each bring their own libhdf5."""
    python = [sys.executable, "-I", "-c"]
    script = f"import sys, tables, numpy as np, pandas as pd; path = sys.argv[1]\n{script}"
    done = subprocess.run([*python, script, path], capture_output=True, text=True)
    if "No module named 'tables'" in done.stderr:
        pytest.skip("PyTables is not installed")
    assert done.returncode == 0, done.stderr
    return path


@pytest.mark.parametrize(("layout", "keys"), [("fixed", ["df"]), ("table", ["a", "b/c"])])
def test_pandas_is_refused_by_name(reader, path, layout, keys):
    frame = "pd.DataFrame({'a': [1.5, 2], 'b': [3.5, 4], 'count': [5, 6]})"
    with_pytables(f"for key in {keys}: {frame}.to_hdf(path, key=key, format='{layout}')", path)
    assert f"{path}: {keys[0]} is a pandas object" in reader.error(path)
    assert "pandas.read_hdf" in reader.error(path, dataset=keys[-1])


def test_the_indexes_of_pytables_are_no_tables(reader, path):
    table = "file.create_table('/', 't', np.rec.fromarrays([range(3000)], names='a'))"
    with_pytables(
        f"with tables.open_file(path, 'w') as file: {table}.cols.a.create_csindex()", path
    )
    assert_arrays(reader(path), {"a": np.arange(3000)})


SPARSE = {"data": [1.0, 2], "indices": [0, 1], "indptr": [0, 1, 2]}
ANNOTATIONS = {"obs/n": [1, 2], "var/n": [1, 2], "obsm/X_umap": X[:2, :2]}


def within(group, arrays):
    return {f"{group}/{name}": array for name, array in arrays.items()}


@pytest.mark.parametrize(
    ("arrays", "kind"),
    [
        (within("X", SPARSE) | ANNOTATIONS, ": X is a sparse matrix"),
        (ANNOTATIONS, " is an AnnData object with no matrix X"),
        (within("matrix", SPARSE | {"barcodes": [b"a"]}), ": matrix is a sparse matrix of 10x"),
        ({"matrix": X, "row_attrs/a": [1], "col_attrs/a": [1]}, " is a loom file"),
        ({"layers/dense/vars/0": X, "vars/0": [1]}, " is a Keras model"),
    ],
)
def test_containers_are_refused_by_name(reader, path, arrays, kind):
    assert f"{path}{kind}" in reader.error(save(path, arrays))
    inner = next(name for name, array in arrays.items() if np.asarray(array).dtype == float)
    assert reader(path, dataset=inner).rows == len(arrays[inner])


@pytest.mark.parametrize("columns", [1, 3])
def test_the_dense_matrix_of_anndata(reader, path, columns):
    arrays = {"X": X[:2, :columns]} | ANNOTATIONS | within("layers/counts", SPARSE)
    assert reader(save(path, arrays)).matrix() == X[:2, :columns].tolist()


def save_matlab(path, variables):
    """`variables` maps names to an array as MATLAB shows it, and its class."""
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, (array, kind) in variables.items():
            file.create_dataset(name, data=np.asarray(array).T).attrs["MATLAB_class"] = np.bytes_(
                kind
            )
    return path


def test_matlab_vectors_scalars_and_text(reader, path):
    others = {"n": ([[3.0]], "double"), "note": (np.ones((2, 9), "u2"), "char")}
    save_matlab(path, {"a": (X[:, :1], "double"), "b": (X.T[1:2], "double")} | others)
    assert_arrays(reader(path, format="mat"), {"a": X[:, 0], "b": X[:, 1]})
    assert reader(save_matlab(path, {"X": (X[:1], "double")})).matrix() == X[:1].tolist()
    assert "more than two axes" in reader.error(
        save_matlab(path, {"a": (np.ones((4, 3, 2)), "double")})
    )


def test_matlab_cells_sparse_matrices_and_objects(reader, path):
    with h5py.File(save_matlab(path, {"#refs#/a": (X, "double")}), "a") as file:
        cell = file.create_dataset("c", data=[[file["#refs#/a"].ref]], dtype=h5py.ref_dtype)
        cell.attrs["MATLAB_class"] = np.bytes_("cell")
        file["s/data"], file["s/ir"], file["s/jc"] = [1.0, 2], [0, 1], [0, 1]
        file["s"].attrs["MATLAB_sparse"] = 2
        file["t"] = np.ones((1, 6), "u4")
        file["t"].attrs.update({"MATLAB_class": np.bytes_("table"), "MATLAB_object_decode": 3})
    assert "c is a MATLAB cell array" in reader.error(path)
    assert "s is a sparse MATLAB matrix" in reader.error(path, dataset="s")
    assert "t is a MATLAB object" in reader.error(path, dataset="t")
