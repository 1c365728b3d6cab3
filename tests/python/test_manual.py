"""The manual and the command's help agree."""

import re
from pathlib import Path

import pytest

DOCS = Path(__file__).resolve().parents[2] / "docs"


@pytest.fixture(scope="module")
def helps(command):
    names = re.findall(r"^  (\w+) ", command("--help").stdout.split("Examples")[0], re.MULTILINE)
    return {name: command(name, "--help").stdout for name in names}


def test_each_help_fits_a_terminal_and_has_its_options_once(helps):
    manual = "".join(page.read_text() for page in DOCS.glob("*.md"))
    for name, text in helps.items():
        flags = re.findall(r"^  (?:-\w, )?(--?[\w-]+)", text, re.MULTILINE)
        assert max(map(len, text.splitlines())) <= 80, name
        assert len(set(flags)) == len(flags), name
        assert [flag for flag in flags if not re.search(rf"{flag}(?![\w-])", manual)] == []


@pytest.mark.parametrize(
    ("name", "page"),
    [("detect", "algorithms.md"), ("mapper", "mapper.md"), ("subspaces", "subspaces.md")],
)
def test_defaults_are_the_manuals(helps, name, page):
    stated = dict(re.findall(r"^\| `(--[\w-]+) \w+` (.*)", (DOCS / page).read_text(), re.MULTILINE))
    entries = dict(re.findall(r"^  (--[\w-]+) (.*(?:\n   .*)*)", helps[name], re.MULTILINE))
    compared = 0
    for flag in stated.keys() & entries.keys():
        for default in re.findall(r"\(default (\d[\d.e]*)", entries[flag]):
            assert default in re.findall(r"\d[\d.e]*", stated[flag].replace(",", "")), flag
            compared += 1
    assert compared >= 3
