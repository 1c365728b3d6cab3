"""ECSV, against astropy."""

import numpy as np
import pytest

from formats.compare import assert_table, extremes

Table = pytest.importorskip("astropy.table").Table

SMALL = """# %ECSV 1.0
# ---
# datatype:
# - {name: a, datatype: int16}
# - {name: v, datatype: string, subtype: 'float64[2]'}
a v
1 [1.5,2]
2 [3,null]
"""


@pytest.fixture
def path(tmp_path):
    return tmp_path / "t"


@pytest.mark.parametrize("delimiter", [" ", ","])
def test_every_type(reader, path, delimiter):
    gaps = np.arange(3000) % 7 == 5
    columns = extremes(3000) | {"name": ["007", 'say "a, b"', "NA"] * 1000}
    del columns["float16"]
    table = Table({name: np.ma.MaskedArray(values, gaps) for name, values in columns.items()})
    table.write(path, format="ascii.ecsv", delimiter=delimiter)
    dump = reader(path, memory="4M")
    assert (dump.format, dump.types) == ("ecsv", [*list(columns)[:-1], "text"])
    assert_table(dump, table)


@pytest.mark.parametrize("method", ["null_value", "data_mask"])
def test_vectors_and_masks(reader, path, method):
    values = np.random.default_rng(0).normal(size=(2000, 2, 3)).astype("f4")
    ids = np.arange(4000).reshape(-1, 2) + 2**62
    gappy = np.ma.masked_greater(values[:, 0, 0], 1)
    table = Table({"x": gappy, "v": np.ma.masked_less(values, -1), "ids": ids, "y": ids[:, 0]})
    table.write(path, format="ascii.ecsv", serialize_method=method)
    assert_table(reader(path, memory="4M"), table)


def test_awkward_names_and_metadata(reader, path):
    names = [
        "δ²",
        "it's",
        "a: b",
        "x, y",
        "[3.6]",
        "2",
        "#n",
        "long " * 40 + "name",
        "é " * 60 + "z",
    ]
    table = Table({name: [i, 2.5] for i, name in enumerate(names)})
    table.meta = {"datatype": [{"name": "decoy"}], "note": "delimiter: ','\ndatatype:\n- a"}
    for i, column in enumerate(table.columns.values()):
        column.description = 'the star\'s {name: x}, "datatype: string" ' * i + "don't"
        if i % 2:
            column.meta = {"name": "decoy", "list": [{"datatype": "string"}, 2]}
    table.write(path, format="ascii.ecsv")
    assert_table(reader(path), table)


@pytest.mark.parametrize(
    "columns",
    [
        "# meta: {unit: &u !astropy.units.Unit {unit: m}, ? [1, 2] : 3, note: caf\xe9}\n"
        "# datatype:\n# - {name: !!str a, unit: *u, datatype: int8}\n"
        "# - datatype: float64\n#   name: >-\n#     b\n",
        '# datatype: [{name: a, datatype: int8},\n#   {"name": "b", datatype: float64}]\n',
        "# datatype:\n#   - name: a # first\n#     datatype: int8\n## remark\n"
        "#   -\n#     description: |\n#       name: c\n#     name: b\n#     datatype: float64\n",
    ],
)
def test_other_styles_of_yaml(reader, path, columns):
    text = f'# %ECSV 0.9\n# ---\n{columns}# delimiter: ","\na,b\n1,2.5\n# remark\n3,\n'
    path.write_text(text, "latin-1")
    dump = reader(path)
    assert (dump.names, dump.types) == (["a", "b"], ["int8", "float64"])
    assert dump.matrix() == [[1, 2.5], [3, None]]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("[3,null]", "[3]", "row 1, column v: '[3]' is not 2 values"),
        ("[3,null]", "[3,4,5]", "row 1, column v: '[3,4,5]' is not 2 values"),
        ("2 [", "two [", "line 8, column 0: word two"),
        ("2 [3,null]", "2", "line 8"),
        ("'float64[2]'}", "'float64[2]", "line 5: the YAML of the ECSV header is malformed"),
        ("# datatype:", "# meta: " + "[" * 100_000 + "\n# datatype:", "nested too deeply"),
        ("# datatype:", "# datatype: 3\n# meta:", "line 3: the YAML of the ECSV header is"),
        (", datatype: int16", "", "column 0 of the ECSV header lacks a name or a datatype"),
        ("a v\n", "a v w\n", "line 6: expected the names"),
        ("a v\n", "", "line 6: expected the names"),
        (SMALL[SMALL.index("a v") :], "", "expected the names"),
    ],
    ids=lambda value: value[:20],
)
def test_faults(reader, path, old, new, cause):
    path.write_text(SMALL.replace(old, new))
    assert cause in reader.error(path)


@pytest.mark.filterwarnings("ignore")
def test_real_file(reader, shared_data):
    path = shared_data / "astro" / "gaia.ecsv"
    assert_table(reader(path), Table.read(path))
