"""The checkpoints beside this file stand for those that users have, and must always resume."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest

from checkpoints import (
    FEW_ROWS,
    GROUPS,
    make_flat,
    make_groups,
    make_table,
    make_wide,
    parse,
    read,
    write_orders,
)


@pytest.mark.parametrize("memory", ["1500K", "64M"])
def test_version_1_resumes(farout, tmp_path, memory):
    """Never make this fixture again: it stands for the checkpoints that users have. It was saved
    in the second pass, and has live candidates and every kind of journal entry."""
    table, folder, stats = tmp_path / "table.npy", tmp_path / "kept", tmp_path / "stats.json"
    np.save(table, make_table(24000, 4))
    os.utime(table, (10**9, 10**9))
    shutil.copytree(Path(__file__).parent / "checkpoint-1", folder)
    words = ["detect", table, "-k", 3, "-n", 25, "--scale", "zscore", "--memory", memory]
    resumed = farout(*words, "--threads", 1, "--checkpoint", folder, "--stats", stats)
    assert "resuming" in resumed.stderr
    assert resumed.stdout == farout(*words).stdout
    rest = json.loads(stats.read_text())
    assert rest["prepared_bytes"] == 0
    assert rest["passes"] <= 1.5


@pytest.mark.parametrize("memory", ["300K", "500K", "64M"])
@pytest.mark.parametrize(("name", "make"), [("probing", make_wide), ("partition", make_flat)])
def test_version_2_resumes(farout, name, make, memory):
    """Never make these fixtures again. Both are from a first pass, and have queues."""
    np.save("table.npy", make())
    os.utime("table.npy", (10**9, 10**9))
    shutil.copytree(Path(__file__).parent / "checkpoint-2" / name, "kept")
    words = ["detect", "table.npy", "-k", 3, "-n", 200, "--device", "cpu"]
    resumed = farout(*words, "--memory", memory, "--threads", 1, "--checkpoint", "kept")
    assert "resuming" in resumed.stderr
    assert resumed.stdout == farout(*words).stdout


def test_groups_of_version_2_resume(farout):
    """Never make this fixture again."""
    np.save("table.npy", make_groups())
    os.utime("table.npy", (10**9, 10**9))
    shutil.copytree(Path(__file__).parent / "checkpoint-2" / "groups", "kept")
    resumed = farout("detect", *GROUPS, "--per-group", "--checkpoint", "kept")
    assert "of 301 groups" in resumed.stderr
    assert resumed.stdout == farout("detect", *GROUPS, "--per-group").stdout


def test_a_search_that_was_saved_with_every_position_resumes(farout, tmp_path):
    """Never make this fixture again: version 1 saved it in the middle of its first pass."""
    table, folder = tmp_path / "table.npy", tmp_path / "kept"
    np.save(table, make_table(24000, 4))
    os.utime(table, (10**9, 10**9))
    shutil.copytree(Path(__file__).parent / "checkpoint-1-where", folder)
    resumed = farout("detect", table, *FEW_ROWS, "--checkpoint", folder)
    assert "resuming" in resumed.stderr
    assert resumed.stdout == farout("detect", table, *FEW_ROWS).stdout
    assert parse(read(folder / "farout-0.search")).positions == 24000


@pytest.mark.parametrize("scale", ["none", "robust"])
def test_a_checkpoint_of_the_first_release_keeps_its_defaults(farout, tmp_path, scale):
    """Never make these fixtures again. farout 0.1 saved them in the middle of its search."""
    write_orders(tmp_path / "t.csv")
    fixture = Path(__file__).parent / "checkpoint-1-defaults"
    shutil.copytree(fixture / scale, tmp_path / "kept")
    words = ["detect", "t.csv", "-k", 3, "-n", 25, "--memory", "1500K", "--checkpoint", "kept"]
    words += ["--scale", scale] if scale != "none" else []
    for state in "resuming", "finished":
        resumed = farout(*words)
        assert state in resumed.stderr
        assert resumed.stdout == (fixture / f"{scale}.csv").read_text()


def write_categories():
    """Enough that a new run has keys. The batch has some that the reference lacks."""
    for name, rows, count in ("new", 40, 30), ("known", 3000, 25):
        table = make_table(rows, 3, seed=count) / 256
        table[:, 0] = np.arange(rows) % count
        np.save(name, table)
        os.utime(f"{name}.npy", (10**9, 10**9))
    return ["detect", "new.npy", "--against", "known.npy", "--categorical", "0", "--scale", "none"]


def test_a_checkpoint_of_the_first_release_keeps_its_indicator_columns(farout):
    """Never make this fixture again. farout 0.1 saved it in the middle of its search."""
    words = write_categories()
    shutil.copytree(Path(__file__).parent / "checkpoint-1-categories", "kept")
    resumed = farout(*words, "--memory", "600K", "--threads", 1, "--checkpoint", "kept")
    assert "resuming" in resumed.stderr
    assert resumed.stdout == farout(*words).stdout
