#!/usr/bin/env python3
"""Every row's 12 neighbours: on the CPU against the fastest of FAISS, scikit-learn and cKDTree, or
with --device cuda against PyTorch."""

import time

import numpy as np

from harness import Harness, Record, compare, make_parser
from synthetic import Array
from unfused import cdist
from verify import require

CPU_TABLES, GPU_TABLES = ["survey-200k", "fashion", "cover", "http"], ["survey-1m"]
K = 12
RANDOM_SAMPLE, REMOTE_SAMPLE, CHUNK = 112, 16, 16
TORCH_BATCHES = (1024, 4096)


def check(table: Array, answer: Array, k: int) -> dict[str, int]:
    """Every row must be in order, and brute force must give the very bits of a sample."""
    require(len(answer) == len(table) * k, "wrong number of entries")
    graph = answer.reshape(-1, k)
    require((graph["row"] == np.arange(len(table))[:, None]).all(), "rows out of order")
    require((graph["rank"] == np.arange(1, k + 1)).all(), "ranks out of order")
    farther, later = np.diff(graph["distance"]), np.diff(graph["neighbor"])
    require(((farther > 0) | ((farther == 0) & (later > 0))).all(), "neighbours out of order")

    values = table.astype(np.float64)
    sample = np.union1d(
        np.random.default_rng(1).integers(len(table), size=RANDOM_SAMPLE),
        np.argsort(graph["distance"][:, -1])[-REMOTE_SAMPLE:],
    )
    for rows in np.array_split(sample, len(sample) // CHUNK + 1):
        for row, distances in zip(rows, cdist(values[rows], values), strict=True):
            distances[row] = np.inf
            near = np.flatnonzero(distances <= np.partition(distances, k - 1)[k - 1])
            near = near[np.argsort(distances[near], kind="stable")[:k]]
            require(np.array_equal(graph["neighbor"][row], near), f"row {row}: wrong neighbours")
            require(np.array_equal(graph["distance"][row], distances[near]), f"row {row} is off")
    return {"rows": len(sample)}


class NeighborsHarness(Harness):
    def command(self, k: int, n: int) -> list[object]:
        return ["neighbors", "-k", k]

    def check(self, values: Array, answer: Array, k: int, n: int) -> Record:
        return check(values, answer, k)


def torch_seconds(table: Array, k: int, device: str) -> Record:
    """Every row in float32, from host to host, at the faster batch size. Start-up is left out."""
    import torch

    def search(queries: int, batch: int) -> float:
        start = time.perf_counter()
        rows = torch.from_numpy(table).to(device)
        found = [
            torch.cdist(part, rows).topk(k + 1, largest=False)
            for part in rows[:queries].split(batch)
        ]
        for field in zip(*found, strict=True):
            torch.cat(field).cpu()
        return time.perf_counter() - start

    for batch in TORCH_BATCHES:
        search(batch, batch)
    batch = min(TORCH_BATCHES, key=lambda batch: search(4 * max(TORCH_BATCHES), batch))
    name = f"PyTorch {torch.__version__} cdist + topk"
    return {"name": name, "seconds": search(len(table), batch), "projected": False, "batch": batch}


def time_peers(table: Array, device: str, patience: float) -> list[Record]:
    if device != "cpu":
        return [torch_seconds(table, K, device)]
    import peers

    return peers.project(table, K, patience, [*peers.PEERS, peers.SCIKIT_LEARN])


def main() -> None:
    parser = make_parser(__doc__, "neighbors")
    parser.add_argument("tables", nargs="*", help=f"default: {' '.join(CPU_TABLES)}, or survey-1m")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--no-peers", action="store_true", help="time farout alone")
    parser.add_argument("--patience", type=float, default=2, help="seconds for a peer's sample")
    options = parser.parse_args()
    harness = NeighborsHarness(options)
    for name in options.tables or (CPU_TABLES if options.device == "cpu" else GPU_TABLES):
        table = np.load(harness.store.get(name))
        record = harness.run(name, K, len(table), ["--device", options.device])
        peers = [] if options.no_peers else time_peers(table, options.device, options.patience)
        harness.add(record, compare(record, peers) if peers else "")


if __name__ == "__main__":
    main()
