"""NPY and raw float32: every type and layout, several files, and damaged ones."""

import gzip
import resource

import numpy as np
import pytest

TABLE = np.random.default_rng(0).integers(0, 100, (300, 11))
TYPES = ["?", "i1", "u1"] + [
    order + code
    for order in "<>"
    for code in ["i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8"]
]


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", TYPES)
def test_every_type_and_order_gives_the_same_numbers(read, write, dtype, order):
    signed = np.dtype(dtype).kind in "if"
    array = np.array(TABLE - 50 * signed, dtype=dtype, order=order)
    store = read(write(array), "--memory", "1M")
    assert np.array_equal(store.values, array.astype(float))
    assert store.values.dtype == ("f4" if np.can_cast(dtype, "f4") else "f8")


def test_every_finite_float16(read, write):
    halves = np.arange(1 << 16, dtype="u2").view("f2")
    store = read(write(halves))
    assert store.values.tobytes() == halves[np.isfinite(halves)].astype("f4").tobytes()


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("more", [[], ["--drop-cache"], ["--memory", "1M", "--drop-cache"]])
def test_chosen_columns_of_a_long_table(read, write, order, more):
    array = np.array(np.random.default_rng(1).normal(size=(9001, 14)), order=order)
    store = read(write(array), "--columns", "0,2-11,13", "--exclude", "11", *more)
    assert np.array_equal(store.values, array[:, [0, *range(2, 11), 13]])


def test_dropping_the_cache_changes_no_score(scores, write):
    path = write(np.random.default_rng(2).normal(size=(2000, 7)).astype("f4"))
    assert scores(path, "--drop-cache") == scores(path)


def test_files_of_different_kinds_make_one_table(read, write):
    text = "\n".join(",".join(map(str, row)) for row in TABLE[100:200])
    paths = [
        write(TABLE[:100].astype("f4"), "a"),
        write(TABLE[:0], "empty"),
        write(text, "b"),
        write(gzip.compress(write(np.asfortranarray(TABLE[200:]), "c").read_bytes()), "c.gz"),
    ]
    store = read(*paths, "--id", 10)
    assert np.array_equal(store.values, TABLE[:, :10])
    assert list(store.rows) == list(range(300))
    assert store.ids == [[str(value)] for value in TABLE[:, 10]]


def test_a_folder_may_hold_more_files_than_can_be_open(read, write, tmp_path):
    (tmp_path / "parts").mkdir()
    for index in range(100):
        write(TABLE[3 * index : 3 * index + 3], f"parts/{index:03}.npy")
    write("", "parts/_SUCCESS")
    store = read(
        tmp_path / "parts",
        "--threads",
        2,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32)),
    )
    assert np.array_equal(store.values, TABLE)


def test_ids_keep_all_64_bits(farout, write):
    array = np.array([[6636090334814214529, 0], [2, 1], [-(2**63), 10]])
    done = farout("detect", write(array), "--id", 0, "-k", 1)
    assert done.stdout.split()[1:] == [f"1,2,9,{-(2**63)}", "2,0,1,6636090334814214529", "3,1,1,2"]


def test_raw_float32_from_a_file_and_a_pipe(read, write, refuse):
    data = TABLE.astype("<f4").tobytes()
    assert np.array_equal(read(write(data), "--format", "float32:11").values, TABLE)
    assert np.array_equal(read("-", "--format", "float32:11", input=data).values, TABLE)
    assert "not whole rows of 7" in refuse(write(data), "--format", "float32:7")
    assert "float32:30" in refuse(write(data), "--format", "float32", status=2)
    assert "--format float32:COLUMNS" in refuse(write(data))


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.zeros((3, 2), complex), "'<c16'"),
        (np.array(["a", "b"]), "'<U1'"),
        (np.zeros((2, 2, 2)), "3 dimensions"),
        (np.array(1.0), "single value"),
        (np.zeros((0, 3)), "no rows"),
        (np.zeros((3, 0)), "no columns"),
        (np.zeros((0, 2**20 + 1)), "limit of 1048576 columns"),
    ],
)
def test_arrays_that_are_not_tables(refuse, write, array, message):
    assert message in refuse(write(array))


def test_truncation_names_the_file_and_row(refuse, write):
    data = write(TABLE).read_bytes()
    assert "cut is truncated: it ends in row 299 of 300" in refuse(write(data[:-1], "cut"))
    assert "cut is truncated" in refuse(write(data[:40], "cut"))
    assert "cut is truncated" in refuse(write(gzip.compress(data)[:-3], "cut"))


def test_files_must_agree_in_width(refuse, write):
    assert "b has 3 columns, but" in refuse(write(TABLE, "a"), write(TABLE[:, :3], "b"))


@pytest.mark.parametrize("align", [False, True])
def test_the_fields_of_a_record_array_are_columns(read, refuse, write, align):
    fields = [("né'\"", ">U3"), ("tag", "S2"), ("at", "M8[s]"), ("v", ">f4", (2,))]
    records = np.zeros(2, np.dtype([*fields, ("p", [("ok", "?"), ("n", "i8")])], align=align))
    records[0] = ("é☃🜂", b"ab", 0, (1, 2), (True, 3))
    records[1] = ("b", b"c", 0, (4, 5), (False, 6))
    path = write(records)
    store = read(path, "--id", "né'\",tag")
    assert store.names == ["v[0]", "v[1]", "p.ok", "p.n"]
    assert store.values.tolist() == [[1, 2, 1, 3], [4, 5, 0, 6]]
    assert store.ids == [["é☃🜂", "ab"], ["b", "c"]]
    assert "ends in row 1 of 2" in refuse(write(path.read_bytes()[:-1], "short"))
    assert "Python objects" in refuse(write(np.zeros(2, [("x", "f8"), ("o", "O")])))
