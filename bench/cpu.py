#!/usr/bin/env python3
"""The top 1,000 outliers by the 12th neighbour on the CPU, against the fastest peer."""

import numpy as np

from harness import Harness, compare, make_parser

TABLES = ["survey-1m", "wide-1m", "gauss-1m", "tycho", "kdd", "fashion", "cover", "http"]
K, N = 12, 1000


def main() -> None:
    parser = make_parser(__doc__, "cpu")
    parser.add_argument("tables", nargs="*", default=TABLES, help=f"default: {' '.join(TABLES)}")
    parser.add_argument("--no-peers", action="store_true", help="time farout alone")
    parser.add_argument("--patience", type=float, default=2, help="seconds for a peer's sample")
    options = parser.parse_args()
    harness = Harness(options)
    for table in options.tables:
        record = harness.run(table, K, N, ["--device", "cpu"])
        if options.no_peers:
            harness.add(record)
            continue
        import peers

        others = peers.project(np.load(harness.store.get(table)), K, options.patience, peers.PEERS)
        harness.add(record, compare(record, others))


if __name__ == "__main__":
    main()
