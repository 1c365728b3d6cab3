"""Long runs, threads and forks."""

import gc
import multiprocessing
import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import farout
from farout import _progress

ENDLESS = {"algorithm": "brute", "device": "cpu", "threads": 1}  # for hours


@pytest.fixture(scope="module")
def large():
    return np.random.default_rng(1).normal(size=(1_000_000, 2))


class Enough(Exception):
    pass


def test_ctrl_c_interrupts_and_the_gil_is_free(large):
    started = threading.Event()

    def interrupt():  # this runs only if the search lets go of the GIL
        started.wait()
        time.sleep(0.05)
        os.kill(os.getpid(), signal.SIGINT)

    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=interrupt).start()
    with pytest.raises(KeyboardInterrupt):
        farout.detect(large, progress=lambda *_: started.set(), **ENDLESS)
    signal.signal(signal.SIGINT, earlier)
    assert "farout" not in [thread.name for thread in threading.enumerate()]


def test_progress_comes_on_the_callers_thread_and_may_stop_the_run(large):
    seen = []

    def watch(phase, unit, done, total):
        seen.append((threading.current_thread(), type(phase), done <= total))
        if len(seen) == 2:
            raise Enough

    with pytest.raises(Enough):
        farout.detect(large, progress=watch, **ENDLESS)
    assert seen == [(threading.current_thread(), str, True)] * 2


def test_progress_shows_only_on_long_runs(table, capsys, monkeypatch):
    farout.score(table)
    assert capsys.readouterr().err == ""
    monkeypatch.setattr(_progress, "FIRST_SHOWN", 0)
    farout.score(table)
    assert capsys.readouterr().err.startswith("farout: ")
    assert farout.score(table * [1, 1, 1, 99], quiet=True).notices
    assert capsys.readouterr().err == ""


def test_threads_share_functions_and_estimators(table):
    model = farout.NearestNeighbors().fit(table)

    def work(k):
        rows = model.kneighbors(table[:40], k, return_distance=False)
        return rows.tolist(), farout.detect(table, k=k).scores.tolist()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, [1, 5, 9, 20] * 6)) == list(map(work, [1, 5, 9, 20])) * 6


def in_child(work):
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe()
    child = context.Process(target=lambda: sender.send(work()))
    child.start()
    try:
        assert receiver.poll(60)
        return receiver.recv()
    finally:
        child.kill()
        child.join()


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_fitted_estimator_works_in_a_forked_child(table):
    model = farout.KNN().fit(table)
    expected = model.decision_function(table).tolist()
    assert in_child(lambda: model.decision_function(table).tolist()) == expected


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_child_forked_after_cuda_started_has_only_the_cpu(table, large):
    if not any(device.usable and "cuda" in device.name for device in farout.devices()):
        pytest.skip("there is no GPU")
    model = farout.KNN(device="cuda").fit(table)
    expected = model.decision_function(table).tolist()

    def work():
        with pytest.raises(farout.DeviceError, match="forked"):
            farout.detect(table, device="cuda")
        with pytest.raises(farout.DeviceError, match="forked"):
            model.decision_function(table)
        scores = model.set_params(device="auto").decision_function(table).tolist()
        return farout.score(large).stats["device"][:3], scores

    assert farout.score(large).stats["device"].startswith("cuda")
    assert in_child(work) == ("cpu", expected)


def test_nothing_waits_for_the_garbage_collector(table):
    """A cycle would keep a user's table, and the library's copy of it, alive."""
    import weakref

    gc.disable()
    try:
        data = table.copy()
        alive = weakref.ref(data)
        farout.detect(data, against=data)
        farout.KNN().fit(data).predict(data)
        del data
        assert alive() is None
    finally:
        gc.enable()


def test_the_example_runs(python):
    assert python(Path(__file__).parents[2] / "examples" / "detect.py").splitlines() == [
        "row 42 is 21 from its nearest neighbour",
        "row 77 is 5 from its nearest neighbour",
        "(4.5, 4.5) is ordinary",
        "(15, 15) is an outlier",
    ]
