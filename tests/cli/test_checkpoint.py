"""--checkpoint. The files are read here as docs/checkpoints.md describes them."""

import collections
import json
import os
import random
import shutil
import signal
import struct
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest

OFTEN = {"FAROUT_CHECKPOINT_SECONDS": "0"}
GUESSING, SCORING, DONE = 1, 2, 3
HEADER = 32
Search = collections.namedtuple(
    "Search",
    "serial scanned positions rows columns stage hinted restarts caution score row blocks cuts "
    "start step met rank first end screened_first screened_count live spilled "
    "journal_first journal_end journal_checksum",
)


def parse(content):
    return Search(*struct.unpack_from("<8q2d16q", content, HEADER))


def read(path):
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None


def make_table(rows, columns, seed=1):
    """Heavy tails, and ties. Integer arithmetic keeps it the same under every NumPy."""
    mixed = np.arange(seed << 32, (seed << 32) + rows * columns, dtype=np.uint64)
    for _ in range(2):
        mixed *= np.uint64(0x9E3779B97F4A7C15)
        mixed ^= mixed >> np.uint64(31)
    values = (mixed % np.uint64(4001)).astype(np.float64) - 2000
    values /= (mixed >> np.uint64(58)).astype(np.float64) + 1
    return np.round(values).reshape(rows, columns)


@pytest.fixture(scope="module")
def tables(tmp_path_factory, farout):
    folder = tmp_path_factory.mktemp("tables")
    table = make_table(24000, 4)
    np.save(folder / "plain.npy", table)
    np.save(folder / "new.npy", make_table(3000, 4, seed=2))
    table[20000, 1] = np.nan
    np.save(folder / "gap.npy", table)
    farout("prepare", folder / "gap.npy", "--shuffle", 1, "-o", folder / "shuffled.farout")
    return folder


def start(farout, words, folder, env=OFTEN, **options):
    return subprocess.Popen(
        [farout.path, "detect", *map(str, words), "--checkpoint", folder],
        env=os.environ | env,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        **options,
    )


def watch(farout, words, folder, name="search", **options):
    """Runs to the end, and gives the versions of a file that were seen on the way. The journal
    only grows, so any of them beside the final journal is what a kill could have left."""
    seen = {}
    with start(farout, [*words, "-o", folder.with_suffix(".csv")], folder, **options) as process:
        while process.poll() is None:
            for path in folder.glob(f"farout-0.{name}*"):
                seen[path.name, read(path)] = None
            time.sleep(0.0003)
        assert process.returncode == 0, process.stderr.read()
    return list(seen)


def in_lap(lap):
    return lambda s: s.stage == SCORING and s.step // s.blocks == lap and s.step % s.blocks > 0


MOMENTS = {
    "guess": lambda s: s.stage == GUESSING and s.step > 0,
    "first lap": in_lap(0),
    "second lap": in_lap(1),
    "within a block": lambda s: s.stage == SCORING and 0 < s.met < s.live,
    "waves": lambda s: s.stage == SCORING and s.blocks == 1 and s.met == s.live > 0,
    "spilling": lambda s: s.spilled > 0 and s.step < s.blocks,
    "refilling": lambda s: s.spilled > 0 and s.step > s.blocks,
    "hinted": lambda s: s.hinted,
    "restarted": lambda s: s.restarts > 0 and s.stage != DONE,
    "presumed": lambda s: not s.scanned,
    "revised": lambda s: s.scanned and s.stage != DONE,
    "later batch": lambda s: s.first > 0 and s.met > 0,
}
STREAMED, RESIDENT = "--memory 1M", "--memory 64M"
CASES = {
    "streamed": ("plain.npy -n 100", STREAMED, "guess,first lap,second lap,within a block"),
    "resident": ("plain.npy -n 1200 --score mean", RESIDENT, "within a block,waves"),
    "spilled": ("plain.npy -k 60 --radius 420", STREAMED, "spilling,refilling"),
    "restart": ("plain.npy -n 150 --threshold-hint 700", STREAMED, "hinted,restarted"),
    "gap": ("gap.npy -n 50", STREAMED, "presumed,revised"),
    "store": ("shuffled.farout -n 100 --explain", STREAMED, "first lap,second lap"),
    "against": ("new.npy --against plain.npy -n 20", STREAMED, "first lap,later batch"),
    "against resident": ("new.npy --against plain.npy -n 20", RESIDENT, "later batch"),
}


@pytest.mark.parametrize("case", CASES)
def test_every_phase_resumes_with_any_memory(farout, tables, tmp_path, case):
    words, memory, moments = CASES[case]
    words, memory = [*words.split(), "--threads", 1, "--device", "cpu"], memory.split()
    stats, folder = tmp_path / "stats.json", tmp_path / "kept"

    def finish(*more):
        done = farout("detect", *words, *more, "--stats", stats, cwd=tables)
        return done, json.loads(stats.read_text())

    expected, whole = finish(*memory)
    found = {}
    for _ in range(5):  # a busy machine may miss a short phase
        shutil.rmtree(folder, ignore_errors=True)
        seen = [content for _, content in watch(farout, words + memory, folder, cwd=tables)]
        found = {m: [c for c in seen if MOMENTS[m](parse(c))] for m in moments.split(",")}
        if all(found.values()):
            break
    assert folder.with_suffix(".csv").read_text() == expected.stdout
    journal = (folder / "farout-0.journal").read_bytes()
    for moment, contents in found.items():
        assert contents, moment
        content = contents[len(contents) * 2 // 3]
        for other in memory[1], "1500K", "64M" if memory[1] == "1M" else "1M":
            (folder / "farout-0.search").write_bytes(content)
            (folder / "farout-0.journal").write_bytes(journal)
            resumed, rest = finish("--memory", other, "--checkpoint", folder)
            assert resumed.stdout == expected.stdout, (moment, other)
            if other == memory[1] and moment != "presumed":
                assert "resuming" in resumed.stderr
                assert "is repeated" not in resumed.stderr
                assert rest["pairs"] < whole["pairs"], moment
