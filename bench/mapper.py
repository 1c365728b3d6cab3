#!/usr/bin/env python3
"""Mapper against KeplerMapper with the same lens, cover and DBSCAN, and then alone in a budget."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from harness import LAUNCHER, Harness, Record, compare, make_parser, warm
from synthetic import Array
from verify import require

INTERVALS, OVERLAP, MIN_POINTS = 10, 0.3, 3
LENSES = ["pca", "pca,pca"]
EPSILONS = [2.5, 4.0]  # on survey-200k one leaves a fifth as noise, and one is about the default


def run_once(harness: Harness, path: Path, flags: list[str]) -> tuple[Record, Record]:
    """The measurements, and the network."""
    with tempfile.TemporaryDirectory() as work:
        network, stats = Path(work, "network.json"), Path(work, "stats.json")
        words = [harness.farout, "mapper", path, *flags, "--quiet", "-o", network, "--stats", stats]
        command = [sys.executable, "-I", "-S", "-c", LAUNCHER, *map(str, words)]
        seconds, resident, _ = subprocess.check_output(command).split()
        record = {"seconds": float(seconds), "peak_rss": int(resident)}
        return record | {"stats": json.loads(stats.read_text())}, json.loads(network.read_text())


def run(harness: Harness, table: str, flags: list[str]) -> tuple[Record, Record]:
    """The median run, and the network."""
    path = harness.store.get(table)
    warm(path)
    runs = [run_once(harness, path, flags) for _ in range(harness.repeat)]
    record, network = sorted(runs, key=lambda each: each[0]["seconds"])[len(runs) // 2]
    require(all(other == network for _, other in runs), "two runs gave different networks")
    described = {"table": table, "k": MIN_POINTS, "n": len(network["nodes"]), "flags": flags}
    return described | record, network


def time_peer(table: Array, components: int, epsilon: float, network: Record) -> Record:
    """From an array in memory to the graph, on every core. The graph must be the same."""
    import kmapper
    from sklearn.cluster import DBSCAN
    from sklearn.decomposition import PCA

    start = time.perf_counter()
    lens = PCA(components).fit_transform(table)
    dbscan = DBSCAN(eps=epsilon, min_samples=MIN_POINTS, n_jobs=-1)
    graph = kmapper.KeplerMapper().map(lens, table, dbscan, kmapper.Cover(INTERVALS, OVERLAP))
    seconds = time.perf_counter() - start
    require(graph["nodes"] == network["nodes"], "KeplerMapper has other nodes")
    require(graph["links"] == network["links"], "KeplerMapper has other links")
    return {"name": f"KeplerMapper {kmapper.__version__}", "seconds": seconds, "projected": False}


def main() -> None:
    parser = make_parser(__doc__, "mapper")
    parser.add_argument("--table", default="survey-200k")
    parser.add_argument("--large", default="survey-1m", help="the table for --memory 1G, or ''")
    parser.add_argument("--lens", action="append", choices=LENSES)
    parser.add_argument("--epsilon", action="append", type=float)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--no-peers", action="store_true", help="time farout alone")
    options = parser.parse_args()
    harness = Harness(options)
    table = np.load(harness.store.get(options.table)).astype(np.float64)
    common = [f"--device={options.device}", f"--intervals={INTERVALS}", f"--overlap={OVERLAP}"]
    common += [f"--min-points={MIN_POINTS}"]
    for lens in options.lens or LENSES:
        for epsilon in options.epsilon or EPSILONS:
            flags = [f"--lens={lens}", f"--epsilon={epsilon}"]
            record, network = run(harness, options.table, common + flags)
            if not options.no_peers:
                peer = time_peer(table, lens.count("pca"), epsilon, network)
                flags.append(compare(record, [peer]))
            harness.add(record, " ".join(flags))
        if options.large:
            flags = [f"--lens={lens}", "--memory=1G"]
            record, network = run(harness, options.large, common + flags)
            require(record["peak_rss"] <= 1 << 30, "the budget was exceeded")
            _, roomy = run_once(harness, harness.store.get(options.large), common + flags[:1])
            require(network == roomy, "the budget changed the network")
            harness.add(record, " ".join(flags))


if __name__ == "__main__":
    main()
