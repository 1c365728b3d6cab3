"""NPZ, against NumPy, and the rules of --dataset."""

import zipfile

import numpy as np
import pytest
import scipy.sparse

from formats.compare import assert_arrays, extremes

X = np.arange(12.0).reshape(4, 3) / 7


@pytest.fixture(params=[np.savez, np.savez_compressed])
def save(request, tmp_path):
    def write(**arrays):
        request.param(tmp_path / "t.npz", **arrays)
        return tmp_path / "t.npz"

    return write


@pytest.mark.parametrize("array", [X, np.asfortranarray(X), X.astype(">f4"), (X * 7).astype("u1")])
def test_one_array(reader, save, array):
    dump = reader(save(anything=array))
    assert (dump.format, dump.matrix(), dump.notices) == ("npz", array.tolist(), "")


def test_an_array_on_its_own_has_no_names(reader, save):
    assert reader(save(time=X)).names == ["", "", ""]
    assert reader(save(time=X[:, 0])).names == [""]


def test_the_only_matrix_is_chosen_with_a_notice(reader, save):
    dump = reader(save(labels=np.arange(4), names=np.array(["a", "b"]), data=X))
    assert dump.matrix() == X.tolist()
    assert "holds 3 datasets; reading data (see --dataset)" in dump.notices


def test_x_is_chosen_among_matrices(reader, save):
    assert reader(save(other=X + 1, X=X)).matrix() == X.tolist()


def test_vectors_of_one_length_are_columns(reader, save):
    columns = extremes(3000)
    assert_arrays(reader(save(**columns), memory="2M"), columns)


def test_long_columns_are_chosen_over_a_small_matrix(reader, save):
    columns = {"a": np.arange(500.0), "b": np.ones(500)}
    dump = reader(save(calibration=np.eye(8), gain=[2.0], **columns))
    assert_arrays(dump, columns)
    assert "holds 4 datasets; reading the 2 that have 500 rows" in dump.notices


def test_a_narrow_matrix_joins_columns_of_its_length(reader, save):
    columns = {"heat": X[:, 0], "rain": X[:, 1], "wind": X[:, :2]}
    assert_arrays(reader(save(**columns)), columns)


@pytest.mark.parametrize(
    "arrays",
    [
        {"calibration": np.eye(8), "signal": np.ones(500)},
        {"wind": np.ones((50, 2)), "heat": np.ones(50)},
        {"points": np.ones((100, 3)), "loss": np.ones(900), "gain": np.ones(900)},
        {"calibration": np.eye(8), "a": np.ones(500), "b": np.ones(400)},
    ],
)
def test_a_matrix_and_vectors_may_need_a_choice(reader, save, arrays):
    assert "choose with --dataset among" in reader.error(save(**arrays))


@pytest.mark.parametrize(
    "arrays",
    [
        {"X": X, "a": np.ones(90), "b": np.ones(90)},
        {"data": X, "y_true": np.ones(4), "ids": np.ones(4), "mean": np.ones(3)},
        {"flux": np.ones((4, 90)), "wavelength": np.ones(90), "redshift": np.ones(4)},
    ],
)
def test_vectors_that_describe_a_matrix_do_not_compete(reader, save, arrays):
    assert reader(save(**arrays)).matrix() == next(iter(arrays.values())).tolist()


def test_several_matrices_need_a_choice(reader, save):
    path = save(train=X, test=X[:2] + 1, y=np.arange(4))
    assert "choose with --dataset among train (4 x 3), test (2 x 3), y (4 x 1)" in reader.error(
        path
    )
    assert "has no dataset 'z'; it holds train (4 x 3)" in reader.error(path, dataset="z")
    assert "train has 4 rows and test has 2" in reader.error(path, dataset="train,test")
    assert reader(path, dataset="test").matrix() == (X[:2] + 1).tolist()
    assert_arrays(reader(path, dataset="y, train"), {"y": np.arange(4), "train": X})


def test_labels_do_not_pass_for_a_table_that_cannot_be_read(reader, save):
    path = save(objects=np.array([[1, "a"]] * 4, object), y=np.arange(4))
    assert f"{path} (array objects) holds values of type" in reader.error(path)
    assert f"{path} (array objects) holds values of type" in reader.error(path, dataset="objects")


def test_damage(reader, save):
    path = save(X=np.random.default_rng(0).random((5000, 4)))
    data = bytearray(path.read_bytes())
    path.write_bytes(data[:-200])
    assert f"cannot read {path} as an NPZ file: its directory is missing" in reader.error(path)
    data[-2000] ^= 1
    path.write_bytes(data)
    assert f"cannot read {path} (array X) as an NPZ file" in reader.error(path)


@pytest.mark.parametrize("part", [X[3, 0].tobytes(), b"descr"])
def test_a_damaged_column_is_not_taken_for_a_choice(reader, tmp_path, part):
    path = tmp_path / "t.npz"
    np.savez(path, a=X[:, 0], b=X[:, 1])
    path.write_bytes(path.read_bytes().replace(part, bytes(len(part)), 1))
    assert f"cannot read {path} (array a) as an NPZ file: CRC error" in reader.error(path)


@pytest.mark.parametrize(
    ("member", "kind"),
    [("t.csv", "holds no NumPy arrays"), ("xl/workbook.xml", "an Excel workbook")],
)
def test_another_kind_of_zip(reader, tmp_path, member, kind):
    with zipfile.ZipFile(tmp_path / "t", "w") as archive:
        archive.writestr(member, "<a/>")
    assert kind in reader.error(tmp_path / "t")


@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "bsr", "dia"])
@pytest.mark.parametrize("kind", [scipy.sparse.coo_matrix, scipy.sparse.coo_array])
def test_a_sparse_matrix_is_refused(reader, tmp_path, kind, layout):
    scipy.sparse.save_npz(tmp_path / "t.npz", kind(X).asformat(layout))
    assert "t.npz is a sparse matrix; " in reader.error(tmp_path / "t.npz")


@pytest.mark.parametrize(
    "table", [np.zeros((4, 2, 2)), scipy.sparse.csr_matrix(X), np.zeros(4, "f8,f8"), X + 1j]
)
def test_no_other_matrix_passes_for_a_table_that_cannot_be_read(reader, save, table):
    assert "(array X)" in reader.error(save(X=table, y=np.eye(4)))
    assert "choose with --dataset among cases, y" in reader.error(save(cases=table, y=np.eye(4)))


def test_real_file(reader, shared_data):
    path = shared_data / "outlier" / "cover.npz"
    dump = reader(path, quiet=True)
    assert (dump.rows, len(dump.names)) == np.load(path)["X"].shape
