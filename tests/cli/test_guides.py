"""Runs the manual's examples: the ```sh and ```python blocks of each page, in order, in a folder
that has the tables of examples/tables.py.

A ```text block directly after one is what it must print. If that has a line that starts with
"farout:", it shows standard error too, as a terminal would; otherwise only standard output.
An example that cannot run here is fenced ```bash or ```py."""

import contextlib
import io
import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
EXAMPLE = re.compile(r"^```(sh|python)\n(.*?)^```\n(?:\n```text\n(.*?)^```)?", re.M | re.S)
# A busy machine also shows progress: a phase of at most four words, and how far it has come.
PROGRESS = re.compile(r"^farout: [a-z']+( [a-z']+){0,3}(: \d.*|, .* left)?\n", re.M)
MUST_NOT_RUN = re.compile(r"\b(sudo|pip install|cmake)\b|^make\b|s3://", re.M)


def pages():
    for page in sorted((ROOT / "docs").glob("*.md")):
        if examples := [found.groups() for found in EXAMPLE.finditer(page.read_text())]:
            loads_library = any(
                "import farout" in code or kind == "python" for kind, code, _ in examples
            )
            marks = [pytest.mark.in_process] if loads_library else []
            yield pytest.param(examples, id=page.stem, marks=marks)


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tables")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        runpy.run_path(ROOT / "examples" / "tables.py", run_name="__main__")
    return folder


def run_shell(code, command, with_notices):
    folders = [str(command.parent), os.path.dirname(sys.executable), os.environ["PATH"]]
    env = {"PATH": ":".join(folders), "PYTHONPATH": str(ROOT / "python"), "LC_ALL": "C"}
    done = subprocess.run(
        ["sh", "-ec", code],
        env=os.environ | env,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT if with_notices else subprocess.PIPE,
        text=True,
        timeout=300,
        check=False,
    )
    said = done.stdout + (done.stderr or "")
    if "for which this build has no module" in said:
        pytest.skip("an optional module is not built")
    assert done.returncode == 0, code + said
    return PROGRESS.sub("", done.stdout)


def run_python(code, namespace):
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        exec(code, namespace)
    return printed.getvalue()


@pytest.mark.parametrize("examples", list(pages()))
def test_examples_print_what_the_page_shows(farout, tables, examples):
    shutil.copytree(tables, ".", dirs_exist_ok=True)
    namespace = {"__name__": "__main__"}
    for language, code, shown in examples:
        assert not MUST_NOT_RUN.search(code), "fence it ```bash or ```py"
        if language == "sh":
            printed = run_shell(code, farout.path, "\nfarout:" in f"\n{shown}")
        else:
            printed = run_python(code, namespace)
        assert shown is None or printed == shown, code
