"""A slip of the shell replaces no file and mixes no tables, and a command can be run again."""

import json
import os
from pathlib import Path

import numpy as np
import pytest

EMIT = ["detect", "-k1", "-n1", "--emit", "inliers"]
WRITERS = [
    (["detect", "-k1"], ".csv"),
    (EMIT, ".csv"),
    (["score", "-k1"], ".csv"),
    (["neighbors", "-k1"], ".csv"),
    (["density"], ".csv"),
    (["mapper"], ".csv"),
    (["subspaces", "--epsilon", 1], ".csv"),
    (["inspect"], ".csv"),
    (["distances"], ".npy"),
    (["prepare"], ""),
]


def write(*names):
    for seed, name in enumerate(names):
        values = np.random.default_rng(seed).random((8, 2))
        if name.endswith(".npy"):
            np.save(name, values)
        else:
            np.savetxt(name, values, delimiter=",", header="x,y", comments="")
    return names


def contents():
    return {name: Path(name).read_bytes() for name in os.listdir() if Path(name).is_file()}


def refused(farout, *words):
    before = contents()
    message = farout(*words, status=2).stderr
    assert contents() == before
    return message


@pytest.fixture
def _marks():
    try:
        os.setxattr(".", "user.test", b"1")
    except OSError:
        pytest.skip("this file system has no extended attributes")


needs_marks = pytest.mark.usefixtures("_marks")


@pytest.mark.parametrize(("words", "extension"), WRITERS, ids=str)
def test_a_wildcard_after_the_output_replaces_nothing(farout, words, extension):
    parts = write(*(f"part-{i}{extension}" for i in range(3)))
    assert "--overwrite" in refused(farout, *words, "-o", *parts)
    assert "--overwrite" in refused(farout, *words, parts[2], "--output", *parts[:2], "-q")
    farout(*words, *parts[1:], "-o", f"expected{extension}")
    farout(*words, "--overwrite", "-o", *parts)
    assert Path(parts[0]).read_bytes() == Path(f"expected{extension}").read_bytes()


@pytest.mark.parametrize("flag", ["--stats", "--report"])
def test_an_option_taken_for_a_switch_replaces_no_table(farout, flag):
    for table, other in write("a.csv", "b.csv"), write("a.npy", "b.npy"), write("a", "b"):
        assert table in refused(farout, "detect", flag, table, other)
        assert table in refused(farout, "detect", other, flag, table)
        assert table in refused(farout, "detect", other, f"{flag}={table}")
    farout("detect", "b", flag, "a", "--overwrite")
    assert Path("a").read_text().startswith("{" if flag == "--stats" else "<!DOCTYPE")


@needs_marks
@pytest.mark.parametrize(("words", "extension"), WRITERS, ids=str)
def test_a_command_runs_again_over_its_own_output(farout, words, extension):
    january, february = write("jan.csv", "feb.csv")
    output = Path(f"clean{extension}")
    output.touch()
    farout(*words, "-o", output, january)
    first = output.read_bytes()
    farout(*words, "-o", output, february)
    farout(*words, january, "-o", output)
    farout(*words, "-o", output, january)
    assert output.read_bytes() == first


def test_common_outputs_are_known_without_a_mark(farout):
    (table,) = write("table.csv")
    for command, flag in ("detect", "-o"), ("detect", "--stats"), ("detect", "--report"):
        farout(command, table, flag, "first")
        Path("copy").write_bytes(Path("first").read_bytes())
        farout(command, flag, "copy", table)
        os.remove("first")
        os.remove("copy")


@needs_marks
def test_a_wildcard_over_emitted_parts_is_refused_and_a_chain_is_not(farout):
    for table in write("0.csv", "1.csv"):
        farout(*EMIT, "-o", f"clean-{table}", table)
    refused(farout, *EMIT, "-o", "clean-0.csv", "clean-1.csv")
    refused(farout, "detect", "-o", "clean-0.csv", "clean-1.csv")
    for source in "clean-0.csv", "clean-1.csv":
        farout("detect", "-o", "a-ranking.csv", source)
    for _ in range(2):
        farout(*EMIT, "-o", "cleaner.csv", "clean-0.csv")
    assert len(Path("cleaner.csv").read_text().splitlines()) == 7


@needs_marks
def test_an_output_that_was_edited_is_the_users(farout):
    (table,) = write("table.csv")
    farout(*EMIT, table, "-o", "clean.csv")
    with open("clean.csv", "a") as file:
        file.write("1,2\n")
    refused(farout, *EMIT, "-o", "clean.csv", table)


@pytest.mark.parametrize("words", [["-o", "old.csv", "-q"], ["--output=old.csv"]])
def test_a_name_that_no_wildcard_gave_is_replaced(farout, words):
    write("old.csv", "table.csv")
    farout("detect", *words, "table.csv")
    assert Path("old.csv").read_text().startswith("rank,row,score")


@pytest.mark.parametrize("more", [[], ["--overwrite"]])
@pytest.mark.parametrize(
    "words",
    [["detect", "-o"], ["detect", "--stats"], ["detect", "--report"], [*EMIT, "-o"],
     ["prepare", "-o"], ["inspect", "-o"], ["distances", "-o"]],
    ids=str,
)  # fmt: skip
def test_the_file_of_names_is_never_replaced(farout, words, more):
    write("table.npy")
    Path("names").write_text("p\nq\n")
    assert "input" in refused(farout, *words, "./names", "--names", "@names", "table.npy", *more)


def test_nor_is_a_file_of_the_checkpoint(farout):
    words = ["detect", *write("table.csv"), "--checkpoint", "saved", "--overwrite"]
    farout(*words, "-o", "top.csv")
    for name in os.listdir("saved"):
        assert "input" in refused(farout, *words, "--stats", f"saved/{name}")
    farout(*words, "--stats", "saved/stats.json")
    assert json.loads(Path("saved/stats.json").read_text())["rows"] == 8


@pytest.mark.parametrize("more", [[], ["-o", "/dev/stdout"]])
def test_statistics_do_not_replace_the_file_of_standard_output(farout, more):
    with open("out.json", "w") as out:
        words = ["detect", *write("table.csv"), "--stats", "out.json", "--overwrite", *more]
        assert "both" in farout(*words, stdout=out, status=2).stderr


@pytest.mark.parametrize(
    ("command", "flag"), [(["score"], "--against"), (["classify", "--label=y"], "--train")]
)
def test_a_second_file_after_the_other_table_is_refused(farout, command, flag):
    write("new.csv", "h1.csv", "h2.csv")
    for words in (
        ["new.csv", flag, "h1.csv", "h2.csv"],
        ["new.csv", f"{flag}=h1.csv", "h2.csv"],
        [flag, "h1.csv", "h2.csv", "new.csv"],
    ):
        message = refused(farout, *command, *words)
        assert f"'{flag} h1.csv {flag} h2.csv'" in message
        assert f"'h2.csv {flag} h1.csv'" in message
    for rows, words in (
        (8, [flag, "h1.csv", "new.csv"]),
        (8, ["new.csv", flag, "h1.csv", flag, "h2.csv"]),
        (16, ["new.csv", "h2.csv", flag, "h1.csv"]),
        (16, [flag, "h1.csv", "--", "new.csv", "h2.csv"]),
        (16, [f"{flag}=h1.csv", "new.csv", "h2.csv"]),
    ):
        assert len(farout(*command, *words).stdout.splitlines()) == 1 + rows
