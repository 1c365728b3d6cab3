"""The output formats, read back by other programs, and the statistics."""

import csv
import io
import json
import os
import pty
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from reference import Reference, csv_text

AWKWARD = [
    "007",
    "1.50",
    "a,b",
    'say "hi"',
    "two\nlines",
    "tab\there",
    " padded ",
    "né 東京 🙂",
    "\\",
]
FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", "-e1", '=A1&","']
NOT_FORMULAS = ["-5", "-1.5e-3", "+44", "-", "a=b"]

READERS = {
    "csv": lambda path: pd.read_csv(path, converters={"score": float}),
    "tsv": lambda path: pd.read_csv(path, sep="\t", converters={"score": float}),
    "txt": lambda path: pd.read_csv(path, sep=r"\s+", converters={"score": float}),
    "json": lambda path: pd.DataFrame(json.loads(path.read_text())),
    "jsonl": lambda path: pd.DataFrame(map(json.loads, path.read_text().splitlines())),
    "npy": lambda path: pd.DataFrame(np.load(path)),
}


def with_ids(ids, name="name"):
    """The words that rank a table whose rows have these ids, in this order."""
    with open("ids.csv", "w", newline="", encoding="utf-8", errors="surrogateescape") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow([name, "x"])
        writer.writerows([text, (len(ids) - row) ** 2] for row, text in enumerate(ids))
    return ["detect", "ids.csv", "-k1", "--fraction=1", "--id=0", "--header=yes", "--delimiter=,"]


def ids_in(path):
    if path.suffix not in (".csv", ".tsv"):
        return READERS[path.suffix[1:]](path)["name"].tolist()
    with open(path, newline="", encoding="utf-8") as file:
        rows = csv.DictReader(file, delimiter="," if path.suffix == ".csv" else "\t")
        return [row["name"] for row in rows]


def on_terminal(farout, *words, **options):
    reader, terminal = pty.openpty()
    try:
        farout(*words, stdout=terminal, **options)
        os.write(terminal, b"$")
        text = b""
        while not text.endswith(b"$"):
            text += os.read(reader, 65536)
        return text[:-1].decode().replace("\r\n", "\n")
    finally:
        os.close(reader)
        os.close(terminal)


@pytest.mark.parametrize("extension", READERS)
def test_every_format_reads_back_exactly(farout, extension):
    table = 10.0 ** np.random.default_rng(1).uniform(-30, 30, (2500, 1))
    np.save("table.npy", table)
    out = Path(f"out.{extension}")
    assert farout("detect", "table.npy", "--fraction=1", "-o", out).stdout == ""
    rows, scores = Reference(table, 5).outliers(fraction=1)
    assert READERS[extension](out).to_dict("list") == {
        "rank": list(range(1, 2501)),
        "row": rows.tolist(),
        "score": scores.tolist(),
    }
    if extension == "csv":
        assert out.read_text() == csv_text(rows, scores)


@pytest.mark.parametrize("extension", READERS)
def test_an_infinite_score(farout, extension):
    np.save("table.npy", [[-1.5e308], [1.5e308]])
    farout("detect", "table.npy", "-k1", "-o", f"out.{extension}", "--stats=stats.json")
    assert READERS[extension](Path(f"out.{extension}"))["score"].tolist() == [np.inf, np.inf]
    assert (
        json.loads(Path("stats.json").read_text(), parse_constant=pytest.fail)["cutoff"] == np.inf
    )


@pytest.mark.parametrize("extension", READERS)
def test_no_outliers(farout, steps, extension):
    farout("detect", steps, "-k1", "--radius=99", "-o", f"out.{extension}")
    assert len(READERS[extension](Path(f"out.{extension}"))) == 0


def test_the_format_option_beats_the_extension(farout, steps):
    line = '{"rank": 1, "row": 3, "score": 7.5}\n'
    assert farout("detect", steps, "-k1", "-n1", "--output-format=jsonl").stdout == line
    farout("detect", steps, "-k1", "-n1", "--output-format=jsonl", "-o", "out.log")
    assert Path("out.log").read_text() == line


@pytest.mark.parametrize("extension", ["csv", "tsv", "json", "jsonl", "npy"])
def test_ids_keep_their_text(farout, extension):
    farout(*with_ids(AWKWARD + NOT_FORMULAS), "-o", f"out.{extension}")
    assert ids_in(Path(f"out.{extension}")) == AWKWARD + NOT_FORMULAS


@pytest.mark.parametrize("extension", ["csv", "npy"])
def test_more_ids_than_fit_in_a_buffer(farout, extension):
    ids = [f"{row}:" + "x" * (row % 200) for row in range(3000)]
    farout(*with_ids(ids), "-o", f"out.{extension}")
    assert ids_in(Path(f"out.{extension}")) == ids


@pytest.mark.parametrize(
    ("extension", "flags", "prefix"),
    [("csv", [], "'"), ("tsv", [], "'"), ("csv", ["--raw-text"], ""), ("json", [], "")],
)
def test_formulas(farout, extension, flags, prefix):
    farout(*with_ids(FORMULAS), *flags, "-o", f"out.{extension}")
    assert ids_in(Path(f"out.{extension}")) == [prefix + text for text in FORMULAS]


@pytest.mark.parametrize(("name", "shown"), [("=cmd", "'=cmd"), ("score", "id_score")])
def test_id_names(farout, name, shown):
    header = next(csv.reader(io.StringIO(farout(*with_ids("ab", name)).stdout)))
    assert header == ["rank", "row", "score", shown]


def test_any_name_suits_npy(farout):
    farout(*with_ids("ab", "it's \\ 東京"), "-o", "out.npy")
    assert np.load("out.npy").dtype.names[3] == "it's \\ 東京"


def test_json_is_valid_whatever_the_bytes(farout):
    farout(*with_ids(["caf\udce9", "\x1b\x7f"]), "-o", "out.json")
    assert ids_in(Path("out.json")) == ["café", "\x1b\x7f"]


def test_a_terminal_gets_an_aligned_table(farout):
    Path("towns.csv").write_text("town,x,code\nOslo,0,a\n東京,0.25,b\nSan Marino,100,c\n", "utf-8")
    assert on_terminal(farout, "detect", "towns.csv", "-k1", "--id=town,code").splitlines() == [
        "rank  row  score  town        code  column  share  value   typical",
        "   1    2  99.75  San Marino  c     x        100%  100     0.25",
        "   2    0   0.25  Oslo        a     x        100%    0     0.25",
        "   3    1   0.25  東京        b     x        100%    0.25  0",
    ]


@pytest.mark.parametrize("name", ["table", "csv", "json"])
def test_ids_cannot_drive_the_terminal(farout, name):
    words = with_ids(["a\x1b[2Jb", "c\x9bd", "e\u202ef", "g\rh"], "\x07")
    text = on_terminal(farout, *words, "--output-format", name)
    assert "[2Jb" in text
    assert text.replace("\n", "").isprintable()


def test_npy_stays_off_the_terminal(farout, steps):
    assert on_terminal(farout, "detect", steps, "-k1", "--output-format=npy", status=2) == ""


def test_stats(farout, steps):
    farout("detect", steps, "-k1", "-n2", "--memory=8M", "--device=cpu", "--stats=stats.json")
    stats = json.loads(Path("stats.json").read_text())
    expected = {
        "rows": 4,
        "columns": 1,
        "k": 1,
        "outliers": 2,
        "cutoff": 2,
        "memory_limit": 8 << 20,
    }
    assert {key: stats[key] for key in expected} == expected
    assert stats["device"].startswith("cpu")
    assert stats["algorithm"]
    assert stats["passes"] >= 1
    assert stats["pairs"] > 0
    assert 0 < stats["peak_memory"] <= 8 << 20
    assert 0 < stats["search_seconds"] <= stats["seconds"]
    manual = (Path(__file__).resolve().parents[2] / "docs" / "usage.md").read_text()
    assert [key for key in stats if f"`{key}`" not in manual] == []
