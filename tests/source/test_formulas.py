"""--where and --derive: the language, every kind of input, stores and second tables."""

import decimal
import gzip
import json
from pathlib import Path

import numpy as np
import pytest

STORES = Path(__file__).parents[1] / "table"

STARS = """\
name,q,B,V,B-V,snr (peak),flux[0],seen,code,source_id,ok,note
a,AAA,3,1,9,10,1,2024-01-05,000,4295806720123456789,true,
b,AAB,5,2,8,20,2,2024-02-10,0,4295806720123456788,false,it's odd
c,AAA,,3,7,30,3,2024-03-15,00A,4295806720123456787,true,V
d,B,8,4,6,NA,4,,010,5,true,a and b
é,,1,-5,5,50,5,2023-12-31,10,6,false,é
"""


@pytest.mark.parametrize(
    ("condition", "rows"),
    [
        ("q == AAA", [0, 2]),
        ("Q='AAA'", [0, 2]),
        ('q != "AAA"', [1, 3, 4]),
        ("q == ''", [4]),
        ("q == B", [3]),  # text, although a numeric column has that name
        ("q < AAB", [0, 2]),
        ("q in (AAB, 'B')", [1, 3]),
        ("q not in (AAA,B)", [1, 4]),
        ("note == it's odd", [1]),
        ("note == 'a and b' or note == V", [2, 3]),
        ("name == note", [4]),
        ("seen >= 2024-02", [1, 2]),
        ("seen < 2024-02-10 and V > 0", [0]),
        ("code == 000", [0]),
        ("code == 10", [3, 4]),
        ("source_id == 4295806720123456788", [1]),
        ("source_id < 4295806720123456788", [2, 3, 4]),
        ("B > V", [0, 1, 3, 4]),
        ("B != 3", [1, 3, 4]),  # a gap passes no test of numbers
        ("not B == 3", [1, 3, 4]),
        ("B != v + 2", [1, 3, 4]),
        ("B != NaN", [0, 1, 3, 4]),
        ("snr (peak) == null", [3]),
        ("B > 4 || V == 3", [1, 2, 3]),
        ("not (B > 4 and V == 1)", [0, 1, 2, 3, 4]),
        ("missing(B) or missing(q)", [2, 4]),
        ("B-V > 7", [0, 1]),
        ("B - V > 3", [3, 4]),
        ("snr (peak) >= 20 & flux[0] < 5", [1, 2]),
        ('`snr (peak)` / "flux[0]" == 10', [0, 1, 2, 4]),
        ("`3` <= -5", [4]),
        ("1 < V <= 3", [1, 2]),
        ("(V + 1) * 2 == 6", [1]),
        ("-V^2 == -25", [4]),
        ("log10(V) < 100", [0, 1, 2, 3]),
        ("ok", [0, 2, 3]),
        ("ok == false", [1, 4]),
    ],
)
def test_conditions(read, write, condition, rows):
    store = read(write(STARS), "--columns", "V", "--where", condition)
    assert list(store.rows) == rows
    assert f"--where kept {len(rows)} of 5 rows" in store.notices


@pytest.mark.parametrize(
    ("option", "formula", "status", "cause"),
    [
        ("--where", "W > 1", 2, "has no column 'W'; its columns are 0 to 11: name, q"),
        ("--where", "V > W", 2, "has no column 'W'"),
        ("--where", "V >", 2, "a column or a number should follow"),
        ("--where", "V > 1 2", 2, "an operator should stand before '2'"),
        ("--where", "V + 1", 2, "needs a comparison"),
        ("--where", "3 > 1", 2, "uses no column"),
        ("--where", "V > 1 or 3 > 1", 2, "a comparison uses no column"),
        ("--where", "q != B, V > 1", 2, "join conditions with 'and' or 'or'"),
        ("--where", "V > 2024-01-01", 2, "a date is text"),
        ("--where", "(" * 100 + "V", 2, "nests more than"),
        ("--where", "V > 100", 1, "none of the 5 rows"),
        ("--where", "q > 1", 1, "row 0, column q: 'AAA' is not a number"),
        ("--derive", "V + 1", 2, "NAME = FORMULA"),
        ("--derive", "V = B + 1", 2, "already has a column 'V'"),
        ("--derive", "x = ln(V)", 2, "'ln' is not one of the functions"),
        ("--derive", "x = hypot(V)", 2, "two values or more"),
        ("--derive", "x = V ^ B", 2, "whole number"),
        ("--derive", "x = x + 1", 2, "no column 'x'"),
    ],
)
def test_faults_name_their_cause(refuse, write, option, formula, status, cause):
    assert cause in refuse(write(STARS), option, formula, status=status)


def test_a_mistyped_column_does_not_pass_for_text_unnoticed(read, write):
    assert "'W' is no column" in read(write(STARS), "--columns", "V", "--where", "B != W").notices


@pytest.mark.parametrize("spelling", ["{}T{}:00Z", "{} {}:00.000+00:00", "{} {}"])
def test_moments_compare_however_they_are_spelled(read, write, spelling):
    times = [spelling.format("2024-06-10", time) for time in ("00:00", "09:30", "10:00", "10:01")]
    path = write("t,x\n" + "".join(f"{time},1\n" for time in times))
    for condition, rows in {
        "t <= 2024-06-10": [0],
        "t > 2024-06-10": [1, 2, 3],
        "t >= 2024-06-10 10:00": [2, 3],
        "t < '2024-06-10T10:00:00'": [0, 1],
        "t == 2024-06-10 09:30:00": [1],
    }.items():
        assert list(read(path, "--where", condition).rows) == rows


def test_derived_values(read, write):
    a, b = np.random.default_rng(0).lognormal(0, 3, (2, 300))
    a[:23] = 10.0 ** np.arange(23)
    formulas = {
        "a + b * 2 - 1 / b": a + b * 2 - 1 / b,
        "sqrt(abs(-(a - b)))": np.sqrt(abs(a - b)),
        "hypot(a, b)": np.sqrt(a * a + b * b),
        "hypot(a * 2^64 * 1e200, 0) / 2^64": a * 1e200,
        "x0 ** -2": 1 / ((a + b * 2 - 1 / b) * (a + b * 2 - 1 / b)),
        "a > b": a > b,
        "log10(a)": [float(decimal.Decimal(x).log10()) for x in a],
    }
    words = [f"--derive=x{i} = {formula}" for i, formula in enumerate(formulas)]
    values = read(write(np.c_[a, b]), "--names", "a,b", *words, "--exclude", "a,b").values
    expected = np.array(list(formulas.values())).T
    assert np.array_equal(values[:, :-1], expected[:, :-1])
    assert list(values[:23, -1]) == list(range(23))
    np.testing.assert_array_max_ulp(values[:, -1], expected[:, -1], 1)


def test_what_is_not_finite_is_a_gap(read, write):
    path = write("a,b\n1,1\n0,1\n-1,1\n,1\n1,0\n-999,1\n100,2\n")
    words = ["--derive", "x = log10(abs(a)) + 1 / (1 / b) + sqrt(a + 999) - sqrt(a + 999)"]
    store = read(path, *words, "--columns", "x", "--na", "-999")
    assert list(store.rows) == [0, 2, 6]
    assert "dropped 4 of 7 rows" in store.notices


def test_cleaning_sees_only_the_rows_that_pass(read, write, inspect, refuse):
    lines = [f"bad,{'oops' if i == 3 else ''},1e6" for i in range(300)]
    path = write("\n".join(["q,x,y", *["good,1,1", "good,3,5"] * 100, *lines]))
    store = read(path, "--where", "q == good", "--scale", "zscore", "--missing", "error")
    assert store.names == ["x", "y"]
    assert store.scales[:, 1:].tolist() == [[2, 1], [3, 2]]
    assert len(read(path, "--where", "x > 2", "--where", "q == good").rows) == 100
    assert "column x: 'oops'" in refuse(path, "--where", "y > 2", "--columns", "x")

    seen = inspect(path, "--where", "y < 9", "--derive", "z = x * y")
    assert (seen["rows"], seen["rows_rejected"], seen["rows_kept"]) == (500, 300, 200)
    assert [(c["name"], c["max"], c["missing"]) for c in seen["columns"][1:]] == [
        ("x", 3, 0),
        ("y", 5, 0),
        ("z", 15, 0),
    ]


def test_every_kind_of_input_gives_the_same_rows(farout, write, tmp_path):
    values = np.random.default_rng(1).integers(-400, 400, (30_000, 3)).astype("f4") / 4
    text = "".join(f"{a},{b},{c}\n" for a, b, c in values)
    farout("prepare", write(values), "--shuffle", 1, "-o", tmp_path / "store")
    inputs = [
        [write(values, "rows")],
        [write(np.asfortranarray(values.astype(">f8")), "columns"), "--drop-cache"],
        [write(gzip.compress(text.encode(), 1), "text")],
        [write(values[:9], "head"), write(text.split("\n", 9)[9], "tail")],
        [tmp_path / "store"],
    ]
    a, b, c = values.astype(float).T
    rows = np.flatnonzero((a > 50) & (b - c != 0))
    words = ["--where", "`0` > 50", "--derive", "d = `1` - `2`", "--where", "d != 0"]
    words += ["--derive", "e = 2 * d", "--columns", "0,d", "--id", "e", "--device", "cpu"]
    kept = farout("score", write(np.c_[a, b - c][rows], "kept"), "--device", "cpu").stdout.split()
    expected = [
        f"{row},{line.split(',')[1]},{2 * (b - c)[row]:g}"
        for row, line in zip(rows, kept[1:], strict=True)
    ]
    for paths, memory in zip(inputs, ["2M", "2M", "4M", "1G", "2M"], strict=True):
        assert farout("score", *paths, *words, "--memory", memory).stdout.split()[1:] == expected


@pytest.mark.parametrize("kind", ["npy", "parquet", "store"])
def test_a_search_costs_what_the_passing_rows_do(farout, write, tmp_path, kind):
    """Some of the passing rows lie far apart, some near each other, and some side by side."""
    random = np.random.default_rng(2)
    values = random.random((200_000, 4), "f4")
    values[:, 3] = random.random(len(values)) < np.repeat([0.001, 0.05, 0, 0.002], 50_000)
    values[-300:, 3] = 1
    rows = np.flatnonzero(values[:, 3])
    path = write(values, "all")
    if kind == "parquet":
        pa, pq = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
        table = pa.table(list(values.T), names=list("0123"))
        pq.write_table(table, path, row_group_size=10_000, use_dictionary=False)
    elif kind == "store":
        farout("prepare", path, "--shuffle", 1, "-o", path := tmp_path / "store")
    kept = write(values[rows], "kept")
    words = ["--exclude", "3", "--device", "cpu", "--threads", 2, "--memory", "6M"]
    stats = tmp_path / "stats.json"
    for command, row_fields in [("score", [0]), ("neighbors", [0, 2]), ("detect", [1])]:
        done = farout(command, path, "--where", "`3` == 1", *words, "--stats", stats)
        assert json.loads(stats.read_text())["blocks"] == 1
        got, expected = (
            np.loadtxt(run.stdout.splitlines()[1:], delimiter=",")
            for run in [done, farout(command, kept, *words)]
        )
        expected[:, row_fields] = rows[expected[:, row_fields].astype(int)]
        assert np.array_equal(got, expected)

    got, expected = (
        np.genfromtxt(run.stdout.splitlines(), delimiter=",", names=True)
        for run in [
            farout("detect", path, "--where", "`3` == 1", "--explain", *words),
            farout("detect", kept, "--explain", *words),
        ]
    )
    for name in got.dtype.names:
        is_row = name == "row" or name.startswith("neighbor")
        assert list(got[name]) == list(
            rows[expected[name].astype(int)] if is_row else expected[name]
        )


def test_a_float32_column_equals_the_number_as_written(read, write):
    path = write(np.array([0.1, 0.2, 0.3], "f4"))
    assert list(read(path, "--where", "`0` <= 0.1 or 0.3 == `0`").rows) == [0, 2]


def test_every_command_takes_formulas(farout, write, tmp_path):
    path = write("x,y,kind\n0,0,a\n9,9,junk\n1,2,a\n3,1,b\n7,7,b\n")
    plain = write("x,y,kind,z\n0,0,a,0\n9,9,junk,\n1,2,a,3\n3,1,b,4\n7,7,b,14\n", "plain")
    words = ["--where", "kind != junk", "--derive", "z = x + y", "--columns", "z"]
    for command in ["detect -k 1", "score -k 1", "neighbors -k 2", "density", "distances"]:
        outputs = [tmp_path / "a.npy", tmp_path / "b.npy"]
        farout(*command.split(), path, *words, "-o", outputs[0])
        farout(*command.split(), plain, "--columns", "z", "-o", outputs[1])
        assert outputs[0].read_bytes() == outputs[1].read_bytes()
    for command in ["mapper --epsilon 5", "subspaces --epsilon 5 --tau 1 --min-dims 1"]:
        expected = farout(*command.split(), plain, "--columns", "z").stdout
        assert farout(*command.split(), path, *words).stdout == expected != ""
    new = write("y,x\n9,9\n0,1\n", "new")
    done = farout("classify", new, "--train", path, "--label", "kind", "-k", 1, *words)
    assert done.stdout.split() == ["row,label", "0,b", "1,a"]


def test_a_store_tests_its_ids_and_categories(farout, read, write, refuse, tmp_path):
    store = tmp_path / "store"
    words = ["--columns", "V", "--id", "name,seen", "--categorical", "code", "--scale", "minmax"]
    farout("prepare", write(STARS), *words, "-o", store)
    assert list(read(store, "--where", "seen > 2024-02", "--id", "name").rows) == [1, 2]
    again = read(store, "--where", "code != 00A and name != é", "--derive", "w = V * V")
    assert list(again.rows) == [0, 1, 3]
    assert again.scales[1:, 1:].tolist() == [[1, 3], [1, 15]]
    first_release = STORES / "version-1-categories.farout"
    assert "as categories" in refuse(first_release, "--where", "c < 'b'", status=2)
    assert "has no column 'q'" in refuse(store, "--where", "q == AAA", status=2)


RELEASED = STORES / "version-2.farout"
RELEASED_TEXT = "name,q,B,V\na,ok,3,1\nb,bad,9,0\nc,ok,5,1\nd,ok,9,3\n"
RELEASED_WORDS = ["--id", "name", "--derive", "bv = B - V", "--where", "q == ok", "--columns", "bv"]


def test_format_version_2_stays_as_released(farout, write, inspect, scores, tmp_path):
    farout("prepare", write(RELEASED_TEXT), *RELEASED_WORDS, "-o", tmp_path / "store")
    assert (tmp_path / "store").read_bytes() == RELEASED.read_bytes()
    assert (inspect(RELEASED)["derive"], inspect(RELEASED)["where"]) == (
        ["bv = B - V"],
        ["q == ok"],
    )
    assert scores(RELEASED) == scores(RELEASED, *RELEASED_WORDS) == {0: 2, 2: 2, 3: 2}
    for version in (0, 1, 3):
        damaged = write(RELEASED.read_bytes().replace(b"\n\x02", bytes([10, version]), 1))
        assert "corrupted" in farout("inspect", damaged, status=1).stderr


def test_a_reference_store_passes_on_its_definitions(farout, write, scores, refuse):
    new = write("V,q,B,snr\n1,bad,21,5\n0,ok,5,5\n0,ok,2,1\n")
    assert scores(new, "--against", RELEASED) == {0: 14, 1: 1, 2: 0}
    assert scores(new, "--against", RELEASED, "--where", "q == ok") == {1: 1, 2: 0}
    done = farout("detect", new, "--against", RELEASED, "-k", 1, "--where", "snr > 2")
    assert done.stdout.split()[1:] == ["1,0,14", "2,1,1"]
    assert "does not apply to" in done.stderr
    assert scores(new, "--against", RELEASED, "--derive", "bv=B-V") == {0: 14, 1: 1, 2: 0}
    words = ["--against", RELEASED]
    assert "already has" in refuse(new, *words, "--derive", "bv = V - B", status=2)
    assert "no column 'nope'" in refuse(new, *words, "--where", "nope > 1")
    assert "no column 'B'" in refuse(write("V,q\n1,ok\n", "short"), *words)


def test_formulas_apply_to_both_tables(write, scores):
    old = write("a,b\n1,1\n50,50\n2,2\n", "old")
    words = ["--against", old, "--derive", "s = a + b", "--columns", "s", "--where", "a < 45"]
    assert scores(write("b,a\n40,40\n1,49\n", "named"), *words) == {0: 76}
    assert scores(write(np.array([[49.0, 1], [40, 40]]), "bare"), *words) == {1: 76}
