#!/usr/bin/env python3
"""Draws the reports of published.py as published.svg and published-buffer.svg."""

import argparse
import json
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
from matplotlib.ticker import LogLocator

from harness import Record
from plot import STYLE, save, short

AXES = {
    "n": "outliers (n)",
    "rows": "rows (N)",
    "k": "neighbours (k)",
    "threshold": "first threshold, % of the true one",
}
COLOURS = {"default": "black", "orca": "C0", "diskaware": "C1", "dolphin": "C2", "droid": "C3"}
MEASURES = ["seconds", "pairs", "passes"]


def measured(record: Record, measure: str) -> float:
    """NaN, which breaks the line, for a run that did not finish."""
    if "stats" not in record:
        return float("nan")
    return float(record["seconds"] if measure == "seconds" else record["stats"][measure])


def draw_panel(axes: Any, records: list[Record], experiment: str, measure: str) -> None:
    """The values are evenly spaced, and later marks are smaller, so that none hides another."""
    values = sorted({record["value"] for record in records})
    for order, (name, colour) in enumerate(COLOURS.items()):
        own = [record for record in records if record["name"] == name]
        if not own:
            continue
        places = [values.index(record["value"]) for record in own]
        heights = [measured(record, measure) for record in own]
        axes.plot(places, heights, "o-", ms=6 - order, lw=1, color=colour, label=name)
        mark = {"color": colour, "mfc": "none", "ms": 16 - 3 * order}
        for place, record in zip(places, own, strict=True):
            if measure == "seconds" and record["outcome"] == "stopped":
                axes.plot(place, record["seconds"], "^", **mark)
            elif measure == "seconds" and record["outcome"] == "no room":
                axes.plot(place, 0.95, "s", transform=axes.get_xaxis_transform(), **mark)
    axes.set_yscale("log")
    axes.set_xticks(range(len(values)), [short(value) for value in values])
    axes.yaxis.set_major_locator(LogLocator(subs=(1, 3)))
    axes.yaxis.set_major_formatter(short)
    axes.minorticks_off()
    axes.margins(0.08, 0.15)
    axes.set(xlabel=AXES[experiment], ylabel=measure)


def draw_curves(curves: dict[str, list[Record]], path: Path) -> None:
    figure, grid = plt.subplots(len(curves), 3, figsize=(8.4, 0.5 + 2 * len(curves)), squeeze=False)
    for panels, (experiment, records) in zip(grid, curves.items(), strict=True):
        for axes, measure in zip(panels, MEASURES, strict=True):
            draw_panel(axes, records, experiment, measure)
    grid[0, 0].plot([], [], "^", color="grey", mfc="none", label="stopped: a lower bound")
    grid[0, 0].plot([], [], "s", color="grey", mfc="none", label="buffer full")
    entries = grid[0, 0].get_legend_handles_labels()
    figure.legend(*entries, loc="outside upper center", ncols=7, frameon=False, columnspacing=1)
    save(figure, path)


def draw_buffers(records: list[Record], path: Path) -> None:
    figure, axes = plt.subplots(figsize=(5, 2.6))
    for record in records:
        held = [0, *record["stats"]["buffer"]]
        axes.plot(held, color=COLOURS[record["name"]], label=record["name"])
    axes.set(xlabel="% of the table read", ylabel="rows in the buffer", xlim=(0, 100), ylim=0)
    axes.yaxis.set_major_formatter(short)
    axes.legend(frameon=False)
    save(figure, path)


def draw(records: list[Record], folder: Path) -> None:
    plt.switch_backend("svg")
    plt.rcParams.update(STYLE)
    folder.mkdir(parents=True, exist_ok=True)
    curves = {
        name: own for name in AXES if (own := [r for r in records if r["experiment"] == name])
    }
    if curves:
        draw_curves(curves, folder / "published.svg")
    if buffers := [r for r in records if r["experiment"] == "buffer" and "stats" in r]:
        draw_buffers(buffers, folder / "published-buffer.svg")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reports", nargs="+", type=Path)
    parser.add_argument("--folder", type=Path, default=Path("docs"))
    options = parser.parse_args()
    records = [r for path in options.reports for r in json.loads(path.read_text())["results"]]
    draw(records, options.folder)


if __name__ == "__main__":
    main()
