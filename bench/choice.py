#!/usr/bin/env python3
"""How much slower --device auto is than the faster of the CPU and a GPU, on jobs of about the size
at which the choice changes."""

import json
import subprocess
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from harness import make_parser, warm
from store import Store

JOBS = {
    "detect -n 1000": "survey-4m survey-7m gauss-1500k gauss-3m wide-1m wide-2m "
    "embed-200k embed-400k",
    "score": "survey-350k survey-700k gauss-90k gauss-160k wide-150k wide-300k embed-40k embed-70k",
    "distances": "embed-9k embed-15k",
    "density": "survey-25k survey-40k embed-9k embed-15k",
}


def run(farout: Path, words: list[str], repeat: int) -> tuple[float, str]:
    """The least time, and the device that ran."""
    with TemporaryDirectory() as work:
        stats, times = Path(work, "stats.json"), []
        for _ in range(repeat):
            start = time.perf_counter()
            subprocess.run(
                [farout, *words, "-q", "--stats", stats, "-o", f"{work}/out.npy"], check=True
            )
            times.append(time.perf_counter() - start)
        return min(times), json.loads(stats.read_text())["device"].split()[0]


def main() -> None:
    parser = make_parser(__doc__, "choice", repeat=2)
    parser.add_argument("--device", default="cuda:0", help="the GPU")
    options = parser.parse_args()
    store, results = Store(options.data, options.sources), []
    for command, tables in JOBS.items():
        for table in tables.split():
            warm(store.get(table))
            words = [*command.split(), str(store.get(table))]
            words += ["-k", "12"] if command not in ("density", "distances") else []
            seconds, chosen = run(options.farout, words, options.repeat)
            other = options.device if chosen == "cpu" else "cpu"
            rival, _ = run(options.farout, [*words, "--device", other], options.repeat)
            results.append(
                {"command": command, "table": table, "auto": chosen, chosen: seconds, other: rival}
            )
            times = f"{chosen:<7}{seconds:5.2f} s; {other:<7}{rival:5.2f} s"
            print(f"{command:<15}{table:<12}{times}; {max(seconds / rival, 1):.2f}x", flush=True)
    options.json.write_text(json.dumps(results, indent=1) + "\n")


if __name__ == "__main__":
    main()
