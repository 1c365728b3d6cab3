"""The command line: help, spellings, usage errors and exit statuses."""

import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
TOP_TWO = "rank,row,score\n1,3,7.5\n2,2,2\n"


def test_version(farout):
    assert re.fullmatch(r"farout \d+\.\d+\.\d+\n", farout("--version").stdout)


@pytest.mark.parametrize("words", ["--help", "-h", "help", "detect --help", "help detect"])
def test_help_has_examples_and_fits_a_terminal(farout, words):
    text = farout(*words.split()).stdout
    assert "    farout detect " in text
    assert max(map(len, text.splitlines())) <= 80


def test_every_option_is_in_the_manual(farout):
    manual = "".join(page.read_text() for page in (ROOT / "docs").glob("*.md"))
    flags = re.findall(r"^  (?:-\w, )?(--?[\w-]+)", farout("detect", "--help").stdout, re.M)
    assert "--memory" in flags
    assert [flag for flag in flags if not re.search(rf"{flag}(?![\w-])", manual)] == []


def test_no_arguments(farout):
    done = farout(status=2)
    assert "Usage" in done.stderr
    assert not done.stdout


@pytest.mark.parametrize(
    "words",
    [
        "steps.csv -k 1 -n 2",
        "-k1 -n2 steps.csv",
        "--k=1 --n 2e0 -- steps.csv",
        "steps.csv -k 3 -k 1 -n 9 -n 2 -o -",
        "steps.csv -k 1 --fraction .5 --metric euclidean --algorithm default",
        "steps.csv -k 1 --radius 1 --score kth --memory 1.5GiB --threads 1 -q",
        "steps.csv -k 1 --min-score=1 --memory 64mb --device cpu --temp-dir .",
    ],
)
def test_spellings(farout, steps, words):
    assert farout("detect", *words.split()).stdout == TOP_TWO


def test_standard_input(farout, steps):
    assert farout("detect", "-", "-k1", "-n2", input=steps.read_text()).stdout == TOP_TWO


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("-k 0", "-k takes a whole number"),
        ("-k 1.5", "not '1.5'"),
        ("-k 0x10", "not '0x10'"),
        ("-n -3", "not '-3'"),
        ("-n 99999999999999999999", "-n takes"),
        ("-n", "-n needs a value"),
        ("--fraction 0", "above 0"),
        ("--fraction 1.01", "at most 1"),
        ("--fraction 0,5", "not '0,5'"),
        ("--radius -1", "at least 0"),
        ("--radius nan", "not 'nan'"),
        ("--threshold-hint 1e999", "--threshold-hint takes"),
        ("-n 3 --fraction 0.1", "-n and --fraction"),
        ("--min-score 1 --radius 1", "--min-score and --radius"),
        ("--radius 1 --score mean", "--radius needs --score kth"),
        ("--score mean --radius 1", "--radius needs --score kth"),
        ("--score max", "kth|mean|median|sum"),
        ("--metric taxi", "euclidean"),
        ("--device gpu", "auto|cpu|cuda"),
        ("--device cuda:x", "auto|cpu|cuda"),
        ("--threads 0", "--threads takes"),
        ("--memory 4X", "a size such as"),
        ("--memory 0", "a size such as"),
        ("--memory=", "a size such as"),
        ("--quiet=yes", "takes no value"),
        ("--treads 2", "did you mean --threads?"),
        ("--frobnicate", "unknown option --frobnicate"),
        ("-o out.xlsx", "which format"),
        ("--output-format xml", "unknown output format 'xml'"),
        ("-o a.json --stats ./a.json", "both name"),
    ],
)
def test_usage_errors(farout, steps, words, message):
    done = farout("detect", steps, *words.split(), status=2)
    assert message in done.stderr
    assert not done.stdout
    assert list(Path().iterdir()) == [steps]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("find x.csv", "unknown command 'find'"),
        ("detect -k 1", "needs an input"),
        ("devices x.csv", "takes no input"),
        ("devices -k 1", "does not take -k"),
    ],
)
def test_misused_commands(farout, words, message):
    assert message in farout(*words.split(), status=2).stderr


def test_failures_while_running_exit_with_1(farout, steps):
    assert "absent.csv" in farout("detect", "absent.csv", status=1).stderr
    assert "steps.csv" in farout("detect", steps, "-k", 4, status=1).stderr


def test_a_device_that_is_not_there_is_an_error(farout, steps):
    assert "cuda" in farout("detect", steps, "-k1", "--device=cuda:99", status=1).stderr.lower()


def test_a_kernel_that_is_not_there_is_an_error(farout, steps):
    done = farout("detect", steps, "-k1", env={"FAROUT_ISA": "abacus"}, status=None)
    assert done.returncode in (1, 2)
    assert "FAROUT_ISA" in done.stderr


def test_devices(farout):
    assert re.search(r"^cpu +.*kernels: .*scalar", farout("devices").stdout, re.M)


def test_quiet_silences_notices_but_not_errors(farout):
    Path("tie.csv").write_text("0\n1\n2\n3\n13\n23\n")
    assert "row 5 ties" in farout("detect", "tie.csv", "-k1", "-n1").stderr
    assert farout("detect", "tie.csv", "-k1", "-n1", "--quiet").stderr == ""
    assert farout("detect", "tie.csv", "-k9", "--quiet", status=1).stderr


def test_messages_cannot_drive_the_terminal(farout):
    assert "a\\x1b[2J.csv" in farout("detect", "a\x1b[2J.csv", status=1).stderr


def test_the_demo_finds_its_five_mistakes(farout):
    Path("farout").symlink_to(farout.path)
    Path("example-parcels").symlink_to(farout.path.parent / "example-parcels")
    text = subprocess.check_output([ROOT / "examples" / "demo.sh", "."], text=True)
    notes = re.findall(r"^ +\d +\d+ +[\d.]+ +P\d+ *(.*)$", text, re.M)
    assert [bool(note) for note in notes] == [True] * 5 + [False] * 3
