"""Identifiers, counters, times and labels stay out of the distances, and are shown by detect."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

HERE = Path(__file__).parent
ROWS = 300


def measurements(rows=ROWS):
    frame = pd.DataFrame(np.random.default_rng(1).normal(size=(rows, 2)).round(3), columns=[*"ab"])
    frame.loc[rows - 50, "a"] = 9
    return frame


def shuffled(rows=ROWS):
    return np.random.default_rng(2).permutation(rows) * 7 + 100


@pytest.fixture
def fates(inspect, write):
    def find(frame, *words):
        described = inspect(write(frame.to_csv(index=False)), *words)
        return {column["name"]: column["fate"] for column in described["columns"]}

    return find


def parse(done):
    return pd.read_csv(io.StringIO(done.stdout), dtype=str)


IDENTIFIERS = (
    "id,ID,customer_id,PassengerId,source_id,objID,PID,zip,Zip Code,TARGETID,specobjid,SDSSId,"
    "LINEARobjectID,InvoiceNo,account number,id_client,Unnamed: 0,index,random_index,userid"
)
MEASUREMENTS = (
    "width,humid,valid,y,response_time,HUMID,isValid,uric_acid,paid,grid,bid,uv_index,NO,idle,"
    "atomic_number,class_size,target_temp,time_on_site,zipper,AT,id[0]"
)


def test_names_of_identifiers(fates):
    frame = measurements().assign(**dict.fromkeys(IDENTIFIERS.split(","), shuffled()))
    assert list(fates(frame).values()) == ["used"] * 2 + ["identifier"] * (frame.shape[1] - 2)


@pytest.mark.parametrize("values", [shuffled(), np.sort(shuffled() % 5), shuffled() % 2])
def test_names_of_measurements(fates, values):
    frame = measurements().assign(**dict.fromkeys(MEASUREMENTS.split(","), values))
    assert set(fates(frame).values()) == {"used"}


RISING = np.sort(np.random.default_rng(3).uniform(5e4, 6e4, ROWS)).round(2)
COUNTER = np.arange(ROWS) * 5 - 20


def changed(values, row, value):
    return np.where(np.arange(len(values)) == row, value, values)


@pytest.mark.parametrize(
    ("name", "values", "fate"),
    [
        ("id", shuffled() + 0.5, "used"),
        ("id", changed(shuffled(), 7, np.nan), "identifier"),
        ("id", changed(shuffled().astype(str), 250, "C536379"), "identifier"),
        ("n", COUNTER, "counter"),
        ("n", changed(COUNTER, 7, np.nan), "counter"),
        ("n", changed(COUNTER, ROWS - 1, 9999), "used"),
        ("n", -COUNTER, "used"),
        ("n", COUNTER / 2, "used"),
        ("n", COUNTER * 0, "used"),
        *[(name, RISING, "time") for name in ["time", "Time (s)", "MJD", "created_at", "obsDate"]],
        ("timestamp", RISING // 1000, "time"),
        ("time", changed(RISING, 200, 0), "used"),
        *[(name, shuffled() % 2, "label") for name in ["label", "Class", "is_anomaly", "outlier"]],
        ("target", shuffled() % 32 * 100, "label"),
        ("target", shuffled() % 33 * 100, "used"),
        ("target", shuffled() % 2 / 4, "used"),
    ],
)
def test_values_confirm_a_name(fates, name, values, fate):
    assert fates(measurements().assign(**{name: values}))[name] == fate


def test_a_counter_needs_five_rows(fates):
    frame = pd.DataFrame({"n": range(5), "a": [3, 1, 4, 1, 5]})
    assert [fates(frame[:rows])["n"] for rows in (4, 5)] == ["used", "counter"]


def test_a_counter_stays_one_when_rows_are_filtered(fates):
    assert fates(measurements().assign(n=COUNTER), "--where", "a > 0")["n"] == "counter"


def test_options_bring_a_column_back(fates):
    frame = measurements().assign(id=shuffled(), label=shuffled() % 2)
    assert fates(frame, "--columns", "a,id")["id"] == "used"
    assert fates(frame, "--categorical", "label")["label"] == "categorical"
    assert fates(frame, "--derive", "other_id = id")["other_id"] == "used"


def test_the_last_usable_column_stays(fates):
    assert fates(pd.DataFrame({"id": shuffled(), "note": "x"}))["id"] == "used"
    assert fates(pd.DataFrame({"n": COUNTER, "id": shuffled()})) == {
        "n": "used",
        "id": "identifier",
    }


@pytest.fixture
def mixed():
    return measurements().assign(
        source_id=shuffled() + 2**62,
        name=[f"star {row}" for row in range(ROWS)],
        n=COUNTER,
        time=RISING,
        label=shuffled() % 2,
    )


def test_detect_shows_them_after_the_ids(farout, write, mixed):
    path = write(mixed.to_csv(index=False))
    done = farout("detect", path, "--id", "name")
    found = parse(done)
    shown = ["name", "source_id", "n", "time", "label"]
    assert list(found) == ["rank", "row", "score", *shown]
    expected = mixed.loc[found["row"].astype(int), shown].astype(str)
    assert found[shown].values.tolist() == expected.values.tolist()
    assert found.iloc[:, :3].equals(parse(farout("detect", path, "--columns", "a,b")))
    assert done.stderr.count("no measurements") == 1
    assert "source_id (identifier), n (counter), time (time), label (label)" in done.stderr


@pytest.mark.parametrize("command", ["score", "neighbors", "density"])
def test_other_commands_only_leave_them_out(farout, write, mixed, command):
    path = write(mixed.to_csv(index=False))
    assert farout(command, path).stdout == farout(command, path, "--columns", "a,b").stdout


@pytest.mark.parametrize("words", [["detect"], ["detect", "--explain"], ["score"]])
def test_a_store_gives_the_same(farout, write, mixed, tmp_path, words):
    path, store = write(mixed.to_csv(index=False)), tmp_path / "t.farout"
    farout("prepare", path, "--id", "name", "--shuffle", 1, "-o", store)
    assert farout(*words, store).stdout == farout(*words, path, "--id", "name").stdout
    refused = farout(*words, store, "--columns", "a,time", status=2)
    assert "without the values of column time" in refused.stderr


def test_a_store_of_format_version_3_stays_readable(farout):
    """Never make this fixture again: it stands for the stores that users have."""
    found = farout("detect", HERE / "version-3.farout", "-k", 1, "-n", 2).stdout
    assert found == "rank,row,score,id,n,time,label\n1,4,7,007,14,9.5,1\n2,3,3,44,13,4,0\n"
    assert farout("score", HERE / "version-3.farout", "-k", 1).stdout.startswith("row,score\n")


def test_a_new_batch_follows_its_reference(farout, write, mixed, tmp_path):
    history = write(mixed.to_csv(index=False), "history.csv")
    batch = write("label,b,a,time\n1,0,20,7\n0,0,0,3\n", "batch.csv")
    farout("prepare", history, "-o", tmp_path / "history.farout")
    plain = parse(farout("detect", batch, "--against", history, "--columns", "a,b"))
    for reference in history, tmp_path / "history.farout":
        found = parse(farout("detect", batch, "--against", reference))
        assert found.equals(plain.assign(label=["1", "0"], time=["7", "3"]))


def test_a_matrix_is_used_whole(inspect, write):
    described = inspect(write(np.column_stack([COUNTER, measurements()])), "--names", "id,a,b")
    assert [column["fate"] for column in described["columns"]] == ["used"] * 3
    assert described["scale"] == "none"


@pytest.mark.parametrize("name", ["station", None])
def test_an_index_that_pandas_recorded(farout, tmp_path, name):
    frame = measurements().set_axis(pd.Index(shuffled() / 2, name=name))
    frame.to_parquet(tmp_path / "t.parquet")
    found = parse(farout("detect", tmp_path / "t.parquet"))
    assert found["row"][0] == "250"
    assert float(found.iloc[0, 3]) == frame.index[250]


def with_vector(length, rows=ROWS):
    vectors = np.random.default_rng(4).normal(size=(rows, length)).astype("f4")
    vectors[:, 0] *= 100
    return pd.DataFrame({"id": shuffled(rows), "tokens": shuffled(rows), "v": list(vectors)})


def test_a_wide_vector_is_used_alone(farout, inspect, tmp_path):
    frame, path = with_vector(32), tmp_path / "t.parquet"
    frame.loc[:29, "v"] = None
    frame.to_parquet(path)
    described = inspect(path)
    fates = [column["fate"] for column in described["columns"]]
    assert fates == ["identifier", "beside-vector"] + ["used"] * 32
    assert (described["scale"], described["rows_kept"]) == ("none", ROWS - 30)
    done = farout("detect", path)
    assert "beside the vector, which is used alone: tokens" in done.stderr
    assert done.stdout == farout("detect", path, "--columns", "v", "--id", "id").stdout


def test_other_vectors_are_ordinary_columns(inspect, tmp_path):
    two = with_vector(32).assign(w=with_vector(40)["v"])
    whole = with_vector(32).assign(v=lambda frame: frame["v"].map(np.round))
    for frame in with_vector(31), two, whole:
        frame.to_parquet(tmp_path / "t.parquet")
        assert inspect(tmp_path / "t.parquet")["columns"][1]["fate"] == "used"


def long_table():
    """Each of the last columns misses its meaning only where two stretches of a scan meet."""
    rows = 20_000
    counter = np.arange(rows)
    return measurements(rows).assign(
        n=counter,
        mjd=counter // 3 / 8,
        target=counter % 32 * 10,
        steps=counter + (counter >= 8192),
        time=(counter % 12288) / 8,
        label=counter // 607 * 10,
    )


def test_the_choice_depends_on_the_table_alone(farout, write, tmp_path):
    frame = long_table()
    whole = write(frame.to_csv(index=False))
    expected = farout("detect", whole).stdout
    assert expected.startswith("rank,row,score,n,mjd,target\n")
    parts = [
        write(frame[first:end].to_csv(index=False), f"{first}.csv")
        for first, end in [(0, 1), (1, 8192), (8192, 8193), (8193, None)]
    ]
    assert farout("detect", *parts, "--threads", 3).stdout == expected
    assert farout("detect", whole, "--memory", "2M", "--threads", 1).stdout == expected
    frame.to_parquet(tmp_path / "t.parquet")
    typed = parse(farout("detect", tmp_path / "t.parquet"))
    assert typed.astype(float).equals(pd.read_csv(io.StringIO(expected), dtype=str).astype(float))
