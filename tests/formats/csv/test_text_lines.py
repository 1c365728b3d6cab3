"""A line with the table's shape is a row or a named error, and the other lines are counted."""

import io

import numpy as np
import pandas as pd
import pytest

WAYS = [["--threads", 1], ["--threads", 4], ["--memory", "1M"]]


def measurements(count, width=2, seed=0):
    return np.random.default_rng(seed).normal(50, 5, size=(count, width)).round(1)


def lines_of(values, label="s{}", delimiter=","):
    return [
        delimiter.join(([label.format(index)] if label else []) + [f"{x:.10g}" for x in row]) + "\n"
        for index, row in enumerate(values)
    ]


def line(label, values, form=".1f"):
    return ",".join([label, *(format(x, form) for x in values)]) + "\n"


@pytest.fixture
def values_of(read, write):
    def values(text, *words):
        return read(write("".join(text)), "--scale", "none", *words).values.tolist()

    return values


# ---- Comments ----


@pytest.mark.parametrize("place", [1, 250])
def test_a_hash_in_a_column_of_numbers(read, refuse, write, place):
    lines = lines_of(measurements(300), "1{:03}")
    lines[place] = "#" + lines[place]
    path = write("ticket,a,b\n" + "".join(lines))
    assert f"line {place + 2} starts like a comment" in refuse(path)
    store = read(path, "--id", "ticket")
    assert len(store.rows) == 300
    assert store.ids[place] == [f"#1{place:03}"]


@pytest.mark.parametrize("words", ["--id a", "--exclude a", "--columns b", "--categorical a"])
def test_inspect_takes_a_hash_as_a_search_does(farout, inspect, write, words):
    path = write("a,b\n1,2\n#3,4\n5,6\n")
    assert len(farout("score", path, "-k", 1, *words.split()).stdout.splitlines()) == 1 + 3
    assert inspect(path, *words.split())["rows"] == 3
    assert "starts like a comment" in farout("inspect", path, status=1).stderr


@pytest.mark.parametrize("text", ["n,a,b\nx,1,2\n# y,3,4\nz,5,6\n", "a,b\n1,2\n# 3,4\n5,6\n"])
def test_a_row_that_may_be_commented_out_is_refused(refuse, write, text):
    assert "line 3 starts like a comment" in refuse(write(text))


@pytest.mark.parametrize("row", ["#7,3,4", "#,3,4", "  #7,3,4", "#N/A,3,4"])
def test_a_label_may_start_with_a_hash(values_of, row):
    assert values_of(f"n,a,b\nx,1,2\n{row}\nz,5,6\n") == [[1, 2], [3, 4], [5, 6]]


@pytest.mark.parametrize("delimiter", [",", "\t", " "])
@pytest.mark.parametrize("comment", [" # new", '   # a 5" pipe, "bent', "# run 5", "#"])
def test_comments_may_be_indented(read, write, delimiter, comment):
    lines = lines_of(measurements(40, 3), "", delimiter)
    lines.insert(5, comment + "\n")
    store = read(write("".join(lines)), "--scale", "none")
    assert np.array_equal(store.values, measurements(40, 3))
    assert "skipped 1 comment (line 6)" in store.notices


def test_every_skipped_line_is_counted_in_one_notice(read, write):
    text = "Title\n# by me\n\na,b\nkg,m\n1,2\n,\n# later\n3,4\nTotal,6\n\n"
    assert (
        "skipped 1 title line (line 1), 1 line of units (line 5), 2 comments (from line 2), "
        "3 blank lines (from line 3), 1 line of totals (line 10)\n"
    ) in read(write(text)).notices
    assert ": skipped" not in read(write("# a,b\n1,2\n3,4\n")).notices
    parts = [write("a,b\n1,2\n" + "# c\n" * index, f"part{index}") for index in range(4)]
    notices = read(*parts).notices
    assert notices.count(": skipped") == 1
    assert f"6 comments (from line 3 of {parts[1]})" in notices


# ---- Quotes ----


@pytest.mark.parametrize("more", WAYS)
@pytest.mark.parametrize("delimiter", [",", "\t"])
@pytest.mark.parametrize(("first", "last"), [(3, 4), (240, 260), (20000, 20500)])
def test_a_stray_quote_swallows_no_rows(refuse, write, delimiter, first, last, more):
    lines = lines_of(measurements(30000), "bolt", delimiter)
    lines[first] = lines[first].replace("bolt", '"Big deal')
    lines[last] = lines[last].replace("bolt", 'pipe 12"')
    message = refuse(write("".join(lines)), *more)
    assert f"line {first + 1} opens a quote that runs on to line {last + 1}" in message


def test_a_quoted_address_may_have_the_width_of_a_row(values_of):
    assert values_of('n,a,b\n"1 Elm St, Apt 4, Troy\nNY",1,2\nx,3,4\n') == [[1, 2], [3, 4]]


@pytest.mark.parametrize("more", WAYS)
@pytest.mark.parametrize("text", ['say "hi", 7', '5", wide', '5"', '"', '{"a":1,"b":""}'])
def test_a_backslash_may_escape_a_quote(read, write, text, more):
    values = measurements(20000)
    field = '"' + text.replace('"', '\\"') + '"'
    lines = [f'{field},{a},{b},"x"\n' for a, b in values]
    store = read(write("n,a,b,m\n" + "".join(lines)), "--id", "n", "--scale", "none", *more)
    assert np.array_equal(store.values, values)
    assert store.ids[0] == store.ids[-1] == [text]


@pytest.mark.parametrize("text", ["C:\\dir\\", '5\\", wide', 'a\\"b', "\\\\"])
def test_a_backslash_is_otherwise_plain_text(read, write, text):
    field = '"' + text.replace('"', '""') + '"'
    store = read(write(f'n,a,m\n{field},1,"x"\n{field},2,""\n'), "--id", "n")
    assert store.ids == [[text], [text]]


def test_escaped_quotes_with_line_breaks_are_refused(refuse, write):
    message = refuse(write('n,a\nx,1\ny,2\nz,3\n"say \\"hi\\"\nagain",4\n'))
    assert 'needs "" for a quote' in message


# ---- First rows and headers ----


@pytest.mark.parametrize("mark", ["-", "--", "---", ".", "\u2013", "\u2014", "NA", "#DIV/0!"])
@pytest.mark.parametrize("header", ["", "a,b,c\n"])
def test_a_first_row_with_gaps_is_a_row(read, write, mark, header):
    store = read(
        write(f"{header}{mark},{mark},47.9\n" + "".join(lines_of(measurements(39, 3), "")))
    )
    assert list(store.rows) == list(range(1, 40))


@pytest.mark.parametrize(
    "start", ["n.d.,n.d.,47.9\n", "x,y,4\n1,2,3\nx,2,3\n", "a,b,c\nx,x,x\n1,2,3\n4,x,6\n"]
)
def test_a_first_row_with_unknown_marks_is_not_skipped(refuse, write, start):
    message = refuse(write(start + "".join(lines_of(measurements(39, 3), ""))))
    assert f"line {1 + start.startswith('a')}, column" in message


@pytest.mark.parametrize(
    ("label", "names"),
    [
        ("s{}", [400, 420, 440]),
        ("s{}", [1990, 1995, 2000]),
        ("s{}", ["10%", "50%", "90%"]),
        ("s{}", ["age", 400, 450, 620]),
        ("s{}", [0.1, 0.3, 1, 3, 10, 100, 300]),
        ("", [4000.5, 3998.4, 3996.3, 3994.3, 3992.2]),
    ],
)
def test_numbers_may_name_the_columns(read, write, label, names):
    values = measurements(30, len(names))
    header = ",".join(["sample"] * bool(label) + list(map(str, names))) + "\n"
    store = read(write(header + "".join(lines_of(values, label))), "--scale", "none")
    assert store.names == list(map(str, names))
    assert np.array_equal(store.values, values)


@pytest.mark.parametrize("years", [[2023, 2022, 2021], [2021, 2022, 2023], [2020, 2015, 2010]])
@pytest.mark.parametrize("digits", [0, 1])
def test_years_may_lie_among_the_values(read, write, years, digits):
    values = np.random.default_rng(0).normal(2020, 40, (30, 3)).round(digits)
    store = read(write(line("country", years, "d") + "".join(lines_of(values))), "--scale", "none")
    assert store.names == list(map(str, years))
    assert np.array_equal(store.values, values)


def test_years_that_may_be_a_row(read, refuse, write):
    values = np.random.default_rng(0).integers(1950, 2050, (30, 2))
    assert "--header yes" in refuse(write("country,2023,2022\n" + "".join(lines_of(values))))
    seasons = [[year, year + 1] for year in values[:, 0]]
    assert len(read(write("".join(lines_of(seasons)))).rows) == 30


@pytest.mark.parametrize("lower", [["x", "y"], [2020, 2021]])
@pytest.mark.parametrize("levels", [None, ["upper", "lower"]])
@pytest.mark.parametrize("index", [["k"], ["k", "l"]])
def test_levels_of_names_above_a_named_index(read, write, lower, levels, index):
    columns = pd.MultiIndex.from_product([["a", "b"], lower], names=levels)
    frame = pd.DataFrame(measurements(30, 4), columns=columns)
    frame.index = pd.MultiIndex.from_arrays(
        [[f"r{i}" for i in range(30)]] * len(index), names=index
    )
    store = read(write(frame.to_csv()), "--scale", "none")
    assert list(store.rows) == list(range(30))
    assert np.array_equal(store.values, frame)


@pytest.mark.parametrize("top", [",a,b\nr,1,2\n", "n,a,b\n,kg,m\n"])
def test_an_early_row_of_gaps_is_no_index_name(read, write, top):
    store = read(write(top + "s,,\n" + "".join(lines_of(measurements(30)))))
    assert store.rows[-1] == 30 + top.startswith(",")


@pytest.mark.parametrize("names", [["a"], ["größe", "b", "long_name"], [0, 1, 2]])
@pytest.mark.parametrize("index_name", [None, "k"])
@pytest.mark.parametrize("index", [range(30), pd.date_range("2020", periods=30, freq="h")])
def test_a_printed_data_frame(read, write, names, index_name, index):
    frame = pd.DataFrame(measurements(30, len(names)), index, names).rename_axis(index_name)
    store = read(write(frame.to_string()), "--scale", "none")
    assert store.names == list(map(str, names))
    assert np.array_equal(store.values, frame)


def test_an_outlier_in_the_first_row_stays(read, refuse, write):
    assert len(read(write("900,100,500,700,800\n" + "1,5,3,2,4\n2,1,4,5,3\n" * 9)).rows) == 19
    assert (
        len(read(write("".join(lines_of([[100, 200, 300], *measurements(30, 3)], "")))).rows) == 31
    )
    doubtful = write("".join(lines_of([[450, 520, 630], *measurements(30, 3)])))
    assert "--header yes or --header no" in refuse(doubtful)
    assert len(read(doubtful, "--header", "no").rows) == 31


@pytest.mark.parametrize("units", ["(1),(2),(3)", "-,-,kg", "---,---,---"])
def test_lines_below_the_names(values_of, units):
    assert values_of(f"a,b,c\n{units}\n1,5,3\n4,2,6\n") == [[1, 5, 3], [4, 2, 6]]


@pytest.mark.parametrize("heading", ['Report\n""\nprice\n', "price\n$\n"])
def test_the_heading_of_a_single_column(read, write, heading):
    store = read(write(heading + "1.5\n2.5\n"))
    assert (store.names, store.values.tolist()) == (["price"], [[1.5], [2.5]])


def test_sextractor_lists_its_columns(read, write):
    header = "#   1 X_IMAGE  Position [pixel]\n#   2 FLUX_APER  Fluxes\n#   4 MAG  Magnitude\n"
    store = read(write(header + "".join(lines_of(measurements(9, 4), "", "  "))))
    assert store.names == ["X_IMAGE", "FLUX_APER[0]", "FLUX_APER[1]", "MAG"]
    assert len(store.rows) == 9


@pytest.mark.parametrize(
    "text",
    [
        "#separator \\x09\n#fields\tuid\ttaken\tbytes\n#types\tstring\tinterval\tcount\n"
        "C0\t-\t-\nC1\t0.5\t7\nC2\t1.5\t3\n#close\t2024-01-01-00-00-00\n",
        "#Version: 1.0\n#Fields: uri taken bytes\n/a - -\n/b 0.5 7\n/c 1.5 3\n",
    ],
)
def test_logs_declare_their_fields(read, write, text):
    store = read(write(text), "--max-missing", 1, "--scale", "none")
    assert (store.names, list(store.rows)) == (["taken", "bytes"], [1, 2])
    assert store.values.tolist() == [[0.5, 7], [1.5, 3]]


def test_columns_that_start_empty_or_with_words(values_of):
    late = ["a,b\n", "1.5,\n" * 300, "2.5,7\n3.5,9\n"]
    assert values_of(late, "--max-missing", 1) == [[2.5, 7], [3.5, 9]]
    pending = ["a,b\n", "1.5,pending\n" * 300, "2.5,7\n3.5,9\n"]
    assert values_of(pending, "--where", "a > 2") == [[2.5, 7], [3.5, 9]]


# ---- Totals ----


@pytest.mark.parametrize("label", ["Total", "All", "Yhteensä", "Σύνολο", ""])
@pytest.mark.parametrize("form", [".1f", ".0f", ".17g"])
@pytest.mark.parametrize("rows", ["s{}", "20{:02}"])
def test_totals_are_known_by_their_sums(read, write, label, form, rows):
    values = measurements(40)
    text = "shop,a,b\n" + "".join(lines_of(values, rows)) + line(label, values.sum(0), form)
    store = read(write(text), "--scale", "none", "--columns", "a,b" if "s" in rows else "0-")
    assert np.array_equal(store.values[:, -2:], values)
    assert "1 line of totals (line 42)" in store.notices


@pytest.mark.parametrize(
    ("label", "count"), [("Total", 3), ("World", 40), ("Total", 199), ("Total", 30000)]
)
@pytest.mark.parametrize("more", WAYS)
def test_totals_may_stand_first(read, write, label, count, more):
    values = measurements(count)
    text = "shop,a,b\n" + line(label, values.sum(0)) + "".join(lines_of(values))
    store = read(write(text), "--scale", "none", *more)
    assert np.array_equal(store.values, values)
    assert "1 line of totals (line 2)" in store.notices


@pytest.mark.parametrize(
    ("label", "factor", "cause"), [("World", 1, "is the sum"), ("Total", 2, "looks like totals")]
)
def test_the_end_of_a_long_file_may_refute_its_first_row(refuse, write, label, factor, cause):
    values = measurements(3000)
    text = "shop,a,b\n" + line(label, factor * values.sum(0)) + "".join(lines_of(values))
    assert f"line 2 {cause}" in refuse(write(text))


def test_totals_of_values_that_were_rounded_afterwards(values_of):
    exact = np.random.default_rng(1).normal(50, 5, size=(200, 2))
    shown = exact.round(1)
    assert values_of([*lines_of(shown), line("Összesen", exact.sum(0))]) == shown.tolist()


def test_totals_with_no_label_at_all(values_of):
    values = measurements(40, 3)
    assert values_of(lines_of([*values, values.sum(0)], "")) == values.tolist()


@pytest.mark.parametrize("aggregate", ["sum", "mean"])
def test_pandas_margins(values_of, aggregate):
    frame = pd.DataFrame(measurements(30), columns=["a", "b"]).assign(
        shop=[*map(chr, range(192, 222))]
    )
    pivot = frame.pivot_table(index="shop", aggfunc=aggregate, margins=True)
    assert values_of(pivot.to_csv()) == measurements(30).tolist()


@pytest.mark.parametrize("label", ["Total", "Sum", "Average"])
@pytest.mark.parametrize("place", [0, 20, 39])
def test_a_row_may_be_called_total(values_of, label, place):
    values = measurements(40)
    values[place] = [400, 90]
    lines = lines_of(values)
    lines[place] = line(label, values[place])
    assert values_of(["firm,a,b\n", *lines]) == values.tolist()


@pytest.mark.parametrize("label", ["{} Total", "Välisumma"])
@pytest.mark.parametrize("more", WAYS)
def test_subtotals_and_means(values_of, label, more):
    values = measurements(30000, 3)
    lines = ["shop,a,b,c\n"]
    for index, group in enumerate(np.split(values, 1000)):
        lines += [*lines_of(group), line(label.format(index), group.sum(0))]
    lines += [line("Kaikki", values.sum(0)), line("Mean", values.mean(0), ".3f")]
    assert values_of(lines, *more) == values.tolist()


@pytest.mark.parametrize("more", WAYS)
def test_each_long_file_has_its_totals_whatever_is_used(farout, write, more):
    parts = [measurements(30000, 3, seed) for seed in range(2)]
    parts[0][5000, 0] = np.nan
    paths = [
        write(
            "n,a,b,c\n" + "".join(lines_of(part)) + line("Kokku", np.nansum(part, 0)), f"p{index}"
        )
        for index, part in enumerate(parts)
    ]
    done = farout("detect", *paths, "--columns", "c", "-n", 1, "--emit", "all", *more)
    assert "2 lines of totals" in done.stderr
    assert np.array_equal(pd.read_csv(io.StringIO(done.stdout))["c"], np.vstack(parts)[:, 2])


def test_totals_of_a_double_spaced_file(values_of):
    values = measurements(40)
    assert values_of("\n".join([*lines_of(values), line("Sum", values.sum(0))])) == values.tolist()


def test_short_totals_are_known_by_their_label(values_of):
    assert values_of("n,a,b\nx,1,2\ny,3,4\nTotal,4\n") == [[1, 2], [3, 4]]


def test_no_row_is_lost_to_chance(read, write):
    random = np.random.default_rng(5)
    makers = [
        lambda size: random.integers(0, 3, size),
        lambda size: random.integers(-9, 10, size),
        lambda size: random.normal(size=size).round(3),
        lambda size: random.lognormal(size=size).round(1),
    ]
    parts = [makers[index % 4]((2 + index % 23, 2)) for index in range(600)]
    paths = [write("n,a,b\n" + "".join(lines_of(part)), f"p{i}") for i, part in enumerate(parts)]
    assert np.array_equal(read(*paths, "--scale", "none").values, np.vstack(parts))


# ---- Series ----


def series_lines(count, width):
    wave = np.sin(np.arange(count) / 5) + np.random.default_rng(3).normal(0, 0.05, count)
    return lines_of(np.outer(wave, range(1, width + 1)).round(4), "")


@pytest.mark.parametrize(("width", "gap"), [(1, "\n"), (2, "\n"), (2, ",\n"), (2, " \r\n")])
@pytest.mark.parametrize("more", [["--threads", 4], ["--memory", "2M"]])
def test_empty_lines_are_gaps_in_a_series(farout, write, width, gap, more):
    def discords(filler, name, top="", bottom=""):
        lines = series_lines(5000, width)
        for start in range(100, 5000, 170):
            lines[start : start + 7] = [filler] * 7
            lines[start + 3] += '# off, "again\n'
        path = write(",".join("vw"[:width]) + "\n" + top + "".join(lines) + bottom, name)
        return farout("detect", path, "--window", 40, "-k", 1, "-n", 20, *more).stdout

    marked = discords(",".join(["NA"] * width) + "\n", "marked")
    assert discords(gap, "empty", "\n", "\n" * 3000 + "# end\n") == marked


def test_gaps_keep_their_places_in_emitted_rows(farout, write):
    lines = series_lines(600, 2)
    lines[100:108] = ["\n"] * 4 + [",\n"] * 4
    path = write("v,w\n" + "".join(lines) + "\n")
    done = farout("detect", path, "--window", 40, "-k", 1, "-n", 1, "--emit", "all")
    emitted = pd.read_csv(io.StringIO(done.stdout))
    assert len(emitted) == 600
    assert list(np.flatnonzero(emitted["v"].isna())) == list(range(100, 108))


@pytest.mark.parametrize("width", [1, 2])
def test_a_long_gap_leaves_no_column_out(farout, write, width):
    lines = series_lines(600, width)
    lines[100:200] = ["\n"] * 100
    done = farout("detect", write("".join(lines)), "--window", 40, "-k", 1, "-n", 1)
    assert "left out 139 windows" in done.stderr


def test_without_a_window_they_are_not_rows(read, write):
    assert list(read(write("a,b\n1,2\n\n,\n3,5\n")).rows) == [0, 1]


@pytest.mark.parametrize(
    "cells", [["false", "true", "false", "false", "true"], ["0.3", "-0.1", "-0.2", "0", "0"]]
)
def test_a_truth_value_or_a_zero_that_equals_a_sum_makes_no_totals(inspect, write, cells):
    rows = [f"shop {i},{i * i + 50},{cell}\n" for i, cell in enumerate(cells)]
    assert inspect(write("shop,sales,flag\n" + "".join(rows)))["rows"] == len(rows)
