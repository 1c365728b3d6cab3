"""Times `detect` on Parquet beside the same rows as NPY, and beside pyarrow's reading of them.

    bench/parquet.py --data /dev/shm/tables --rows 50m

The table is `survey`, which is generated. Its Parquet is written with pyarrow's defaults. Every
answer must have the bytes of the NPY file's. The cases are:

  formats   NPY and Parquet, each unscaled, with --scale zscore and with --scale robust
  budget    both under a --memory that is a sixth of the table
  parts     the same rows in 10,000 files
  large     ten times the rows, in the same budget: the parts linked ten times over
  vectors   an embedding as NPY, and as one list column of Parquet and of Arrow
  emit      --emit all from Parquet to Parquet
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import verify
from harness import LAUNCHER, Record, make_parser
from store import Store, count, generated_name

CASES = ["formats", "budget", "parts", "large", "vectors", "emit"]
PARTS, SMALL_PARTS, COPIES = 16, 10_000, 10


def write_parts(source: Path, parts: int) -> Path:
    folder = source.with_name(f"{source.stem}-{parts}-parts")
    if folder.exists():
        return folder
    unfinished = folder.with_suffix(".part")
    unfinished.mkdir(exist_ok=True)
    values = np.load(source, mmap_mode="r")

    def write(index: int) -> None:
        rows = values[len(values) * index // parts : len(values) * (index + 1) // parts]
        columns = np.hstack([rows[i : i + 4096].T.copy() for i in range(0, len(rows), 4096)])
        table = pa.table({f"f{j}": column for j, column in enumerate(columns)})
        pq.write_table(table, unfinished / f"part-{index:05}.parquet")

    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        list(pool.map(write, range(parts)))
    return unfinished.rename(folder)


def link_copies(parts: Path) -> Path:
    folder = parts.with_name(f"{parts.name}-{COPIES}-times")
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    for copy in range(COPIES):
        for part in parts.iterdir():
            (folder / f"{copy}-{part.name}").hardlink_to(part)
    return folder


def write_vectors(source: Path) -> list[Path]:
    paths = [source.with_suffix(".parquet"), source.with_suffix(".arrow")]
    if not paths[-1].exists():
        values = np.load(source, mmap_mode="r")
        lists = pa.FixedSizeListArray.from_arrays(values.reshape(-1), values.shape[1])
        table = pa.table({"embedding": lists})
        pq.write_table(table, paths[0])
        with pa.ipc.new_file(paths[1], table.schema) as writer:
            writer.write_table(table)
    return paths


class Benchmark:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.store = Store(options.data, options.sources)
        self.npy = self.store.get(generated_name("survey", options.rows))
        self.parquet = write_parts(self.npy, PARTS)
        memory = str(max(self.npy.stat().st_size // 6, 256 << 20))
        self.budget = ["--memory", memory, "--device-memory", memory]
        self.answers: dict[str, bytes] = {}
        self.results: list[Record] = []

    def run_once(self, path: Path, flags: list[str], output: str, answer: str) -> Record:
        with tempfile.TemporaryDirectory(dir=self.options.data) as work:
            words = [self.options.farout, "detect", path, "-k", 12, "-n", self.options.n, *flags]
            words += ["--quiet", "-o", f"{work}/{output}", "--stats", f"{work}/stats.json"]
            command = [sys.executable, "-I", "-S", "-c", LAUNCHER, *map(str, words)]
            seconds, resident, _ = subprocess.check_output(command).split()
            stats = json.loads(Path(work, "stats.json").read_text())
            if answer:
                found = Path(work, output).read_bytes()
                same = self.answers.setdefault(answer, found) == found
                verify.require(same, f"{path} gave another answer than its NPY")
        return {"seconds": float(seconds), "peak_rss": int(resident), "stats": stats}

    def run(self, path: Path, *flags: str, output: str = "out.npy", answer: str = "") -> None:
        """Reports the median run. Runs that name the same `answer` must agree."""
        runs = [self.run_once(path, [*flags], output, answer) for _ in range(self.options.repeat)]
        record = sorted(runs, key=lambda run: run["seconds"])[len(runs) // 2]
        stats = record["stats"]
        print(
            f"{path.name:<30} {record['seconds']:7.2f} s ({stats['prepare_seconds']:5.2f} to open)"
            f" {record['peak_rss'] / 1e6:7.0f} MB peak"
            f" {stats['spilled_bytes'] / 1e6:6.0f} MB temporary {stats['passes']:5.2f} passes "
            f" {stats['device'].split()[0]:<7}{' '.join(flags)}",
            flush=True,
        )
        self.add({"input": path.name, "flags": flags} | record)

    def add(self, record: Record) -> None:
        self.results.append(record)
        self.options.json.write_text(json.dumps(self.results, indent=1) + "\n")

    def read_with_pyarrow(self, path: Path) -> None:
        times = []
        for _ in range(self.options.repeat):
            start = time.perf_counter()
            pq.read_table(path)
            times.append(time.perf_counter() - start)
        pa.default_memory_pool().release_unused()
        print(f"{path.name:<30} {np.median(times):7.2f} s for pyarrow to read it", flush=True)
        self.add({"input": path.name, "reader": "pyarrow", "seconds": np.median(times)})

    def formats(self) -> None:
        for scale in ["none", "zscore", "robust"]:
            for path in self.npy, self.parquet:
                self.run(path, "--scale", scale, answer=scale)
        self.run(self.parquet)
        self.read_with_pyarrow(self.parquet)

    def within_budget(self) -> None:
        for scale in ["none", "zscore"]:
            for path in self.npy, self.parquet:
                self.run(path, "--scale", scale, *self.budget, answer=scale)

    def parts(self) -> None:
        folder = write_parts(self.npy, SMALL_PARTS)
        self.run(folder, "--scale", "none", answer="none")
        self.read_with_pyarrow(folder)

    def large(self) -> None:
        self.run(link_copies(self.parquet), "--scale", "none", *self.budget)

    def vectors(self) -> None:
        npy = self.store.get(generated_name("embed", self.options.rows // 100))
        for path in npy, *write_vectors(npy):
            self.run(path, answer="vectors")

    def emit(self) -> None:
        self.run(self.parquet, "--scale", "none", "--emit", "all", output="out.parquet")


def main() -> None:
    parser = make_parser(__doc__, "parquet")
    parser.add_argument("--rows", type=count, default="5m")
    parser.add_argument("-n", type=int, default=5000)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=CASES)
    options = parser.parse_args()
    options.farout = options.farout.resolve()
    options.json.parent.mkdir(parents=True, exist_ok=True)
    benchmark = Benchmark(options)
    for case in options.cases:
        getattr(benchmark, "within_budget" if case == "budget" else case)()


if __name__ == "__main__":
    main()
