"""Slips on the command line cost neither a file nor the terminal."""

import pty

import pytest

TABLE = "x\n0\n1\n3\n10\n"


@pytest.fixture
def parts(tmp_path):
    paths = [tmp_path / "part-1.csv", tmp_path / "part-2.csv"]
    for path in paths:
        path.write_text(TABLE)
    return paths


@pytest.mark.parametrize("words", ["detect -k1", "mapper", "subspaces --epsilon 1"])
def test_report_taken_for_a_switch_replaces_no_table(command, parts, words):
    assert "ends in .html" in command(*words.split(), "--report", *parts, status=2).stderr
    assert parts[0].read_text() == TABLE


def test_an_extension_may_be_in_capitals(command, parts, tmp_path):
    command("inspect", *parts, "-o", tmp_path / "T.JSON")
    assert (tmp_path / "T.JSON").read_text() == command("inspect", *parts, "--json").stdout


@pytest.mark.parametrize("kind", ["npy", "parquet", "csv.gz"])
def test_a_terminal_gets_no_binary_rows(command, parts, kind):
    reader, terminal = pty.openpty()
    with open(reader), open(terminal, "w"):
        words = ["detect", *parts, "--emit=all", "--output-format", kind]
        assert f"{kind} is binary" in command(*words, stdout=terminal, status=2).stderr


def test_a_misspelt_command_gets_a_suggestion(command):
    assert "did you mean neighbors?" in command("neighbours", status=2).stderr
    assert "did you mean" not in command("sales.csv", status=2).stderr
