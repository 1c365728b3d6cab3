"""The package is imported from the checkout, and finds the library beside $FAROUT."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture(scope="session")
def command(farout):
    """Here `farout` is the package."""
    return farout


@pytest.fixture(scope="session")
def python(command):
    """Runs another interpreter that can import the package, and gives its output."""

    def run(*words, path=ROOT / "python", **options):
        environment = os.environ | {"PYTHONPATH": str(path), "FAROUT": str(command.path)}
        words = [sys.executable, *map(str, words)]
        return subprocess.check_output(words, env=environment, text=True, timeout=120, **options)

    return run


@pytest.fixture(scope="session")
def numpy_alone(python, tmp_path_factory):
    """Runs a script where farout and NumPy are the only packages."""
    site = tmp_path_factory.mktemp("site")
    for folder in Path(np.__file__).parents[1].glob("numpy*"):
        (site / folder.name).symlink_to(folder)
    return lambda script: python("-S", "-c", script, path=f"{ROOT}/python:{site}")


@pytest.fixture
def table():
    return np.random.default_rng(1).normal(size=(300, 4))
