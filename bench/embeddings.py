#!/usr/bin/env python3
"""Outliers and scores of embeddings: on the CPU against FAISS flat and the IVF shortcut, or with
--device cuda against PyTorch in float16."""

import shlex
import time

import numpy as np

from harness import Harness, Record, compare, make_parser
from synthetic import Array

CPU_JOBS = ["detect:glosses", "detect:words"]
GPU_JOBS = ["detect:embed-1m", "score:embed-1m", "detect:embed-5m", "score:embed-5m"]
K, RECALL, TORCH_QUERIES, TORCH_BATCH = 12, 0.99, 16384, 2048


class EmbeddingHarness(Harness):
    def check(self, values: Array, answer: Array, k: int, n: int) -> Record:
        self.outliers = answer["row"]
        return super().check(values, answer, k, n)


def shortcut(table: Array, outliers: Array) -> Record:
    """What a practised user of FAISS does: one probe of an IVF index for every row, and then a flat
    search for the most suspect. It is told how many of those hold 99% of the true outliers, and it
    gets the best of three sizes of index."""
    import faiss

    flat = faiss.IndexFlatL2(table.shape[1])
    flat.add(table)
    times = {}
    for lists in 64, 256, 1024:
        start = time.perf_counter()
        index = faiss.index_factory(table.shape[1], f"IVF{lists},Flat")
        index.train(table)
        index.add(table)
        order = np.argsort(-index.search(table, K + 1)[0][:, K], kind="stable")
        places = np.flatnonzero(np.isin(order, outliers))
        suspects = order[: places[int(np.ceil(RECALL * len(outliers))) - 1] + 1]
        flat.search(table[suspects], K + 1)
        times[lists] = time.perf_counter() - start
    lists = min(times, key=times.__getitem__)
    return {"name": f"FAISS shortcut, IVF{lists}", "seconds": times[lists], "projected": False}


def torch_half(table: Array) -> Record:
    """Inexact: float16 products and topk, for rows of length 1. The upload is left out."""
    import torch

    rows = torch.cat([torch.tensor(part).cuda().half() for part in np.array_split(table, 64)])

    def search(queries: int) -> float:
        torch.cuda.synchronize()
        start = time.perf_counter()
        for batch in rows[:queries].split(TORCH_BATCH):
            (batch @ rows.T).topk(K + 1)
        torch.cuda.synchronize()
        return time.perf_counter() - start

    search(TORCH_BATCH)
    seconds = search(TORCH_QUERIES) * len(table) / TORCH_QUERIES

    name = f"PyTorch {torch.__version__} float16 matmul + topk"
    return {"name": name, "seconds": seconds, "projected": True, "queries": TORCH_QUERIES}


def time_peers(harness: EmbeddingHarness, table: Array, device: str, n: int) -> list[Record]:
    if device != "cpu":
        return [torch_half(table)]
    import peers

    table = np.array(table)
    flat = peers.project(table, K, 2, peers.PEERS[:1])
    return [*flat, shortcut(table, harness.outliers)] if n else flat


def main() -> None:
    parser = make_parser(__doc__, "embeddings")
    parser.add_argument("jobs", nargs="*", help=f"such as: {' '.join(CPU_JOBS + GPU_JOBS[:2])}")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--flags", default="", help="more options, as --flags='--memory 4G'")
    parser.add_argument("--no-peers", action="store_true", help="time farout alone")
    options = parser.parse_args()
    harness = EmbeddingHarness(options)
    for job in options.jobs or (CPU_JOBS if options.device == "cpu" else GPU_JOBS):
        command, name = job.split(":")
        table = np.load(harness.store.get(name), mmap_mode="r")
        n = 0 if command == "score" else max(1000, len(table) // 1000)
        record = harness.run(name, K, n, ["--device", options.device, *shlex.split(options.flags)])
        others = [] if options.no_peers else time_peers(harness, table, options.device, n)
        leads = [compare(record, [peer]) for peer in others]
        harness.add(record | {"peers": others}, "; ".join([record["stats"]["device"], *leads]))


if __name__ == "__main__":
    main()
