"""Runs a format's reader on its own, through dump-reader."""

import json
import subprocess
from dataclasses import dataclass

import pytest


@dataclass
class Dump:
    """What a reader gave. A missing number is None, and a missing text is empty."""

    format: str
    in_place: bool
    names: list
    types: list
    indexes: list
    cells: list
    notices: str
    rows: int
    peak: int

    def numbers(self, name):
        column = self.names.index(name)
        return [row[column][0] for row in self.cells]

    def texts(self, name):
        column = self.names.index(name)
        return [row[column][1] for row in self.cells]

    def matrix(self):
        return [[cell[0] for cell in row] for row in self.cells]

    def type(self, name):
        return self.types[self.names.index(name)]


class Reader:
    def __init__(self, program):
        self.program = program

    def run(self, path, options, **how):
        words = [key if value is True else f"{key}={value}" for key, value in options.items()]
        done = subprocess.run(
            [self.program, path, *words], capture_output=True, timeout=120, check=False, **how
        )
        done.stderr = done.stderr.decode(errors="replace")
        if "build farout again" in done.stderr:
            pytest.skip(done.stderr.split("; ")[-1].strip())
        return done

    def __call__(self, path, *, stdin=None, **options):
        done = self.run(path, options, input=stdin)
        assert done.returncode == 0, done.stderr
        assert all(line.startswith("notice: ") for line in done.stderr.splitlines())
        head, *cells, tail = map(json.loads, done.stdout.splitlines())
        names, types, flags = map(list, zip(*head["columns"], strict=True))
        indexes = [name for name, flag in zip(names, flags, strict=True) if flag]
        return Dump(
            head["format"], head["in_place"], names, types, indexes, cells, done.stderr, **tail
        )

    def error(self, path, **options):
        """The one line that the reader fails with."""
        done = self.run(path, options)
        assert 0 < done.returncode <= 4, done.stderr
        assert done.stderr.count("\n") == 1 + done.stderr.count("notice: "), done.stderr
        return done.stderr


@pytest.fixture(scope="session")
def reader(farout):
    return Reader(farout.path.parent / "dump-reader")


@pytest.fixture
def save(tmp_path):
    """Writes a text file and gives its path. The tests of binary formats have their own."""

    def write(text, encoding="utf-8"):
        (tmp_path / "t").write_bytes(text.encode(encoding))
        return tmp_path / "t"

    return write
