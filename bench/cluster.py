#!/usr/bin/env python3
"""Times farout-mpi on several ranks of this machine, and measures what they send each other.

Times include starting MPI. Each speed-up is over the first number of ranks.
"""

import argparse
import shlex
import shutil
import sys
from pathlib import Path

from harness import Harness, make_parser


class ClusterHarness(Harness):
    def __init__(self, options: argparse.Namespace) -> None:
        super().__init__(options)
        self.program = self.farout.with_name("farout-mpi")
        launcher, *self.launch_words = shlex.split(options.mpirun)
        self.farout = Path(shutil.which(launcher) or sys.exit(f"{launcher} is not installed"))
        self.ranks = 1

    def command(self, k: int, n: int) -> list[object]:
        return [*self.launch_words, "-n", self.ranks, self.program, *super().command(k, n)]


def main() -> None:
    parser = make_parser(__doc__, "cluster")
    parser.add_argument("table", nargs="?", default="survey-10m")
    parser.add_argument("--ranks", type=int, nargs="+", default=[1, 8])
    parser.add_argument("-k", type=int, default=12)
    parser.add_argument("-n", type=int, default=1000)
    parser.add_argument("--flags", default="--device cpu --threads 1", help="default: %(default)s")
    parser.add_argument(
        "--mpirun", default="mpirun --bind-to none --oversubscribe", help="default: %(default)s"
    )
    options = parser.parse_args()
    harness = ClusterHarness(options)
    size = harness.store.get(options.table).stat().st_size
    first = None
    for harness.ranks in options.ranks:
        record = harness.run(options.table, options.k, options.n, shlex.split(options.flags))
        first = first or record
        stats = record["stats"]
        traffic = stats.get("traffic_bytes", 0)
        record |= {"ranks": harness.ranks, "speedup": first["seconds"] / record["seconds"]}
        harness.add(
            record,
            f"{harness.ranks} ranks: {record['speedup']:.2f}x"
            f" ({first['stats']['seconds'] / stats['seconds']:.2f}x without MPI's start),"
            f" {stats['candidates']:,} candidates, {stats['blocks']} blocks,"
            f" traffic {traffic / 1e6:.1f} MB = {100 * traffic / size:.2f}% of the table",
        )


if __name__ == "__main__":
    main()
