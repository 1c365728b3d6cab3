"""The notation of numbers is decided for the whole table, however it arrives."""

import gzip
import math

import numpy as np
import pandas as pd
import pytest

WAYS = [["--threads", 1], ["--threads", 4], ["--memory", "1M"]]
PLAIN = ["--scale", "none"]
COUNT = 60000
WHOLE = "7;1\n8;3\n" * (COUNT // 2)


@pytest.mark.parametrize("more", WAYS)
@pytest.mark.parametrize(
    ("first", "last", "expected"),
    [
        ("5", "2,5", [5, 2.5]),
        ("1.250", "2,5", [1250, 2.5]),
        ("1,250", "2,5", [1.25, 2.5]),
        ("1.250", "2.5", [1.25, 2.5]),
        ("1,250", "2.5", [1250, 2.5]),
        ("1.250", "1.250.000", [1250, 1250000]),
    ],
)
def test_the_last_line_may_decide(read, write, first, last, expected, more):
    store = read(write(f"a;b\n{first};2\n{WHOLE}{last};2\n"), *PLAIN, *more)
    assert store.values.shape == (COUNT + 2, 2)
    assert store.values[[0, -1], 0].tolist() == expected


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("more", WAYS)
def test_standard_input_is_read_again(read, pack, more):
    text = f"# rain\na;b\n1.250;2\n{WHOLE}2,5;2\n".encode()
    store = read("-", "--where", "a != 7", "--derive", "c = 2 * a", *PLAIN, *more, input=pack(text))
    assert store.values[[0, -1]].tolist() == [[1250, 2, 2500], [2.5, 2, 5]]
    assert len(store.rows) == COUNT // 2 + 2
    assert store.notices.count(b"skipped 1 comment") == 1


@pytest.mark.parametrize("delimiter", [";", "\t"])
@pytest.mark.parametrize("order", [1, -1])
def test_one_part_shows_the_notation_of_all(read, write, delimiter, order):
    texts = ["a;b\n1.250;3\n2,125;4\n", "a;b\n5;6\n", "a;b\n7;0,5\n"][::order]
    paths = [write(text.replace(";", delimiter), f"p{index}") for index, text in enumerate(texts)]
    rows = read(*paths, *PLAIN).values.tolist()
    assert sorted(rows) == [[2.125, 4], [5, 6], [7, 0.5], [1250, 3]]


def test_emitted_rows_are_read_in_the_same_notation(farout, write, tmp_path):
    whole = "x;7;€1\ny;8;€3\n" * 200
    path = write(f"n;a;b\nw;1.250;€2\n{whole}z;2,5;(€2)\nKokku;4.252,5;€800\n")
    farout("detect", path, "-n", 1, "--emit", "all", "-o", tmp_path / "all.parquet")
    emitted = pd.read_parquet(tmp_path / "all.parquet")
    assert emitted[["a", "b"]].to_numpy()[[0, -1]].tolist() == [[1250, 2], [2.5, -2]]


def test_na_is_a_category(read, write):
    path = write("region,a\n" + "EU,1\nNA,2\nNone,3\n" * 20 + ",4\nN/A,5\n")
    assert len(read(path, "--categorical", "region").rows) == 60
    assert len(read(path, "--categorical", "region", "--na", "NA", "--max-missing", 1).rows) == 40


def test_a_column_that_is_not_used_may_show_it(read, write):
    path = write("a;b\n1.250;3\n" + WHOLE + "9;0,5\n")
    assert read(path, "--columns", "a", *PLAIN).values[0].tolist() == [1250]


def test_text_does_not_decide(read, write):
    text = 'a,tags,host\n1.250,"1,2",192.168.100.200\n2.125,"3,4,5",10.0.0.1\n3.375,x,y\n'
    assert read(write(text), *PLAIN).values[:, 0].tolist() == [1.25, 2.125, 3.375]
    versions = write("a;version\n2,5;1.2\n1.250;1.10\n")
    assert read(versions, "--exclude", "version", *PLAIN).values.tolist() == [[2.5], [1250]]


@pytest.mark.parametrize("more", WAYS)
@pytest.mark.parametrize(
    ("delimiter", "cell", "comma", "point"),
    [(";", "12.500", 12500, 12.5), ("\t", "12.500", 12500, 12.5), (";", "12,500", 12.5, 12500)],
)
def test_what_nothing_decides_is_refused(read, refuse, write, delimiter, cell, comma, point, more):
    path = write(f"a;b\n{WHOLE}{cell};2\n".replace(";", delimiter))
    assert f"line {COUNT + 2}: '{cell}' can be read in more than one way" in refuse(path, *more)
    assert read(path, "--decimal", "comma", *PLAIN).values[-1, 0] == comma
    assert read(path, "--decimal", "point", *PLAIN).values[-1, 0] == point


@pytest.mark.parametrize("delimiter", [",", "\t", " "])
def test_three_decimals_are_not_thousands(read, write, delimiter):
    text = "15.125,3\n14.250,4\n".replace(",", delimiter)
    assert read(write(text), *PLAIN).values.tolist() == [[15.125, 3], [14.25, 4]]


def test_both_notations_are_refused(refuse, write):
    point, comma = "a;b\n1.5;2\n" + WHOLE, "2,5;3\n"
    for message in refuse(write(point + comma)), refuse(write(point), write("a;b\n" + comma, "p")):
        assert "line 2: '1.5' has a decimal point" in message
        assert "'2,5' has a decimal comma" in message


def test_a_word_among_decimal_commas_is_named(refuse, write):
    assert "column a: 'k.A.'" in refuse(write("a;b\n" + "1,5;2\n" * 30 + "k.A.;3\n"))


AMOUNTS = {
    "$1,437.25": 1437.25,
    "-$5.5": -5.5,
    "$-5.5": -5.5,
    "(12.50)": -12.5,
    "($12.50)": -12.5,
    " $ (12.50)": -12.5,
    "12.50-": -12.5,
    "10.5%": 10.5,
    "+0.5 %": 0.5,
    "\u22127.5\xa0€": -7.5,
    "£.5": 0.5,
    "R$ 3.5": 3.5,
    "CHF 1'200.5": 1200.5,
    "3.5 EUR": 3.5,
}


@pytest.mark.parametrize("comma", [False, True])
def test_amounts(read, write, comma):
    cells = [cell.translate(str.maketrans(".,", ",.")) if comma else cell for cell in AMOUNTS]
    store = read(write("a;b\n" + "".join(f"{cell};1\n" for cell in cells)), *PLAIN)
    assert store.values[:, 0].tolist() == list(AMOUNTS.values())


def test_amounts_in_other_scripts(read, write):
    text = "a;b\n1,5 €;£2\n2,5 €;£3\n".encode("cp1252")
    assert read(write(text), *PLAIN).values.tolist() == [[1.5, 2], [2.5, 3]]
    assert read(write('a,b\n"₹12,34,567.5",1\n2,3\n'), *PLAIN).values[0, 0] == 1234567.5


@pytest.mark.parametrize("word", ["$", "$$5", "(-5)", "-5-", "5$5", "(5", "EUR5", "$5%", "5 m"])
def test_what_is_not_an_amount(refuse, write, word):
    assert f"'{word}' is not a number" in refuse(write(f"a,b\n1,2\n3,4\n{word},6\n7,8\n"))


# ---- Any spelling of a table ----


SWAP_MARKS = str.maketrans(".,", ",.")


def spell_number(value, decimals, comma, style):
    digits = format(abs(value), f"{',' if 'grouped' in style else ''}.{decimals}f")
    digits = digits.translate(SWAP_MARKS) if comma else digits
    if "trimmed" in style and value == int(value):
        digits = str(abs(int(value)))
    unit = "${}" if "dollars" in style else "{} €" if "euros" in style else "{}"
    sign = "{}" if value >= 0 else "({})" if "brackets" in style else "-{}"
    return sign.format(unit.format(digits))


def spell_rows(random, values, decimals, delimiter, comma):
    features = ["grouped", "trimmed", "dollars", "euros", "brackets", "quoted"]
    styles = [{name for name in features if random.random() < 0.25} for _ in decimals]
    gap = str(random.choice(["", "NA", "-", "---", "null"]))

    def cell(value, places, style):
        text = gap if math.isnan(value) else spell_number(value, places, comma, style)
        return f'"{text}"' if delimiter in text or "quoted" in style or not text else text

    return [delimiter.join(map(cell, row, decimals, styles)) for row in np.array(values).tolist()]


def spell_file(random, values, lines, delimiter):
    """`lines` has one for each row, and then one for their sums."""
    labels = [
        f"#{index}" if random.random() < 0.05 else f"r{index}" for index in range(len(values))
    ]
    rows = [label + delimiter + text for label, text in zip(labels, lines, strict=False)]
    for extra in ["", "# checked by hand", "  # again"]:
        if random.random() < 0.3:
            rows.insert(random.integers(len(rows)), extra)
    if random.random() < 0.4:
        rows.append(str(random.choice(["Total", "Summe", "Yhteensä"])) + delimiter + lines[-1])
    header = delimiter.join(["name", *"abcd"[: values.shape[1]]])
    top = [["Report", ""], ["# made today"], [], []][random.integers(4)]
    text = str(random.choice(["\n", "\r\n", "\r"])).join([*top, header, *rows, ""])
    data = text.encode(str(random.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"])))
    return gzip.compress(data) if random.random() < 0.2 else data


def make_table(random):
    count, decimals = (
        int(random.choice([60, 500, 3000])),
        random.integers(0, 4, random.integers(2, 5)),
    )
    scales = 10.0 ** random.integers(1, 6, len(decimals))
    values = random.normal(1, 0.6, (count, len(decimals))) * scales
    values = np.column_stack([*map(np.round, values.T, decimals)]) + 0.0
    whole = random.integers(count) * random.integers(2)
    values[:whole] = values[:whole].round() + 0.0
    values[random.integers(count), random.integers(len(decimals))] = np.nan
    return values, decimals


def test_any_spelling_gives_the_clean_bytes_or_names_the_doubt(farout, write):
    refused = 0
    for seed in range(200):
        random = np.random.default_rng(seed)
        values, decimals = make_table(random)
        delimiter, comma = str(random.choice(list(",;\t| "))), random.random() < 0.5
        paths = []
        for index, part in enumerate(np.array_split(values, random.integers(1, 4))):
            lines = spell_rows(random, [*part, np.nansum(part, 0)], decimals, delimiter, comma)
            paths.append(write(spell_file(random, part, lines, delimiter), f"part{index}"))
        header = ",".join("abcd"[: len(decimals)]) + "\n"
        clean = write(header + "".join(",".join(map(str, row)) + "\n" for row in values.tolist()))

        search = ["detect", "-k", 1, "--fraction", 1, "--device", "cpu", *PLAIN]
        done = farout(*search, *paths, *WAYS[seed % 3], status=None)
        if done.returncode != 0:
            assert "more than one way; give --decimal" in done.stderr, seed
            refused += 1
            done = farout(*search, *paths, "--decimal", "comma" if comma else "point")
        assert done.stdout == farout(*search, clean).stdout, seed
    assert refused < 20


@pytest.mark.parametrize("zero", [" $-   ", '" $ -   "', " -   €", "CHF -", "-\u00a0€"])
def test_an_accounting_dash_is_zero(read, write, zero):
    store = read(write(f"n,a\nx,{zero}\ny, $4.50 \nz,{zero}\n"), "--scale", "none")
    assert store.values.tolist() == [[0], [4.5], [0]]


@pytest.mark.parametrize("delimiter", [";", "\t"])
@pytest.mark.parametrize("more", [[], ["--decimal", "comma"]])
def test_addresses_are_text(farout, read, write, delimiter, more):
    rows = [
        f"192.132.102.{100 + i * 7};{i},5;{1 + i * i}.132.{102 + i * 40}.215" for i in range(20)
    ]
    path = write("\n".join(["host;load;bytes", *rows]).replace(";", delimiter))
    assert "host" not in read(path, *more).names
    if delimiter == ";":
        assert read(path, "--scale", "none", *more).values[0].tolist() == [0.5, 1132102215]
    emitted = farout("detect", path, "--emit", "all", *more).stdout
    assert "192.132.102.100" in emitted
