"""Output files are whole or absent, inputs are safe, and a stopped run leaves nothing behind."""

import json
import os
import resource
import select
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

TOP = "rank,row,score\n1,3,7.5\n"
PATIENCE = 20  # seconds; far less than the runs would take if nothing stopped them


def names():
    return sorted(os.listdir())


@contextmanager
def running(farout, *words):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([farout.path, "detect", *words], text=True, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def next_line(stream):
    assert select.select([stream], [], [], PATIENCE)[0]
    return stream.readline()


@pytest.fixture
def long_result():
    """The words of a quick run whose output overfills a pipe."""
    np.save("long.npy", np.random.default_rng(1).random((20_000, 1)))
    return ["long.npy", "-k1", "--fraction=1", "--quiet"]


@pytest.mark.parametrize("flag", ["-o", "--stats"])
@pytest.mark.parametrize("alias", ["steps.csv", "./steps.csv", "soft.csv", "hard.csv"])
def test_an_input_is_never_overwritten(farout, steps, flag, alias):
    before = steps.read_text()
    os.symlink(steps, "soft.csv")
    os.link(steps, "hard.csv")
    assert "input" in farout("detect", steps, "-k1", flag, alias, status=2).stderr
    assert steps.read_text() == before


def test_nor_is_a_file_on_standard_input(farout, steps):
    before = steps.read_text()
    with steps.open() as file:
        farout("detect", "-", "-k1", "-o", steps, stdin=file, status=2)
    assert steps.read_text() == before


@pytest.mark.parametrize("flag", ["-o", "--stats"])
@pytest.mark.parametrize("path", ["absent/out.csv", "folder", ""])
def test_an_unwritable_output_fails_before_the_input_is_read(farout, flag, path):
    os.mkdir("folder")
    assert f"cannot write {path}" in farout("detect", "absent.csv", flag, path, status=1).stderr


def test_a_failed_run_keeps_the_old_output(farout, steps):
    Path("out.csv").write_text("old")
    farout("detect", steps, "-k9", "-o", "out.csv", "--stats=stats.json", status=1)
    assert Path("out.csv").read_text() == "old"
    assert names() == ["out.csv", "steps.csv"]


def test_a_write_that_fails_halfway_leaves_nothing(farout, long_result):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

    done = farout("detect", *long_result, "-o", "out.csv", preexec_fn=limit_file_size, status=1)
    assert "cannot write out.csv" in done.stderr
    assert names() == ["long.npy"]


def test_a_full_disk_behind_stdout_is_reported(farout, steps):
    with open("/dev/full", "w") as full:
        assert "No space" in farout("detect", steps, "-k1", stdout=full, status=1).stderr


def test_replacing_follows_links_and_keeps_permissions(farout, steps):
    Path("real.csv").touch(0o600)
    os.symlink("real.csv", "link.csv")
    farout("detect", steps, "-k1", "-n1", "-o", "link.csv")
    assert Path("real.csv").read_text() == TOP
    assert Path("real.csv").stat().st_mode & 0o777 == 0o600
    assert Path("link.csv").is_symlink()
    assert names() == ["link.csv", "real.csv", "steps.csv"]


def test_a_named_pipe_is_written_not_replaced(farout, steps):
    os.mkfifo("pipe")
    with open(os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)) as pipe:
        farout("detect", steps, "-k1", "-n1", "-o", "pipe")
        assert pipe.read() == TOP
    assert Path("pipe").is_fifo()


def test_stats_on_stdout(farout, steps):
    assert (
        json.loads(farout("detect", steps, "-k1", "-o", "a.csv", "--stats=-").stdout)["rows"] == 4
    )


@pytest.mark.parametrize("quiet", [False, True])
def test_a_closed_pipe_ends_the_run_as_it_ends_any_filter(farout, long_result, quiet):
    words = long_result if quiet else long_result[:-1]
    with running(farout, *words, "--stats=stats.json") as process:
        assert next_line(process.stdout) == "rank,row,score\n"
        process.stdout.close()
        assert process.wait(PATIENCE) == -signal.SIGPIPE
        said = process.stderr.read()
    assert said == "" if quiet else "standard output was closed" in said
    assert names() == ["long.npy", "stats.json"]


@pytest.mark.parametrize("command", [["detect", "-k1"], ["inspect"]], ids=str)
def test_a_terminal_is_not_told_of_a_closed_pipe(farout, steps, command):
    screen, terminal = os.openpty()
    reader, writer = os.pipe()
    os.close(reader)
    farout(*command, steps, stdout=writer, stderr=terminal, status=-signal.SIGPIPE)
    os.write(terminal, b"end")
    assert b"closed" not in os.read(screen, 4096)
    for file in screen, terminal, writer:
        os.close(file)


def test_a_closed_pipe_that_was_named_is_an_error(farout, long_result):
    os.mkfifo("pipe")
    with running(farout, *long_result, "-o", "pipe", "--stats=stats.json") as process:
        Path("pipe").open().close()
        assert process.wait(PATIENCE) == 1
        assert "cannot write pipe: Broken pipe" in process.stderr.read()
    assert names() == ["long.npy", "pipe"]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL], ids=str)
def test_a_search_shows_progress_and_stops_cleanly(farout, stop):
    np.save("big.npy", np.random.default_rng(1).random((400_000, 16), np.float32))
    words = ["--algorithm=brute", "--device=cpu", "--threads=1", "--temp-dir=."]
    with running(farout, "big.npy", *words, "-o", "out.csv", "--stats=stats.json") as process:
        assert "%" in next_line(process.stderr)
        process.send_signal(stop)
        assert process.wait(PATIENCE) == -stop
    assert names() == ["big.npy"]


def test_a_kill_between_two_outputs_leaves_nothing(farout, long_result):
    os.mkfifo("page")
    words = [*long_result, "-o", "out.csv", "--report", "page"]
    with running(farout, *words) as process, open("page") as page:
        next_line(page)
        process.kill()
        assert process.wait(PATIENCE) == -signal.SIGKILL
    assert names() == ["long.npy", "page"]


def test_a_run_stuck_on_its_input_stops(farout):
    with running(farout, "-", "--temp-dir=.", "-o", "out.csv") as process:
        process.stdin.write("1,2\n" * 100_000)  # returns once the command is reading
        process.stdin.flush()
        process.send_signal(signal.SIGINT)
        assert process.wait(PATIENCE) == -signal.SIGINT
    assert names() == []


def test_a_run_stuck_on_its_output_stops(farout, long_result):
    with running(farout, *long_result, "--stats=stats.json") as process:
        next_line(process.stdout)
        process.send_signal(signal.SIGTERM)
        assert process.wait(PATIENCE) == -signal.SIGTERM
    assert names() == ["long.npy"]
