#!/usr/bin/env python3
"""Crosses shapes of generated data with commands and budgets, and lists the cliffs: the runs that
take over four times as long as their twin, which is the same run with all the memory it wants.

Each budget is a share of the twin's peak resident memory. Every run must write its twin's bytes.
"""

import argparse
import hashlib
import json
import subprocess
import tempfile
from collections.abc import Callable, Collection
from pathlib import Path

import numpy as np

import verify
from harness import Record
from store import ROOT, count
from synthetic import Array

CLIFF = 4
LEAST_BUDGET = 2 << 20
PATIENCE = 20  # times the twin's time, and 5 s more

Shape = Callable[[np.random.Generator, int], Array]


def with_column(table: Array, values: Array) -> Array:
    table[:, 0] = values
    return table


def with_cells(rng: np.random.Generator, table: Array, cells: int, value: float) -> Array:
    table.flat[rng.choice(table.size, cells, replace=False)] = value
    return table


def sheet(rng: np.random.Generator, rows: int, columns: int) -> Array:
    """Six dimensions, and a little noise."""
    flat = rng.standard_normal((rows, 6)) @ rng.standard_normal((6, columns))
    return flat + 0.1 * rng.standard_normal((rows, columns))


def clusters(rng: np.random.Generator, rows: int) -> Array:
    """Far apart, and of very different sizes and densities."""
    which = rng.zipf(1.5, rows) % 500
    centres, spreads = 1000 * rng.random((500, 3)), 10 ** rng.uniform(-3, 1, (500, 1))
    return centres[which] + spreads[which] * rng.standard_normal((rows, 3))


SHAPES: dict[str, Shape] = {
    "uniform-1": lambda rng, rows: rng.random((rows, 1)),
    "uniform-2": lambda rng, rows: rng.random((rows, 2)),
    "uniform-3": lambda rng, rows: rng.random((rows, 3)),
    "uniform-8": lambda rng, rows: rng.random((rows // 2, 8)),
    "normal-3": lambda rng, rows: rng.standard_normal((rows, 3)),
    "sheet-24": lambda rng, rows: sheet(rng, rows // 2, 24),
    "grid": lambda rng, rows: np.stack(np.divmod(rng.permutation(rows), 1000), axis=1),
    "ties": lambda rng, rows: rng.integers(0, 12, (rows, 5)),
    "bits": lambda rng, rows: rng.integers(0, 2, (rows // 5, 30)),
    "duplicates": lambda rng, rows: rng.random((rows, 3))[rng.zipf(1.2, rows) % rows],
    "heavy-tails": lambda rng, rows: rng.standard_cauchy((rows, 3)),
    "sorted": lambda rng, rows: np.cumsum(rng.standard_normal((rows, 3)), axis=0),
    "ids": lambda rng, rows: with_column(sheet(rng, rows, 12), rng.permutation(rows)),
    "huge-value": lambda rng, rows: with_cells(rng, rng.standard_normal((rows, 3)), 1, 9.97e36),
    "gaps": lambda rng, rows: with_cells(rng, rng.random((rows, 3)), rows // 10, np.nan),
    "clusters": clusters,
}

# CUTOFF is the last score of the first command, and NEW is a second table of the same shape.
COMMANDS = {
    "top": "detect -k 12 -n 1000",
    "nearest": "detect -k 1 -n 1000",
    "mean": "detect -k 5 -n 30 --score mean --scale zscore",
    "fraction": "detect -k 12 --fraction 0.05",
    "radius": "detect -k 12 --min-score CUTOFF",
    "against": "detect -k 12 -n 1000 --against NEW",
    "score": "score -k 12",
    "lof": "score -k 12 --score lof",
    "neighbors": "neighbors -k 5",
}


def run(words: list[str], work: Path, timeout: float | None = None) -> Record:
    """A run that is stopped at the timeout has no `digest`."""
    output, stats = work / "out.npy", work / "stats.json"
    words = [*words, "--quiet", "-o", str(output), "--stats", str(stats)]
    try:
        subprocess.run(words, check=True, timeout=timeout)
    except subprocess.TimeoutExpired:
        return {"seconds": timeout, "passes": float("nan")}
    with output.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    record: Record = json.loads(stats.read_text())
    return record | {"digest": digest}


def measure(options: argparse.Namespace, shape: str, work: Path) -> list[Record]:
    rng = np.random.default_rng(1)
    for name in "table", "new":
        np.save(work / name, SHAPES[shape](rng, options.rows).astype(np.float32))

    def words_of(command: str, cutoff: object = None) -> list[str]:
        known = {"CUTOFF": str(cutoff), "NEW": str(work / "new.npy")}
        words = [known.get(word, word) for word in COMMANDS[command].split()]
        return [str(options.farout), *words, str(work / "table.npy"), "--device", options.device]

    cutoff, records = run(words_of("top"), work)["cutoff"], []
    for command in options.commands:
        words = words_of(command, cutoff)
        twin = run(words, work)
        for budget in sorted(
            {max(twin["peak_resident"] // n, LEAST_BUDGET) for n in options.shares}
        ):
            limited = run([*words, "--memory", str(budget)], work, 5 + PATIENCE * twin["seconds"])
            verify.require(limited.get("digest") in (None, twin["digest"]), "the answers differ")
            record = {"shape": shape, "command": command, "budget": budget, "twin": twin}
            records.append(record | limited | {"ratio": limited["seconds"] / twin["seconds"]})
            print(describe(records[-1]), flush=True)
    return records


def describe(record: Record) -> str:
    return (
        f"{record['shape']:<12} {record['command']:<10} {record['budget'] / 2**20:6.1f} MiB"
        f" {record['seconds']:7.2f} s {record['passes']:6.2f} passes"
        f" {' ' if 'digest' in record else '>'}{record['ratio']:5.1f}x its twin"
    )


def make_parser(
    description: str | None, name: str, shapes: Collection[str], commands: Collection[str]
) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--shapes", nargs="+", choices=shapes, default=list(shapes))
    parser.add_argument("--commands", nargs="+", choices=commands, default=list(commands))
    parser.add_argument("--rows", type=count, default="1m", help="default: 1m")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--farout", type=Path, default=ROOT / "build" / "farout")
    parser.add_argument("--json", type=Path, default=ROOT / "build" / f"bench-{name}.json")
    return parser


def measure_shapes(
    options: argparse.Namespace, measure: Callable[[argparse.Namespace, str, Path], list[Record]]
) -> list[Record]:
    """Also writes the records to the file of --json."""
    with tempfile.TemporaryDirectory() as work:
        records = [r for shape in options.shapes for r in measure(options, shape, Path(work))]
    options.json.parent.mkdir(parents=True, exist_ok=True)
    options.json.write_text(json.dumps(records, indent=1) + "\n")
    return records


def main() -> None:
    parser = make_parser(__doc__, "cliffs", SHAPES, COMMANDS)
    parser.add_argument("--shares", nargs="+", type=int, default=[4, 16], help="default: 4 16")
    records = measure_shapes(parser.parse_args(), measure)
    records.sort(key=lambda record: record["ratio"], reverse=True)
    cliffs = [record for record in records if record["ratio"] > CLIFF]
    print(f"\n{len(cliffs)} of {len(records)} runs are cliffs. The worst:")
    print(*map(describe, cliffs or records[:1]), sep="\n")


if __name__ == "__main__":
    main()
