#!/usr/bin/env python3
"""Times generated tables with categorical columns against their twins, which have a column of
normal numbers in the place of each."""

import argparse
from collections.abc import Callable
from pathlib import Path

import numpy as np

import cliffs
from harness import Record
from synthetic import Array

NUMBERS: dict[str, cliffs.Shape] = {
    "normal-2": lambda rng, rows: rng.standard_normal((rows, 2)),
    "normal-8": lambda rng, rows: rng.standard_normal((rows, 8)),
    "sheet-24": lambda rng, rows: cliffs.sheet(rng, rows, 24) / np.sqrt(6),
}

COMMANDS = {"detect": "detect -k 5 -n 100", "score": "score -k 5"}

# Each case is a list of columns, joined by +. "even-N" has N categories of equal size, and in
# "zipf-N" the i-th has a share in proportion to 1 / i.
CASES = ["even-10", "even-1000", "even-100000", "zipf-100000", "even-100000+zipf-1000"]


def categories(rng: np.random.Generator, rows: int, column: str) -> Array:
    law, size = column.split("-")
    shares = 1 / np.arange(1, int(size) + 1) ** (law == "zipf")
    return rng.choice(int(size), rows, p=shares / shares.sum())


def best_of(repeat: int, run: Callable[[], Record]) -> Record:
    return min((run() for _ in range(repeat)), key=lambda record: record["seconds"])


def measure(options: argparse.Namespace, shape: str, work: Path) -> list[Record]:
    rng = np.random.default_rng(1)
    numbers = NUMBERS[shape](rng, options.rows)

    def time(command: str, columns: list[Array], *more: str) -> Record:
        np.save(work / "table.npy", np.column_stack([*columns, numbers]).astype(np.float32))
        words = [
            str(options.farout.resolve()),
            *COMMANDS[command].split(),
            str(work / "table.npy"),
            *more,
        ]
        words += ["--device", options.device, *options.options.split()]
        return best_of(options.repeat, lambda: cliffs.run(words, work))

    records, twins = [], {}
    for command in options.commands:
        for case in options.cases:
            columns = [categories(rng, options.rows, column) for column in case.split("+")]
            if (key := (command, len(columns))) not in twins:
                twins[key] = time(command, [rng.standard_normal(options.rows) for _ in columns])
            record = time(command, columns, "--categorical", f"0-{len(columns) - 1}")
            ratio = record["seconds"] / twins[key]["seconds"]
            records.append({"shape": shape, "case": case, "ratio": ratio} | record)
            print(
                f"{shape:<9} {command:<7} {case:<22} {record['seconds']:7.2f} s"
                f" {record['peak_resident'] / 2**20:6.0f} MiB {ratio:5.1f}x its twin",
                flush=True,
            )
    return records


def main() -> None:
    parser = cliffs.make_parser(__doc__, "categories", NUMBERS, COMMANDS)
    parser.add_argument("--cases", nargs="+", default=CASES)
    parser.add_argument("--repeat", type=int, default=3)
    parser.add_argument("--options", default="", help="for every run, such as '--memory 32M'")
    cliffs.measure_shapes(parser.parse_args(), measure)


if __name__ == "__main__":
    main()
