"""Times whole runs of the command, and gives a time only for an answer that has been checked."""

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

import verify
from store import ROOT, Store
from synthetic import Array

Record = dict[str, Any]

# A child's peak memory starts from its parent's, so a bare interpreter launches the command.
LAUNCHER = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(time.perf_counter() - start, usage.ru_maxrss * 1024, usage.ru_inblock * 512)
sys.exit(status != 0)
"""


def make_parser(description: str | None, name: str, repeat: int = 3) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawTextHelpFormatter
    )
    Store.add_options(parser)
    parser.add_argument("--farout", type=Path, default=ROOT / "build" / "farout")
    parser.add_argument("--repeat", type=int, default=repeat, help="runs to take the median of")
    parser.add_argument("--json", type=Path, default=ROOT / "build" / f"bench-{name}.json")
    return parser


def warm(path: Path) -> None:
    """Brings the file into the page cache."""
    with path.open("rb") as file, open(os.devnull, "wb") as nowhere:
        while os.sendfile(nowhere.fileno(), file.fileno(), None, 1 << 30):
            pass


def compare(record: Record, peers: list[Record]) -> str:
    """Adds the peers to the record, and describes its lead over the fastest."""
    best = min(peers, key=lambda peer: peer["seconds"])
    speedup = best["seconds"] / record["seconds"]
    record |= {"peers": peers, "speedup": speedup}
    basis = f"projected from {best['queries']:,} queries" if best["projected"] else "measured"
    return f"{speedup:,.1f}x {best['name']} ({best['seconds']:,.1f} s, {basis})"


class Harness:
    """An n of 0 stands for every row's score."""

    def __init__(self, options: argparse.Namespace) -> None:
        self.farout: Path = options.farout.resolve()
        self.repeat: int = options.repeat
        self.json: Path = options.json
        self.store = Store(options.data, options.sources)
        self.checked: dict[tuple[str, int, int], tuple[bytes, Record]] = {}
        self.report: Record = {"command": sys.argv, "machine": self.machine(), "results": []}

    def machine(self) -> Record:
        model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
        return {
            "cpu": model[1] if model else os.uname().machine,
            "cores": len(os.sched_getaffinity(0)),
            "memory": os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGESIZE"),
            "devices": subprocess.check_output([self.farout, "devices"], text=True).splitlines(),
        }

    def command(self, k: int, n: int) -> list[object]:
        return ["detect", "-k", k, "-n", n] if n else ["score", "-k", k]

    def check(self, values: Array, answer: Array, k: int, n: int) -> Record:
        if n == 0:
            return verify.check_scores(values, answer["row"], answer["score"], k)
        return verify.check(values, answer["row"], answer["score"], k, n)

    def run_once(self, table: str, k: int, n: int, flags: list[str]) -> Record:
        path = self.store.get(table)
        with tempfile.TemporaryDirectory() as work:
            words = [self.farout, *self.command(k, n), path, *flags, "--quiet"]
            words += ["-o", f"{work}/out.npy", "--stats", f"{work}/stats.json"]
            command = [sys.executable, "-I", "-S", "-c", LAUNCHER, *map(str, words)]
            seconds, resident, from_disk = subprocess.check_output(command).split()
            answer = np.load(f"{work}/out.npy")
            stats = json.loads(Path(work, "stats.json").read_text())
        if (table, k, n) not in self.checked:
            values = np.asarray(np.load(path, mmap_mode="r"))
            samples = self.check(values, answer, k, n)
            self.checked[table, k, n] = answer.tobytes(), samples
        expected, samples = self.checked[table, k, n]
        verify.require(answer.tobytes() == expected, "two runs gave different answers")
        return {
            "seconds": float(seconds),
            "peak_rss": int(resident),
            "disk_bytes": int(from_disk),
            "checked": samples,
            "stats": stats,
        }

    def run(self, table: str, k: int, n: int, flags: list[str], repeat: int = 0) -> Record:
        """The median run."""
        if "--drop-cache" not in flags:
            warm(self.store.get(table))
        runs = [self.run_once(table, k, n, flags) for _ in range(repeat or self.repeat)]
        times = [run["seconds"] for run in runs]
        median = runs[times.index(statistics.median_high(times))]
        return {"table": table, "k": k, "n": n, "flags": flags, "all_seconds": times} | median

    def add(self, record: Record, remark: str = "") -> None:
        """Prints the record and saves the report, so that an interrupted benchmark keeps it."""
        stats = record["stats"]
        print(
            f"{record['table']:<18} k={record['k']:<3} n={record['n']:<6}"
            f" {record['seconds']:8.3f} s {stats['passes']:5.2f} passes {stats['pairs']:8.2e} pairs"
            f" {record['peak_rss'] / 1e6:6.0f} MB  {remark}".rstrip(),
            flush=True,
        )
        self.report["results"].append(record)
        self.json.parent.mkdir(parents=True, exist_ok=True)
        self.json.write_text(json.dumps(self.report, indent=1) + "\n")
