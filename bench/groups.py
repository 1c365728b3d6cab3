#!/usr/bin/env python3
"""Times detect and score with --by against the same command with no groups.

The table is a named one with a column of group numbers added, in random order. `giant` is one group
of half the rows among groups of ten. Some groups' scores are checked against SciPy."""

import itertools
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from harness import Harness, make_parser
from synthetic import Array
from unfused import cdist
from verify import require

K, CHECKED = 5, 16
JOBS = {
    "detect": (["detect", "-n", "1000"], []),
    "per-group": (["detect", "-n", "3"], ["--per-group"]),
    "score": (["score"], []),
}


def draw_groups(rows: int, count: str) -> Array:
    order = np.random.default_rng(1).permutation(rows)
    return np.maximum(order - rows // 2, -1) // 10 if count == "giant" else order % int(count)


def write_table(values: Array, groups: Array, path: Path) -> None:
    """The groups are column 0."""
    if path.suffix == ".npy":
        np.save(path, np.c_[groups.astype(values.dtype), values])
        return
    columns = {f"x{j}": column for j, column in enumerate(values.T)}
    pq.write_table(pa.table({"group": np.char.add("g", groups.astype(str))} | columns), path)


def check(values: Array, groups: Array, answer: Array) -> None:
    for row, score in answer[["row", "score"]][:: len(answer) // CHECKED + 1]:
        distances = cdist(values[[row]].astype(float), values[groups == groups[row]].astype(float))
        require(np.partition(distances[0], K)[K] == score, f"row {row} has the wrong score")


def seconds(words: list[object], repeat: int) -> float:
    times = []
    for _ in range(repeat):
        start = time.perf_counter()
        subprocess.run([*map(str, words), "--quiet"], check=True)
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def main() -> None:
    parser = make_parser(__doc__, "groups")
    parser.add_argument("--table", default="survey-1m")
    parser.add_argument("--groups", default="10,1000,100000,giant")
    parser.add_argument("--formats", default="npy,parquet")
    parser.add_argument("--jobs", default=",".join(JOBS))
    parser.add_argument("--flags", default="", help="for every run, such as '--memory 16M'")
    options = parser.parse_args()
    harness = Harness(options)
    values = np.load(harness.store.get(options.table))
    with tempfile.TemporaryDirectory() as work:
        for kind, count in itertools.product(options.formats.split(","), options.groups.split(",")):
            groups, path = draw_groups(len(values), count), Path(work, f"table.{kind}")
            write_table(values, groups, path)
            for job in options.jobs.split(","):
                command, grouped = JOBS[job]
                words = [harness.farout, *command, path, "-k", K, "--scale", "none"]
                words += [*options.flags.split(), "-o", f"{work}/out.npy", "--overwrite"]
                plain = seconds([*words, "--id", 0], options.repeat)
                taken = seconds([*words, "--by", 0, *grouped], options.repeat)
                check(values, groups, np.load(f"{work}/out.npy"))
                print(
                    f"{kind:8} {count:>7} groups  {job:10} {taken:6.2f} s, "
                    f"{taken / plain:.2f}x the {plain:.2f} s without",
                    flush=True,
                )


if __name__ == "__main__":
    main()
