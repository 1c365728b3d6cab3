"""Times what --report adds to detect, and how quickly the page then responds.

The page's times are from Chromium's own clock, each until the next frame has been drawn.
"""

import json
import shutil
import statistics
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

from harness import Harness, Record, make_parser

DRAWN = "await new Promise(done => requestAnimationFrame(() => setTimeout(done)))"
NOW = "performance.now()"
HEADING = "document.querySelectorAll('#table th button')"
ACTIONS = {
    "scroll": "byId('table').scrollTop += 100000",
    "choose a row": "document.querySelector('#table tbody tr:last-child').click()",
    "move the cut": "curve.click(curve.width * Math.random())",
    "hover": "map.hover(map.width / 2, map.height / 2)",
    "zoom": "map.zoom(1.1)",
    "sort numbers": f"{HEADING}[1].click()",
    "sort text": f"{HEADING}[3].click()",
    "search": "byId('search').value = '1'; byId('search').oninput()",
}


def time_page(path: Path, repeat: int) -> Record:
    """For each action, the median milliseconds that pass, and that the page's thread works."""
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1360, "height": 900})
        session = page.context.new_cdp_session(page)
        session.send("Performance.enable", {"timeDomain": "threadTicks"})

        def worked() -> float:
            metrics = session.send("Performance.getMetrics")["metrics"]
            return 1000 * float(next(m["value"] for m in metrics if m["name"] == "ThreadTime"))

        def act(action: str) -> tuple[float, float]:
            before = worked()
            script = f"const start = {NOW}; {action}; {DRAWN}; return {NOW} - start"
            return page.evaluate(f"async () => {{ {script} }}"), worked() - before

        page.goto(path.as_uri(), timeout=0)
        runs = {"load": [(page.evaluate(f"async () => {{ {DRAWN}; return {NOW} }}"), worked())]}
        runs |= {name: [act(action) for _ in range(repeat)] for name, action in ACTIONS.items()}
        browser.close()
    return {
        name: [round(statistics.median(times)) for times in zip(*pairs, strict=True)]
        for name, pairs in runs.items()
    }


def main() -> None:
    parser = make_parser(__doc__, "report")
    parser.add_argument("--table", default="survey-200k")
    parser.add_argument("-n", type=int, nargs="+", default=[30, 100_000])
    options = parser.parse_args()
    harness = Harness(options)
    with tempfile.TemporaryDirectory() as folder:
        page = Path(folder) / "report.html"
        for n in options.n:
            harness.add(harness.run(options.table, 5, n, []), "plain")
            record = harness.run(options.table, 5, n, ["--report", str(page)])
            record |= {"page_bytes": page.stat().st_size, "page_ms": time_page(page, 5)}
            harness.add(record, f"--report: {record['page_bytes'] / 1e6:.1f} MB")
            print("  milliseconds, elapsed and of CPU:", json.dumps(record["page_ms"]))


if __name__ == "__main__":
    main()
