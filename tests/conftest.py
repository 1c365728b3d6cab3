"""Fixtures for every Python test: the command, the library, and real data where it is present."""

import gc
import os
import subprocess
import zlib
from pathlib import Path

import pytest

from binding import Library

pytest_plugins = ["command_fixtures", "table_fixtures", "skips"]

ROOT = Path(__file__).resolve().parent.parent


class Farout:
    """Runs the command: farout("detect", path, "-k", 1) gives the finished process."""

    def __init__(self, path):
        self.path = path

    def __call__(self, *words, status=0, env=None, **options):
        """Checks the exit status unless `status` is None. `env` adds to the environment, and
        other keywords go to subprocess.run."""
        defaults = {
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
            "text": not isinstance(options.get("input"), bytes),
            "timeout": 300,
        }
        done = subprocess.run(
            [self.path, *map(str, words)],
            env=os.environ | (env or {}),
            check=False,
            **defaults | options,
        )
        if status == 0 and "for which this build has no module" in str(done.stderr):
            pytest.skip("an optional reader is not built")
        assert status is None or done.returncode == status, done.stderr
        return done

    def on_terminal(self, *words):
        """The lines that a terminal shows of the standard output, which must be short."""
        reader, terminal = os.openpty()
        with open(reader, newline="\r\n") as lines, open(terminal, "w") as writer:
            self(*words, stdout=terminal)
            os.write(writer.fileno(), b"$\n")
            return [line.rstrip("\r\n") for line in iter(lines.readline, "$\r\n")]


def command_path():
    return Path(os.environ.get("FAROUT", ROOT / "build" / "farout")).resolve()


@pytest.fixture(scope="session")
def farout():
    """The command under test: $FAROUT, or else build/farout."""
    if not command_path().exists():
        pytest.fail(f"{command_path()} is not built: run make")
    return Farout(command_path())


@pytest.fixture(scope="session")
def library(farout):
    """The shared library that was built beside the command."""
    return Library(farout.path.parent / "libfarout.so")


@pytest.fixture(scope="session")
def shared_data():
    """A folder of real public tables beside the checkout. Without it the test is skipped."""
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the real tables in ../shared/data are absent")
    return folder


def pytest_configure(config):
    gc.disable()  # until the imports are done, which make many objects and little garbage
    os.environ["FAROUT"] = str(command_path())  # each test changes the current folder
    config.farout = Farout(command_path())  # for tests that are chosen by what it can do
    config.addinivalue_line("markers", "slow: runs only with --slow")
    config.addinivalue_line("markers", "both_filters: also runs with the int8 filter forced")
    config.addinivalue_line("markers", "cells_only: too large for that filter, where it skips none")
    config.addinivalue_line("markers", "cpu_only: of a part that no GPU has")
    config.addinivalue_line("markers", "native: of a part that OpenCL does not have")
    config.addinivalue_line("markers", "in_process: loads the library into Python")


def pytest_addoption(parser):
    parser.addoption("--slice", type=int, default=1, metavar="N", help="run about one test in N")
    parser.addoption("--slow", action="store_true", help="also run the tests marked slow")


def pytest_itemcollected(item):
    if "library" in item.fixturenames:
        item.add_marker("in_process")


def pytest_collection_modifyitems(config, items):
    every = config.getoption("--slice")
    left_out = {item for item in items if zlib.crc32(item.nodeid.encode()) % every}
    if not config.getoption("--slow"):
        left_out |= {item for item in items if item.get_closest_marker("slow")}
    config.hook.pytest_deselected(items=list(left_out))
    items[:] = [item for item in items if item not in left_out]


def pytest_collection_finish():
    gc.freeze()  # or each full collection visits every object of SciPy, pandas and the like
    gc.set_threshold(50_000)
    gc.enable()
