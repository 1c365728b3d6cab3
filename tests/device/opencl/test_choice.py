"""Finding and choosing OpenCL devices."""

import json
import subprocess

import numpy as np
import pytest


@pytest.fixture
def table(farout, tmp_path):
    if "no OpenCL back end" in farout("devices").stdout:
        pytest.skip("needs the OpenCL back end")
    np.save(tmp_path / "table.npy", np.random.default_rng(0).random((50, 2)))
    return tmp_path / "table.npy"


def test_the_command_does_not_link_the_loader(farout):
    needed = subprocess.run(["readelf", "-d", farout.path], capture_output=True, check=True).stdout
    assert b"libc.so" in needed
    assert b"OpenCL" not in needed


def test_without_a_driver_opencl_is_an_error(farout, table, tmp_path):
    (tmp_path / "vendors").mkdir()
    env = {"OCL_ICD_VENDORS": str(tmp_path / "vendors"), "OCL_ICD_FILENAMES": ""}
    assert "opencl   unusable" in farout("devices", env=env).stdout
    failure = farout("detect", table, "--device", "opencl", env=env, status=1)
    assert "cannot use opencl:0" in failure.stderr
    assert failure.stdout == ""


def test_a_device_that_does_not_exist(farout, table):
    failure = farout("detect", table, "--device", "opencl:63", status=1)
    assert "cannot use opencl:63" in failure.stderr


def test_auto_never_takes_a_cpu_through_opencl(farout, table):
    """One thread is expected to need over a second for this, so a GPU would be taken."""
    if "not a GPU" not in farout("devices").stdout.partition("opencl:0")[2].split("\n")[0]:
        pytest.skip("needs a machine whose only OpenCL device is its CPU")
    np.save(table, np.random.default_rng(0).random((130_000, 1)))
    stats = farout("score", table, "--threads", 1, "-o", "/dev/null", "--stats", "-").stdout
    assert not json.loads(stats)["device"].startswith("opencl")
