"""The promises of farout.h: ownership, callbacks, errors and what is exported."""

import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from ctypes import byref
from pathlib import Path

import numpy as np
import pytest

from binding import FaroutError, Handle, Source, Status
from samples import column

HEADER = Path(__file__).resolve().parents[2] / "include" / "farout.h"
STEPS = column(0, 1, 3, 10)
NOISE = np.random.default_rng(1).standard_normal((5000, 8))


def status_of(function, *arguments, **options):
    with pytest.raises(FaroutError) as failure:
        function(*arguments, **options)
    assert str(failure.value)
    return failure.value.status


def test_exactly_the_header_is_exported(library):
    declared = set(re.findall(r"^FAROUT_API [^(]*?(farout_\w+)\(", HEADER.read_text(), re.M))
    symbols = subprocess.check_output(["nm", "-D", "--defined-only", library.path], text=True)
    assert {line.split()[-1] for line in symbols.splitlines()} == declared


def test_the_example_runs(library):
    assert subprocess.check_output([library.path.parent / "example-detect"], text=True) == (
        "row 42 is 21 from its nearest neighbour\nrow 77 is 5 from its nearest neighbour\n"
    )


@pytest.mark.parametrize(
    "settings",
    [
        {"kk": 1},
        {"k": 0},
        {"raw_text": "true"},
        {"n": 1, "radius": 2},
        {"radius": 2, "score": "sum"},
    ],
    ids=str,
)
def test_bad_options(library, settings):
    assert status_of(library.detect, STEPS, **settings) == Status.USAGE


def test_a_refused_value_changes_nothing(library):
    result = Handle()
    with library.options(k=1) as options, library.input(STEPS) as table:
        assert status_of(library.call, "options_set", options, b"fraction", b"2") == Status.USAGE
        library.call("options_set", options, b"n", b"3")
        library.call("detect", table, options, byref(result))
    assert library.c.farout_result_count(result) == 3
    library.c.farout_result_free(result)


def test_a_failure_clears_the_handle_and_needs_no_error(library, tmp_path):
    result = Handle(1)
    with library.options() as options, library.input(tmp_path / "absent.csv") as table:
        assert library.c.farout_detect(table, options, byref(result), None) == Status.IO
    assert result.value is None
    for kind in ("options", "input", "result"):
        getattr(library.c, f"farout_{kind}_free")(None)


def test_reading_part_of_a_result(library):
    rows, scores = np.zeros(2, np.int64), np.zeros(2)
    with library.result(STEPS, k=1) as result:
        library.call("result_read", result, 1, 2, rows.ctypes.data, None)
        library.call("result_read", result, 1, 2, None, scores.ctypes.data)
        library.call("result_read", result, 4, 0, None, None)
        for span in [(-1, 1), (0, 5), (4, 1), (1, -1), (1, 2**63 - 1)]:
            assert status_of(library.call, "result_read", result, *span, None, None) == Status.USAGE
    assert (rows.tolist(), scores.tolist()) == ([2, 0], [2, 1])


def test_a_result_outlives_its_input_and_callbacks(library, tmp_path):
    table = np.hstack([STEPS, column(50, 51, 52, 53)])
    calls = []
    with library.result(table, k=1, n=1, id=1, cancel=lambda: calls.append(1) or 0) as result:
        table[:] = -1
        calls.clear()
        library.call("result_save", result, bytes(tmp_path / "out.csv"))
    assert [float(cell) for cell in (tmp_path / "out.csv").read_text().split()[1].split(",")] == [
        1,
        3,
        7,
        53,
    ]
    assert not calls


def test_saving_spares_the_input(library, tmp_path):
    path = tmp_path / "table.csv"
    path.write_text("0\n1\n3\n")
    with library.result(path, k=1) as result:
        assert status_of(library.call, "result_save", result, bytes(path)) == Status.USAGE
    assert path.read_text() == "0\n1\n3\n"


def test_progress_stays_within_its_total(library):
    reports = []
    library.detect(NOISE, progress=lambda *report: reports.append(report))
    assert reports
    for phase, unit, done, total in reports:
        assert phase
        assert unit in (b"rows", b"bytes")
        assert 0 <= done <= (total or done)


@pytest.mark.parametrize("algorithm", ["default", "brute"])
def test_cancelling(library, algorithm):
    status = status_of(library.detect, NOISE, algorithm=algorithm, cancel=lambda: 1)
    assert status == Status.CANCELLED


def test_a_failing_source_fails_the_run(library):
    def read(first, count):
        return NOISE[first : first + count] if first + count < len(NOISE) else None

    source = Source(read, NOISE.shape, NOISE.dtype)
    assert status_of(library.detect, source) in (Status.IO, Status.DATA)


def test_runs_side_by_side(library):
    def run(k):
        return library.detect(NOISE, k=k, device="cpu").scores.tolist()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(run, range(1, 9))) == [run(k) for k in range(1, 9)]
