"""The benchmarks run, and their check refuses a wrong answer."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import verify
from reference import Reference

BENCH = Path(__file__).resolve().parents[2] / "bench"
REFERENCE = Reference(np.random.default_rng(1).standard_normal((900, 4)), 3)
ROWS, SCORES = REFERENCE.outliers(k=3, n=11)


def test_the_check_accepts_the_right_answer():
    assert verify.check(REFERENCE.table, ROWS, SCORES, 3, 11)["unreported"] == 889


@pytest.mark.parametrize(
    ("rows", "scores", "complaint"),
    [
        (ROWS[:9], SCORES[:9], "wrong number"),
        (ROWS[9::-1], SCORES[9::-1], "out of order"),
        (ROWS[:10], np.nextafter(SCORES[:10], 0), "wrong score"),
        (ROWS[1:], SCORES[1:], "should have been reported"),
    ],
)
def test_the_check_refuses_a_wrong_answer(rows, scores, complaint):
    with pytest.raises(verify.WrongAnswer, match=complaint):
        verify.check(REFERENCE.table, rows, scores, 3, 10)


def test_a_small_benchmark(farout, tmp_path):
    report = tmp_path / "report.json"
    words = ["order", "--rows=10k", "-n20", "--repeat=1", f"--farout={farout.path}"]
    words += [f"--data={tmp_path}", f"--json={report}"]
    subprocess.run([sys.executable, BENCH / "scaling.py", *words], check=True)
    results = json.loads(report.read_text())["results"]
    assert [result["stats"]["rows"] for result in results] == [10_000] * 3
    assert len({result["stats"]["cutoff"] for result in results}) == 1
