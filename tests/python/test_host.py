"""A GPU's driver leaves the host program as it was."""

import glob

import pytest

PRELUDE = """
import ctypes, faulthandler, signal
import numpy as np, farout

def handlers():
    actions = {number: (ctypes.c_void_p * 32)() for number in signal.valid_signals()}
    for number, action in actions.items():
        ctypes.CDLL(None).sigaction(number, None, action)
    return {number: action[0] for number, action in actions.items()}

faulthandler.enable()
before, rows = handlers(), np.random.default_rng(0).random((130_000, 1))
"""


@pytest.fixture(autouse=True)
def _opencl(command):
    if "opencl:0" not in command("devices").stdout:
        pytest.skip("needs an OpenCL device")


@pytest.mark.parametrize("call", ["farout.devices()", "farout.detect(rows[:50], device='opencl')"])
def test_signal_handlers_stay(python, call):
    assert python("-c", f"{PRELUDE}{call}\nprint(handlers() == before)") == "True\n"


def test_no_driver_is_loaded_without_a_gpu(python):
    """One thread is expected to need over a second for this, so a GPU would be taken."""
    if any(map(glob.glob, ["/dev/nvidiactl", "/dev/dri/renderD*", "/dev/dxg"])):
        pytest.skip("needs a machine without a GPU")
    script = "farout.score(rows, threads=1)\nprint('OpenCL' in open('/proc/self/maps').read())"
    assert python("-c", PRELUDE + script) == "False\n"
