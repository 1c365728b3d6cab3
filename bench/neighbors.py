#!/usr/bin/env python3
"""Every row's 12 neighbours: on the CPU against FAISS flat, cKDTree, scikit-learn and HNSW, or with
--device cuda against PyTorch.

A job is COMMAND:TABLE. The command is `neighbors`, `score`, or a fraction for `detect`, which is
compared with its own top 1,000."""

import shlex
import time

import numpy as np

from harness import Harness, Record, compare, make_parser
from synthetic import Array
from unfused import cdist
from verify import require

CPU_JOBS = [f"neighbors:{table}" for table in ("survey-200k", "fashion", "cover", "http")]
CPU_JOBS += [f"score:{table}" for table in ("survey-1m", "tycho", "glosses", "words")]
CPU_JOBS += ["0.1:survey-1m"]
GPU_JOBS = ["neighbors:survey-1m", "score:survey-10m", "0.01:survey-50m"]
K, GRAPH = 12, -1
RANDOM_SAMPLE, REMOTE_SAMPLE, CHUNK = 112, 16, 16
MOST_TREE_COLUMNS = 64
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
    """An n of GRAPH stands for every row's neighbours."""

    def command(self, k: int, n: int) -> list[object]:
        return ["neighbors", "-k", k] if n == GRAPH else super().command(k, n)

    def check(self, values: Array, answer: Array, k: int, n: int) -> Record:
        return check(values, answer, k) if n == GRAPH else super().check(values, answer, k, n)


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

    trees = [*peers.PEERS[1:], peers.SCIKIT_LEARN] if table.shape[1] <= MOST_TREE_COLUMNS else []
    exact = peers.project(table, K, patience, [peers.PEERS[0], *trees])
    return [*exact, *peers.hnsw(table, K, patience)]


def main() -> None:
    parser = make_parser(__doc__, "neighbors")
    parser.add_argument("jobs", nargs="*", help=f"default: {' '.join(CPU_JOBS)}")
    parser.add_argument("--flags", default="", help="more options, as --flags='--memory 4G'")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--no-peers", action="store_true", help="time farout alone")
    parser.add_argument("--patience", type=float, default=2, help="seconds for a peer's sample")
    options = parser.parse_args()
    harness = NeighborsHarness(options)
    flags = ["--device", options.device, *shlex.split(options.flags)]
    for job in options.jobs or (CPU_JOBS if options.device == "cpu" else GPU_JOBS):
        command, name = job.split(":")
        table = np.load(harness.store.get(name), mmap_mode="r")
        if command in ("neighbors", "score"):
            record = harness.run(name, K, GRAPH if command == "neighbors" else 0, flags)
            peers = (
                []
                if options.no_peers
                else time_peers(np.array(table), options.device, options.patience)
            )
            harness.add(
                record | {"peers": peers}, "; ".join(compare(record, [peer]) for peer in peers)
            )
        else:
            record = harness.run(name, K, round(float(command) * len(table)), flags)
            top = harness.run(name, K, 1000, flags)["seconds"]
            harness.add(
                record | {"top_seconds": top}, f"{record['seconds'] / top:.1f}x its top 1,000"
            )


if __name__ == "__main__":
    main()
