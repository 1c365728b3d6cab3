"""A bare `make` on a machine that lacks something says what to run."""

import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


@pytest.mark.parametrize(
    ("tools", "missing"), [([], "cmake cc"), (["cmake", "cc"], "zlib.h zstd.h")]
)
def test_one_line_names_what_is_missing(tmp_path, tools, missing):
    for tool in tools:
        (tmp_path / tool).symlink_to(shutil.which("false"))
    words = [shutil.which("make"), "-f", ROOT / "Makefile"]
    done = subprocess.run(words, env={"PATH": str(tmp_path)}, capture_output=True, check=False)
    (line,) = (done.stdout + done.stderr).decode().splitlines()
    assert done.returncode != 0
    assert f"lacks {missing}; run: scripts/setup.sh build" in line
