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
    if "backend" not in metafunc.fixturenames:
        return
    names = backend_names(metafunc.config.farout)
    marks = {mark.name for mark in metafunc.definition.iter_markers()}
    if "native" in marks:
        names = [name for name in names if not name.startswith("opencl")]
    if "cpu_only" in marks:
        names = [name for name in names if name.startswith("cpu")]
    if "both_filters" in marks and "cells_only" not in marks:
        names = names + [f"{name}-int8" for name in ("cpu", "cuda:0") if name in ("cpu", *names)]
    metafunc.parametrize("backend", names, indirect=True)


class Backend:
    def __init__(self, library, name):
        self.library = library
        self.device, _, kind = name.partition("-")
        self.is_cpu = self.device == "cpu"
        self.forces_int8 = kind == "int8"  # even on rows that do not suit that filter
        kind = "" if self.forces_int8 else kind
        self.is_gpu = not kind and not self.is_cpu  # and so worth, and in need of, larger tables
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
    if backend.forces_int8:
        monkeypatch.setenv("FAROUT_FILTER", "int8")
    return backend


@pytest.fixture(scope="session")
def plain_cpu(library):
    """For the brute algorithm, which uses no kernels."""
    return Backend(library, "cpu")
