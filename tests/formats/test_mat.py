"""MAT files from before version 7.3, against SciPy."""

import gzip

import numpy as np
import pytest
import scipy.io
import scipy.sparse

from formats.compare import assert_arrays, extremes

X = np.random.default_rng(0).normal(size=(9000, 7))
VERSIONS = {"4": {"format": "4"}, "6": {}, "7": {"do_compression": True}}


@pytest.fixture
def save(tmp_path):
    def write(variables, version="7"):
        scipy.io.savemat(tmp_path / "t.mat", variables, **VERSIONS[version])
        return tmp_path / "t.mat"

    return write


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("memory", ["1M", "64M"])
def test_x_beside_its_labels(reader, save, version, memory):
    dump = reader(save({"y": X[:, :1] * 2, "X": X, "note": "text"}, version), memory=memory)
    assert (dump.format, dump.names, dump.matrix()) == ("mat", [""] * 7, X.tolist())


@pytest.mark.parametrize("version", ["6", "7"])
@pytest.mark.parametrize("shape", ["row", "column"])
def test_vectors_of_every_class_are_columns(reader, save, version, shape):
    columns = extremes(3000)
    del columns["float16"]
    vectors = {name: v[None] if shape == "row" else v[:, None] for name, v in columns.items()}
    dump = reader(save(vectors | {"rate": 50.0, "note": "text"}, version), memory="4M")
    assert_arrays(dump, columns)
    assert dump.types == list(columns)


def test_choosing(reader, save):
    path = save({"train": X[:4], "test": X[:2], "y": np.arange(4)})
    assert "among train (4 x 7), test (2 x 7), y (4 x 1)" in reader.error(path)
    assert_arrays(reader(path, dataset="train,y"), {"train": X[:4], "y": np.arange(4)})
    assert "holds no table, only n (1 x 1), s (MATLAB text)" in reader.error(
        save({"n": 1, "s": "a"})
    )
    assert reader(save({"X": X[:1]})).matrix() == X[:1].tolist()


@pytest.mark.parametrize(
    ("variable", "kind"),
    [
        (scipy.sparse.csc_matrix(X[:4]), "a sparse MATLAB matrix"),
        ({"field": X[:4]}, "a MATLAB struct"),
        (np.array([X[:4], "a"], object), "a MATLAB cell array"),
        (X[:4] + 1j, "a complex MATLAB matrix"),
        (np.ones((4, 3, 2)), "a MATLAB array of more than two axes"),
    ],
)
def test_what_is_not_read_is_named(reader, save, variable, kind):
    assert f"t.mat: cases is {kind}; " in reader.error(save({"cases": variable, "y": X[:4, 0]}))
    assert f"cases ({kind})" in reader.error(save({"cases": variable, "other": X[:4]}))


def test_compressed_on_standard_input(reader, save):
    assert reader("-", stdin=gzip.compress(save({"a": X}).read_bytes())).matrix() == X.tolist()


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("memory", ["1M", "64M"])
@pytest.mark.parametrize("lost", [1, 9, 100, 300_000])
def test_a_file_that_is_cut_short(reader, save, version, memory, lost):
    path = save({"y": X[:, :1], "X": X}, version)
    path.write_bytes(path.read_bytes()[:-lost])
    assert f"cannot read {path} as a MAT file" in reader.error(path, memory=memory, quiet=True)


@pytest.mark.parametrize("memory", ["1M", "64M"])
@pytest.mark.parametrize("place", [1000, 200_000, -50])
def test_damage_to_compressed_values(reader, save, memory, place):
    path = save({"X": X})
    data = bytearray(path.read_bytes())
    data[place] ^= 4
    path.write_bytes(data)
    assert f"cannot read {path} as a MAT file" in reader.error(path, memory=memory, quiet=True)


def test_real_files(reader, shared_data):
    paths = sorted((shared_data / "outlier" / "odds").glob("*.mat"))
    assert paths
    for path in paths:
        assert np.array_equal(reader(path).matrix(), scipy.io.loadmat(path)["X"]), path
