"""ARFF, against SciPy and Weka's description of the format."""

import numpy as np
import pytest
import scipy.io.arff

from formats.compare import assert_arrays

HEADER = """% Gauges, as read in May
@RELATION 'river gauges'

@attribute level NUMERIC
@ATTRIBUTE\t'flow rate'\treal [0, 99] % a range, as KEEL writes
@attribute kind{ 'dry, mostly' ,wet}
@attribute note string
@attribute seen date "yyyy-MM-dd HH:mm"
@data
"""


def test_against_scipy(reader, save):
    values = np.random.default_rng(0).normal(size=(5000, 2))
    rows = [f"{a!r},{b if b < 1 else '?'},{int(9 * a)},{int(b > 0)}" for a, b in values.tolist()]
    kinds = {"a": "numeric", "b": "real", "n": "integer", "class": "{0,1}"}
    header = [f"@attribute {name} {kind}" for name, kind in kinds.items()]
    path = save("\n".join(["@relation t", *header, "@data", *rows]))
    data, _ = scipy.io.arff.loadarff(path)
    dump = reader(path, memory="1M")
    assert dump.format == "arff"
    assert_arrays(dump, {name: data[name] for name in kinds})


@pytest.mark.parametrize(
    "rows",
    [
        "1.5,2,'dry, mostly','it\\'s 5%','2020-05-01 10:00'\n0,?,wet,'?',?\n",
        '% first\n1.5 , 2 , "dry, mostly", "it\'s 5%", "2020-05-01 10:00", {3}\n\n0,,wet,"?",? % x',
        "1.5\t2  'dry, mostly' 'it\\'s 5\\%' '2020-05-01 10:00'\n0 ? wet '?' ? {2}\n",
        "{0 1.5, 1 2, 3 \"it's 5%\", 4 '2020-05-01 10:00'}\n{1 ?,2 wet,3 '?'}, {2}\n",
    ],
)
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_each_way_to_write_a_row(reader, save, rows, end):
    dump = reader(save((HEADER + rows).replace("\n", end)))
    assert dump.names == ["level", "flow rate", "kind", "note", "seen"]
    assert (dump.numbers("level"), dump.numbers("flow rate")) == ([1.5, 0], [2, None])
    assert dump.texts("kind") == ["dry, mostly", "wet"]
    assert dump.texts("note") == ["it's 5%", "?"]
    assert dump.texts("seen") == ["2020-05-01 10:00", ""]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("lines", [0, 100, 194, 195, 1000])
def test_long_comments_at_the_top(reader, save, lines, encoding):
    text = "% A line, of history\n" * lines + "@relation t\n@attribute größe real\n@data\n1\n2\n"
    assert reader(save(text, encoding)).numbers("größe") == [1, 2]


def test_a_relational_attribute_is_one_column_that_is_left_out(reader, save):
    header = (
        "@relation t\n@attribute bag relational\n@attribute f real\n@end bag\n@attribute x real\n"
    )
    dump = reader(save(header + "@data\n'1\\n2',7\n"))
    assert (dump.names, dump.types, dump.numbers("x")) == (["bag", "x"], ["other", "float64"], [7])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (HEADER + "1,2,wet,a\n", "line 10: the row has 4 values, but the header has 5 attributes"),
        (HEADER + "1,5,2,wet,a,?\n", "line 10: the row has 6 values"),
        (HEADER + "1,2,wet,'a,?\n", "line 10: a quote is not closed"),
        (HEADER + "1,high,wet,a,?\n", "line 10, column 1: word high"),
        (HEADER + "{5 1}\n", "line 10: '5' is not the number of an attribute, from 0 to 4"),
        (HEADER + "{0 1, 1 2\n", "line 10: the sparse row ends without its closing brace"),
        (HEADER.replace("@data\n", ""), "the ARFF header ends without @data"),
        (HEADER.replace("@data", "1,2"), "line 9: expected ARFF's @attribute or @data"),
        (HEADER.replace("level", "water level"), "line 4: 'water level NUMERIC' is not an"),
        ("@relation t\n@data\n", "has no columns"),
    ],
    ids=lambda value: value[-20:],
)
def test_faults(reader, save, text, cause):
    assert cause in reader.error(save(text))
