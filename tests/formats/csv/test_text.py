"""Delimited text as people and their tools save it."""

import gzip
import io
import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

CLEAN = "name,a,b\nZoë,1.5,2000.25\nBob,-2.25,1\nAl,3,1234567.5\n"
BODY = CLEAN.partition("\n")[2]
VALUES = [[1.5, 2000.25], [-2.25, 1], [3, 1234567.5]]


def quote_all(text):
    return re.sub(r"[^,\n]+", r'"\g<0>"', text)


def european(text):
    return text.replace(",", ";").replace(".", ",")


def zstd(data):
    return pa.compress(data, "zstd", asbytes=True)


VARIANTS = {
    "clean": lambda t: t,
    "semicolons": lambda t: t.replace(",", ";"),
    "tabs": lambda t: t.replace(",", "\t"),
    "pipes": lambda t: t.replace(",", " | "),
    "aligned": lambda t: "  " + t.replace(",", "   ").replace("\n", " \n "),
    "padding tabs": lambda t: t.replace(",", "\t").replace("\t-", "\t\t-"),
    "spaces after commas": lambda t: t.replace(",", ", "),
    "CRLF": lambda t: t.replace("\n", "\r\n"),
    "CR": lambda t: t.replace("\n", "\r"),
    "CR CR LF": lambda t: t.replace("\n", "\r\r\n"),
    "no last line end": lambda t: t.rstrip(),
    "DOS end mark": lambda t: t + "\x1a",
    "blank lines": lambda t: "\n" + t.replace("\n", "\n \n"),
    "bare delimiters": lambda t: t.replace("Bob", ",,\nBob") + ",,\n,,\n",
    "trailing delimiters": lambda t: t.replace("\n", ",\n"),
    "one trailing delimiter": lambda t: t.replace(",1\n", ",1,\n"),
    "quoted": quote_all,
    "BOM": lambda t: t.encode("utf-8-sig"),
    "UTF-16": lambda t: t.encode("utf-16"),
    "UTF-16 without a mark": lambda t: t.encode("utf-16-be"),
    "Latin-1": lambda t: t.encode("latin-1"),
    "decimal commas": european,
    "quoted decimal commas": lambda t: quote_all(t).replace(".", ","),
    "blanks and decimal commas": lambda t: european(t).replace(";", " "),
    "thousands commas": lambda t: t.replace("1234567.5", '"1,234,567.5"'),
    "thousands points": lambda t: european(t).replace("2000", "2.000"),
    "thousands spaces": lambda t: european(t).replace("1234567", "1\xa0234\u202f567"),
    "typographic minus": lambda t: t.replace("-", "\u2212"),
    "exponents": lambda t: t.replace("1.5", "+15E-1").replace("2000.25", "2.00025D+03"),
    "comments": lambda t: '# made, by, "me\n#\n' + t.replace("Bob", "# later,1\nBob") + "# end",
    "title": lambda t: "Survey of 2024\n" + t,
    "padded title": lambda t: (
        "Survey,,\nRows:,3,\n,,\n" + t if t == CLEAN else "Survey,,\n,,\n" + t
    ),
    "sep line": lambda t: "sep=:\n" + t.replace(",", ":"),
    "totals": lambda t: t + "Total,2.25,1236568.75\n\n",
    "gzip members": lambda t: gzip.compress(t.encode()[:20]) + gzip.compress(t.encode()[20:]),
    "zstd frames": lambda t: zstd(t.encode()[:20]) + zstd(t.encode()[20:]),
}


@pytest.mark.parametrize("text", [CLEAN, BODY], ids=["header", "no header"])
@pytest.mark.parametrize("variant", VARIANTS)
def test_an_ordinary_variant_reads_as_the_clean_file(read, write, variant, text):
    store = read(write(VARIANTS[variant](text)), "--id", 0)
    assert store.values.tolist() == VALUES
    assert store.ids == [["Zoë"], ["Bob"], ["Al"]]
    assert store.names == (["a", "b"] if text == CLEAN else ["1", "2"])


@pytest.mark.parametrize(
    "heading",
    [
        "name,a,b\n,kg,m\n",
        "name,a,b\n-,-,-\n",
        "name,a,b\n=========\n",
        "Who,Values,\nname,a,b\n",
        "# name,a,b\n",
        "#name,a,b\n",
        "Rows,3,\n\nname,a,b\n",
        ",a,b\n",
        '"a","b"\n',
    ],
)
def test_headers(read, write, heading):
    store = read(write(heading + BODY))
    assert (store.names, store.values.tolist(), list(store.rows)) == (["a", "b"], VALUES, [0, 1, 2])


@pytest.mark.parametrize("index", [True, False])
@pytest.mark.parametrize("header", [True, ["x", "y", "z"]])
def test_what_pandas_writes(read, write, index, header):
    values = np.random.default_rng(0).normal(size=(10, 3))
    store = read(write(pd.DataFrame(values).to_csv(index=index, header=header)))
    assert np.array_equal(store.values, values)


def test_a_first_row_of_numbers(read, write):
    years = write("land,2019,2020\nA,1,2\nB,3,4\n")
    assert read(years).names == ["2019", "2020"]
    assert len(read(years, "--header", "no").rows) == 3
    spectra = write("400,402,404,406,408,410,412\n5,3,4,1,1,2,3\n")
    assert "--header yes" in read(spectra).notices
    counting = write("0,1,2\n5,3,4\n7,7,7\n")
    assert "--header yes" in read(counting).notices
    assert len(read(counting).rows) == 3
    assert read(counting, "--header", "yes").values.tolist() == [[5, 3, 4], [7, 7, 7]]
    assert read(write("0\n0.1\n-1.5\n")).values.tolist() == [[0], [0.1], [-1.5]]


def test_gaps_and_truth_values(read, write):
    marks = ["", "NA", "nan", "-NaN", "null", "None", "?", "\\N", "#N/A", "n/a", "inf", "1e999"]
    lines = [f"{mark},1" for mark in [*marks, "-999", "unknown"]]
    path = write("\n".join(["a,b", "1,true", "2,FALSE", *lines, "3,True"]))
    store = read(path, "--max-missing", 1, "--na", "unknown", "--na", "-999.0")
    assert store.values.tolist() == [[1, 1], [2, 0], [3, 1]]
    assert list(store.rows) == [0, 1, 16]


def test_rows_that_start_like_comments(read, write):
    assert len(read(write("colour,a\nred,1\n#ff0000,2\n# note,5\nblue,3\n")).rows) == 3
    assert read(write("#ff0000,2\n#00ff00,3\n")).values.tolist() == [[2], [3]]


@pytest.mark.parametrize("count", [2, 30000])
def test_every_row_may_start_like_a_comment(read, write, count):
    text = "# orders\norder,sum\n" + "".join(f"#{index},{index}\n" for index in range(count))
    store = read(write(text), "--id", "order", "--na", "#1", "--memory", "1M")
    assert list(store.values[:, 0]) == list(range(count))
    assert store.ids[1] == ["#1"]


def test_numbers_are_correctly_rounded(read, write):
    random = np.random.default_rng(1)
    values = random.normal(size=3000) * 10.0 ** random.integers(-300, 300, 3000)
    cells = [f"{value:.{index % 25}e}" for index, value in enumerate(values)]
    cells += ["9007199254740993", "9007199254740993." + "0" * 900 + "1", "4.9e-324", ".5", "5."]
    assert read(write("\n".join(cells))).values[:, 0].tolist() == list(map(float, cells))


@pytest.fixture(scope="module")
def long_table():
    random = np.random.default_rng(2)
    frame = pd.DataFrame(random.normal(size=(20000, 3)), columns=["a", "b", "c"])
    pieces = ["plain", 'a "quote"', "two\nlines", "x,y", "# not,\n# a comment", "é" * 30, '""']
    frame.insert(1, "id", [f"{pieces[index % 7]}{index}" for index in range(len(frame))])
    return frame


@pytest.mark.parametrize(
    "encode", [str.encode, lambda t: t.encode("utf-16"), lambda t: zstd(t.encode())]
)
@pytest.mark.parametrize("more", [["--threads", 1], ["--threads", 4], ["--memory", "1M"]])
def test_records_survive_any_cut_into_chunks(read, write, long_table, encode, more):
    text = long_table.to_csv(index=False, lineterminator="\r\n")
    store = read(write(encode(text)), "--id", "id", *more)
    assert np.array_equal(store.values, long_table[["a", "b", "c"]])
    assert [row[0] for row in store.ids] == list(long_table["id"])


def test_standard_input(read):
    assert read("-", input=gzip.compress(CLEAN.encode())).values.tolist() == VALUES


@pytest.mark.parametrize("more", [["--threads", 4], ["--memory", "1M"]])
@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("1,oops,x", "line 150002, column b: 'oops' is not a number"),
        ("1,2", "line 150002 has 2 fields, but the table has 3 columns"),
        ("1,2,x,4", "line 150002 has 4 fields"),
        ('1,2,"x', "line 150002"),
    ],
)
def test_the_first_fault_far_down_is_named_by_line(refuse, write, line, message, more):
    rows = "1,2,x\n" * 150000
    assert message in refuse(write(f"a,b,c\n{rows}{line}\n{rows}1,oops,x\n"), *more)


def test_a_stray_word_matters_only_in_a_column_in_use(read, write):
    path = write("a,b\n" + "1,2\n" * 500 + "1,oops\n")
    assert read(path, "--exclude", "b").values.shape == (501, 1)
    assert read(path, "--id", "b").ids[-1] == ["oops"]


def test_a_column_of_codes_and_numbers_is_text(read, refuse, write):
    path = write("a,ticket\n" + "1,113803\n2,PC 17599\n3,373450\n" * 20)
    store = read(path)
    assert store.names == ["a"]
    assert "line 3, column ticket: 'PC 17599' is one of 20 words among 40" in store.notices
    rare = write("a,code\n" + "1,\n" * 900 + "1,17\n2,17AB\n3,4\n" * 10, "rare")
    assert read(rare, "--max-missing", 1).names == ["a"]
    assert "line 3, column ticket" in refuse(path, "--columns", "a,ticket")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a;b\n1,234;5\n2,500;6\n", "--decimal comma"),
        ("height\n1,5\n2,25\n", "--decimal comma"),
        ("a,b,c\n1,2\n3,4\n", "line 1 has 3 fields, but the rows below it have 2"),
        ("1,2\n3,4,5\n6,7,8\n", "line 1 has 2 fields"),
        ("oops,2,3\n4,5,6\n7,8,9\n", "line 1, column 0: 'oops'"),
        ("a,b\nx,oops\ny,2\nz,3\n", "line 2, column b: 'oops'"),
        ("a,b\nx,y\n", "no numeric column"),
        ("a,b\n", "no rows"),
        ("", "empty"),
        ('[{"a": 1}]', "is JSON"),
    ],
)
def test_doubtful_files_are_refused_with_the_cause(refuse, write, text, message):
    assert message in refuse(write(text))


def test_options_settle_the_doubt(read, write):
    path = write("a;b\n1,234;5\n2,500;6\n")
    assert read(path, "--decimal", "comma").values.tolist() == [[1.234, 5], [2.5, 6]]
    assert read(path, "--decimal", "point").values.tolist() == [[1234, 5], [2500, 6]]
    assert read(write("h\n1,5\n2,25\n"), "--decimal", "comma").values.tolist() == [[1.5], [2.25]]
    assert read(write("2 3 4\n1~2\n"), "--skip-lines", 1, "--delimiter", "~").values.size == 2


@pytest.mark.parametrize("line", ["{}\t\t\n", "{}\t\n", "\t{}\t\n"])
def test_decimal_commas_among_empty_tab_fields_are_not_delimiters(read, refuse, write, line):
    rows = "".join(line.format(cell) for cell in ["39,1", "40,25", "7,5"])
    expected = [[39.1], [40.25], [7.5]]
    assert read(write(line.format("mass") + rows)).values.tolist() == expected
    path = write(rows)
    assert "--delimiter tab or --delimiter comma" in refuse(path)
    assert read(path, "--delimiter", "tab").values.tolist() == expected
    assert read(path, "--decimal", "comma").values.tolist() == expected
    assert read(path, "--delimiter", "comma").values.tolist() == [[39, 1], [40, 25], [7, 5]]


@pytest.mark.parametrize("text", ["1,\t2\n3.5,\t4\n", "1,2\t\n3.5,4\t\n"])
def test_tabs_may_pad_comma_separated_numbers(read, write, text):
    assert read(write(text)).values.tolist() == [[1, 2], [3.5, 4]]


@pytest.mark.parametrize("separator", [",\t", ",\t\t", ", \t", "\t,\t", ";\t", ", "])
@pytest.mark.parametrize("header", [[], ["abc"]])
def test_padding_after_whole_numbers_is_no_delimiter(read, write, separator, header):
    text = "".join(separator.join(line) + "\n" for line in [*header, "123", "456"])
    assert read(write(text)).values.tolist() == [[1, 2, 3], [4, 5, 6]]


def test_files_are_joined_by_name(read, refuse, write):
    first = write("a,b\n1,2\n", "first")
    store = read(first, write("b,a\n4,3\n", "second"), write("5,6\n", "third"))
    assert store.values.tolist() == [[1, 2], [3, 4], [5, 6]]
    assert "other has no column 'b'" in refuse(first, write("a,c\n3,4\n", "other"))


def test_no_column_of_a_later_file_is_read_twice(read, refuse, write):
    first = write("a,a,b\n1,2,3\n", "first")
    assert read(first, write("b,a,a\n6,4,5\n", "second")).values.tolist()[1] == [4, 5, 6]
    assert "other has no column 'a'" in refuse(first, write("a,c,b\n4,5,6\n", "other"))
    nameless = write("a,,b\n1,2,3\n", "nameless")
    assert read(nameless, write("c,b,a\n5,6,4\n", "third")).values.tolist()[1] == [4, 5, 6]


def test_wide_lines(read, write):
    values = np.random.default_rng(3).normal(size=(4, 20000))
    text = io.StringIO()
    np.savetxt(text, values)
    assert np.array_equal(read(write(text.getvalue())).values, values)


def test_limits(refuse, write):
    assert "limit of 1048576 columns" in refuse(write("1," * 2**20 + "1\n"))
    assert "limit of 16 MiB" in refuse(write(zstd(b"1" * (17 << 20))))
    long_line = b"1,2\n" * 10 + b"1" * (65 << 20)
    assert "line 11 exceeds the limit of 64 MiB" in refuse(write(zstd(long_line)))


def long_window(data):
    """A zstd frame of stored blocks that declares a window of 2 GiB, as zstd --long=31 does."""
    blocks = [data[at : at + 65536] for at in range(0, len(data), 65536)]
    body = b"".join((len(block) << 3).to_bytes(3, "little") + block for block in blocks)
    return b"\x28\xb5\x2f\xfd\x00" + bytes([(31 - 10) << 3]) + body + b"\x01\x00\x00"


def test_a_long_zstd_window_counts_as_far_as_it_is_filled(read, refuse, write):
    assert read(write(long_window(CLEAN.encode())), "--memory", "4M").values.tolist() == VALUES
    path = write(long_window(b"1,2\n" * 1_000_000))
    assert len(read(path, "--memory", "64M").rows) == 1_000_000
    assert "window of 2048 MiB (zstd --long)" in refuse(path, "--memory", "4M")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16-le", "utf-16-be"])
def test_ids_and_names_come_out_as_utf8(read, write, encoding):
    ids = ["Zoë “Z”", "€uro", "Šárka"] + ([] if encoding == "cp1252" else ["𝄞" * 5000])
    mark = "" if encoding == "cp1252" else "\ufeff"
    text = mark + "id,größe\n" + "".join(f"{name},{index}\n" for index, name in enumerate(ids))
    store = read(write(text.encode(encoding)), "--id", "id")
    assert (store.names, store.ids) == (["größe"], [[name] for name in ids])


def test_bytes_that_are_no_character(read, refuse, write):
    assert read(write(b"id,a\nx\x81\xe9,1\ny,2\n"), "--id", 0).ids[0] == ["x\ufffdé"]
    assert "ends within a UTF-16 character" in refuse(write(CLEAN.encode("utf-16")[:-1]))
    lone_surrogate = CLEAN.replace("ë", "\udc00").encode("utf-16", "surrogatepass")
    assert "not valid UTF-16" in refuse(write(lone_surrogate))


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("uci/iris.data", {}),
        ("uci/cmc.data", {}),
        ("uci/ilpd.csv", {}),
        ("uci/seeds_dataset.txt", {"sep": r"\s+"}),
        ("mapper/cat-reference.csv", {}),
        ("astro/LINEARattributesFinalApr2013.dat.gz", {"sep": r"\s+", "comment": "#"}),
        ("astro/2mass_psc_aaa_line1.txt", {"sep": "|", "na_values": "\\N"}),
    ],
)
def test_real_files_read_as_pandas_reads_them(read, shared_data, name, options):
    frame = pd.read_csv(shared_data / name, header=None, **options)
    frame = frame.select_dtypes("number").dropna(axis=1, how="all").dropna()
    with_its_id = ["--columns", "0-"] if "LINEAR" in name else []
    store = read(shared_data / name, "--scale", "none", *with_its_id)
    assert np.allclose(store.values, frame.astype(float), rtol=1e-15, atol=0)
    assert list(store.rows) == list(frame.index)
