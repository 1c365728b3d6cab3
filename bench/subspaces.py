"""Subspace clustering, on a generated table of the size of the SUBSCALE paper's largest run, and on
madelon.

uniform   3,661 x 6,144 uniform values, epsilon 0.00476, --min-dims 3, within 8 GB
scaling   the same on the CPU, with one thread and with all
madelon   4,400 x 500 integers, epsilon 1e-6, at each of --min-dims; a refusal is an answer too

A time is of the whole command, and is given only once a sample of the answer has been checked
against the definition, and every run of the same job has given the same bytes.
"""

import argparse
import hashlib
import itertools
import json
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np

from harness import LAUNCHER, Harness, Record, make_parser, warm
from synthetic import Array
from verify import require

ROWS, COLUMNS, EPSILON = 3661, 6144, 0.00476
MEMBERS = 4
CHECKED_CLUSTERS, CHECKED_PAIRS = 40, 200
Units = dict[tuple[int, ...], set[int]]


def units_of_pair(values: Array, pair: Array, epsilon: float, min_dims: int) -> Units:
    """By subspace, the rows of the units that have both rows of the pair. By brute force."""
    dims = np.flatnonzero(np.ptp(values[pair], axis=0) < epsilon)
    part = values[:, dims]
    low, high = np.minimum(part, part[pair].min(axis=0)), np.maximum(part, part[pair].max(axis=0))
    rows = np.setdiff1d(np.flatnonzero((high - low < epsilon).sum(axis=1) >= min_dims), pair)
    units: Units = defaultdict(set)
    for i, third in enumerate(rows):
        later = rows[i + 1 :]
        dense = np.maximum(high[third], high[later]) - np.minimum(low[third], low[later]) < epsilon
        for j in np.flatnonzero(dense.sum(axis=1) >= min_dims):
            units[tuple(dims[dense[j]].tolist())] |= {*pair.tolist(), int(third), int(later[j])}
    return units


def check(values: Array, path: Path, count: int, epsilon: float, min_dims: int) -> None:
    """Sampled small clusters have only rows of units with just their columns. The units of a pair
    from each, and of random pairs, are all in the output."""
    random = np.random.default_rng(0)
    pairs = [random.choice(len(values), 2, replace=False) for _ in range(CHECKED_PAIRS)]
    with path.open() as lines:
        for line in itertools.islice(lines, 0, None, count // CHECKED_CLUSTERS + 1):
            cluster = json.loads(line)
            rows, covered = cluster["rows"], set[int]()
            pairs.append(np.array(rows[:2]))
            if len(rows) > 12:
                continue
            for unit in itertools.combinations(rows, MEMBERS):
                dims = np.flatnonzero(np.ptp(values[list(unit)], axis=0) < epsilon)
                covered.update(unit if dims.tolist() == cluster["dims"] else ())
            require(covered == set(rows), f"{cluster} is not a union of units")
    wanted: dict[str, set[int]] = defaultdict(set)
    for pair in pairs:
        for subspace, members in units_of_pair(values, pair, epsilon, min_dims).items():
            wanted[f'{{"dims": {list(subspace)}'] |= members
    with path.open() as lines:
        for line in lines:
            if (start := line[: line.index("]") + 1]) in wanted:
                wanted[start] -= set(json.loads(line)["rows"])
    require(not any(wanted.values()), "a unit is missing")


class Bench(Harness):
    def __init__(self, options: argparse.Namespace) -> None:
        super().__init__(options)
        self.digests: dict[tuple[Path, int], str] = {}

    def once(self, table: Path, epsilon: float, min_dims: int, flags: list[str]) -> Record:
        with tempfile.TemporaryDirectory() as work:
            output, stats_path = Path(work, "out.jsonl"), Path(work, "stats.json")
            words = [self.farout, "subspaces", table, "--epsilon", epsilon, "--min-dims", min_dims]
            words += [*flags, "--quiet", "-o", output, "--stats", stats_path]
            command = [sys.executable, "-I", "-S", "-c", LAUNCHER, *map(str, words)]
            done = subprocess.run(command, capture_output=True, text=True, check=False)
            seconds, resident, _ = done.stdout.split()
            record: Record = {"seconds": float(seconds), "peak_rss": int(resident)}
            if done.returncode:
                require("the limit is" in done.stderr, done.stderr)
                return record | {"refusal": done.stderr.strip()}
            stats, digest = json.loads(stats_path.read_text()), hashlib.sha256()
            with output.open("rb") as file:
                while block := file.read(1 << 24):
                    digest.update(block)
            if (table, min_dims) not in self.digests:
                check(np.load(table), output, stats["clusters"], epsilon, min_dims)
            expected = self.digests.setdefault((table, min_dims), digest.hexdigest())
            require(digest.hexdigest() == expected, "two runs gave different answers")
            return record | {"stats": stats, "bytes": output.stat().st_size, "sha256": expected}

    def measure(
        self, table: Path, epsilon: float, min_dims: int, flags: list[str], repeat: int = 0
    ) -> float:
        """Prints and saves the median run, and returns its time."""
        warm(table)
        runs = [self.once(table, epsilon, min_dims, flags) for _ in range(repeat or self.repeat)]
        record = sorted(runs, key=lambda run: run["seconds"])[len(runs) // 2]
        outcome = record.get("refusal") or (
            "{kept_units:,} units in {subspaces:,} subspaces, {clusters:,} clusters, "
            "{steps:.1e} steps, {blocks} slices"
        ).format(**record["stats"])
        print(
            f"{table.stem} --min-dims {min_dims} {' '.join(flags)}: {record['seconds']:.2f} s,"
            f" {record['peak_rss'] / 1e6:,.0f} MB; {outcome}",
            flush=True,
        )
        job = {"table": table.stem, "min_dims": min_dims, "flags": flags}
        self.report["results"].append(job | record | {"all_seconds": [r["seconds"] for r in runs]})
        self.json.parent.mkdir(parents=True, exist_ok=True)
        self.json.write_text(json.dumps(self.report, indent=1) + "\n")
        return float(record["seconds"])


def uniform_table(folder: Path, rows: int) -> Path:
    path = folder / f"uniform-{rows}x{COLUMNS}.npy"
    if not path.exists():
        np.save(path, np.random.default_rng(0).random((rows, COLUMNS)))
    return path


def main() -> None:
    parser = make_parser(__doc__, "subspaces")
    parser.add_argument("parts", nargs="+", choices=["uniform", "scaling", "madelon"])
    parser.add_argument("--devices", nargs="+", default=["cpu"])
    parser.add_argument("--methods", nargs="+", default=["pairs"])
    parser.add_argument("--rows", type=int, default=ROWS, help="of the uniform table")
    parser.add_argument("--min-dims", type=int, nargs="+", default=[2, 6, 7, 8, 9, 10, 11, 12])
    options = parser.parse_args()
    options.data.mkdir(parents=True, exist_ok=True)
    bench = Bench(options)
    setups = [
        ["--device", device, "--method", method]
        for device, method in itertools.product(options.devices, options.methods)
    ]
    if "uniform" in options.parts:
        for flags in setups:
            table = uniform_table(options.data, options.rows)
            bench.measure(table, EPSILON, 3, [*flags, "--memory", "7G"])
    if "scaling" in options.parts:
        table = uniform_table(options.data, options.rows)
        flags = ["--device", "cpu", "--memory", "7G"]
        together = bench.measure(table, EPSILON, 3, flags)
        alone = bench.measure(table, EPSILON, 3, [*flags, "--threads", "1"], repeat=1)
        print(f"{alone / together:.1f}x one thread, on {bench.report['machine']['cores']} cores")
    if "madelon" in options.parts:
        table = options.data / "madelon.npy"
        np.save(table, np.load(options.sources.parent / "uci" / "madelon.npz")["X"])
        for min_dims, flags in itertools.product(options.min_dims, setups):
            bench.measure(table, 1e-6, min_dims, flags)


if __name__ == "__main__":
    main()
