#!/usr/bin/env python3
"""The Python package.

fit       farout.KNN().fit against PyOD's, both in full, and then queries of one row
peers     where others are quicker: cKDTree's queries of one row, and IsolationForest's scores
overhead  farout.detect against the command
odds      KNN's and LOF's scores and labels against PyOD's, on every ODDS table"""

import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy.io import loadmat
from scipy.spatial import cKDTree
from sklearn.ensemble import IsolationForest

from harness import Harness, Record, make_parser
from store import ROOT
from verify import require

sys.path.insert(0, str(ROOT / "python"))
import farout

K, N = 12, 1000
QUERIES = 200
# scikit-learn takes the distances of wide rows from dot products, and rounds them to their type.
FLOAT32_ROUNDING, FLOAT64_ROUNDING = 1e-6, 1e-9


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    answer = work()
    return time.perf_counter() - start, answer


def query_seconds(query: Callable[[Any], Any], table: Any) -> float:
    rows = table[:: len(table) // QUERIES, np.newaxis] + np.float32(0.01)
    return statistics.median(timed(partial(query, row))[0] for row in rows)


def fit_seconds(model: Any, table: Any) -> tuple[float, float]:
    """By the clock and in CPU time, which a busy machine disturbs less."""
    start = time.process_time()
    return timed(partial(model.fit, table))[0], time.process_time() - start


def fit(harness: Harness) -> list[Record]:
    from pyod.models.knn import KNN

    table = np.load(harness.store.get("survey-200k"))
    ours, theirs = farout.KNN(quiet=True), KNN(n_jobs=-1)
    seconds, cpu_seconds = np.median([fit_seconds(ours, table) for _ in range(harness.repeat)], 0)
    peer_seconds, peer_cpu_seconds = fit_seconds(theirs, table)
    close = np.allclose(ours.decision_scores_, theirs.decision_scores_, rtol=FLOAT32_ROUNDING)
    require(close, "the scores are not PyOD's")
    return [
        {
            "table": "survey-200k",
            "seconds": seconds,
            "pyod_seconds": peer_seconds,
            "speedup": peer_seconds / seconds,
            "cpu_seconds": cpu_seconds,
            "pyod_cpu_seconds": peer_cpu_seconds,
            "cpu_speedup": peer_cpu_seconds / cpu_seconds,
            "query_seconds": query_seconds(ours.decision_function, table),
            "pyod_query_seconds": query_seconds(theirs.decision_function, table),
        }
    ]


def peers(harness: Harness) -> list[Record]:
    cover, tycho = (np.load(harness.store.get(name)) for name in ("cover", "tycho"))
    ours = farout.NearestNeighbors(n_neighbors=K, quiet=True).fit(cover).kneighbors
    theirs = partial(cKDTree(cover).query, k=K)
    require(np.allclose(ours(cover[:N])[0], theirs(cover[:N])[0]), "the distances differ")
    forest = IsolationForest(n_jobs=-1, random_state=0)
    return [
        {
            "table": "cover",
            "query_seconds": query_seconds(ours, cover),
            "kd_tree_query_seconds": query_seconds(theirs, cover),
        },
        {"table": "tycho", "forest_seconds": timed(lambda: forest.fit(tycho).predict(tycho))[0]},
    ]


def overhead(harness: Harness) -> list[Record]:
    """The two take turns. The command's time is the whole process's, and Python's is the call's."""
    name = "survey-1m"
    path = harness.store.get(name)
    inputs = {"path": path, "array": np.load(path)}
    times: dict[str, list[float]] = {"command": [], "path": [], "array": []}
    for _ in range(3 * harness.repeat):
        times["command"].append(harness.run_once(name, K, N, [])["seconds"])
        expected = harness.checked[name, K, N][0]
        for kind, data in inputs.items():
            seconds, found = timed(partial(farout.detect, data, K, N, quiet=True))
            columns = np.rec.fromarrays([found[column] for column in found.columns])
            require(columns.tobytes() == expected, "Python's answer is not the command's")
            times[kind].append(seconds)
    medians = {kind: statistics.median(seconds) for kind, seconds in times.items()}
    record: Record = {"table": name} | {f"{kind}_seconds": medians[kind] for kind in medians}
    record |= {f"{kind}_added": medians[kind] / medians["command"] - 1 for kind in inputs}
    for kind, words in (
        ("import", ["-c", "from farout import detect"]),
        ("launcher", ["-m", "farout", "--version"]),
    ):
        start = partial(subprocess.check_output, [sys.executable, *words], cwd=ROOT / "python")
        record[f"{kind}_seconds"] = statistics.median(timed(start)[0] for _ in range(5))
    return [record]


def untied(table: Any, k: int) -> Any:
    """The rows whose local outlier factor rests on no tie for the k-th neighbour."""
    found = farout.neighbors(table, k + 1, quiet=True)
    clear = found.distances[:, k] - found.distances[:, k - 1] > FLOAT64_ROUNDING
    return clear & clear[found.neighbors[:, :k]].all(axis=1)


def agreement(name: str, table: Any) -> Record:
    from pyod.models.knn import KNN
    from pyod.models.lof import LOF

    record: Record = {"table": name, "rows": len(table)}
    for kind, mine, peer in (("knn", farout.KNN, KNN), ("lof", farout.LOF, LOF)):
        ours, theirs = mine(quiet=True).fit(table), peer().fit(table)
        rows = untied(table, ours.n_neighbors) if kind == "lof" else np.ones(len(table), bool)
        gap = float(abs(ours.decision_scores_ - theirs.decision_scores_)[rows].max(initial=0))
        record |= {f"{kind}_compared": int(rows.sum()), f"{kind}_largest_gap": gap}
        require(gap <= FLOAT64_ROUNDING, f"{name}: the {kind} scores are not PyOD's")
        same = (ours.labels_ == theirs.labels_)[rows].all()
        require(same, f"{name}: the {kind} labels are not PyOD's")
    return record


def odds(harness: Harness) -> list[Record]:
    paths = sorted((harness.store.sources / "odds").glob("*.mat"))
    require(len(paths) > 0, "the ODDS tables are absent; see --sources")
    return [agreement(path.stem, loadmat(path)["X"].astype(np.float64)) for path in paths]


PARTS = {"fit": fit, "peers": peers, "overhead": overhead, "odds": odds}


def main() -> None:
    parser = make_parser(__doc__, "estimators")
    parser.add_argument("parts", nargs="*", help=f"default: {' '.join(PARTS)}")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()}")
    harness = Harness(options)
    os.environ["FAROUT"] = str(harness.farout)  # the package loads the library beside it
    for part in options.parts or PARTS:
        for record in PARTS[part](harness):
            shown = (
                f"{key} {value:.4g}" if isinstance(value, float) else f"{key} {value}"
                for key, value in record.items()
            )
            print(f"{part}: {', '.join(shown)}", flush=True)
            harness.report["results"].append({"part": part} | record)
        harness.json.write_text(json.dumps(harness.report, indent=1) + "\n")


if __name__ == "__main__":
    main()
