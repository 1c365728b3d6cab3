"""--checkpoint. The files are read here as docs/internals/checkpoint-format.md describes them."""

import fcntl
import fnmatch
import json
import os
import random
import shutil
import signal
import struct
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from checkpoints import (
    FEW_ROWS,
    GROUPS,
    HEADER,
    make_flat,
    make_groups,
    make_table,
    make_wide,
    parse,
    read,
    write_orders,
)

OFTEN = {"FAROUT_CHECKPOINT_SECONDS": "0"}
GUESSING, SCORING, DONE = 1, 2, 3


@pytest.fixture(scope="module")
def tables(tmp_path_factory, farout):
    folder = tmp_path_factory.mktemp("tables")
    table = make_table(24000, 4)
    np.save(folder / "plain.npy", table)
    np.save(folder / "wide.npy", make_wide())
    np.save(folder / "flat.npy", make_flat())
    np.save(folder / "new.npy", make_table(700, 4, seed=2))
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


def versions(folder, pattern):
    """Tells one version of each file from the next, far more cheaply than reading it."""
    try:
        names = fnmatch.filter(os.listdir(folder), pattern)
        found = {name: os.stat(f"{folder}/{name}") for name in names}
    except FileNotFoundError:
        return {}
    return {name: (stat.st_ino, stat.st_mtime_ns, stat.st_size) for name, stat in found.items()}


def watch(farout, words, folder, name="search", **options):
    """Runs to the end, and gives the versions of a file that were seen on the way. The journal
    only grows, so any of them beside the final journal is what a kill could have left."""
    seen, latest = {}, {}
    with start(farout, [*words, "-o", folder.with_suffix(".csv")], folder, **options) as process:
        while process.poll() is None:
            for entry, version in versions(folder, f"farout-0.{name}").items():
                if latest.get(entry) != version:
                    latest[entry] = version
                    seen[entry, read(folder / entry)] = None
            time.sleep(0.0005)
        assert process.returncode == 0, process.stderr.read()
    return list(seen)


def in_pass(number):
    return lambda s: s.stage == SCORING and s.step // s.blocks == number and s.step % s.blocks > 0


MOMENTS = {
    "guess": lambda s: s.stage == GUESSING and s.step > 0,
    "first pass": in_pass(0),
    "second pass": in_pass(1),
    "within a block": lambda s: s.stage == SCORING and 0 < s.compared < s.live,
    "rounds": lambda s: s.stage == SCORING and s.blocks == 1 and s.compared == s.live > 0,
    "among the seeds": lambda s: s.step > 0 and 0 < s.compared < s.seeds,
    "probing": lambda s: s.probing and s.queued > 0 and s.step < s.blocks - 2,
    "last probes": lambda s: s.probing and s.step == s.blocks - 2 and s.compared > s.seeds,
    "last seeds": lambda s: s.stage == SCORING and s.step == s.blocks - 1 and s.compared > 0,
    "queued": lambda s: s.queued > 0 and s.step >= s.blocks and s.compared > 0,
    "partitioned": lambda s: s.leaves > 0 and s.queued > 0 and 1 < s.step < s.blocks,
    "hinted": lambda s: s.hinted,
    "restarted": lambda s: s.restarts > 0 and s.stage != DONE,
    "presumed": lambda s: not s.scanned,
    "revised": lambda s: s.scanned and s.stage != DONE,
    "later batch": lambda s: s.first > 0 and s.compared > 0,
}
OUT_OF_CORE, IN_CORE = "--memory 1M", "--memory 64M"
CASES = {
    "out of core": ("wide.npy -n 100", OUT_OF_CORE, "among the seeds,last probes,last seeds"),
    "overflow": ("wide.npy -k 30 -n 300", OUT_OF_CORE, "probing,queued"),
    "no prediction": ("plain.npy -k 1 -n 100", OUT_OF_CORE, "guess,first pass,second pass"),
    "in core": ("plain.npy -n 400 --score mean", IN_CORE, "within a block,rounds"),
    "partition": ("flat.npy -k 20 -n 300", OUT_OF_CORE, "partitioned,second pass"),
    "restart": ("plain.npy -n 150 --threshold-hint 700", OUT_OF_CORE, "hinted,restarted"),
    "gap": ("gap.npy -n 50", OUT_OF_CORE, "presumed,revised"),
    "where": ("plain.npy --where `0`>0.5 -k 1 -n 100", OUT_OF_CORE, "first pass"),
    "store": ("shuffled.farout -n 100 --explain", OUT_OF_CORE, "first pass,second pass"),
    "against": ("new.npy --against plain.npy -n 20", OUT_OF_CORE, "first pass,later batch"),
    "against in core": ("new.npy --against plain.npy -n 20", IN_CORE, "later batch"),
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


@pytest.mark.parametrize("memory", ["1M", "64M"])
def test_killed_at_random_moments(farout, tables, tmp_path, memory):
    words = [tables / "gap.npy", "-n", 400, "-k", 20, "--scale", "robust", "--memory", memory]
    expected = farout("detect", *words).stdout
    folder, output = tmp_path / "kept", tmp_path / "out.csv"
    chance = random.Random(memory)
    kills = 0
    while True:
        with start(farout, [*words, "-o", output, "--threads", 1 + (kills < 6)], folder) as process:
            # Waiting for a change first makes the number of kills the same on a slow machine.
            for _ in range(chance.randrange(1 + kills)):
                before = read(folder / "farout-0.search"), len(list(folder.glob("*")))
                while process.poll() is None and before == (
                    read(folder / "farout-0.search"),
                    len(list(folder.glob("*"))),
                ):
                    time.sleep(0.0005)
            time.sleep(chance.uniform(0, 0.01))
            process.send_signal(chance.choice([signal.SIGKILL, signal.SIGKILL, signal.SIGTERM]))
            notices = process.communicate()[1]
        if process.returncode == 0:
            break
        assert process.returncode in (-signal.SIGKILL, -signal.SIGTERM), notices
        assert not output.exists() or output.read_text() == expected
        kills += 1
    assert kills >= 3
    assert output.read_text() == expected


@pytest.mark.parametrize("options", ["--scale robust", "--scale zscore --missing mean", "-k 5"])
def test_scans_resume(farout, tmp_path, options):
    table = make_table(150000, 2)
    table[:, 1] = np.arange(len(table)) // 50000  # a category that only the first rows have
    table[[7, 140000], 0] = np.nan
    np.save(tmp_path / "long.npy", table)
    words = [tmp_path / "long.npy", *options.split(), "--threads", 1, "--device", "cpu"]
    words += ["--categorical", 1] if options == "-k 5" else []
    folder, stats = tmp_path / "kept", tmp_path / "stats.json"
    expected = farout("detect", *words, "--stats", stats).stdout
    whole = json.loads(stats.read_text())["prepared_bytes"]
    seen = watch(farout, words, folder, "scan-" + "?" * 16)

    def resume():
        assert farout("detect", *words, "--checkpoint", folder, "--stats", stats).stdout == expected
        return json.loads(stats.read_text())["prepared_bytes"]

    assert resume() == 0
    for name, content in reversed(seen):  # leaves the earliest version of each
        (folder / name).write_bytes(content)
    (folder / "farout-0.search").unlink()
    assert resume() < whole


def test_a_scan_resumes_with_more_threads(farout, tmp_path):
    """One thread saves after every 16 stretches, and three take 48 at a time."""
    np.save("long.npy", make_table(70 * 4096, 1))
    words = ["long.npy", "--scale", "zscore", "--device", "cpu"]
    folder = tmp_path / "kept"
    for _ in range(5):  # a busy machine may miss them
        shutil.rmtree(folder, ignore_errors=True)
        seen = watch(farout, [*words, "--threads", 1], folder, "scan-" + "?" * 16)
        early = [(n, c) for n, c in seen if struct.unpack_from("<q", c, HEADER)[0] in (16, 32, 64)]
        if early:
            break
    name, content = early[0]
    (folder / name).write_bytes(content)
    (folder / "farout-0.search").unlink()
    resumed = farout("detect", *words, "--threads", 3, "--checkpoint", folder)
    assert resumed.stdout == folder.with_suffix(".csv").read_text()


@pytest.mark.parametrize(
    "words", ["gap.npy -n 60 --scale zscore --memory 500K", "new.npy --against plain.npy -n 9"]
)
def test_ranks_resume_from_one_save(farout, mpirun, tables, tmp_path, words):
    words, folder = ["detect", *words.split(), "--threads", 1], tmp_path / "kept"
    expected = farout(*words, cwd=tables).stdout
    words += ["--checkpoint", folder]
    paths, saves = [folder / f"farout-{rank}.search" for rank in (0, 1)], [{}, {}]
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(mpirun, 2, *words, env=OFTEN, cwd=tables)
        while not running.done():
            for content, seen in zip(map(read, paths), saves, strict=True):
                if content and parse(content).stage != DONE:
                    seen[parse(content).serial] = content
            time.sleep(0.0002)
    assert running.result().stdout == expected

    # The kill fell between the ranks' renames.
    serials = [s for s in saves[0] if s in saves[1] and s - 1 in saves[1]]
    serial = serials[len(serials) * 2 // 3]
    paths[0].write_bytes(saves[0][serial])
    paths[1].write_bytes(saves[1][serial - 1])
    if "--against" not in words:
        assert "older than the other ranks'" in mpirun(2, *words, cwd=tables, status=1).stderr
    (folder / "farout-1.search.new").write_bytes(saves[1][serial])
    resumed = mpirun(2, *words, cwd=tables)
    assert resumed.stdout == expected
    assert "resuming" in resumed.stderr
    assert "it has 2 ranks, and this run has 1 rank" in farout(*words, cwd=tables, status=1).stderr


def test_a_rank_without_rows_resumes(farout, mpirun, tmp_path):
    np.savetxt("t.csv", make_table(3000, 4), fmt="%d", delimiter=",")  # goes whole to one rank
    words = ["detect", "t.csv", "-n", 5, "--memory", "256K", "--checkpoint", "kept"]
    paths, late = [tmp_path / "kept" / f"farout-{rank}.search" for rank in (0, 1)], None
    for _ in range(5):  # a busy machine may miss them
        shutil.rmtree("kept", ignore_errors=True)
        with ThreadPoolExecutor(1) as pool:
            running = pool.submit(mpirun, 2, *words, env=OFTEN)
            while not running.done():
                pair = [read(path) for path in paths]
                saves = [parse(content) for content in pair if content]
                if len(saves) == 2 and saves[0].serial == saves[1].serial:
                    late = pair if saves[0].screened_count > 0 else late
                time.sleep(0.0002)
        if late:
            break
    for path, content in zip(paths, late, strict=True):
        path.write_bytes(content)
    resumed = mpirun(2, *words)
    assert resumed.stdout == running.result().stdout == farout(*words[:-2]).stdout
    assert "resuming" in resumed.stderr


@pytest.fixture
def kept(farout, tmp_path):
    """The finished checkpoint of a small table, and the command that made it."""
    np.savetxt(tmp_path / "t.csv", make_table(60, 3), fmt="%d", delimiter=",")

    def command(*more, **options):
        words = ["detect", "t.csv", "-n", 4, "--checkpoint", "kept", *more]
        return farout(*words, env=OFTEN, cwd=tmp_path, **options)

    command.output = command().stdout
    command.folder = tmp_path / "kept"
    command.files = lambda: {path.name: path.read_bytes() for path in command.folder.iterdir()}
    return command


def test_a_finished_checkpoint_stays_and_answers(kept):
    again = kept("--stats", "stats.json", "--threads", 1, "--output-format", "csv")
    assert again.stdout == kept.output
    assert "holds the finished search" in again.stderr
    assert json.loads((kept.folder.parent / "stats.json").read_text())["pairs"] == 0
    assert len(kept("--emit", "outliers").stdout.splitlines()) == 4


def test_other_options_are_refused_by_name(kept):
    before = kept.files()
    for words, old in [
        ("-k 6", "-k 5"),
        ("-n 5", "-n 4"),
        ("--score mean", "--score kth"),
        ("--metric manhattan", "--metric euclidean"),
        ("--scale zscore", "--scale default"),
        ("--exclude 1", "no --exclude"),
        ("--where 1>0", "no --where"),
        ("--clip 2.5", "no --clip"),
        ("--skip-lines 1", "--skip-lines 0"),
    ]:
        refused = kept(*words.split(), status=1)
        assert f"other options: it has {old}, and this run has {words};" in refused.stderr
    assert "it has no --against" in kept("--against", "t.csv", status=1).stderr
    assert kept.files() == before


def test_other_data_is_refused(kept):
    table = kept.folder.parent / "t.csv"
    content, modified = table.read_bytes(), table.stat().st_mtime_ns
    table.write_bytes(content.replace(b"1", b"2", 1))
    os.utime(table, ns=(modified, modified))
    assert "other data: t.csv had" in kept(status=1).stderr
    table.write_bytes(content)
    os.utime(table, ns=(modified, modified + 10**9))
    assert "other data: t.csv had" in kept(status=1).stderr
    os.utime(table, ns=(modified, modified))
    assert "had 1 file, and the input has 2 files" in kept("t.csv", status=1).stderr
    assert kept().stdout == kept.output


def test_damage_is_never_trusted(kept):
    files = {name: content for name, content in kept.files().items() if content}
    assert len(files) == 4
    for name, content in files.items():
        spoiled = [content[:-1], b""]
        for at in 0, 8, 12, HEADER + 1, len(content) - 1:
            spoiled.append(content[:at] + bytes([content[at] ^ 4]) + content[at + 1 :])
        for bad in spoiled:
            (kept.folder / name).write_bytes(bad)
            refused = kept(status=1)
            assert f"{name} is damaged" in refused.stderr
            assert refused.stdout == ""
        (kept.folder / name).write_bytes(content)
    assert kept().stdout == kept.output


def crc32c(content):
    crc = 0xFFFFFFFF
    for byte in content:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ (0x82F63B78 if crc & 1 else 0)
    return crc ^ 0xFFFFFFFF


@pytest.mark.parametrize(
    ("at", "cause"), [(8, "version 3, which needs a later farout"), (12, "another checkpoint")]
)
def test_a_sound_file_that_is_not_this_runs(kept, at, cause):
    path = kept.folder / "farout-0.search"
    content = bytearray(path.read_bytes())
    assert struct.unpack_from("<8sI", content) == (b"FAROUTCK", 2)
    assert struct.unpack_from("<QI", content, 16) == (len(content) - 32, crc32c(content[32:]))
    struct.pack_into("<I", content, at, 3)
    struct.pack_into("<I", content, 28, crc32c(content[:28] + path.name.encode()))
    path.write_bytes(content)
    assert cause in kept(status=1).stderr


def test_a_long_wait_for_a_save_gets_one_notice(farout, tables, tmp_path):
    for seconds, notices in ("1e-6", 1), ("1000", 0):
        words = ["detect", tables / "plain.npy", "--checkpoint", tmp_path / seconds]
        done = farout(*words, env={"FAROUT_CHECKPOINT_SECONDS": seconds})
        assert done.stderr.count("could not be saved for") == notices


def test_two_runs_cannot_share_a_folder(farout, tables, tmp_path):
    words, folder = [tables / "plain.npy", "--fraction", 1], tmp_path / "kept"
    with start(farout, words, folder) as first:
        while not (folder / "farout-0.search").exists():
            assert first.poll() is None
            time.sleep(0.001)
        first.send_signal(signal.SIGSTOP)
        impatient = {"FAROUT_CHECKPOINT_SECONDS": "0.05"}
        second = farout("detect", *words, "--checkpoint", folder, status=None, env=impatient)
        first.kill()
    assert second.returncode == 1
    assert "another run is using the checkpoint folder" in second.stderr


def test_a_run_waits_for_the_lock_of_one_that_is_dying(farout, tables, tmp_path):
    words = ["detect", tables / "plain.npy"]
    lock = (tmp_path / "farout-0.lock").open("w")
    fcntl.flock(lock, fcntl.LOCK_EX)
    threading.Timer(0.3, lock.close).start()
    assert farout(*words, "--checkpoint", tmp_path).stdout == farout(*words).stdout


def test_what_cannot_be_resumed_is_refused(farout, tables, tmp_path):
    table, folder = tables / "new.npy", tmp_path / "kept"
    for words, status, cause in [
        ([table, "--window", 4], 2, "--checkpoint does not combine with --window"),
        ([table, "--algorithm", "brute"], 2, "--checkpoint does not combine with --algorithm"),
        ([table, "--estimate", "dolphin"], 2, "--checkpoint does not combine with --estimate"),
        (["-"], 2, "standard input is not one"),
        ([tmp_path], 2, "is part of the input"),
        ([table, "--columns", "typo"], None, "typo"),
    ]:
        refused = farout("detect", *words, "--checkpoint", folder, status=status, input="1\n2\n")
        assert cause in refused.stderr
    assert "cannot create" in farout("detect", table, "--checkpoint", table / "x", status=1).stderr
    farout("detect", table, "--checkpoint", folder)  # none of those has claimed the folder


def test_an_array_is_recognised_by_its_values(library, tmp_path):
    table = make_table(300, 3)
    first = library.detect(table, checkpoint=tmp_path)
    again = library.detect(table.copy(), checkpoint=tmp_path)
    assert again.scores.tobytes() == first.scores.tobytes()
    assert again.stats["pairs"] == 0
    table[150, 1] += 1
    with pytest.raises(Exception, match="other data"):
        library.detect(table, checkpoint=tmp_path)
    with pytest.raises(Exception, match="farout_score does not take --checkpoint"):
        library.run("score", table, checkpoint=tmp_path)


@pytest.mark.parametrize("ranking", [[], ["--per-group", "--scale", "zscore"]])
def test_groups_resume_with_any_memory(farout, tmp_path, ranking):
    np.save("table.npy", make_groups())
    words, folder = [*GROUPS, *ranking], tmp_path / "kept"
    expected = farout("detect", *words).stdout
    saves = [
        content for _, content in watch(farout, [*words, "--memory", "300K"], folder, "groups")
    ]
    journal = read(folder / "farout-0.groups-journal")
    for content, memory in (saves[len(saves) // 2], "64M"), (saves[0], "1M"):
        (folder / "farout-0.groups").write_bytes(content)
        (folder / "farout-0.groups-journal").write_bytes(journal)
        resumed = farout("detect", *words, "--memory", memory, "--checkpoint", folder)
        assert f"after {struct.unpack_from('<2q', content, HEADER)[1]} of 301" in resumed.stderr
        assert resumed.stdout == expected


def test_a_search_of_few_rows_saves_only_their_positions(farout, tables, tmp_path):
    words, folder = ["detect", tables / "plain.npy", *FEW_ROWS], tmp_path / "kept"
    expected = farout(*words).stdout
    assert farout(*words, "--checkpoint", folder).stdout == expected
    search = parse(read(folder / "farout-0.search"))
    assert search.positions == search.rows == np.sum(make_table(24000, 4)[:, 0] > 30)
    resumed = farout(*words, "--checkpoint", folder)
    assert "finished" in resumed.stderr
    assert resumed.stdout == expected


def test_an_edited_file_of_names_is_refused(farout, tmp_path):
    write_orders(tmp_path / "t.csv")
    words = ["detect", "t.csv", "--names", "@names", "--columns", "p,q", "--checkpoint", "kept"]
    (tmp_path / "names").write_text("p,q,r,s\n")
    assert farout(*words, env=OFTEN).stdout == farout(*words).stdout
    (tmp_path / "names").write_text("r,s,p,q\n")
    assert "is for other data: names had" in farout(*words, status=1).stderr


@pytest.mark.parametrize("failure", ["ENOSYS", "ENOLCK", "EOPNOTSUPP"])
def test_a_file_system_without_locks(farout, tables, tmp_path, failure):
    source = f"#include <errno.h>\nint flock(int f, int o) {{ errno = {failure}; return -1; }}\n"
    compiler = ["cc", "-shared", "-fPIC", "-xc", "-", "-o", "nolock.so"]
    subprocess.run(compiler, input=source, text=True, check=True)
    env = {"LD_PRELOAD": str(tmp_path / "nolock.so"), "ASAN_OPTIONS": "verify_asan_link_order=0"}
    words = ["detect", tables / "plain.npy"]
    first, second = (farout(*words, "--checkpoint", "kept", env=env | OFTEN) for _ in range(2))
    assert "has no locks" in first.stderr
    assert "finished" in second.stderr
    assert first.stdout == second.stdout == farout(*words).stdout
