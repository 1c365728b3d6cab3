#!/usr/bin/env python3
"""How time and memory respond to the table, the options and the machine.

memory    the large table under the limits: peak memory and passes
rows      a tenth, a third and all of the large table's rows, under the limits
n         from 10 outliers to 1% of the rows
k         from 1 neighbour to 128
order     shuffled rows against sorted ones
unscaled  KDD with z-scores against KDD as it comes
threads   from one thread to every core
small     1,000 rows on --device auto
disk      the large table under the limits, every pass from the disk, against a plain read
"""

import os
import shlex
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import disk
from harness import Harness, Record, make_parser
from store import count, generated_name

K = 12


@dataclass
class Setup:
    harness: Harness
    device: str
    rows: int
    large_rows: int
    n: int
    limits: list[str]

    def run(self, *flags: str, table: str = "", k: int = K, n: int = 0) -> Record:
        table = table or generated_name("survey", self.rows)
        return self.harness.run(table, k, n or self.n, ["--device", self.device, *flags])


# Yields the value that it varies, and the run.
Points = Iterator[tuple[int | str, Record]]


def memory(setup: Setup) -> Points:
    table = generated_name("survey", setup.large_rows)
    yield " ".join(setup.limits), setup.run(*setup.limits, table=table)


def rows(setup: Setup) -> Points:
    for size in (setup.large_rows // 10, setup.large_rows * 3 // 10, setup.large_rows):
        yield size, setup.run(*setup.limits, table=generated_name("survey", size))


def outliers(setup: Setup) -> Points:
    most = max(setup.rows // 100, 1)
    for n in [*(10**power for power in range(1, 10) if 10**power < most), most]:
        yield n, setup.run(n=n)


def neighbours(setup: Setup) -> Points:
    for k in (1, 2, 4, 8, 16, 32, 64, 128):
        yield k, setup.run(k=k)


def order(setup: Setup) -> Points:
    table = generated_name("survey", setup.rows)
    yield "shuffled", setup.run()
    yield "by position", setup.run(table=f"{table}-by-0")
    yield "by a measurement", setup.run(table=f"{table}-by-2")


def unscaled(setup: Setup) -> Points:
    yield "z-scores", setup.run(table="kdd")
    yield "unscaled", setup.run(table="kdd-unscaled")


def threads(setup: Setup) -> Points:
    cores = len(os.sched_getaffinity(0))
    for used in [*(2**power for power in range(12) if 2**power < cores), cores]:
        yield used, setup.run("--threads", str(used))


def small(setup: Setup) -> Points:
    yield 1000, setup.harness.run("survey-1k", 5, 30, ["--device", "auto"], repeat=21)


def from_disk(setup: Setup) -> Points:
    table = generated_name("survey", setup.large_rows)
    path = setup.harness.store.get(table)
    plain = disk.best_plain_read(path)
    disk.evict(path)
    record = setup.run(*setup.limits, "--drop-cache", table=table)
    record["plain_read"] = plain
    size = path.stat().st_size
    wanted = record["stats"]["passes"] * size
    record["disk_share"] = record["disk_bytes"] / wanted
    record["cold"] = min(record["disk_share"], plain["disk_bytes"] / size) >= 0.95
    label = f"{record['disk_share']:.0%} of the bytes counted as read from the disk"
    if record["cold"]:
        record["over_plain_read"] = record["seconds"] * plain["bytes_per_second"] / wanted
        rate = plain["bytes_per_second"] / 1e9
        yield f"{label}; {record['over_plain_read']:.2f}x a plain read at {rate:.2f} GB/s", record
    else:
        yield f"NOT SHOWN TO BE DISK-BOUND: {label}", record


EXPERIMENTS: dict[str, Callable[[Setup], Points]] = {
    "memory": memory,
    "rows": rows,
    "n": outliers,
    "k": neighbours,
    "order": order,
    "unscaled": unscaled,
    "threads": threads,
    "small": small,
    "disk": from_disk,
}


def main() -> None:
    parser = make_parser(__doc__, "scaling")
    parser.add_argument("experiments", nargs="*", default=list(EXPERIMENTS), help="default: all")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--rows", type=count, default="1m", help="default: 1m")
    parser.add_argument("--large-rows", type=count, default="20m", help="default: 20m")
    parser.add_argument("-n", type=count, default=1000, help="default: 1000")
    parser.add_argument(
        "--limits", help="default: '--memory 256M', or on a GPU '--memory 4G --device-memory 6G'"
    )
    options = parser.parse_args()
    if unknown := set(options.experiments) - set(EXPERIMENTS):
        parser.error(f"no experiment is called {unknown.pop()}")
    usual = "--memory 256M" if options.device == "cpu" else "--memory 4G --device-memory 6G"
    limits = shlex.split(options.limits or usual)
    harness = Harness(options)
    setup = Setup(harness, options.device, options.rows, options.large_rows, options.n, limits)
    for name in options.experiments:
        first = None
        for value, record in EXPERIMENTS[name](setup):
            ratio = f", {record['seconds'] / first:.2f}x the first" if first else ""
            first = first or record["seconds"]
            harness.add({"experiment": name, "value": value} | record, f"{name}: {value}{ratio}")


if __name__ == "__main__":
    main()
