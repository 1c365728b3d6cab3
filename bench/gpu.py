#!/usr/bin/env python3
"""Whole-process times on a GPU, with the table in the page cache and the default budgets."""

import shlex

from harness import Harness, make_parser

TABLES = ["survey-150m", "wide-50m", "gauss-150m"]


def main() -> None:
    parser = make_parser(__doc__, "gpu")
    parser.add_argument("tables", nargs="*", default=TABLES, help=f"default: {' '.join(TABLES)}")
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--flags", default="", help="more options, as --flags='--memory 4G'")
    parser.add_argument("--remove", action="store_true", help="delete each table after its runs")
    options = parser.parse_args()
    harness = Harness(options)
    for table in options.tables:
        k, n = (80, 5000) if table.startswith("wide") else (12, 15000)
        record = harness.run(table, k, n, ["--device", options.device, *shlex.split(options.flags)])
        harness.add(record, record["stats"]["device"])
        if options.remove:
            harness.store.get(table).unlink()


if __name__ == "__main__":
    main()
