#!/usr/bin/env python3
"""Makes benchmark tables by name, once, as float32 NPY files.

Generated: survey-ROWS and gauss-ROWS (30 columns), wide-ROWS (survey, 123 columns), embed-ROWS
(768), with ROWS such as 1000, 200k or 150m. Add -by-C to sort one by column C.
Any table takes -near-F, -clump-F or -copies-F, which replaces a share F of its rows: by near copies
of random rows, by near copies of the first, or by the first itself.
Real: tycho, fashion, glosses, words, kdd, kdd-unscaled, cover, http.
"""

import argparse
import re
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import real
import synthetic

ROOT = Path(__file__).resolve().parent.parent
FAMILIES = {
    "survey": ("survey", 30),
    "wide": ("survey", 123),
    "gauss": ("gauss", 30),
    "embed": ("embed", 768),
}
SUFFIXES = {"m": 10**6, "k": 10**3, "": 1}


def count(text: str) -> int:
    """Reads 1000, 200k, 150m or 1e6."""
    number = text.rstrip("km")
    return round(float(number) * SUFFIXES[text[len(number) :]])


def generated_name(family: str, rows: int) -> str:
    suffix = next(suffix for suffix, unit in SUFFIXES.items() if rows % unit == 0)
    return f"{family}-{rows // SUFFIXES[suffix]}{suffix}"


def write_sorted(path: Path, source: Path, column: int) -> None:
    table = np.load(source, mmap_mode="r")
    order = np.argsort(np.array(table[:, column]), kind="stable")
    table.take(order, 0, np.lib.format.open_memmap(path, "w+", table.dtype, table.shape), "clip")


def write_repeating(path: Path, source: Path, kind: str, share: float) -> None:
    """A near copy is moved by up to 30% of a row's length, and one of a clump by 0.2%."""
    table, rng = np.load(source), np.random.default_rng(1)
    replaced = rng.permutation(len(table))[: round(share * len(table))]
    for rows in np.array_split(replaced, len(replaced) // 8192 + 1):
        copies = table[rng.integers(len(table) if kind == "near" else 1, size=len(rows))]
        if kind != "copies":
            moved = rng.uniform(0, 0.3, (len(rows), 1)) if kind == "near" else 0.002
            spread = moved * np.sqrt(np.square(copies).mean(1, keepdims=True))
            copies += spread * rng.standard_normal(copies.shape, np.float32)
        table[rows] = copies
    np.save(path, table)


@dataclass
class Store:
    folder: Path
    sources: Path

    @staticmethod
    def add_options(parser: argparse.ArgumentParser) -> None:
        parser.add_argument(
            "--data", type=Path, default=ROOT / "build" / "tables", help="where tables are kept"
        )
        parser.add_argument(
            "--sources",
            type=Path,
            default=ROOT.parent / "shared" / "data" / "outlier",
            help="the folder of kddcup.data_10_percent.gz, cover.npz and http.npz",
        )

    def get(self, name: str) -> Path:
        path = self.folder / f"{name}.npy"
        if not path.exists():
            print(f"making {path}", file=sys.stderr)
            self.folder.mkdir(parents=True, exist_ok=True)
            unfinished = path.with_suffix(".part.npy")
            try:
                self.make(name, unfinished)
                unfinished.rename(path)
            finally:
                unfinished.unlink(missing_ok=True)
        return path

    def make(self, name: str, path: Path) -> None:
        if name in real.TABLES:
            np.save(path, np.ascontiguousarray(real.TABLES[name](self.sources), "<f4"))
        elif match := re.fullmatch(r"(.+)-by-(\d+)", name):
            write_sorted(path, self.get(match[1]), int(match[2]))
        elif match := re.fullmatch(r"(.+)-(near|clump|copies)-([\d.]+)", name):
            write_repeating(path, self.get(match[1]), match[2], float(match[3]))
        elif (match := re.fullmatch(r"(\w+)-(\d+[km]?)", name)) and match[1] in FAMILIES:
            kind, columns = FAMILIES[match[1]]
            synthetic.write(path, kind, (count(match[2]), columns))
        else:
            sys.exit(f"no table is called {name}; see bench/store.py --help")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("tables", nargs="+")
    Store.add_options(parser)
    options = parser.parse_args()
    for name in options.tables:
        print(Store(options.data, options.sources).get(name))


if __name__ == "__main__":
    main()
