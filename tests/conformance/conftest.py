"""Runs each test of this folder on every device and instruction set that `farout devices` lists."""

import functools

import numpy as np
import pytest


@functools.cache
def backend_names(farout):
    names = []
    for line in farout("devices").stdout.splitlines():
        device, description = line.split(maxsplit=1)
        if device == "cpu":
            kernels = description.split("kernels: ")[1].rstrip(")").split(",")
            names += [f"cpu-{kernel.strip()}" for kernel in kernels]
        elif not description.startswith("unusable"):
            names.append(device + ("-host" if "not a GPU" in description else ""))
    assert "cpu-scalar" in names
    return names


def pytest_generate_tests(metafunc):
    if "backend" in metafunc.fixturenames:
        metafunc.parametrize("backend", backend_names(metafunc.config.farout), indirect=True)


class Backend:
    def __init__(self, library, name):
        self.library = library
        self.device, _, kind = name.partition("-")
        self.is_cpu = self.device == "cpu"
        self.is_gpu = not kind  # and so worth, and in need of, larger tables
        self.isa = kind if self.is_cpu else ""
        # The smallest budgets, and one step up.
        if self.is_cpu:
            self.tight, self.snug = {"memory": "1M"}, {"memory": "2M"}
        elif self.is_gpu:
            self.tight = {"memory": "8M", "device_memory": "8M"}
            self.snug = {"memory": "8M", "device_memory": "16M"}
        else:
            self.tight = {"memory": "1M", "device_memory": "2M"}
            self.snug = {"memory": "2M", "device_memory": "4M"}

    def detect(self, table, **options):
        return self.confirm(self.library.detect(table, device=self.device, **options))

    def run(self, function, table, **options):
        return self.confirm(self.library.run(function, table, device=self.device, **options))

    def confirm(self, answer):
        assert answer.stats["device"].startswith(self.device)
        assert self.isa in answer.stats["device"]
        assert answer.stats["peak_memory"] <= answer.stats["memory_limit"]
        return answer

    def check(self, reference, source=None, **options):
        """Searches the reference's table, or `source`, and demands the reference's every bit."""
        answer = self.detect(reference.table if source is None else source, **options)
        rows, scores = reference.outliers(**options)
        context = f"{reference.table.shape} {reference.table.dtype} {options}"
        np.testing.assert_array_equal(answer.rows, rows, context)
        np.testing.assert_array_equal(answer.scores, scores, context)
        assert answer.scores.tobytes() == scores.tobytes(), context
        assert answer.stats["cutoff"] == (scores[-1] if len(scores) else None)
        return answer

    def scores(self, table, **options):
        """Of every row, in row order."""
        return self.detect(table, fraction=1, **options).scores_by_row()


@pytest.fixture
def backend(request, library, monkeypatch):
    backend = Backend(library, request.param)
    if backend.isa:
        monkeypatch.setenv("FAROUT_ISA", backend.isa)
    return backend


@pytest.fixture
def plain_cpu(library):
    """For the brute algorithm, which uses no kernels."""
    return Backend(library, "cpu")
