"""IPAC tables, against astropy."""

import numpy as np
import pytest

from formats.compare import assert_table

TABLE = """\\fixlen = T
\\ A comment
|  name|                  id|     x|   n|
|  char|                long|double|   i|
|      |                    |   mag|    |
|  null|                null|     -| -99|
   M 31  6636090334814214529    1.5    7 
   null                 null      -  -99 
    007                    3  -2e-3      
"""  # noqa: W291


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (TABLE, "utf-8"),
        (TABLE, "utf-8-sig"),
        (TABLE.replace("\n", "\r\n"), "utf-16"),
        (TABLE.replace("\n", "\r"), "utf-8"),
        ("\n\n".join(line.rstrip() for line in TABLE.splitlines()) + "\n", "utf-8"),
        (TABLE[TABLE.index("|") : -1], "utf-8"),
    ],
)
def test_declared_types_and_nulls(reader, save, text, encoding):
    dump = reader(save(text, encoding))
    assert (dump.format, dump.types) == ("ipac", ["text", "int64", "float64", "int64"])
    assert dump.texts("name") == ["M 31", "", "007"]
    assert dump.texts("id") == ["6636090334814214529", "", "3"]
    assert (dump.numbers("x"), dump.numbers("n")) == ([1.5, None, -0.002], [7, None, None])


def test_what_astropy_writes(reader, tmp_path):
    tables = pytest.importorskip("astropy.table")
    values = np.ma.masked_greater(np.random.default_rng(0).normal(size=(300, 300)), 1)
    table = tables.Table({f"c{i}": values[:, i] for i in range(300)})
    table.add_column(["β Ori", "Vega", "ζζζ"] * 100, 0, "name")
    table.write(tmp_path / "t", format="ascii.ipac")
    assert_table(reader(tmp_path / "t", memory="2M"), table)


def test_names_alone_and_dashes(reader, save):
    dump = reader(save("|--a--|--b--|\n  1.5   x y\n  -2    z\n"))
    assert (dump.numbers("a"), dump.texts("b")) == ([1.5, -2], ["x y", "z"])


def test_na_adds_marks(reader, save):
    assert reader(save(TABLE.replace("    1.5", "   lost")), na="lost").numbers("x")[0] is None


def test_a_value_under_a_bar_is_kept_whole(reader, save):
    assert reader(save("|  a|  b|\n|  d|  d|\n-1.5  2.25\n 1.25   3\n 1  -2.5 \n")).matrix() == [
        [-1.5, 2.25],
        [1.25, 3],
        [1, -2.5],
    ]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("    1.5    7", "  1.500001 7", "line 7: the value of column x runs past its bar"),
        ("    1.5", "   oops", "line 7, column 2: word oops"),
        ("    7", "  7.5", "line 7, column 3: word 7.5"),
        ("double|   i|", "double|blob|", "line 4: 'blob' is not an IPAC type"),
        ("double|   i|", "double|", "line 4: the header line has 3 columns, and the names 4"),
        ("e-3      \n", "", "line 9: the file ends within a row"),
        ("   M 31 ", "M 31\t", "line 7: the row has a tab"),
    ],
)
def test_faults(reader, save, old, new, cause):
    assert cause in reader.error(save(TABLE.replace(old, new)))


@pytest.mark.parametrize(
    "text",
    [
        "|a|b|\n|1|2|\n|3|4|\n",
        "\\N,1\n\\N,2\n3,4\n",
        "|a\n|1\n|2\n",
        "|a|b\n0|1|2\n1|3|4\n",
        "||1\n||2\n5|3|4\n",
        "|grade|x\n|c|1\n|d|2\n",
        "|a|b\n# a comment\n0|1|2\n",
        "|a|b|\n# a comment\n0|1|2|\n",
    ],
)
def test_delimited_text_is_not_taken_for_it(reader, save, text):
    assert reader(save(text)).format != "ipac"


@pytest.mark.filterwarnings("ignore")
def test_real_file(reader, shared_data):
    tables = pytest.importorskip("astropy.table")
    path = shared_data / "astro" / "2mass-m31-2412rows.tbl"
    assert_table(reader(path), tables.Table.read(path, format="ascii.ipac"))
