"""Checks the layout that docs/design.md describes: python3 scripts/check_layers.py BUILD_FOLDER

A folder uses only the folders before it, by includes and by symbols. No files form a cycle."""

import graphlib
import re
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
LAYERS = [
    *("base", "metric", "job", "io", "formats", "source", "table", "device", "search", "outlier"),
    *("neighbors", "pairwise", "clustering", "result", "explain", "commands", "cli"),
]
SUFFIXES = {".c", ".h", ".cpp", ".cu", ".cuh", ".cl"}

# Rules beyond the order: the layers that a layer must not use although they come before it.
UNUSED = {"device": {"formats", "source", "table"}}
# Only these may see every option, and not just their own settings.
SEE_ALL_OPTIONS = ("src/job/", "src/commands/", "src/io/input_files.c", "src/io/checkpoint/")
# All that the command line may include from src/.
SHELL_HEADERS = {"src/commands/commands.h"}

Uses = dict[Path, set[Path]]


def layer(path: Path) -> str:
    return path.parts[1] if path.parts[0] == "src" else path.parts[0]


def includes() -> Uses:
    uses: Uses = {}
    for path in [*ROOT.glob("src/*/**/*"), *ROOT.glob("cli/**/*")]:
        if path.suffix in SUFFIXES:
            names = re.findall(r'^#include "(.*)"', path.read_text(), re.MULTILINE)
            found = (base / n for n in names for base in (path.parent, ROOT / "src", ROOT / "cli"))
            uses[path.relative_to(ROOT)] = {
                header.resolve().relative_to(ROOT) for header in found if header.exists()
            }
    return uses


def symbols(build: Path, sources: Uses) -> Uses:
    """For each source file of the library, the files that define what it refers to."""
    folder = build / "CMakeFiles" / "farout.dir"
    objects = {
        str(folder / f"{source}.o"): source
        for source in sources
        if (folder / f"{source}.o").exists()
    }
    listing = subprocess.check_output(["nm", "-gAP", *objects], text=True)
    entries = [
        (objects[o], name, kind) for o, name, kind in re.findall(r"(.*): (\S+) (\w)", listing)
    ]
    defined = {name: source for source, name, kind in entries if kind in "TDRB"}
    uses: Uses = defaultdict(set)
    for source, name, kind in entries:
        if kind == "U" and name in defined:
            uses[source].add(defined[name])
    return uses


def misplaced(uses: Uses, verb: str) -> Iterator[str]:
    for user, paths in uses.items():
        for used in paths:
            upward = LAYERS.index(layer(used)) > LAYERS.index(layer(user))
            if layer(user) == "cli":
                wrong = layer(used) != "cli" and str(used) not in SHELL_HEADERS
            elif str(used) in ("src/job/options.h", "src/job/option_value.h"):
                wrong = not str(user).startswith(SEE_ALL_OPTIONS)
            else:
                wrong = upward or layer(used) in UNUSED.get(layer(user), ())
            if wrong:
                yield f"{user} {verb} {used}"


def cycles(uses: Uses, kind: str) -> Iterator[str]:
    remaining = {user: set(used) for user, used in uses.items()}
    while True:
        try:
            graphlib.TopologicalSorter(remaining).prepare()
            return
        except graphlib.CycleError as error:
            cycle = error.args[1][::-1]
            remaining[cycle[0]].remove(cycle[1])
            yield f"a cycle of {kind}: {' -> '.join(map(str, cycle))}"


def main() -> None:
    included = includes()
    called = symbols(Path(sys.argv[1]), included)
    faults = [
        *misplaced(included, "includes"),
        *misplaced(called, "calls"),
        *cycles(included, "includes"),
        *cycles(called, "calls"),
    ]
    sys.exit("\n".join(sorted(faults)) or None)


if __name__ == "__main__":
    main()
