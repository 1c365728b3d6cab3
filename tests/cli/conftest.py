"""Each test of the command runs in an empty folder of its own."""

from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def steps():
    """With k=1 its rows score 1, 1, 2 and 7.5."""
    path = Path("steps.csv")
    path.write_text("x\n0\n1\n3\n10.5\n")
    return path
