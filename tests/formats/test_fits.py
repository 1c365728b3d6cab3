"""FITS tables, against astropy."""

import gzip

import numpy as np
import pytest

from formats.compare import assert_arrays, assert_table, extremes

fits = pytest.importorskip("astropy.io.fits")
Table = pytest.importorskip("astropy.table").Table


@pytest.fixture
def path(tmp_path):
    return tmp_path / "stars[1].dat"  # cfitsio would take the brackets for an extension


def save(path, *columns, kind=fits.BinTableHDU):
    kind.from_columns(columns).writeto(path)
    return path


def test_every_type(reader, path):
    columns = extremes(3000)
    del columns["float16"], columns["int8"]
    columns["v"] = np.arange(18000, dtype="f4").reshape(-1, 2, 3)
    columns["name"] = np.array(["M 31", "", "NGC 224"] * 1000)
    columns["bands"] = np.array([["g", "rp"], ["bp", ""], ["i", "z"]] * 1000)
    Table(columns).write(path, format="fits")
    dump = reader(path, memory="1M")
    assert_arrays(dump, columns)
    assert dump.types[:10] == list(columns)[:10]


def test_nulls_and_scaling(reader, path):
    save(
        path,
        fits.Column("byte", "B", null=255, array=[255, 1]),
        fits.Column("id", "K", null=2**62 + 1, array=[2**62, 2**62 + 1]),
        fits.Column("plain", "J", array=[1234554321, -1]),
        fits.Column("scaled", "2I", null=-99, array=[[3, -99], [-5, 0]]),
        fits.Column("signed", "B", array=[0, 255]),
        fits.Column("float", "E", array=[0.5, np.nan]),
    )
    for key, value in {"TSCAL4": 0.1, "TZERO4": 20, "TZERO5": -128, "TSCAL6": 3}.items():
        fits.setval(path, key, value=value, ext=1)
    dump = reader(path)
    assert dump.matrix() == [
        [None, 2.0**62, 1234554321, 3 * 0.1 + 20, None, -128, 1.5],
        [1, None, -1, -5 * 0.1 + 20, 20, 127, None],
    ]
    assert dump.texts("id") == [str(2**62), ""]


def test_bits_and_undefined_logicals(reader, path):
    bits = np.random.default_rng(0).random((2, 11)) < 0.5
    save(path, fits.Column("x", "11X", array=bits), fits.Column("l", "L", array=[True, False]))
    data = bytearray(path.read_bytes())
    data[2 * 2880 + 5] = 0
    path.write_bytes(data)
    assert_arrays(reader(path), {"x": bits, "l": np.ma.MaskedArray([True, False], [0, 1])})


def test_columns_without_values_are_stepped_over(reader, path):
    ragged = np.array([np.arange(2), np.arange(3)], object)
    save(
        path,
        fits.Column("p", "PJ()", array=ragged),
        fits.Column("q", "QD()", array=ragged),
        fits.Column("c", "2M", array=np.ones((2, 2), complex)),
        fits.Column("x", "D", array=[1.5, 2.5]),
    )
    dump = reader(path)
    assert (dump.types, dump.numbers("x")) == (["other"] * 3 + ["float64"], [1.5, 2.5])


def test_an_ascii_table(reader, path):
    save(
        path,
        fits.Column("name", "A5", array=["a b", "c"]),
        fits.Column("id", "I19", array=[6636090334814214529, -99], null="-99"),
        fits.Column("x", "D25.17", array=[1 / 3, -2e-30]),
        kind=fits.TableHDU,
    )
    ids = np.ma.masked_equal([6636090334814214529, -99], -99)
    assert_arrays(reader(path), {"name": ["a b", "c"], "id": ids, "x": [1 / 3, -2e-30]})
    path.write_bytes(path.read_bytes().replace(b"3.3333", b"3.x333"))
    assert "row 0, column x: '3.x333" in reader.error(path)


def test_choosing(reader, path):
    first, second = (fits.BinTableHDU(Table({"x": x})) for x in ([1, 2], [3]))
    second.name = "STARS"
    fits.HDUList([fits.PrimaryHDU(np.ones((2, 2))), first, fits.ImageHDU(), second]).writeto(path)
    assert "choose with --dataset among 1 (2 x 1), 3 or STARS (1 x 1)" in reader.error(path)
    assert reader(path, dataset=1).matrix() == [[1], [2]]
    assert reader(path, dataset="stars").matrix() == [[3]]


def test_an_image_is_no_table(reader, path):
    fits.writeto(path, np.ones((2, 2)))
    assert f"{path} holds no table" in reader.error(path)


def test_gzip(reader, path):
    save(path, fits.Column("x", "D", array=[1.5, 2.5]))
    path.write_bytes(gzip.compress(path.read_bytes()))
    assert reader(path).matrix() == [[1.5], [2.5]]


@pytest.mark.parametrize(
    ("size", "cause"), [(100, "cut short"), (3000, "cut short"), (6560, "100 of its 1000 rows")]
)
def test_a_file_that_is_cut_short(reader, path, size, cause):
    save(path, fits.Column("x", "D", array=np.arange(1000)))
    path.write_bytes(path.read_bytes()[:size])
    message = reader.error(path)
    assert f"cannot read {path} as a FITS file" in message
    assert cause in message


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["RRLyrae.fit", "abell-all.fits", "zall-pix-iron_10rows.fits"])
def test_real_files(reader, shared_data, name):
    path = shared_data / "astro" / name
    assert_table(reader(path), Table.read(path))


@pytest.mark.parametrize("kind", ["u1", "u2", "u4", "u8"])
@pytest.mark.parametrize("fill", ["default", "zero", "highest"])
def test_masked_unsigned_columns_of_astropy(reader, path, kind, fill):
    top = int(np.iinfo(kind).max)
    values = np.array([1, 5, top // 2, top // 2 + 1, top - 1], kind)
    column = np.ma.MaskedArray(values, values == 5)
    if fill != "default":
        # astropy cannot read back a null of 2**63 or more.
        column.fill_value = np.array(0 if fill == "zero" else min(top, 2**63 - 2), kind)
    table = Table({"u": column})
    table.write(path, format="fits")
    assert_table(reader(path), table)


@pytest.mark.parametrize(
    ("null", "expected"), [(-32768, [None, 32767, 65535]), (32767, [0, 32767, None])]
)
def test_the_standard_null_of_an_unsigned_column_is_a_stored_value(reader, path, null, expected):
    save(path, fits.Column("u", "I", bzero=32768, array=np.array([0, 32767, 65535], "u2")))
    fits.setval(path, "TNULL1", value=null, ext=1)
    assert reader(path).numbers("u") == expected


def test_null_strings_and_nameless_columns(reader, path):
    save(path, fits.Column("s", "A4", null="none", array=["a", "none"]), kind=fits.TableHDU)
    path.write_bytes(path.read_bytes().replace(b"TTYPE1  =", b"COMMENT  "))
    assert reader(path).texts("col1") == ["a", ""]
