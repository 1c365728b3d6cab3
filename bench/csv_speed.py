"""Parses CSV files with farout and with pyarrow.csv, on the same number of threads.

farout's time is that of the whole command `farout inspect`, which also keeps every number and
measures every column. A time is given only once both agree on the rows and each column's range.
"""

import argparse
import json
import os
import resource
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute
import pyarrow.csv

ROOT = Path(__file__).resolve().parent.parent


def make_tables(rows: int) -> dict[str, Any]:
    random = np.random.default_rng(0)
    normal = {f"x{j}": random.normal(size=rows) for j in range(30)}
    whole = {name: (abs(x) ** 3 * 100).astype(int) for name, x in normal.items()}
    short = {name: (100 * x).round(3) for name, x in normal.items()}
    labels = {f"t{j}": np.char.add("label, ", whole[f"x{j}"].astype(str)) for j in range(5)}
    tables = {"17 digits": normal, "3 decimals": short, "integers": whole, "quoted": labels | short}
    return {name: pa.table(columns) for name, columns in tables.items()}


def cpu_seconds() -> float:
    usages = map(resource.getrusage, [resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN])
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def measure(action: Callable[[], Any], repeat: int) -> tuple[float, float, Any]:
    """The least wall and CPU seconds, and the last result."""
    walls, cpus = [], []
    for _ in range(repeat):
        result = None
        wall, cpu = time.perf_counter(), cpu_seconds()
        result = action()
        walls.append(time.perf_counter() - wall)
        cpus.append(cpu_seconds() - cpu)
    return min(walls), min(cpus), result


def check(description: dict[str, Any], table: Any) -> None:
    ranges = [{"min": found["min"], "max": found["max"]} for found in description["columns"]]
    expected = [
        {"min": None, "max": None}
        if column.type == pa.string()
        else pyarrow.compute.min_max(column).as_py()
        for column in table.columns
    ]
    if description["rows"] != table.num_rows or ranges != expected:
        raise SystemExit("farout and pyarrow read different tables")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--farout", type=Path, default=ROOT / "build" / "farout")
    parser.add_argument("--rows", type=int, default=500_000)
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--repeat", type=int, default=5)
    options = parser.parse_args()
    pa.set_cpu_count(options.threads)

    print(f"{options.rows} rows, {options.threads} threads, pyarrow {pa.__version__}")
    print("table         MB  farout s (CPU)  pyarrow s (CPU)  speed-up (CPU)")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        command = [options.farout, "inspect", path, "--json", "-q", f"--threads={options.threads}"]
        for name, table in make_tables(options.rows).items():
            pyarrow.csv.write_csv(table, path)
            wall, cpu, output = measure(partial(subprocess.check_output, command), options.repeat)
            peer_wall, peer_cpu, read = measure(partial(pyarrow.csv.read_csv, path), options.repeat)
            check(json.loads(output), read)
            print(
                f"{name:11} {path.stat().st_size / 1e6:4.0f}  {wall:7.3f} ({cpu:.2f})"
                f"  {peer_wall:8.3f} ({peer_cpu:.2f})"
                f"  {peer_wall / wall:7.2f} ({peer_cpu / cpu:.2f})"
            )


if __name__ == "__main__":
    main()
