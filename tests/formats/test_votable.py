"""VOTable, against astropy."""

import base64
import struct

import numpy as np
import pytest

from formats.compare import assert_table, extremes

FIELDS = '<FIELD name="a" datatype="int"/><FIELD name="s" datatype="char" arraysize="*"/>'
ROWS = "<TABLEDATA>\n<TR><TD>1</TD><TD>é</TD></TR>\n<TR><TD>2</TD><TD/></TR>\n</TABLEDATA>"


def table(fields=FIELDS, data=ROWS, name="t"):
    return f'<TABLE name="{name}">{fields}<DATA>{data}</DATA></TABLE>'


def document(*tables):
    return f'<?xml version="1.0"?>\n<VOTABLE><RESOURCE>{"".join(tables)}</RESOURCE></VOTABLE>\n'


def binary(*rows, element="BINARY"):
    text = "\n".join(base64.b64encode(row).decode() for row in rows)
    return f'<{element}><STREAM encoding="base64">{text}</STREAM></{element}>'


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("serialization", ["tabledata", "binary", "binary2"])
def test_every_type(reader, tmp_path, serialization):
    tables = pytest.importorskip("astropy.table")
    kinds = ["bool", "uint8", "int16", "int32", "int64", "float32", "float64"]
    columns = {name: values for name, values in extremes(1500).items() if name in kinds}
    if serialization != "binary":
        gaps = np.arange(1500) % 7 == 5
        columns = {name: np.ma.MaskedArray(values, gaps) for name, values in columns.items()}
    columns["v"] = np.arange(9000, dtype="f4").reshape(-1, 2, 3) / 7
    columns["bits"] = np.random.default_rng(0).random((1500, 11)) < 0.5
    columns["bytes"] = np.array([b"a<b&c", b"", b"007"] * 500)
    columns["wide"] = np.array(["β Ori", "星", "x"] * 500)
    columns["varying"] = np.array(["one", "three", ""] * 500, object)
    source = tables.Table(columns)
    source.write(tmp_path / "t", format="votable", tabledata_format=serialization)
    dump = reader(tmp_path / "t", memory="1M")
    assert (dump.format, dump.types[:7]) == ("votable", kinds)
    assert_table(dump, source)


def test_null_values_hexadecimal_and_booleans(reader, save):
    fields = (
        '<PARAM name="p" datatype="int" value="1"><VALUES null="1"/></PARAM>'
        f'<FIELD ID="id" datatype="long"><VALUES null="{2**62}"/></FIELD>'
        '<FIELD name="n" datatype="short"><VALUES null="0x8000"/></FIELD>'
        '<FIELD name="ragged" datatype="float" arraysize="*"/>'
        '<FIELD name="b" datatype="boolean" arraysize="2"/>'
    )
    cells = [[2**62, "0xff", "1 2", "T f"], [2**62 + 1, -32768, "", "? true"]]
    rows = "".join("<TR>" + "".join(f"<TD>{c}</TD>" for c in row) + "</TR>" for row in cells)
    records = [
        struct.pack(">qhi2f2s", 2**62, 255, 2, 1, 2, b"Tf"),
        struct.pack(">qhi2s", 2**62 + 1, -32768, 0, b"?1"),
    ]
    for data in [f"<TABLEDATA>{rows}</TABLEDATA>", binary(*records)]:
        dump = reader(save(document(table(fields, data))))
        assert dump.texts("id") == ["", str(2**62 + 1)]
        assert (dump.numbers("n"), dump.type("ragged")) == ([255, None], "other")
        assert (dump.numbers("b[0]"), dump.numbers("b[1]")) == ([1, None], [0, 1])


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (document(table()), "utf-16"),
        ("\n " + document(table()), "utf-8-sig"),
        (document(table()).replace('"1.0"', '"1.0" encoding="ISO-8859-1"'), "latin-1"),
        (
            document(table()).replace("<", "<v:").replace("<v:/", "</v:").replace("v:?", "?"),
            "utf-8",
        ),
        (document("<TABLE/>", table()).replace("é", "<![CDATA[é]]>"), "utf-8"),
    ],
)
def test_other_ways_to_write_the_xml(reader, save, text, encoding):
    dump = reader(save(text, encoding))
    assert (dump.numbers("a"), dump.texts("s")) == ([1, 2], ["é", ""])


def test_long_texts_end_a_batch_early(reader, save):
    rows = "".join(f"<TR><TD>{'x' * 9000}</TD><TD>{i}</TD></TR>" for i in range(200))
    fields = '<FIELD name="s" datatype="char" arraysize="*"/><FIELD name="a" datatype="int"/>'
    dump = reader(save(document(table(fields, f"<TABLEDATA>{rows}</TABLEDATA>"))), memory="1M")
    assert (dump.numbers("a"), set(dump.texts("s"))) == (list(range(200)), {"x" * 9000})


def test_choosing(reader, save):
    path = save(document(table(name="one"), table(data=ROWS.replace("1", "5"), name="two")))
    assert "choose with --dataset among 0 or one, 1 or two" in reader.error(path)
    assert "has no dataset 'three'; it holds 0 or one" in reader.error(path, dataset="three")
    assert reader(path, dataset="two").numbers("a") == [5, 2]
    assert reader(path, dataset=0).numbers("a") == [1, 2]


def test_a_table_that_the_service_cut_gives_a_notice(reader, save):
    path = save(document(table(), '<INFO name="QUERY_STATUS" value="OVERFLOW"/>'))
    assert "cut the table at its row limit" in reader(path).notices


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (document(table())[:-60], "line 4: the file is cut short, after 1 rows"),
        (document(table()).replace("<TD/>", ""), "line 4: row 1 has 1 cells, not 2"),
        (document(table()).replace("<TD/>", "<TD/><TD/>"), "line 4: row 1 has more than 2 cells"),
        (document(table()).replace(">2<", ">two<"), "line 4, column 0: word two"),
        (document(table()).replace("é", "a & b"), "line 3: the XML is malformed"),
        (document(table()).replace('"int"', '"big"'), "column a: 'big' is not a VOTable datatype"),
        (document(table()).replace('"int"', '"int" arraysize="2"'), "cell has 1 values, not 2"),
        (document(table(data=binary(struct.pack(">ii", 1, 5)))), "ends within row 0"),
        (document(table(data=binary(struct.pack(">ii", 1, -1)))), "row 0 is damaged"),
        (document(table(data=binary(b"ab").replace("YW", "Y!"))), "not valid base64"),
        (document(table(data='<BINARY><STREAM href="rows"/></BINARY>')), "file itself holds"),
        (document('<INFO name="QUERY_STATUS" value="ERROR"/>'), "query that made this file failed"),
        (document(), "holds no table"),
        ('<?xml version="1.0"?><html/>', "not a VOTable: it starts with <html>"),
        ('<!DOCTYPE VOTABLE [<!ENTITY a "b">]><VOTABLE/>', "declarations within a DOCTYPE"),
    ],
)
def test_faults(reader, save, text, cause):
    assert cause in reader.error(save(text))


@pytest.mark.filterwarnings("ignore")
def test_real_file(reader, shared_data):
    tables = pytest.importorskip("astropy.table")
    path = shared_data / "astro" / "kang2010.xml"
    assert_table(reader(path), tables.Table.read(path, use_names_over_ids=True))


@pytest.mark.parametrize(
    "owner",
    [
        '<PARAM name="p" datatype="int" value="1">{}</PARAM>',
        '<FIELD datatype="int" name="z">{}</FIELD>',
    ],
)
def test_values_that_refer_to_others(reader, save, owner):
    first = owner.format('<VALUES ID="domain" null="-999"/>')
    fields = (
        '<FIELD name="a" datatype="int"><VALUES ID="again" ref="domain"/></FIELD>'
        '<FIELD name="b" datatype="short"><VALUES ref="again"/></FIELD>'
        '<FIELD name="c" datatype="int"/>'
    )
    rows = [(1, 2, 3), (-999, -999, -999)]
    text = "".join("<TR>" + "".join(f"<TD>{c}</TD>" for c in row) + "</TR>" for row in rows)
    for data in [
        f"<TABLEDATA>{text}</TABLEDATA>",
        binary(*(struct.pack(">ihi", *r) for r in rows)),
    ]:
        dump = reader(save(document(f"<TABLE>{first}</TABLE>", table(fields, data))))
        assert dump.matrix() == [[1, 2, 3], [None, None, -999]]
    assert "VALUES refers to 'domain', which no earlier" in reader.error(
        save(document(table(fields, data)))
    )


def test_the_length_of_a_variable_array_counts_its_primitives(reader, save):
    fields = '<FIELD name="v" datatype="float" arraysize="2x*"/><FIELD name="x" datatype="int"/>'
    data = binary(struct.pack(">i4fi", 4, 1, 2, 3, 4, 7), struct.pack(">ii", 0, 8))
    assert reader(save(document(table(fields, data))), only=1).cells == [
        [None, [7, "7"]],
        [None, [8, "8"]],
    ]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("serialization", ["binary", "binary2"])
@pytest.mark.parametrize(
    ("datatype", "arraysize", "shape"),
    [("double", "2x*", (2,)), ("short", "2x3x5*", (3, 2)), ("int", "*", ()), ("bit", "*", ())],
)
def test_variable_arrays_of_astropy(reader, tmp_path, serialization, datatype, arraysize, shape):
    votable = pytest.importorskip("astropy.io.votable")
    file = votable.tree.VOTableFile()
    file.resources.append(votable.tree.Resource())
    written = votable.tree.TableElement(file)
    file.resources[0].tables.append(written)
    written.fields.append(
        votable.tree.Field(file, name="v", datatype=datatype, arraysize=arraysize)
    )
    written.fields.append(votable.tree.Field(file, name="x", datatype="double"))
    written.create_arrays(9)
    kind = {"double": "f8", "short": "i2", "int": "i4", "bit": "?"}[datatype]
    for row in range(9):
        written.array[row] = (np.ma.array(np.ones((1 + row % 4, *shape), kind), mask=False), row)
    file.to_xml(str(tmp_path / "t"), tabledata_format=serialization)
    assert reader(tmp_path / "t").numbers("x") == list(range(9))
