"""The first few of the cases that tests/random_cases.py runs by the thousand."""

from random_cases import run_cases


def test_random_cases(library, monkeypatch):
    monkeypatch.setenv("FAROUT_ISA", "scalar")  # so that it is restored
    differences, met = run_cases(library, range(60))
    assert differences == 0
    assert met["bits from NumPy"] > met["rightly refused"]
