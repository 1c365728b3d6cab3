#!/usr/bin/env python3
"""Draws the JSON of scaling.py as a small SVG file, scaling.svg."""

import argparse
import json
from collections import defaultdict
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt

from harness import Record

AXES = {"rows": "rows", "n": "outliers (n)", "k": "neighbours (k)", "threads": "threads"}
STYLE = {
    "svg.fonttype": "none",  # text stays text, which keeps the files small
    "svg.hashsalt": "farout",
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "figure.constrained_layout.use": True,
}


def short(value: float) -> str:
    for unit, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if value >= unit:
            return f"{value / unit:g}{suffix}"
    return f"{value:g}"


def save(figure: Any, path: Path) -> None:
    figure.savefig(path, metadata={"Date": None, "Creator": None})
    print(path)


def draw_curve(axes: Any, label: str, records: list[Record], colours: dict[str, str]) -> None:
    by_device = defaultdict(list)
    for record in records:
        by_device[record["stats"]["device"]].append((record["value"], record["seconds"]))
    for device, points in by_device.items():
        colour = colours.setdefault(device, f"C{len(colours)}")
        name = "GPU" if device.startswith("cuda") else device.upper()
        axes.plot(*zip(*sorted(points), strict=True), "o-", ms=3, color=colour, label=name)
    axes.set_xscale("log")
    values = sorted({record["value"] for record in records})
    # A tick close after another would print over it.
    values = [v for v, before in zip(values, [0, *values], strict=False) if v > 1.5 * before]
    axes.set_xticks(values, [short(value) for value in values])
    axes.minorticks_off()
    axes.set(xlabel=label, ylabel="seconds", ylim=(0, 1.15 * max(r["seconds"] for r in records)))
    axes.legend(frameon=False, fontsize=8)


def draw_curves(curves: dict[str, list[Record]], path: Path) -> None:
    across = min(len(curves), 2)
    down = -(-len(curves) // across)
    figure = plt.figure(figsize=(3.4 * across, 2.3 * down))
    colours: dict[str, str] = {}
    for place, (name, records) in enumerate(curves.items(), 1):
        draw_curve(figure.add_subplot(down, across, place), AXES[name], records, colours)
    save(figure, path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reports", nargs="+", type=Path)
    parser.add_argument("--folder", type=Path, default=Path("docs"))
    options = parser.parse_args()
    records = [r for path in options.reports for r in json.loads(path.read_text())["results"]]
    plt.switch_backend("svg")
    plt.rcParams.update(STYLE)
    curves = {
        name: found
        for name in AXES
        if (found := [r for r in records if r.get("experiment") == name])
    }
    if curves:
        draw_curves(curves, options.folder / "scaling.svg")


if __name__ == "__main__":
    main()
