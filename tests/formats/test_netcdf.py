"""netCDF's conventions, against the netCDF4 package."""

import numpy as np
import pytest

from formats.compare import assert_arrays

netCDF4 = pytest.importorskip("netCDF4")
h5py = pytest.importorskip("h5py")


@pytest.fixture
def file(tmp_path):
    """Has the bare dimension obs, of 6."""
    file = netCDF4.Dataset(tmp_path / "t.nc", "w")
    file.createDimension("obs", 6)
    return file


def add(file, name, kind, values, axes=("obs",), fill=None, **attributes):
    """The values are stored as they are, from the first row on."""
    variable = file.createVariable(name, kind, axes, fill_value=fill)
    variable.setncatts(attributes)
    variable.set_auto_maskandscale(False)
    variable[: len(values)] = np.array(values, kind)


def close(file):
    path = file.filepath()
    file.close()
    return path


def assert_as_netcdf4(reader, file):
    path = close(file)
    with netCDF4.Dataset(path) as saved:
        assert_arrays(reader(path), {name: saved[name][:] for name in sorted(saved.variables)})


def test_default_fill_values(reader, file):
    for kind in ["i2", "u2", "i4", "u4", "i8", "u8", "f4", "f8"]:
        add(file, kind, kind, [0, 1, 2])
        add(file, f"own_{kind}", kind, [7, 1, netCDF4.default_fillvals[kind]], fill=7)
        add(file, f"unfilled_{kind}", kind, [netCDF4.default_fillvals[kind]] + [1] * 5, fill=False)
    assert_as_netcdf4(reader, file)


def test_bytes_have_no_default_fill_value(reader, file):
    add(file, "a", "i1", [-127] * 6)
    add(file, "b", "u1", [255] * 6)
    assert reader(close(file)).matrix() == [[-127, 255]] * 6


def test_missing_values_and_ranges(reader, file):
    values = [-9999, -1, 0, 50, 100, 101]
    for kind in ["i2", "i8", "f4"]:
        number = np.dtype(kind).type
        add(file, f"one_{kind}", kind, values, fill=50, missing_value=number(-9999))
        add(file, f"two_{kind}", kind, values, missing_value=np.array([-1, 101], kind))
        add(file, f"range_{kind}", kind, values, valid_range=np.array([0, 100], kind))
        add(file, f"min_{kind}", kind, values, valid_min=number(0))
        add(file, f"max_{kind}", kind, values, valid_max=number(100))
    packing = {"scale_factor": 0.25, "add_offset": 1000.0, "missing_value": np.int16(0)}
    add(file, "packed", "i2", values, valid_range=np.array([-1, 100], "i2"), **packing)
    assert_as_netcdf4(reader, file)


def test_unsigned(reader, file):
    values = [0, 127, -128, -3, -2, -1]
    add(file, "byte", "i1", values, fill=-1, _Unsigned="true")
    add(file, "packed", "i2", values, fill=-1, _Unsigned="true", scale_factor=0.5)
    add(file, "range", "i2", values, fill=-1, _Unsigned="true", valid_range=np.int16([1, -3]))
    assert_as_netcdf4(reader, file)


@pytest.mark.parametrize(
    ("kind", "values", "attributes", "expected"),
    [
        ("u1", [0, 241, 255], {"missing_value": -9999}, [0, 241, 255]),
        ("i2", [0, 1, 32767], {"missing_value": [0.5, 1e38]}, [0, 1, 32767]),
        ("f4", [1e38, -999.9, 1], {"missing_value": [1e38, -999.9]}, [None, None, 1]),
        ("f4", [0.1, 0.5], {"valid_max": 0.1}, [float(np.float32(0.1)), None]),
        (">i4", [1, 256], {"missing_value": 1}, [None, 256]),
        ("i1", [1, -56, -1], {"valid_range": np.int16([0, 200])}, [1, 200, None]),
        ("u1", [1, 255, 254], {"_Unsigned": "false", "missing_value": -2}, [1, -1, None]),
        (
            "i2",
            [-2, 4, 9],
            {"scale_factor": 0.5, "add_offset": 100.0, "valid_range": [99.0, 102.0]},
            [99, 102, None],
        ),
        ("i2", [-32767, 1], {}, [-32767, 1]),
    ],
)
def test_attributes_of_another_type_in_plain_hdf5(
    reader, tmp_path, kind, values, attributes, expected
):
    with h5py.File(tmp_path / "t", "w") as file:
        file.create_dataset("v", data=np.array(values, kind)).attrs.update(attributes)
    assert reader(tmp_path / "t").numbers("") == expected


def test_coordinates_bounds_and_strings(reader, file):
    file.createDimension("ends", 2)
    file.createDimension("letters", 3)
    add(file, "obs", "f8", range(6), bounds="obs_bnds")
    add(file, "obs_bnds", "f8", np.ones((6, 2)), ("obs", "ends"))
    add(file, "site", "S1", [list("abc"), ["d", "", ""]] * 3, ("obs", "letters"))
    add(file, "x", "f8", [1, 2, 3, 4, 5, 6])
    dump = reader(close(file))
    assert_arrays(dump, {"obs": np.arange(6.0), "site": ["abc", "d"] * 3, "x": np.arange(1.0, 7)})
    assert dump.indexes == ["obs"]


@pytest.mark.parametrize("units", ["days since 2020-01-01", "months since 2020-01", "seconds"])
def test_not_a_time_is_a_gap(reader, file, units):
    values = [0, 1, -(2**63), 3, 4, 5]
    add(file, "count", "i8", values, units="m")
    add(file, "seen", "i8", values, units=units)
    assert reader(close(file)).matrix()[2] == [-(2**63), None]


@pytest.mark.parametrize("coordinate", [0, 5, 40000])
def test_unwritten_last_records_are_gaps(reader, file, coordinate):
    file.createDimension("time", None)
    if coordinate:
        add(file, "time", "f8", range(coordinate), ("time",))
    add(file, "full", "f4", range(30000), ("time",))
    add(file, "packed", "i2", [1, 2, 3], ("time",), scale_factor=0.5)
    file.createVariable("never", "i4", ("time",))
    file.createVariable("site", str, ("time",))[0] = "first"
    assert_as_netcdf4(reader, file)


def test_two_unlimited_dimensions_stay_apart(reader, file):
    for name, length in [("a", 3), ("b", 5)]:
        file.createDimension(f"along_{name}", None)
        add(file, name, "f4", range(length), (f"along_{name}",))
    assert "among a (3 x 1), b (5 x 1)" in reader.error(close(file))


def test_a_series_at_one_grid_point(reader, file):
    for name in ["lat", "lon"]:
        file.createDimension(name, 1)
        add(file, name, "f4", [50], (name,))
    columns = {"heat": np.arange(6.0), "obs": np.arange(6.0), "rain": np.ones(6)}
    add(file, "obs", "f8", columns["obs"])
    for name in ["heat", "rain"]:
        add(file, name, "f8", columns[name].reshape(6, 1, 1), ("obs", "lat", "lon"))
    assert_arrays(reader(close(file)), columns)


def test_a_vector_variable_among_columns(reader, file):
    file.createDimension("part", 2)
    add(file, "part", "i4", [0, 1], ("part",))
    columns = {"heat": np.arange(6.0), "obs": np.arange(6.0), "rain": np.ones(6)}
    columns["wind"] = np.arange(12.0).reshape(6, 2)
    for name, values in columns.items():
        add(file, name, "f8", values, ("obs", "part")[: values.ndim])
    assert_arrays(reader(close(file)), columns)


@pytest.mark.parametrize(
    "calendar", ["standard", "proleptic_gregorian", "julian", "noleap", "all_leap", "360_day"]
)
def test_later_files_get_the_time_unit_of_the_first(farout, tmp_path, calendar):
    values = [0, 1, 2, 30, 400, 80000]
    units = [
        "seconds since 1970-01-01",
        "days since 2020-02-28",
        "hours since 1-1-1 00:00:0.0",
        "days since 1582-10-04",
        "minutes since 1900-03-01T06:30:15Z",
        "seconds since 1992-10-8 15:15:42.5 -06:00",
    ]
    parts = [{"units": unit, "calendar": calendar} for unit in units]
    dates = np.concatenate([netCDF4.num2date(values, unit, calendar) for unit in units])
    expected = netCDF4.date2num(dates, units[0], calendar)
    assert joined(farout, tmp_path, values, parts) == expected.tolist()


def joined(farout, folder, values, parts):
    """The one column of a table whose files have these attributes."""
    for number, attributes in enumerate(parts):
        with netCDF4.Dataset(folder / f"{number}.nc", "w") as file:
            file.createDimension("obs", len(values))
            add(file, "t", "i4", values, **attributes)
    rows = farout("detect", *sorted(folder.glob("*.nc")), "--emit", "all").stdout.splitlines()
    return [float(row.split(",")[0]) for row in rows[1:]]


@pytest.mark.parametrize(("marks", "factor"), [({}, 1), ({"dtype": "timedelta64[ns]"}, 24)])
def test_only_the_durations_of_xarray_are_converted(farout, tmp_path, marks, factor):
    parts = [{"units": unit} | marks for unit in ["hours", "days"]]
    assert joined(farout, tmp_path, [0, 1, 2], parts) == [0, 1, 2, 0, factor, 2 * factor]


@pytest.mark.parametrize("kind", ["CLASSIC", "64BIT_OFFSET", "64BIT_DATA"])
def test_classic_files_are_refused_by_name(reader, tmp_path, kind):
    file = netCDF4.Dataset(tmp_path / "t", "w", format=f"NETCDF3_{kind}")
    file.createDimension("obs", 6)
    add(file, "x", "f8", range(6))
    assert "is a classic netCDF file; convert it with nccopy" in reader.error(close(file))
