#!/usr/bin/env python3
"""Measures the accuracy of `farout classify` on UCI sets, beside that of Nikam and Meshram's paper.

The paper gives k and the sizes of its splits, but not the rows in them. So each figure here is over
many random splits with as many test rows. Prints a Markdown table.
"""

import argparse
import json
import subprocess
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parent.parent


@dataclass
class Dataset:
    name: str
    file: str
    k: int
    test_rows: int
    published: str
    label: int
    categorical: str = ""


DATASETS = [
    Dataset("Balloons", "balloons.data", 3, 4, "100%", label=4, categorical="0-3"),
    Dataset("Space shuttle", "shuttle-landing-control.data", 5, 4, "75%", 0, categorical="1-6"),
    Dataset("Seeds", "seeds_dataset.txt", 7, 30, "86%", label=7),
    Dataset("ILPD", "ilpd.csv", 7, 80, "93%", label=10, categorical="1"),
    Dataset("CMC", "cmc.data", 11, 74, "96%", label=9),
    Dataset("Iris", "iris.data", 5, 45, "", label=4),
]


def accuracy(farout: Path, folder: Path, dataset: Dataset, *more: str) -> float:
    words = ["classify", "test", "--train", "train", "--label", str(dataset.label), *more]
    words += ["--categorical", dataset.categorical, "--header", "no", "--missing", "mean"]
    words += ["--device", "cpu", "--quiet", "-o", "labels.csv", "--stats", "-"]
    done = subprocess.run([farout, *words], cwd=folder, check=True, stdout=subprocess.PIPE)
    return 100 * float(json.loads(done.stdout)["accuracy"])


def measure(farout: Path, sources: Path, dataset: Dataset, splits: int) -> list[str]:
    text = (sources / dataset.file).read_text()
    lines = [",".join(line.split()) + "\n" for line in text.splitlines() if line.strip()]
    plain, tuned = [], []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for seed in range(splits):
            rows = [lines[i] for i in np.random.default_rng(seed).permutation(len(lines))]
            (folder / "test").write_text("".join(rows[: dataset.test_rows]))
            (folder / "train").write_text("".join(rows[dataset.test_rows :]))
            plain.append(accuracy(farout, folder, dataset, "--scale", "none", "-k", str(dataset.k)))
            tuned.append(accuracy(farout, folder, dataset, "--scale", "zscore", "--select-k"))
    classes = Counter(line.split(",")[dataset.label] for line in lines)
    return [
        dataset.name,
        f"{len(lines) - dataset.test_rows} / {dataset.test_rows}",
        str(dataset.k),
        dataset.published,
        f"{np.mean(plain):.1f}% ({min(plain):.0f} to {max(plain):.0f})",
        f"{np.mean(tuned):.1f}%",
        f"{100 * max(classes.values()) / len(lines):.1f}%",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", type=Path, help="the folder that has the UCI files")
    parser.add_argument("--farout", type=Path, default=ROOT / "build" / "farout")
    parser.add_argument("--splits", type=int, default=100)
    options = parser.parse_args()
    print("| Set | Train / test | k | Paper | farout | Scaled, k selected | Largest class |")
    print("|---" * 7 + "|")
    for dataset in DATASETS:
        cells = measure(options.farout.resolve(), options.sources, dataset, options.splits)
        print("| " + " | ".join(cells) + " |", flush=True)


if __name__ == "__main__":
    main()
