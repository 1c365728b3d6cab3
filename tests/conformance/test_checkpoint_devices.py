"""A search that one device has saved is finished by itself or by the CPU, and the other way."""

import shutil
import struct

import numpy as np
import pytest

import samples
from binding import FaroutError, Status
from reference import LargeReference


@pytest.fixture(scope="module")
def reference():
    return LargeReference(samples.sheet(np.random.default_rng(5), 20000, 6), 6)


@pytest.mark.parametrize("budget", ["roomy", "tight"])
def test_resumes_on_any_device(backend, plain_cpu, reference, tmp_path, monkeypatch, budget):
    options = {"k": 6, "n": 300, "score": "mean"}
    memory = backend.tight if budget == "tight" else {}

    def interrupt(saver, folder, **memory):
        def has_candidates():
            search = folder / "farout-0.search"
            words = struct.unpack_from("<26q", search.read_bytes(), 32) if search.exists() else None
            return bool(words and words[5] == 2 and words[15] > 0)  # scoring, and some have met

        monkeypatch.setenv("FAROUT_CHECKPOINT_SECONDS", "0")
        try:
            saver.detect(
                reference.table, checkpoint=folder, cancel=has_candidates, **options, **memory
            )
        except FaroutError as error:
            assert error.status == Status.CANCELLED  # noqa: PT017 - it may also finish first
        monkeypatch.delenv("FAROUT_CHECKPOINT_SECONDS")

    interrupt(backend, tmp_path / "own", **memory)
    shutil.copytree(tmp_path / "own", tmp_path / "copy")
    interrupt(plain_cpu, tmp_path / "cpu")
    for resumer, folder, room in (
        (backend, "own", memory),
        (plain_cpu, "copy", {}),
        (backend, "cpu", memory),
    ):
        answer = resumer.check(reference, checkpoint=tmp_path / folder, **options, **room)
        assert any("checkpoint in" in notice for notice in answer.notices)
