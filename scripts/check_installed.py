"""Tries an installed farout, with NumPy alone, and beside pyarrow if that is there.

With --complete it must have every reader and the CUDA kernels, as the released packages do."""

import ctypes
import importlib.util
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import farout

MODULES = ("arrow", "fits", "hdf5", "mat", "s3", "zip")
PLANTED = 1234

# Either Arrow may be loaded first, and each reads what the other wrote.
BESIDE_PYARROW = """
import sys, farout
if sys.argv[1] == "farout first":
    farout.inspect("table.parquet")
from pyarrow import parquet
table = parquet.read_table("table.parquet")
parquet.write_table(table, "again.parquet", compression="zstd")
found = farout.detect("again.parquet")
assert found.to_arrow().equals(farout.detect(table).to_arrow())
print(found.to_text(), end="")
"""


def output_of(*words: str) -> str:
    return subprocess.check_output(words, text=True)


def check_main_job() -> str:
    table = np.random.default_rng(1).normal(size=(20_000, 8))
    table[PLANTED] = 9
    found = farout.detect(table)
    assert found.rows[0] == PLANTED
    np.save("table.npy", table)
    farout.emit("table.npy", "inliers", "table.parquet", min_score=1e9)
    assert farout.detect("table.parquet").to_text() == found.to_text()
    assert output_of(f"{sys.prefix}/bin/farout", "detect", "table.parquet") == found.to_text()
    return found.to_text()


def check_complete() -> None:
    for name in MODULES:
        ctypes.CDLL(str(Path(farout.__file__).parent / "lib" / f"farout-{name}.so"), os.RTLD_NOW)
    assert not any("has no" in device.description for device in farout.devices()), farout.devices()


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        answer = check_main_job()
        if importlib.util.find_spec("pyarrow"):
            for order in ("farout first", "pyarrow first"):
                assert output_of(sys.executable, "-c", BESIDE_PYARROW, order) == answer
    if "--complete" in sys.argv:
        check_complete()
    assert Path(sys.prefix, "share/man/man1/farout.1").exists()


if __name__ == "__main__":
    main()
