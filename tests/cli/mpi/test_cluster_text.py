"""The ranks of farout-mpi decide the notation of text together, and count its lines together."""

from pathlib import Path

import pytest


def write_parts(last_cell):
    """Only the last part can show the notation."""
    cells = ["1.250", "7", "9", last_cell]
    for index, cell in enumerate(cells):
        rows = "".join(f"{row * 3 + index};{row * row % 17}\n" for row in range(30))
        Path(f"part{index}.csv").write_text(f"a;b\n{rows}# checked\n{cell};2\n")
    return [f"part{index}.csv" for index in range(len(cells))]


@pytest.mark.parametrize("ranks", [2, 4])
def test_one_rank_shows_the_notation(farout, mpirun, ranks):
    words = ["detect", *write_parts("2,5"), "-k", 1, "-n", 3, "--scale", "none"]
    together = mpirun(ranks, *words)
    assert together.stdout == farout(*words).stdout
    assert together.stdout.splitlines()[1].startswith("1,30,116")
    assert together.stderr.count("skipped 4 comments (from line 32 of part0.csv)") == 1


def test_all_ranks_refuse_what_none_can_decide(mpirun):
    done = mpirun(3, "detect", *write_parts("5"), status=1)
    assert "part0.csv, line 33: '1.250' can be read in more than one way" in done.stderr
